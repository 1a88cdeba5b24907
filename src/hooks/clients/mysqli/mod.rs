//! mysqli. Links, statements and unbuffered results share their connection's turn.

mod ffi;

use std::rc::Rc;

use ffi::{Connection, LINK, RESULT, STATEMENT};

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
        let has_mysqlnd = libraries.extension("mysqlnd") == Some(true);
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
        Connection::of(subject).is_some_and(|connection| connection.is_open())
    }

    /// A statement can begin one, and be gone before it ends.
    fn transaction(subject: &Value) -> Option<Rc<dyn Transaction>> {
        Some(Rc::new(Connection::of(subject)?))
    }

    fn save_outcome(subject: &Value) -> Option<Box<dyn FnOnce()>> {
        Some(Box::new(Connection::of(subject)?.save_outcome()))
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
                // The connection is about to be freed, and another can take its address.
                turn.inspect(|turn| gate.release(turn.key));
                Self::connection(&subject).inspect(|&key| connections.forget(key));
                return gate.pass_plainly(original);
            } else {
                return client::pass::<Self>(gate, &subject, turn, || original.call());
            }
        }
    }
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
