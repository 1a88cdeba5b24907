//! The gates of the calls that run SQL, which follow the session locks in it.

use std::{cell::RefCell, marker::PhantomData};

use rustc_hash::FxHashMap;

use super::{
    SqlClient,
    locks::{self, Parameters},
};
use crate::{
    hooks::{client, gate::Gate},
    sched::{Key, Step},
    zend::{
        Call, Result, Value,
        intercept::{Interceptor, Original},
    },
};

/// Names that are never used again would otherwise pile up.
const MOST_PREPARED: usize = 4096;

thread_local! {
    /// The prepared statements that may have to do with locks. Those of a persistent connection outlive the request.
    static PREPARED: RefCell<FxHashMap<Key, Vec<u8>>> = RefCell::default();
}

/// The call's string arguments.
#[inline]
pub fn texts(call: &Call) -> impl Iterator<Item = Value> {
    call.values().filter(|argument| argument.as_bytes().is_some())
}

/// Runs a call that sends `sql`.
#[inline]
pub fn run<C: SqlClient>(
    gate: &mut Gate,
    call: &Call,
    original: &Original,
    sql: &[u8],
    send: impl FnOnce(&mut Gate) -> Result<()>,
) -> Result<()> {
    let changes = if locks::may_be_in(sql) { changes::<C>(call, sql) } else { Vec::new() };
    let result = client::around::<C>(gate, original, send);
    if !changes.is_empty() {
        record::<C>(gate, call, changes, result.is_ok() && original.result().as_bool() != Some(false));
    }
    result
}

#[cold]
fn changes<C: SqlClient>(call: &Call, sql: &[u8]) -> Vec<locks::Change> {
    let subject = C::subject(call);
    let given = call.values().find_map(|argument| Some(argument.entries()?.collect::<Parameters>()));
    let parameters = given.unwrap_or_else(|| C::bound_parameters(&subject));
    C::dialect(&subject).map_or_else(Vec::new, |dialect| locks::changes(sql, dialect, &parameters))
}

#[cold]
fn record<C: SqlClient>(gate: &Gate, call: &Call, mut changes: Vec<locks::Change>, has_succeeded: bool) {
    let subject = C::subject(call);
    let Some((key, link)) = C::connection(&subject).zip(C::link(&subject)) else { return };
    if !has_succeeded {
        // It may have taken its locks all the same, unless it never got its turn.
        let was_sent = gate.runtime.connections().own(key).is_some();
        changes.retain(|change| was_sent && matches!(change, locks::Change::Take(..)));
    }
    changes.into_iter().for_each(|change| locks::record(gate.runtime, key, &link, change));
}

/// The gate of a call whose first string is SQL.
pub fn query<C: SqlClient>(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let sql = texts(call).next().unwrap_or_default();
    run::<C>(gate, call, original, sql.as_bytes().unwrap_or_default(), |gate| {
        C::call(gate, Step::Request, call, original)
    })
}

/// A client that does not keep the text of its prepared statements.
pub trait Prepares: SqlClient {
    /// Names the statement that a call prepares or executes. `result` is null for the latter.
    fn statement(call: &Call, result: &Value) -> Option<Key>;
}

/// The gate of a call that executes a prepared statement.
pub fn execute<C: Prepares>(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let find = |all: &FxHashMap<_, Vec<u8>>| all.get(&C::statement(call, &Value::NULL)?).cloned();
    let sql = PREPARED.with_borrow(|all| if all.is_empty() { None } else { find(all) }).unwrap_or_default();
    run::<C>(gate, call, original, &sql, |gate| C::call(gate, Step::Request, call, original))
}

/// The gate of a call that prepares its last string. A statement may be prepared before there are tasks.
pub struct Prepare<C>(pub PhantomData<C>);

fn sql_with_locks(call: &Call) -> Option<Value> {
    texts(call).last().filter(|sql| sql.as_bytes().is_some_and(locks::may_be_in))
}

impl<C: Prepares> Interceptor for Prepare<C> {
    #[inline]
    fn is_active(&self, call: &Call) -> bool {
        Gate::is_needed() || sql_with_locks(call).is_some() || PREPARED.with_borrow(|all| !all.is_empty())
    }

    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        if Gate::is_needed() {
            client::around::<C>(&mut Gate::enter()?, original, |gate| C::call(gate, Step::Request, call, original))?;
        } else {
            original.call()?;
        }
        let sql = sql_with_locks(call);
        PREPARED.with_borrow_mut(|all| {
            if all.len() == MOST_PREPARED {
                all.clear();
            }
            match (C::statement(call, &original.result()), sql.as_ref().and_then(Value::as_bytes)) {
                (Some(statement), Some(sql)) => _ = all.insert(statement, sql.into()),
                (Some(statement), None) => _ = all.remove(&statement),
                (None, _) => {}
            }
        });
        Ok(())
    }
}
