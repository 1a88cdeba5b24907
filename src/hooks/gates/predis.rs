//! What it takes for tasks to share a Redis client that is written in PHP.

use std::{
    cell::RefCell,
    os::fd::RawFd,
    rc::{Rc, Weak},
};

use rustc_hash::FxHashMap;

use crate::{
    hooks::{descriptors, gate::Gate},
    reactor::Identity,
    runtime::turns::{Entry, Keep, Key, Subject, Transaction},
    zend::{Result, Value, frames, intercept::Original, stream::Stream},
};

struct Multi(RawFd, Identity);

impl Transaction for Multi {
    fn is_open(&self) -> bool {
        descriptors::identity(self.0) == self.1
    }

    /// The server discards what was queued.
    fn roll_back(&self) -> Result<bool> {
        descriptors::hang_up(self.0);
        Ok(true)
    }
}

/// The name of the first command, if the bytes are in Redis's protocol.
#[inline]
fn command(bytes: &[u8]) -> Option<&[u8]> {
    let mut lines = bytes.strip_prefix(b"*")?.get(..bytes.len().min(32) - 1)?.split(|&byte| byte == b'\n');
    lines.nth(1)?.starts_with(b"$").then(|| lines.next()?.strip_suffix(b"\r"))?
}

/// Takes the conversation for a write on any client socket.
#[inline]
pub fn send(gate: &mut Gate, key: Key, fd: RawFd, bytes: &[u8]) -> Result<()> {
    let Some(name) = command(bytes) else { return gate.take(key, Entry::NewRequest, Keep::MidRequest).map(drop) };
    let is_any = |names: &[&str]| names.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes()));
    // Nobody's command may slip in before the client has logged in and chosen its database.
    let keep = if is_any(&["AUTH", "HELLO", "SELECT", "CLIENT"]) { Keep::ForNextRequest } else { Keep::MidRequest };
    gate.take(key, Entry::NewRequest, keep)?;
    if is_any(&["EXEC", "DISCARD", "UNWATCH", "RESET"]) || bytes.ends_with(b"*1\r\n$4\r\nEXEC\r\n") {
        gate.set_transaction(key, None);
    } else if is_any(&["MULTI", "WATCH"]) {
        gate.set_transaction(key, Some(Rc::new(Multi(fd, descriptors::identity(fd)))));
    }
    Ok(())
}

thread_local! {
    static CONNECTING: RefCell<FxHashMap<Key, Weak<RefCell<Value>>>> = RefCell::default();
}

/// Predis connects on first use. Tasks that did so at once would replace each other's stream between a request and
/// its reply, so they all get the stream that the first one makes.
pub fn connect(gate: &mut Gate, original: &Original, address: &[u8]) -> Result<()> {
    let is_connection = |class: &[u8]| class.starts_with(b"Predis\\") && class.ends_with(b"Connection");
    let Some(owner) = frames::calling_object(is_connection) else { return gate.pass_plainly(original) };
    let key = Subject::Connecting.named((Subject::object(&owner), address));
    let shared = CONNECTING.with_borrow_mut(|connecting| {
        connecting.retain(|_, shared| shared.strong_count() > 0);
        let shared = connecting.get(&key).and_then(Weak::upgrade).unwrap_or_default();
        connecting.insert(key, Rc::downgrade(&shared));
        shared
    });
    gate.take(key, Entry::NewRequest, Keep::Nothing)?;
    let made = shared.borrow().clone();
    if Stream::new(&made).is_some() {
        original.set_result(made);
        return Ok(());
    }
    gate.pass_plainly(original).map(|()| drop(shared.replace(original.result())))
}

pub fn free() {
    CONNECTING.take();
}
