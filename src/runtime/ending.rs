//! How tasks end when the request does: normally, by `exit()` or by a fatal error.

use std::{cell::Cell, ops::Range, sync::atomic::Ordering::Relaxed};

use super::{
    RUNTIME, RUNTIME_COUNT, Runtime, SPARE, THREADS_RUNTIME, atomic, conclusion, errors, failure, handle::Outcome,
    observers, races, settings, stall::Watchdog,
};
use crate::{
    reactor::clock,
    sched::{Nanos, State, TaskId, Wake},
    zend::{Result, Thrown, Value, error, request, unwind},
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    Exit,
    Bailout,
}

/// How far the request has come in ending.
#[derive(Default)]
pub(super) struct Ending {
    /// Whether our shutdown function is registered.
    is_prepared: bool,
    shutdown_position: u32,
    /// What a task ran into, on its way to the driver.
    cause: Option<Cause>,
    has_stopped_tasks: bool,
    has_been_cut_short: bool,
    has_seen_bailout: bool,
    is_unwinding: bool,
    /// When the first of the tasks that are being unwound asked for its grace period, on the real clock.
    grace_began: Option<Nanos>,
}

thread_local! {
    /// Outside the runtime, which a session handler or a stream wrapper may first ask for this late.
    static IS_OVER: Cell<bool> = const { Cell::new(false) };
}

/// Whether the request is past the point where tasks can run.
pub(super) fn is_over() -> bool {
    IS_OVER.get()
}

impl Ending {
    pub fn new() -> Self {
        Self { has_seen_bailout: request::has_bailed_out(), ..Self::default() }
    }

    /// Whether [`prepare`] has run, as it must before a spawn.
    #[inline]
    pub fn is_prepared(&self) -> bool {
        self.is_prepared
    }

    /// While true, a task that finishes goes back to the driver and no other runs.
    #[inline]
    pub fn is_in_progress(&self) -> bool {
        self.cause.is_some() | self.is_unwinding
    }

    /// Whether an exit or a fatal error has stopped some task without its `finally` blocks.
    pub fn has_been_cut_short(&self) -> bool {
        self.has_been_cut_short || request::has_bailed_out()
    }

    pub fn is_exiting(&self) -> bool {
        self.cause.is_some()
    }
}

/// The last shutdown function. Unwinding here lets `finally` blocks run before destructors and with output open.
fn on_shutdown() -> Result<()> {
    let runtime = Runtime::get();
    if request::shutdown_function_count() > runtime.state().ending.shutdown_position {
        return prepare(runtime);
    }
    request::with_room_to_clean_up(|| unwind_tasks(runtime, |_| true))
}

/// Ends the tasks of one request of a script that serves many.
pub fn reset(runtime: &Runtime) -> Result<()> {
    if runtime.is_in_task() {
        return Err(errors::misuse("Scheduler::reset() would stop the task that called it. Call it outside tasks"));
    }
    runtime.ensure_can_park()?;
    unwind_tasks(runtime, |_| true)?;
    failure::report_all_unobserved(runtime)?;
    // An error handler may have spawned more.
    unwind_tasks(runtime, |_| true)
}

/// Runs at RSHUTDOWN, for what the shutdown function missed.
pub fn end_request() {
    let Some(runtime) = Runtime::existing() else { return IS_OVER.set(true) };
    let steps: [fn(&Runtime) -> Result<()>; 5] = [
        |runtime| unwind_tasks(runtime, |_| true),
        conclude_driver,
        failure::report_all_unobserved,
        |runtime| unwind_tasks(runtime, |_| true),
        failure::release_handlers,
    ];
    for step in steps {
        let run = || step(runtime).map_err(|_| drop(unwind::take_exception()));
        let _ = request::with_room_to_clean_up(|| request::with_frame(run));
        unwind::take_bailout();
    }
    IS_OVER.set(true);
    let mut state = runtime.state();
    state.ending.is_prepared = false;
    let leftovers = (state.workers.take_all(), state.watchdog.take(), state.trace.take());
    drop(state);
    drop(leftovers);
}

