//! The short way through the gate, for a server's reads and writes. It does what `Claims` would.

use std::{os::fd::RawFd, slice};

use super::claims;
use crate::{
    hooks::{active_call::Plan, descriptors, gate::Gate, sides::Access},
    runtime::budget::{self, Cost},
    sched::{Key, Kind},
    zend::{Call, Result, intercept::Original, stream::Stream},
};

/// A blocking socket that the program did not connect, and so has no exchanges. The call has the side that it needs.
pub struct Served {
    stream: Stream,
    fd: RawFd,
    side: Key,
}

impl Served {
    /// Gives `None`, and takes nothing, for any other stream and for a side that is in use.
    #[inline(always)]
    pub fn take(gate: &mut Gate, call: &Call, access: Access) -> Option<Self> {
        let kind = match access {
            Access::Read => Kind::Reading,
            Access::Write => Kind::Writing,
            _ => return None,
        };
        let stream = call.peek(0, Stream::new)?;
        let (fd, is_blocking) = stream.socket_state()?;
        let is_served = is_blocking && fd >= 0 && !descriptors::is_client(fd) && !stream.may_be_of_process();
        let side = kind.at(fd as u64);
        (is_served && gate.take_if_free(side)).then_some(Self { stream, fd, side })
    }

    #[inline(always)]
    pub fn pass(&self, gate: &mut Gate, original: &Original, returns_bytes: bool) -> Result<()> {
        let (runtime, is_write) = (gate.runtime, self.side.is(Kind::Writing));
        let plan = Plan { blocking_streams: slice::from_ref(&self.stream), ..Plan::default() };
        let (result, report) = gate.pass(plan, || {
            if budget::spend(runtime, if is_write { Cost::SystemCall } else { Cost::Call }) {
                claims::give_way(Some(self.fd))?;
            }
            original.call()
        });
        if report.was_aborted {
            self.stream.reopen_for_reading();
            original.result().as_bytes().filter(|_| returns_bytes).inspect(|bytes| self.stream.unread(bytes));
        } else if is_write {
            claims::keep_for_next_write(gate, self.side);
        }
        result
    }
}
