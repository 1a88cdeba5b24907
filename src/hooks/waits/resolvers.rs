//! libcurl's resolver threads, which it waits for when a transfer or a handle ends, however slow the lookup.
//!
//! So such a thread hands the lookup to our pool, and gives up on it as soon as somebody waits for it to end.
//! libcurl joins one thread for each transfer. From 8.20 it waits on a condition for a pool of them instead.

use std::{
    cell::Cell,
    ffi::{c_char, c_int},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    time::{Duration, SystemTime},
};

use libc::{addrinfo, pthread_cond_t, pthread_mutex_t, pthread_t};

use super::names::{Addresses, address_lookup};
use crate::{
    hooks::{
        imports::{self, Hook},
        waiter::Waiter,
    },
    reactor::{
        clock::MILLISECOND,
        descriptor::{self, READABLE},
        threads::{LOOKUPS, Pending},
    },
    runtime::Runtime,
    zend::frames,
};

static ARE_ABANDONABLE: AtomicBool = AtomicBool::new(false);
/// A thread, or the lock of a pool of threads. Whoever waits sets it again and again, as other PHP threads may too.
static ABANDONED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// A pool's thread releases the pool's lock just before each lookup, and so tells which pool it is in.
    static LAST_UNLOCKED: Cell<usize> = const { Cell::new(usize::MAX) };
}

pub fn all() -> Vec<Hook> {
    vec![getaddrinfo::hook(), pthread_join::hook(), pthread_mutex_unlock::hook(), pthread_cond_wait::hook()]
}

/// Until a task has used curl, its threads are left as they are.
#[inline]
pub fn allow_abandoning_resolvers() {
    ARE_ABANDONABLE.store(true, SeqCst);
}

fn await_unless_abandoned(pending: &Pending<Addresses>) -> Option<Addresses> {
    // SAFETY: has no requirements.
    let own_names = [unsafe { libc::pthread_self() } as usize, LAST_UNLOCKED.get()];
    while !own_names.contains(&ABANDONED.load(SeqCst)) {
        if descriptor::block(&mut [descriptor::request(pending.descriptor(), READABLE)], Some(3 * MILLISECOND)).ok()? {
            return pending.take();
        }
    }
    None
}

/// Only a call that moves transfers on can still want a thread's answer.
fn is_discarding() -> bool {
    Runtime::on_this_thread().is_some() && !frames::is_innermost(&["curl_exec", "curl_multi_exec"])
}

hooks! {
    fn getaddrinfo(host: *const c_char, service: *const c_char, hints: *const addrinfo, out: *mut *mut addrinfo) -> c_int {
        if ARE_ABANDONABLE.load(SeqCst) && !hints.is_null() && !imports::is_inside_neighbour() {
            let job = || {
                let look_up = address_lookup(NEXT.load(Relaxed), (host, service, hints));
                move || look_up(0)
            };
            let found = match Runtime::on_this_thread() {
                Some(_) => Waiter::with(|waiter| waiter.offload(job()).ok()),
                None => Pending::start(&LOOKUPS, job()).ok().map(|pending| await_unless_abandoned(&pending)),
            };
            if let Some(found) = found {
                return found.map_or(libc::EAI_FAIL, |found| found.hand_over(out));
            }
        }
        next(host, service, hints, out)
    }

    fn pthread_join(thread: pthread_t, result: *mut *mut c_void) -> c_int {
        let attempt = || Some(libc::pthread_tryjoin_np(thread, result)).filter(|&status| status != libc::EBUSY);
        if !is_discarding() {
            match Waiter::with(|waiter| waiter.retry(attempt)) {
                None => return next(thread, result),
                Some(Ok(status)) => return status,
                Some(Err(_)) => (),
            }
        }
        loop {
            if let Some(status) = attempt() {
                ABANDONED.store(0, SeqCst);
                return status;
            }
            ABANDONED.store(thread as usize, SeqCst);
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    fn pthread_mutex_unlock(mutex: *mut pthread_mutex_t) -> c_int {
        LAST_UNLOCKED.set(mutex.addr());
        next(mutex)
    }

    /// On PHP's thread, libcurl does this only to destroy a pool. Its loop copes with an early return.
    fn pthread_cond_wait(condition: *mut pthread_cond_t, mutex: *mut pthread_mutex_t) -> c_int {
        if Runtime::on_this_thread().is_none() {
            return next(condition, mutex);
        }
        let end = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + Duration::from_millis(5);
        let end = libc::timespec { tv_sec: end.as_secs() as _, tv_nsec: end.subsec_nanos().into() };
        ABANDONED.store(mutex.addr(), SeqCst);
        let status = libc::pthread_cond_timedwait(condition, mutex, &raw const end);
        ABANDONED.store(0, SeqCst);
        if status == libc::ETIMEDOUT { 0 } else { status }
    }
}