/// Runs when PHP has freed every object.
pub fn free() {
    IS_OVER.set(false);
    let Some(runtime) = RUNTIME.take() else { return };
    THREADS_RUNTIME.set(None);
    RUNTIME_COUNT.fetch_sub(1, Relaxed);
    let mut state = std::mem::take(&mut *runtime.state());
    // PHP values that are still here point into a heap that is about to go.
    state.core.freeze(&[]);
    state.core.ids().collect::<Vec<_>>().into_iter().for_each(|id| std::mem::forget(state.core.remove(id)));
    state.connections.leak_values();
    observers::free(&mut state.identities);
    settings::free();
    std::mem::forget((std::mem::take(&mut state.around), runtime.isolation.take()));
    std::mem::forget(std::mem::take(&mut state.failures));
    SPARE.set(Some(runtime));
}

#[cold]
pub(super) fn prepare(runtime: &Runtime) -> Result<()> {
    if is_over() {
        return Err(errors::misuse("Cannot spawn a task after the request has ended"));
    }
    request::register_shutdown_function(on_shutdown)?;
    let mut state = runtime.state();
    state.ending.is_prepared = true;
    state.ending.shutdown_position = request::shutdown_function_count();
    if state.watchdog.is_none() {
        state.watchdog = Watchdog::start();
    }
    races::begin_watching(&state, runtime.driver.get());
    Ok(())
}

/// Stops every task but those in `keep`, because one of them has ended the request.
#[cold]
pub(super) fn stop_all(runtime: &Runtime, cause: Cause, keep: &[TaskId]) {
    settings::keep_for_shutdown(runtime);
    let mut state = runtime.state();
    state.core.freeze(keep);
    state.connections.loan = None;
    runtime.set_lent(false);
    (state.ending.has_stopped_tasks, state.ending.has_been_cut_short) = (true, true);
    if state.ending.cause.replace(cause).is_none() {
        runtime.pins.update(|pins| pins + 1);
    }
}

/// In the driver, goes on with the exit or bailout that a task ran into.
#[inline]
pub(super) fn carry_on(runtime: &Runtime) -> Result<()> {
    let Some(cause) = runtime.state().ending.cause.take() else { return Ok(()) };
    runtime.pins.update(|pins| pins - 1);
    observers::after_last_switch();
    Err(if cause == Cause::Exit { unwind::throw_exit(false) } else { unwind::forward_bailout() })
}

/// Before shutdown code uses the scheduler, clears away the tasks that an exit or a fatal error stopped.
#[cold]
pub(super) fn recover(runtime: &Runtime) -> Result<()> {
    let mut state = runtime.state();
    if runtime.is_in_task() || runtime.is_driving.get() || state.ending.is_in_progress() {
        return Ok(());
    }
    if request::has_bailed_out() && !std::mem::replace(&mut state.ending.has_seen_bailout, true) {
        state.core.freeze(&[runtime.driver.get()]);
        state.ending.has_stopped_tasks = true;
    }
    let has_stopped_tasks = state.ending.has_stopped_tasks;
    drop(state);
    let unwind = || unwind_tasks(runtime, |state| state == State::Frozen);
    if has_stopped_tasks { request::with_room_to_clean_up(unwind) } else { Ok(()) }
}

/// In a forked child, frees the connections that the parent's tasks were using.
#[cold]
pub(super) fn discard_parents_tasks(runtime: &Runtime) -> Result<()> {
    if runtime.is_in_task() || !runtime.can_park() {
        return Err(errors::misuse("A task of the parent process was using this connection at the fork. Open another"));
    }
    unwind_tasks(runtime, |state| state == State::Frozen)
}

pub(super) fn is_unwinding_task(runtime: &Runtime) -> bool {
    runtime.is_in_task() && runtime.state().ending.is_unwinding
}

/// While tasks are being unwound, the time for which the running one may block to leave its connections usable.
/// All periods begin together, so many tasks hold up the request no longer than one.
pub fn unwinding_period(runtime: &Runtime) -> Option<Range<Nanos>> {
    let state = &mut *runtime.state();
    let task =
        Some(state.core.payload(runtime.current.get())).filter(|it| state.ending.is_unwinding && !it.is_parents)?;
    let began = *state.ending.grace_began.get_or_insert_with(clock::now);
    Some(began..task.grace().map_or(Nanos::MAX, |grace| began.saturating_add(grace)))
}

