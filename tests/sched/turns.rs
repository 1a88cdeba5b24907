//! Random tasks that share connections, checked against books that know nothing of how turns are kept.

use std::collections::BTreeSet;

use proptest::{collection::vec, prelude::*, sample::Index};

use crate::sched::{
    ConnectionId, Core, Decision, Key, Kind, Lineage, ListId, Reason, State, Step, TaskId, Turns, Wake,
};

const CONNECTIONS: usize = 3;
const TASKS: usize = 5;

impl Lineage for usize {
    fn spawner(&self) -> Option<TaskId> {
        None
    }

    fn group(&self) -> Option<(TaskId, u64)> {
        None
    }
}

/// What the running task does next.
#[derive(Clone, Debug)]
enum Act {
    Call(usize, Step),
    Return,
    Begin,
    Commit,
    /// Parks for something outside, as a call does in the middle of its request.
    Sleep,
    Await(usize),
    /// Waits for every task with a higher number, as for a group.
    AwaitChildren,
    Cancel(usize),
    End,
}

fn act() -> impl Strategy<Value = Act> {
    let steps =
        [Step::Request, Step::Compose, Step::Handshake, Step::OneWay, Step::Configure, Step::Fetch, Step::Brief];
    prop_oneof![
        12 => (0..CONNECTIONS, proptest::sample::select(steps.to_vec())).prop_map(|(it, step)| Act::Call(it, step)),
        1 => (0..CONNECTIONS).prop_map(|it| Act::Call(it, Step::Close)),
        9 => Just(Act::Return),
        2 => Just(Act::Begin),
        2 => Just(Act::Commit),
        6 => Just(Act::Sleep),
        1 => (0..TASKS).prop_map(Act::Await),
        1 => Just(Act::AwaitChildren),
        1 => (0..TASKS).prop_map(Act::Cancel),
        1 => Just(Act::End),
    ]
}

#[derive(Clone, Copy, PartialEq, Debug)]
enum Wait {
    Outside,
    Turn(usize, Step),
    Task(usize),
    Children,
}

struct Task {
    id: TaskId,
    children: ListId,
    has_ended: bool,
    /// Its calls under way, innermost last.
    calls: Vec<(usize, ConnectionId, Step)>,
    wait: Option<Wait>,
}

#[derive(Default)]
struct Books {
    transaction_of: Option<usize>,
    /// Each asker, and whether it is a closer.
    queue: Vec<(usize, bool)>,
}

struct World {
    core: Core<usize, ()>,
    turns: Turns<usize, ()>,
    tasks: Vec<Task>,
    books: [Books; CONNECTIONS],
    deadlocks: usize,
}

fn key(connection: usize) -> Key {
    Kind::Connection.at(connection as u64)
}

impl World {
    fn new() -> Self {
        let (mut core, mut tasks) = (Core::default(), Vec::<Task>::new());
        for number in 0..TASKS {
            let id = core.spawn(|| number);
            tasks.iter().for_each(|parent| core.enrol(id, parent.children));
            tasks.push(Task { id, children: core.create_list(), has_ended: false, calls: Vec::new(), wait: None });
        }
        Self { core, turns: Turns::default(), tasks, books: Default::default(), deadlocks: 0 }
    }

    fn holder(&self, connection: usize) -> Option<usize> {
        Some(*self.core.payload(self.turns.holder(self.turns.find(key(connection))?)?))
    }

    fn is_waiting(&self, task: usize) -> bool {
        self.core.state(self.tasks[task].id) == Some(State::Waiting)
    }

    /// By the books: who is inside a call on the connection, or has a transaction open on it.
    fn users(&self, connection: usize) -> BTreeSet<usize> {
        let is_inside = |&task: &usize| self.tasks[task].calls.iter().any(|call| call.0 == connection);
        (0..TASKS).filter(is_inside).chain(self.books[connection].transaction_of).collect()
    }

