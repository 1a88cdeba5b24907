//! Parking a task from inside a libc call, and cutting that call short when the task is cancelled.
#![forbid(unsafe_code)]

use std::{cell::Cell, os::fd::RawFd};

use libc::pollfd;
use rustix::{io::Errno, net::AddressFamily};
use smallvec::SmallVec;

use super::{
    active_call::{self, Abort, ActiveCall, Footing, OnCancel, Reprieve},
    contexts, descriptors,
    grace::Grace,
    query_cancel::{self, QueryCancel},
};
use crate::{
    reactor::{
        Identity,
        clock::{self, MILLISECOND},
        descriptor::{self, BROKEN, READABLE, URGENT, WRITABLE},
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

    /// Returns whether the call goes on, while the server is asked to stop its query.
    #[cold]
    fn begin_cancel(&self, fd: Option<RawFd>) -> bool {
        let cancel = || QueryCancel::begin(self.runtime, self.call.plan.query?()?, fd?);
        cancel().is_some_and(|cancel| self.call.cancel.set(Box::new(cancel)).is_ok())
    }

    #[cold]
    fn wait_after_cancel(&self, cancel: &QueryCancel, wait: &mut dyn FnMut() -> zend::Result<Wake>) -> Result<Wake> {
        let waited = |socket| self.wait_on(socket, false, || cancel.wait(self.runtime, wait));
        let (wake, is_same_file) = cancel.with_cancellation_aside(waited);
        let socket = cancel.socket().filter(|_| is_same_file);
        self.resume_bailout(socket);
        wake.ok().filter(|_| is_same_file).ok_or_else(|| self.abort(unwind::Thrown, socket))
    }

    /// A cancel request can run out of memory. That ends the call as if the client itself had.
    fn resume_bailout(&self, socket: Option<RawFd>) {
        if unwind::is_bailing() {
            socket.into_iter().for_each(descriptors::hang_up);
            unwind::boundary(|| Err::<(), _>(unwind::Thrown));
        }
    }

    /// For a cancelled call that is about to send what the server must not get.
    #[cold]
    pub fn cut_cancelled_call() {
        Waiter::with(|waiter| {
            let cancel = waiter.call.cancel.get().filter(|_| !waiter.is_aborted())?;
            cancel.with_cancellation_aside(drop);
            Some(waiter.abort(unwind::Thrown, cancel.socket()))
        });
    }

    #[cold]
    fn reprieve_or_abort(&self, thrown: unwind::Thrown, fd: Option<RawFd>) -> Result<Wake> {
        let may_finish = self.call.plan.stop_query.is_some() && fd.is_some_and(descriptors::is_client);
        let Some(grace) = may_finish.then(|| Grace::for_reply(self.runtime)).flatten() else {
            return Err(self.abort(thrown, fd));
        };
        let exception = unwind::take_exception().expect("a wait in a task fails only by throwing");
        error::throw(exception.clone());
        self.call.reprieve.get_or_init(|| Reprieve { exception, _silence: error::Silence::begin() });
        self.call.grace.set(Some(grace));
        Ok(Wake::Retry)
    }

    /// Cuts a call whose grace period is over.
    #[cold]
    fn give_up(&self, fd: Option<RawFd>) -> Errno {
        if self.is_aborted() {
            return Errno::CANCELED;
        }
        let query = self.call.plan.query.and_then(|query| query());
        if let Some(link) = query.as_ref().map(|query| &*query.link).or(self.call.plan.link) {
            query_cancel::stop_before_close(link);
        }
        drop(query);
        self.resume_bailout(fd);
        let thrown = unwind::check().err().unwrap_or_else(|| errors::closed("The server did not answer in time"));
        self.abort(thrown, fd)
    }

    #[cold]
    fn abort(&self, _: unwind::Thrown, fd: Option<RawFd>) -> Errno {
        let is_parents = self.runtime.is_parents_task();
        fd.inspect(|&fd| descriptors::mark_interrupted(fd));
        let plan = &self.call.plan;
        plan.when_cut.inspect(|when_cut| when_cut());
        let hung_up = fd.filter(|&fd| plan.on_cancel == OnCancel::HangUp && descriptors::is_client(fd));
        let has_requested = self.call.cancel.get().is_some_and(|cancel| cancel.has_requested());
        if let Some((stop_request, subject)) =
            plan.stop_request.zip(plan.subject).filter(|_| hung_up.is_some() && !is_parents && !has_requested)
        {
            stop_request(subject);
        }
        // Freeing the client in a forked child would talk to the server, and take the reply that the parent waits for.
        hung_up.inspect(|&fd| if is_parents { descriptor::disown(fd) } else { descriptors::hang_up(fd) });
        self.call.has_closed_descriptor.set(false);
        let exception = unwind::take_exception().expect("a wait in a task fails only by throwing");
        error::throw(exception.clone());
        let abort = Abort { exception, hung_up, failures: Cell::default(), _silence: error::Silence::begin() };
        self.call.abort.get_or_init(|| abort);
        Errno::CANCELED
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

    /// Waits for a descriptor that may not be a socket. Returns false if the time runs out.
    pub fn wait_for(&self, fd: RawFd, events: u32, span: Option<Nanos>) -> Result<bool> {
        // A pipe can be closed inside libc, where we do not see it.
        self.poll_as(&mut [descriptor::request(fd, events)], span, |_| Identity::Unknown).map(|count| count > 0)
    }

    #[inline(always)]
    pub fn poll(&self, requests: &mut [pollfd], span: Option<Nanos>) -> Result<usize> {
        let is_plain = self.call.plan.wakers.is_none() && self.call.plan.postpone_poll.is_none() && !self.is_aborted();
        match requests {
            [only] if is_plain && only.fd >= 0 && span != Some(0) => self.poll_one(only, span),
            _ => self.poll_as(requests, span, descriptors::identity),
        }
    }

    /// What nearly every blocking call waits in.
    #[inline(never)]
    fn poll_one(&self, request: &mut pollfd, span: Option<Nanos>) -> Result<usize> {
        let (interests, requests) = ([interest(request, descriptors::identity)], std::slice::from_mut(request));
        match self.park_until_ready(requests, &interests, span, None) {
            Err(Errno::CANCELED) => {
                self.disown_transfers(requests);
                self.look_unless_cut(requests)
            }
            result => result,
        }
    }

    #[inline(never)]
    fn poll_as(&self, requests: &mut [pollfd], span: Option<Nanos>, identify: fn(RawFd) -> Identity) -> Result<usize> {
        let span = if span == Some(0) && self.is_busy_transfer_due(requests) { Some(1) } else { span };
        if span != Some(0) && !self.is_aborted() {
            if let Some(postpone) = self.call.plan.postpone_poll {
                let count = look(requests)?;
                postpone(requests, span);
                return Ok(count);
            }
            match self.park_until_ready(requests, &interests(requests, identify), span, self.call.plan.wakers) {
                Err(Errno::CANCELED) => self.disown_transfers(requests),
                result => return result,
            }
        }
        self.look_unless_cut(requests)
    }

    #[inline(never)]
    fn look_unless_cut(&self, requests: &mut [pollfd]) -> Result<usize> {
        if self.is_aborted() {
            self.admit(requests.first().map_or(-1, |request| request.fd))?;
        }
        look(requests)
    }

    /// `curl_exec()` polls with no timeout while there is more to read. That poll is the one where it otherwise
    /// parks, and is told from libcurl's looks at its connections by the descriptor for wake-ups at its end.
    fn is_busy_transfer_due(&self, requests: &[pollfd]) -> bool {
        let ([others @ .., last], plan) = (requests, &self.call.plan) else { return false };
        let is_wake_up = || {
            let domain = rustix::net::sockopt::socket_domain(descriptor::borrow(last.fd));
            others.iter().all(|other| other.fd != last.fd) && domain.ok().is_none_or(|it| it == AddressFamily::UNIX)
        };
        let is_exec = plan.on_cancel == OnCancel::Leave && plan.postpone_poll.is_none() && plan.wakers.is_none();
        is_exec && !others.is_empty() && budget::spend(self.runtime, Cost::Bulk) && is_wake_up()
    }

    /// Keeps libcurl in a forked child from ending the parent's TLS sessions.
    #[cold]
    fn disown_transfers(&self, requests: &[pollfd]) {
        if self.call.plan.on_cancel == OnCancel::Leave && self.runtime.is_parents_task() {
            let is_connected = |&fd: &RawFd| rustix::net::getpeername(descriptor::borrow(fd)).is_ok();
            requests.iter().map(|request| request.fd).filter(is_connected).for_each(descriptor::disown);
        }
    }

    /// Gives way if that is due, and counts the descriptors that are ready.
    #[inline(never)]
    fn look_before_parking(&self, requests: &mut [pollfd], fd: Option<RawFd>, turns: Turns) -> Result<usize> {
        let is_due = budget::spend(self.runtime, Cost::SystemCall);
        let give_way = || if is_due { budget::give_way(self.runtime, turns) } else { Ok(()) };
        self.interrupt_for(fd, || give_way().map(|()| Wake::Retry))?;
        look(requests)
    }

    /// Fills in what the loop's latest poll reported. That may be out of date, which libcurl's sockets can bear.
    #[inline(never)]
    fn recall_events(&self, requests: &mut [pollfd]) -> usize {
        for request in &mut *requests {
            request.revents = io::latest_events(self.runtime, request.fd) as i16 & (request.events | BROKEN as i16);
        }
        requests.iter().filter(|request| request.revents != 0).count()
    }

    #[inline(always)]
    fn park_until_ready(
        &self,
        requests: &mut [pollfd],
        interests: &[Interest],
        span: Option<Nanos>,
        wakers: Option<ListId>,
    ) -> Result<usize> {
        let wakers = wakers.map(|list| (list, 0));
        // A transfer's other descriptors belong to libcurl, and can come and go.
        let only = if let ([only], None) = (&*requests, wakers) { Some(*only).filter(|it| it.fd >= 0) } else { None };
        let fd = only.map(|only| only.fd);
        let is_transfer = only.is_none() && self.call.plan.on_cancel == OnCancel::Leave;
        let only_reads = interests.iter().all(|it| it.events & WRITABLE == 0);
        // A reader that has waited here before will probably wait again, and the loop's poll tells if not.
        // libcurl has just tried to read, and a gate with wakers has just looked.
        let will_wait = only_reads && (is_transfer || interests.iter().all(|&it| io::is_armed(self.runtime, it)));
        if !will_wait && wakers.is_none() {
            let turns = if only_reads { Turns::Release } else { Turns::Keep };
            if let count @ 1.. = self.look_before_parking(requests, fd, turns)? {
                return Ok(count);
            }
        }
        let deadline = self.runtime.deadline(span);
        let reason = interests.first().map_or(Reason::Sleep, |first| first.reason());
        loop {
            if let Some(grace) = self.call.grace.get() {
                return grace.poll(requests, span, self.call.plan.stop_query).ok_or_else(|| self.give_up(fd));
            }
            let runtime = self.runtime;
            let wake = self.park(
                fd,
                #[inline(always)]
                move || match (interests, wakers) {
                    (&[only], None) => io::wait_descriptor(runtime, only, deadline),
                    _ => io::wait_descriptors(runtime, reason, interests, deadline, wakers.as_slice()),
                },
            )?;
            if let (Wake::Events(events), Some(only)) = (wake, only) {
                requests[0].revents = events as i16 & (only.events | BROKEN as i16);
                if requests[0].revents != 0 {
                    return Ok(1);
                }
            }
            if is_transfer
                && wakers.is_none()
                && matches!(wake, Wake::Events(_))
                && let count @ 1.. = self.recall_events(requests)
            {
                return Ok(count);
            }
            let count = look(requests)?;
            if count > 0 || wake == Wake::TimedOut || wakers.is_some() {
                return Ok(count);
            }
        }
    }
}

/// Whether a callback of the gated call was cancelled or is exiting. Some clients go on regardless.
#[inline(never)]
fn is_callback_cut_short() -> bool {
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

#[inline(never)]
fn look(requests: &mut [pollfd]) -> Result<usize> {
    requests.iter_mut().for_each(|request| request.revents = 0);
    descriptor::look(requests)?;
    Ok(requests.iter().filter(|request| request.revents != 0).count())
}

#[inline(always)]
fn interest(request: &pollfd, identify: impl Fn(RawFd) -> Identity) -> Interest {
    let bit = |asked: i16, bit: u32| if request.events & asked == 0 { 0 } else { bit };
    let events = bit(libc::POLLIN | libc::POLLRDNORM, READABLE)
        | bit(libc::POLLOUT | libc::POLLWRNORM, WRITABLE)
        | bit(libc::POLLPRI | libc::POLLRDBAND, URGENT);
    Interest { fd: request.fd, identity: identify(request.fd), events }
}

/// One for each descriptor.
#[inline]
fn interests(requests: &[pollfd], identify: fn(RawFd) -> Identity) -> SmallVec<[Interest; 2]> {
    let open = requests.iter().filter(|request| request.fd >= 0);
    let mut interests: SmallVec<[_; 2]> = open.map(|request| interest(request, identify)).collect();
    if interests.len() > 2 || matches!(&*interests, [first, second] if first.fd == second.fd) {
        interests.sort_unstable_by_key(|interest| interest.fd);
        interests.dedup_by(|next, kept| {
            kept.events |= if next.fd == kept.fd { next.events } else { 0 };
            next.fd == kept.fd
        });
    }
    interests
}
