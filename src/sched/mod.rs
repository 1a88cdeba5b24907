//! Who runs next: tasks, waits, timers, cancellation, groups, queues and turns.
//!
//! Safe Rust with no PHP, syscalls or clock reads. Time comes in as an argument and decisions go out as data.
//! Nothing here drops a task's payload or a value in transit, because for PHP values that could run user code.
//!
//! Every wait is [`Core::park`]: a task joins some lists, perhaps sets a timer, and is woken exactly once.
//! Whatever wakes it undoes all of that in one place.
#![forbid(unsafe_code)]

mod cancel;
mod channel;
mod group;
mod lists;
mod locks;
pub mod roster;
mod semaphore;
mod slab;
mod tasks;
mod timers;
mod turns;
mod wait;

pub use cancel::{CancelWatch, FrameId};
pub use channel::{Channel, Received, Unsent};
pub use group::{DecidedBy, End, Group, Ruling, Verdict};
pub use lists::ListId;
pub use semaphore::Semaphore;
pub use slab::Slab;
pub use tasks::{Core, State, TaskId};
pub use timers::{Clock, Nanos, ORIGIN};
pub use turns::{Activity, Bond, Claim, ConnectionId, ConnectionIds, Decision, Key, Kind, Lineage, Step, Tie, Turns};
pub use wait::{Reason, Wake};
