//! ext-curl. Each easy or multi handle has a turn.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::{functions_of, gate_functions};
use crate::{
    hooks::{
        gate::{Gate, Gated, Through},
        passage::{self, OnAbort, Plan},
        waits,
    },
    runtime::turns::{Entry, Keep, Subject},
    sched::{ListId, Wake},
    zend::{
        Call, Result, Value,
        clients::{ObjectNumber, holds_resource},
        intercept::Original,
    },
};

/// Another task can give a multi handle new sockets without a sign, so a select looks again after this long.
const LONGEST_SELECT: f64 = 1.0;

#[derive(Clone, Copy)]
struct OnHandle(Entry, Keep);

pub fn install() {
    gate_functions("curl_setopt curl_setopt_array curl_reset", OnHandle(Entry::NewRequest, Keep::MidRequest));
    gate_functions("curl_exec", OnHandle(Entry::NewRequest, Keep::ForReply));
    gate_functions("curl_multi_select", select);
    gate_functions("curl_multi_exec", drive);
    gate_functions("curl_multi_add_handle curl_multi_remove_handle curl_multi_close", rearrange);
    // These only read, and a progress report must not wait for the transfer's end.
    let readers = ["curl_getinfo", "curl_errno", "curl_error", "curl_multi_getcontent", "curl_escape", "curl_unescape"];
    for function in functions_of("curl").filter(|function| !readers.contains(&&*function.name())) {
        function.intercept(Through(OnHandle(Entry::FollowUp, Keep::ForReply)));
    }
}

impl Gated for OnHandle {
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        let handle = call.value(0);
        if let Some(key) = Subject::object(&handle) {
            gate.take(key, self.0, self.1)?;
        }
        if gate.has_hooks {
            waits::allow_abandoning_resolvers();
        }
        gate.pass(Plan { on_abort: OnAbort::Leave, transfer: Some(&handle), ..Plan::default() }, || original.call()).0
    }
}

/// Ends the transfers that are writing to or reading from a file which is about to close.
pub fn interrupt_transfers_using(gate: &mut Gate, file: &Value) -> Result<()> {
    let handles = passage::collect(|passage| passage.plan.transfer.cloned());
    for key in handles.iter().filter(|handle| holds_resource(handle, file)).filter_map(Subject::object) {
        gate.take(key, Entry::Close, Keep::Nothing)?;
    }
    Ok(())
}

/// The tasks in `curl_multi_select()` on one handle.
struct Selectors {
    list: ListId,
    running: Option<i64>,
}

thread_local! {
    static SELECTORS: RefCell<FxHashMap<ObjectNumber, Selectors>> = RefCell::default();
}

/// It waits without the turn, so that others can add transfers.
fn select(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let multi = call.value(0);
    let Some((number, key)) = ObjectNumber::of(&multi).zip(Subject::object(&multi)) else { return original.call() };
    gate.runtime.checkpoint()?;
    gate.take(key, Entry::FollowUp, Keep::Nothing)?;
    gate.release_all();
    let timeout = call.value(1).as_float().or_else(|| call.value(1).as_int().map(|seconds| seconds as f64));
    if gate.has_hooks && timeout.is_some_and(|seconds| seconds > LONGEST_SELECT && seconds * 1e3 < i32::MAX.into()) {
        original.replace_argument(1, LONGEST_SELECT.into());
    }
    let new = || Selectors { list: gate.runtime.with_core(|core| core.create_list()), running: None };
    let bell = SELECTORS.with_borrow_mut(|selectors| selectors.entry(number).or_insert_with(new).list);
    gate.pass(Plan { on_abort: OnAbort::Leave, bell: Some(bell), ..Plan::default() }, || original.call()).0
}

/// `running` is the count of transfers under way, where the call has told it.
fn wake_selectors(gate: &Gate, multi: &Value, running: Option<i64>) {
    SELECTORS.with_borrow_mut(|selectors| {
        let Some(selectors) = ObjectNumber::of(multi).and_then(|number| selectors.get_mut(&number)) else { return };
        // Waking them after every turn of the handle would have them wake each other for ever.
        if std::mem::replace(&mut selectors.running, running) != running || running.is_none() {
            gate.runtime.with_core(|core| core.wake_all(selectors.list, Wake::Retry));
        }
    });
}

fn drive(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    if gate.has_hooks {
        gate.runtime.checkpoint()?;
    }
    let result = OnHandle(Entry::FollowUp, Keep::ForReply).call(gate, call, original);
    wake_selectors(gate, &call.value(0), call.value(1).as_int());
    result
}

fn rearrange(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    if let Some(easy) = Subject::object(&call.value(1)) {
        gate.take(easy, Entry::FollowUp, Keep::Nothing)?;
    }
    let result = OnHandle(Entry::FollowUp, Keep::ForReply).call(gate, call, original);
    wake_selectors(gate, &call.value(0), None);
    result
}

pub fn free() {
    SELECTORS.take();
}
