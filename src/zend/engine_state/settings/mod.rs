//! PHP's own settings, such as the time zone and ini values: reading them, and putting a value back without a sound.
//!
//! Nothing here runs PHP code. To make another setting follow tasks, add it here and its functions to [`setters`].

mod directory;
mod ini;
pub mod setters;

use std::{
    ffi::{CStr, CString, c_char, c_int},
    mem::offset_of,
    ptr,
    rc::Rc,
};

use self::directory::Directory;
use super::{LastOutcome, modules::Globals};
use crate::zend::{Value, error::Silence, sys::*};

/// In the order of writing: some ini values change mbstring's defaults.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    Ini(ini::Entry),
    TimeZone,
    /// One category.
    Locale(c_int),
    Directory,
    Umask,
    /// What this function gives with no argument, and sets with one.
    Accessor(&'static str),
}

/// A setting's value. It holds no object, so dropping it runs no PHP code.
#[derive(Clone)]
pub struct Choice(Kind);

#[derive(Clone)]
enum Kind {
    Php(Value),
    Name(Option<Rc<CStr>>),
    Directory(Rc<Directory>),
    Mask(libc::mode_t),
}

impl PartialEq for Choice {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            // SAFETY: compares scalars, and lists of strings.
            (Kind::Php(one), Kind::Php(other)) => unsafe { zend_is_identical(one.as_ptr(), other.as_ptr()) },
            (Kind::Name(one), Kind::Name(other)) => one == other,
            (Kind::Directory(one), Kind::Directory(other)) => one == other,
            (Kind::Mask(one), Kind::Mask(other)) => one == other,
            _ => false,
        }
    }
}

impl Choice {
    /// Equal, and for a string the same one. A parked call may point into it, and only its own task keeps it alive.
    pub fn is_identical(&self, other: &Self) -> bool {
        let address = |choice: &Self| match &choice.0 {
            Kind::Php(value) => value.as_bytes().map(<[u8]>::as_ptr),
            _ => None,
        };
        self == other && address(self) == address(other)
    }
}

impl Setting {
    pub fn read(self) -> Choice {
        // SAFETY: each name is null or a C string, and is copied at once.
        Choice(unsafe {
            match self {
                Self::Ini(entry) => Kind::Php(entry.read()),
                Self::TimeZone => Kind::Name(date_field(ZONE).and_then(|zone| name(*zone))),
                Self::Locale(category) => Kind::Name(name(libc::setlocale(category, ptr::null()))),
                Self::Directory => Kind::Directory(Rc::new(Directory::current())),
                Self::Umask => {
                    let mask = libc::umask(0o077);
                    libc::umask(mask);
                    Kind::Mask(mask)
                }
                Self::Accessor(function) => Kind::Php(call_unseen(function, &[])),
            }
        })
    }

    /// `choice` must have been read from this setting. Returns false if PHP or the system refuses it now.
    pub fn write(self, choice: &Choice) -> bool {
        match (self, &choice.0) {
            (Self::Ini(entry), Kind::Php(value)) => quietly(|| entry.write(value)),
            (Self::TimeZone, Kind::Name(zone)) => write_zone(zone.as_deref()),
            // PHP's own function also tells PCRE and the engine.
            (Self::Locale(category), Kind::Name(Some(locale))) => {
                let arguments = [i64::from(category).into(), locale.to_string_lossy().as_ref().into()];
                call_unseen("setlocale", &arguments).as_bytes().is_some()
            }
            (Self::Directory, Kind::Directory(directory)) => quietly(|| directory.enter()),
            (Self::Umask, &Kind::Mask(mask)) => {
                // SAFETY: it cannot fail.
                unsafe { libc::umask(mask) };
                true
            }
            // Setting an encoding would stop it from following `default_charset`.
            (Self::Accessor(function), Kind::Php(value)) => {
                self.read() == *choice || !call_unseen(function, std::slice::from_ref(value)).is_null()
            }
            _ => false,
        }
    }

