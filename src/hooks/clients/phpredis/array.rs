//! `RedisArray`, which calls the methods of a `Redis` object for each node. Those wait, each in its own gate.
//!
//! The array has a turn as well, because between `multi()` and `exec()` it sends everybody's commands to one node.

use std::rc::Rc;

use super::{ARRAY, Phpredis, REDIS, Role, ffi, note_persistent_connect, queue, redis, selection, step_and_role};
use crate::{
    hooks::{
        client::{Client, object_key},
        gate::{Gate, Turn},
        leftovers::{self, Leftover},
        setup::{Gates, is_listed},
    },
    runtime::{
        Runtime,
        connections::{Held, Transaction},
    },
    sched::{Key, Step},
    zend::{
        Call, Result, Value,
        foreign::ObjectNumber,
        intercept::{Interceptor, Original},
    },
};

/// They read only what the constructor has set.
const UNGATED: &str = "_continuum _distributor _function _hosts _instance _target";

pub fn gate(gates: &mut Gates) {
    for method in gates.methods_of("redisarray").into_iter().filter(|it| !is_listed(&it.name(), UNGATED)) {
        let (step, role) = step_and_role(&method.name());
        gates.intercept(method, Method { step, role });
    }
}

struct Method {
    step: Step,
    role: Role,
}

impl Interceptor for Method {
    #[inline]
    fn is_active(&self, _: &Call) -> bool {
        if self.role == Role::Construct {
            note_persistent_connect();
        }
        Gate::is_needed() || (self.role == Role::End && leftovers::has_any())
    }

    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        let array: Value = call.receiver().into();
        let Some((key, number)) = object_key(&array).zip(ObjectNumber::of(&array)) else { return original.call() };
        let mut gate = Gate::enter()?;
        let (runtime, turn, queue) = (gate.runtime, gate.take(key, self.step)?, Queue(number, key));
        if self.role == Role::Construct {
            let result = gate.pass_plainly(original);
            let nodes = ffi::array_nodes(&array).filter_map(|node| Phpredis::connection(&node));
            nodes.chain([key]).for_each(|key| redis::note_connect(runtime, key));
            return result;
        }
        let first_node = (self.role == Role::Select).then(|| ffi::array_nodes(&array).next()).flatten();
        let databases = first_node.map(|node| selection(&node, &call.value(0))).transpose()?;
        if self.step == Step::Request {
            redis::note_command(key);
        }
        let result = self.role.call(original);
        if let Some((turn, databases)) = turn.zip(databases) {
            redis::note_select(runtime, turn, databases, move || queue.array().is_some());
        }
        if result.is_err() {
            Move::abandon(runtime, key)?;
            let was_cut = |node: Value| object_key(&node).is_some_and(|key| runtime.connections().was_cut(key));
            if self.role == Role::Begin || ffi::queueing_node(&array).is_some_and(was_cut) {
                ffi::forget_queue(&array);
            }
        }
        match queue.is_open() {
            true if self.role == Role::Begin => queue.begin(&gate, turn),
            true => {}
            false => queue.end(&gate, turn),
        }
        result
    }
}

/// A call that an array makes on one of its nodes.
pub struct NodeCall {
    key: Key,
    /// Whether the array may be making it for its index or to move a key, and has no use for the result.
    may_be_arrays_own: bool,
    may_move_key: bool,
}

/// How far an array has come in moving a key. It queues the key on the new node, deletes it from the old one in a
/// MULTI of its own, and only then has the new node store it.
#[derive(Default)]
struct Move {
    /// The nodes that are in a MULTI for it.
    queueing: Vec<Option<ObjectNumber>>,
    is_deleting: bool,
}

impl Move {
    /// Returns whether stopping at this call could lose the key.
    fn note(&mut self, name: &str, node: Option<ObjectNumber>) -> bool {
        let is_deleting = self.is_deleting;
        match name {
            "multi" => self.queueing.push(node),
            "exec" => self.queueing.retain(|&other| other != node),
            _ => {}
        }
        self.is_deleting = (is_deleting || name == "del") && !self.queueing.is_empty();
        is_deleting
    }

    /// An exception has ended the array's call, which has then skipped its `exec()`.
    #[cold]
    fn abandon(runtime: &Runtime, key: Key) -> Result<()> {
        let Self { queueing, .. } = runtime.connections().with_session(key, std::mem::take);
        queueing.into_iter().filter_map(|node| node?.object()).try_for_each(|node| queue::abandon(runtime, &node))
    }
}

impl NodeCall {
    /// The running call, if it is one. The array's turn then counts as waiting whenever the node's does.
    #[inline]
    pub fn join(gate: &mut Gate) -> Result<Option<Self>> {
        let Some((array, method)) = ffi::calling_array() else { return Ok(None) };
        let Some(key) = object_key(&array) else { return Ok(None) };
        if gate.runtime.connections().own(key).is_some() {
            gate.take(key, Step::Fetch)?;
        }
        let is_forwarded = method.as_bytes() == Some(b"__call");
        let adds_commands = is_forwarded && ffi::adds_commands(&array);
        let may_move_key =
            (adds_commands && ffi::queueing_node(&array).is_none()) || method.as_bytes() == Some(b"_rehash");
        Ok(Some(Self { key, may_be_arrays_own: adds_commands || !is_forwarded, may_move_key }))
    }

    /// Makes the call. A cancellation in the midst of moving a key would lose it, so that has the grace period.
    pub fn make(&self, name: &str, call: &Call, original: &Original, pass: impl FnOnce() -> Result<()>) -> Result<()> {
        let runtime = Runtime::get();
        let node = call.receiver().as_ref().and_then(ObjectNumber::of);
        let is_moving =
            self.may_move_key && runtime.connections().with_session(self.key, |it: &mut Move| it.note(name, node));
        let result = if is_moving { runtime.shielded_for_grace(pass) } else { pass() };
        // When its exec() fails, the array releases the result of the last queued command a second time.
        if self.may_be_arrays_own && REDIS.is_class_of(&original.result()) {
            original.set_result(true);
        }
        result
    }
}

/// The array's part in a MULTI or pipeline. The node's connection is looked after like any other.
#[derive(Clone, Copy)]
struct Queue(ObjectNumber, Key);

impl Queue {
    fn array(self) -> Option<Value> {
        self.0.object().filter(|array| object_key(array) == Some(self.1) && ARRAY.is_class_of(array))
    }

    fn begin(self, gate: &Gate, turn: Option<Turn>) {
        turn.inspect(|turn| gate.set_transaction(turn.id, Some(Rc::new(self))));
        leftovers::add(gate.runtime, self.1, Leftover::Queue, move |_| {
            self.array().inspect(ffi::forget_queue);
            Ok(())
        });
    }

    fn end(self, gate: &Gate, turn: Option<Turn>) {
        turn.inspect(|turn| gate.set_transaction(turn.id, None));
        self.remove_leftover();
    }

    fn remove_leftover(self) {
        if leftovers::has_any() {
            leftovers::remove_all(self.1, |leftover| *leftover == Leftover::Queue);
        }
    }
}

impl Transaction for Queue {
    fn is_open(&self) -> bool {
        self.array().as_ref().and_then(ffi::queueing_node).is_some()
    }

    /// The node's transaction is the one that is logged.
    fn roll_back(&self, _: &Held) -> Result<bool> {
        self.remove_leftover();
        self.array().inspect(ffi::forget_queue);
        Ok(false)
    }
}
