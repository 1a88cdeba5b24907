//! The gates of the calls that run SQL, which follow what that does to the session.

use std::{cell::RefCell, marker::PhantomData, rc::Rc};

use rustc_hash::FxHashMap;

use super::{
    Dialect, Role, SqlClient,
    changes::Changer,
    effects::{self, Effects, Event, Session},
    history, insert_ids,
    locks::{self, Parameters},
};
use crate::{
    hooks::{
        client::{self, As},
        gate::{Gate, Gated},
        leftovers,
    },
    sched::{Key, Step},
    zend::{
        Call, Result, Value,
        intercept::{Interceptor, Original},
    },
};

/// Names that are never used again would otherwise pile up.
const MOST_PREPARED: usize = 4096;

struct Prepared {
    sql: Vec<u8>,
    effects: Effects,
}

thread_local! {
    /// The prepared statements that have effects. Those of a persistent connection outlive the request.
    static PREPARED: RefCell<FxHashMap<Key, Rc<Prepared>>> = RefCell::default();
}

/// The call's string arguments.
#[inline]
pub fn texts(call: &Call) -> impl Iterator<Item = Value> {
    call.values().filter(|argument| argument.as_bytes().is_some())
}

/// Of another server's SQL, only inserts and savepoints are followed.
#[inline]
pub fn effects_of<C: SqlClient>(subject: &Value, sql: &[u8]) -> Effects {
    effects::of(sql, C::dialect(subject).unwrap_or(Dialect::Postgres))
}

/// Runs a call that sends `sql`. `send` must take the turn with the step that it is given.
#[inline]
pub fn run<C: SqlClient>(
    gate: &mut Gate,
    (call, original): (&Call, &Original),
    (sql, effects): (&[u8], &Effects),
    role: Role,
    send: impl FnOnce(&mut Gate, Step) -> Result<()>,
) -> Result<()> {
    client::watch_frees::<C>();
    let before = if effects.is_plain() { None } else { Some(begin::<C>(gate, call, sql, effects)?) };
    gate.is_begin = effects.events.contains(&Event::Begin);
    gate.role = if effects.is_clean_up { Role::Other } else { role };
    let result = send(gate, if effects.follows_up() { Step::Fetch } else { Step::Request });
    if let Some(before) = before {
        end::<C>(gate, before, sql, effects, !super::has_failed(&result, original));
    }
    result
}

/// How a statement with effects found its connection.
struct Before {
    subject: Value,
    locks: Vec<locks::Change>,
    is_set_up: bool,
    had_autocommit: bool,
    was_engaged: bool,
    cancellations: u32,
}

/// Takes the turn, and checks that what the statement refers to is still the caller's.
#[inline(never)]
fn begin<C: SqlClient>(gate: &mut Gate, call: &Call, sql: &[u8], effects: &Effects) -> Result<Before> {
    let (runtime, subject) = (gate.runtime, C::subject(call));
    let locks = if effects.events.contains(&Event::Lock) { lock_changes::<C>(call, sql) } else { Vec::new() };
    let turn = client::take::<C>(gate, &subject, if effects.follows_up() { Step::Fetch } else { Step::Request })?;
    let mut is_set_up = false;
    if let Some(key) = C::connection(&subject) {
        is_set_up = effects.may_set_up() && history::is_setting_up(runtime, key);
        if effects.reads_previous {
            history::ensure_previous_is_own(runtime, key)?;
        }
        let sequence = Some(sql).filter(|_| effects.reads_sequence);
        if effects.reads_insert_id && insert_ids::overtaken(runtime, key, sequence).is_some() {
            return Err(insert_ids::lost());
        }
        // The connection may then be kept from the id's owner for long, or be closed.
        let ties =
            effects.events.contains(&Event::Begin) || (effects.session != Session::Unchanged && !effects.follows_up());
        if (effects.inserts || ties) && C::can_fetch_insert_id(&subject) {
            client::pass::<C>(gate, &subject, turn, || insert_ids::rescue::<C>(runtime, &subject, key))?;
        }
    }
    let sets_autocommit = effects.events.iter().any(|event| matches!(event, Event::Autocommit(_)));
    let had_autocommit = sets_autocommit && C::link(&subject).is_some_and(|link| link.has_autocommit());
    let was_engaged = had_autocommit && C::is_engaged(&subject);
    Ok(Before { subject, locks, is_set_up, had_autocommit, was_engaged, cancellations: runtime.cancellations() })
}

#[cold]
fn lock_changes<C: SqlClient>(call: &Call, sql: &[u8]) -> Vec<locks::Change> {
    let subject = C::subject(call);
    let given = call.values().find_map(|argument| Some(argument.entries()?.collect::<Parameters>()));
    let parameters = given.unwrap_or_else(|| C::bound_parameters(&subject));
    C::dialect(&subject).map_or_else(Vec::new, |dialect| locks::changes(sql, dialect, &parameters))
}

