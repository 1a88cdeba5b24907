//! Clients that are written in PHP. Their calls are the stream functions, so they are known by what they send.
#![forbid(unsafe_code)]

use std::os::fd::RawFd;

use super::gate::Gate;
use crate::{
    runtime::{Runtime, stops::Moment},
    zend::{Result, intercept::Original},
};

/// Follows the exchanges on sockets that the program connected. `None` means: not mine.
pub trait Protocol: Sync {
    /// Makes a `stream_socket_client()` call.
    fn connect(&self, gate: &mut Gate, original: &Original, address: &[u8]) -> Option<Result<()>>;

    /// Takes the turn on the exchange for a write of these bytes.
    fn send(&self, gate: &mut Gate, fd: RawFd, bytes: &[u8]) -> Option<Result<()>>;

    /// Runs after a read in an exchange that has a transaction. `bytes` is `None` if the call did not show them.
    fn received(&self, gate: &Gate, fd: RawFd, bytes: Option<&[u8]>);

    /// Says whether the socket must be closed, because code that wrote to it after `since` has been stopped.
    fn stopped(&self, runtime: &Runtime, fd: RawFd, since: Moment) -> Option<bool>;

    /// Runs after any stream function has thrown.
    fn failed(&self, gate: &Gate);
}

#[inline]
pub fn all() -> impl Iterator<Item = &'static dyn Protocol> {
    super::INSTALLED.get().map_or(&[][..], |installed| &installed.protocols).iter().copied()
}
