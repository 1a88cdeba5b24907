//! `simulate()`, and the virtual clock that its tasks live by.

use super::{Job, Options, Runtime, around, errors, scheduler::Scheduler, spawn};
use crate::{
    reactor::clock::MILLISECOND,
    sched::{Clock, Nanos},
    zend::{Callable, Obj, Result, Value, unwind},
};

/// It never goes back while a timer is set on it.
#[derive(Default)]
pub(super) struct VirtualClock {
    now: Nanos,
    is_simulating: bool,
    busy_passes: u32,
}

impl VirtualClock {
    #[inline]
    pub fn now(&self) -> Nanos {
        self.now
    }

    pub fn advance(&mut self, span: Nanos) {
        self.now += span;
    }

    /// Without this, a task that polls in a loop would stop virtual time for ever.
    pub fn count_pass(&mut self) {
        self.busy_passes = self.busy_passes.wrapping_add(1);
        if self.busy_passes.is_multiple_of(1000) {
            self.advance(MILLISECOND);
        }
    }
}

pub fn simulate(runtime: &Runtime, body: Callable, seed: Option<u64>) -> Result<Value> {
    runtime.ensure_can_park()?;
    if runtime.state().virtual_clock.is_simulating {
        return Err(errors::misuse("A simulation is already running. Run one at a time"));
    }
    let scheduler = Obj::new(Scheduler::default());
    let options = Options { is_simulated: true, needs_handle: true, ..Options::default() };
    let task = spawn::spawn(runtime, &scheduler, around::wrap(runtime, Job::Call(body))?, options)?
        .expect("a handle was asked for");
    {
        let mut state = runtime.state();
        let now = if state.core.next_deadline(Clock::Virtual).is_some() { state.virtual_clock.now } else { 0 };
        state.virtual_clock = VirtualClock { now, is_simulating: true, busy_passes: 0 };
        state.core.shuffle(seed);
    }
    let result = match task.join(runtime, None) {
        Ok(value) => scheduler.run(runtime, None).map(|()| value),
        // What a failure leaves running could loop for ever, at no cost in virtual time.
        failed => unwind::finally(failed, || scheduler.cancel_and_drain(runtime)),
    };
    let mut state = runtime.state();
    state.virtual_clock.is_simulating = false;
    state.core.shuffle(None);
    result
}
