//! The insides of pooled objects. Each function looks its connection up anew, and copes with finding none.
#![allow(unsafe_code)]

use std::{
    ffi::{CStr, CString, c_void},
    os::fd::RawFd,
    ptr::{self, NonNull},
};

use super::Api;
use crate::{
    hooks::{
        clients::{
            mysqli::ffi::{self as mysqli, LINK},
            mysqlnd,
            pdo::ffi::{self as pdo, PDO},
            pgsql::ffi::{Status, libpq},
        },
        descriptors,
        sql::Dialect,
    },
    runtime::connections::Held,
    zend::{Result, Value, foreign::KnownClass, intercept::Original, parking, sys::*, unwind},
};

const CONNECTION_BAD: i32 = 1;

#[inline]
fn driver(api: Api, value: &Value) -> Option<(Dialect, NonNull<c_void>)> {
    match api {
        Api::Pdo => pdo::driver_connection(value),
        Api::Mysqli => Some((Dialect::Mysql, mysqli::pointer(value)?)),
    }
}

fn mysqlnd(api: Api, value: &Value) -> Option<*mut c_void> {
    driver(api, value).filter(|(dialect, _)| *dialect == Dialect::Mysql).map(|(_, connection)| connection.as_ptr())
}

pub fn dialect(api: Api, value: &Value) -> Option<Dialect> {
    driver(api, value).map(|(dialect, _)| dialect)
}

#[derive(Clone, Copy, Default)]
pub struct State {
    pub is_open: bool,
    pub owes_reply: bool,
    /// Also with autocommit off. `None` if the server has not said.
    pub is_in_transaction: Option<bool>,
}

#[inline]
pub fn state(api: Api, value: &Value) -> State {
    // SAFETY: the connection was just found.
    driver(api, value).map_or_else(State::default, |(dialect, connection)| unsafe {
        let pointer = connection.as_ptr();
        match dialect {
            Dialect::Mysql => State {
                is_open: fs_mysqlnd_is_open(pointer),
                owes_reply: fs_mysqlnd_awaits_reply(pointer),
                is_in_transaction: u8::try_from(fs_pool_mysqlnd_in_transaction(pointer)).ok().map(|it| it != 0),
            },
            Dialect::Postgres => {
                let status = Status::of(connection);
                State {
                    is_open: libpq().is_some_and(|libpq| (libpq.status)(pointer) != CONNECTION_BAD),
                    owes_reply: status == Status::AwaitsReply,
                    is_in_transaction: (status != Status::AwaitsReply).then_some(status == Status::InTransaction),
                }
            }
        }
    })
}

/// A persistent connection with an init command has none when it is reused, which looks like autocommit being off.
pub fn lacks_status(api: Api, value: &Value) -> bool {
    // SAFETY: the connection was just found.
    mysqlnd(api, value).is_some_and(|connection| unsafe { fs_pool_mysqlnd_lacks_status(connection) })
}

pub fn lacks_autocommit(api: Api, value: &Value) -> bool {
    // SAFETY: the connection was just found.
    mysqlnd(api, value).is_some_and(|connection| unsafe { fs_pool_mysqlnd_lacks_autocommit(connection) })
}

pub fn socket(api: Api, value: &Value) -> Option<RawFd> {
    // SAFETY: the connection was just found.
    let fd = unsafe {
        match driver(api, value)? {
            (Dialect::Mysql, connection) => fs_pool_mysqlnd_socket(connection.as_ptr()),
            (Dialect::Postgres, connection) => (libpq()?.socket)(connection.as_ptr()),
        }
    };
    (fd >= 0).then_some(fd)
}

/// Ends the session, and leaves the objects, the rows that they hold and the outcome of the last statement.
pub fn disconnect(api: Api, value: &Value, _: &Held) {
    match driver(api, value).filter(|(dialect, _)| *dialect == Dialect::Mysql) {
        // SAFETY: the connection was just found, and no call is using its stream.
        Some((_, pointer)) => unsafe {
            let connection = mysqlnd::Connection::new(pointer);
            let outcome = connection.outcome();
            fs_mysqlnd_close(pointer.as_ptr());
            connection.set_outcome(&outcome);
        },
        None => socket(api, value).into_iter().for_each(descriptors::hang_up),
    }
}

