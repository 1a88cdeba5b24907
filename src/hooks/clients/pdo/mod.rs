//! PDO, with its MySQL and PostgreSQL drivers. Statements and persistent twins share their connection's turn.

mod ffi;
mod parameters;

use std::rc::Rc;

use ffi::{PDO, PersistentConnection, STATEMENT};
use parameters::Variables;

use super::{mysqlnd, pgsql};
use crate::{
    hooks::{
        client::{self, Client},
        gate::Gate,
        setup::{Gates, Libraries, is_listed},
        sides::{self, Access},
        sql::{self, Dialect, Link, Parameters, SqlClient, statements},
    },
    runtime::connections::{Held, Transaction},
    sched::{Key, Kind, Nanos, Step},
    zend::{
        Call, Result, Value,
        foreign::KnownClass,
        intercept::{Interceptor, Original},
        stream::{Endpoint, Stream},
    },
};

const ATTR_PERSISTENT: i64 = 12;

pub struct Pdo;

impl Client for Pdo {
    const FREED_IN_TURN: &[&KnownClass] = &[&PDO, &STATEMENT];

    fn patch(libraries: &mut Libraries) -> bool {
        let (has_mysqlnd, has_libpq) = (mysqlnd::patch(libraries), pgsql::patch_libpq(libraries));
        let mysql = libraries.extension("pdo_mysql").map(|_| has_mysqlnd && ffi::mysql_uses_mysqlnd());
        let postgres = libraries.extension_with("pdo_pgsql", &pgsql::ffi::extension_hooks()).map(|it| it && has_libpq);
        let (has_mysql, has_pgsql) = (libraries.report("pdo_mysql", mysql), libraries.report("pdo_pgsql", postgres));
        ffi::set_drivers(has_mysql, has_pgsql);
        has_mysql || has_pgsql
    }

    fn gate(gates: &mut Gates) {
        const FETCHES: &str = "errorcode errorinfo getattribute intransaction quote rowcount columncount \
            getcolumnmeta nextrowset closecursor setfetchmode bindcolumn getiterator debugdumpparams";
        for method in [gates.methods_of("pdo"), gates.methods_of("pdostatement")].concat() {
            match &*method.name() {
                "__construct" | "connect" => gates.intercept(method, Connect),
                "execute" => gates.add(method, execute),
                "query" | "exec" => gates.add(method, statements::query::<Self>),
                "lastinsertid" => gates.add(method, sql::insert_id::<Self>),
                "setattribute" => gates.step::<Self>(method, Step::Configure),
                "bindvalue" | "bindparam" => gates.step::<Self>(method, Step::Compose),
                name if name.starts_with("fetch") || is_listed(name, FETCHES) => {
                    gates.step::<Self>(method, Step::Fetch)
                }
                _ => gates.step::<Self>(method, Step::Request),
            }
        }
        gates.iteration::<Self>(&STATEMENT);
    }

    #[inline]
    fn subject(call: &Call) -> Value {
        call.receiver().into()
    }

    #[inline]
    fn connection(subject: &Value) -> Option<Key> {
        ffi::address(subject).map(|address| Kind::Connection.at(address))
    }

    fn is_engaged(subject: &Value) -> bool {
        ffi::is_engaged(subject)
    }

    fn roll_back(subject: &Value, turn: &Held) -> Result<bool> {
        ffi::roll_back(subject, turn)
    }

    fn transaction(subject: &Value) -> Option<Rc<dyn Transaction>> {
        client::transaction_of::<Self>(&ffi::owner(subject))
    }

    fn cancellable(subject: &Value) -> Option<Rc<dyn Link>> {
        Self::link(subject)
    }

    fn after_stopped_query(subject: &Value) {
        ffi::forget_undescribed_columns(subject);
    }

    fn stop_request(subject: &Value) {
        ffi::cancel_request(subject).into_iter().for_each(pgsql::cancel::send);
    }

    const STOP_QUERY: Option<fn(&Value, Nanos) -> bool> =
        Some(|subject, patience| ffi::link(subject).is_none_or(|link| link.stop_query(patience)));

    fn after_cancel(subject: &Value) {
        sql::explain_cut::<Self>(subject);
        ffi::forget_undescribed_columns(subject);
    }

