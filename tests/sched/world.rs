//! The loop around the core, on a fake clock, and the books that it keeps to check the core against.

use std::{cell::RefCell, rc::Rc};

use corosensei::{Coroutine, CoroutineResult};

use crate::{
    program::{Block, CHANNEL_CAPACITIES, GroupKind, Program, SEMAPHORE_PERMITS},
    sched::{Channel, Core, DecidedBy, End, Group, ListId, Nanos, Semaphore, State, TaskId, Wake},
    stand_in::{StandIn, Stop, end_of},
};

pub type Shared = Rc<RefCell<World>>;

/// The place of a send or receive in the order of their starts. A send's ticket is also its value.
pub type Ticket = usize;

pub struct TaskRecord {
    pub id: TaskId,
    pub awaiters: ListId,
    pub scope: Option<usize>,
    /// The task itself, then each enclosing timeout, scope or shield.
    pub regions: Vec<Region>,
    pub ending: Option<(Nanos, Result<(), Stop>)>,
    coroutine: Option<Coroutine<(), (), Result<(), Stop>>>,
}

/// What the contract says about a stretch of code, kept apart from the core's own frames.
#[derive(Default)]
pub struct Region {
    pub shield: bool,
    pub cancelled_at: Option<Nanos>,
}

pub type Children = Group<(), usize>;

#[derive(Clone)]
pub struct ScopeRecord {
    pub owner: usize,
    pub depth: usize,
    pub kind: GroupKind,
    pub deadline: Option<Nanos>,
    pub group: Rc<Children>,
    /// By the books, not by the group.
    pub decider: Option<usize>,
    pub is_judged: bool,
}

#[derive(Default, PartialEq, Debug)]
pub struct Journal {
    /// Each turn's task and time.
    pub turns: Vec<(usize, Nanos)>,
    pub sent: [Vec<Ticket>; CHANNEL_CAPACITIES.len()],
    /// The receive's ticket and the value that it got.
    pub received: [Vec<(Ticket, Ticket)>; CHANNEL_CAPACITIES.len()],
    pub permits_used: usize,
    /// Each thrown cancellation's task and time.
    pub cancellations: Vec<(usize, Nanos)>,
    /// The span of each timeout that reported its deadline.
    pub timeouts: Vec<Nanos>,
    pub failures: usize,
    pub failures_reported: Vec<usize>,
    /// Tasks that nothing could wake, which were unwound at the end.
    pub stuck: Vec<usize>,
}

pub struct World {
    pub core: Core<usize, Ticket>,
    pub now: Nanos,
    pub grace: Nanos,
    pub channels: [Channel<Vec<Ticket>>; CHANNEL_CAPACITIES.len()],
    pub closed: [bool; CHANNEL_CAPACITIES.len()],
    pub semaphores: [Semaphore; SEMAPHORE_PERMITS.len()],
    pub holders: [usize; SEMAPHORE_PERMITS.len()],
    pub tasks: Vec<TaskRecord>,
    pub scopes: Vec<ScopeRecord>,
    pub tickets: Ticket,
    pub unwinding: bool,
    pub journal: Journal,
}

/// Runs a program until every task has ended or been unwound. Panics when a promise is broken on the way.
pub fn run(program: &Program) -> World {
    let shared = Rc::new(RefCell::new(World::new(program)));
    for body in &program.tasks {
        spawn(&shared, body.clone(), None);
    }
    loop {
        let next = shared.borrow_mut().next_task();
        let Some(task) = next else { break };
        resume(&shared, task);
    }

    let stuck = shared.borrow_mut().freeze();
    for task in stuck {
        let id = shared.borrow().tasks[task].id;
        shared.borrow_mut().core.seize(id, Wake::Unwind);
        resume(&shared, task);
    }
    Rc::into_inner(shared).expect("every stand-in has returned").into_inner()
}

pub fn spawn(shared: &Shared, body: Block, scope: Option<usize>) {
    let world = &mut *shared.borrow_mut();
    let task = world.tasks.len();
    let id = world.core.spawn(|| task);
    if let Some(scope) = scope {
        world.scopes[scope].group.admit(&mut world.core, id);
    }
    let shared = Rc::clone(shared);
    let coroutine = Coroutine::new(move |yielder, ()| StandIn { shared, yielder, task, id }.start(&body));
    world.tasks.push(TaskRecord {
        id,
        awaiters: world.core.create_list(),
        scope,
        regions: vec![Region::default()],
        ending: None,
        coroutine: Some(coroutine),
    });
}

fn resume(shared: &Shared, task: usize) {
    let mut coroutine = shared.borrow_mut().begin_turn(task);
    let result = coroutine.resume(());
    let mut world = shared.borrow_mut();
    match result {
        CoroutineResult::Yield(()) => world.tasks[task].coroutine = Some(coroutine),
        CoroutineResult::Return(outcome) => world.finish(task, outcome),
    }
}

impl World {
    fn new(program: &Program) -> Self {
        let mut core = Core::default();
        core.shuffle(program.shuffle);
        Self {
            channels: CHANNEL_CAPACITIES.map(|capacity| Channel::new(capacity, core.create_list(), core.create_list())),
            semaphores: SEMAPHORE_PERMITS.map(|permits| Semaphore::new(permits, core.create_list())),
            core,
            now: 0,
            grace: program.grace,
            closed: Default::default(),
            holders: Default::default(),
            tasks: Vec::new(),
            scopes: Vec::new(),
            tickets: 0,
            unwinding: false,
            journal: Journal::default(),
        }
    }

