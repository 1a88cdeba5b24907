//! Deadlines in firing order, on two clocks.
//!
//! A removed timer stays in its heap until it comes to the top, or until the removed outnumber the rest.

use std::{cmp::Ordering, collections::BinaryHeap};

use slotmap::SlotMap;

use super::{FrameId, TaskId};

/// A point or span on a clock.
pub type Nanos = u64;

/// Real times start here, and the range below belongs to the virtual clock. So a time tells which clock it is on.
pub const ORIGIN: Nanos = 1 << 62;

#[derive(Clone, Copy, PartialEq)]
pub enum Clock {
    Virtual,
    Real,
}

impl Clock {
    #[inline]
    pub fn of(time: Nanos) -> Self {
        if time < ORIGIN { Self::Virtual } else { Self::Real }
    }
}

slotmap::new_key_type! {
    pub(super) struct TimerId;
}

#[derive(Clone, Copy)]
pub(super) enum Alarm {
    /// Ends a task's wait.
    Wait(TaskId),
    /// A cancellation frame's deadline, or the end of its grace period.
    Frame(FrameId),
}

#[derive(PartialEq, Eq)]
struct Entry {
    deadline: Nanos,
    serial: u64,
    id: TimerId,
}

/// The greatest has the earliest deadline, and among equals was made first.
impl Ord for Entry {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |entry: &Self| u128::from(entry.deadline) << 64 | u128::from(entry.serial);
        key(other).cmp(&key(self))
    }
}

impl PartialOrd for Entry {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Default)]
pub(super) struct Timers {
    alarms: SlotMap<TimerId, (Nanos, Alarm)>,
    /// One for each clock. The top is never a removed timer.
    heaps: [BinaryHeap<Entry>; 2],
    created: u64,
}

impl Timers {
    pub fn insert(&mut self, deadline: Nanos, alarm: Alarm) -> TimerId {
        let id = self.alarms.insert((deadline, alarm));
        self.created += 1;
        self.heaps[Clock::of(deadline) as usize].push(Entry { deadline, serial: self.created, id });
        id
    }

    #[inline(always)]
    pub fn clear(&mut self, timer: &mut Option<TimerId>) {
        if let Some(id) = timer.take() {
            self.remove(id);
        }
    }

    fn remove(&mut self, id: TimerId) -> Option<Alarm> {
        let (deadline, alarm) = self.alarms.remove(id)?;
        let heap = &mut self.heaps[Clock::of(deadline) as usize];
        if heap.len() > 2 * self.alarms.len() + 32 {
            heap.retain(|entry| self.alarms.contains_key(entry.id));
        }
        while heap.peek().is_some_and(|entry| !self.alarms.contains_key(entry.id)) {
            heap.pop();
        }
        Some(alarm)
    }

    pub fn deadline(&self, id: TimerId) -> Nanos {
        self.alarms[id].0
    }

    #[inline]
    pub fn next_deadline(&self, clock: Clock) -> Option<Nanos> {
        self.heaps[clock as usize].peek().map(|entry| entry.deadline)
    }

    #[inline]
    pub fn pop_due(&mut self, now: Nanos) -> Option<Alarm> {
        self.remove(self.heaps[Clock::of(now) as usize].peek().filter(|entry| entry.deadline <= now)?.id)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.alarms.len()
    }
}
