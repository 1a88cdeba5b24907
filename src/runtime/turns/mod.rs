//! Taking turns on a shared connection.
//!
//! A holder keeps its turn between calls, so that it can fetch what belongs to its request. It loses the turn when it
//! starts another request or waits for something else, unless a transaction is open.

mod doomed;
mod key;
mod waits;

use std::{collections::hash_map::Entry as Slot, rc::Rc};

pub use key::{Key, Keys, Subject};
use rustc_hash::FxHashMap;

use super::{Runtime, State, ending, errors};
use crate::{
    sched::{ListId, Reason, TaskId, Wake},
    zend::{Result, Value, error, unwind},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    /// Goes behind those who are waiting.
    NewRequest,
    FollowUp,
    /// Interrupts the holder, and goes first.
    Close,
}

/// What keeps a turn with its holder for longer than one request.
pub trait Transaction {
    /// False once the connection is gone.
    fn is_open(&self) -> bool;
    /// Returns whether there was anything to undo.
    fn roll_back(&self) -> Result<bool>;
}

/// How firmly the holder keeps the turn after a call. Waiting for something else ends all of these.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    /// Not at all, even in a transaction.
    Nothing,
    /// Until its next request.
    ForReply,
    /// Its next call goes on with this request.
    MidRequest,
    /// Through the reply and into its next request, for which this one only set the connection up.
    ForNextRequest,
}

#[derive(Clone, Copy)]
struct Queues {
    waiters: ListId,
    closers: ListId,
}

struct Turn {
    holder: TaskId,
    /// How many of the holder's calls are under way.
    depth: u32,
    keep: Keep,
    transaction: Option<Rc<dyn Transaction>>,
    /// Made on first contention.
    queues: Option<Queues>,
    /// Whether the holder is parked inside the call itself, and not in a callback.
    is_parked: bool,
}

impl Turn {
    fn is_idle(&self) -> bool {
        self.depth == 0 && self.transaction.is_none()
    }
}

#[derive(Default)]
pub(super) struct Turns {
    taken: FxHashMap<Key, Turn>,
    awaited: FxHashMap<TaskId, Key>,
    /// Objects whose freeing would use a connection that is taken.
    doomed: FxHashMap<Key, Vec<Value>>,
}

impl Turns {
    pub fn holder_awaited_by(&self, id: TaskId) -> Option<TaskId> {
        Some(self.taken.get(self.awaited.get(&id)?)?.holder)
    }

    #[inline]
    pub fn has_doomed(&self) -> bool {
        !self.doomed.is_empty()
    }

    pub fn forget_values(&mut self) {
        self.taken.drain().for_each(std::mem::forget);
        self.doomed.drain().flat_map(|(_, objects)| objects).for_each(std::mem::forget);
    }
}

impl State {
    fn record_holder(&mut self, id: TaskId, key: Key) {
        self.core.payload_mut(id).turns.get_or_insert_default().push(key);
    }

    /// Gives an idle turn to the next in line.
    fn pass_on(&mut self, key: Key) {
        let Some(turn) = self.turns.taken.get_mut(&key) else { return };
        let (previous, queues) = (turn.holder, turn.queues);
        match queues.and_then(|queues| self.core.grant(queues.closers).or_else(|| self.core.grant(queues.waiters))) {
            Some(next) => {
                (turn.holder, turn.depth, turn.keep) = (next, 1, Keep::Nothing);
                self.record_holder(next, key);
            }
            None => {
                queues
                    .into_iter()
                    .flat_map(|queues| [queues.waiters, queues.closers])
                    .for_each(|list| self.core.destroy_list(list));
                self.turns.taken.remove(&key);
            }
        }
        if let Some(keys) = self.core.state(previous).and_then(|_| self.core.payload_mut(previous).turns.as_mut()) {
            keys.iter().position(|&held| held == key).map(|index| keys.swap_remove(index));
        }
    }

    /// Call when a task is about to wait.
    #[inline(always)]
    pub(super) fn release_idle_turns(&mut self, id: TaskId) {
        if self.core.payload(id).turns.is_some() {
            self.release_held_turns(id);
        }
    }

