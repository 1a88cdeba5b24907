//! SQLite. The wait for a locked file parks, and a deadline interrupts a long statement.
//!
//! These are the gates of `SQLite3`. PDO's driver has PDO's gates, and borrows the rest.

mod busy;
mod ffi;
mod lost;
mod outcome;
mod record;
mod running;

use std::rc::Rc;

pub use busy::after_cancel;
use ffi::{LINK, RESULT, STATEMENT};
use outcome::Getter;
use record::Record;

use super::pdo;
use crate::{
    hooks::{
        active_call,
        client::{self, Client},
        gate::{Gate, Gated, Turn},
        setup::{Gates, Libraries, is_listed},
    },
    runtime::{Runtime, collector, connections::Transaction},
    sched::{Key, Kind, Step},
    zend::{Call, Result, Value, handlers::ObjectHooks, intercept::Original, unwind},
};

/// Patches `sqlite3` or `pdo_sqlite`, reports it, and returns whether it parks.
pub fn patch(libraries: &mut Libraries, extension: &'static str) -> bool {
    let hooks = [&running::extension_hooks()[..], &lost::extension_hooks(), &busy::extension_hooks()].concat();
    let is_patched = libraries.extension(extension).map(|_| {
        libraries.require(ffi::load().is_some(), "its SQLite is linked statically, or is older than 3.18")
            && libraries.extension_with(extension, &hooks) == Some(true)
            && libraries.library(c"sqlite3_step", busy::library_hooks)
            && libraries.require(busy::can_see_shared_caches(), "its SQLite has mutexes that we do not know")
    });
    libraries.report(extension, is_patched)
}

/// For any object of either extension. It is false once the connection is closed.
pub fn is_connected(subject: &Value) -> bool {
    ffi::database(subject).is_some()
}

pub fn end_request() {
    busy::end_request();
    lost::end_request();
    record::end_request();
}

pub struct Sqlite3;

impl Client for Sqlite3 {
    fn patch(libraries: &mut Libraries) -> bool {
        patch(libraries, "sqlite3")
    }

    fn gate(gates: &mut Gates) {
        const STATEMENTS: &str = "exec query querysingle prepare execute fetcharray fetchall backup openblob";
        const LOCAL: &str = "bindvalue bindparam paramcount numcolumns columnname columntype lastinsertrowid";
        for class in ["sqlite3", "sqlite3stmt", "sqlite3result"] {
            for method in gates.methods_of(class) {
                let kind = match (class, &*method.name()) {
                    ("sqlite3", "version" | "escapestring") => continue,
                    ("sqlite3", "close") => Method::Close,
                    (_, "lasterrorcode") => Method::Get(Getter::Code),
                    (_, "lastextendederrorcode") => Method::Get(Getter::ExtendedCode),
                    (_, "lasterrormsg") => Method::Get(Getter::Message),
                    (_, "changes") => Method::Get(Getter::Changes),
                    (_, name) if is_listed(name, STATEMENTS) => Method::Statement,
                    (_, name) if is_listed(name, LOCAL) => Method::Local,
                    _ => Method::Other,
                };
                gates.add(method, kind);
            }
        }
    }

    #[inline]
    fn connection(subject: &Value) -> Option<Key> {
        ffi::database(subject).map(|database| Kind::Connection.at(database.addr().get() as u64))
    }

    #[inline]
    fn is_engaged(subject: &Value) -> bool {
        ffi::is_engaged(subject)
    }

    fn transaction(subject: &Value) -> Option<Rc<dyn Transaction>> {
        Some(record::of(subject)?)
    }

    fn outlives_cut(_: &Value) -> bool {
        true
    }

    fn after_cancel(subject: &Value) {
        after_cancel(subject);
    }

    fn end_request() {
        end_request();
    }
}

#[derive(Clone, Copy)]
enum Method {
    Close,
    Get(Getter),
    /// Replaces the connection's last error.
    Statement,
    /// Neither waits nor ends a transaction.
    Local,
    Other,
}

impl Gated for Method {
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        static FREES: ObjectHooks = ObjectHooks {
            released,
            freeing: |object| object.free_inside(active_call::outside_gates),
            extra_method: |_| {},
            property: None,
        };
        [&STATEMENT, &RESULT].into_iter().for_each(|class| class.watch(&FREES));

        // No call begins a request, so a task keeps the connection, with its statements, until it waits for something else.
        let step = if matches!(self, Self::Close) { Step::Close } else { Step::Fetch };
        let subject = Value::from(call.receiver());
        let turn = client::take::<Sqlite3>(gate, &subject, step)?;
        let Some(record) = record::of(&subject) else { return original.call() };
        let result = self.pass(gate, (&subject, &record), turn, (call, original));
        if !unwind::is_bailing() {
            drop(record.unfreed.take());
        }
        result
    }
}

impl Method {
    fn pass(
        self,
        gate: &mut Gate,
        (subject, record): (&Value, &Record),
        turn: Option<Turn>,
        (call, original): (&Call, &Original),
    ) -> Result<()> {
        if let Some(destination) = call.peek(0, |first| LINK.is_class_of(first).then(|| first.clone())) {
            client::take::<Sqlite3>(gate, &destination, Step::Brief)?;
        }
        record.shown.borrow_mut().hand_to_caller(gate.runtime, subject);
        if let (Self::Get(getter), 0) = (self, call.count())
            && let Some(answer) = record.shown.borrow().get(getter)
        {
            original.set_result(answer);
            return Ok(());
        }
        if matches!(self, Self::Local | Self::Get(_)) {
            return original.call();
        }
        let writes = running::writes();
        let streams = if call.count() == 0 { ffi::bound_streams(subject) } else { Vec::new() };
        let pass = |gate: &mut Gate| client::pass::<Sqlite3>(gate, subject, turn, || original.call());
        let result = pdo::take_streams(gate, &streams, pass);
        if matches!(self, Self::Statement) {
            record.shown.borrow_mut().note_statement(running::writes() != writes);
        }
        result
    }
}

/// Freeing a statement or a result can end a transaction, so it waits for the end of another task's call. It waits no
/// longer, because a result's statement may be executed again by then.
fn released(object: &Value) {
    let Some(runtime) = Runtime::existing().filter(|runtime| runtime.has_tasks()) else { return };
    collector::before_release(runtime, object, |object| {
        if Sqlite3::connection(object).is_some_and(|key| Runtime::get().connections().is_in_others_call(key)) {
            record::of(object).inspect(|record| record.unfreed.borrow_mut().push(object.clone()));
        }
    });
}
