//! Children that end before their parent goes on. Users see one as a `Scope`.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
};

use super::{
    Job, List, Options, Runtime, errors, failure,
    handle::{Handle, Outcome},
    scheduler::Scheduler,
};
use crate::{
    sched::{FrameId, Nanos, Reason, TaskId, Wake},
    zend::{Class, ClassSlot, Gc, Obj, Result, Value, error, frames::Site, unwind},
};

/// Which outcome of a child decides the group, and so cancels the other children and the parent's own work.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum DecidedBy {
    Failure,
    Success,
    #[default]
    Nothing,
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Phase {
    Open,
    Cancelled,
    Decided,
    /// The parent has gone on.
    #[default]
    Closed,
}

pub type Finished = (Option<Value>, Obj<Handle>);

#[derive(Default)]
pub struct Group {
    scheduler: Option<Obj<Scheduler>>,
    site: Site,
    pub(super) owner: TaskId,
    decided_by: DecidedBy,
    phase: Cell<Phase>,
    frame: Cell<Option<FrameId>>,
    running: Cell<usize>,
    /// Children with a key, and others that failed, in order of finishing.
    finished: RefCell<VecDeque<Finished>>,
    decider: RefCell<Option<Obj<Handle>>>,
    pub(super) members: List,
    /// Woken when the last child is gone.
    pub(super) joiners: List,
    /// Woken whenever a child finishes.
    watchers: List,
}

impl Class for Group {
    fn slot() -> &'static ClassSlot {
        static SLOT: ClassSlot = ClassSlot::new();
        &SLOT
    }

    fn trace(&self, gc: &mut Gc) {
        gc.object(self.scheduler.as_ref());
        gc.object(self.decider.borrow().as_ref());
        for (key, task) in &*self.finished.borrow() {
            key.as_ref().inspect(|key| gc.value(key));
            gc.object(Some(task));
        }
    }
}

/// How a supervised group came to an end.
pub enum Verdict {
    Completed,
    Decided(Obj<Handle>),
    /// Holds how many had finished in time.
    TimedOut(usize),
}

impl Group {
    pub fn open(runtime: &Runtime, scheduler: &Obj<Scheduler>, decided_by: DecidedBy) -> Result<Obj<Self>> {
        runtime.ensure_can_park()?;
        let (scheduler, owner) = (Some(scheduler.clone()), runtime.current.get());
        Ok(Obj::new(Self {
            scheduler,
            site: Site::here(),
            owner,
            decided_by,
            phase: Phase::Open.into(),
            ..Self::default()
        }))
    }

    pub fn is_open(&self) -> bool {
        self.phase.get() == Phase::Open
    }

    pub fn running(&self) -> usize {
        self.running.get()
    }

    pub fn site(&self) -> Site {
        self.site.clone()
    }

    pub fn cancel(&self, runtime: &Runtime) {
        self.advance(runtime, Phase::Cancelled);
    }

    fn advance(&self, runtime: &Runtime, phase: Phase) {
        if self.phase.get() < phase {
            self.phase.set(phase);
            runtime.state().core.cancel_members(self.members.id());
        }
    }

    /// Takes a child's outcome.
    pub(super) fn collect(&self, runtime: &Runtime, key: Option<Value>, task: &Obj<Handle>) {
        self.running.update(|running| running - 1);
        self.watchers.wake_all(runtime, Wake::Retry);
        let (is_success, is_failure) = match task.peek() {
            Some(Outcome::Succeeded(_)) => (true, false),
            // A parent that wants the result cannot do without it.
            outcome => (false, key.is_some() || matches!(outcome, Some(Outcome::Failed(_)))),
        };
        if self.phase.get() == Phase::Closed || !(key.is_some() || is_failure) {
            return;
        }
        self.finished.borrow_mut().push_back((key, task.clone()));
        let decides = if is_success { DecidedBy::Success } else { DecidedBy::Failure };
        if decides == self.decided_by && self.phase.get() < Phase::Decided {
            *self.decider.borrow_mut() = Some(task.clone());
            self.advance(runtime, Phase::Decided);
            self.frame.get().inspect(|&frame| runtime.state().core.trigger(frame));
        }
    }

    pub fn pop_finished(&self) -> Option<Finished> {
        self.finished.borrow_mut().pop_front()
    }