pub fn select_database(link: &Value, name: &[u8], _: &Held) -> Result<bool> {
    let Some(connection) = mysqlnd(Api::Mysqli, link) else { return Ok(false) };
    // SAFETY: the connection was just found, and the turn keeps others from closing it.
    unwind::protect(|| unsafe { fs_pool_mysqlnd_select(connection, name.as_ptr().cast(), name.len()) })
}

pub fn set_charset(link: &Value, name: &[u8], _: &Held) -> Result<bool> {
    let Some((connection, name)) = mysqlnd(Api::Mysqli, link).zip(CString::new(name).ok()) else { return Ok(false) };
    // SAFETY: as above.
    unwind::protect(|| unsafe { fs_pool_mysqlnd_set_charset(connection, name.as_ptr()) })
}

pub fn has_native_numbers(link: &Value) -> bool {
    // SAFETY: the connection was just found.
    mysqlnd(Api::Mysqli, link).is_some_and(|connection| unsafe { fs_pool_mysqlnd_has_native_numbers(connection) })
}

/// The object, if it is a `PDO` with one of the two drivers.
fn known_pdo(value: &Value) -> Option<*mut zend_object> {
    PDO.object(value).filter(|_| pdo::dialect(value).is_some())
}

fn known_statement(value: &Value) -> Option<*mut zend_object> {
    pdo::STATEMENT.object(value).filter(|_| pdo::dialect(value).is_some())
}

/// Null if it cannot be read.
pub fn attribute(value: &Value, attribute: i64) -> Value {
    // SAFETY: the object is connected, and the shim writes a value that is ours.
    known_pdo(value).map(|pdo| unsafe { Value::filled(|out| fs_pool_pdo_attribute(pdo, attribute, out)) }).into()
}

/// For a `PDO` or its statement, and a value that `setAttribute()` has accepted. It runs no PHP code.
pub fn set_for_fetches(subject: &Value, attribute: i64, value: &Value) {
    let statement = known_statement(subject);
    if let Some(object) = statement.or_else(|| known_pdo(subject)).filter(|_| value.as_object().is_none()) {
        // SAFETY: the object is connected, and the shim only reads the value.
        unsafe {
            fs_pool_pdo_set_for_fetches(object, statement.is_some(), attribute, ptr::from_ref(value).cast_mut().cast())
        };
    }
}

/// Whether the server has parsed it, once and for all.
pub fn is_native(api: Api, statement: &Value) -> bool {
    // SAFETY: the object is a statement.
    api == Api::Mysqli || known_statement(statement).is_some_and(|it| unsafe { !fs_pool_pdo_is_emulated(it) })
}

pub fn has_stored_rows(statement: &Value) -> bool {
    // SAFETY: the object is a statement.
    mysqli::STATEMENT.object(statement).is_some_and(|it| unsafe { fs_pool_mysqli_has_stored_rows(it) })
}

pub fn is_persistent(value: &Value) -> bool {
    // SAFETY: each object has the class that the shim expects.
    unsafe {
        known_pdo(value).is_some_and(|pdo| fs_pool_pdo_is_persistent(pdo))
            || LINK.object(value).is_some_and(|link| fs_pool_mysqli_is_persistent(link))
    }
}

pub fn is_persistent_id_in_use(id: &[u8]) -> bool {
    // SAFETY: only PDO keeps anything under its ids.
    unsafe { fs_pool_pdo_is_id_in_use(id.as_ptr().cast(), id.len()) }
}

/// Keeps a persistent connection from the next request. mysqli resets its own when it reuses them.
pub fn end_with_request(value: &Value) {
    // SAFETY: the object is connected, and holds a reference of its own.
    known_pdo(value).inspect(|&pdo| unsafe { fs_pool_pdo_unlist(pdo) });
}

pub fn keep_text(statement: &Value, text: &[u8]) -> Result<()> {
    let Some(statement) = mysqli::STATEMENT.object(statement) else { return Ok(()) };
    // SAFETY: the object is a statement, and the shim copies the text.
    unwind::protect(|| unsafe { fs_pool_mysqli_keep_text(statement, text.as_ptr().cast(), text.len()) })
}

