//! The globals that intl and PCRE rely on from the start of one call to its end.

use std::{ffi::c_void, ptr};

use super::modules::{self, Globals, offset_of_setting};
use crate::zend::{Value, sys::*};

/// Stretches of globals, which are zero while their owner is parked.
#[derive(Default)]
pub struct Taken(Vec<(*mut u8, Vec<u8>)>);

impl Taken {
    pub(super) fn take(&mut self, globals: Globals, stretch: std::ops::Range<usize>) {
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
