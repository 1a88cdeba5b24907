//! Reading, writing, connecting and accepting on descriptors that are in blocking mode.

use std::{cell::Cell, ffi::c_int, os::fd::RawFd};

use libc::{MSG_DONTWAIT, MSG_PEEK, MSG_WAITALL, msghdr, sockaddr, socklen_t};
use rustix::{
    fs::FileType,
    io::Errno,
    net::{SocketType, sockopt},
};

use super::{checked, either, inheritance, set_errno};
use crate::{
    hooks::{
        descriptors,
        imports::Hook,
        waiter::{self, Result, Waiter},
    },
    reactor::{
        Identity,
        clock::SECOND,
        descriptor::{self, READABLE, WRITABLE, borrow},
    },
    runtime::Runtime,
};

pub fn all() -> Vec<Hook> {
    vec![
        recv::hook(),
        recvfrom::hook(),
        recvmsg::hook(),
        send::hook(),
        sendto::hook(),
        sendmsg::hook(),
        read::hook(),
        write::hook(),
        accept::hook(),
        accept4::hook(),
    ]
}

/// Waits as a blocking socket would, within its `SO_RCVTIMEO` or `SO_SNDTIMEO`.
fn wait_for_socket(waiter: &Waiter, fd: RawFd, events: u32) -> Result<()> {
    let span = descriptor::socket_timeout(fd, events);
    if waiter.poll(&mut [descriptor::request(fd, events)], span)? > 0 { Ok(()) } else { Err(Errno::AGAIN) }
}

/// Makes the transfer if it needs no [`Waiter`], as most of those of PHP's streams do not.
#[inline(always)]
fn at_once((fd, flags, events): (RawFd, c_int, u32), attempt: impl FnOnce() -> isize) -> Option<isize> {
    let runtime = Runtime::exists_on_any_thread().then(Runtime::on_this_thread).flatten();
    let Some(runtime) = runtime.filter(|runtime| runtime.gate.get() != 0) else { return Some(attempt()) };
    if flags & !MSG_PEEK != MSG_DONTWAIT {
        return None;
    }
    let result = Waiter::transfer_at_once(runtime, (fd, flags & MSG_PEEK != 0, events), attempt)?;
    Some(result.inspect_err(|error| set_errno(error.raw_os_error())).unwrap_or(-1))
}

/// Repeats `attempt`, which gets an offset and flags, until `wanted` bytes have gone through or it ends otherwise.
#[inline]
fn transfer(
    waiter: &Waiter,
    (fd, flags, events): (RawFd, c_int, u32),
    wanted: usize,
    mut attempt: impl FnMut(usize, c_int) -> isize,
) -> Result<isize> {
    let follows_send = waiter.follows_send(fd, events == WRITABLE);
    // Clients peek for an end of file between a request and its reply. Over any real network there is nothing yet.
    if follows_send && flags == MSG_PEEK | MSG_DONTWAIT && !waiter.is_aborted() {
        return Err(Errno::AGAIN);
    }
    if waiter::is_charged(flags & MSG_PEEK != 0, events, follows_send) {
        // PHP's streams pass MSG_DONTWAIT if they have a timeout, so only the mode tells.
        let _ = waiter.spend(fd, events, || descriptor::is_blocking(fd));
    }
    let (mut done, mut has_waited) = (0, false);
    let error = loop {
        match waiter.admit(fd).and_then(|()| checked(attempt(done, flags | MSG_DONTWAIT))) {
            Ok(count) if count == 0 || done + count as usize >= wanted => return Ok(done as isize + count),
            Ok(count) => done += count as usize,
            // A datagram socket that was shut down is always ready, and only a blocking read gives its end of file.
            Err(Errno::AGAIN) if has_waited && events == READABLE => match descriptor::is_shut_down(fd) {
                Ok(true) => return Ok(done as isize),
                Ok(false) => {}
                Err(error) => break error,
            },
            Err(Errno::AGAIN) => {}
            Err(error) => break error,
        }
        if flags & MSG_DONTWAIT != 0 || !descriptor::is_blocking(fd) {
            break Errno::AGAIN;
        }
        if let Err(error) = wait_for_socket(waiter, fd, events) {
            break error;
        }
        has_waited = true;
    };
    if done > 0 { Ok(done as isize) } else { Err(error) }
}

#[inline]
fn receive(
    waiter: &Waiter,
    fd: RawFd,
    size: usize,
    flags: c_int,
    attempt: impl FnMut(usize, c_int) -> isize,
) -> Result<isize> {
    let wants_all =
        flags & (MSG_WAITALL | MSG_PEEK) == MSG_WAITALL && sockopt::socket_type(borrow(fd)) == Ok(SocketType::STREAM);
    transfer(waiter, (fd, flags, READABLE), if wants_all { size } else { 0 }, attempt)
        .inspect(|count| waiter.spend_on_bytes(count))
}

