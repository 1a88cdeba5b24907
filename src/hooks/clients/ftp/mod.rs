//! ext-ftp. Each connection has a turn, which covers its data connections too.
//!
//! The directory and the mode are meant for the calls that follow. So every call is a [`Step::Configure`]: a task
//! keeps the connection until it waits for something else.

mod ffi;
mod transfers;

use std::os::fd::RawFd;

use super::standard::claims::Claims;
use crate::{
    hooks::{
        client::{Client, object_key},
        descriptors,
        gate::{Gate, Gated, plainly},
        setup::{Gates, Libraries},
        sides::Access,
    },
    runtime::{Runtime, stops},
    sched::Step,
    zend::{
        Call, Result, Value,
        error::Silence,
        intercept::Original,
        stream::{Endpoint, Stream},
    },
};

const FTP_FAILED: i64 = 0;
const FTP_MOREDATA: i64 = 2;

pub struct Ftp;

impl Client for Ftp {
    fn patch(libraries: &mut Libraries) -> bool {
        let is_patched = libraries.extension_with("ftp", &ffi::all_hooks());
        libraries.report("ftp", is_patched)
    }

    fn gate(gates: &mut Gates) {
        for function in gates.functions_of("ftp") {
            match &*function.name() {
                "ftp_connect" | "ftp_ssl_connect" => gates.add(function, plainly),
                "ftp_close" | "ftp_quit" => gates.add(function, Command::Close),
                "ftp_nb_continue" => gates.add(function, Command::Continue),
                name if name.starts_with("ftp_nb_") => gates.add(function, Command::Begin),
                _ => gates.add(function, Command::Whole),
            }
        }
        stops::listen(transfers::stopped);
    }

    fn end_request() {
        transfers::free();
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Command {
    /// It reads all of its replies.
    Whole,
    /// Begins a transfer that later calls go on with.
    Begin,
    Continue,
    Close,
}

impl Gated for Command {
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        let connection = call.value(0);
        let Some(key) = object_key(&connection) else { return original.call() };
        let turn = gate.take(key, if *self == Self::Close { Step::Close } else { Step::Configure })?;
        let Some(control) = ffi::control_socket(&connection) else { return original.call() };
        let stream = match self {
            Self::Continue => transfers::stream(gate.runtime, control),
            _ => call.values().find_map(|value| Stream::new(&value)),
        };
        let mut claims = Claims::for_waiting_call();
        if let Some(stream) = stream.clone() {
            claims.take(gate, Endpoint::Stream(stream), Access::Whole, &Value::NULL)?;
        }
        let was_cut = descriptors::was_interrupted(control);
        if was_cut && *self == Self::Continue {
            // The server's last reply may be in PHP's buffer, and would make half a file look whole.
            original.set_result(FTP_FAILED);
            return Ok(());
        }
        let _silence = (was_cut && *self == Self::Close).then(Silence::begin);
        let (result, report) = claims.pass(gate, original);
        if report.was_aborted {
            // The wait may have been on a data connection, with the reply still to come on this one.
            ffi::control_socket(&connection).inspect(|&control| cut(gate.runtime, control));
        }
        if matches!(self, Self::Begin | Self::Continue) || report.was_aborted {
            let goes_on = !report.was_aborted && original.result().as_int() == Some(FTP_MOREDATA);
            let transfer = transfers::update(gate.runtime, (key, control), goes_on, stream.as_ref());
            turn.inspect(|turn| gate.set_transaction(turn.id, transfer));
        }
        result
    }
}

fn cut(runtime: &Runtime, socket: RawFd) {
    descriptors::mark_interrupted(socket);
    descriptors::abandon(socket, runtime.is_parents_task());
}
