//! What a shared connection shows of its last call, such as an error code, kept apart for each task.
#![forbid(unsafe_code)]

use super::{gate, sql::Own};
use crate::runtime::Runtime;

pub struct Outcomes<T> {
    /// They say nothing of calls that had no gates.
    era: u64,
    own: Own<T>,
}

impl<T> Default for Outcomes<T> {
    fn default() -> Self {
        Self { era: gate::era(), own: Own::default() }
    }
}

pub enum Handover<T> {
    /// The connection shows the caller's outcome already.
    Needless,
    /// It showed another's. This is what the caller had, or else the nearest of its ancestors.
    Done(Option<T>),
}

impl<T: Clone> Outcomes<T> {
    /// Call with the turn. `read` gives what the connection shows now, and must not run PHP code.
    #[inline]
    pub fn hand_to_caller(&mut self, runtime: &Runtime, read: impl FnOnce() -> T) -> Handover<T> {
        if self.era != gate::era() {
            *self = Self::default();
        }
        let me = runtime.connections().caller();
        if self.own.is(me) {
            return Handover::Needless;
        }
        let own = self.own.pass_to(runtime, Some(me), read());
        Handover::Done(own.or_else(|| self.own.kept_for(&runtime.connections().lineage()[1..]).cloned()))
    }
}
