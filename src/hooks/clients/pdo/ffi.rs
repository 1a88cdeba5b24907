//! The connection inside a `PDO` or a `PDOStatement`. No pointer leaves this file or outlives one of its functions.
#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_void},
    ptr::NonNull,
    rc::Rc,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use crate::{
    hooks::{
        clients::{
            mysqlnd,
            pgsql::{self, ffi::Status, request::CancelRequest},
        },
        sql::{Dialect, Link},
    },
    runtime::{Runtime, connections::Held},
    sched::Kind,
    zend::{Result, Value, foreign::KnownClass, startup::PerStartup, stream::Stream, sys::*, unwind},
};

pub static PDO: KnownClass = KnownClass::new("pdo");
pub static STATEMENT: KnownClass = KnownClass::new("pdostatement");

static HAS_MYSQLND: AtomicBool = AtomicBool::new(false);
static HAS_PATCHED_PGSQL: AtomicBool = AtomicBool::new(false);

pub fn mysql_uses_mysqlnd() -> bool {
    // SAFETY: only reads the list of extensions.
    unsafe { fs_pdo_mysql_uses_mysqlnd() }
}

/// Says which drivers have been patched. Only their connections are looked into.
pub fn set_drivers(has_mysql: bool, has_pgsql: bool) {
    HAS_MYSQLND.store(has_mysql && mysql_uses_mysqlnd(), Relaxed);
    HAS_PATCHED_PGSQL.store(has_pgsql, Relaxed);
}

/// A statement's `PDO` object, or else the value itself.
pub fn owner(value: &Value) -> Value {
    let Some(statement) = STATEMENT.object(value) else { return value.clone() };
    // SAFETY: the object is a statement, which holds its owner.
    unsafe { fs_pdo_statement_owner(statement).as_mut().map(|owner| Value::from_object(owner)) }.into()
}

/// The addresses by which the shim tells the two classes.
#[inline(always)]
fn classes() -> *const usize {
    static CLASSES: PerStartup<[usize; 2]> = PerStartup::new();
    let find = || [&PDO, &STATEMENT].map(|class| class.entry().map_or(0, |class| class.as_ptr().addr()));
    CLASSES.get_or_init(find).as_ptr()
}

#[inline(always)]
fn connection(value: &Value) -> Option<NonNull<c_void>> {
    // SAFETY: the object is alive.
    NonNull::new(unsafe { fs_pdo_connection(value.as_object()?, classes()) })
}

#[inline(always)]
fn handles(value: &Value) -> Option<fs_pdo_handles> {
    // SAFETY: the object is alive.
    Some(unsafe { fs_pdo_find_handles(value.as_object()?, classes()) })
}

fn postgres(value: &Value) -> Option<NonNull<c_void>> {
    NonNull::new(handles(value)?.pgsql)
}

/// A `MYSQLND_CONN_DATA` or a `PGconn`.
#[inline(always)]
pub fn driver_connection(value: &Value) -> Option<(Dialect, NonNull<c_void>)> {
    // SAFETY: they were just found.
    unsafe { driver_connection_in(handles(value)?) }
}

/// # Safety
/// The handles must be a live connection's.
#[inline(always)]
unsafe fn driver_connection_in(handles: fs_pdo_handles) -> Option<(Dialect, NonNull<c_void>)> {
    if !handles.mysql.is_null() && HAS_MYSQLND.load(Relaxed) {
        // SAFETY: the caller's promise. The handle is mysqlnd's.
        return Some((Dialect::Mysql, NonNull::new(unsafe { fs_mysqlnd_connection(handles.mysql) })?));
    }
    Some((Dialect::Postgres, NonNull::new(handles.pgsql).filter(|_| HAS_PATCHED_PGSQL.load(Relaxed))?))
}

#[inline]
pub fn dialect(value: &Value) -> Option<Dialect> {
    driver_connection(value).map(|(dialect, _)| dialect)
}

pub fn link(value: &Value) -> Option<Rc<dyn Link>> {
    // SAFETY: the connection was just found, and its driver is patched.
    unsafe {
        match driver_connection(value)? {
            (Dialect::Mysql, connection) => Some(Rc::new(mysqlnd::Connection::new(connection))),
            (Dialect::Postgres, connection) => Some(pgsql::link::Connection::new(connection)?),
        }
    }
}

