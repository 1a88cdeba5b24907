//! Predis, and other Redis clients that are written in PHP. A MULTI, or replies that are owed, keep the exchange.

mod connect;
mod resp;

use std::{
    cell::{Cell, RefCell},
    os::fd::RawFd,
    rc::Rc,
};

use resp::Counter;

use super::redis;
use crate::{
    hooks::{
        client::Client,
        descriptors,
        gate::{Gate, Turn},
        protocol::Protocol,
        setup::{Gates, Libraries},
    },
    reactor::Identity,
    runtime::{
        Runtime,
        connections::{Held, Transaction},
        stops::Moment,
    },
    sched::{Kind, Step},
    zend::{Result, Value, frames, intercept::Original, stream::Stream},
};

pub struct Predis;

impl Client for Predis {
    fn patch(libraries: &mut Libraries) -> bool {
        libraries.has_core()
    }

    fn gate(gates: &mut Gates) {
        gates.protocol(&Self);
    }

    fn end_request() {
        redis::end_request();
    }
}

impl Protocol for Predis {
    fn connect(&self, gate: &mut Gate, original: &Original, address: &[u8]) -> Option<Result<()>> {
        let owner = calling_connection()?;
        let result = connect::once(gate, original, &owner, address).inspect_err(|_| self.failed(gate));
        if let Some((fd, _)) = Stream::new(&original.result()).and_then(|stream| stream.socket_state()) {
            let session = session(gate.runtime, fd);
            if !session.was_used.get() {
                session.database.set(Some(0));
            }
            redis::note_connect(gate.runtime, Kind::Exchange.at(fd as u64));
        }
        Some(result)
    }

    fn send(&self, gate: &mut Gate, fd: RawFd, bytes: &[u8]) -> Option<Result<()>> {
        let name = resp::command(bytes).or_else(|| resp::inline_transaction_command(bytes))?;
        Some(send_command(gate, fd, name, bytes))
    }

    fn received(&self, gate: &Gate, fd: RawFd, bytes: Option<&[u8]>) {
        let session = session(gate.runtime, fd);
        let count = bytes.map_or(usize::MAX, |bytes| session.replies.borrow_mut().count(bytes));
        session.owed.update(|owed| owed.saturating_sub(count));
        if let Some(id) = gate.runtime.connections().own(Kind::Exchange.at(fd as u64)).filter(|_| !session.is_open()) {
            gate.set_transaction(id, None);
        }
    }

    fn stopped(&self, runtime: &Runtime, fd: RawFd, since: Moment) -> Option<bool> {
        let (session, key) = (session(runtime, fd), Kind::Exchange.at(fd as u64));
        let is_open = session.is_open();
        // The end of a task rolls back by itself, and logs that.
        if is_open && since != Moment::START_OF_TASK {
            session.hang_up();
            runtime.connections().review(key);
        }
        (is_open || session.is_counted.get()).then_some(is_open)
    }

    /// A pipeline that fails on one node never reads the other nodes' replies.
    fn failed(&self, gate: &Gate) {
        let connections = gate.runtime.connections();
        let held = connections.held().into_iter().filter_map(|id| connections.key(id));
        for key in held.filter(|key| key.is(Kind::Exchange)) {
            let session = session(gate.runtime, key.address() as RawFd);
            if session.owed.get() > 0 {
                session.hang_up();
                connections.review(key);
            }
        }
    }
}

/// What keeps a connection with one task: a MULTI, or replies that are still to come.
#[derive(Default)]
struct Session {
    fd: RawFd,
    identity: Identity,
    is_in_multi: Cell<bool>,
    /// Counted for Predis only, whose way of reading is known. A pipeline waits on other nodes between them.
    owed: Cell<usize>,
    is_counted: Cell<bool>,
    replies: RefCell<Counter>,
    /// After a SUBSCRIBE, one task may read what others ask for.
    has_subscribed: Cell<bool>,
    was_used: Cell<bool>,
    /// Not known of a connection that was made before there were tasks.
    database: Cell<Option<i64>>,
}

