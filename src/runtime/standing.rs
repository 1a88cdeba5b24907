//! How the running code stands to other tasks and to its deadlines, for framework rules that decide whether to wait.

use std::sync::atomic::{AtomicU16, Ordering};

use super::{Runtime, claims, ending, supervisors};
use crate::sched::{Reason, State, TaskId};

/// How the running task is related to its spawner. The code outside tasks and its stand-in have none.
pub fn kinship(runtime: &Runtime) -> Option<&'static str> {
    let state = runtime.state();
    let task = state.core.payload(runtime.current_id());
    let scheduler = task.scheduler.as_ref().filter(|_| !task.is_stand_in)?;
    let is_child = task.handle.as_ref().is_some_and(|handle| handle.parent.borrow().is_some());
    Some(match (scheduler.is_background.get(), is_child) {
        (true, _) => "background",
        (false, true) => "child",
        (false, false) => "detached",
    })
}

/// Whether the task, or with `None` the code outside tasks, is waiting for the running one to end.
pub fn is_waiting_for_me(runtime: &Runtime, task: Option<TaskId>) -> bool {
    let (state, me) = (runtime.state(), runtime.current_id());
    let mut task = task.unwrap_or(runtime.driver.get());
    for _ in 0..state.core.task_count() {
        match state.core.waiting_for(task) {
            Some((Reason::Children(_) | Reason::Run(_), _)) => return claims::lineage(&state, me).any(|id| id == task),
            Some((Reason::Task(other), _)) if other != me => task = other,
            other => return matches!(other, Some((Reason::Task(_), _))),
        }
    }
    false
}

pub fn is_waiting_for_connection(runtime: &Runtime, task: TaskId) -> bool {
    runtime.with_core(|core| core.state(task).is_some() && matches!(core.waiting_for(task), Some((Reason::Turn(_), _))))
}

pub fn realm(runtime: &Runtime) -> u16 {
    let me = runtime.current_id();
    runtime.with_core(|core| core.payload(me).inherited.realm)
}

/// Puts the running task, and those that it goes on to spawn, in a realm of their own.
pub fn enter_realm(runtime: &Runtime) {
    static NEXT: AtomicU16 = AtomicU16::new(1);
    let me = runtime.current_id();
    runtime.state().core.payload_mut(me).inherited.realm = NEXT.fetch_add(1, Ordering::Relaxed);
}

/// Whether all but the running task wait for each other, and none for time or the outside world.
/// Within a realm, other realms do not count.
pub fn are_others_stuck(runtime: &Runtime) -> bool {
    let (me, mine) = (runtime.current_id(), realm(runtime));
    runtime.with_core(|core| {
        let is_foreign = |id| mine != 0 && ![0, mine].contains(&core.payload(id).inherited.realm);
        let is_stuck = |id| match core.waiting_for(id) {
            Some((Reason::Sleep, deadline)) => deadline.is_none(),
            // Another realm may hold these, and let go.
            Some((Reason::Autoload | Reason::Claim(_), _)) if mine != 0 => false,
            Some((reason, _)) => reason != Reason::Yield && !reason.is_external(),
            None => core.state(id) == Some(State::Frozen),
        };
        core.ids().all(|id| id == me || is_foreign(id) || is_stuck(id))
    })
}

/// Whether the running code is being stopped, or will be at its next wait. It works where PHP forbids a switch too.
pub fn is_stopping(runtime: &Runtime) -> bool {
    if !runtime.is_in_task() {
        return false;
    }
    let me = runtime.current_id();
    runtime.state().fire_timers();
    supervisors::enforce_deadlines(runtime, me);
    ending::is_unwinding_task(runtime) || runtime.with_core(|core| core.is_stopping(me))
}

/// Whether the running code has been stopped already, so that what it does now is clean-up.
pub fn is_cleaning_up(runtime: &Runtime) -> bool {
    let me = runtime.current_id();
    runtime.is_in_task() && (ending::is_unwinding_task(runtime) || runtime.with_core(|core| core.is_cleaning_up(me)))
}

/// The numbers of the tasks that lead to the running one, which sort as serial code would have run them.
/// It is empty outside tasks and for the first task of a realm, and `None` if one of those has ended.
pub fn ancestry(runtime: &Runtime) -> Option<Vec<u64>> {
    let (mine, state, mut numbers) = (realm(runtime), runtime.state(), Vec::new());
    for id in claims::lineage(&state, runtime.current_id()) {
        let task = state.core.payload(id);
        if id == runtime.driver.get() || task.is_stand_in {
            return Some(numbers);
        }
        let spawner = state.core.state(task.spawner).map(|_| state.core.payload(task.spawner));
        if mine != 0 && spawner.is_some_and(|spawner| spawner.inherited.realm != mine) {
            return Some(numbers);
        }
        numbers.insert(0, task.serial);
    }
    None
}

pub fn has_listened(runtime: &Runtime) -> bool {
    let me = runtime.current_id();
    runtime.with_core(|core| core.payload(me).inherited.has_listened)
}

#[inline]
pub fn set_listened(runtime: &Runtime, has_listened: bool) {
    let me = runtime.current_id();
    runtime.state().core.payload_mut(me).inherited.has_listened = has_listened;
}
