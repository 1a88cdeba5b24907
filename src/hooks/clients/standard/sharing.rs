//! Tasks that use one socket: who may write, and whose reply comes next.
//!
//! On a socket that the program connected, a write begins an exchange, which lasts until the task waits for something
//! else. That may as well be a handshake and a read loop, so a task that is held up for long says so in the log.
//!
//! A non-blocking socket has an exchange only once its writer waits in `stream_select()`. Such code is mostly a read
//! loop, so a writer that has been held up goes ahead, and waits for the exchange only if it reads.

use std::os::fd::RawFd;

use super::requests;
use crate::{
    hooks::{descriptors, gate::Gate, protocol, sides::Access},
    reactor::{
        Identity,
        clock::{MILLISECOND, SECOND},
        descriptor,
    },
    runtime::{
        blocking::{self, WaitMode},
        report,
    },
    sched::{Key, Kind, Nanos, Step},
    zend::{Result, Value, error, stream::Endpoint},
};

/// How long one task may keep another out before that is logged.
const PATIENCE: Nanos = 500 * MILLISECOND;

#[derive(Clone, Copy, Default)]
struct Notes {
    identity: Identity,
    was_logged: bool,
    /// The holder of the exchange has read from it, and now waits in `stream_select()`.
    is_watched: bool,
}

/// A stream that a call needs a turn on.
#[derive(Clone, Copy)]
pub struct Shared<'a> {
    pub endpoint: &'a Endpoint,
    pub fd: RawFd,
}

fn with_notes<T>(gate: &Gate, fd: RawFd, change: impl FnOnce(&mut Notes) -> T) -> T {
    gate.runtime.connections().with_session(Kind::Lobby.at(fd as u64), |notes: &mut Notes| {
        if notes.identity != descriptors::identity(fd) {
            *notes = Notes { identity: descriptors::identity(fd), ..Notes::default() };
        }
        change(notes)
    })
}

impl Shared<'_> {
    fn exchange(self) -> Key {
        Kind::Exchange.at(self.fd as u64)
    }

    /// Takes the turn on the exchange if this access needs it, and says whether a write has had it.
    #[inline]
    pub fn join_exchange(self, gate: &mut Gate, access: Access, is_blocking: bool, data: &Value) -> Result<bool> {
        let (connections, key) = (gate.runtime.connections(), self.exchange());
        match access {
            Access::Write if is_blocking => {
                match protocol::all().find_map(|it| it.send(gate, self.fd, data.as_bytes().unwrap_or_default())) {
                    Some(taken) => taken.map(|()| true),
                    None => self.take(gate, key, Step::Compose, |notes| notes.is_watched),
                }
            }
            Access::Write if connections.is_taken(key) => self.take(gate, key, Step::Compose, |_| true),
            // A task that only reads is not waiting for a reply, and lets others write.
            Access::Read | Access::Whole if connections.own(key).is_some() => gate.take(key, Step::Fetch).map(|_| true),
            Access::Read if requests::unclaimed(gate.runtime, self.fd).is_some() => {
                self.take(gate, key, Step::Fetch, |_| false)
            }
            Access::Close => gate.take(key, Step::Close).map(|_| true),
            _ => Ok(false),
        }
    }

    /// Keeps the exchange with a task that is about to wait in `stream_select()` between the parts of it.
    /// Returns whether it has read some of the reply, in which case the caller must [`Shared::set_watched`].
    pub fn keep_exchange(self, gate: &mut Gate, is_for_reading: bool) -> Result<bool> {
        let (connections, key) = (gate.runtime.connections(), self.exchange());
        let has_read = match connections.own(key) {
            Some(_) => connections.awaiting_reply(key).is_none(),
            None => match requests::unclaimed(gate.runtime, self.fd) {
                Some(has_read) if is_for_reading || !connections.is_taken(key) => has_read,
                _ => return Ok(false),
            },
        };
        if has_read && is_for_reading {
            self.take(gate, key, Step::Fetch, |_| false)
        } else if has_read || connections.own(key).is_some() {
            Ok(false)
        } else {
            self.take(gate, key, Step::Configure, |_| false).map(|_| false)
        }
    }

    pub fn set_watched(gate: &Gate, fd: RawFd, is_watched: bool) {
        with_notes(gate, fd, |notes| notes.is_watched = is_watched);
    }

    /// Takes a turn. Returns false if it was held up and `may_go_without`, or if the stream was closed meanwhile.
    #[inline]
    fn take(self, gate: &mut Gate, key: Key, step: Step, may_go_without: fn(&Notes) -> bool) -> Result<bool> {
        if gate.runtime.connections().would_queue(key, step) {
            return self.queue(gate, key, step, may_go_without);
        }
        gate.take(key, step).map(|_| true)
    }

    pub fn take_write_side(self, gate: &mut Gate, key: Key) -> Result<()> {
        self.take(gate, key, Step::Brief, |_| false).map(drop)
    }

    /// Waiters line up in a lobby. Only the first needs a timer, and it loses no place when that fires.
    #[inline(never)]
    fn queue(self, gate: &mut Gate, key: Key, step: Step, may_go_without: fn(&Notes) -> bool) -> Result<bool> {
        let (connections, lobby) = (gate.runtime.connections(), Kind::Lobby.named(key));
        if connections.own(key).is_some() {
            gate.take(key, Step::Brief)?;
            gate.release(key);
        }
        let goes_without = |gate: &Gate| with_notes(gate, self.fd, |notes| notes.was_logged && may_go_without(notes));
        let can_park = matches!(blocking::wait_mode(gate.runtime), WaitMode::Park);
        if goes_without(gate) || (!can_park && with_notes(gate, self.fd, |notes| may_go_without(notes))) {
            return Ok(false);
        }
        if !can_park {
            return gate.take(key, step).map(|_| true);
        }
        gate.take(lobby, Step::Brief)?;
        let mut is_taken = false;
        while !is_taken && self.endpoint.is_open() && !goes_without(gate) {
            let was_logged = with_notes(gate, self.fd, |notes| notes.was_logged);
            is_taken = gate.take_within(key, step, (!was_logged).then_some(PATIENCE))?;
            if !is_taken && self.endpoint.is_open() {
                self.log_once(gate, key, step);
            }
        }
        gate.release(lobby);
        Ok(is_taken)
    }

    #[cold]
    fn log_once(self, gate: &Gate, key: Key, step: Step) {
        let Some(holder) = gate.runtime.connections().other_holder(key) else { return };
        if with_notes(gate, self.fd, |notes| std::mem::replace(&mut notes.was_logged, true)) {
            return;
        }
        let [waiter, holder] = [gate.runtime.current_id(), holder].map(|task| report::task(gate.runtime, task));
        let action = if matches!(step, Step::Fetch | Step::Configure) { "read from" } else { "write to" };
        error::log(&format!(
            "{waiter} has waited {} s to {action} {}, because {holder} wrote to it and may still be sending or \
             reading the reply. If that task is done, as after a handshake, it should call yield() there",
            PATIENCE as f64 / SECOND as f64,
            descriptor::describe(self.fd),
        ));
    }
}
