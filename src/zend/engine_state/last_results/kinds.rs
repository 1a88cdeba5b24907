//! The bundled extensions' last errors and cursors, laid out as in their source.

use std::{
    ffi::{c_char, c_int, c_void},
    mem::{self, offset_of},
    ptr,
    sync::OnceLock,
};

use super::Leftover;
use crate::zend::{
    Value,
    engine_state::modules::{self, Globals, offset_of_setting},
    sys::*,
};

/// An error number.
#[repr(transparent)]
pub struct Code(u32);

// SAFETY: a plain integer.
unsafe impl Leftover for Code {
    type Probe = u32;

    unsafe fn duplicate(&self) -> Self {
        Self(self.0)
    }
}

pub fn first_field<T>(extension: &str) -> Option<*mut T> {
    Globals::of(extension)?.field(0)
}

#[cfg(not(php86))]
pub type JsonError = Code;

/// A code, and where in the text it arose.
#[cfg(php86)]
#[repr(transparent)]
pub struct JsonError(php_json_error_details);

// SAFETY: plain integers, of which the code is the first.
#[cfg(php86)]
unsafe impl Leftover for JsonError {
    type Probe = u32;

    unsafe fn duplicate(&self) -> Self {
        Self(self.0)
    }
}

pub fn json() -> Option<*mut JsonError> {
    #[cfg(not(php86))]
    return Globals::of("json")?.field(offset_of!(zend_json_globals, error_code));
    #[cfg(php86)]
    return Globals::of("json")?.field(offset_of!(zend_json_globals, error_details));
}

/// It follows the last limit and, where there are any, some flags.
pub fn pcre() -> Option<*mut Code> {
    let has_flags = !cfg!(php84) || offset_of_setting("pcre.jit").is_some();
    Globals::of("pcre")?.beside("pcre.recursion_limit", if has_flags { 12 } else { 8 })
}

/// It has no settings. PHP 8.5 packed the fields, and moved this one before the queue of signals.
pub fn pcntl() -> Option<*mut Code> {
    let globals = Globals::of("pcntl")?;
    match globals.size.checked_sub(size_of::<HashTable>())? {
        40 if cfg!(php85) => globals.field(size_of::<HashTable>() + 8),
        40 | 48 if !cfg!(php85) => globals.field(size_of::<HashTable>() + 32),
        _ => None,
    }
}

/// The string that `strtok()` is splitting.
#[repr(transparent)]
pub struct Tokenizer(*mut zend_string);

/// Such as a place or length in that string.
#[repr(transparent)]
pub struct Number(u64);

pub fn tokenizer() -> *mut Tokenizer {
    // SAFETY: only computes an address.
    unsafe { (&raw mut (*bg()).strtok_string).cast() }
}

pub fn token_position() -> *mut Number {
    // SAFETY: as above.
    unsafe { (&raw mut (*bg()).strtok_last).cast() }
}

pub fn token_length() -> *mut Number {
    // SAFETY: as above.
    unsafe { (&raw mut (*bg()).strtok_len).cast() }
}

// SAFETY: one reference to a string, or null.
unsafe impl Leftover for Tokenizer {
    type Probe = u64;

    unsafe fn duplicate(&self) -> Self {
        // SAFETY: the string is alive.
        mem::forget((!self.0.is_null()).then(|| unsafe { Value::from_string(self.0) }));
        Self(self.0)
    }
}

impl Drop for Tokenizer {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: gives up our reference.
            unsafe { fs_string_release(self.0) };
        }
    }
}

// SAFETY: plain data.
unsafe impl Leftover for Number {
    type Probe = u64;

    unsafe fn duplicate(&self) -> Self {
        Self(self.0)
    }
}

/// For `DateTime::getLastErrors()`.
#[repr(transparent)]
pub struct DateErrors(*mut timelib_error_container);

pub fn date() -> Option<*mut DateErrors> {
    Globals::of("date")?.field(offset_of!(zend_date_globals, last_errors))
}

// SAFETY: an owned container, or null.
unsafe impl Leftover for DateErrors {
    type Probe = u64;

    unsafe fn duplicate(&self) -> Self {
        // SAFETY: the container is alive.
        Self(if self.0.is_null() { self.0 } else { unsafe { fs_date_errors_copy(self.0) } })
    }
}

impl Drop for DateErrors {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: the container is ours.
            unsafe { fs_date_errors_free(self.0) };
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Ring {
    codes: [c_int; 16],
    top: c_int,
    bottom: c_int,
}

/// The queue of `openssl_error_string()`, which is on the C heap.
#[repr(transparent)]
pub struct OpensslErrors(*mut Ring);

impl OpensslErrors {
    /// PHP keeps an empty queue for good, which would make every later switch a slow one.
    pub fn forget_if_read(&mut self) {
        // SAFETY: the queue is ours.
        if unsafe { self.0.as_ref() }.is_some_and(|ring| ring.top == ring.bottom) {
            *self = Self(ptr::null_mut());
        }
    }
}

// SAFETY: an owned queue, or null.
unsafe impl Leftover for OpensslErrors {
    type Probe = u64;

    unsafe fn duplicate(&self) -> Self {
        // SAFETY: the queue is alive, and the copy is checked to have been allocated.
        unsafe {
            let Some(&ring) = self.0.as_ref().filter(|ring| ring.top != ring.bottom) else {
                return Self(ptr::null_mut());
            };
            let copy = libc::malloc(size_of::<Ring>()).cast::<Ring>();
            if !copy.is_null() {
                copy.write(ring);
            }
            Self(copy)
        }
    }
}

impl Drop for OpensslErrors {
    fn drop(&mut self) {
        // SAFETY: null, or ours.
        unsafe { libc::free(self.0.cast()) };
    }
}

/// A C string on the request's heap, or null.
#[repr(transparent)]
pub struct Message(*mut c_char);

impl Clone for Message {
    fn clone(&self) -> Self {
        // SAFETY: the string is alive.
        Self(if self.0.is_null() { self.0 } else { unsafe { fs_text_copy(self.0) } })
    }
}

impl Drop for Message {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: the string is ours.
            unsafe { fs_free(self.0.cast()) };
        }
    }
}

