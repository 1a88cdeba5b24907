//! The loop. It joins the core, the reactor and the engine, and owns the Fibers and PHP values of one request.
//!
//! Code outside any task is the *driver*, and has a record in the core like a task. While it waits, it starts
//! stacks and blocks in the poller. Tasks switch straight to each other, and to the driver only when none is ready.
//!
//! Borrow the state, decide, release, then call PHP.
#![forbid(unsafe_code)]

mod dispatch;
mod ending;
pub mod errors;
mod failure;
pub mod fan_out;
pub mod group;
pub mod handle;
mod io;
pub mod isolation;
pub mod map;
mod pipe;
mod report;
pub mod scheduler;
mod stall;
mod task;
mod time;
mod trace;
pub mod turns;
mod wait;
mod workers;

use std::{
    cell::{Cell, RefCell, RefMut},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

pub use ending::{end_request, free};
pub use io::{Interest, inspect, socket_is_closing};
pub use stall::{STALL_SETTING, report_stall};
pub use task::{Job, Options};
pub use time::span;
pub use wait::List;

use crate::{
    reactor::{Reactor, fork},
    sched::{Core, TaskId},
    zend::{Result, Value, engine_state::Baseline, request},
};

crate::php_thread_local! {
    static RUNTIME: Option<&'static Runtime> = None;
}

thread_local! {
    /// The same, for code that runs on other threads too.
    static THREADS_RUNTIME: Cell<Option<&'static Runtime>> = const { Cell::new(None) };
    /// The runtime of an earlier request, emptied. Reusing it is what lets references to it be `'static`.
    static SPARE: Cell<Option<&'static Runtime>> = const { Cell::new(None) };
}

/// How many threads have a runtime. Reading this costs less than a thread-local.
static RUNTIME_COUNT: AtomicUsize = AtomicUsize::new(0);

pub struct Runtime {
    state: RefCell<State>,
    driver: Cell<TaskId>,
    current: Cell<TaskId>,
    baseline: Baseline,
    is_driving: Cell<bool>,
    /// While above zero, nothing parks.
    pins: Cell<u32>,
    /// Operations that could have waited, and did not.
    streak: Cell<u32>,
    /// Names the blocking call that the running code is inside. Each task keeps its own.
    pub gate: Cell<u64>,
}

struct State {
    core: Core<task::Task, Value>,
    reactor: Reactor,
    workers: workers::Workers,
    pass: dispatch::Pass,
    ending: ending::Ending,
    virtual_clock: time::VirtualClock,
    streams: io::WatchedStreams,
    turns: turns::Turns,
    autoload: isolation::AutoloadLock,
    trace: Option<trace::Recorder>,
    watchdog: Option<stall::Watchdog>,
    counts: Counts,
    forks: u32,
}

#[derive(Default)]
struct Counts {
    spawned: u64,
    switches: u64,
    polls: u64,
    failures: u64,
}

impl Default for State {
    fn default() -> Self {
        Self {
            core: Core::default(),
            reactor: Reactor::default(),
            workers: workers::Workers::default(),
            pass: dispatch::Pass::default(),
            ending: ending::Ending::default(),
            virtual_clock: time::VirtualClock::default(),
            streams: io::WatchedStreams::default(),
            turns: turns::Turns::default(),
            autoload: isolation::AutoloadLock::default(),
            trace: None,
            watchdog: None,
            counts: Counts::default(),
            forks: fork::generation(),
        }
    }
}

impl Runtime {
    /// This request's runtime, if it has used the scheduler.
    #[inline]
    pub fn existing() -> Option<&'static Self> {
        RUNTIME.get()
    }

    #[inline(always)]
    pub fn exists_on_any_thread() -> bool {
        RUNTIME_COUNT.load(Relaxed) > 0
    }

    /// Like [`Runtime::existing`], for a libc hook, which any thread may call.
    #[inline]
    pub fn on_this_thread() -> Option<&'static Self> {
        THREADS_RUNTIME.get()
    }

    #[inline]
    pub fn get() -> &'static Self {
        Self::existing().unwrap_or_else(Self::start)
    }

    /// Like [`Runtime::get`], for a call that may spawn or wait. Tasks that can never go on are unwound first.
    #[inline]
    pub fn enter() -> Result<&'static Self> {
        let runtime = Self::get();
        if request::is_shutting_down() {
            runtime.recover()?;
        }
        Ok(runtime)
    }

    #[cold]
    fn start() -> &'static Self {
        let runtime = SPARE.take().unwrap_or_else(|| {
            Box::leak(Box::new(Self {
                state: RefCell::default(),
                driver: Cell::default(),
                current: Cell::default(),
                baseline: Baseline::default(),
                is_driving: Cell::default(),
                pins: Cell::default(),
                streak: Cell::default(),
                gate: Cell::default(),
            }))
        });
        let mut state = runtime.state();
        state.forks = fork::generation();
        state.ending.has_seen_failure = request::has_failed();
        runtime.driver.set(state.core.adopt(task::Task::default()));
        runtime.current.set(runtime.driver.get());
        runtime.is_driving.set(false);
        runtime.pins.set(0);
        runtime.streak.set(0);
        runtime.gate.set(0);
        RUNTIME.set(Some(runtime));
        THREADS_RUNTIME.set(Some(runtime));
        RUNTIME_COUNT.fetch_add(1, Relaxed);
        runtime
    }

    #[inline(always)]
    fn state(&self) -> RefMut<'_, State> {
        self.state.borrow_mut()
    }

    #[inline]
    pub fn current_id(&self) -> TaskId {
        self.current.get()
    }

    #[inline]
    pub fn is_in_task(&self) -> bool {
        self.current.get() != self.driver.get()
    }

    /// Lends the core to a channel or semaphore. `decide` must not drop a PHP value.
    #[inline(always)]
    pub fn with_core<T>(&self, decide: impl FnOnce(&mut Core<task::Task, Value>) -> T) -> T {
        decide(&mut self.state().core)
    }
}
