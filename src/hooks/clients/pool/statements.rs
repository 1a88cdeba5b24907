//! Statements. One stays on the connection that prepared it while it can, and is otherwise prepared again where its
//! task has to be. It keeps its identity, and what is bound to it.

use super::{
    Api, Connection, HAS_POOLS, Siblings,
    calls::{self, Intent},
    ffi, mysqli,
    pdo::parameters::Variables,
    roles::Role,
};
use crate::{
    hooks::{active_call, gate::Gate, sql},
    runtime::{Runtime, errors},
    sched::{
        Key, Kind, Step, TaskId,
        roster::{MemberId, Need},
    },
    zend::{Call, Result, Value, intercept::Original},
};

/// Whether a task is inside a call of the statement.
pub fn is_in_call(statement: &Value) -> bool {
    !active_call::collect(|call| call.plan.subject.filter(|subject| subject.is_same_object(statement)).map(drop))
        .is_empty()
}

/// A turn from the first bind to the fetches, so that the statement does not move under its user.
#[inline]
fn key_of(statement: &Value) -> Key {
    Kind::Statement.at(statement.as_object().map_or(0, |object| object.addr() as u64))
}

/// Whether the running task has a PDO statement to itself, but the turn of another connection than its present one.
#[inline]
pub fn is_about_to_move(runtime: &Runtime, statement: &Value) -> bool {
    let connections = runtime.connections();
    HAS_POOLS.get()
        && Api::Pdo.key(statement).is_some_and(|key| connections.own(key).is_none())
        && connections.own(key_of(statement)).is_some()
        && !is_in_call(statement)
}

#[inline]
pub fn call(
    pool: &Siblings,
    runtime: &Runtime,
    role: Role,
    statement: &Value,
    call: &Call,
    next: &Original,
) -> Result<()> {
    let (connections, own_key) = (runtime.connections(), key_of(statement));
    let is_settled = |key| connections.is_kept_for_next_call(key) && connections.is_kept_for_next_call(own_key);
    if role == Role::Bind && pool.api.key(statement).is_some_and(is_settled) {
        return next.call();
    }
    let intent = match role {
        Role::PrepareAgain => Intent::default(),
        _ => ffi::with_text(pool.api, statement, |sql| Intent::of(sql, pool.dialect)),
    };
    // Other tasks may assign to them while this one waits.
    let uses_bound = role == Role::Execute && call.values().all(|argument| argument.entries().is_none());
    let variables = (uses_bound && pool.api == Api::Pdo).then(|| Variables::of(statement)).flatten();
    let values = if uses_bound && pool.api == Api::Mysqli { mysqli::ffi::parameters(statement) } else { Vec::new() };
    let (caller, mut gate) = (pool.caller(runtime, &intent), Gate::enter()?);
    let Some((connection, has_waited)) = settle(pool, &mut gate, caller, &intent, role, statement)? else {
        next.set_result(false);
        return Ok(());
    };
    if has_waited {
        mysqli::ensure_unchanged(statement, &values)?;
    }
    let send = || match variables.filter(|_| has_waited) {
        Some(variables) => variables.lend(statement, || next.call()),
        None => next.call(),
    };
    match connection {
        Some(connection) if role == Role::Execute => pool.request(runtime, caller, &connection, intent, next, send),
        Some(connection) if role == Role::PrepareAgain => {
            send().inspect(|()| pool.note_prepared(statement, connection.id))
        }
        _ => send(),
    }
}

