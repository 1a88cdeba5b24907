//! Where a callback was registered, so that it can run later as if it were there.

use super::{Runtime, task_local::Locals};
use crate::{
    sched::{CancelWatch, State, TaskId},
    zend::{Class, ClassSlot, Gc},
};

/// A moment in one task. It does not keep the task, its handle or its result alive.
#[derive(Default)]
pub struct Origin {
    id: TaskId,
    /// The task's number, which is never reused. The driver's is 0.
    pub serial: u64,
    /// The same, but a stand-in counts as the driver.
    pub owner: u64,
    locals: Locals,
    cancellation: CancelWatch,
}

impl Class for Origin {
    fn slot() -> &'static ClassSlot {
        static SLOT: ClassSlot = ClassSlot::new();
        &SLOT
    }

    /// The locals are shared with tasks, so they count as roots.
    fn trace(&self, _: &mut Gc) {}
}

impl Origin {
    pub fn here(runtime: &Runtime) -> Self {
        let id = runtime.current_id();
        runtime.with_core(|core| {
            let cancellation = core.watch_cancellation(id);
            let task = core.payload(id);
            let owner = if task.is_stand_in { 0 } else { task.serial };
            Self { id, serial: task.serial, owner, locals: task.inherited.locals.clone(), cancellation }
        })
    }

    pub fn outside_tasks(runtime: &Runtime) -> Self {
        Self { id: runtime.driver.get(), ..Self::default() }
    }

    /// Whether the task, or a timeout or group that enclosed this moment, has thrown its cancellation since.
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.has_fired()
    }

    pub fn is_running(&self, runtime: &Runtime) -> bool {
        runtime.with_core(|core| core.state(self.id).is_some_and(|state| state != State::Frozen))
    }

    /// Runs `body` with that task's isolated variables. Gives `None` if the task has ended.
    pub fn with_variables<T>(&self, runtime: &Runtime, body: impl FnOnce() -> T) -> Option<T> {
        self.is_running(runtime).then(|| super::isolation::with_values_of(runtime, self.id, body))
    }

    /// Runs `body` with that task's locals, and out of reach of the running task's cancellation.
    pub fn run<T>(&self, runtime: &Runtime, body: impl FnOnce() -> T) -> T {
        let swap = |id, locals| {
            runtime.with_core(|core| std::mem::replace(&mut core.payload_mut(id).inherited.locals, locals))
        };
        let present = || {
            let locals = || runtime.with_core(|core| core.payload(self.id).inherited.locals.clone());
            self.is_running(runtime).then(locals)
        };
        let lent = present().unwrap_or_else(|| self.locals.clone());
        let own = swap(runtime.current_id(), lent.clone());
        let output = runtime.shielded(body);
        let changed = swap(runtime.current_id(), own);
        // What the callback set is the task's, unless that has set something itself meanwhile.
        if present().is_some_and(|locals| locals.is_same(&lent)) {
            drop(swap(self.id, changed));
        }
        output
    }
}
