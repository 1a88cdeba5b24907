//! `stream_select()` and `socket_select()`. They wait before the call and not inside it.

use std::os::fd::RawFd;

use rustc_hash::FxHashMap;

use super::sharing::Shared;
use crate::{
    hooks::{descriptors, gate::Gate, setup::Gates},
    reactor::{
        Identity,
        descriptor::{self, BROKEN, READABLE, URGENT, WRITABLE},
    },
    runtime::{Interest, blocking, errors, inspect, io, span},
    sched::{Kind, Nanos, Reason, Step, Wake},
    zend::{
        Array, Call, Result, Value,
        intercept::Original,
        stream::{Descriptor, Endpoint},
    },
};

const EVENTS_BY_ARGUMENT: [u32; 3] = [READABLE, WRITABLE, URGENT];

pub fn gate(gates: &mut Gates) {
    gates.add_named("stream_select", |gate: &mut Gate, call: &Call, original: &Original| {
        select(gate, call, original, |value| value.as_resource().is_some())
    });
    gates.add_named("socket_select", |gate: &mut Gate, call: &Call, original: &Original| {
        select(gate, call, original, |value| value.as_object().is_some())
    });
}

struct Member {
    argument: usize,
    key: Value,
    value: Value,
    endpoint: Endpoint,
}

/// `None` if PHP will refuse any of them.
fn members(call: &Call, has_right_type: fn(&Value) -> bool) -> Option<Vec<Member>> {
    let mut members = Vec::new();
    for argument in (0..3).filter(|&argument| !call.value(argument).is_null()) {
        for (key, value) in call.value(argument).entries()? {
            let endpoint = Endpoint::new(&value).filter(|_| has_right_type(&value))?;
            members.push(Member { argument, key, value, endpoint });
        }
    }
    Some(members)
}

/// `None` if PHP will refuse it.
fn timeout(call: &Call) -> Result<Option<Option<Nanos>>> {
    Ok(match (call.optional(3, Call::int)?, call.optional(4, Call::int)?.unwrap_or(0)) {
        (None, 0) => Some(None),
        (Some(seconds @ 0..), microseconds @ 0..) => Some(span(seconds as f64 + microseconds as f64 / 1e6)),
        _ => None,
    })
}

/// What one look at all members found.
#[derive(Default)]
struct Look {
    /// Indexes of members.
    ready: Vec<usize>,
    watched: Vec<(usize, Interest)>,
    highest: Option<RawFd>,
}

fn look(members: &[Member]) -> Result<Look> {
    let mut look = Look::default();
    for (index, member) in members.iter().enumerate() {
        if !member.endpoint.is_open() {
            return Err(errors::closed("The stream was closed while the task waited for it"));
        }
        let (fd, identity) = match (inspect(&member.endpoint)?.0, member.endpoint.as_stream()) {
            (Descriptor::Own(fd), Some(stream)) => (fd, Identity::Resource(stream.number())),
            (Descriptor::Own(fd) | Descriptor::Lent(fd), _) => (fd, Identity::Unknown),
            (Descriptor::InMemory | Descriptor::Missing, _) => continue,
        };
        look.highest = look.highest.max(Some(fd));
        let events = EVENTS_BY_ARGUMENT[member.argument];
        // Only stream_select() counts the bytes in PHP's buffer.
        let is_buffered =
            member.value.as_resource().and(member.endpoint.as_stream()).is_some_and(|it| it.buffered() > 0);
        if is_buffered && events == READABLE {
            look.ready.push(index);
        } else {
            look.watched.push((index, Interest { fd, identity, events }));
        }
    }
    if look.ready.is_empty() {
        let mut requests: Vec<_> = look.watched.iter().map(|(_, it)| descriptor::request(it.fd, it.events)).collect();
        descriptor::look(&mut requests).map_err(errors::cannot_poll)?;
        let counts = |events| if events == URGENT { URGENT } else { events | BROKEN };
        let ready =
            look.watched.iter().zip(requests).filter(|((_, it), seen)| seen.revents as u32 & counts(it.events) != 0);
        look.ready = ready.map(|((index, _), _)| *index).collect();
    }
    Ok(look)
}