/// A library that reads again at once when there was nothing is spinning, as libldap 2.5 does in a TLS handshake.
fn wait_if_spinning(waiter: &Waiter, fd: RawFd, read: impl Fn() -> Result<isize>) -> Result<isize> {
    thread_local! {
        static FOUND_EMPTY: Cell<Option<(RawFd, Identity)>> = const { Cell::new(None) };
    }
    let (socket, mut result) = (Some((fd, descriptors::identity(fd))), read());
    if FOUND_EMPTY.take() == socket && result == Err(Errno::AGAIN) {
        result = waiter.poll(&mut [descriptor::request(fd, READABLE)], Some(SECOND)).and_then(|_| read());
    }
    FOUND_EMPTY.set(socket.filter(|_| result == Err(Errno::AGAIN)));
    result
}

/// `None` for what is always ready.
fn slow_file_type(fd: RawFd) -> Option<FileType> {
    let kind = FileType::from_raw_mode(rustix::fs::fstat(borrow(fd)).ok()?.st_mode);
    matches!(kind, FileType::Fifo | FileType::Socket | FileType::CharacterDevice).then_some(kind)
}

/// Other processes may share a pipe's mode, so it stays blocking, and gets only what is sure to fit.
fn write_to_pipe(waiter: &Waiter, fd: RawFd, size: usize, write: impl Fn(usize, usize) -> isize) -> Result<isize> {
    let mut done = 0;
    while done < size {
        let _ = waiter.spend(fd, WRITABLE, || true);
        let is_empty = size - done > libc::PIPE_BUF && rustix::io::ioctl_fionread(borrow(fd)) == Ok(0);
        let room = is_empty.then(|| rustix::pipe::fcntl_getpipe_size(borrow(fd)).ok()).flatten();
        let ready = if room.is_some() { waiter.admit(fd) } else { waiter.wait_for(fd, WRITABLE, None).map(drop) };
        match ready.and_then(|()| checked(write(done, room.unwrap_or(libc::PIPE_BUF).min(size - done)))) {
            Ok(count) => done += count as usize,
            Err(error) if done == 0 => return Err(error),
            Err(_) => break,
        }
    }
    Ok(done as isize)
}

fn accept_or(fd: RawFd, accept: impl Fn() -> c_int) -> c_int {
    let accepted = either(&accept, |waiter| {
        waiter.admit(fd)?;
        let is_blocking = descriptor::is_blocking(fd);
        loop {
            // Another process may take the connection that was reported.
            match descriptor::without_blocking(fd, || checked(accept())) {
                Err(Errno::AGAIN) if is_blocking => wait_for_socket(waiter, fd, READABLE)?,
                result => return result,
            }
        }
    });
    inheritance::opened(descriptors::renew(accepted))
}

fn connect_parking(waiter: &Waiter, fd: RawFd, connect: impl Fn() -> c_int) -> Result<c_int> {
    waiter.admit(fd)?;
    if !descriptor::is_blocking(fd) {
        return checked(connect());
    }
    // A Unix socket whose listener's queue is full says EAGAIN, and nothing tells when there is room.
    let attempt =
        || Some(descriptor::without_blocking(fd, || checked(connect()))).filter(|it| *it != Err(Errno::AGAIN));
    match waiter.retry(attempt)? {
        Err(Errno::INPROGRESS) => match wait_for_socket(waiter, fd, WRITABLE) {
            Err(Errno::AGAIN) => Err(Errno::INPROGRESS),
            result => result.and_then(|()| sockopt::socket_error(borrow(fd))?).map(|()| 0),
        },
        result => result,
    }
}

