//! Polling and sleeping, and the closing of descriptors that tasks may be polling.

use std::{
    ffi::{c_int, c_uint},
    slice,
};

use libc::{nfds_t, pollfd, timespec};
use rustix::io::Errno;

use super::{either, errno, locks, set_errno};
use crate::{
    hooks::{active_call, descriptors, imports::Hook, waiter::Waiter},
    reactor::clock::{MILLISECOND, SECOND},
    runtime::{Runtime, io, span},
    sched::Nanos,
};

pub fn polls() -> Vec<Hook> {
    vec![poll::hook(), checked_poll::hook(), close::hook()]
}

/// What a library makes to end its own polls early.
pub fn wake_ups() -> [Hook; 3] {
    [eventfd::hook(), pipe::hook(), pipe2::hook()]
}

pub fn sleeps() -> Vec<Hook> {
    vec![sleep::hook(), usleep::hook(), nanosleep::hook()]
}

/// # Safety
/// As for `poll()`.
#[inline]
unsafe fn poll_or(blocking: impl FnOnce() -> c_int, requests: *mut pollfd, count: nfds_t, timeout: c_int) -> c_int {
    either(blocking, move |waiter| {
        // SAFETY: the caller's promise.
        let requests =
            unsafe { if count == 0 { &mut [] } else { slice::from_raw_parts_mut(requests, count as usize) } };
        let span = Nanos::try_from(timeout).ok().map(|milliseconds| milliseconds * MILLISECOND);
        waiter.poll(requests, span).map(|ready| ready as c_int)
    })
}

pub fn notice_close(fd: c_int) {
    let was_locked = descriptors::was_locked(fd);
    descriptors::retire(fd);
    if let Some(runtime) = Runtime::on_this_thread() {
        let before = errno();
        if was_locked {
            locks::release(runtime, fd);
        }
        io::forget_descriptor(runtime, fd);
        active_call::with_innermost(runtime, |call| Some(call.has_closed_descriptor.replace(true)));
        set_errno(before);
    }
}

hooks! {
    fn poll(requests: *mut pollfd, count: nfds_t, timeout: c_int) -> c_int {
        poll_or(move || next(requests, count, timeout), requests, count, timeout)
    }

    fn checked_poll as __poll_chk(requests: *mut pollfd, count: nfds_t, timeout: c_int, size: usize) -> c_int {
        let blocking = || next(requests, count, timeout, size);
        if size / size_of::<pollfd>() < count as usize { blocking() } else { poll_or(blocking, requests, count, timeout) }
    }

    fn close(fd: c_int) -> c_int {
        notice_close(fd);
        next(fd)
    }

    fn eventfd(count: c_uint, flags: c_int) -> c_int {
        descriptors::renew(next(count, flags))
    }

    fn pipe(fds: *mut c_int) -> c_int {
        descriptors::renew_pair(next(fds), fds)
    }

    fn pipe2(fds: *mut c_int, flags: c_int) -> c_int {
        descriptors::renew_pair(next(fds, flags), fds)
    }

    fn sleep(seconds: c_uint) -> c_uint {
        Waiter::with(|waiter| waiter.sleep(span(seconds.into())).map_or(seconds, |()| 0)).unwrap_or_else(|| next(seconds))
    }

    fn usleep(microseconds: c_uint) -> c_int {
        either(|| next(microseconds), |waiter| waiter.sleep(Some(Nanos::from(microseconds) * 1000)).map(|()| 0))
    }

    fn nanosleep(time: *const timespec, left: *mut timespec) -> c_int {
        either(|| next(time, left), |waiter| {
            let (Ok(seconds), nanos @ 0..1_000_000_000) = (Nanos::try_from((*time).tv_sec), (*time).tv_nsec) else {
                return Err(Errno::INVAL);
            };
            waiter.sleep(span(seconds as f64).map(|_| seconds * SECOND + nanos as Nanos)).map(|()| 0)
        })
    }
}
