//! Cancellation. Each task has a stack of frames: its own at the bottom, then one for each enclosing timeout,
//! group or shield. A frame goes from armed to pending when triggered, to grace when its error is thrown at a
//! wait, and to expired when the grace period ends. A shield hides the frames beneath it.

use std::{cell::Cell, rc::Rc};

use super::{
    Clock, Core, ListId, Nanos, State, TaskId, Wake,
    timers::{Alarm, TimerId, Timers},
};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct FrameId {
    task: TaskId,
    depth: u32,
}

impl FrameId {
    pub fn task(self) -> TaskId {
        self.task
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Shield,
    Armed,
    /// Holds the order of triggering, so that the earliest deadline is the one reported.
    Pending(u32),
    Grace,
    Expired,
    /// An outer frame's error is passing through, and this frame must not claim it.
    Superseded,
    /// Closed before a frame above it, as happens when a user's Fiber is suspended inside one.
    Closed,
}

struct Frame {
    phase: Phase,
    timer: Option<TimerId>,
    /// How often its error has been thrown since somebody first watched it.
    throws: Option<Rc<Cell<u32>>>,
}

/// Tells whether any of the frames that enclosed a moment has thrown its error since. It may outlive the task.
#[derive(Default)]
pub struct CancelWatch(smallvec::SmallVec<[(Rc<Cell<u32>>, u32); 2]>);

impl CancelWatch {
    pub fn has_fired(&self) -> bool {
        self.0.iter().any(|(throws, before)| throws.get() != *before)
    }
}

/// Makes a shield give way some time after the code beneath it is stopped.
struct Patience {
    shield: FrameId,
    span: Nanos,
    /// A past moment, until the stop has been timed. A timer for it fires at once, and so tells the time.
    began: Option<Nanos>,
}

pub(super) struct Frames {
    stack: smallvec::SmallVec<[Frame; 2]>,
    patience: Option<Box<Patience>>,
    triggers: u32,
}

impl Default for Frames {
    fn default() -> Self {
        Self {
            stack: smallvec::smallvec![Frame { phase: Phase::Armed, timer: None, throws: None }],
            patience: None,
            triggers: 0,
        }
    }
}

impl Frames {
    /// The depth of the frame whose error the next wait throws.
    #[inline(never)]
    fn due(&self) -> Option<usize> {
        let visible = self.stack.iter().enumerate().rev().take_while(|(_, frame)| frame.phase != Phase::Shield);
        let ranked = visible.filter_map(|(depth, frame)| match frame.phase {
            Phase::Expired => Some((0, depth)),
            Phase::Pending(order) => Some((order, depth)),
            _ => None,
        });
        ranked.min().map(|(_, depth)| depth)
    }

    pub fn disarm(&mut self, timers: &mut Timers) {
        self.stack.iter_mut().for_each(|frame| timers.clear(&mut frame.timer));
    }
}

impl<P, V> Core<P, V> {
    /// Opens a frame that is triggered at `deadline` or by [`Core::trigger`].
    pub fn push_frame(&mut self, task: TaskId, deadline: Option<Nanos>) -> FrameId {
        self.push(task, Phase::Armed, deadline)
    }

    pub fn push_shield(&mut self, task: TaskId) -> FrameId {
        self.push(task, Phase::Shield, None)
    }

    /// Opens a shield that gives way `span` after the code beneath it is stopped. Inside another such, it shields nothing.
    pub fn push_patient_shield(&mut self, task: TaskId, now: Nanos, span: Nanos) -> FrameId {
        if self.tasks[task].frames.as_ref().is_some_and(|frames| frames.patience.is_some()) {
            return self.push_frame(task, None);
        }
        let shield = self.push(task, Phase::Shield, self.is_stopping(task).then_some(now));
        self.tasks[task].frames.get_or_insert_default().patience =
            Some(Box::new(Patience { shield, span, began: Some(now) }));
        shield
    }

