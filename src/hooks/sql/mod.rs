//! What the SQL clients have in common: each task's own outcome and session, and what a stopped task leaves behind.
#![forbid(unsafe_code)]

mod changes;
pub mod effects;
mod history;
pub mod insert_ids;
mod link;
mod locks;
mod own;
mod shared;
pub mod statements;
mod tokens;

use std::rc::Rc;

pub use history::{
    Role, carried_outcome, end_set_up, free, is_setting_up, kept_outcome, note_connect, take,
    transaction_without_waiting,
};
pub use link::{Link, Loss, make_way_for_rollback};
pub use locks::Parameters;
pub use own::Own;
pub use shared::{ensure_rows_are_own, has_others_rows, note_binding, note_rows_gone};
pub use tokens::Dialect;

use super::{
    client::{self, Client},
    gate::{Gate, Turn},
    leftovers::{self, Leftover},
};
use crate::{
    runtime::{Runtime, connections::Transaction},
    sched::{Key, Kind, Step},
    zend::{Call, Result, Value, intercept::Original, persistent, unwind},
};

pub trait SqlClient: Client {
    /// What the client shows of the connection's last statement.
    type Outcome: 'static;

    /// `None` for a server whose session is not followed.
    fn dialect(subject: &Value) -> Option<Dialect>;
    fn link(subject: &Value) -> Option<Rc<dyn Link>>;
    /// As [`Link::owes_reply`], but cheap enough for every call.
    fn owes_reply(subject: &Value) -> bool;

    /// Whether [`Client::is_engaged`] can tell, from this object.
    fn shows_session(_subject: &Value) -> bool {
        true
    }

    fn bound_parameters(_statement: &Value) -> Parameters {
        Parameters::new()
    }

    /// `carried` is the same task's earlier outcome, if what could not be put back of that still holds.
    fn read_outcome(subject: &Value, carried: Option<&Self::Outcome>) -> Option<Self::Outcome>;

    /// Puts back as much as it can.
    fn restore_outcome(_subject: &Value, _outcome: &Self::Outcome) {}

    /// Whether a request that succeeds replaces the rest too.
    const CLEARS_ERRORS: bool = true;

    /// Whether the client has a call for an id that the session keeps.
    fn can_fetch_insert_id(_subject: &Value) -> bool {
        false
    }

    /// Runs inside a gate. It may wait.
    fn fetch_insert_id(_subject: &Value) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// Asked right after an insert.
    fn may_have_new_insert_id(_subject: &Value, _has_succeeded: bool) -> bool {
        true
    }

    /// A statement's connection object, where the client has one.
    fn owner(subject: &Value) -> Value {
        subject.clone()
    }

    /// Tells that object that we have turned autocommit back on.
    fn note_autocommit(_owner: &Value) {}

    /// What a [`Role::Discard`] call returns when there is nothing to do.
    fn result_of_discard(_call: &Call) -> Value {
        true.into()
    }
}

/// For [`Client::transaction`].
pub fn transaction<C: SqlClient>(subject: &Value) -> Option<Rc<dyn Transaction>> {
    Some(Rc::new(link::Engagement::new(C::link(subject)?, C::connection(subject)?)))
}

/// For [`Client::before_free`]. Freeing a statement can wipe the outcome that the connection shows.
#[inline]
pub fn before_free<C: SqlClient>(runtime: &Runtime, object: &Value) {
    shared::forget(object);
    let me = runtime.connections().caller();
    if let Some(key) = C::connection(object)
        && !history::shows_outcome_of(runtime, key, me)
        && runtime.connections().anothers(key).is_none()
        && !unwind::is_bailing()
    {
        history::show_own_outcome::<C>(runtime, object, key);
    }
}

/// For a call that takes no turn, and yet wipes part of the connection's outcome.
pub fn put_others_outcome_aside<C: SqlClient>(runtime: &Runtime, subject: &Value, key: Key) {
    if !runtime.connections().is_in_others_call(key) {
        history::show_own_outcome::<C>(runtime, subject, key);
    }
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
    let is_request = step == Step::Request || gate.role.runs_sql();
    if is_request && history::has_carried() && (C::CLEARS_ERRORS || has_failed(&result, original)) {
        C::connection(subject).inspect(|&key| history::drop_carried(gate.runtime, key));
    }
    if leftovers::has_any() || (is_request && C::owes_reply(subject)) {
        follow_reply::<C>(gate, subject, is_request);
    }
    if let Some(turn) =
        turn.filter(|turn| gate.runtime.connections().has_lesser_ties(turn.id) && C::shows_session(subject))
    {
        changes::Changer { runtime: gate.runtime, subject, key: turn.key }.expire::<C>(gate.role.runs_sql());
    }
    result
}

fn has_failed(result: &Result<()>, original: &Original) -> bool {
    result.is_err() || original.result().as_bool() == Some(false)
}

#[inline(never)]
fn follow_reply<C: SqlClient>(gate: &Gate, subject: &Value, is_request: bool) {
    let (Some(key), is_owed) = (C::connection(subject), C::owes_reply(subject)) else { return };
    let connections = gate.runtime.connections();
    connections.own(key).inspect(|&id| connections.review_reply(id));
    if is_request || !is_owed {
        leftovers::remove_all(key, |leftover| *leftover == Leftover::Reply);
    }
    // After a fatal error inside the client, nothing is known of its state.
    if is_request && is_owed && !unwind::is_bailing() {
        let Some(link) = C::link(subject) else { return };
        if let Some(id) = connections.own(key).filter(|_| gate.has_hooks) {
            connections.engage(id, Some(Rc::new(link::Reply(link.clone(), key))));
        }
        let is_in_others_transaction = !connections.own(key).is_some_and(|id| connections.has_transaction(id));
        let undo = move |turn: &_| link::skip_reply(&*link, is_in_others_transaction, turn);
        leftovers::add(gate.runtime, key, Leftover::Reply, undo);
    }
}

/// For a connect: a kept connection is checked with a query, and the second of two new ones would close the first.
pub fn take_persistent(gate: &mut Gate, id: &[u8]) -> Result<Option<Turn>> {
    gate.take(Kind::Connecting.named(id), Step::Brief)?;
    gate.take_current(|| persistent::address(id).map(|address| Kind::Connection.at(address)), Step::Request)
}
