//! `mysqli_poll()`. It waits before the call and not inside it, where mysqlnd would hold pointers to the links.

use super::ffi;
use crate::{
    hooks::{gate::Gate, query_cancel::Cancellable},
    reactor::{
        Identity,
        descriptor::{self, READABLE, URGENT},
    },
    runtime::{
        Interest, blocking,
        budget::{self, Cost, Turns},
        errors, io, span,
    },
    sched::{Nanos, Reason, Wake},
    zend::{Call, Result, Value, intercept::Original},
};

/// What the call would wait for. `None` if PHP will refuse its arguments.
fn interests(call: &Call) -> Option<Vec<Interest>> {
    let mut interests = Vec::<Interest>::new();
    for (argument, events) in [(0, READABLE), (1, URGENT)].into_iter().filter(|&(at, _)| !call.value(at).is_null()) {
        for (_, link) in call.value(argument).entries()? {
            let connection = ffi::connection(&link).filter(|_| ffi::LINK.is_class_of(&link))?;
            let Some(fd) = connection.socket().filter(|_| events == URGENT || ffi::owes_reply(&link)) else { continue };
            match interests.iter_mut().find(|known| known.fd == fd) {
                Some(known) => known.events |= events,
                None => interests.push(Interest { fd, identity: Identity::Unknown, events }),
            }
        }
    }
    Some(interests)
}

fn wait(gate: &Gate, call: &Call, span: Option<Nanos>) -> Result<()> {
    let runtime = gate.runtime;
    if budget::spend(runtime, Cost::SystemCall) {
        budget::give_way(runtime, Turns::Release)?;
    }
    let (deadline, mut watched) = (runtime.deadline(span), interests(call).unwrap_or_default());
    while span != Some(0) && !watched.is_empty() {
        let mut requests: Vec<_> = watched.iter().map(|it| descriptor::request(it.fd, it.events)).collect();
        descriptor::look(&mut requests).map_err(errors::cannot_poll)?;
        let wait = || io::wait_descriptors(runtime, Reason::Descriptors, &watched, deadline, &[]);
        if requests.iter().any(|request| request.revents != 0) || blocking::unasked(runtime, wait)? == Wake::TimedOut {
            break;
        }
        watched = interests(call).ok_or_else(|| errors::closed("Another task closed a connection during this call"))?;
    }
    Ok(())
}

pub fn poll(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    if gate.has_hooks
        && gate.runtime.handles_waits()
        && (4..=5).contains(&call.count())
        && let (seconds @ 0.., microseconds @ 0..) = (call.int(3)?, call.or(4, Call::int, 0)?)
    {
        wait(gate, call, span(seconds as f64 + microseconds as f64 / 1e6))?;
        (3..call.count()).for_each(|argument| original.replace_argument(argument, Value::from(0_i64)));
    }
    original.call()
}
