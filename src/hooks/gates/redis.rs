//! phpredis. Each `Redis` object has a turn, which MULTI, WATCH and a pipeline keep.
//!
//! `RedisCluster` stays blocking: cancelling a command would leave replies on the other nodes' connections.

use std::{
    cell::RefCell,
    rc::Rc,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use rustc_hash::FxHashSet;

use super::methods_of;
use crate::{
    hooks::{gate::Gate, passage::Plan},
    runtime::turns::{Entry, Keep, Key, Subject, Transaction},
    zend::{
        Call, Result, Value,
        clients::{ObjectNumber, REDIS, REDIS_EXCEPTION},
        error,
        intercept::{Interceptor, Original},
        request, unwind,
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Command,
    /// Sets the connection up for the next command.
    Setup,
    /// Changes the client for the next command, or changes it back after the last.
    Configure,
    /// Involves no server.
    Local,
    Begin,
    End,
    Close,
    ConnectPersistently,
}

/// With phpredis's pool switched off, objects share persistent connections in ways that cannot be seen from outside.
static HAS_SHARED_CONNECTIONS: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Clients whose connection a cancellation has closed.
    static HUNG_UP: RefCell<FxHashSet<ObjectNumber>> = RefCell::default();
}

pub fn install() {
    for method in methods_of("redis").into_iter().chain(methods_of("redissentinel")) {
        method.intercept(match &*method.name() {
            "auth" | "select" => Method::Setup,
            "getlasterror" | "clearlasterror" | "getoption" | "getmode" | "getdbnum" | "isconnected" => Method::Local,
            "setoption" => Method::Configure,
            "multi" | "pipeline" | "watch" => Method::Begin,
            "exec" | "discard" | "unwatch" | "reset" => Method::End,
            "close" | "connect" | "open" | "__construct" => Method::Close,
            "pconnect" | "popen" => Method::ConnectPersistently,
            _ => Method::Command,
        });
    }
}

impl Interceptor for Method {
    #[inline]
    fn is_active(&self, _: &Call) -> bool {
        if *self == Self::ConnectPersistently && request::is_switched_off(c"redis.pconnect.pooling_enabled") {
            HAS_SHARED_CONNECTIONS.store(true, Relaxed);
        }
        Gate::is_needed() || !HUNG_UP.with_borrow(FxHashSet::is_empty)
    }

    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        let client: Value = call.receiver().into();
        let Some((own, number)) = Subject::object(&client).zip(ObjectNumber::of(&client)) else {
            return original.call();
        };
        let mut gate = Gate::enter()?;
        let (entry, keep) = match self {
            Self::Setup => (Entry::NewRequest, Keep::ForNextRequest),
            Self::Configure => (Entry::FollowUp, Keep::MidRequest),
            Self::Local => (Entry::FollowUp, Keep::ForReply),
            Self::Close | Self::ConnectPersistently => (Entry::Close, Keep::Nothing),
            _ => (Entry::NewRequest, Keep::ForReply),
        };
        let key = match HAS_SHARED_CONNECTIONS.load(Relaxed) {
            true => gate
                .take(Subject::Connection.at(0), Entry::NewRequest, Keep::ForReply)
                .map(|_| Subject::Connection.at(0)),
            false => gate.take(own, entry, keep).map(|_| own),
        }?;
        let was_hung_up = entry != Entry::FollowUp && HUNG_UP.with_borrow_mut(|clients| clients.remove(&number));
        if was_hung_up && entry != Entry::Close {
            restore(&client).inspect_err(|_| _ = HUNG_UP.with_borrow_mut(|clients| clients.insert(number)))?;
        }
        let (result, report) = gate.pass(Plan::default(), || original.call());
        if report.was_aborted && REDIS.is_class_of(&client) {
            HUNG_UP.with_borrow_mut(|clients| clients.insert(number));
        }
        match self {
            // In a transaction or pipeline every method gives the object, also an exec() that only ends the inner one.
            Self::Begin if result.is_ok() && original.result().is_truthy() => {
                gate.set_transaction(key, Some(Rc::new(Queued(number, own))));
            }
            Self::End if original.result().as_object().is_none() => gate.set_transaction(key, None),
            _ if result.is_err() && report.has_closed_descriptor => gate.set_transaction(key, None),
            _ => {}
        }
        result
    }
}

/// phpredis 5 reconnects to database 0, whichever was selected, and still expects the replies of a lost MULTI.
#[cold]
fn restore(client: &Value) -> Result<()> {
    let Some(failure) = REDIS_EXCEPTION.entry().filter(|_| REDIS.is_class_of(client)) else { return Ok(()) };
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

pub fn free() {
    HUNG_UP.take();
}

struct Queued(ObjectNumber, Key);

impl Queued {
    fn client(&self) -> Option<Value> {
        self.0.object().filter(|client| Subject::object(client) == Some(self.1) && REDIS.is_class_of(client))
    }
}

impl Transaction for Queued {
    fn is_open(&self) -> bool {
        self.client().is_some()
    }

    fn roll_back(&self) -> Result<bool> {
        let Some(client) = self.client() else { return Ok(false) };
        // A connection that is lost has nothing to undo, so its errors are no news.
        let has_discarded = unwind::attempt(client.call_method("discard", &[]))?.is_ok_and(|it| it.is_truthy());
        unwind::attempt(client.call_method("unwatch", &[])).map(|_| has_discarded)
    }
}
