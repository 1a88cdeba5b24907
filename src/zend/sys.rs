//! Bindings generated from the installed PHP's headers, and the addresses of its globals.

#[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/php.rs"));
}

pub use generated::*;

/// What PHP 8.6 has changed, in its earlier form.
#[cfg(php86)]
mod earlier {
    use super::generated as new;
    pub use super::generated::{
        fs_call_known_function as zend_call_known_function, fs_parse_parameter as zend_parse_parameter,
        php_stream_set_option as _php_stream_set_option,
    };

    pub const ZEND_INTERNAL_FUNCTION: u32 = new::ZEND_INTERNAL_FUNCTION as u32;
    pub const ZEND_USER_FUNCTION: u32 = new::ZEND_USER_FUNCTION as u32;
    pub const ZEND_INTERNAL_CLASS: u32 = new::ZEND_INTERNAL_CLASS as u32;
    pub const ZEND_USER_CLASS: u32 = new::ZEND_USER_CLASS as u32;
}

#[cfg(php86)]
pub use earlier::{
    _php_stream_set_option, ZEND_INTERNAL_CLASS, ZEND_INTERNAL_FUNCTION, ZEND_USER_CLASS, ZEND_USER_FUNCTION,
    zend_call_known_function, zend_parse_parameter,
};

macro_rules! globals {
    ($($name:ident: $type:ty = $plain:ident or $threaded:ident;)*) => {$(
        #[inline(always)]
        pub fn $name() -> *mut $type {
            #[cfg(not(php_zts))]
            return &raw mut $plain;
            // SAFETY: only computes an address from this thread's storage.
            #[cfg(php_zts)]
            return unsafe { $threaded() };
        }
    )*};
}

globals! {
    eg: zend_executor_globals = executor_globals or fs_executor_globals;
    cg: zend_compiler_globals = compiler_globals or fs_compiler_globals;
    pg: php_core_globals = core_globals or fs_core_globals;
    og: zend_output_globals = output_globals or fs_output_globals;
    bg: php_basic_globals = basic_globals or fs_basic_globals;
    fg: php_file_globals = file_globals or fs_file_globals;
}

/// # Safety
/// `string` must stay alive and unchanged for `'a`.
pub unsafe fn bytes<'a>(string: *const zend_string) -> &'a [u8] {
    // SAFETY: `len` bytes follow the header.
    unsafe { std::slice::from_raw_parts((&raw const (*string).val).cast(), (*string).len) }
}

/// # Safety
/// `string` must be null or alive.
pub unsafe fn text(string: *const zend_string) -> String {
    // SAFETY: the caller's promise.
    if string.is_null() { String::new() } else { String::from_utf8_lossy(unsafe { bytes(string) }).into_owned() }
}

/// The pointers in one of the engine's tables of functions, classes or guards.
///
/// # Safety
/// `table` must have string keys, and must not change during the iteration.
pub unsafe fn pointers<T>(table: *const HashTable) -> impl Iterator<Item = *mut T> {
    // SAFETY: a table that is not packed has `nNumUsed` buckets, of which the deleted are undefined.
    unsafe {
        let buckets = (0..(*table).nNumUsed as usize).map(move |index| (*table).__bindgen_anon_1.arData.add(index));
        buckets.filter(|&bucket| (*bucket).val.u1.v.type_ != 0).map(|bucket| (*bucket).val.value.ptr.cast())
    }
}
