//! The turns that one call of a PHP function holds.
#![forbid(unsafe_code)]

use std::rc::Rc;

use smallvec::SmallVec;

use super::{
    active_call::{self, Plan, Report},
    sql::Role,
};
use crate::{
    runtime::{Runtime, connections::Transaction},
    sched::{ConnectionId, ConnectionIds, Key, Nanos, Step, Wake},
    zend::{
        Call, Result,
        intercept::{Interceptor, Original},
    },
};

crate::php_thread_local! {
    static ERA: u64 = 0;
}

/// Changes with each call that has no gate for want of tasks. What gates have noted before that may be out of date.
#[inline]
pub fn era() -> u64 {
    ERA.get()
}

#[inline]
fn has_tasks(runtime: &Runtime) -> bool {
    let has_tasks = runtime.has_tasks();
    if !has_tasks {
        ERA.set(ERA.get() + 1);
    }
    has_tasks
}

/// One call's claim on its connections. Until it is dropped, no other task uses, closes or frees them.
pub struct Gate {
    pub runtime: &'static Runtime,
    /// Otherwise the call blocks as in plain PHP, though still not in the middle of another's.
    pub has_hooks: bool,
    pub role: Role,
    /// Whether the call asks for a transaction in so many words.
    pub is_begin: bool,
    turns: ConnectionIds,
    steps: SmallVec<[Step; 4]>,
}

/// A turn that a gate has taken.
#[derive(Clone, Copy)]
pub struct Turn {
    pub id: ConnectionId,
    pub key: Key,
    pub step: Step,
    /// Whether other code ran before it was had, after which the key may be out of date.
    pub has_waited: bool,
}

impl Gate {
    #[inline]
    pub fn is_needed() -> bool {
        Runtime::existing().is_some_and(has_tasks)
    }

    #[inline(always)]
    pub fn enter() -> Result<Self> {
        let runtime = Runtime::enter()?;
        Ok(Self {
            runtime,
            has_hooks: runtime.has_hooks(),
            role: Role::Other,
            is_begin: false,
            turns: SmallVec::new(),
            steps: SmallVec::new(),
        })
    }

    /// Gives `None` for a call that cannot park and finds the turn free, and so needs none.
    #[inline(never)]
    pub fn take(&mut self, key: Key, step: Step) -> Result<Option<Turn>> {
        self.take_inline(key, step)
    }

    #[inline(always)]
    fn take_inline(&mut self, key: Key, step: Step) -> Result<Option<Turn>> {
        let connections = self.runtime.connections();
        if !self.has_hooks && !connections.is_taken(key) {
            return Ok(None);
        }
        let (id, has_waited) = connections.take(key, step)?;
        self.turns.push(id);
        self.steps.push(step);
        let has_waited = has_waited | (step.begins_request() && connections.free_deferred(Some(id)));
        Ok(Some(Turn { id, key, step, has_waited }))
    }

    /// Takes the turn also for a call that cannot park, because a callback of that may wait and let tasks run.
    pub fn take_across_callbacks(&mut self, key: Key, step: Step) -> Result<Option<Turn>> {
        let has_hooks = std::mem::replace(&mut self.has_hooks, true);
        let turn = self.take(key, step);
        self.has_hooks = has_hooks;
        turn
    }

    /// Takes a turn for the length of a call with hooks, unless anybody has it.
    #[inline(always)]
    pub fn take_if_free(&mut self, key: Key) -> bool {
        let Some(id) = self.has_hooks.then(|| self.runtime.connections().take_if_free(key)).flatten() else {
            return false;
        };
        self.turns.push(id);
        self.steps.push(Step::Brief);
        true
    }

    /// For a call that can park. Returns false if the turn has not come within `span`.
    pub fn take_within(&mut self, key: Key, step: Step, span: Option<Nanos>) -> Result<bool> {
        let id = self.runtime.connections().take_until(key, step, self.runtime.deadline(span))?;
        self.turns.extend(id);
        self.steps.extend(id.map(|_| step));
        Ok(id.is_some())
    }

