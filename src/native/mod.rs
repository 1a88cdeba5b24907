//! Jobs in straight-line Rust, each on a corosensei stack. They never touch PHP.
//!
//! A job suspends with what it needs. The core waits for that on behalf of the task that started the job, so
//! cancellation, deadlines and reports cover it like any other wait.
#![forbid(unsafe_code)]

pub mod relay;
