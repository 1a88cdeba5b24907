//! Makes PHP's own blocking calls park only their task, without replacing any client.
//!
//! - A *gate* stands in front of a PHP function. It takes the turns on the connections that the call uses.
//! - A *wait* stands in front of a libc function. It parks only while a gate is the innermost call, which is what
//!   keeps other tasks from freeing what the parked code is using.
//!
//! `docs/architecture.md` tells how a cancelled call is brought to an end.

mod descriptors;
mod gate;
mod gates;
mod imports;
mod passage;
mod waiter;
mod waits;

use std::{ffi::CStr, sync::OnceLock};

use crate::zend::{intercept, request};

pub const SETTING: &CStr = c"fiber_scheduler.hooks";

/// Each loaded family of calls, and whether it parks.
static FAMILIES: OnceLock<Vec<(&str, bool)>> = OnceLock::new();

pub fn install() {
    if request::bool_setting(SETTING) {
        intercept::around_sapi_io(passage::outside_gates);
        FAMILIES.get_or_init(gates::install);
    }
}

pub fn free() {
    gates::free();
    passage::free();
    waits::free();
}

/// Rows for `php --ri`.
pub fn describe() -> Vec<(&'static str, String)> {
    let list = |parks: bool| {
        let families = FAMILIES.get().into_iter().flatten().filter(|family| family.1 == parks);
        let names: Vec<_> = families.map(|family| family.0).collect();
        if names.is_empty() { "none".into() } else { names.join(", ") }
    };
    let blocking = if FAMILIES.get().is_some() { list(false) } else { "all".into() };
    vec![("Calls that park", list(true)), ("Calls left blocking", blocking)]
}
