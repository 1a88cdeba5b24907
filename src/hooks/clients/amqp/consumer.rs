//! `AMQPQueue::consume()`, which may never return.
//!
//! It gives the connection up while it waits for a delivery and while its callback runs, so that other tasks can
//! publish and acknowledge. ext-amqp hands every delivery to whichever callback is consuming, so consumers take turns.

use std::cell::Cell;

use super::{Amqp, ffi};
use crate::{
    hooks::{
        client::{self, Client},
        descriptors,
        gate::{Gate, Turn},
        waiter::is_callback_cut_short,
    },
    reactor::{
        clock::{MILLISECOND, SECOND},
        descriptor::READABLE,
    },
    runtime::{
        Interest, Runtime, blocking,
        budget::{self, Cost, Turns},
        errors, io, report,
    },
    sched::{Key, Kind, ListId, Nanos, Step, Wake},
    zend::{Result, Value, error, foreign::ObjectNumber, intercept::Original, unwind},
};

const LOG_AFTER: Nanos = 500 * MILLISECOND;

#[derive(Default)]
struct Notes {
    /// The consumer waits here too, since another task's call may read its delivery from the socket.
    idle: Option<ListId>,
    is_awaiting_return: bool,
    was_logged: bool,
}

fn with_notes<T>(runtime: &Runtime, connection: Key, change: impl FnOnce(&mut Notes) -> T) -> T {
    runtime.connections().with_session(connection, change)
}

/// Call after each use of the connection.
pub fn wake(runtime: &Runtime, connection: Key) {
    if runtime.connections().is_taken(lead(connection)) {
        let idle = with_notes(runtime, connection, |notes| notes.idle);
        idle.inspect(|&list| runtime.with_core(|core| core.wake_all(list, Wake::Retry)));
    }
}

fn lead(connection: Key) -> Key {
    Kind::Reading.at(connection.address())
}

/// Takes the right to consume. It is kept into the next call, which may read what this one has subscribed to.
pub fn take_lead(gate: &mut Gate, connection: Key) -> Result<()> {
    if take_or_log(gate, connection, lead(connection), Step::Compose, "consume()")? {
        return Ok(());
    }
    gate.take_across_callbacks(lead(connection), Step::Compose).map(drop)
}

pub fn take_turn(gate: &mut Gate, connection: Key, step: Step) -> Result<Option<Turn>> {
    let may_never_come = with_notes(gate.runtime, connection, |notes| notes.is_awaiting_return);
    if may_never_come && take_or_log(gate, connection, connection, step, "waitForBasicReturn()")? {
        let id = gate.runtime.connections().own(connection);
        return Ok(id.map(|id| Turn { id, key: connection, step, has_waited: true }));
    }
    gate.take_across_callbacks(connection, step)
}

/// Returns false if it has not taken the turn, which the caller must then wait for as usual.
fn take_or_log(gate: &mut Gate, connection: Key, key: Key, step: Step, method: &str) -> Result<bool> {
    let runtime = gate.runtime;
    let can_park = || gate.has_hooks && matches!(blocking::wait_mode(runtime), blocking::WaitMode::Park);
    if runtime.connections().anothers(key).is_none() || step == Step::Close || !can_park() {
        return Ok(false);
    }
    if gate.take_within(key, step, Some(LOG_AFTER))? {
        return Ok(true);
    }
    let is_first = !with_notes(runtime, connection, |notes| std::mem::replace(&mut notes.was_logged, true));
    if let Some(holder) = runtime.connections().other_holder(key).filter(|_| is_first) {
        let [waiter, holder] = [runtime.current_id(), holder].map(|task| report::task(runtime, task));
        error::log(&format!(
            "{waiter} is waiting for an AMQPConnection until {holder} returns from {method}. \
             Give each of them a connection of its own"
        ));
    }
    Ok(false)
}

pub fn await_return(gate: &mut Gate, channel: &Value, turn: Turn, original: &Original) -> Result<()> {
    with_notes(gate.runtime, turn.key, |notes| notes.is_awaiting_return = true);
    let result = client::pass::<Amqp>(gate, channel, Some(turn), || original.call());
    with_notes(gate.runtime, turn.key, |notes| notes.is_awaiting_return = false);
    // A loop of these would keep the turn for ever.
    gate.leave_as(turn.key, Step::Brief);
    result
}

/// One call of `consume()`.
pub struct Consumer<'a> {
    runtime: &'static Runtime,
    pub queue: &'a Value,
    /// Its id lasts, because the connection has notes.
    turn: Turn,
    /// What ended a wait. ext-amqp throws its own error about a timeout over that.
    failure: Cell<Option<Value>>,
    /// Whether the next PHP call is the callback for a delivery.
    pub has_delivery: Cell<bool>,
}

/// For code without hooks. Tasks run only during its callback, and their calls must finish before it reads on.
pub fn consume_blocking(queue: &Value, original: &Original) -> Result<()> {
    ffi::with_part(ffi::Part::ConsumeBlocking(queue), || original.call())
}

pub fn let_calls_finish(queue: &Value) -> Result<()> {
    match Amqp::connection(queue).filter(|_| Gate::is_needed()) {
        Some(connection) => Gate::enter()?.take(connection, Step::Brief).map(drop),
        None => Ok(()),
    }
}

