//! The record of one call that is inside a gate, through which its libc waits find the gate.

use std::{cell::Cell, mem::ManuallyDrop, os::fd::RawFd};

use slotmap::{Key as _, KeyData};

use super::{
    grace::{Grace, StopQuery},
    query_cancel::{Query, QueryCancel},
    sql::Link,
};
use crate::{
    runtime::Runtime,
    sched::{ConnectionId, ListId, Nanos},
    zend::{Result, Value, error, frames::Innermost, stream::Stream, unwind},
};

/// What becomes of the socket that a call was waiting on when it is cancelled.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum OnCancel {
    /// One that the program connected may have a reply on its way, and is shut down. Others stay usable.
    #[default]
    HangUp,
    /// The library closes what it must.
    Leave,
}

/// What the gated function itself keeps across its waits.
#[derive(Clone, Copy, Default)]
pub enum Footing {
    /// Only what its turns protect.
    #[default]
    Parks,
    /// Globals too, which `engine_state` finds from its frame.
    HasGlobals,
    /// Something that other tasks could disturb. Its waits block, and obey deadlines.
    Blocks,
}

pub type PostponePoll<'a> = &'a dyn Fn(&[libc::pollfd], Option<Nanos>);

/// What a gate tells the waits of its call.
#[derive(Default)]
pub struct Plan<'a> {
    pub on_cancel: OnCancel,
    pub footing: Footing,
    /// The object that the call works on. Closing a stream that it holds ends the call first.
    pub subject: Option<&'a Value>,
    /// Gets the subject just before its socket is hung up.
    pub stop_request: Option<fn(&Value)>,
    /// Runs when the call is cut, before the library sees its wait fail. It must not wait or run PHP code.
    pub when_cut: Option<&'a dyn Fn()>,
    /// With this, a cancellation stops the query on the server, and does not cut the call.
    pub query: Option<&'a dyn Fn() -> Option<Query>>,
    /// Socket streams that the call uses, and that were blocking when it began.
    pub blocking_streams: &'a [Stream],
    /// Waking this list ends a `poll()` early.
    pub wakers: Option<ListId>,
    /// Is told what a `poll()` would have waited for. That returns at once, so the gate can wait outside the library.
    pub postpone_poll: Option<PostponePoll<'a>>,
    /// With this, the end of the request lets the call finish within the grace period, and so keeps its connection.
    pub stop_query: Option<StopQuery<'a>>,
    /// For a call with no `query`, the connection whose query is stopped if the call is cut at its limit.
    pub link: Option<&'a dyn Link>,
    /// Makes the call block, and cuts it at this limit.
    pub grace: Option<Grace>,
}

/// A call that has been cut short. All its I/O fails from here on, until it returns to its gate.
pub struct Abort {
    pub exception: Value,
    pub hung_up: Option<RawFd>,
    pub failures: Cell<u32>,
    pub _silence: error::Silence,
}

/// A call that is let finish though its task is being unwound. The exception stays pending, so no PHP code runs.
pub struct Reprieve {
    pub exception: Value,
    pub _silence: error::Silence,
}

/// Lives on the stack of the task that makes the call, beneath every wait that can see it.
pub struct ActiveCall<'a> {
    pub plan: &'a Plan<'a>,
    pub turns: &'a [ConnectionId],
    frame: Innermost,
    pub abort: std::cell::OnceCell<Abort>,
    pub reprieve: std::cell::OnceCell<Reprieve>,
    pub cancel: std::cell::OnceCell<Box<QueryCancel>>,
    pub grace: Cell<Option<Grace>>,
    pub parked_on: Cell<Option<RawFd>>,
    pub has_closed_descriptor: Cell<bool>,
    /// The socket of the last transfer, if that sent something.
    pub just_sent_on: Cell<Option<RawFd>>,
    pub encrypted_transfers: Cell<u32>,
    /// The mutexes that its library holds now, where a client counts them. With any, its waits block.
    pub locks: Cell<u32>,
}

/// What happened inside a gate.
#[derive(Clone, Copy, Default)]
pub struct Report {
    pub was_aborted: bool,
    /// It was cancelled, and its connection is as usable as before.
    pub was_stopped: bool,
    pub hung_up: Option<RawFd>,
    pub has_closed_descriptor: bool,
}

