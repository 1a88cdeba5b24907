//! Taking turns on shared connections: one record for each, which is a fair lock.
//!
//! A holder keeps its turn between calls, so that it can fetch what belongs to its request. It loses the turn when it
//! starts another request or waits for something else, unless the connection is engaged.
//!
//! A [`Tie`] outlasts turns, and limits them to one task's family.

mod cycles;
mod index;
mod key;
mod step;
mod ties;

pub use key::{Key, Kind};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use step::Keep;
pub use step::Step;
pub use ties::{Bond, Claim, Lineage, Tie};

use super::{Core, ListId, Slab, TaskId, Wake};

slotmap::new_key_type! {
    /// Names one record. Once that is gone every lookup fails, even if its key is in use again.
    pub struct ConnectionId;
}

pub type ConnectionIds = SmallVec<[ConnectionId; 4]>;

/// The answer to a task that asks for a turn.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Decision {
    /// It holds the turn, and must [`Turns::leave`] it.
    Taken(ConnectionId),
    /// It must park in the list for [`Reason::Turn`](super::Reason::Turn). If granted it calls
    /// [`Turns::accept_grant`]. Otherwise it asks again.
    Queue(ConnectionId, ListId),
    /// The holder cannot go on before the asker does.
    Deadlock { holder: TaskId },
}

/// What the holder of a turn is doing with it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Activity {
    /// It is between calls.
    Idle,
    /// It is between calls, and was made to yield.
    Preempted,
    /// It waits inside its call.
    Parked,
    /// It runs, or waits for something else, inside its call.
    InCallback,
}

#[derive(Clone, Copy)]
struct Queues {
    waiters: ListId,
    closers: ListId,
}

/// It exists while somebody holds the turn or it has ties or details, and for good for a socket's side, which has no state.
/// Only a turn that is held or tied has queues, and only a held one has a transaction.
struct Record<X, D> {
    key: Key,
    holder: Option<TaskId>,
    /// How many of the holder's calls are under way.
    calls: u32,
    is_preempted: bool,
    /// Whether this holder has changed an option, which it may mean to change back.
    was_configured: bool,
    /// Whether it was handed to a waiter that has not run since.
    is_just_granted: bool,
    keep: Keep,
    /// Whether the holder is parked inside the call itself, and not in a callback.
    is_parked: bool,
    queues: Option<Queues>,
    /// What keeps the turn itself with its holder, such as Redis's MULTI or a reply that is owed.
    transaction: Option<X>,
    /// The outermost first.
    ties: Vec<Tie<X>>,
    /// Saves looking through the queue at each of a transaction's statements.
    admits_no_waiter: bool,
    details: Option<D>,
}

impl<X, D> Record<X, D> {
    #[inline(always)]
    fn is_idle(&self) -> bool {
        self.calls == 0 && !self.is_preempted && self.transaction.is_none()
    }

    /// Whether it can go, once nobody holds it.
    #[inline(always)]
    fn is_unused(&self) -> bool {
        self.key.socket_side().is_none() && self.details.is_none() && self.ties.is_empty()
    }

    #[inline]
    fn enter(&mut self, step: Step) {
        self.calls += 1;
        self.keep = if step.begins_request() { Keep::Nothing } else { self.keep };
    }

    #[inline(always)]
    fn has_closer<P, V>(&self, core: &Core<P, V>) -> bool {
        self.queues.is_some_and(|queues| !core.is_empty(queues.closers))
    }

    /// Whether the holder has had its reply, and others are waiting.
    fn is_due_to_others<P, V>(&self, core: &Core<P, V>) -> bool {
        self.is_idle()
            && self.keep == Keep::ForReply
            && !self.admits_no_waiter
            && self.queues.is_some_and(|it| !core.is_empty(it.waiters))
    }
}

/// Each turn has one holder at a time, and goes to waiters in their order of asking, closers first.
///
/// `X` is an open transaction, and `D` is what else the caller knows of a connection. Neither is ever dropped here.
pub struct Turns<X, D> {
    ids: index::Index,
    records: Slab<ConnectionId, Record<X, D>>,
    /// The records that have queues.
    contended: FxHashSet<ConnectionId>,
    /// Each task's ties.
    tied: FxHashMap<TaskId, ConnectionIds>,
}

