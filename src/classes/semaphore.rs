use std::cell::RefCell;

use super::at_least;
use crate::{
    handler,
    runtime::{List, Runtime, errors},
    sched::{self, Reason, Wake},
    zend::{
        Call, Class, ClassSlot, Gc, Result, Value,
        class::{Method, Registered, Type, register_class},
    },
};

pub struct Semaphore {
    permits: RefCell<sched::Semaphore>,
    pub waiters: List,
}

impl Default for Semaphore {
    fn default() -> Self {
        let waiters = List::default();
        Self { permits: sched::Semaphore::new(1, waiters.id()).into(), waiters }
    }
}

impl Class for Semaphore {
    fn slot() -> &'static ClassSlot {
        static SLOT: ClassSlot = ClassSlot::new();
        &SLOT
    }

    fn trace(&self, _: &mut Gc) {}
}

impl Semaphore {
    pub fn set_permits(&self, permits: usize) {
        self.permits.replace(sched::Semaphore::new(permits, self.waiters.id()));
    }

    /// Returns false if the waiters are woken with [`Wake::Closed`].
    pub fn acquire(&self, runtime: &Runtime, reason: Reason) -> Result<bool> {
        runtime.checkpoint()?;
        while !self.permits.borrow().try_acquire() {
            match runtime.wait_in(reason, None, self.waiters.id())? {
                Wake::Granted(_) => break,
                Wake::Closed => return Ok(false),
                _ => {}
            }
        }
        Ok(true)
    }

    /// Returns false if no permit was taken.
    pub fn release(&self, runtime: &Runtime) -> bool {
        runtime.with_core(|core| self.permits.borrow().release(core))
    }
}

pub fn register() -> Registered {
    let methods = vec![
        Method::new("__construct", handler!(construct)).may_take("permits", Type::Long, "1"),
        Method::new("acquire", handler!(acquire)).returns(Type::Void),
        Method::new("release", handler!(release)).returns(Type::Void),
        Method::new("with", handler!(with)).takes("fn", Type::Callable).returns(Type::Mixed),
    ];
    register_class::<Semaphore>("Scheduler\\Semaphore", methods)
}

fn construct(call: &Call) -> Result<()> {
    let permits = call.or(0, at_least::<1>, 1)?;
    call.this::<Semaphore>().construct().map(|this| this.set_permits(permits))
}

fn acquire(call: &Call) -> Result<()> {
    let this = call.this::<Semaphore>();
    this.acquire(Runtime::enter()?, Reason::Semaphore(this.number())).map(drop)
}

fn release(call: &Call) -> Result<()> {
    let was_taken = call.this::<Semaphore>().release(Runtime::get());
    if was_taken { Ok(()) } else { Err(errors::misuse("Cannot release a permit that was not acquired")) }
}

fn with(call: &Call) -> Result<Value> {
    let body = call.callable(0)?;
    acquire(call)?;
    let result = body.call(&[]);
    call.this::<Semaphore>().release(Runtime::get());
    result
}
