//! Interrupting a long statement at its deadline, and tidying up after any that is cut.
#![allow(unsafe_code)]

use std::{
    ffi::{c_char, c_int, c_void},
    ptr,
};

use super::{
    ffi::{self, library},
    lost, record,
};
use crate::{
    hooks::{active_call, imports::Hook, waiter::Waiter, waits::hooks},
    runtime::Runtime,
    zend::unwind,
};

const OK: c_int = 0;
const INTERRUPT: c_int = 9;
const DONE: c_int = 101;
/// Tells SQLite to copy a parameter.
const TRANSIENT: isize = -1;
/// Of SQLite's virtual machine. They take some tenths of a millisecond.
const INSTRUCTIONS_BETWEEN_LOOKS: c_int = 20_000;

crate::php_thread_local! {
    static WRITES: u64 = 0;
}
crate::php_thread_local! {
    static HAS_BEGUN_WRITE: bool = false;
}

pub fn extension_hooks() -> [Hook; 7] {
    [open::hook(), step::hook(), exec::hook(), bind_text::hook(), bind_blob::hook(), close::hook(), close_v2::hook()]
}

/// Changes with each statement that may write, on any connection.
#[inline]
pub fn writes() -> u64 {
    WRITES.get()
}

#[inline]
fn note_write() {
    WRITES.set(WRITES.get() + 1);
    HAS_BEGUN_WRITE.set(true);
}

/// A quick write is never interrupted, as that would cost its transaction. SQLite counts on from a statement's last
/// run, so the first look can come at once.
unsafe extern "C" fn should_interrupt(_: *mut c_void) -> c_int {
    let is_stopped = || Waiter::with(|waiter| waiter.obey_deadlines().is_err()) == Some(true);
    let may_stop = Runtime::exists_on_any_thread() && !HAS_BEGUN_WRITE.replace(false);
    (may_stop && unwind::contain_panic(is_stopped)).into()
}

/// Leaves the connection in or out of a transaction as the cut call found it.
///
/// # Safety
/// `database` must be open.
#[cold]
unsafe fn settle_transaction(database: *mut c_void, was_open: bool, status: c_int) {
    // SAFETY: the caller's promise.
    match (was_open, unsafe { ffi::is_in_transaction(database) }) {
        (true, false) if status != OK && status != DONE => lost::note(database),
        // SAFETY: as above. The cancellation stays pending whatever happens.
        (false, true) => drop(unwind::aside(|| unwind::protect(|| unsafe { ffi::roll_back(database) }))),
        _ => {}
    }
}

/// PHP lends SQLite a bound variable's string, which another task could free during a wait.
fn destructor_for_tasks(destructor: isize) -> isize {
    if destructor == 0 && Runtime::on_this_thread().is_some_and(Runtime::has_tasks) { TRANSIENT } else { destructor }
}

fn note_close(database: *mut c_void, status: c_int) -> c_int {
    if status == OK {
        lost::forget(database);
        record::forget(database);
    }
    status
}

hooks! {
    fn open as sqlite3_open_v2(name: *const c_char, out: *mut *mut c_void, flags: c_int, files: *const c_char) -> c_int {
        let status = next(name, out, flags, files);
        if status == OK {
            (library().progress_handler)(*out, INSTRUCTIONS_BETWEEN_LOOKS, should_interrupt, ptr::null_mut());
        }
        status
    }

    fn step as sqlite3_step(statement: *mut c_void) -> c_int {
        if !Runtime::exists_on_any_thread() || statement.is_null() {
            return next(statement);
        }
        let library = library();
        let database = (library.db_handle)(statement);
        if lost::has_transaction(database) {
            return if lost::admits(database, (library.sql)(statement)) { DONE } else { lost::CODE };
        }
        if active_call::is_cut() {
            return INTERRUPT;
        }
        if (library.stmt_readonly)(statement) == 0 {
            note_write();
        }
        let (was_in_transaction, status) = ((library.get_autocommit)(database) == 0, next(statement));
        if !active_call::is_cut() {
            return status;
        }
        // A statement that got no lock stays under way, and would keep later writes from being committed.
        (library.reset)(statement);
        settle_transaction(database, was_in_transaction, status);
        INTERRUPT
    }

    fn exec as sqlite3_exec(database: *mut c_void, sql: *const c_char, on_row: *mut c_void, data: *mut c_void, error: *mut *mut c_char) -> c_int {
        if !Runtime::exists_on_any_thread() || database.is_null() {
            return next(database, sql, on_row, data, error);
        }
        if lost::has_transaction(database) {
            let is_admitted = lost::admits(database, sql);
            if let Some(error) = error.as_mut() {
                *error = if is_admitted { ptr::null_mut() } else { (library().mprintf)(c"%s".as_ptr(), lost::MESSAGE.as_ptr()) };
            }
            return if is_admitted { OK } else { lost::CODE };
        }
        note_write();
        let (was_in_transaction, status) = (ffi::is_in_transaction(database), next(database, sql, on_row, data, error));
        if active_call::is_cut() {
            settle_transaction(database, was_in_transaction, status);
        }
        status
    }

    fn bind_text as sqlite3_bind_text(statement: *mut c_void, index: c_int, text: *const c_char, size: c_int, destructor: isize) -> c_int {
        next(statement, index, text, size, destructor_for_tasks(destructor))
    }

    fn bind_blob as sqlite3_bind_blob(statement: *mut c_void, index: c_int, bytes: *const c_void, size: c_int, destructor: isize) -> c_int {
        next(statement, index, bytes, size, destructor_for_tasks(destructor))
    }

    fn close as sqlite3_close(database: *mut c_void) -> c_int {
        note_close(database, next(database))
    }

    fn close_v2 as sqlite3_close_v2(database: *mut c_void) -> c_int {
        note_close(database, next(database))
    }
}
