//! Objects that hold a URL: `SplFileInfo`, the directory iterators, and what `dir()` returns.

use super::{ffi, guarding_stat_cache, may_be_url, pass, take_object};
use crate::{
    hooks::{
        active_call::{Footing, Plan},
        client::object_key,
        clients::standard::claims::Claims,
        gate::{Gate, Gated},
        setup::Gates,
        sides::Access,
    },
    runtime::Runtime,
    sched::Step,
    zend::{
        Call, Result, Value,
        foreign::KnownClass,
        intercept::Original,
        stream::{Endpoint, Kind, Stream},
    },
};

static DIRECTORY: KnownClass = KnownClass::new("directory");
/// Each has its own `foreach`. Subclasses come first.
static ITERATORS: [KnownClass; 3] = [
    KnownClass::new("recursivedirectoryiterator"),
    KnownClass::new("filesystemiterator"),
    KnownClass::new("directoryiterator"),
];

pub fn gate(gates: &mut Gates) {
    // Those of `SplFileObject`, and `openFile()`, have the gates of calls that open a file.
    let opening = gates.methods_of("splfileobject");
    for method in gates.methods_of("splfileinfo") {
        if method.extension() == "spl" && method.name() != "openfile" && !opening.contains(&method) {
            gates.add(method, FileInfo { is_constructor: method.name() == "__construct" });
        }
    }
    ITERATORS.iter().for_each(|class| gates.around_iteration(class, is_remote, iterate));
    for method in gates.methods_of("directory") {
        gates.add(method, Listing(if method.name() == "close" { Access::Close } else { Access::Whole }));
    }
}

#[inline]
fn is_remote(info: &Value) -> bool {
    ffi::holds_url(info) == Some(true)
}

/// Every method needs the turn, since moving on frees the name that a parked stat is using.
struct FileInfo {
    is_constructor: bool,
}

impl Gated for FileInfo {
    #[inline]
    fn needs_no_gate(&self, _: &Runtime, call: &Call) -> bool {
        let is_given_url = self.is_constructor && call.peek(0, may_be_url);
        !is_given_url && !call.receiver().is_some_and(|info| is_remote(&info))
    }

    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        take_object(gate, call)?;
        guarding_stat_cache(|| pass(gate, call, original, Footing::Parks))
    }
}

fn iterate(iterator: &Value, step: &dyn Fn() -> Result<()>) -> Result<()> {
    let Some(key) = object_key(iterator).filter(|_| Gate::is_needed()) else {
        return step();
    };
    let mut gate = Gate::enter()?;
    gate.take(key, Step::Brief)?;
    // The engine, or the function that iterates, is the innermost call, and nothing says that it is safe.
    let footing = if ffi::is_in_user_code() { Footing::Parks } else { Footing::Blocks };
    gate.pass(Plan { footing, ..Plan::default() }, step).0
}

/// A method of `Directory`, which is the function of that name on its handle.
struct Listing(Access);

fn handle(call: &Call) -> Option<Stream> {
    Stream::new(&DIRECTORY.entry()?.read_private(&call.receiver()?, "handle"))
}

impl Gated for Listing {
    fn needs_no_gate(&self, _: &Runtime, call: &Call) -> bool {
        handle(call).is_none_or(|handle| handle.kind() != Kind::UserWrapper && !handle.is_remote_directory())
    }

    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        let mut claims = Claims::for_waiting_call();
        if let Some(handle) = handle(call) {
            claims.take(gate, Endpoint::Stream(handle), self.0, &Value::NULL)?;
        }
        claims.pass(gate, original).0
    }
}
