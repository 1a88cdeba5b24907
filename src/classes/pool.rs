use std::cell::{Cell, OnceCell, RefCell};

use super::{at_least, semaphore::Semaphore};
use crate::{
    handler,
    runtime::{Runtime, errors},
    sched::{Reason, Wake},
    zend::{
        Call, Callable, Class, ClassSlot, Gc, Result, Thrown, Value,
        class::{Method, Registered, Type, register_class},
        unwind,
    },
};

struct Callbacks {
    create: Callable,
    check: Option<Callable>,
    close: Option<Callable>,
}

#[derive(Default)]
struct Pool {
    callbacks: OnceCell<Callbacks>,
    slots: Semaphore,
    idle: RefCell<Vec<Value>>,
    is_closed: Cell<bool>,
}

impl Class for Pool {
    fn slot() -> &'static ClassSlot {
        static SLOT: ClassSlot = ClassSlot::new();
        &SLOT
    }

    fn trace(&self, gc: &mut Gc) {
        if let Some(Callbacks { create, check, close }) = self.callbacks.get() {
            [Some(create), check.as_ref(), close.as_ref()].into_iter().for_each(|callback| gc.callable(callback));
        }
        self.idle.borrow().iter().for_each(|resource| gc.value(resource));
    }
}

fn closed() -> Thrown {
    errors::closed("The pool is closed")
}

impl Pool {
    fn pop_idle(&self) -> Option<Value> {
        self.idle.borrow_mut().pop()
    }

    fn discard(&self, resource: Value) -> Result<()> {
        let close = self.callbacks.get().and_then(|callbacks| callbacks.close.as_ref());
        close.map_or(Ok(()), |close| close.call(&[resource]).map(drop))
    }

    fn borrow_resource(&self) -> Result<Value> {
        let callbacks = self.callbacks.get().filter(|_| !self.is_closed.get()).ok_or_else(closed)?;
        while let Some(resource) = self.pop_idle() {
            let verdict =
                callbacks.check.as_ref().map_or(Ok(true.into()), |check| check.call(std::slice::from_ref(&resource)));
            if verdict.as_ref().is_ok_and(|verdict| verdict.is_null() || verdict.is_truthy()) {
                return Ok(resource);
            }
            unwind::finally(verdict, || self.discard(resource))?;
        }
        callbacks.create.call(&[])
    }

    fn lend(&self, runtime: &Runtime, body: &Callable) -> Result<Value> {
        let resource = self.borrow_resource()?;
        let cancellations = runtime.cancellations();
        let result = body.call(std::slice::from_ref(&resource));
        unwind::finally(result, || {
            // A cancellation may have cut a call short, even one that `$fn` caught.
            if self.is_closed.get() || runtime.cancellations() != cancellations {
                return self.discard(resource);
            }
            self.idle.borrow_mut().push(resource);
            Ok(())
        })
    }
}

pub fn register() -> Registered {
    let methods = vec![
        Method::new("__construct", handler!(construct))
            .takes("create", Type::Callable)
            .takes("max", Type::Long)
            .may_take("check", Type::Callable, "null")
            .may_take("close", Type::Callable, "null"),
        Method::new("with", handler!(with)).takes("fn", Type::Callable).returns(Type::Mixed),
        Method::new("close", handler!(close)).returns(Type::Void),
    ];
    register_class::<Pool>("Scheduler\\Pool", methods)
}

fn construct(call: &Call) -> Result<()> {
    let (create, max) = (call.callable(0)?, at_least::<1>(call, 1)?);
    let callbacks =
        Callbacks { create, check: call.optional(2, Call::callable)?, close: call.optional(3, Call::callable)? };
    let this = call.this::<Pool>().construct()?;
    this.slots.set_permits(max);
    this.callbacks.get_or_init(|| callbacks);
    Ok(())
}

fn with(call: &Call) -> Result<Value> {
    let (runtime, this, body) = (Runtime::enter()?, call.this::<Pool>(), call.callable(0)?);
    if this.is_closed.get() || !this.slots.acquire(runtime, Reason::Pool(this.number()))? {
        return Err(closed());
    }
    let result = this.lend(runtime, &body);
    this.slots.release(runtime);
    result
}

/// Every idle resource is closed, even when closing one of them throws.
fn close(call: &Call) -> Result<()> {
    let this = call.this::<Pool>();
    this.is_closed.set(true);
    this.slots.waiters.wake_all(Runtime::get(), Wake::Closed);
    let mut result = Ok(());
    while let Some(resource) = this.pop_idle() {
        result = unwind::finally(result, || this.discard(resource));
    }
    result
}
