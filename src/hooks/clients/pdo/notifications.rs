//! `getNotify()` of PostgreSQL's driver. It waits outside libpq, so a deadline costs neither the connection nor its
//! channels.

use super::{Pdo, ffi};
use crate::{
    hooks::{client::Client, gate::Gate, sql},
    reactor::{Identity, clock::MILLISECOND, descriptor::READABLE},
    runtime::{
        Interest, blocking,
        budget::{self, Cost, Turns},
        io,
    },
    sched::{Nanos, Step, Wake},
    zend::{Call, Result, Value, intercept::Original},
};

pub const METHODS: [&str; 2] = ["pgsqlGetNotify", "getNotify"];

#[cold]
pub fn get(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let (runtime, subject) = (gate.runtime, Pdo::subject(call));
    let may_wait = gate.has_hooks && runtime.handles_waits();
    if may_wait && budget::spend(runtime, Cost::SystemCall) {
        budget::give_way(runtime, Turns::Release)?;
    }
    let turn = Pdo::take(gate, &subject, Step::Request)?;
    let look = |gate: &mut Gate| sql::pass::<Pdo>(gate, &subject, turn, Step::Request, original);
    let is_valid = |milliseconds: &i64| may_wait && (1..=i32::MAX.into()).contains(milliseconds);
    let Some(milliseconds) = call.peek(1, Value::as_int).filter(is_valid) else { return look(gate) };
    original.replace_argument(1, 0_i64.into());
    look(gate)?;
    let socket = ffi::link(&subject).and_then(|link| link.socket());
    let Some(fd) = socket.filter(|_| original.result().as_bool() == Some(false)) else { return Ok(()) };
    let interest = Interest { fd, identity: Identity::Unknown, events: READABLE };
    let deadline = runtime.deadline(Some(milliseconds as Nanos * MILLISECOND));
    let wait =
        || blocking::unasked(runtime, || io::wait_descriptors(runtime, interest.reason(), &[interest], deadline, &[]));
    while gate.wait(wait)? == Wake::Retry {}
    look(gate)
}
