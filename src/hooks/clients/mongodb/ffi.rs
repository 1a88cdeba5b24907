//! The leading fields of ext-mongodb's objects, whose headers are not installed, and hooks on its calls.
#![allow(unsafe_code)]

use std::{
    ffi::{c_char, c_int, c_void},
    iter,
    ops::Range,
    slice,
};

use super::{CURSOR, ENCRYPTION, MANAGER, SERVER, SESSION, clock, locks};
use crate::{
    hooks::{
        active_call::is_cut,
        imports::Hook,
        waits::{self, hooks},
    },
    sched::{Key, Kind},
    zend::{Value, sys::*},
};

/// Those that have the structs below.
pub const VERSIONS: Range<(u32, u32)> = (1, 14)..(3, 0);

/// How the key of each persistent client begins.
const CLIENT_KEY: &[u8] = br#"a:4:{s:3:"pid";"#;

#[repr(C)]
struct Manager {
    client: *mut c_void,
    _created_by: c_int,
    _hash: [usize; 2],
    _is_persistent: bool,
    _encrypted_fields: zval,
    key_vault: zval,
}

/// A cursor, a session or a `ClientEncryption`.
#[repr(C)]
struct Dependent {
    handle: *mut c_void,
    manager: zval,
}

pub fn for_library() -> Vec<Hook> {
    [waits::for_php(), vec![clock_gettime::hook()], locks::all_hooks().into()].concat()
}

pub fn for_extension() -> Vec<Hook> {
    [[clock_gettime::hook(), list_client::hook()], locks::all_hooks()].concat()
}

hooks! {
    fn clock_gettime(kind: libc::clockid_t, time: *mut libc::timespec) -> c_int {
        let status = next(kind, time);
        if status == 0 && matches!(kind, libc::CLOCK_MONOTONIC | libc::CLOCK_MONOTONIC_RAW) {
            (*time).tv_sec += clock::lead();
        }
        status
    }

    /// A client whose lookup was cut may lack the options of its TXT record, so it gets a key that nobody looks for.
    fn list_client as zend_hash_str_update(table: *mut HashTable, key: *const c_char, length: usize, value: *mut zval) -> *mut zval {
        let is_client = length > CLIENT_KEY.len() && slice::from_raw_parts(key.cast(), length).starts_with(CLIENT_KEY);
        next(table, key, length - usize::from(is_client && is_cut()), value)
    }
}

/// # Safety
/// The object must be alive.
unsafe fn fields<T>(object: *mut zend_object) -> *mut T {
    // SAFETY: the caller's promise.
    unsafe { object.byte_sub((*(*object).handlers).offset as usize).cast() }
}

/// The Manager of an object that has one. Any other value is its own.
pub fn owner(value: &Value) -> &Value {
    // SAFETY: each class has the struct that it is read as, and the object holds its Manager.
    unsafe {
        match [&CURSOR, &SESSION, &ENCRYPTION].into_iter().find_map(|class| class.object(value)) {
            Some(object) => Value::borrowed(&raw const (*fields::<Dependent>(object)).manager),
            None => SERVER.object(value).map_or(value, |server| Value::borrowed(fields::<zval>(server))),
        }
    }
}

fn manager(value: &Value) -> Option<&Manager> {
    // SAFETY: the class has this struct, and the value keeps the object alive.
    MANAGER.object(owner(value)).map(|object| unsafe { &*fields::<Manager>(object) })
}

fn key(manager: &Manager) -> Option<Key> {
    (!manager.client.is_null()).then(|| Kind::Connection.at(manager.client.addr() as u64))
}

/// It also serves an object that is being freed, whose Manager may have let go of its key vault.
pub fn client(value: &Value) -> Option<Key> {
    key(manager(value)?)
}

/// The object's client, and then those of the key vaults that automatic encryption would ask.
pub fn clients(value: &Value) -> impl Iterator<Item = Key> {
    // SAFETY: the field is undefined, or holds a Manager.
    let managers = iter::successors(manager(value), |it| manager(unsafe { Value::borrowed(&raw const it.key_vault) }));
    managers.map_while(key)
}

/// Makes a cursor or session forget its half in libmongoc, which would talk to the server as it is destroyed.
pub fn leak_handle(value: &Value) {
    if let Some(object) = CURSOR.object(value).or_else(|| SESSION.object(value)) {
        // SAFETY: both have this struct, and their `free_obj` accepts null.
        unsafe { (*fields::<Dependent>(object)).handle = std::ptr::null_mut() };
    }
}
