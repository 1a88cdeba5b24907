//! Objects whose freeing would use a connection while another task has it.

use super::{Key, Turn, Turns};
use crate::{
    runtime::Runtime,
    zend::{Value, unwind},
};

impl Runtime {
    /// Keeps an object alive until the holder is done with the connection.
    pub fn free_after_turn(&self, key: Key, object: Value) {
        self.state().turns.doomed.entry(key).or_default().push(object);
    }

    /// Frees the objects that were kept for connections which are now unused, or on which `own` is about to make a
    /// request. Any earlier, it would wipe the last request's results. Returns whether PHP code may have run.
    #[inline]
    pub fn free_doomed(&self, own: Option<Key>) -> bool {
        let has_doomed = self.state().turns.has_doomed();
        has_doomed && !unwind::is_bailing() && self.free_doomed_slowly(own)
    }

    #[cold]
    fn free_doomed_slowly(&self, own: Option<Key>) -> bool {
        let doomed: Vec<_> = {
            let Turns { doomed, taken, .. } = &mut self.state().turns;
            let is_unused = |key, turn: &Turn| Some(key) == own && turn.depth == 1 && turn.transaction.is_none();
            doomed.extract_if(|&key, _| taken.get(&key).is_none_or(|turn| is_unused(key, turn))).collect()
        };
        let has_any = !doomed.is_empty();
        self.pinned(|| drop(doomed));
        has_any
    }
}
