//! A task whose operations all complete at once never parks, so it is made to give way after a millisecond.

use super::{Runtime, blocking, races, time};
use crate::{
    reactor::clock::{self, MILLISECOND},
    zend::Result,
};

/// How much may be spent between two looks at the clock.
const BETWEEN_LOOKS: u32 = 256;

/// The slower an operation and the work that follows it, the fewer of them go by unchecked.
#[derive(Clone, Copy)]
pub enum Cost {
    Operation = 1,
    /// A read that may be served from PHP's buffer.
    Call = 16,
    SystemCall = 64,
    /// A read that brought thousands of bytes, which may take long to work through.
    Bulk = 256,
}

/// Changes whenever any task waits.
#[inline]
pub fn wait_count(runtime: &Runtime) -> u64 {
    let counts = &runtime.state().counts;
    counts.switches + counts.waits_without_switch
}

/// Returns whether the running code should [`give_way`]. If it does not, its next checkpoint will.
#[inline]
pub fn spend(runtime: &Runtime, cost: Cost) -> bool {
    runtime.streak.update(|streak| streak + cost as u32);
    // The race finder sees only what does interleave, so it has every call wait that could.
    runtime.streak.get() >= BETWEEN_LOOKS && is_used_up(runtime) || !matches!(cost, Cost::Operation) && races::is_on()
}

#[cold]
fn is_used_up(runtime: &Runtime) -> bool {
    // A simulation must not depend on the real clock.
    let now = if time::is_simulated(runtime) { None } else { Some(clock::now()) };
    let waits = wait_count(runtime);
    let began = &mut runtime.state().pass.streak_began;
    let is_used_up = began.0 == waits && now.is_none_or(|now| now.saturating_sub(began.1) >= MILLISECOND);
    if began.0 != waits {
        *began = (waits, now.unwrap_or(0));
    }
    runtime.streak.set(if is_used_up { BETWEEN_LOOKS } else { 0 });
    is_used_up
}

/// What becomes of the turns that a task holds between calls.
#[derive(Clone, Copy, PartialEq)]
pub enum Turns {
    /// It did not expect to wait here, so it is not done with its connections.
    Keep,
    /// It was ready to wait here for any length of time.
    Release,
}

/// Lets other tasks run. Where that is not safe, it only obeys deadlines.
#[cold]
pub fn give_way(runtime: &Runtime, turns: Turns) -> Result<()> {
    let result = match blocking::wait_mode(runtime) {
        blocking::WaitMode::Park if turns == Turns::Release => runtime.yield_now(),
        blocking::WaitMode::Park => runtime.connections().keeping_all(|| runtime.yield_now()),
        blocking::WaitMode::Block(_) => obey_deadlines(runtime),
        blocking::WaitMode::PassThrough => Ok(()),
    };
    runtime.streak.set(0);
    let began = (wait_count(runtime), clock::now());
    runtime.state().pass.streak_began = began;
    result
}

/// Throws if the running task is due to be cancelled, also by the deadline of a caller that waits for it.
pub fn obey_deadlines(runtime: &Runtime) -> Result<()> {
    blocking::catch_up(runtime, 0);
    blocking::obey_deadlines(runtime).map(drop)
}
