//! Keeping a connection for one task's family, whose members go on taking turns among themselves.
//!
//! Only a turn's holder ties it, and only tasks that every tie admits get the turn. So ties nest.

use smallvec::SmallVec;

use super::{ConnectionId, ConnectionIds, Record, Turns};
use crate::sched::{Core, ListId, TaskId, Wake};

/// Where a task comes from. Both links lead to older tasks, which may have ended.
pub trait Lineage {
    /// The task whose context it has inherited.
    fn spawner(&self) -> Option<TaskId>;
    /// For a group's child: the task that called the group, and when.
    fn group(&self) -> Option<(TaskId, u64)>;
}

/// Why a connection is tied, which decides who may use it beside the owner.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Bond {
    /// The children of groups that are called in it, and theirs.
    Transaction,
    /// The same, inside a transaction that others share.
    Savepoint,
    /// All that the owner has spawned, and theirs.
    Session,
}

/// Whose a connection is, to one task.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Claim {
    Nobody,
    Mine,
    Others,
}

pub struct Tie<X> {
    pub owner: TaskId,
    pub bond: Bond,
    /// On the clock of [`Lineage::group`].
    since: u64,
    /// Children of earlier groups that the owner of a savepoint has come to wait for.
    guests: Vec<TaskId>,
    pub state: X,
}

impl<X> Tie<X> {
    pub fn admits<P: Lineage, V>(&self, core: &Core<P, V>, task: TaskId) -> bool {
        task == self.owner || self.admits_since(core, task, self.since)
    }

    fn admits_since<P: Lineage, V>(&self, core: &Core<P, V>, mut task: TaskId, since: u64) -> bool {
        while task != self.owner && !self.guests.contains(&task) {
            let parent = match self.bond {
                Bond::Session => core.parent_of(task),
                _ => core
                    .tasks
                    .get(task)
                    .and_then(|it| it.payload.group())
                    .and_then(|(caller, called_at)| (caller != self.owner || called_at > since).then_some(caller)),
            };
            let Some(parent) = parent else { return false };
            task = parent;
        }
        true
    }
}

impl<P: Lineage, V> Core<P, V> {
    /// The live task whose session it shares.
    pub fn parent_of(&self, task: TaskId) -> Option<TaskId> {
        let (task, is_alive) = (&self.tasks.get(task)?.payload, |other: &TaskId| self.tasks.contains_key(*other));
        task.spawner().filter(is_alive).or_else(|| task.group().map(|(caller, _)| caller).filter(is_alive))
    }
}

impl<X, D> Record<X, D> {
    #[inline]
    pub(super) fn admits<P: Lineage, V>(&self, core: &Core<P, V>, task: TaskId) -> bool {
        self.ties.iter().all(|tie| tie.admits(core, task))
    }

    /// Wakes the longest waiter that may have the turn.
    pub(super) fn grant_admitted<P: Lineage, V>(&mut self, core: &mut Core<P, V>, waiters: ListId) -> Option<TaskId> {
        if self.ties.is_empty() {
            return core.grant(waiters);
        }
        let mut candidates = core.members(waiters).map(|(task, _)| task).take_while(|_| !self.admits_no_waiter);
        let next = candidates.find(|&task| self.admits(core, task));
        drop(candidates);
        self.admits_no_waiter = next.is_none();
        next.inspect(|&task| _ = core.wake(task, Wake::Granted(0)))
    }
}

impl<X, D> Turns<X, D> {
    #[inline]
    pub fn ties(&self, id: ConnectionId) -> &[Tie<X>] {
        self.records.get(id).map_or(&[], |record| &record.ties)
    }

    /// For the turn's holder. Any other task gets its state back.
    #[must_use]
    pub fn tie(&mut self, owner: TaskId, id: ConnectionId, bond: Bond, now: u64, state: X) -> Option<X> {
        let Some(record) = self.records.get_mut(id).filter(|record| record.holder == Some(owner)) else {
            return Some(state);
        };
        record.ties.push(Tie { owner, bond, since: now, guests: Vec::new(), state });
        self.tied.entry(owner).or_default().push(id);
        None
    }

