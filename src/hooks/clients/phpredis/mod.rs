//! phpredis. Each `Redis` object has a turn, which MULTI, WATCH and a pipeline keep.

mod array;
mod cluster;
mod ffi;
mod queue;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::redis;
use crate::{
    hooks::{
        active_call::Plan,
        client::{Client, object_key},
        gate::Gate,
        leftovers,
        setup::{Gates, Libraries},
    },
    runtime::Runtime,
    sched::{Key, Kind, Step},
    zend::{
        Call, Result, Value, error,
        foreign::{KnownClass, ObjectNumber},
        intercept::{Interceptor, Original},
        parking, request,
    },
};

static REDIS: KnownClass = KnownClass::new("redis");
static ARRAY: KnownClass = KnownClass::new("redisarray");
static CLUSTER: KnownClass = KnownClass::new("rediscluster");
static EXCEPTION: KnownClass = KnownClass::new("redisexception");

/// With phpredis's pool switched off, objects share persistent connections in ways that cannot be seen from outside.
static HAS_SHARED_CONNECTIONS: AtomicBool = AtomicBool::new(false);

pub struct Phpredis;

impl Client for Phpredis {
    fn patch(libraries: &mut Libraries) -> bool {
        let is_patched = libraries.extension_with("redis", &ffi::all_hooks());
        libraries.report("redis", is_patched)
    }

    fn gate(gates: &mut Gates) {
        for method in [gates.methods_of("redis"), gates.methods_of("redissentinel")].concat() {
            let name = method.name();
            let (step, role) = step_and_role(&name);
            gates.intercept(method, Method { name, step, role });
        }
        array::gate(gates);
        cluster::gate(gates);
    }

    #[inline]
    fn connection(subject: &Value) -> Option<Key> {
        if HAS_SHARED_CONNECTIONS.load(Relaxed) { Some(Kind::Connection.at(0)) } else { object_key(subject) }
    }

    fn end_request() {
        redis::end_request();
    }
}

fn step_and_role(name: &str) -> (Step, Role) {
    match name {
        "auth" => (Step::Handshake, Role::Plain),
        "select" => (Step::Handshake, Role::Select),
        "rawcommand" => (Step::Request, Role::Raw),
        "getlasterror" | "clearlasterror" | "getoption" | "getmode" | "getdbnum" | "isconnected" => {
            (Step::Fetch, Role::Plain)
        }
        "setoption" => (Step::Configure, Role::Plain),
        "multi" | "pipeline" | "watch" => (Step::Request, Role::Begin),
        "exec" | "discard" | "unwatch" | "reset" => (Step::Request, Role::End),
        "close" | "connect" | "open" => (Step::Close, Role::Plain),
        "__construct" => (Step::Close, Role::Construct),
        "pconnect" | "popen" => (Step::Close, Role::ConnectPersistently),
        "scan" => (Step::Request, Role::Scan { cursor: 0 }),
        "hscan" | "sscan" | "zscan" => (Step::Request, Role::Scan { cursor: 1 }),
        _ => (Step::Request, Role::Plain),
    }
}

fn has_no_pool() -> bool {
    request::is_switched_off(c"redis.pconnect.pooling_enabled")
}

fn note_persistent_connect() {
    if has_no_pool() {
        HAS_SHARED_CONNECTIONS.store(true, Relaxed);
    }
}

/// phpredis does not show whether it is in a WATCH, so transactions are followed by the calls that are made.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Plain,
    Begin,
    End,
    Select,
    Raw,
    Construct,
    ConnectPersistently,
    /// After its wait it writes to this by-reference argument, as if that still held an integer.
    Scan {
        cursor: usize,
    },
}

impl Role {
    #[inline]
    fn call(self, original: &Original) -> Result<()> {
        match self {
            Self::Scan { cursor } => original.call_with_private_variable(cursor),
            _ => original.call(),
        }
    }
}

struct Method {
    name: String,
    step: Step,
    role: Role,
}

