//! A `Pool`: a bounded number of resources, made on demand and lent to one function at a time.

use std::{
    any::Any,
    cell::{Cell, OnceCell, RefCell},
};

use super::Semaphore;
use crate::{
    runtime::{Runtime, errors},
    sched::Reason,
    zend::{Callable, Class, ClassSlot, Gc, Obj, Result, Thrown, Value, unwind},
};

pub struct Callbacks {
    pub create: Callable,
    pub check: Option<Callable>,
    pub close: Option<Callable>,
}

/// What a pool has in place of resources to lend, when it stands behind a connection.
pub trait Backing: Any {
    fn trace(&self, gc: &mut Gc);
    fn close(&self);
    /// The connection that it stands behind, unless that is gone.
    fn front(&self) -> Option<Value>;
}

/// A resource has one borrower at a time, and is not lent again after a cancellation met it.
#[derive(Default)]
pub struct Pool {
    callbacks: OnceCell<Callbacks>,
    slots: Semaphore,
    idle: RefCell<Vec<Value>>,
    is_closed: Cell<bool>,
    backing: Option<Box<dyn Backing>>,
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
        self.backing.iter().for_each(|backing| backing.trace(gc));
    }
}

fn closed() -> Thrown {
    errors::closed("The pool is closed")
}

impl Pool {
    pub fn backed_by(backing: impl Backing) -> Self {
        Self { backing: Some(Box::new(backing)), ..Self::default() }
    }

    #[inline]
    pub fn backing<B: Backing>(&self) -> Option<&B> {
        (self.backing.as_deref()? as &dyn Any).downcast_ref()
    }

    /// For the constructor.
    pub fn configure(&self, callbacks: Callbacks, max: usize) {
        self.slots.set_permits(max);
        self.callbacks.get_or_init(|| callbacks);
    }

    pub fn with(this: &Obj<Self>, runtime: &Runtime, body: &Callable) -> Result<Value> {
        if let Some(backing) = &this.backing {
            return body.call(&[backing.front().ok_or_else(closed)?]);
        }
        if this.is_closed.get() || !this.slots.acquire(runtime, Reason::Pool(this.number()))? {
            return Err(closed());
        }
        let result = this.lend(runtime, body);
        this.slots.release(runtime);
        result
    }

    /// Every idle resource is closed, even when closing one of them throws.
    pub fn close(&self, runtime: &Runtime) -> Result<()> {
        self.is_closed.set(true);
        self.backing.iter().for_each(|backing| backing.close());
        self.slots.turn_waiters_away(runtime);
        let mut result = Ok(());
        while let Some(resource) = self.pop_idle() {
            result = unwind::finally(result, || self.discard(resource));
        }
        result
    }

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
