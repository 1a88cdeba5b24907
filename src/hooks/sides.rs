//! A stream's read side and write side each have a turn, held for the length of a call.
#![forbid(unsafe_code)]

use super::gate::Gate;
use crate::{
    reactor::fork,
    runtime::Runtime,
    sched::{Kind, Step},
    zend::Result,
};

/// What a call does to a stream.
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

/// `address` is the endpoint's turn address.
pub fn take(gate: &mut Gate, address: u64, access: Access) -> Result<()> {
    let step = if access == Access::Close { Step::Close } else { Step::Brief };
    if access != Access::Write {
        gate.take(Kind::Reading.at(address), step)?;
    }
    if access != Access::Read {
        gate.take(Kind::Writing.at(address), step)?;
    }
    Ok(())
}

pub fn release(gate: &mut Gate, address: u64) {
    gate.release(Kind::Reading.at(address));
    gate.release(Kind::Writing.at(address));
}

#[inline]
pub fn are_free(runtime: &Runtime, address: u64) -> bool {
    let connections = runtime.connections();
    !connections.is_taken(Kind::Reading.at(address)) && !connections.is_taken(Kind::Writing.at(address))
}

/// Whether a task was using the stream when this process was forked.
pub fn are_parents(runtime: &Runtime, address: u64) -> bool {
    fork::generation() != 0
        && [Kind::Exchange, Kind::Reading, Kind::Writing]
            .iter()
            .any(|kind| runtime.connections().is_parents(kind.at(address)))
}
