//! Finding the globals of bundled extensions, most of which install no header and export no symbol.
//!
//! A setting records the offset of the field that it is stored in, which tells where that field's neighbours are.

use std::ffi::{CStr, c_void};

use crate::zend::sys::*;

/// One extension's globals on this thread, which stay where they are for as long as it runs.
#[derive(Clone, Copy)]
pub struct Globals {
    start: *mut u8,
    pub size: usize,
}

impl Globals {
    /// `extension` is in lower case.
    pub fn of(extension: &str) -> Option<Self> {
        // SAFETY: the registry holds modules, which say how much room their globals take.
        unsafe {
            let found = zend_hash_str_find(&raw const module_registry, extension.as_ptr().cast(), extension.len());
            let module = found.as_ref()?.value.ptr.cast::<zend_module_entry>();
            Some(Self { start: fs_module_globals(module).cast(), size: (*module).globals_size })
                .filter(|globals| !globals.start.is_null())
        }
    }

    /// For an extension that does not tell PHP of its globals.
    ///
    /// # Safety
    /// The setting must be stored in them, and they must take at least `size` bytes.
    pub unsafe fn with_setting(name: &str, size: usize) -> Option<Self> {
        // SAFETY: the caller's promise.
        Some(Self { start: unsafe { fs_setting_globals(setting(name)?) }.cast(), size })
    }

    /// The field at `offset`, if it is aligned and within bounds.
    pub fn field<T>(self, offset: usize) -> Option<*mut T> {
        let field = self.start.wrapping_add(offset).cast::<T>();
        (offset.checked_add(size_of::<T>())? <= self.size && field.is_aligned()).then_some(field)
    }

    /// The field that begins `distance` bytes from that of a setting.
    pub fn beside<T>(self, setting: &str, distance: isize) -> Option<*mut T> {
        self.field(offset_of_setting(setting)?.checked_add_signed(distance)?)
    }
}

fn setting(name: &str) -> Option<*mut zend_ini_entry> {
    // SAFETY: the table holds settings.
    unsafe {
        Some(zend_hash_str_find((*eg()).ini_directives, name.as_ptr().cast(), name.len()).as_ref()?.value.ptr.cast())
    }
}

pub fn offset_of_setting(name: &str) -> Option<usize> {
    // SAFETY: settings last as long as their extension.
    setting(name).map(|setting| unsafe { (*setting).mh_arg1.addr() })
}

/// A function of a library that an extension has loaded.
///
/// # Safety
/// `F` must be that function's type.
pub unsafe fn function<F: Copy>(name: &CStr) -> Option<F> {
    const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
    // SAFETY: the caller's promise.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        (!address.is_null()).then(|| std::mem::transmute_copy(&address))
    }
}