#[inline]
pub fn owes_reply(value: &Value) -> bool {
    // SAFETY: the connection was just found.
    driver_connection(value).is_some_and(|(dialect, connection)| unsafe {
        match dialect {
            Dialect::Mysql => fs_mysqlnd_awaits_reply(connection.as_ptr()),
            Dialect::Postgres => Status::of(connection) == Status::AwaitsReply,
        }
    })
}

pub fn mysql(value: &Value) -> Option<mysqlnd::Connection> {
    let (_, connection) = driver_connection(value).filter(|(dialect, _)| *dialect == Dialect::Mysql)?;
    // SAFETY: the connection was just found.
    Some(unsafe { mysqlnd::Connection::new(connection) })
}

/// Runs a query of our own, inside a gate, and gives its first value.
pub fn postgres_value(value: &Value, sql: &[u8]) -> Result<Option<Vec<u8>>> {
    let connection = driver_connection(value).filter(|(dialect, _)| *dialect == Dialect::Postgres);
    // SAFETY: the connection was just found, and its driver is patched.
    let link = connection.and_then(|(_, connection)| unsafe { pgsql::link::Connection::new(connection) });
    let turn = address(value).and_then(|it| Runtime::get().connections().proof_of_sole_use(Kind::Connection.at(it)));
    link.zip(turn).map_or(Ok(None), |(link, turn)| link.value(sql, &turn))
}

/// The SQLSTATE, which is empty before the first call.
#[derive(Clone, Copy)]
pub struct ErrorState([u8; 6]);

impl std::ops::Deref for ErrorState {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[..self.0.iter().position(|&byte| byte == 0).unwrap_or(5)]
    }
}

/// What a connection shows of its last call, and can be made to show again.
pub struct Shown {
    pub state: ErrorState,
    pub mysql: Option<mysqlnd::Outcome>,
}

impl Shown {
    #[inline]
    pub fn read(value: &Value) -> Option<Self> {
        let connection = connection(value)?.as_ptr();
        // SAFETY: the connections were just found, and a state has room for five characters and a null.
        unsafe {
            let mysql =
                driver_connection_in(fs_pdo_handles_in(connection)).filter(|(dialect, _)| *dialect == Dialect::Mysql);
            let state = ErrorState(fs_pdo_error_state(connection).cast::<[u8; 6]>().read());
            Some(Self { state, mysql: mysql.map(|(_, mysql)| mysqlnd::Outcome::read(mysql)) })
        }
    }

    #[inline]
    pub fn restore(&self, value: &Value) {
        let Some(connection) = connection(value).map(NonNull::as_ptr) else { return };
        // SAFETY: as above.
        unsafe {
            fs_pdo_error_state(connection).cast::<[u8; 6]>().write(self.state.0);
            if let (Some(outcome), Some((Dialect::Mysql, mysql))) =
                (&self.mysql, driver_connection_in(fs_pdo_handles_in(connection)))
            {
                outcome.restore(mysql);
            }
        }
    }
}

/// The driver's code and message. Other drivers may have to ask their library, so only a failure's are read there.
pub fn error_details(value: &Value, state: &[u8]) -> (Option<i64>, Option<Vec<u8>>) {
    let has_failed = !state.is_empty() && state != b"00000";
    let Some(connection) = connection(value).filter(|_| has_failed || is_postgres(value)) else {
        return (None, None);
    };
    // SAFETY: the connection was just found, and the shim writes an array.
    let details = unsafe { Value::filled(|out| fs_pdo_error_details(connection.as_ptr(), out)) };
    let mut details = details.entries().into_iter().flatten().map(|(_, detail)| detail);
    (details.next().and_then(|code| code.as_int()), details.next().and_then(|text| Some(text.as_bytes()?.into())))
}

