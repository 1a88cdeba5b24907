//! What is kept of a `SQLite3` object's connection, from its first call among tasks until it is closed.
#![allow(unsafe_code)]

use std::{
    cell::{Cell, RefCell},
    ffi::c_void,
    ptr::NonNull,
    rc::Rc,
};

use rustc_hash::FxHashMap;

use super::{ffi, outcome::Shown};
use crate::{
    runtime::connections::{Held, Reach, Transaction},
    zend::{Result, Value, unwind},
};

#[derive(Default)]
pub struct Record {
    database: Cell<Option<NonNull<c_void>>>,
    pub shown: RefCell<Shown>,
    /// Statements and results that were dropped during another task's call.
    pub unfreed: RefCell<Vec<Value>>,
}

thread_local! {
    static RECORDS: RefCell<FxHashMap<usize, Rc<Record>>> = RefCell::default();
}

pub fn of(subject: &Value) -> Option<Rc<Record>> {
    let database = ffi::database(subject)?;
    let new = || Rc::new(Record { database: Cell::new(Some(database)), ..Record::default() });
    Some(RECORDS.with_borrow_mut(|all| all.entry(database.addr().get()).or_insert_with(new).clone()))
}

pub fn forget(database: *mut c_void) {
    let forgotten = RECORDS.try_with(|all| all.borrow_mut().remove(&database.addr()));
    forgotten.ok().flatten().inspect(|record| record.database.set(None));
}

/// PHP's heap has gone, with any object that a fatal error left here.
pub fn end_request() {
    RECORDS.take().into_values().for_each(|record| record.unfreed.take().into_iter().for_each(std::mem::forget));
}

impl Transaction for Record {
    fn reach(&self) -> Reach {
        Reach::Groups
    }

    #[inline]
    fn is_open(&self) -> bool {
        // SAFETY: the pointer is cleared when the connection is closed.
        self.database.get().is_some_and(|database| unsafe { ffi::is_in_transaction(database.as_ptr()) })
    }

    fn roll_back(&self, _: &Held) -> Result<bool> {
        let Some(database) = self.database.get().filter(|_| self.is_open()) else { return Ok(false) };
        // SAFETY: as above, and the turn keeps others from closing it.
        unwind::protect(|| unsafe { ffi::roll_back(database.as_ptr()) }).map(|()| true)
    }
}
