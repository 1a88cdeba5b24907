//! What the libc hooks have seen happen to each descriptor, on any thread and in any request.

use std::{
    os::fd::RawFd,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use rustix::net::{RecvFlags, Shutdown};

use crate::reactor::{Identity, descriptor::borrow};

const CLIENT: u32 = 1;
const INTERRUPTED: u32 = 2;
const MARKS: u32 = CLIENT | INTERRUPTED;

/// The marks, and above them a count of closes. As large as Linux's default `fs.nr_open`; unused pages cost nothing.
static STATES: [AtomicU32; 1 << 20] = [const { AtomicU32::new(0) }; 1 << 20];

#[inline]
fn state(fd: RawFd) -> Option<u32> {
    STATES.get(fd as usize).map(|state| state.load(Relaxed))
}

fn mark(fd: RawFd, bit: u32) {
    STATES.get(fd as usize).map(|state| state.fetch_or(bit, Relaxed));
}

/// The number is about to mean another file.
#[inline]
pub fn retire(fd: RawFd) {
    STATES.get(fd as usize).inspect(|state| state.store((state.load(Relaxed) | MARKS).wrapping_add(1), Relaxed));
}

#[inline]
pub fn identity(fd: RawFd) -> Identity {
    state(fd).map_or(Identity::Unknown, |state| Identity::Closes(state & !MARKS))
}

pub fn mark_client(fd: RawFd) {
    mark(fd, CLIENT);
}

/// Whether the program connected it to an address, and did not accept or pair it. In doubt, yes is the safe answer.
#[inline]
pub fn is_client(fd: RawFd) -> bool {
    state(fd).map_or(fd >= 0, |state| state & CLIENT != 0)
}

pub fn mark_interrupted(fd: RawFd) {
    mark(fd, INTERRUPTED);
}

pub fn was_interrupted(fd: RawFd) -> bool {
    state(fd).is_some_and(|state| state & INTERRUPTED != 0)
}

/// Ends a connection so that its owner reads a real end of file, and never the rest of a reply.
pub fn hang_up(fd: RawFd) {
    let _ = rustix::net::shutdown(borrow(fd), Shutdown::Both);
    let mut scrap = vec![0; 1 << 16];
    while rustix::net::recv(borrow(fd), &mut scrap[..], RecvFlags::DONTWAIT).is_ok_and(|(count, _)| count > 0) {}
}