impl<X, D> Default for Turns<X, D> {
    fn default() -> Self {
        Self {
            ids: index::Index::default(),
            records: Slab::default(),
            contended: FxHashSet::default(),
            tied: FxHashMap::default(),
        }
    }
}

impl<P, V> Core<P, V> {
    /// The turns that a task holds.
    #[inline(always)]
    pub fn turns_of(&self, task: TaskId) -> &[ConnectionId] {
        self.tasks[task].turns.as_deref().map_or(&[], |turns| turns)
    }
}

impl<X, D> Turns<X, D> {
    #[inline(always)]
    pub fn find(&self, key: Key) -> Option<ConnectionId> {
        self.ids.get(key)
    }

    #[inline(always)]
    fn find_or_add(&mut self, key: Key) -> ConnectionId {
        if let Some(id) = self.find(key) { id } else { self.add(key) }
    }

    #[inline(never)]
    fn add(&mut self, key: Key) -> ConnectionId {
        let id = self.records.insert_with(|| Record {
            key,
            holder: None,
            calls: 0,
            is_preempted: false,
            was_configured: false,
            is_just_granted: false,
            keep: Keep::Nothing,
            is_parked: false,
            queues: None,
            transaction: None,
            ties: Vec::new(),
            admits_no_waiter: false,
            details: None,
        });
        self.ids.set(key, Some(id));
        id
    }

    /// For a record with no holder, ties or details.
    #[inline(never)]
    fn remove(&mut self, id: ConnectionId) {
        let record = self.records.vacate(id);
        debug_assert!(record.transaction.is_none() && record.details.is_none() && record.ties.is_empty());
        record.ties = Vec::new();
        self.ids.set(record.key, None);
    }

    pub fn key(&self, id: ConnectionId) -> Option<Key> {
        Some(self.records.get(id)?.key)
    }

    #[inline]
    pub fn holder(&self, id: ConnectionId) -> Option<TaskId> {
        self.records.get(id)?.holder
    }

    /// How many of the holder's calls are under way.
    pub fn calls(&self, id: ConnectionId) -> u32 {
        self.records.get(id).map_or(0, |record| record.calls)
    }

    /// A turn that has just been granted counts a call that has yet to begin.
    pub fn is_in_call(&self, id: ConnectionId) -> bool {
        self.records.get(id).is_some_and(|record| record.calls > 0 && !record.is_just_granted)
    }

    pub fn activity(&self, id: ConnectionId) -> Activity {
        match self.records.get(id) {
            Some(record) if record.calls > 0 && record.is_parked => Activity::Parked,
            Some(record) if record.calls > 0 => Activity::InCallback,
            Some(record) if record.is_preempted => Activity::Preempted,
            _ => Activity::Idle,
        }
    }

    /// Whether asking would mean a wait.
    #[inline]
    pub fn would_queue<P: Lineage, V>(&self, core: &Core<P, V>, me: TaskId, key: Key, step: Step) -> bool {
        self.find(key).map(|id| &self.records[id]).is_some_and(|record| match record.holder {
            Some(holder) if holder == me => step.begins_request() && record.is_due_to_others(core),
            holder => holder.is_some() || !record.admits(core, me),
        })
    }

    #[inline]
    pub fn has_waiters<P, V>(&self, core: &Core<P, V>, key: Key) -> bool {
        !self.contended.is_empty()
            && self.find(key).and_then(|id| self.records[id].queues).is_some_and(|it| !core.is_empty(it.waiters))
    }

    /// Whether the holder has begun a request, and has fetched none of the reply.
    #[inline]
    pub fn is_mid_request(&self, id: ConnectionId) -> bool {
        self.records.get(id).is_some_and(|record| matches!(record.keep, Keep::MidRequest | Keep::ForNextRequest))
    }

    pub fn was_configured(&self, id: ConnectionId) -> bool {
        self.records.get(id).is_some_and(|record| record.was_configured)
    }

