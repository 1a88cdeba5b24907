//! A task's record, from spawn to conclusion.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{
    Runtime,
    ending::Cause,
    errors,
    group::Group,
    handle::{Handle, Outcome},
    scheduler::{DEFAULT_GRACE, Scheduler},
    span,
    turns::Keys,
};
use crate::{
    sched::{Nanos, TaskId, Wake},
    zend::{
        Callable, Obj, Result, Thrown, Value, error,
        fiber::{Context, Worker},
        frames::Site,
        unwind,
    },
};

pub enum Job {
    Call(Callable),
    Native(Box<dyn FnOnce() -> Result<Value>>),
}

/// `TaskLocal` values, shared with the spawner until either writes.
pub(super) type Locals = Option<Rc<FxHashMap<u64, Value>>>;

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
    pub(super) locals: Locals,
    /// The turns that it holds.
    pub(super) turns: Option<Box<Keys>>,
    pub(super) cancellations: u32,
    /// The hold on the autoloader that it shares with its spawner.
    pub(super) autoload_hold: u32,
    pub(super) has_hooks: bool,
    pub(super) is_simulated: bool,
    /// It runs code that the driver asked for, and hands its connections back as they are.
    pub(super) is_stand_in: bool,
    /// It belongs to the process that this one was forked from.
    pub(super) is_parents: bool,
}

impl Task {
    #[inline]
    pub(super) fn turns(&self) -> &[super::turns::Key] {
        self.turns.as_deref().map_or(&[], |keys| keys)
    }

    pub(super) fn grace(&self) -> Option<Nanos> {
        span(self.scheduler.as_ref().map_or(DEFAULT_GRACE, |scheduler| scheduler.grace.get()))
    }
}

#[derive(Default)]
pub struct Options {
    pub name: Value,
    pub on_error: Option<Callable>,
    /// The group, and the key under which the result is wanted.
    pub parent: Option<(Obj<Group>, Option<Value>)>,
    pub site: Option<Site>,
    pub needs_handle: bool,
    pub is_simulated: bool,
    pub is_stand_in: bool,
}

impl Runtime {
    /// Queues a task. It gets a handle only when one is needed.
    pub fn spawn(&self, scheduler: &Obj<Scheduler>, job: Job, mut options: Options) -> Result<Option<Obj<Handle>>> {
        let id = self.enqueue(scheduler, job, options.site.take().unwrap_or_else(Site::here))?;
        self.with_core(|core| {
            let task = core.payload_mut(id);
            task.is_simulated |= options.is_simulated;
            task.is_stand_in = options.is_stand_in;
        });
        let needs_handle = options.needs_handle || options.on_error.is_some() || !options.name.is_null();
        Ok(needs_handle.then(|| self.create_handle(id, options)))
    }

    /// [`Runtime::spawn`] with no options.
    #[inline(always)]
    pub fn spawn_unseen(&self, scheduler: &Obj<Scheduler>, job: Job) -> Result<()> {
        self.enqueue(scheduler, job, Site::here()).map(drop)
    }

    #[inline(always)]
    fn enqueue(&self, scheduler: &Obj<Scheduler>, job: Job, site: Site) -> Result<TaskId> {
        if !self.state().ending.is_prepared {
            self.prepare_ending()?;
        }
        let state = &mut *self.state();
        self.notice_fork(state);
        state.counts.spawned += 1;
        let spawner = state.core.payload(self.current.get());
        let locals = spawner.locals.as_ref().filter(|_| !scheduler.is_background.get()).cloned();
        let (autoload_hold, is_simulated) = (spawner.autoload_hold, spawner.is_simulated);
        let id = state.core.spawn(Task {
            serial: state.counts.spawned,
            site,
            job: Some(job),
            context: None,
            scheduler: Some(scheduler.clone()),
            handle: None,
            locals,
            turns: None,
            cancellations: 0,
            autoload_hold,
            has_hooks: scheduler.has_hooks.get(),
            is_simulated,
            is_stand_in: false,
            is_parents: false,
        });
        state.core.enrol(id, scheduler.members.id());
        Ok(id)
    }

    fn create_handle(&self, id: TaskId, options: Options) -> Obj<Handle> {
        let handle = Handle::new(id, self.state().core.payload(id), options);
        let handle = Obj::new(handle);
        self.state().core.payload_mut(id).handle = Some(handle.clone());
        handle
    }