/// Runs `body` with its libc waits parking the task.
#[inline(always)]
pub fn run(
    runtime: &Runtime,
    turns: &[ConnectionId],
    plan: Plan,
    body: impl FnOnce() -> Result<()>,
) -> (Result<()>, Report) {
    // It owns nothing but what `end_interrupted` takes.
    let mut active = ManuallyDrop::new(ActiveCall {
        grace: Cell::new(plan.grace),
        reprieve: Default::default(),
        cancel: Default::default(),
        plan: &plan,
        turns,
        frame: Innermost::now(),
        abort: Default::default(),
        parked_on: Cell::default(),
        just_sent_on: Cell::default(),
        encrypted_transfers: Cell::default(),
        locks: Cell::default(),
        has_closed_descriptor: Cell::default(),
    });
    let key = runtime.open_calls.borrow_mut().insert_with(|| (&raw const *active).cast());
    let outer = runtime.gate.replace(key.data().as_ffi());
    let result = body();
    let was_stopped = active.cancel.get().is_some_and(|cancel| cancel.finish(runtime, &active));
    runtime.gate.set(outer);
    runtime.open_calls.borrow_mut().vacate(key);

    let report = Report { has_closed_descriptor: active.has_closed_descriptor.get(), ..Report::default() };
    if active.abort.get().is_none() && active.reprieve.get().is_none() && active.cancel.get().is_none() {
        return (result, report);
    }
    end_interrupted(&mut active, result, Report { was_stopped, ..report })
}

#[cold]
#[inline(never)]
fn end_interrupted(active: &mut ActiveCall, result: Result<()>, report: Report) -> (Result<()>, Report) {
    let (abort, reprieve, cancel) = (active.abort.take(), active.reprieve.take(), active.cancel.take());
    let was_aborted = abort.is_some() || (cancel.is_some() && !report.was_stopped);
    let report = Report { was_aborted, hung_up: abort.as_ref().and_then(|it| it.hung_up), ..report };
    // Each silence restores what it found, so the later one ends first.
    let abort = abort.map(|abort| abort.exception);
    let cancellation = cancel.map(|cancel| cancel.into_exception()).filter(|_| !unwind::is_exiting());
    let exception = reprieve.map(|reprieve| reprieve.exception).or(abort).or(cancellation);
    let result = if was_aborted || report.was_stopped { Err(unwind::Thrown) } else { result };
    (exception.map_or(result, |exception| Err(rethrow(exception))), report)
}

/// Clients throw errors of their own about the lost connection, over ours.
#[cold]
fn rethrow(exception: Value) -> unwind::Thrown {
    if unwind::is_bailing() {
        return unwind::Thrown;
    }
    let pending = unwind::take_exception();
    drop(pending);
    error::throw(exception)
}

/// Lends the call that the running libc call is part of, if the gated function made that itself. `body` may park.
#[inline(always)]
pub fn with_innermost<T>(runtime: &Runtime, body: impl FnOnce(&ActiveCall) -> Option<T>) -> Option<T> {
    let key = Some(runtime.gate.get()).filter(|&key| key != 0)?;
    let active = *runtime.open_calls.try_borrow().ok()?.get(KeyData::from_ffi(key).into())?;
    // SAFETY: a call is listed only while `run` is on its stack. If it has the running frame, that stack is this one,
    // so `run` cannot return before `body` does.
    let active = unsafe { &*active.cast::<ActiveCall>() };
    if active.frame == Innermost::now() { body(active) } else { None }
}

/// Whether the running code is part of a gated call that has been cut short.
pub fn is_cut() -> bool {
    Runtime::on_this_thread().and_then(|runtime| with_innermost(runtime, |call| call.abort.get().map(drop))).is_some()
}

/// Looks at the calls under way in all tasks. `pick` must not run PHP code.
pub fn collect<T>(pick: impl Fn(&ActiveCall) -> Option<T>) -> Vec<T> {
    let Some(open) = Runtime::existing().map(|runtime| runtime.open_calls.borrow()) else { return Vec::new() };
    // SAFETY: a call is listed only while it is alive, and the borrow keeps `run` from returning meanwhile.
    open.values().filter_map(|&active| pick(unsafe { &*active.cast() })).collect()
}

/// For I/O that is no part of the gated call that happens to cause it, and must neither park nor fail with it.
#[inline]
pub fn outside_gates(body: &mut dyn FnMut()) {
    let outer = Runtime::existing().map(|runtime| (runtime, runtime.gate.take()));
    body();
    outer.inspect(|&(runtime, gate)| runtime.gate.set(gate));
}

pub fn free() {
    Runtime::existing().inspect(|runtime| drop(runtime.open_calls.take()));
}
