//! The record of one call that is inside a gate, through which its libc waits find the gate.

use std::{
    cell::{Cell, RefCell},
    os::fd::RawFd,
};

use slotmap::{DefaultKey, Key as _, KeyData, SlotMap};

use crate::{
    runtime::{Runtime, turns::Key},
    sched::ListId,
    zend::{Result, Value, clients::Postgres, error, frames::Innermost, stream::Stream, unwind},
};

/// What becomes of the connection that a call was waiting on when it is cut short.
#[derive(Clone, Copy, Default)]
pub enum OnAbort {
    /// One that the program connected may have a reply on its way, and is closed. Others stay usable.
    #[default]
    HangUpClient,
    /// And the server is asked to stop.
    HangUpPostgres(Postgres),
    /// The library closes what it must.
    Leave,
}

#[derive(Default)]
pub struct Plan<'a> {
    pub on_abort: OnAbort,
    /// Socket streams that the call uses, and that were blocking when it began.
    pub blocking_streams: &'a [Stream],
    /// Waking this list ends a `poll()` early.
    pub bell: Option<ListId>,
    /// A curl handle, whose files must stay open.
    pub transfer: Option<&'a Value>,
    pub before_park: Option<&'a dyn Fn()>,
}

/// A call that has been cut short. All its I/O fails from here on, until it returns to its gate.
pub struct Abort {
    pub exception: Value,
    pub hung_up: Option<RawFd>,
    pub failures: Cell<u32>,
    pub _silence: error::Silence,
}

pub struct Passage<'a> {
    pub plan: Plan<'a>,
    pub turns: &'a [Key],
    call: Innermost,
    pub abort: std::cell::OnceCell<Abort>,
    pub parked_on: Cell<Option<RawFd>>,
    pub has_closed_descriptor: Cell<bool>,
    /// The socket of the last transfer, if that sent something.
    pub just_sent_on: Cell<Option<RawFd>>,
}

/// What happened inside a gate.
#[derive(Clone, Copy, Default)]
pub struct Report {
    pub was_aborted: bool,
    pub hung_up: Option<RawFd>,
    pub has_closed_descriptor: bool,
}

thread_local! {
    /// `Runtime::gate` holds a key and not an address, since a user's Fiber can leave gates out of order.
    static OPEN: RefCell<SlotMap<DefaultKey, *const Passage<'static>>> = RefCell::default();
}

/// Runs `body` with its libc waits parking the task.
#[inline]
pub fn run(runtime: &Runtime, turns: &[Key], plan: Plan, body: impl FnOnce() -> Result<()>) -> (Result<()>, Report) {
    let passage = Passage {
        plan,
        turns,
        call: Innermost::now(),
        abort: Default::default(),
        parked_on: Cell::default(),
        just_sent_on: Cell::default(),
        has_closed_descriptor: Cell::default(),
    };
    let key = OPEN.with_borrow_mut(|open| open.insert((&raw const passage).cast()));
    let outer = runtime.gate.replace(key.data().as_ffi());
    let result = body();
    runtime.gate.set(outer);
    OPEN.with_borrow_mut(|open| open.remove(key));

    let report = Report { has_closed_descriptor: passage.has_closed_descriptor.get(), ..Report::default() };
    match passage.abort.into_inner() {
        None => (result, report),
        Some(abort) => {
            let report = Report { was_aborted: true, hung_up: abort.hung_up, ..report };
            (Err(rethrow(abort)), report)
        }
    }
}

/// Clients throw errors of their own about the lost connection, over ours.
#[cold]
fn rethrow(abort: Abort) -> unwind::Thrown {
    if unwind::is_bailing() {
        return unwind::Thrown;
    }
    let pending = unwind::take_exception();
    drop(pending);
    error::throw(abort.exception)
}

/// The gate that the running libc call was made from, if it was made by the gated function itself.
#[inline]
pub fn innermost(runtime: &Runtime) -> Option<&Passage<'_>> {
    let key = Some(runtime.gate.get()).filter(|&key| key != 0)?;
    let passage = OPEN.with(|open| open.try_borrow().ok()?.get(KeyData::from_ffi(key).into()).copied())?;
    // SAFETY: a passage is listed only while `run` is on its stack, and this one is beneath the caller.
    Some(unsafe { &*passage.cast::<Passage>() }).filter(|passage| passage.call == Innermost::now())
}

/// Looks at the calls under way in all tasks. `pick` must not run PHP code.
pub fn collect<T>(pick: impl Fn(&Passage) -> Option<T>) -> Vec<T> {
    // SAFETY: as above, and no task runs meanwhile.
    OPEN.with_borrow(|open| open.values().filter_map(|&passage| pick(unsafe { &*passage })).collect())
}

/// For I/O that is no part of the gated call that happens to cause it, and must neither park nor fail with it.
pub fn outside_gates(body: &mut dyn FnMut()) {
    let outer = Runtime::existing().map(|runtime| (runtime, runtime.gate.take()));
    body();
    outer.inspect(|&(runtime, gate)| runtime.gate.set(gate));
}

pub fn free() {
    OPEN.take();
}
