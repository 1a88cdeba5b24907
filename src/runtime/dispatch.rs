//! Choosing what runs next, and switching to it.

use std::cell::RefMut;

use super::{Runtime, State, claims, ending, errors, isolation, races, report, settings, workers};
use crate::{
    reactor::Until,
    sched::{self, Nanos, Reason, TaskId, Wake},
    zend::{
        Result, error,
        fiber::{self, Context},
        request, unwind,
    },
};

/// While tasks are ready, descriptors are polled no more often than this, unless a task yields.
const POLL_INTERVAL: Nanos = 50_000;

/// With more than this, a task has left the processor's caches by the time that it runs again.
const MOST_CACHED_STACKS: usize = 256;

/// One run through the tasks that were ready. Timers and descriptors are served between passes.
#[derive(Default)]
pub(super) struct Pass {
    remaining: usize,
    last_poll: Nanos,
    pub wants_poll: bool,
    /// A task that was chosen, and for which the driver must make a stack.
    stackless: Option<TaskId>,
    /// The switch count and the time when a run of operations that did not wait was first noticed.
    pub streak_began: (u64, Nanos),
}

impl Pass {
    pub fn forget_choice(&mut self) {
        self.stackless = None;
    }
}

impl State {
    fn count_poll(&mut self) {
        self.counts.polls += 1;
        self.pass.wants_poll = false;
    }

    /// Blocks until a descriptor is ready, a signal arrives or the deadline comes.
    pub(super) fn idle_until(&mut self, deadline: Option<Nanos>) -> rustix::io::Result<()> {
        self.count_poll();
        self.reactor.wait(&mut self.core, deadline)
    }

    #[inline(never)]
    fn prefetch_next(&self) {
        self.core.peek_ready().and_then(|task| task.context.as_ref()).inspect(|context| context.prefetch());
    }

    #[inline(never)]
    fn serve_events(&mut self) {
        let now = self.fire_timers();
        if self.core.has_external_waits() && (self.pass.wants_poll || now - self.pass.last_poll >= POLL_INTERVAL) {
            self.pass.last_poll = now;
            self.count_poll();
            self.reactor.poll(&mut self.core, Until::Now);
        }
    }
}

impl Runtime {
    /// The next task, now marked as running. With none ready it is the driver, which is then still waiting.
    #[inline(always)]
    pub(super) fn pick(&self, state: &mut State) -> TaskId {
        if state.pass.remaining == 0 {
            if state.core.ready_count() > 0 && (state.core.timer_count() > 0 || state.core.has_external_waits()) {
                state.serve_events();
            }
            state.pass.remaining = state.core.ready_count();
        }
        state.pass.remaining = state.pass.remaining.saturating_sub(1);
        let next = state.core.pop_ready().map_or(self.driver.get(), |(id, _)| id);
        if state.workers.count() > MOST_CACHED_STACKS {
            state.prefetch_next();
        }
        next
    }

    #[inline(always)]
    pub(super) fn make_current(&self, state: &mut State, next: TaskId) {
        state.counts.switches += 1;
        if state.trace.is_some() | state.watchdog.is_some() | races::is_on() {
            observe_switch(self, state, next);
        }
        self.current.set(next);
    }

    /// Makes `next` current, and gives where it goes on. A task that needs a new stack goes by way of the driver.
    #[inline(always)]
    pub(super) fn hand_over(&self, state: &mut State, mut next: TaskId) -> Context {
        let context = state.core.payload_mut(next).context.take().or_else(|| state.workers.take_idle());
        let context = context.unwrap_or_else(|| {
            state.pass.stackless = Some(std::mem::replace(&mut next, self.driver.get()));
            state.core.payload_mut(next).context.take().expect("the driver waits while tasks run")
        });
        self.make_current(state, next);
        context
    }

