//! A `Semaphore`: the waits around [`sched::Semaphore`].

use std::cell::RefCell;

use crate::{
    runtime::{List, Runtime, races},
    sched::{self, Reason, Wake},
    zend::{Callable, Class, ClassSlot, Gc, Obj, Result, Value},
};

/// Permits go to waiters in order of asking, and a cancelled waiter takes none.
pub struct Semaphore {
    permits: RefCell<sched::Semaphore>,
    waiters: List,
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

    /// Returns false if [`Semaphore::turn_waiters_away`] ends the wait.
    pub fn acquire(&self, runtime: &Runtime, reason: Reason) -> Result<bool> {
        runtime.checkpoint()?;
        while !self.permits.borrow().try_acquire() {
            match runtime.wait_in(reason, None, self.waiters.id())? {
                Wake::Granted(_) => break,
                Wake::Closed => return Ok(false),
                _ => {}
            }
        }
        if matches!(reason, Reason::Semaphore(_)) {
            races::note_lock(std::ptr::from_ref(self).addr(), true);
        }
        Ok(true)
    }

    /// Returns false if no permit was taken.
    pub fn release(&self, runtime: &Runtime) -> bool {
        races::note_lock(std::ptr::from_ref(self).addr(), false);
        runtime.with_core(|core| self.permits.borrow().release(core))
    }

    pub(super) fn turn_waiters_away(&self, runtime: &Runtime) {
        self.waiters.wake_all(runtime, Wake::Closed);
    }

    /// Runs `body` with a permit.
    pub fn with(this: &Obj<Self>, runtime: &Runtime, body: &Callable) -> Result<Value> {
        this.acquire(runtime, Reason::Semaphore(this.number()))?;
        let result = body.call(&[]);
        this.release(runtime);
        result
    }
}