    /// Takes a turn that nobody holds or has tied. Otherwise it names the record, and changes nothing.
    #[inline(always)]
    pub fn take_if_free<P, V>(
        &mut self,
        core: &mut Core<P, V>,
        me: TaskId,
        key: Key,
    ) -> Result<ConnectionId, ConnectionId> {
        let id = self.find_or_add(key);
        let record = &mut self.records[id];
        if record.holder.is_some() || !record.ties.is_empty() {
            return Err(id);
        }
        Self::give(core, record, id, me);
        Ok(id)
    }

    /// [`Turns::take_if_free`], or [`Turns::reenter`] where there is no transaction or tie to look at first.
    #[inline(always)]
    pub fn take_at_once<P, V>(
        &mut self,
        core: &mut Core<P, V>,
        me: TaskId,
        key: Key,
        step: Step,
    ) -> Result<ConnectionId, ConnectionId> {
        let id = match self.take_if_free(core, me, key) {
            Ok(id) => return Ok(id),
            Err(id) => id,
        };
        let record = &self.records[id];
        let is_plain = record.transaction.is_none() && record.ties.is_empty() && step != Step::Close;
        if is_plain && self.reenter(core, me, id, step) { Ok(id) } else { Err(id) }
    }

    #[inline(always)]
    fn give<P, V>(core: &mut Core<P, V>, record: &mut Record<X, D>, id: ConnectionId, to: TaskId) {
        (record.holder, record.calls, record.keep, record.was_configured) = (Some(to), 1, Keep::Nothing, false);
        (record.is_parked, record.is_preempted, record.is_just_granted) = (false, false, false);
        core.tasks[to].turns.get_or_insert_default().push(id);
    }

    /// Lets the holder make one more call, unless it is time to give way.
    #[inline(always)]
    pub fn reenter<P, V>(&mut self, core: &Core<P, V>, me: TaskId, id: ConnectionId, step: Step) -> bool {
        let may_enter = |record: &&mut Record<X, D>| {
            record.holder == Some(me) && !(step.begins_request() && record.is_due_to_others(core))
        };
        self.records.get_mut(id).filter(may_enter).map(|record| record.enter(step)).is_some()
    }

    /// Asks for a turn. Code that cannot wait goes before those who do, and interrupts nobody.
    pub fn ask<P: Lineage, V>(
        &mut self,
        core: &mut Core<P, V>,
        me: TaskId,
        key: Key,
        step: Step,
        can_wait: bool,
    ) -> Decision {
        loop {
            let id = match self.take_if_free(core, me, key) {
                Ok(id) => return Decision::Taken(id),
                Err(id) => id,
            };
            if self.reenter(core, me, id, step) {
                return Decision::Taken(id);
            }
            let record = &mut self.records[id];
            if step != Step::Close && !record.admits(core, me) {
                match self.queue(core, me, id, step, can_wait) {
                    Decision::Deadlock { holder } if self.invite(core, holder, me, id) => continue,
                    decision => return decision,
                }
            }
            if record.holder.is_none() || (!can_wait && (record.is_just_granted || record.is_idle())) {
                Self::take_away(core, record, id);
                Self::give(core, record, id, me);
                return Decision::Taken(id);
            }
            if !record.is_idle() {
                return self.queue(core, me, id, step, can_wait);
            }
            self.pass_on(core, id);
        }
    }

    fn queue<P: Lineage, V>(
        &mut self,
        core: &mut Core<P, V>,
        me: TaskId,
        id: ConnectionId,
        step: Step,
        can_wait: bool,
    ) -> Decision {
        let record = &mut self.records[id];
        let holder = record.holder;
        record.admits_no_waiter = false;
        let queues = *record.queues.get_or_insert_with(|| {
            self.contended.insert(id);
            Queues { waiters: core.create_list(), closers: core.create_list() }
        });
        if can_wait {
            if let Some(holder) = holder.filter(|_| step == Step::Close && record.is_parked) {
                core.wake(holder, Wake::Closed);
            }
            // The holder may be waiting for one of these, which is no cycle.
            self.release_idle(core, me);
        }
        let blockers = if step == Step::Close { holder.into_iter().collect() } else { self.blockers(core, me, id) };
        if let Some(holder) = blockers.into_iter().find(|&other| self.awaited_by(core, other).contains(&me)) {
            return Decision::Deadlock { holder };
        }
        Decision::Queue(id, if step == Step::Close { queues.closers } else { queues.waiters })
    }

