//! What the SQL clients have in common: insert ids, persistent connections, and what a stopped task leaves behind.
#![forbid(unsafe_code)]

#[allow(dead_code, reason = "its users are to come")]
pub mod effects;
mod link;
mod locks;
pub mod statements;
mod tokens;

use std::rc::Rc;

pub use link::{Link, Loss};
pub use locks::Parameters;
use rustc_hash::FxHashSet;
pub use tokens::Dialect;

use super::{
    client::{self, Client},
    gate::{Gate, Turn},
    leftovers::{self, Leftover},
};
use crate::{
    runtime::{connections::Transaction, errors},
    sched::{Key, Kind, Step, TaskId},
    zend::{Call, Result, Value, intercept::Original, persistent, unwind},
};

pub trait SqlClient: Client {
    /// `None` for a server whose locks are not followed.
    fn dialect(subject: &Value) -> Option<Dialect>;
    fn link(subject: &Value) -> Option<Rc<dyn Link>>;
    /// As [`Link::owes_reply`], but cheap enough for every call.
    fn owes_reply(subject: &Value) -> bool;

    fn bound_parameters(_statement: &Value) -> Parameters {
        Parameters::new()
    }
}

/// For [`Client::transaction`].
pub fn transaction<C: SqlClient>(subject: &Value) -> Option<Rc<dyn Transaction>> {
    Some(Rc::new(link::Engagement(C::link(subject)?, C::connection(subject)?)))
}

/// For [`Client::after_cancel`].
pub fn explain_cut<C: SqlClient>(subject: &Value) {
    C::link(subject).inspect(|link| link.explain(Loss::of_cut_call()));
}

/// [`client::pass`], which also notes a reply that the call leaves unread.
#[inline]
pub fn pass<C: SqlClient>(
    gate: &mut Gate,
    subject: &Value,
    turn: Option<Turn>,
    step: Step,
    original: &Original,
) -> Result<()> {
    let result = client::pass::<C>(gate, subject, turn, || original.call());
    if leftovers::has_any() || (step == Step::Request && C::owes_reply(subject)) {
        follow_reply::<C>(gate, subject, step);
    }
    result
}

#[inline(never)]
fn follow_reply<C: SqlClient>(gate: &Gate, subject: &Value, step: Step) {
    let (Some(key), is_owed) = (C::connection(subject), C::owes_reply(subject)) else { return };
    if step == Step::Request || !is_owed {
        leftovers::remove_all(key, |leftover| *leftover == Leftover::Reply);
    }
    // After a fatal error inside the client, nothing is known of its state.
    if step == Step::Request && is_owed && !unwind::is_bailing() {
        let Some(link) = C::link(subject) else { return };
        let connections = gate.runtime.connections();
        let is_in_others_transaction = !connections.own(key).is_some_and(|id| connections.has_transaction(id));
        let undo = move |turn: &_| link::skip_reply(&*link, is_in_others_transaction, turn);
        leftovers::add(gate.runtime, key, Leftover::Reply, undo);
    }
}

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
