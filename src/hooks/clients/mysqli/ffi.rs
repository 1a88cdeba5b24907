//! The mysqlnd connection inside mysqli's objects.
#![allow(unsafe_code)]

use std::{ffi::c_void, ptr::NonNull};

use crate::{
    hooks::clients::mysqlnd::Connection,
    zend::{Value, foreign::KnownClass, sys::*},
};

pub static LINK: KnownClass = KnownClass::new("mysqli");
pub static STATEMENT: KnownClass = KnownClass::new("mysqli_stmt");
pub static RESULT: KnownClass = KnownClass::new("mysqli_result");

pub fn pointer(value: &Value) -> Option<NonNull<c_void>> {
    // SAFETY: each object has the class that the shim expects.
    NonNull::new(unsafe {
        let link = || LINK.object(value).map(|link| fs_mysqli_connection(link));
        let statement = || STATEMENT.object(value).map(|it| fs_mysqli_statement_connection(it));
        link().or_else(statement).or_else(|| RESULT.object(value).map(|it| fs_mysqli_result_connection(it)))?
    })
}

pub fn address(value: &Value) -> Option<u64> {
    pointer(value).map(|connection| connection.addr().get() as u64)
}

pub fn connection(value: &Value) -> Option<Connection> {
    // SAFETY: the object holds the connection.
    pointer(value).map(|connection| unsafe { Connection::new(connection) })
}

/// The connection whose error a fetch from this buffered result would wipe, though it needs no turn.
#[inline]
pub fn failed_connection(value: &Value) -> Option<Connection> {
    // SAFETY: the object is a result, and holds the connection.
    RESULT
        .object(value)
        .and_then(|it| unsafe { NonNull::new(fs_mysqli_failed_connection(it)).map(|it| Connection::new(it)) })
}

/// The persistent connections that no link has, of which a connect may take one.
pub fn spare_connections() -> impl Iterator<Item = Connection> {
    // SAFETY: the shim gives null or a connection that PHP's list holds.
    (0..).map_while(|index| unsafe { NonNull::new(fs_mysqli_spare_connection(index)).map(|it| Connection::new(it)) })
}

#[inline]
pub fn owes_reply(value: &Value) -> bool {
    // SAFETY: the object holds the connection.
    pointer(value).is_some_and(|connection| unsafe { fs_mysqlnd_awaits_reply(connection.as_ptr()) })
}

/// The values that are bound to a statement, in order.
pub fn parameters(value: &Value) -> Vec<Value> {
    let Some(statement) = STATEMENT.object(value) else { return Vec::new() };
    // SAFETY: the object is a statement, and the shim gives valid zvals until it gives null.
    (0..)
        .map_while(|index| unsafe { fs_mysqli_parameter(statement, index).as_ref().map(|it| Value::copied(it)) })
        .collect()
}

pub fn is_identical(first: &Value, second: &Value) -> bool {
    let is_nan = |value: &Value| value.as_float().is_some_and(f64::is_nan);
    // SAFETY: both are valid, and neither is a reference.
    (is_nan(first) && is_nan(second)) || unsafe { zend_is_identical(first.as_ptr(), second.as_ptr()) }
}
