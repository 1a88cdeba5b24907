//! What holds at the end of any program. The loop and the stand-ins assert what must hold on the way.

use proptest::{collection::vec, prelude::*};

use crate::{
    program::{Op, Program, SEMAPHORE_PERMITS, programs},
    world::{World, run},
};

fn assert_nothing_is_left(world: &World) {
    let core = &world.core;
    assert_eq!([core.task_count(), core.ready_count(), core.timer_count(), core.link_count()], [0; 4]);
}

fn assert_values_arrive_once_and_in_order(world: &mut World) {
    for ((sent, received), channel) in
        world.journal.sent.iter_mut().zip(&mut world.journal.received).zip(&world.channels)
    {
        sent.sort_unstable();
        received.sort_unstable();
        let arrived: Vec<_> = received.iter().map(|&(_, value)| value).chain(channel.buffered().copied()).collect();
        assert_eq!(&arrived, sent);
    }
}

fn assert_every_permit_is_back(world: &mut World) {
    for (semaphore, permits) in world.semaphores.iter().zip(SEMAPHORE_PERMITS) {
        assert!(!semaphore.release(&mut world.core), "a permit was lost");
        assert_eq!((0..=permits).filter(|_| semaphore.try_acquire()).count(), permits);
    }
}

fn assert_every_failure_is_reported_once(world: &mut World) {
    world.journal.failures_reported.sort_unstable();
    assert_eq!(world.journal.failures_reported, (1..=world.journal.failures).collect::<Vec<_>>());
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_task_value_permit_or_failure_is_lost(program in programs()) {
        let mut world = run(&program);
        assert_nothing_is_left(&world);
        assert_values_arrive_once_and_in_order(&mut world);
        assert_every_permit_is_back(&mut world);
        assert_every_failure_is_reported_once(&mut world);
    }

    #[test]
    fn a_seed_replays_the_same_run(program in programs(), seed: u64) {
        let program = Program { shuffle: Some(seed), ..program };
        prop_assert_eq!(run(&program).journal, run(&program).journal);
    }

    #[test]
    fn a_seed_changes_the_order(seed: u64) {
        let turns = |shuffle| run(&Program { tasks: vec![vec![Op::Yield]; 16], grace: 0, shuffle }).journal.turns;
        prop_assert_ne!(turns(Some(seed)), turns(None));
    }

    #[test]
    fn the_earliest_of_nested_timeouts_reports(spans in vec(0..6u64, 1..6), busy in 0..8u64) {
        let innermost = vec![Op::Compute(busy), Op::Sleep(100)];
        let nested = spans.iter().fold(innermost, |body, &span| vec![Op::Timeout(span, body)]);
        let world = run(&Program { tasks: vec![nested], grace: 10, shuffle: None });

        let earliest = *spans.iter().min().expect("there is a span");
        prop_assert_eq!(world.journal.timeouts, [earliest]);
        prop_assert_eq!(world.tasks[0].ending, Some((earliest.max(busy), Ok(()))));
    }

    #[test]
    fn a_later_inner_deadline_spares_the_clean_up(outer in 0..5u64, later in 1..5u64, clean_up in 0..10u64) {
        let body = vec![Op::Finally { body: vec![Op::Sleep(100)], clean_up: vec![Op::Sleep(clean_up)] }];
        let nested = vec![Op::Timeout(outer, vec![Op::Timeout(outer + later, body)])];
        let world = run(&Program { tasks: vec![nested], grace: 10, shuffle: None });

        prop_assert_eq!(world.journal.timeouts, [outer]);
        prop_assert_eq!(world.tasks[0].ending, Some((outer + clean_up, Ok(()))));
    }

    #[test]
    fn swallowing_a_cancellation_buys_only_the_grace_period(grace in 1..20u64, naps in vec(1..6u64, 21..30)) {
        let stubborn = naps.iter().map(|&nap| Op::Swallow(vec![Op::Sleep(nap)])).collect();
        let tasks = vec![stubborn, vec![Op::Cancel(0), Op::Sleep(1), Op::Cancel(0)]];
        let world = run(&Program { tasks, grace, shuffle: None });

        let (first, later) = world.journal.cancellations.split_first().expect("the task was cancelled");
        prop_assert_eq!(*first, (0, 0));
        prop_assert!(later.iter().all(|&thrown| thrown == (0, grace)), "thrown again within the grace: {later:?}");
        prop_assert_eq!(world.tasks[0].ending, Some((grace, Ok(()))));
    }

    #[test]
    fn a_shield_defers_cancellation_to_the_next_wait(shielded in 1..10u64, cancel_at in 0..10u64) {
        let victim = vec![Op::Shield(vec![Op::Sleep(shielded)]), Op::Sleep(100)];
        let tasks = vec![victim, vec![Op::Sleep(cancel_at), Op::Cancel(0)]];
        let world = run(&Program { tasks, grace: 0, shuffle: None });
        prop_assert_eq!(world.journal.cancellations, [(0, shielded.max(cancel_at))]);
    }
}
