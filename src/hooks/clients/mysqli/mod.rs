//! mysqli. Links, statements and unbuffered results share their connection's turn.

pub(super) mod ffi;
mod outcome;
mod poll;

use std::{marker::PhantomData, rc::Rc};

use ffi::{LINK, RESULT, STATEMENT};

use super::mysqlnd::{self, Connection};
use crate::{
    hooks::{
        client::{Client, object_key},
        gate::{Gate, Gated, Turn},
        setup::{Gates, Libraries, is_listed},
        sql::{
            self, Dialect, Link, Parameters, Role, SqlClient,
            effects::{Effects, Event},
            statements::{self, Like, Prepare, Prepares, Using},
        },
    },
    runtime::{Runtime, connections::Transaction, errors},
    sched::{Key, Kind, Nanos, Step},
    zend::{
        Call, Result, Value,
        foreign::{KnownClass, ObjectNumber},
        handlers::ReadProperty,
        intercept::{Function, Original},
    },
};

/// `name` is a method's, or what follows "mysqli_" or "mysqli_stmt_" in a function's.
fn add_gate(gates: &mut Gates, function: Function, class: &str, name: &str) {
    const REQUESTS: &str = "ping kill refresh stat __construct";
    const READS: &str = "fetch get_result store_result data_seek num_rows affected_rows insert_id errno error \
        error_list sqlstate more_results next_result";
    let like = |effects| Like::<Mysqli>(effects, PhantomData);
    let using = |step, role| Using::<Mysqli>(step, role, PhantomData);
    match (class, name) {
        ("mysqli", "close" | "connect" | "real_connect" | "__construct") => gates.step::<Mysqli>(function, Step::Close),
        ("mysqli", "poll") => gates.add(function, poll::poll),
        ("mysqli", _) if is_listed(name, outcome::PROPERTIES) => gates.add(function, outcome::Getter(name.into())),
        ("mysqli", "change_user" | "select_db" | "set_charset") => gates.add(function, like(|_| Event::Set.into())),
        ("mysqli", "begin_transaction") => gates.add(function, like(|_| Event::Begin.into())),
        ("mysqli", "autocommit") => gates.add(function, like(|_| Event::Autocommit(false).into())),
        ("mysqli", "savepoint") => gates.add(function, like(|call| Event::Savepoint(savepoint(call)).into())),
        ("mysqli", "release_savepoint") => gates.add(function, like(|call| Event::Release(savepoint(call)).into())),
        (_, "get_warnings") => gates.add(function, get_warnings),
        (_, "query" | "real_query" | "multi_query" | "execute_query") => {
            gates.add(function, statements::query::<Mysqli>)
        }
        (_, "prepare") | ("mysqli_stmt", "__construct") => gates.intercept(function, Prepare::<Mysqli>(PhantomData)),
        (_, "execute") => gates.add(function, statements::execute::<Mysqli>),
        (_, "bind_param" | "send_long_data") => gates.add(function, using(Step::Compose, Role::Bind)),
        ("mysqli_stmt", "bind_result") => gates.add(function, using(Step::Fetch, Role::BindOutput)),
        ("mysqli_stmt", "reset") => gates.add(function, using(Step::Fetch, Role::Discard)),
        ("mysqli_stmt", "free_result") => gates.add(function, free_result),
        ("mysqli_stmt", _) if is_listed(name, READS) => gates.add(function, using(Step::Fetch, Role::Read)),
        _ => gates.step::<Mysqli>(function, if is_listed(name, REQUESTS) { Step::Request } else { Step::Fetch }),
    }
}

fn savepoint(call: &Call) -> Vec<u8> {
    statements::texts(call).next().and_then(|name| Some(name.as_bytes()?.to_ascii_lowercase())).unwrap_or_default()
}

/// It asks the server, if there are any.
fn get_warnings(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let subject = Mysqli::subject(call);
    if LINK.is_class_of(&subject)
        && sql::kept_outcome::<Mysqli>(gate.runtime, &subject).is_some_and(|it| it.warning_count == 0)
    {
        original.set_result(false);
        return Ok(());
    }
    Like::<Mysqli>(|_| Effects { reads_previous: true, ..Effects::default() }, PhantomData).call(gate, call, original)
}

