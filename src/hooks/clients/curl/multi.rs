//! Multi handles, which one task may wait on while others change them.

use std::cell::{OnceCell, RefCell};

use super::{Curl, pipewait};
use crate::{
    hooks::{
        active_call::{OnCancel, Plan},
        client::{self, object_key},
        gate::Gate,
        waiter::Waiter,
    },
    reactor::clock::{self, MILLISECOND, SECOND},
    sched::{Key, ListId, Nanos, Step, TaskId, Wake},
    zend::{
        Call, Result, Value,
        foreign::{self, ObjectNumber},
        intercept::Original,
    },
};

/// Another task can give a multi handle new sockets without a sign, so a select looks again after this long.
const LONGEST_SELECT: Nanos = SECOND;
const RELEASE_INTERVAL: Nanos = 20 * MILLISECOND;

#[derive(Default)]
struct Multi {
    /// The tasks in `curl_multi_select()`.
    selectors: Option<ListId>,
    running: Option<i64>,
    changes: u32,
    /// Who has added transfers since the handle was last idle.
    first_adder: Option<TaskId>,
    has_several_adders: bool,
    next_release: Nanos,
    /// What is added and removed meanwhile is no transfer, and concerns nobody.
    is_releasing: bool,
}

thread_local! {
    /// The handles that are inside `curl_multi_exec()`, and whose callbacks may be waiting.
    static DRIVEN: RefCell<Vec<ObjectNumber>> = RefCell::default();
}

fn with_multi<T>(gate: &Gate, key: Key, change: impl FnOnce(&mut Multi) -> T) -> T {
    gate.runtime.connections().with_session(key, change)
}

/// libcurl only says what it would wait for. The task parks outside it and without the turn, so others can use it.
pub fn select(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let Some(key) = object_key(&call.value(0)) else { return original.call() };
    let changes = with_multi(gate, key, |multi| multi.changes);
    gate.runtime.checkpoint()?;
    gate.take(key, Step::Brief)?;
    if pipewait::may_strand() {
        release_stranded(gate, key, &call.value(0))?;
    }
    let wanted = OnceCell::new();
    let postpone = |requests: &[libc::pollfd], span| _ = wanted.set((requests.to_vec(), span));
    let plan = Plan { on_cancel: OnCancel::Leave, postpone_poll: Some(&postpone), ..Plan::default() };
    gate.pass(plan, || original.call()).0?;
    gate.release_all();
    // What the caller is about to wait for may have been done while it queued.
    let is_current = with_multi(gate, key, |multi| multi.changes) == changes;
    let Some((mut requests, span)) = wanted.into_inner().filter(|_| is_current) else { return Ok(()) };
    if requests.iter().any(|request| request.revents != 0) {
        return Ok(());
    }
    let list = with_multi(gate, key, |multi| multi.selectors);
    let wakers = list.or_else(|| Some(gate.runtime.with_core(|core| core.create_list())));
    with_multi(gate, key, |multi| multi.selectors = wakers);
    let span = Some(span.map_or(LONGEST_SELECT, |span: Nanos| span.min(LONGEST_SELECT)));
    let wait = || {
        let ready = Waiter::with(|waiter| waiter.poll(&mut requests, span));
        original.set_result(ready.map_or(0, |ready| ready.map_or(-1, |count| count as i64)));
        Ok(())
    };
    gate.pass(Plan { on_cancel: OnCancel::Leave, wakers, ..Plan::default() }, wait).0
}

/// Call in the handle's turn.
fn release_stranded(gate: &Gate, key: Key, handle: &Value) -> Result<()> {
    let now = clock::now();
    if with_multi(gate, key, |multi| multi.next_release > now) {
        return Ok(());
    }
    with_multi(gate, key, |multi| (multi.next_release, multi.is_releasing) = (now + RELEASE_INTERVAL, true));
    let result = pipewait::release_stranded(handle);
    with_multi(gate, key, |multi| multi.is_releasing = false);
    result
}

/// `running` is the count of transfers under way, where the call has told it.
fn wake_selectors(gate: &Gate, key: Key, running: Option<i64>) {
    let due = with_multi(gate, key, |multi| {
        if multi.is_releasing {
            return None;
        }
        if running == Some(0) {
            (multi.first_adder, multi.has_several_adders) = (None, false);
        }
        // Waking them after every turn of the handle would have them wake each other for ever.
        let has_changed = std::mem::replace(&mut multi.running, running) != running || running.is_none();
        multi.changes = multi.changes.wrapping_add(has_changed.into());
        multi.selectors.filter(|_| has_changed)
    });
    due.inspect(|&list| gate.runtime.with_core(|core| core.wake_all(list, Wake::Retry)));
}

pub fn drive(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let multi = call.value(0);
    let Some((key, number)) = object_key(&multi).zip(ObjectNumber::of(&multi)) else { return original.call() };
    let runtime = gate.runtime;
    if gate.has_hooks {
        runtime.checkpoint()?;
    }
    let turn = Curl::take(gate, &multi, Step::Fetch)?;
    // An error in one transfer's callback fails the others too, so a deadline waits for the callbacks of a shared handle.
    let is_shared = with_multi(gate, key, |multi| multi.has_several_adders);
    let drive = || if is_shared { runtime.shielded(|| original.call()) } else { original.call() };
    DRIVEN.with_borrow_mut(|driven| driven.push(number));
    let result = client::pass::<Curl>(gate, &multi, turn, drive);
    DRIVEN.with_borrow_mut(|driven| driven.iter().rposition(|&it| it == number).map(|at| driven.swap_remove(at)));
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
