//! Taking turns on a shared connection.
//!
//! A holder keeps its turn between calls, so that it can fetch what belongs to its request. It loses the turn when it
//! starts another request or waits for something else, unless a transaction is open.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Runtime, State, errors};
use crate::{
    sched::{ListId, Reason, TaskId, Wake},
    zend::{Result, Value, error, unwind},
};

/// What a turn is on: a kind of thing, and its address or number.
pub type Key = (u8, u64);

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
    fn roll_back(&self) -> Result<()>;
}

pub enum Keep {
    Nothing,
    UntilNextWait,
    Transaction(Box<dyn Transaction>),
    /// A transaction stays if there is one.
    AsBefore,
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
    transaction: Option<Box<dyn Transaction>>,
    /// Made on first contention.
    queues: Option<Queues>,
    /// Objects whose freeing would use the connection.
    doomed: Vec<Value>,
    /// Whether the holder is parked inside the call itself, and not in a callback.
    is_parked: bool,
}

#[derive(Default)]
pub(super) struct Turns {
    taken: FxHashMap<Key, Turn>,
    held: FxHashMap<TaskId, SmallVec<[Key; 2]>>,
    awaited: FxHashMap<TaskId, Key>,
}

impl Turns {
    pub fn holder_awaited_by(&self, id: TaskId) -> Option<TaskId> {
        Some(self.taken.get(self.awaited.get(&id)?)?.holder)
    }

    pub fn forget_values(&mut self) {
        self.taken.drain().for_each(std::mem::forget);
    }
}

impl State {
    fn record_holder(&mut self, id: TaskId, key: Key) {
        self.turns.held.entry(id).or_default().push(key);
        self.core.payload_mut(id).has_turns = true;
    }