    #[inline(never)]
    fn release_held_turns(&mut self, id: TaskId) {
        // From the back, because passing one on moves the last into its place.
        for index in (0..self.core.payload(id).turns().len()).rev() {
            let key = self.core.payload(id).turns()[index];
            if self.turns.taken.get(&key).is_some_and(Turn::is_idle) {
                self.pass_on(key);
            }
        }
    }

    fn has_closer(&self, key: Key) -> bool {
        self.turns
            .taken
            .get(&key)
            .and_then(|turn| turn.queues)
            .is_some_and(|queues| !self.core.is_empty(queues.closers))
    }

    /// Whether `holder` can only go on after `me` does.
    fn waits_for(&self, mut holder: TaskId, me: TaskId) -> bool {
        let parent_of = |&id: &TaskId| {
            let handle = self.core.state(id).and(self.core.payload(id).handle.as_ref())?;
            handle
                .parent
                .borrow()
                .as_ref()
                .map(|(group, _)| group.owner)
                .filter(|&owner| self.core.state(owner).is_some())
        };
        for _ in 0..self.core.task_count() {
            holder = match self.core.waiting_for(holder) {
                _ if holder == me => return true,
                Some((Reason::Turn, _)) if let Some(next) = self.turns.holder_awaited_by(holder) => next,
                Some((Reason::Task(next), None)) => next,
                Some((Reason::Children, _)) => {
                    return std::iter::successors(Some(me), parent_of).any(|id| id == holder);
                }
                _ => return false,
            };
        }
        false
    }
}

impl Runtime {
    /// Waits until the running code may use the connection, and returns whether other code ran meanwhile.
    /// Pair it with [`Runtime::leave_turn`].
    #[inline]
    pub fn take_turn(&self, key: Key, entry: Entry) -> Result<bool> {
        let me = self.current.get();
        let mut state = self.state();
        if let Slot::Vacant(slot) = state.turns.taken.entry(key) {
            let keep = Keep::Nothing;
            slot.insert(Turn { holder: me, depth: 1, keep, transaction: None, queues: None, is_parked: false });
            state.record_holder(me, key);
            return Ok(false);
        }
        drop(state);
        self.claim_turn(key, entry)
    }

    #[inline(never)]
    fn claim_turn(&self, key: Key, entry: Entry) -> Result<bool> {
        let me = self.current.get();
        let holder = self.with_turn(key, |turn| turn.holder);
        if holder.is_some_and(|holder| holder != me && self.state().core.payload(holder).is_parents) {
            return ending::discard_parents_tasks(self).and_then(|()| self.take_turn(key, entry)).map(|_| true);
        }
        self.end_transaction_if(key, |transaction| entry == Entry::Close || !transaction.is_open());
        let mut guard = self.state();
        let state = &mut *guard;
        let Some(turn) = state.turns.taken.get_mut(&key) else {
            drop(guard);
            return self.take_turn(key, entry);
        };
        let is_contended = turn.queues.is_some_and(|queues| !state.core.is_empty(queues.waiters));
        let must_give_way = entry == Entry::NewRequest && is_contended && turn.is_idle() && turn.keep == Keep::ForReply;
        if turn.holder == me && !(must_give_way && self.can_park()) {
            turn.depth += 1;
            if entry == Entry::NewRequest {
                turn.keep = Keep::Nothing;
            }
            return Ok(false);
        }
        let queues = *turn
            .queues
            .get_or_insert_with(|| Queues { waiters: state.core.create_list(), closers: state.core.create_list() });
        let (holder, is_idle) = (turn.holder, turn.is_idle());
        if entry == Entry::Close && turn.is_parked && self.can_park() {
            state.core.wake(holder, Wake::Closed);
        }
        if is_idle {
            state.pass_on(key);
            drop(guard);
            return self.take_turn(key, entry);
        }
        if self.can_park() {
            // The holder may be waiting for one of these, which is no cycle.
            state.release_idle_turns(me);
        }
        if state.waits_for(holder, me) {
            let (waiter, holder) = (state.describe_task(me), state.describe_task(holder));
            drop(guard);
            let message =
                format!("Deadlock: {waiter} needs a connection that is held by {holder}, which waits for it in turn");
            return Err(error::raise(errors::DEADLOCK.entry(), &message));
        }
        state.turns.awaited.insert(me, key);
        drop(guard);
        let wake = if self.must_block() {
            Err(errors::misuse(
                "Another task is using this connection, and PHP cannot wait for it here. Spawn a task for the call",
            ))
        } else {
            self.wait_in(Reason::Turn, None, if entry == Entry::Close { queues.closers } else { queues.waiters })
        };
        self.state().turns.awaited.remove(&me);
        match wake? {
            Wake::Granted(_) => Ok(true),
            _ => self.take_turn(key, entry).map(|_| true),
        }
    }

