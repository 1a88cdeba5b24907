use super::at_least;
use crate::{
    handler,
    runtime::{errors, sync::Channel},
    zend::{
        Array, Call, Obj, Result, Value,
        class::{Entry, Method, Registered, Type, implement, register_class},
        iterator,
    },
};

pub fn register() -> Registered {
    let methods = vec![
        Method::new("__construct", handler!(construct)).may_take("capacity", Type::Long, "0"),
        Method::new("send", handler!(send)).takes("value", Type::Mixed).returns(Type::Void),
        Method::new("receive", handler!(receive)).returns(Type::Mixed),
        Method::new("close", handler!(close)).returns(Type::Void),
        Method::new("select", handler!(select)).on_class().takes("channels", Type::Array).returns(Type::Array),
        Method::new("getIterator", handler!(iterator::get_iterator)).returns(Type::object("Iterator")),
        Method::new("count", handler!(count)).returns(Type::Long),
    ];
    register_class::<Channel>("Scheduler\\Channel", methods)?;
    iterator::install::<Channel>();
    implement::<Channel>(Entry::countable());
    Ok(())
}

fn construct(call: &Call) -> Result<()> {
    let capacity = call.or(0, at_least::<0>, 0)?;
    call.this::<Channel>().construct().map(|this| this.set_capacity(capacity))
}

fn count(call: &Call) -> Result<usize> {
    Ok(call.this::<Channel>().buffered_count())
}

fn send(call: &Call) -> Result<()> {
    Channel::send(call.this(), call.value(0))
}

fn receive(call: &Call) -> Result<Value> {
    Channel::receive(call.this())?.ok_or_else(|| errors::closed("The channel is closed and empty"))
}

fn close(call: &Call) -> Result<()> {
    call.this::<Channel>().close();
    Ok(())
}

fn select(call: &Call) -> Result<Array> {
    let entries = call.value(0).entries().ok_or_else(|| call.wrong_type(0, "array"))?;
    let as_channel = |(key, value): (Value, Value)| match Obj::<Channel>::cast(&value) {
        Some(channel) => Ok((key, channel.clone())),
        None => Err(call.type_error(0, &format!("must contain only Scheduler\\Channel, {} given", value.type_name()))),
    };
    let channels = entries.map(as_channel).collect::<Result<Vec<_>>>()?;
    if channels.is_empty() {
        return Err(call.value_error(0, "must contain at least one channel"));
    }
    Channel::select(&channels).map(|(key, value)| Array::from_iter([key.clone(), value]))
}
