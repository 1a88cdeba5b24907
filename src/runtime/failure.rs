//! Where an error goes when nobody catches it: the task's handler, else the scheduler's, else the log.

use super::{
    Runtime,
    handle::{Handle, Outcome},
    report::quoted,
    spawn,
};
use crate::{
    sched::TaskId,
    zend::{Callable, Obj, Result, Value, error, request, unwind},
};

pub(super) fn report_if_unobserved(task: &Obj<Handle>) -> Result<()> {
    match task.peek() {
        Some(Outcome::Failed(error)) if !task.is_observed.replace(true) => unwind::aside(|| report(task, error)),
        _ => Ok(()),
    }
}

fn report(task: &Obj<Handle>, error: Value) -> Result<()> {
    let own = if task.is_done() { task.on_error.take() } else { task.on_error.borrow().clone() };
    report_to(own.or_else(|| task.scheduler.as_ref()?.on_error.borrow().clone()), task, error)
}

fn report_to(handler: Option<Callable>, task: &Obj<Handle>, error: Value) -> Result<()> {
    let whose = || format!("task {} (spawned at {})", quoted(&task.name_text()), task.site);
    // After a fatal error, the objects that a handler would use have missed their destructors.
    let Some(handler) = handler.filter(|_| !request::has_failed()) else { return log(&whose(), &error) };
    if let Err(second) = unwind::attempt(handler.call(&[error.clone(), task.clone().into()]))? {
        log(&whose(), &error)?;
        if !second.is_same_object(&error) {
            log(&format!("the error handler for {}", whose()), &second)?;
        }
    }
    Ok(())
}

fn log(subject: &str, error: &Value) -> Result<()> {
    error::log(&format!("{subject} failed with {}", error::describe(error)?));
    Ok(())
}

/// Reports an error that happened in a task and is not its outcome, to `handler` if there is one.
pub(super) fn report_error_of(runtime: &Runtime, id: TaskId, error: Value, handler: Option<Callable>) -> Result<()> {
    match spawn::handle_of(runtime, id) {
        Some(task) if handler.is_some() => report_to(handler, &task, error),
        Some(task) => report(&task, error),
        None => {
            let subject = runtime.state().describe_task(id);
            log(&subject, &error)
        }
    }
}

/// Covers handles whose destructor has run already or never will.
pub(super) fn report_all_unobserved(runtime: &Runtime) -> Result<()> {
    let has_failures = runtime.state().counts.failures > 0;
    if has_failures { Obj::<Handle>::instances().iter().try_for_each(report_if_unobserved) } else { Ok(()) }
}
