//! Multi handles, which one task may wait on while others change them.

use super::Curl;
use crate::{
    hooks::{
        active_call::{OnCancel, Plan},
        client::{Client, object_key},
        gate::Gate,
    },
    sched::{ListId, Step, Wake},
    zend::{Call, Result, Value, intercept::Original},
};

/// Another task can give a multi handle new sockets without a sign, so a select looks again after this long.
const LONGEST_SELECT: f64 = 1.0;

/// The tasks in `curl_multi_select()` on one handle.
#[derive(Default)]
struct Selectors {
    list: Option<ListId>,
    running: Option<i64>,
}

/// It waits without the turn, so that others can add transfers.
pub fn select(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let Some(key) = object_key(&call.value(0)) else { return original.call() };
    gate.runtime.checkpoint()?;
    gate.take(key, Step::Brief)?;
    gate.release_all();
    let timeout = call.value(1).as_float().or_else(|| call.value(1).as_int().map(|seconds| seconds as f64));
    if gate.has_hooks && timeout.is_some_and(|seconds| seconds > LONGEST_SELECT && seconds * 1e3 < i32::MAX.into()) {
        original.replace_argument(1, LONGEST_SELECT.into());
    }
    let connections = gate.runtime.connections();
    let list = connections.with_session(key, |selectors: &mut Selectors| selectors.list);
    let wakers = list.or_else(|| Some(gate.runtime.with_core(|core| core.create_list())));
    connections.with_session(key, |selectors: &mut Selectors| selectors.list = wakers);
    gate.pass(Plan { on_cancel: OnCancel::Leave, wakers, ..Plan::default() }, || original.call()).0
}

/// `running` is the count of transfers under way, where the call has told it.
fn wake_selectors(gate: &Gate, multi: &Value, running: Option<i64>) {
    let Some(key) = object_key(multi) else { return };
    let due = gate.runtime.connections().with_session(key, |selectors: &mut Selectors| {
        // Waking them after every turn of the handle would have them wake each other for ever.
        let has_changed = std::mem::replace(&mut selectors.running, running) != running || running.is_none();
        selectors.list.filter(|_| has_changed)
    });
    due.inspect(|&list| gate.runtime.with_core(|core| core.wake_all(list, Wake::Retry)));
}

pub fn drive(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    if gate.has_hooks {
        gate.runtime.checkpoint()?;
    }
    let result = Curl::call(gate, Step::Fetch, call, original);
    wake_selectors(gate, &call.value(0), call.value(1).as_int());
    result
}

pub fn rearrange(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    if let Some(easy) = object_key(&call.value(1)) {
        gate.take(easy, Step::Brief)?;
    }
    let result = Curl::call(gate, Step::Fetch, call, original);
    wake_selectors(gate, &call.value(0), None);
    result
}
