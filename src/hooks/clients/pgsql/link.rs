//! A `PGconn` that its extension may free at any time, and what its errors say once we have closed it.
#![allow(unsafe_code)]

use std::{
    cell::{Cell, RefCell},
    ffi::{CString, c_char, c_int, c_void},
    os::fd::RawFd,
    ptr::{self, NonNull},
    rc::Rc,
    time::Duration,
};

use rustc_hash::FxHashMap;

use super::{
    cancel,
    ffi::{self, Libpq, Status, libpq},
    request::CancelRequest,
};
use crate::{
    hooks::{
        active_call, descriptors,
        grace::Grace,
        imports::Hook,
        query_cancel::{self, Cancellable},
        sql::{
            Dialect, Link, Loss,
            effects::{self, Rollback},
        },
        timed_free,
        waits::hooks,
    },
    runtime::{Runtime, connections::Held},
    sched::Nanos,
    zend::{
        Result, frames, persistent,
        sys::{E_WARNING, php_error_docref},
        unwind,
    },
};

const CONNECTION_BAD: c_int = 1;
const PQTRANS_IDLE: c_int = 0;
const PQTRANS_UNKNOWN: c_int = 4;
const PGRES_COMMAND_OK: c_int = 1;
const PGRES_TUPLES_OK: c_int = 2;
/// The results that come again and again until a COPY is over.
const PGRES_COPIES: [c_int; 3] = [3, 4, 8];

pub struct Connection {
    /// Null once it has been freed.
    pointer: Cell<*mut c_void>,
    libpq: &'static Libpq,
    loss: Cell<Option<Loss>>,
    has_lost_transaction: Cell<bool>,
    /// Since we closed it.
    has_rolled_back: Cell<bool>,
    /// The latest error message that we gave out.
    message: RefCell<CString>,
}

thread_local! {
    static KNOWN: RefCell<FxHashMap<usize, Rc<Connection>>> = RefCell::default();
}

/// A persistent connection can be used and freed after this thread's storage.
fn known(connection: *const c_void) -> Option<Rc<Connection>> {
    KNOWN.try_with(|known| known.borrow().get(&connection.addr()).cloned()).ok().flatten()
}

/// For the extensions that call libpq. The first must be installed for a [`Connection`] to be safe.
pub fn all_hooks() -> Vec<Hook> {
    vec![
        finish::hook(),
        reset::hook(),
        error_message::hook(),
        set_non_blocking::hook(),
        exec::hook(),
        close_prepared::hook(),
        close_portal::hook(),
        transaction_status::hook(),
    ]
}

/// The round trip that frees a statement cannot park. Past the task's deadline the server gets as long as it would to
/// stop a query, and then the connection is closed.
///
/// # Safety
/// As for [`Connection::new`].
unsafe fn free_in_time(connection: *mut c_void, request: impl Fn() -> *mut c_void) -> *mut c_void {
    let is_freeing = |runtime: &&Runtime| runtime.gate.get() == 0 && runtime.has_tasks() && runtime.has_hooks();
    let runtime = Runtime::on_this_thread().filter(is_freeing).filter(|_| !unwind::is_bailing());
    let limit = runtime.and_then(timed_free::time_left).map(|left| left.saturating_add(query_cancel::patience()));
    // SAFETY: the caller's promise.
    let link = limit.and_then(|_| unsafe { Connection::new(NonNull::new(connection)?) });
    let (Some(runtime), Some(limit), Some(link)) = (runtime, limit, link) else { return request() };
    let (was_in_transaction, mut result) = (link.is_in_transaction(), ptr::null_mut());
    timed_free::run_within(runtime, Grace::of(limit), &mut || {
        result = request();
        if active_call::is_cut() {
            link.loss.set(Some(Loss::Cancelled));
            link.has_lost_transaction.update(|has| has || was_in_transaction);
        }
    });
    result
}

