//! PHP's own functions and callbacks that must know about tasks, whether or not blocking calls are hooked.

use super::{Runtime, autoload::autoload, claims, collector::collect_cycles, socket_is_closing};
use crate::{
    reactor::signals,
    zend::{
        Call, Result,
        class::Entry,
        error, fiber,
        intercept::{self, Around, Original, Table},
        output, request,
        stream::Endpoint,
        variables,
    },
};

pub fn install(table: &mut Table) {
    let mut around =
        |name: &str, when, run| table.function(name).map(|function| table.add(function, Around { when, run }));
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
    for name in ["get_object_vars", "get_mangled_object_vars"] {
        around(name, has_isolated_variables, |_, original| variables::part_result_from_homes(original));
    }
    around("pcntl_signal", is_in_use, |_, original| {
        original.call().map(|()| signals::reassert(request::has_signal_handler))
    });
    if let Some(close) = table.function("socket_close") {
        // Its gate, when blocking calls are hooked, does this too.
        table.add_fallback(close, Around { when: is_in_use, run: close_socket });
    }
    for suspend in table.methods("fiber").into_iter().filter(|method| method.name() == "suspend") {
        table.add(suspend, Around { when: fiber::is_task_fiber_active, run: suspend_as_yield });
    }
    claims::install(table);
    super::settings::install(table);
    intercept::around_autoload(autoload);
    intercept::around_cycle_collection(collect_cycles);
}

fn is_in_use() -> bool {
    Runtime::existing().is_some()
}

fn has_isolated_variables() -> bool {
    Runtime::existing().is_some_and(|runtime| runtime.isolation.is_in_use())
}

fn is_in_task() -> bool {
    Runtime::existing().is_some_and(Runtime::is_in_task)
}

fn has_no_buffer_of_its_own() -> bool {
    is_in_task() && output::level() <= Runtime::get().baseline.output_level()
}

#[expect(unsafe_code)]
fn inspect_own_buffers(call: &Call, original: &Original) -> Result<()> {
    // A bad argument could run an error handler, which must see the real stack.
    if call.count() > 1 || call.values().any(|argument| argument.as_bool().is_none()) {
        return original.call();
    }
    // SAFETY: with good arguments, these functions only read the stack and run no PHP code.
    unsafe { output::inspect_above(Runtime::get().baseline.output_level(), || original.call()) }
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