    /// Whether going from `before` to `now` is no change, as when code puts back what PHP told it was there.
    pub fn is_restored(self, before: &Choice, now: &Choice) -> bool {
        match (self, &before.0, &now.0) {
            (Self::Ini(_), Kind::Php(before), Kind::Php(now)) => {
                before.as_bytes().unwrap_or_default() == now.as_bytes().unwrap_or_default()
            }
            (Self::TimeZone, Kind::Name(None), Kind::Name(Some(now))) => {
                // SAFETY: the field is null or a C string.
                let configured = date_field(CONFIGURED_ZONE).and_then(|zone| unsafe { name(*zone) });
                let configured = configured.as_deref().filter(|zone| !zone.is_empty()).unwrap_or(c"UTC");
                configured.to_bytes().eq_ignore_ascii_case(now.to_bytes())
            }
            _ => before == now,
        }
    }

    /// The engine keeps the level in force for each Fiber, and so it never outlasts its task.
    pub fn is_error_level(self) -> bool {
        matches!(self, Self::Ini(entry) if entry.is_error_level())
    }

    pub fn describe(self) -> String {
        match self {
            Self::Ini(entry) => entry.name(),
            Self::TimeZone => "the time zone".into(),
            Self::Locale(_) => "the locale".into(),
            Self::Directory => "the working directory".into(),
            Self::Umask => "the umask".into(),
            Self::Accessor(function) => format!("{function}()"),
        }
    }
}

/// Makes the running task report the errors that the ini value names.
pub fn adopt_error_level() {
    // SAFETY: writes an integer global.
    unsafe { (*eg()).error_reporting = fs_configured_error_reporting() };
}

/// # Safety
/// `text` must be null or a C string.
unsafe fn name(text: *const c_char) -> Option<Rc<CStr>> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| CString::from(unsafe { CStr::from_ptr(text) }).into())
}

const ZONE: usize = offset_of!(zend_date_globals, timezone);
const CONFIGURED_ZONE: usize = offset_of!(zend_date_globals, default_timezone);

fn date_field(offset: usize) -> Option<*mut *mut c_char> {
    Globals::of("date")?.field(offset)
}

/// With none, `date.timezone` applies.
fn write_zone(zone: Option<&CStr>) -> bool {
    let Some(field) = date_field(ZONE) else { return false };
    // SAFETY: the field owns its text, if it has one.
    unsafe {
        let old = field.replace(zone.map_or(ptr::null_mut(), |zone| fs_text_copy(zone.as_ptr())));
        if !old.is_null() {
            fs_free(old.cast());
        }
    }
    true
}

/// Calls one of PHP's functions that runs no PHP code. Profilers do not see it, and a pending exception does not stop it.
fn call_unseen(name: &str, arguments: &[Value]) -> Value {
    // SAFETY: the function is checked to be internal, and the shim copies the arguments.
    unsafe {
        let found = zend_hash_str_find((*eg()).function_table, name.as_ptr().cast(), name.len()).as_ref();
        let function =
            found.map(|found| found.value.func).filter(|&it| u32::from((*it).type_) == ZEND_INTERNAL_FUNCTION);
        let (first, count) = (arguments.as_ptr().cast_mut().cast(), arguments.len() as u32);
        function.map_or(Value::NULL, |function| Value::filled(|out| fs_call_unseen(function, first, count, out)))
    }
}

/// The value was checked, and any deprecation raised, when it was first set.
fn quietly<T>(write: impl FnOnce() -> T) -> T {
    let (_silence, mut last_outcome) = (Silence::begin(), LastOutcome::take());
    // SAFETY: both globals are put back. No PHP code runs meanwhile.
    let output = unsafe {
        let limit = (&raw mut (*pg()).open_basedir).replace(ptr::null_mut());
        let handling = (&raw mut (*eg()).error_handling).replace(EH_NORMAL);
        let output = write();
        ((*pg()).open_basedir, (*eg()).error_handling) = (limit, handling);
        output
    };
    last_outcome.swap();
    output
}
