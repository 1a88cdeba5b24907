//! Functions that take a stream or a `Socket`.

use std::os::fd::RawFd;

use super::{
    claims::{self, Claims},
    openers,
    served::Served,
};
use crate::{
    hooks::{
        active_call,
        client::object_key,
        contexts, descriptors,
        gate::{Gate, Gated, plainly},
        protocol,
        setup::{Gates, is_listed},
        sides::{self, Access},
    },
    reactor::descriptor,
    runtime::{Runtime, socket_is_closing},
    sched::{Kind, Step},
    zend::{
        Call, Result, Value,
        foreign::holds_resource,
        intercept::Original,
        stream::{self, Context, Endpoint, Stream},
    },
};

/// The function's first and later stream arguments.
#[derive(Clone, Copy)]
struct Uses {
    first: Access,
    later: Access,
    /// Whether the result is the bytes that were read.
    returns_bytes: bool,
    /// Another extension's code may hold more than its streams, so it must not park.
    may_park: bool,
    /// Whether it can wait even though a stream of its own cannot.
    waits_anyway: bool,
}

impl Uses {
    const fn only(access: Access) -> Self {
        Self { first: access, later: access, returns_bytes: false, may_park: true, waits_anyway: false }
    }
}

pub fn gate(gates: &mut Gates) {
    let readers = "fread fgets fgetc stream_get_line stream_get_contents gzread gzgets gzgetc";
    gates.add_named(readers, Uses { returns_bytes: true, ..Uses::only(Access::Read) });
    let scanners = "fscanf fgetcsv fpassthru gzpassthru stream_socket_recvfrom";
    gates.add_named(scanners, Uses::only(Access::Read));
    gates.add_named("stream_socket_accept", accept);
    gates.add_named("stream_socket_enable_crypto", |gate: &mut Gate, call: &Call, original: &Original| {
        contexts::isolate(gate.runtime, Context::of(&call.value(0)), || {
            Uses::only(Access::Whole).call(gate, call, original)
        })
    });
    gates.add_named("stream_context_set_params", set_context_parameters);
    let writers = "fwrite fputs fprintf vfprintf fputcsv fflush stream_socket_sendto gzwrite gzputs";
    gates.add_named(writers, Uses::only(Access::Write));
    gates.add_named(
        "stream_copy_to_stream",
        Uses { later: Access::Write, waits_anyway: true, ..Uses::only(Access::Read) },
    );
    gates.add_named("fclose pclose gzclose bzclose closedir", Uses::only(Access::Close));
    let inspectors = "gzeof ftell fstat stream_get_meta_data socket_get_status stream_socket_get_name \
        stream_socket_shutdown stream_set_timeout socket_set_timeout stream_set_blocking socket_set_blocking";
    gates.add_named(inspectors, Uses::only(Access::Inspect));
    gates.add_named("feof", check_for_end);
    gates.add_named("flock", lock);
    gates.add_named("proc_close", close_process);
    gates.add_named("stream_filter_remove", remove_filter);

    let bystanders = "get_resource_id get_resource_type stream_isatty stream_is_local stream_supports_lock \
        socket_import_stream posix_isatty posix_ttyname stream_bucket_new";
    for function in gates.all_functions().into_iter().filter(|function| function.may_take_resource()) {
        let name = function.name();
        if !is_listed(&name, bystanders) && !name.starts_with("stream_context_") {
            let may_park = is_listed(&function.extension(), "standard zlib");
            gates.add_fallback(function, Uses { may_park, ..Uses::only(Access::Whole) });
        }
    }
}

pub fn gate_sockets(gates: &mut Gates) {
    gates.add_named("socket_read socket_recv socket_recvfrom socket_recvmsg socket_accept", Uses::only(Access::Read));
    gates.add_named("socket_write socket_send socket_sendto socket_sendmsg", Uses::only(Access::Write));
    gates.add_named("socket_connect socket_bind", Uses::only(Access::Whole));
    gates.add_named("socket_close", close_socket);
    gates.add_named("socket_addrinfo_lookup socket_addrinfo_connect", plainly);
}

impl Gated for Uses {
    #[inline]
    fn needs_no_gate(&self, runtime: &Runtime, call: &Call) -> bool {
        let is_transfer = matches!(self.first, Access::Read | Access::Write) && !self.waits_anyway;
        let number = || Stream::new(&call.value(0)).map(|stream| stream.number());
        let admit = |address| claims::admit_instantly(runtime, address, self.first, number);
        is_transfer && call.peek(0, stream::instant_turn_address).is_some_and(admit)
    }

    #[inline]
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        let is_one_transfer = self.later == self.first && self.may_park && !self.waits_anyway;
        let result = match is_one_transfer.then(|| Served::take(gate, call, self.first)).flatten() {
            Some(served) => served.pass(gate, original, self.returns_bytes),
            None => self.take_and_pass(gate, call, original),
        };
        result.inspect_err(|_| protocol::all().for_each(|it| it.failed(gate)))
    }
}

