use super::at_least;
use crate::{
    handler,
    runtime::{Runtime, errors, sync::Semaphore},
    sched::Reason,
    zend::{
        Call, Result, Value,
        class::{Method, Registered, Type, register_class},
    },
};

pub fn register() -> Registered {
    let methods = vec![
        Method::new("__construct", handler!(construct)).may_take("permits", Type::Long, "1"),
        Method::new("acquire", handler!(acquire)).returns(Type::Void),
        Method::new("release", handler!(release)).returns(Type::Void),
        Method::new("with", handler!(with)).takes("fn", Type::Callable).returns(Type::Mixed),
    ];
    register_class::<Semaphore>("Scheduler\\Semaphore", methods)
}

fn construct(call: &Call) -> Result<()> {
    let permits = call.or(0, at_least::<1>, 1)?;
    call.this::<Semaphore>().construct().map(|this| this.set_permits(permits))
}

fn acquire(call: &Call) -> Result<()> {
    let this = call.this::<Semaphore>();
    this.acquire(Runtime::enter()?, Reason::Semaphore(this.number())).map(drop)
}

fn release(call: &Call) -> Result<()> {
    let was_taken = call.this::<Semaphore>().release(Runtime::get());
    if was_taken { Ok(()) } else { Err(errors::misuse("Cannot release a permit that was not acquired")) }
}

fn with(call: &Call) -> Result<Value> {
    let body = call.callable(0)?;
    Semaphore::with(call.this(), Runtime::enter()?, &body)
}
