//! Parking a task from inside a libc call.
#![forbid(unsafe_code)]

mod cutting;
mod polling;

use std::os::fd::RawFd;

use rustix::io::Errno;

use super::{
    active_call::{self, ActiveCall, Footing},
    contexts, descriptors,
};
use crate::{
    reactor::{
        Identity,
        clock::{self, MILLISECOND},
        descriptor::{self, READABLE, WRITABLE},
        threads::{LOOKUPS, Pending},
    },
    runtime::{
        Interest, Runtime, atomic, blocking,
        budget::{self, Cost, Turns},
        errors, io,
    },
    sched::{ListId, Nanos, Reason, Wake},
    zend::{self, engine_state, error, request, stream::Stream, unwind},
};

pub type Result<T> = std::result::Result<T, Errno>;

/// A library that ignores this many errors gets a real end of file.
const MOST_IGNORED_FAILURES: u32 = 1000;
const BULK_BYTES: isize = 4096;
/// About thirty years.
const LONGEST_BLOCK: Nanos = 1_000_000_000 * clock::SECOND;

/// One libc call inside a gate. Once it has been cut short, nothing here waits again.
pub struct Waiter<'a> {
    runtime: &'static Runtime,
    call: &'a ActiveCall<'a>,
    /// Set aside, so that a signal handler's or a logger's I/O does not come here as well.
    gate: u64,
}

impl Drop for Waiter<'_> {
    #[inline]
    fn drop(&mut self) {
        self.runtime.gate.set(self.gate);
    }
}

