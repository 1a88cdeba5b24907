//! Where an error goes when nobody catches it: the task's handler, else the scheduler's, else the request's, else the log.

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

/// What stands between the schedulers' handlers and the log.
#[derive(Default)]
pub(super) struct Failures {
    pub last_resort: Option<Callable>,
    pub withheld: Option<Withheld>,
}

/// The failures that a strict simulation is going to answer for, each with its task's description.
pub(super) struct Withheld {
    /// How many tasks had been spawned before it.
    earlier: u64,
    errors: Vec<(String, Value)>,
}

impl Withheld {
    pub fn after(earlier: u64) -> Self {
        Self { earlier, errors: Vec::new() }
    }

    pub fn take_first(&mut self) -> Option<Value> {
        (!self.errors.is_empty()).then(|| self.errors.remove(0).1)
    }

    pub fn log(self) -> Result<()> {
        self.errors.iter().try_for_each(|(subject, error)| log(subject, error))
    }
}

/// Sets the handler for failures that neither their task nor its scheduler has one for.
pub fn set_last_resort(runtime: &Runtime, handler: Option<Callable>) {
    let replaced = std::mem::replace(&mut runtime.state().failures.last_resort, handler);
    drop(replaced);
}

/// A framework's handler must not make a strict test pass.
fn last_resort(task: &Handle) -> Option<Callable> {
    let failures = &Runtime::existing()?.state().failures;
    let is_withheld = failures.withheld.as_ref().is_some_and(|withheld| task.is_simulated_after(withheld.earlier));
    if is_withheld { None } else { failures.last_resort.clone() }
}

/// For an error that no handler has dealt with.
fn give_up(task: &Handle, subject: String, error: &Value) -> Result<()> {
    if let Some(runtime) = Runtime::existing().filter(|_| !request::has_failed())
        && let Some(withheld) = &mut runtime.state().failures.withheld
        && task.is_simulated_after(withheld.earlier)
    {
        withheld.errors.push((subject, error.clone()));
        return Ok(());
    }
    log(&subject, error)
}

pub(super) fn report_if_unobserved(task: &Obj<Handle>) -> Result<()> {
    match task.peek() {
        Some(Outcome::Failed(error)) if !task.is_observed.replace(true) => unwind::aside(|| report(task, error)),
        _ => Ok(()),
    }
}

fn report(task: &Obj<Handle>, error: Value) -> Result<()> {
    let own = if task.is_done() { task.on_error.take() } else { task.on_error.borrow().clone() };
    let handler = own.or_else(|| task.scheduler.as_ref()?.on_error.borrow().clone());
    report_to(handler.or_else(|| last_resort(task)), task, error)
}

fn report_to(handler: Option<Callable>, task: &Obj<Handle>, error: Value) -> Result<()> {
    let whose = || format!("task {} (spawned at {})", quoted(&task.name_text()), task.site);
    // After a fatal error, the objects that a handler would use have missed their destructors.
    let Some(handler) = handler.filter(|_| !request::has_failed()) else { return give_up(task, whose(), &error) };
    if let Err(second) = unwind::attempt(handler.call(&[error.clone(), task.clone().into()]))? {
        give_up(task, whose(), &error)?;
        if !second.is_same_object(&error) {
            give_up(task, format!("the error handler for {}", whose()), &second)?;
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
    report_unobserved(runtime, |_| true)
}

pub(super) fn report_unobserved(runtime: &Runtime, choose: impl Fn(&Handle) -> bool) -> Result<()> {
    if runtime.state().counts.failures == 0 {
        return Ok(());
    }
    Obj::<Handle>::instances().iter().filter(|task| choose(task)).try_for_each(report_if_unobserved)
}

/// For the end of the request.
pub(super) fn release_handlers(runtime: &Runtime) -> Result<()> {
    let failures = std::mem::take(&mut runtime.state().failures);
    failures.withheld.map_or(Ok(()), Withheld::log)
}
