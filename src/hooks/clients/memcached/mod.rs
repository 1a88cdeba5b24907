//! ext-memcached. Each libmemcached handle has one turn for all its servers, which unfetched results keep.
//!
//! The library keeps a call's state in its handle and on the stack. The session handler has a handle of its own and
//! passes no gate, so it blocks as in plain PHP.

mod ffi;
mod outcome;

use std::{cell::Cell, rc::Rc};

use self::ffi::Handle;
use crate::{
    hooks::{
        active_call::Plan,
        client::{Client, object_key},
        gate::{Gate, Gated, Turn},
        leftovers::{self, Leftover},
        setup::{Gates, Libraries},
        waits,
    },
    runtime::connections::{Reach, Transaction},
    sched::{Key, Kind, Step},
    zend::{Call, Result, Value, foreign::KnownClass, intercept::Original, request},
};

static MEMCACHED: KnownClass = KnownClass::new("memcached");

pub struct Memcached;

impl Client for Memcached {
    fn patch(libraries: &mut Libraries) -> bool {
        let is_patched = request::extension_address("memcached")
            .map(|_| ffi::has_library() && libraries.library(c"memcached_mget", waits::for_polling_library));
        libraries.report("memcached", is_patched)
    }

    fn gate(gates: &mut Gates) {
        for method in gates.methods_of("memcached") {
            let on = |step| Method { step, is_delayed: false };
            match &*method.name() {
                "__construct" => gates.add(method, construct),
                "getresultcode" | "getresultmessage" => gates.add(method, outcome::result),
                "getlasterrorcode" => gates.add(method, outcome::last_error(|it| i64::from(it.code).into())),
                "getlasterrorerrno" => gates.add(method, outcome::last_error(|it| i64::from(it.errno).into())),
                "getlasterrormessage" => gates.add(method, outcome::last_error(|it| it.message.to_bytes().into())),
                "ispersistent" | "ispristine" => {}
                "getdelayed" | "getdelayedbykey" => gates.add(method, Method { step: Step::Request, is_delayed: true }),
                "fetch"
                | "fetchall"
                | "getoption"
                | "getserverlist"
                | "getserverbykey"
                | "checkkey"
                | "getlastdisconnectedserver" => gates.add(method, on(Step::Fetch)),
                "setoption" | "setoptions" | "setbucket" | "setsaslauthdata" | "setencodingkey" | "addserver"
                | "addservers" | "resetserverlist" => gates.add(method, on(Step::Configure)),
                "quit" => gates.add(method, on(Step::Close)),
                _ => gates.add(method, on(Step::Request)),
            }
        }
    }

    #[inline]
    fn connection(subject: &Value) -> Option<Key> {
        Handle::of(subject).map(key)
    }
}

fn key(handle: Handle) -> Key {
    Kind::Connection.at(handle.address())
}

/// It never waits, but its callback may. A second handle under the same persistent id would free the first.
fn construct(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let client: Value = call.receiver().into();
    if let Some(id) = call.value(0).as_bytes().filter(|id| !id.is_empty()) {
        gate.take(Kind::Connecting.named(("memcached", id)), Step::Brief)?;
    }
    gate.take_current(|| Memcached::connection(&client), Step::Brief)?;
    let result = original.call();
    // Addresses are used again.
    let new_handle = Memcached::connection(&client).filter(|_| ffi::is_pristine(&client));
    new_handle.into_iter().chain(object_key(&client)).for_each(|key| gate.runtime.connections().forget(key));
    result
}

struct Method {
    step: Step,
    /// Whether it leaves its results for `fetch()`.
    is_delayed: bool,
}

impl Gated for Method {
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        let client: Value = call.receiver().into();
        // One of the objects that share a handle must not interrupt the others.
        let is_shared_close = self.step == Step::Close && Handle::of(&client).is_some_and(Handle::is_persistent);
        let turn = Memcached::take(gate, &client, if is_shared_close { Step::Request } else { self.step })?;
        let Some(handle) = Handle::of(&client) else { return original.call() };
        outcome::take_over(gate.runtime, &client, handle);
        let result = pass(gate, &client, handle, original);
        if self.is_delayed && result.is_ok() && handle.is_owed_replies() {
            Unfetched(handle).begin(gate, turn);
        } else if self.step.begins_request() || self.step == Step::Close || !handle.is_owed_replies() {
            Unfetched(handle).end(gate, turn);
        }
        result
    }
}

fn pass(gate: &mut Gate, client: &Value, handle: Handle, original: &Original) -> Result<()> {
    // The connects that fail from the cut on say nothing about the servers, which the library would give up.
    let failure_limit = Cell::new(None);
    let spare_servers =
        || failure_limit.set(failure_limit.get().or_else(|| handle.replace_failure_limit(u32::MAX.into())));
    let plan = Plan { subject: Some(client), when_cut: Some(&spare_servers), ..Plan::default() };
    let (result, report) = gate.pass(plan, || original.call());
    // The other servers may owe replies too. A forked child leaves those to its parent.
    if report.was_aborted && !gate.runtime.is_parents_task() {
        handle.disconnect();
    }
    failure_limit.get().map(|limit| handle.replace_failure_limit(limit));
    result
}

/// The results of a `getDelayed()`, which any other request would throw away or take for its own.
#[derive(Clone, Copy)]
struct Unfetched(Handle);

impl Unfetched {
    fn begin(self, gate: &Gate, turn: Option<Turn>) {
        self.end(gate, turn);
        turn.inspect(|turn| gate.set_transaction(turn.id, Some(Rc::new(self))));
        leftovers::add(gate.runtime, key(self.0), Leftover::Queue, move |_| {
            self.0.disconnect();
            Ok(())
        });
    }

    fn end(self, gate: &Gate, turn: Option<Turn>) {
        turn.inspect(|turn| gate.set_transaction(turn.id, None));
        if leftovers::has_any() {
            leftovers::remove_all(key(self.0), |leftover| *leftover == Leftover::Queue);
        }
    }
}

impl Transaction for Unfetched {
    fn reach(&self) -> Reach {
        Reach::Reply
    }

    fn is_open(&self) -> bool {
        self.0.is_owed_replies()
    }
}
