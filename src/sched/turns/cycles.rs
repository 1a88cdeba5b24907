//! Finding tasks that wait for a turn whose holder waits for them.

use rustc_hash::FxHashSet;

use super::{Lineage, Turns};
use crate::sched::{Core, Reason, TaskId, Wake};

impl<X, D> Turns<X, D> {
    /// The tasks that must go on before `task` can, however indirectly.
    pub fn awaited_by<P: Lineage, V>(&self, core: &Core<P, V>, task: TaskId) -> FxHashSet<TaskId> {
        let (mut found, mut unvisited, mut next) = (FxHashSet::default(), Vec::new(), Some(task));
        while let Some(task) = next {
            let mut add = |other| unvisited.extend(found.insert(other).then_some(other));
            match core.waiting_for(task) {
                Some((Reason::Turn(id), _)) => self.blockers(core, task, id).into_iter().for_each(add),
                Some((Reason::Lock(object), _)) => core.lock_holder(object).into_iter().for_each(add),
                Some((Reason::Task(other), None)) => add(other),
                Some((Reason::Children(members) | Reason::Run(members), _)) => {
                    core.members(members).for_each(|(child, _)| add(child));
                }
                _ => {}
            }
            next = unvisited.pop();
        }
        found
    }

    /// Call when a task has parked. If it waits for other tasks, that may have closed a cycle.
    #[inline(always)]
    pub fn notice_wait<P: Lineage, V>(&self, core: &mut Core<P, V>, reason: Reason) {
        if matches!(reason, Reason::Task(_) | Reason::Children(_) | Reason::Run(_)) {
            if core.has_locks() {
                core.review_locks(|core, holder| self.awaited_by(core, holder));
            }
            if !self.contended.is_empty() {
                self.wake_deadlocked(core);
            }
        }
    }

    /// They ask again, and so learn of the deadlock.
    #[cold]
    fn wake_deadlocked<P: Lineage, V>(&self, core: &mut Core<P, V>) {
        for &id in &self.contended {
            let is_queued = |&task: &TaskId| core.waiting_for(task).is_some_and(|(why, _)| why == Reason::Turn(id));
            let mut stuck = Vec::new();
            for blocker in self.ties(id).iter().map(|tie| tie.owner).chain(self.holder(id)) {
                let awaited = self.awaited_by(core, blocker).into_iter().filter(is_queued);
                stuck.extend(awaited.filter(|&task| self.blockers(core, task, id).contains(&blocker)));
            }
            stuck.sort_unstable();
            stuck.into_iter().for_each(|task| _ = core.wake(task, Wake::Retry));
        }
    }
}
