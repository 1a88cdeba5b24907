//! Time as a task sees it: real, or virtual inside `simulate()`.

use super::{Interest, Job, Options, Runtime, State, errors, scheduler::Scheduler};
use crate::{
    reactor::{
        Until,
        clock::{self, MILLISECOND, SECOND},
        descriptor,
    },
    sched::{Clock, Nanos, ORIGIN, Reason, Wake},
    zend::{Callable, Obj, Result, Value, unwind},
};

/// About thirty years. Anything longer never comes.
const LONGEST_SECONDS: f64 = 1e9;

/// Rounds up, so that no timer is early.
#[inline]
pub fn span(seconds: f64) -> Option<Nanos> {
    let nanos = seconds * SECOND as f64;
    // 0.07 s comes to a hair over 70,000,000 ns, which is the float's error and not the user's wish.
    (seconds < LONGEST_SECONDS).then_some((nanos + 0.999) as Nanos)
}

#[derive(Default)]
pub(super) struct VirtualClock {
    pub now: Nanos,
    is_simulating: bool,
    busy_passes: u32,
}

impl State {
    fn next_virtual_deadline(&self) -> Option<Nanos> {
        self.core.next_deadline(Clock::Virtual)
    }

    /// Fires what is due, and gives the real time.
    pub(super) fn fire_timers(&mut self) -> Nanos {
        if self.next_virtual_deadline().is_some() {
            // Without this, a task that polls in a loop would stop virtual time for ever.
            self.virtual_clock.busy_passes += 1;
            if self.virtual_clock.busy_passes.is_multiple_of(1000) {
                self.virtual_clock.now += MILLISECOND;
            }
            self.core.fire_timers(self.virtual_clock.now);
        }
        let now = clock::now();
        self.core.fire_timers(now);
        now
    }

    /// With no task ready, waits for the next descriptor or deadline.
    pub(super) fn pass_time(&mut self) {
        let real = self.core.next_deadline(Clock::Real);
        let Some(due) = self.next_virtual_deadline() else {
            return self.poll(real.map_or(Until::Forever, Until::Deadline));
        };
        if self.core.has_external_waits() {
            // Real I/O takes real time, and must not time out in an instant.
            let start = clock::now();
            let end = start + due.saturating_sub(self.virtual_clock.now);
            self.poll(Until::Deadline(real.map_or(end, |real| real.min(end))));
            self.virtual_clock.now += clock::now().min(end) - start;
        } else {
            self.virtual_clock.now = self.virtual_clock.now.max(due);
        }
    }
}

impl Runtime {
    pub(super) fn is_simulated(&self) -> bool {
        self.state().core.payload(self.current.get()).is_simulated
    }

    #[inline]
    pub fn now(&self) -> Nanos {
        if self.is_simulated() { self.state().virtual_clock.now } else { clock::now() }
    }

    pub fn now_in_seconds(&self) -> f64 {
        (self.now() % ORIGIN) as f64 / SECOND as f64
    }

    /// `None` means never.
    #[inline]
    pub fn deadline(&self, span: Option<Nanos>) -> Option<Nanos> {
        let (span, now) = (span?, self.now());
        now.checked_add(span).filter(|&deadline| deadline / ORIGIN == now / ORIGIN)
    }

    #[inline]
    pub fn sleep(&self, span: Option<Nanos>) -> Result<()> {
        if span == Some(0) {
            return self.yield_now();
        }
        let deadline = self.deadline(span);
        match deadline {
            Some(deadline) if self.must_block() => self.sleep_blocking(deadline),
            _ => self.wait(Reason::Sleep, deadline, &[]).map(drop),
        }
    }

    #[cold]
    fn sleep_blocking(&self, deadline: Nanos) -> Result<()> {
        while self.block(None, Some(deadline))? != Wake::TimedOut {}
        Ok(())
    }

    /// Holds up the whole process, where PHP forbids a switch. The task's deadlines and cancellation still apply.
    #[cold]
    pub(super) fn block(&self, interest: Option<Interest>, deadline: Option<Nanos>) -> Result<Wake> {
        let task = Some(self.current.get()).filter(|_| self.is_in_task());
        let obey_cancellation = || match task {
            Some(task) if self.with_core(|core| core.cancellation_due(task)) => Err(self.deliver_cancellation()),
            _ => Ok(()),
        };
        obey_cancellation()?;
        let alarm = task.and_then(|task| self.with_core(|core| core.next_frame_deadline(task)));
        let span = deadline.into_iter().chain(alarm).min().map(|until| until.saturating_sub(self.now()));
        let (start, is_simulated) = (clock::now(), self.is_simulated());
        let mut request = interest.map(|interest| descriptor::request(interest.fd, interest.events));
        let is_instant = is_simulated && interest.is_none();
        let is_ready = !is_instant && descriptor::block(request.as_mut_slice(), span);
        if is_simulated {
            let passed = if is_instant { Nanos::MAX } else { clock::now() - start };
            self.state().virtual_clock.now += span.map_or(0, |span| span.min(passed));
        }
        if let Some(interest) = interest.filter(|_| is_ready) {
            return Ok(Wake::Events(interest.events));
        }
        if alarm.is_some() {
            self.state().fire_timers();
        }
        obey_cancellation()?;
        Ok(if deadline.is_some_and(|deadline| deadline <= self.now()) { Wake::TimedOut } else { Wake::Retry })
    }

    pub fn simulate(&self, body: Callable, seed: Option<u64>) -> Result<Value> {
        self.ensure_can_park()?;
        if self.state().virtual_clock.is_simulating {
            return Err(errors::misuse("A simulation is already running. Run one at a time"));
        }
        let scheduler = Obj::new(Scheduler::default());
        let options = Options { is_simulated: true, needs_handle: true, ..Options::default() };
        let task = self.spawn(&scheduler, Job::Call(body), options)?.expect("a handle was asked for");
        {
            let mut state = self.state();
            let now = if state.next_virtual_deadline().is_some() { state.virtual_clock.now } else { 0 };
            state.virtual_clock = VirtualClock { now, is_simulating: true, busy_passes: 0 };
            state.core.shuffle(seed);
        }
        let result = match task.join(self, None) {
            Ok(value) => scheduler.run(self, None).map(|()| value),
            // What a failure leaves running could loop for ever, at no cost in virtual time.
            failed => unwind::finally(failed, || scheduler.cancel_and_drain(self)),
        };
        let mut state = self.state();
        state.virtual_clock.is_simulating = false;
        state.core.shuffle(None);
        result
    }
}
