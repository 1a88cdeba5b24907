//! The queues, lists and timers against a model that is too plain to be wrong: vectors and linear searches.

use proptest::{collection::vec, option, prelude::*, sample::Index};

use crate::sched::{Channel, Core, ListId, Nanos, Reason, Received, State, TaskId, Unsent, Wake};

const LISTS: usize = 3;

#[derive(Clone, Debug)]
enum Step {
    Spawn { enrol: bool },
    Run(Turn),
    Wake(Index),
    Grant(usize),
    WakeAll(usize),
    WakeTagged(usize, u32),
    ReplaceList(usize),
    Advance(Nanos),
    Seize(Index, Turn),
    FreezeAllBut(Index),
}

/// How the running task gives up the loop.
#[derive(Clone, Debug)]
enum Turn {
    Yield,
    Finish,
    Park { delay: Option<Nanos>, lists: Vec<(usize, u32)>, external: bool },
}

fn turn() -> impl Strategy<Value = Turn> {
    let park = (option::of(0..4u64), vec((0..LISTS, 0..3u32), 0..4), any::<bool>())
        .prop_map(|(delay, lists, external)| Turn::Park { delay, lists, external });
    prop_oneof![1 => Just(Turn::Yield), 1 => Just(Turn::Finish), 6 => park]
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        12 => any::<bool>().prop_map(|enrol| Step::Spawn { enrol }),
        36 => turn().prop_map(Step::Run),
        3 => any::<Index>().prop_map(Step::Wake),
        4 => (0..LISTS).prop_map(Step::Grant),
        2 => (0..LISTS).prop_map(Step::WakeAll),
        3 => (0..LISTS, 0..3u32).prop_map(|(list, tag)| Step::WakeTagged(list, tag)),
        1 => (0..LISTS).prop_map(Step::ReplaceList),
        5 => (0..3u64).prop_map(Step::Advance),
        2 => (any::<Index>(), turn()).prop_map(|(task, turn)| Step::Seize(task, turn)),
        1 => any::<Index>().prop_map(Step::FreezeAllBut),
    ]
}

struct Wait {
    task: TaskId,
    reason: Reason,
    deadline: Option<Nanos>,
    lists: Vec<(ListId, u32)>,
}

#[derive(Default)]
struct Model {
    ready: Vec<(TaskId, Wake)>,
    /// Oldest first.
    waits: Vec<Wait>,
    frozen: Vec<TaskId>,
    group: Vec<TaskId>,
}

impl Model {
    fn wake(&mut self, task: TaskId, wake: Wake) -> bool {
        let Some(at) = self.waits.iter().position(|wait| wait.task == task) else { return false };
        self.waits.remove(at);
        self.ready.push((task, wake));
        true
    }

    fn members(&self, list: ListId) -> Vec<(TaskId, u32)> {
        let places = self.waits.iter().flat_map(|wait| wait.lists.iter().map(|&(list, tag)| (list, wait.task, tag)));
        places.filter(|place| place.0 == list).map(|(_, task, tag)| (task, tag)).collect()
    }

    /// Timed waits in firing order.
    fn timers(&self) -> Vec<(Nanos, TaskId)> {
        let mut timers: Vec<_> = self.waits.iter().filter_map(|wait| Some((wait.deadline?, wait.task))).collect();
        timers.sort_by_key(|&(deadline, _)| deadline);
        timers
    }

    fn take_out(&mut self, task: TaskId) {
        self.ready.retain(|&(ready, _)| ready != task);
        self.waits.retain(|wait| wait.task != task);
        self.frozen.retain(|&frozen| frozen != task);
    }

    fn state(&self, task: TaskId) -> Option<State> {
        let ready = self.ready.iter().any(|&(ready, _)| ready == task).then_some(State::Ready);
        let waiting = self.waits.iter().any(|wait| wait.task == task).then_some(State::Waiting);
        ready.or(waiting).or(self.frozen.contains(&task).then_some(State::Frozen))
    }
}

struct SideBySide {
    core: Core<(), ()>,
    model: Model,
    now: Nanos,
    lists: [ListId; LISTS],
    group: ListId,
    /// Finished tasks stay here, so that stale ids get used too.
    spawned: Vec<TaskId>,
}

impl SideBySide {
    fn new() -> Self {
        let mut core = Core::default();
        let (lists, group) = (std::array::from_fn(|_| core.create_list()), core.create_list());
        Self { core, model: Model::default(), now: 0, lists, group, spawned: Vec::new() }
    }

    fn pick(&self, index: Index) -> Option<TaskId> {
        (!self.spawned.is_empty()).then(|| *index.get(&self.spawned))
    }