fn free_result(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    Using::<Mysqli>(Step::Fetch, Role::Discard, PhantomData)
        .call(gate, call, original)
        .map(|()| original.set_result(()))
}

pub struct Mysqli;

impl Client for Mysqli {
    const FREED_IN_TURN: &[&KnownClass] = &[&LINK, &STATEMENT, &RESULT];

    fn patch(libraries: &mut Libraries) -> bool {
        let has_mysqlnd = mysqlnd::patch(libraries);
        let is_patched = libraries.extension("mysqli").map(|_| has_mysqlnd);
        libraries.report("mysqli", is_patched)
    }

    fn gate(gates: &mut Gates) {
        for class in ["mysqli", "mysqli_stmt", "mysqli_result"] {
            gates.methods_of(class).into_iter().for_each(|method| add_gate(gates, method, class, &method.name()));
        }
        for function in gates.functions_of("mysqli") {
            let name = function.name();
            match name.strip_prefix("mysqli_stmt_") {
                Some(name) => add_gate(gates, function, "mysqli_stmt", name),
                None => add_gate(gates, function, "mysqli", name.trim_start_matches("mysqli_")),
            }
        }
        gates.iteration::<Self>(&RESULT);
    }

    /// A statement's or result's constructor takes the link, as do the functions.
    fn subject(call: &Call) -> Value {
        let first = call.value(0);
        call.receiver().filter(|_| !LINK.is_class_of(&first)).unwrap_or(first)
    }

    fn connection(subject: &Value) -> Option<Key> {
        ffi::address(subject).map(|address| Kind::Connection.at(address))
    }

    fn is_engaged(subject: &Value) -> bool {
        any_connection(subject).is_some_and(|connection| connection.is_in_transaction() || connection.owes_reply())
    }

    /// A statement can begin one, and be gone before it ends.
    fn transaction(subject: &Value) -> Option<Rc<dyn Transaction>> {
        sql::transaction::<Self>(subject)
    }

    fn cancellable(subject: &Value) -> Option<Rc<dyn Link>> {
        Self::link(subject)
    }

    /// Stopping a query would take a second connection.
    const STOP_QUERY: Option<fn(&Value, Nanos) -> bool> = Some(|_, _| true);

    fn after_cancel(subject: &Value) {
        sql::explain_cut::<Self>(subject);
    }

    const PROPERTY: Option<ReadProperty> = Some(outcome::property);

    fn before_free(runtime: &Runtime, object: &Value) {
        sql::before_free::<Self>(runtime, object);
    }

    #[inline]
    fn take(gate: &mut Gate, subject: &Value, step: Step) -> Result<Option<Turn>> {
        if let Some(connection) = ffi::failed_connection(subject) {
            sql::put_others_outcome_aside::<Self>(gate.runtime, subject, Kind::Connection.at(connection.address()));
        }
        sql::take::<Self>(gate, subject, step)
    }

    fn call(gate: &mut Gate, step: Step, call: &Call, original: &Original) -> Result<()> {
        let (subject, connections) = (Self::subject(call), gate.runtime.connections());
        // A link that is connecting has a connection whose turn nobody has, so the link has a turn too.
        let link = object_key(&subject).filter(|_| LINK.is_class_of(&subject));
        let link_step = if step == Step::Close { Step::Close } else { Step::Brief };
        loop {
            let turn = take_keeping_variables(gate, &subject, step)?;
            let link = link.filter(|&link| turn.is_none() || step == Step::Close || connections.is_taken(link));
            let link_turn = link.map_or(Ok(None), |link| gate.take(link, link_step))?;
            if link_turn.is_some_and(|it| it.has_waited) && Self::connection(&subject) != turn.map(|it| it.key) {
                gate.release_all();
            } else if step == Step::Close {
                if may_be_persistent(call) && !take_spares_in_use(gate)? {
                    gate.release_all();
                    continue;
                }
                // Statements outlive their link, and keep the connection. Otherwise another can take its address.
                let kept = ffi::connection(&subject).filter(Connection::has_dependants);
                turn.filter(|_| kept.is_none()).inspect(|turn| gate.release(turn.key));
                Self::connection(&subject).inspect(|&key| connections.forget(key));
                gate.pass_plainly(original)?;
                sql::note_connect::<Self>(
                    gate.runtime,
                    &Some(original.result()).filter(|it| LINK.is_class_of(it)).unwrap_or(subject),
                );
                return Ok(());
            } else {
                return sql::pass::<Self>(gate, &subject, turn, step, original);
            }
        }
    }
}

