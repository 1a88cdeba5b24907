//! Counted permits. A released permit goes straight to the longest waiter, so nobody overtakes.

use std::cell::Cell;

use super::{Core, ListId};

pub struct Semaphore {
    permits: usize,
    taken: Cell<usize>,
    pub waiters: ListId,
}

impl Semaphore {
    pub fn new(permits: usize, waiters: ListId) -> Self {
        Self { permits, taken: Cell::new(0), waiters }
    }

    /// If this fails, park in `waiters`: being granted means holding a permit.
    pub fn try_acquire(&self) -> bool {
        let free = self.taken.get() < self.permits;
        self.taken.set(self.taken.get() + usize::from(free));
        free
    }

    /// Returns false if no permit was taken.
    pub fn release<P, V>(&self, core: &mut Core<P, V>) -> bool {
        let taken = self.taken.get();
        if taken > 0 && core.grant(self.waiters).is_none() {
            self.taken.set(taken - 1);
        }
        taken > 0
    }
}
