//! ext-amqp. Each `AMQPConnection` has a turn, which its channels, queues and exchanges share.

mod channels;
mod consumer;
mod ffi;

use std::{cell::Cell, rc::Rc};

use channels::Mode;

use crate::{
    hooks::{
        client::{self, Client, object_key},
        gate::{Gate, Turn},
        setup::{Gates, Libraries},
        waits,
    },
    runtime::{Runtime, connections::Transaction},
    sched::{Key, Kind, Step},
    zend::{
        Call, Result, Value,
        foreign::KnownClass,
        intercept::{Interceptor, Original},
        request,
    },
};

static CONNECTION: KnownClass = KnownClass::new("amqpconnection");
static CHANNEL: KnownClass = KnownClass::new("amqpchannel");
static QUEUE: KnownClass = KnownClass::new("amqpqueue");
static EXCHANGE: KnownClass = KnownClass::new("amqpexchange");

pub struct Amqp;

impl Client for Amqp {
    const FREED_IN_TURN: &[&KnownClass] = &[&CONNECTION, &CHANNEL];
    const FREES_IN_TIME: bool = true;

    fn patch(libraries: &mut Libraries) -> bool {
        let is_patched = request::extension_version("amqp").map(|version| {
            libraries.require(ffi::VERSIONS.contains(&version), "this version is not one that we know")
                && libraries.library(c"amqp_new_connection", waits::for_php)
                && libraries.extension_with("amqp", &ffi::all_hooks()) == Some(true)
        });
        libraries.report("amqp", is_patched)
    }

    fn gate(gates: &mut Gates) {
        for class in ["amqpconnection", "amqpchannel", "amqpqueue", "amqpexchange"] {
            for method in gates.methods_of(class) {
                classify(class, &method.name()).into_iter().for_each(|gated| gates.intercept(method, gated));
            }
        }
    }

    fn connection(subject: &Value) -> Option<Key> {
        ffi::with_connection(subject, object_key)
    }

    fn transaction(subject: &Value) -> Option<Rc<dyn Transaction>> {
        channels::transaction(subject)
    }

    fn is_engaged(subject: &Value) -> bool {
        Self::connection(subject).is_some_and(channels::has_uncommitted_work)
    }

    /// librabbitmq may hold frames that it has read, and ext-amqp does not notice every lost socket.
    fn after_cancel(subject: &Value) {
        ffi::disconnect(subject);
    }

    fn detach(object: &Value) {
        ffi::mark_closed(object);
    }

    fn after_free(runtime: &Runtime, connection: Key) {
        consumer::wake(runtime, connection);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Plain,
    ConnectPersistently,
    OpenChannel,
    Select(Mode),
    Publish,
    /// Acknowledges or rejects, which is part of a transaction too.
    Settle,
    EndTransaction,
    Get,
    Consume,
    AwaitReturn,
}

struct Method {
    step: Step,
    role: Role,
}

/// `None` for what only reads properties, and so need not wait for a turn.
fn classify(class: &str, name: &str) -> Option<Method> {
    let (step, role) = match (class, name) {
        ("amqpchannel", "__construct") => (Step::Request, Role::OpenChannel),
        (_, "__construct") => return None,
        (_, "disconnect" | "pdisconnect" | "reconnect") => (Step::Close, Role::Plain),
        (_, "preconnect") => (Step::Close, Role::ConnectPersistently),
        (_, "pconnect") => (Step::Request, Role::ConnectPersistently),
        (_, "starttransaction") => (Step::Request, Role::Select(Mode::Transactional)),
        (_, "confirmselect") => (Step::Request, Role::Select(Mode::Confirming)),
        (_, "committransaction" | "rollbacktransaction") => (Step::Request, Role::EndTransaction),
        (_, "publish") => (Step::Request, Role::Publish),
        (_, "ack" | "nack" | "reject") => (Step::Request, Role::Settle),
        (_, "get") => (Step::Request, Role::Get),
        (_, "consume") => (Step::Request, Role::Consume),
        (_, "waitforconfirm") => (Step::Fetch, Role::Plain),
        (_, "waitforbasicreturn") => (Step::Fetch, Role::AwaitReturn),
        _ if ["get", "is", "has"].iter().any(|prefix| name.starts_with(prefix)) => return None,
        _ if name.starts_with("set") || name == "removeargument" => (Step::Compose, Role::Plain),
        _ => (Step::Request, Role::Plain),
    };
    Some(Method { step, role })
}

impl Method {
    /// Follows what the call has done to its channel.
    fn note(&self, subject: &Value, result: &Result<()>) {
        match self.role {
            Role::OpenChannel => channels::forget(subject),
            Role::Select(mode) if result.is_ok() => channels::select(subject, mode),
            Role::Publish | Role::Settle if result.is_ok() => channels::set_has_work(subject, true),
            Role::EndTransaction => channels::set_has_work(subject, false),
            _ => {}
        }
    }
}

impl Interceptor for Method {
    /// A channel's mode is often selected before there are tasks, and a consumer's callback may spawn the first.
    #[inline]
    fn is_active(&self, _: &Call) -> bool {
        matches!(self.role, Role::Select(_) | Role::Consume) || channels::has_any() || Gate::is_needed()
    }

    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        let receiver: Value = call.receiver().into();
        let run = || {
            let result = original.call();
            self.note(&receiver, &result);
            result
        };
        if !Gate::is_needed() {
            return if self.role == Role::Consume { consumer::consume_blocking(&receiver, original) } else { run() };
        }
        client::watch_frees::<Amqp>();
        let subject = if self.role == Role::OpenChannel { call.value(0) } else { receiver.clone() };
        let Some(key) = Amqp::connection(&subject) else { return run() };
        let gate = &mut Gate::enter()?;
        match self.role {
            // The later of two would free the connection that the earlier has just listed.
            Role::ConnectPersistently => _ = gate.take(Kind::Connecting.named(ffi::address(&subject)), Step::Brief)?,
            Role::Consume => consumer::take_lead(gate, key)?,
            _ => {}
        }
        let mode = channels::mode(&subject);
        // Its confirmation must not go to another task's `waitForConfirm()`.
        let step = if self.role == Role::Publish && mode == Some(Mode::Confirming) { Step::Compose } else { self.step };
        let turn = consumer::take_turn(gate, key, step)?;
        let result = match (self.role, turn) {
            (Role::Consume, Some(turn)) => consumer::consume(gate, &subject, turn, original),
            (Role::AwaitReturn, Some(turn)) => consumer::await_return(gate, &subject, turn, original),
            (Role::Get, _) if mode != Some(Mode::Transactional) => get(gate, &subject, turn, original),
            _ => client::pass::<Amqp>(gate, &subject, turn, run),
        };
        consumer::wake(gate.runtime, key);
        result
    }
}

/// With `AMQP_AUTOACK` a cut would lose the message, so that is acknowledged only once it has been read.
fn get(gate: &mut Gate, queue: &Value, turn: Option<Turn>, original: &Original) -> Result<()> {
    client::pass::<Amqp>(gate, queue, turn, || {
        let unacknowledged = Cell::new(None);
        ffi::with_part(ffi::Part::Get(&unacknowledged), || original.call())?;
        unacknowledged.get().inspect(|&tag| ffi::acknowledge(queue, tag));
        Ok(())
    })
}
