use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use super::{at_least, seconds, task::TASK};
use crate::{
    handler,
    hooks::clocks,
    reactor::{
        descriptor::{READABLE, WRITABLE},
        signals,
    },
    runtime::{
        self, Job, Options, Runtime, around, failure,
        fan_out::{self, FanOut},
        handle::Handle,
        io,
        map::Results,
        pipe, report,
        scheduler::{DEFAULT_GRACE, Scheduler},
        scope, signal,
        simulation::{self, Simulation},
        span, spawn, task, time, trace,
    },
    zend::{
        Array, Call, ClassSlot, Obj, Result, Value,
        class::{Entry, Handler, Method, Registered, Type, UNTYPED, implement, register_class, register_interface},
        error,
        iterator::Items,
        stream::{self, Endpoint},
    },
};

static INTERFACE: ClassSlot = ClassSlot::new();

fn with_timeout(method: Method) -> Method {
    method.may_take("timeout", Type::Double, "null")
}

fn with_body(method: Method) -> Method {
    method.takes("fn", Type::Callable).returns(Type::Mixed)
}

/// Those that a test may want to fake.
fn interface_methods() -> Vec<Method> {
    let fan_out = |name, handler: Handler| with_timeout(Method::new(name, handler).takes("tasks", Type::Iterable));
    vec![
        Method::new("spawn", handler!(spawn))
            .takes("task", Type::Callable)
            .may_take("onError", Type::Callable, "null")
            .may_take("name", Type::String, "null")
            .returns(TASK),
        with_timeout(Method::new("run", handler!(run))).returns(Type::Void),
        Method::new("sleep", handler!(sleep)).takes("seconds", Type::Double).returns(Type::Void),
        Method::new("yield", handler!(|_: &Call| Runtime::enter()?.yield_inline())).returns(Type::Void),
        Method::new("now", handler!(|_: &Call| Ok(time::now_in_seconds(Runtime::get())))).returns(Type::Double),
        fan_out("all", handler!(all)).may_take("limit", Type::Long, "null").returns(Type::Array),
        fan_out("settle", handler!(settle)).may_take("limit", Type::Long, "null").returns(Type::Array),
        fan_out("any", handler!(any)).returns(Type::Mixed),
        Method::new("map", handler!(map))
            .takes("items", Type::Iterable)
            .takes("fn", Type::Callable)
            .takes("limit", Type::Long)
            .returns(Type::object("Traversable")),
        with_body(Method::new("timeout", handler!(timeout)).takes("seconds", Type::Double)),
        with_body(Method::new("shield", handler!(shield))),
        with_body(Method::new("scope", handler!(scope))),
    ]
}

pub fn register() -> Registered {
    let stream_wait =
        |name, handler: Handler| with_timeout(Method::new(name, handler).takes("stream", UNTYPED)).returns(Type::Bool);
    let mut methods = vec![
        Method::new("__construct", handler!(construct))
            .may_take("onError", Type::Callable, "null")
            .may_take("hooks", Type::Bool, "true")
            .may_take("grace", Type::Double, "1.0")
            .may_take("background", Type::Bool, "false"),
        Method::new("current", handler!(current)).on_class().may_return(Type::object("Scheduler")),
        stream_wait("waitReadable", handler!(|call| wait_ready(call, READABLE))),
        stream_wait("waitWritable", handler!(|call| wait_ready(call, WRITABLE))),
        Method::new("waitSignal", handler!(wait_signal)).takes_many("signals", Type::Long).returns(Type::Long),
        Method::new("pipe", handler!(pipe))
            .takes("from", UNTYPED)
            .takes("to", UNTYPED)
            .may_take("length", Type::Long, "null")
            .returns(Type::Long),
        Method::new("tasks", handler!(tasks)).returns(Type::Array),
        Method::new("stats", handler!(stats)).returns(Type::Array),
        Method::new("dump", handler!(dump)).on_class().returns(Type::String),
        with_body(Method::new("trace", handler!(trace)).on_class().takes("path", Type::String)),
        with_body(Method::new("simulate", handler!(simulate)).on_class())
            .may_take("seed", Type::Long, "null")
            .may_take("strict", Type::Bool, "false")
            .may_take("wallClock", Type::Bool, "false"),
        Method::new("reset", handler!(reset)).on_class().returns(Type::Void),
        Method::new("onError", handler!(on_error))
            .on_class()
            .may_take("handler", Type::Callable, "null")
            .returns(Type::Void),
    ];
    methods.extend(interface_methods());
    register_interface(&INTERFACE, "Scheduler\\SchedulerInterface", interface_methods())?;
    register_class::<Scheduler>("Scheduler", methods)?;
    implement::<Scheduler>(INTERFACE.entry());
    Ok(())
}

fn construct(call: &Call) -> Result<()> {
    let (on_error, has_hooks) = (call.optional(0, Call::callable)?, call.or(1, Call::bool, true)?);
    let (grace, is_background) = (call.or(2, seconds, DEFAULT_GRACE)?, call.or(3, Call::bool, false)?);
    let this = call.this::<Scheduler>().construct()?;
    this.on_error.replace(on_error);
    this.has_hooks.set(has_hooks);
    this.grace.set(grace);
    this.is_background.set(is_background);
    Ok(())
}

fn current(_: &Call) -> Result<Option<Obj<Scheduler>>> {
    Ok(Runtime::existing().and_then(task::current_scheduler))
}