    /// The handle of a task that has no outcome yet.
    pub fn handle_of(&self, id: TaskId) -> Option<Obj<Handle>> {
        let (handle, is_live) =
            self.with_core(|core| (core.payload(id).handle.clone(), core.payload(id).scheduler.is_some()));
        handle.or_else(|| is_live.then(|| self.create_handle(id, Options::default())))
    }

    pub fn current_task(&self) -> Option<Obj<Handle>> {
        self.handle_of(self.current.get())
    }

    pub fn current_scheduler(&self) -> Option<Obj<Scheduler>> {
        self.state().core.payload(self.current.get()).scheduler.clone()
    }

    /// Whether blocking calls should park the running code.
    #[inline]
    pub fn has_hooks(&self) -> bool {
        self.state().core.payload(self.current.get()).has_hooks
    }

    #[inline]
    pub fn has_tasks(&self) -> bool {
        self.state().core.task_count() > 1
    }

    /// `Ok(None)` is a task that never started. Fails only for a bailout.
    #[inline(always)]
    pub(super) fn outcome_of(&self, id: TaskId, result: Result<Option<Value>>) -> Result<Outcome> {
        // Releasing the callable can run a destructor that throws.
        match result.and_then(|value| unwind::check().map(|()| value)) {
            Ok(Some(value)) => Ok(Outcome::Succeeded(value)),
            Ok(None) => Ok(Outcome::Cancelled(Value::NULL)),
            Err(thrown) => self.outcome_of_throw(id, thrown),
        }
    }

    #[cold]
    #[inline(never)]
    fn outcome_of_throw(&self, id: TaskId, thrown: Thrown) -> Result<Outcome> {
        let Some(error) = self.catch_in_task(thrown)? else { return Ok(Outcome::Cancelled(Value::NULL)) };
        let site = self.state().core.payload(id).site.clone();
        error::locate(&error, &site);
        if !self.state().core.is_cancelled(id) {
            return Ok(Outcome::Failed(error));
        }
        self.begin_grace(id);
        Ok(errors::failure_in(&error).map_or(Outcome::Cancelled(error), Outcome::Failed))
    }

    /// Takes the exception at the bottom of a task. `exit()` gives `None`, and stops every other task.
    #[cold]
    fn catch_in_task(&self, thrown: Thrown) -> Result<Option<Value>> {
        if unwind::is_bailing() {
            return Err(thrown);
        }
        let is_exit = unwind::is_exiting();
        let error = unwind::take_exception().filter(|_| !is_exit);
        if is_exit && !self.state().ending.is_in_progress() {
            self.stop_all(Cause::Exit, &[self.driver.get(), self.current.get()]);
        }
        Ok(error)
    }

    /// Deals with an error from a step that follows the task's own code, where nobody can catch it.
    #[inline(always)]
    fn absorb(&self, id: TaskId, step: Result<()>) -> Result<()> {
        step.and_then(|()| unwind::check()).or_else(|thrown| self.report_stray(id, thrown))
    }

    #[cold]
    #[inline(never)]
    fn report_stray(&self, id: TaskId, mut thrown: Thrown) -> Result<()> {
        while let Some(error) = self.catch_in_task(thrown)? {
            match self.report_error_of(id, error, None).and_then(|()| unwind::check()) {
                Ok(()) => break,
                Err(next) => thrown = next,
            }
        }
        Ok(())
    }

    /// Does what [`Runtime::conclude`] would, for a task that succeeded and whose end nobody can observe.
    /// Returns false if it is not such a task.
    #[inline(always)]
    pub(super) fn conclude_unseen(&self, id: TaskId, result: &Value, worker: &Worker) -> bool {
        let state = &mut *self.state();
        let task = state.core.payload(id);
        let Some(scheduler) = task.scheduler.as_ref().filter(|scheduler| scheduler.is_dropped_silently()) else {
            return false;
        };
        let holds_more = task.handle.is_some() || task.locals.is_some() || !task.turns().is_empty();
        let leaves_more = result.is_counted() || worker.is_fiber_known() || self.baseline.has_leftovers();
        if holds_more || leaves_more || state.turns.has_doomed() || unwind::check().is_err() {
            return false;
        }
        let (members, runners) = (scheduler.members.id(), scheduler.runners.id());
        drop(state.core.remove(id));
        if state.core.is_empty(members) {
            state.core.wake_all(runners, Wake::Retry);
        }
        true
    }

