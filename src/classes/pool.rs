use super::at_least;
use crate::{
    handler, hooks,
    runtime::{
        Runtime,
        sync::{Callbacks, Pool},
    },
    zend::{
        Call, Obj, Result, Value,
        class::{Method, Registered, Type, register_class},
    },
};

pub fn register() -> Registered {
    let methods = vec![
        Method::new("__construct", handler!(construct))
            .takes("create", Type::Callable)
            .takes("max", Type::Long)
            .may_take("check", Type::Callable, "null")
            .may_take("close", Type::Callable, "null"),
        Method::new("behind", handler!(behind))
            .on_class()
            .takes("connection", Type::object("PDO|mysqli"))
            .takes("create", Type::Callable)
            .takes("max", Type::Long)
            .returns(Type::object("Scheduler\\Pool")),
        Method::new("with", handler!(with)).takes("fn", Type::Callable).returns(Type::Mixed),
        Method::new("close", handler!(close)).returns(Type::Void),
    ];
    register_class::<Pool>("Scheduler\\Pool", methods)
}

fn construct(call: &Call) -> Result<()> {
    let (create, max) = (call.callable(0)?, at_least::<1>(call, 1)?);
    let callbacks =
        Callbacks { create, check: call.optional(2, Call::callable)?, close: call.optional(3, Call::callable)? };
    call.this::<Pool>().construct().map(|this| this.configure(callbacks, max))
}

fn behind(call: &Call) -> Result<Obj<Pool>> {
    let connection = call.value(0);
    if !hooks::pool::is_connection(&connection) {
        return Err(call.wrong_type(0, "PDO|mysqli"));
    }
    let (create, max) = (call.callable(1)?, at_least::<1>(call, 2)?);
    hooks::pool::behind(&connection, create, max)
}

fn with(call: &Call) -> Result<Value> {
    Pool::with(call.this(), Runtime::enter()?, &call.callable(0)?)
}

fn close(call: &Call) -> Result<()> {
    call.this::<Pool>().close(Runtime::get())
}