impl Interceptor for Method {
    /// A connection that was cut must be restored also when the tasks are gone.
    #[inline]
    fn is_active(&self, call: &Call) -> bool {
        if self.role == Role::ConnectPersistently {
            note_persistent_connect();
        }
        let was_cut = |runtime: &Runtime| {
            call.receiver().as_ref().and_then(object_key).is_some_and(|key| runtime.connections().was_cut(key))
        };
        Runtime::existing().is_some_and(|runtime| {
            runtime.has_tasks() || was_cut(runtime) || (self.role == Role::End && leftovers::has_any())
        })
    }

    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        let mut gate = Gate::enter()?;
        match array::NodeCall::join(&mut gate)? {
            Some(node_call) => node_call.make(&self.name, call, original, || self.pass(&mut gate, call, original)),
            None => self.pass(&mut gate, call, original),
        }
    }
}

impl Method {
    fn pass(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        let client: Value = call.receiver().into();
        let Some((own, key)) = object_key(&client).zip(Phpredis::connection(&client)) else { return original.call() };
        let connections = gate.runtime.connections();
        // Closing one of several objects that may share a connection must not interrupt the others.
        let turn = gate.take(key, if key == own { self.step } else { Step::Request })?;
        if (self.step.begins_request() || self.step == Step::Close) && connections.was_cut(own) {
            connections.forget(own);
            if self.step != Step::Close {
                parking::before_own_code(|| restore(&client)).inspect_err(|_| connections.mark_cut(own))?;
            }
        }
        let selection = match self.role {
            Role::Select => Some(selection(&client, &call.value(0))?),
            Role::Raw if call.value(0).as_bytes().is_some_and(|name| name.eq_ignore_ascii_case(b"select")) => {
                Some(selection(&client, &call.value(1))?)
            }
            _ => None,
        };
        if self.step == Step::Request && selection.is_none() {
            redis::note_command(key);
        }
        let (result, report) = gate.pass(Plan::default(), || self.role.call(original));
        if report.was_aborted && REDIS.is_class_of(&client) {
            connections.mark_cut(own);
            // Closing would end the TLS session that a forked child shares with its parent.
            if !gate.runtime.is_parents_task() {
                ffi::disconnect(&client)?;
            }
        }
        if self.step == Step::Close {
            redis::note_connect(gate.runtime, key);
        }
        if let Some(((turn, databases), number)) = turn.zip(selection).zip(ObjectNumber::of(&client)) {
            let is_connected = move || number.object().as_ref().and_then(object_key) == Some(own);
            redis::note_select(gate.runtime, turn, databases, is_connected);
        }
        match self.role {
            // In a transaction or pipeline every method gives the object, also an exec() that only ends the inner one.
            Role::Begin if result.is_ok() && original.result().is_truthy() => queue::begin(gate, turn, &client),
            Role::End if original.result().as_object().is_none() => queue::end(gate, turn, own),
            _ if (self.step == Step::Close && key == own) || report.was_aborted => queue::end(gate, turn, own),
            _ if result.is_err() && report.has_closed_descriptor => queue::end(gate, turn, own),
            _ => {}
        }
        result
    }
}

/// The database that is selected, and the one that is about to be.
#[cold]
fn selection(client: &Value, wanted: &Value) -> Result<(Option<i64>, Option<i64>)> {
    let current = parking::before_own_code(|| client.call_method("getdbnum", &[]))?;
    Ok((current.as_int(), wanted.as_int().or_else(|| wanted.as_text()?.parse().ok())))
}

/// phpredis 5 reconnects to database 0, whichever was selected, and still expects the replies of a lost MULTI.
#[cold]
fn restore(client: &Value) -> Result<()> {
    let Some(failure) = EXCEPTION.entry().filter(|_| REDIS.is_class_of(client)) else { return Ok(()) };
    let is_selected = match client.call_method("getdbnum", &[])?.as_int() {
        Some(0) => true,
        Some(number) => client.call_method("select", &[number.into()])?.is_truthy(),
        None => false,
    };
    if !is_selected {
        return Err(error::raise(failure, "Redis server went away when a call on this connection was cancelled"));
    }
    client.call_method("pipeline", &[]).and_then(|_| client.call_method("discard", &[])).map(drop)
}
