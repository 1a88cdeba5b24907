//! Bounded pools of threads for calls that can only block. Each kind of job has its own, so none starves another.

use std::{
    collections::VecDeque,
    io, mem,
    os::fd::{AsRawFd, OwnedFd, RawFd},
    ptr,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak},
    thread::{self, JoinHandle},
    time::Duration,
};

use rustix::event::{EventfdFlags, eventfd};

use super::fork;

pub static LOOKUPS: Pool = Pool::new(32);
/// Waits for children that were told to end.
pub static REAPERS: Pool = Pool::new(8);

const IDLE_LIFE: Duration = Duration::from_secs(5);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a thread that takes no signals, which are all meant for PHP.
pub fn spawn(body: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    // SAFETY: both sets are written before they are read. The new thread inherits the mask.
    unsafe {
        let (mut all, mut before): (libc::sigset_t, libc::sigset_t) = mem::zeroed();
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut before);
        let thread = thread::Builder::new().name("fiber_scheduler".into()).spawn(body);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, ptr::null_mut());
        thread
    }
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    threads: usize,
    idle: usize,
}

#[derive(Default)]
struct Threads {
    queue: Mutex<Queue>,
    has_job: Condvar,
}

impl Threads {
    fn work(&self) {
        let mut queue = lock(&self.queue);
        loop {
            queue.idle += 1;
            let waited = self.has_job.wait_timeout_while(queue, IDLE_LIFE, |queue| queue.jobs.is_empty());
            queue = waited.unwrap_or_else(PoisonError::into_inner).0;
            queue.idle -= 1;
            let Some(job) = queue.jobs.pop_front() else { break };
            drop(queue);
            job();
            queue = lock(&self.queue);
        }
        queue.threads -= 1;
    }
}

/// Runs jobs in order, on at most a fixed number of threads, which end when they have been idle for a while.
pub struct Pool {
    most_threads: usize,
    /// With the count of forks when they were started.
    threads: Mutex<Option<(u32, &'static Threads)>>,
}

impl Pool {
    pub const fn new(most_threads: usize) -> Self {
        Self { most_threads, threads: Mutex::new(None) }
    }

    /// A forked child has none of the threads, and their lock may be held for ever, so it starts anew.
    fn threads(&self) -> &'static Threads {
        let mut threads = lock(&self.threads);
        threads.take_if(|(forks, _)| *forks != fork::generation());
        threads.get_or_insert_with(|| (fork::generation(), Box::leak(Box::default()))).1
    }

    /// Fails only when there is no thread and none can be started.
    pub fn run(&self, job: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let threads = self.threads();
        let mut queue = lock(&threads.queue);
        if queue.jobs.len() >= queue.idle && queue.threads < self.most_threads {
            match spawn(|| threads.work()) {
                Ok(_) => queue.threads += 1,
                Err(error) if queue.threads == 0 => return Err(error),
                Err(_) => {}
            }
        }
        queue.jobs.push_back(Box::new(job));
        threads.has_job.notify_one();
        Ok(())
    }
}

/// A job's result, and a descriptor that becomes readable with it. A job that nobody waits for any more is skipped.
pub struct Pending<T> {
    result: Mutex<Option<T>>,
    done: OwnedFd,
}

impl<T: Send + 'static> Pending<T> {
    /// For a job that runs on a thread of the caller's own.
    pub fn new() -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self { result: Mutex::new(None), done: eventfd(0, EventfdFlags::CLOEXEC)? }))
    }

    pub fn finish(&self, result: Option<T>) {
        *lock(&self.result) = result;
        let _ = rustix::io::write(&self.done, &1_u64.to_ne_bytes());
    }

    pub fn start(pool: &Pool, job: impl FnOnce() -> T + Send + 'static) -> io::Result<Arc<Self>> {
        let pending = Self::new()?;
        let waiter: Weak<Self> = Arc::downgrade(&pending);
        pool.run(move || {
            let result = (waiter.strong_count() > 0).then(job);
            if let Some(pending) = waiter.upgrade() {
                pending.finish(result);
            }
        })?;
        Ok(pending)
    }

    pub fn descriptor(&self) -> RawFd {
        self.done.as_raw_fd()
    }

    pub fn take(&self) -> Option<T> {
        lock(&self.result).take()
    }
}