/// Takes the statement's turn, with the statement on a connection that the caller may use, and says whether other code
/// ran. There is no connection once the pool has ended, and no answer if preparing failed without throwing.
#[inline]
fn settle(
    pool: &Siblings,
    gate: &mut Gate,
    caller: Option<TaskId>,
    intent: &Intent,
    role: Role,
    statement: &Value,
) -> Result<Option<(Option<Connection>, bool)>> {
    let (runtime, own_key, mut has_waited) = (gate.runtime, key_of(statement), false);
    let connections = runtime.connections();
    loop {
        // The statement's turn is not held during the wait for a connection, or each of two tasks could have one.
        if connections.would_queue(own_key, Step::Request) {
            has_waited = true;
            Gate::enter()?.take(own_key, Step::Compose)?;
        }
        let Some(key) = pool.api.key(statement) else { return Ok(Some((None, has_waited))) };
        let present = if pool.is_original(key) { Some(MemberId::ORIGINAL) } else { pool.sibling_at(key) };
        let Some(present) = present else { return Ok(Some((None, has_waited))) };
        let need = pool.need(caller, intent, Some(present));
        let referred_to = if role == Role::Execute { pool.referred_to(runtime, intent)? } else { None };
        let step = if referred_to.is_some() { Step::Fetch } else { Step::Request };
        let stays = || stay(pool, runtime, statement, present, &need).filter(|_| role != Role::PrepareAgain);
        let connection = match (referred_to, stays()) {
            (Some(connection), _) => connection,
            (None, Some(connection)) => {
                has_waited = true;
                Gate::enter()?.take(connection.key, Step::Compose)?;
                if stays().is_none() {
                    continue;
                }
                if !pool.catch_up(runtime, &connection)? {
                    pool.state.borrow_mut().roster.lose(connection.id);
                    continue;
                }
                connection
            }
            (None, None) => {
                let Some(route) = pool.route(runtime, need, Step::Request)? else { return Ok(Some((None, true))) };
                has_waited |= route.has_waited;
                route.connection
            }
        };
        if connections.would_queue(connection.key, step) {
            has_waited = true;
            Gate::enter()?.take(connection.key, Step::Compose)?;
        }
        if has_waited && connections.would_queue(own_key, Step::Request) {
            // The connection's is kept, or two tasks could swap the two turns for ever.
            let mut both = Gate::enter()?;
            connections.keep_for_next_call(connection.key);
            both.take(connection.key, Step::Compose)?;
            both.take(own_key, Step::Compose)?;
            continue;
        }
        if has_waited && pool.api.key(statement) != Some(key) {
            continue;
        }
        if connection.key != key && is_in_call(statement) && connections.anothers(key).is_some() {
            has_waited = true;
            Gate::enter()?.take(key, Step::Brief)?;
            continue;
        }
        gate.take(own_key, if role == Role::Execute { Step::Request } else { Step::Compose })?;
        if connection.key == key {
            return Ok(Some((Some(connection), has_waited)));
        }
        // It may have rows that are yet to be fetched, so it moves only when it is executed.
        if role == Role::Bind && (pool.api == Api::Pdo || ffi::has_stored_rows(statement)) {
            connections.keep_for_next_call(connection.key);
            gate.take(connection.key, Step::Compose)?;
            return Ok(Some((None, has_waited)));
        }
        if role != Role::PrepareAgain && !pool.means_the_same(statement, connection.id) {
            return Err(errors::misuse(
                "Cannot move the statement to this task's connection of the pool, because it is older than the pool, or \
                 the database, the SQL mode or the character set is not what it was prepared with. Prepare it later",
            ));
        }
        return Ok(relocate(pool, runtime, statement, &connection)?.then_some((Some(connection), true)));
    }
}

/// One that cannot move waits for its own connection, if that is among those that the caller may use.
#[inline]
fn stay(pool: &Siblings, runtime: &Runtime, statement: &Value, present: MemberId, need: &Need) -> Option<Connection> {
    let is_anchored = (pool.api == Api::Mysqli && ffi::is_anchored(statement)) || pool.is_outdated(statement);
    if !is_anchored || need.is_outside || pool.claimed(runtime).is_some() {
        return None;
    }
    let state = pool.state.borrow();
    let member = state.roster.member(present).filter(|it| !it.is_lost && !state.roster.is_confined())?;
    let may_stay = member.id == state.roster.primary() || state.roster.may_lend(member, need);
    state.connection(present).filter(|_| may_stay).map(|(connection, _)| connection.clone())
}

#[cold]
fn relocate(pool: &Siblings, runtime: &Runtime, statement: &Value, to: &Connection) -> Result<bool> {
    let link = pool.object(to);
    if !link.is_null() && !ffi::is_anchored(statement) {
        // It lasts through the prepare, for which PDO's attribute is changed.
        let mut gate = Gate::enter()?;
        runtime.connections().keep_for_next_call(to.key);
        gate.take(to.key, Step::Compose)?;
        let twin =
            ffi::prepare_twin(statement, &link, |name, arguments| calls::unrouted(pool.api, &link, name, arguments));
        pool.leave_trail(runtime, to, false, false);
        let twin = twin?;
        if twin.as_object().is_none() {
            return Ok(false);
        }
        if ffi::exchange(statement, &twin) {
            sql::note_rows_gone(runtime, statement);
            return Ok(true);
        }
    }
    Err(errors::misuse(
        "Cannot move the statement to this task's connection of the pool, because it is in use, has been sent long \
         data, or has other columns there. Prepare it where it is executed",
    ))
}
