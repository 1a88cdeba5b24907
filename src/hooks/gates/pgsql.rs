//! ext-pgsql. Links to one connection share its turn, and so do calls that name no link.

use std::{cell::Cell, rc::Rc, sync::Once};

use super::{
    database::{self, Driver, Owned, Step},
    functions_of, is_listed,
};
use crate::{
    hooks::{
        gate::{Gate, Gated, Through},
        passage::{OnAbort, Plan},
    },
    runtime::turns::{Key, Transaction},
    zend::{
        Call, Result, Value,
        clients::{ObjectNumber, PGSQL, Postgres, close_persistent, persistent_address},
        intercept::{Interceptor, Original},
    },
};

const PGSQL_CONNECT_FORCE_NEW: i64 = 2;

thread_local! {
    /// The link of the latest successful connect, which is the one that ext-pgsql uses when given none.
    /// An earlier request's number does no harm, since there is no link until the next connect.
    static DEFAULT_LINK: Cell<ObjectNumber> = Cell::default();
}

pub fn install() {
    let requests = "pg_query pg_exec pg_query_params pg_prepare pg_execute pg_send_query pg_send_query_params \
        pg_send_prepare pg_send_execute pg_insert pg_update pg_delete pg_select pg_copy_from pg_copy_to pg_ping";
    let is_local = |name: &str| {
        let asks_the_server = is_listed(name, "pg_field_type pg_fieldtype pg_field_table");
        !asks_the_server && ["fetch", "field", "num", "result", "free"].iter().any(|it| name[3..].starts_with(it))
    };
    for function in functions_of("pgsql") {
        match &*function.name() {
            "pg_connect" => function.intercept(Connect { is_persistent: false }),
            "pg_pconnect" => function.intercept(Connect { is_persistent: true }),
            "pg_close" | "pg_connection_reset" => function.intercept(Through(Function(Step::Close))),
            name if is_listed(name, requests) => function.intercept(Through(Function(Step::Request))),
            name if is_local(name) => {}
            // pg_cancel_query() too. It exists to be called while a query runs, but it takes that query's reply.
            _ => function.intercept(Through(Function(Step::Fetch))),
        }
    }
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
        let before = database::take_persistent(&mut gate, &id)?.map(Key::address);
        let (result, report) = gate.pass(Plan::default(), || original.call());
        // ext-pgsql frees a connection that it cannot reset, and leaves the earlier links pointing to it.
        if let Some(address) = before.filter(|_| persistent_address(&id) != before || report.was_aborted) {
            close_persistent(address);
            Postgres::detach_objects(address);
        }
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
        Ok(())
    }
}

struct Function(Step);

impl Gated for Function {
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        static ONCE: Once = Once::new();
        database::watch_frees(&ONCE, &[&PGSQL]);
        let default = || DEFAULT_LINK.get().object().filter(|link| PGSQL.is_class_of(link)).into();
        loop {
            let subject = Some(call.value(0)).filter(|first| first.as_object().is_some()).unwrap_or_else(default);
            let key = database::take::<Self>(gate, &subject, self.0)?;
            if call.value(0).as_object().is_some() || subject.as_object() == Value::as_object(&default()) {
                return database::pass::<Self>(gate, &subject, key, || original.call());
            }
            gate.release_all();
        }
    }
}

impl Driver for Function {
    fn address(subject: &Value) -> Option<u64> {
        Postgres::address_in(subject)
    }

    fn is_engaged(subject: &Value) -> bool {
        Postgres::of(subject).is_some_and(|connection| connection.is_in_transaction() || connection.awaits_reply())
    }

    fn transaction(subject: &Value) -> Option<Rc<dyn Transaction>> {
        database::transaction_of::<Self>(subject)
    }

    fn on_abort(subject: &Value) -> OnAbort {
        Postgres::of(subject).map_or(OnAbort::HangUpClient, OnAbort::HangUpPostgres)
    }

    /// At the end of the request, ext-pgsql would free a broken persistent connection before its links.
    fn after_abort(address: u64) {
        if close_persistent(address) {
            Postgres::detach_objects(address);
        }
    }
}

impl Owned for Function {
    fn roll_back(link: &Value, address: u64) -> Result<bool> {
        let Some(connection) = Postgres::of(link).filter(|it| it.is_in_transaction()) else { return Ok(false) };
        database::roll_back(Self::on_abort(link), || connection.roll_back()).inspect_err(|_| Self::after_abort(address))
    }
}
