//! Finding out whether the other end of a descriptor is in this process.

use std::{net::SocketAddr, os::fd::RawFd};

use rustix::net::{getpeername, getsockname, sockopt};

use super::descriptor::borrow;

/// Says no when it cannot tell.
pub fn is_this_process(fd: RawFd) -> bool {
    match getpeername(borrow(fd)).ok().flatten().map(SocketAddr::try_from) {
        Some(Ok(peer)) => is_served_here(fd, peer),
        Some(Err(_)) => sockopt::socket_peercred(borrow(fd)).is_ok_and(|peer| peer.pid == rustix::process::getpid()),
        None => is_pipe_open_twice(fd),
    }
}

fn others(fd: RawFd) -> impl Iterator<Item = RawFd> {
    let entries = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(move |&other| other != fd)
}

fn local_address(fd: RawFd) -> Option<SocketAddr> {
    getsockname(borrow(fd)).ok()?.try_into().ok()
}

/// By an accepted socket, or by a listener that has yet to accept it.
fn is_served_here(fd: RawFd, peer: SocketAddr) -> bool {
    let is_local = peer.ip().is_loopback() || local_address(fd).is_some_and(|own| own.ip() == peer.ip());
    let serves = |address: SocketAddr| {
        address.port() == peer.port()
            && (address.ip().is_unspecified() || address.ip().to_canonical() == peer.ip().to_canonical())
    };
    is_local && others(fd).filter_map(local_address).any(serves)
}

fn is_pipe_open_twice(fd: RawFd) -> bool {
    let identity = |fd| rustix::fs::fstat(borrow(fd)).ok().map(|status| (status.st_dev, status.st_ino));
    identity(fd).is_some_and(|own| others(fd).any(|other| identity(other) == Some(own)))
}
