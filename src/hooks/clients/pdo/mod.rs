//! PDO, with its MySQL and PostgreSQL drivers. Statements and persistent twins share their connection's turn.

mod ffi;

use std::rc::Rc;

use ffi::{PDO, PersistentConnection, STATEMENT};

use super::pgsql;
use crate::{
    hooks::{
        client::{self, Client},
        gate::Gate,
        setup::{Gates, Libraries, is_listed},
        sql,
    },
    runtime::connections::{Held, Transaction},
    sched::{Key, Kind, Step},
    zend::{
        Call, Result, Value,
        foreign::KnownClass,
        intercept::{Interceptor, Original},
    },
};

const ATTR_PERSISTENT: i64 = 12;

pub struct Pdo;

impl Client for Pdo {
    const FREED_IN_TURN: &[&KnownClass] = &[&PDO, &STATEMENT];

    fn patch(libraries: &mut Libraries) -> bool {
        let (has_mysqlnd, has_libpq) = (libraries.extension("mysqlnd") == Some(true), pgsql::patch_libpq(libraries));
        let mysql = libraries.extension("pdo_mysql").map(|_| has_mysqlnd);
        let postgres = libraries.extension("pdo_pgsql").map(|_| has_libpq);
        libraries.report("pdo_mysql", mysql) | libraries.report("pdo_pgsql", postgres)
    }

    fn gate(gates: &mut Gates) {
        const FETCHES: &str = "errorcode errorinfo getattribute intransaction quote rowcount columncount \
            getcolumnmeta nextrowset closecursor setfetchmode bindcolumn getiterator debugdumpparams";
        for method in [gates.methods_of("pdo"), gates.methods_of("pdostatement")].concat() {
            match &*method.name() {
                "__construct" | "connect" => gates.intercept(method, Connect),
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

    fn stop_request(subject: &Value) {
        ffi::cancel_request(subject).into_iter().for_each(pgsql::cancel::send);
    }

    /// PostgreSQL's driver points into its parameters, waits for the statement to be prepared, and then sends them.
    fn borrowed(subject: &Value) -> Vec<Value> {
        if ffi::is_postgres(subject) { ffi::parameters(subject) } else { Vec::new() }
    }

    #[inline]
    fn call(gate: &mut Gate, step: Step, call: &Call, original: &Original) -> Result<()> {
        let subject = Self::subject(call);
        let turn = sql::take::<Self>(gate, &subject, step)?;
        client::pass::<Self>(gate, &subject, turn, || original.call())
    }

    fn end_request() {
        pgsql::cancel::await_unsent();
    }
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
    /// A connection that a cancellation has killed may be found by a request that has no tasks.
    fn is_active(&self, call: &Call) -> bool {
        Gate::is_needed() || call.count() > 3
    }

    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        if Gate::is_needed() {
            return connect(&mut Gate::enter()?, call, original);
        }
        let _kept = persistent_settings(call).and_then(|settings| PersistentConnection::hold(&settings));
        original.call()
    }
}

fn connect(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    client::watch_frees::<Pdo>();
    let Some(settings) = persistent_settings(call) else { return Pdo::call(gate, Step::Close, call, original) };
    sql::take_persistent(gate, &ffi::persistent_id(&settings))?;
    let _kept = PersistentConnection::hold(&settings);
    gate.pass_plainly(original)
}
