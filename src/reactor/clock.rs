//! The real clock.

use rustix::time::{ClockId, Timespec, clock_gettime};

use crate::sched::{Nanos, ORIGIN};

pub const SECOND: Nanos = 1_000_000_000;
pub const MILLISECOND: Nanos = 1_000_000;

#[inline]
pub fn now() -> Nanos {
    let time = clock_gettime(ClockId::Monotonic);
    ORIGIN + time.tv_sec as Nanos * SECOND + time.tv_nsec as Nanos
}

/// The calendar time, which can jump.
pub fn since_epoch() -> Nanos {
    let time = clock_gettime(ClockId::Realtime);
    time.tv_sec as Nanos * SECOND + time.tv_nsec as Nanos
}

pub fn timespec(span: Nanos) -> Timespec {
    Timespec { tv_sec: (span / SECOND) as i64, tv_nsec: (span % SECOND) as i64 }
}