hooks! {
    fn finish as PQfinish(connection: *mut c_void) -> () {
        let forgotten = KNOWN.try_with(|known| known.borrow_mut().remove(&connection.addr()));
        forgotten.ok().flatten().inspect(|known| known.pointer.set(ptr::null_mut()));
        next(connection)
    }

    /// `pg_ping()` and a persistent PDO's next connect would let a lost transaction go on in a new session.
    fn reset as PQreset(connection: *mut c_void) -> () {
        if let Some(known) = known(connection) {
            if known.has_lost_transaction.get() && !frames::is_in_function(b"pg_connection_reset") {
                return;
            }
            known.has_lost_transaction.set(false);
            known.has_rolled_back.set(false);
            known.loss.set(None);
        }
        next(connection)
    }

    fn error_message as PQerrorMessage(connection: *const c_void) -> *const c_char {
        let message = next(connection);
        // A request that was held back leaves none, and PDO reads before the start of an empty one.
        if !message.is_null() && *message == 0 && query_cancel::is_under_way() {
            return c"canceling statement due to user request\n".as_ptr();
        }
        let Some((known, loss)) = known(connection).and_then(|known| known.loss().map(|loss| (known, loss))) else {
            return message;
        };
        let parts = [CStr::from_ptr(message).to_bytes().trim_ascii_end(), b". ", loss.explanation().to_bytes(), b"\n"];
        // As with libpq's own, the text lasts until the next call on the connection.
        known.message.replace(CString::new(parts.concat()).unwrap_or_default());
        known.message.borrow().as_ptr()
    }

    /// Closing has rolled back. An error here would take the place of the one for which the program rolls back.
    fn exec as PQexec(connection: *mut c_void, sql: *const c_char) -> *mut c_void {
        if !sql.is_null() && [c"DEALLOCATE pdo_", c"CLOSE pdo_"].iter().any(|it| libc::strncmp(sql, it.as_ptr(), it.count_bytes()) == 0) {
            return free_in_time(connection, || next(connection, sql));
        }
        let closed = known(connection).filter(|known| known.loss().is_some() && !sql.is_null());
        let rollback = closed.as_ref().and_then(|_| effects::rollback(CStr::from_ptr(sql).to_bytes(), Dialect::Postgres));
        let Some((known, rollback)) = closed.zip(rollback) else { return next(connection, sql) };
        known.has_rolled_back.update(|has| has || rollback == Rollback::Whole);
        (known.libpq.make_result)(connection, PGRES_COMMAND_OK)
    }

    fn close_prepared as PQclosePrepared(connection: *mut c_void, name: *const c_char) -> *mut c_void {
        free_in_time(connection, || next(connection, name))
    }

    fn close_portal as PQclosePortal(connection: *mut c_void, name: *const c_char) -> *mut c_void {
        free_in_time(connection, || next(connection, name))
    }

    /// PDO takes a broken connection to be in a transaction.
    fn transaction_status as PQtransactionStatus(connection: *const c_void) -> c_int {
        match next(connection) {
            PQTRANS_UNKNOWN if known(connection).is_some_and(|known| known.has_rolled_back.get()) => PQTRANS_IDLE,
            status => status,
        }
    }

    /// If this fails, ext-pgsql says no more than that, and never asks for the error.
    fn set_non_blocking as PQsetnonblocking(connection: *mut c_void, mode: c_int) -> c_int {
        let status = next(connection, mode);
        let loss = (status != 0).then(|| known(connection)?.loss()).flatten();
        loss.inspect(|loss| php_error_docref(ptr::null(), E_WARNING as c_int, c"%s".as_ptr(), loss.explanation().as_ptr()));
        status
    }
}

impl Connection {
    /// # Safety
    /// `connection` must be a live `PGconn` that only a patched extension frees.
    pub unsafe fn new(connection: NonNull<c_void>) -> Option<Rc<Self>> {
        let (pointer, libpq) = (Cell::new(connection.as_ptr()), libpq()?);
        let new = || {
            Rc::new(Self {
                pointer,
                libpq,
                loss: Cell::default(),
                has_lost_transaction: Cell::default(),
                has_rolled_back: Cell::default(),
                message: RefCell::default(),
            })
        };
        Some(KNOWN.with_borrow_mut(|known| known.entry(connection.addr().get()).or_insert_with(new).clone()))
    }

    /// Unless it is freed or broken.
    fn open(&self) -> Option<NonNull<c_void>> {
        // SAFETY: the pointer is cleared before the connection is freed.
        NonNull::new(self.pointer.get()).filter(|it| unsafe { (self.libpq.status)(it.as_ptr()) } != CONNECTION_BAD)
    }

    fn loss(&self) -> Option<Loss> {
        self.loss.get().filter(|_| self.open().is_none())
    }

    fn status(&self) -> Status {
        // SAFETY: the connection was just found.
        self.open().map_or(Status::Idle, |connection| unsafe { Status::of(connection) })
    }

    pub fn cancel_request(&self) -> Option<CancelRequest> {
        // SAFETY: the connection was just found.
        unsafe { CancelRequest::new(self.open()?) }
    }

    /// ext-pgsql hands notices to the last link that it made, which may have been freed.
    fn without_notices<T: Default>(&self, _: &Held, body: impl FnOnce(*mut c_void) -> T) -> Result<T> {
        unsafe extern "C" fn ignore(_: *mut c_void, _: *const c_void) {}
        let Some(connection) = self.open().map(NonNull::as_ptr) else { return Ok(T::default()) };
        // SAFETY: the turn keeps others from freeing the connection. Neither extension sets a receiver of its own.
        unwind::protect(|| unsafe {
            let before = (self.libpq.set_notice_receiver)(connection, Some(ignore), ptr::null_mut());
            let output = body(connection);
            (self.libpq.set_notice_receiver)(connection, before, ptr::null_mut());
            output
        })
    }

