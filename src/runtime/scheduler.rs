//! A `Scheduler`: a set of tasks, with their options.

use std::cell::{Cell, RefCell};

use super::{List, Runtime, errors, handle::Handle, span, spawn, task};
use crate::{
    reactor::clock::MILLISECOND,
    sched::{FrameId, Reason},
    zend::{Callable, Class, ClassSlot, Gc, Obj, Result, error, unwind},
};

pub const DEFAULT_GRACE: f64 = 1.0;

pub struct Scheduler {
    pub on_error: RefCell<Option<Callable>>,
    pub has_hooks: Cell<bool>,
    pub grace: Cell<f64>,
    pub is_background: Cell<bool>,
    pub(super) members: List,
    /// Callers of `run()`.
    pub(super) runners: List,
    run_frames: RefCell<Vec<FrameId>>,
    /// Whether a task that blocked has cancelled the members, for a `run()` that could not.
    was_preempted: Cell<bool>,
}

impl Default for Scheduler {
    fn default() -> Self {
        Self {
            on_error: RefCell::default(),
            has_hooks: Cell::new(true),
            grace: Cell::new(DEFAULT_GRACE),
            is_background: Cell::new(false),
            members: List::default(),
            runners: List::default(),
            run_frames: RefCell::default(),
            was_preempted: Cell::default(),
        }
    }
}

impl Class for Scheduler {
    fn slot() -> &'static ClassSlot {
        static SLOT: ClassSlot = ClassSlot::new();
        &SLOT
    }

    fn trace(&self, gc: &mut Gc) {
        gc.callable(self.on_error.borrow().as_ref());
    }
}

impl Scheduler {
    pub fn run(&self, runtime: &Runtime, timeout: Option<f64>) -> Result<()> {
        if task::current_scheduler(runtime).is_some_and(|own| std::ptr::eq(&*own, self)) {
            return Err(errors::misuse(
                "Scheduler::run() would wait for the task that called it. Use all(), scope() or a new Scheduler",
            ));
        }
        let (result, has_expired) = runtime.cancellable(runtime.deadline(timeout.and_then(span)), |frame| {
            self.run_frames.borrow_mut().push(frame);
            let result = self.join(runtime);
            self.run_frames.borrow_mut().retain(|&other| other != frame);
            result
        });
        let was_preempted = self.was_preempted.take();
        let Err(error) = unwind::attempt(result)? else { return Ok(()) };
        if !errors::is_cancellation(&error) {
            return Err(error::throw(error));
        }
        if has_expired && self.members.is_empty(runtime) && !was_preempted {
            return Ok(());
        }
        let oldest = runtime
            .with_core(|core| core.members(self.members.id()).next())
            .and_then(|(id, _)| spawn::handle_of(runtime, id));
        let drained = self.cancel_and_drain(runtime);
        let error = match timeout.filter(|_| has_expired) {
            Some(seconds) => errors::timeout(seconds, oldest.and_then(|task| task.interruption())),
            None => error,
        };
        drained.and(Err(error::throw(error)))
    }

    fn join(&self, runtime: &Runtime) -> Result<()> {
        while !self.members.is_empty(runtime) {
            runtime.wait_in(Reason::Run(self.members.id()), None, self.runners.id())?;
        }
        Ok(())
    }

    /// The frames of the calls of `run()` that are under way.
    pub(super) fn run_frames(&self) -> Vec<FrameId> {
        self.run_frames.borrow().clone()
    }

    pub(super) fn preempt(&self, runtime: &Runtime) {
        self.was_preempted.set(true);
        runtime.with_core(|core| core.cancel_members(self.members.id()));
    }

    /// Tasks that are spawned during the clean-up get one grace period before they are cancelled too.
    pub(super) fn cancel_and_drain(&self, runtime: &Runtime) -> Result<()> {
        let grace = span(self.grace.get()).map(|grace| grace.max(10 * MILLISECOND));
        runtime.shielded(|| {
            let mut cancelled_up_to = None;
            while !self.members.is_empty(runtime) {
                let spawned = Some(runtime.state().counts.spawned);
                runtime.state().core.cancel_members(self.members.id());
                // With nothing new to cancel and no other timer, a timer here would only hide a deadlock.
                let is_settled = std::mem::replace(&mut cancelled_up_to, spawned) == spawned
                    && runtime.with_core(|core| core.timer_count() == 0 && !core.has_external_waits());
                runtime.wait_in(
                    Reason::Run(self.members.id()),
                    runtime.deadline(grace.filter(|_| !is_settled)),
                    self.runners.id(),
                )?;
            }
            Ok(())
        })
    }

    pub fn tasks(&self, runtime: &Runtime) -> Vec<Obj<Handle>> {
        let members: Vec<_> = runtime.with_core(|core| core.members(self.members.id()).collect());
        members.into_iter().filter_map(|(id, _)| spawn::handle_of(runtime, id)).collect()
    }
}