    fn push(&mut self, task: TaskId, phase: Phase, deadline: Option<Nanos>) -> FrameId {
        let stack = &mut self.tasks[task].frames.get_or_insert_default().stack;
        let id = FrameId { task, depth: stack.len() as u32 };
        stack.push(Frame { phase, throws: None, timer: deadline.map(|at| self.timers.insert(at, Alarm::Frame(id))) });
        id
    }

    /// Closes a frame. Returns whether its own error was thrown.
    pub fn pop_frame(&mut self, id: FrameId) -> bool {
        let Some(frames) = self.tasks.get_mut(id.task).and_then(|task| task.frames.as_mut()) else { return false };
        frames.patience.take_if(|patience| patience.shield == id);
        let frame = &mut frames.stack[id.depth as usize];
        self.timers.clear(&mut frame.timer);
        let phase = std::mem::replace(&mut frame.phase, Phase::Closed);
        while frames.stack.last().is_some_and(|frame| frame.phase == Phase::Closed) {
            frames.stack.pop();
        }
        matches!(phase, Phase::Grace | Phase::Expired)
    }

    /// Cancels a whole task. Has no effect a second time, or on a task that is gone.
    pub fn cancel(&mut self, task: TaskId) {
        self.trigger(FrameId { task, depth: 0 });
    }

    pub fn cancel_members(&mut self, group: ListId) {
        let mut next = self.lists.head(group);
        while let Some(link) = next {
            next = self.lists.after(link, group);
            self.cancel(self.lists.link(link).task);
        }
    }

    /// Cancels the code that runs inside a frame.
    pub fn trigger(&mut self, id: FrameId) {
        let Some(task) = self.tasks.get_mut(id.task) else { return };
        let frames = task.frames.get_or_insert_default();
        let Some(frame) = frames.stack.get_mut(id.depth as usize).filter(|frame| frame.phase == Phase::Armed) else {
            return;
        };
        frames.triggers = frames.triggers.saturating_add(1);
        frame.phase = Phase::Pending(frames.triggers);
        self.timers.clear(&mut frame.timer);
        if let Some(&Patience { shield, began: Some(began), .. }) = frames.patience.as_deref()
            && id.depth < shield.depth
            && !frames.stack[id.depth as usize..shield.depth as usize].iter().any(|it| it.phase == Phase::Shield)
        {
            let timer = &mut frames.stack[shield.depth as usize].timer;
            timer.get_or_insert_with(|| self.timers.insert(began, Alarm::Frame(shield)));
        }
        self.interrupt(id.task);
    }

    pub(super) fn frame_timer_fired(&mut self, id: FrameId, now: Nanos) {
        let frames = self.tasks[id.task].frames.as_mut().expect("a frame outlives its timer");
        let frame = &mut frames.stack[id.depth as usize];
        frame.timer = None;
        if let Some(patience) = frames.patience.as_mut().filter(|patience| patience.shield == id) {
            if patience.began.take().is_some() {
                frame.timer = Some(self.timers.insert(now.saturating_add(patience.span), Alarm::Frame(id)));
            } else {
                frame.phase = Phase::Superseded;
                self.interrupt(id.task);
            }
        } else if frame.phase == Phase::Grace {
            frame.phase = Phase::Expired;
            self.interrupt(id.task);
        } else {
            self.trigger(id);
        }
    }

    fn interrupt(&mut self, task: TaskId) {
        if self.tasks[task].state == State::Waiting && self.cancellation_due(task) {
            self.wake(task, Wake::Cancelled);
        }
    }

    /// Whether the task's next wait must throw.
    #[inline(always)]
    pub fn cancellation_due(&self, task: TaskId) -> bool {
        self.tasks[task].frames.as_ref().is_some_and(|frames| frames.due().is_some())
    }

    /// Whether a cancellation is due, or has been thrown through the code that is running and is not shielded from it.
    pub fn is_stopping(&self, task: TaskId) -> bool {
        self.visible_phases(task).any(|phase| matches!(phase, Phase::Pending(_) | Phase::Grace | Phase::Expired))
    }

    /// The same, but only once it has been thrown.
    pub fn is_cleaning_up(&self, task: TaskId) -> bool {
        self.visible_phases(task).any(|phase| matches!(phase, Phase::Grace | Phase::Expired))
    }

