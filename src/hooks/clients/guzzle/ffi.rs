//! The class through which the seams and the adapter reach the runtime.
#![expect(unsafe_code, reason = "`handler!` declares PHP's entry points")]

use super::load_adapter;
use crate::{
    handler,
    runtime::{
        Runtime,
        blocking::{WaitMode, wait_mode},
        origin::Origin,
    },
    zend::{
        Call, Obj, Result, Value,
        class::{Method, Registered, Type, register_class},
    },
};

pub fn register() -> Registered {
    const NAME: &str = "Scheduler\\Internal\\Origin";
    let function = |name, handler, result| Method::new(name, handler).on_class().returns(result);
    let around = |name, handler| function(name, handler, Type::Mixed).takes("fn", Type::Callable);
    macro_rules! getter {
        ($name:literal, $read:expr, $result:expr) => {
            Method::new($name, handler!(|call: &Call| Ok($read(call.this::<Origin>())))).returns($result)
        };
    }
    let methods = vec![
        Method::private_constructor(),
        function("adaptsGuzzle", handler!(|_| load_adapter()), Type::Bool),
        function("here", handler!(|_| Ok(Obj::new(Origin::here(Runtime::get())))), Type::object(NAME)),
        function("outsideTasks", handler!(|_| Ok(Obj::new(Origin::outside_tasks(Runtime::get())))), Type::object(NAME)),
        function("canPark", handler!(|_| Ok(matches!(wait_mode(Runtime::get()), WaitMode::Park))), Type::Bool),
        around(
            "shielded",
            handler!(|call| call.callable(0).and_then(|body| Runtime::get().shielded(|| body.call(&[])))),
        ),
        around(
            "withoutSwitching",
            handler!(|call| call.callable(0).and_then(|body| Runtime::get().pinned(|| body.call(&[])))),
        ),
        getter!("task", |origin: &Origin| origin.serial as i64, Type::Long),
        getter!("owner", |origin: &Origin| origin.owner as i64, Type::Long),
        getter!("isCancelled", Origin::is_cancelled, Type::Bool),
        getter!("isRunning", |origin: &Origin| origin.is_running(Runtime::get()), Type::Bool),
        getter!("hasEnded", |origin: &Origin| origin.owner != 0 && !origin.is_running(Runtime::get()), Type::Bool),
        Method::new("run", handler!(run)).takes("fn", Type::Callable).returns(Type::Mixed),
    ];
    register_class::<Origin>(NAME, methods)
}

fn run(call: &Call) -> Result<Value> {
    let body = call.callable(0)?;
    call.this::<Origin>().run(Runtime::get(), || body.call(&[]))
}
