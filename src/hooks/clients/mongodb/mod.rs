//! ext-mongodb. Each libmongoc client has a turn, and Managers that were made with equal arguments share one client.
//!
//! Sessions and transactions are objects that each call names, so nothing keeps the turn for them.

mod clock;
mod ffi;
mod locks;
mod reconnects;

use crate::{
    hooks::{
        client::{self, Client, object_key},
        gate::Gate,
        setup::{Gates, Libraries, is_listed},
    },
    runtime::{Runtime, budget},
    sched::{Key, Kind, Step},
    zend::{Call, Result, Value, foreign::KnownClass, intercept::Original, request},
};

static MANAGER: KnownClass = KnownClass::new(r"mongodb\driver\manager");
static SERVER: KnownClass = KnownClass::new(r"mongodb\driver\server");
static SESSION: KnownClass = KnownClass::new(r"mongodb\driver\session");
static CURSOR: KnownClass = KnownClass::new(r"mongodb\driver\cursor");
static ENCRYPTION: KnownClass = KnownClass::new(r"mongodb\driver\clientencryption");
static BULKS: [KnownClass; 2] =
    [KnownClass::new(r"mongodb\driver\bulkwrite"), KnownClass::new(r"mongodb\driver\bulkwritecommand")];

pub struct Mongodb;

impl Client for Mongodb {
    /// They send `endSessions`, `killCursors` and `abortTransaction`.
    const FREED_IN_TURN: &[&KnownClass] = &[&MANAGER, &CURSOR, &SESSION];
    const FREES_IN_TIME: bool = true;

    fn patch(libraries: &mut Libraries) -> bool {
        let is_patched = request::extension_version("mongodb").map(|version| {
            libraries.require(ffi::VERSIONS.contains(&version), "this version is not one that we know")
                && patch_libraries(libraries)
        });
        libraries.report("mongodb", is_patched)
    }

    /// The other methods read a snapshot of the topology, or the object's own fields.
    fn gate(gates: &mut Gates) {
        let senders = [r"mongodb\driver\manager", r"mongodb\driver\server"].map(|class| gates.methods_of(class));
        senders[0].iter().filter(|it| it.name() == "__construct").for_each(|&method| gates.add(method, construct));
        gates.steps::<Self>(senders.concat(), |name| {
            (name.starts_with("execute") || is_listed(name, "selectserver startsession")).then_some(Step::Request)
        });
        gates.steps::<Self>(gates.methods_of(r"mongodb\driver\clientencryption"), |name| {
            (!name.starts_with("__")).then_some(Step::Request)
        });
        gates.steps::<Self>(gates.methods_of(r"mongodb\driver\session"), |name| match name {
            "committransaction" | "aborttransaction" | "endsession" => Some(Step::Request),
            "starttransaction" | "advanceclustertime" | "advanceoperationtime" => Some(Step::Fetch),
            _ => None,
        });
        gates.steps::<Self>(gates.methods_of(r"mongodb\driver\cursor"), |name| {
            is_listed(name, "rewind valid current key next toarray settypemap isdead").then_some(Step::Fetch)
        });
        for class in [r"mongodb\driver\bulkwrite", r"mongodb\driver\bulkwritecommand"] {
            gates.methods_of(class).into_iter().for_each(|method| gates.add(method, change_bulk));
        }
    }

    fn connection(subject: &Value) -> Option<Key> {
        ffi::client(subject)
    }

    fn call(gate: &mut Gate, step: Step, call: &Call, original: &Original) -> Result<()> {
        let subject = Self::subject(call);
        // libmongoc points into a bulk write for as long as it sends that.
        for bulk in call.values().filter(|argument| BULKS.iter().any(|class| class.is_class_of(argument))) {
            gate.take_current(|| object_key(&bulk), Step::Brief)?;
        }
        let Some(key) = Self::connection(&subject) else { return original.call() };
        let turn = gate.take_across_callbacks(key, step)?;
        for key_vault in ffi::clients(&subject).skip(1).collect::<Vec<_>>() {
            gate.take_across_callbacks(key_vault, Step::Brief)?;
        }
        if SERVER.is_class_of(&subject) || CURSOR.is_class_of(&subject) {
            reconnects::make_if_due(key, &subject)?;
        }
        let waits = budget::wait_count(gate.runtime);
        let result = client::pass::<Self>(gate, &subject, turn, || clock::steadily(|| original.call()));
        // A loop over a tailable cursor makes no other request, and would keep the turn for ever.
        if step == Step::Fetch && budget::wait_count(gate.runtime) != waits {
            gate.leave_as(key, Step::Brief);
        }
        // The server has answered since the last cut.
        if step == Step::Request && result.is_ok() {
            gate.runtime.connections().forget(key);
        }
        result
    }

    fn after_cancel(subject: &Value) {
        let Some(key) = Self::connection(subject) else { return };
        Runtime::get().connections().mark_cut(key);
        reconnects::note_cut(key);
    }

    fn end_request() {
        reconnects::free();
    }

    fn detach(object: &Value) {
        ffi::leak_handle(object);
    }
}

/// libmongoc and libbson are either inside the extension, or libraries of their own.
fn patch_libraries(libraries: &mut Libraries) -> bool {
    let is_bundled = libraries.extension_with("mongodb", &ffi::for_extension()) == Some(true);
    let are_separate =
        [c"mongoc_client_new", c"bson_get_monotonic_time"].map(|it| libraries.library(it, ffi::for_library));
    is_bundled || are_separate == [true; 2]
}

/// It waits only to look up a `mongodb+srv` name. The later of two would free the client that the earlier has listed.
fn construct(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let address = call.value(0);
    let Some(name) = address.as_bytes().and_then(|it| it.strip_prefix(b"mongodb+srv://")) else {
        return original.call();
    };
    gate.take(Kind::Connecting.named(name), Step::Brief)?;
    gate.pass_plainly(original)
}

fn change_bulk(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    gate.take_current(|| object_key(&call.receiver()?), Step::Brief)?;
    original.call()
}