/// A consumer that ends with an error does not wait for the turn.
pub fn is_in_others_call(queue: &Value) -> bool {
    Runtime::existing().zip(Amqp::connection(queue)).is_some_and(|(it, key)| it.connections().is_in_others_call(key))
}

pub fn ensure_open(queue: &Value) -> Result<()> {
    if ffi::is_open(queue) {
        return Ok(());
    }
    Err(errors::closed("The channel or its connection was closed during this call"))
}

pub fn consume(gate: &mut Gate, queue: &Value, turn: Turn, original: &Original) -> Result<()> {
    if !gate.has_hooks {
        gate.release(turn.key);
        return consume_blocking(queue, original);
    }
    let runtime = gate.runtime;
    let consumer = Consumer { runtime, queue, turn, has_delivery: Cell::new(false), failure: Cell::default() };
    let call = || ffi::with_part(ffi::Part::Consume(&consumer), || original.call());
    // Not `client::pass`: what the callback does to a transaction is not this call's doing.
    let (result, report) = gate.pass(Default::default(), call);
    if let Some(failure) = consumer.failure.take().filter(|_| !unwind::is_bailing()) {
        drop(unwind::take_exception());
        error::throw(failure);
    }
    if report.was_aborted || (result.is_err() && is_callback_cut_short()) {
        consumer.unsubscribe();
    }
    result
}

impl Consumer<'_> {
    /// Runs `body` while others may use the connection. If it fails, the turn may be another's.
    fn without_turn(&self, body: impl FnOnce() -> Result<()>) -> Result<()> {
        let connections = self.runtime.connections();
        connections.leave(self.turn.id, Step::Brief);
        let result = body().and_then(|()| connections.take(self.turn.key, Step::Request));
        if result.is_err() {
            // The gate will leave this turn, which the callback may have taken since.
            connections.own(self.turn.key).inspect(|_| _ = connections.take(self.turn.key, Step::Fetch));
        }
        result?;
        connections.free_deferred(Some(self.turn.id));
        Ok(())
    }

    pub fn call_back(&self, callback: impl FnOnce() -> Result<()>) -> Result<()> {
        // A queue that is never empty must not starve the other tasks.
        let is_due = || budget::spend(self.runtime, Cost::SystemCall);
        let give_way = |()| if is_due() { budget::give_way(self.runtime, Turns::Release) } else { Ok(()) };
        self.without_turn(|| callback().and_then(give_way))
    }

    /// Repeats `attempt`, which does not wait, until it gives something. `None` means that `span` is over, or an error.
    pub fn receive<T>(&self, span: Option<Nanos>, attempt: impl FnMut() -> Option<T>) -> Option<T> {
        self.try_to_receive(span, attempt).unwrap_or_else(|_| {
            self.failure.set(unwind::take_exception().inspect(|failure| _ = error::throw(failure.clone())));
            None
        })
    }

    fn try_to_receive<T>(&self, span: Option<Nanos>, mut attempt: impl FnMut() -> Option<T>) -> Result<Option<T>> {
        let runtime = self.runtime;
        let deadline = runtime.deadline(span);
        loop {
            let output = attempt();
            if output.is_some() || deadline.is_some_and(|deadline| deadline <= runtime.now()) {
                return Ok(output);
            }
            let Some((fd, heartbeat)) = ffi::socket(self.queue) else { return Ok(None) };
            // Each attempt sends the heartbeat that is due.
            let beat = runtime.deadline((heartbeat > 0).then(|| Nanos::from(heartbeat) * SECOND / 4));
            let until = deadline.into_iter().chain(beat).min();
            let socket = [Interest { fd, identity: descriptors::identity(fd), events: READABLE }];
            let idle = [(self.idle_list(), 0)];
            let wait = || io::wait_descriptors(runtime, socket[0].reason(), &socket, until, &idle).map(drop);
            unwind::check()?;
            self.without_turn(|| blocking::unasked(runtime, wait))?;
            ensure_open(self.queue)?;
        }
    }

    fn idle_list(&self) -> ListId {
        let list = with_notes(self.runtime, self.turn.key, |notes| notes.idle);
        let list = list.unwrap_or_else(|| self.runtime.with_core(|core| core.create_list()));
        with_notes(self.runtime, self.turn.key, |notes| *notes.idle.insert(list))
    }

    /// Only closing the connection makes the server take back what it has sent, which the next consumer would get.
    /// Another task's call may finish first.
    fn unsubscribe(&self) {
        let connections = self.runtime.connections();
        if !connections.is_in_others_call(self.turn.key) {
            return Amqp::after_cancel(self.queue);
        }
        let identify = |subject: &Value| ffi::socket(subject).map(|(fd, _)| (fd, descriptors::identity(fd)));
        let (socket, owner) = (identify(self.queue), ffi::with_connection(self.queue, ObjectNumber::of));
        let close = move |it: &Value| (identify(it) == socket).then(|| ffi::disconnect(it));
        connections.defer(self.turn.key, Box::new(move |_| _ = owner.and_then(|owner| owner.peek(close))));
    }
}
