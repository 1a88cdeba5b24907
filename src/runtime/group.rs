//! Children that end before their parent goes on. Users see one as a `Scope`. The rules are in [`sched::Group`].

use super::{
    Job, List, Options, Runtime, around,
    buffers::Mark,
    errors, failure,
    handle::{Handle, Outcome},
    inheritance::Kinship,
    scheduler::Scheduler,
    spawn,
    stops::Moment,
};
use crate::{
    sched::{self, DecidedBy, End, FrameId, ListId, Nanos, Reason, Ruling, TaskId},
    zend::{Class, ClassSlot, Gc, Obj, Result, Value, error, frames::Site, unwind},
};

pub type Finished = (Option<Value>, Obj<Handle>);
pub type Verdict = sched::Verdict<Obj<Handle>>;

pub struct Group {
    scheduler: Option<Obj<Scheduler>>,
    site: Site,
    /// Around the code that opened it.
    opened_in: Option<FrameId>,
    opened_at: Moment,
    children: sched::Group<Value, Obj<Handle>>,
    _lists: [List; 3],
}

/// With no scheduler, nothing can be spawned in it.
impl Default for Group {
    fn default() -> Self {
        Self::new(None, Site::default(), DecidedBy::Nothing)
    }
}

impl Class for Group {
    fn slot() -> &'static ClassSlot {
        static SLOT: ClassSlot = ClassSlot::new();
        &SLOT
    }

    fn trace(&self, gc: &mut Gc) {
        gc.object(self.scheduler.as_ref());
        self.children.for_each_held(|key, task| {
            key.inspect(|key| gc.value(key));
            gc.object(Some(task));
        });
    }
}

impl Group {
    fn new(scheduler: Option<Obj<Scheduler>>, site: Site, decided_by: DecidedBy) -> Self {
        let lists: [List; 3] = Default::default();
        let children = sched::Group::new(decided_by, lists.each_ref().map(List::id));
        Self { scheduler, site, opened_in: None, opened_at: Moment::default(), children, _lists: lists }
    }

    pub fn open(runtime: &Runtime, scheduler: &Obj<Scheduler>, decided_by: DecidedBy) -> Result<Obj<Self>> {
        runtime.ensure_can_park()?;
        let opened_in = Some(runtime.with_core(|core| core.innermost_frame(runtime.current_id())));
        Ok(Obj::new(Self {
            opened_in,
            opened_at: Moment::next(),
            ..Self::new(Some(scheduler.clone()), Site::here(), decided_by)
        }))
    }

    /// The innermost of the parent's frames whose cancellation ends the group.
    pub(super) fn frame(&self) -> Option<FrameId> {
        self.children.frame().or(self.opened_in)
    }

    /// The task that called it, and when.
    pub(super) fn origin(&self) -> Option<(TaskId, u64)> {
        Some((self.opened_in?.task(), self.opened_at.into()))
    }

    pub(super) fn preempt(&self, runtime: &Runtime) {
        runtime.with_core(|core| self.children.preempt(core));
    }

    pub fn is_open(&self) -> bool {
        self.children.is_open()
    }

    pub fn running(&self) -> usize {
        self.children.running()
    }

    pub fn site(&self) -> Site {
        self.site.clone()
    }

    /// Its members, and those who wait for them all to end.
    pub(super) fn lists(&self) -> (ListId, ListId) {
        (self.children.members, self.children.joiners)
    }

    pub fn cancel(&self, runtime: &Runtime) {
        runtime.with_core(|core| self.children.cancel(core));
    }

    /// Takes a child's outcome.
    pub(super) fn collect(&self, runtime: &Runtime, mut key: Option<Value>, task: &Obj<Handle>) {
        let end = match task.peek() {
            Some(Outcome::Succeeded(_)) => End::Succeeded,
            Some(Outcome::Failed(_)) => End::Failed,
            _ => End::Cancelled,
        };
        runtime.with_core(|core| self.children.collect(core, &mut key, task, end));
    }

