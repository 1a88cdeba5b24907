//! mysqli. Links, statements and unbuffered results share their connection's turn.

mod ffi;

use std::rc::Rc;

use ffi::{LINK, RESULT, STATEMENT};

use super::mysqlnd::{self, Connection};
use crate::{
    hooks::{
        active_call::Plan,
        client::{self, Client, object_key},
        gate::Gate,
        setup::{Gates, Libraries, is_listed},
        sql,
    },
    runtime::connections::{Held, Transaction},
    sched::{Key, Kind, Step},
    zend::{Call, Result, Value, foreign::KnownClass, intercept::Original},
};

/// For a statement's or result's method.
fn step(name: &str) -> Step {
    const REQUESTS: &str = "query real_query multi_query execute_query prepare execute begin_transaction autocommit \
        change_user select_db set_charset ping kill refresh stat __construct";
    match name {
        "bind_param" | "send_long_data" => Step::Compose,
        _ if is_listed(name, REQUESTS) => Step::Request,
        _ => Step::Fetch,
    }
}

fn link_step(name: &str) -> Option<Step> {
    match name {
        "close" | "connect" | "real_connect" | "__construct" => Some(Step::Close),
        "poll" | "insert_id" => None,
        _ => Some(step(name)),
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
        gates.steps::<Self>(gates.methods_of("mysqli"), link_step);
        gates.steps::<Self>(gates.methods_of("mysqli_stmt"), |name| Some(step(name)));
        gates.steps::<Self>(gates.methods_of("mysqli_result"), |name| Some(step(name)));
        gates.steps::<Self>(gates.functions_of("mysqli"), |name| {
            let name = name.trim_start_matches("mysqli_");
            name.strip_prefix("stmt_").map_or_else(|| link_step(name), |name| Some(step(name)))
        });
        gates.add_named("mysqli_insert_id", sql::insert_id::<Self>);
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
        ffi::connection(subject).is_some_and(|connection| connection.is_open())
    }

    /// A statement can begin one, and be gone before it ends.
    fn transaction(subject: &Value) -> Option<Rc<dyn Transaction>> {
        Some(Rc::new(ffi::connection(subject)?))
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
                return client::pass::<Self>(gate, &subject, turn, || original.call());
            }
        }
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

impl Transaction for Connection {
    fn is_open(&self) -> bool {
        self.is_in_transaction() || self.awaits_reply()
    }

    fn roll_back(&self, turn: &Held) -> Result<bool> {
        if !self.is_in_transaction() {
            return Ok(false);
        }
        Gate::enter()?.pass(Plan::default(), || self.send_rollback(turn)).0.map(|()| true)
    }
}
