//! A task's own error, insert id and count of changes, however many others have used the `SQLite3` object since.

use super::ffi::{self, Error};
use crate::{
    hooks::{
        gate,
        outcomes::{Handover, Outcomes},
    },
    runtime::Runtime,
    zend::Value,
};

#[derive(Clone, Default)]
struct Outcome {
    error: Option<Error>,
    changes: Option<i64>,
    insert_id: Option<i64>,
}

#[derive(Default)]
pub struct Shown {
    outcomes: Outcomes<Outcome>,
    /// What SQLite cannot be told to show again, until a call replaces it.
    carried: Outcome,
    era: u64,
}

#[derive(Clone, Copy)]
pub enum Getter {
    Code,
    ExtendedCode,
    Message,
    Changes,
}

impl Shown {
    /// Call with the turn.
    #[inline]
    pub fn hand_to_caller(&mut self, runtime: &Runtime, subject: &Value) {
        if std::mem::replace(&mut self.era, gate::era()) != self.era {
            self.carried = Outcome::default();
        }
        let read = || Outcome {
            error: self.carried.error.take().or_else(|| ffi::last_error(subject)),
            changes: self.carried.changes.or_else(|| ffi::changes(subject)),
            insert_id: ffi::insert_id(subject),
        };
        if let Handover::Done(own) = self.outcomes.hand_to_caller(runtime, read) {
            self.carried = own.unwrap_or_default();
            self.carried.insert_id.inspect(|&id| ffi::set_insert_id(subject, id));
        }
    }

    #[inline]
    pub fn note_statement(&mut self, has_written: bool) {
        self.carried.error = None;
        self.carried.changes.take_if(|_| has_written);
    }

    /// `None` leaves it to SQLite.
    pub fn get(&self, getter: Getter) -> Option<Value> {
        let error = self.carried.error.as_ref();
        match getter {
            Getter::Code => error.map(|error| error.code.into()),
            Getter::ExtendedCode => error.map(|error| error.extended_code.into()),
            Getter::Message => error.map(|error| Value::from(&*error.message)),
            Getter::Changes => self.carried.changes.map(Value::from),
        }
    }
}
