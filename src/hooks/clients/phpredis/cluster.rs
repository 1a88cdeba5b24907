//! `RedisCluster`. The object has one turn for all its nodes, which MULTI and WATCH keep.
//!
//! A cut call may be owed replies by any node, so all its connections are closed. phpredis opens them again.

use std::{cell::Cell, rc::Rc};

use super::{CLUSTER, Role, ffi, has_no_pool, step_and_role};
use crate::{
    hooks::{
        active_call::Plan,
        client::object_key,
        gate::{Gate, Turn},
        leftovers::{self, Leftover},
        setup::Gates,
    },
    runtime::{
        Runtime,
        connections::{Held, Transaction},
    },
    sched::{Key, Step},
    zend::{
        Call, Result, Value, error,
        foreign::ObjectNumber,
        intercept::{Interceptor, Original},
        parking, unwind,
    },
};

const OPT_SLAVE_FAILOVER: i64 = 5;
const FAILOVER_NONE: i64 = 0;
const FAILOVER_DISTRIBUTE: i64 = 2;
const FAILOVER_DISTRIBUTE_SLAVES: i64 = 3;

thread_local! {
    static IS_OWN_CALL: Cell<bool> = const { Cell::new(false) };
}

pub fn gate(gates: &mut Gates) {
    for method in gates.methods_of("rediscluster") {
        let name = method.name();
        let (step, role) = step_and_role(&name);
        gates.intercept(method, Method { step, role, is_multi: name == "multi" });
    }
}

struct Method {
    step: Step,
    role: Role,
    is_multi: bool,
}

/// What closing the connections has left wrong. It takes the servers to put right, so it waits until it matters.
#[derive(Clone, Copy, Default)]
struct Repairs {
    /// phpredis believes that it has sent READONLY to the replicas, which would now send every read back.
    replicas: bool,
    /// It may still be following an ASK, and would queue ASKING in the next MULTI, whose replies it then miscounts.
    redirection: bool,
}

impl Interceptor for Method {
    /// Without the pool, persistent objects share streams, and closing one would leave the others with a freed one.
    #[inline]
    fn is_active(&self, call: &Call) -> bool {
        let key = || call.receiver().as_ref().and_then(object_key);
        Runtime::existing().filter(|_| !IS_OWN_CALL.get()).is_some_and(|runtime| {
            let connections = runtime.connections();
            let is_needed = runtime.has_tasks()
                || key().is_some_and(|key| connections.was_cut(key))
                || (self.role == Role::End && leftovers::has_any());
            is_needed && (!has_no_pool() || key().is_some_and(|key| connections.is_taken(key)))
        })
    }

    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        let cluster: Value = call.receiver().into();
        let Some(key) = object_key(&cluster) else { return original.call() };
        let mut gate = Gate::enter()?;
        let turn = gate.take(key, self.step)?;
        if self.role == Role::Construct {
            gate.runtime.connections().forget(key);
        } else if self.step.begins_request() && gate.runtime.connections().was_cut(key) {
            self.repair(&mut gate, turn, &cluster, key)?;
        }
        let (result, _) = pass(&mut gate, turn, &cluster, || self.role.call(original));
        match self.role {
            Role::Begin if result.is_ok() && original.result().is_truthy() => begin_queue(&gate, turn, &cluster, key),
            Role::End if !is_in_multi(&cluster)? => _ = end_queue(&gate, turn, key),
            // close() leaves the object in its MULTI, where it would queue other tasks' commands.
            _ if self.step == Step::Close && end_queue(&gate, turn, key) => reset(&cluster)?,
            _ => {}
        }
        result
    }
}

impl Method {
    #[cold]
    fn repair(&self, gate: &mut Gate, turn: Option<Turn>, cluster: &Value, key: Key) -> Result<()> {
        let connections = gate.runtime.connections();
        if is_in_multi(cluster)? {
            return Ok(());
        }
        let due = connections.with_session(key, |repairs: &mut Repairs| *repairs);
        let is_watching = turn.is_some_and(|turn| connections.has_transaction(turn.id));
        if due.replicas && !is_watching {
            renew_replicas(gate, turn, cluster, key)?;
        }
        if due.redirection && self.is_multi {
            // Any command with a key ends the redirection.
            parking::before_own_code(|| ffi::call_built_in(cluster, c"exists", &["fiber_scheduler".into()]))?;
            connections.with_session(key, |repairs: &mut Repairs| repairs.redirection = false);
        }
        Ok(())
    }
}