/// What a parked task throws when it is woken to be unwound.
#[cold]
pub(super) fn resume_unwinding(runtime: &Runtime) -> Thrown {
    settings::interrupt(runtime);
    unwind::throw_exit(!request::has_failed() && !runtime.is_parents_task())
}

/// Unwinds the chosen tasks, oldest first, and logs their number.
fn unwind_tasks(runtime: &Runtime, choose: fn(State) -> bool) -> Result<()> {
    // A fatal error in the driver can leave it in the middle of a wait.
    runtime.current.set(runtime.driver.get());
    runtime.is_driving.set(false);
    if request::has_failed() {
        failure::report_all_unobserved(runtime)?;
    }
    let (mut unfinished, mut result) = (Vec::new(), Ok(()));
    runtime.state().ending.is_unwinding = true;
    runtime.pinned(|| {
        while let Some(tasks) = Some(freeze_chosen(runtime, choose)).filter(|tasks| !tasks.is_empty()) {
            for id in tasks {
                unfinished.extend(name_if_reportable(runtime, id, unfinished.len()));
                if unwind_task(runtime, id).is_err() && unwind::take_bailout() {
                    result = Err(Thrown);
                }
                drop(unwind::take_exception());
            }
        }
    });
    let mut state = runtime.state();
    (state.ending.is_unwinding, state.ending.has_stopped_tasks, state.ending.grace_began) = (false, false, None);
    drop(state);
    if let count @ 1.. = unfinished.len() {
        let names: Vec<_> = unfinished.into_iter().flatten().collect();
        let (plural, more) = (if count == 1 { "" } else { "s" }, if count > names.len() { ", ..." } else { "" });
        error::log(&format!("{count} unfinished task{plural} at the end of the request: {}{more}", names.join(", ")));
    }
    result.map_err(|Thrown| unwind::forward_bailout())
}

fn freeze_chosen(runtime: &Runtime, choose: fn(State) -> bool) -> Vec<TaskId> {
    let mut state = runtime.state();
    let core = &mut state.core;
    let (mut chosen, keep): (Vec<_>, Vec<_>) =
        core.ids().partition(|&id| id != runtime.driver.get() && core.state(id).is_some_and(choose));
    if !chosen.is_empty() {
        core.freeze(&keep);
    }
    chosen.sort_by_key(|&id| core.payload(id).serial);
    chosen
}

/// `Some` for a task that the log counts. Only the first few are named.
fn name_if_reportable(runtime: &Runtime, id: TaskId, position: usize) -> Option<Option<String>> {
    let state = runtime.state();
    let task = state.core.payload(id);
    let is_background = task.scheduler.as_ref().is_none_or(|scheduler| scheduler.is_background.get());
    let is_wrecked = task.job.is_empty() && task.context.is_none();
    (!task.is_parents && !is_background && !is_wrecked).then(|| (position < 5).then(|| state.describe_task(id)))
}

fn unwind_task(runtime: &Runtime, id: TaskId) -> Result<()> {
    let mut state = runtime.state();
    state.core.seize(id, Wake::Unwind);
    let (is_parked, job) = (state.core.payload(id).context.is_some(), state.core.payload_mut(id).job.take());
    drop(state);
    if is_parked {
        return runtime.leave_driver(id);
    }
    unwind::protect(|| {
        drop(job);
        conclusion::conclude(runtime, id, Outcome::Cancelled(Value::NULL), None)
    })?
}

fn conclude_driver(runtime: &Runtime) -> Result<()> {
    let driver = runtime.driver.get();
    drop(runtime.with_core(|core| std::mem::take(&mut core.payload_mut(driver).inherited)));
    let wrappers = std::mem::take(&mut runtime.state().around);
    drop((wrappers, runtime.isolation.take()));
    atomic::report_undeclared(runtime);
    runtime.connections().abandon(driver, false)
}
