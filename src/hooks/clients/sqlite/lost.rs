//! SQLite rolls back the whole transaction of a write that is interrupted.
//!
//! The program does not know, and its next writes would each be committed. So the connection seems to stay in the
//! transaction, and refuses every statement but a rollback.
#![allow(unsafe_code)]

use std::{
    cell::RefCell,
    ffi::{CStr, c_char, c_int, c_void},
};

use crate::hooks::{
    imports::Hook,
    sql::{
        Dialect,
        effects::{self, Rollback},
    },
    waits::hooks,
};

/// `SQLITE_ABORT`.
pub const CODE: c_int = 4;
pub const MESSAGE: &CStr =
    c"SQLite undid this transaction when a cancellation interrupted one of its writes. Roll it back, and begin again";

thread_local! {
    static DATABASES: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

pub fn extension_hooks() -> [Hook; 4] {
    [errcode::hook(), extended_errcode::hook(), errmsg::hook(), get_autocommit::hook()]
}

pub fn note(database: *mut c_void) {
    DATABASES.with_borrow_mut(|all| all.push(database.addr()));
}

#[inline]
pub fn has_transaction(database: *mut c_void) -> bool {
    DATABASES.try_with(|all| all.borrow().contains(&database.addr())) == Ok(true)
}

/// Returns whether it had lost one.
pub fn forget(database: *mut c_void) -> bool {
    let was_lost = has_transaction(database);
    if was_lost {
        DATABASES.with_borrow_mut(|all| all.retain(|&other| other != database.addr()));
    }
    was_lost
}

/// A persistent connection starts the next request afresh.
pub fn end_request() {
    DATABASES.take();
}

/// Whether the statement is a rollback, which then counts as done.
///
/// # Safety
/// `sql` must be null or a C string.
#[cold]
pub unsafe fn admits(database: *mut c_void, sql: *const c_char) -> bool {
    // SAFETY: the caller's promise.
    let sql = (!sql.is_null()).then(|| unsafe { CStr::from_ptr(sql) }.to_bytes());
    let rollback = sql.and_then(|sql| effects::rollback(sql, Dialect::Postgres));
    if rollback == Some(Rollback::Whole) {
        forget(database);
    }
    rollback.is_some()
}

hooks! {
    fn errcode as sqlite3_errcode(database: *mut c_void) -> c_int {
        if has_transaction(database) { CODE } else { next(database) }
    }

    fn extended_errcode as sqlite3_extended_errcode(database: *mut c_void) -> c_int {
        if has_transaction(database) { CODE } else { next(database) }
    }

    fn errmsg as sqlite3_errmsg(database: *mut c_void) -> *const c_char {
        if has_transaction(database) { MESSAGE.as_ptr() } else { next(database) }
    }

    fn get_autocommit as sqlite3_get_autocommit(database: *mut c_void) -> c_int {
        if has_transaction(database) { 0 } else { next(database) }
    }
}