impl Waiter<'_> {
    /// Runs `body`, or gives `None` where the libc call must be made as it is.
    #[inline(always)]
    pub fn with<T>(body: impl FnOnce(&Waiter) -> T) -> Option<T> {
        let runtime = Runtime::on_this_thread()?;
        active_call::with_innermost(
            runtime,
            #[inline(always)]
            |call| {
                let applies = call.abort.get().is_some()
                    || runtime.handles_waits()
                    || call.grace.get().is_some()
                    || runtime.is_lent()
                    || is_callback_cut_short();
                if applies && !request::is_logging() {
                    Some(body(&Waiter { runtime, call, gate: runtime.gate.take() }))
                } else {
                    None
                }
            },
        )
    }

    /// The short way for a transfer that cannot wait. Gives `None`, with nothing done, if it needs a waiter after all.
    #[inline(always)]
    pub fn transfer_at_once(
        runtime: &'static Runtime,
        (fd, is_peek, events): (RawFd, bool, u32),
        attempt: impl FnOnce() -> isize,
    ) -> Option<Result<isize>> {
        active_call::with_innermost(
            runtime,
            #[inline(always)]
            |call| {
                let waiter = Waiter { runtime, call, gate: runtime.gate.take() };
                let follows_send = call.just_sent_on.get() == Some(fd);
                let is_due = || is_charged(is_peek, events, follows_send) && budget::spend(runtime, Cost::SystemCall);
                if waiter.is_aborted() || is_due() || (is_peek && follows_send && !runtime.handles_waits()) {
                    return None;
                }
                if waiter.follows_send(fd, events == WRITABLE) && is_peek {
                    return Some(Err(Errno::AGAIN));
                }
                let count = attempt();
                if events == READABLE {
                    waiter.spend_on_bytes(&count);
                }
                Some(Ok(count))
            },
        )
    }

    #[inline]
    pub fn is_aborted(&self) -> bool {
        self.call.abort.get().is_some()
    }

    /// Records a transfer, and says whether the one before it sent on the same socket with no wait between.
    #[inline]
    pub fn follows_send(&self, fd: RawFd, is_send: bool) -> bool {
        self.call.just_sent_on.replace(is_send.then_some(fd)) == Some(fd)
    }

    /// Fails once the call has been cut short, except on the connection that was hung up, which tells for itself.
    #[inline]
    pub fn admit(&self, fd: RawFd) -> Result<()> {
        let Some(abort) = self.call.abort.get() else { return Ok(()) };
        abort.failures.update(|count| count + 1);
        if abort.failures.get() == MOST_IGNORED_FAILURES && !self.runtime.is_parents_task() {
            descriptors::hang_up(fd);
        }
        let is_same_file = !self.call.has_closed_descriptor.get();
        if abort.hung_up == Some(fd) && is_same_file { Ok(()) } else { Err(Errno::CANCELED) }
    }

    /// Runs one of the runtime's waits, which blocks if something beneath the call is not safe across a switch.
    #[inline(always)]
    fn park(&self, fd: Option<RawFd>, wait: impl FnOnce() -> zend::Result<Wake>) -> Result<Wake> {
        if self.call.grace.get().is_some() {
            return Err(self.give_up(fd));
        }
        self.interrupt_for(
            fd,
            #[inline(always)]
            move || blocking::unasked(self.runtime, wait),
        )
    }

    /// Runs something that may let other tasks run. If that throws, the call is cut short.
    #[inline(always)]
    fn interrupt_for(&self, fd: Option<RawFd>, wait: impl FnOnce() -> zend::Result<Wake>) -> Result<Wake> {
        if self.is_aborted() {
            return Err(Errno::CANCELED);
        }
        if self.call.grace.get().is_some() {
            return Ok(Wake::Retry);
        }
        if let Some(cancel) = self.call.cancel.get() {
            let mut wait = Some(wait);
            return self.wait_after_cancel(cancel, &mut || wait.take().map_or(Ok(Wake::Retry), |wait| wait()));
        }
        let has_thrown = unwind::check().is_err();
        match self.wait_on(fd, has_thrown, wait) {
            (Ok(wake), true) => Ok(wake),
            (Ok(_), false) => Err(self.abort(errors::closed("The descriptor was closed during this call"), None)),
            // A callback that was cancelled may have left a request half made.
            (Err(_), true) if !has_thrown && self.begin_cancel(fd) => Ok(Wake::Retry),
            (Err(thrown), is_same_file) => self.reprieve_or_abort(thrown, fd.filter(|_| is_same_file)),
        }
    }

    /// Runs a wait as one of this call's. Also says whether the descriptor still means the same file.
    #[inline(always)]
    fn wait_on(
        &self,
        fd: Option<RawFd>,
        has_thrown: bool,
        wait: impl FnOnce() -> zend::Result<Wake>,
    ) -> (zend::Result<Wake>, bool) {
        let streams = self.call.plan.blocking_streams;
        let mid_call =
            streams.iter().any(|it| non_blocking_descriptor(it).is_some()).then(|| show_as_blocking(streams));
        let identity = fd.map(descriptors::identity);
        self.call.parked_on.set(fd);
        self.call.just_sent_on.set(None);
        fd.inspect(|&fd| descriptors::set_parked_on(fd, true));
        let (runtime, turns) = (self.runtime, self.call.turns);
        let wait = std::convert::identity(
            #[inline(always)]
            move || {
                contexts::around_wait(
                    runtime,
                    #[inline(always)]
                    move || runtime.connections().wait_in_call(turns, wait),
                )
            },
        );
        let footing = if self.call.locks.get() == 0 { self.call.plan.footing } else { Footing::Blocks };
        match footing {
            Footing::Parks => {}
            Footing::HasGlobals => engine_state::insist_on_saving(),
            Footing::Blocks => atomic::block_running_call(self.runtime, true),
        }
        let wake = if has_thrown { wait_after_throw(wait) } else { wait() };
        if matches!(footing, Footing::Blocks) {
            atomic::block_running_call(self.runtime, false);
        }
        self.call.parked_on.set(None);
        fd.inspect(|&fd| descriptors::set_parked_on(fd, false));
        if let Some(mid_call) = mid_call {
            go_on_without_blocking(mid_call);
        }
        (wake, fd.map(descriptors::identity) == identity)
    }

    pub fn sleep(&self, span: Option<Nanos>) -> Result<()> {
        // Only a sleep with an end can block.
        let span = || span.or_else(|| self.runtime.must_block().then_some(LONGEST_BLOCK));
        self.park(None, || self.runtime.sleep(span()).map(|()| Wake::TimedOut)).map(drop)
    }

    /// Holds up every task, for a library that has a lock which they might need.
    pub fn sleep_in_place(&self, span: Nanos) -> Result<()> {
        let sleep = || self.runtime.pinned(|| self.runtime.sleep(Some(span)));
        self.park(None, || sleep().map(|()| Wake::TimedOut)).map(drop)
    }

    /// For a library that computes for long. It lets no other task run.
    pub fn obey_deadlines(&self) -> Result<()> {
        self.interrupt_for(None, || budget::obey_deadlines(self.runtime).map(|()| Wake::Retry)).map(drop)
    }

    /// For what no descriptor reports. The pauses grow with the wait, so they add about 3% to it.
    pub fn retry<T>(&self, attempt: impl FnMut() -> Option<T>) -> Result<T> {
        self.retry_when_woken(&[], || Ok(true), attempt)
    }

    /// Like [`Waiter::retry`], and also tries when a list is woken. Unless it `should_poll`, it tries only then.
    pub fn retry_when_woken<T>(
        &self,
        lists: &[(ListId, u32)],
        should_poll: impl Fn() -> zend::Result<bool>,
        mut attempt: impl FnMut() -> Option<T>,
    ) -> Result<T> {
        let start = clock::now();
        loop {
            self.admit(-1)?;
            if let Some(output) = attempt() {
                return Ok(output);
            }
            let pause = ((clock::now() - start) / 32).clamp(MILLISECOND / 5, 50 * MILLISECOND);
            self.park(None, || {
                let deadline = self.runtime.deadline(should_poll()?.then_some(pause));
                io::wait_descriptors(self.runtime, Reason::Descriptors, &[], deadline, lists)
            })?;
        }
    }

    /// Call before a transfer that could have waited, so that a source which is always ready starves nobody.
    #[inline]
    pub fn spend(&self, fd: RawFd, events: u32, may_wait: impl FnOnce() -> bool) -> Result<()> {
        if !budget::spend(self.runtime, Cost::SystemCall) || self.is_aborted() || !may_wait() {
            return Ok(());
        }
        // Writes so rarely wait that code counts on it, as when it logs between a query and its result.
        self.give_way(Some(fd), if events == READABLE { Turns::Release } else { Turns::Keep })
    }

    /// Call after a read. The next one gives way if this has used up the budget.
    #[inline]
    pub fn spend_on_bytes(&self, &count: &isize) {
        if count >= BULK_BYTES {
            budget::spend(self.runtime, Cost::Bulk);
        }
    }

    /// Like [`Waiter::spend`] inside OpenSSL, where no other task may run. Failing with `EAGAIN` sends the caller to `poll()`.
    #[inline]
    pub fn spend_encrypted(&self) -> Result<()> {
        self.call.encrypted_transfers.update(|count| count.wrapping_add(1));
        // A user's stream may not be blocking, and then must get somewhere first. A client's always is.
        let may_refuse = self.call.encrypted_transfers.get() % 16 == u32::from(self.call.plan.subject.is_some());
        if budget::spend(self.runtime, Cost::Call) && may_refuse { Err(Errno::AGAIN) } else { Ok(()) }
    }

    #[cold]
    pub fn give_way(&self, fd: Option<RawFd>, turns: Turns) -> Result<()> {
        self.interrupt_for(fd, || budget::give_way(self.runtime, turns).map(|()| Wake::Retry)).map(drop)
    }

    /// Runs a name lookup on the pool of threads.
    pub fn offload<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        self.admit(-1)?;
        let pending = Pending::start(&LOOKUPS, job)
            .map_err(|cause| self.abort(errors::system("look up a name", &cause), None))?;
        self.wait_for_job(&pending, Reason::Lookup)
    }

    pub fn wait_for_job<T: Send + 'static>(&self, pending: &Pending<T>, reason: Reason) -> Result<T> {
        let done = [Interest { fd: pending.descriptor(), identity: Identity::Unknown, events: READABLE }];
        let result = loop {
            if let Some(output) = pending.take() {
                break Ok(output);
            }
            if let Err(error) = self.park(None, || io::wait_descriptors(self.runtime, reason, &done, None, &[])) {
                break Err(error);
            }
        };
        io::forget_descriptor(self.runtime, pending.descriptor());
        result
    }
}

