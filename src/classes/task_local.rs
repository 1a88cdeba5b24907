use crate::{
    handler,
    runtime::task_local::TaskLocal,
    zend::{
        Call, Result, Value,
        class::{Method, Registered, Type, register_class},
    },
};

pub fn register() -> Registered {
    let methods = vec![
        Method::new("__construct", handler!(construct)).may_take("default", Type::Mixed, "null"),
        Method::new("get", handler!(get)).returns(Type::Mixed),
        Method::new("set", handler!(set)).takes("value", Type::Mixed).returns(Type::Void),
    ];
    register_class::<TaskLocal>("Scheduler\\TaskLocal", methods)
}

fn construct(call: &Call) -> Result<()> {
    call.this::<TaskLocal>().construct().map(|this| this.set_default(call.value(0)))
}

fn get(call: &Call) -> Result<Option<Value>> {
    Ok(call.this::<TaskLocal>().get())
}

fn set(call: &Call) -> Result<()> {
    call.this::<TaskLocal>().set(call.value(0));
    Ok(())
}
