//! A task's record.

use super::{
    Runtime,
    handle::Handle,
    inheritance::Inherited,
    scheduler::{DEFAULT_GRACE, Scheduler},
    span, spawn,
};
use crate::{
    sched::{Nanos, TaskId},
    zend::{
        Callable, Obj, Result, Value,
        engine_state::{LastResults, claims::IncludedFiles},
        fiber::Context,
        frames::Site,
    },
};

pub enum Job {
    Call(Callable),
    Native(Box<dyn FnOnce() -> Result<Value>>),
}

/// What the core keeps for each task, and for the driver. It stays there until no PHP code can run in the task.
#[derive(Default)]
pub struct Task {
    pub(super) serial: u64,
    pub(super) site: Site,
    pub(super) job: Option<Job>,
    /// Where it goes on, while it is parked.
    pub(super) context: Option<Context>,
    /// Gone once the task has its outcome, as is the handle.
    pub(super) scheduler: Option<Obj<Scheduler>>,
    pub(super) handle: Option<Obj<Handle>>,
    pub(super) inherited: Inherited,
    /// It may have ended. The driver has none.
    pub(super) spawner: TaskId,
    pub(super) files_at_spawn: IncludedFiles,
    /// A copy of its spawner's, until it starts.
    pub(super) last_results: Option<Box<LastResults>>,
    pub(super) cancellations: u32,
    pub(super) has_hooks: bool,
    /// It runs code that the driver asked for, and hands its connections back as they are.
    pub(super) is_stand_in: bool,
    /// It belongs to the process that this one was forked from.
    pub(super) is_parents: bool,
}

impl Task {
    pub(super) fn grace(&self) -> Option<Nanos> {
        span(self.scheduler.as_ref().map_or(DEFAULT_GRACE, |scheduler| scheduler.grace.get()))
    }
}

pub fn current(runtime: &Runtime) -> Option<Obj<Handle>> {
    spawn::handle_of(runtime, runtime.current.get())
}

pub fn current_scheduler(runtime: &Runtime) -> Option<Obj<Scheduler>> {
    runtime.state().core.payload(runtime.current.get()).scheduler.clone()
}
