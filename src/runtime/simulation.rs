//! `simulate()`, and the virtual clock that its tasks live by.

use super::{
    Job, Options, Runtime, State, around, errors,
    failure::{self, Withheld},
    handle::Handle,
    scheduler::Scheduler,
    spawn, state,
};
use crate::{
    reactor::clock::{self, MILLISECOND, SECOND},
    sched::{Clock, Nanos, ORIGIN, TaskId},
    zend::{Callable, Obj, Result, Value, class::Entry, error, unwind},
};

#[derive(Clone, Copy)]
pub struct Simulation {
    pub seed: Option<u64>,
    pub is_strict: bool,
    pub has_wall_clock: bool,
}

/// It never goes back while a timer is set on it.
#[derive(Default)]
pub(super) struct VirtualClock {
    now: Nanos,
    is_simulating: bool,
    busy_passes: u32,
    /// Set while PHP's own clocks follow this one.
    wall: Option<WallClock>,
}

/// One of the system's clocks.
#[derive(Clone, Copy)]
pub enum SystemClock {
    Calendar,
    Monotonic,
}

struct WallClock {
    /// What each clock showed when the simulation began.
    virtual_start: Nanos,
    calendar_start: Nanos,
    monotonic_start: Nanos,
    /// The latest reading, and how often it was given.
    repeats: (Nanos, u32),
}

impl WallClock {
    /// It starts on a whole second, so that `time()` steps at the same points in every run.
    fn starting_at(virtual_start: Nanos) -> Self {
        let calendar_start = clock::since_epoch().next_multiple_of(SECOND);
        let monotonic_start = (clock::now() - ORIGIN).next_multiple_of(SECOND);
        Self { virtual_start, calendar_start, monotonic_start, repeats: (virtual_start, 0) }
    }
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

    fn read(&mut self, clock: SystemClock) -> Option<Nanos> {
        let wall = self.wall.as_mut()?;
        wall.repeats = (self.now, if wall.repeats.0 == self.now { wall.repeats.1 + 1 } else { 1 });
        // So would a loop that spins until the clock moves.
        if wall.repeats.1 > 1000 {
            self.now += MILLISECOND;
        }
        let start = match clock {
            SystemClock::Calendar => wall.calendar_start,
            SystemClock::Monotonic => wall.monotonic_start,
        };
        Some(start + (self.now - wall.virtual_start))
    }
}

/// What the clock shows to the running code, if that is not the real time. Any thread may ask.
pub fn read(clock: SystemClock) -> Option<Nanos> {
    let runtime = Runtime::on_this_thread()?;
    let mut state = state::try_borrow(runtime)?;
    let current = runtime.current.get();
    let is_simulated = state.core.state(current).is_some() && state.core.payload(current).inherited.is_simulated;
    if is_simulated { state.virtual_clock.read(clock) } else { None }
}

pub fn simulate(runtime: &Runtime, body: Callable, simulation: Simulation) -> Result<Value> {
    runtime.ensure_can_park()?;
    if runtime.state().virtual_clock.is_simulating {
        return Err(errors::misuse("A simulation is already running. Run one at a time"));
    }
    let scheduler = Obj::new(Scheduler::default());
    let options = Options { is_simulated: true, needs_handle: true, ..Options::default() };
    let job = around::wrap(runtime, Job::Call(body))?;
    let earlier = runtime.state().counts.spawned;
    let task = spawn::spawn(runtime, &scheduler, job, options)?.expect("a handle was asked for");
    {
        let mut state = runtime.state();
        let now = if state.core.next_deadline(Clock::Virtual).is_some() { state.virtual_clock.now } else { 0 };
        let wall = simulation.has_wall_clock.then(|| WallClock::starting_at(now));
        state.virtual_clock = VirtualClock { now, is_simulating: true, busy_passes: 0, wall };
        state.core.shuffle(simulation.seed);
        state.failures.withheld = simulation.is_strict.then(|| Withheld::after(earlier));
    }
    let mut result = match task.join(runtime, None) {
        Ok(value) => scheduler.run(runtime, None).map(|()| value),
        // What a failure leaves running could loop for ever, at no cost in virtual time.
        failed => unwind::finally(failed, || scheduler.cancel_and_drain(runtime)),
    };
    if simulation.is_strict {
        result = judge(runtime, result, earlier);
    }
    let mut state = runtime.state();
    (state.virtual_clock.is_simulating, state.virtual_clock.wall) = (false, None);
    state.core.shuffle(None);
    let withheld = state.failures.withheld.take();
    drop(state);
    // An exit or a fatal error came before the verdict.
    withheld.map_or(Ok(()), |withheld| unwind::aside(|| withheld.log())).and(result)
}

/// Gives the callable's own error, else the first that nobody observed, else one for the tasks that it left.
fn judge(runtime: &Runtime, result: Result<Value>, earlier: u64) -> Result<Value> {
    let result = unwind::attempt(result)?;
    let names: Vec<_> = {
        let state = runtime.state();
        unfinished(&state, earlier).into_iter().map(|id| state.describe_task(id)).collect()
    };
    let result =
        unwind::attempt(unwind::finally(result.map_err(error::throw), || cancel_unfinished(runtime, earlier)))?;
    failure::report_unobserved(runtime, |task| task.is_simulated_after(earlier))?;
    let mut withheld = runtime.state().failures.withheld.take().expect("the simulation is strict");
    let result = result.and_then(|value| withheld.take_first().map_or(Ok(value), Err));
    withheld.log()?;
    let value = result.map_err(error::throw)?;
    if names.is_empty() {
        return Ok(value);
    }
    let (count, shown) = (names.len(), names[..names.len().min(5)].join(", "));
    let (plural, more) = (if count == 1 { "" } else { "s" }, if count > 5 { ", ..." } else { "" });
    let problem = format!("The simulation left {count} unfinished task{plural}: {shown}{more}");
    Err(error::raise(Entry::logic_exception(), &problem))
}

/// Oldest first. A background scheduler's tasks are meant to outlast their spawner.
fn unfinished(state: &State, earlier: u64) -> Vec<TaskId> {
    let is_left = |&id: &TaskId| {
        let task = state.core.payload(id);
        let is_foreground = task.scheduler.as_ref().is_some_and(|scheduler| !scheduler.is_background.get());
        task.inherited.is_simulated && task.serial > earlier && is_foreground && !task.is_parents
    };
    let mut tasks: Vec<_> = state.core.ids().filter(is_left).collect();
    tasks.sort_by_key(|&id| state.core.payload(id).serial);
    tasks
}

/// So that the next test does not meet them.
fn cancel_unfinished(runtime: &Runtime, earlier: u64) -> Result<()> {
    loop {
        let ids = unfinished(&runtime.state(), earlier);
        let tasks: Vec<Obj<Handle>> = ids.into_iter().filter_map(|id| spawn::handle_of(runtime, id)).collect();
        if tasks.iter().all(|task| task.notice_stop(runtime).is_done()) {
            return Ok(());
        }
        tasks.iter().for_each(|task| task.cancel(runtime));
        runtime.shielded(|| tasks.iter().try_for_each(|task| task.wait_until_done(runtime)))?;
    }
}
