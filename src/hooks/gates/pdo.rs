//! PDO. Statements and persistent twins share their connection's turn.

use std::{rc::Rc, sync::Once};

use super::{
    database::{self, Driver, Owned, Step},
    is_listed, methods_of,
};
use crate::{
    hooks::{
        gate::{Gate, Gated, Through},
        passage::OnAbort,
    },
    runtime::turns::Transaction,
    zend::{
        Call, Result, Value,
        clients::{PDO, PDO_STATEMENT, Pdo, PersistentPdo, Postgres},
        handlers,
        intercept::{Function, Interceptor, Original},
    },
};

const ATTR_PERSISTENT: i64 = 12;

pub fn install() {
    let fetches = "errorcode errorinfo getattribute intransaction quote rowcount columncount \
        getcolumnmeta nextrowset closecursor setfetchmode bindcolumn getiterator debugdumpparams";
    for method in methods_of("pdo").into_iter().chain(methods_of("pdostatement")) {
        match &*method.name() {
            "__construct" | "connect" => method.intercept(Connect),
            "lastinsertid" => method.intercept(Through(Method(Step::InsertId))),
            "setattribute" => method.intercept(Through(Method(Step::Configure))),
            "bindvalue" | "bindparam" => method.intercept(Through(Method(Step::Setup))),
            name if name.starts_with("fetch") || is_listed(name, fetches) => {
                method.intercept(Through(Method(Step::Fetch)))
            }
            _ => method.intercept(Through(Method(Step::Request))),
        }
    }
    PDO_STATEMENT.entry().inspect(|&class| handlers::around_iteration::<0>(class, database::iterate::<Method>));
}

pub fn gate_driver_method(method: Function) {
    method.intercept_copy(Through(Method(Step::Request)));
}

fn watch_frees() {
    static ONCE: Once = Once::new();
    database::watch_frees(&ONCE, &[&PDO, &PDO_STATEMENT]);
}

struct Method(Step);

impl Gated for Method {
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        watch_frees();
        database::call::<Self>(gate, &call.receiver().into(), self.0, || original.call())
    }
}

impl Driver for Method {
    fn address(subject: &Value) -> Option<u64> {
        Pdo::of(subject).map(Pdo::address)
    }

    fn is_engaged(subject: &Value) -> bool {
        // From PHP 8.5, a PostgreSQL result can arrive row by row.
        Pdo::of(subject)
            .is_some_and(|pdo| pdo.is_in_transaction() || pdo.postgres().is_some_and(Postgres::awaits_reply))
    }

    fn transaction(subject: &Value) -> Option<Rc<dyn Transaction>> {
        database::transaction_of::<Self>(&Pdo::owner(subject))
    }

    fn on_abort(subject: &Value) -> OnAbort {
        Pdo::of(subject).and_then(Pdo::postgres).map_or(OnAbort::HangUpClient, OnAbort::HangUpPostgres)
    }

    /// The driver points into its parameters, waits for the statement to be prepared, and then sends them.
    fn borrowed(subject: &Value) -> Vec<Value> {
        if Pdo::of(subject).and_then(Pdo::postgres).is_some() { Pdo::parameters(subject) } else { Vec::new() }
    }
}

impl Owned for Method {
    fn roll_back(owner: &Value, _: u64) -> Result<bool> {
        let pdo = Pdo::of(owner).filter(|pdo| pdo.is_in_transaction());
        pdo.map_or(Ok(false), |pdo| database::roll_back(Self::on_abort(owner), || pdo.roll_back()))
    }
}

/// The id under which PDO would keep this connection, if it is persistent.
fn persistent_id(call: &Call) -> Option<Vec<u8>> {
    let (_, option) = call.value(3).entries()?.find(|(key, _)| key.as_int() == Some(ATTR_PERSISTENT))?;
    let name = option.as_text().filter(|name| name.trim().parse::<f64>().is_err()).map(|_| option.clone());
    let parts = (0..3).map(|index| call.value(index)).chain(name);
    let parts: Vec<_> = parts.map(|part| part.as_bytes().unwrap_or_default().to_vec()).collect();
    option.is_truthy().then(|| [b"PDO:DBH:DSN=".to_vec(), parts.join(&b':')].concat())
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
        let _kept = persistent_id(call).and_then(|id| PersistentPdo::hold(&id));
        original.call()
    }
}

fn connect(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    watch_frees();
    let Some(id) = persistent_id(call) else {
        return database::call::<Method>(gate, &call.receiver().into(), Step::Close, || original.call());
    };
    database::take_persistent(gate, &id)?;
    let _kept = PersistentPdo::hold(&id);
    gate.pass_plainly(original)
}