    /// By the books: whether `from` cannot go on before `target` does.
    fn depends(&self, from: usize, target: usize, depth: usize) -> bool {
        let next: Vec<_> = match self.tasks[from].wait.filter(|_| self.is_waiting(from) && depth < TASKS) {
            Some(Wait::Turn(connection, _)) => self.users(connection).into_iter().collect(),
            Some(Wait::Task(other)) => vec![other],
            Some(Wait::Children) => (from + 1..TASKS).filter(|&child| !self.tasks[child].has_ended).collect(),
            _ => Vec::new(),
        };
        next.into_iter().any(|next| next == target || self.depends(next, target, depth + 1))
    }

    /// Runs tasks until the acts are used up. An act names whom to wake when nobody is ready.
    fn run(&mut self, acts: &[(Act, Index)]) {
        let mut running = None;
        for (act, index) in acts {
            running = running.or_else(|| self.resume(*index));
            running = running.filter(|&me| self.perform(me, act));
            self.check();
        }
        running.into_iter().for_each(|me| self.end(me));
        for task in (0..TASKS).cycle().take(TASKS * TASKS) {
            self.cancel(task);
            self.check();
            while let Some((id, &mut me)) = self.core.pop_ready() {
                assert_eq!(id, self.tasks[me].id);
                self.end(me);
                self.check();
            }
        }
    }

    fn resume(&mut self, index: Index) -> Option<usize> {
        let sleepers: Vec<_> = (0..TASKS).filter(|&it| self.tasks[it].wait == Some(Wait::Outside)).collect();
        if !sleepers.is_empty() {
            self.core.wake(self.tasks[*index.get(&sleepers)].id, Wake::Retry);
        }
        let (id, &mut me) = self.core.pop_ready()?;
        self.tasks[me].calls.iter().for_each(|call| _ = self.turns.set_parked(&self.core, call.1, false));
        self.tasks[me].calls.iter().for_each(|call| _ = self.turns.accept_grant(id, call.1));
        match (self.tasks[me].wait.take(), self.core.last_wake(id)) {
            (Some(Wait::Turn(connection, step)), Wake::Retry) => self.ask(me, connection, step).then_some(me),
            _ => Some(me),
        }
    }

    /// Returns whether the task is still running.
    fn perform(&mut self, me: usize, act: &Act) -> bool {
        let innermost = self.tasks[me].calls.last().copied();
        match (act, innermost) {
            (&Act::Call(connection, step), _) => return self.ask(me, connection, step),
            (Act::Return, Some((connection, id, step))) => {
                self.tasks[me].calls.pop();
                let ended = self.turns.leave(&mut self.core, self.tasks[me].id, id, step);
                if ended.is_some() {
                    assert_eq!(ended, self.books[connection].transaction_of.take());
                }
            }
            (Act::Begin | Act::Commit, Some((connection, id, _))) => {
                let transaction = matches!(act, Act::Begin).then_some(me);
                let before = std::mem::replace(&mut self.books[connection].transaction_of, transaction);
                assert_eq!(self.turns.set_transaction(id, transaction), before);
            }
            (Act::Sleep, _) => {
                self.tasks[me].calls.iter().for_each(|call| _ = self.turns.set_parked(&self.core, call.1, true));
                return self.park(me, Wait::Outside, Reason::Sleep, &[]);
            }
            (&Act::Await(other), _) if other != me && !self.tasks[other].has_ended => {
                return self.park(me, Wait::Task(other), Reason::Task(self.tasks[other].id), &[]);
            }
            (Act::AwaitChildren, _) if !self.core.is_empty(self.tasks[me].children) => {
                return self.park(me, Wait::Children, Reason::Children(self.tasks[me].children), &[]);
            }
            (&Act::Cancel(other), _) => self.cancel(other),
            (Act::End, _) => {
                self.end(me);
                return false;
            }
            _ => {}
        }
        true
    }

