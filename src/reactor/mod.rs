//! The operating system's side of the loop: descriptors, the clock, signals, helper threads and fork. No PHP.

pub mod clock;
pub mod descriptor;
pub mod fork;
pub mod memory;
pub mod peer;
mod poller;
pub mod signals;
pub mod threads;

pub use poller::{Identity, Reactor, Until};
