//! `scope` and `timeout`, and the hidden task in which they run when the driver calls them.

use std::{cell::Cell, rc::Rc};

use super::{
    Job, Options, Runtime,
    buffers::Mark,
    errors,
    group::{self, Group, Verdict},
    inheritance::Kinship,
    scheduler::Scheduler,
};
use crate::{
    sched::DecidedBy,
    zend::{Callable, Obj, Result, Value, error, unwind},
};

pub fn scope(runtime: &Runtime, scheduler: &Obj<Scheduler>, body: &Callable) -> Result<Value> {
    let (group, result) = (Group::open(runtime, scheduler, DecidedBy::Failure)?, Cell::default());
    let run_body = || body.call(&[group.clone().into()]).map(|value| result.set(value));
    group.supervise(runtime, None, run_body, |verdict| match verdict {
        Verdict::Decided(failed) => failed.result(),
        _ => Ok(result.take()),
    })
}

/// Runs `body` in the calling task, or outside any task, in a new one.
pub fn in_task(
    runtime: &Runtime,
    scheduler: &Obj<Scheduler>,
    body: impl FnOnce() -> Result<Value> + 'static,
) -> Result<Value> {
    if runtime.is_in_task() {
        return body();
    }
    let group = Group::open(runtime, scheduler, DecidedBy::Nothing)?;
    let options = Options { kinship: Kinship::StandIn, ..Options::default() };
    // What the body's last calls have left, such as `json_last_error()`, is the caller's.
    let last_results = Rc::new(Cell::new(None));
    let handed_back = last_results.clone();
    let mut body = Some(body);
    let body = move || {
        let result = body.take().expect("a stand-in is not wrapped, so it runs once")();
        handed_back.set(Some(Runtime::get().baseline.take_last_results()));
        result
    };
    let spawn =
        || group::spawn_child(runtime, &group, Some(Value::NULL), Job::Native(Box::new(body)), options).map(drop);
    let result = group.supervise(runtime, None, spawn, |_| group.pop_finished().expect("the only child").1.result());
    last_results.take().into_iter().for_each(|results| runtime.baseline.set_last_results(results));
    result
}

pub fn timeout(runtime: &Runtime, seconds: f64, body: &Callable) -> Result<Value> {
    let buffers = Mark::now(runtime);
    let (result, has_expired) = runtime.cancellable(runtime.deadline(super::span(seconds)), |_| body.call(&[]));
    if !has_expired {
        return result;
    }
    let result = unwind::finally(result, || buffers.discard_later_buffers(runtime));
    // Any other error is news, and passes through.
    Err(error::throw(match unwind::attempt(result)?.err() {
        Some(error) if !errors::is_cancellation(&error) => error,
        cancellation => errors::timeout(seconds, cancellation),
    }))
}
