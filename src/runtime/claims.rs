//! Waiting for what a parked task has left half done: a file, a lazy object, or a call that cannot be entered twice.
//!
//! A claim lasts for one wait of its owner. Those who wait for it look again each time that the owner goes on.

use rustc_hash::FxHashMap;

use super::{Runtime, State, errors};
use crate::{
    sched::{self, ListId, Reason, TaskId, Wake},
    zend::{
        Call, Result,
        engine_state::{
            self,
            claims::{Claim, Family, IncludedFiles},
        },
        intercept::{Interceptor, Original, Table},
    },
};

#[derive(Default)]
pub(super) struct Claims {
    held: FxHashMap<Claim, Holding>,
    /// What each task waits for, also while it has been woken to look again.
    wanted: FxHashMap<TaskId, Claim>,
}

struct Holding {
    owner: TaskId,
    waiters: Option<ListId>,
}

/// Runs `wait` with the running stack's unfinished calls set aside, and their claims known to others.
#[inline]
pub(super) fn with_calls_aside<T>(runtime: &Runtime, wait: impl FnOnce() -> T) -> T {
    super::isolation::around_wait(runtime, || with_claims_known(runtime, wait))
}

#[inline]
fn with_claims_known<T>(runtime: &Runtime, wait: impl FnOnce() -> T) -> T {
    let Some(calls) = runtime.baseline.set_calls_aside() else { return wait() };
    let owner = runtime.current_id();
    // A call that is waiting to begin has its frame already.
    let wanted = runtime.state().claims.wanted.get(&owner).copied();
    for &claim in calls.claims().iter().filter(|&&claim| Some(claim) != wanted) {
        runtime.state().claims.held.entry(claim).or_insert(Holding { owner, waiters: None });
    }
    let output = wait();
    calls.claims().iter().for_each(|&claim| release(&mut runtime.state(), claim, owner));
    calls.put_back();
    output
}

fn release(State { claims, core, .. }: &mut State, claim: Claim, owner: TaskId) {
    if claims.held.get(&claim).is_some_and(|holding| holding.owner == owner)
        && let Some(waiters) = claims.held.remove(&claim).and_then(|holding| holding.waiters)
    {
        core.wake_all(waiters, Wake::Retry);
        core.destroy_list(waiters);
    }
}

pub(super) fn install(table: &mut Table) {
    for family in Family::ALL {
        for name in family.functions().split_whitespace() {
            table.function(name).into_iter().for_each(|function| table.add(function, OneAtATime(family)));
        }
    }
    // Where waiting could never end, the running code sees the work half done, as nested code would in plain PHP.
    engine_state::claims::on_contention(|claim, began| {
        Runtime::existing().map_or(Ok(()), |runtime| wait_until_free(runtime, claim, began).map(drop))
    });
}

struct OneAtATime(Family);

impl Interceptor for OneAtATime {
    fn is_active(&self, _: &Call) -> bool {
        Runtime::existing().is_some_and(|runtime| !runtime.state().claims.held.is_empty())
    }

    fn intercept(&'static self, _: &Call, original: &Original) -> Result<()> {
        if wait_until_free(Runtime::enter()?, Claim::Functions(self.0), None)? {
            return original.call();
        }
        Err(errors::misuse(&format!(
            "Another task is waiting inside {}(), which PHP cannot enter twice, and this one cannot wait for it to \
             end. Do the waiting before that call",
            self.0.name()
        )))
    }
}

/// Returns false if the claim is still held.
fn wait_until_free(runtime: &Runtime, claim: Claim, began: Option<IncludedFiles>) -> Result<bool> {
    loop {
        let Some(owner) = runtime.state().claims.held.get(&claim).map(|holding| holding.owner) else { return Ok(true) };
        let (me, can_park) = (runtime.current_id(), runtime.can_park());
        // The owner may be queued for a turn that this task would give up by waiting.
        if can_park {
            runtime.connections().release_idle();
        }
        let mut state = runtime.state();
        // After exit(), a fatal error or a fork, the owner is only ever unwound.
        if state.core.state(owner).is_none_or(|state| state == sched::State::Frozen) {
            return Ok(false);
        }
        let is_nested = began.is_some_and(|began| was_spawned_since(&state, me, owner, began));
        if !can_park || is_nested || waits_for(&state, owner, me, &engine_state::claims::of_running_stack()) {
            return Ok(false);
        }
        let State { claims, core, .. } = &mut *state;
        let holding = claims.held.get_mut(&claim).expect("seen just above");
        let waiters = *holding.waiters.get_or_insert_with(|| core.create_list());
        claims.wanted.insert(me, claim);
        drop(state);
        engine_state::insist_on_saving();
        let wake = runtime.wait_in(Reason::Claim(owner), None, waiters);
        runtime.state().claims.wanted.remove(&me);
        if wake? == Wake::Closed {
            return Ok(!runtime.state().claims.held.contains_key(&claim));
        }
    }
}

/// The task and those that spawned it, for as far as they are alive.
pub(super) fn lineage(state: &State, task: TaskId) -> impl Iterator<Item = TaskId> {
    let spawner = |&task: &TaskId| Some(state.core.payload(task).spawner).filter(|&id| state.core.state(id).is_some());
    std::iter::successors(Some(task), spawner)
}

/// Whether the task comes from code that `owner` ran after it had begun a file. Where its line is broken, it may.
fn was_spawned_since(state: &State, task: TaskId, owner: TaskId, began: IncludedFiles) -> bool {
    let eldest = lineage(state, task).take_while(|&id| id != owner).last().map(|id| state.core.payload(id));
    eldest.is_some_and(|eldest| eldest.serial != 0 && eldest.files_at_spawn >= began)
}

/// Whether `task` cannot go on before `me` does, who is running and has the claims `mine`, as far as its wait tells.
fn waits_for(state: &State, mut task: TaskId, me: TaskId, mine: &[Claim]) -> bool {
    for _ in 0..state.core.task_count() {
        if task == me {
            return true;
        }
        let next = match state.core.state(task).and_then(|_| state.core.waiting_for(task)) {
            _ if let Some(claim) = state.claims.wanted.get(&task) => {
                state.claims.held.get(claim).map(|holding| holding.owner).or(mine.contains(claim).then_some(me))
            }
            Some((Reason::Children(_) | Reason::Run(_), _)) => return lineage(state, me).any(|id| id == task),
            Some((Reason::Task(other), _)) => Some(other),
            Some((Reason::Lock(object), _)) => state.core.lock_holder(object),
            Some((Reason::Autoload, _)) => state.autoload.holder,
            Some((Reason::Turn(connection), _)) => {
                state.connections.turns.blockers(&state.core, task, connection).first().copied()
            }
            _ => None,
        };
        let Some(next) = next else { break };
        task = next;
    }
    false
}

/// When no task can go on, lets the oldest that waits for a claim do without it. Returns whether there was one.
#[cold]
pub(super) fn break_deadlock(runtime: &Runtime) -> bool {
    let State { claims, core, .. } = &mut *runtime.state();
    let waiting = claims.held.values().filter_map(|holding| core.members(holding.waiters?).next());
    let oldest = waiting.map(|(id, _)| id).min_by_key(|&id| core.payload(id).serial);
    oldest.is_some_and(|id| core.wake(id, Wake::Closed))
}
