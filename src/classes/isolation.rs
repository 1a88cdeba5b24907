use crate::{
    handler,
    runtime::{Runtime, atomic, isolation, races},
    zend::{
        Call, Class, ClassSlot, Gc, Result, Value,
        class::{Method, Registered, Type, accept_string, register_class},
        patterns::Pattern,
        unwind,
        variables::{Place, find},
    },
};

#[derive(Default)]
struct Isolation;

impl Class for Isolation {
    fn slot() -> &'static ClassSlot {
        static SLOT: ClassSlot = ClassSlot::new();
        &SLOT
    }

    fn trace(&self, _: &mut Gc) {}
}

pub fn register() -> Registered {
    let naming = |method: Method, names| method.on_class().takes_many(names, Type::String).returns(Type::Void);
    let methods = vec![
        Method::private_constructor(),
        naming(Method::new("properties", handler!(properties)).takes("owner", Type::ANY_OBJECT), "names"),
        naming(Method::new("globals", handler!(globals)), "names"),
        naming(Method::new("statics", handler!(statics)).takes("function", Type::String), "names"),
        Method::new("atomic", handler!(run_atomically)).on_class().takes("fn", Type::Callable).returns(Type::Mixed),
        naming(Method::new("atomicIn", handler!(atomic_in)), "functions"),
        Method::new("races", handler!(|_| races::fetch())).on_class().returns(Type::Array),
        naming(Method::new("ignoreRaces", handler!(ignore_races)), "names"),
    ];
    register_class::<Isolation>("Scheduler\\Isolation", methods)?;
    accept_string::<Isolation>(c"properties");
    Ok(())
}

/// Registers what the arguments from `first` on name, or nothing if one of them is refused.
fn isolate(call: &Call, first: usize, find: impl Fn(usize, Value) -> Result<Vec<Place>>) -> Result<()> {
    let places = (first..call.count()).map(|index| find(index, call.string(index)?)).collect::<Result<Vec<_>>>()?;
    isolation::register(Runtime::get(), places.into_iter().flatten().collect());
    unwind::check()
}

fn properties(call: &Call) -> Result<()> {
    let owner = call.value(0);
    if owner.as_object().is_none() && owner.as_bytes().is_none() {
        return Err(call.wrong_type(0, "object|string"));
    }
    isolate(call, 1, |_, name| find::properties(&owner, &name))
}

fn globals(call: &Call) -> Result<()> {
    isolate(call, 0, |index, name| match name.as_bytes() {
        Some([] | [b'$', ..] | b"GLOBALS") => Err(call.value_error(index, "must be a variable's name, without the $")),
        _ => Ok(vec![find::global(name)?]),
    })
}

fn statics(call: &Call) -> Result<()> {
    let function = call.string(0)?;
    isolate(call, 1, |_, name| Ok(vec![find::static_variable(&function.as_text().unwrap_or_default(), &name)?]))
}

fn run_atomically(call: &Call) -> Result<Value> {
    atomic::run(Runtime::enter()?, &call.callable(0)?)
}

fn atomic_in(call: &Call) -> Result<()> {
    let parse = |index| {
        let name = call.string(index)?;
        let name = name.as_text().unwrap_or_default();
        Pattern::parse(&name)?.map_err(|why| call.value_error(index, &format!("names {name}, which {why}")))
    };
    (0..call.count()).map(parse).collect::<Result<_>>().map(|patterns| atomic::add(Runtime::get(), patterns))
}

fn ignore_races(call: &Call) -> Result<()> {
    (0..call.count())
        .try_for_each(|index| call.string(index).map(|name| races::ignore(&name.as_text().unwrap_or_default())))
}
