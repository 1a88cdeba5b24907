//! The cycle collector, which runs any task's destructors in whichever code happens to start it.

use std::cell::Cell;

use super::{Runtime, ending};
use crate::{
    sched::TaskId,
    zend::{Result, frames::Innermost, unwind},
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
    let result = if has_frames { runtime.shielded(|| unwind::protect(collect)) } else { unwind::protect(collect) };
    RUNNING.set(RUNNING.get().filter(|_| !is_outermost));
    runtime.gate.set(gate);
    result
}

/// Whether the collector or the end of the request may be freeing objects that are still referred to.
/// A destructor that the collector calls is not that yet, and has a frame of its own.
pub(super) fn is_freeing_in_bulk(runtime: &Runtime) -> bool {
    RUNNING.get() == Some(Caller::now(runtime)) || ending::is_over()
}