/// Whether a callback of the gated call was cancelled or is exiting. Some clients go on regardless.
#[inline(never)]
pub fn is_callback_cut_short() -> bool {
    unwind::take_exception().is_some_and(|pending| {
        let is_cancellation = errors::is_cancellation(&pending);
        error::throw(pending);
        is_cancellation || unwind::is_exiting()
    })
}

/// After an ordinary error a client may still have to read the rest of a reply.
#[cold]
fn wait_after_throw(wait: impl FnOnce() -> zend::Result<Wake>) -> zend::Result<Wake> {
    if is_callback_cut_short() {
        return Err(unwind::Thrown);
    }
    let mut wake = Wake::Retry;
    unwind::aside(|| wait().map(|woken| wake = woken)).map(|()| wake)
}

#[inline(always)]
fn non_blocking_descriptor(stream: &Stream) -> Option<RawFd> {
    stream.socket_state().filter(|&(_, is_blocking)| !is_blocking).map(|(fd, _)| fd)
}

/// TLS makes a stream non-blocking for the length of each call, and others must not find it so.
#[inline(never)]
fn show_as_blocking(streams: &[Stream]) -> Vec<(&Stream, RawFd)> {
    let mid_call: Vec<_> =
        streams.iter().filter_map(|stream| Some((stream, non_blocking_descriptor(stream)?))).collect();
    mid_call.iter().for_each(|(stream, _)| stream.mark_blocking(true));
    mid_call
}

#[inline(never)]
fn go_on_without_blocking(mid_call: Vec<(&Stream, RawFd)>) {
    for (stream, fd) in mid_call {
        stream.mark_blocking(false);
        descriptor::set_non_blocking(fd);
    }
}

/// Whether a transfer counts against the budget. A call's first send is paid for by its gate, or by the read of its reply.
#[inline(always)]
pub fn is_charged(is_peek: bool, events: u32, follows_send: bool) -> bool {
    !is_peek && (events == READABLE || follows_send)
}
