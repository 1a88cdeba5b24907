//! The turns that one call of a PHP function holds.

use std::rc::Rc;

use smallvec::SmallVec;

use super::passage::{self, Plan, Report};
use crate::{
    runtime::{
        Runtime,
        turns::{Entry, Keep, Key, Transaction},
    },
    zend::{
        Call, Result,
        intercept::{Interceptor, Original},
    },
};

pub struct Gate {
    pub runtime: &'static Runtime,
    /// Otherwise the call blocks as in plain PHP, though still not in the middle of another's.
    pub has_hooks: bool,
    turns: SmallVec<[Key; 4]>,
    keeps: SmallVec<[Keep; 4]>,
}

impl Gate {
    #[inline]
    pub fn is_needed() -> bool {
        Runtime::existing().is_some_and(Runtime::has_tasks)
    }

    #[inline]
    pub fn enter() -> Result<Self> {
        let runtime = Runtime::enter()?;
        Ok(Self { runtime, has_hooks: runtime.has_hooks(), turns: SmallVec::new(), keeps: SmallVec::new() })
    }

    /// Returns whether other code ran meanwhile, after which the key may be out of date.
    #[inline]
    pub fn take(&mut self, key: Key, entry: Entry, keep: Keep) -> Result<bool> {
        if !self.has_hooks && !self.runtime.is_turn_taken(key) {
            return Ok(false);
        }
        let has_waited = self.runtime.take_turn(key, entry)?;
        self.turns.push(key);
        self.keeps.push(keep);
        Ok(has_waited | (entry == Entry::NewRequest && self.runtime.free_doomed(Some(key))))
    }

    /// Takes the turn on something that may be closed or replaced during the wait for it.
    pub fn take_current(&mut self, find: impl Fn() -> Option<Key>, entry: Entry, keep: Keep) -> Result<Option<Key>> {
        while let Some(key) = find() {
            if !self.take(key, entry, keep)? || find() == Some(key) {
                return Ok(Some(key).filter(|key| self.turns.contains(key)));
            }
            self.release(key);
        }
        Ok(None)
    }

    pub fn release(&mut self, key: Key) {
        if let Some(index) = self.turns.iter().position(|&held| held == key) {
            self.turns.remove(index);
            self.keeps.remove(index);
            self.runtime.leave_turn(key, Keep::Nothing);
        }
    }

    pub fn release_all(&mut self) {
        while let Some(&key) = self.turns.last() {
            self.release(key);
        }
    }

    /// Only a task with hooks keeps a turn for a transaction. Other code may be waiting for tasks that join it.
    pub fn set_transaction(&self, key: Key, transaction: Option<Rc<dyn Transaction>>) {
        if self.turns.contains(&key) && (self.has_hooks || transaction.is_none()) {
            self.runtime.set_transaction(key, transaction);
        }
    }

    /// Makes the call, with its libc waits parking the task.
    #[inline]
    pub fn pass(&mut self, plan: Plan, call: impl FnOnce() -> Result<()>) -> (Result<()>, Report) {
        if !self.has_hooks {
            return (call(), Report::default());
        }
        let (result, report) = passage::run(self.runtime, &self.turns, plan, call);
        if report.was_aborted {
            self.keeps.fill(Keep::Nothing);
        }
        (result, report)
    }

    #[inline]
    pub fn pass_plainly(&mut self, original: &Original) -> Result<()> {
        self.pass(Plan::default(), || original.call()).0
    }
}

impl Drop for Gate {
    #[inline]
    fn drop(&mut self) {
        for (&key, &keep) in self.turns.iter().zip(&self.keeps).rev() {
            self.runtime.leave_turn(key, keep);
        }
    }
}

/// How one kind of function goes through its gate.
pub trait Gated: 'static {
    /// Whether this call can neither wait nor disturb one that does.
    #[inline]
    fn needs_no_gate(&self, _runtime: &Runtime, _call: &Call) -> bool {
        false
    }

    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()>;
}

pub struct Through<G>(pub G);

impl<G: Gated> Interceptor for Through<G> {
    #[inline]
    fn is_active(&self, call: &Call) -> bool {
        Runtime::existing().is_some_and(|runtime| runtime.has_tasks() && !self.0.needs_no_gate(runtime, call))
    }

    #[inline]
    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        self.0.call(&mut Gate::enter()?, call, original)
    }
}

impl<F: Fn(&mut Gate, &Call, &Original) -> Result<()> + 'static> Gated for F {
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        self(gate, call, original)
    }
}
