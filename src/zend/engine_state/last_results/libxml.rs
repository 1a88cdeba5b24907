//! libxml's last error, and the mode and list of `libxml_use_internal_errors()`.

use std::{
    ffi::{c_int, c_void},
    mem, ptr,
    sync::OnceLock,
};

use super::Leftover;
use crate::zend::{
    engine_state::modules::{self, Globals},
    sys::*,
};

#[derive(Clone, Copy)]
struct Library {
    last_error: unsafe extern "C" fn() -> *mut LastError,
    error_handler: unsafe extern "C" fn() -> *mut ErrorHandler,
    copy_error: unsafe extern "C" fn(*const LastError, *mut LastError) -> c_int,
    reset_error: unsafe extern "C" fn(*mut LastError),
}

fn library() -> Option<Library> {
    static FUNCTIONS: OnceLock<Option<Library>> = OnceLock::new();
    // SAFETY: the types are those of libxml's xmlerror.h.
    *FUNCTIONS.get_or_init(|| unsafe {
        Globals::of("libxml")?;
        Some(Library {
            last_error: modules::function(c"__xmlLastError")?,
            error_handler: modules::function(c"__xmlStructuredError")?,
            copy_error: modules::function(c"xmlCopyError")?,
            reset_error: modules::function(c"xmlResetError")?,
        })
    })
}

/// An `xmlError`.
#[repr(C)]
pub struct LastError {
    domain: c_int,
    code: u32,
    details: [usize; 10],
}

pub fn last_error() -> Option<*mut LastError> {
    // SAFETY: gives the address of this thread's own.
    library().map(|library| unsafe { (library.last_error)() })
}

// SAFETY: it owns its strings if it has a code.
unsafe impl Leftover for LastError {
    type Probe = u32;
    const PROBE: usize = mem::offset_of!(Self, code);

    unsafe fn duplicate(&self) -> Self {
        // SAFETY: copies into an empty one.
        unsafe {
            let mut copy: Self = mem::zeroed();
            if self.code != 0 {
                library().inspect(|library| _ = (library.copy_error)(self, &raw mut copy));
            }
            copy
        }
    }
}

impl Drop for LastError {
    fn drop(&mut self) {
        if self.code != 0 {
            // SAFETY: frees our own strings.
            library().inspect(|library| unsafe { (library.reset_error)(self) });
        }
    }
}

/// The function that adds to the list, which is set for as long as there is one.
#[repr(transparent)]
pub struct ErrorHandler(*mut c_void);

pub fn error_handler() -> Option<*mut ErrorHandler> {
    // SAFETY: gives the address of this thread's own.
    library().map(|library| unsafe { (library.error_handler)() })
}

// SAFETY: a function's address.
unsafe impl Leftover for ErrorHandler {
    type Probe = u64;

    unsafe fn duplicate(&self) -> Self {
        Self(self.0)
    }
}

#[repr(transparent)]
pub struct ErrorList(*mut zend_llist);

/// It follows a stream context and a `smart_str`.
pub fn error_list() -> Option<*mut ErrorList> {
    library()?;
    Globals::of("libxml")?.field(size_of::<zval>() + size_of::<smart_str>())
}

// SAFETY: an owned list of `xmlError`, or null.
unsafe impl Leftover for ErrorList {
    type Probe = u64;

    unsafe fn duplicate(&self) -> Self {
        // SAFETY: the list is alive, and the new one takes over each copy.
        unsafe {
            let Some(list) = self.0.as_ref() else { return Self(ptr::null_mut()) };
            let copy = fs_alloc(size_of::<zend_llist>()).cast::<zend_llist>();
            zend_llist_init(copy, list.size, list.dtor, 0);
            let mut element = list.head;
            while !element.is_null() {
                let error = mem::ManuallyDrop::new((*(&raw const (*element).data).cast::<LastError>()).duplicate());
                zend_llist_add_element(copy, (&raw const error).cast());
                element = (*element).next;
            }
            Self(copy)
        }
    }
}

impl Drop for ErrorList {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: the list is ours.
            unsafe {
                zend_llist_destroy(self.0);
                fs_free(self.0.cast());
            }
        }
    }
}
