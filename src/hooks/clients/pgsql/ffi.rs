//! libpq, and the connection inside ext-pgsql's objects. Each safe function looks that up anew.
#![allow(unsafe_code)]

use std::{
    ffi::{CStr, c_char, c_int, c_void},
    ptr::{self, NonNull},
    sync::OnceLock,
};

use crate::{
    hooks::imports::symbol,
    runtime::connections::Held,
    zend::{Result, Value, foreign::KnownClass, persistent, sys::*, unwind},
};

pub static LINK: KnownClass = KnownClass::new("pgsql\\connection");
static RESULT: KnownClass = KnownClass::new("pgsql\\result");
static LARGE_OBJECT: KnownClass = KnownClass::new("pgsql\\lob");
static CLASSES: [&KnownClass; 3] = [&LINK, &RESULT, &LARGE_OBJECT];

struct Libpq {
    start: unsafe extern "C" fn(*const c_char) -> *mut c_void,
    transaction_status: unsafe extern "C" fn(*mut c_void) -> c_int,
    exec: unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void,
    clear: unsafe extern "C" fn(*mut c_void),
    get_cancel: unsafe extern "C" fn(*mut c_void) -> *mut c_void,
    cancel: unsafe extern "C" fn(*mut c_void, *mut c_char, c_int) -> c_int,
    free_cancel: unsafe extern "C" fn(*mut c_void),
}

fn libpq() -> Option<&'static Libpq> {
    /// # Safety
    /// `F` must be the function's type.
    unsafe fn function<F>(name: &CStr) -> Option<F> {
        // SAFETY: the caller's promise.
        symbol(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
    }

    static LIBRARY: OnceLock<Option<Libpq>> = OnceLock::new();
    // SAFETY: the types are those in libpq-fe.h.
    let load = || unsafe {
        Some(Libpq {
            start: function(c"PQconnectStart")?,
            transaction_status: function(c"PQtransactionStatus")?,
            exec: function(c"PQexec")?,
            clear: function(c"PQclear")?,
            get_cancel: function(c"PQgetCancel")?,
            cancel: function(c"PQcancel")?,
            free_cancel: function(c"PQfreeCancel")?,
        })
    };
    LIBRARY.get_or_init(load).as_ref()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    /// Or broken.
    Idle,
    AwaitsReply,
    /// Also in one that has failed.
    InTransaction,
}

impl Status {
    /// # Safety
    /// `connection` must be a live `PGconn`.
    pub unsafe fn of(connection: NonNull<c_void>) -> Self {
        // SAFETY: the caller's promise. The numbers are those of PGTransactionStatusType.
        match libpq().map(|libpq| unsafe { (libpq.transaction_status)(connection.as_ptr()) }) {
            Some(1) => Self::AwaitsReply,
            Some(2 | 3) => Self::InTransaction,
            _ => Self::Idle,
        }
    }
}

/// A copy of all that it takes to ask the server to stop a connection's query. It outlives that connection.
pub struct CancelRequest(NonNull<c_void>, &'static Libpq);

// SAFETY: libpq makes the copy for use on other threads.
unsafe impl Send for CancelRequest {}

impl CancelRequest {
    /// # Safety
    /// `connection` must be a live `PGconn`.
    pub unsafe fn new(connection: NonNull<c_void>) -> Option<Self> {
        let libpq = libpq()?;
        // SAFETY: the caller's promise.
        NonNull::new(unsafe { (libpq.get_cancel)(connection.as_ptr()) }).map(|request| Self(request, libpq))
    }

    /// Blocks until the server has taken it.
    pub fn send(self) {
        let mut error = [0; 256];
        // SAFETY: the request is ours, and the buffer has the size that we give.
        unsafe { (self.1.cancel)(self.0.as_ptr(), error.as_mut_ptr(), error.len() as c_int) };
    }
}

impl Drop for CancelRequest {
    fn drop(&mut self) {
        // SAFETY: the request is ours.
        unsafe { (self.1.free_cancel)(self.0.as_ptr()) };
    }
}

fn connection(link: &Value) -> Option<NonNull<c_void>> {
    // SAFETY: the object is a link, whose connection is null once it is closed.
    NonNull::new(unsafe { fs_pgsql_connection(LINK.object(link)?) })
}

/// Also for a result or a large object, whose connection may be long gone.
pub fn address(value: &Value) -> Option<u64> {
    let object = CLASSES.iter().find_map(|class| class.object(value))?;
    // SAFETY: the object has a class that the shim expects.
    NonNull::new(unsafe { fs_pgsql_connection(object) }).map(|connection| connection.addr().get() as u64)
}

pub fn status(link: &Value) -> Status {
    // SAFETY: the connection was just found.
    connection(link).map_or(Status::Idle, |connection| unsafe { Status::of(connection) })
}

pub fn cancel_request(link: &Value) -> Option<CancelRequest> {
    // SAFETY: the connection was just found.
    unsafe { CancelRequest::new(connection(link)?) }
}

/// Returns whether there was a transaction.
pub fn roll_back(link: &Value, _: &Held) -> Result<bool> {
    let Some((libpq, connection)) = libpq().zip(connection(link)).filter(|_| status(link) == Status::InTransaction)
    else {
        return Ok(false);
    };
    // SAFETY: the turn keeps others from closing the connection, and the result is ours to free.
    unwind::protect(|| unsafe { (libpq.clear)((libpq.exec)(connection.as_ptr(), c"ROLLBACK".as_ptr())) }).map(|()| true)
}

/// Closes the persistent connection at this address, or one that ext-pgsql has freed already, and gives every object
/// that points to it a dead one instead.
pub fn discard_persistent(address: u64) {
    thread_local! {
        // SAFETY: settings that cannot be parsed give a failed connection at once. It is never freed.
        static DEAD: *mut c_void = libpq().map_or(ptr::null_mut(), |it| unsafe { (it.start)(c"=".as_ptr()) });
    }
    // SAFETY: the entry is checked to be ext-pgsql's, whose only holders are the objects that are changed here.
    unsafe {
        persistent::close(b"pgsql", address);
        for class in CLASSES.into_iter().filter_map(KnownClass::entry) {
            DEAD.with(|&dead| fs_pgsql_replace(class.as_ptr(), address as usize, dead));
        }
    }
}
