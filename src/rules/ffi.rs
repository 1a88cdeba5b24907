//! The class through which the seams and the rules reach the extension.
#![expect(unsafe_code, reason = "`handler!` declares PHP's entry points")]

use super::on_declared;
use crate::{
    handler, hooks,
    runtime::{Runtime, atomic, collector, origin::Origin, sync::lock},
    zend::{
        Call, Class, ClassSlot, Gc, Obj, Result, Value,
        class::{Method, Registered, Type, register_class},
        error,
        patterns::Pattern,
        seams,
        stream::Endpoint,
    },
};

#[derive(Default)]
struct Seam;

impl Class for Seam {
    fn slot() -> &'static ClassSlot {
        static SLOT: ClassSlot = ClassSlot::new();
        &SLOT
    }

    fn trace(&self, _: &mut Gc) {}
}

pub fn register() -> Registered {
    let function = |name, handler, result| Method::new(name, handler).on_class().returns(result);
    let methods = vec![
        Method::private_constructor(),
        function("declared", handler!(|call| on_declared(&text(call)?)), Type::Void).takes("key", Type::String),
        function("isOutermost", handler!(|call| Ok(seams::is_outermost(call))), Type::Bool),
        function("call", handler!(|call| Ok(seams::calling_function(call))), Type::Mixed),
        function("exists", handler!(|call| Ok(seams::exists(text(call)?.as_bytes()))), Type::Bool)
            .takes("key", Type::String),
        function("instancesOf", handler!(|call| Ok(seams::instances_of(&call.value(0)))), Type::Array)
            .takes("classes", Type::Array),
        function("locked", handler!(locked), Type::Mixed).takes("owner", Type::Mixed).takes("fn", Type::Callable),
        function("blockBeneath", handler!(block_beneath), Type::Void).takes("pattern", Type::String),
        function("withVariablesOf", handler!(with_variables_of), Type::Bool)
            .takes("origin", Type::object("Scheduler\\Internal\\Origin"))
            .takes("fn", Type::Callable),
        function("parking", handler!(parking), Type::Mixed).takes("fn", Type::Callable),
        function("multiplexed", handler!(multiplexed), Type::Void).takes("socket", Type::Mixed),
        function("log", handler!(|call| text(call).map(|it| error::log(&it))), Type::Void)
            .takes("message", Type::String),
    ];
    register_class::<Seam>("Scheduler\\Internal\\Seam", methods)?;
    Seam::slot().entry().declare_static("advice");
    Ok(())
}

fn text(call: &Call) -> Result<String> {
    Ok(call.string(0)?.as_text().unwrap_or_default().into_owned())
}

fn block_beneath(call: &Call) -> Result<()> {
    text(call).map(|pattern| atomic::block_beneath(Runtime::get(), Pattern::exactly(&pattern.to_ascii_lowercase())))
}

fn with_variables_of(call: &Call) -> Result<bool> {
    let (origin, body) = (call.value(0), call.callable(1)?);
    let origin = Obj::<Origin>::cast(&origin).ok_or_else(|| call.wrong_type(0, "Scheduler\\Internal\\Origin"))?;
    Ok(origin.with_variables(Runtime::get(), || body.call(&[]).map(drop)).transpose()?.is_some())
}

fn parking(call: &Call) -> Result<Value> {
    let body = call.callable(0)?;
    collector::parking_in_destructor(Runtime::get(), || body.call(&[]))
}

/// For a socket on which the rule itself keeps tasks apart, and sees to cancellations.
fn multiplexed(call: &Call) -> Result<()> {
    Endpoint::new(&call.value(0)).and_then(|it| it.socket_state()).inspect(|&(fd, _)| hooks::mark_multiplexed(fd));
    Ok(())
}

fn locked(call: &Call) -> Result<Value> {
    let (owner, body) = (call.value(0), call.callable(1)?);
    owner.object_number().ok_or_else(|| call.wrong_type(0, "object"))?;
    lock::with(Runtime::enter()?, &owner, || body.call(&[]))
}
