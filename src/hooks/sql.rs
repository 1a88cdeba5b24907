//! What the SQL clients have in common: insert ids that the next request replaces, and persistent connections.
#![forbid(unsafe_code)]

use rustc_hash::FxHashSet;

use super::{
    client::{self, Client},
    gate::{Gate, Turn},
};
use crate::{
    runtime::errors,
    sched::{Key, Kind, Step, TaskId},
    zend::{Call, Result, Value, intercept::Original, persistent},
};

/// The task that made a connection's last request, and those whose last request on it came earlier.
#[derive(Default)]
struct Requesters {
    last: TaskId,
    overtaken: FxHashSet<TaskId>,
}

fn record_request(gate: &Gate, key: Key) {
    let (me, connections) = (gate.runtime.current_id(), gate.runtime.connections());
    let full = connections.with_session(key, |Requesters { last, overtaken }| {
        if *last == me {
            return None;
        }
        overtaken.remove(&me);
        overtaken.insert(std::mem::replace(last, me));
        (overtaken.len() == overtaken.capacity()).then(|| std::mem::take(overtaken))
    });
    if let Some(mut overtaken) = full {
        gate.runtime.with_core(|core| overtaken.retain(|&task| core.state(task).is_some()));
        overtaken.reserve(overtaken.len() + 8);
        connections.with_session(key, |requesters: &mut Requesters| requesters.overtaken = overtaken);
    }
}

/// [`client::take`], which also notes who made the connection's last request.
#[inline]
pub fn take<C: Client>(gate: &mut Gate, subject: &Value, step: Step) -> Result<Option<Turn>> {
    let turn = client::take::<C>(gate, subject, step)?;
    if step == Step::Request {
        turn.map(|turn| turn.key).or_else(|| C::connection(subject)).inspect(|&key| record_request(gate, key));
    }
    Ok(turn)
}

/// The gate of a call whose answer the next request on the connection replaces.
pub fn insert_id<C: Client>(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let (me, connections) = (gate.runtime.current_id(), gate.runtime.connections());
    let is_overtaken =
        |turn: Turn| connections.with_session(turn.key, |it: &mut Requesters| it.overtaken.contains(&me));
    if client::take::<C>(gate, &C::subject(call), Step::Fetch)?.filter(|_| gate.has_hooks).is_some_and(is_overtaken) {
        return Err(errors::misuse(
            "The insert id is lost, because another task used the connection while this one waited. Ask for it \
             right after the insert, or use a transaction or a Pool",
        ));
    }
    C::call(gate, Step::Fetch, call, original)
}

/// For a connect: a kept connection is checked with a query, and the second of two new ones would close the first.
pub fn take_persistent(gate: &mut Gate, id: &[u8]) -> Result<Option<Turn>> {
    gate.take(Kind::Connecting.named(id), Step::Brief)?;
    gate.take_current(|| persistent::address(id).map(|address| Kind::Connection.at(address)), Step::Request)
}
