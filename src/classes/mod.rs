//! One file for each PHP class. A method parses its arguments, delegates, and converts the result.

mod channel;
mod deferred;
mod exceptions;
mod isolation;
mod pool;
mod results;
mod scheduler;
mod scope;
mod semaphore;
mod standing;
mod task;
mod task_local;
mod writes;

use crate::zend::{Call, Result, class::Registered};

pub fn register() -> Registered {
    exceptions::register()?;
    task::register()?;
    scope::register()?;
    results::register()?;
    scheduler::register()?;
    channel::register()?;
    deferred::register()?;
    semaphore::register()?;
    pool::register()?;
    isolation::register()?;
    standing::register()?;
    writes::register()?;
    task_local::register()
}

#[inline]
fn seconds(call: &Call, index: usize) -> Result<f64> {
    let seconds = call.float(index)?;
    if seconds >= 0.0 {
        Ok(seconds)
    } else {
        Err(call.value_error(index, "must be a number greater than or equal to 0"))
    }
}

fn at_least<const LEAST: usize>(call: &Call, index: usize) -> Result<usize> {
    let count = usize::try_from(call.int(index)?).ok().filter(|&count| count >= LEAST);
    count.ok_or_else(|| call.value_error(index, &format!("must be greater than or equal to {LEAST}")))
}
