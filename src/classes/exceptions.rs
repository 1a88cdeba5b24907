use crate::{
    handler,
    runtime::errors::{AGGREGATE, CANCELLED, CLOSED, DEADLOCK, TIMEOUT},
    zend::{
        Array, Call, Result, Value,
        class::{Entry, Method, Registered, Type, register_exception},
    },
};

pub fn register() -> Registered {
    register_exception(&CANCELLED, "Scheduler\\CancelledError", Entry::error(), vec![])?;
    register_exception(&DEADLOCK, "Scheduler\\DeadlockError", Entry::error(), vec![])?;
    register_exception(&TIMEOUT, "Scheduler\\TimeoutException", Entry::runtime_exception(), vec![])?;
    register_exception(&CLOSED, "Scheduler\\ClosedException", Entry::runtime_exception(), vec![])?;
    let methods = vec![Method::new("errors", handler!(errors)).returns(Type::Array)];
    register_exception(&AGGREGATE, "Scheduler\\AggregateException", Entry::runtime_exception(), methods)?;
    AGGREGATE.entry().declare_private("errors");
    Ok(())
}

fn errors(call: &Call) -> Result<Value> {
    let errors = AGGREGATE.entry().read_private(&call.receiver().into(), "errors");
    Ok(if errors.entries().is_some() { errors } else { Array::default().into() })
}
