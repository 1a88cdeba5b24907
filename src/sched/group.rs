//! Children that end before their parent goes on: which outcome decides, whom that cancels, and the verdict.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
};

use super::{Core, FrameId, ListId, TaskId, Wake};

/// Which outcome of a child decides the group, and so cancels the other children and the parent's own work.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum DecidedBy {
    Failure,
    Success,
    Nothing,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Phase {
    Open,
    Cancelled,
    Decided,
    /// The parent has gone on.
    Closed,
}

/// How a child, or the parent's own work, came to an end.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum End {
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(PartialEq, Debug)]
pub enum Verdict<C> {
    Completed,
    Decided(C),
    /// Holds how many had finished in time.
    TimedOut(usize),
}

/// What the parent does once it has drained the group.
pub enum Ruling<C> {
    Return(Verdict<C>),
    /// Its own error goes on.
    Rethrow,
    /// This child failed before the parent did. The child decides, and the parent's error is only reported.
    Overruled(C),
}

/// Phases only advance, at most one child decides, and each result that is wanted or is a failure is queued once.
///
/// `C` stands for a child, and `K` is the key under which the parent wants its result.
pub struct Group<K, C> {
    decided_by: DecidedBy,
    phase: Cell<Phase>,
    /// Around the parent's own work.
    frame: Cell<Option<FrameId>>,
    running: Cell<usize>,
    /// How many had finished when a child cancelled them all for the parent.
    preempted_after: Cell<Option<usize>>,
    finished: RefCell<VecDeque<(Option<K>, C)>>,
    decider: RefCell<Option<C>>,
    pub members: ListId,
    /// To be woken when the last member is gone: see [`Core::wake_if_empty`].
    pub joiners: ListId,
    /// Woken whenever a child finishes.
    pub watchers: ListId,
}

impl<K, C: Clone> Group<K, C> {
    pub fn new(decided_by: DecidedBy, [members, joiners, watchers]: [ListId; 3]) -> Self {
        Self {
            decided_by,
            phase: Phase::Open.into(),
            frame: Cell::default(),
            running: Cell::default(),
            preempted_after: Cell::default(),
            finished: RefCell::default(),
            decider: RefCell::default(),
            members,
            joiners,
            watchers,
        }
    }

    pub fn is_open(&self) -> bool {
        self.phase.get() == Phase::Open
    }

    pub fn is_closed(&self) -> bool {
        self.phase.get() == Phase::Closed
    }

    /// How many children have no outcome yet.
    pub fn running(&self) -> usize {
        self.running.get()
    }

    /// Until this is true, the parent waits in `joiners`.
    pub fn is_empty<P, V>(&self, core: &Core<P, V>) -> bool {
        core.is_empty(self.members) && self.running() == 0
    }

    /// Names the frame that a decision triggers.
    pub fn set_frame(&self, frame: Option<FrameId>) {
        self.frame.set(frame);
    }

    pub fn frame(&self) -> Option<FrameId> {
        self.frame.get()
    }

    /// Takes in a task that has not started. In a group that is no longer open, it never will.
    pub fn admit<P, V>(&self, core: &mut Core<P, V>, child: TaskId) {
        self.running.update(|running| running + 1);
        core.enrol(child, self.members);
        if !self.is_open() {
            core.cancel(child);
        }
    }

    /// Cancels the children. One that fails on its way out can still decide.
    pub fn cancel<P, V>(&self, core: &mut Core<P, V>) {
        self.advance(core, Phase::Cancelled);
    }

    /// Cancels the children, and lets none of them decide any more.
    pub fn begin_drain<P, V>(&self, core: &mut Core<P, V>) {
        self.advance(core, Phase::Decided);
    }

    /// Begins the drain for a parent whose cancellation is due, and which cannot run because a child blocks.
    pub fn preempt<P, V>(&self, core: &mut Core<P, V>) {
        if self.phase.get() < Phase::Decided {
            self.preempted_after.set(Some(self.finished.borrow().len()));
            self.begin_drain(core);
        }
    }

    /// Any child still running is cancelled, and its outcome is no longer collected.
    pub fn close<P, V>(&self, core: &mut Core<P, V>) {
        self.advance(core, Phase::Closed);
    }

    fn advance<P, V>(&self, core: &mut Core<P, V>, phase: Phase) {
        if self.phase.get() < phase {
            self.phase.set(phase);
            core.cancel_members(self.members);
        }
    }

    /// Takes a child's outcome. Returns whether it was queued, and only then takes the key.
    pub fn collect<P, V>(&self, core: &mut Core<P, V>, key: &mut Option<K>, child: &C, end: End) -> bool {
        self.running.update(|running| running - 1);
        core.wake_all(self.watchers, Wake::Retry);
        if self.is_closed() || (key.is_none() && end != End::Failed) {
            return false;
        }
        self.finished.borrow_mut().push_back((key.take(), child.clone()));
        // A parent that wants the result cannot do without it, so a cancellation counts as a failure.
        let decides = if end == End::Succeeded { DecidedBy::Success } else { DecidedBy::Failure };
        if decides == self.decided_by && self.phase.get() < Phase::Decided {
            *self.decider.borrow_mut() = Some(child.clone());
            self.advance(core, Phase::Decided);
            self.frame.get().inspect(|&frame| core.trigger(frame));
        }
        true
    }

    /// In order of finishing.
    pub fn pop_finished(&self) -> Option<(Option<K>, C)> {
        self.finished.borrow_mut().pop_front()
    }

    /// Call when the parent has left its frame, before it drains the group.
    ///
    /// `parent` is how its body and its wait for the children ended. `is_interrupted` says that the frame's own
    /// cancellation was thrown, and `is_body_done` that the body had returned by then.
    pub fn judge(&self, parent: End, is_interrupted: bool, is_body_done: bool) -> Ruling<C> {
        let has_own_error = parent == End::Failed || (parent == End::Cancelled && !is_interrupted);
        let is_late = is_interrupted && !(is_body_done && self.running() == 0);
        let is_overruled = parent == End::Failed && self.decided_by == DecidedBy::Failure;
        match &*self.decider.borrow() {
            Some(child) if is_overruled => Ruling::Overruled(child.clone()),
            _ if has_own_error => Ruling::Rethrow,
            Some(child) => Ruling::Return(Verdict::Decided(child.clone())),
            None if is_interrupted && let Some(in_time) = self.preempted_after.get() => {
                Ruling::Return(Verdict::TimedOut(in_time))
            }
            None if is_late => Ruling::Return(Verdict::TimedOut(self.finished.borrow().len())),
            None => Ruling::Return(Verdict::Completed),
        }
    }

    /// For the caller to drop.
    pub fn take_decider(&self) -> Option<C> {
        self.decider.take()
    }

    /// Shows each key and child, as often as it is held.
    pub fn for_each_held(&self, mut visit: impl FnMut(Option<&K>, &C)) {
        self.decider.borrow().iter().for_each(|child| visit(None, child));
        self.finished.borrow().iter().for_each(|(key, child)| visit(key.as_ref(), child));
    }
}
