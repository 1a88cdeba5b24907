//! The task table and the ready queue.

use std::collections::VecDeque;

use super::{
    ConnectionIds, ListId, Reason, Slab, Wake,
    cancel::Frames,
    lists::{LinkId, Lists},
    timers::{TimerId, Timers},
};

slotmap::new_key_type! {
    pub struct TaskId;
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum State {
    Ready,
    Running,
    Waiting,
    /// In no queue and deaf to cancellation: see [`Core::freeze`].
    Frozen,
}

pub(super) struct Task<P, V> {
    pub state: State,
    pub reason: Reason,
    pub wake: Wake,
    pub waits: Option<LinkId>,
    pub memberships: Option<LinkId>,
    pub timer: Option<TimerId>,
    /// Allocated on first use, since most tasks are never cancelled.
    pub frames: Option<Box<Frames>>,
    /// The turns that it holds. Likewise.
    pub turns: Option<Box<ConnectionIds>>,
    /// A value on its way out of or into a waiting task.
    pub mail: Option<V>,
    pub payload: P,
}

/// All scheduling state. `P` is the caller's data for each task, and `V` is what channels carry.
pub struct Core<P, V> {
    pub(super) tasks: Slab<TaskId, Task<P, V>>,
    pub(super) ready: VecDeque<TaskId>,
    pub(super) lists: Lists,
    pub(super) locks: super::locks::Locks,
    pub(super) timers: Timers,
    pub(super) external_waits: usize,
    shuffle: Option<fastrand::Rng>,
}

impl<P, V> Default for Core<P, V> {
    fn default() -> Self {
        Self {
            tasks: Slab::default(),
            ready: VecDeque::new(),
            lists: Lists::default(),
            locks: Default::default(),
            timers: Timers::default(),
            external_waits: 0,
            shuffle: None,
        }
    }
}

impl<P, V> Core<P, V> {
    /// Adds a task that is already running.
    pub fn adopt(&mut self, payload: P) -> TaskId {
        self.add(State::Running, || payload)
    }

    /// Adds a task at the back of the ready queue. Its payload is made in place.
    #[inline(always)]
    pub fn spawn(&mut self, payload: impl FnOnce() -> P) -> TaskId {
        let id = self.add(State::Ready, payload);
        self.ready.push_back(id);
        id
    }

    #[inline(always)]
    fn add(&mut self, state: State, payload: impl FnOnce() -> P) -> TaskId {
        self.tasks.insert_with(
            #[inline(always)]
            || Task {
                state,
                reason: Reason::Yield,
                wake: Wake::Retry,
                waits: None,
                memberships: None,
                timer: None,
                frames: None,
                turns: None,
                mail: None,
                payload: payload(),
            },
        )
    }

    /// Sends the running task to the back of the ready queue.
    #[inline(always)]
    pub fn requeue(&mut self, id: TaskId) {
        let task = &mut self.tasks[id];
        debug_assert_eq!(task.state, State::Running);
        task.state = State::Ready;
        task.reason = Reason::Yield;
        task.wake = Wake::Retry;
        self.ready.push_back(id);
    }

    /// Marks the next ready task as running.
    #[inline(always)]
    pub fn pop_ready(&mut self) -> Option<(TaskId, &mut P)> {
        if self.shuffle.is_some() {
            self.shuffle_front();
        }
        let id = self.ready.pop_front()?;
        let task = &mut self.tasks[id];
        task.state = State::Running;
        Some((id, &mut task.payload))
    }

    #[cold]
    fn shuffle_front(&mut self) {
        if let Some(rng) = self.shuffle.as_mut().filter(|_| self.ready.len() > 1) {
            self.ready.swap(0, rng.usize(..self.ready.len()));
        }
    }

    /// The task that will probably run next.
    #[inline(always)]
    pub fn peek_ready(&self) -> Option<&P> {
        Some(self.payload(*self.ready.front()?))
    }

    /// With a seed, ready tasks run in an order that only the seed decides.
    pub fn shuffle(&mut self, seed: Option<u64>) {
        self.shuffle = seed.map(fastrand::Rng::with_seed);
    }

    /// Forgets a task that is running or frozen.
    #[inline(always)]
    pub fn remove(&mut self, id: TaskId) -> (P, Option<V>)
    where
        P: Default,
    {
        let (payload, mail) = self.vacate(id);
        (std::mem::take(payload), mail)
    }

    /// [`Core::remove`] for a caller that takes all that the payload owns, which is quicker than moving it.
    #[inline(always)]
    pub fn vacate(&mut self, id: TaskId) -> (&mut P, Option<V>) {
        let task = self.tasks.vacate(id);
        debug_assert!(matches!(task.state, State::Running | State::Frozen));
        self.lists.leave(&mut task.memberships);
        if let Some(mut frames) = task.frames.take() {
            frames.disarm(&mut self.timers);
        }
        task.turns = None;
        (&mut task.payload, task.mail.take())
    }

    /// Stops every task but those in `keep`: they leave all queues and groups, and nothing wakes them again.
    pub fn freeze(&mut self, keep: &[TaskId]) {
        for id in self.ids().filter(|id| !keep.contains(id)).collect::<Vec<_>>() {
            self.wake(id, Wake::Retry);
            let task = &mut self.tasks[id];
            task.state = State::Frozen;
            self.lists.leave(&mut task.memberships);
            if let Some(frames) = &mut task.frames {
                frames.disarm(&mut self.timers);
            }
        }
        self.ready.retain(|id| keep.contains(id));
    }

    /// Makes a task run now, out of turn, and gives `wake` as the end of its wait.
    pub fn seize(&mut self, id: TaskId, wake: Wake) {
        self.wake(id, wake);
        let task = &mut self.tasks[id];
        if task.state == State::Ready {
            self.ready.retain(|&ready| ready != id);
        }
        task.state = State::Running;
        task.wake = wake;
    }

    /// Makes a task a member of `group` for the rest of its life.
    #[inline(always)]
    pub fn enrol(&mut self, id: TaskId, group: ListId) {
        self.lists.join(&mut self.tasks[id].memberships, id, group, 0);
    }

    pub fn create_list(&mut self) -> ListId {
        self.lists.create()
    }

    pub fn destroy_list(&mut self, list: ListId) {
        self.lists.destroy(list);
    }

    #[inline]
    pub fn is_empty(&self, list: ListId) -> bool {
        self.lists.head(list).is_none()
    }

    /// The tasks in a list with their tags, oldest first.
    pub fn members(&self, list: ListId) -> impl Iterator<Item = (TaskId, u32)> {
        self.lists.iter(list).map(|link| (link.task, link.tag))
    }

    pub fn ids(&self) -> impl Iterator<Item = TaskId> {
        self.tasks.keys()
    }

    pub fn state(&self, id: TaskId) -> Option<State> {
        self.tasks.get(id).map(|task| task.state)
    }

    #[inline(always)]
    pub fn payload(&self, id: TaskId) -> &P {
        &self.tasks[id].payload
    }

    #[inline(always)]
    pub fn payload_mut(&mut self, id: TaskId) -> &mut P {
        &mut self.tasks[id].payload
    }

    #[inline(always)]
    pub fn mail(&mut self, id: TaskId) -> &mut Option<V> {
        &mut self.tasks[id].mail
    }

    #[inline]
    pub fn task_count(&self) -> usize {
        self.tasks.len()
    }

    #[inline]
    pub fn ready_count(&self) -> usize {
        self.ready.len()
    }

    /// Places held in lists, by waits and memberships.
    #[cfg(test)]
    #[allow(dead_code, reason = "tests/sched includes this module and uses it")]
    pub fn link_count(&self) -> usize {
        self.lists.link_count()
    }
}