    /// Changes what a turn that this call has taken is left as.
    pub fn leave_as(&mut self, key: Key, step: Step) {
        let connections = self.runtime.connections();
        self.turns.iter().position(|&id| connections.key(id) == Some(key)).inspect(|&index| self.steps[index] = step);
    }

    /// Runs a wait of the gate's own, which a close of any of its connections ends.
    pub fn wait(&self, wait: impl FnOnce() -> Result<Wake>) -> Result<Wake> {
        self.runtime.connections().wait_in_call(&self.turns, wait)
    }

    /// Takes the turn on something that may be closed or replaced during the wait for it.
    #[inline(always)]
    pub fn take_current(&mut self, find: impl Fn() -> Option<Key>, step: Step) -> Result<Option<Turn>> {
        while let Some(key) = find() {
            match self.take_inline(key, step)? {
                Some(turn) if turn.has_waited && find() != Some(key) => self.release(key),
                turn => return Ok(turn),
            }
        }
        Ok(None)
    }

    #[inline(never)]
    pub fn release(&mut self, key: Key) {
        let connections = self.runtime.connections();
        if let Some(index) = self.turns.iter().position(|&id| connections.key(id) == Some(key)) {
            self.steps.remove(index);
            connections.leave(self.turns.remove(index), Step::Brief);
        }
    }

    pub fn release_all(&mut self) {
        self.steps.clear();
        self.turns.drain(..).rev().for_each(|id| self.runtime.connections().leave(id, Step::Brief));
    }

    /// Only a task with hooks keeps a turn for a transaction. Other code may be waiting for tasks that join it.
    pub fn set_transaction(&self, id: ConnectionId, transaction: Option<Rc<dyn Transaction>>) {
        if self.turns.contains(&id) && (self.has_hooks || transaction.is_none()) {
            self.runtime.connections().set_transaction(id, transaction);
        }
    }

    /// Makes the call, with its libc waits parking the task.
    #[inline(always)]
    pub fn pass(&mut self, plan: Plan, call: impl FnOnce() -> Result<()>) -> (Result<()>, Report) {
        if !self.has_hooks {
            return (call(), Report::default());
        }
        let (result, report) = active_call::run(self.runtime, &self.turns, plan, call);
        if report.was_aborted {
            self.steps.fill(Step::Brief);
        }
        (result, report)
    }

    #[inline]
    pub fn pass_plainly(&mut self, original: &Original) -> Result<()> {
        self.pass(Plan::default(), || original.call()).0
    }
}

impl Drop for Gate {
    #[inline(always)]
    fn drop(&mut self) {
        #[inline(never)]
        fn leave_all(gate: &Gate) {
            gate.turns
                .iter()
                .zip(&gate.steps)
                .rev()
                .for_each(|(&id, &step)| gate.runtime.connections().leave(id, step));
        }
        match (&*self.turns, &*self.steps) {
            (&[id], &[step]) => self.runtime.connections().leave(id, step),
            _ => leave_all(self),
        }
        if self.runtime.connections().is_loan_due() {
            // If it fails, the exception is pending like one of the call's own.
            let _ = self.runtime.connections().hand_back();
        }
    }
}

/// The gate of a call that waits only on what it makes itself, and so takes no turn.
pub fn plainly(gate: &mut Gate, _: &Call, original: &Original) -> Result<()> {
    gate.pass_plainly(original)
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
        Runtime::existing().is_some_and(|runtime| has_tasks(runtime) && !self.0.needs_no_gate(runtime, call))
    }

    #[inline(always)]
    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        self.0.call(&mut Gate::enter()?, call, original)
    }
}

impl<F: Fn(&mut Gate, &Call, &Original) -> Result<()> + 'static> Gated for F {
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        self(gate, call, original)
    }
}
