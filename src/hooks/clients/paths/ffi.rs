//! SPL's paths, the stat cache, and the gate of the files that the engine itself reads.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_void};

use super::is_url;
use crate::{
    hooks::{
        active_call::{Footing, Plan},
        gate::Gate,
    },
    zend::{Value, foreign::KnownClass, startup::PerStartup, sys::*, unwind},
};

static FILE_INFO: KnownClass = KnownClass::new("splfileinfo");

/// `None` for anything but an `SplFileInfo`.
#[inline]
pub fn holds_url(info: &Value) -> Option<bool> {
    // SAFETY: the object has the class that the function expects, and holds the path.
    FILE_INFO.object(info).map(|info| unsafe {
        let path = fs_file_info_path(info);
        !path.is_null() && is_url(bytes(path))
    })
}

pub fn forget_stats() {
    // SAFETY: only releases two strings that the globals own.
    unsafe { fs_forget_stats() };
}

/// Whether the innermost call is of code that is written in PHP.
pub fn is_in_user_code() -> bool {
    // SAFETY: the running frame is null or alive, and so is its function.
    let function = unsafe { (*eg()).current_execute_data.as_ref().and_then(|frame| frame.func.as_ref()) };
    // SAFETY: every function begins with its type.
    function.is_some_and(|function| u32::from(unsafe { function.type_ }) != ZEND_INTERNAL_FUNCTION)
}

type Open = unsafe extern "C" fn(*mut zend_file_handle) -> zend_result;
type Read = unsafe extern "C" fn(*mut c_void, *mut c_char, usize) -> isize;
static OPEN: PerStartup<Open> = PerStartup::new();
static READ: PerStartup<Read> = PerStartup::new();

/// For `include`, `parse_ini_file()`, `highlight_file()` and their relatives. Call it during start-up.
pub fn gate_scripts() {
    // SAFETY: no other thread runs yet.
    unsafe {
        if zend_stream_open_function.is_some_and(|next| OPEN.set(next).is_ok()) {
            zend_stream_open_function = Some(open_script);
        }
    }
}

/// The calls that users' wrappers make have gates of their own.
fn is_on_network(path: &[u8]) -> bool {
    let has_prefix = |prefix: &[u8]| path.get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix));
    is_url(path) && ["http", "ftp", "php://filter", "compress."].iter().any(|prefix| has_prefix(prefix.as_bytes()))
}

/// The scanners' globals are in use by now, so the call blocks. Gives `None` if it was cut.
fn blocking<T>(call: impl FnOnce() -> T) -> Option<T> {
    if !Gate::is_needed() {
        return Some(call());
    }
    let (plan, mut output) = (Plan { footing: Footing::Blocks, ..Plan::default() }, None);
    unwind::boundary(|| Gate::enter()?.pass(plan, || unwind::protect(|| output = Some(call()))).0).and(output)
}

unsafe extern "C" fn open_script(file: *mut zend_file_handle) -> zend_result {
    const FAILURE: zend_result = -1;
    let Some(&next) = OPEN.get() else { return FAILURE };
    // SAFETY: the function that ours replaced, with its own argument. The caller closes the handle, also after a failure.
    unsafe {
        if !is_on_network(bytes((*file).filename)) || !Gate::is_needed() {
            return next(file);
        }
        let status = blocking(|| next(file)).unwrap_or(FAILURE);
        if status != FAILURE && u32::from((*file).type_) == ZEND_HANDLE_STREAM {
            let slot = &mut (*file).handle.stream.reader;
            if slot.is_some_and(|reader| *READ.get_or_init(|| reader) as usize == reader as usize) {
                *slot = Some(read_script);
            }
        }
        status
    }
}

/// A read that is cut must fail. At an end of file the engine would run half a script.
unsafe extern "C" fn read_script(stream: *mut c_void, buffer: *mut c_char, size: usize) -> isize {
    // SAFETY: the function that ours replaced, with its own arguments.
    READ.get().and_then(|next| blocking(|| unsafe { next(stream, buffer, size) })).unwrap_or(-1)
}
