//! Waiting for signals.

use super::{Interest, Runtime, errors, io};
use crate::{
    reactor::{
        Identity,
        descriptor::READABLE,
        signals::{self, Subscription},
    },
    sched::Reason,
    zend::{Result, request},
};

/// Gives the first of `wanted` that arrives.
pub fn wait(runtime: &Runtime, wanted: &[i32]) -> Result<i32> {
    runtime.ensure_can_park()?;
    let failed = |error| errors::system("wait for a signal", &error);
    let fd = signals::eventfd().map_err(failed)?;
    let subscribe = |&signal: &i32| Subscription::new(signal, request::has_signal_handler).map_err(failed);
    let subscriptions = wanted.iter().map(subscribe).collect::<Result<Vec<_>>>()?;
    loop {
        if signals::drain(fd) {
            let state = &mut *runtime.state();
            state.reactor.nudge(&mut state.core, fd);
        }
        if let Some(signal) = subscriptions.iter().find_map(Subscription::arrived) {
            return Ok(signal);
        }
        io::wait_descriptors(
            runtime,
            Reason::Signal,
            &[Interest { fd, identity: Identity::Unknown, events: READABLE }],
            None,
            &[],
        )?;
    }
}
