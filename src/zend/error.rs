//! Making, throwing and logging errors.

use std::{ffi::CString, mem::ManuallyDrop};

use super::{Thrown, Value, class::Entry, frames::Site, sys::*, unwind};

pub(super) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// An exception whose trace is the running stack.
pub fn create(class: Entry, message: &str) -> Value {
    // SAFETY: the class is a concrete Throwable, so it has the property, and is allowed to write it.
    unsafe {
        let error = Value::filled(|out| _ = object_init_ex(out, class.as_ptr()));
        let (object, message) = (error.as_object().expect("a concrete class"), Value::from(message));
        zend_update_property(class.as_ptr(), object, c"message".as_ptr(), 7, message.as_ptr());
        error
    }
}

/// `error` is a Throwable or one of the engine's exit markers.
#[cold]
pub fn throw(error: Value) -> Thrown {
    let object = ManuallyDrop::new(error).as_object().expect("only objects are thrown");
    // SAFETY: the engine takes over the reference.
    unsafe { zend_throw_exception_internal(object) };
    Thrown
}

#[cold]
pub fn raise(class: Entry, message: &str) -> Thrown {
    throw(create(class, message))
}

/// Gives a place to an error that was made with no PHP code on the stack.
pub fn locate(error: &Value, site: &Site) {
    let base = if error.is_a(Entry::error()) { Entry::error() } else { Entry::exception() };
    if !site.file().is_null() && base.read_private(error, "line").as_int() == Some(0) {
        base.write_private(error, "file", &site.file());
        base.write_private(error, "line", &i64::from(site.line).into());
    }
}

/// Appends `cause` to the chain that `getPrevious()` follows.
pub fn caused_by(error: Value, cause: Value) -> Value {
    if let (Some(object), Some(previous)) = (error.as_object(), cause.as_object()) {
        std::mem::forget(cause);
        // SAFETY: both are live Throwables, and the engine takes over the reference to the second.
        unsafe { zend_exception_set_previous(object, previous) };
    }
    error
}

/// The error as PHP prints it when uncaught.
pub fn describe(error: &Value) -> super::Result<String> {
    let printed = unwind::attempt(error.call_method("__tostring", &[]))?;
    Ok(printed.ok().and_then(|text| Some(text.as_text()?.into_owned())).unwrap_or_else(|| error.type_name()))
}

/// Writes to PHP's error log.
pub fn log(message: &str) {
    let line = c_string(&format!("fiber_scheduler: {message}"));
    // SAFETY: takes a C string.
    unsafe { php_log_err_with_severity(line.as_ptr(), libc::LOG_NOTICE) };
}

/// Hides warnings, from error handlers too, until dropped.
pub struct Silence {
    reporting: i32,
    handled: i32,
}

impl Silence {
    pub fn begin() -> Self {
        let fatal = (E_ERROR | E_CORE_ERROR | E_COMPILE_ERROR | E_USER_ERROR | E_RECOVERABLE_ERROR | E_PARSE) as i32;
        // SAFETY: reads and writes two integer globals.
        unsafe {
            let before =
                Self { reporting: (*eg()).error_reporting, handled: (*eg()).user_error_handler_error_reporting };
            (*eg()).error_reporting &= fatal;
            (*eg()).user_error_handler_error_reporting = 0;
            before
        }
    }
}

impl Drop for Silence {
    fn drop(&mut self) {
        // SAFETY: writes two integer globals.
        unsafe {
            (*eg()).error_reporting = self.reporting;
            (*eg()).user_error_handler_error_reporting = self.handled;
        }
    }
}
