//! Guzzle's promises, which keep one queue of callbacks for the process and turn every error into a rejection.
//!
//! They are written in PHP, so no gate can stand in front of them. Instead a few methods get [`seams`], which lead to
//! the adapter in `php/`. That is compiled when a request has used both the scheduler and a promise.

mod ffi;
mod seams;

pub use ffi::register;

use crate::{
    runtime::Runtime,
    zend::{
        Result,
        source::{self, Rewriter},
    },
};

macro_rules! adapter {
    ($($class:literal),*) => { [$((concat!("fiber_scheduler/guzzle/", $class, ".php"), include_str!(concat!("php/", $class, ".php")))),*] };
}

const ADAPTER: [(&str, &str); 8] =
    adapter!["Job", "Promises", "Queue", "Ticket", "Transfers", "Wait", "Waiters", "Seams"];

pub fn rewrite_sources() {
    source::rewrite(Rewriter { wants: seams::may_apply_to, rewrite: seams::add });
}

fn load_adapter() -> Result<bool> {
    let Some(runtime) = Runtime::existing() else { return Ok(false) };
    if !source::has_class("scheduler\\internal\\guzzle\\seams") {
        runtime.pinned(|| ADAPTER.iter().try_for_each(|(name, code)| source::run(name, code)))?;
    }
    Ok(true)
}