    fn ask(&mut self, me: usize, connection: usize, step: Step) -> bool {
        let (id, held_before) = (self.tasks[me].id, self.holder(connection) == Some(me));
        let decision = self.turns.ask(&mut self.core, id, key(connection), step, true);
        self.settle_queues();
        let is_cycle = self.users(connection).into_iter().any(|user| user != me && self.depends(user, me, 0));
        assert_eq!(matches!(decision, Decision::Deadlock { .. }), is_cycle, "a cycle was missed, or made up");
        match decision {
            Decision::Taken(turn) => {
                assert!(held_before || self.books[connection].queue.is_empty(), "a newcomer overtook a waiter");
                self.tasks[me].calls.push((connection, turn, step));
            }
            Decision::Deadlock { .. } => self.deadlocks += 1,
            Decision::Queue(turn, list) => {
                self.books[connection].queue.push((me, step == Step::Close));
                return self.park(me, Wait::Turn(connection, step), Reason::Turn(turn), &[(list, 0)]);
            }
        }
        true
    }

    /// The runtime's one wait.
    fn park(&mut self, me: usize, wait: Wait, reason: Reason, lists: &[(ListId, u32)]) -> bool {
        self.tasks[me].wait = Some(wait);
        self.turns.release_idle(&mut self.core, self.tasks[me].id);
        self.core.park(self.tasks[me].id, reason, None, lists);
        self.turns.notice_wait(&mut self.core, reason);
        false
    }

    fn cancel(&mut self, task: usize) {
        self.core.wake(self.tasks[task].id, Wake::Cancelled);
    }

    fn end(&mut self, me: usize) {
        let id = self.tasks[me].id;
        while let Some(&turn) = self.core.turns_of(id).last() {
            let connection = self.turns.key(turn).expect("a held turn has a record").address() as usize;
            assert_eq!(self.turns.begin_abandoning(turn), self.books[connection].transaction_of.take());
            assert_eq!(self.turns.leave(&mut self.core, id, turn, Step::Brief), None);
        }
        self.core.remove(id);
        (self.tasks[me].has_ended, self.tasks[me].wait) = (true, None);
        self.tasks[me].calls.clear();
        for other in (0..TASKS).filter(|&other| matches!(self.tasks[other].wait, Some(Wait::Task(it)) if it == me)) {
            self.core.wake(self.tasks[other].id, Wake::Retry);
        }
    }

    /// Takes those who were woken out of the books' queues. One that was granted must have been first in line.
    fn settle_queues(&mut self) {
        for connection in 0..CONNECTIONS {
            let is_granted = |task: usize| matches!(self.core.last_wake(self.tasks[task].id), Wake::Granted(_));
            let mut queue = self.books[connection].queue.clone();
            queue.retain(|&(task, _)| self.is_waiting(task) || is_granted(task));
            if let Some(position) = queue.iter().position(|&(task, _)| !self.is_waiting(task)) {
                let first = queue.iter().position(|&(_, is_closer)| is_closer).unwrap_or(0);
                assert_eq!(position, first, "a turn was given out of order");
                let (task, _) = queue.remove(position);
                let Some(Wait::Turn(_, step)) = self.tasks[task].wait.take() else { panic!("granted without asking") };
                let turn = self.turns.find(key(connection)).expect("a granted turn has a record");
                self.tasks[task].calls.push((connection, turn, step));
            }
            self.books[connection].queue = queue;
        }
    }