    /// Ends the ties that match, and gives their states.
    #[must_use]
    pub fn untie<P: Lineage, V>(
        &mut self,
        core: &mut Core<P, V>,
        id: ConnectionId,
        matches: impl Fn(&Tie<X>) -> bool,
    ) -> Vec<X> {
        let Some(record) = self.records.get_mut(id) else { return Vec::new() };
        let ended: Vec<_> = record.ties.extract_if(.., |tie| matches(tie)).collect();
        if !ended.is_empty() {
            record.admits_no_waiter = false;
            if record.holder.is_none() {
                self.pass_on(core, id);
            }
        }
        ended.iter().for_each(|tie| self.disown(tie.owner, id));
        ended.into_iter().map(|tie| tie.state).collect()
    }

    fn disown(&mut self, owner: TaskId, id: ConnectionId) {
        let Some(ids) = self.tied.get_mut(&owner) else { return };
        ids.iter().position(|&own| own == id).map(|index| ids.swap_remove(index));
        if ids.is_empty() {
            self.tied.remove(&owner);
        }
    }

    #[inline(always)]
    pub fn has_ties(&self) -> bool {
        !self.tied.is_empty()
    }

    /// The connections that a task has tied, once for each tie.
    pub fn tied_by(&self, task: TaskId) -> ConnectionIds {
        self.tied.get(&task).cloned().unwrap_or_default()
    }

    /// Judged by the ties whose bond `counts`.
    pub fn claim<P: Lineage, V>(
        &self,
        core: &Core<P, V>,
        task: TaskId,
        id: ConnectionId,
        counts: impl Fn(Bond) -> bool,
    ) -> Claim {
        self.ties(id).iter().filter(|tie| counts(tie.bond)).fold(Claim::Nobody, |claim, tie| {
            if claim != Claim::Others && tie.admits(core, task) { Claim::Mine } else { Claim::Others }
        })
    }

    /// The tasks that stand between this one and the turn: the owners of ties that keep it out, and then the holder.
    pub fn blockers<P: Lineage, V>(&self, core: &Core<P, V>, task: TaskId, id: ConnectionId) -> SmallVec<[TaskId; 2]> {
        let owners = self.ties(id).iter().filter(|tie| !tie.admits(core, task)).map(|tie| tie.owner);
        owners.chain(self.holder(id).filter(|&holder| holder != task)).collect()
    }

    #[inline]
    pub fn has_blockers<P: Lineage, V>(&self, core: &Core<P, V>, task: TaskId, id: ConnectionId) -> bool {
        let is_blocked = |it: &Record<X, D>| it.holder.is_some_and(|holder| holder != task) || !it.admits(core, task);
        self.records.get(id).is_some_and(is_blocked)
    }

    /// Not every client releases its savepoints. Once the owner waits for a child of an earlier group, that child runs
    /// inside them, as it would if it were called there. Returns whether that let the task in anywhere.
    pub(super) fn invite<P: Lineage, V>(
        &mut self,
        core: &Core<P, V>,
        owner: TaskId,
        task: TaskId,
        id: ConnectionId,
    ) -> bool {
        let record = &mut self.records[id];
        let is_due = |tie: &&mut Tie<X>| {
            (tie.owner, tie.bond) == (owner, Bond::Savepoint)
                && !tie.admits(core, task)
                && tie.admits_since(core, task, 0)
        };
        record.ties.iter_mut().filter(is_due).map(|tie| tie.guests.push(task)).count() > 0
    }

    /// For an owner that has ended. Gives it the turn, in which to roll back. If one of its family is still at work
    /// there, that one becomes the owner of its transaction instead, and this returns false.
    pub fn seize_or_bequeath<P, V>(&mut self, core: &mut Core<P, V>, owner: TaskId, id: ConnectionId) -> bool {
        let Some(record) = self.records.get_mut(id) else { return false };
        let is_transaction = |tie: &Tie<X>| (tie.owner, tie.bond) == (owner, Bond::Transaction);
        let later = record.ties.iter().skip_while(|tie| !is_transaction(tie));
        let is_busy = |holder: &TaskId| *holder != owner && !record.is_idle() && !record.is_just_granted;
        let heir = later.filter(|tie| tie.bond == Bond::Savepoint).map(|tie| tie.owner).find(|&other| other != owner);
        let Some(heir) = record.holder.filter(is_busy).or(heir) else {
            if record.holder != Some(owner) {
                Self::take_away(core, record, id);
                Self::give(core, record, id, owner);
            }
            return true;
        };
        for _ in 0..record.ties.iter_mut().filter(|tie| is_transaction(tie)).map(|tie| tie.owner = heir).count() {
            self.disown(owner, id);
            self.tied.entry(heir).or_default().push(id);
        }
        false
    }
}
