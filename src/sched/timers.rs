//! Deadlines in firing order. A removed timer frees its memory at once.

use std::{collections::BTreeMap, num::NonZeroU64};

use super::{FrameId, TaskId};

/// A point or span on the monotonic clock.
pub type Nanos = u64;

/// Orders by deadline, then by creation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TimerId {
    pub deadline: Nanos,
    serial: NonZeroU64,
}

#[derive(Clone, Copy)]
pub(super) enum Alarm {
    /// Ends a task's wait.
    Wait(TaskId),
    /// A cancellation frame's deadline, or the end of its grace period.
    Frame(FrameId),
}

#[derive(Default)]
pub(super) struct Timers {
    alarms: BTreeMap<TimerId, Alarm>,
    created: u64,
}

impl Timers {
    pub fn insert(&mut self, deadline: Nanos, alarm: Alarm) -> TimerId {
        let id = TimerId { deadline, serial: NonZeroU64::MIN.saturating_add(self.created) };
        self.created += 1;
        self.alarms.insert(id, alarm);
        id
    }

    #[inline]
    pub fn clear(&mut self, timer: &mut Option<TimerId>) {
        if let Some(id) = timer.take() {
            self.alarms.remove(&id);
        }
    }

    pub fn first_from(&self, from: Nanos) -> Option<TimerId> {
        let first = *self.alarms.first_key_value()?.0;
        let start = TimerId { deadline: from, serial: NonZeroU64::MIN };
        if first >= start { Some(first) } else { self.alarms.range(start..).next().map(|(&id, _)| id) }
    }

    pub fn pop_due(&mut self, from: Nanos, now: Nanos) -> Option<Alarm> {
        let first = self.alarms.first_entry()?;
        if first.key().deadline >= from {
            return (first.key().deadline <= now).then(|| first.remove());
        }
        self.alarms.remove(&self.first_from(from).filter(|id| id.deadline <= now)?)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.alarms.len()
    }
}
