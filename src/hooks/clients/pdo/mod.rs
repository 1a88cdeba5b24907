//! PDO, with its MySQL, PostgreSQL and SQLite drivers. Statements and persistent twins share their connection's turn.

pub(super) mod ffi;
mod notifications;
mod outcome;
pub(super) mod parameters;

use std::{marker::PhantomData, rc::Rc};

use ffi::{PDO, PersistentConnection, STATEMENT};
use parameters::Variables;

use super::{mysqlnd, pgsql, pool, sqlite};
use crate::{
    hooks::{
        client::{self, As, Client},
        gate::{Gate, Gated, Turn},
        setup::{Gates, Libraries, is_listed},
        sides::{self, Access},
        sql::{
            self, Dialect, Link, Parameters, Role, SqlClient,
            effects::Event,
            statements::{self, Like, Using},
        },
    },
    runtime::{
        Runtime,
        connections::{Held, Reach, Transaction},
    },
    sched::{Key, Kind, Nanos, Step},
    zend::{
        Call, Result, Value,
        foreign::KnownClass,
        frames,
        intercept::{ExtraMethod, Interceptor, Original},
        stream::{Endpoint, Stream},
    },
};

pub(super) const ATTR_AUTOCOMMIT: i64 = 0;
const ATTR_PERSISTENT: i64 = 12;

pub struct Pdo;

impl Client for Pdo {
    const FREED_IN_TURN: &[&KnownClass] = &[&PDO, &STATEMENT];

    fn on_extra_method(method: &ExtraMethod) {
        pool::route_extra_method(method);
    }

    fn patch(libraries: &mut Libraries) -> bool {
        let (has_mysqlnd, has_libpq) = (mysqlnd::patch(libraries), pgsql::patch_libpq(libraries));
        let mysql = libraries.extension("pdo_mysql").map(|_| has_mysqlnd && ffi::mysql_uses_mysqlnd());
        let postgres = libraries.extension_with("pdo_pgsql", &pgsql::ffi::extension_hooks()).map(|it| it && has_libpq);
        let (has_mysql, has_pgsql) = (libraries.report("pdo_mysql", mysql), libraries.report("pdo_pgsql", postgres));
        ffi::set_drivers(has_mysql, has_pgsql);
        sqlite::patch(libraries, "pdo_sqlite") || has_mysql || has_pgsql
    }

