//! Where ext-ftp waits out of the usual hooks' reach: inside OpenSSL, on sockets that block.
#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_void},
    io,
    os::{
        fd::{IntoRawFd, RawFd},
        unix::net::UnixStream,
    },
};

use libc::{nfds_t, pollfd, sockaddr, socklen_t};
use rustix::net::sockopt;

use super::cut;
use crate::{
    hooks::{
        active_call::is_cut,
        descriptors,
        imports::{Hook, function},
        waiter::Waiter,
        waits::hooks,
    },
    reactor::descriptor::{self, READABLE, WRITABLE},
    runtime::Runtime,
    zend::{Value, foreign::KnownClass, frames, startup::PerStartup},
};

static CONNECTION: KnownClass = KnownClass::new("ftp\\connection");

/// `None` once the connection is closed.
pub fn control_socket(connection: &Value) -> Option<RawFd> {
    let object = CONNECTION.object(connection)?;
    // SAFETY: the extension's object begins with a pointer that is null or leads to a struct that begins with the socket.
    unsafe { object.byte_sub((*(*object).handlers).offset as usize).cast::<*const RawFd>().read().as_ref().copied() }
}

pub fn all_hooks() -> Vec<Hook> {
    vec![
        poll::hook(),
        accept::hook(),
        handshake::hook(),
        read::hook(),
        write::hook(),
        counted_write::hook(),
        shut_down::hook(),
    ]
}

/// Where the extension is built into PHP, all of PHP's calls come to these hooks.
fn is_ftp_call() -> bool {
    frames::is_innermost_of_extension(c"ftp")
}

type Inspect = unsafe extern "C" fn(*const c_void) -> c_int;

#[derive(Clone, Copy)]
struct OpenSsl {
    socket: Inspect,
    wants: Inspect,
    clear_errors: unsafe extern "C" fn(),
}

fn openssl() -> Option<OpenSsl> {
    static FUNCTIONS: PerStartup<Option<OpenSsl>> = PerStartup::new();
    // SAFETY: the types are those of ssl.h and err.h.
    *FUNCTIONS.get_or_init(|| unsafe {
        Some(OpenSsl {
            socket: function(c"SSL_get_fd")?,
            wants: function(c"SSL_want")?,
            clear_errors: function(c"ERR_clear_error")?,
        })
    })
}

/// Repeats a call of OpenSSL's in non-blocking mode, so that its task parks outside the library.
///
/// # Safety
/// `session` must be a live `SSL`.
unsafe fn encrypted(session: *const c_void, attempt: impl Fn() -> c_int) -> c_int {
    const SSL_WRITING: c_int = 2;
    const SSL_READING: c_int = 3;
    // SAFETY: the caller's promise, and the connection's turn keeps the session during the waits.
    let parking = |waiter: &Waiter| unsafe {
        let openssl = openssl().filter(|_| is_ftp_call())?;
        let socket = Some((openssl.socket)(session)).filter(|&socket| descriptor::is_blocking(socket))?;
        while !waiter.is_aborted() {
            // All tasks share the queue of errors, and PHP takes any that it finds there for this call's.
            (openssl.clear_errors)();
            let (result, error) = descriptor::without_blocking(socket, || (attempt(), io::Error::last_os_error()));
            let events = match (result < 0 && error.kind() == io::ErrorKind::WouldBlock, (openssl.wants)(session)) {
                (true, SSL_READING) => READABLE,
                (true, SSL_WRITING) => WRITABLE,
                _ => return Some(result),
            };
            if waiter.poll(&mut [descriptor::request(socket, events)], None).is_err() && !waiter.is_aborted() {
                return None;
            }
        }
        cut(Runtime::get(), socket);
        Some(attempt())
    };
    Runtime::exists_on_any_thread().then(|| Waiter::with(parking)).flatten().flatten().unwrap_or_else(&attempt)
}

// From PHP 8.3, an active transfer whose wait for the server fails frees its state twice. So a cut call accepts a
// connection that is dead, and fails at its next step.
hooks! {
    fn poll(requests: *mut pollfd, count: nfds_t, timeout: c_int) -> c_int {
        let ready = next(requests, count, timeout);
        let is_listener = || sockopt::socket_acceptconn(descriptor::borrow((*requests).fd)) == Ok(true);
        if ready >= 0 || count != 1 || !is_cut() || !is_ftp_call() || !is_listener() {
            return ready;
        }
        (*requests).revents = libc::POLLIN;
        1
    }

    fn accept(listener: c_int, peer: *mut sockaddr, length: *mut socklen_t) -> c_int {
        let socket = next(listener, peer, length);
        if socket >= 0 || !is_cut() || !is_ftp_call() {
            return socket;
        }
        UnixStream::pair().map_or(socket, |(dead, _)| descriptors::renew(dead.into_raw_fd()))
    }

    fn handshake as SSL_connect(session: *mut c_void) -> c_int {
        encrypted(session, || next(session))
    }

    fn read as SSL_read(session: *mut c_void, buffer: *mut c_void, size: c_int) -> c_int {
        encrypted(session, || next(session, buffer, size))
    }

    fn write as SSL_write(session: *mut c_void, bytes: *const c_void, size: c_int) -> c_int {
        encrypted(session, || next(session, bytes, size))
    }

    /// What newer PHP calls. It fails with 0.
    fn counted_write as SSL_write_ex(session: *mut c_void, bytes: *const c_void, size: usize, count: *mut usize) -> c_int {
        encrypted(session, || if next(session, bytes, size, count) == 1 { 1 } else { -1 }).max(0)
    }

    /// A cut upload must not end like a whole one, and the freeing of a cut connection must not warn.
    fn shut_down as SSL_shutdown(session: *mut c_void) -> c_int {
        let is_dead = |socket| descriptors::was_interrupted(socket) && descriptor::is_shut_down(socket) == Ok(true);
        let was_cut = || (is_cut() && is_ftp_call()) || openssl().is_some_and(|it| is_dead((it.socket)(session)));
        if Runtime::exists_on_any_thread() && was_cut() { 1 } else { encrypted(session, || next(session)) }
    }
}
