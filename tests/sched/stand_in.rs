//! A task on a corosensei stack that uses the core as the runtime does for PHP code.

use std::{cell::RefMut, rc::Rc};

use corosensei::Yielder;

use crate::{
    program::{Block, CHANNEL_CAPACITIES, GroupKind, Op, SEMAPHORE_PERMITS},
    sched::{DecidedBy, End, FrameId, Group, ListId, Nanos, Reason, Received, Ruling, TaskId, Unsent, Verdict, Wake},
    world::{self, Children, Region, ScopeRecord, Shared, Ticket, World},
};

/// Stands in for an exception.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Stop {
    Cancelled,
    Failed(usize),
    Unwound,
}

type Outcome<T = ()> = Result<T, Stop>;

pub struct StandIn<'a> {
    pub shared: Shared,
    pub yielder: &'a Yielder<(), ()>,
    pub task: usize,
    pub id: TaskId,
}

impl StandIn<'_> {
    pub fn start(&self, body: &[Op]) -> Outcome {
        self.checkpoint()?;
        self.block(body)
    }

    fn world(&self) -> RefMut<'_, World> {
        self.shared.borrow_mut()
    }

    fn block(&self, ops: &[Op]) -> Outcome {
        ops.iter().try_for_each(|op| self.op(op))
    }

    fn op(&self, op: &Op) -> Outcome {
        match op {
            Op::Yield => {
                self.checkpoint()?;
                self.world().core.requeue(self.id);
                self.yielder.suspend(());
                self.checkpoint()?;
            }
            Op::Sleep(span) => {
                assert_eq!(self.wait(Reason::Sleep, Some(*span), &[])?, Wake::TimedOut);
                self.checkpoint()?;
            }
            Op::Compute(span) => self.world().now += span,
            Op::Send(channel) => self.send(*channel)?,
            Op::Receive(channels) => self.receive(channels)?,
            Op::Close(channel) => {
                let world = &mut *self.world();
                world.closed[*channel] = true;
                world.channels[*channel].close(&mut world.core);
            }
            Op::Await(task, limit) => self.await_task(*task, *limit)?,
            Op::Cancel(task) => {
                let world = &mut *self.world();
                let task = task % world.tasks.len();
                world.note_cancelled(task, 0);
                world.core.cancel(world.tasks[task].id);
            }
            Op::Fail => {
                let journal = &mut self.world().journal;
                journal.failures += 1;
                return Err(Stop::Failed(journal.failures));
            }
            Op::Spawn(body) => world::spawn(&self.shared, body.clone(), None),
            Op::Scope { kind, children, body } => self.scope(*kind, children, body)?,
            Op::WithPermit(semaphore, body) => self.with_permit(*semaphore, body)?,
            Op::Timeout(span, body) => self.timeout(*span, body)?,
            Op::Shield(body) => self.shield(|| self.block(body))?,
            Op::Swallow(body) => match self.block(body) {
                Err(Stop::Unwound) => return Err(Stop::Unwound),
                caught => self.world().report(caught),
            },
            Op::Finally { body, clean_up } => {
                let outcome = self.block(body);
                if outcome != Err(Stop::Unwound) {
                    self.block(clean_up).inspect_err(|_| self.world().report(outcome))?;
                }
                outcome?;
            }
        }
        Ok(())
    }

    fn checkpoint(&self) -> Outcome {
        let world = &mut *self.world();
        if !world.core.cancellation_due(self.id) {
            return Ok(());
        }
        assert!(world.cancelled_since(self.task).is_some(), "cancelled early, without cause or through a shield");
        world.core.deliver_cancellation(self.id, Some(world.now + world.grace));
        world.journal.cancellations.push((self.task, world.now));
        Err(Stop::Cancelled)
    }

    fn wait(&self, reason: Reason, limit: Option<Nanos>, lists: &[(ListId, u32)]) -> Outcome<Wake> {
        self.checkpoint()?;
        let deadline = limit.map(|span| self.world().now + span);
        self.world().core.park(self.id, reason, deadline, lists);
        self.yielder.suspend(());

        let wake = self.world().core.last_wake(self.id);
        match wake {
            Wake::Unwind => return Err(Stop::Unwound),
            Wake::Cancelled => return Err(self.checkpoint().expect_err("woken to be cancelled, but nothing is due")),
            Wake::TimedOut => assert!(deadline.is_some_and(|at| at <= self.world().now), "a timer was early or stale"),
            _ => {}
        }
        Ok(wake)
    }

    fn ticket(&self) -> Ticket {
        let mut world = self.world();
        world.tickets += 1;
        world.tickets
    }

    fn send(&self, channel: usize) -> Outcome {
        let value = self.ticket();
        let (offer, senders) = {
            let world = &mut *self.world();
            (world.channels[channel].try_send(&mut world.core, value), world.channels[channel].senders)
        };
        match offer {
            Ok(()) => assert!(self.world().channels[channel].buffered().len() <= CHANNEL_CAPACITIES[channel]),
            Err(Unsent::Closed(_)) => return Ok(()),
            Err(Unsent::NeedsSlots(_, count)) => {
                self.world().channels[channel].move_to(vec![0; count]);
                return self.send(channel);
            }
            Err(Unsent::Full(value)) => {
                *self.world().core.mail(self.id) = Some(value);
                let wake = self.wait(Reason::Send(0), None, &[(senders, 0)]);
                let taken = self.world().core.mail(self.id).take().is_none();
                assert_eq!(taken, wake == Ok(Wake::Granted(0)), "a sender was misled about its value");
                if !taken {
                    return wake.map(drop);
                }
            }
        }
        self.world().journal.sent[channel].push(value);
        Ok(())
    }

    fn receive(&self, channels: &[usize]) -> Outcome {
        loop {
            // A select that lost one channel to a close queues again for the others, as a newcomer.
            let ticket = self.ticket();
            let mut open = Vec::new();
            for &channel in channels {
                let world = &mut *self.world();
                match world.channels[channel].try_receive(&mut world.core) {
                    Received::Value(value) => {
                        world.journal.received[channel].push((ticket, value));
                        return Ok(());
                    }
                    Received::Empty => open.push((world.channels[channel].receivers, channel as u32)),
                    Received::Closed => {}
                }
            }
            if open.is_empty() {
                return Ok(());
            }
            if let Wake::Granted(channel) = self.wait(Reason::Select, None, &open)? {
                let mut world = self.world();
                let value = world.core.mail(self.id).take().expect("a granted receiver has a value");
                world.journal.received[channel as usize].push((ticket, value));
                return Ok(());
            }
        }
    }

    fn await_task(&self, task: usize, limit: Option<Nanos>) -> Outcome {
        let task = task % self.world().tasks.len();
        if self.world().tasks[task].ending.is_none() {
            let (id, awaiters) = {
                let record = &self.world().tasks[task];
                (record.id, record.awaiters)
            };
            let wake = self.wait(Reason::Task(id), limit, &[(awaiters, 0)])?;
            assert!(wake == Wake::TimedOut || self.world().tasks[task].ending.is_some(), "woken before the end");
        }
        Ok(())
    }

    fn with_permit(&self, semaphore: usize, body: &[Op]) -> Outcome {
        let waiters = self.world().semaphores[semaphore].waiters;
        if self.world().semaphores[semaphore].try_acquire() {
            assert!(self.world().core.is_empty(waiters), "a newcomer overtook a waiter");
        } else {
            assert_eq!(self.wait(Reason::Semaphore(0), None, &[(waiters, 0)])?, Wake::Granted(0));
        }
        self.world().holders[semaphore] += 1;
        assert!(self.world().holders[semaphore] <= SEMAPHORE_PERMITS[semaphore], "a permit was doubled");

        let outcome = self.block(body);
        let world = &mut *self.world();
        world.holders[semaphore] -= 1;
        world.journal.permits_used += 1;
        assert!(world.semaphores[semaphore].release(&mut world.core));
        outcome
    }

    /// Runs `body` in a frame, and adds whether that frame's own cancellation was thrown.
    fn within(&self, frame: FrameId, region: Region, body: impl FnOnce() -> Outcome) -> (Outcome, bool) {
        self.world().tasks[self.task].regions.push(region);
        let outcome = body();
        let mut world = self.world();
        let cancelled_at = world.tasks[self.task].regions.pop().and_then(|region| region.cancelled_at);
        let thrown = world.core.pop_frame(frame);
        assert!(!thrown || cancelled_at.is_some_and(|at| at <= world.now), "a frame claimed another's cancellation");
        (outcome, thrown)
    }

    fn shield(&self, body: impl FnOnce() -> Outcome) -> Outcome {
        let frame = self.world().core.push_shield(self.id);
        self.within(frame, Region { shield: true, cancelled_at: None }, body).0
    }

    fn timeout(&self, span: Nanos, body: &[Op]) -> Outcome {
        let deadline = Some(self.world().now + span);
        let frame = self.world().core.push_frame(self.id, deadline);
        match self.within(frame, Region { shield: false, cancelled_at: deadline }, || self.block(body)) {
            (Ok(()) | Err(Stop::Cancelled), true) => {
                self.world().journal.timeouts.push(span);
                Ok(())
            }
            (outcome, _) => outcome,
        }
    }

    fn scope(&self, kind: GroupKind, children: &[Block], body: &[Op]) -> Outcome {
        let (scope, group, frame) = self.open_scope(kind);
        group.set_frame(Some(frame));
        for child in children {
            world::spawn(&self.shared, child.clone(), Some(scope));
        }
        let mut is_body_done = false;
        let cancelled_at = self.world().scopes[scope].deadline;
        let (outcome, thrown) = self.within(frame, Region { shield: false, cancelled_at }, || {
            self.block(body)?;
            is_body_done = true;
            self.join(&group)
        });
        group.set_frame(None);
        let result = self.reach_verdict(scope, outcome, thrown, is_body_done);

        let world = &mut *self.world();
        let orphans = world.tasks.iter().filter(|task| task.scope == Some(scope) && task.ending.is_none()).count();
        assert!(orphans == 0 || world.unwinding, "a child outlived its scope");
        group.close(&mut world.core);
        while let Some((_, child)) = group.pop_finished() {
            let (_, ending) = world.tasks[child].ending.expect("only finished children are queued");
            if ending != result {
                world.report(ending);
            }
        }
        result
    }

    fn open_scope(&self, kind: GroupKind) -> (usize, Rc<Children>, FrameId) {
        let world = &mut *self.world();
        let deadline = kind.timeout.map(|span| world.now + span);
        let group = Rc::new(Group::new(kind.decided_by, std::array::from_fn(|_| world.core.create_list())));
        world.scopes.push(ScopeRecord {
            owner: self.task,
            depth: world.tasks[self.task].regions.len(),
            kind,
            deadline,
            group: Rc::clone(&group),
            decider: None,
            is_judged: false,
        });
        (world.scopes.len() - 1, group, world.core.push_frame(self.id, deadline))
    }

    /// Follows the group's ruling, once it is checked against the books.
    fn reach_verdict(&self, scope: usize, outcome: Outcome, thrown: bool, is_body_done: bool) -> Outcome {
        let ScopeRecord { group, decider, deadline, kind, .. } = self.world().scopes[scope].clone();
        self.world().scopes[scope].is_judged = true;
        if outcome == Err(Stop::Unwound) {
            return outcome;
        }
        let is_own_error = outcome.is_err() && !(thrown && outcome == Err(Stop::Cancelled));
        let is_overruled = end_of(outcome) == End::Failed && decider.is_some() && kind.decided_by == DecidedBy::Failure;
        let ruling = group.judge(end_of(outcome), thrown, is_body_done);
        assert_eq!(matches!(ruling, Ruling::Rethrow), is_own_error && !is_overruled, "the wrong error goes on");
        assert_eq!(matches!(ruling, Ruling::Overruled(_)), is_overruled, "the first failure must win");
        let result = match ruling {
            Ruling::Rethrow => outcome,
            Ruling::Overruled(child) | Ruling::Return(Verdict::Decided(child)) => {
                assert_eq!(Some(child), decider, "the wrong child decided");
                let (_, ending) = self.world().tasks[child].ending.expect("a decider has finished");
                // A child's cancellation is an error like any other here, and no cancellation of this task.
                if ending == Err(Stop::Cancelled) { Ok(()) } else { ending }
            }
            Ruling::Return(Verdict::TimedOut(_)) => {
                assert!(decider.is_none() && deadline.is_some_and(|at| at <= self.world().now), "timed out early");
                Ok(())
            }
            Ruling::Return(Verdict::Completed) => {
                assert!(decider.is_none() && is_body_done && group.running() == 0, "completed with work left");
                Ok(())
            }
        };
        if is_overruled {
            self.world().report(outcome);
        }
        self.world().note_children_cancelled(scope);
        group.begin_drain(&mut self.world().core);
        if let Err(stop) = self.shield(|| self.join(&group)) {
            self.world().report(if is_overruled { Ok(()) } else { outcome });
            return Err(stop);
        }
        result
    }

    fn join(&self, group: &Children) -> Outcome {
        while !group.is_empty(&self.world().core) {
            self.wait(Reason::Children(group.members), None, &[(group.joiners, 0)])?;
        }
        Ok(())
    }
}

pub fn end_of(outcome: Outcome) -> End {
    match outcome {
        Ok(()) => End::Succeeded,
        Err(Stop::Failed(_)) => End::Failed,
        Err(Stop::Cancelled | Stop::Unwound) => End::Cancelled,
    }
}
