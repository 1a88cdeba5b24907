//! Code that runs with no other task in between.
//!
//! The frames say whether the running code is such, so a user's Fiber that is suspended inside it takes that along.

use super::{Runtime, races, wait::MAY_BE_ATOMIC};
use crate::zend::{
    Callable, Result, Value, error,
    parking::Obstacle,
    patterns::{Pattern, Patterns},
};

#[derive(Default)]
pub(super) struct Regions {
    named: Patterns,
    /// Matches only `Isolation::atomic()`, once that has been called.
    explicit: Patterns,
    /// How many calls of that are under way.
    calls: usize,
    /// Beneath these, hooked calls block, but the code may still wait for other tasks.
    blocking: Patterns,
    /// Whether the innermost call, which is waiting, must block whatever lies beneath it.
    is_call_blocking: bool,
}

fn update(runtime: &Runtime, change: impl FnOnce(&mut Regions)) {
    let regions = &mut runtime.state().atomic;
    change(regions);
    let may_be_atomic = regions.calls > 0 || !regions.named.all().is_empty() || !regions.blocking.all().is_empty();
    let may_be_atomic = may_be_atomic || regions.is_call_blocking;
    runtime.pins.update(|pins| if may_be_atomic { pins | MAY_BE_ATOMIC } else { pins & !MAY_BE_ATOMIC });
}

pub fn add(runtime: &Runtime, patterns: Vec<Pattern>) {
    update(runtime, |regions| patterns.into_iter().for_each(|pattern| regions.named.add(pattern)));
}

pub fn block_beneath(runtime: &Runtime, pattern: Pattern) {
    update(runtime, |regions| regions.blocking.add(pattern));
}

/// Set it for the length of one wait, during which no other task then runs.
#[cold]
pub fn block_running_call(runtime: &Runtime, is_blocking: bool) {
    update(runtime, |regions| regions.is_call_blocking = is_blocking);
}

/// The body of `Isolation::atomic()`.
pub fn run(runtime: &Runtime, body: &Callable) -> Result<Value> {
    update(runtime, |regions| {
        if regions.explicit.all().is_empty() {
            regions.explicit.add(Pattern::exactly("scheduler\\isolation::atomic"));
        }
        regions.calls += 1;
    });
    let result = races::holding(0, || body.call(&[]));
    update(runtime, |regions| regions.calls -= 1);
    result
}

/// The atomic call that the running code is inside.
#[inline]
pub(super) fn region(runtime: &Runtime) -> Option<Obstacle> {
    if runtime.pins.get() & MAY_BE_ATOMIC == 0 { None } else { search(runtime) }
}

/// The same, or else the call beneath which hooked calls block.
#[inline]
pub(super) fn blocking_region(runtime: &Runtime) -> Option<Obstacle> {
    if runtime.pins.get() & MAY_BE_ATOMIC == 0 {
        return None;
    }
    if runtime.state().atomic.is_call_blocking {
        return Some(Obstacle::running_call());
    }
    search(runtime).or_else(|| runtime.state().atomic.blocking.running())
}

#[cold]
fn search(runtime: &Runtime) -> Option<Obstacle> {
    let Regions { named, explicit, calls, .. } = &mut runtime.state().atomic;
    named.running().or_else(|| (*calls > 0).then(|| explicit.running())?)
}

/// A misspelt name would otherwise protect nothing, unnoticed.
pub(super) fn report_undeclared(runtime: &Runtime) {
    let state = runtime.state();
    let undeclared = state.atomic.named.all().iter().filter(|it| state.counts.spawned > 0 && it.is_undeclared());
    let names = undeclared.map(Pattern::as_str).collect::<Vec<_>>().join(", ");
    drop(state);
    if !names.is_empty() {
        error::log(&format!("Isolation::atomicIn() was given names that were never declared: {names}"));
    }
}
