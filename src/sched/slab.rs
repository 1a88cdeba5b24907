//! A table of large records by ids with a generation. Unlike a `SlotMap`, it never moves a record in or out.

use std::{
    marker::PhantomData,
    ops::{Index, IndexMut},
};

use slotmap::{Key, KeyData};

const NO_SLOT: u32 = u32::MAX;

struct Slot<T> {
    /// Odd while the slot is in use, as in every id.
    version: u32,
    next_vacant: u32,
    value: T,
}

pub struct Slab<K, T> {
    slots: Vec<Slot<T>>,
    first_vacant: u32,
    count: u32,
    key: PhantomData<K>,
}

impl<K, T> Default for Slab<K, T> {
    fn default() -> Self {
        Self { slots: Vec::new(), first_vacant: NO_SLOT, count: 0, key: PhantomData }
    }
}

#[inline(always)]
fn split(id: impl Key) -> (usize, u32) {
    let bits = id.data().as_ffi();
    (bits as u32 as usize, (bits >> 32) as u32)
}

#[inline(always)]
fn join<K: Key>(index: usize, version: u32) -> K {
    KeyData::from_ffi(u64::from(version) << 32 | index as u64).into()
}

#[cold]
#[inline(never)]
fn stale() -> ! {
    panic!("an id outlived its record")
}

impl<K: Key, T> Slab<K, T> {
    #[inline(always)]
    pub fn insert_with(&mut self, make: impl FnOnce() -> T) -> K {
        self.count += 1;
        let (index, end) = (self.first_vacant as usize, self.slots.len());
        if index < end {
            let slot = &mut self.slots[index];
            (self.first_vacant, slot.version) = (slot.next_vacant, slot.version | 1);
            std::mem::forget(std::mem::replace(&mut slot.value, make()));
            return join(index, slot.version);
        }
        assert!(end < NO_SLOT as usize, "fewer than 2^32 records");
        self.slots.extend(std::iter::once_with(|| Slot { version: 1, next_vacant: NO_SLOT, value: make() }));
        join(end, 1)
    }

    /// Ends the id. The caller must take all that the record owns, or that may never be dropped.
    #[inline(always)]
    pub fn vacate(&mut self, id: K) -> &mut T {
        let (index, version) = split(id);
        if index >= self.slots.len() || self.slots[index].version != version {
            stale();
        }
        let slot = &mut self.slots[index];
        (slot.version, slot.next_vacant) = (version.wrapping_add(1), self.first_vacant);
        (self.first_vacant, self.count) = (index as u32, self.count - 1);
        &mut slot.value
    }

    #[inline(always)]
    pub fn contains_key(&self, id: K) -> bool {
        let (index, version) = split(id);
        index < self.slots.len() && self.slots[index].version == version
    }

    #[inline(always)]
    pub fn get(&self, id: K) -> Option<&T> {
        if self.contains_key(id) { Some(&self.slots[split(id).0].value) } else { None }
    }

    #[inline(always)]
    pub fn get_mut(&mut self, id: K) -> Option<&mut T> {
        if self.contains_key(id) { Some(&mut self.slots[split(id).0].value) } else { None }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.count as usize
    }

    pub fn keys(&self) -> impl Iterator<Item = K> {
        self.slots.iter().enumerate().filter(|(_, slot)| slot.version & 1 == 1).map(|(at, slot)| join(at, slot.version))
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.keys().map(|id| &self[id])
    }

    pub fn into_values(self) -> impl Iterator<Item = T> {
        self.slots.into_iter().filter(|slot| slot.version & 1 == 1).map(|slot| slot.value)
    }
}

impl<K: Key, T> Index<K> for Slab<K, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: K) -> &T {
        if self.contains_key(id) { &self.slots[split(id).0].value } else { stale() }
    }
}

impl<K: Key, T> IndexMut<K> for Slab<K, T> {
    #[inline(always)]
    fn index_mut(&mut self, id: K) -> &mut T {
        if self.contains_key(id) { &mut self.slots[split(id).0].value } else { stale() }
    }
}
