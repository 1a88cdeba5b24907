//! Waits of code that has been stopped and can no longer park. They block, and only for a while.
#![forbid(unsafe_code)]

use libc::pollfd;

use crate::{
    reactor::{
        clock::{self, MILLISECOND},
        descriptor,
    },
    runtime::{Runtime, unwinding_period},
    sched::Nanos,
};

/// Most queries end by themselves sooner than the server could be asked to stop them.
const HEAD_START: Nanos = 100 * MILLISECOND;
const LEAST_HEAD_START: Nanos = 10 * MILLISECOND;
/// Beyond the grace period, for reading what has arrived and for rolling back.
const OVERTIME: Nanos = 250 * MILLISECOND;

/// Asks the server to stop the query, and blocks for at most this long. False means that the request may still arrive.
pub type StopQuery<'a> = &'a dyn Fn(Nanos) -> bool;

/// A call's time limit, on the real clock.
#[derive(Clone, Copy)]
pub struct Grace {
    began: Nanos,
    ends: Nanos,
}

impl Grace {
    pub fn of(span: Nanos) -> Self {
        let began = clock::now();
        Self { began, ends: began + span }
    }

    /// While the request's unfinished tasks are being unwound. They all share one period.
    pub fn for_reply(runtime: &Runtime) -> Option<Self> {
        unwinding_period(runtime).map(|period| Self { began: period.start, ends: period.end })
    }

    /// The same for undoing what they did, which may go on after one of them has used up the period.
    pub fn for_clean_up(runtime: &Runtime) -> Option<Self> {
        Self::for_reply(runtime).map(|grace| Self { ends: grace.ends.saturating_add(OVERTIME), ..grace })
    }

    pub fn left(self) -> Nanos {
        self.ends.saturating_sub(clock::now())
    }

    /// Like `poll()`. Gives `None` if the connection has to be given up.
    pub fn poll(self, requests: &mut [pollfd], span: Option<Nanos>, mut stop: Option<StopQuery>) -> Option<usize> {
        let mut now = clock::now();
        let timeout = span.map_or(Nanos::MAX, |span| now.saturating_add(span));
        let stop_at = (self.began + HEAD_START.min((self.ends - self.began) / 2)).max(now + LEAST_HEAD_START);
        while now < self.ends.saturating_add(OVERTIME) {
            let until = stop.map_or(Nanos::MAX, |_| stop_at).min(self.ends).min(timeout);
            if descriptor::block(requests, Some(until.saturating_sub(now).min(3600 * clock::SECOND))).ok()? {
                return Some(requests.iter().filter(|request| request.revents != 0).count());
            }
            now = clock::now();
            if now >= timeout {
                return Some(0);
            }
            if now >= self.ends || stop.take_if(|_| now >= stop_at).is_some_and(|stop| !stop(self.ends - now)) {
                break;
            }
            now = clock::now();
        }
        None
    }
}
