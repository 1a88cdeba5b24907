//! Functions that take a stream or a `Socket`.
//!
//! Each has a lane for reading and one for writing, held for the length of a call. A socket that the program connected
//! also has a conversation, which a write begins and which lasts until the reply has been read.

use std::os::fd::RawFd;

use smallvec::SmallVec;

use super::{curl, gate_functions, is_listed, predis};
use crate::{
    hooks::{
        descriptors,
        gate::{Gate, Gated, Through},
        passage::{Plan, Report},
    },
    runtime::{
        Runtime, errors, socket_is_closing,
        turns::{Entry, Keep, Subject},
    },
    zend::{
        Call, Result, Value,
        intercept::{Function, Original},
        stream::{self, Endpoint, Kind, Stream},
    },
};

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    /// Anything else that changes the stream.
    Whole,
    Close,
    /// Leaves the buffers alone, so it can go on beside a parked call.
    Inspect,
}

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

pub fn install() {
    let readers = "fread fgets fgetc stream_get_line stream_get_contents gzread gzgets gzgetc";
    gate_functions(readers, Uses { returns_bytes: true, ..Uses::only(Access::Read) });
    let scanners = "fscanf fgetcsv fpassthru gzpassthru stream_socket_recvfrom";
    gate_functions(scanners, Uses::only(Access::Read));
    gate_functions("stream_socket_accept", Uses { waits_anyway: true, ..Uses::only(Access::Read) });
    let writers = "fwrite fputs fprintf vfprintf fputcsv fflush stream_socket_sendto gzwrite gzputs";
    gate_functions(writers, Uses::only(Access::Write));
    gate_functions(
        "stream_copy_to_stream",
        Uses { later: Access::Write, waits_anyway: true, ..Uses::only(Access::Read) },
    );
    gate_functions("fclose pclose gzclose bzclose closedir", Uses::only(Access::Close));
    let inspectors = "gzeof ftell fstat stream_get_meta_data socket_get_status stream_socket_get_name \
        stream_socket_shutdown stream_set_timeout socket_set_timeout stream_set_blocking socket_set_blocking";
    gate_functions(inspectors, Uses::only(Access::Inspect));
    gate_functions("feof", check_for_end);
    gate_functions("flock", lock);
    gate_functions("proc_close", close_process);
    gate_functions("stream_filter_remove", remove_filter);

    let bystanders = "get_resource_id get_resource_type stream_isatty stream_is_local stream_supports_lock \
        socket_import_stream posix_isatty posix_ttyname stream_bucket_new";
    for function in Function::all().into_iter().filter(|function| function.may_take_resource()) {
        let name = function.name();
        if !is_listed(&name, bystanders) && !name.starts_with("stream_context_") {
            let may_park = is_listed(&function.extension(), "standard zlib");
            function.intercept(Through(Uses { may_park, ..Uses::only(Access::Whole) }));
        }
    }
}

pub fn install_sockets() {
    gate_functions("socket_read socket_recv socket_recvfrom socket_recvmsg socket_accept", Uses::only(Access::Read));
    gate_functions("socket_write socket_send socket_sendto socket_sendmsg", Uses::only(Access::Write));
    gate_functions("socket_connect socket_bind", Uses::only(Access::Whole));
    gate_functions("socket_close", close_socket);
    gate_functions(
        "socket_addrinfo_lookup socket_addrinfo_connect",
        |gate: &mut Gate, _: &Call, original: &Original| gate.pass_plainly(original),
    );
}

/// The streams that one call has taken turns on.
#[derive(Default)]
pub struct Claims {
    endpoints: SmallVec<[(Endpoint, Option<RawFd>); 2]>,
    blocking: SmallVec<[Stream; 2]>,
    /// Freeing one of these would close a pipe that the call is using.
    processes: SmallVec<[Value; 1]>,
    /// Once it is known that the call may wait, it holds even the streams that never do.
    may_wait: bool,
}

pub fn take_lanes(gate: &mut Gate, id: u64, access: Access) -> Result<()> {
    let entry = if access == Access::Close { Entry::Close } else { Entry::FollowUp };
    if access != Access::Write {
        gate.take(Subject::Reading.at(id), entry, Keep::Nothing)?;
    }
    if access != Access::Read {
        gate.take(Subject::Writing.at(id), entry, Keep::Nothing)?;
    }
    Ok(())
}

pub fn release_lanes(gate: &mut Gate, id: u64) {
    gate.release(Subject::Reading.at(id));
    gate.release(Subject::Writing.at(id));
}

#[inline]
pub fn are_lanes_free(runtime: &Runtime, id: u64) -> bool {
    !runtime.is_turn_taken(Subject::Reading.at(id)) && !runtime.is_turn_taken(Subject::Writing.at(id))
}

impl Claims {
    pub fn for_waiting_call() -> Self {
        Self { may_wait: true, ..Self::default() }
    }

