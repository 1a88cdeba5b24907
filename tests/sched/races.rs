//! A wake-up and a cancellation that reach a waiter in one tick, in both orders. The waiter is task 0.

use crate::{
    program::{Block, Op, Program, SCOPE},
    stand_in::Stop,
    world::{World, run},
};

const UNBUFFERED: usize = 0;
const BUFFERED: usize = 1;
const MUTEX: usize = 0;

/// The waiter ends at time 5, cancelled exactly once: by `wait` itself or by the long sleep after it.
fn race(wait: Block, others: &[Block]) -> World {
    let tasks = [vec![[wait, vec![Op::Sleep(100)]].concat()], others.to_vec()].concat();
    let world = run(&Program { tasks, grace: 10, shuffle: None });
    assert_eq!(world.tasks[0].ending, Some((5, Err(Stop::Cancelled))));
    assert_eq!(world.journal.cancellations, [(0, 5)]);
    world
}

fn wake_then_cancel(wake: Op) -> Block {
    vec![Op::Sleep(5), wake, Op::Cancel(0)]
}

fn cancel_then_wake(wake: Op) -> Block {
    vec![Op::Sleep(5), Op::Cancel(0), wake]
}

#[test]
fn a_receiver_keeps_a_value_granted_before_the_cancellation() {
    for channels in [vec![BUFFERED], vec![UNBUFFERED, BUFFERED]] {
        let world = race(vec![Op::Receive(channels)], &[wake_then_cancel(Op::Send(BUFFERED))]);
        assert_eq!((world.journal.received[BUFFERED].len(), world.channels[BUFFERED].buffered().len()), (1, 0));
    }
}

#[test]
fn a_cancelled_receiver_leaves_the_value_to_others() {
    for channels in [vec![BUFFERED], vec![UNBUFFERED, BUFFERED]] {
        let world = race(vec![Op::Receive(channels)], &[cancel_then_wake(Op::Send(BUFFERED))]);
        assert_eq!((world.journal.received[BUFFERED].len(), world.channels[BUFFERED].buffered().len()), (0, 1));
    }
}

#[test]
fn a_send_that_was_taken_before_the_cancellation_succeeds() {
    let world = race(vec![Op::Send(UNBUFFERED)], &[wake_then_cancel(Op::Receive(vec![UNBUFFERED]))]);
    assert_eq!((world.journal.sent[UNBUFFERED].len(), world.journal.received[UNBUFFERED].len()), (1, 1));
}

#[test]
fn a_cancelled_send_delivers_nothing() {
    let world = race(vec![Op::Send(UNBUFFERED)], &[cancel_then_wake(Op::Receive(vec![UNBUFFERED]))]);
    assert_eq!((world.journal.sent[UNBUFFERED].len(), world.journal.received[UNBUFFERED].len()), (0, 0));
    assert_eq!(world.journal.stuck, [1]);
}

#[test]
fn a_permit_reaches_the_next_waiter_whether_or_not_the_cancelled_one_used_it() {
    let queue = |delay| vec![Op::Sleep(delay), Op::WithPermit(MUTEX, vec![])];
    let release_then_cancel = vec![Op::WithPermit(MUTEX, vec![Op::Sleep(5)]), Op::Cancel(0)];
    let cancel_then_release = vec![Op::WithPermit(MUTEX, vec![Op::Sleep(5), Op::Cancel(0)])];
    for (holder, uses) in [(release_then_cancel, 3), (cancel_then_release, 2)] {
        let world = race(queue(1), &[holder, queue(2)]);
        assert_eq!(world.journal.permits_used, uses);
        assert_eq!(world.tasks[2].ending, Some((5, Ok(()))));
    }
}

#[test]
fn a_close_does_not_hide_the_cancellation() {
    for wait in [Op::Send(UNBUFFERED), Op::Receive(vec![UNBUFFERED]), Op::Receive(vec![UNBUFFERED, BUFFERED])] {
        race(vec![wait.clone()], &[wake_then_cancel(Op::Close(UNBUFFERED))]);
        race(vec![wait], &[cancel_then_wake(Op::Close(UNBUFFERED))]);
    }
}

#[test]
fn a_timer_does_not_hide_the_cancellation() {
    let before_it_fires = vec![Op::Sleep(2), Op::Compute(3), Op::Cancel(0)];
    let after_it_fired = vec![Op::Sleep(5), Op::Cancel(0)];
    for canceller in [before_it_fires, after_it_fired] {
        for wait in [Op::Sleep(4), Op::Await(0, Some(4)), Op::Timeout(4, vec![Op::Yield, Op::Await(0, None)])] {
            let tasks = vec![vec![Op::Sleep(1), wait, Op::Sleep(100)], canceller.clone()];
            let world = run(&Program { tasks, grace: 10, shuffle: None });
            assert_eq!(world.tasks[0].ending, Some((5, Err(Stop::Cancelled))));
        }
    }
}

#[test]
fn the_end_of_an_awaited_task_does_not_hide_the_cancellation() {
    let (ends, cancels) = (vec![Op::Sleep(5)], vec![Op::Sleep(5), Op::Cancel(0)]);
    race(vec![Op::Await(1, None)], &[ends.clone(), cancels.clone()]);
    race(vec![Op::Await(2, None)], &[cancels, ends]);
}

#[test]
fn the_end_of_a_scope_does_not_hide_the_cancellation() {
    let scope = |child| vec![Op::Scope { kind: SCOPE, children: vec![child], body: vec![] }];
    race(scope(vec![Op::Sleep(5)]), &[vec![Op::Sleep(5), Op::Yield, Op::Cancel(0)]]);
    race(scope(vec![Op::Sleep(5), Op::Cancel(0)]), &[]);
}

#[test]
fn a_timeout_that_is_cleaning_up_does_not_claim_the_cancellation() {
    let body = vec![Op::Finally { body: vec![Op::Sleep(100)], clean_up: vec![Op::Sleep(100)] }];
    let tasks = vec![vec![Op::Timeout(1, body)], vec![Op::Sleep(5), Op::Cancel(0)]];
    let world = run(&Program { tasks, grace: 10, shuffle: None });
    assert_eq!(world.tasks[0].ending, Some((5, Err(Stop::Cancelled))));
}
