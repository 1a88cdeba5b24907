//! Parking until descriptors are ready, as `poll()` would wait.

use std::os::fd::RawFd;

use libc::pollfd;
use rustix::{io::Errno, net::AddressFamily};
use smallvec::SmallVec;

use super::{Result, Waiter};
use crate::{
    hooks::{active_call::OnCancel, descriptors},
    reactor::{
        Identity,
        descriptor::{self, BROKEN, READABLE, URGENT, WRITABLE},
    },
    runtime::{
        Interest,
        budget::{self, Cost, Turns},
        io,
    },
    sched::{ListId, Nanos, Reason, Wake},
};

impl Waiter<'_> {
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