    fn apply(&mut self, step: Step) -> Option<()> {
        match step {
            Step::Spawn { enrol } => {
                let task = self.core.spawn(|| ());
                self.spawned.push(task);
                self.model.ready.push((task, Wake::Retry));
                if enrol {
                    self.core.enrol(task, self.group);
                    self.model.group.push(task);
                }
            }
            Step::Run(turn) => {
                let next = self.core.pop_ready().map(|(task, _)| task);
                assert_eq!(next.map(|task| (task, self.core.last_wake(task))), self.model.ready.first().copied());
                self.take_turn(next?, turn);
            }
            Step::Wake(index) => {
                let task = self.pick(index)?;
                assert_eq!(self.core.wake(task, Wake::Events(1)), self.model.wake(task, Wake::Events(1)));
            }
            Step::Grant(list) => {
                let oldest = self.model.members(self.lists[list]).first().copied();
                assert_eq!(self.core.grant(self.lists[list]), oldest.map(|(task, _)| task));
                let (task, tag) = oldest?;
                self.model.wake(task, Wake::Granted(tag));
            }
            Step::WakeAll(list) => {
                self.core.wake_all(self.lists[list], Wake::Closed);
                for (task, _) in self.model.members(self.lists[list]) {
                    self.model.wake(task, Wake::Closed);
                }
            }
            Step::WakeTagged(list, chosen) => {
                self.core.wake_some(self.lists[list], |tag| (tag == chosen).then_some(Wake::Events(tag)));
                for (task, tag) in self.model.members(self.lists[list]).into_iter().filter(|place| place.1 == chosen) {
                    self.model.wake(task, Wake::Events(tag));
                }
            }
            Step::ReplaceList(list) => {
                self.core.destroy_list(self.lists[list]);
                self.lists[list] = self.core.create_list();
            }
            Step::Advance(span) => {
                self.now += span;
                self.core.fire_timers(self.now);
                for (_, task) in self.model.timers().into_iter().filter(|&(deadline, _)| deadline <= self.now) {
                    self.model.wake(task, Wake::TimedOut);
                }
            }
            Step::Seize(index, turn) => {
                let task = self.pick(index).filter(|&task| self.model.state(task).is_some())?;
                self.core.seize(task, Wake::Unwind);
                assert_eq!(self.core.last_wake(task), Wake::Unwind);
                self.take_turn(task, turn);
            }
            Step::FreezeAllBut(index) => {
                let kept = self.pick(index)?;
                self.core.freeze(&[kept]);
                for &task in &self.spawned {
                    if task != kept && self.model.state(task).is_some() {
                        self.model.take_out(task);
                        self.model.frozen.push(task);
                    }
                }
                self.model.group.retain(|&member| member == kept);
            }
        }
        Some(())
    }

    fn take_turn(&mut self, task: TaskId, turn: Turn) {
        assert_eq!(self.core.state(task), Some(State::Running));
        self.model.take_out(task);
        match turn {
            Turn::Yield => {
                self.core.requeue(task);
                self.model.ready.push((task, Wake::Retry));
            }
            Turn::Finish => {
                self.core.remove(task);
                self.model.group.retain(|&member| member != task);
            }
            Turn::Park { delay, lists, external } => {
                let reason = if external { Reason::Readable(3) } else { Reason::Select };
                let deadline = delay.map(|delay| self.now + delay);
                let lists: Vec<_> = lists.into_iter().map(|(list, tag)| (self.lists[list], tag)).collect();
                self.core.park(task, reason, deadline, &lists);
                self.model.waits.push(Wait { task, reason, deadline, lists });
            }
        }
    }

    fn compare(&self) {
        let Self { core, model, .. } = self;
        for &task in &self.spawned {
            assert_eq!(core.state(task), model.state(task));
        }
        for wait in &model.waits {
            assert_eq!(core.waiting_for(wait.task), Some((wait.reason, wait.deadline)));
        }
        for list in self.lists {
            assert_eq!(core.members(list).collect::<Vec<_>>(), model.members(list));
        }
        assert_eq!(core.members(self.group).map(|(task, _)| task).collect::<Vec<_>>(), model.group);
        assert_eq!(core.ready_count(), model.ready.len());
        assert_eq!(core.task_count(), model.ready.len() + model.waits.len() + model.frozen.len());
        assert_eq!(core.link_count(), model.group.len() + model.waits.iter().map(|w| w.lists.len()).sum::<usize>());
        assert_eq!(core.timer_count(), model.timers().len());
        assert_eq!(
            core.next_deadline(crate::sched::Clock::Virtual),
            model.timers().first().map(|&(deadline, _)| deadline)
        );
        assert_eq!(core.has_external_waits(), model.waits.iter().any(|wait| wait.reason != Reason::Select));
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_core_agrees_with_the_model_after_every_step(steps in vec(step(), 0..150)) {
        let mut both = SideBySide::new();
        for step in steps {
            both.apply(step);
            both.compare();
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_channel_keeps_its_order_as_its_ring_wraps_and_grows(capacity in 0..40usize, sends in vec(prop::bool::weighted(0.6), 0..200)) {
        let mut core = Core::<(), usize>::default();
        let mut channel = Channel::<Vec<usize>>::new(capacity, core.create_list(), core.create_list());
        let mut model = Vec::new();
        for (value, is_send) in sends.into_iter().enumerate() {
            if is_send {
                if let Err(Unsent::NeedsSlots(value, count)) = channel.try_send(&mut core, value) {
                    channel.move_to(vec![0; count]);
                    prop_assert!(channel.try_send(&mut core, value).is_ok());
                }
                model.extend((model.len() < capacity).then_some(value));
            } else {
                let received = if let Received::Value(value) = channel.try_receive(&mut core) { Some(value) } else { None };
                prop_assert_eq!(received, (!model.is_empty()).then(|| model.remove(0)));
            }
            prop_assert_eq!(&channel.buffered().copied().collect::<Vec<_>>(), &model);
        }
    }
}
