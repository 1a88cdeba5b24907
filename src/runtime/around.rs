//! `Task::around()`: PHP code that wraps each task as it is spawned.

use std::cell::RefCell;

use super::{Job, Runtime, errors, spawn};
use crate::{
    sched::TaskId,
    zend::{Callable, Class, ClassSlot, Gc, Obj, Result, Value, class::Entry, error},
};

#[derive(Default)]
pub(super) struct Wrappers {
    /// The outermost first.
    all: Vec<Callable>,
    /// Those that are inside a wrapper. What they spawn there is not wrapped, or that would never end.
    wrapping: Vec<TaskId>,
    /// False until the first spawn, which may add some itself.
    is_known_empty: bool,
}

type Body = Box<dyn FnMut() -> Result<Value>>;

/// A task that is not a PHP callable, such as one item of `map()`, as one.
#[derive(Default)]
pub struct Work(RefCell<Option<Body>>);

impl Class for Work {
    fn slot() -> &'static ClassSlot {
        static SLOT: ClassSlot = ClassSlot::new();
        &SLOT
    }

    fn trace(&self, _: &mut Gc) {}
}

impl Work {
    pub fn run(&self) -> Result<Value> {
        let mut body =
            self.0.take().ok_or_else(|| errors::misuse("This task is already running. Call it once at a time"))?;
        let result = body();
        self.0.replace(Some(body));
        result
    }
}

pub fn add(runtime: &Runtime, wrap: Callable) {
    let wrappers = &mut runtime.state().around;
    wrappers.all.push(wrap);
    wrappers.is_known_empty = false;
}

#[inline(always)]
pub fn is_in_use(runtime: &Runtime) -> bool {
    !runtime.state().around.is_known_empty
}

/// Gives what runs as the task. It runs PHP code, which may wait.
#[inline(always)]
pub fn wrap(runtime: &Runtime, job: Job) -> Result<Job> {
    if is_in_use(runtime) { apply_all(runtime, job) } else { Ok(job) }
}

#[cold]
fn apply_all(runtime: &Runtime, job: Job) -> Result<Job> {
    spawn::ensure_prepared(runtime)?;
    let (me, is_empty) = (runtime.current_id(), runtime.state().around.all.is_empty());
    runtime.state().around.is_known_empty = is_empty;
    if is_empty || runtime.state().around.wrapping.contains(&me) {
        return Ok(job);
    }
    let task = match job {
        Job::Call(callable) => callable,
        Job::Native(body) => as_callable(Obj::new(Work(Some(body).into())).into())?,
    };
    let wrappers = runtime.state().around.all.clone();
    runtime.state().around.wrapping.push(me);
    let wrapped = wrappers.iter().rev().try_fold(task, |task, wrap| as_callable(wrap.call(&[task.into()])?));
    runtime.state().around.wrapping.retain(|&other| other != me);
    wrapped.map(Job::Call)
}

fn as_callable(value: Value) -> Result<Callable> {
    let given = value.type_name();
    let problem = || format!("The function given to Task::around() must return a callable, {given} returned");
    Callable::new(value)?.map_err(|_| error::raise(Entry::type_error(), &problem()))
}
