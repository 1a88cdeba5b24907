//! MySQL stops a query when a second connection says `KILL QUERY` with the first one's id.
//!
//! Behind a proxy or a balancer that id may be anybody's. So the server's process list must first show it as ours.
#![allow(unsafe_code)]

use std::{
    ffi::{CStr, CString, c_char, c_void},
    net::SocketAddr,
    os::fd::RawFd,
    ptr::{self, NonNull},
};

use rustix::net::{getpeername, getsockname, sockopt};

use super::Connection;
use crate::{
    hooks::{
        imports::symbol,
        query_cancel::{self, Cancellable},
        sql::Link,
        waiter::Waiter,
    },
    reactor::descriptor::borrow,
    runtime::connections::Held,
    zend::{Result, sys::*, unwind},
};

const LIST_PROCESSES: &CStr = c"SHOW PROCESSLIST /* fiber_scheduler */";

/// # Safety
/// `methods` must be mysqlnd's table of them, and no connection may exist yet.
pub(super) unsafe fn install(methods: NonNull<c_void>) -> bool {
    extern "C" fn is_cancelled() -> bool {
        unwind::contain_panic(query_cancel::is_under_way)
    }
    extern "C" fn cut() {
        unwind::contain_panic(Waiter::cut_cancelled_call);
    }
    let symbols = symbol(c"mysqlnd_plugin_area_getters").zip(symbol(c"mysqlnd_plugin_register"));
    // SAFETY: the caller's promise, and the symbols are those that the shim expects.
    let install = |(areas, register): &(NonNull<c_void>, NonNull<c_void>)| unsafe {
        fs_mysqlnd_install_kill(methods.as_ptr(), areas.as_ptr(), register.as_ptr(), Some(is_cancelled), Some(cut));
    };
    symbols.inspect(install).is_some()
}

impl Cancellable for Connection {
    fn socket(&self) -> Option<RawFd> {
        // SAFETY: we hold a reference.
        Some(unsafe { fs_mysqlnd_socket(self.as_ptr()) }).filter(|&fd| fd >= 0)
    }

    fn request_cancel(&self) -> Result<bool> {
        let Some(target) = self.client() else { return Ok(false) };
        let address = getpeername(borrow(target.socket)).ok().flatten().and_then(|it| SocketAddr::try_from(it).ok());
        let address = address.and_then(|it| CString::new(it.to_string().rsplit_once(':')?.0).ok());
        let address = address.as_deref().map_or(ptr::null(), CStr::as_ptr);
        // SAFETY: we hold a reference, and the cancelled call's turn keeps the login from changing.
        let second = unwind::protect(|| unsafe { fs_mysqlnd_open_second(self.as_ptr(), address) })?;
        let Some(second) = NonNull::new(second) else { return Ok(false) };
        // SAFETY: the handle is ours, and always has a connection.
        let is_killed = unsafe { Connection::new(NonNull::new_unchecked(fs_mysqlnd_connection(second.as_ptr()))) }
            .kill_query(&target)?;
        // SAFETY: the handle is ours, and is not used again.
        unwind::protect(|| unsafe { fs_mysqlnd_close_second(second.as_ptr()) }).map(|()| is_killed)
    }

    fn runs_in_transaction(&self) -> bool {
        // SAFETY: we hold a reference.
        unsafe { fs_mysqlnd_may_be_in_transaction(self.as_ptr()) }
    }

    /// A kill that came after its query can end the next. The reply also says whether a transaction is open.
    fn absorb_cancel(&self, turn: &Held) -> Result<bool> {
        let absorb = || self.run(b"DO SLEEP(0)", turn);
        Ok(absorb()? || (self.is_open() && absorb()?))
    }
}

/// One of our connections, as we know it.
struct Client {
    id: u64,
    socket: RawFd,
}

/// A row of the server's process list.
#[derive(Default)]
struct Process {
    id: u64,
    host: Vec<u8>,
    is_listing: bool,
}

impl Client {
    /// Whether the server has this id for a connection that comes from this socket, as far as its address shows.
    fn is_in(&self, processes: &[Process]) -> bool {
        let Some(process) = processes.iter().find(|process| process.id == self.id) else { return false };
        // Only the port is compared, which a NAT gateway nearly always keeps and a proxy does not.
        match getsockname(borrow(self.socket)).map(SocketAddr::try_from) {
            Ok(Ok(local)) => process.host.ends_with(format!(":{}", local.port()).as_bytes()),
            Ok(Err(_)) => process.host == b"localhost",
            Err(_) => false,
        }
    }

    /// A Unix socket has no address to go by, but the kernel says which process is at its other end.
    fn peer(&self) -> Option<(libc::pid_t, libc::uid_t)> {
        let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
        let (out, mut size) = (ptr::from_mut(&mut peer).cast(), size_of::<libc::ucred>() as libc::socklen_t);
        let is_unix = sockopt::socket_domain(borrow(self.socket)) == Ok(rustix::net::AddressFamily::UNIX);
        // SAFETY: the buffer has the size that we give. A server in another container has pid 0, which rustix forbids.
        (is_unix && unsafe { libc::getsockopt(self.socket, libc::SOL_SOCKET, libc::SO_PEERCRED, out, &mut size) } == 0)
            .then_some((peer.pid, peer.uid))
    }
}

impl Connection {
    fn client(&self) -> Option<Client> {
        // SAFETY: we hold a reference.
        Some(Client { id: unsafe { fs_mysqlnd_id(self.as_ptr()) }, socket: self.socket()? })
    }

    /// Call on a connection that nobody else has. Its own row shows that ids and ports reach the server unchanged.
    fn kill_query(&self, target: &Client) -> Result<bool> {
        let processes = self.processes()?;
        let is_direct = self.client().is_some_and(|own| {
            let is_listing = processes.iter().any(|process| process.id == own.id && process.is_listing);
            is_listing && own.id != target.id && own.is_in(&processes) && own.peer() == target.peer()
        });
        if !is_direct || !target.is_in(&processes) {
            return Ok(false);
        }
        let sql = format!("KILL QUERY {}", target.id);
        // SAFETY: we hold a reference, and nobody else can close the stream.
        unwind::protect(|| unsafe { fs_mysqlnd_run(self.as_ptr(), sql.as_ptr().cast(), sql.len()) })
    }

    fn processes(&self) -> Result<Vec<Process>> {
        unsafe extern "C" fn add(all: *mut c_void, id: *const c_char, host: *const c_char, info: *const c_char) {
            // SAFETY: each text is a C string or null, and the context is the vector below.
            unsafe {
                let [id, host, info] = [id, host, info].map(|it| if it.is_null() { c"" } else { CStr::from_ptr(it) });
                let (host, is_listing) = (host.to_bytes().into(), info == LIST_PROCESSES);
                let id = id.to_str().ok().and_then(|id| id.parse().ok());
                (*all.cast::<Vec<Process>>()).extend(id.map(|id| Process { id, host, is_listing }));
            }
        }
        let mut all = Vec::<Process>::new();
        let context = ptr::from_mut(&mut all).cast();
        // SAFETY: we hold a reference, nobody else can close the stream, and the vector outlives the call.
        unwind::protect(|| unsafe {
            fs_mysqlnd_visit_processes(self.as_ptr(), LIST_PROCESSES.as_ptr(), Some(add), context);
        })?;
        Ok(all)
    }
}
