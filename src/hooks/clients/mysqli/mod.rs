//! mysqli. Links, statements and unbuffered results share their connection's turn.

mod ffi;

use std::{marker::PhantomData, rc::Rc};

use ffi::{LINK, RESULT, STATEMENT};

use super::mysqlnd::{self, Connection};
use crate::{
    hooks::{
        client::{Client, object_key},
        gate::Gate,
        setup::{Gates, Libraries, is_listed},
        sql::{
            self, Dialect, Link, Parameters, SqlClient,
            statements::{self, Prepare, Prepares},
        },
    },
    runtime::connections::Transaction,
    sched::{Key, Kind, Nanos, Step},
    zend::{
        Call, Result, Value,
        foreign::{KnownClass, ObjectNumber},
        intercept::{Function, Original},
    },
};

/// `name` is a method's, or what follows "mysqli_" or "mysqli_stmt_" in a function's.
fn add_gate(gates: &mut Gates, function: Function, class: &str, name: &str) {
    const REQUESTS: &str =
        "begin_transaction autocommit change_user select_db set_charset ping kill refresh stat __construct";
    match (class, name) {
        ("mysqli", "close" | "connect" | "real_connect" | "__construct") => gates.step::<Mysqli>(function, Step::Close),
        ("mysqli", "poll") => {}
        ("mysqli", "insert_id") => gates.add(function, sql::insert_id::<Mysqli>),
        (_, "query" | "real_query" | "multi_query" | "execute_query") => {
            gates.add(function, statements::query::<Mysqli>)
        }
        (_, "prepare") | ("mysqli_stmt", "__construct") => gates.intercept(function, Prepare::<Mysqli>(PhantomData)),
        (_, "execute") => gates.add(function, statements::execute::<Mysqli>),
        (_, "bind_param" | "send_long_data") => gates.step::<Mysqli>(function, Step::Compose),
        _ => gates.step::<Mysqli>(function, if is_listed(name, REQUESTS) { Step::Request } else { Step::Fetch }),
    }
}

pub struct Mysqli;

impl Client for Mysqli {
    const FREED_IN_TURN: &[&KnownClass] = &[&LINK, &STATEMENT, &RESULT];

    fn patch(libraries: &mut Libraries) -> bool {
        let has_mysqlnd = mysqlnd::patch(libraries);
        let is_patched = libraries.extension("mysqli").map(|_| has_mysqlnd && ffi::has_headers());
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
        ffi::connection(subject).is_some_and(|connection| connection.is_in_transaction() || connection.owes_reply())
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

    fn save_outcome(subject: &Value) -> Option<Box<dyn FnOnce()>> {
        Some(Box::new(ffi::connection(subject)?.save_outcome()))
    }

    fn call(gate: &mut Gate, step: Step, call: &Call, original: &Original) -> Result<()> {
        let (subject, connections) = (Self::subject(call), gate.runtime.connections());
        // A link that is connecting has a connection whose turn nobody has, so the link has a turn too.
        let link = object_key(&subject).filter(|_| LINK.is_class_of(&subject));
        let link_step = if step == Step::Close { Step::Close } else { Step::Brief };
        loop {
            let turn = sql::take::<Self>(gate, &subject, step)?;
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
                return gate.pass_plainly(original);
            } else {
                return sql::pass::<Self>(gate, &subject, turn, step, original);
            }
        }
    }
}

impl SqlClient for Mysqli {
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
