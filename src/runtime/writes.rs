//! Which tasks have written to an object. PHP reports no writes, so each switch looks at every watched object.
//!
//! A writer is a task's number, and 0 for the code outside tasks.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Runtime;
use crate::zend::{
    Value,
    access::state::{deep_digest, shallow_digest},
    foreign::ObjectNumber,
};

struct Watched {
    shallow: u64,
    /// Only once there is a writer. Until then, whoever watches holds the values, so none can change in place.
    deep: u64,
    writers: SmallVec<[u64; 1]>,
}

impl Watched {
    fn add(&mut self, object: &Value, writer: u64) {
        (self.shallow, self.deep) = (shallow_digest(object), deep_digest(object));
        if self.writers.last() != Some(&writer) {
            self.writers.push(writer);
        }
    }

    fn review(&mut self, object: &Value, writer: u64) {
        if self.shallow != shallow_digest(object) || (!self.writers.is_empty() && self.deep != deep_digest(object)) {
            self.add(object, writer);
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Flow {
    realm: u16,
    writer: u64,
}

#[derive(Default)]
pub(super) struct Writes {
    by_realm: FxHashMap<u16, FxHashMap<ObjectNumber, Watched>>,
    /// What has run since the last look at all objects.
    last: Flow,
}

impl Writes {
    fn review(&mut self, flow: Flow) {
        let Some(watched) = self.by_realm.get_mut(&flow.realm) else { return };
        watched.retain(|number, it| number.peek(|object| it.review(object, flow.writer)).is_some());
        if watched.is_empty() {
            self.by_realm.remove(&flow.realm);
        }
    }
}

fn running(runtime: &Runtime) -> Flow {
    let me = runtime.current_id();
    runtime.with_core(|core| {
        let task = core.payload(me);
        Flow { realm: task.inherited.realm, writer: if task.is_stand_in { 0 } else { task.serial } }
    })
}

#[inline(never)]
pub(super) fn arrive(runtime: &Runtime) {
    let writes = &mut *runtime.isolation.writes.borrow_mut();
    if !writes.by_realm.is_empty() {
        let (last, now) = (writes.last, running(runtime));
        if last != now {
            writes.review(last);
            writes.last = now;
        }
    }
}

pub fn writer(runtime: &Runtime) -> u64 {
    running(runtime).writer
}

/// Starts afresh, with no writers.
pub fn watch(runtime: &Runtime, object: &Value) {
    let (Some(number), flow) = (ObjectNumber::of(object), running(runtime)) else { return };
    let writes = &mut *runtime.isolation.writes.borrow_mut();
    writes.last = flow;
    let watched = Watched { shallow: shallow_digest(object), deep: 0, writers: SmallVec::new() };
    writes.by_realm.entry(flow.realm).or_default().insert(number, watched);
}

pub fn unwatch(runtime: &Runtime, object: &Value) {
    let realm = running(runtime).realm;
    let writes = &mut *runtime.isolation.writes.borrow_mut();
    writes.by_realm.get_mut(&realm).zip(ObjectNumber::of(object)).map(|(watched, number)| watched.remove(&number));
}

fn with_watched<T>(runtime: &Runtime, object: &Value, body: impl FnOnce(&mut Watched) -> T) -> Option<T> {
    let flow = running(runtime);
    let writes = &mut *runtime.isolation.writes.borrow_mut();
    let watched = writes.by_realm.get_mut(&flow.realm)?.get_mut(&ObjectNumber::of(object)?)?;
    watched.review(object, flow.writer);
    Some(body(watched))
}

pub fn note(runtime: &Runtime, object: &Value, writer: u64) {
    with_watched(runtime, object, |watched| watched.add(object, writer));
}

pub fn writers(runtime: &Runtime, object: &Value) -> SmallVec<[u64; 1]> {
    with_watched(runtime, object, |watched| watched.writers.clone()).unwrap_or_default()
}

/// Whether the running task is among the writers of any object.
pub fn has_written(runtime: &Runtime) -> bool {
    let flow = running(runtime);
    let writes = &mut *runtime.isolation.writes.borrow_mut();
    writes.review(flow);
    writes.by_realm.get(&flow.realm).is_some_and(|all| all.values().any(|it| it.writers.contains(&flow.writer)))
}
