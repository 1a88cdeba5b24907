//! The stacks that tasks run on: making them, reusing them and giving them back.

use super::{
    Runtime, conclusion,
    ending::{self, Cause},
    handle::Outcome,
    isolation, observers, settings,
};
use crate::{
    reactor::memory,
    sched::TaskId,
    zend::{
        Result, Thrown, Value,
        class::Entry,
        error,
        fiber::{BrokenWorker, Context, IdleWorker, Work, Worker},
        unwind,
    },
};

/// How many idle stacks are kept at first. Bursts that come again raise it, by up to [`CROWD`].
const MOST_IDLE: usize = 256;
/// From this many stacks on, mappings are worth saving.
const CROWD: usize = 2048;

/// Owns every stack that has no task.
#[derive(Default)]
pub(super) struct Workers {
    idle: Vec<IdleWorker>,
    broken: Vec<BrokenWorker>,
    count: usize,
    freed: usize,
    /// How many of the freed had to be made again.
    missed: usize,
    /// Whether the kernel has refused to merge their mappings.
    cannot_merge: bool,
    /// How many stacks fit, which is worked out in a crowd.
    ceiling: Option<usize>,
}

impl Workers {
    #[inline]
    pub fn take_idle(&mut self) -> Option<Context> {
        self.idle.pop().map(IdleWorker::into_context)
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn idle_count(&self) -> usize {
        self.idle.len()
    }

    /// In a crowd nothing is freed, because every hole would split a merged mapping in two.
    #[inline]
    fn has_surplus(&self) -> bool {
        self.idle.len() >= MOST_IDLE + self.missed && (self.count - self.idle.len() <= CROWD || self.cannot_merge)
    }

    /// In order of address, so that holes grow and do not multiply.
    #[cold]
    fn take_surplus(&mut self) -> Vec<IdleWorker> {
        let mut surplus: Vec<_> = self.idle.drain(..self.idle.len() - MOST_IDLE / 2 - self.missed).collect();
        surplus.sort_by_cached_key(IdleWorker::address);
        self.idle.shrink_to(MOST_IDLE + self.missed);
        self.count -= surplus.len();
        self.freed += surplus.len();
        surplus
    }

    /// The first stack in each stretch of addresses keeps its guard page, which bounds the size of a mapping.
    fn merge_mapping(&mut self, worker: &IdleWorker) {
        let (span, stretch) = (IdleWorker::span(), memory::largest_mapping());
        if worker.address() % stretch >= span && !worker.merge_mapping() {
            (self.cannot_merge, self.ceiling) = (true, Some(guards_that_fit()));
        }
        self.ceiling.get_or_insert_with(|| guards_that_fit().saturating_sub(CROWD) * (stretch / span).max(1));
    }

    pub fn take_all(&mut self) -> (Vec<IdleWorker>, Vec<BrokenWorker>) {
        self.idle.sort_by_cached_key(IdleWorker::address);
        self.count -= self.idle.len() + self.broken.len();
        (std::mem::take(&mut self.idle), std::mem::take(&mut self.broken))
    }
}

/// Each guard page takes two mappings. An eighth is left for PHP's allocator, whose failure cannot be caught.
fn guards_that_fit() -> usize {
    memory::most_mappings() * 7 / 16
}

/// Stacks must not take the last of the address space either. That is checked at every eighth.
fn leaves_room_for_php(stacks: usize) -> bool {
    stacks % 8 != 7 || memory::has_room_for(64 << 20)
}

impl Work for Runtime {
    #[expect(unsafe_code)]
    #[inline(never)]
    fn run(worker: &Worker) -> Thrown {
        let runtime = Self::get();
        loop {
            if let Err(bailout) = run_task(runtime, worker) {
                return bailout;
            }
            let mut state = runtime.state();
            let next = if state.ending.is_in_progress() { runtime.driver.get() } else { runtime.pick(&mut state) };
            if state.core.payload(next).context.is_none() {
                runtime.make_current(&mut state, next);
                continue;
            }
            if state.workers.has_surplus() {
                let surplus = state.workers.take_surplus();
                drop(state);
                drop(surplus);
                state = runtime.state();
            }
            // SAFETY: the task has ended, and this worker joins the idle only after the next context is chosen.
            unsafe {
                worker.retire(move |idle| {
                    let context = runtime.hand_over(&mut state, next);
                    state.workers.idle.push(idle);
                    context
                });
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn bailed_out(worker: BrokenWorker) -> Context {
        let runtime = Self::get();
        observers::end_running(runtime);
        unwind::take_bailout();
        crate::zend::engine_state::abandon_calls();
        runtime.gate.set(0);
        ending::stop_all(runtime, Cause::Bailout, &[runtime.driver.get()]);
        let mut state = runtime.state();
        state.workers.broken.push(worker);
        runtime.hand_over(&mut state, runtime.driver.get())
    }
}

impl super::Job {
    #[inline(always)]
    fn run(self, worker: &Worker) -> Result<Value> {
        match self {
            Self::Call(callable) => worker.call(callable),
            Self::Native(mut body) => body(),
        }
    }
}

/// Makes a stack for `task`. If that fails, so does the task, and the result is false.
pub(super) fn supply_stack(runtime: &Runtime, task: TaskId) -> Result<bool> {
    let (count, ceiling) = {
        let workers = &runtime.state().workers;
        (workers.count, workers.ceiling)
    };
    let cause = if ceiling.is_some_and(|ceiling| count >= ceiling) || !leaves_room_for_php(count) {
        None
    } else {
        match unwind::attempt(IdleWorker::new::<Runtime>())? {
            Ok(worker) => {
                let workers = &mut runtime.state().workers;
                if count >= CROWD && !workers.cannot_merge {
                    workers.merge_mapping(&worker);
                }
                workers.count += 1;
                workers.missed = (workers.missed + 1).min(workers.freed).min(CROWD);
                workers.idle.push(worker);
                return Ok(true);
            }
            Err(cause) => Some(cause),
        }
    };
    let message = format!(
        "Cannot start a task: there is no room for a stack beside the {count} in use. Run fewer tasks at once, raise \
         vm.max_map_count or the address space limit (ulimit -v), or lower fiber.stack_size"
    );
    let failure = error::caused_by(error::create(Entry::runtime_exception(), &message), cause.into());
    conclusion::conclude(runtime, task, Outcome::Failed(failure), None).map(|()| false)
}

/// Runs the current task to its end on this worker.
#[inline(always)]
fn run_task(runtime: &Runtime, worker: &Worker) -> Result<()> {
    let id = runtime.current.get();
    if observers::is_in_use() {
        observers::start(runtime, id)?;
    }
    let (job, last_results, is_cancelled) = runtime.with_core(|core| {
        let task = core.payload_mut(id);
        (task.job.take(), task.last_results.take(), core.is_cancelled(id))
    });
    if last_results.is_some() {
        runtime.baseline.set_last_results(last_results);
    }
    let job = job.expect("a task starts once");
    runtime.baseline.start_task();
    isolation::arrive(runtime);
    settings::start(runtime);
    let result = if is_cancelled {
        runtime.begin_grace(id);
        drop(job);
        Ok(None)
    } else {
        job.run(worker).map(Some)
    };
    if matches!(&result, Ok(Some(value)) if conclusion::conclude_unseen(runtime, id, value, worker)) {
        return Ok(());
    }
    let outcome = conclusion::outcome_of(runtime, id, result)?;
    conclusion::conclude(runtime, id, outcome, Some(worker))
}
