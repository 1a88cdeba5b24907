//! The end of a task: its outcome, who hears of it, and the release of what it held.

use super::{
    Runtime,
    buffers::Mark,
    ending::{self, Cause},
    errors, failure,
    handle::{self, Outcome},
    isolation, observers, settings, spawn,
    stops::{self, Moment},
};
use crate::{
    sched::TaskId,
    zend::{Result, Thrown, Value, error, fiber::Worker, unwind},
};

/// `Ok(None)` is a task that never started. Fails only for a bailout.
#[inline(always)]
pub(super) fn outcome_of(runtime: &Runtime, id: TaskId, result: Result<Option<Value>>) -> Result<Outcome> {
    // Releasing the callable can run a destructor that throws.
    match result.and_then(|value| unwind::check().map(|()| value)) {
        Ok(Some(value)) => Ok(Outcome::Succeeded(value)),
        Ok(None) => Ok(Outcome::Cancelled(Value::NULL)),
        Err(thrown) => outcome_of_throw(runtime, id, thrown),
    }
}

#[cold]
#[inline(never)]
fn outcome_of_throw(runtime: &Runtime, id: TaskId, thrown: Thrown) -> Result<Outcome> {
    let Some(error) = catch_in_task(runtime, thrown)? else { return Ok(Outcome::Cancelled(Value::NULL)) };
    let site = runtime.state().core.payload(id).site.clone();
    error::locate(&error, &site);
    if !runtime.state().core.is_cancelled(id) {
        return Ok(Outcome::Failed(error));
    }
    runtime.begin_grace(id);
    Ok(errors::failure_in(&error).map_or(Outcome::Cancelled(error), Outcome::Failed))
}

/// Takes the exception at the bottom of a task. `exit()` gives `None`, and stops every other task.
#[cold]
fn catch_in_task(runtime: &Runtime, thrown: Thrown) -> Result<Option<Value>> {
    if unwind::is_bailing() {
        return Err(thrown);
    }
    let is_exit = unwind::is_exiting();
    let error = unwind::take_exception().filter(|_| !is_exit);
    if is_exit && !runtime.state().ending.is_in_progress() {
        ending::stop_all(runtime, Cause::Exit, &[runtime.driver.get(), runtime.current.get()]);
    }
    Ok(error)
}

/// Deals with an error from a step that follows the task's own code, where nobody can catch it.
#[inline(always)]
fn absorb(runtime: &Runtime, id: TaskId, step: Result<()>) -> Result<()> {
    step.and_then(|()| unwind::check()).or_else(|thrown| report_stray(runtime, id, thrown))
}

#[cold]
#[inline(never)]
fn report_stray(runtime: &Runtime, id: TaskId, mut thrown: Thrown) -> Result<()> {
    while let Some(error) = catch_in_task(runtime, thrown)? {
        match failure::report_error_of(runtime, id, error, None).and_then(|()| unwind::check()) {
            Ok(()) => break,
            Err(next) => thrown = next,
        }
    }
    Ok(())
}

/// Does what [`conclude`] would, for a task that succeeded and whose end nobody can observe.
/// Returns false if it is not such a task.
#[inline(always)]
pub(super) fn conclude_unseen(runtime: &Runtime, id: TaskId, result: &Value, worker: &Worker) -> bool {
    let state = &mut *runtime.state();
    let task = state.core.payload(id);
    let Some(scheduler) = task.scheduler.as_ref().filter(|scheduler| scheduler.is_dropped_silently()) else {
        return false;
    };
    let holds_more = task.handle.is_some() || !task.inherited.locals.is_empty() || !state.core.turns_of(id).is_empty();
    let leaves_more = result.is_counted() || worker.is_fiber_known() || runtime.baseline.has_leftovers();
    if holds_more
        || runtime.isolation.is_in_use() | settings::is_in_use() | observers::is_in_use()
        || leaves_more
        || state.core.was_cancellation_thrown(id)
        || state.connections.may_need_tidying()
        || unwind::check().is_err()
    {
        return false;
    }
    let (members, runners) = (scheduler.members.id(), scheduler.runners.id());
    state.core.vacate(id).0.release_rest();
    state.core.wake_if_empty(members, runners);
    true
}