    /// Publishes the outcome and releases all that the task holds. Fails only for a bailout.
    ///
    /// Any step can run PHP code, which may wait, so the task stays in the core until the last.
    #[inline(never)]
    pub(super) fn conclude(&self, id: TaskId, outcome: Outcome, worker: Option<&Worker>) -> Result<()> {
        self.tidy(id, worker, outcome.value())?;
        let needs_handle = matches!(outcome, Outcome::Failed(_));
        let handle = if needs_handle { self.handle_of(id) } else { self.state().core.payload(id).handle.clone() };
        let group_lists = handle.as_ref().and_then(|handle| handle.group_lists());
        let published = match handle {
            Some(handle) => {
                drop(self.with_core(|core| core.payload_mut(id).handle.take()));
                self.publish(handle, outcome)
            }
            None => {
                drop(outcome);
                Ok(())
            }
        };
        self.absorb(id, published)?;

        let (scheduler, handle) =
            self.with_core(|core| (core.payload_mut(id).scheduler.take(), core.payload_mut(id).handle.take()));
        let scheduler_lists = scheduler.as_ref().map(|scheduler| (scheduler.members.id(), scheduler.runners.id()));
        // A destructor or an error handler asked for `Task::current()` after the outcome was known.
        let published = handle.map_or(Ok(()), |handle| self.publish(handle, Outcome::Succeeded(Value::NULL)));
        drop(scheduler);
        self.absorb(id, published)?;
        while self.tidy(id, worker, None)? || self.drop_locals(id)? {}

        let mut state = self.state();
        let record = state.core.remove(id);
        for (members, waiters) in [scheduler_lists, group_lists].into_iter().flatten() {
            if state.core.is_empty(members) {
                state.core.wake_all(waiters, Wake::Retry);
            }
        }
        drop(state);
        drop(record);
        Ok(())
    }

    /// Ends what the task left open. Returns whether there was anything, since ending it may have opened more.
    #[inline(always)]
    fn tidy(&self, id: TaskId, worker: Option<&Worker>, result: Option<&Value>) -> Result<bool> {
        let has_turns = {
            let state = self.state();
            !state.core.payload(id).turns().is_empty() || state.turns.has_doomed()
        };
        let is_untidy =
            has_turns || worker.is_some_and(|worker| worker.is_fiber_known() | self.baseline.has_leftovers());
        if is_untidy { self.tidy_slowly(id, worker, result) } else { Ok(false) }
    }

    #[cold]
    #[inline(never)]
    fn tidy_slowly(&self, id: TaskId, worker: Option<&Worker>, result: Option<&Value>) -> Result<bool> {
        let mut did_any = !self.state().core.payload(id).turns().is_empty();
        self.absorb(id, self.abandon_turns(id))?;
        // After exit(), the task's buffers and last error are the request's.
        if worker.is_some() && self.baseline.has_leftovers() && !self.state().ending.is_exiting() {
            did_any = true;
            self.absorb(id, self.baseline.clear_leftovers())?;
        }
        if let Some(worker) = worker.filter(|worker| worker.is_fiber_known()) {
            did_any = true;
            worker.replace_fiber(result);
            self.absorb(id, Ok(()))?;
        }
        Ok(did_any)
    }

    #[inline(always)]
    fn drop_locals(&self, id: TaskId) -> Result<bool> {
        let Some(locals) = self.with_core(|core| core.payload_mut(id).locals.take()) else { return Ok(false) };
        drop(locals);
        self.absorb(id, Ok(())).map(|()| true)
    }

    pub fn local(&self, key: u64) -> Option<Value> {
        self.state().core.payload(self.current.get()).locals.as_ref()?.get(&key).cloned()
    }

    /// Gives the value that was replaced, for the caller to drop.
    pub fn set_local(&self, key: u64, value: Option<Value>) -> Option<Value> {
        let mut state = self.state();
        state.core.state(self.current.get())?;
        let locals = &mut state.core.payload_mut(self.current.get()).locals;
        match value {
            Some(value) => Rc::make_mut(locals.get_or_insert_default()).insert(key, value),
            None => Rc::make_mut(locals.as_mut().filter(|locals| locals.contains_key(&key))?).remove(&key),
        }
    }
}
