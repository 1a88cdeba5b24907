//! Finding the epoll behind an `Io\Poll\Context`, which PHP keeps private.

use std::{cell::Cell, ffi::c_int, os::fd::RawFd};

use crate::hooks::imports::Hook;

thread_local! {
    static LAST: Cell<Option<RawFd>> = const { Cell::new(None) };
}

pub fn all() -> [Hook; 2] {
    [epoll_wait::hook(), epoll_pwait2::hook()]
}

/// Also gives the epoll that `call` waited on.
pub fn noting_epoll<T>(call: impl FnOnce() -> T) -> (T, Option<RawFd>) {
    LAST.set(None);
    (call(), LAST.get())
}

hooks! {
    fn epoll_wait(epoll: c_int, events: *mut c_void, most: c_int, timeout: c_int) -> c_int {
        LAST.set(Some(epoll));
        next(epoll, events, most, timeout)
    }

    fn epoll_pwait2(epoll: c_int, events: *mut c_void, most: c_int, timeout: *const c_void, mask: *const c_void) -> c_int {
        LAST.set(Some(epoll));
        next(epoll, events, most, timeout, mask)
    }
}