    fn next_task(&mut self) -> Option<usize> {
        loop {
            self.core.fire_timers(self.now);
            self.assert_each_task_has_one_state();
            if let Some((_, &mut task)) = self.core.pop_ready() {
                return Some(task);
            }
            self.assert_no_wake_was_missed();
            let deadline = self.core.next_deadline(crate::sched::Clock::Virtual)?;
            assert!(deadline > self.now, "a due timer did not fire");
            self.now = deadline;
        }
    }

    fn begin_turn(&mut self, task: usize) -> Coroutine<(), (), Result<(), Stop>> {
        self.journal.turns.push((task, self.now));
        self.tasks[task].coroutine.take().expect("a finished task was woken")
    }

    fn freeze(&mut self) -> Vec<usize> {
        self.unwinding = true;
        self.core.freeze(&[]);
        self.journal.stuck = (0..self.tasks.len()).filter(|&task| self.tasks[task].ending.is_none()).collect();
        self.journal.stuck.clone()
    }

    fn finish(&mut self, task: usize, outcome: Result<(), Stop>) {
        let TaskRecord { id, awaiters, scope, .. } = self.tasks[task];
        assert!(outcome != Err(Stop::Cancelled) || self.core.is_cancelled(id), "an inner cancellation escaped");
        assert_eq!(self.core.remove(id), (task, None), "a value was left in the mail");
        self.tasks[task].ending = Some((self.now, outcome));
        self.core.wake_all(awaiters, Wake::Granted(0));
        self.core.destroy_list(awaiters);

        let Some(scope) = scope else { return self.report(outcome) };
        self.note_outcome(scope, task, end_of(outcome));
        let ScopeRecord { group, kind, .. } = self.scopes[scope].clone();
        if !group.collect(&mut self.core, &mut kind.wants_results.then_some(()), &task, end_of(outcome)) {
            self.report(outcome);
        }
        self.core.wake_if_empty(group.members, group.joiners);
    }

    /// The contract: the first outcome of the deciding kind cancels the other children and the owner's work.
    fn note_outcome(&mut self, scope: usize, child: usize, end: End) {
        let ScopeRecord { owner, depth, kind, decider, is_judged, .. } = self.scopes[scope];
        let decides = match kind.decided_by {
            DecidedBy::Failure => end == End::Failed || (end == End::Cancelled && kind.wants_results),
            DecidedBy::Success => end == End::Succeeded,
            DecidedBy::Nothing => false,
        };
        if decides && decider.is_none() && !is_judged {
            self.scopes[scope].decider = Some(child);
            self.note_children_cancelled(scope);
            self.note_cancelled(owner, depth);
        }
    }

    pub fn note_children_cancelled(&mut self, scope: usize) {
        for task in 0..self.tasks.len() {
            if self.tasks[task].scope == Some(scope) {
                self.note_cancelled(task, 0);
            }
        }
    }

    /// Accounts for an outcome that goes no further.
    pub fn report(&mut self, outcome: Result<(), Stop>) {
        if let Err(Stop::Failed(failure)) = outcome {
            self.journal.failures_reported.push(failure);
        }
    }

    pub fn note_cancelled(&mut self, task: usize, depth: usize) {
        let since = &mut self.tasks[task].regions[depth].cancelled_at;
        *since = Some(since.map_or(self.now, |at| at.min(self.now)));
    }

    /// When the earliest cancellation that no shield hides reached the task.
    pub fn cancelled_since(&self, task: usize) -> Option<Nanos> {
        let visible = self.tasks[task].regions.iter().rev().take_while(|region| !region.shield);
        visible.filter_map(|region| region.cancelled_at).filter(|&at| at <= self.now).min()
    }

    fn assert_each_task_has_one_state(&self) {
        let count = |state| self.tasks.iter().filter(|task| self.core.state(task.id) == state).count();
        assert_eq!(count(Some(State::Ready)), self.core.ready_count(), "a task is queued twice, or not at all");
        assert_eq!(count(Some(State::Ready)) + count(Some(State::Waiting)), self.core.task_count());
        assert_eq!(count(None), self.tasks.iter().filter(|task| task.ending.is_some()).count());
    }

    /// With no task ready, nobody may be waiting for something that is there to be had.
    fn assert_no_wake_was_missed(&self) {
        for ((channel, capacity), closed) in self.channels.iter().zip(CHANNEL_CAPACITIES).zip(self.closed) {
            let (senders, receivers) = (!self.core.is_empty(channel.senders), !self.core.is_empty(channel.receivers));
            assert!(!closed || !(senders || receivers), "a task waits on a closed channel");
            assert!(!senders || (channel.buffered().len() == capacity && !receivers), "a sender waits beside room");
            assert!(!receivers || channel.buffered().len() == 0, "a receiver waits beside a value");
        }
        for ((semaphore, permits), holders) in self.semaphores.iter().zip(SEMAPHORE_PERMITS).zip(self.holders) {
            assert!(self.core.is_empty(semaphore.waiters) || holders == permits, "a task waits beside a free permit");
        }
        for task in (0..self.tasks.len()).filter(|&task| self.tasks[task].ending.is_none()) {
            let Some(since) = self.cancelled_since(task) else { continue };
            let thrown = self.journal.cancellations.iter().rev().find(|&&(thrown_in, _)| thrown_in == task);
            let &(_, at) = thrown.filter(|&&(_, at)| at >= since).expect("a cancellation was never thrown");
            assert!(self.now < at + self.grace, "a cancelled task waits beyond its grace");
        }
    }
}
