//! What autoloads and stream calls have under way, which PHP 8.6 keeps in other forms than earlier versions.

use std::ptr;

use crate::zend::sys::*;

/// The lower-case names of the classes that are being loaded, or null.
#[inline(always)]
pub fn autoloading() -> *mut HashTable {
    // SAFETY: reads a global.
    #[cfg(not(php86))]
    return unsafe { (*eg()).in_autoload };
    // SAFETY: only computes an address.
    #[cfg(php86)]
    return unsafe { &raw mut (*eg()).autoload_current_classnames };
}

#[inline]
pub fn is_autoloading() -> bool {
    // SAFETY: the table is null or alive.
    unsafe { autoloading().as_ref() }.is_some_and(|classes| classes.nNumOfElements > 0)
}

#[inline(always)]
fn wrapper_errors() -> *mut *mut HashTable {
    // SAFETY: only computes an address.
    #[cfg(not(php86))]
    return unsafe { &raw mut (*fg()).wrapper_errors };
    // SAFETY: as above.
    #[cfg(php86)]
    return unsafe { &raw mut (*fg()).wrapper_logged_errors };
}

#[inline(always)]
pub fn wrapper_error_count() -> u32 {
    // SAFETY: the table is null or alive.
    unsafe { (*wrapper_errors()).as_ref() }.map_or(0, |errors| errors.nNumOfElements)
}

/// Zero unless a call has put an exception aside or, from 8.6, is collecting a stream's errors.
#[inline(always)]
pub fn probe() -> usize {
    // SAFETY: reads a global.
    #[cfg(not(php86))]
    return unsafe { (*eg()).prev_exception.addr() };
    // SAFETY: as above.
    #[cfg(php86)]
    return unsafe { (*fg()).stream_error_state.operation_depth as usize };
}

/// Whether `stream_last_errors()` has any.
#[inline(always)]
pub fn has_stream_errors() -> bool {
    // SAFETY: reads a global.
    #[cfg(php86)]
    return unsafe { !(*fg()).stream_error_state.stored_errors.is_null() };
    #[cfg(not(php86))]
    false
}

pub fn clear_stream_errors() {
    // SAFETY: frees only what the global owns.
    #[cfg(php86)]
    unsafe {
        php_stream_error_clear_stored()
    };
}

/// Taken out of the globals. If it is never put back, what it points to goes with the request's heap.
pub struct Calls {
    wrapper_errors: *mut HashTable,
    #[cfg(not(php86))]
    autoloading: *mut HashTable,
    #[cfg(not(php86))]
    previous_exception: *mut zend_object,
    #[cfg(php86)]
    autoloading: HashTable,
    /// It points into the global itself, and is only used there.
    #[cfg(php86)]
    stream_errors: php_stream_error_state,
}

impl Calls {
    #[inline]
    pub fn take() -> Self {
        // SAFETY: zero means none, except for a table, which allocates nothing until it is used.
        let mut calls: Self = unsafe { std::mem::zeroed() };
        // SAFETY: as above.
        #[cfg(php86)]
        unsafe {
            _zend_hash_init(&raw mut calls.autoloading, 8, None, false)
        };
        calls.swap();
        calls
    }

    #[inline]
    fn swap(&mut self) {
        // SAFETY: exchanges owned values.
        unsafe {
            ptr::swap(wrapper_errors(), &raw mut self.wrapper_errors);
            #[cfg(not(php86))]
            ptr::swap(&raw mut (*eg()).in_autoload, &raw mut self.autoloading);
            #[cfg(not(php86))]
            ptr::swap(&raw mut (*eg()).prev_exception, &raw mut self.previous_exception);
            #[cfg(php86)]
            ptr::swap(autoloading(), &raw mut self.autoloading);
            #[cfg(php86)]
            ptr::swap(&raw mut (*fg()).stream_error_state, &raw mut self.stream_errors);
        }
    }

    #[inline]
    pub fn put_back(mut self) {
        // SAFETY: other tasks made what is freed, and have finished with it.
        unsafe {
            #[cfg(php86)]
            php_stream_error_state_cleanup();
            self.swap();
            #[cfg(php86)]
            zend_hash_destroy(&raw mut self.autoloading);
            #[cfg(not(php86))]
            ptr::NonNull::new(self.autoloading).inspect(|table| fs_table_free(table.as_ptr()));
            ptr::NonNull::new(self.wrapper_errors).inspect(|table| fs_table_free(table.as_ptr()));
        }
    }
}