    /// As `pg_last_error()` gives it.
    pub fn last_error(&self) -> Vec<u8> {
        // SAFETY: the pointer is cleared before the connection is freed, and the message is a C string.
        let read = |it: NonNull<c_void>| unsafe { std::ffi::CStr::from_ptr((self.libpq.error_message)(it.as_ptr())) };
        NonNull::new(self.pointer.get()).map_or(c"", read).to_bytes().trim_ascii_end().into()
    }

    /// The first value that a query gives. Its failure leaves a transaction unharmed.
    pub fn value(&self, sql: &[u8], turn: &Held) -> Result<Option<Vec<u8>>> {
        let (Ok(sql), is_in_transaction) = (CString::new(sql), self.is_in_transaction()) else { return Ok(None) };
        if self.owes_reply() || (is_in_transaction && !self.run(b"SAVEPOINT fiber_scheduler", turn)?) {
            return Ok(None);
        }
        // SAFETY: the connection is open, and the result is ours. A value is a C string that lasts as long as that.
        let value = self.without_notices(turn, |connection| unsafe {
            let result = (self.libpq.exec)(connection, sql.as_ptr());
            let value = ((self.libpq.row_count)(result) > 0).then(|| (self.libpq.get_value)(result, 0, 0));
            let value = value.filter(|it| !it.is_null()).map(|it| std::ffi::CStr::from_ptr(it).to_bytes().to_vec());
            self.consume(result);
            value
        })?;
        if is_in_transaction {
            self.run(b"ROLLBACK TO fiber_scheduler; RELEASE fiber_scheduler", turn)?;
        }
        Ok(value)
    }

    /// Frees a result, and gives its status.
    ///
    /// # Safety
    /// `result` must be the caller's, or null.
    unsafe fn consume(&self, result: *mut c_void) -> Option<c_int> {
        // SAFETY: the caller's promise.
        NonNull::new(result).map(|_| unsafe {
            let status = (self.libpq.result_status)(result);
            (self.libpq.clear)(result);
            status
        })
    }
}

impl Cancellable for Connection {
    fn socket(&self) -> Option<RawFd> {
        // SAFETY: the connection was just found.
        self.open().map(|connection| unsafe { (self.libpq.socket)(connection.as_ptr()) })
    }

    fn request_cancel(&self) -> Result<bool> {
        self.cancel_request().map_or(Ok(false), cancel::send_and_wait)
    }

    fn request_cancel_blocking(&self, patience: Nanos) {
        self.stop_query(patience);
    }

    fn lose_transaction(&self) {
        self.has_lost_transaction.set(true);
    }
}

impl Link for Connection {
    fn is_open(&self) -> bool {
        self.open().is_some()
    }

    fn is_in_transaction(&self) -> bool {
        self.status() == Status::InTransaction
    }

    fn owes_reply(&self) -> bool {
        self.status() == Status::AwaitsReply
    }

    fn skip_reply(&self, turn: &Held) -> Result<()> {
        let request = self.cancel_request();
        // SAFETY: the connection is open, and each result is ours.
        self.without_notices(turn, |connection| unsafe {
            while self.consume((self.libpq.get_result)(connection)).is_some_and(|it| !PGRES_COPIES.contains(&it)) {}
        })?;
        request.filter(|_| active_call::is_cut()).into_iter().for_each(cancel::send);
        Ok(())
    }

    fn run(&self, sql: &[u8], turn: &Held) -> Result<bool> {
        let Ok(sql) = CString::new(sql) else { return Ok(false) };
        // SAFETY: the connection is open, and the result is ours.
        self.without_notices(turn, |connection| unsafe {
            matches!(
                self.consume((self.libpq.exec)(connection, sql.as_ptr())),
                Some(PGRES_COMMAND_OK | PGRES_TUPLES_OK)
            )
        })
    }

    fn stop_query(&self, patience: Nanos) -> bool {
        self.cancel_request().is_none_or(|request| request.send(Duration::from_nanos(patience)))
    }

    fn explain(&self, loss: Loss) {
        self.loss.set(Some(loss));
        // At the end of the request, ext-pgsql would free a broken persistent connection before its links.
        let address = self.pointer.get().addr() as u64;
        if address != 0 && persistent::contains(address) {
            ffi::discard_persistent(address).inspect(|dead| dead.loss.set(Some(loss)));
        }
    }

    fn close(&self, loss: Loss, turn: &Held) -> Result<()> {
        self.cancel_request().into_iter().for_each(cancel::send);
        // SAFETY: the connection is open. Reading the end of file is what makes libpq close its socket.
        self.without_notices(turn, |connection| unsafe {
            descriptors::hang_up((self.libpq.socket)(connection));
            (self.libpq.consume_input)(connection);
        })?;
        self.explain(loss);
        Ok(())
    }
}
