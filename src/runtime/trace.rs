//! `trace()`: a timeline in Chrome's trace format, written as it happens so that memory stays flat.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
};

use rustc_hash::FxHashMap;
use serde_json::json;

use super::{Runtime, State, errors, report::kind_of_wait, task::Task};
use crate::{
    reactor::clock,
    sched::{Nanos, TaskId},
    zend::{Callable, Result, Value, unwind},
};

struct Span {
    row: u64,
    name: String,
    category: &'static str,
    start: Nanos,
}

/// Perfetto takes row 0 for row 1, the process's main thread.
fn row_of(task: &Task) -> u64 {
    task.serial + 1
}

pub(super) struct Recorder {
    out: BufWriter<File>,
    /// The first failure to write.
    status: io::Result<()>,
    origin: Nanos,
    open: FxHashMap<TaskId, Span>,
}

impl Recorder {
    fn create(path: &Path) -> io::Result<Self> {
        let mut out = BufWriter::new(File::create(path)?);
        let title = json!({"ph": "M", "name": "process_name", "pid": 1, "tid": 1, "args": {"name": "fiber_scheduler"}});
        write!(out, "{{\"traceEvents\":[\n{title}")?;
        Ok(Self { out, status: Ok(()), origin: clock::now(), open: FxHashMap::default() })
    }

    fn write(&mut self, event: &serde_json::Value) {
        if self.status.is_ok() {
            self.status = write!(self.out, ",\n{event}");
        }
    }

    fn close(&mut self, span: &Span, now: Nanos) {
        let (start, length) = ((span.start - self.origin) as f64 / 1e3, (now - span.start) as f64 / 1e3);
        self.write(&json!({"ph": "X", "name": span.name, "cat": span.category, "pid": 1, "tid": span.row, "ts": start, "dur": length}));
    }

    fn finish(&mut self) -> io::Result<()> {
        let now = clock::now();
        std::mem::take(&mut self.open).values().for_each(|span| self.close(span, now));
        let status = std::mem::replace(&mut self.status, Err(io::ErrorKind::Other.into()));
        status.and_then(|()| self.out.write_all(b"\n]}\n")).and_then(|()| self.out.flush())
    }
}

impl State {
    pub(super) fn record_switch(&mut self, from: TaskId, to: TaskId) {
        let now = clock::now();
        for id in [from, to] {
            self.begin_span(id, now);
        }
    }

    /// Ends the task's open span, and starts one for its present state.
    fn begin_span(&mut self, id: TaskId, now: Nanos) {
        let Some(recorder) = &mut self.trace else { return };
        let (name, category) = match (self.core.state(id), self.core.waiting_for(id)) {
            (_, Some((reason, _))) => (format!("waiting: {}", kind_of_wait(reason)), "waiting"),
            (Some(crate::sched::State::Running), _) => ("running".into(), "running"),
            _ => ("waiting: its turn to run".into(), "waiting"),
        };
        let is_live = self.core.state(id).is_some();
        match recorder.open.remove(&id) {
            // The driver goes on waiting while it runs the loop.
            Some(span) if is_live && span.name == name => return drop(recorder.open.insert(id, span)),
            Some(span) => recorder.close(&span, now),
            None if is_live => {
                let task = self.core.payload(id);
                recorder.write(&json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": row_of(task), "args": {"name": task.name()}}));
            }
            None => {}
        }
        if is_live {
            recorder.open.insert(id, Span { row: row_of(self.core.payload(id)), name, category, start: now });
        }
    }
}

/// A request that ends inside `trace()` still leaves a file that opens.
impl Drop for Recorder {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

pub fn record(runtime: &Runtime, path: &Path, body: &Callable) -> Result<Value> {
    let failed = |error| errors::system(&format!("write the trace to {}", path.display()), &error);
    if runtime.state().trace.is_some() {
        return Err(errors::misuse("A trace is already being written. Write one at a time"));
    }
    let recorder = Recorder::create(path).map_err(failed)?;
    runtime.state().trace = Some(recorder);
    runtime.state().begin_span(runtime.current.get(), clock::now());
    let result = body.call(&[]);
    let written = runtime.state().trace.take().map_or(Ok(()), |mut recorder| recorder.finish());
    unwind::finally(result, || written.map_err(failed))
}