fn spawn(call: &Call) -> Result<Option<Obj<Handle>>> {
    let runtime = Runtime::enter()?;
    if call.count() == 1 && call.is_result_unused() && !around::is_in_use(runtime) {
        return spawn::spawn_unseen(runtime, call.this(), Job::Call(call.callable(0)?)).map(|()| None);
    }
    let (job, on_error, name) =
        (Job::Call(call.callable(0)?), call.optional(1, Call::callable)?, call.optional(2, Call::string)?);
    let options = Options { on_error, name: name.into(), needs_handle: !call.is_result_unused(), ..Options::default() };
    spawn::spawn(runtime, call.this(), around::wrap(runtime, job)?, options)
}

fn run(call: &Call) -> Result<()> {
    call.this::<Scheduler>().run(Runtime::enter()?, call.optional(0, seconds)?)
}

fn sleep(call: &Call) -> Result<()> {
    Runtime::enter()?.sleep(span(seconds(call, 0)?))
}

fn wait_ready(call: &Call, events: u32) -> Result<bool> {
    let (runtime, endpoint) = (Runtime::enter()?, Endpoint::from_argument(call, 0)?);
    io::wait_ready(runtime, &endpoint, events, runtime.deadline(call.optional(1, seconds)?.and_then(span)))
}

fn items(call: &Call) -> Result<Items> {
    Items::new(call.value(0)).ok_or_else(|| call.wrong_type(0, "Traversable|array"))
}

fn fan_out(call: &Call) -> Result<FanOut> {
    let (tasks, timeout, limit) = (items(call)?, call.optional(1, seconds)?, call.optional(2, at_least::<1>)?);
    Ok(FanOut { tasks, timeout, limit: limit.unwrap_or(usize::MAX) })
}

fn all(call: &Call) -> Result<Value> {
    fan_out::all(Runtime::enter()?, call.this(), fan_out(call)?)
}

fn settle(call: &Call) -> Result<Value> {
    fan_out::settle(Runtime::enter()?, call.this(), fan_out(call)?)
}

fn any(call: &Call) -> Result<Value> {
    fan_out::any(Runtime::enter()?, call.this(), fan_out(call)?)
}

fn map(call: &Call) -> Result<Obj<Results>> {
    Ok(Obj::new(Results::new(call.this(), items(call)?, call.callable(1)?, at_least::<1>(call, 2)?)))
}

fn timeout(call: &Call) -> Result<Value> {
    let (runtime, seconds, body) = (Runtime::enter()?, seconds(call, 0)?, call.callable(1)?);
    scope::in_task(runtime, call.this(), move || scope::timeout(runtime, seconds, &body))
}

fn shield(call: &Call) -> Result<Value> {
    let (runtime, body) = (Runtime::enter()?, call.callable(0)?);
    scope::in_task(runtime, call.this(), move || runtime.shielded(|| body.call(&[])))
}

fn scope(call: &Call) -> Result<Value> {
    let (runtime, this, body) = (Runtime::enter()?, call.this::<Scheduler>().clone(), call.callable(0)?);
    scope::in_task(runtime, call.this(), move || scope::scope(runtime, &this, &body))
}

fn wait_signal(call: &Call) -> Result<i64> {
    let signal = |index| match call.int(index)? {
        signal if signals::can_catch(signal) => Ok(signal as i32),
        _ => Err(call.value_error(index, "must be a signal that can be caught")),
    };
    let wanted = (0..call.count()).map(signal).collect::<Result<Vec<_>>>()?;
    if wanted.is_empty() {
        return Err(error::raise(Entry::value_error(), "Scheduler::waitSignal() needs at least one signal"));
    }
    signal::wait(Runtime::enter()?, &wanted).map(i64::from)
}

fn pipe(call: &Call) -> Result<usize> {
    let (source, sink) = (Endpoint::from_argument(call, 0)?, Endpoint::from_argument(call, 1)?);
    pipe::copy(Runtime::enter()?, source, sink, call.optional(2, at_least::<0>)?.unwrap_or(usize::MAX))
}

fn tasks(call: &Call) -> Result<Array> {
    Ok(call.this::<Scheduler>().tasks(Runtime::enter()?).into_iter().collect())
}

fn stats(_: &Call) -> Result<Array> {
    let mut stats = Array::default();
    report::stats(Runtime::get()).for_each(|(name, count)| stats.set(&name.into(), &count.into()));
    Ok(stats)
}

fn dump(_: &Call) -> Result<Value> {
    let text = Runtime::existing().map(report::dump).unwrap_or_default() + &crate::hooks::pool::describe();
    Ok(text.as_str().into())
}

fn trace(call: &Call) -> Result<Value> {
    let (path, body) = (call.path(0)?, call.callable(1)?);
    if !stream::may_open(&path) {
        return Err(call.value_error(0, "must be within open_basedir"));
    }
    trace::record(Runtime::enter()?, Path::new(OsStr::from_bytes(path.as_bytes().unwrap_or_default())), &body)
}

fn simulate(call: &Call) -> Result<Value> {
    let (runtime, body, seed) = (Runtime::enter()?, call.callable(0)?, call.optional(1, Call::int)?);
    let (is_strict, has_wall_clock) = (call.or(2, Call::bool, false)?, call.or(3, Call::bool, false)?);
    if has_wall_clock {
        clocks::install()?;
    }
    simulation::simulate(runtime, body, Simulation { seed: seed.map(i64::cast_unsigned), is_strict, has_wall_clock })
}

fn reset(_: &Call) -> Result<()> {
    if Runtime::existing().is_some() { runtime::reset(Runtime::enter()?) } else { Ok(()) }
}

fn on_error(call: &Call) -> Result<()> {
    call.optional(0, Call::callable).map(|handler| failure::set_last_resort(Runtime::get(), handler))
}
