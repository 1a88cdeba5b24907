//! What tasks share to coordinate: channels, deferred results, semaphores and pools.

mod channel;
mod deferred;
pub mod lock;
mod pool;
mod semaphore;

pub use channel::Channel;
pub use deferred::Deferred;
pub use pool::{Backing, Callbacks, Pool};
pub use semaphore::Semaphore;