impl Session {
    /// The server discards what was queued. Returns whether there was a MULTI.
    fn hang_up(&self) -> bool {
        descriptors::hang_up(self.fd);
        self.owed.set(0);
        self.is_in_multi.take()
    }
}

impl Transaction for Session {
    fn is_open(&self) -> bool {
        descriptors::identity(self.fd) == self.identity && (self.is_in_multi.get() || self.owed.get() > 0)
    }

    fn ends_with_its_replies(&self) -> bool {
        !self.is_in_multi.get()
    }

    fn roll_back(&self, _: &Held) -> Result<bool> {
        Ok(self.hang_up())
    }
}

fn session(runtime: &Runtime, fd: RawFd) -> Rc<Session> {
    runtime.connections().with_session(Kind::Exchange.at(fd as u64), |session: &mut Rc<Session>| {
        let identity = descriptors::identity(fd);
        if (session.fd, session.identity) != (fd, identity) {
            *session = Rc::new(Session { fd, identity, ..Session::default() });
        }
        session.clone()
    })
}

fn calling_connection() -> Option<Value> {
    frames::calling_object(|class| class.starts_with(b"Predis\\") && class.ends_with(b"Connection"))
}

#[cold]
fn shake_hands(gate: &Gate, turn: Option<Turn>, session: &Session, select: Option<&[u8]>) {
    let (fd, identity) = (session.fd, session.identity);
    // Only Predis's connects are seen.
    if !session.was_used.replace(true) && calling_connection().is_none() {
        redis::note_connect(gate.runtime, Kind::Exchange.at(fd as u64));
    }
    let Some(wanted) = select.map(resp::first_argument_as_number) else { return };
    let databases = (session.database.replace(wanted), wanted);
    turn.inspect(|&turn| {
        redis::note_select(gate.runtime, turn, databases, move || descriptors::identity(fd) == identity)
    });
}

fn send_command(gate: &mut Gate, fd: RawFd, name: &[u8], bytes: &[u8]) -> Result<()> {
    let is_any = |names: &[&str]| names.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes()));
    let step = match () {
        // Nobody's command may slip in before the client has logged in and chosen its database.
        () if is_any(&["AUTH", "HELLO", "SELECT", "CLIENT"]) => Step::Handshake,
        () if is_any(&["SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE", "MONITOR"]) => Step::OneWay,
        () => Step::Compose,
    };
    let session = session(gate.runtime, fd);
    let turn = gate.take(Kind::Exchange.at(fd as u64), step)?;
    if step == Step::Handshake {
        shake_hands(gate, turn, &session, is_any(&["SELECT"]).then_some(bytes));
    } else {
        session.was_used.set(true);
        redis::note_command(Kind::Exchange.at(fd as u64));
    }
    let Some(turn) = turn.filter(|_| gate.has_hooks) else { return Ok(()) };
    if !gate.runtime.connections().has_transaction(turn.id) {
        // A cancelled call may have left these half way.
        session.owed.set(0);
        session.is_in_multi.set(false);
        session.replies.take();
    }
    session.has_subscribed.update(|before| before || step == Step::OneWay);
    session.is_counted.set(!session.has_subscribed.get() && calling_connection().is_some());
    if session.is_counted.get() {
        session.owed.update(|owed| owed + Counter::default().count(bytes));
    }
    if is_any(&["EXEC", "DISCARD", "UNWATCH", "RESET"]) || bytes.ends_with(b"*1\r\n$4\r\nEXEC\r\n") {
        session.is_in_multi.set(false);
    } else if is_any(&["MULTI", "WATCH"]) {
        session.is_in_multi.set(true);
    }
    gate.set_transaction(turn.id, session.is_open().then_some(session));
    Ok(())
}
