//! ext-pgsql. Links to one connection share its turn, and so do calls that name no link.
//!
//! PDO's driver uses libpq too, and borrows that part.

pub mod cancel;
pub mod ffi;
pub mod link;
mod outcome;
pub mod request;

use std::{cell::Cell, marker::PhantomData, rc::Rc};

use ffi::{LINK, Status};

use crate::{
    hooks::{
        active_call::Plan,
        client::{As, Client},
        gate::{Gate, Gated, Turn},
        setup::{Gates, Libraries, is_listed},
        sql::{
            self, Dialect, Link, Role, SqlClient,
            effects::{Effects, Event},
            statements::{self, Like, Prepare, Prepares},
        },
    },
    runtime::{
        Runtime,
        budget::{self, Cost, Turns},
        connections::Transaction,
    },
    sched::{Key, Kind, Nanos, Step},
    zend::{
        Call, Result, Value,
        foreign::{KnownClass, ObjectNumber},
        intercept::{Interceptor, Original},
        persistent,
    },
};

const PGSQL_CONNECT_FORCE_NEW: i64 = 2;

thread_local! {
    /// The link of the latest successful connect, which is the one that ext-pgsql uses when given none.
    /// An earlier request's number does no harm, since there is no link until the next connect.
    static DEFAULT_LINK: Cell<ObjectNumber> = Cell::default();
}

pub fn patch_libpq(libraries: &mut Libraries) -> bool {
    libraries.library(c"PQexec", ffi::libpq_hooks)
}

pub struct Pgsql;

impl Client for Pgsql {
    const FREED_IN_TURN: &[&KnownClass] = &[&LINK];

    fn patch(libraries: &mut Libraries) -> bool {
        let has_libpq = patch_libpq(libraries);
        let is_patched =
            libraries.extension_with("pgsql", &ffi::extension_hooks()).map(|is_patched| is_patched && has_libpq);
        libraries.report("pgsql", is_patched)
    }

    fn gate(gates: &mut Gates) {
        const QUERIES: &str = "pg_query pg_exec pg_query_params pg_send_query pg_send_query_params";
        const REQUESTS: &str = "pg_update pg_delete pg_select pg_copy_to pg_ping";
        let is_local = |name: &str| {
            let asks_the_server = is_listed(name, "pg_field_type pg_fieldtype pg_field_table");
            !asks_the_server && ["fetch", "field", "num", "result", "free"].iter().any(|it| name[3..].starts_with(it))
        };
        for function in gates.functions_of("pgsql") {
            match &*function.name() {
                "pg_connect" => gates.intercept(function, Connect { is_persistent: false }),
                "pg_pconnect" => gates.intercept(function, Connect { is_persistent: true }),
                "pg_close" | "pg_connection_reset" => gates.step::<Self>(function, Step::Close),
                "pg_prepare" | "pg_send_prepare" => gates.intercept(function, Prepare::<Self>(PhantomData)),
                "pg_execute" | "pg_send_execute" => gates.add(function, statements::execute::<Self>),
                "pg_last_error" | "pg_errormessage" => gates.add(function, outcome::last_error),
                "pg_last_notice" => gates.add(function, outcome::last_notice),
                "pg_transaction_status" => gates.add(function, outcome::transaction_status),
                "pg_get_notify" | "pg_connection_busy" | "pg_consume_input" => gates.add(function, look),
                "pg_set_client_encoding" | "pg_setclientencoding" => {
                    gates.add(function, Like::<Self>(|_| Event::Set.into(), PhantomData));
                }
                "pg_insert" | "pg_copy_from" => {
                    gates.add(function, Like::<Self>(|_| Effects { inserts: true, ..Effects::default() }, PhantomData));
                }
                name if is_listed(name, QUERIES) => gates.add(function, statements::query::<Self>),
                name if is_listed(name, REQUESTS) => gates.step::<Self>(function, Step::Request),
                name if is_local(name) => {}
                // pg_cancel_query() too. It exists to be called while a query runs, but it takes that query's reply.
                _ => gates.step::<Self>(function, Step::Fetch),
            }
        }
    }

    fn subject(call: &Call) -> Value {
        let default = || DEFAULT_LINK.get().object().filter(|link| LINK.is_class_of(link)).into();
        Some(call.value(0)).filter(ffi::is_own_object).unwrap_or_else(default)
    }

    fn connection(subject: &Value) -> Option<Key> {
        ffi::address(subject).map(|address| Kind::Connection.at(address))
    }

    fn is_engaged(subject: &Value) -> bool {
        ffi::status(subject) != Status::Idle
    }

