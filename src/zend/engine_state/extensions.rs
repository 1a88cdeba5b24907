//! The globals that SOAP, intl and PCRE rely on from the start of one call to its end.

use std::{ffi::c_void, ptr};

use super::modules::{self, Globals, offset_of_setting};
use crate::zend::{Value, sys::*};

/// Stretches of globals, which are zero while their owner is parked.
#[derive(Default)]
pub struct Taken(Vec<(*mut u8, Vec<u8>)>);

impl Taken {
    fn take(&mut self, globals: Globals, stretch: std::ops::Range<usize>) {
        let (Some(start), Some(_)) = (globals.field::<u8>(stretch.start), globals.field::<u8>(stretch.end - 1)) else {
            return;
        };
        // SAFETY: the stretch is within the globals, and the callers name only fields that are zero between calls.
        unsafe {
            self.0.push((start, std::slice::from_raw_parts(start, stretch.len()).to_vec()));
            start.write_bytes(0, stretch.len());
        }
    }

    pub fn restore(self) {
        for (start, bytes) in self.0.into_iter().rev() {
            // SAFETY: they came from there. Other calls have ended or taken theirs, so nothing owned is overwritten.
            unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), start, bytes.len()) };
        }
    }

    /// The client or server at work, with its schema, maps and encoding. Between them are settings, and a cache.
    pub fn take_soap(&mut self) {
        const TABLE: usize = size_of::<HashTable>();
        const SETTING: &str = "soap.wsdl_cache_dir";
        let Some(folder) = offset_of_setting(SETTING) else { return };
        // Before PHP 8.5 three tables come first. From 8.4, `use_soap_error_handler` follows `error_object`.
        let (typemap, has_moved) = match folder {
            232 => (3 * TABLE, false),
            224 => (3 * TABLE, true),
            56 => (0, true),
            _ => return,
        };
        // SAFETY: each layout ends with `ref_map` or later.
        let Some(globals) = (unsafe { Globals::with_setting(SETTING, folder + 72 + TABLE) }) else { return };
        // From `typemap` to `error_object`, and that flag.
        self.take(globals, typemap..folder - 8 + usize::from(has_moved));
        // SAFETY: this is `soap_version`, which is SOAP 1.1 between calls.
        globals.field::<i32>(typemap + 12).inspect(|version| unsafe { version.write(1) });
        // `encoding`, `class_map` and `features`, and then, past a table, `cur_uniq_ref` and `ref_map`.
        self.take(globals, folder + 32..folder + 56);
        self.take(globals, folder + 56 + TABLE..folder + 72 + TABLE);
    }

    /// The collator and the comparison, which are on either side of the default locale.
    pub fn take_collator(&mut self) {
        if let Some((globals, locale @ (8 | 16))) = Globals::of("intl").zip(offset_of_setting("intl.default_locale")) {
            self.take(globals, 0..locale);
            self.take(globals, locale + 8..locale + 16);
        }
    }
}

/// Says that PCRE's shared match data is in use, until the running call puts the flag back as it found it.
///
/// A pattern with too many groups for that data leaves the flag clear. Another task could then take the data and
/// park, and lose it when this call ends.
pub fn reserve_match_data() {
    type Compile = unsafe extern "C" fn(*mut zend_string, *mut u32) -> *mut c_void;
    type Create = unsafe extern "C" fn(u32, *mut c_void) -> *mut c_void;
    type Count = unsafe extern "C" fn(*mut c_void) -> u32;
    type Free = unsafe extern "C" fn(*mut c_void);
    static FUNCTIONS: std::sync::OnceLock<Option<(Compile, Create, Count, Free)>> = std::sync::OnceLock::new();
    // SAFETY: the types are those of php_pcre.h and pcre2.h. The empty pattern lasts until another is compiled.
    unsafe {
        let Some((compile, create, count_groups, free)) = *FUNCTIONS.get_or_init(|| {
            Some((
                modules::function(c"pcre_get_compiled_regex")?,
                modules::function(c"php_pcre_create_match_data")?,
                modules::function(c"php_pcre2_get_ovector_count")
                    .or(modules::function(c"pcre2_get_ovector_count_8"))?,
                modules::function(c"php_pcre_free_match_data")?,
            ))
        }) else {
            return;
        };
        let text = Value::from("//");
        let pattern = compile((*text.as_ptr()).value.str_, &mut 0);
        let data = if pattern.is_null() { return } else { create(1, pattern) };
        // If the shared data was taken already, this is a new block with room for the whole match alone.
        if !data.is_null() && count_groups(data) == 1 {
            free(data);
        }
    }
}
