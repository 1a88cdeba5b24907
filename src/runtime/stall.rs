//! `fiber_scheduler.stall_ms`: a thread notices that one task has held the loop, and has the VM say where.

use std::{
    ffi::CStr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
    thread::JoinHandle,
    time::{Duration, Instant},
};

use super::Runtime;
use crate::{
    reactor::{descriptor::explain, threads},
    zend::{error, frames::Site, parking::Obstacle, request},
};

pub const STALL_SETTING: &CStr = c"fiber_scheduler.stall_ms";

#[derive(Default)]
struct Pulse {
    /// Changes at every wait, and is odd while a task runs.
    beat: AtomicU64,
    /// The beat that went on for too long.
    stalled: AtomicU64,
}

/// Reports each stall once. Its thread runs until this is dropped.
pub(super) struct Watchdog {
    pulse: Arc<Pulse>,
    limit_ms: u64,
    /// What last kept a call from parking, and at which beat.
    obstacle: Option<(u64, Obstacle)>,
    thread: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Watchdog {
    #[expect(unsafe_code)]
    pub fn start() -> Option<Self> {
        let limit_ms = u64::try_from(request::int_setting(STALL_SETTING)).ok().filter(|&limit| limit > 0)?;
        let (pulse, (stop, stopped)) = (Arc::<Pulse>::default(), mpsc::channel());
        // SAFETY: the watchdog goes with the request's runtime, and dropping it joins the thread.
        let vm = unsafe { request::Interrupter::new() };
        let (watched, limit) = (pulse.clone(), Duration::from_millis(limit_ms));
        let thread = threads::spawn(move || {
            let (mut last, mut since) = (0, Instant::now());
            while stopped.recv_timeout(limit / 8) == Err(RecvTimeoutError::Timeout) {
                let beat = watched.beat.load(Relaxed);
                if beat != last {
                    (last, since) = (beat, Instant::now());
                } else if beat % 2 == 1 && since.elapsed() >= limit && watched.stalled.fetch_max(beat, Relaxed) < beat {
                    vm.interrupt();
                }
            }
        });
        let thread =
            thread.inspect_err(|cause| error::log(&format!("stall_ms has no effect: {}", explain(cause)))).ok()?;
        Some(Self { pulse, limit_ms, obstacle: None, thread: Some((stop, thread)) })
    }

    pub fn blame(&mut self, obstacle: Obstacle) {
        self.obstacle = Some((self.pulse.beat.load(Relaxed), obstacle));
    }

    pub fn beat(&self, is_task: bool) {
        let beat = self.pulse.beat.load(Relaxed);
        self.pulse.beat.store((beat | 1) + 1 + u64::from(is_task), Relaxed);
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// Runs on every VM interrupt.
pub fn report_stall() {
    let Some(runtime) = Runtime::existing() else { return };
    let state = runtime.state();
    let Some(Watchdog { pulse, limit_ms, obstacle, .. }) = &state.watchdog else { return };
    let beat = pulse.beat.load(Relaxed);
    // Marking it as one later reports each stall once.
    if beat % 2 == 1 && pulse.stalled.compare_exchange(beat, beat + 1, Relaxed, Relaxed).is_ok() {
        let cause = obstacle.as_ref().filter(|(at, _)| *at == beat);
        let cause = cause.map(|(_, it)| format!(". A call blocked there, because it is not safe to park beneath {it}"));
        let message = format!(
            "{} has held the loop for over {limit_ms} ms, at {}{}",
            state.describe_task(runtime.current.get()),
            Site::interrupted(),
            cause.unwrap_or_default()
        );
        drop(state);
        error::log(&message);
    }
}
