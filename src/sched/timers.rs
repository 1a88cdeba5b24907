//! Deadlines in firing order, on two clocks.
//!
//! A removed timer stays in its queue until it comes to the front, or until the removed outnumber the rest.

use std::{
    cmp::Ordering,
    collections::{BinaryHeap, VecDeque},
};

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

/// Most timers are one timeout again and again, such as a stream's. They come in order, and need no sorting.
#[derive(Default)]
struct Queue {
    in_order: VecDeque<Entry>,
    others: BinaryHeap<Entry>,
}

impl Queue {
    #[inline(always)]
    fn push(&mut self, entry: Entry) {
        if self.in_order.back().is_none_or(|last| last.deadline <= entry.deadline) {
            return self.in_order.push_back(entry);
        }
        self.push_early(entry);
    }

    #[inline(never)]
    fn push_early(&mut self, entry: Entry) {
        // Otherwise a single long timer would keep all the later ones out.
        if self.in_order.iter().nth_back(1).is_none_or(|before| before.deadline <= entry.deadline) {
            self.others.extend(self.in_order.pop_back());
            self.in_order.push_back(entry);
        } else {
            self.others.push(entry);
        }
    }

    #[inline(always)]
    fn first(&self) -> Option<&Entry> {
        self.in_order.front().max(self.others.peek())
    }

    #[inline(always)]
    fn drop_removed(&mut self, most_kept: usize, is_live: impl Fn(&Entry) -> bool) {
        if self.in_order.len() + self.others.len() > most_kept {
            self.in_order.retain(&is_live);
            self.others.retain(&is_live);
        }
        self.skip_removed_in_order(&is_live);
        self.skip_removed_others(&is_live);
    }

    #[inline(always)]
    fn skip_removed_in_order(&mut self, is_live: impl Fn(&Entry) -> bool) {
        while self.in_order.front().is_some_and(|entry| !is_live(entry)) {
            self.in_order.pop_front();
        }
    }

    #[inline(always)]
    fn skip_removed_others(&mut self, is_live: impl Fn(&Entry) -> bool) {
        while self.others.peek().is_some_and(|entry| !is_live(entry)) {
            self.others.pop();
        }
    }

    #[inline(always)]
    fn pop_due(&mut self, now: Nanos, is_live: impl Fn(&Entry) -> bool) -> Option<TimerId> {
        let is_due = |entry: &&Entry| entry.deadline <= now;
        let (in_order, other) = (self.in_order.front().filter(is_due), self.others.peek().filter(is_due));
        if other > in_order {
            let first = self.others.pop()?;
            self.skip_removed_others(is_live);
            return Some(first.id);
        }
        let id = in_order?.id;
        self.in_order.pop_front();
        self.skip_removed_in_order(&is_live);
        // `push_early` may have moved a removed timer there, which this one was hiding.
        self.skip_removed_others(&is_live);
        Some(id)
    }
}

#[derive(Default)]
pub(super) struct Timers {
    alarms: SlotMap<TimerId, (Nanos, Alarm)>,
    /// One for each clock. The first is never a removed timer.
    queues: [Queue; 2],
    created: u64,
}

impl Timers {
    pub fn insert(&mut self, deadline: Nanos, alarm: Alarm) -> TimerId {
        let id = self.alarms.insert((deadline, alarm));
        self.created += 1;
        self.queues[Clock::of(deadline) as usize].push(Entry { deadline, serial: self.created, id });
        id
    }

    #[inline(always)]
    pub fn clear(&mut self, timer: &mut Option<TimerId>) {
        if let Some(id) = timer.take() {
            self.remove(id);
        }
    }

    fn remove(&mut self, id: TimerId) {
        let Some((deadline, _)) = self.alarms.remove(id) else { return };
        let is_live = |entry: &Entry| self.alarms.contains_key(entry.id);
        self.queues[Clock::of(deadline) as usize].drop_removed(2 * self.alarms.len() + 32, is_live);
    }

    pub fn deadline(&self, id: TimerId) -> Nanos {
        self.alarms[id].0
    }

    #[inline]
    pub fn next_deadline(&self, clock: Clock) -> Option<Nanos> {
        self.queues[clock as usize].first().map(|entry| entry.deadline)
    }

    #[inline]
    pub fn pop_due(&mut self, now: Nanos) -> Option<Alarm> {
        let id = self.queues[Clock::of(now) as usize].pop_due(now, |entry| self.alarms.contains_key(entry.id))?;
        self.alarms.remove(id).map(|(_, alarm)| alarm)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.alarms.len()
    }
}
