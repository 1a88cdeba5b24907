//! A `Channel`: the waits around [`sched::Channel`].

use std::cell::RefCell;

use crate::{
    runtime::{List, Runtime, errors, standing},
    sched::{self, Reason, Received, Unsent, Wake},
    zend::{Class, ClassSlot, Gc, Obj, Result, Slots, Value, iterator::Produce},
};

/// Each value that is sent is received once, in order. A cancelled send delivers nothing.
pub struct Channel {
    queue: RefCell<sched::Channel<Slots>>,
    senders: List,
    receivers: List,
}

impl Default for Channel {
    fn default() -> Self {
        let (senders, receivers): (List, List) = Default::default();
        Self { queue: sched::Channel::new(0, senders.id(), receivers.id()).into(), senders, receivers }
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
        Ok(Self::receive(this)?.map(|value| (position.into(), value)))
    }
}

impl Channel {
    /// For the constructor.
    pub fn set_capacity(&self, capacity: usize) {
        self.queue.replace(sched::Channel::new(capacity, self.senders.id(), self.receivers.id()));
    }

    pub fn buffered_count(&self) -> usize {
        self.queue.borrow().buffered().len()
    }

    pub fn close(&self) {
        Runtime::get().with_core(|core| self.queue.borrow_mut().close(core));
    }

    #[inline(always)]
    pub fn send(this: &Obj<Self>, mut value: Value) -> Result<()> {
        let runtime = Runtime::enter()?;
        runtime.checkpoint()?;
        loop {
            let unsent = runtime.with_core(|core| this.queue.borrow_mut().try_send(core, value));
            let offer = match unsent {
                Ok(()) => return Ok(()),
                Err(Unsent::Closed(_)) => return Err(errors::closed("Cannot send on a closed channel")),
                Err(Unsent::Full(offer)) => offer,
                Err(Unsent::NeedsSlots(unsent, count)) => {
                    this.grow(count)?;
                    value = unsent;
                    continue;
                }
            };
            match runtime.exchange(Reason::Send(this.number()), &[(this.senders.id(), 0)], Some(offer))? {
                (_, Some(untaken)) => value = untaken,
                (_, None) => return Ok(()),
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn grow(&self, count: usize) -> Result<()> {
        let slots = Slots::new(count)?;
        let emptied = self.queue.borrow_mut().move_to(slots);
        drop(emptied);
        Ok(())
    }

    #[inline(always)]
    fn try_receive(&self, runtime: &Runtime) -> Received<Value> {
        runtime.with_core(
            #[inline(always)]
            |core| self.queue.borrow_mut().try_receive(core),
        )
    }

    /// `None` once the channel is closed and empty.
    #[inline(always)]
    pub fn receive(this: &Obj<Self>) -> Result<Option<Value>> {
        let runtime = Runtime::enter()?;
        runtime.checkpoint()?;
        standing::set_listened(runtime, true);
        loop {
            match this.try_receive(runtime) {
                Received::Value(value) => return Ok(Some(value)),
                Received::Closed => return Ok(None),
                Received::Empty => {}
            }
            if let (_, Some(value)) =
                runtime.exchange(Reason::Receive(this.number()), &[(this.receivers.id(), 0)], None)?
            {
                return Ok(Some(value));
            }
        }
    }

    /// Receives from the first channel that has a value, and gives its key too.
    pub fn select<K>(channels: &[(K, Obj<Self>)]) -> Result<(&K, Value)> {
        let runtime = Runtime::enter()?;
        runtime.checkpoint()?;
        standing::set_listened(runtime, true);
        loop {
            let mut open = Vec::new();
            for (index, (key, channel)) in channels.iter().enumerate() {
                match channel.try_receive(runtime) {
                    Received::Value(value) => return Ok((key, value)),
                    Received::Empty => open.push((channel.receivers.id(), index as u32)),
                    Received::Closed => {}
                }
            }
            if open.is_empty() {
                return Err(errors::closed("Every channel is closed and empty"));
            }
            if let (Wake::Granted(index), Some(value)) = runtime.exchange(Reason::Select, &open, None)? {
                return Ok((&channels[index as usize].0, value));
            }
        }
    }
}
