//! The loop. It joins the core, the reactor and the engine, and owns the Fibers and PHP values of one request.
//!
//! Code outside any task is the *driver*, and has a record in the core like a task. While it waits, it starts
//! stacks and blocks in the poller. Tasks switch straight to each other, and to the driver only when none is ready.
//!
//! Borrow the state, decide, release, then call PHP.
#![deny(unsafe_code)]

pub mod around;
pub mod atomic;
mod autoload;
pub mod blocking;
pub mod budget;
mod buffers;
pub mod builtins;
mod claims;
pub mod collector;
mod conclusion;
pub mod connections;
mod dispatch;
mod ending;
pub mod errors;
pub mod failure;
pub mod fan_out;
pub mod group;
pub mod handle;
mod inheritance;
pub mod io;
pub mod isolation;
pub mod map;
mod observers;
pub mod origin;
mod patience;
pub mod pipe;
pub mod races;
pub mod report;
pub mod scheduler;
pub mod scope;
mod settings;
pub mod signal;
pub mod simulation;
pub mod spawn;
mod stall;
pub mod standing;
mod state;
pub mod stops;
mod supervisors;
pub mod sync;
pub mod task;
pub mod task_local;
pub mod time;
pub mod trace;
mod wait;
mod workers;
pub mod writes;

use std::{
    cell::{Cell, RefCell, RefMut},
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

pub use ending::{end_request, free, reset, unwinding_period};
pub use io::{Interest, inspect, socket_is_closing};
pub use spawn::Options;
pub use stall::{STALL_SETTING, report_stall};
pub use state::in_forked_child;
pub use task::Job;
pub use time::span;
pub use wait::List;

use crate::{
    reactor::Reactor,
    sched::{Core, Slab, TaskId},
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

static ON_START: OnceLock<fn()> = OnceLock::new();

/// Call once, at start-up. `listener` runs when a request first uses the scheduler.
pub fn on_start(listener: fn()) {
    ON_START.get_or_init(|| listener);
}

/// Call when the module shuts down. A spare runtime points to other extensions' globals.
pub fn shut_down() {
    SPARE.set(None);
}

/// One request's loop: access to its state, the one wait, cancellation and dispatch. All else is built on those.
///
/// Exactly one flow of control is current at a time, and the state is never borrowed across a switch or PHP code.
pub struct Runtime {
    state: state::StateCell,
    driver: Cell<TaskId>,
    current: Cell<TaskId>,
    baseline: Baseline,
    isolation: isolation::Isolation,
    is_driving: Cell<bool>,
    /// While above zero, nothing parks. The top bits are flags: see `wait.rs`.
    pins: Cell<u32>,
    /// Operations that could have waited, and did not.
    streak: Cell<u32>,
    /// Names the blocking call that the running code is inside. Each task keeps its own.
    pub gate: Cell<u64>,
    /// The records of such calls. `gate` holds a key and not an address, since a user's Fiber can end them out of order.
    pub open_calls: RefCell<Slab<slotmap::DefaultKey, *const ()>>,
}

#[derive(Default)]
struct State {
    core: Core<task::Task, Value>,
    reactor: Reactor,
    workers: workers::Workers,
    pass: dispatch::Pass,
    ending: ending::Ending,
    failures: failure::Failures,
    virtual_clock: simulation::VirtualClock,
    streams: io::WatchedStreams,
    connections: connections::Table,
    autoload: autoload::Lock,
    claims: claims::Claims,
    atomic: atomic::Regions,
    around: around::Wrappers,
    settings: settings::Settings,
    identities: observers::Identities,
    trace: Option<trace::Recorder>,
    watchdog: Option<stall::Watchdog>,
    blocks: blocking::Log,
    counts: Counts,
}

#[derive(Default)]
struct Counts {
    spawned: u64,
    switches: u64,
    waits_without_switch: u64,
    polls: u64,
    failures: u64,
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
            ending::recover(runtime)?;
        }
        Ok(runtime)
    }

    #[cold]
    fn start() -> &'static Self {
        ON_START.get().inspect(|listener| listener());
        let runtime = SPARE.take().unwrap_or_else(|| {
            Box::leak(Box::new(Self {
                state: state::StateCell::default(),
                driver: Cell::default(),
                current: Cell::default(),
                baseline: Baseline::default(),
                isolation: isolation::Isolation::default(),
                is_driving: Cell::default(),
                pins: Cell::default(),
                streak: Cell::default(),
                gate: Cell::default(),
                open_calls: RefCell::default(),
            }))
        });
        let mut state = runtime.state();
        state.ending = ending::Ending::new();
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
        state::borrow(self)
    }

    #[inline]
    pub fn current_id(&self) -> TaskId {
        self.current.get()
    }

    #[inline]
    pub fn is_in_task(&self) -> bool {
        self.current.get() != self.driver.get()
    }

    #[inline]
    pub fn has_tasks(&self) -> bool {
        self.state().core.task_count() > 1
    }

    /// Whether blocking calls should park the running code.
    #[inline]
    pub fn has_hooks(&self) -> bool {
        self.state().core.payload(self.current.get()).has_hooks
    }

    /// Whether the running task is being discarded in a forked child, and must leave its connections as they are.
    pub fn is_parents_task(&self) -> bool {
        self.state().core.payload(self.current.get()).is_parents
    }

    /// Lends the core to a channel or semaphore. `decide` must not drop a PHP value.
    #[inline(always)]
    pub fn with_core<T>(&self, decide: impl FnOnce(&mut Core<task::Task, Value>) -> T) -> T {
        decide(&mut self.state().core)
    }
}
