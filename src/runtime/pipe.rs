//! `pipe`: natively between plain descriptors, and through PHP's stream layer where TLS, a filter or a buffer needs it.

use std::os::fd::RawFd;

use corosensei::CoroutineResult;

use super::{Interest, Runtime, blocking, errors, io};
use crate::{
    native::relay::{self, Need},
    reactor::descriptor::{self, READABLE, WRITABLE, without_blocking},
    sched::{self, Step},
    zend::{
        Result, Thrown, Value, call_function,
        class::Entry,
        error::{self, Silence},
        request,
        stream::{Descriptor, Endpoint, Kind, Stream, layers},
    },
};

const CHUNK: usize = 64 << 10;

struct Pipe<'a> {
    runtime: &'a Runtime,
    source: Endpoint,
    sink: Endpoint,
    limit: usize,
    copied: usize,
}

fn raw_descriptor(endpoint: &Endpoint) -> Result<Option<RawFd>> {
    if endpoint.as_stream().is_some_and(|stream| !stream.is_raw()) {
        return Ok(None);
    }
    Ok(if let Descriptor::Own(fd) | Descriptor::Lent(fd) = endpoint.descriptor()? { Some(fd) } else { None })
}

fn as_stream(endpoint: &Endpoint) -> Result<Stream> {
    match endpoint {
        Endpoint::Stream(stream) => Ok(stream.clone()),
        Endpoint::Socket(socket) => {
            let exported: Value =
                call_function("socket_export_stream", std::slice::from_ref(socket.as_value()))?.into();
            Stream::new(&exported)
                .ok_or_else(|| error::raise(Entry::value_error(), "Cannot use the Socket as a stream"))
        }
    }
}