hooks! {
    fn recv(fd: c_int, buffer: *mut c_void, size: usize, flags: c_int) -> isize {
        descriptors::before_read(fd, flags & MSG_PEEK != 0);
        if let Some(count) = at_once((fd, flags, READABLE), || next(fd, buffer, size, flags)) {
            return count;
        }
        let attempt = move |done, flags| next(fd, buffer.wrapping_add(done), size - done, flags);
        either(move || attempt(0, flags), move |waiter| receive(waiter, fd, size, flags, attempt))
    }

    fn recvfrom(fd: c_int, buffer: *mut c_void, size: usize, flags: c_int, from: *mut sockaddr, length: *mut socklen_t) -> isize {
        descriptors::before_read(fd, flags & MSG_PEEK != 0);
        let attempt = |done, flags| next(fd, buffer.wrapping_add(done), size - done, flags, from, length);
        either(|| attempt(0, flags), |waiter| receive(waiter, fd, size, flags, attempt))
    }

    fn recvmsg(fd: c_int, message: *mut msghdr, flags: c_int) -> isize {
        descriptors::before_read(fd, flags & MSG_PEEK != 0);
        let attempt = |_, flags| next(fd, message, flags);
        either(|| attempt(0, flags), |waiter| receive(waiter, fd, 0, flags, attempt))
    }

    fn send(fd: c_int, bytes: *const c_void, size: usize, flags: c_int) -> isize {
        descriptors::before_write(fd);
        if let Some(count) = at_once((fd, flags, WRITABLE), || next(fd, bytes, size, flags)) {
            return count;
        }
        let attempt = move |done, flags| next(fd, bytes.wrapping_add(done), size - done, flags);
        either(move || attempt(0, flags), move |waiter| transfer(waiter, (fd, flags, WRITABLE), size, attempt))
    }

    fn sendto(fd: c_int, bytes: *const c_void, size: usize, flags: c_int, to: *const sockaddr, length: socklen_t) -> isize {
        descriptors::before_write(fd);
        let attempt = |done, flags| next(fd, bytes.wrapping_add(done), size - done, flags, to, length);
        either(|| attempt(0, flags), |waiter| transfer(waiter, (fd, flags, WRITABLE), size, attempt))
    }

    fn sendmsg(fd: c_int, message: *const msghdr, flags: c_int) -> isize {
        descriptors::before_write(fd);
        either(|| next(fd, message, flags), |waiter| {
            let parts = || (0..(*message).msg_iovlen as _).map(|index: usize| *(*message).msg_iov.add(index));
            transfer(waiter, (fd, flags, WRITABLE), parts().map(|part| part.iov_len).sum(), |mut done, flags| {
                if done == 0 {
                    return next(fd, message, flags);
                }
                // The address and the control data went with the first bytes.
                let part = parts().find(|part| done.checked_sub(part.iov_len).map(|rest| done = rest).is_none());
                part.map_or(0, |part| libc::send(fd, part.iov_base.add(done), part.iov_len - done, flags))
            })
        })
    }

    fn read(fd: c_int, buffer: *mut c_void, size: usize) -> isize {
        either(|| next(fd, buffer, size), |waiter| {
            if slow_file_type(fd).is_some() && waiter.admit(fd).map(|()| descriptor::is_blocking(fd))? {
                waiter.wait_for(fd, READABLE, None)?;
            }
            checked(next(fd, buffer, size))
        })
    }

    fn socket_read as read(fd: c_int, buffer: *mut c_void, size: usize) -> isize {
        either(|| next(fd, buffer, size), |waiter| {
            let read = || receive(waiter, fd, size, 0, |_, flags| libc::recv(fd, buffer, size, flags));
            match wait_if_spinning(waiter, fd, read) {
                Err(Errno::NOTSOCK) => checked(next(fd, buffer, size)),
                result => result,
            }
        })
    }

    fn write(fd: c_int, bytes: *const c_void, size: usize) -> isize {
        descriptors::before_write(fd);
        either(|| next(fd, bytes, size), |waiter| match slow_file_type(fd) {
            Some(FileType::Socket) => {
                transfer(waiter, (fd, 0, WRITABLE), size, |done, flags| libc::send(fd, bytes.add(done), size - done, flags))
            }
            Some(FileType::Fifo) if descriptor::is_blocking(fd) => {
                write_to_pipe(waiter, fd, size, |done, size| next(fd, bytes.add(done), size))
            }
            _ => checked(next(fd, bytes, size)),
        })
    }

    fn encrypted_read as read(fd: c_int, buffer: *mut c_void, size: usize) -> isize {
        descriptors::before_read(fd, false);
        either(|| next(fd, buffer, size), |waiter| {
            waiter.admit(fd).and_then(|()| waiter.spend_encrypted())?;
            checked(next(fd, buffer, size)).inspect(|count| waiter.spend_on_bytes(count))
        })
    }

    fn encrypted_write as write(fd: c_int, bytes: *const c_void, size: usize) -> isize {
        descriptors::before_write(fd);
        either(|| next(fd, bytes, size), |waiter| waiter.admit(fd).and_then(|()| waiter.spend_encrypted()).and_then(|()| checked(next(fd, bytes, size))))
    }

    fn accept(fd: c_int, peer: *mut sockaddr, length: *mut socklen_t) -> c_int {
        accept_or(fd, || next(fd, peer, length))
    }

    fn accept4(fd: c_int, peer: *mut sockaddr, length: *mut socklen_t, flags: c_int) -> c_int {
        accept_or(fd, || next(fd, peer, length, flags))
    }

    fn connect(fd: c_int, to: *const sockaddr, length: socklen_t) -> c_int {
        descriptors::mark_client(fd);
        either(|| next(fd, to, length), |waiter| connect_parking(waiter, fd, || next(fd, to, length)))
    }
}
