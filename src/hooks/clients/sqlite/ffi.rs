//! libsqlite3, and the connection inside PHP's objects. Each safe function looks that up anew.
#![allow(unsafe_code)]

use std::{
    ffi::{CStr, c_char, c_int, c_void},
    ptr::{self, NonNull},
};

use super::lost;
use crate::{
    hooks::{clients::pdo, imports::function},
    zend::{Value, foreign::KnownClass, startup::PerStartup, stream::Stream, sys::*},
};

pub static LINK: KnownClass = KnownClass::new("sqlite3");
pub static STATEMENT: KnownClass = KnownClass::new("sqlite3stmt");
pub static RESULT: KnownClass = KnownClass::new("sqlite3result");

type Number = unsafe extern "C" fn(*mut c_void) -> c_int;
type Progress = unsafe extern "C" fn(*mut c_void) -> c_int;
type Execute = unsafe extern "C" fn(*mut c_void, *const c_char, *mut c_void, *mut c_void, *mut *mut c_char) -> c_int;

pub(super) struct Library {
    pub busy_timeout: unsafe extern "C" fn(*mut c_void, c_int) -> c_int,
    changes: Number,
    pub db_handle: unsafe extern "C" fn(*mut c_void) -> *mut c_void,
    errcode: Number,
    errmsg: unsafe extern "C" fn(*mut c_void) -> *const c_char,
    exec: Execute,
    extended_errcode: Number,
    pub get_autocommit: Number,
    last_insert_rowid: unsafe extern "C" fn(*mut c_void) -> i64,
    pub mprintf: unsafe extern "C" fn(*const c_char, ...) -> *mut c_char,
    pub progress_handler: unsafe extern "C" fn(*mut c_void, c_int, Progress, *mut c_void),
    pub reset: Number,
    set_last_insert_rowid: unsafe extern "C" fn(*mut c_void, i64),
    pub sql: unsafe extern "C" fn(*mut c_void) -> *const c_char,
    pub stmt_readonly: Number,
    pub vfs_find: unsafe extern "C" fn(*const c_char) -> *mut c_void,
}

pub(super) fn load() -> Option<&'static Library> {
    static LIBRARY: PerStartup<Option<Library>> = PerStartup::new();
    // SAFETY: the types are those in sqlite3.h.
    let load = || unsafe {
        Some(Library {
            busy_timeout: function(c"sqlite3_busy_timeout")?,
            changes: function(c"sqlite3_changes")?,
            db_handle: function(c"sqlite3_db_handle")?,
            errcode: function(c"sqlite3_errcode")?,
            errmsg: function(c"sqlite3_errmsg")?,
            exec: function(c"sqlite3_exec")?,
            extended_errcode: function(c"sqlite3_extended_errcode")?,
            get_autocommit: function(c"sqlite3_get_autocommit")?,
            last_insert_rowid: function(c"sqlite3_last_insert_rowid")?,
            mprintf: function(c"sqlite3_mprintf")?,
            progress_handler: function(c"sqlite3_progress_handler")?,
            reset: function(c"sqlite3_reset")?,
            set_last_insert_rowid: function(c"sqlite3_set_last_insert_rowid")?,
            sql: function(c"sqlite3_sql")?,
            stmt_readonly: function(c"sqlite3_stmt_readonly")?,
            vfs_find: function(c"sqlite3_vfs_find")?,
        })
    };
    LIBRARY.get_or_init(load).as_ref()
}

#[inline]
pub(super) fn library() -> &'static Library {
    load().expect("nothing is patched without it")
}

/// A `sqlite3`, from any object of either extension.
#[inline]
pub(super) fn database(value: &Value) -> Option<NonNull<c_void>> {
    // SAFETY: each object has the class that the shim expects, and holds its link. PDO's connection was just found.
    NonNull::new(unsafe {
        let link = || LINK.object(value).map(|it| fs_sqlite_of_link(it));
        let statement = || STATEMENT.object(value).map(|it| fs_sqlite_of_statement(it));
        let result = || RESULT.object(value).map(|it| fs_sqlite_of_result(it));
        let driver = || pdo::ffi::address(value).map(|it| fs_sqlite_of_pdo(it as usize));
        link().or_else(result).or_else(statement).or_else(driver)?
    })
}

pub fn bound_streams(value: &Value) -> Vec<Stream> {
    let (Some(statement), mut position) = (STATEMENT.object(value), 0) else { return Vec::new() };
    // SAFETY: the object is a statement, and the shim gives valid zvals until it gives null.
    let next = || unsafe { fs_sqlite_next_resource(statement, &raw mut position).as_ref().map(|it| Value::copied(it)) };
    std::iter::from_fn(next).filter_map(|resource| Stream::new(&resource)).collect()
}

/// As the program sees it, which has yet to roll back one that is lost.
///
/// # Safety
/// `database` must be open.
#[inline]
pub(super) unsafe fn is_in_transaction(database: *mut c_void) -> bool {
    // SAFETY: the caller's promise.
    lost::has_transaction(database) || unsafe { (library().get_autocommit)(database) == 0 }
}

#[inline]
pub fn is_engaged(value: &Value) -> bool {
    // SAFETY: the connection was just found.
    database(value).is_some_and(|database| unsafe { is_in_transaction(database.as_ptr()) })
}

/// It may call the program's authorizer.
///
/// # Safety
/// `database` must be open.
pub(super) unsafe fn roll_back(database: *mut c_void) {
    if !lost::forget(database) {
        // SAFETY: the caller's promise.
        unsafe { (library().exec)(database, c"ROLLBACK".as_ptr(), ptr::null_mut(), ptr::null_mut(), ptr::null_mut()) };
    }
}

#[derive(Clone)]
pub struct Error {
    pub code: i64,
    pub extended_code: i64,
    pub message: Vec<u8>,
}

pub fn last_error(value: &Value) -> Option<Error> {
    let (database, library) = (database(value)?.as_ptr(), library());
    if lost::has_transaction(database) {
        let code = lost::CODE.into();
        return Some(Error { code, extended_code: code, message: lost::MESSAGE.to_bytes().into() });
    }
    // SAFETY: the connection was just found, and its message is a C string.
    unsafe {
        Some(Error {
            code: (library.errcode)(database).into(),
            extended_code: (library.extended_errcode)(database).into(),
            message: CStr::from_ptr((library.errmsg)(database)).to_bytes().into(),
        })
    }
}

pub fn changes(value: &Value) -> Option<i64> {
    // SAFETY: the connection was just found.
    database(value).map(|database| unsafe { (library().changes)(database.as_ptr()) }.into())
}

pub fn insert_id(value: &Value) -> Option<i64> {
    // SAFETY: the connection was just found.
    database(value).map(|database| unsafe { (library().last_insert_rowid)(database.as_ptr()) })
}

pub fn set_insert_id(value: &Value, id: i64) {
    // SAFETY: the connection was just found.
    database(value).inspect(|database| unsafe { (library().set_last_insert_rowid)(database.as_ptr(), id) });
}