    fn gate(gates: &mut Gates) {
        const READS: &str = "errorcode rowcount columncount getcolumnmeta nextrowset getiterator";
        let using = |step, role| Using::<Self>(step, role, PhantomData);
        for (class, is_statement) in [("pdo", false), ("pdostatement", true)] {
            for method in gates.methods_of(class) {
                match &*method.name() {
                    "__construct" | "connect" => gates.intercept(method, Connect),
                    "execute" => gates.add(method, execute),
                    "prepare" => gates.add(method, prepare),
                    "query" | "exec" => gates.add(method, statements::query::<Self>),
                    "lastinsertid" => gates.add(method, outcome::last_insert_id),
                    "errorcode" if !is_statement => gates.add(method, outcome::error_code),
                    "errorinfo" => gates.add(method, outcome::error_info),
                    "intransaction" => gates.add(method, outcome::in_transaction),
                    "setattribute" => gates.add(method, set_attribute),
                    "begintransaction" => gates.add(method, Like::<Self>(|_| Event::Begin.into(), PhantomData)),
                    "bindvalue" | "bindparam" => gates.add(method, bind),
                    "bindcolumn" | "setfetchmode" => gates.add(method, using(Step::Fetch, Role::BindOutput)),
                    "closecursor" => gates.add(method, using(Step::Fetch, Role::Discard)),
                    name if name.starts_with("fetch") || is_listed(name, READS) => {
                        gates.add(method, using(Step::Fetch, Role::Read));
                    }
                    "getattribute" | "quote" | "debugdumpparams" => gates.step::<Self>(method, Step::Fetch),
                    _ => gates.step::<Self>(method, Step::Request),
                }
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

    #[inline(always)]
    fn is_engaged(subject: &Value) -> bool {
        ffi::is_engaged(subject)
    }

    fn roll_back(subject: &Value, turn: &Held) -> Result<bool> {
        let Some(link) = ffi::link(subject).filter(|link| link.owes_reply() && link.was_in_transaction()) else {
            return ffi::roll_back(subject, turn);
        };
        sql::make_way_for_rollback(&*link, turn)?;
        if link.is_open() { ffi::roll_back(subject, turn) } else { Ok(true) }
    }

    const REACH: Reach = Reach::Groups;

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

    fn outlives_cut(subject: &Value) -> bool {
        sqlite::is_connected(subject)
    }

    fn after_cancel(subject: &Value) {
        sqlite::after_cancel(subject);
        sql::explain_cut::<Self>(subject);
        ffi::forget_undescribed_columns(subject);
    }

    fn before_free(runtime: &Runtime, object: &Value) {
        sql::before_free::<Self>(runtime, object);
    }

    #[inline(always)]
    fn take(gate: &mut Gate, subject: &Value, step: Step) -> Result<Option<Turn>> {
        let turn = sql::take::<Self>(gate, subject, step)?;
        if gate.role == Role::Read {
            pool::before_fetch(gate.runtime, subject);
        }
        Ok(turn)
    }

    #[inline]
    fn call(gate: &mut Gate, step: Step, call: &Call, original: &Original) -> Result<()> {
        if step == Step::Request && gate.role == Role::Other && frames::is_innermost(&notifications::METHODS) {
            return notifications::get(gate, call, original);
        }
        let subject = Self::subject(call);
        let turn = Self::take(gate, &subject, step)?;
        sql::pass::<Self>(gate, &subject, turn, step, original)
    }

    fn end_request() {
        pgsql::cancel::await_unsent();
        sqlite::end_request();
    }
}

impl SqlClient for Pdo {
    type Outcome = outcome::Outcome;

    const CLEARS_ERRORS: bool = false;

    fn read_outcome(subject: &Value, carried: Option<&Self::Outcome>) -> Option<Self::Outcome> {
        outcome::Outcome::read(subject, carried)
    }

    fn restore_outcome(subject: &Value, outcome: &Self::Outcome) {
        outcome.restore(subject);
    }

    /// MySQL's is part of the outcome.
    fn can_fetch_insert_id(subject: &Value) -> bool {
        ffi::dialect(subject) != Some(Dialect::Mysql)
    }

    fn fetch_insert_id(subject: &Value) -> Result<Option<Vec<u8>>> {
        ffi::sqlite_insert_id(subject)
            .map_or_else(|| ffi::postgres_value(subject, b"SELECT lastval()"), |id| Ok(Some(id)))
    }

    /// An insert that fails has still advanced PostgreSQL's sequence.
    fn may_have_new_insert_id(subject: &Value, has_succeeded: bool) -> bool {
        ffi::is_postgres(subject) || (has_succeeded && ffi::mysql(subject).is_none_or(|it| it.may_have_insert_id()))
    }

    fn owner(subject: &Value) -> Value {
        ffi::owner(subject)
    }

    fn note_autocommit(owner: &Value) {
        ffi::note_autocommit(owner);
    }

    #[inline]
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

fn prepare(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let (subject, connections) = (Pdo::subject(call), gate.runtime.connections());
    let is_contended = Pdo::connection(&subject).is_some_and(|key| connections.has_waiters(key));
    let effects = |sql: &Value| statements::effects_of::<Pdo>(&subject, sql.as_bytes().unwrap_or_default());
    let step = if is_contended { statements::step_of_prepare(&call.peek(0, effects)) } else { Step::Request };
    As::<Pdo>::new(step).call(gate, call, original)
}

fn set_attribute(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    if call.peek(0, Value::as_int) == Some(ATTR_AUTOCOMMIT) {
        return Like::<Pdo>(|_| Event::Autocommit(false).into(), PhantomData).call(gate, call, original);
    }
    As::<Pdo>::new(Step::Configure).call(gate, call, original)
}

fn bind(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let statement = Pdo::subject(call);
    if pool::is_about_to_move(gate.runtime, &statement) {
        return sql::note_binding(gate.runtime, &statement).and_then(|()| original.call());
    }
    Using::<Pdo>(Step::Compose, Role::Bind, PhantomData).call(gate, call, original)
}

fn execute(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let statement = Pdo::subject(call);
    let sql = ffi::sql(&statement).unwrap_or_default();
    let sql = sql.as_bytes().unwrap_or_default();
    // An array replaces all that was bound, with strings that nobody else can change.
    let uses_bound = call.peek(0, Value::is_null);
    let variables = uses_bound.then(|| Variables::of(&statement)).flatten();
    let (effects, role) =
        (statements::effects_of::<Pdo>(&statement, sql), if uses_bound { Role::ExecuteBound } else { Role::Execute });
    statements::run::<Pdo>(gate, (call, original), (sql, &effects), role, |gate, step| {
        let turn = Pdo::take(gate, &statement, step)?;
        // Other drivers never park, and some of them write to the variables.
        if uses_bound
            && parameters::has_shared(&statement)
            && (ffi::dialect(&statement).is_some() || sqlite::is_connected(&statement))
        {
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
pub(super) fn take_streams(
    gate: &mut Gate,
    streams: &[Stream],
    call: impl FnOnce(&mut Gate) -> Result<()>,
) -> Result<()> {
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
            let mut gate = Gate::enter()?;
            connect(&mut gate, call, original)?;
            sql::note_connect::<Pdo>(gate.runtime, &call.receiver().unwrap_or_else(|| original.result()));
            return Ok(());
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
