//! PHP's own functions and callbacks that must know about tasks, whether or not blocking calls are hooked.

use std::cell::Cell;

use super::{Runtime, socket_is_closing};
use crate::{
    reactor::signals,
    sched::{ListId, Reason, TaskId, Wake},
    zend::{
        Call, Result,
        class::Entry,
        error, fiber,
        frames::{self, Innermost},
        intercept::{self, Around, Function, Original},
        output, request,
        stream::Endpoint,
        unwind,
    },
};

pub fn install() {
    let around = |name: &str, when, run| Function::find(name).map(|function| function.intercept(Around { when, run }));
    for name in ["ob_get_level", "ob_get_status", "ob_list_handlers"] {
        around(name, is_in_task, inspect_own_buffers);
    }
    for name in
        ["ob_clean", "ob_end_clean", "ob_end_flush", "ob_get_clean", "ob_get_contents", "ob_get_flush", "ob_get_length"]
    {
        around(name, has_no_buffer_of_its_own, |_, original| {
            Runtime::get().pinned(|| output::without_buffers(|| original.call()))
        });
    }
    around("socket_close", is_in_use, close_socket);
    around("pcntl_signal", is_in_use, |_, original| {
        original.call().map(|()| signals::reassert(request::has_signal_handler))
    });
    let fiber_methods = Entry::find("fiber").map(Function::methods).unwrap_or_default();
    for suspend in fiber_methods.into_iter().filter(|method| method.name() == "suspend") {
        suspend.intercept(Around { when: fiber::is_task_fiber_active, run: suspend_as_yield });
    }
    intercept::around_autoload(autoload);
    intercept::around_cycle_collection(collect_cycles);
}

fn is_in_use() -> bool {
    Runtime::existing().is_some()
}

fn is_in_task() -> bool {
    Runtime::existing().is_some_and(Runtime::is_in_task)
}

fn has_no_buffer_of_its_own() -> bool {
    is_in_task() && output::level() <= Runtime::get().baseline.output_level()
}

fn inspect_own_buffers(call: &Call, original: &Original) -> Result<()> {
    // A bad argument could run an error handler, which must see the real stack.
    if call.count() > 1 || call.values().any(|argument| argument.as_bool().is_none()) {
        return original.call();
    }
    output::inspect_above(Runtime::get().baseline.output_level(), || original.call())
}

fn close_socket(call: &Call, original: &Original) -> Result<()> {
    if let Some(socket @ Endpoint::Socket(_)) = Endpoint::new(&call.value(0)) {
        socket_is_closing(&socket);
    }
    original.call()
}

fn suspend_as_yield(call: &Call, _: &Original) -> Result<()> {
    if call.values().any(|value| !value.is_null()) {
        let problem =
            "Fiber::suspend() cannot pass a value out of a task. Return it, or send it on a Scheduler\\Channel";
        return Err(error::raise(Entry::logic_exception(), problem));
    }
    Runtime::get().yield_now()
}

thread_local! {
    /// Where the collector was called from. From PHP 8.4 it can park in a destructor, and PHP starts no other.
    static COLLECTOR: Cell<Option<(TaskId, Innermost)>> = const { Cell::new(None) };
}

fn collect_cycles(collect: &mut dyn FnMut()) -> Result<()> {
    let Some(runtime) = Runtime::existing() else {
        collect();
        return Ok(());
    };
    // I/O done while freeing is no part of the blocking call that happened to trigger the collection.
    let gate = runtime.gate.take();
    let is_outermost = COLLECTOR.get().is_none();
    COLLECTOR.set(COLLECTOR.get().or(Some((runtime.current.get(), Innermost::now()))));
    let result = unwind::protect(collect);
    COLLECTOR.set(COLLECTOR.get().filter(|_| !is_outermost));
    runtime.gate.set(gate);
    result
}

/// One lock for all classes. With one for each, a class could be linked against a parent that is half loaded,
/// and two files that need each other would deadlock.
#[derive(Default)]
pub(super) struct AutoloadLock {
    /// Numbers the present hold, which the holder's children share.
    hold: u32,
    is_held: bool,
    waiters: Option<ListId>,
}

enum Admission {
    Acquired,
    Shared,
    Queue(ListId),
}

impl Runtime {
    /// Whether the collector or the end of the request may be freeing objects that are still referred to.
    /// A destructor that the collector calls is not that yet, and has a frame of its own.
    pub(super) fn is_freeing_in_bulk(&self) -> bool {
        COLLECTOR.get() == Some((self.current.get(), Innermost::now())) || super::ending::is_over()
    }

    fn admit_to_autoload(&self) -> Admission {
        let state = &mut *self.state();
        let (lock, core) = (&mut state.autoload, &mut state.core);
        let own_hold = &mut core.payload_mut(self.current.get()).autoload_hold;
        if !lock.is_held {
            (lock.is_held, lock.hold) = (true, lock.hold.wrapping_add(1).max(1));
            *own_hold = lock.hold;
            Admission::Acquired
        } else if *own_hold == lock.hold {
            Admission::Shared
        } else {
            Admission::Queue(*lock.waiters.get_or_insert_with(|| core.create_list()))
        }
    }
}

fn autoload(load: &dyn Fn() -> Result<()>, exists: &dyn Fn() -> bool) -> Result<()> {
    if !is_in_use() {
        return load();
    }
    let runtime = Runtime::enter()?;
    if frames::is_declaring_class() {
        return runtime.pinned(load);
    }
    loop {
        match runtime.admit_to_autoload() {
            Admission::Acquired => break,
            Admission::Queue(waiters) if runtime.can_park() => runtime.wait_in(Reason::Autoload, None, waiters)?,
            Admission::Queue(_) | Admission::Shared => return load(),
        };
        if exists() {
            return Ok(());
        }
    }
    let result = load();
    let state = &mut *runtime.state();
    state.autoload.is_held = false;
    state.autoload.waiters.inspect(|&waiters| state.core.wake_all(waiters, Wake::Retry));
    result
}
