//! Waits that hold up the whole process, and the one decision of when a hooked call must wait so.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::{
    Interest, Runtime, atomic, errors,
    patience::{self, Patience},
    supervisors, time,
};
use crate::{
    reactor::{
        clock::{self, SECOND},
        descriptor,
    },
    sched::{Nanos, Wake},
    zend::{
        Result,
        frames::Site,
        parking::{self, Obstacle},
    },
};

/// What a hooked call does when it has to wait.
pub enum WaitMode {
    Park,
    /// Holds up every task, until it is over or a deadline cuts it.
    Block(Obstacle),
    /// PHP forbids a switch, and the code may not even be the task's own.
    PassThrough,
}

/// It walks the stack, so ask only when a call is about to wait.
#[inline(always)]
pub fn wait_mode(runtime: &Runtime) -> WaitMode {
    if runtime.handles_waits() {
        if let Some(obstacle) = obstacle(runtime) { WaitMode::Block(obstacle) } else { WaitMode::Park }
    } else {
        WaitMode::PassThrough
    }
}

/// What keeps the running call from parking, among the calls beneath it.
#[inline]
pub(super) fn obstacle(runtime: &Runtime) -> Option<Obstacle> {
    atomic::blocking_region(runtime).or_else(parking::obstacle)
}

/// Runs a wait that PHP code did not ask for. It parks only if all that lies beneath is safe across a switch.
#[inline(always)]
pub fn unasked<T>(runtime: &Runtime, wait: impl FnOnce() -> T) -> T {
    match wait_mode(runtime) {
        WaitMode::Block(obstacle) => {
            record(runtime, obstacle);
            let output = runtime.pinned(wait);
            runtime.state().blocks.patience.end();
            output
        }
        WaitMode::Park | WaitMode::PassThrough => wait(),
    }
}

struct Blocks {
    count: u64,
    /// Of the latest.
    task: String,
    site: String,
}

/// The waits that blocked because of what lay beneath them, for reports.
#[derive(Default)]
pub(super) struct Log {
    by_obstacle: FxHashMap<String, Blocks>,
    patience: Patience,
}

#[cold]
fn record(runtime: &Runtime, obstacle: Obstacle) {
    let site = Site::here().to_string();
    let state = &mut *runtime.state();
    let task = state.describe_task(runtime.current_id());
    let count = state.blocks.by_obstacle.get(&obstacle.to_string()).map_or(0, |blocks| blocks.count) + 1;
    state.blocks.by_obstacle.insert(obstacle.to_string(), Blocks { count, task, site });
    state.blocks.patience.begin(state.counts.switches);
    state.watchdog.iter_mut().for_each(|watchdog| watchdog.blame(obstacle.clone()));
}

impl Log {
    pub fn describe(&self, text: &mut String) {
        let mut all: Vec<_> = self.by_obstacle.iter().collect();
        all.sort_by_key(|&(obstacle, _)| obstacle);
        for (obstacle, Blocks { count, task, site }) in all {
            let waits = if *count == 1 { "1 wait".into() } else { format!("{count} waits") };
            let _ = writeln!(text, "{waits} blocked every task beneath {obstacle}, last in {task} at {site}");
        }
    }
}

/// When the running task must look at its cancellation again: its own deadlines, and those of whoever waits for it.
/// Throws if that has come.
pub(super) fn obey_deadlines(runtime: &Runtime) -> Result<Option<Nanos>> {
    if !runtime.is_in_task() {
        return Ok(None);
    }
    let me = runtime.current_id();
    let inherited = supervisors::enforce_deadlines(runtime, me);
    if runtime.with_core(|core| core.cancellation_due(me)) {
        return Err(runtime.deliver_cancellation());
    }
    Ok(runtime.with_core(|core| core.next_frame_deadline(me)).into_iter().chain(inherited).min())
}

/// Fires the timers that came due during `span`, which went by in another task.
pub(super) fn catch_up(runtime: &Runtime, span: Nanos) {
    if time::is_simulated(runtime) {
        runtime.state().virtual_clock.advance(span);
    }
    runtime.state().fire_timers();
}

/// How much longer a call beneath an obstacle may keep other tasks from running. Throws once that is over.
fn patience_left(runtime: &Runtime, interests: &[Interest]) -> Result<Option<Nanos>> {
    let has_others = runtime.with_core(|core| core.task_count()) > 1 + usize::from(runtime.is_in_task());
    let applies = has_others && !runtime.is_lent() && !time::is_simulated(runtime);
    let Some(spent) = runtime.state().blocks.patience.spent(interests.is_empty()).filter(|_| applies) else {
        return Ok(None);
    };
    let is_query = !interests.is_empty() && runtime.connections().is_in_query();
    let limit = patience::limit(is_query && runtime.connections().is_another_in_transaction());
    if spent < limit {
        return Ok(Some(limit - spent));
    }
    let (task, obstacle) = (runtime.state().describe_task(runtime.current_id()), obstacle(runtime));
    Err(errors::misuse(&format!(
        "Cannot wait any longer: {task} has blocked every task for {} s beneath {}, and may be waiting for a lock that \
         one of them holds. Make the call before, or raise default_socket_timeout",
        limit / SECOND,
        obstacle.map(|obstacle| obstacle.to_string()).unwrap_or_default()
    )))
}

/// Waits for one of the descriptors or the deadline, with no switch. [`Wake::Retry`] means: look again.
#[cold]
pub(super) fn block(runtime: &Runtime, interests: &[Interest], deadline: Option<Nanos>) -> Result<Wake> {
    let loan_span = match runtime.connections().before_blocking(interests)? {
        Ok(span) => span,
        Err(wake) => return Ok(wake),
    };
    let alarm = obey_deadlines(runtime)?;
    let spans = deadline.into_iter().chain(alarm).map(|until| until.saturating_sub(runtime.now()));
    let span = spans.chain(loan_span).chain(patience_left(runtime, interests)?).min();
    let (start, is_simulated) = (clock::now(), time::is_simulated(runtime));
    let mut requests: Vec<_> = interests.iter().map(|it| descriptor::request(it.fd, it.events)).collect();
    // A select may repeat descriptors, and so have more entries than one call takes.
    requests.sort_unstable_by_key(|request| (request.fd, request.events));
    requests.dedup_by_key(|request| (request.fd, request.events));
    let is_instant = is_simulated && interests.is_empty();
    let is_ready = !is_instant && descriptor::block(&mut requests, span).map_err(errors::cannot_poll)?;
    if is_simulated {
        let passed = if is_instant { Nanos::MAX } else { clock::now() - start };
        runtime.state().virtual_clock.advance(span.map_or(0, |span| span.min(passed)));
    }
    match interests {
        [] => runtime.state().blocks.patience.count_sleep(clock::now() - start),
        _ => runtime.state().blocks.patience.count_wait(clock::now() - start, is_ready),
    }
    if is_ready {
        return Ok(Wake::Events(requests.iter().fold(0, |events, request| events | request.revents as u32)));
    }
    if alarm.is_some() {
        runtime.state().fire_timers();
    }
    obey_deadlines(runtime)?;
    Ok(if deadline.is_some_and(|deadline| deadline <= runtime.now()) { Wake::TimedOut } else { Wake::Retry })
}