impl Uses {
    #[inline(never)]
    fn take_and_pass(self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        let mut claims = if self.waits_anyway { Claims::for_waiting_call() } else { Claims::default() };
        if let Some(endpoint) = Endpoint::new(&call.value(0)) {
            if self.first == Access::Close && endpoint.as_stream().is_some_and(Stream::is_lent_to_stdio) {
                interrupt_calls_using(gate, &call.value(0))?;
            }
            if self.first == Access::Close && close_beside_parents_call(gate, &endpoint)? {
                original.set_result(true);
                return Ok(());
            }
            claims.take(gate, endpoint, self.first, &call.value(1))?;
            if self.first == Access::Close {
                interrupt_calls_parked_on(gate, &call.value(0))?;
            }
            if self.first == Access::Close && Endpoint::new(&call.value(0)).is_none() {
                // Another task got there first.
                original.set_result(true);
                return Ok(());
            }
        }
        if self.later != self.first || self.later == Access::Whole {
            for stream in call.values().skip(1).filter_map(|value| Stream::new(&value)) {
                claims.take(gate, Endpoint::Stream(stream), self.later, &Value::NULL)?;
            }
        }
        if !claims.may_wait || !self.may_park {
            return original.call();
        }
        let (result, report) = claims.pass(gate, original);
        let (Access::Read, Some((endpoint, fd))) = (self.first, claims.endpoints.first()) else { return result };
        let returned = original.result();
        let bytes = returned.as_bytes().filter(|_| self.returns_bytes);
        if let Some(fd) = fd.filter(|&fd| descriptors::is_client(fd) && !report.was_aborted) {
            let connections = gate.runtime.connections();
            if connections.own(Kind::Exchange.at(fd as u64)).is_some_and(|id| connections.has_transaction(id)) {
                protocol::all().for_each(|it| it.received(gate, fd, bytes));
            }
        } else if report.was_aborted && report.hung_up.is_none() {
            // The stream lives on, so the start of a line that was cut short is there for the next read.
            endpoint.as_stream().zip(bytes).inspect(|(stream, bytes)| stream.unread(bytes));
        }
        result
    }
}

/// Ends the calls, such as curl's transfers, whose object is reading or writing a file that is about to close.
fn interrupt_calls_using(gate: &mut Gate, file: &Value) -> Result<()> {
    let subjects = active_call::collect(|call| call.plan.subject.cloned());
    for key in subjects.iter().filter(|subject| holds_resource(subject, file)).filter_map(object_key) {
        gate.take(key, Step::Close)?;
    }
    Ok(())
}

/// Ends the calls that wait on a stream without a turn on it, as an XML parser does on one from an entity loader.
fn interrupt_calls_parked_on(gate: &mut Gate, stream: &Value) -> Result<()> {
    let fd =
        Endpoint::new(stream).as_ref().and_then(claims::own_descriptor).filter(|&fd| descriptors::is_parked_on(fd));
    if fd.is_some() {
        let turns = active_call::collect(|call| call.turns.first().copied().filter(|_| call.parked_on.get() == fd));
        for id in turns {
            gate.runtime.connections().key(id).map(|key| gate.take(key, Step::Close)).transpose()?;
        }
    }
    Ok(())
}

/// In a forked child, a call of the parent's points to the stream until it is unwound, which no task can do.
/// So the descriptor and the resource are closed, and the memory stays. Returns whether that was the case.
fn close_beside_parents_call(gate: &Gate, endpoint: &Endpoint) -> Result<bool> {
    if !gate.runtime.is_in_task() || !sides::are_parents(gate.runtime, endpoint.turn_address()) {
        return Ok(false);
    }
    let Some((stream, fd)) = endpoint.as_stream().zip(claims::own_descriptor(endpoint)) else { return Ok(false) };
    descriptor::disown(fd);
    stream.detach().map(|()| true)
}

fn accept(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let listener = call.value(0);
    contexts::isolate(gate.runtime, Context::of(&listener), || {
        // Processes share a listener, so the parent's place in the queue means nothing in a forked child.
        if Endpoint::new(&listener).is_some_and(|it| sides::are_parents(gate.runtime, it.turn_address())) {
            return openers::interruptibly(gate, |gate| gate.pass_plainly(original));
        }
        Uses { waits_anyway: true, ..Uses::only(Access::Read) }.call(gate, call, original)
    })
}

/// A parked call may go on with the notifier that this replaces.
fn set_context_parameters(_: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let is_notifier = |(name, _): (Value, Value)| name.as_bytes() == Some(b"notification");
    let has_notifier = call.count() == 2 && call.value(1).entries().is_some_and(|mut all| all.any(is_notifier));
    let _replaced = Context::of(&call.value(0)).filter(|_| has_notifier).map(|context| context.detach_notifier());
    original.call()
}

/// PHP's own check would move a TLS record into OpenSSL, where a parked reader would never hear of it.
fn check_for_end(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let is_being_read =
        |(fd, _): (RawFd, _)| gate.runtime.connections().anothers(Kind::Reading.at(fd as u64)).is_some();
    match Stream::new(&call.value(0)).filter(|stream| stream.socket_state().is_some_and(is_being_read)) {
        Some(stream) => {
            original.set_result(stream.has_ended());
            Ok(())
        }
        None => Uses::only(Access::Inspect).call(gate, call, original),
    }
}

fn lock(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    if let Some(stream) = Stream::new(&call.value(0)) {
        sides::take(gate, stream.address() as u64, Access::Whole)?;
    }
    gate.pass_plainly(original)
}

fn close_socket(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    if let Some(endpoint) = Endpoint::new(&call.value(0)) {
        Claims::default().take(gate, endpoint.clone(), Access::Close, &Value::NULL)?;
        if endpoint.as_stream().is_none() {
            socket_is_closing(&endpoint);
        }
    }
    original.call()
}

fn close_process(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    for pipe in Stream::of_process(&call.value(0)) {
        Claims::default().take(gate, Endpoint::Stream(pipe), Access::Close, &Value::NULL)?;
    }
    // The pipes go first, and new streams can take their addresses while the child is awaited.
    gate.release_all();
    gate.pass_plainly(original)
}

fn remove_filter(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let mut claims = Claims::default();
    if let Some(stream) = Stream::of_filter(&call.value(0)) {
        claims.take(gate, Endpoint::Stream(stream), Access::Whole, &Value::NULL)?;
    }
    claims.pass(gate, original).0
}
