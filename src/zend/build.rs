//! Whether this is the PHP that the extension was built for.

use std::ffi::CStr;

use super::{Value, error, sys::*};

fn describe(version: &str, is_thread_safe: bool, is_debug: bool) -> String {
    let minor: Vec<_> = version.split('.').take(2).collect();
    format!(
        "PHP {} {}{}",
        minor.join("."),
        if is_thread_safe { "ZTS" } else { "NTS" },
        if is_debug { " debug" } else { "" }
    )
}

/// PHP refuses a library for another build too, but names both only by numbers. This runs before it looks, and so
/// uses nothing that differs between builds.
pub fn warn_if_foreign() {
    let constant = |name: &CStr| {
        // SAFETY: PHP has its own constants before it loads extensions, and never changes them.
        unsafe { zend_get_constant_str(name.as_ptr(), name.count_bytes()).as_ref().map(|it| Value::borrowed(it)) }
    };
    let is_set = |name| constant(name).is_some_and(Value::is_truthy);
    let Some(version) = constant(c"PHP_VERSION").and_then(Value::as_bytes) else { return };
    let running = describe(&String::from_utf8_lossy(version), is_set(c"PHP_ZTS"), is_set(c"PHP_DEBUG"));
    let built_for = describe(&format!("{PHP_MAJOR_VERSION}.{PHP_MINOR_VERSION}"), cfg!(php_zts), ZEND_DEBUG != 0);
    if running != built_for {
        let text = error::c_string(&format!("This fiber_scheduler.so is for {built_for}, but this is {running}"));
        // SAFETY: the format takes one C string.
        unsafe { zend_error(E_CORE_WARNING as i32, c"%s".as_ptr(), text.as_ptr()) };
    }
}
