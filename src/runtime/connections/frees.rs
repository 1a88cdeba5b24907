//! Clean-up, and the freeing of objects, that would use a connection while another task has it.

use rustc_hash::FxHashMap;

use super::{Connections, Held, Table};
use crate::{
    sched::{Bond, ConnectionId, Key},
    zend::{Value, unwind},
};

enum Deferred {
    Free(Value),
    Job(Box<dyn FnOnce(&Held)>),
}

#[derive(Default)]
pub(in crate::runtime) struct DeferredFrees(FxHashMap<Key, Vec<Deferred>>);

impl DeferredFrees {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn leak_values(self) {
        self.0.into_values().flatten().for_each(std::mem::forget);
    }
}

impl Connections<'_> {
    /// Keeps an object alive until the holder is done with the connection.
    pub fn defer_free(self, key: Key, object: Value) {
        self.0.state().connections.frees.0.entry(key).or_default().push(Deferred::Free(object));
    }

    /// Runs `job` when such an object would be freed. It cannot park, so nobody else uses the connection meanwhile.
    pub fn defer(self, key: Key, job: Box<dyn FnOnce(&Held)>) {
        self.0.state().connections.frees.0.entry(key).or_default().push(Deferred::Job(job));
    }

    /// Frees the objects that were kept for connections which are now unused, or on which `own` is about to make a
    /// request. Any earlier, it would wipe the last request's results. Returns whether PHP code may have run.
    #[inline]
    pub fn free_deferred(self, own: Option<ConnectionId>) -> bool {
        let is_empty = self.0.state().connections.frees.is_empty();
        !is_empty && !unwind::is_bailing() && self.free_unused(own)
    }

    #[cold]
    fn free_unused(self, own: Option<ConnectionId>) -> bool {
        let due: Vec<_> = {
            let Table { turns, frees, .. } = &mut self.0.state().connections;
            let is_starting = |id| Some(id) == own && turns.calls(id) == 1 && turns.transaction(id).is_none();
            let is_in_transaction = |id| turns.ties(id).iter().any(|tie| tie.bond != Bond::Session);
            let is_unused = |id| (turns.holder(id).is_none() || is_starting(id)) && !is_in_transaction(id);
            frees.0.extract_if(|&key, _| turns.find(key).is_none_or(is_unused)).collect()
        };
        let has_any = !due.is_empty();
        let run = |deferred| match deferred {
            Deferred::Free(object) => drop(object),
            Deferred::Job(job) => job(&Held::new()),
        };
        self.0.pinned(|| due.into_iter().flat_map(|(_, all)| all).for_each(run));
        has_any
    }
}
