//! A `Deferred`: a result that other code supplies later.

use std::cell::OnceCell;

use crate::{
    runtime::{List, Runtime, errors, span},
    sched::{Reason, Wake},
    zend::{Class, ClassSlot, Gc, Obj, Result, Value, class::Entry, error},
};

/// It is settled once, and every waiter gets that same outcome.
#[derive(Default)]
pub struct Deferred {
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

impl Deferred {
    pub fn is_done(&self) -> bool {
        self.outcome.get().is_some()
    }

    /// An `Err` holds a Throwable.
    pub fn settle(&self, outcome: std::result::Result<Value, Value>) -> Result<()> {
        if let Err(refused) = self.outcome.set(outcome) {
            let misuse = error::create(Entry::error(), "The Deferred is already settled. Check isDone() first");
            return Err(error::throw(error::caused_by(misuse, refused.err().into())));
        }
        Runtime::get().with_core(|core| while core.grant(self.waiters.id()).is_some() {});
        Ok(())
    }

    pub fn join(this: &Obj<Self>, runtime: &Runtime, timeout: Option<f64>) -> Result<Value> {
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
}