    #[inline]
    pub fn take(&mut self, gate: &mut Gate, endpoint: Endpoint, access: Access, data: &Value) -> Result<()> {
        let socket = endpoint.socket_state();
        let id = socket.map_or_else(|| endpoint.lane(), |(fd, _)| fd as u64);
        let kind = endpoint.as_stream().filter(|_| socket.is_none()).map_or(Kind::Socket, Stream::kind);
        let is_instant =
            matches!(kind, Kind::File | Kind::Memory) || socket.is_some_and(|(_, is_blocking)| !is_blocking);
        let is_instant =
            is_instant && access != Access::Close && !endpoint.as_stream().is_some_and(Stream::is_filtered);
        let access = match access {
            // A user's wrapper runs PHP code for anything, and that may wait.
            Access::Inspect if kind == Kind::UserWrapper => Access::Whole,
            Access::Inspect => return Ok(()),
            _ if is_instant && !self.may_wait && are_lanes_free(gate.runtime, id) => return Ok(()),
            // It has one position for both.
            Access::Read | Access::Write if kind == Kind::File => Access::Whole,
            access => access,
        };
        self.may_wait = true;
        if let Some(process) = endpoint.as_stream().and_then(Stream::process) {
            self.processes.push(process);
        }
        let client =
            socket.filter(|&(fd, is_blocking)| descriptors::is_client(fd) && (is_blocking || access == Access::Close));
        if let Some((fd, _)) = client {
            converse(gate, fd, access, data)?;
        }
        if endpoint.is_open() {
            take_lanes(gate, id, access)?;
        }
        if !endpoint.is_open() && access != Access::Close {
            return Err(errors::closed("Another task closed the stream while this one waited for its turn"));
        }
        if let (Some(stream), Some((_, true))) = (endpoint.as_stream(), socket) {
            self.blocking.push(stream.clone());
        }
        self.endpoints.push((endpoint, socket.map(|(fd, _)| fd)));
        Ok(())
    }

    #[inline]
    pub fn pass(&self, gate: &mut Gate, original: &Original) -> (Result<()>, Report) {
        let (result, report) =
            gate.pass(Plan { blocking_streams: &self.blocking, ..Plan::default() }, || original.call());
        if report.was_aborted {
            for (stream, fd) in self.endpoints.iter().filter_map(|(endpoint, fd)| Some((endpoint.as_stream()?, *fd))) {
                if fd.is_some() && fd == report.hung_up { stream.discard_buffer() } else { stream.reopen_for_reading() }
            }
        }
        (result, report)
    }
}

#[inline]
fn converse(gate: &mut Gate, fd: RawFd, access: Access, data: &Value) -> Result<()> {
    let key = Subject::Conversation.at(fd as u64);
    match access {
        Access::Write => predis::send(gate, fd, data.as_bytes().unwrap_or_default()),
        // A task that only reads is not waiting for a reply, and lets others write.
        Access::Read | Access::Whole if gate.runtime.holds_turn(key) => {
            gate.take(key, Entry::FollowUp, Keep::ForReply).map(drop)
        }
        Access::Close => gate.take(key, Entry::Close, Keep::Nothing).map(drop),
        _ => Ok(()),
    }
}

impl Gated for Uses {
    #[inline]
    fn needs_no_gate(&self, runtime: &Runtime, call: &Call) -> bool {
        let is_transfer = matches!(self.first, Access::Read | Access::Write) && !self.waits_anyway;
        is_transfer && call.peek(0, stream::instant_lane).is_some_and(|id| are_lanes_free(runtime, id))
    }

    #[inline]
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        self.take_and_pass(gate, call, original).inspect_err(|_| predis::drop_owed_replies(gate))
    }
}

impl Uses {
    #[inline]
    fn take_and_pass(self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        let mut claims = if self.waits_anyway { Claims::for_waiting_call() } else { Claims::default() };
        if let Some(endpoint) = Endpoint::new(&call.value(0)) {
            if self.first == Access::Close && endpoint.as_stream().is_some_and(Stream::is_lent_to_stdio) {
                curl::interrupt_transfers_using(gate, &call.value(0))?;
            }
            claims.take(gate, endpoint, self.first, &call.value(1))?;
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
            predis::received(gate, fd, bytes);
        } else if report.was_aborted && report.hung_up.is_none() {
            // The stream lives on, so the start of a line that was cut short is there for the next read.
            endpoint.as_stream().zip(bytes).inspect(|(stream, bytes)| stream.unread(bytes));
        }
        result
    }
}

/// PHP's own check would move a TLS record into OpenSSL, where a parked reader would never hear of it.
fn check_for_end(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let is_being_read = |(fd, _): (RawFd, _)| gate.runtime.is_turn_anothers(Subject::Reading.at(fd as u64));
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
        take_lanes(gate, stream.address() as u64, Access::Whole)?;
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
