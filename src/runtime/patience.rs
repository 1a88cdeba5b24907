//! How long a call that blocks may wait before it is taken to be waiting for a task that it keeps from running.

use crate::{reactor::clock::SECOND, sched::Nanos, zend::request};

/// For a wait that is likely to be for a lock of this process.
const SHORT: Nanos = 5 * SECOND;

pub(super) fn limit(is_lock_likely: bool) -> Nanos {
    let seconds = u64::try_from(request::int_setting(c"default_socket_timeout")).ok().filter(|&it| it > 0);
    let longest = seconds.unwrap_or(60).min(1 << 20) * SECOND;
    if is_lock_likely { longest.min(SHORT) } else { longest }
}

/// What has been spent blocking since the last switch. Sleeps add up, since that is how a lock is retried.
#[derive(Default)]
pub(super) struct Patience {
    is_beneath_obstacle: bool,
    switches: u64,
    asleep: Nanos,
    silent: Nanos,
}

impl Patience {
    pub fn begin(&mut self, switches: u64) {
        if self.switches != switches {
            *self = Self { switches, ..Self::default() };
        }
        self.is_beneath_obstacle = true;
    }

    pub fn end(&mut self) {
        self.is_beneath_obstacle = false;
    }

    pub fn count_sleep(&mut self, span: Nanos) {
        self.asleep += span;
    }

    pub fn count_wait(&mut self, span: Nanos, is_ready: bool) {
        self.silent = if is_ready { 0 } else { self.silent + span };
    }

    /// `None` for a wait that blocks for another reason.
    pub fn spent(&self, is_sleep: bool) -> Option<Nanos> {
        self.is_beneath_obstacle.then_some(if is_sleep { self.asleep } else { self.silent })
    }
}
