//! Something that a connection has only one of, and that each task takes for its own.

use rustc_hash::FxHashMap;

use crate::{runtime::Runtime, sched::TaskId};

/// Who it belongs to now, and what has been kept for the tasks that had it before.
pub struct Own<T> {
    owner: Option<TaskId>,
    /// An entry stays when it is emptied, since the same tasks mostly come again.
    overtaken: FxHashMap<TaskId, Option<T>>,
    /// At this many, those that have ended are dropped.
    prune_at: usize,
}

impl<T> Default for Own<T> {
    fn default() -> Self {
        Self { owner: None, overtaken: FxHashMap::default(), prune_at: 0 }
    }
}

impl<T> Own<T> {
    #[inline]
    pub fn owner(&self) -> Option<TaskId> {
        self.owner
    }

    #[inline]
    pub fn is(&self, task: TaskId) -> bool {
        self.owner == Some(task)
    }

    /// Takes it from its owner, for whom it keeps `kept`, and gives it to `next`. Returns what was kept for that one.
    #[inline]
    pub fn pass_to(&mut self, runtime: &Runtime, next: Option<TaskId>, kept: T) -> Option<T> {
        self.hand_over(runtime, next, kept);
        self.forget(next?)
    }

    /// [`Own::pass_to`] for a caller that only ever asks [`Own::kept_for`].
    #[inline(always)]
    pub fn hand_over(&mut self, runtime: &Runtime, next: Option<TaskId>, kept: T) {
        if let Some(owner) = std::mem::replace(&mut self.owner, next).filter(|&it| Some(it) != next) {
            match self.overtaken.get_mut(&owner) {
                Some(place) => *place = Some(kept),
                None => self.keep_for_newcomer(runtime, owner, kept),
            }
        }
    }

    #[inline(never)]
    fn keep_for_newcomer(&mut self, runtime: &Runtime, task: TaskId, kept: T) {
        let is_alive = |task| runtime.with_core(|core| core.state(task).is_some());
        if is_alive(task) {
            if self.overtaken.len() >= self.prune_at {
                self.overtaken.retain(|&task, _| is_alive(task));
                self.prune_at = self.overtaken.len() * 2 + 8;
            }
            self.overtaken.insert(task, Some(kept));
        }
    }

    /// What was kept for the first in `lineage` that has had it, unless that one has it still.
    pub fn kept_for(&self, lineage: &[TaskId]) -> Option<&T> {
        lineage.iter().take_while(|&&task| !self.is(task)).find_map(|task| self.overtaken.get(task)?.as_ref())
    }

    #[inline]
    pub fn forget(&mut self, task: TaskId) -> Option<T> {
        self.overtaken.get_mut(&task)?.take()
    }
}