    pub fn pop_finished(&self) -> Option<Finished> {
        self.children.pop_finished()
    }

    pub fn wait_for_a_child(&self, runtime: &Runtime) -> Result<()> {
        runtime.wait_in(Reason::Children(self.children.members), None, self.children.watchers).map(drop)
    }

    fn join(&self, runtime: &Runtime) -> Result<()> {
        while !runtime.with_core(|core| self.children.is_empty(core)) {
            runtime.wait_in(Reason::Children(self.children.members), None, self.children.joiners)?;
        }
        Ok(())
    }

    /// Cancels the children, and waits for them whatever happens to the parent.
    pub fn drain(&self, runtime: &Runtime) -> Result<()> {
        runtime.with_core(|core| self.children.begin_drain(core));
        runtime.shielded(|| self.join(runtime))
    }

    /// Any child still running is cancelled, and reports its own failure.
    pub fn abandon(&self, runtime: &Runtime) {
        runtime.with_core(|core| self.children.close(core));
    }

    /// Abandons the children, and reports the failures that the parent did not take.
    pub fn close(&self, runtime: &Runtime) -> Result<()> {
        self.abandon(runtime);
        drop(self.children.take_decider());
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
        let (mut is_body_done, buffers) = (false, Mark::now(runtime));
        let (result, is_interrupted) = runtime.cancellable(deadline, |frame| {
            self.children.set_frame(Some(frame));
            body()?;
            is_body_done = true;
            self.join(runtime)
        });
        self.children.set_frame(None);
        let result =
            if is_interrupted { unwind::finally(result, || buffers.discard_later_buffers(runtime)) } else { result };
        let error = unwind::attempt(result)?.err();
        let error = error.map(|error| is_interrupted.then(|| errors::failure_in(&error)).flatten().unwrap_or(error));
        let end = match &error {
            None => End::Succeeded,
            Some(error) if errors::is_cancellation(error) => End::Cancelled,
            Some(_) => End::Failed,
        };
        match self.children.judge(end, is_interrupted, is_body_done) {
            Ruling::Return(verdict) => {
                drop(error);
                self.drain(runtime).map(|()| verdict)
            }
            Ruling::Rethrow => unwind::finally(Err(error::throw(error.into())), || self.drain(runtime)),
            Ruling::Overruled(task) => {
                self.report_overruled(runtime, error.into(), &task)?;
                self.drain(runtime).map(|()| Verdict::Decided(task))
            }
        }
    }

    /// The body may have failed only by awaiting the child that decided.
    fn report_overruled(&self, runtime: &Runtime, error: Value, decider: &Handle) -> Result<()> {
        if decider.peek().is_some_and(|outcome| outcome.into_result().is_err_and(|first| first.is_same_object(&error)))
        {
            return Ok(());
        }
        let handler = self.scheduler.as_ref().and_then(|scheduler| scheduler.on_error.borrow().clone());
        failure::report_error_of(runtime, runtime.current.get(), error, handler)
    }
}

/// `key` says that the parent wants the result. A child of a cancelled group never starts.
pub fn spawn_child(
    runtime: &Runtime,
    group: &Obj<Group>,
    key: Option<Value>,
    job: Job,
    options: Options,
) -> Result<Obj<Handle>> {
    let job = if options.kinship == Kinship::StandIn { job } else { around::wrap(runtime, job)? };
    let Some(scheduler) = group.scheduler.as_ref().filter(|_| !group.children.is_closed()) else {
        return Err(errors::misuse("The scope has ended. Spawn inside the function that was given to scope()"));
    };
    let kinship = if options.kinship == Kinship::StandIn { Kinship::StandIn } else { Kinship::Child };
    let options = Options { parent: Some((group.clone(), key)), needs_handle: true, kinship, ..options };
    let task = spawn::spawn(runtime, scheduler, job, options)?.expect("a handle was asked for");
    runtime.with_core(|core| group.children.admit(core, task.id));
    Ok(task)
}
