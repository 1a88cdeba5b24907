//! The cycle collector, which runs any task's destructors in whichever code happens to start it.

use std::cell::{Cell, RefCell};

use super::{Runtime, ending};
use crate::{
    sched::TaskId,
    zend::{Result, Value, frames::Innermost, parking, unwind},
};

/// Where a run of the collector was started.
#[derive(Clone, Copy, PartialEq)]
struct Caller(TaskId, Innermost);

impl Caller {
    fn now(runtime: &Runtime) -> Self {
        Self(runtime.current_id(), Innermost::now())
    }
}

thread_local! {
    /// From PHP 8.4 a run can park in a destructor, and PHP starts no other meanwhile.
    static RUNNING: Cell<Option<Caller>> = const { Cell::new(None) };
    static KEPT: RefCell<Vec<(Value, BeforeRelease)>> = const { RefCell::new(Vec::new()) };
}

type BeforeRelease = fn(&Value);

/// Call from an object's destructor, to act just before it is freed.
///
/// The collector calls all destructors first, and from PHP 8.4 other tasks can run between that and the freeing.
/// So it is made to keep such an object until no destructor is left.
pub fn before_release(runtime: &Runtime, object: &Value, act: BeforeRelease) {
    let is_collecting = RUNNING.get().is_some_and(|Caller(task, _)| task == runtime.current_id());
    if cfg!(php84) && is_collecting && !object.is_last_reference() {
        KEPT.with_borrow_mut(|kept| kept.push((object.clone(), act)));
    } else {
        act(object);
    }
}

fn collect_and_release(collect: &mut dyn FnMut()) {
    let mut has_cycles = true;
    while std::mem::take(&mut has_cycles) {
        collect();
        for (object, act) in KEPT.take() {
            has_cycles |= !object.is_last_reference();
            act(&object);
        }
    }
}

pub(super) fn collect_cycles(collect: &mut dyn FnMut()) -> Result<()> {
    let Some(runtime) = Runtime::existing() else {
        collect();
        return Ok(());
    };
    // I/O done while freeing is no part of the blocking call that happened to trigger the collection.
    let gate = runtime.gate.take();
    let is_outermost = RUNNING.get().is_none();
    RUNNING.set(RUNNING.get().or(Some(Caller::now(runtime))));
    // The garbage may be any task's, so the deadlines of this one must not cut its destructors short.
    let has_frames = runtime.with_core(|core| core.state(runtime.current_id()).is_some());
    let mut run = || unwind::protect(|| if is_outermost { collect_and_release(collect) } else { collect() });
    let result = if has_frames { runtime.shielded(run) } else { run() };
    if result.is_err() {
        // They would outlive the request's heap.
        KEPT.take().into_iter().for_each(std::mem::forget);
    }
    RUNNING.set(RUNNING.get().filter(|_| !is_outermost));
    runtime.gate.set(gate);
    result
}

/// Lets `body` park inside a destructor on every PHP version, unless the collector has called that.
pub fn parking_in_destructor<T>(runtime: &Runtime, body: impl FnOnce() -> Result<T>) -> Result<T> {
    if runtime.is_in_task() && RUNNING.get().is_none() && !ending::is_over() {
        parking::lifting_destructor_ban(body)
    } else {
        body()
    }
}

/// Whether the collector or the end of the request may be freeing objects that are still referred to.
/// A destructor that the collector calls is not that yet, and has a frame of its own.
pub(super) fn is_freeing_in_bulk(runtime: &Runtime) -> bool {
    RUNNING.get() == Some(Caller::now(runtime)) || ending::is_over()
}
