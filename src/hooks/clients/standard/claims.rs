//! The turns that a call takes on its streams.

use std::os::fd::RawFd;

use smallvec::SmallVec;

use super::{requests, sharing::Shared};
use crate::{
    hooks::{
        active_call::{Footing, Plan, Report},
        clients::pdo,
        descriptors,
        gate::Gate,
        sides::{self, Access},
        waiter::Waiter,
    },
    runtime::{
        Runtime,
        budget::{self, Cost, Turns},
        errors,
    },
    sched::{Key, Kind, Step},
    zend::{
        Result, Thrown, Value,
        intercept::Original,
        stream::{Endpoint, Kind as StreamKind, Stream},
    },
};

/// Lets a read or write go on without a turn, on a stream where it cannot wait. Returns false if it needs one.
#[inline]
pub fn admit_instantly(runtime: &Runtime, address: u64, access: Access, number: impl FnOnce() -> Option<u64>) -> bool {
    let client = RawFd::try_from(address).ok().filter(|&fd| descriptors::is_known_client(fd));
    if !sides::are_free(runtime, address) {
        return false;
    }
    match client {
        Some(_) if runtime.connections().is_taken(Kind::Exchange.at(address)) => return false,
        Some(fd) if access == Access::Write => requests::wrote(runtime, fd, number(), false),
        Some(fd) if access == Access::Read => requests::read(runtime, fd),
        _ => {}
    }
    true
}

/// The descriptor of a socket, a pipe or a file.
pub fn own_descriptor(endpoint: &Endpoint) -> Option<RawFd> {
    endpoint.socket_state().map(|(fd, _)| fd).or_else(|| endpoint.as_stream()?.plain_descriptor())
}

/// The socket or pipe that a call writes to.
struct Written {
    side: Key,
    /// For a socket that the program connected: its descriptor and resource, and whether the call has the exchange.
    request: Option<(RawFd, Option<u64>, bool)>,
}

/// The streams that one call has taken turns on.
#[derive(Default)]
pub struct Claims {
    pub endpoints: SmallVec<[(Endpoint, Option<RawFd>); 2]>,
    blocking: SmallVec<[Stream; 2]>,
    /// Freeing one of these would close a pipe that the call is using.
    processes: SmallVec<[Value; 1]>,
    written: Option<Written>,
    /// For a call on a socket or a pipe that could wait, and may as well complete at once.
    cost: Option<Cost>,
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
        let number = || endpoint.as_stream().map(Stream::number);
        let access = match access {
            // A user's wrapper runs PHP code for anything, and that may wait.
            Access::Inspect if kind == StreamKind::UserWrapper => Access::Whole,
            Access::Inspect => return Ok(()),
            _ if is_instant && !self.may_wait && admit_instantly(gate.runtime, address, access, number) => {
                return Ok(());
            }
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
        let client = socket.filter(|&(fd, _)| descriptors::is_client(fd));
        let has_exchange = match client {
            Some((fd, is_blocking)) => {
                Shared { endpoint: &endpoint, fd }.join_exchange(gate, access, is_blocking, data)?
            }
            None => false,
        };
        if access == Access::Write && matches!(kind, StreamKind::Socket | StreamKind::Pipe) {
            let side = Kind::Writing.at(address);
            match own_descriptor(&endpoint) {
                Some(fd) => Shared { endpoint: &endpoint, fd }.take_write_side(gate, side)?,
                None if endpoint.is_open() => sides::take(gate, address, access)?,
                None => {}
            }
            self.written = Some(Written { side, request: client.map(|(fd, _)| (fd, number(), has_exchange)) });
        } else if endpoint.is_open() {
            sides::take(gate, address, access)?;
        }
        if matches!(access, Access::Read | Access::Write)
            && !is_instant
            && matches!(kind, StreamKind::Socket | StreamKind::Pipe)
        {
            self.cost = Some(if access == Access::Read { Cost::Call } else { Cost::SystemCall });
        }
        client.filter(|_| access == Access::Read).inspect(|&(fd, _)| requests::read(gate.runtime, fd));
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
        self.pass_on(Footing::Parks, gate, original)
    }

    #[inline]
    pub fn pass_on(&self, footing: Footing, gate: &mut Gate, original: &Original) -> (Result<()>, Report) {
        let runtime = gate.runtime;
        let (result, report) = gate.pass(Plan { footing, blocking_streams: &self.blocking, ..Plan::default() }, || {
            if self.cost.is_some_and(|cost| budget::spend(runtime, cost)) {
                self.give_way()?;
            }
            original.call()
        });
        if let Some(Written { side, request }) = self.written {
            request.inspect(|&(fd, stream, has_exchange)| requests::wrote(runtime, fd, stream, has_exchange));
            if !report.was_aborted {
                keep_for_next_write(gate, side);
            }
        }
        if report.was_aborted {
            for (stream, fd) in self.endpoints.iter().filter_map(|(endpoint, fd)| Some((endpoint.as_stream()?, *fd))) {
                if fd.is_some() && fd == report.hung_up {
                    stream.discard_received();
                } else {
                    stream.reopen_for_reading();
                }
            }
        }
        (result, report)
    }

    #[cold]
    fn give_way(&self) -> Result<()> {
        // Nothing of this call has been sent, so a cancellation need not close a socket that is only written to.
        let is_one_way = |&fd: &RawFd| self.written.is_some() && descriptors::is_client(fd) && !requests::was_read(fd);
        let fd = self.endpoints.first().and_then(|(endpoint, _)| own_descriptor(endpoint)).filter(|fd| !is_one_way(fd));
        give_way(fd)
    }
}

#[cold]
pub fn give_way(fd: Option<RawFd>) -> Result<()> {
    Waiter::with(|waiter| waiter.give_way(fd, Turns::Keep)).transpose().map(drop).map_err(|_| Thrown)
}

/// The message may go on in the next write.
#[inline(always)]
pub fn keep_for_next_write(gate: &mut Gate, side: Key) {
    if gate.runtime.connections().has_waiters(side) {
        gate.leave_as(side, Step::Configure);
    }
}
