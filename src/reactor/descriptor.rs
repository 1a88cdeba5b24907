//! Asking the kernel about descriptors that others own.

use std::{
    io,
    net::SocketAddr,
    os::{
        fd::{AsRawFd, BorrowedFd, RawFd},
        unix::net::UnixStream,
    },
    ptr,
};

use rustix::{
    fs::{OFlags, fcntl_getfl, fcntl_setfl},
    io::Errno,
};

use super::clock;
use crate::sched::Nanos;

pub const READABLE: u32 = libc::POLLIN as u32;
pub const WRITABLE: u32 = libc::POLLOUT as u32;
pub const URGENT: u32 = libc::POLLPRI as u32;
/// Reported whatever was asked for.
pub const BROKEN: u32 = (libc::POLLERR | libc::POLLHUP) as u32;

/// For one system call, which fails cleanly if the descriptor has been closed.
pub fn borrow<'a>(fd: RawFd) -> BorrowedFd<'a> {
    // SAFETY: the number is only passed to the kernel, and -1 is replaced by another that is never open.
    unsafe { BorrowedFd::borrow_raw(if fd < 0 { RawFd::MAX } else { fd }) }
}

pub fn request(fd: RawFd, interest: u32) -> libc::pollfd {
    libc::pollfd { fd, events: interest as i16, revents: 0 }
}

/// Blocks the whole thread for at most `span`, or until a signal. Returns whether any descriptor is ready.
pub fn block(requests: &mut [libc::pollfd], span: Option<Nanos>) -> Result<bool, Errno> {
    let span = span.map(clock::timespec).map(|span| libc::timespec { tv_sec: span.tv_sec, tv_nsec: span.tv_nsec });
    let span = span.as_ref().map_or(ptr::null(), ptr::from_ref);
    // SAFETY: the slice and the span outlive the call.
    match unsafe { libc::ppoll(requests.as_mut_ptr(), requests.len() as libc::nfds_t, span, ptr::null()) } {
        count @ 0.. => Ok(count > 0),
        _ => match Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO) {
            Errno::INTR => Ok(false),
            error => Err(error),
        },
    }
}

/// [`block`] for no time, and for any number of requests.
#[inline]
pub fn look(requests: &mut [libc::pollfd]) -> Result<bool, Errno> {
    match block(requests, Some(0)) {
        // One call takes no more than `ulimit -n`.
        Err(Errno::INVAL) if requests.len() > 1 => {
            let (first, second) = requests.split_at_mut(requests.len() / 2);
            Ok(look(first)? | look(second)?)
        }
        result => result,
    }
}

pub fn is_ready(fd: RawFd, interest: u32) -> Result<bool, Errno> {
    look(&mut [request(fd, interest)])
}

pub fn is_shut_down(fd: RawFd) -> Result<bool, Errno> {
    let mut requests = [request(fd, libc::POLLRDHUP as u32)];
    Ok(look(&mut requests)? && requests[0].revents & libc::POLLRDHUP != 0)
}

/// In a forked child, puts a dead connection under this number, and so leaves the real one to the parent.
pub fn disown(fd: RawFd) {
    if let Ok((dead, _)) = UnixStream::pair() {
        // SAFETY: the number stays open, and its owner only sees the connection end.
        unsafe { libc::dup3(dead.as_raw_fd(), fd, libc::O_CLOEXEC) };
    }
}

/// A device and an inode, which all descriptors of one file or socket have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId(u64, u64);

pub fn file_id(fd: RawFd) -> Option<FileId> {
    rustix::fs::fstat(borrow(fd)).ok().map(|status| FileId(status.st_dev, status.st_ino))
}

/// `SO_RCVTIMEO` or `SO_SNDTIMEO`. rustix asks for their newer forms, and panics at the answer that qemu-user gives.
pub fn socket_timeout(fd: RawFd, events: u32) -> Option<Nanos> {
    let option = if events == READABLE { libc::SO_RCVTIMEO } else { libc::SO_SNDTIMEO };
    let (mut time, mut size) = (libc::timeval { tv_sec: 0, tv_usec: 0 }, size_of::<libc::timeval>() as libc::socklen_t);
    // SAFETY: both outlive the call, which leaves them as they are if it fails.
    unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, option, (&raw mut time).cast(), &raw mut size) };
    let span = (time.tv_sec as Nanos).saturating_mul(clock::SECOND).saturating_add(time.tv_usec as Nanos * 1000);
    (span > 0).then_some(span)
}

pub fn is_blocking(fd: RawFd) -> bool {
    fcntl_getfl(borrow(fd)).is_ok_and(|flags| !flags.contains(OFlags::NONBLOCK))
}

pub fn set_non_blocking(fd: RawFd) {
    let _ = rustix::io::ioctl_fionbio(borrow(fd), true);
}

/// Runs `body` with the descriptor in non-blocking mode.
pub fn without_blocking<T>(fd: RawFd, body: impl FnOnce() -> T) -> T {
    let before = fcntl_getfl(borrow(fd)).ok().filter(|flags| !flags.contains(OFlags::NONBLOCK));
    before.inspect(|&flags| _ = fcntl_setfl(borrow(fd), flags | OFlags::NONBLOCK));
    let output = body();
    before.inspect(|&flags| _ = fcntl_setfl(borrow(fd), flags));
    output
}

/// The peer's address, or where a listener listens, or else the number.
pub fn describe(fd: RawFd) -> String {
    let peer = rustix::net::getpeername(borrow(fd)).ok().flatten();
    let address = peer.or_else(|| rustix::net::getsockname(borrow(fd)).ok());
    match address.and_then(|address| SocketAddr::try_from(address).ok()) {
        Some(address) => format!("descriptor {fd} ({address})"),
        None => format!("descriptor {fd}"),
    }
}

/// The error's text, with the limit behind it and its remedy.
pub fn explain(error: &io::Error) -> String {
    let remedy = match error.raw_os_error() {
        Some(libc::EMFILE) => ". Raise the limit on open files (ulimit -n), or run fewer tasks at once",
        Some(libc::ENFILE) => ". Raise fs.file-max",
        Some(libc::ENOSPC) => ". Raise fs.epoll.max_user_watches",
        Some(libc::EAGAIN) => ". Raise the limit on processes and threads (ulimit -u)",
        _ => "",
    };
    format!("{error}{remedy}")
}
