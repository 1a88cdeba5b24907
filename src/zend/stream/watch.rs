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

crate::php_thread_local! {
    static LATEST: Option<&'static WatchedOps> = None;
}

impl WatchedOps {
    #[inline(always)]
    fn is_for(&self, ops: *const php_stream_ops) -> bool {
        self.original == ops || ptr::eq(&self.ops, ops)
    }

    /// The one that stands in for `ops`, or is that.
    #[inline(always)]
    fn find(ops: *const php_stream_ops) -> Option<&'static Self> {
        #[inline(never)]
        fn search(ops: *const php_stream_ops) -> Option<&'static WatchedOps> {
            LATEST.set(WATCHED_OPS.with_borrow(|known| known.iter().copied().find(|watched| watched.is_for(ops))));
            LATEST.get()
        }
        LATEST.get().filter(|latest| latest.is_for(ops)).or_else(|| search(ops))
    }

    #[cold]
    fn add(original: &php_stream_ops, notify: fn(usize, Change)) -> &'static Self {
        let set_option = original.set_option.and(Some(watched_option as _));
        let ops = php_stream_ops { close: Some(watched_close), read: Some(watched_read), set_option, ..*original };
        let watched = &*Box::leak(Box::new(Self { ops, original, notify }));
        WATCHED_OPS.with_borrow_mut(|known| known.push(watched));
        watched
    }
}

impl Stream {
    /// Reports changes, with the stream's address, until [`Stream::unwatch`].
    /// It is not for good, because PHP tells some stream types apart by the address of their functions.
    #[inline(always)]
    pub(super) fn watch(&self, notify: fn(usize, Change)) {
        let Some(stream) = self.inner() else { return };
        // SAFETY: the stream is open, and both tables live as long as the process.
        unsafe {
            let watched = WatchedOps::find((*stream).ops).unwrap_or_else(|| WatchedOps::add(&*(*stream).ops, notify));
            (*stream).ops = ptr::from_ref(watched).cast();
        }
    }

    #[inline(always)]
    pub(super) fn unwatch(&self) {
        let Some(stream) = self.inner() else { return };
        // SAFETY: the stream is open.
        unsafe { WatchedOps::find((*stream).ops).inspect(|watched| (*stream).ops = watched.original) };
    }
}
