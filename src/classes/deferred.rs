use super::seconds;
use crate::{
    handler,
    runtime::{Runtime, standing, sync::Deferred},
    zend::{
        Call, Result, Value,
        class::{Entry, Method, Registered, Type, register_class},
    },
};

pub fn register() -> Registered {
    let methods = vec![
        Method::new("resolve", handler!(|call: &Call| call.this::<Deferred>().settle(Ok(call.value(0)))))
            .may_take("value", Type::Mixed, "null")
            .returns(Type::Void),
        Method::new("reject", handler!(reject)).takes("error", Type::object("Throwable")).returns(Type::Void),
        Method::new("await", handler!(join)).may_take("timeout", Type::Double, "null").returns(Type::Mixed),
        Method::new("isDone", handler!(|call: &Call| Ok(call.this::<Deferred>().is_done()))).returns(Type::Bool),
    ];
    register_class::<Deferred>("Scheduler\\Deferred", methods)
}

fn reject(call: &Call) -> Result<()> {
    if call.value(0).is_a(Entry::throwable()) {
        call.this::<Deferred>().settle(Err(call.value(0)))
    } else {
        Err(call.wrong_type(0, "Throwable"))
    }
}

fn join(call: &Call) -> Result<Value> {
    standing::set_listened(Runtime::enter()?, true);
    Deferred::join(call.this(), Runtime::enter()?, call.optional(0, seconds)?)
}
