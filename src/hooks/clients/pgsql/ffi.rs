//! libpq, and the connection inside ext-pgsql's objects. Each safe function looks that up anew.
#![allow(unsafe_code)]

use std::{
    cell::Cell,
    ffi::{CStr, c_char, c_int, c_void},
    ptr::{self, NonNull},
    rc::Rc,
    sync::OnceLock,
    time::{Duration, Instant},
};

use rustix::net::sockopt::{Timeout, set_socket_timeout};

use super::link::{self, Connection};
use crate::{
    hooks::{
        active_call, descriptors,
        imports::{Hook, symbol},
        waits::{self, hooks},
    },
    reactor::descriptor,
    runtime::Runtime,
    zend::{Value, foreign::KnownClass, persistent, sys::*},
};

pub static LINK: KnownClass = KnownClass::new("pgsql\\connection");
static RESULT: KnownClass = KnownClass::new("pgsql\\result");
static LARGE_OBJECT: KnownClass = KnownClass::new("pgsql\\lob");
static CLASSES: [&KnownClass; 3] = [&LINK, &RESULT, &LARGE_OBJECT];

type NoticeReceiver = Option<unsafe extern "C" fn(*mut c_void, *const c_void)>;

pub(super) struct Libpq {
    start: unsafe extern "C" fn(*const c_char) -> *mut c_void,
    pub status: unsafe extern "C" fn(*mut c_void) -> c_int,
    transaction_status: unsafe extern "C" fn(*mut c_void) -> c_int,
    pub exec: unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void,
    pub get_result: unsafe extern "C" fn(*mut c_void) -> *mut c_void,
    pub consume_input: unsafe extern "C" fn(*mut c_void) -> c_int,
    pub result_status: unsafe extern "C" fn(*mut c_void) -> c_int,
    pub clear: unsafe extern "C" fn(*mut c_void),
    pub set_notice_receiver: unsafe extern "C" fn(*mut c_void, NoticeReceiver, *mut c_void) -> NoticeReceiver,
    host: unsafe extern "C" fn(*mut c_void) -> *const c_char,
    port: unsafe extern "C" fn(*mut c_void) -> *const c_char,
    pub socket: unsafe extern "C" fn(*mut c_void) -> c_int,
    get_cancel: unsafe extern "C" fn(*mut c_void) -> *mut c_void,
    cancel: unsafe extern "C" fn(*mut c_void, *mut c_char, c_int) -> c_int,
    free_cancel: unsafe extern "C" fn(*mut c_void),
}

pub(super) fn libpq() -> Option<&'static Libpq> {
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
            status: function(c"PQstatus")?,
            get_result: function(c"PQgetResult")?,
            consume_input: function(c"PQconsumeInput")?,
            result_status: function(c"PQresultStatus")?,
            set_notice_receiver: function(c"PQsetNoticeReceiver")?,
            clear: function(c"PQclear")?,
            host: function(c"PQhost")?,
            port: function(c"PQport")?,
            socket: function(c"PQsocket")?,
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

thread_local! {
    /// The time limit for the sockets that libpq makes on this thread, which it lacks for a cancel request.
    static SOCKET_TIMEOUT: Cell<Option<Duration>> = const { Cell::new(None) };
}

pub fn libpq_hooks() -> Vec<Hook> {
    let mut hooks = waits::for_polling_library();
    hooks.extend([socket::hook(), send::hook()]);
    hooks
}

/// For the extensions that call libpq.
pub fn extension_hooks() -> Vec<Hook> {
    let mut hooks = link::all_hooks();
    hooks.push(lo_close::hook());
    hooks
}