    #[inline]
    fn call(gate: &mut Gate, step: Step, call: &Call, original: &Original) -> Result<()> {
        let subject = Self::subject(call);
        let turn = sql::take::<Self>(gate, &subject, step)?;
        sql::pass::<Self>(gate, &subject, turn, step, original)
    }

    fn end_request() {
        pgsql::cancel::await_unsent();
    }
}

impl SqlClient for Pdo {
    fn dialect(subject: &Value) -> Option<Dialect> {
        ffi::dialect(subject)
    }

    fn link(subject: &Value) -> Option<Rc<dyn Link>> {
        ffi::link(subject)
    }

    #[inline]
    fn owes_reply(subject: &Value) -> bool {
        ffi::owes_reply(subject)
    }

    fn bound_parameters(statement: &Value) -> Parameters {
        parameters::all(statement)
    }
}

fn execute(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let statement = Pdo::subject(call);
    let sql = ffi::sql(&statement).unwrap_or_default();
    statements::run::<Pdo>(gate, call, original, sql.as_bytes().unwrap_or_default(), |gate| {
        // An array replaces all that was bound, with strings that nobody else can change.
        let uses_bound = call.peek(0, Value::is_null);
        let variables = uses_bound.then(|| Variables::of(&statement)).flatten();
        let turn = sql::take::<Pdo>(gate, &statement, Step::Request)?;
        // Other drivers never park, and some of them write to the variables.
        if uses_bound && parameters::has_shared(&statement) && ffi::dialect(&statement).is_some() {
            return variables.unwrap_or_default().lend(&statement, || {
                take_streams(gate, &parameters::streams(&statement), |gate| {
                    sql::pass::<Pdo>(gate, &statement, turn, Step::Request, original)
                })
            });
        }
        sql::pass::<Pdo>(gate, &statement, turn, Step::Request, original)
    })
}

/// The drivers wait while they read a stream, so it is this call's until that returns.
fn take_streams(gate: &mut Gate, streams: &[Stream], call: impl FnOnce(&mut Gate) -> Result<()>) -> Result<()> {
    for stream in streams {
        if let Some(key) = connection_of_stream(stream) {
            gate.take(key, Step::Fetch)?;
        }
        sides::take(gate, Endpoint::Stream(stream.clone()).turn_address(), Access::Read)?;
    }
    call(gate)
}

/// The connection that a stream's calls use, if it is one of PostgreSQL's large objects.
pub fn connection_of_stream(stream: &Stream) -> Option<Key> {
    Pdo::connection(&ffi::owner_of_stream(&stream.clone().into())?)
}

/// What tells this connection from PDO's other persistent ones, if it is persistent.
fn persistent_settings(call: &Call) -> Option<Vec<u8>> {
    let (_, option) = call.value(3).entries()?.find(|(key, _)| key.as_int() == Some(ATTR_PERSISTENT))?;
    let name = option.as_text().filter(|name| name.trim().parse::<f64>().is_err()).map(|_| option.clone());
    let parts = (0..3).map(|index| call.value(index)).chain(name);
    let parts: Vec<_> = parts.map(|part| part.as_bytes().unwrap_or_default().to_vec()).collect();
    option.is_truthy().then(|| parts.join(&b':'))
}

struct Connect;

impl Interceptor for Connect {
    fn is_active(&self, _: &Call) -> bool {
        true
    }

    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        if Gate::is_needed() {
            return connect(&mut Gate::enter()?, call, original);
        }
        // A connection that a cancellation has killed may be found by a request that has no tasks.
        let _kept = persistent_settings(call).and_then(|settings| PersistentConnection::hold(&settings));
        original.call()?;
        // The driver's own methods get their gates when they are looked up, which can be before any other call.
        if ffi::is_postgres(&call.receiver().unwrap_or_else(|| original.result())) {
            client::watch_frees::<Pdo>();
        }
        Ok(())
    }
}

fn connect(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    client::watch_frees::<Pdo>();
    let Some(settings) = persistent_settings(call) else { return Pdo::call(gate, Step::Close, call, original) };
    sql::take_persistent(gate, &ffi::persistent_id(&settings))?;
    let _kept = PersistentConnection::hold(&settings);
    gate.pass_plainly(original)
}
