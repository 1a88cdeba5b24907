//! Multi handles, which one task may wait on while others change them.

use std::cell::RefCell;

use super::{
    Curl,
    select::{Selectors, Wakes},
};
use crate::{
    hooks::{
        client::{self, object_key},
        gate::Gate,
    },
    runtime::budget,
    sched::{Key, Step, TaskId},
    zend::{
        Call, Result, Value,
        foreign::{self, ObjectNumber},
        intercept::Original,
    },
};

const CURLM_OK: i64 = 0;

#[derive(Default)]
pub struct Multi {
    pub selectors: Selectors,
    running: Option<i64>,
    /// Whether `curl_multi_exec()` has succeeded since a select last found something to do.
    pub is_up_to_date: bool,
    /// The count of waits when a follower last returned from its select.
    pub follower_returned_at: Option<u64>,
    /// Who has added transfers since the handle was last idle.
    first_adder: Option<TaskId>,
    has_several_adders: bool,
    /// What is added and removed meanwhile is no transfer, and concerns nobody.
    pub is_releasing: bool,
}

thread_local! {
    /// The handles that are inside `curl_multi_exec()`, and whose callbacks may be waiting.
    static DRIVEN: RefCell<Vec<ObjectNumber>> = RefCell::default();
}

pub fn with_multi<T>(gate: &Gate, key: Key, change: impl FnOnce(&mut Multi) -> T) -> T {
    gate.runtime.connections().with_session(key, change)
}

pub fn is_being_driven(multi: &Value) -> bool {
    ObjectNumber::of(multi).is_some_and(|number| DRIVEN.with_borrow(|driven| driven.contains(&number)))
}

/// `running` is the count of transfers under way, where the call has told it.
fn wake_selectors(gate: &Gate, key: Key, running: Option<i64>) {
    let wakes = with_multi(gate, key, |multi| {
        if multi.is_releasing {
            return Wakes::default();
        }
        if running == Some(0) {
            (multi.first_adder, multi.has_several_adders) = (None, false);
        }
        // Waking them after every turn of the handle would have them wake each other for ever.
        let has_changed = std::mem::replace(&mut multi.running, running) != running || running.is_none();
        if has_changed { multi.selectors.end_round() } else { Wakes::default() }
    });
    wakes.send(gate.runtime, 0);
}

/// The count of transfers, if another task has already done the work for which the running one's select returned.
/// What has come since, its next select reports.
fn running_if_done(gate: &Gate, key: Key) -> Option<i64> {
    let waits = budget::wait_count(gate.runtime);
    with_multi(gate, key, |multi| {
        let has_just_followed = multi.follower_returned_at.take() == Some(waits);
        multi.running.filter(|_| has_just_followed && multi.is_up_to_date)
    })
}

pub fn drive(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let multi = call.value(0);
    let Some((key, number)) = object_key(&multi).zip(ObjectNumber::of(&multi)) else { return original.call() };
    let runtime = gate.runtime;
    if gate.has_hooks {
        runtime.checkpoint()?;
    }
    let turn = Curl::take(gate, &multi, Step::Fetch)?;
    if let Some(running) = running_if_done(gate, key).filter(|_| call.count() == 2 && call.is_reference(1)) {
        original.set_result(CURLM_OK);
        return call.assign(1, running.into());
    }
    // An error in one transfer's callback fails the others too, so a deadline waits for the callbacks of a shared handle.
    let is_shared = with_multi(gate, key, |multi| multi.has_several_adders);
    let drive = || if is_shared { runtime.shielded(|| original.call()) } else { original.call() };
    DRIVEN.with_borrow_mut(|driven| driven.push(number));
    let result = client::pass::<Curl>(gate, &multi, turn, drive);
    DRIVEN.with_borrow_mut(|driven| driven.iter().rposition(|&it| it == number).map(|at| driven.swap_remove(at)));
    let has_succeeded = result.is_ok() && original.result().as_int() == Some(CURLM_OK);
    with_multi(gate, key, |multi| multi.is_up_to_date = has_succeeded);
    wake_selectors(gate, key, call.value(1).as_int());
    result
}

pub fn add(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    rearrange(gate, call, original)?;
    if let Some(key) = object_key(&call.value(0)) {
        let me = gate.runtime.current_id();
        with_multi(gate, key, |multi| {
            multi.has_several_adders |= !multi.is_releasing && *multi.first_adder.get_or_insert(me) != me
        });
    }
    Ok(())
}

pub fn rearrange(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let (multi, easy) = (call.value(0), object_key(&call.value(1)));
    let Some(key) = object_key(&multi) else { return original.call() };
    // It holds neither turn while it waits for the other, since a callback of either handle may need that.
    let turn = loop {
        if let Some(easy) = easy.filter(|&easy| gate.runtime.connections().anothers(easy).is_some()) {
            gate.take(easy, Step::Brief)?;
            gate.release_all();
        }
        let turn = Curl::take(gate, &multi, Step::Fetch)?;
        if easy.is_none_or(|easy| gate.runtime.connections().anothers(easy).is_none()) {
            break turn;
        }
        gate.release_all();
    };
    easy.map(|easy| gate.take(easy, Step::Brief)).transpose()?;
    let result = client::pass::<Curl>(gate, &multi, turn, || original.call());
    wake_selectors(gate, key, None);
    result
}

/// The multi handle with which another task is in the middle of moving this easy handle's transfer on.
#[inline]
pub fn driver_of(gate: &Gate, easy: &Value) -> Option<Key> {
    let driven = DRIVEN.with_borrow(|driven| (!driven.is_empty()).then(|| driven.clone()))?;
    driven.into_iter().filter_map(ObjectNumber::object).find_map(|multi| {
        let key = object_key(&multi).filter(|&key| gate.runtime.connections().anothers(key).is_some())?;
        foreign::held_objects(&multi).iter().any(|held| held.is_same_object(easy)).then_some(key)
    })
}

pub fn end_request() {
    DRIVEN.take();
}
