use std::cell::RefCell;

use super::at_least;
use crate::{
    handler,
    runtime::{List, Runtime, errors},
    sched::{self, Reason, Received, Unsent, Wake},
    zend::{
        Array, Call, Class, ClassSlot, Gc, Obj, Result, Value,
        class::{Entry, Method, Registered, Type, implement, register_class},
        iterator::{self, Produce},
    },
};

struct Channel {
    queue: RefCell<sched::Channel<Value>>,
    senders: List,
    receivers: List,
}

impl Default for Channel {
    fn default() -> Self {
        let (senders, receivers): (List, List) = Default::default();
        Self { queue: sched::Channel::new(0, senders.id(), receivers.id()).into(), senders, receivers }
    }
}

impl Channel {
    #[inline(always)]
    fn try_receive(&self, runtime: &Runtime) -> Received<Value> {
        runtime.with_core(
            #[inline(always)]
            |core| self.queue.borrow_mut().try_receive(core),
        )
    }
}

impl Class for Channel {
    fn slot() -> &'static ClassSlot {
        static SLOT: ClassSlot = ClassSlot::new();
        &SLOT
    }

    fn trace(&self, gc: &mut Gc) {
        self.queue.borrow().buffered().for_each(|value| gc.value(value));
    }
}

impl Produce for Channel {
    fn produce(this: &Obj<Self>, position: usize) -> Result<Option<(Value, Value)>> {
        Ok(next_value(this)?.map(|value| (position.into(), value)))
    }
}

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

fn count(call: &Call) -> Result<usize> {
    Ok(call.this::<Channel>().queue.borrow().buffered().len())
}

fn construct(call: &Call) -> Result<()> {
    let capacity = call.or(0, at_least::<0>, 0)?;
    let this = call.this::<Channel>().construct()?;
    this.queue.replace(sched::Channel::new(capacity, this.senders.id(), this.receivers.id()));
    Ok(())
}

fn send(call: &Call) -> Result<()> {
    let (runtime, this, mut value) = (Runtime::enter()?, call.this::<Channel>(), call.value(0));
    runtime.checkpoint()?;
    loop {
        let unsent = runtime.with_core(|core| this.queue.borrow_mut().try_send(core, value));
        let offer = match unsent {
            Ok(()) => return Ok(()),
            Err(Unsent::Closed(_)) => return Err(errors::closed("Cannot send on a closed channel")),
            Err(Unsent::Full(offer)) => offer,
        };
        match runtime.exchange(Reason::Send(this.number()), &[(this.senders.id(), 0)], Some(offer))? {
            (_, Some(untaken)) => value = untaken,
            (_, None) => return Ok(()),
        }
    }
}

/// `None` once the channel is closed and empty.
#[inline(always)]
fn next_value(this: &Obj<Channel>) -> Result<Option<Value>> {
    let runtime = Runtime::enter()?;
    runtime.checkpoint()?;
    loop {
        match this.try_receive(runtime) {
            Received::Value(value) => return Ok(Some(value)),
            Received::Closed => return Ok(None),
            Received::Empty => {}
        }
        if let (_, Some(value)) = runtime.exchange(Reason::Receive(this.number()), &[(this.receivers.id(), 0)], None)? {
            return Ok(Some(value));
        }
    }
}

fn receive(call: &Call) -> Result<Value> {
    next_value(call.this())?.ok_or_else(|| errors::closed("The channel is closed and empty"))
}

fn close(call: &Call) -> Result<()> {
    Runtime::get().with_core(|core| call.this::<Channel>().queue.borrow_mut().close(core));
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
    let runtime = Runtime::enter()?;
    runtime.checkpoint()?;
    loop {
        let mut open = Vec::new();
        for (index, (key, channel)) in channels.iter().enumerate() {
            match channel.try_receive(runtime) {
                Received::Value(value) => return Ok(Array::from_iter([key.clone(), value])),
                Received::Empty => open.push((channel.receivers.id(), index as u32)),
                Received::Closed => {}
            }
        }
        if open.is_empty() {
            return Err(errors::closed("Every channel is closed and empty"));
        }
        if let (Wake::Granted(index), Some(value)) = runtime.exchange(Reason::Select, &open, None)? {
            return Ok(Array::from_iter([channels[index as usize].0.clone(), value]));
        }
    }
}