    /// Runs others until the parked task `me` is woken.
    #[inline(always)]
    pub(super) fn suspend<'a>(&'a self, mut state: RefMut<'a, State>, me: TaskId) {
        let next = self.pick(&mut state);
        if next == me {
            state.counts.waits_without_switch += 1;
            state.watchdog.as_ref().inspect(|watchdog| watchdog.beat(true));
        } else if self.baseline.is_plainly_current() {
            self.switch(state, me, next);
        } else {
            drop(state);
            self.switch_from_callback(me, next);
        }
    }

    #[inline(always)]
    #[expect(unsafe_code)]
    fn switch(&self, mut state: RefMut<'_, State>, me: TaskId, next: TaskId) {
        let gate = self.gate.take();
        // SAFETY: `next` is another task, and only a task hands over to the driver, so our own context stays stored.
        unsafe {
            fiber::switch(
                #[inline(always)]
                move |here| {
                    state.core.payload_mut(me).context = Some(here);
                    self.hand_over(&mut state, next)
                },
            );
        }
        self.gate.set(gate);
        isolation::arrive(self);
        settings::arrive(self);
    }

    #[inline(never)]
    pub(super) fn switch_from_callback(&self, me: TaskId, next: TaskId) {
        claims::with_calls_aside(self, || {
            if self.baseline.is_current() { self.switch(self.state(), me, next) } else { self.switch_saving(me, next) }
        });
    }

    #[inline(never)]
    fn switch_saving(&self, me: TaskId, next: TaskId) {
        let saved = self.baseline.leave();
        self.switch(self.state(), me, next);
        saved.restore(&self.baseline);
    }

    /// Runs the loop until the parked driver is woken.
    #[inline(never)]
    pub(super) fn drive(&self) -> Result<()> {
        let driver = self.driver.get();
        self.is_driving.set(true);
        let result = claims::with_calls_aside(self, || unwind::protect(|| self.run_loop()).flatten());
        self.is_driving.set(false);
        let mut state = self.state();
        if result.is_err() {
            state.core.seize(driver, Wake::Retry);
            if let Some(chosen) =
                state.pass.stackless.take().filter(|&id| state.core.state(id) == Some(sched::State::Running))
            {
                state.core.requeue(chosen);
            }
        }
        result
    }

    fn run_loop(&self) -> Result<()> {
        let driver = self.driver.get();
        loop {
            let mut state = self.state();
            if state.core.state(driver) == Some(sched::State::Running) {
                return Ok(());
            }
            let next = state.pass.stackless.take().unwrap_or_else(|| self.pick(&mut state));
            let has_stack = state.core.payload(next).context.is_some() || state.workers.idle_count() > 0;
            let is_idle = state.core.state(driver) == Some(sched::State::Waiting);
            drop(state);
            if next != driver {
                if has_stack || workers::supply_stack(self, next)? {
                    self.leave_driver(next)?;
                }
            } else if is_idle {
                self.idle()?;
            }
        }
    }

    /// Switches from the driver to a task. Fails if a task ended the request meanwhile.
    pub(super) fn leave_driver(&self, next: TaskId) -> Result<()> {
        let _handler = self.baseline.adopt();
        if self.baseline.is_current() {
            self.switch(self.state(), self.driver.get(), next);
        } else {
            self.switch_saving(self.driver.get(), next);
        }
        ending::carry_on(self)
    }

    /// No task is ready: run signal handlers, or find a deadlock, or wait for the outside world.
    fn idle(&self) -> Result<()> {
        if request::is_interrupted() {
            let handled = request::handle_interrupt();
            self.connections().release_idle();
            return handled;
        }
        let is_stuck = { self.with_core(|core| core.timer_count() == 0 && !core.has_external_waits()) };
        if is_stuck && claims::break_deadlock(self) {
            return Ok(());
        }
        if is_stuck && !can_signal_wake_a_task(self)? {
            return Err(error::raise(errors::DEADLOCK.entry(), &report::describe_deadlock(self)));
        }
        let mut state = self.state();
        if state.core.ready_count() == 0
            && let Err(cause) = state.pass_time()
        {
            drop(state);
            return Err(errors::cannot_poll(cause));
        }
        state.pass.last_poll = state.fire_timers();
        state.pass.remaining = state.core.ready_count();
        Ok(())
    }
}

#[cold]
#[inline(never)]
fn observe_switch(runtime: &Runtime, state: &mut State, next: TaskId) {
    state.watchdog.as_ref().inspect(|watchdog| watchdog.beat(next != runtime.driver.get()));
    if state.trace.is_some() {
        state.record_switch(runtime.current.get(), next);
    }
    races::switch(state, runtime.current.get(), next);
}

/// Workers that sleep until SIGTERM are not deadlocked. Those stuck on a lock or a task are, handler or not.
fn can_signal_wake_a_task(runtime: &Runtime) -> Result<bool> {
    // Shutdown code may be waiting for what a task that is gone would have given.
    let is_cut_short = runtime.state().ending.has_been_cut_short();
    let is_open_ended = |reason| match reason {
        Reason::Sleep => true,
        Reason::Deferred(_) | Reason::Receive(_) | Reason::Select => !is_cut_short,
        _ => false,
    };
    let any = runtime
        .with_core(|core| core.ids().filter_map(|id| core.waiting_for(id)).any(|(reason, _)| is_open_ended(reason)));
    Ok(any && request::has_async_signal_handler()?)
}
