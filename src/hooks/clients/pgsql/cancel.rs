//! PostgreSQL goes on with a query whose client has gone, so it is asked to stop, over a connection of its own.

use std::{
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    time::{Duration, Instant},
};

use super::ffi::CancelRequest;
use crate::{
    reactor::{descriptor::explain, threads::Pool},
    zend::error,
};

static SENDERS: Pool = Pool::new(32);
static UNSENT: AtomicUsize = AtomicUsize::new(0);

pub fn send(request: CancelRequest) {
    UNSENT.fetch_add(1, SeqCst);
    let job = move || {
        request.send();
        let _ = UNSENT.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
    };
    if let Err(cause) = SENDERS.run(job) {
        UNSENT.fetch_sub(1, SeqCst);
        error::log(&format!("could not tell PostgreSQL to stop a query: {}", explain(&cause)));
    }
}

/// Gives the requests a moment to get out before the process may end.
pub fn await_unsent() {
    let start = (UNSENT.load(SeqCst) > 0).then(Instant::now);
    while start.is_some_and(|start| start.elapsed() < Duration::from_millis(250)) && UNSENT.load(SeqCst) > 0 {
        std::thread::sleep(Duration::from_micros(200));
    }
    UNSENT.store(0, SeqCst);
}
