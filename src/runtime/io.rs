//! Waiting for descriptors and streams.

use std::os::fd::RawFd;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Runtime, blocking, errors, state};
use crate::{
    reactor::{
        Identity,
        descriptor::{self, READABLE},
    },
    sched::{Kind, ListId, Nanos, Reason, Wake},
    zend::{
        Result,
        class::Entry,
        error,
        stream::{Change, Descriptor, Endpoint, Stream, layers},
    },
};

/// A descriptor, and the events that are wanted from it.
#[derive(Clone, Copy)]
pub struct Interest {
    pub fd: RawFd,
    pub identity: Identity,
    pub events: u32,
}

impl Interest {
    /// For a stream that is only watched for a close.
    pub const CLOSE_ONLY: Self = Self { fd: -1, identity: Identity::Unknown, events: 0 };

    pub fn reason(self) -> Reason {
        if self.events & READABLE != 0 { Reason::Readable(self.fd) } else { Reason::Writable(self.fd) }
    }

    /// `None` for what is always ready. Throws for what cannot be waited on.
    #[inline]
    pub fn of(endpoint: &Endpoint, events: u32) -> Result<Option<Self>> {
        let (descriptor, buffered) = inspect(endpoint)?;
        let (fd, identity) = match (descriptor, endpoint.as_stream()) {
            _ if events & READABLE != 0 && buffered > 0 => return Ok(None),
            (Descriptor::InMemory, _) => return Ok(None),
            (Descriptor::Own(fd), Some(stream)) => (fd, Identity::Resource(stream.number())),
            (Descriptor::Own(fd) | Descriptor::Lent(fd), _) => (fd, Identity::Unknown),
            (Descriptor::Missing, _) => {
                let problem =
                    "Cannot wait on this stream, because it has no descriptor. A user's wrapper needs stream_cast()";
                return Err(error::raise(Entry::value_error(), problem));
            }
        };
        Ok(Some(Self { fd, identity, events }))
    }
}

/// The endpoint's descriptor, and how many bytes can be read without it.
#[inline(always)]
pub fn inspect(endpoint: &Endpoint) -> Result<(Descriptor, usize)> {
    match endpoint.as_stream() {
        Some(stream) if !stream.is_socket() && layers::is_wrapped(stream) => layers::descriptor_behind(stream),
        stream => Ok((endpoint.descriptor()?, stream.map_or(0, Stream::buffered))),
    }
}

/// The descriptor and the waiters of each stream that has had any, by its address, which later streams reuse.
#[derive(Default)]
pub(super) struct WatchedStreams(FxHashMap<usize, (RawFd, ListId)>);

fn stream_changed(address: usize, change: Change) {
    let Some(runtime) = Runtime::existing() else { return };
    let state = &mut *runtime.state();
    let Some(&(fd, waiters)) = state.streams.0.get(&address) else { return };
    match change {
        Change::Read => state.core.wake_some(waiters, |events| (events & READABLE != 0).then_some(Wake::Retry)),
        Change::Closing => {
            state.core.wake_all(waiters, Wake::Closed);
            state.core.destroy_list(waiters);
            state.streams.0.remove(&address);
            state.reactor.forget(&mut state.core, fd);
        }
    }
}

pub fn socket_is_closing(socket: &Endpoint) {
    stream_changed(socket.address(), Change::Closing);
}

/// What the loop's latest poll reported for the descriptor, unless that has been taken already.
pub fn latest_events(runtime: &Runtime, fd: RawFd) -> u32 {
    runtime.state().reactor.take_events(fd)
}

#[inline(always)]
pub fn is_armed(runtime: &Runtime, interest: Interest) -> bool {
    runtime.state().reactor.is_armed(interest.fd, interest.identity, interest.events)
}

/// Call before a descriptor closes. It may be closing under the runtime's own hands, which needs no notice.
pub fn forget_descriptor(runtime: &Runtime, fd: RawFd) {
    if let Some(mut state) = state::try_borrow(runtime) {
        let state = &mut *state;
        state.reactor.forget(&mut state.core, fd);
    }
}

/// Whether a task is parked until the descriptor is readable.
pub fn has_reader(runtime: &Runtime, fd: RawFd) -> bool {
    let state = runtime.state();
    state.reactor.waiters(fd).is_some_and(|list| state.core.members(list).any(|(_, events)| events & READABLE != 0))
}

/// Wakes a list from a libc hook, unless that runs under the runtime's own hands.
pub fn nudge(runtime: &Runtime, list: ListId) {
    state::try_borrow(runtime).into_iter().for_each(|mut state| state.core.wake_all(list, Wake::Retry));
}

/// Parks until a descriptor may be ready, or one of `also` is woken. [`Wake::Retry`] means: look again.
pub fn wait_descriptors(
    runtime: &Runtime,
    reason: Reason,
    interests: &[Interest],
    deadline: Option<Nanos>,
    also: &[(ListId, u32)],
) -> Result<Wake> {
    if runtime.pins.get() > 0 && runtime.must_block() {
        return blocking::block(runtime, interests, deadline);
    }
    let mut lists = SmallVec::<[_; 4]>::from_slice(also);
    for &interest in interests {
        match arm(runtime, interest)? {
            Some(list) => lists.push((list, interest.events)),
            None => return Ok(Wake::Events(interest.events)),
        }
    }
    runtime.wait_in_all(reason, deadline, &lists)
}

