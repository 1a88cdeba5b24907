//! What it takes for tasks to share a Redis client that is written in PHP.

use std::{
    cell::{Cell, RefCell},
    os::fd::RawFd,
    rc::Rc,
};

use rustc_hash::FxHashMap;

use super::{
    resp::{self, Counter},
    streams::{Access, are_lanes_free, release_lanes, take_lanes},
};
use crate::{
    hooks::{descriptors, gate::Gate},
    reactor::Identity,
    runtime::turns::{Entry, Keep, Key, Subject, Transaction},
    zend::{Result, Value, frames, intercept::Original, stream::Stream},
};

/// What keeps a connection with one task: a MULTI, or replies that are still to come.
#[derive(Default)]
struct Session {
    fd: RawFd,
    identity: Identity,
    is_in_multi: Cell<bool>,
    /// Counted for Predis only, whose way of reading is known. A pipeline waits on other nodes between them.
    owed: Cell<usize>,
    replies: RefCell<Counter>,
    /// After a SUBSCRIBE, one task may read what others ask for.
    has_subscribed: Cell<bool>,
}

impl Transaction for Session {
    fn is_open(&self) -> bool {
        descriptors::identity(self.fd) == self.identity && (self.is_in_multi.get() || self.owed.get() > 0)
    }

    /// The server discards what was queued.
    fn roll_back(&self) -> Result<bool> {
        descriptors::hang_up(self.fd);
        self.owed.set(0);
        Ok(self.is_in_multi.take())
    }
}

thread_local! {
    static SESSIONS: RefCell<FxHashMap<RawFd, Rc<Session>>> = RefCell::default();
    /// The resource number of the stream that each Predis connection made last.
    static STREAMS: RefCell<FxHashMap<Key, u64>> = RefCell::default();
}

fn session(fd: RawFd) -> Rc<Session> {
    SESSIONS.with_borrow_mut(|sessions| {
        let (session, identity) = (sessions.entry(fd).or_default(), descriptors::identity(fd));
        if (session.fd, session.identity) != (fd, identity) {
            *session = Rc::new(Session { fd, identity, ..Session::default() });
        }
        session.clone()
    })
}

fn calling_connection() -> Option<Value> {
    frames::calling_object(|class| class.starts_with(b"Predis\\") && class.ends_with(b"Connection"))
}

/// Takes the conversation for a write on any client socket.
#[inline]
pub fn send(gate: &mut Gate, fd: RawFd, bytes: &[u8]) -> Result<()> {
    match resp::command(bytes) {
        Some(name) => send_command(gate, fd, name, bytes),
        None => gate.take(Subject::Conversation.at(fd as u64), Entry::NewRequest, Keep::MidRequest).map(drop),
    }
}

fn send_command(gate: &mut Gate, fd: RawFd, name: &[u8], bytes: &[u8]) -> Result<()> {
    let is_any = |names: &[&str]| names.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes()));
    let keep = match () {
        // Nobody's command may slip in before the client has logged in and chosen its database.
        () if is_any(&["AUTH", "HELLO", "SELECT", "CLIENT"]) => Keep::ForNextRequest,
        () if is_any(&["SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE", "MONITOR"]) => Keep::Nothing,
        () => Keep::MidRequest,
    };
    let (key, session) = (Subject::Conversation.at(fd as u64), session(fd));
    gate.take(key, Entry::NewRequest, keep)?;
    if !gate.has_hooks {
        return Ok(());
    }
    if !gate.runtime.has_transaction(key) {
        // A cancelled call may have left these half way.
        session.owed.set(0);
        session.is_in_multi.set(false);
        session.replies.take();
    }
    session.has_subscribed.update(|before| before || keep == Keep::Nothing);
    if !session.has_subscribed.get() && calling_connection().is_some() {
        session.owed.update(|owed| owed + Counter::default().count(bytes));
    }
    if is_any(&["EXEC", "DISCARD", "UNWATCH", "RESET"]) || bytes.ends_with(b"*1\r\n$4\r\nEXEC\r\n") {
        session.is_in_multi.set(false);
    } else if is_any(&["MULTI", "WATCH"]) {
        session.is_in_multi.set(true);
    }
    gate.set_transaction(key, session.is_open().then_some(session));
    Ok(())
}

/// Call after a read in a conversation. `bytes` is `None` if the call did not show what it read.
#[inline]
pub fn received(gate: &Gate, fd: RawFd, bytes: Option<&[u8]>) {
    let key = Subject::Conversation.at(fd as u64);
    if gate.runtime.has_transaction(key) {
        let session = session(fd);
        let count = bytes.map_or(usize::MAX, |bytes| session.replies.borrow_mut().count(bytes));
        session.owed.update(|owed| owed.saturating_sub(count));
        if !session.is_open() {
            gate.set_transaction(key, None);
        }
    }
}

/// A pipeline that fails on one node never reads the other nodes' replies.
#[cold]
pub fn drop_owed_replies(gate: &Gate) {
    for key in gate.runtime.held_turns().into_iter().filter(|&key| key == Subject::Conversation.at(key.address())) {
        if let Some(session) = Some(session(key.address() as RawFd)).filter(|session| session.owed.get() > 0) {
            let _ = session.roll_back();
            gate.runtime.review_turn(key);
        }
    }
}

/// Predis connects on first use. Tasks that did so at once would replace each other's stream between a request and
/// its reply, so they all get the stream that the first one makes, once it has shaken hands.
pub fn connect(gate: &mut Gate, original: &Original, address: &[u8]) -> Result<()> {
    let Some(owner) = calling_connection() else { return gate.pass_plainly(original) };
    let key = Subject::Connecting.named((Subject::object(&owner), address));
    connect_once(gate, original, key).inspect_err(|_| drop_owed_replies(gate))
}

fn connect_once(gate: &mut Gate, original: &Original, key: Key) -> Result<()> {
    let latest = || STREAMS.with_borrow(|streams| streams.get(&key).copied());
    let before = latest();
    gate.take(key, Entry::NewRequest, Keep::Nothing)?;
    if let Some(stream) = latest().and_then(Stream::by_number)
        && let Some((fd, _)) = stream.socket_state()
        && (latest() != before || !are_lanes_free(gate.runtime, fd as u64))
    {
        take_lanes(gate, fd as u64, Access::Whole)?;
        if stream.is_open() && !descriptors::was_interrupted(fd) {
            original.set_result(stream);
            return Ok(());
        }
        release_lanes(gate, fd as u64);
    }
    gate.pass_plainly(original)?;
    let Some(stream) = Stream::new(&original.result()) else { return Ok(()) };
    STREAMS.with_borrow_mut(|streams| {
        if streams.len() == streams.capacity() {
            streams.retain(|_, &mut number| Stream::by_number(number).is_some());
        }
        streams.insert(key, stream.number());
    });
    Ok(())
}

pub fn free() {
    SESSIONS.take();
    STREAMS.take();
}
