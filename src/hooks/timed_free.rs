//! Freeing an object that talks to its server on the way out. That cannot park, but must not outlast a deadline.
#![forbid(unsafe_code)]

use super::{
    active_call::{self, Plan},
    grace::Grace,
};
use crate::{
    reactor::clock::MILLISECOND,
    runtime::Runtime,
    sched::Nanos,
    zend::{error, request, unwind},
};

/// A server that is well gets this long, however near the deadline is.
const LEAST_PATIENCE: Nanos = 250 * MILLISECOND;

/// A connection that `was_cut` may well have a server that is silent, and gets the least time.
pub fn run(runtime: &Runtime, was_cut: bool, free: &mut dyn FnMut()) {
    match limit(runtime, was_cut).filter(|_| !unwind::is_bailing()) {
        Some(grace) => run_within(runtime, grace, free),
        None => active_call::outside_gates(free),
    }
}

/// At the limit the connection is hung up, and nothing is thrown.
pub fn run_within(runtime: &Runtime, grace: Grace, free: &mut dyn FnMut()) {
    let plan = Plan { grace: Some(grace), ..Plan::default() };
    let free_in_time = || {
        let (_, report) = active_call::run(runtime, &[], plan, || unwind::protect(free));
        // Clients ignore a failure here, so only what a callback has thrown counts.
        unwind::take_exception().filter(|_| !report.was_aborted)
    };
    unwind::boundary(|| {
        unwind::aside(|| match request::with_frame(free_in_time)? {
            Some(thrown) => Err(error::throw(thrown)),
            None if unwind::is_bailing() => Err(unwind::Thrown),
            None => Ok(()),
        })
    });
}

fn limit(runtime: &Runtime, was_cut: bool) -> Option<Grace> {
    let left = if was_cut { Some(0) } else { time_left(runtime) };
    Grace::for_clean_up(runtime).or(left.map(|left| Grace::of(left.max(LEAST_PATIENCE))))
}

/// Until the running task's next deadline.
pub fn time_left(runtime: &Runtime) -> Option<Nanos> {
    let me = runtime.current_id();
    let deadline = runtime.with_core(|core| core.state(me).and_then(|_| core.next_frame_deadline(me)));
    deadline.map(|deadline| deadline.saturating_sub(runtime.now()))
}
