use std::cell::OnceCell;

use super::seconds;
use crate::{
    handler,
    runtime::{List, Runtime, errors, span},
    sched::{Reason, Wake},
    zend::{
        Call, Class, ClassSlot, Gc, Result, Value,
        class::{Entry, Method, Registered, Type, register_class},
        error,
    },
};

#[derive(Default)]
struct Deferred {
    outcome: OnceCell<std::result::Result<Value, Value>>,
    waiters: List,
}

impl Class for Deferred {
    fn slot() -> &'static ClassSlot {
        static SLOT: ClassSlot = ClassSlot::new();
        &SLOT
    }

    fn trace(&self, gc: &mut Gc) {
        self.outcome.get().inspect(|(Ok(value) | Err(value))| gc.value(value));
    }
}

pub fn register() -> Registered {
    let methods = vec![
        Method::new("resolve", handler!(|call| settle(call, Ok(call.value(0)))))
            .may_take("value", Type::Mixed, "null")
            .returns(Type::Void),
        Method::new("reject", handler!(reject)).takes("error", Type::object("Throwable")).returns(Type::Void),
        Method::new("await", handler!(join)).may_take("timeout", Type::Double, "null").returns(Type::Mixed),
        Method::new("isDone", handler!(|call: &Call| Ok(call.this::<Deferred>().outcome.get().is_some())))
            .returns(Type::Bool),
    ];
    register_class::<Deferred>("Scheduler\\Deferred", methods)
}

fn settle(call: &Call, outcome: std::result::Result<Value, Value>) -> Result<()> {
    let this = call.this::<Deferred>();
    if let Err(refused) = this.outcome.set(outcome) {
        let misuse = error::create(Entry::error(), "The Deferred is already settled. Check isDone() first");
        return Err(error::throw(error::caused_by(misuse, refused.err().into())));
    }
    Runtime::get().with_core(|core| while core.grant(this.waiters.id()).is_some() {});
    Ok(())
}

fn reject(call: &Call) -> Result<()> {
    if call.value(0).is_a(Entry::throwable()) {
        settle(call, Err(call.value(0)))
    } else {
        Err(call.wrong_type(0, "Throwable"))
    }
}

fn join(call: &Call) -> Result<Value> {
    let (runtime, this, timeout) = (Runtime::enter()?, call.this::<Deferred>(), call.optional(0, seconds)?);
    runtime.checkpoint()?;
    let (deadline, mut wake) = (runtime.deadline(timeout.and_then(span)), Wake::Retry);
    loop {
        match this.outcome.get() {
            Some(outcome) => return outcome.clone().map_err(error::throw),
            None if wake == Wake::TimedOut => {
                return Err(error::throw(errors::timeout(timeout.unwrap_or_default(), None)));
            }
            None => wake = runtime.wait_in(Reason::Deferred(this.number()), deadline, this.waiters.id())?,
        }
    }
}
