use super::task::TASK;
use crate::{
    handler, hooks,
    runtime::{Runtime, handle::Handle, standing},
    sched::TaskId,
    zend::{
        Array, Call, Class, ClassSlot, Gc, Obj, Result, Value,
        class::{Method, Registered, Type, register_class},
    },
};

#[derive(Default)]
struct Standing;

impl Class for Standing {
    fn slot() -> &'static ClassSlot {
        static SLOT: ClassSlot = ClassSlot::new();
        &SLOT
    }

    fn trace(&self, _: &mut Gc) {}
}

pub fn register() -> Registered {
    let question = |method: Method| method.on_class().returns(Type::Bool);
    let methods = vec![
        Method::private_constructor(),
        Method::new("kinship", handler!(kinship)).on_class().may_return(Type::String),
        Method::new("realm", handler!(realm)).on_class().returns(Type::Long),
        Method::new("enterRealm", handler!(|_: &Call| Runtime::enter().map(standing::enter_realm)))
            .on_class()
            .returns(Type::Void),
        Method::new("ancestry", handler!(ancestry)).on_class().may_return(Type::Array),
        question(Method::new("hasListened", handler!(|_: &Call| Runtime::enter().map(standing::has_listened)))),
        Method::new("forgetListening", handler!(forget_listening)).on_class().returns(Type::Void),
        Method::new("finish", handler!(finish)).on_class().takes("fn", Type::Callable).returns(Type::Mixed),
        question(Method::new("canWait", handler!(|_: &Call| Ok(Runtime::enter()?.can_park())))),
        question(Method::new("isStopping", handler!(|_: &Call| Runtime::enter().map(standing::is_stopping)))),
        question(Method::new("isCleaningUp", handler!(|_: &Call| Runtime::enter().map(standing::is_cleaning_up)))),
        question(Method::new("areOthersStuck", handler!(|_: &Call| Runtime::enter().map(standing::are_others_stuck)))),
        question(Method::new("isWaitingForMe", handler!(is_waiting_for_me)).may_take("task", TASK, "null")),
        question(Method::new("isWaitingForConnection", handler!(is_waiting_for_connection)).takes("task", TASK)),
        Method::new("stateOf", handler!(state_of)).on_class().takes("connection", Type::Mixed).may_return(Type::String),
    ];
    register_class::<Standing>("Scheduler\\Internal\\Standing", methods)
}

fn task(call: &Call, index: usize) -> Result<TaskId> {
    Obj::<Handle>::cast(&call.value(index))
        .map(|handle| handle.id())
        .ok_or_else(|| call.wrong_type(index, "Scheduler\\Task"))
}

fn kinship(_: &Call) -> Result<Option<Value>> {
    Ok(standing::kinship(Runtime::enter()?).map(Value::from))
}

fn realm(_: &Call) -> Result<i64> {
    Ok(standing::realm(Runtime::enter()?).into())
}

fn ancestry(_: &Call) -> Result<Option<Value>> {
    let numbers = standing::ancestry(Runtime::enter()?);
    Ok(numbers.map(|numbers| numbers.into_iter().map(|number| number as i64).collect::<Array>().into()))
}

fn finish(call: &Call) -> Result<Value> {
    let (runtime, body) = (Runtime::enter()?, call.callable(0)?);
    if runtime.is_in_task() { runtime.shielded_for_grace(|| body.call(&[])) } else { body.call(&[]) }
}

fn forget_listening(_: &Call) -> Result<()> {
    Runtime::enter().map(|runtime| standing::set_listened(runtime, false))
}

fn is_waiting_for_me(call: &Call) -> Result<bool> {
    Ok(standing::is_waiting_for_me(Runtime::enter()?, call.optional(0, task)?))
}

fn is_waiting_for_connection(call: &Call) -> Result<bool> {
    Ok(standing::is_waiting_for_connection(Runtime::enter()?, task(call, 0)?))
}

fn state_of(call: &Call) -> Result<Option<Value>> {
    Ok(hooks::pool::state_of(Runtime::enter()?, &call.value(0)).map(Value::from))
}