pub fn sqlite_insert_id(value: &Value) -> Option<Vec<u8>> {
    // SAFETY: the connection was just found, and the shim writes a string or null.
    unsafe {
        let connection = connection(value).filter(|it| fs_pdo_is_sqlite(it.as_ptr()))?;
        Some(Value::filled(|out| fs_pdo_sqlite_insert_id(connection.as_ptr(), out)).as_bytes()?.into())
    }
}

pub fn note_autocommit(value: &Value) {
    // SAFETY: the connection was just found.
    connection(value).inspect(|connection| unsafe { fs_pdo_note_autocommit(connection.as_ptr()) });
}

/// A statement's text.
#[inline]
pub fn sql(value: &Value) -> Option<Value> {
    // SAFETY: the object is a statement, which holds its text.
    unsafe { fs_pdo_statement_sql(STATEMENT.object(value)?).as_mut().map(|sql| Value::from_string(sql)) }
}

#[inline]
pub fn address(value: &Value) -> Option<u64> {
    connection(value).map(|connection| connection.addr().get() as u64)
}

pub fn is_postgres(value: &Value) -> bool {
    postgres(value).is_some()
}

/// Keeps `getColumnMeta()` from reading the columns of a statement that was cut before it had them.
pub fn forget_undescribed_columns(value: &Value) {
    // SAFETY: the object is a statement.
    STATEMENT.object(value).inspect(|&statement| unsafe { fs_pdo_forget_undescribed_columns(statement) });
}

/// The `PDO` object whose connection a stream uses, if it is one of PostgreSQL's large objects.
pub fn owner_of_stream(stream: &Value) -> Option<Value> {
    Stream::new(stream)?;
    // SAFETY: the resource was just found to be an open stream, which holds its owner.
    unsafe { fs_pdo_large_object_owner((*stream.as_resource()?).ptr.cast()).as_ref().map(|it| Value::copied(it)) }
}

/// PDO takes a PostgreSQL connection that is broken for one in a transaction, so libpq is asked instead.
#[inline(always)]
fn status(value: &Value) -> Status {
    let Some(object) = value.as_object() else { return Status::Idle };
    // SAFETY: the object is alive, and holds the connection.
    unsafe {
        let found = fs_pdo_find_status(object, classes());
        match NonNull::new(found.pgsql) {
            Some(postgres) => Status::of(postgres),
            None if found.is_in_transaction => Status::InTransaction,
            None => Status::Idle,
        }
    }
}

/// From PHP 8.5, a PostgreSQL result can arrive row by row.
#[inline(always)]
pub fn is_engaged(value: &Value) -> bool {
    status(value) != Status::Idle
}

/// Returns whether there was a transaction.
pub fn roll_back(value: &Value, _: &Held) -> Result<bool> {
    let Some(connection) = connection(value).filter(|_| status(value) == Status::InTransaction) else {
        return Ok(false);
    };
    // SAFETY: the value keeps the connection, and the turn keeps others from replacing it.
    unwind::protect(|| unsafe { fs_pdo_roll_back(connection.as_ptr()) }).map(|()| true)
}

pub fn cancel_request(value: &Value) -> Option<CancelRequest> {
    // SAFETY: the connection was just found.
    unsafe { CancelRequest::new(postgres(value)?) }
}

/// The id under which PDO keeps the connection with these settings.
pub fn persistent_id(settings: &[u8]) -> Vec<u8> {
    [b"PDO:DBH:DSN=", settings].concat()
}

/// A reference to a persistent connection. PHP 8.2 leaks one that it finds dead, unless somebody lets go of it later.
pub struct PersistentConnection(NonNull<c_void>, c_int);

impl PersistentConnection {
    pub fn hold(settings: &[u8]) -> Option<Self> {
        let (id, mut kind) = (persistent_id(settings), 0);
        // SAFETY: only PDO keeps anything under its ids.
        let connection = unsafe { fs_pdo_hold_persistent(id.as_ptr().cast(), id.len(), &raw mut kind) };
        NonNull::new(connection).map(|connection| Self(connection, kind))
    }
}

impl Drop for PersistentConnection {
    fn drop(&mut self) {
        // SAFETY: gives up our reference.
        unsafe { fs_pdo_release_persistent(self.0.as_ptr(), self.1) };
    }
}
