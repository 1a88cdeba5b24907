//! Objects whose freeing would use a connection while another task has it.

use rustc_hash::FxHashMap;

use super::{Connections, Table};
use crate::{
    sched::{ConnectionId, Key},
    zend::{Value, unwind},
};

#[derive(Default)]
pub(in crate::runtime) struct DeferredFrees(FxHashMap<Key, Vec<Value>>);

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
        self.0.state().connections.frees.0.entry(key).or_default().push(object);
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
            let is_unused = |id| turns.holder(id).is_none() || is_starting(id);
            frees.0.extract_if(|&key, _| turns.find(key).is_none_or(is_unused)).collect()
        };
        let has_any = !due.is_empty();
        self.0.pinned(|| drop(due));
        has_any
    }
}
