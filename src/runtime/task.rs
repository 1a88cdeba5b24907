//! A task's record.

use super::{
    Runtime,
    handle::Handle,
    inheritance::Inherited,
    scheduler::{DEFAULT_GRACE, Scheduler},
    span, spawn, state,
};
use crate::{
    sched::{Lineage, Nanos, TaskId},
    zend::{
        Callable, Obj, Result, Value,
        engine_state::{LastResults, claims::IncludedFiles},
        fiber::Context,
        frames::Site,
    },
};

pub enum Job {
    Call(Callable),
    Native(Box<dyn FnMut() -> Result<Value>>),
}

/// An `Option<Job>` in two words, where that takes three.
pub(super) enum JobSlot {
    Call(Option<Callable>),
    Native(Box<dyn FnMut() -> Result<Value>>),
}

impl Default for JobSlot {
    #[inline(always)]
    fn default() -> Self {
        Self::Call(None)
    }
}

impl JobSlot {
    #[inline(always)]
    pub fn new(job: Job) -> Self {
        match job {
            Job::Call(callable) => Self::Call(Some(callable)),
            Job::Native(body) => Self::Native(body),
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Call(None))
    }

    #[inline(always)]
    pub fn take(&mut self) -> Option<Job> {
        match std::mem::take(self) {
            Self::Call(callable) => callable.map(Job::Call),
            Self::Native(body) => Some(Job::Native(body)),
        }
    }
}

/// What the core keeps for each task, and for the driver. It stays there until no PHP code can run in the task.
#[derive(Default)]
pub struct Task {
    pub(super) serial: u64,
    pub(super) site: Site,
    pub(super) job: JobSlot,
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

// Each spawn writes all of it, and a crowd of tasks is mostly these.
const _: () = assert!(size_of::<Task>() <= 128);

impl Task {
    /// For one that has run its job, and has no handle and no locals.
    #[inline(always)]
    pub(super) fn release_rest(&mut self) {
        debug_assert!(self.job.is_empty() && self.handle.is_none() && self.inherited.locals.is_empty());
        debug_assert!(self.last_results.is_none());
        drop((self.scheduler.take(), std::mem::take(&mut self.site)));
    }

    pub(super) fn grace(&self) -> Option<Nanos> {
        span(self.scheduler.as_ref().map_or(DEFAULT_GRACE, |scheduler| scheduler.grace.get()))
    }
}

pub fn is_unfinished(runtime: &Runtime, task: TaskId) -> bool {
    task != runtime.driver.get() && runtime.state().core.state(task).is_some()
}

/// Whether a task is under way beside the running code. A stand-in counts as the code outside tasks.
/// A libc hook may ask, and gets `None` while the runtime is busy.
pub fn is_concurrent(runtime: &Runtime, task: TaskId) -> Option<bool> {
    let core = &state::try_borrow(runtime)?.core;
    let is_other = task != runtime.current.get() && task != runtime.driver.get();
    Some(is_other && core.state(task).is_some() && !core.payload(task).is_stand_in)
}

pub fn current(runtime: &Runtime) -> Option<Obj<Handle>> {
    spawn::handle_of(runtime, runtime.current.get())
}

pub fn current_scheduler(runtime: &Runtime) -> Option<Obj<Scheduler>> {
    runtime.state().core.payload(runtime.current.get()).scheduler.clone()
}

/// The running task, unless it is the code outside tasks, stands in for that, or makes plain blocking calls as it does.
#[inline]
pub fn own_id(runtime: &Runtime) -> Option<TaskId> {
    let (id, state) = (runtime.current.get(), runtime.state());
    Some(id).filter(|_| state.core.payload(id).has_hooks && !state.core.payload(id).is_stand_in)
}

/// Whether one of these, which may have ended, spawned the running task or a live task that it descends from.
pub fn descends_from(runtime: &Runtime, ancestors: &[TaskId]) -> bool {
    let core = &runtime.state().core;
    let spawner = |&task: &TaskId| core.state(task).and_then(|_| core.payload(task).spawner());
    std::iter::successors(spawner(&runtime.current.get()), spawner).any(|task| ancestors.contains(&task))
}

/// A live task that one of these spawned. It looks at every task.
pub fn any_spawned_by(runtime: &Runtime, spawners: &[TaskId]) -> Option<TaskId> {
    let core = &runtime.state().core;
    core.ids().find(|&id| core.payload(id).spawner().is_some_and(|spawner| spawners.contains(&spawner)))
}
