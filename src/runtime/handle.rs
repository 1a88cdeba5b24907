//! The `Task` object: what users hold, and what remains of a task when it is done.

use std::cell::{Cell, OnceCell, RefCell};

use super::{List, Options, Runtime, errors, group::Group, scheduler::Scheduler, span, task::Task};
use crate::{
    sched::{ListId, Reason, State, TaskId, Wake},
    zend::{Callable, Class, ClassSlot, Gc, Obj, Result, Value, error, frames::Site},
};

#[derive(Clone)]
pub enum Outcome {
    Succeeded(Value),
    Failed(Value),
    /// Holds null until somebody can see the error, for a task that never ran into one.
    Cancelled(Value),
}

impl Outcome {
    #[inline]
    pub fn value(&self) -> Option<&Value> {
        if let Self::Succeeded(value) = self { Some(value) } else { None }
    }

    pub fn into_result(self) -> std::result::Result<Value, Value> {
        match self {
            Self::Succeeded(value) => Ok(value),
            Self::Failed(error) | Self::Cancelled(error) => Err(error),
        }
    }
}

#[derive(Default)]
pub struct Handle {
    pub(super) id: TaskId,
    serial: u64,
    pub(super) site: Site,
    name: Value,
    pub(super) scheduler: Option<Obj<Scheduler>>,
    pub(super) on_error: RefCell<Option<Callable>>,
    pub(super) parent: RefCell<Option<(Obj<Group>, Option<Value>)>>,
    outcome: RefCell<Option<Outcome>>,
    /// Whether its failure has reached anyone.
    pub(super) is_observed: Cell<bool>,
    is_simulated: bool,
    waiters: OnceCell<List>,
}

impl Class for Handle {
    const DESTRUCT: Option<fn(&Obj<Self>) -> Result<()>> = Some(super::failure::report_if_unobserved);

    fn slot() -> &'static ClassSlot {
        static SLOT: ClassSlot = ClassSlot::new();
        &SLOT
    }

    fn trace(&self, gc: &mut Gc) {
        gc.object(self.scheduler.as_ref());
        gc.callable(self.on_error.borrow().as_ref());
        if let Some((group, key)) = &*self.parent.borrow() {
            gc.object(Some(group));
            key.as_ref().inspect(|key| gc.value(key));
        }
        if let Some(Outcome::Succeeded(value) | Outcome::Failed(value) | Outcome::Cancelled(value)) =
            &*self.outcome.borrow()
        {
            gc.value(value);
        }
    }
}

impl Task {
    pub(super) fn name(&self) -> String {
        match (&self.handle, self.serial) {
            (_, 0) => "main".into(),
            (Some(handle), _) => handle.name_text(),
            (None, serial) => default_name(serial),
        }
    }
}

fn default_name(serial: u64) -> String {
    format!("task-{serial}")
}

impl Handle {
    pub(super) fn new(id: TaskId, task: &Task, options: Options) -> Self {
        Self {
            id,
            serial: task.serial,
            site: task.site.clone(),
            name: options.name,
            scheduler: task.scheduler.clone(),
            on_error: RefCell::new(options.on_error),
            parent: RefCell::new(options.parent),
            outcome: RefCell::default(),
            is_observed: Cell::default(),
            is_simulated: task.inherited.is_simulated,
            waiters: OnceCell::new(),
        }
    }

    pub fn id(&self) -> TaskId {
        self.id
    }

    pub fn name(&self) -> Value {
        if self.name.is_null() { Value::from(default_name(self.serial).as_str()) } else { self.name.clone() }
    }

    pub(super) fn name_text(&self) -> String {
        self.name.as_text().map_or_else(|| default_name(self.serial), Into::into)
    }

    /// Whether it belongs to the simulation that began when this many tasks had been spawned.
    pub(super) fn is_simulated_after(&self, spawned: u64) -> bool {
        self.is_simulated && self.serial > spawned
    }

    pub fn is_done(&self) -> bool {
        self.outcome.borrow().is_some()
    }

    /// A task that a fork, an exit or a fatal error has stopped for good counts as cancelled.
    pub fn notice_stop(&self, runtime: &Runtime) -> &Self {
        let state = runtime.state();
        if state.core.state(self.id) == Some(State::Frozen) && !state.ending.is_in_progress() && !self.is_done() {
            self.set_outcome(Outcome::Cancelled(Value::NULL));
        }
        self
    }