/// Publishes the outcome and releases all that the task holds. Fails only for a bailout.
///
/// Any step can run PHP code, which may wait, so the task stays in the core until the last.
#[inline(never)]
pub(super) fn conclude(runtime: &Runtime, id: TaskId, outcome: Outcome, worker: Option<&Worker>) -> Result<()> {
    if matches!(outcome, Outcome::Cancelled(_)) || was_stopped(runtime, id) {
        stops::announce(runtime, id, Moment::START_OF_TASK);
    }
    tidy(runtime, id, worker, outcome.value())?;
    if settings::is_in_use() {
        settings::conclude(runtime, id, &outcome);
    }
    let needs_handle = matches!(outcome, Outcome::Failed(_));
    let handle =
        if needs_handle { spawn::handle_of(runtime, id) } else { runtime.state().core.payload(id).handle.clone() };
    let group_lists = handle.as_ref().and_then(|handle| handle.group_lists());
    let published = match handle {
        Some(handle) => {
            drop(runtime.with_core(|core| core.payload_mut(id).handle.take()));
            handle::publish(runtime, handle, outcome)
        }
        None => {
            drop(outcome);
            Ok(())
        }
    };
    absorb(runtime, id, published)?;
    // Before the scheduler goes, whose handler hears what a destructor throws.
    while isolation::revert(runtime, id) {
        absorb(runtime, id, Ok(()))?;
    }

    let (scheduler, handle) =
        runtime.with_core(|core| (core.payload_mut(id).scheduler.take(), core.payload_mut(id).handle.take()));
    let scheduler_lists = scheduler.as_ref().map(|scheduler| (scheduler.members.id(), scheduler.runners.id()));
    // A destructor or an error handler asked for `Task::current()` after the outcome was known.
    let published = handle.map_or(Ok(()), |handle| handle::publish(runtime, handle, Outcome::Succeeded(Value::NULL)));
    drop(scheduler);
    absorb(runtime, id, published)?;
    while tidy(runtime, id, worker, None)?
        || drop_locals(runtime, id)?
        || drop_isolated(runtime, id)?
        || end_observation(runtime, id)?
    {}
    if settings::is_in_use() {
        settings::forget(runtime, id);
    }

    let mut state = runtime.state();
    let record = state.core.remove(id);
    for (members, waiters) in [scheduler_lists, group_lists].into_iter().flatten() {
        state.core.wake_if_empty(members, waiters);
    }
    drop(state);
    drop(record);
    Ok(())
}

#[inline]
fn was_stopped(runtime: &Runtime, id: TaskId) -> bool {
    ending::is_unwinding_task(runtime) || runtime.state().core.was_cancellation_thrown(id)
}

/// Ends what the task left open. Returns whether there was anything, since ending it may have opened more.
#[inline(always)]
fn tidy(runtime: &Runtime, id: TaskId, worker: Option<&Worker>, result: Option<&Value>) -> Result<bool> {
    let has_turns = {
        let state = runtime.state();
        !state.core.turns_of(id).is_empty() || state.connections.may_need_tidying()
    };
    let is_untidy =
        has_turns || worker.is_some_and(|worker| worker.is_fiber_known() | runtime.baseline.has_leftovers());
    if is_untidy { tidy_slowly(runtime, id, worker, result) } else { Ok(false) }
}

#[cold]
#[inline(never)]
fn tidy_slowly(runtime: &Runtime, id: TaskId, worker: Option<&Worker>, result: Option<&Value>) -> Result<bool> {
    let mut did_any = runtime.connections().has_any(id);
    absorb(runtime, id, runtime.connections().abandon(id, result.is_some()))?;
    if worker.is_some() && was_stopped(runtime, id) {
        absorb(runtime, id, Mark::START_OF_TASK.discard_later_buffers(runtime))?;
    }
    // After exit(), the task's buffers and last error are the request's.
    if worker.is_some() && runtime.baseline.has_leftovers() && !runtime.state().ending.is_exiting() {
        did_any = true;
        absorb(runtime, id, runtime.baseline.clear_leftovers())?;
    }
    if let Some(worker) = worker.filter(|worker| worker.is_fiber_known()) {
        did_any = true;
        worker.replace_fiber(result);
        absorb(runtime, id, Ok(()))?;
    }
    Ok(did_any)
}

#[inline(always)]
fn drop_locals(runtime: &Runtime, id: TaskId) -> Result<bool> {
    let locals = runtime.with_core(|core| std::mem::take(&mut core.payload_mut(id).inherited.locals));
    if locals.is_empty() {
        return Ok(false);
    }
    drop(locals);
    absorb(runtime, id, Ok(())).map(|()| true)
}

#[inline(always)]
fn drop_isolated(runtime: &Runtime, id: TaskId) -> Result<bool> {
    if !isolation::end(runtime, id) {
        return Ok(false);
    }
    absorb(runtime, id, Ok(())).map(|()| true)
}

#[inline(always)]
fn end_observation(runtime: &Runtime, id: TaskId) -> Result<bool> {
    match observers::is_in_use().then(|| observers::end(runtime, id)).flatten() {
        Some(step) => absorb(runtime, id, step).map(|()| true),
        None => Ok(false),
    }
}
