//! Shared connections as the running code sees them: this carries out what [`Turns`] decides.

mod choice;
mod figures;
mod frees;
mod loan;
mod record;
mod ties;
mod waits;

use std::rc::Rc;

pub use choice::Offer;
pub use record::{Held, Reach, Transaction};

use super::{Runtime, State, blocking, ending, errors};
use crate::{
    sched::{ConnectionId, ConnectionIds, Decision, Key, Nanos, Reason, Step, TaskId, Turns, Wake},
    zend::{Result, Thrown, error, unwind},
};

#[derive(Default)]
pub(super) struct Table {
    pub turns: Turns<Rc<dyn Transaction>, record::Details>,
    pub frees: frees::DeferredFrees,
    pub waits: figures::TurnWaits,
    pub loan: Option<loan::Loan>,
}

impl Table {
    /// Whether a task that holds no turn may still leave something to do at its end.
    #[inline(always)]
    pub fn may_need_tidying(&self) -> bool {
        !self.frees.is_empty() | self.turns.has_ties()
    }

    /// For the end of the request, when PHP's heap is about to go.
    pub fn leak_values(self) {
        self.turns.into_transactions().for_each(std::mem::forget);
        self.frees.leak_values();
    }
}

/// The request's connections, on behalf of whichever task is running.
#[derive(Clone, Copy)]
pub struct Connections<'a>(&'a Runtime);

impl Runtime {
    #[inline(always)]
    pub fn connections(&self) -> Connections<'_> {
        Connections(self)
    }
}

