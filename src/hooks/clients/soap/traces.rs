//! `__getLastResponse()` and its relatives give a task its own last call, whoever has used the client since.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Soap, property};
use crate::{
    hooks::{
        client::Client,
        gate::{Gate, Gated},
    },
    runtime::Runtime,
    sched::TaskId,
    zend::{Call, Result, Value, foreign::ObjectNumber, intercept::Original},
};

/// Each getter, and its property.
const PARTS: [(&str, &str); 4] = [
    ("__getlastrequest", "__last_request"),
    ("__getlastresponse", "__last_response"),
    ("__getlastrequestheaders", "__last_request_headers"),
    ("__getlastresponseheaders", "__last_response_headers"),
];

/// Strings or nulls, so dropping it runs no PHP code.
type Trace = [Value; PARTS.len()];

#[derive(Default)]
struct Traces {
    /// The tasks whose trace is the one in the client: the last caller, and earlier ones that were waiting for it.
    owners: FxHashMap<ObjectNumber, SmallVec<[TaskId; 2]>>,
    aside: FxHashMap<(ObjectNumber, TaskId), Trace>,
}

thread_local! {
    static TRACES: RefCell<Traces> = RefCell::default();
}

fn number_if_traced(client: &Value) -> Option<ObjectNumber> {
    ObjectNumber::of(client).filter(|_| property(client, "trace").is_truthy())
}

/// Call in the client's turn, before a request overwrites its trace.
pub fn begin(runtime: &Runtime, client: &Value) {
    let Some(number) = number_if_traced(client) else { return };
    let (connections, me) = (runtime.connections(), runtime.current_id());
    let is_alive = |task| runtime.with_core(|core| core.state(task).is_some());
    let trace = PARTS.map(|(_, name)| property(client, name));
    TRACES.with_borrow_mut(|Traces { owners, aside }| {
        aside.retain(|&(of, task), _| (of, task) != (number, me) && is_alive(task));
        let owners = owners.entry(number).or_default();
        for owner in std::mem::take(owners).into_iter().filter(|&owner| owner != me && is_alive(owner)) {
            if connections.is_awaited_by(owner) {
                owners.push(owner);
            } else {
                aside.insert((number, owner), trace.clone());
            }
        }
        // Code outside tasks sees the latest, as after serial calls.
        owners.extend(connections.can_tie().then_some(me));
    });
}

/// For a request that never got its turn, and so has no trace.
pub fn skip(runtime: &Runtime, client: &Value) {
    if let Some(number) = number_if_traced(client).filter(|_| runtime.connections().can_tie()) {
        let me = runtime.current_id();
        TRACES.with_borrow_mut(|Traces { owners, aside }| {
            owners.entry(number).or_default().retain(|owner| *owner != me);
            aside.insert((number, me), Trace::default());
        });
    }
}

/// A new client may have the number of an earlier one.
pub fn forget(client: &Value) {
    let Some(number) = ObjectNumber::of(client) else { return };
    TRACES.with_borrow_mut(|Traces { owners, aside }| {
        if owners.remove(&number).is_some() {
            aside.retain(|&(of, _), _| of != number);
        }
    });
}

/// For the end of the request, when PHP's heap has gone.
pub fn free() {
    TRACES.take().aside.into_values().for_each(std::mem::forget);
}

/// The gate of one of [`PARTS`]. It needs no turn.
pub struct Getter(usize);

impl Getter {
    pub fn of(method: &str) -> Option<Self> {
        PARTS.iter().position(|&(name, _)| name == method).map(Self)
    }
}

impl Gated for Getter {
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        original.call()?;
        let key = number_if_traced(&Soap::subject(call)).zip(Some(gate.runtime.current_id()));
        let own = TRACES.with_borrow(|traces| Some(traces.aside.get(&key?)?[self.0].clone()));
        own.into_iter().for_each(|part| original.set_result(part));
        Ok(())
    }
}
