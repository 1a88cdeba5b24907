use crate::{
    handler,
    runtime::{Runtime, writes},
    zend::{
        Array, Call, Class, ClassSlot, Gc, Result,
        class::{Method, Registered, Type, register_class},
    },
};

#[derive(Default)]
struct Writes;

impl Class for Writes {
    fn slot() -> &'static ClassSlot {
        static SLOT: ClassSlot = ClassSlot::new();
        &SLOT
    }

    fn trace(&self, _: &mut Gc) {}
}

pub fn register() -> Registered {
    let of_object = |method: Method| method.on_class().takes("object", Type::Mixed);
    let methods = vec![
        Method::private_constructor(),
        Method::new("writer", handler!(writer)).on_class().returns(Type::Long),
        of_object(Method::new("watch", handler!(watch))).returns(Type::Void),
        of_object(Method::new("unwatch", handler!(unwatch))).returns(Type::Void),
        of_object(Method::new("note", handler!(note))).takes("writer", Type::Long).returns(Type::Void),
        of_object(Method::new("writers", handler!(writers))).returns(Type::Array),
        Method::new("hasWritten", handler!(has_written)).on_class().returns(Type::Bool),
    ];
    register_class::<Writes>("Scheduler\\Internal\\Writes", methods)
}

fn writer(_: &Call) -> Result<i64> {
    Ok(writes::writer(Runtime::enter()?) as i64)
}

fn watch(call: &Call) -> Result<()> {
    Runtime::enter().map(|runtime| call.peek(0, |object| writes::watch(runtime, object)))
}

fn unwatch(call: &Call) -> Result<()> {
    Runtime::enter().map(|runtime| call.peek(0, |object| writes::unwatch(runtime, object)))
}

fn note(call: &Call) -> Result<()> {
    let writer = call.int(1)? as u64;
    Runtime::enter().map(|runtime| call.peek(0, |object| writes::note(runtime, object, writer)))
}

fn writers(call: &Call) -> Result<Array> {
    let runtime = Runtime::enter()?;
    Ok(call.peek(0, |object| writes::writers(runtime, object)).into_iter().map(|writer| writer as i64).collect())
}

fn has_written(_: &Call) -> Result<bool> {
    Runtime::enter().map(writes::has_written)
}
