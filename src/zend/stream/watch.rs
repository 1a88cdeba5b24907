//! Hearing of reads and closes on a stream that a task waits for.

use std::{
    cell::RefCell,
    ffi::{c_char, c_void},
    ptr,
};

use super::Stream;
use crate::zend::{sys::*, unwind};

/// Something that happened to a watched stream.
#[derive(Clone, Copy)]
pub enum Change {
    Closing,
    /// Bytes may have moved from the kernel into PHP's buffer.
    Read,
}

/// A stream type's functions, some of which report to us.
#[repr(C)]
struct WatchedOps {
    ops: php_stream_ops,
    original: *const php_stream_ops,
    notify: fn(usize, Change),
}

thread_local! {
    static WATCHED_OPS: RefCell<Vec<&'static WatchedOps>> = const { RefCell::new(Vec::new()) };
}

unsafe extern "C" fn watched_close(stream: *mut php_stream, close_handle: i32) -> i32 {
    // SAFETY: only a `WatchedOps` names this function.
    unsafe {
        let watched = &*(*stream).ops.cast::<WatchedOps>();
        (*stream).ops = watched.original;
        unwind::contain_panic(|| (watched.notify)(stream.addr(), Change::Closing));
        (*watched.original).close.map_or(0, |close| close(stream, close_handle))
    }
}

unsafe extern "C" fn watched_read(stream: *mut php_stream, buffer: *mut c_char, size: usize) -> isize {
    // SAFETY: only a `WatchedOps` names this function.
    unsafe {
        let watched = &*(*stream).ops.cast::<WatchedOps>();
        let count = (*watched.original).read.map_or(-1, |read| read(stream, buffer, size));
        if count > 0 {
            unwind::contain_panic(|| (watched.notify)(stream.addr(), Change::Read));
        }
        count
    }
}

unsafe extern "C" fn watched_option(stream: *mut php_stream, option: i32, value: i32, data: *mut c_void) -> i32 {
    // SAFETY: only a `WatchedOps` names this function, and only when the original has one.
    unsafe {
        let watched = &*(*stream).ops.cast::<WatchedOps>();
        // feof() moves a TLS record from the kernel into OpenSSL.
        if option == PHP_STREAM_OPTION_CHECK_LIVENESS as i32 {
            unwind::contain_panic(|| (watched.notify)(stream.addr(), Change::Read));
        }
        (*watched.original).set_option.unwrap_unchecked()(stream, option, value, data)
    }
}

impl Stream {
    /// Reports changes, with the stream's address, until [`Stream::unwatch`].
    /// It is not for good, because PHP tells some stream types apart by the address of their functions.
    pub(super) fn watch(&self, notify: fn(usize, Change)) {
        let Some(stream) = self.inner() else { return };
        // SAFETY: the stream is open, and both tables live as long as the process.
        WATCHED_OPS.with_borrow_mut(|known| unsafe {
            let original = (*stream).ops;
            let found = known.iter().find(|watched| watched.original == original || ptr::eq(&watched.ops, original));
            let watched = found.copied().unwrap_or_else(|| {
                let set_option = (*original).set_option.and(Some(watched_option as _));
                let ops =
                    php_stream_ops { close: Some(watched_close), read: Some(watched_read), set_option, ..*original };
                known.push(Box::leak(Box::new(WatchedOps { ops, original, notify })));
                known[known.len() - 1]
            });
            (*stream).ops = ptr::from_ref(watched).cast();
        });
    }

    pub(super) fn unwatch(&self) {
        let Some(stream) = self.inner() else { return };
        // SAFETY: the stream is open.
        WATCHED_OPS.with_borrow(|known| unsafe {
            if let Some(watched) = known.iter().find(|watched| ptr::eq(&watched.ops, (*stream).ops)) {
                (*stream).ops = watched.original;
            }
        });
    }
}