/// Lends a statement's SQL. `read` must run no PHP code.
#[inline]
pub fn with_text<T>(api: Api, statement: &Value, read: impl FnOnce(Option<&[u8]>) -> T) -> T {
    if api == Api::Pdo {
        return read(pdo::sql(statement).as_ref().and_then(Value::as_bytes));
    }
    // SAFETY: the object is a statement, whose text stays while no PHP code runs.
    read(mysqli::STATEMENT.object(statement).and_then(|statement| unsafe {
        fs_pool_mysqli_text(statement).as_ref().map(|text| CStr::from_ptr(text).to_bytes())
    }))
}

/// Whether the server holds something of a statement's that preparing it again would not give.
pub fn is_anchored(statement: &Value) -> bool {
    // SAFETY: the object is a statement.
    mysqli::STATEMENT.object(statement).is_some_and(|it| unsafe {
        fs_pool_mysqli_has_long_data(it) || (fs_pool_mysqli_is_prepared(it) && fs_pool_mysqli_text(it).is_null())
    })
}

/// Prepares the same statement on another connection, with `prepare`. The caller has that connection's turn.
pub fn prepare_twin(
    statement: &Value,
    link: &Value,
    prepare: impl FnOnce(&str, &[Value]) -> Result<Value>,
) -> Result<Value> {
    if let Some((statement_object, pdo)) = known_statement(statement).zip(known_pdo(link)) {
        // SAFETY: both objects are connected and held by the caller, and the shim writes an array that is ours.
        return unsafe {
            let options = unwind::protect(|| Value::filled(|out| fs_pool_pdo_options(statement_object, out)))?;
            let before = fs_pool_pdo_set_emulation(pdo, fs_pool_pdo_is_emulated(statement_object));
            let twin = prepare("prepare", &[pdo::sql(statement).into(), options]);
            known_pdo(link).map(|pdo| fs_pool_pdo_set_emulation(pdo, before));
            twin
        };
    }
    // SAFETY: the object is a statement.
    let is_prepared = mysqli::STATEMENT.object(statement).is_some_and(|it| unsafe { fs_pool_mysqli_is_prepared(it) });
    match with_text(Api::Mysqli, statement, |text| text.filter(|_| is_prepared).map(<[u8]>::to_vec)) {
        Some(text) => prepare("prepare", &[text.as_slice().into()]),
        None => prepare("stmt_init", &[]),
    }
}

/// Gives each statement the other's connection. Returns false if they are too unlike, or a call is using one.
pub fn exchange(statement: &Value, twin: &Value) -> bool {
    if super::statements::is_in_call(statement) {
        return false;
    }
    // SAFETY: each object has the class that the shim expects, and no call points into either.
    unsafe {
        if let Some((own, other)) = known_statement(statement).zip(known_statement(twin)) {
            return fs_pool_pdo_exchange(own, other);
        }
        let pair = mysqli::STATEMENT.object(statement).zip(mysqli::STATEMENT.object(twin));
        pair.is_some_and(|(own, other)| fs_pool_mysqli_exchange(own, other))
    }
}

/// Calls the class's own method, whatever a subclass has made of it. Only for a gate whose function has not begun.
pub fn call_built_in(class: &'static KnownClass, object: &Value, name: &str, arguments: &[Value]) -> Result<Value> {
    let (class, object) = class.entry().zip(class.object(object)).expect("an object of the class");
    let (count, arguments) = (arguments.len() as u32, arguments.as_ptr().cast_mut().cast());
    // SAFETY: the method belongs to the object's base class. The engine copies the arguments, and writes the result.
    let result = parking::before_own_code(|| unsafe {
        let found = zend_hash_str_find(&raw const (*class.as_ptr()).function_table, name.as_ptr().cast(), name.len());
        let method = found.as_ref().expect("a method of the class").value.func;
        unwind::protect(|| {
            Value::filled(|out| {
                zend_call_known_function(method, object, (*object).ce, out, count, arguments, ptr::null_mut())
            })
        })
    })?;
    unwind::check().map(|()| result)
}

/// Makes a call of a connection's own on one of its siblings.
#[inline]
pub fn call_on(api: Api, next: &Original, subject: &Value, sibling: &Value) -> Result<()> {
    let has_same_driver = api == Api::Mysqli || dialect(api, sibling) == dialect(api, subject);
    assert!(api.class().is_class_of(sibling) && has_same_driver);
    // SAFETY: it has the same built-in class and the same driver.
    unsafe { next.call_on(subject, sibling) }
}
