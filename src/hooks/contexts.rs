//! A call sees its stream context as it was when the call began, whatever other tasks set while it is parked.
//!
//! What the call itself sets, such as a captured certificate, reaches the context when it returns.
#![forbid(unsafe_code)]

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use rustc_hash::FxHashMap;

use crate::{
    runtime::Runtime,
    sched::TaskId,
    zend::{
        Result,
        stream::{Context, Settings},
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Parked,
    Running,
    Over,
}

struct View {
    context: Context,
    /// The settings that are not in the context now: everyone's while the call runs, its own while it is parked.
    aside: RefCell<Settings>,
    phase: Cell<Phase>,
}

impl View {
    /// A user's Fiber can end a call while the task that began it is parked.
    fn enter(&self, phase: Phase) {
        if self.phase.get() != Phase::Over {
            let was_running = self.phase.replace(phase) == Phase::Running;
            VIEW_COUNT.set(VIEW_COUNT.get() + usize::from(phase == Phase::Running) - usize::from(was_running));
        }
    }

    fn swap(&self) {
        let replaced = self.context.replace(&self.aside.borrow());
        drop(self.aside.replace(replaced));
    }
}

thread_local! {
    /// Each task's calls, outermost first. A user's wrapper makes calls inside a call.
    static VIEWS: RefCell<FxHashMap<TaskId, Vec<Rc<View>>>> = RefCell::default();
}

crate::php_thread_local! {
    // Without those of calls that are parked, such as a server's accept.
    static VIEW_COUNT: usize = 0;
}

/// Makes a call that reads the context.
pub fn isolate(runtime: &Runtime, context: Option<Context>, call: impl FnOnce() -> Result<()>) -> Result<()> {
    let Some(context) = context else { return call() };
    let (task, before) = (runtime.current_id(), context.settings());
    let view = Rc::new(View { context, aside: before.clone().into(), phase: Phase::Parked.into() });
    VIEWS.with_borrow_mut(|views| views.entry(task).or_default().push(view.clone()));
    view.enter(Phase::Running);
    let result = call();
    view.enter(Phase::Over);
    VIEWS.with_borrow_mut(|views| {
        views.entry(task).or_default().retain(|other| !Rc::ptr_eq(other, &view));
        if views[&task].is_empty() {
            views.remove(&task);
        }
    });
    view.swap();
    let applied = view.context.apply_changes(&before, &view.aside.borrow());
    result.and(applied)
}

/// Runs a wait, during which the contexts of the task's calls hold everyone's settings.
#[inline(always)]
pub fn around_wait<T>(runtime: &Runtime, wait: impl FnOnce() -> T) -> T {
    let views = if VIEW_COUNT.get() > 0 { Some(set_aside(runtime.current_id())) } else { None };
    let output = wait();
    if let Some(views) = views {
        put_back(views);
    }
    output
}

#[inline(never)]
fn set_aside(task: TaskId) -> Vec<Rc<View>> {
    let mut views = VIEWS.with_borrow(|views| views.get(&task).cloned()).unwrap_or_default();
    views.retain(|view| view.phase.get() == Phase::Running);
    for view in views.iter().rev() {
        view.enter(Phase::Parked);
        view.swap();
    }
    views
}

#[inline(never)]
fn put_back(views: Vec<Rc<View>>) {
    for view in views {
        view.swap();
        view.enter(Phase::Running);
    }
}

/// For the end of the request, when PHP's heap has gone.
pub fn free() {
    VIEW_COUNT.set(0);
    VIEWS.take().into_values().for_each(std::mem::forget);
}
