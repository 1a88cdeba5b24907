//! A group's or a `run()`'s deadline cancels its tasks only once the caller runs. While one of them blocks, it cannot.
//! So the task that blocks looks at their deadlines itself.

use rustc_hash::FxHashSet;

use super::Runtime;
use crate::sched::{Clock, FrameId, Nanos, TaskId};

/// Cancels the task if a caller that waits for it, however indirectly, is due to. Else gives when one next may be.
pub(super) fn enforce_deadlines(runtime: &Runtime, task: TaskId) -> Option<Nanos> {
    Search { runtime, clock: Clock::of(runtime.now()), seen: FxHashSet::default() }.above(task)
}

struct Search<'a> {
    runtime: &'a Runtime,
    clock: Clock,
    /// Two schedulers can each run the other.
    seen: FxHashSet<TaskId>,
}

impl Search<'_> {
    fn above(&mut self, task: TaskId) -> Option<Nanos> {
        let runtime = self.runtime;
        if !self.seen.insert(task) || runtime.with_core(|core| core.state(task).is_none() || core.is_shielded(task)) {
            return None;
        }
        let (handle, scheduler) =
            runtime.with_core(|core| (core.payload(task).handle.clone(), core.payload(task).scheduler.clone()));
        let group = handle.and_then(|handle| handle.parent.borrow().as_ref().map(|(group, _)| group.clone()));
        let mut deadlines = Vec::new();
        if let Some((group, frame)) = group.as_ref().and_then(|group| Some((group, group.frame()?))) {
            deadlines.extend(self.within(frame, || group.preempt(runtime)));
        }
        for (scheduler, frame) in
            scheduler.iter().flat_map(|it| it.run_frames().into_iter().map(move |frame| (it, frame)))
        {
            deadlines.extend(self.within(frame, || scheduler.preempt(runtime)));
        }
        deadlines.into_iter().min()
    }

    fn within(&mut self, frame: FrameId, cancel_children: impl FnOnce()) -> Option<Nanos> {
        let inherited = self.above(frame.task());
        let (is_due, own) = self.runtime.with_core(|core| core.outlook(frame, self.clock));
        if is_due {
            cancel_children();
        }
        own.into_iter().chain(inherited).min()
    }
}
