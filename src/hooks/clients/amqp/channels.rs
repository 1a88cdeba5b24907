//! The channels that are in confirm or transaction mode, which ext-amqp does not show.
//!
//! A channel stays transactional for good. So a transaction lasts from a publish or an acknowledgement to the next
//! commit or rollback, and keeps the connection for that long.

use std::{cell::RefCell, rc::Rc};

use rustc_hash::FxHashMap;

use super::{Amqp, CHANNEL, ffi};
use crate::{
    hooks::client::Client,
    runtime::connections::{Held, Reach, Transaction},
    sched::Key,
    zend::{Result, Value, foreign::ObjectNumber},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Confirming,
    Transactional,
}

struct Channel {
    mode: Mode,
    has_work: bool,
}

thread_local! {
    /// An entry may outlive its channel, and its request. Opening the next one with that number removes it.
    static CHANNELS: RefCell<FxHashMap<ObjectNumber, Channel>> = RefCell::default();
}

#[inline]
pub fn has_any() -> bool {
    CHANNELS.with_borrow(|all| !all.is_empty())
}

fn number(subject: &Value) -> Option<ObjectNumber> {
    ffi::with_channel(subject, ObjectNumber::of)
}

pub fn forget(subject: &Value) {
    CHANNELS.with_borrow_mut(|all| all.remove(&number(subject)?));
}

pub fn select(subject: &Value, mode: Mode) {
    CHANNELS.with_borrow_mut(|all| {
        number(subject).map(|it| _ = all.entry(it).or_insert(Channel { mode, has_work: false }))
    });
}

pub fn mode(subject: &Value) -> Option<Mode> {
    CHANNELS.with_borrow(|all| Some(all.get(&number(subject)?)?.mode))
}

pub fn set_has_work(subject: &Value, has_work: bool) {
    CHANNELS.with_borrow_mut(|all| {
        all.get_mut(&number(subject)?).map(|it| it.has_work = has_work && it.mode == Mode::Transactional)
    });
}

fn with_uncommitted_work(connection: Key) -> Vec<ObjectNumber> {
    let is_open_here = |channel: &Value| {
        CHANNEL.is_class_of(channel) && ffi::is_open(channel) && Amqp::connection(channel) == Some(connection)
    };
    CHANNELS.with_borrow(|all| {
        let numbers = all.iter().filter(|(_, channel)| channel.has_work).map(|(&number, _)| number);
        numbers.filter(|number| number.peek(is_open_here) == Some(true)).collect()
    })
}

pub fn has_uncommitted_work(connection: Key) -> bool {
    !with_uncommitted_work(connection).is_empty()
}

pub fn transaction(subject: &Value) -> Option<Rc<dyn Transaction>> {
    Some(Rc::new(Uncommitted(Amqp::connection(subject)?)))
}

struct Uncommitted(Key);

impl Transaction for Uncommitted {
    fn reach(&self) -> Reach {
        Reach::Groups
    }

    fn is_open(&self) -> bool {
        has_uncommitted_work(self.0)
    }

    /// The code that made the channel transactional may mean to commit for all its tasks.
    fn outlasts_task(&self) -> bool {
        true
    }

    fn roll_back(&self, _: &Held) -> Result<bool> {
        let channels: Vec<_> = with_uncommitted_work(self.0).into_iter().filter_map(ObjectNumber::object).collect();
        for channel in &channels {
            // A rollback that cannot even begin must not leave the work for another task's commit.
            channel.call_method("rollbacktransaction", &[]).inspect_err(|_| ffi::disconnect(channel))?;
        }
        Ok(!channels.is_empty())
    }
}