    /// For a waiter that was woken with the turn. Returns false if code that cannot wait has taken it since.
    pub fn accept_grant(&mut self, me: TaskId, id: ConnectionId) -> bool {
        let record = self.records.get_mut(id).filter(|record| record.holder == Some(me));
        record.is_some_and(|record| std::mem::take(&mut record.is_just_granted))
    }

    /// Ends one call. Gives the transaction, if that has ended with it.
    #[inline(always)]
    #[must_use]
    pub fn leave<P: Lineage, V>(
        &mut self,
        core: &mut Core<P, V>,
        me: TaskId,
        id: ConnectionId,
        step: Step,
    ) -> Option<X> {
        // A user's Fiber can take a call out of the task that began it.
        let record = self.records.get_mut(id).filter(|record| record.holder == Some(me))?;
        let keep = if record.has_closer(core) { Keep::Nothing } else { step.keep() };
        record.calls = record.calls.saturating_sub(1);
        record.was_configured |= step == Step::Configure;
        if (record.keep, keep) != (Keep::ForNextRequest, Keep::ForReply) {
            record.keep = keep;
        }
        if keep != Keep::Nothing || record.calls > 0 {
            return None;
        }
        let ended = record.transaction.take();
        self.pass_on(core, id);
        ended
    }

    #[inline(always)]
    fn take_away<P, V>(core: &mut Core<P, V>, record: &mut Record<X, D>, id: ConnectionId) {
        #[inline(never)]
        fn remove_earlier(held: &mut ConnectionIds, id: ConnectionId) {
            held.iter().position(|&held| held == id).map(|index| held.swap_remove(index));
        }
        let previous = record.holder.take().and_then(|holder| core.tasks.get_mut(holder));
        match previous.and_then(|task| task.turns.as_deref_mut()) {
            Some(held) if held.last() == Some(&id) => _ = held.pop(),
            Some(held) => remove_earlier(held, id),
            None => {}
        }
    }

    /// Gives a turn to the next in line. It has no transaction.
    #[inline(always)]
    fn pass_on<P: Lineage, V>(&mut self, core: &mut Core<P, V>, id: ConnectionId) {
        let record = &mut self.records[id];
        Self::take_away(core, record, id);
        (record.calls, record.keep) = (0, Keep::Nothing);
        if record.queues.is_some() {
            self.pass_to_waiter(core, id);
        } else if record.is_unused() {
            self.remove(id);
        }
    }

    #[inline(never)]
    fn pass_to_waiter<P: Lineage, V>(&mut self, core: &mut Core<P, V>, id: ConnectionId) {
        let record = &mut self.records[id];
        let Some(queues) = record.queues else { return };
        if let Some(next) = core.grant(queues.closers).or_else(|| record.grant_admitted(core, queues.waiters)) {
            Self::give(core, record, id, next);
            record.is_just_granted = true;
            return;
        }
        if core.is_empty(queues.waiters) {
            [queues.waiters, queues.closers].into_iter().for_each(|list| core.destroy_list(list));
            record.queues = None;
            self.contended.remove(&id);
        }
        if record.is_unused() {
            self.remove(id);
        }
    }

    /// Passes a turn on unless a call or a transaction is using it.
    #[inline(always)]
    pub fn release_if_idle<P: Lineage, V>(&mut self, core: &mut Core<P, V>, id: ConnectionId) {
        if self.records.get(id).is_some_and(|record| record.holder.is_some() && record.is_idle()) {
            self.pass_on(core, id);
        }
    }

