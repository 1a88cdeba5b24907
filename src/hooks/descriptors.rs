//! What the libc hooks have seen happen to each descriptor, on any thread and in any request.

use std::{
    ffi::c_int,
    os::fd::RawFd,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use rustix::net::{RecvFlags, Shutdown, SocketType, sockopt};

use crate::{
    reactor::{Identity, descriptor::borrow},
    zend::frames,
};

const CLIENT: u32 = 1;
const INTERRUPTED: u32 = 2;
const LOCKED: u32 = 4;
const PARKED_ON: u32 = 8;
const REPLY_OWED: u32 = 16;
const REST_MAY_FOLLOW: u32 = 32;
const MARKS: u32 = Identity::SEEN_OPENING - 1;

/// The marks, and above them a count of closes. As large as Linux's default `fs.nr_open`; unused pages cost nothing.
static STATES: [AtomicU32; 1 << 20] = [const { AtomicU32::new(0) }; 1 << 20];

#[inline]
fn state(fd: RawFd) -> Option<u32> {
    STATES.get(fd as usize).map(|state| state.load(Relaxed))
}

fn mark(fd: RawFd, bit: u32) {
    STATES.get(fd as usize).map(|state| state.fetch_or(bit, Relaxed));
}

fn unmark(fd: RawFd, bits: u32) {
    STATES.get(fd as usize).map(|state| state.fetch_and(!bits, Relaxed));
}

/// The number is about to mean another file.
#[inline]
pub fn retire(fd: RawFd) {
    advance(fd, 0);
}

/// The number means a new file, whose owner's calls to `close()` we see. Passes it on.
#[inline]
pub fn renew(fd: RawFd) -> RawFd {
    advance(fd, Identity::SEEN_OPENING);
    fd
}

#[inline]
fn advance(fd: RawFd, bit: u32) {
    let next = |state: u32| (state | MARKS | Identity::SEEN_OPENING).wrapping_add(1 + bit);
    STATES.get(fd as usize).inspect(|state| state.store(next(state.load(Relaxed)), Relaxed));
}

/// # Safety
/// `fds` must point to two descriptors if `status` is 0.
pub unsafe fn renew_pair(status: c_int, fds: *const RawFd) -> c_int {
    if status == 0 {
        // SAFETY: the caller's promise.
        unsafe { fds.cast::<[RawFd; 2]>().read() }.into_iter().for_each(|fd| _ = renew(fd));
    }
    status
}

#[inline]
pub fn identity(fd: RawFd) -> Identity {
    state(fd).map_or(Identity::Unknown, |state| Identity::Closes(state & !MARKS))
}

pub fn mark_client(fd: RawFd) {
    mark(fd, CLIENT);
}

/// From now on it counts as not the program's own, so it has no exchanges.
pub fn mark_multiplexed(fd: RawFd) {
    unmark(fd, CLIENT);
}

/// Whether the program connected it to an address, and did not accept or pair it. In doubt, yes is the safe answer.
#[inline]
pub fn is_client(fd: RawFd) -> bool {
    state(fd).map_or(fd >= 0, |state| state & CLIENT != 0)
}

#[inline]
pub fn is_known_client(fd: RawFd) -> bool {
    state(fd).is_some_and(|state| state & CLIENT != 0)
}

pub fn mark_interrupted(fd: RawFd) {
    mark(fd, INTERRUPTED);
}

pub fn was_interrupted(fd: RawFd) -> bool {
    state(fd).is_some_and(|state| state & INTERRUPTED != 0)
}

pub fn mark_locked(fd: RawFd) {
    mark(fd, LOCKED);
}

/// Whether a file lock was ever taken through it.
#[inline]
pub fn was_locked(fd: RawFd) -> bool {
    state(fd).is_some_and(|state| state & LOCKED != 0)
}

/// Only the thread that uses a descriptor changes this, so it needs no locked instruction.
#[inline]
pub fn set_parked_on(fd: RawFd, is_parked_on: bool) {
    let bit = if is_parked_on { PARKED_ON } else { 0 };
    STATES.get(fd as usize).inspect(|state| state.store(state.load(Relaxed) & !PARKED_ON | bit, Relaxed));
}

pub fn is_parked_on(fd: RawFd) -> bool {
    state(fd).is_some_and(|state| state & PARKED_ON != 0)
}

/// Stopped code sent something and read nothing. The next read finds the connection closed.
pub fn mark_reply_owed(fd: RawFd) {
    mark(fd, REPLY_OWED);
}

/// Stopped code may have read only part of a reply. If more has come by the next request, the connection is closed.
pub fn mark_rest_may_follow(fd: RawFd) {
    mark(fd, REST_MAY_FOLLOW);
}

/// A peek is how PHP checks a persistent stream, which it connects again if that is closed.
#[inline]
pub fn before_read(fd: RawFd, is_peek: bool) {
    if let Some(state) = state(fd).filter(|state| state & (REPLY_OWED | REST_MAY_FOLLOW) != 0) {
        let wants_reply = state & REPLY_OWED != 0 && !(is_peek && may_only_write(fd));
        if wants_reply || (is_peek && has_unread_bytes(fd)) {
            hang_up(fd);
        } else if !is_peek {
            unmark(fd, REST_MAY_FOLLOW);
        }
    }
}

#[inline]
pub fn before_write(fd: RawFd) {
    if state(fd).is_some_and(|state| state & REST_MAY_FOLLOW != 0) {
        if has_unread_bytes(fd) { hang_up(fd) } else { unmark(fd, REST_MAY_FOLLOW) }
    }
}

/// Loggers check `feof()` before each write, and a datagram socket that is shut down would never be replaced.
#[cold]
fn may_only_write(fd: RawFd) -> bool {
    is_datagram(fd) || frames::is_in_function(b"feof")
}

pub fn is_datagram(fd: RawFd) -> bool {
    sockopt::socket_type(borrow(fd)) == Ok(SocketType::DGRAM)
}

#[cold]
fn has_unread_bytes(fd: RawFd) -> bool {
    rustix::io::ioctl_fionread(borrow(fd)).is_ok_and(|count| count > 0)
}

/// Ends a connection so that its owner reads a real end of file, and never the rest of a reply.
#[cold]
pub fn hang_up(fd: RawFd) {
    unmark(fd, REPLY_OWED | REST_MAY_FOLLOW);
    let _ = rustix::net::shutdown(borrow(fd), Shutdown::Both);
    let mut scrap = vec![0; 1 << 16];
    while rustix::net::recv(borrow(fd), &mut scrap[..], RecvFlags::DONTWAIT).is_ok_and(|(count, _)| count > 0) {}
}

/// Ends a cut connection. A forked child only lets go of its parent's: freeing the client would otherwise talk to the
/// server, and take the reply that the parent waits for.
pub fn abandon(fd: RawFd, is_parents: bool) {
    if is_parents { crate::reactor::descriptor::disown(fd) } else { hang_up(fd) }
}
