//! Reentrant locks, each named by the number of the object that it guards.
//!
//! A lock is a stack of holders, of which only the top may use the object. A task goes on top if that is itself, or a
//! task that waits for it. So a holder's children take turns with each other, and do not deadlock on their parent.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Core, ListId, Reason, State, TaskId, Wake};

/// Only locks that are held are here.
#[derive(Default)]
pub(super) struct Locks(FxHashMap<u32, Lock>);

#[derive(Default)]
struct Lock {
    holders: Vec<TaskId>,
    waiters: Option<ListId>,
}

impl<P, V> Core<P, V> {
    #[inline(always)]
    pub fn has_locks(&self) -> bool {
        !self.locks.0.is_empty()
    }

    /// A holder that an `exit()`, a fatal error or a fork has stopped for good does not count.
    pub fn lock_holder(&self, object: u32) -> Option<TaskId> {
        let is_alive = |&task: &TaskId| self.state(task).is_some_and(|state| state != State::Frozen);
        self.locks.0.get(&object)?.holders.iter().copied().rfind(is_alive)
    }

    /// Takes the lock, or gives the list to wait in. [`Wake::Granted`] then means that it has been taken.
    pub fn try_lock(&mut self, object: u32, me: TaskId) -> Result<(), ListId> {
        if self.lock_holder(object).is_none_or(|holder| holder == me || self.working_for(holder).contains(&me)) {
            self.locks.0.entry(object).or_default().holders.push(me);
            return Ok(());
        }
        let waiters = self.locks.0[&object].waiters.unwrap_or_else(|| self.create_list());
        self.locks.0.entry(object).or_default().waiters = Some(waiters);
        Err(waiters)
    }

    pub fn unlock(&mut self, object: u32, me: TaskId) {
        let Some(lock) = self.locks.0.get_mut(&object) else { return };
        lock.holders.iter().rposition(|&holder| holder == me).map(|position| lock.holders.remove(position));
        self.admit_next(object);
        if self.lock_holder(object).is_none()
            && let Some(waiters) = self.locks.0.remove(&object).and_then(|lock| lock.waiters)
        {
            self.wake_all(waiters, Wake::Retry);
            self.destroy_list(waiters);
        }
    }

    /// Call when a task has begun to wait for others, which may be waiting for a lock.
    /// `awaited_by` gives all the tasks that must go on before a holder can.
    #[cold]
    pub fn review_locks(&mut self, awaited_by: impl Fn(&Self, TaskId) -> FxHashSet<TaskId>) {
        let mut contended: Vec<_> = self.locks.0.iter().filter_map(|(&it, lock)| Some((it, lock.waiters?))).collect();
        contended.sort_unstable_by_key(|&(object, _)| object);
        for (object, waiters) in contended {
            self.admit_next(object);
            let awaited = self.lock_holder(object).map(|holder| awaited_by(self, holder)).unwrap_or_default();
            if !awaited.is_empty() {
                // They ask again, and so learn of the deadlock.
                let stuck: Vec<_> = self.members(waiters).filter(|(task, _)| awaited.contains(task)).collect();
                stuck.into_iter().for_each(|(task, _)| _ = self.wake(task, Wake::Retry));
            }
        }
    }

    /// Hands the lock to the longest waiter that may have it now.
    fn admit_next(&mut self, object: u32) {
        let Some(waiters) = self.locks.0.get(&object).and_then(|lock| lock.waiters) else { return };
        let queue = || self.members(waiters).map(|(task, _)| task);
        let next = match self.lock_holder(object) {
            None => queue().next(),
            Some(holder) => {
                let helpers = self.working_for(holder);
                let is_waiting = self.waiting_for(holder).is_some();
                queue().take_while(|_| is_waiting).find(|task| *task == holder || helpers.contains(task))
            }
        };
        if let Some(next) = next {
            self.locks.0.entry(object).or_default().holders.push(next);
            self.wake(next, Wake::Granted(0));
        }
    }

    /// The tasks whose end `task` waits for, however indirectly.
    fn working_for(&self, task: TaskId) -> FxHashSet<TaskId> {
        let (mut found, mut unvisited, mut next) = (FxHashSet::default(), Vec::new(), Some(task));
        while let Some(task) = next {
            let mut add = |other| unvisited.extend(found.insert(other).then_some(other));
            match self.waiting_for(task) {
                Some((Reason::Task(other), _)) => add(other),
                Some((Reason::Children(members) | Reason::Run(members), _)) => {
                    self.members(members).for_each(|(child, _)| add(child));
                }
                _ => {}
            }
            next = unvisited.pop();
        }
        found
    }
}
