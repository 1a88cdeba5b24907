//! Time as a task sees it: real, or virtual inside `simulate()`.

use super::{Runtime, State, blocking};
use crate::{
    reactor::clock::{self, SECOND},
    sched::{Clock, Nanos, ORIGIN, Reason, Wake},
    zend::Result,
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

impl State {
    /// Fires what is due, and gives the real time.
    pub(super) fn fire_timers(&mut self) -> Nanos {
        if self.core.next_deadline(Clock::Virtual).is_some() {
            self.virtual_clock.count_pass();
            self.core.fire_timers(self.virtual_clock.now());
        }
        let now = clock::now();
        self.core.fire_timers(now);
        now
    }

    /// With no task ready, waits for the next descriptor or deadline.
    pub(super) fn pass_time(&mut self) -> rustix::io::Result<()> {
        let real = self.core.next_deadline(Clock::Real);
        let Some(due) = self.core.next_deadline(Clock::Virtual) else {
            return self.idle_until(real);
        };
        let left = due.saturating_sub(self.virtual_clock.now());
        if self.core.has_external_waits() {
            // Real I/O takes real time, and must not time out in an instant.
            let start = clock::now();
            let end = start + left;
            self.idle_until(Some(real.map_or(end, |real| real.min(end))))?;
            self.virtual_clock.advance(clock::now().min(end) - start);
        } else {
            self.virtual_clock.advance(left);
        }
        Ok(())
    }
}

impl Runtime {
    #[inline]
    pub fn now(&self) -> Nanos {
        if is_simulated(self) { self.state().virtual_clock.now() } else { clock::now() }
    }

    /// `None` means never.
    #[inline]
    pub fn deadline(&self, span: Option<Nanos>) -> Option<Nanos> {
        let (span, now) = (span?, self.now());
        now.checked_add(span).filter(|&deadline| deadline / ORIGIN == now / ORIGIN)
    }

    #[inline]
    pub fn sleep(&self, span: Option<Nanos>) -> Result<()> {
        #[cfg(debug_assertions)]
        panic_if_asked(self);
        if span == Some(0) {
            return self.yield_now();
        }
        let deadline = self.deadline(span);
        match deadline {
            Some(deadline) if self.must_block() => sleep_blocking(self, deadline),
            _ => self.wait(Reason::Sleep, deadline, &[]).map(drop),
        }
    }
}

#[inline]
pub(super) fn is_simulated(runtime: &Runtime) -> bool {
    runtime.state().core.payload(runtime.current.get()).inherited.is_simulated
}

pub fn now_in_seconds(runtime: &Runtime) -> f64 {
    (runtime.now() % ORIGIN) as f64 / SECOND as f64
}

#[cold]
fn sleep_blocking(runtime: &Runtime, deadline: Nanos) -> Result<()> {
    while runtime.must_block() {
        if blocking::block(runtime, &[], Some(deadline))? == Wake::TimedOut {
            return Ok(());
        }
    }
    // It had the thread on loan, and has handed it back.
    runtime.wait_in_all(Reason::Sleep, Some(deadline), &[]).map(drop)
}

/// Lets the tests see what a bug does, in the middle of a borrow. Release builds lack it.
#[cfg(debug_assertions)]
fn panic_if_asked(runtime: &Runtime) {
    let _state = runtime.state();
    assert!(std::env::var_os("FIBER_SCHEDULER_PANIC_IN_SLEEP").is_none(), "a panic was asked for");
}
