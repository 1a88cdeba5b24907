//! PostgreSQL goes on with a query whose client has gone, so it is asked to stop, over a connection of its own.
//!
//! libpq can only block for that. Each server has its own queue and threads, so one that hangs holds up no other.

use std::{
    cell::RefCell,
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::{Duration, Instant},
};

use rustc_hash::FxHashMap;

use super::request::CancelRequest;
use crate::{
    hooks::{query_cancel, waiter::Waiter},
    reactor::{
        descriptor::explain,
        fork,
        threads::{self, Pending},
    },
    sched::Reason,
    zend::{self, error, unwind},
};

const MOST_SERVERS: usize = 32;
const MOST_THREADS_PER_SERVER: usize = 8;
const MOST_QUEUED_PER_SERVER: usize = 1024;
/// For the connect, and again for the server's confirmation.
const PATIENCE: Duration = Duration::from_secs(2);
/// A request that has been queued for this long is dropped.
const SHELF_LIFE: Duration = Duration::from_secs(10);

struct Job {
    request: CancelRequest,
    queued_at: Instant,
    patience: Duration,
    /// Is told whether the server has confirmed.
    waiter: Weak<Pending<bool>>,
    _unsent: Arc<()>,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    threads: usize,
}

#[derive(Default)]
struct Server(Mutex<Queue>);

impl Server {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(self: &Arc<Self>, job: Job) -> Result<(), String> {
        let mut queue = self.queue();
        if queue.jobs.len() == MOST_QUEUED_PER_SERVER {
            return Err("the server has not answered the earlier requests".into());
        }
        if queue.threads < MOST_THREADS_PER_SERVER {
            let server = self.clone();
            match threads::spawn(move || server.send_all()) {
                Ok(_) => queue.threads += 1,
                Err(cause) if queue.threads == 0 => return Err(explain(&cause)),
                Err(_) => {}
            }
        }
        queue.jobs.push_back(job);
        Ok(())
    }

    fn send_all(&self) {
        let mut queue = self.queue();
        while let Some(job) = queue.jobs.pop_front() {
            drop(queue);
            let is_confirmed = job.queued_at.elapsed() < SHELF_LIFE && job.request.send(job.patience);
            job.waiter.upgrade().inspect(|waiter| waiter.finish(Some(is_confirmed)));
            drop(job);
            queue = self.queue();
        }
        queue.threads -= 1;
    }
}

#[derive(Default)]
struct Outbox {
    /// A forked child has none of the threads, and their locks may be held for ever.
    forks: u32,
    servers: FxHashMap<Vec<u8>, Arc<Server>>,
    /// Each job of this request holds a clone.
    unsent: Option<Arc<()>>,
}

thread_local! {
    static OUTBOX: RefCell<Outbox> = RefCell::default();
}

fn with_outbox<T>(change: impl FnOnce(&mut Outbox) -> T) -> T {
    OUTBOX.with_borrow_mut(|outbox| {
        if outbox.forks != fork::generation() {
            std::mem::forget(std::mem::replace(outbox, Outbox { forks: fork::generation(), ..Outbox::default() }));
        }
        change(outbox)
    })
}

/// For a connection that is being closed, so that it does not matter when the request arrives.
pub fn send(request: CancelRequest) {
    enqueue(request, Weak::new());
}

/// Parks until the server has confirmed, and says whether it has. The request outlasts a wait that is cut short.
pub fn send_and_wait(request: CancelRequest) -> zend::Result<bool> {
    let Ok(pending) = Pending::new() else {
        send(request);
        return Ok(false);
    };
    let wait = || Waiter::with(|waiter| waiter.wait_for_job(&pending, Reason::Readable(pending.descriptor())));
    let is_confirmed = enqueue(request, Arc::downgrade(&pending)) && wait() == Some(Ok(true));
    unwind::check().map(|()| is_confirmed)
}

fn enqueue(request: CancelRequest, waiter: Weak<Pending<bool>>) -> bool {
    let patience = PATIENCE.max(Duration::from_nanos(query_cancel::patience()));
    let queued = with_outbox(|Outbox { servers, unsent, .. }| {
        servers.retain(|_, server| server.queue().threads > 0);
        if servers.len() == MOST_SERVERS && !servers.contains_key(request.server()) {
            return Err("too many servers have not answered the earlier requests".into());
        }
        let server = servers.entry(request.server().into()).or_default();
        let _unsent = unsent.get_or_insert_default().clone();
        server.add(Job { request, queued_at: Instant::now(), patience, waiter, _unsent })
    });
    queued.inspect_err(|cause| error::log(&format!("could not tell PostgreSQL to stop a query: {cause}"))).is_ok()
}

/// Gives the requests a moment to get out before the process may end.
pub fn await_unsent() {
    let Some(unsent) = with_outbox(|outbox| outbox.unsent.take()) else { return };
    let start = Instant::now();
    while Arc::strong_count(&unsent) > 1 && start.elapsed() < Duration::from_millis(250) {
        std::thread::sleep(Duration::from_micros(200));
    }
}
