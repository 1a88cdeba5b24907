use super::seconds;
use crate::{
    handler,
    runtime::{
        Runtime,
        around::{self, Work},
        handle::Handle,
        standing, task,
    },
    zend::{
        Call, ClassSlot, Obj, Result, Value,
        class::{Method, Registered, Type, register_class, register_enum},
    },
};

pub const TASK: Type = Type::object("Scheduler\\Task");

static STATE: ClassSlot = ClassSlot::new();

pub fn register() -> Registered {
    register_enum(&STATE, "Scheduler\\TaskState", &["Ready", "Running", "Waiting", "Succeeded", "Failed", "Cancelled"]);
    let methods = vec![
        Method::private_constructor(),
        Method::new("current", handler!(current)).on_class().may_return(TASK),
        Method::new("around", handler!(add_wrapper)).on_class().takes("wrap", Type::Callable).returns(Type::Void),
        Method::new("await", handler!(join)).may_take("timeout", Type::Double, "null").returns(Type::Mixed),
        Method::new("cancel", handler!(cancel)).returns(Type::Void),
        Method::new("isDone", handler!(|call| up_to_date(call).map(Handle::is_done))).returns(Type::Bool),
        Method::new("state", handler!(state)).returns(Type::object("Scheduler\\TaskState")),
        Method::new("error", handler!(error)).may_return(Type::object("Throwable")),
        Method::new("name", handler!(|call: &Call| Ok(call.this::<Handle>().name()))).returns(Type::String),
    ];
    register_class::<Handle>("Scheduler\\Task", methods)?;
    let invoke = Method::new("__invoke", handler!(|call: &Call| call.this::<Work>().run())).returns(Type::Mixed);
    register_class::<Work>("Scheduler\\Internal\\Work", vec![Method::private_constructor(), invoke])
}

fn up_to_date(call: &Call) -> Result<&Handle> {
    Ok(call.this::<Handle>().notice_stop(Runtime::enter()?))
}

fn current(_: &Call) -> Result<Option<Obj<Handle>>> {
    Ok(Runtime::existing().and_then(task::current))
}

fn add_wrapper(call: &Call) -> Result<()> {
    call.callable(0).map(|wrap| around::add(Runtime::get(), wrap))
}

fn join(call: &Call) -> Result<Value> {
    standing::set_listened(Runtime::enter()?, true);
    call.this::<Handle>().join(Runtime::enter()?, call.optional(0, seconds)?)
}

fn cancel(call: &Call) -> Result<()> {
    call.this::<Handle>().cancel(Runtime::get());
    Ok(())
}

fn state(call: &Call) -> Result<Value> {
    Ok(STATE.entry().case(up_to_date(call)?.state(Runtime::get())))
}

fn error(call: &Call) -> Result<Option<Value>> {
    Ok(up_to_date(call)?.observe().and_then(|outcome| outcome.into_result().err()))
}
