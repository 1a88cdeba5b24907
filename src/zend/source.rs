//! PHP source: changing a file's text as it is compiled, and running text of our own.

use std::{ffi::c_int, ptr, slice};

use super::{Result, error, startup::PerStartup, sys::*, unwind};

/// Both get the file's path. Opcache keeps the outcome, so it must depend on nothing but path and text.
pub struct Rewriter {
    pub wants: fn(&[u8]) -> bool,
    pub rewrite: fn(&[u8], &[u8]) -> Option<Vec<u8>>,
}

/// Call once, when the module starts.
pub fn rewrite(rewriter: Rewriter) {
    type Compile = unsafe extern "C" fn(*mut zend_file_handle, c_int) -> *mut zend_op_array;
    static CHAIN: PerStartup<(Rewriter, Compile)> = PerStartup::new();

    unsafe extern "C" fn compile(file: *mut zend_file_handle, kind: c_int) -> *mut zend_op_array {
        let Some((rewriter, next)) = CHAIN.get() else { return ptr::null_mut() };
        // SAFETY: PHP passes a live handle, which owns its name and, once it is read, its text.
        unsafe {
            if !(*file).filename.is_null() && (rewriter.wants)(bytes((*file).filename)) {
                if !fs_source_read(file, kind) {
                    return ptr::null_mut();
                }
                let text = slice::from_raw_parts((*file).buf.cast(), (*file).len);
                if let Some(text) = unwind::contain_panic(|| (rewriter.rewrite)(bytes((*file).filename), text)) {
                    fs_source_replace(file, text.as_ptr().cast(), text.len());
                }
            }
            next(file, kind)
        }
    }

    // SAFETY: called during start-up.
    unsafe {
        if let Some(next) = zend_compile_file
            && CHAIN.set((rewriter, next)).is_ok()
        {
            zend_compile_file = Some(compile);
            fs_source_mark_cache(concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast());
        }
    }
}

/// `name` is in lower case. Nothing is autoloaded.
pub fn has_class(name: &str) -> bool {
    // SAFETY: reads the request's table.
    unsafe { !zend_hash_str_find((*eg()).class_table, name.as_ptr().cast(), name.len()).is_null() }
}

/// `name` is in lower case.
pub fn has_function(name: &str) -> bool {
    // SAFETY: reads the request's table.
    unsafe { !zend_hash_str_find((*eg()).function_table, name.as_ptr().cast(), name.len()).is_null() }
}

/// Puts `supply` in front of the autoloaders, for the classes whose lower-case name starts with `prefix`.
/// It gets the rest of the name, as written. Call once, at start-up.
pub fn supply_classes(prefix: &'static str, supply: fn(&[u8]) -> Result<()>) {
    type Loader = unsafe extern "C" fn(*mut zend_string, *mut zend_string) -> *mut zend_class_entry;
    type Supply = fn(&[u8]) -> Result<()>;
    static CHAIN: PerStartup<(&str, Supply, Loader)> = PerStartup::new();

    unsafe extern "C" fn autoload(name: *mut zend_string, key: *mut zend_string) -> *mut zend_class_entry {
        let Some(&(prefix, supply, next)) = CHAIN.get() else { return ptr::null_mut() };
        // SAFETY: the caller holds both strings during this call, and the table holds classes.
        unsafe {
            if !bytes(key).starts_with(prefix.as_bytes()) {
                return next(name, key);
            }
            unwind::boundary(|| supply(&bytes(name)[prefix.len()..]));
            zend_hash_find((*eg()).class_table, key).as_ref().map_or(ptr::null_mut(), |found| found.value.ce)
        }
    }

    // SAFETY: called during start-up.
    unsafe {
        if let Some(next) = zend_autoload
            && CHAIN.set((prefix, supply, next)).is_ok()
        {
            zend_autoload = Some(autoload);
        }
    }
}

/// Runs the text of a PHP file. `name` is what traces show.
pub fn run(name: &str, text: &str) -> Result<()> {
    let (name, code) = (error::c_string(name), text.trim_start_matches("<?php"));
    // SAFETY: the engine copies both.
    unwind::protect(|| unsafe { zend_eval_stringl(code.as_ptr().cast(), code.len(), ptr::null_mut(), name.as_ptr()) })?;
    unwind::check()
}
