//! Copies bytes from one non-blocking descriptor to another, inside the kernel where `splice` allows.

use std::{
    io,
    os::fd::{BorrowedFd, OwnedFd},
};

use corosensei::{Coroutine, Yielder, stack::DefaultStack};
use rustix::{
    io::{Errno, read, write},
    pipe::{PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with, splice},
};

const STACK_SIZE: usize = 128 << 10;
const CHUNK: usize = 256 << 10;
/// Between descriptors that never block, other tasks get a turn after this many transfers.
const TRANSFERS_PER_TURN: u32 = 16;

pub enum Need {
    SourceReadable,
    SinkWritable,
    Turn,
}

#[derive(Default)]
pub struct Report {
    pub written: usize,
    /// Read from the source and not written.
    pub stranded: Vec<u8>,
    pub source_ended: bool,
    pub error: Option<io::Error>,
}

/// Resume it with true to go on, and with false to make it report now.
pub type Job = Coroutine<bool, Need, Report>;

pub fn start(source: BorrowedFd<'static>, sink: BorrowedFd<'static>, limit: usize) -> io::Result<Job> {
    Ok(Coroutine::with_stack(DefaultStack::new(STACK_SIZE)?, move |yielder, _| {
        let mut relay = Relay { source, sink, limit, yielder, transfers: 0, report: Report::default() };
        let finished = match relay.splice_all() {
            Err(Errno::INVAL) => relay.copy_all(),
            finished => finished,
        };
        Report { error: finished.err().filter(|&error| error != Errno::CANCELED).map(Into::into), ..relay.report }
    }))
}

struct Relay<'a> {
    source: BorrowedFd<'static>,
    sink: BorrowedFd<'static>,
    limit: usize,
    yielder: &'a Yielder<bool, Need>,
    transfers: u32,
    report: Report,
}

impl Relay<'_> {
    fn transfer(
        &mut self,
        need: fn() -> Need,
        mut attempt: impl FnMut() -> Result<usize, Errno>,
    ) -> Result<usize, Errno> {
        loop {
            let blocked = if self.transfers < TRANSFERS_PER_TURN {
                self.transfers += 1;
                match attempt() {
                    Err(Errno::AGAIN) => need(),
                    Err(Errno::INTR) => continue,
                    result => return result,
                }
            } else {
                Need::Turn
            };
            self.transfers = 0;
            if !self.yielder.suspend(blocked) {
                return Err(Errno::CANCELED);
            }
        }
    }

    fn room(&self) -> usize {
        if self.report.source_ended { 0 } else { (self.limit - self.report.written).min(CHUNK) }
    }

    /// Fails with `INVAL` when the descriptors cannot splice.
    fn splice_all(&mut self) -> Result<(), Errno> {
        let (outlet, inlet) = pipe_with(PipeFlags::NONBLOCK | PipeFlags::CLOEXEC).or(Err(Errno::INVAL))?;
        let (source, sink, flags) = (self.source, self.sink, SpliceFlags::NONBLOCK | SpliceFlags::MOVE);
        let mut is_widened = false;
        while let room @ 1.. = self.room() {
            let mut held =
                self.transfer(|| Need::SourceReadable, || splice(source, None, &inlet, None, room, flags))?;
            self.report.source_ended = held == 0;
            // Large pipes count against a per-user limit, so only a busy relay asks for one.
            if !is_widened && self.report.written > CHUNK {
                is_widened = true;
                let _ = fcntl_setpipe_size(&inlet, CHUNK);
            }
            while held > 0 {
                let sent = self.transfer(|| Need::SinkWritable, || splice(&outlet, None, sink, None, held, flags));
                let sent = sent.inspect_err(|_| self.strand(&outlet, held))?;
                self.report.written += sent;
                held -= sent;
            }
        }
        Ok(())
    }

    fn strand(&mut self, outlet: &OwnedFd, held: usize) {
        self.report.stranded.resize(held, 0);
        let count = read(outlet, &mut self.report.stranded[..]).unwrap_or(0);
        self.report.stranded.truncate(count);
    }

    fn copy_all(&mut self) -> Result<(), Errno> {
        let (source, sink, mut buffer) = (self.source, self.sink, std::mem::take(&mut self.report.stranded));
        let mut unsent = 0..buffer.len();
        buffer.resize(buffer.len().max(CHUNK), 0);
        loop {
            while !unsent.is_empty() {
                let sent = self.transfer(|| Need::SinkWritable, || write(sink, &buffer[unsent.clone()]));
                let sent = sent.inspect_err(|_| self.report.stranded = buffer[unsent.clone()].to_vec())?;
                self.report.written += sent;
                unsent.start += sent;
            }
            let room @ 1.. = self.room() else { return Ok(()) };
            unsent = 0..self.transfer(|| Need::SourceReadable, || read(source, &mut buffer[..room]))?;
            self.report.source_ended = unsent.is_empty();
        }
    }
}
