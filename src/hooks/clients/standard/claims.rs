//! The turns that a call takes on its streams.
//!
//! Beside its two sides, a socket that the program connected has an exchange, which a write begins and which lasts
//! until the reply has been read.

use std::os::fd::RawFd;

use smallvec::SmallVec;

use crate::{
    hooks::{
        active_call::{Plan, Report},
        clients::pdo,
        descriptors,
        gate::Gate,
        protocol,
        sides::{self, Access},
    },
    runtime::errors,
    sched::{Kind, Step},
    zend::{
        Result, Value,
        intercept::Original,
        stream::{Endpoint, Kind as StreamKind, Stream},
    },
};

/// The streams that one call has taken turns on.
#[derive(Default)]
pub struct Claims {
    pub endpoints: SmallVec<[(Endpoint, Option<RawFd>); 2]>,
    blocking: SmallVec<[Stream; 2]>,
    /// Freeing one of these would close a pipe that the call is using.
    processes: SmallVec<[Value; 1]>,
    /// Once it is known that the call may wait, it holds even the streams that never do.
    pub may_wait: bool,
}

impl Claims {
    pub fn for_waiting_call() -> Self {
        Self { may_wait: true, ..Self::default() }
    }

    #[inline]
    pub fn take(&mut self, gate: &mut Gate, endpoint: Endpoint, access: Access, data: &Value) -> Result<()> {
        let socket = endpoint.socket_state();
        let address = socket.map_or_else(|| endpoint.turn_address(), |(fd, _)| fd as u64);
        let kind = endpoint.as_stream().filter(|_| socket.is_none()).map_or(StreamKind::Socket, Stream::kind);
        let is_instant = matches!(kind, StreamKind::File | StreamKind::Memory)
            || socket.is_some_and(|(_, is_blocking)| !is_blocking);
        let is_instant =
            is_instant && access != Access::Close && !endpoint.as_stream().is_some_and(Stream::is_filtered);
        let access = match access {
            // A user's wrapper runs PHP code for anything, and that may wait.
            Access::Inspect if kind == StreamKind::UserWrapper => Access::Whole,
            Access::Inspect => return Ok(()),
            _ if is_instant && !self.may_wait && sides::are_free(gate.runtime, address) => return Ok(()),
            // It has one position for both.
            Access::Read | Access::Write if kind == StreamKind::File => Access::Whole,
            access => access,
        };
        self.may_wait = true;
        if let Some(key) =
            endpoint.as_stream().filter(|_| kind == StreamKind::Other).and_then(pdo::connection_of_stream)
        {
            gate.take(key, Step::Fetch)?;
        }
        if let Some(process) = endpoint.as_stream().and_then(Stream::process) {
            self.processes.push(process);
        }
        let client =
            socket.filter(|&(fd, is_blocking)| descriptors::is_client(fd) && (is_blocking || access == Access::Close));
        if let Some((fd, _)) = client {
            join_exchange(gate, fd, access, data)?;
        }
        if endpoint.is_open() {
            sides::take(gate, address, access)?;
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
fn join_exchange(gate: &mut Gate, fd: RawFd, access: Access, data: &Value) -> Result<()> {
    let key = Kind::Exchange.at(fd as u64);
    let step = match access {
        Access::Write => match protocol::all().find_map(|it| it.send(gate, fd, data.as_bytes().unwrap_or_default())) {
            Some(taken) => return taken,
            None => Step::Compose,
        },
        // A task that only reads is not waiting for a reply, and lets others write.
        Access::Read | Access::Whole if gate.runtime.connections().own(key).is_some() => Step::Fetch,
        Access::Close => Step::Close,
        _ => return Ok(()),
    };
    gate.take(key, step).map(drop)
}
