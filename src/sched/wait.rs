//! The one way to wait, and the one way to be woken.

use super::{Clock, ConnectionId, Core, ListId, Nanos, State, TaskId, timers::Alarm};

/// What a task waits for. Numbers name a descriptor or an object, for reports.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Reason {
    Yield,
    Sleep,
    Task(TaskId),
    /// These two hold the list of the tasks that it waits for.
    Run(ListId),
    Children(ListId),
    Send(u32),
    Receive(u32),
    Select,
    Deferred(u32),
    Semaphore(u32),
    Pool(u32),
    Turn(ConnectionId),
    /// The lock of this object.
    Lock(u32),
    Autoload,
    /// Work that this task has left half done.
    Claim(TaskId),
    Readable(i32),
    Writable(i32),
    Descriptors,
    Signal,
    Lookup,
}

impl Reason {
    /// Whether something outside the process can end the wait.
    pub fn is_external(self) -> bool {
        matches!(self, Self::Readable(_) | Self::Writable(_) | Self::Descriptors | Self::Signal | Self::Lookup)
    }
}

/// How a wait ended.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Wake {
    /// The task was handed what it waited for, through the list that it joined with this tag.
    /// This beats a later cancellation, or the thing would be lost.
    Granted(u32),
    /// A descriptor reported these events.
    Events(u32),
    /// Something changed: look again.
    Retry,
    TimedOut,
    Closed,
    Cancelled,
    /// The poller cannot serve the wait, because of this system error.
    Failed(i32),
    /// The task must unwind without waiting again.
    Unwind,
}

impl<P, V> Core<P, V> {
    /// Parks the running task in each of `lists` until it is woken or `deadline` passes.
    #[inline(always)]
    pub fn park(&mut self, id: TaskId, reason: Reason, deadline: Option<Nanos>, lists: &[(ListId, u32)]) {
        let task = &mut self.tasks[id];
        debug_assert_eq!(task.state, State::Running);
        task.state = State::Waiting;
        task.reason = reason;
        for &(list, tag) in lists {
            self.lists.join(&mut task.waits, id, list, tag);
        }
        if let Some(deadline) = deadline {
            task.timer = Some(self.timers.insert(deadline, Alarm::Wait(id)));
        }
        self.external_waits += usize::from(reason.is_external());
    }

    /// Ends a task's wait. Does nothing, and returns false, if it is not waiting.
    #[inline]
    pub fn wake(&mut self, id: TaskId, wake: Wake) -> bool {
        self.end_wait(id, wake).is_some()
    }

    /// Gives the task's mail.
    #[inline(always)]
    fn end_wait(&mut self, id: TaskId, wake: Wake) -> Option<&mut Option<V>> {
        let task = self.tasks.get_mut(id).filter(|task| task.state == State::Waiting)?;
        self.lists.leave(&mut task.waits);
        self.timers.clear(&mut task.timer);
        self.external_waits -= usize::from(task.reason.is_external());
        task.state = State::Ready;
        task.wake = wake;
        self.ready.push_back(id);
        Some(&mut task.mail)
    }

    /// Wakes the longest waiter in `list` with [`Wake::Granted`].
    pub fn grant(&mut self, list: ListId) -> Option<TaskId> {
        let link = *self.lists.link(self.lists.head(list)?);
        self.end_wait(link.task, Wake::Granted(link.tag)).map(|_| link.task)
    }

    /// Like [`Core::grant`], and gives that waiter's mail.
    #[inline(always)]
    pub(super) fn grant_by_mail(&mut self, list: ListId) -> Option<&mut Option<V>> {
        let link = self.lists.link(self.lists.head(list)?);
        self.end_wait(link.task, Wake::Granted(link.tag))
    }

    #[inline]
    pub fn wake_all(&mut self, list: ListId, wake: Wake) {
        while let Some(head) = self.lists.head(list) {
            self.wake(self.lists.link(head).task, wake);
        }
    }

    /// Call when a task has left `members`, for those who wait for the last to go.
    #[inline(always)]
    pub fn wake_if_empty(&mut self, members: ListId, waiters: ListId) {
        if self.is_empty(members) {
            self.wake_all(waiters, Wake::Retry);
        }
    }

    /// Wakes the waiters in `list` for whose tag `choose` gives a wake.
    #[inline]
    pub fn wake_some(&mut self, list: ListId, mut choose: impl FnMut(u32) -> Option<Wake>) {
        // The usual case, for a descriptor.
        if let Some(only) = self.lists.head(list).filter(|&head| self.lists.after(head, list).is_none()) {
            let link = *self.lists.link(only);
            choose(link.tag).map(|wake| self.wake(link.task, wake));
            return;
        }
        // Collected first: waking a task removes all its links, which may include the next one here.
        let chosen: Vec<_> = self.members(list).filter_map(|(id, tag)| Some((id, choose(tag)?))).collect();
        for (id, wake) in chosen {
            self.wake(id, wake);
        }
    }

    /// Fires what is due on the clock that `now` is on.
    pub fn fire_timers(&mut self, now: Nanos) {
        while let Some(alarm) = self.timers.pop_due(now) {
            match alarm {
                Alarm::Wait(id) => {
                    self.tasks[id].timer = None;
                    self.wake(id, Wake::TimedOut);
                }
                Alarm::Frame(frame) => self.frame_timer_fired(frame, now),
            }
        }
    }

    /// How the task's last wait ended.
    #[inline]
    pub fn last_wake(&self, id: TaskId) -> Wake {
        self.tasks[id].wake
    }

    /// What a waiting task waits for, and until when.
    pub fn waiting_for(&self, id: TaskId) -> Option<(Reason, Option<Nanos>)> {
        let task = self.tasks.get(id).filter(|task| task.state == State::Waiting)?;
        Some((task.reason, task.timer.map(|timer| self.timers.deadline(timer))))
    }

    #[inline]
    pub fn next_deadline(&self, clock: Clock) -> Option<Nanos> {
        self.timers.next_deadline(clock)
    }

    #[inline]
    pub fn timer_count(&self) -> usize {
        self.timers.len()
    }

    #[inline]
    pub fn has_external_waits(&self) -> bool {
        self.external_waits > 0
    }
}