/// Also says whether the call was cut.
fn pass(gate: &mut Gate, turn: Option<Turn>, cluster: &Value, call: impl FnOnce() -> Result<()>) -> (Result<()>, bool) {
    let (result, report) = gate.pass(Plan::default(), call);
    // Closing would end the TLS sessions that a forked child shares with its parent.
    let is_own_cut = report.was_aborted && !gate.runtime.is_parents_task();
    let Some(key) = object_key(cluster).filter(|_| is_own_cut) else { return (result, report.was_aborted) };
    end_queue(gate, turn, key);
    (reset(cluster).and(result), true)
}

/// Has phpredis make its nodes anew, if it reads from replicas.
fn renew_replicas(gate: &mut Gate, turn: Option<Turn>, cluster: &Value, key: Key) -> Result<()> {
    let failover = call_quietly(cluster, c"getoption", &[OPT_SLAVE_FAILOVER.into()])?.as_int();
    if failover == Some(FAILOVER_NONE) {
        return Ok(());
    }
    call_quietly(cluster, c"close", &[])?;
    let mut is_renewed = false;
    let (result, was_cut) = pass(gate, turn, cluster, || ffi::map_keyspace(cluster).map(|it| is_renewed = it));
    // In the other modes a read comes to the master in the end, so a seed that is silent need not hold them up again.
    let shuns_masters = failover == Some(FAILOVER_DISTRIBUTE_SLAVES);
    gate.runtime.connections().with_session(key, |repairs: &mut Repairs| repairs.replicas = was_cut && shuns_masters);
    if was_cut {
        return result;
    }
    drop(unwind::attempt(result)?);
    if !is_renewed && shuns_masters {
        error::log("A RedisCluster now reads from its masters too, because it lost its replicas to a cancellation");
        call_quietly(cluster, c"setoption", &[OPT_SLAVE_FAILOVER.into(), FAILOVER_DISTRIBUTE.into()])?;
    }
    Ok(())
}

/// For a method that neither waits nor fails. It passes no gate, and an exception may be on its way.
fn call_quietly(cluster: &Value, name: &std::ffi::CStr, arguments: &[Value]) -> Result<Value> {
    let mut output = Value::from(false);
    IS_OWN_CALL.set(true);
    let result = unwind::aside(|| ffi::call_built_in(cluster, name, arguments).map(|value| output = value));
    IS_OWN_CALL.set(false);
    result.map(|()| output)
}

fn is_in_multi(cluster: &Value) -> Result<bool> {
    call_quietly(cluster, c"getmode", &[]).map(|mode| mode.is_truthy())
}

/// Closes every connection, and forgets the commands that were queued. It needs no server.
#[cold]
fn reset(cluster: &Value) -> Result<()> {
    call_quietly(cluster, c"close", &[])?;
    if is_in_multi(cluster)? {
        call_quietly(cluster, c"discard", &[])?;
    }
    let repairs = Repairs { replicas: true, redirection: !call_quietly(cluster, c"_redir", &[])?.is_null() };
    let connections = Runtime::get().connections();
    object_key(cluster).inspect(|&key| {
        connections.mark_cut(key);
        connections.with_session(key, |due: &mut Repairs| *due = repairs);
    });
    Ok(())
}

fn begin_queue(gate: &Gate, turn: Option<Turn>, cluster: &Value, key: Key) {
    turn.inspect(|turn| gate.set_transaction(turn.id, Some(Rc::new(Queue(cluster.clone())))));
    let number = ObjectNumber::of(cluster);
    leftovers::add(gate.runtime, key, Leftover::Queue, move |_| {
        let is_same = |object: &Value| object_key(object) == Some(key) && CLUSTER.is_class_of(object);
        let Some(cluster) = number.and_then(ObjectNumber::object).filter(is_same) else { return Ok(()) };
        reset(&cluster)
    });
}

/// Returns whether a task had begun one.
fn end_queue(gate: &Gate, turn: Option<Turn>, key: Key) -> bool {
    turn.inspect(|turn| gate.set_transaction(turn.id, None));
    leftovers::has_any() && leftovers::remove_all(key, |leftover| *leftover == Leftover::Queue)
}

/// Keeps the object alive, since freeing it would pool persistent connections that are still in their MULTI or WATCH.
struct Queue(Value);

impl Transaction for Queue {
    fn is_open(&self) -> bool {
        true
    }

    /// phpredis's own `discard()` reaches only the first node.
    fn roll_back(&self, _: &Held) -> Result<bool> {
        object_key(&self.0).map(|key| leftovers::remove_all(key, |leftover| *leftover == Leftover::Queue));
        let had_commands = is_in_multi(&self.0)?;
        reset(&self.0).map(|()| had_commands)
    }
}