    pub fn has_transaction(&self, key: Key) -> bool {
        self.with_turn(key, |turn| turn.transaction.is_some()) == Some(true)
    }

    pub fn is_transaction_open(&self, key: Key) -> bool {
        self.with_turn(key, |turn| turn.transaction.clone()).flatten().is_some_and(|transaction| transaction.is_open())
    }

    /// Call inside a turn.
    pub fn set_transaction(&self, key: Key, transaction: Option<Rc<dyn Transaction>>) {
        drop(self.with_turn(key, |turn| std::mem::replace(&mut turn.transaction, transaction)));
    }

    fn end_transaction_if(&self, key: Key, is_over: impl FnOnce(&dyn Transaction) -> bool) {
        let idle = self.with_turn(key, |turn| turn.transaction.clone().filter(|_| turn.depth == 0)).flatten();
        if idle.is_some_and(|transaction| is_over(&*transaction)) {
            self.set_transaction(key, None);
        }
    }

    /// Call when a transaction may have ended outside any turn.
    pub fn review_turn(&self, key: Key) {
        self.end_transaction_if(key, |transaction| !transaction.is_open());
        if self.with_turn(key, |turn| turn.is_idle() && turn.holder != self.current.get()) == Some(true) {
            self.state().pass_on(key);
        }
    }

    #[inline]
    pub fn leave_turn(&self, key: Key, keep: Keep) {
        let mut state = self.state();
        let keep = if keep != Keep::Nothing && state.has_closer(key) { Keep::Nothing } else { keep };
        // A user's Fiber can take a call out of the task that began it.
        let Some(turn) = state.turns.taken.get_mut(&key).filter(|turn| turn.holder == self.current.get()) else {
            return;
        };
        turn.depth = turn.depth.saturating_sub(1);
        if (turn.keep, keep) != (Keep::ForNextRequest, Keep::ForReply) {
            turn.keep = keep;
        }
        if keep == Keep::Nothing && turn.depth == 0 {
            let ended = turn.transaction.take();
            state.pass_on(key);
            drop(state);
            drop(ended);
        }
    }

    pub fn held_turns(&self) -> Keys {
        self.state().core.payload(self.current.get()).turns().into()
    }

    fn with_turn<T>(&self, key: Key, read: impl FnOnce(&mut Turn) -> T) -> Option<T> {
        self.state().turns.taken.get_mut(&key).map(read)
    }

    #[inline]
    pub fn is_turn_taken(&self, key: Key) -> bool {
        self.state().turns.taken.contains_key(&key)
    }

    pub fn is_turn_anothers(&self, key: Key) -> bool {
        self.with_turn(key, |turn| turn.holder != self.current.get()) == Some(true)
    }

    pub fn holds_turn(&self, key: Key) -> bool {
        self.with_turn(key, |turn| turn.holder == self.current.get()) == Some(true)
    }

    /// Gives up the turns of a task that has ended, so that nobody waits for it or joins its transaction.
    pub(super) fn abandon_turns(&self, id: TaskId) -> Result<()> {
        let mut result = Ok(());
        while let Some(key) = { self.state().core.payload(id).turns().last().copied() } {
            let transaction = self.with_turn(key, |turn| {
                turn.depth = 1;
                turn.transaction.take()
            });
            let is_own = self.with_core(|core| !core.payload(id).is_stand_in && !core.payload(id).is_parents);
            if let Some(transaction) = transaction.flatten().filter(|open| is_own && open.is_open()) {
                let mut was_open = true;
                result = result.and(unwind::aside(|| transaction.roll_back().map(|had_work| was_open = had_work)));
                if was_open {
                    let subject = self.state().describe_task(id);
                    error::log(&format!("{subject} ended inside a transaction, which was rolled back"));
                }
            }
            if self.with_turn(key, |turn| turn.holder == id) == Some(true) {
                self.free_doomed(Some(key));
                self.state().pass_on(key);
            }
        }
        self.free_doomed(None);
        result
    }
}