    /// A persistent connection outlives its links.
    fn transaction(subject: &Value) -> Option<Rc<dyn Transaction>> {
        sql::transaction::<Self>(subject)
    }

    fn cancellable(subject: &Value) -> Option<Rc<dyn Link>> {
        Self::link(subject)
    }

    fn stop_request(subject: &Value) {
        ffi::link(subject).and_then(|link| link.cancel_request()).into_iter().for_each(cancel::send);
    }

    const STOP_QUERY: Option<fn(&Value, Nanos) -> bool> =
        Some(|subject, patience| ffi::link(subject).is_none_or(|link| link.stop_query(patience)));

    fn after_cancel(subject: &Value) {
        sql::explain_cut::<Self>(subject);
        // A result or a large object gives no link.
        ffi::address(subject).filter(|&address| persistent::contains(address)).and_then(ffi::discard_persistent);
    }

    #[inline]
    fn take(gate: &mut Gate, subject: &Value, step: Step) -> Result<Option<Turn>> {
        sql::take::<Self>(gate, subject, step)
    }

    fn call(gate: &mut Gate, step: Step, call: &Call, original: &Original) -> Result<()> {
        loop {
            let subject = Self::subject(call);
            let turn = Self::take(gate, &subject, step)?;
            // Another task's connect may have changed the default link meanwhile.
            if subject.as_object() == Self::subject(call).as_object() {
                return sql::pass::<Self>(gate, &subject, turn, step, original);
            }
            gate.release_all();
        }
    }

    fn end_request() {
        cancel::await_unsent();
    }
}

impl SqlClient for Pgsql {
    type Outcome = outcome::Outcome;

    fn read_outcome(subject: &Value, carried: Option<&Self::Outcome>) -> Option<Self::Outcome> {
        outcome::Outcome::read(subject, carried)
    }

    /// A result or a large object may have outlived its connection.
    fn shows_session(subject: &Value) -> bool {
        LINK.is_class_of(subject)
    }

    fn dialect(_: &Value) -> Option<Dialect> {
        Some(Dialect::Postgres)
    }

    fn link(subject: &Value) -> Option<Rc<dyn Link>> {
        Some(ffi::link(subject)?)
    }

    #[inline]
    fn owes_reply(subject: &Value) -> bool {
        ffi::status(subject) == Status::AwaitsReply
    }
}

impl Prepares for Pgsql {
    fn role_of_execute(_: &Call) -> Role {
        Role::Query
    }

    /// The statement without a name.
    fn is_fleeting(call: &Call) -> bool {
        statements::texts(call).next().is_some_and(|name| name.as_bytes() == Some(b""))
    }

    fn statement(call: &Call, _: &Value) -> Option<Key> {
        let name = statements::texts(call).next()?;
        Some(Kind::Connection.named((ffi::address(&Self::subject(call))?, name.as_bytes())))
    }
}

/// The gate of a call that never waits, and that programs repeat until something has arrived.
fn look(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    if gate.has_hooks && budget::spend(gate.runtime, Cost::SystemCall) {
        budget::give_way(gate.runtime, Turns::Release)?;
    }
    As::<Pgsql>::new(Step::Fetch).call(gate, call, original)
}

struct Connect {
    is_persistent: bool,
}

impl Connect {
    fn pass(&self, call: &Call, original: &Original) -> Result<()> {
        let mut gate = Gate::enter()?;
        let settings = call.value(0);
        let Some(settings) = settings.as_bytes().filter(|_| self.is_persistent) else {
            return gate.pass_plainly(original);
        };
        let flags = call.value(1).as_int().unwrap_or(0) & !PGSQL_CONNECT_FORCE_NEW;
        let id = [b"pgsql", settings, format!("_{flags}").as_bytes()].concat();
        let before = sql::take_persistent(&mut gate, &id)?.map(|turn| turn.key.address());
        let (result, report) = gate.pass(Plan::default(), || original.call());
        // ext-pgsql frees a connection that it cannot reset, and leaves the earlier links pointing to it.
        before.filter(|_| persistent::address(&id) != before || report.was_aborted).and_then(ffi::discard_persistent);
        result
    }
}

impl Interceptor for Connect {
    fn is_active(&self, _: &Call) -> bool {
        true
    }

    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        if Gate::is_needed() { self.pass(call, original) } else { original.call() }?;
        ObjectNumber::of(&original.result()).inspect(|&link| DEFAULT_LINK.set(link));
        if Gate::is_needed() {
            sql::note_connect::<Pgsql>(Runtime::get(), &original.result());
        }
        Ok(())
    }
}