hooks! {
    fn socket(domain: c_int, kind: c_int, protocol: c_int) -> c_int {
        let fd = next(domain, kind, protocol);
        if let Some(limit) = SOCKET_TIMEOUT.get().filter(|_| fd >= 0) {
            for direction in [Timeout::Send, Timeout::Recv] {
                let _ = set_socket_timeout(descriptor::borrow(fd), direction, Some(limit));
            }
        }
        fd
    }

    /// A call can be cut before its request, while it reads a parameter. What it has read by then must not be stored.
    fn send(fd: c_int, bytes: *const c_void, size: usize, flags: c_int) -> isize {
        if active_call::is_cut() {
            if Runtime::get().is_parents_task() { descriptor::disown(fd) } else { descriptors::hang_up(fd) }
        }
        next(fd, bytes, size, flags)
    }

    /// A large object's stream can be freed at any time, and must not take the reply that a parked call waits for.
    /// The server closes the object when the transaction ends.
    fn lo_close(connection: *mut c_void, object: c_int) -> c_int {
        let fd = libpq().map(|libpq| (libpq.socket)(connection));
        let parked = active_call::collect(|call| call.parked_on.get().filter(|&parked_on| Some(parked_on) == fd));
        if parked.is_empty() { next(connection, object) } else { 0 }
    }
}

/// A copy of all that it takes to ask the server to stop a connection's query. It outlives that connection.
pub struct CancelRequest {
    request: NonNull<c_void>,
    server: Vec<u8>,
    libpq: &'static Libpq,
}

// SAFETY: libpq makes the copy for use on other threads.
unsafe impl Send for CancelRequest {}

impl CancelRequest {
    /// Gives `None` if no query is running, since the request might then hit the next one.
    ///
    /// # Safety
    /// `connection` must be a live `PGconn`.
    pub unsafe fn new(connection: NonNull<c_void>) -> Option<Self> {
        let libpq = libpq()?;
        // SAFETY: the caller's promise. The host and the port are C strings or null.
        unsafe {
            if Status::of(connection) != Status::AwaitsReply {
                return None;
            }
            let text = |get: unsafe extern "C" fn(*mut c_void) -> *const c_char| {
                get(connection.as_ptr()).as_ref().map_or(c"", |text| CStr::from_ptr(text)).to_bytes_with_nul()
            };
            let server = [text(libpq.host), text(libpq.port)].concat();
            NonNull::new((libpq.get_cancel)(connection.as_ptr())).map(|request| Self { request, server, libpq })
        }
    }

    /// Equal for requests to the same host and port.
    pub fn server(&self) -> &[u8] {
        &self.server
    }

    /// Blocks until the server has taken it, or has been silent for that long. Returns whether it has taken it.
    pub fn send(&self, patience: Duration) -> bool {
        let (mut error, start) = ([0; 256], Instant::now());
        SOCKET_TIMEOUT.set(Some(patience));
        // SAFETY: the request is ours, and the buffer has the size that we give.
        let is_sent = unsafe { (self.libpq.cancel)(self.request.as_ptr(), error.as_mut_ptr(), error.len() as c_int) };
        SOCKET_TIMEOUT.set(None);
        // libpq does not report a confirmation that never came.
        is_sent == 1 && start.elapsed() < patience
    }
}

impl Drop for CancelRequest {
    fn drop(&mut self) {
        // SAFETY: the request is ours.
        unsafe { (self.libpq.free_cancel)(self.request.as_ptr()) };
    }
}

fn connection(link: &Value) -> Option<NonNull<c_void>> {
    // SAFETY: the object is a link, whose connection is null once it is closed.
    NonNull::new(unsafe { fs_pgsql_connection(LINK.object(link)?) })
}

pub fn is_own_object(value: &Value) -> bool {
    CLASSES.iter().any(|class| class.is_class_of(value))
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

pub fn link(link: &Value) -> Option<Rc<Connection>> {
    // SAFETY: the connection was just found, and ext-pgsql has gates only if it is patched.
    unsafe { Connection::new(connection(link)?) }
}

/// Closes the persistent connection at this address, or one that ext-pgsql has freed already, and gives every object
/// that points to it a dead one instead, which it returns.
pub fn discard_persistent(address: u64) -> Option<Rc<Connection>> {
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
        Connection::new(NonNull::new(DEAD.with(|&dead| dead))?)
    }
}
