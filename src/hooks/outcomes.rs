//! What a shared connection shows of its last call, such as an error code, kept apart for each task.
#![forbid(unsafe_code)]

use super::{gate, sql::Own};
use crate::runtime::Runtime;

pub struct Outcomes<T> {
    /// They say nothing of calls that had no gates.
    era: u64,
    own: Own<T>,
    /// What those calls left.
    first: Option<T>,
}

impl<T> Default for Outcomes<T> {
    fn default() -> Self {
        Self { era: gate::era(), own: Own::default(), first: None }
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
        let shown = read();
        self.first.get_or_insert_with(|| shown.clone());
        let own = self.own.pass_to(runtime, Some(me), shown);
        Handover::Done(own.or_else(|| self.own.kept_for(&runtime.connections().lineage()[1..]).cloned()))
    }

    /// For a getter that takes no turn: the caller's outcome, unless the connection shows it still.
    pub fn kept_for_caller(&self, runtime: &Runtime) -> Option<T> {
        let lineage = runtime.connections().lineage();
        let first = self.first.as_ref().filter(|_| !lineage.iter().any(|&task| self.own.is(task)));
        self.own.kept_for(&lineage).or(first).filter(|_| self.era == gate::era()).cloned()
    }
}
