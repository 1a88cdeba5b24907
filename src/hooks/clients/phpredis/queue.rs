//! A MULTI, WATCH or pipeline that a task has begun, and its end if the task does not get that far.

use std::rc::Rc;

use super::{Phpredis, REDIS, ffi};
use crate::{
    hooks::{
        client::{Client, object_key},
        descriptors,
        gate::{Gate, Turn},
        grace::Grace,
        leftovers::{self, Leftover},
    },
    runtime::{
        Runtime,
        connections::{Held, Transaction},
    },
    sched::Key,
    zend::{Result, Value, foreign::ObjectNumber, unwind},
};

/// Names the object without keeping it alive.
#[derive(Clone, Copy)]
struct Queue(ObjectNumber, Key);

pub fn begin(gate: &Gate, turn: Option<Turn>, client: &Value) {
    let Some((number, own)) = ObjectNumber::of(client).zip(object_key(client)) else { return };
    let queue = Queue(number, own);
    turn.inspect(|turn| gate.set_transaction(turn.id, Some(Rc::new(queue))));
    // Objects that share a connection share a turn, and their leftovers go by that.
    let key = Phpredis::connection(client).unwrap_or(own);
    leftovers::add(gate.runtime, key, Leftover::Queue, move |_| queue.drop_connection().map(drop));
}

pub fn end(gate: &Gate, turn: Option<Turn>, own: Key) {
    turn.inspect(|turn| gate.set_transaction(turn.id, None));
    if leftovers::has_any() {
        leftovers::remove_all(turn.map_or(own, |turn| turn.key), |leftover| *leftover == Leftover::Queue);
    }
}

/// Drops the running task's queue on this object, if it has one.
pub fn abandon(runtime: &Runtime, client: &Value) -> Result<()> {
    let Some((number, own)) = ObjectNumber::of(client).zip(object_key(client)) else { return Ok(()) };
    let (connections, key) = (runtime.connections(), Phpredis::connection(client).unwrap_or(own));
    let Some(id) = connections.own(key).filter(|&id| connections.has_transaction(id)) else { return Ok(()) };
    connections.set_transaction(id, None);
    leftovers::remove_all(key, |leftover| *leftover == Leftover::Queue);
    Queue(number, own).drop_connection().map(drop)
}

/// phpredis would pool a persistent connection that is still watching, or after a fatal error still in its MULTI.
pub fn before_free(client: &Value) {
    let key = object_key(client).filter(|&own| leftovers::has_any() && Phpredis::connection(client) == Some(own));
    if key.is_some_and(|key| leftovers::remove_all(key, |leftover| *leftover == Leftover::Queue)) {
        ffi::descriptor(client).into_iter().for_each(descriptors::hang_up);
    }
}

impl Queue {
    fn client(self) -> Option<Value> {
        self.0.object().filter(|client| object_key(client) == Some(self.1) && REDIS.is_class_of(client))
    }

    /// It needs neither the server nor PHP code. The object connects again at its next command.
    fn drop_connection(self) -> Result<bool> {
        let Some(client) = self.client() else { return Ok(false) };
        Runtime::get().connections().mark_cut(self.1);
        // Other objects may point to a shared connection, so that one stays for phpredis to find dead.
        if Phpredis::connection(&client) != Some(self.1) || !ffi::disconnect(&client)? {
            ffi::descriptor(&client).into_iter().for_each(descriptors::hang_up);
        }
        Ok(true)
    }
}

impl Transaction for Queue {
    fn is_open(&self) -> bool {
        self.client().is_some()
    }

    fn roll_back(&self, turn: &Held) -> Result<bool> {
        let Some(client) = self.client() else { return Ok(false) };
        // At the end of the request a call would block, for as long as the server likes.
        if Grace::for_reply(Runtime::get()).is_some() && Phpredis::connection(&client) == Some(self.1) {
            return leftovers::undo_stopped(self.1, turn, |_| true).map(|()| true);
        }
        // A connection that is lost has nothing to undo, so its errors are no news.
        let has_discarded = unwind::attempt(client.call_method("discard", &[]))?.is_ok_and(|it| it.is_truthy());
        unwind::attempt(client.call_method("unwatch", &[])).map(|_| has_discarded)
    }
}
