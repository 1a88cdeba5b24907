//! Variables that follow the task: which flow's values are in them, and when that changes.
//!
//! A stand-in has no values of its own, and so uses the driver's.

use std::cell::{Cell, RefCell};

use super::{
    Runtime,
    writes::{self, Writes},
};
use crate::{
    sched::TaskId,
    zend::{
        access::Variable,
        parking,
        variables::{Garbage, Place, Store},
    },
};

/// Until a variable is registered, a switch pays for one test of `is_in_use`.
#[derive(Default)]
pub(super) struct Isolation {
    is_in_use: Cell<bool>,
    store: RefCell<Store<TaskId>>,
    /// Kept here because both act at each switch. It works only while a variable is registered.
    pub writes: RefCell<Writes>,
}

impl Isolation {
    #[inline(always)]
    pub fn is_in_use(&self) -> bool {
        self.is_in_use.get()
    }

    /// Gives a new task the running code's values, or for a background task the driver's.
    #[inline(never)]
    pub fn pass_on(&self, task: TaskId, is_background: bool) {
        self.store.borrow_mut().spawn(task, is_background);
    }

    #[inline(never)]
    fn enter(&self, task: TaskId) {
        self.store.borrow_mut().enter(task);
    }

    #[inline(never)]
    fn release(&self, take: impl FnOnce(&mut Store<TaskId>) -> Garbage) -> bool {
        let garbage = take(&mut self.store.borrow_mut());
        !garbage.is_empty()
    }

    pub fn has(&self, variable: Variable) -> bool {
        self.store.borrow().contains(variable)
    }

    /// Forgets all, and leaves the running code's values in the variables.
    pub fn take(&self) -> Store<TaskId> {
        self.is_in_use.set(false);
        self.writes.take();
        self.store.take()
    }
}

pub fn register(runtime: &Runtime, places: Vec<Place>) {
    let mut store = runtime.isolation.store.borrow_mut();
    if !places.is_empty() && !runtime.isolation.is_in_use.replace(true) {
        let core = &runtime.state().core;
        let tasks = core.ids().filter(|&id| id != runtime.driver.get() && !core.payload(id).is_stand_in);
        store.start(tasks, runtime.current_id());
    }
    places.into_iter().for_each(|place| store.add(place));
    let garbage = store.take_garbage();
    drop(store);
    drop(garbage);
}

/// Runs `body` with another flow's values in the variables, and no other task in between.
pub(super) fn with_values_of<T>(runtime: &Runtime, task: TaskId, body: impl FnOnce() -> T) -> T {
    if runtime.isolation.is_in_use() {
        runtime.isolation.enter(task);
    }
    let output = runtime.pinned(body);
    arrive(runtime);
    output
}

/// For a wait that may be inside a callback. C code that is not known to be safe may point into a variable.
#[inline]
pub(super) fn around_wait<T>(runtime: &Runtime, wait: impl FnOnce() -> T) -> T {
    if !runtime.isolation.is_in_use() || !parking::has_obstacle() {
        return wait();
    }
    let mut fixed = runtime.isolation.store.borrow().fix();
    let output = wait();
    runtime.isolation.store.borrow_mut().restore(&mut fixed);
    output
}

/// Call when a task starts or goes on, before any PHP code runs.
#[inline(always)]
pub(super) fn arrive(runtime: &Runtime) {
    if runtime.isolation.is_in_use() {
        writes::arrive(runtime);
        runtime.isolation.enter(runtime.current_id());
    }
}

/// Releases what a task has assigned, which can run PHP code. Returns whether there was anything.
#[inline(always)]
pub(super) fn revert(runtime: &Runtime, task: TaskId) -> bool {
    runtime.isolation.is_in_use() && runtime.isolation.release(|store| store.revert(task))
}

/// The same, and once there is nothing, what it started with too.
#[inline(always)]
pub(super) fn end(runtime: &Runtime, task: TaskId) -> bool {
    runtime.isolation.is_in_use() && runtime.isolation.release(|store| store.end(task))
}
