//! Finding a record by its key, which one call does several times.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::{ConnectionId, Key, Kind};

pub(super) struct Index {
    /// By [`Key::socket_side`].
    sides: Vec<Option<ConnectionId>>,
    others: FxHashMap<Key, ConnectionId>,
    /// The latest answer from `others`.
    latest: Cell<(Key, Option<ConnectionId>)>,
}

impl Default for Index {
    fn default() -> Self {
        Self { sides: Vec::new(), others: FxHashMap::default(), latest: Cell::new((Kind::Call.at(0), None)) }
    }
}

impl Index {
    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<ConnectionId> {
        match (key.socket_side(), self.latest.get()) {
            (Some(side), _) => self.sides.get(side).copied().flatten(),
            (None, (latest, id)) if latest == key => id,
            (None, _) => self.look_up(key),
        }
    }

    #[inline(never)]
    fn look_up(&self, key: Key) -> Option<ConnectionId> {
        let id = self.others.get(&key).copied();
        self.latest.set((key, id));
        id
    }

    pub fn set(&mut self, key: Key, id: Option<ConnectionId>) {
        if let Some(side) = key.socket_side() {
            self.sides.resize(self.sides.len().max(side + 1), None);
            self.sides[side] = id;
            return;
        }
        match id {
            Some(id) => self.others.insert(key, id),
            None => self.others.remove(&key),
        };
        self.latest.set((key, id));
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.sides.iter().flatten().count() + self.others.len()
    }
}