/// [`wait_descriptors`] for one.
#[inline(never)]
pub fn wait_descriptor(runtime: &Runtime, interest: Interest, deadline: Option<Nanos>) -> Result<Wake> {
    if runtime.pins.get() > 0 && runtime.must_block() {
        return blocking::block(runtime, &[interest], deadline);
    }
    let Some(list) = arm(runtime, interest)? else { return Ok(Wake::Events(interest.events)) };
    runtime.wait(interest.reason(), deadline, &[(list, interest.events)])
}

/// Gives the list to park in, or `None` for a descriptor that is always ready.
#[inline(always)]
fn arm(runtime: &Runtime, interest: Interest) -> Result<Option<ListId>> {
    let armed = {
        let state = &mut *runtime.state();
        state.reactor.arm(&mut state.core, interest.fd, interest.identity, interest.events)
    };
    armed.map_err(|error| errors::system("wait for a descriptor", &error))
}

/// Gives the list that is woken when the stream is read from or closed.
#[inline(always)]
fn watch(runtime: &Runtime, endpoint: &Endpoint, fd: RawFd) -> ListId {
    endpoint.watch(stream_changed);
    let state = &mut *runtime.state();
    let entry = state.streams.0.entry(endpoint.address()).or_insert_with(|| (fd, state.core.create_list()));
    if fd >= 0 || state.core.is_empty(entry.1) {
        entry.0 = fd;
    }
    entry.1
}

#[inline(always)]
fn unwatch(runtime: &Runtime, endpoint: &Endpoint, waiters: ListId) {
    if endpoint.is_open() && runtime.state().core.is_empty(waiters) {
        endpoint.unwatch();
    }
}

/// Like [`wait_descriptors`], and also ends when one of the streams is read from or closed.
pub fn wait_endpoints(
    runtime: &Runtime,
    reason: Reason,
    watched: &[(&Endpoint, Interest)],
    deadline: Option<Nanos>,
) -> Result<Wake> {
    let lists: Vec<_> = watched.iter().map(|(endpoint, it)| (watch(runtime, endpoint, it.fd), it.events)).collect();
    let interests: Vec<_> = watched.iter().map(|&(_, interest)| interest).filter(|it| it.events != 0).collect();
    let exchanges = interests.iter().map(|interest| Kind::Exchange.at(interest.fd as u64));
    let unanswered: Vec<_> = exchanges.filter_map(|key| runtime.connections().awaiting_reply(key)).collect();
    let wait = || wait_descriptors(runtime, reason, &interests, deadline, &lists);
    let wake = if unanswered.is_empty() { wait() } else { runtime.connections().wait_for_replies(&unanswered, wait) };
    watched.iter().zip(lists).for_each(|((endpoint, _), (waiters, _))| unwatch(runtime, endpoint, waiters));
    wake
}

/// [`wait_endpoints`] for one.
#[inline(always)]
fn wait_endpoint(runtime: &Runtime, endpoint: &Endpoint, interest: Interest, deadline: Option<Nanos>) -> Result<Wake> {
    if runtime.connections().holds_any() {
        return wait_endpoints(runtime, interest.reason(), &[(endpoint, interest)], deadline);
    }
    let Some(ready) = arm(runtime, interest)? else { return Ok(Wake::Events(interest.events)) };
    let changed = watch(runtime, endpoint, interest.fd);
    let wake = runtime.wait(interest.reason(), deadline, &[(changed, interest.events), (ready, interest.events)]);
    unwatch(runtime, endpoint, changed);
    wake
}

/// Returns false if the deadline comes first.
pub fn wait_ready(runtime: &Runtime, endpoint: &Endpoint, events: u32, deadline: Option<Nanos>) -> Result<bool> {
    runtime.checkpoint()?;
    let mut wake = Wake::Retry;
    loop {
        if wake == Wake::Closed || !endpoint.is_open() {
            return Err(errors::closed("The stream was closed while the task waited for it"));
        }
        if let Wake::Events(_) = wake {
            return Ok(true);
        }
        let Some(interest) = Interest::of(endpoint, events)? else { return Ok(true) };
        // A reader that has waited here before will probably wait again, and the poll tells if not.
        let is_late = wake == Wake::TimedOut;
        if (is_late || events != READABLE || !is_armed(runtime, interest))
            && descriptor::is_ready(interest.fd, events).map_err(errors::cannot_poll)?
        {
            return Ok(true);
        }
        wake = match () {
            () if is_late => return Ok(false),
            () if runtime.must_block() => blocking::block(runtime, &[interest], deadline)?,
            () if interest.identity == Identity::Unknown => {
                wait_through_wrappers(runtime, vec![(endpoint.clone(), interest)], deadline)?
            }
            () => wait_endpoint(runtime, endpoint, interest, deadline)?,
        };
    }
}

/// Waits for the first endpoint. If that is a user's wrapper, the streams behind it are watched too.
pub(super) fn wait_through_wrappers(
    runtime: &Runtime,
    mut watched: Vec<(Endpoint, Interest)>,
    deadline: Option<Nanos>,
) -> Result<Wake> {
    let interest = watched[0].1;
    let behind = watched[0].0.as_stream().map(layers::streams_behind).transpose()?;
    watched.extend(behind.into_iter().flatten().map(|inner| (Endpoint::Stream(inner), interest)));
    if !watched.iter().all(|(endpoint, _)| endpoint.is_open()) {
        return Ok(Wake::Closed);
    }
    let watched: SmallVec<[_; 2]> = watched.iter().map(|(endpoint, interest)| (endpoint, *interest)).collect();
    wait_endpoints(runtime, interest.reason(), &watched, deadline)
}