    pub fn wait_for_a_child(&self, runtime: &Runtime) -> Result<()> {
        runtime.wait_in(Reason::Children, None, self.watchers.id()).map(drop)
    }

    fn join(&self, runtime: &Runtime) -> Result<()> {
        while !self.members.is_empty(runtime) || self.running() > 0 {
            runtime.wait_in(Reason::Children, None, self.joiners.id())?;
        }
        Ok(())
    }

    /// Cancels the children, and waits for them whatever happens to the parent.
    pub fn drain(&self, runtime: &Runtime) -> Result<()> {
        self.advance(runtime, Phase::Decided);
        runtime.shielded(|| self.join(runtime))
    }

    /// Any child still running is cancelled, and reports its own failure.
    pub fn abandon(&self, runtime: &Runtime) {
        self.advance(runtime, Phase::Closed);
    }

    /// Abandons the children, and reports the failures that the parent did not take.
    pub fn close(&self, runtime: &Runtime) -> Result<()> {
        self.abandon(runtime);
        drop(self.decider.take());
        if unwind::is_exiting() {
            return Ok(());
        }
        std::iter::from_fn(|| self.pop_finished()).try_for_each(|(_, task)| failure::report_if_unobserved(&task))
    }

    /// Runs `body`, waits for every child, and gives `finish` the verdict. No child is left running, on any path.
    pub fn supervise<T>(
        &self,
        runtime: &Runtime,
        deadline: Option<Nanos>,
        body: impl FnOnce() -> Result<()>,
        finish: impl FnOnce(Verdict) -> Result<T>,
    ) -> Result<T> {
        let result = self.reach_verdict(runtime, deadline, body).and_then(finish);
        self.close(runtime).and(result)
    }

    fn reach_verdict(
        &self,
        runtime: &Runtime,
        deadline: Option<Nanos>,
        body: impl FnOnce() -> Result<()>,
    ) -> Result<Verdict> {
        let mut is_body_done = false;
        let (result, is_interrupted) = runtime.cancellable(deadline, |frame| {
            self.frame.set(Some(frame));
            body()?;
            is_body_done = true;
            self.join(runtime)
        });
        self.frame.set(None);
        let error = unwind::attempt(result)?.err();
        let error = if is_interrupted { error.as_ref().and_then(errors::failure_in) } else { error };
        let is_late = is_interrupted && !(is_body_done && self.running() == 0);
        let (decider, in_time) = (self.decider.take(), self.finished.borrow().len());
        let Some(error) = error else {
            self.drain(runtime)?;
            return Ok(
                decider.map_or(if is_late { Verdict::TimedOut(in_time) } else { Verdict::Completed }, Verdict::Decided)
            );
        };
        let first_failure =
            decider.filter(|_| self.decided_by == DecidedBy::Failure && !errors::is_cancellation(&error));
        let Some(task) = first_failure else {
            return unwind::finally(Err(error::throw(error)), || self.drain(runtime));
        };
        // The body failed after a child did, perhaps by awaiting it.
        if !task.peek().is_some_and(|outcome| outcome.into_result().is_err_and(|first| first.is_same_object(&error))) {
            let handler = self.scheduler.as_ref().and_then(|scheduler| scheduler.on_error.borrow().clone());
            runtime.report_error_of(runtime.current.get(), error, handler)?;
        }
        self.drain(runtime).map(|()| Verdict::Decided(task))
    }
}

impl Runtime {
    /// `key` says that the parent wants the result. A child of a cancelled group never starts.
    pub fn spawn_child(
        &self,
        group: &Obj<Group>,
        key: Option<Value>,
        job: Job,
        options: Options,
    ) -> Result<Obj<Handle>> {
        let Some(scheduler) = group.scheduler.as_ref().filter(|_| group.phase.get() != Phase::Closed) else {
            return Err(errors::misuse("The scope has ended. Spawn inside the function that was given to scope()"));
        };
        let options = Options { parent: Some((group.clone(), key)), needs_handle: true, ..options };
        let task = self.spawn(scheduler, job, options)?.expect("a handle was asked for");
        group.running.update(|running| running + 1);
        let mut state = self.state();
        state.core.enrol(task.id, group.members.id());
        if !group.is_open() {
            state.core.cancel(task.id);
        }
        drop(state);
        Ok(task)
    }
}
