//! `all`, `settle` and `any`: ways to fill a group and to read its verdict.

use super::{
    Job, Options, Runtime, errors,
    group::{self, Group, Verdict},
    handle::{Handle, Outcome},
    scheduler::Scheduler,
    span,
};
use crate::{
    sched::DecidedBy,
    zend::{Array, Callable, Obj, Result, Value, class::Entry, error, iterator::Items, unwind},
};

/// The arguments that `all`, `settle` and `any` share.
pub struct FanOut {
    pub tasks: Items,
    pub timeout: Option<f64>,
    pub limit: usize,
}

/// A fan-out under way.
struct Batch<'a> {
    runtime: &'a Runtime,
    group: &'a Obj<Group>,
    request: FanOut,
    /// Every key so far, in input order.
    results: Array,
}

impl Batch<'_> {
    fn spawn_next(&mut self) -> Result<bool> {
        let Some((key, task)) = self.request.tasks.next()? else { return Ok(false) };
        let Some(name) =
            key.as_text().map(|text| super::report::quoted(&text)).or(key.as_int().map(|key| key.to_string()))
        else {
            let problem = format!("The keys of $tasks must be of type string|int, {} given", key.type_name());
            return Err(error::raise(Entry::type_error(), &problem));
        };
        let task = Callable::new(task)?.map_err(|why| {
            error::raise(Entry::type_error(), &format!("The task with key {name} must be a valid callback, {why}"))
        })?;
        let count = self.results.len();
        self.results.set(&key, &Value::NULL);
        if self.results.len() == count {
            let problem = format!("The key {name} is repeated in $tasks, so one result would be lost");
            return Err(error::raise(Entry::value_error(), &problem));
        }
        let options = Options { site: Some(self.group.site()), ..Options::default() };
        group::spawn_child(self.runtime, self.group, Some(key), Job::Call(task), options).map(|_| true)
    }

    fn spawn_all(&mut self) -> Result<()> {
        loop {
            while self.group.running() >= self.request.limit {
                self.group.wait_for_a_child(self.runtime)?;
            }
            if !self.group.is_open() || !self.spawn_next()? {
                return Ok(());
            }
        }
    }

    fn timed_out(&self, interruption: Option<Value>) -> Value {
        errors::timeout(self.request.timeout.unwrap_or_default(), interruption)
    }

    fn finished(&self) -> impl Iterator<Item = (Value, Obj<Handle>)> + use<'_> {
        std::iter::from_fn(|| self.group.pop_finished()).map(|(key, task)| (key.into(), task))
    }

    fn into_results(mut self, read: impl Fn(Obj<Handle>) -> Result<Value>) -> Result<Value> {
        while let Some((key, task)) = self.group.pop_finished() {
            self.results.set(&key.into(), &read(task)?);
        }
        Ok(self.results.into())
    }

    fn throw_timeout(&self) -> Result<Value> {
        let late: Vec<_> = self.finished().collect();
        late.iter().try_for_each(|(_, task)| super::failure::report_if_unobserved(task))?;
        Err(error::throw(self.timed_out(late.iter().find_map(|(_, task)| task.interruption()))))
    }
}

fn fan_out(
    runtime: &Runtime,
    scheduler: &Obj<Scheduler>,
    request: FanOut,
    decided_by: DecidedBy,
    finish: impl FnOnce(Batch, Verdict) -> Result<Value>,
) -> Result<Value> {
    let (group, deadline) =
        (Group::open(runtime, scheduler, decided_by)?, runtime.deadline(request.timeout.and_then(span)));
    let batch = std::cell::RefCell::new(Some(Batch { runtime, group: &group, request, results: Array::default() }));
    let spawn_all = || batch.borrow_mut().as_mut().map_or(Ok(()), Batch::spawn_all);
    group.supervise(runtime, deadline, spawn_all, |verdict| finish(batch.take().expect("taken once"), verdict))
}

pub fn all(runtime: &Runtime, scheduler: &Obj<Scheduler>, request: FanOut) -> Result<Value> {
    fan_out(runtime, scheduler, request, DecidedBy::Failure, |batch, verdict| match verdict {
        Verdict::Completed => batch.into_results(|task| task.result()),
        Verdict::Decided(failed) => failed.result(),
        Verdict::TimedOut(_) => batch.throw_timeout(),
    })
}

pub fn settle(runtime: &Runtime, scheduler: &Obj<Scheduler>, request: FanOut) -> Result<Value> {
    fan_out(runtime, scheduler, request, DecidedBy::Nothing, |mut batch, verdict| {
        let in_time = if let Verdict::TimedOut(count) = verdict { count } else { usize::MAX };
        if in_time != usize::MAX && batch.request.tasks.is_array() {
            // Those that the limit held back get a handle too, and never start.
            let rest = std::iter::from_fn(|| batch.spawn_next().map(|more| more.then_some(())).transpose()).collect();
            unwind::finally::<()>(rest, || batch.group.drain(runtime))?;
        }
        let (seconds, position) = (batch.request.timeout.unwrap_or_default(), std::cell::Cell::new(0));
        batch.into_results(|task| {
            let is_late = position.replace(position.get() + 1) >= in_time;
            if is_late && !matches!(task.peek(), Some(Outcome::Failed(_))) {
                task.set_outcome(Outcome::Cancelled(errors::timeout(seconds, task.interruption())));
            }
            task.is_observed.set(true);
            Ok(task.into())
        })
    })
}

pub fn any(runtime: &Runtime, scheduler: &Obj<Scheduler>, request: FanOut) -> Result<Value> {
    fan_out(runtime, scheduler, request, DecidedBy::Success, |batch, verdict| match verdict {
        Verdict::Decided(winner) => {
            // Failures before the winner are what `any` is for. Later ones are reported.
            batch
                .finished()
                .take_while(|(_, task)| task.id != winner.id)
                .for_each(|(_, task)| task.is_observed.set(true));
            winner.result()
        }
        Verdict::TimedOut(_) => batch.throw_timeout(),
        Verdict::Completed => {
            let count = batch.results.len();
            let errors =
                batch.into_results(|task| Ok(task.observe().and_then(|outcome| outcome.into_result().err()).into()))?;
            let message =
                if count == 0 { "any() was given no tasks".into() } else { format!("All {count} tasks failed") };
            let aggregate = error::create(errors::AGGREGATE.entry(), &message);
            errors::AGGREGATE.entry().write_private(&aggregate, "errors", &errors);
            let first = errors.entries().and_then(|mut errors| errors.next()).map(|(_, error)| error);
            Err(error::throw(error::caused_by(aggregate, first.into())))
        }
    })
}