fn any_connection(subject: &Value) -> Option<Connection> {
    ffi::connection(subject).or_else(|| ffi::failed_connection(subject))
}

/// Bound variables are read only once the turn has come, and another task may have assigned to them by then.
#[inline]
fn take_keeping_variables(gate: &mut Gate, subject: &Value, step: Step) -> Result<Option<Turn>> {
    let would_wait = |key| gate.runtime.connections().would_queue(key, step);
    if gate.role != Role::ExecuteBound || !Mysqli::connection(subject).is_some_and(would_wait) {
        return Mysqli::take(gate, subject, step);
    }
    let before = ffi::parameters(subject);
    let turn = Mysqli::take(gate, subject, step)?;
    ensure_unchanged(subject, &before).map(|()| turn)
}

pub(super) fn ensure_unchanged(statement: &Value, before: &[Value]) -> Result<()> {
    if before.iter().zip(ffi::parameters(statement)).all(|(before, now)| ffi::is_identical(before, &now)) {
        return Ok(());
    }
    Err(errors::misuse(
        "Another task changed a variable that is bound to this statement while this one waited for the connection. \
         Pass the values to execute(), or prepare a statement in each task",
    ))
}

impl SqlClient for Mysqli {
    type Outcome = mysqlnd::Outcome;

    fn read_outcome(subject: &Value, _: Option<&Self::Outcome>) -> Option<Self::Outcome> {
        Some(any_connection(subject)?.outcome())
    }

    fn restore_outcome(subject: &Value, outcome: &Self::Outcome) {
        any_connection(subject).inspect(|connection| connection.set_outcome(outcome));
    }

    fn may_have_new_insert_id(subject: &Value, has_succeeded: bool) -> bool {
        has_succeeded && ffi::connection(subject).is_some_and(|connection| connection.may_have_insert_id())
    }

    fn dialect(_: &Value) -> Option<Dialect> {
        Some(Dialect::Mysql)
    }

    fn link(subject: &Value) -> Option<Rc<dyn Link>> {
        Some(Rc::new(ffi::connection(subject)?))
    }

    #[inline]
    fn owes_reply(subject: &Value) -> bool {
        ffi::owes_reply(subject)
    }

    fn bound_parameters(statement: &Value) -> Parameters {
        ffi::parameters(statement).into_iter().enumerate().map(|(position, value)| (position.into(), value)).collect()
    }
}

impl Prepares for Mysqli {
    fn role_of_execute(call: &Call) -> Role {
        if call.values().any(|argument| argument.entries().is_some()) { Role::Execute } else { Role::ExecuteBound }
    }

    fn watch_variables(call: &Call) -> impl FnOnce() -> Result<()> {
        let statement = Self::subject(call);
        let before = ffi::parameters(&statement);
        move || ensure_unchanged(&statement, &before)
    }

    fn statement(call: &Call, result: &Value) -> Option<Key> {
        let candidates = [result.clone(), call.receiver().into(), call.value(0)];
        ObjectNumber::of(candidates.iter().find(|it| STATEMENT.is_class_of(it))?).map(|it| Kind::Object.named(it))
    }
}

/// Whether the call is a connect whose host begins with "p:", or is left to a setting that may.
fn may_be_persistent(call: &Call) -> bool {
    let host = call.values().find(|argument| !LINK.is_class_of(argument)).unwrap_or_default();
    match host.as_bytes() {
        Some([first, second, ..]) => matches!([first, second], [b'p' | b'P', b':']),
        _ => call.count() > 1,
    }
}

/// Takes the turns on the spare connections that still have statements, one of which would disturb a connect that
/// reuses it. Returns false if it had to wait for one, since all may have changed meanwhile.
fn take_spares_in_use(gate: &mut Gate) -> Result<bool> {
    let in_use = ffi::spare_connections().filter(Connection::has_dependants);
    for key in in_use.map(|spare| Kind::Connection.at(spare.address())).collect::<Vec<_>>() {
        if gate.take(key, Step::Brief)?.is_some_and(|turn| turn.has_waited) {
            return Ok(false);
        }
    }
    Ok(true)
}
