//! Makes PHP's own blocking calls park only their task, without replacing any client.
//!
//! - A *gate* stands in front of a PHP function. It takes the turns on the connections that the call uses.
//! - A *wait* stands in front of a libc function. It parks only while a gate is the innermost call, which is what
//!   keeps other tasks from freeing what the parked code is using.
//!
//! Each folder of `clients` puts gates on one client. `docs/clients.md` tells how to add one.

mod active_call;
mod client;
mod clients;
pub mod clocks;
mod contexts;
mod descriptors;
mod gate;
mod grace;
mod imports;
mod leftovers;
mod outcomes;
mod protocol;
mod query_cancel;
mod setup;
mod sides;
mod sql;
mod timed_free;
mod waiter;
mod waits;

use std::ffi::CStr;

pub use clients::pool;
pub use descriptors::mark_multiplexed;
pub use imports::{missing_import, restore_imports, stay_loaded};
pub use query_cancel::SETTING as CANCEL_SETTING;

use crate::zend::{
    class::Registered,
    intercept::{self, Table},
    request,
    startup::PerStartup,
};

pub const SETTING: &CStr = c"fiber_scheduler.hooks";

static INSTALLED: PerStartup<setup::Installed> = PerStartup::new();

/// Call when the module starts, once its settings are known.
pub fn start() -> Registered {
    if request::bool_setting(SETTING) {
        clients::guzzle::rewrite_sources();
    }
    clients::guzzle::register()
}

pub fn install(table: &mut Table) {
    if request::bool_setting(SETTING) {
        intercept::around_sapi_io(active_call::outside_gates);
        crate::runtime::stops::listen(leftovers::stopped);
        crate::runtime::on_start(|| _ = imports::retake_slots());
        INSTALLED.get_or_init(|| setup::install(table, clients::ALL));
    }
}

/// Call when a request that used the scheduler is over.
pub fn free() {
    active_call::free();
    contexts::free();
    waits::free();
    leftovers::free();
    sql::free();
    INSTALLED.get().into_iter().flat_map(|installed| &installed.request_ends).for_each(|end_request| end_request());
}

/// Rows for `php --ri`.
pub fn describe() -> Vec<(&'static str, String)> {
    let obstacle = match INSTALLED.get() {
        Some(_) => imports::retake_slots().err().map(|_| "another tool has replaced our hooks"),
        None => Some("fiber_scheduler.hooks is off"),
    };
    let families = || INSTALLED.get().into_iter().flat_map(|installed| &installed.families);
    let list = |parks: bool| {
        let names: Vec<_> = families().filter(|family| family.parks == parks).map(|family| family.name).collect();
        if names.is_empty() { "none".into() } else { names.join(", ") }
    };
    let reasons: Vec<_> = families().filter(|it| !it.parks).map(|it| format!("{}: {}", it.name, it.obstacle)).collect();
    let (parking, blocking, why) = match obstacle {
        Some(obstacle) => ("none".into(), "all".into(), obstacle.into()),
        None => (list(true), list(false), reasons.join("; ")),
    };
    let rows = [
        ("Calls that park", parking),
        ("Calls left blocking", blocking),
        ("Why they block", why),
        ("Hooks shared with", imports::neighbours().join(", ")),
    ];
    rows.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}
