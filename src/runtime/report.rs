//! Describing tasks for people: dumps, deadlock reports and counts.

use std::fmt::Write;

use super::{Runtime, State};
use crate::{
    reactor::{
        clock::{self, SECOND},
        descriptor,
    },
    sched::{self, Clock, Reason, TaskId},
    zend::frames,
};

/// A deadlock among a million tasks should not make a message of a hundred megabytes.
const MOST_NAMED: usize = 1000;

/// Users' text, which cannot forge a line.
pub(super) fn quoted(text: &str) -> String {
    let escaped: String =
        text.chars().flat_map(|c| if c.is_control() { c.escape_default().collect() } else { vec![c] }).collect();
    format!("\"{escaped}\"")
}

/// What a wait is for, with nothing that could be private.
pub(super) fn kind_of_wait(reason: Reason) -> &'static str {
    match reason {
        Reason::Yield => "its turn to run",
        Reason::Sleep => "sleep",
        Reason::Task(_) => "a task",
        Reason::Run(_) => "the tasks of run()",
        Reason::Children(_) => "its children",
        Reason::Send(_) => "send on Channel",
        Reason::Receive(_) => "receive on Channel",
        Reason::Select => "Channel::select",
        Reason::Deferred(_) => "Deferred",
        Reason::Semaphore(_) => "Semaphore",
        Reason::Pool(_) => "Pool",
        Reason::Turn(_) => "its turn on a connection",
        Reason::Autoload => "another task's autoloader",
        Reason::Lock(_) => "a service that another task is using",
        Reason::Claim(_) => "an include, an initializer or a call to end",
        Reason::Readable(_) => "readable",
        Reason::Writable(_) => "writable",
        Reason::Descriptors => "descriptors",
        Reason::Signal => "a signal",
        Reason::Lookup => "a name lookup",
    }
}

pub fn task(runtime: &Runtime, id: TaskId) -> String {
    runtime.state().describe_task(id)
}

impl State {
    pub(super) fn describe_task(&self, id: TaskId) -> String {
        match self.core.payload(id) {
            task if task.serial == 0 => "the main script".into(),
            task => format!("task {} (spawned at {})", quoted(&task.name()), task.site),
        }
    }

    fn describe_wait(&self, id: TaskId) -> Option<String> {
        let (reason, deadline) = self.core.waiting_for(id)?;
        let (kind, name) = (kind_of_wait(reason), |id| quoted(&self.core.payload(id).name()));
        let what = match reason {
            Reason::Task(other) if self.core.state(other).is_some() => format!("task {}", name(other)),
            Reason::Claim(other) if self.core.state(other).is_some() => format!("{kind} in task {}", name(other)),
            Reason::Send(object)
            | Reason::Receive(object)
            | Reason::Deferred(object)
            | Reason::Semaphore(object)
            | Reason::Pool(object) => {
                format!("{kind} #{object}")
            }
            Reason::Readable(fd) | Reason::Writable(fd) => format!("{kind} {}", descriptor::describe(fd)),
            Reason::Turn(connection)
                if let Some(&holder) = self.connections.turns.blockers(&self.core, id, connection).first() =>
            {
                format!("{kind} held by {}", name(holder))
            }
            Reason::Lock(object) if let Some(holder) = self.core.lock_holder(object) => {
                format!("object #{object}, which task {} is using", name(holder))
            }
            Reason::Sleep if deadline.is_none() => "sleep without end".into(),
            _ => kind.into(),
        };
        let now =
            |deadline| if Clock::of(deadline) == Clock::Virtual { self.virtual_clock.now() } else { clock::now() };
        let left = deadline.map(|deadline| deadline.saturating_sub(now(deadline)) as f64 / SECOND as f64);
        Some(left.map_or(what.clone(), |left| format!("{what}, timer in {left:.3} s")))
    }

    fn tasks_by_age(&self) -> Vec<TaskId> {
        let mut tasks: Vec<_> = self.core.ids().filter(|&id| !self.core.payload(id).is_parents).collect();
        tasks.sort_by_key(|&id| self.core.payload(id).serial);
        tasks
    }
}

pub(super) fn describe_deadlock(runtime: &Runtime) -> String {
    let state = runtime.state();
    let mut stuck = state.tasks_by_age().into_iter().filter_map(|id| Some((id, state.describe_wait(id)?)));
    let mut message = String::from("Deadlock: nothing can end these waits.");
    for (id, wait) in stuck.by_ref().take(MOST_NAMED) {
        let _ = write!(message, "\n- {} waits for {wait}", state.describe_task(id));
    }
    if let more @ 1.. = stuck.count() {
        let _ = write!(message, "\n- and {more} more");
    }
    message
}

pub fn dump(runtime: &Runtime) -> String {
    let (state, mut text) = (runtime.state(), String::new());
    for id in state.tasks_by_age().into_iter().filter(|&id| id != runtime.driver.get()) {
        let status = match state.core.state(id) {
            Some(sched::State::Running) => "Running".into(),
            Some(sched::State::Ready) => "Ready".into(),
            _ => state.describe_wait(id).map_or("Stopped".into(), |wait| format!("Waiting for {wait}")),
        };
        let _ = writeln!(text, "{}: {status}", state.describe_task(id));
        let stack = match &state.core.payload(id).context {
            Some(context) => context.backtrace(),
            None if id == runtime.current.get() => frames::describe_running(),
            None => Vec::new(),
        };
        stack.iter().enumerate().for_each(|(depth, call)| _ = writeln!(text, "  #{depth} {call}"));
    }
    state.blocks.describe(&mut text);
    state.connections.waits.describe(&mut text);
    text
}

pub fn stats(runtime: &Runtime) -> impl Iterator<Item = (&'static str, usize)> {
    let state = runtime.state();
    [
        ("tasks", state.core.task_count() - 1),
        (
            "ready",
            state.core.ready_count() - usize::from(state.core.state(runtime.driver.get()) == Some(sched::State::Ready)),
        ),
        ("timers", state.core.timer_count()),
        ("descriptors", state.reactor.descriptor_count(&state.core)),
        ("stacks", state.workers.count()),
        ("idle_stacks", state.workers.idle_count()),
        ("spawned", state.counts.spawned as usize),
        ("switches", state.counts.switches as usize),
        ("polls", state.counts.polls as usize),
    ]
    .into_iter()
    .chain(state.connections.waits.stats())
}