impl Connections<'_> {
    /// Waits until the running code may use the connection, and says whether other code ran meanwhile.
    /// Pair it with [`Connections::leave`].
    #[inline(always)]
    pub fn take(self, key: Key, step: Step) -> Result<(ConnectionId, bool)> {
        let taken = {
            let State { connections, core, .. } = &mut *self.0.state();
            connections.turns.take_at_once(core, self.0.current_id(), key, step)
        };
        match taken {
            Ok(id) => Ok((id, false)),
            Err(id) => self.take_held(id, key, step),
        }
    }

    /// Like [`Connections::take`], but gives `None` if anybody holds the turn or has tied it.
    #[inline(always)]
    pub fn take_if_free(self, key: Key) -> Option<ConnectionId> {
        let State { connections, core, .. } = &mut *self.0.state();
        connections.turns.take_if_free(core, self.0.current_id(), key).ok()
    }

    #[inline(never)]
    fn take_after_waiting(self, key: Key, step: Step) -> Result<(ConnectionId, bool)> {
        self.take(key, step).map(|(id, _)| (id, true))
    }

    #[inline(never)]
    fn take_held(self, id: ConnectionId, key: Key, step: Step) -> Result<(ConnectionId, bool)> {
        let me = self.0.current_id();
        if self.is_held_by_parent_process(id) {
            ending::discard_parents_tasks(self.0)?;
            return self.take_after_waiting(key, step);
        }
        self.end_idle_transaction_if(id, |transaction| step == Step::Close || !transaction.is_open());
        self.review_idle_ties(id);
        let has_reentered = {
            let State { connections, core, .. } = &mut *self.0.state();
            connections.turns.reenter(core, me, id, step)
        };
        let taken = if has_reentered { (id, false) } else { blocking::unasked(self.0, || self.queue(key, step))? };
        if step == Step::Close {
            self.untie_if(taken.0, |_| true);
        }
        Ok(taken)
    }

    fn queue(self, key: Key, step: Step) -> Result<(ConnectionId, bool)> {
        let can_wait = self.0.can_park();
        let decision = {
            let State { connections, core, .. } = &mut *self.0.state();
            connections.turns.ask(core, self.0.current_id(), key, step, can_wait)
        };
        match decision {
            Decision::Taken(id) => return Ok((id, false)),
            Decision::Deadlock { holder } => return Err(self.deadlock(holder)),
            Decision::Queue(id, _) if self.0.must_block() => self.lend_to_holder(id, step)?,
            Decision::Queue(id, list) => {
                self.timed(key, || self.0.wait_in(Reason::Turn(id), None, list))?;
                if self.0.state().connections.turns.accept_grant(self.0.current_id(), id) {
                    return Ok((id, true));
                }
            }
        }
        self.take_after_waiting(key, step)
    }

    /// Like [`Connections::take`] for code that can park, but gives `None` at the deadline.
    pub fn take_until(self, key: Key, step: Step, deadline: Option<Nanos>) -> Result<Option<ConnectionId>> {
        loop {
            let Some(id) = self.in_others_use(key).filter(|&id| !self.is_held_by_parent_process(id)) else {
                return self.take_after_waiting(key, step).map(|(id, _)| Some(id));
            };
            self.end_idle_transaction_if(id, |transaction| !transaction.is_open());
            self.review_idle_ties(id);
            let decision = {
                let State { connections, core, .. } = &mut *self.0.state();
                connections.turns.ask(core, self.0.current_id(), key, step, true)
            };
            let (id, wake) = match decision {
                Decision::Taken(id) => return Ok(Some(id)),
                Decision::Deadlock { holder } => return Err(self.deadlock(holder)),
                Decision::Queue(id, list) => (id, self.0.wait_in(Reason::Turn(id), deadline, list)?),
            };
            let is_granted = self.0.state().connections.turns.accept_grant(self.0.current_id(), id);
            if is_granted || wake == Wake::TimedOut {
                return Ok(is_granted.then_some(id));
            }
        }
    }

    #[inline]
    pub fn would_queue(self, key: Key, step: Step) -> bool {
        let State { connections, core, .. } = &*self.0.state();
        connections.turns.would_queue(core, self.0.current_id(), key, step)
    }

    #[inline(always)]
    pub fn has_waiters(self, key: Key) -> bool {
        let State { connections, core, .. } = &*self.0.state();
        connections.turns.has_waiters(core, key)
    }

    pub fn other_holder(self, key: Key) -> Option<TaskId> {
        self.holder(key).map(|(_, holder)| holder).filter(|&holder| holder != self.0.current_id())
    }

    /// Whether a task had the turn when this process was forked.
    pub fn is_parents(self, key: Key) -> bool {
        self.in_others_use(key).is_some_and(|id| self.is_held_by_parent_process(id))
    }

    #[inline]
    fn is_held_by_parent_process(self, id: ConnectionId) -> bool {
        let state = self.0.state();
        let (turns, is_parents) = (&state.connections.turns, |task| state.core.payload(task).is_parents);
        let is_others = |task| task != self.0.current_id() && is_parents(task);
        turns.holder(id).is_some_and(is_others) || turns.ties(id).iter().any(|tie| is_others(tie.owner))
    }

    #[cold]
    fn deadlock(self, holder: TaskId) -> Thrown {
        let [waiter, holder] = [self.0.current_id(), holder].map(|task| self.0.state().describe_task(task));
        let message =
            format!("Deadlock: {waiter} needs a connection that is held by {holder}, which waits for it in turn");
        error::raise(errors::DEADLOCK.entry(), &message)
    }

    /// Ends a call that [`Connections::take`] let in.
    #[inline(never)]
    pub fn leave(self, id: ConnectionId, step: Step) {
        let ended = {
            let State { connections, core, .. } = &mut *self.0.state();
            connections.turns.leave(core, self.0.current_id(), id, step)
        };
        drop(ended);
    }

    /// For PHP code that the loop itself has run, in a driver that is waiting already.
    pub(super) fn release_idle(self) {
        let State { connections, core, .. } = &mut *self.0.state();
        connections.turns.release_idle(core, self.0.current_id());
    }

    /// The turns of the running task.
    pub fn held(self) -> ConnectionIds {
        self.0.state().core.turns_of(self.0.current_id()).into()
    }

    #[inline]
    pub fn holds_any(self) -> bool {
        !self.0.state().core.turns_of(self.0.current_id()).is_empty()
    }

    #[inline]
    fn holder(self, key: Key) -> Option<(ConnectionId, TaskId)> {
        let turns = &self.0.state().connections.turns;
        turns.find(key).and_then(|id| Some((id, turns.holder(id)?)))
    }

    /// Whether anybody holds its turn, or has tied it.
    #[inline(always)]
    pub fn is_taken(self, key: Key) -> bool {
        let turns = &self.0.state().connections.turns;
        turns.find(key).is_some_and(|id| turns.holder(id).is_some() || !turns.ties(id).is_empty())
    }

    /// The connection, if another task holds its turn or keeps the running one out.
    #[inline]
    pub fn in_others_use(self, key: Key) -> Option<ConnectionId> {
        let State { connections: Table { turns, .. }, core, .. } = &*self.0.state();
        turns.find(key).filter(|&id| turns.has_blockers(core, self.0.current_id(), id))
    }

    /// Whether the task holds a turn, or has tied one.
    pub(super) fn has_any(self, task: TaskId) -> bool {
        let state = self.0.state();
        !state.core.turns_of(task).is_empty() || !state.connections.turns.tied_by(task).is_empty()
    }

    /// The connection, if the running task holds its turn.
    #[inline]
    pub fn own(self, key: Key) -> Option<ConnectionId> {
        self.holder(key).filter(|&(_, holder)| holder == self.0.current_id()).map(|(id, _)| id)
    }

    /// The connection, if another task holds its turn.
    #[inline]
    pub fn anothers(self, key: Key) -> Option<ConnectionId> {
        self.holder(key).filter(|&(_, holder)| holder != self.0.current_id()).map(|(id, _)| id)
    }

    /// Whether another task's call on the connection has begun, and has yet to return.
    pub fn is_in_others_call(self, key: Key) -> bool {
        self.anothers(key).is_some_and(|id| self.0.state().connections.turns.is_in_call(id))
    }

    pub fn key(self, id: ConnectionId) -> Option<Key> {
        self.0.state().connections.turns.key(id)
    }

    /// Gives up the turns of a task that has ended, so that nobody waits for it or joins its transaction.
    pub(super) fn abandon(self, task: TaskId, has_returned: bool) -> Result<()> {
        let mut result = self.hand_back();
        if has_returned {
            let tied = self.0.state().connections.turns.tied_by(task);
            tied.into_iter().for_each(|id| self.untie_if(id, |tie| tie.owner == task && tie.state.outlasts_task()));
        }
        let is_own = self.0.with_core(|core| !core.payload(task).is_stand_in && !core.payload(task).is_parents);
        self.seize_tied(task, is_own);
        while let Some(id) = { self.0.state().core.turns_of(task).last().copied() } {
            let transaction = self.0.state().connections.turns.begin_abandoning(id);
            if let Some(transaction) = transaction.filter(|open| is_own && open.is_open()) {
                result = result.and(self.roll_back(task, &*transaction));
            }
            result = result.and(self.roll_back_tied(task, id));
            if self.0.state().connections.turns.holder(id) == Some(task) {
                self.free_deferred(Some(id));
                let ended = {
                    let State { connections, core, .. } = &mut *self.0.state();
                    connections.turns.leave(core, task, id, Step::Brief)
                };
                drop(ended);
            }
        }
        self.free_deferred(None);
        result
    }

    fn roll_back(self, task: TaskId, transaction: &dyn Transaction) -> Result<()> {
        let mut was_open = true;
        let result = unwind::aside(|| transaction.roll_back(&Held::new()).map(|had_work| was_open = had_work));
        if was_open {
            let subject = self.0.state().describe_task(task);
            error::log(&format!("{subject} ended inside a transaction, which was rolled back"));
        }
        result
    }
}