    fn check(&mut self) {
        self.settle_queues();
        for connection in 0..CONNECTIONS {
            let (users, holder) = (self.users(connection), self.holder(connection));
            assert!(users.iter().all(|&user| Some(user) == holder), "{users:?} use what {holder:?} holds");
            assert!(holder.is_some() || self.books[connection].queue.is_empty(), "tasks wait for a free turn");
            let is_hoarded = users.is_empty() && holder.is_some_and(|holder| self.is_waiting(holder));
            assert!(!is_hoarded, "a task kept a turn that it does not use while it waits");
            for &(waiter, _) in &self.books[connection].queue {
                assert!(!self.depends(waiter, waiter, 0), "task {waiter} waits in a cycle that nobody was told of");
            }
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn turns_are_exclusive_fair_never_lost_and_never_deadlocked(acts in vec((act(), any::<Index>()), 0..200)) {
        let mut world = World::new();
        world.run(&acts);
        prop_assert_eq!([world.core.task_count(), world.turns.record_count(), world.core.link_count()], [0; 3]);
    }
}

/// Runs the acts, each by whichever task is next.
fn play(acts: &[Act]) -> World {
    let (mut world, mut running) = (World::new(), None);
    for act in acts {
        running = running.or_else(|| {
            let (_, &mut me) = world.core.pop_ready().expect("a task is ready");
            Some(me)
        });
        running = running.filter(|&me| world.perform(me, act));
        world.check();
    }
    world
}

/// Task 0 makes a call and is parked in it, and task 1 queues. Then task 0 goes on.
fn contend(first: Step, then: &[Act]) -> World {
    let mut world = play(&[Act::Call(0, first), Act::Sleep, Act::Call(0, Step::Request)]);
    world.core.seize(world.tasks[0].id, Wake::Retry);
    world.tasks[0].wait = None;
    for act in [Act::Return].iter().chain(then) {
        world.perform(0, act);
        world.check();
    }
    world
}

#[test]
fn a_holder_fetches_its_results_and_then_gives_way() {
    assert_eq!(contend(Step::Request, &[Act::Call(0, Step::Fetch), Act::Return]).holder(0), Some(0));
    assert_eq!(contend(Step::Request, &[Act::Call(0, Step::Request)]).holder(0), Some(1));
    assert_eq!(contend(Step::Request, &[Act::Sleep]).holder(0), Some(1));
    assert_eq!(contend(Step::OneWay, &[]).holder(0), Some(1));
}

#[test]
fn nobody_comes_between_the_parts_of_a_request() {
    assert_eq!(contend(Step::Compose, &[Act::Call(0, Step::Request)]).holder(0), Some(0));
    let login_then_request = [Act::Call(0, Step::Fetch), Act::Return, Act::Call(0, Step::Request)];
    assert_eq!(contend(Step::Handshake, &login_then_request).holder(0), Some(0));
}

#[test]
fn a_transaction_keeps_the_turn_through_waits_and_requests() {
    let begin = [Act::Call(0, Step::Fetch), Act::Begin, Act::Return];
    assert_eq!(contend(Step::Request, &[&begin[..], &[Act::Sleep]].concat()).holder(0), Some(0));
    assert_eq!(contend(Step::Request, &[&begin[..], &[Act::Call(0, Step::Request)]].concat()).holder(0), Some(0));
}

#[test]
fn code_that_cannot_wait_takes_a_grant_that_has_not_been_used() {
    let World { mut core, mut turns, tasks, .. } = contend(Step::Brief, &[]);
    let Decision::Taken(turn) = turns.ask(&mut core, tasks[2].id, key(0), Step::Request, false) else {
        panic!("it was told to wait")
    };
    assert!(!turns.accept_grant(tasks[1].id, turn));
    assert_eq!((core.turns_of(tasks[1].id), core.turns_of(tasks[2].id)), (&[][..], &[turn][..]));
}

#[test]
fn a_closer_interrupts_the_parked_holder() {
    let world = play(&[Act::Call(0, Step::Request), Act::Sleep, Act::Call(0, Step::Close)]);
    assert_eq!(world.core.last_wake(world.tasks[0].id), Wake::Closed);
}

#[test]
fn a_cycle_that_the_holder_closes_is_reported_to_the_waiter() {
    let mut world = contend(Step::Request, &[Act::Call(0, Step::Fetch), Act::Begin, Act::Return, Act::Await(1)]);
    world.core.seize(world.tasks[1].id, Wake::Retry);
    assert!(world.ask(1, 0, Step::Request));
    assert_eq!(world.deadlocks, 1);
}

#[test]
fn an_id_does_not_name_the_next_connection_at_its_address() {
    let World { mut core, mut turns, tasks, .. } = World::new();
    let first = turns.take_if_free(&mut core, tasks[0].id, key(0)).expect("nobody holds it");
    turns.details_mut(key(0));
    assert_eq!(turns.leave(&mut core, tasks[0].id, first, Step::Brief), None);
    assert_eq!(turns.details(first), Some(&()));

    assert_eq!(turns.forget(key(0)), Some(()));
    let second = turns.take_if_free(&mut core, tasks[1].id, key(0)).expect("nobody holds it");
    assert_eq!((turns.holder(first), turns.holder(second), turns.details(second)), (None, Some(tasks[1].id), None));
}
