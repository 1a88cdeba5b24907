use super::task::TASK;
use crate::{
    handler,
    runtime::{
        Job, Options, Runtime,
        group::{self, Group},
        handle::Handle,
    },
    zend::{
        Call, Obj, Result,
        class::{Method, Registered, Type, register_class},
    },
};

pub fn register() -> Registered {
    let methods = vec![
        Method::private_constructor(),
        Method::new("spawn", handler!(spawn))
            .takes("task", Type::Callable)
            .may_take("name", Type::String, "null")
            .returns(TASK),
        Method::new("cancel", handler!(cancel)).returns(Type::Void),
    ];
    register_class::<Group>("Scheduler\\Scope", methods)
}

fn spawn(call: &Call) -> Result<Obj<Handle>> {
    let job = Job::Call(call.callable(0)?);
    let options = Options { name: call.optional(1, Call::string)?.into(), ..Options::default() };
    group::spawn_child(Runtime::enter()?, call.this(), None, job, options)
}

fn cancel(call: &Call) -> Result<()> {
    call.this::<Group>().cancel(Runtime::get());
    Ok(())
}
