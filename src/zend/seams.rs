//! Seams: statements that are added to listed classes and functions as PHP compiles them. `shim/seams.c` shows them.

use std::{ffi::c_char, slice};

use super::{
    Call, Value,
    startup::{self, PerStartup},
    sys::*,
};

/// Call once, when the module starts. `is_listed` gets keys in lower case.
///
/// Opcache keeps the outcome, so the answers must depend on nothing but `identity`.
pub fn install(is_listed: fn(&[u8]) -> bool, identity: &str) {
    static IS_LISTED: PerStartup<fn(&[u8]) -> bool> = PerStartup::new();

    unsafe extern "C" fn filter(key: *const c_char, length: usize) -> bool {
        // SAFETY: the shim passes a live string.
        IS_LISTED.get().is_some_and(|is_listed| is_listed(unsafe { slice::from_raw_parts(key.cast(), length) }))
    }

    if IS_LISTED.set(is_listed).is_ok() {
        // SAFETY: called during start-up. The identity is only hashed.
        unsafe { fs_seams_install(Some(filter), identity.as_ptr().cast(), identity.len()) };
        // SAFETY: nothing is compiled any more.
        startup::undo_at_shutdown(|| unsafe { fs_seams_uninstall() });
    }
}

/// False if the function that makes this call is running beneath its own advice.
pub fn is_outermost(_: &Call) -> bool {
    // SAFETY: an internal function is running.
    unsafe { fs_seam_is_outermost() }
}

/// The function that makes this call as a Closure, its arguments, its object and its class. Null if it has no name.
pub fn calling_function(_: &Call) -> Value {
    // SAFETY: an internal function is running, and the shim writes an owned value.
    unsafe { Value::filled(|out| fs_seam_call(out)) }
}

/// Whether the method or function was compiled with its seam.
pub fn exists(key: &[u8]) -> bool {
    // SAFETY: reads the request's tables.
    unsafe { fs_seam_exists(key.as_ptr().cast(), key.len()) }
}

/// The live objects of each class or trait that is a key of `classes`, in lower case, in one pass over all objects.
pub fn instances_of(classes: &Value) -> Value {
    // SAFETY: the shim checks the type, runs no PHP code, and writes an owned array.
    unsafe { Value::filled(|out| fs_find_instances(classes.as_ptr(), out)) }
}
