//! libpq, and the connection inside ext-pgsql's objects. Each safe function looks that up anew.
#![allow(unsafe_code)]

use std::{
    ffi::{c_char, c_int, c_void},
    ptr::{self, NonNull},
    rc::Rc,
    sync::OnceLock,
};

use rustix::net::sockopt::{Timeout, set_socket_timeout};

use super::{
    link::{self, Connection},
    request::SOCKET_TIMEOUT,
};
use crate::{
    hooks::{
        active_call, descriptors,
        imports::{Hook, function},
        query_cancel,
        waiter::Waiter,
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

pub(in crate::hooks::clients) struct Libpq {
    start: unsafe extern "C" fn(*const c_char) -> *mut c_void,
    pub status: unsafe extern "C" fn(*mut c_void) -> c_int,
    transaction_status: unsafe extern "C" fn(*mut c_void) -> c_int,
    pub exec: unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void,
    pub make_result: unsafe extern "C" fn(*mut c_void, c_int) -> *mut c_void,
    pub get_result: unsafe extern "C" fn(*mut c_void) -> *mut c_void,
    pub consume_input: unsafe extern "C" fn(*mut c_void) -> c_int,
    pub result_status: unsafe extern "C" fn(*mut c_void) -> c_int,
    pub row_count: unsafe extern "C" fn(*mut c_void) -> c_int,
    pub get_value: unsafe extern "C" fn(*mut c_void, c_int, c_int) -> *const c_char,
    pub error_message: unsafe extern "C" fn(*mut c_void) -> *const c_char,
    pub clear: unsafe extern "C" fn(*mut c_void),
    pub set_notice_receiver: unsafe extern "C" fn(*mut c_void, NoticeReceiver, *mut c_void) -> NoticeReceiver,
    pub socket: unsafe extern "C" fn(*mut c_void) -> c_int,
}

pub(in crate::hooks::clients) fn libpq() -> Option<&'static Libpq> {
    static LIBRARY: OnceLock<Option<Libpq>> = OnceLock::new();
    // SAFETY: the types are those in libpq-fe.h.
    let load = || unsafe {
        Some(Libpq {
            start: function(c"PQconnectStart")?,
            transaction_status: function(c"PQtransactionStatus")?,
            exec: function(c"PQexec")?,
            make_result: function(c"PQmakeEmptyPGresult")?,
            status: function(c"PQstatus")?,
            get_result: function(c"PQgetResult")?,
            consume_input: function(c"PQconsumeInput")?,
            result_status: function(c"PQresultStatus")?,
            set_notice_receiver: function(c"PQsetNoticeReceiver")?,
            row_count: function(c"PQntuples")?,
            get_value: function(c"PQgetvalue")?,
            error_message: function(c"PQerrorMessage")?,
            clear: function(c"PQclear")?,
            socket: function(c"PQsocket")?,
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

pub fn libpq_hooks() -> Vec<Hook> {
    let mut hooks = waits::for_polling_library();
    hooks.extend([socket::hook(), send::hook()]);
    hooks
}

/// For the extensions that call libpq.
pub fn extension_hooks() -> Vec<Hook> {
    let mut hooks = link::all_hooks();
    hooks.extend([lo_close::hook(), exec_prepared::hook()]);
    hooks
}

hooks! {
    fn socket(domain: c_int, kind: c_int, protocol: c_int) -> c_int {
        let fd = descriptors::renew(next(domain, kind, protocol));
        if let Some(limit) = SOCKET_TIMEOUT.get().filter(|_| fd >= 0) {
            for direction in [Timeout::Send, Timeout::Recv] {
                let _ = set_socket_timeout(descriptor::borrow(fd), direction, Some(limit));
            }
        }
        fd
    }

    /// A call can be cut before its request, while it reads a parameter. What it has read by then must not be stored.
    fn send(fd: c_int, bytes: *const c_void, size: usize, flags: c_int) -> isize {
        if query_cancel::is_under_way() {
            Waiter::cut_cancelled_call();
        }
        if active_call::is_cut() {
            if Runtime::get().is_parents_task() { descriptor::disown(fd) } else { descriptors::hang_up(fd) }
        }
        next(fd, bytes, size, flags)
    }

    /// PDO prepares and executes in one call, which may have been cancelled between the two.
    fn exec_prepared as PQexecPrepared(connection: *mut c_void, name: *const c_char, count: c_int, values: *const c_void, sizes: *const c_int, formats: *const c_int, format: c_int) -> *mut c_void {
        if query_cancel::is_under_way() { ptr::null_mut() } else { next(connection, name, count, values, sizes, formats, format) }
    }

    /// A large object's stream can be freed at any time, and must not take the reply that a parked call waits for.
    /// The server closes the object when the transaction ends.
    fn lo_close(connection: *mut c_void, object: c_int) -> c_int {
        let fd = libpq().map(|libpq| (libpq.socket)(connection));
        let parked = active_call::collect(|call| call.parked_on.get().filter(|&parked_on| Some(parked_on) == fd));
        if parked.is_empty() { next(connection, object) } else { 0 }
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

pub fn last_notice(link: &Value) -> Vec<u8> {
    // SAFETY: the object is a link, and the shim gives null or a value that it holds.
    let notice =
        LINK.object(link).and_then(|link| unsafe { fs_pgsql_last_notice(link).as_ref().map(|it| Value::copied(it)) });
    notice.as_ref().and_then(Value::as_bytes).unwrap_or_default().into()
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