    /// Gives an idle turn to the next in line.
    fn pass_on(&mut self, key: Key) {
        let Some(turn) = self.turns.taken.get_mut(&key) else { return };
        let (previous, queues) = (turn.holder, turn.queues);
        match queues.and_then(|queues| self.core.grant(queues.closers).or_else(|| self.core.grant(queues.waiters))) {
            Some(next) => {
                (turn.holder, turn.depth) = (next, 1);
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
        if let Some(keys) = self.turns.held.get_mut(&previous) {
            keys.iter().position(|&held| held == key).map(|index| keys.swap_remove(index));
            if keys.is_empty() {
                self.turns.held.remove(&previous);
                self.core.payload_mut(previous).has_turns = false;
            }
        }
    }

    /// Call when a task is about to wait.
    #[inline]
    pub(super) fn release_idle_turns(&mut self, id: TaskId) {
        if !self.turns.held.is_empty() && self.core.payload(id).has_turns {
            self.release_idle_turns_but(id, None);
        }
    }

    #[inline(never)]
    fn release_idle_turns_but(&mut self, id: TaskId, kept: Option<Key>) {
        for key in self.turns.held.get(&id).cloned().unwrap_or_default() {
            if Some(key) != kept
                && self.turns.taken.get(&key).is_some_and(|turn| turn.depth == 0 && turn.transaction.is_none())
            {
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
    /// Waits until the running code may use the connection. Pair it with [`Runtime::leave_turn`].
    pub fn take_turn(&self, key: Key, entry: Entry) -> Result<()> {
        let me = self.current.get();
        self.end_stale_transaction(key, entry);
        let mut guard = self.state();
        let state = &mut *guard;
        state.release_idle_turns_but(me, Some(key));
        let Some(turn) = state.turns.taken.get_mut(&key) else {
            let turn =
                Turn { holder: me, depth: 1, transaction: None, queues: None, doomed: Vec::new(), is_parked: false };
            state.turns.taken.insert(key, turn);
            state.record_holder(me, key);
            return Ok(());
        };
        let is_contended = turn.queues.is_some_and(|queues| !state.core.is_empty(queues.waiters));
        let must_give_way = entry == Entry::NewRequest && is_contended && turn.depth == 0 && turn.transaction.is_none();
        if turn.holder == me && !(must_give_way && self.can_park()) {
            turn.depth += 1;
            return Ok(());
        }
        let queues = *turn
            .queues
            .get_or_insert_with(|| Queues { waiters: state.core.create_list(), closers: state.core.create_list() });
        let (holder, is_idle) = (turn.holder, turn.depth == 0 && turn.transaction.is_none());
        if entry == Entry::Close && turn.is_parked && self.can_park() {
            state.core.wake(holder, Wake::Closed);
        }
        if is_idle {
            state.pass_on(key);
            drop(guard);
            return self.take_turn(key, Entry::FollowUp);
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
            Wake::Granted(_) => Ok(()),
            _ => self.take_turn(key, entry),
        }
    }

    /// Drops the claim of a transaction whose connection is gone or is about to be.
    fn end_stale_transaction(&self, key: Key, entry: Entry) {
        let stale =
            self.state().turns.taken.get_mut(&key).filter(|turn| turn.depth == 0).and_then(|turn| {
                turn.transaction.take_if(|transaction| entry == Entry::Close || !transaction.is_open())
            });
        drop(stale);
    }

    pub fn leave_turn(&self, key: Key, keep: Keep) {
        // Freeing runs outside the borrow, and while the turn is still ours.
        while let Some(doomed) = self.with_turn(key, |turn| turn.doomed.pop_if(|_| turn.depth == 1)).flatten() {
            self.pinned(|| drop(doomed));
        }
        let mut state = self.state();
        let keep = if state.has_closer(key) { Keep::Nothing } else { keep };
        let Some(turn) = state.turns.taken.get_mut(&key) else { return };
        turn.depth = turn.depth.saturating_sub(1);
        let is_released = matches!(keep, Keep::Nothing) && turn.depth == 0;
        let ended = match keep {
            Keep::AsBefore => None,
            Keep::Transaction(transaction) => turn.transaction.replace(transaction),
            Keep::Nothing | Keep::UntilNextWait => turn.transaction.take(),
        };
        if is_released {
            state.pass_on(key);
        }
        drop(state);
        drop(ended);
    }

    fn with_turn<T>(&self, key: Key, read: impl FnOnce(&mut Turn) -> T) -> Option<T> {
        self.state().turns.taken.get_mut(&key).map(read)
    }

    pub fn is_turn_taken(&self, key: Key) -> bool {
        self.state().turns.taken.contains_key(&key)
    }

    /// Whether a call on the connection is under way in another task.
    pub fn is_turn_busy(&self, key: Key) -> bool {
        self.with_turn(key, |turn| turn.depth > 0 && turn.holder != self.current.get()) == Some(true)
    }

    pub fn holds_turn(&self, key: Key) -> bool {
        self.with_turn(key, |turn| turn.holder == self.current.get()) == Some(true)
    }

    pub fn holds_any_turn(&self) -> bool {
        self.state().core.payload(self.current.get()).has_turns
    }

    /// Keeps an object alive until the call that is under way has ended. The turn must be busy.
    pub fn free_after_turn(&self, key: Key, object: Value) {
        self.with_turn(key, |turn| turn.doomed.push(object));
    }

    /// Runs a wait inside a call that holds these turns. Another task that closes the connection ends it.
    pub fn wait_holding(&self, keys: &[Key], wait: impl FnOnce() -> Result<Wake>) -> Result<Wake> {
        let mark = |is_parked| keys.iter().for_each(|&key| _ = self.with_turn(key, |turn| turn.is_parked = is_parked));
        if !keys.iter().any(|&key| self.state().has_closer(key)) {
            mark(true);
            let wake = wait();
            mark(false);
            if !matches!(wake, Ok(Wake::Closed)) {
                return wake;
            }
        }
        Err(errors::closed("Another task closed the connection during this call"))
    }

    /// Gives up the turns of a task that has ended, so that nobody waits for it or joins its transaction.
    pub(super) fn abandon_turns(&self, id: TaskId) -> Result<()> {
        let mut result = Ok(());
        while let Some(key) = { self.state().turns.held.get(&id).and_then(|keys| keys.last().copied()) } {
            let transaction = self.with_turn(key, |turn| {
                turn.depth = 1;
                turn.transaction.take()
            });
            let (is_own, subject) = {
                let state = self.state();
                let task = state.core.payload(id);
                (
                    !task.is_stand_in && !task.is_parents,
                    transaction.as_ref().is_some_and(Option::is_some).then(|| state.describe_task(id)),
                )
            };
            if let (Some(transaction), Some(subject)) =
                (transaction.flatten().filter(|open| is_own && open.is_open()), subject)
            {
                error::log(&format!("{subject} ended inside a transaction, which was rolled back"));
                result = result.and(unwind::aside(|| transaction.roll_back()));
            }
            self.with_turn(key, |turn| turn.depth = 1);
            self.leave_turn(key, Keep::Nothing);
        }
        result
    }
}