fn wait(gate: &Gate, members: &[Member], span: Option<Nanos>) -> Result<Look> {
    gate.runtime.checkpoint()?;
    let (deadline, mut is_late) = (gate.runtime.deadline(span), span == Some(0));
    loop {
        let look = look(members)?;
        if is_late || !look.ready.is_empty() || look.watched.is_empty() {
            return Ok(look);
        }
        // A descriptor has one registration, for all that is wanted from it.
        let mut wanted = FxHashMap::<RawFd, u32>::default();
        look.watched.iter().for_each(|(_, it)| *wanted.entry(it.fd).or_default() |= it.events);
        let merged =
            |&(index, it): &(usize, Interest)| (&members[index].endpoint, Interest { events: wanted[&it.fd], ..it });
        let watched: Vec<_> = look.watched.iter().map(merged).collect();
        let wait = || io::wait_endpoints(gate.runtime, Reason::Descriptors, &watched, deadline);
        is_late = gate.wait(|| blocking::unasked(gate.runtime, wait))? == Wake::TimedOut;
    }
}

/// The replies that a cancelled select was waiting for must not reach the next caller.
#[cold]
fn drop_replies(gate: &Gate, members: &[Member]) {
    let sockets = members.iter().filter_map(|member| member.endpoint.socket_state());
    let is_unanswered = |&(fd, is_blocking): &(RawFd, bool)| {
        is_blocking && gate.runtime.connections().awaiting_reply(Kind::Exchange.at(fd as u64)).is_some()
    };
    sockets
        .filter(is_unanswered)
        .filter(|_| !gate.runtime.is_parents_task())
        .for_each(|(fd, _)| descriptors::hang_up(fd));
}

/// A task that selects may be between the parts of a message or of its reply, so it keeps the turns that it needs.
/// Gives the sockets on which it has read part of a reply.
fn keep_turns(gate: &mut Gate, members: &[Member]) -> Result<Vec<RawFd>> {
    let mut watched = Vec::new();
    for Member { argument, endpoint, .. } in members {
        let events = EVENTS_BY_ARGUMENT[*argument];
        if let Some((fd, _)) = endpoint.socket_state().filter(|&(fd, _)| events != URGENT && descriptors::is_client(fd))
        {
            watched.extend(Shared { endpoint, fd }.keep_exchange(gate, events == READABLE)?.then_some(fd));
        }
        let side = Kind::Writing.at(endpoint.turn_address());
        if events == WRITABLE && endpoint.is_open() && gate.runtime.connections().anothers(side).is_none() {
            gate.take(side, Step::Configure)?;
        }
    }
    Ok(watched)
}

fn select(gate: &mut Gate, call: &Call, original: &Original, has_right_type: fn(&Value) -> bool) -> Result<()> {
    if !gate.has_hooks || !gate.runtime.handles_waits() || !(4..=5).contains(&call.count()) {
        return original.call();
    }
    let Some(span) = timeout(call)? else { return original.call() };
    (3..call.count()).for_each(|argument| original.replace_argument(argument, 0_i64.into()));
    let Some(members) = members(call, has_right_type) else { return original.call() };
    let watched = keep_turns(gate, &members)?;
    watched.iter().for_each(|&fd| Shared::set_watched(gate, fd, true));
    let look = wait(gate, &members, span);
    watched.iter().for_each(|&fd| Shared::set_watched(gate, fd, false));
    let look = look.inspect_err(|_| drop_replies(gate, &members))?;
    // PHP's own gives PHP's own results and warnings, but only for low descriptors.
    if look.highest.is_none_or(|highest| (highest as usize) < libc::FD_SETSIZE) {
        return original.call();
    }
    for argument in (0..3).filter(|&argument| !call.value(argument).is_null()) {
        let mut ready = Array::default();
        let members = look.ready.iter().map(|&index| &members[index]);
        members.filter(|member| member.argument == argument).for_each(|member| ready.set(&member.key, &member.value));
        call.assign(argument, ready.into())?;
    }
    original.set_result(look.ready.len());
    Ok(())
}