/// A statement that failed has released nothing, but may have done some of the rest.
#[inline(never)]
fn end<C: SqlClient>(gate: &Gate, before: Before, sql: &[u8], effects: &Effects, has_succeeded: bool) {
    let Before { subject, locks, is_set_up, .. } = &before;
    let (runtime, Some(key)) = (gate.runtime, C::connection(subject)) else { return };
    let may_have_run = has_succeeded || effects.is_compound || runtime.cancellations() != before.cancellations;
    let is_unreported = effects.is_compound || effects.advances_sequence;
    if effects.inserts && (is_unreported || C::may_have_new_insert_id(subject, has_succeeded)) {
        insert_ids::note_insert(runtime, key, sql);
    }
    if *is_set_up {
        return history::note_connect::<C>(runtime, subject);
    }
    if let Some(link) = (!locks.is_empty()).then(|| C::link(subject)).flatten() {
        let done = locks.iter().filter(|change| has_succeeded || matches!(change, locks::Change::Take(..)));
        for change in done {
            locks::record(runtime, key, &link, change.clone());
            if !has_succeeded {
                leftovers::mark_unsure(key);
            }
        }
    }
    let changer = Changer { runtime, subject, key };
    for event in &effects.events {
        let is_undoing = matches!(event, Event::Drop(_) | Event::Release(_) | Event::RollBackTo(_));
        if has_succeeded || *event == Event::Lock || (may_have_run && !is_undoing) {
            changer.apply::<C>(event);
        }
    }
    if effects.counts_rows && has_succeeded {
        changer.count_rows::<C>();
    }
    if before.had_autocommit {
        changer.follow_autocommit::<C>(before.was_engaged);
    }
    if !effects.events.is_empty() {
        changer.expire::<C>(false);
    }
}

/// The gate of a call whose first string is SQL.
pub fn query<C: SqlClient>(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let sql = texts(call).next().unwrap_or_default();
    let sql = sql.as_bytes().unwrap_or_default();
    let effects = effects_of::<C>(&C::subject(call), sql);
    run::<C>(gate, (call, original), (sql, &effects), Role::Query, |gate, step| C::call(gate, step, call, original))
}

/// The gate of a call that does what a statement with these effects would.
pub struct Like<C>(pub fn(&Call) -> Effects, pub PhantomData<C>);

impl<C: SqlClient> Gated for Like<C> {
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        let send = |gate: &mut Gate, step| C::call(gate, step, call, original);
        run::<C>(gate, (call, original), (b"", &self.0(call)), Role::Query, send)
    }
}

/// The gate of a statement object's call that sends no SQL.
pub struct Using<C>(pub Step, pub Role, pub PhantomData<C>);

impl<C: SqlClient> Gated for Using<C> {
    #[inline]
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        if self.1 == Role::Discard {
            let subject = C::subject(call);
            client::take::<C>(gate, &subject, self.0)?;
            if super::has_others_rows(gate.runtime, &subject) {
                original.set_result(C::result_of_discard(call));
                return Ok(());
            }
        }
        gate.role = self.1;
        As::<C>::new(self.0).call(gate, call, original)
    }
}

/// A statement that refers to the previous one lets nobody go before it, from its preparing on.
pub fn step_of_prepare(effects: &Effects) -> Step {
    if effects.follows_up() { Step::Configure } else { Step::Request }
}

/// A client that does not keep the text of its prepared statements.
pub trait Prepares: SqlClient {
    /// Names the statement that a call prepares or executes. `result` is null for the latter.
    fn statement(call: &Call, result: &Value) -> Option<Key>;

    fn role_of_execute(call: &Call) -> Role;

    /// Gives a check that the variables which are bound to the statement still have their present values.
    fn watch_variables(_call: &Call) -> impl FnOnce() -> Result<()> {
        || Ok(())
    }

    /// Whether the server drops the statement that this call prepares at the next request.
    fn is_fleeting(_call: &Call) -> bool {
        false
    }
}

/// The gate of a call that executes a prepared statement.
pub fn execute<C: Prepares>(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let find = |all: &FxHashMap<_, Rc<Prepared>>| all.get(&C::statement(call, &Value::NULL)?).cloned();
    let prepared = PREPARED.with_borrow(|all| if all.is_empty() { None } else { find(all) });
    let plain = Effects::default();
    let statement = prepared.as_ref().map_or((&[][..], &plain), |it| (&it.sql, &it.effects));
    let role = C::role_of_execute(call);
    // One that has effects waits for its turn before the client gets to look.
    let check = (role == Role::ExecuteBound && !statement.1.is_plain()).then(|| C::watch_variables(call));
    run::<C>(gate, (call, original), statement, role, |gate, step| {
        check.map_or(Ok(()), |check| check())?;
        C::call(gate, step, call, original)
    })
}

/// The gate of a call that prepares its last string. A statement may be prepared before there are tasks.
pub struct Prepare<C>(pub PhantomData<C>);

impl<C: Prepares> Interceptor for Prepare<C> {
    #[inline]
    fn is_active(&self, _: &Call) -> bool {
        true
    }

    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        let sql = texts(call).last().unwrap_or_default();
        let sql = sql.as_bytes().unwrap_or_default();
        let mut effects = effects_of::<C>(&Value::NULL, sql);
        if Gate::is_needed() {
            let (mut gate, step) = (Gate::enter()?, step_of_prepare(&effects));
            if C::is_fleeting(call) && gate.runtime.connections().can_tie() {
                (gate.role, effects.reads_previous) = (Role::Query, true);
            }
            As::<C>::new(step).call(&mut gate, call, original)?;
        } else {
            original.call()?;
        }
        PREPARED.with_borrow_mut(|all| {
            if effects.is_plain() && all.is_empty() {
                return;
            }
            if all.len() == MOST_PREPARED {
                all.retain(|_, prepared| !prepared.effects.events.is_empty());
                if all.len() > MOST_PREPARED / 2 {
                    all.clear();
                }
            }
            match C::statement(call, &original.result()) {
                Some(statement) if effects.is_plain() => _ = all.remove(&statement),
                Some(statement) => _ = all.insert(statement, Rc::new(Prepared { sql: sql.into(), effects })),
                None => {}
            }
        });
        Ok(())
    }
}
