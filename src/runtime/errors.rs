//! The extension's own exceptions.

use crate::{
    reactor::descriptor::explain,
    zend::{ClassSlot, Thrown, Value, class::Entry, error},
};

pub static CANCELLED: ClassSlot = ClassSlot::new();
pub static DEADLOCK: ClassSlot = ClassSlot::new();
pub static TIMEOUT: ClassSlot = ClassSlot::new();
pub static CLOSED: ClassSlot = ClassSlot::new();
pub static AGGREGATE: ClassSlot = ClassSlot::new();

pub fn cancellation() -> Value {
    error::create(CANCELLED.entry(), "The task was cancelled")
}

pub fn is_cancellation(error: &Value) -> bool {
    error.is_a(CANCELLED.entry())
}

pub fn is_timeout(error: &Value) -> bool {
    error.is_a(TIMEOUT.entry())
}

/// The error itself or, for a cancellation, what was being thrown when a `finally` block ran into it.
pub fn failure_in(error: &Value) -> Option<Value> {
    let previous = |error: &Value| Some(Entry::error().read_private(error, "previous"));
    std::iter::successors(Some(error.clone()), |error| is_cancellation(error).then(|| previous(error))?)
        .last()
        .filter(|error| !error.is_null())
}

/// `interrupted` is the error that stopped the wait, whose trace shows where that was.
pub fn timeout(seconds: f64, interrupted: Option<Value>) -> Value {
    let timeout = error::create(TIMEOUT.entry(), &format!("Timed out after {seconds} s"));
    error::caused_by(timeout, interrupted.into())
}

#[cold]
pub fn closed(message: &str) -> Thrown {
    error::raise(CLOSED.entry(), message)
}

#[cold]
pub fn misuse(message: &str) -> Thrown {
    error::raise(Entry::error(), message)
}

#[cold]
pub fn cannot_poll(cause: rustix::io::Errno) -> Thrown {
    system("wait for descriptors or timers", &cause.into())
}

#[cold]
pub fn system(action: &str, cause: &std::io::Error) -> Thrown {
    error::raise(Entry::runtime_exception(), &format!("Cannot {action}: {}", explain(cause)))
}