    pub(super) fn peek(&self) -> Option<Outcome> {
        self.outcome.borrow().clone()
    }

    /// The outcome, whose failure is now the caller's to deal with.
    pub fn observe(&self) -> Option<Outcome> {
        if matches!(self.peek()?, Outcome::Cancelled(error) if error.is_null()) {
            self.set_outcome(Outcome::Cancelled(errors::cancellation()));
        }
        self.is_observed.set(true);
        self.peek()
    }

    /// What a finished task returned, or else throws what it threw.
    pub(super) fn result(&self) -> Result<Value> {
        self.observe().expect("a finished task").into_result().map_err(error::throw)
    }

    /// The error that cancelled it in the middle of a wait, whose trace shows where that was.
    pub(super) fn interruption(&self) -> Option<Value> {
        if let Outcome::Cancelled(error) = self.peek()? { Some(error).filter(|error| !error.is_null()) } else { None }
    }

    pub(super) fn set_outcome(&self, outcome: Outcome) {
        drop(self.outcome.replace(Some(outcome)));
    }

    /// The name of its `TaskState` case.
    pub fn state(&self, runtime: &Runtime) -> &'static str {
        let state = runtime.state().core.state(self.id);
        match (&*self.outcome.borrow(), state) {
            (Some(Outcome::Succeeded(_)), _) => "Succeeded",
            (Some(Outcome::Failed(_)), _) => "Failed",
            (Some(Outcome::Cancelled(_)), _) | (None, None) => "Cancelled",
            (None, Some(State::Ready)) => "Ready",
            (None, Some(State::Running)) => "Running",
            (None, Some(State::Waiting | State::Frozen)) => "Waiting",
        }
    }

    pub fn cancel(&self, runtime: &Runtime) {
        if !self.is_done() {
            runtime.state().core.cancel(self.id);
        }
    }

    /// Waits for the result.
    pub fn join(&self, runtime: &Runtime, timeout: Option<f64>) -> Result<Value> {
        runtime.checkpoint()?;
        let deadline = runtime.deadline(timeout.and_then(span));
        loop {
            if let Some(outcome) = self.notice_stop(runtime).observe() {
                return outcome.into_result().map_err(error::throw);
            }
            if self.id == runtime.current.get() {
                return Err(errors::misuse("A task cannot await itself"));
            }
            let wake =
                runtime.wait_in(Reason::Task(self.id), deadline, self.waiters.get_or_init(List::default).id())?;
            if wake == Wake::TimedOut && !self.is_done() {
                return Err(error::throw(errors::timeout(timeout.unwrap_or_default(), None)));
            }
        }
    }

    /// Waits without observing the outcome.
    pub(super) fn wait_until_done(&self, runtime: &Runtime) -> Result<()> {
        while !self.notice_stop(runtime).is_done() {
            runtime.wait_in(Reason::Task(self.id), None, self.waiters.get_or_init(List::default).id())?;
        }
        Ok(())
    }

    /// The members of its group, and those who wait for them all to end.
    pub(super) fn group_lists(&self) -> Option<(ListId, ListId)> {
        self.parent.borrow().as_ref().map(|(group, _)| group.lists())
    }
}

/// Gives the outcome to those who wait for it, and a failure to whoever is responsible for it.
pub(super) fn publish(runtime: &Runtime, handle: Obj<Handle>, outcome: Outcome) -> Result<()> {
    let has_failed = matches!(outcome, Outcome::Failed(_));
    handle.set_outcome(outcome);
    if let Some(waiters) = handle.waiters.get() {
        while runtime.state().core.grant(waiters.id()).is_some() {}
    }
    if let Some((group, key)) = handle.parent.take() {
        group.collect(runtime, key, &handle);
    }
    if !has_failed {
        drop(handle.on_error.take());
        return Ok(());
    }
    runtime.state().counts.failures += 1;
    // Reporting now, and not from the destructor, lets the handler wait.
    let is_due = handle.on_error.borrow().is_some() || handle.is_last_reference();
    if is_due { super::failure::report_if_unobserved(&handle) } else { Ok(()) }
}