// SAFETY: an owned message.
unsafe impl Leftover for Message {
    type Probe = u64;

    unsafe fn duplicate(&self) -> Self {
        self.clone()
    }
}

/// For `mysqli_connect_errno()`. PHP 8.6 has moved it away from its message.
pub fn mysqli_error() -> Option<*mut Number> {
    Globals::of("mysqli")?
        .beside(if cfg!(php86) { "mysqli.max_persistent" } else { "mysqli.local_infile_directory" }, 8)
}

pub fn mysqli_message() -> Option<*mut Message> {
    Globals::of("mysqli")?.beside("mysqli.local_infile_directory", if cfg!(php86) { 8 } else { 16 })
}

/// For `intl_get_error_code()` and `intl_get_error_message()`.
#[cfg(not(php85))]
#[repr(C)]
pub struct IntlError {
    code: u32,
    owns_message: c_int,
    message: mem::ManuallyDrop<Message>,
}

#[cfg(php85)]
#[repr(C)]
pub struct IntlError {
    message: Tokenizer,
    code: u32,
}

pub fn intl() -> Option<*mut IntlError> {
    Globals::of("intl")?.beside("intl.error_level", -16)
}

// SAFETY: a number, and a message that is owned or static.
unsafe impl Leftover for IntlError {
    type Probe = u32;
    const PROBE: usize = offset_of!(Self, code);

    #[cfg(not(php85))]
    unsafe fn duplicate(&self) -> Self {
        Self { code: self.code, owns_message: (!self.message.0.is_null()).into(), message: self.message.clone() }
    }

    #[cfg(php85)]
    unsafe fn duplicate(&self) -> Self {
        // SAFETY: the caller's promise.
        Self { code: self.code, message: unsafe { self.message.duplicate() } }
    }
}

#[cfg(not(php85))]
impl Drop for IntlError {
    fn drop(&mut self) {
        if self.owns_message != 0 {
            // SAFETY: it is not used again.
            unsafe { mem::ManuallyDrop::drop(&mut self.message) };
        }
    }
}

/// The state of `mb_ereg_search()`. In the globals it follows the cache of patterns, which owns `pattern`.
#[repr(C)]
pub struct RegexSearch {
    subject: zval,
    unused: usize,
    position: usize,
    pattern: *mut c_void,
    groups: *mut c_void,
}

#[derive(Clone, Copy)]
struct Oniguruma {
    new_region: unsafe extern "C" fn() -> *mut c_void,
    copy_region: unsafe extern "C" fn(*mut c_void, *mut c_void),
    free_region: unsafe extern "C" fn(*mut c_void, c_int),
}

fn oniguruma() -> Option<Oniguruma> {
    static FUNCTIONS: OnceLock<Option<Oniguruma>> = OnceLock::new();
    // SAFETY: the types are those of oniguruma.h.
    *FUNCTIONS.get_or_init(|| unsafe {
        Some(Oniguruma {
            new_region: modules::function(c"onig_region_new")?,
            copy_region: modules::function(c"onig_region_copy")?,
            free_region: modules::function(c"onig_region_free")?,
        })
    })
}

pub fn regex_search() -> Option<*mut RegexSearch> {
    oniguruma()?;
    let regex_globals = Globals::of("mbstring")?.beside::<*mut u64>("mbstring.regex_stack_limit", -8)?;
    // SAFETY: they begin with two or three pointers, by release, and then a table whose header no pointer resembles.
    unsafe {
        let start = ptr::NonNull::new(*regex_globals)?.as_ptr();
        let is_table = |word: &*mut u64| **word & 0xf_ffff_ffff == u64::from(IS_ARRAY) << 32 | 1;
        Some([start.add(2), start.add(3)].into_iter().find(is_table)?.cast::<HashTable>().add(1).cast())
    }
}

impl RegexSearch {
    /// PHP does the same when it compiles the pattern again with other options. `place` is where the state goes.
    pub fn forget_freed_pattern(&mut self, place: *mut Self) {
        // SAFETY: a pattern can only have come from real globals, where the cache comes just before.
        if !self.pattern.is_null() && !unsafe { pointers(place.cast::<HashTable>().sub(1)) }.any(|p| p == self.pattern)
        {
            self.pattern = ptr::null_mut();
        }
    }
}

// SAFETY: it owns a string and a region, or neither.
unsafe impl Leftover for RegexSearch {
    type Probe = u32;
    const PROBE: usize = offset_of!(zval, u1);

    unsafe fn duplicate(&self) -> Self {
        // SAFETY: the string and the region are alive.
        unsafe {
            mem::forget(Value::copied(&raw const self.subject));
            let groups = oniguruma().filter(|_| !self.groups.is_null()).map_or(ptr::null_mut(), |library| {
                let copy = (library.new_region)();
                if !copy.is_null() {
                    (library.copy_region)(copy, self.groups);
                }
                copy
            });
            Self { groups, ..*self }
        }
    }
}

impl Drop for RegexSearch {
    fn drop(&mut self) {
        // SAFETY: both are ours.
        unsafe {
            zval_ptr_dtor(&raw mut self.subject);
            if !self.groups.is_null() {
                oniguruma().inspect(|library| (library.free_region)(self.groups, 1));
            }
        }
    }
}