    /// Call when a task is about to wait.
    #[inline(always)]
    pub fn release_idle<P: Lineage, V>(&mut self, core: &mut Core<P, V>, task: TaskId) {
        match *core.turns_of(task) {
            [] => {}
            [only] if self.records.get(only).is_some_and(|record| record.calls > 0) => {}
            _ => self.release_each_idle(core, task),
        }
    }

    #[inline(never)]
    fn release_each_idle<P: Lineage, V>(&mut self, core: &mut Core<P, V>, task: TaskId) {
        // From the back, because passing one on moves the last into its place.
        for index in (0..core.turns_of(task).len()).rev() {
            self.release_if_idle(core, core.turns_of(task)[index]);
        }
    }

    /// Counts a wait for a reply as one more call of the holder, which it must [`Turns::leave`].
    pub fn add_call(&mut self, id: ConnectionId) {
        self.records.get_mut(id).into_iter().for_each(|record| record.calls += 1);
    }

    /// While this is set, the turn outlasts a wait.
    pub fn set_preempted(&mut self, id: ConnectionId, is_preempted: bool) {
        self.records.get_mut(id).into_iter().for_each(|record| record.is_preempted = is_preempted);
    }

    /// Says whether the holder is parked inside its call, where a closer may interrupt it.
    /// Returns whether one is waiting already.
    #[inline(always)]
    pub fn set_parked<P, V>(&mut self, core: &Core<P, V>, id: ConnectionId, is_parked: bool) -> bool {
        self.records.get_mut(id).is_some_and(|record| {
            record.is_parked = is_parked;
            record.has_closer(core)
        })
    }

    /// For a holder that has ended: replaces its calls by one, in which to roll back the transaction that this gives.
    /// Leaving that call as [`Step::Brief`] passes the turn on.
    #[must_use]
    pub fn begin_abandoning(&mut self, id: ConnectionId) -> Option<X> {
        let record = self.records.get_mut(id)?;
        (record.calls, record.is_parked, record.is_just_granted) = (1, false, false);
        record.transaction.take()
    }

    #[inline]
    pub fn transaction(&self, id: ConnectionId) -> Option<&X> {
        self.records.get(id)?.transaction.as_ref()
    }

    pub fn transaction_holders(&self) -> impl Iterator<Item = TaskId> {
        self.records.values().flat_map(|record| {
            let ties = record.ties.iter().filter(|tie| tie.bond == Bond::Transaction);
            ties.map(|tie| tie.owner).chain(record.holder.filter(|_| record.transaction.is_some()))
        })
    }

    /// Gives the one that it replaces. A turn that nobody holds takes none, and gives it back.
    #[must_use]
    pub fn set_transaction(&mut self, id: ConnectionId, transaction: Option<X>) -> Option<X> {
        match self.records.get_mut(id).filter(|record| record.holder.is_some()) {
            Some(record) => std::mem::replace(&mut record.transaction, transaction),
            None => transaction,
        }
    }

    pub fn details(&self, id: ConnectionId) -> Option<&D> {
        self.records.get(id)?.details.as_ref()
    }

    /// With details, the record outlives its turns, until [`Turns::forget`].
    #[inline(always)]
    pub fn details_mut(&mut self, key: Key) -> &mut D
    where
        D: Default,
    {
        let id = self.find_or_add(key);
        self.records[id].details.get_or_insert_default()
    }

    /// Call when a connection is gone. Its record goes too, once nobody holds the turn.
    #[must_use]
    pub fn forget(&mut self, key: Key) -> Option<D> {
        let id = self.find(key)?;
        let details = self.records[id].details.take();
        if self.records[id].holder.is_none() && self.records[id].ties.is_empty() {
            self.remove(id);
        }
        details
    }

    /// Empties the table, and gives the transactions that were still open.
    pub fn into_transactions(self) -> impl Iterator<Item = X> {
        self.records
            .into_values()
            .flat_map(|record| record.ties.into_iter().map(|tie| tie.state).chain(record.transaction))
    }

    #[cfg(test)]
    #[allow(dead_code, reason = "tests/sched includes this module and uses it")]
    pub fn record_count(&self) -> usize {
        self.ids.len().max(self.records.len()).max(self.contended.len()).max(self.tied.len())
    }
}