    fn visible_phases(&self, task: TaskId) -> impl Iterator<Item = Phase> {
        let frames = self.tasks[task].frames.iter().flat_map(|frames| frames.stack.iter().rev());
        frames.map(|frame| frame.phase).take_while(|&phase| phase != Phase::Shield)
    }

    /// When the first of the task's deadlines or grace periods ends.
    pub fn next_frame_deadline(&self, task: TaskId) -> Option<Nanos> {
        self.tasks[task]
            .frames
            .as_ref()?
            .stack
            .iter()
            .filter_map(|frame| Some(self.timers.deadline(frame.timer?)))
            .min()
    }

    /// The frame that encloses the task's running code.
    pub fn innermost_frame(&self, task: TaskId) -> FrameId {
        FrameId { task, depth: self.tasks[task].frames.as_ref().map_or(0, |frames| frames.stack.len() as u32 - 1) }
    }

    pub fn is_shielded(&self, task: TaskId) -> bool {
        self.tasks[task].frames.as_ref().is_some_and(|it| it.stack.iter().any(|frame| frame.phase == Phase::Shield))
    }

    /// Whether the task's next wait throws an error that leaves this frame, and when one on `clock` next may.
    pub fn outlook(&self, id: FrameId, clock: Clock) -> (bool, Option<Nanos>) {
        let Some(frames) = self.tasks.get(id.task).and_then(|task| task.frames.as_ref()) else { return (false, None) };
        let visible = frames.stack.iter().enumerate().rev().take_while(|(_, frame)| frame.phase != Phase::Shield);
        let around = visible.filter(|&(depth, _)| depth <= id.depth as usize).map(|(_, frame)| frame);
        let deadlines = around.clone().filter_map(|frame| Some(self.timers.deadline(frame.timer?)));
        let is_due = around.clone().any(|frame| matches!(frame.phase, Phase::Pending(_) | Phase::Expired));
        (is_due, deadlines.filter(|&deadline| Clock::of(deadline) == clock).min())
    }

    /// Records that the due cancellation is being thrown. Clean-up may wait until `grace_ends`.
    pub fn deliver_cancellation(&mut self, task: TaskId, grace_ends: Option<Nanos>) {
        let Some(frames) = &mut self.tasks[task].frames else { return };
        let Some(depth) = frames.due() else { return };
        for inner in frames.stack[depth + 1..].iter_mut().filter(|inner| inner.phase != Phase::Closed) {
            inner.phase = Phase::Superseded;
            self.timers.clear(&mut inner.timer);
        }
        let frame = &mut frames.stack[depth];
        frame.throws.as_ref().inspect(|throws| throws.set(throws.get().wrapping_add(1)));
        if frame.phase != Phase::Expired {
            frame.phase = Phase::Grace;
            let alarm = Alarm::Frame(FrameId { task, depth: depth as u32 });
            frame.timer = grace_ends.map(|at| self.timers.insert(at, alarm));
        }
    }

    /// Whether the cancellation of the task as a whole has been thrown in it.
    #[inline]
    pub fn was_cancellation_thrown(&self, task: TaskId) -> bool {
        let phase = self.tasks[task].frames.as_ref().map(|frames| frames.stack[0].phase);
        matches!(phase, Some(Phase::Grace | Phase::Expired))
    }

    pub fn watch_cancellation(&mut self, task: TaskId) -> CancelWatch {
        let stack = &mut self.tasks[task].frames.get_or_insert_default().stack;
        let visible = stack.iter_mut().rev().take_while(|frame| frame.phase != Phase::Shield);
        let counters = visible.map(|frame| frame.throws.get_or_insert_default());
        CancelWatch(counters.map(|throws| (throws.clone(), throws.get())).collect())
    }

    /// Whether the task as a whole has been cancelled, delivered or not.
    #[inline]
    pub fn is_cancelled(&self, task: TaskId) -> bool {
        self.tasks[task].frames.as_ref().is_some_and(|frames| frames.stack[0].phase != Phase::Armed)
    }
}
