//! How long tasks have waited for a database connection, which tells a user how large a pool should be.

use std::fmt::Write;

use super::Connections;
use crate::{
    reactor::clock,
    sched::{Key, Kind, Nanos},
};

const MICROSECOND: Nanos = 1000;

#[derive(Default)]
pub(in crate::runtime) struct TurnWaits {
    count: u64,
    total: Nanos,
    longest: Nanos,
}

impl TurnWaits {
    pub fn stats(&self) -> [(&'static str, usize); 3] {
        [
            ("turn_waits", self.count as usize),
            ("turn_wait_us", (self.total / MICROSECOND) as usize),
            ("longest_turn_wait_us", (self.longest / MICROSECOND) as usize),
        ]
    }

    pub fn describe(&self, text: &mut String) {
        let [total, longest] = [self.total, self.longest].map(|span| span as f64 / clock::SECOND as f64);
        let waits = match self.count {
            0 => return,
            1 => "1 wait".into(),
            count => format!("{count} waits"),
        };
        let _ =
            writeln!(text, "{waits} for a turn on a database connection: {total:.3} s in all, {longest:.3} s at most");
    }
}

impl Connections<'_> {
    #[inline]
    pub(super) fn timed<T>(self, key: Key, wait: impl FnOnce() -> T) -> T {
        let since = key.is(Kind::Connection).then(clock::now);
        let output = wait();
        since.inspect(|&since| self.count_wait(since));
        output
    }

    /// Call when a wait that began at this reading of the real clock has ended, however it did.
    pub fn count_wait(self, since: Nanos) {
        let (span, waits) = (clock::now() - since, &mut self.0.state().connections.waits);
        (waits.count, waits.total, waits.longest) = (waits.count + 1, waits.total + span, waits.longest.max(span));
    }
}