impl Pipe<'_> {
    fn failed(&self, cause: &str) -> Thrown {
        error::raise(Entry::runtime_exception(), &format!("pipe() failed after {} bytes: {cause}", self.copied))
    }

    /// Waits for one end, and watches the other for a close.
    fn wait(&self, need: Need) -> Result<()> {
        let ends = match need {
            Need::SourceReadable => Some((&self.source, READABLE, &self.sink)),
            Need::SinkWritable => Some((&self.sink, WRITABLE, &self.source)),
            Need::Turn => None,
        };
        let has_descriptor = |end: &Endpoint| io::inspect(end).map(|(found, _)| !matches!(found, Descriptor::Missing));
        // The VM does not run during a copy, so it cannot notice the time limit or a signal.
        request::handle_interrupt()?;
        self.ensure_open()?;
        match ends {
            Some((end, events, _)) if self.runtime.must_block() => {
                io::wait_ready(self.runtime, end, events, None).map(drop)?
            }
            Some((end, events, other))
                if has_descriptor(end)?
                    && let Some(interest) = Interest::of(end, events)? =>
            {
                let watched = [(end.clone(), interest), (other.clone(), Interest::CLOSE_ONLY)];
                io::wait_through_wrappers(self.runtime, watched.into(), None)?;
            }
            None if self.runtime.must_block() => blocking::block(self.runtime, &[], Some(0)).map(drop)?,
            _ => self.runtime.yield_now()?,
        }
        self.await_other_calls()
    }

    /// A task that is parked in `fread()` or `fwrite()` has pointers into the stream's buffers.
    fn await_other_calls(&self) -> Result<()> {
        loop {
            self.ensure_open()?;
            let connections = self.runtime.connections();
            let sides = [
                sched::Kind::Reading.at(self.source.turn_address()),
                sched::Kind::Writing.at(self.sink.turn_address()),
            ];
            let Some(side) = sides.into_iter().find(|&side| connections.anothers(side).is_some()) else {
                return Ok(());
            };
            let (id, _) = connections.take(side, Step::Brief)?;
            connections.leave(id, Step::Brief);
        }
    }

    fn is_source_idle(&self) -> bool {
        self.runtime.connections().anothers(sched::Kind::Reading.at(self.source.turn_address())).is_none()
    }

    fn ensure_open(&self) -> Result<()> {
        let is_open = self.source.is_open() && self.sink.is_open();
        if is_open { Ok(()) } else { Err(errors::closed("A stream was closed while pipe() copied it")) }
    }

    fn copy_natively(&mut self, source: RawFd, sink: RawFd) -> Result<()> {
        self.ensure_open()?;
        let job = relay::start(descriptor::borrow(source), descriptor::borrow(sink), self.limit - self.copied);
        let mut job = job.map_err(|error| errors::system("start pipe()", &error))?;
        let mut waited = Ok(());
        let report = loop {
            // The mode is put back before every wait, so other tasks never see it changed.
            let mut resume = || job.resume(waited.is_ok());
            match without_blocking(source, || without_blocking(sink, &mut resume)) {
                CoroutineResult::Return(report) => break report,
                CoroutineResult::Yield(need) => waited = self.wait(need),
            }
        };
        self.copied += report.written;
        self.sink.as_stream().inspect(|sink| sink.advance(report.written, false));
        if let Some(source) = self.source.as_stream().filter(|_| self.is_source_idle()) {
            source.advance(report.written + report.stranded.len(), report.source_ended);
            source.unread(&report.stranded);
        }
        waited?;
        report.error.map_or(Ok(()), |error| Err(self.failed(&error.to_string())))
    }

    fn copy_through_php(&mut self, limit: usize) -> Result<()> {
        if limit == 0 {
            return Ok(());
        }
        let (source, sink) = (as_stream(&self.source)?, as_stream(&self.sink)?);
        let mut buffer = vec![0; CHUNK.min(limit)];
        while self.copied < limit {
            let room = buffer.len().min(limit - self.copied);
            let count = quietly(|| source.read_now(&mut buffer[..room]))?;
            match count.ok_or_else(|| self.failed("the source cannot be read"))? {
                0 if source.has_ended() => break,
                0 => self.wait(Need::SourceReadable)?,
                count => {
                    let mut unsent = &buffer[..count];
                    let sent = self.send(&sink, &mut unsent);
                    if self.is_source_idle() {
                        source.unread(unsent);
                    }
                    sent?;
                    self.wait(Need::Turn)?;
                }
            }
        }
        Ok(())
    }

    fn send(&mut self, sink: &Stream, unsent: &mut &[u8]) -> Result<()> {
        let (runtime, length) = (self.runtime, unsent.len());
        let result = if layers::has_lossy_write_filter(sink) {
            // A filter cannot give bytes back, so they count as copied from here on.
            let filtered = runtime.pinned(|| layers::run_write_filters(sink, unsent))?;
            let mut filtered = filtered.as_bytes().ok_or_else(|| self.failed("the destination's filter failed"))?;
            *unsent = &[];
            self.write_all(&mut filtered, |bytes| runtime.pinned(|| layers::write_past_filters(sink, bytes)))
        } else {
            self.write_all(unsent, |bytes| sink.write_now(bytes))
        };
        self.copied += length - unsent.len();
        result
    }

    fn write_all(&self, unsent: &mut &[u8], write: impl Fn(&[u8]) -> Result<Option<usize>>) -> Result<()> {
        while !unsent.is_empty() {
            match quietly(|| write(unsent))?.ok_or_else(|| self.failed("the destination cannot be written"))? {
                0 => self.wait(Need::SinkWritable)?,
                count => *unsent = &unsent[count.min(unsent.len())..],
            }
        }
        Ok(())
    }
}

/// The exception says what PHP's notice would.
fn quietly<T>(operation: impl FnOnce() -> T) -> T {
    let _silence = Silence::begin();
    operation()
}

/// Returns how many bytes were written. Any that were read and not written go back into the source's buffer.
pub fn copy(runtime: &Runtime, source: Endpoint, sink: Endpoint, limit: usize) -> Result<usize> {
    let mut pipe = Pipe { runtime, source, sink, limit, copied: 0 };
    pipe.await_other_calls()?;
    let buffered = |endpoint: &Endpoint| endpoint.as_stream().map_or(0, Stream::buffered);
    // What PHP has read ahead in a file would put a native write at the wrong offset.
    let is_sink_skewed =
        pipe.sink.as_stream().is_some_and(|sink| sink.kind() == Kind::File) && buffered(&pipe.sink) > 0;
    match (raw_descriptor(&pipe.source)?, raw_descriptor(&pipe.sink)?) {
        (Some(source), Some(sink)) if !is_sink_skewed => {
            pipe.copy_through_php(buffered(&pipe.source).min(limit))?;
            pipe.copy_natively(source, sink)?;
        }
        _ => pipe.copy_through_php(limit)?,
    }
    Ok(pipe.copied)
}
