//! Looking at a value without taking a reference to it.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::zend::{stack::kind_of, sys::*};

/// How many of an array's elements, at any depth, go into its fingerprint.
const MOST_ELEMENTS: u32 = 32;
/// How many bytes from each end of a string do.
const MOST_BYTES: usize = 128;

/// Two of these are never as good as each other, because each has a session of its own.
const CONNECTIONS: [&[u8]; 5] = [b"PDO", b"mysqli", b"PgSql\\Connection", b"Redis", b"RedisCluster"];

#[derive(Clone, Copy, Hash)]
pub enum Key<'a> {
    Int(i64),
    Text(&'a [u8]),
}

impl Key<'_> {
    #[inline]
    pub fn digest(self) -> u64 {
        FxBuildHasher.hash_one(self)
    }
}

/// Stands for a value that may be gone by the time that it is compared.
#[derive(Clone, Copy)]
pub struct Fingerprint {
    pub(super) exact: u64,
    /// The same, with each object standing for its class.
    shape: u64,
    /// Whether elements were left out.
    pub is_partial: bool,
}

impl Fingerprint {
    pub fn is_same(self, other: Self) -> bool {
        self.exact == other.exact
    }

    /// Whether the two could have come from one factory.
    pub fn is_alike(self, other: Self) -> bool {
        self.shape == other.shape
    }

    #[inline]
    fn add(&mut self, shape: u64, identity: u64) {
        self.shape = mix(self.shape, shape);
        self.exact = mix(mix(self.exact, shape), identity);
    }
}

/// What a variable or an element holds, behind any reference. It may be absent.
#[derive(Clone, Copy)]
pub struct Content<'a>(Option<&'a zval>);

impl<'a> Content<'a> {
    /// # Safety
    /// `slot` must be null, or valid and unchanged for `'a`.
    #[inline(always)]
    pub(super) unsafe fn at(slot: *const zval) -> Self {
        // SAFETY: the type says which member is live.
        unsafe {
            let slot = slot.as_ref().map(|it| if kind_of(it) == IS_INDIRECT { &*it.value.zv } else { it });
            let slot = slot.map(|it| if kind_of(it) == IS_REFERENCE { &(*it.value.ref_).val } else { it });
            Self(slot.filter(|it| kind_of(it) != IS_UNDEF))
        }
    }

    #[inline(always)]
    pub(super) fn kind(self) -> u32 {
        self.0.map_or(IS_UNDEF, kind_of)
    }

    #[inline(always)]
    fn value_if(self, kind: u32) -> Option<zend_value> {
        self.0.filter(|it| kind_of(it) == kind).map(|it| it.value)
    }

    #[inline]
    pub(super) fn object(self) -> Option<&'a zend_object> {
        // SAFETY: the type says which member is live.
        self.value_if(IS_OBJECT).map(|it| unsafe { &*it.obj })
    }

    #[inline]
    pub(super) fn string(self) -> Option<*mut zend_string> {
        // SAFETY: as above.
        self.value_if(IS_STRING).map(|it| unsafe { it.str_ })
    }

    #[inline]
    fn array(self) -> Option<&'a HashTable> {
        // SAFETY: as above.
        self.value_if(IS_ARRAY).map(|it| unsafe { &*it.arr })
    }

    pub fn is_absent(self) -> bool {
        self.0.is_none()
    }

    pub fn is_array(self) -> bool {
        self.kind() == IS_ARRAY
    }

    pub fn is_scalar(self) -> bool {
        self.kind() <= IS_STRING
    }

    /// Whether it is absent, null or an empty array.
    #[inline]
    pub fn is_blank(self) -> bool {
        self.kind() <= IS_NULL || self.array().is_some_and(|array| array.nNumOfElements == 0)
    }

    /// Whether it is an object that nothing else holds.
    #[inline]
    pub fn is_only_holder(self) -> bool {
        self.object().is_some_and(|object| object.gc.refcount == 1)
    }

    /// Whether it is a connection, or an object with one in a declared property.
    pub fn has_connection(self) -> bool {
        // SAFETY: a slot lasts as long as its unchanged object.
        let holds_one = |slot: &zval| unsafe { Self::at(slot) }.is_connection();
        self.is_connection() || self.object().is_some_and(|object| declared_slots(object).iter().any(holds_one))
    }

    fn is_connection(self) -> bool {
        // SAFETY: an object's class is linked, so it and its ancestors are alive and point to their parents.
        unsafe {
            let classes =
                std::iter::successors(self.object().map(|it| &*it.ce), |it| it.__bindgen_anon_1.parent.as_ref());
            self.kind() == IS_RESOURCE || classes.last().is_some_and(|root| CONNECTIONS.contains(&bytes(root.name)))
        }
    }

    /// What PHP would make of it as an array's key.
    #[inline]
    pub(super) fn as_key(self) -> Option<Key<'a>> {
        // SAFETY: the type says which member is live.
        unsafe {
            Some(match self.kind() {
                IS_LONG => Key::Int(self.0?.value.lval),
                IS_STRING => key_of(bytes(self.0?.value.str_)),
                IS_DOUBLE => Key::Int(self.0?.value.dval as i64),
                IS_FALSE | IS_TRUE => Key::Int((self.kind() == IS_TRUE).into()),
                IS_NULL => Key::Text(b""),
                IS_RESOURCE => Key::Int((*self.0?.value.res).handle),
                _ => return None,
            })
        }
    }

    /// Null if there is none.
    #[inline]
    pub(super) fn slot_of(self, key: Key) -> *const zval {
        // SAFETY: only reads a live table.
        self.array().map_or(std::ptr::null(), |array| unsafe {
            match key {
                Key::Int(index) => zend_hash_index_find(array, index as zend_ulong),
                Key::Text(text) => zend_hash_str_find(array, text.as_ptr().cast(), text.len()),
            }
        })
    }

    #[inline]
    pub(super) fn element(self, key: Key) -> Self {
        // SAFETY: an element lasts as long as its unchanged array.
        unsafe { Self::at(self.slot_of(key)) }
    }

    #[inline]
    pub fn fingerprint(self) -> Fingerprint {
        let (mut print, mut budget) = (Fingerprint { exact: 0, shape: 0, is_partial: false }, MOST_ELEMENTS);
        self.add_to(&mut print, &mut budget);
        print
    }

    #[inline]
    fn add_to(self, print: &mut Fingerprint, budget: &mut u32) {
        print.add(u64::from(self.kind()) + 1, 0);
        let Some(&zval { value, .. }) = self.0 else { return };
        // SAFETY: the type says which member is live.
        unsafe {
            match self.kind() {
                IS_LONG | IS_DOUBLE => print.add(value.lval as u64, 0),
                IS_STRING => print.add(digest_of(bytes(value.str_)), 0),
                IS_OBJECT if (*(*value.obj).ce).ce_flags & ZEND_ACC_ENUM != 0 => print.add(value.obj.addr() as u64, 0),
                IS_OBJECT => print.add((*value.obj).ce.addr() as u64, (*value.obj).handle.into()),
                IS_RESOURCE => print.add(0, (*value.res).handle as u64),
                IS_ARRAY => add_elements(&*value.arr, print, budget),
                _ => {}
            }
        }
    }
}

#[inline]
pub(super) fn mix(state: u64, word: u64) -> u64 {
    (state.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[inline]
pub(super) fn declared_slots(object: &zend_object) -> &[zval] {
    // SAFETY: a live object has a slot for each property that its class declares.
    unsafe {
        let count = (*object.ce).default_properties_count as usize;
        std::slice::from_raw_parts((&raw const object.properties_table).cast(), count)
    }
}

/// From the end, where stacks and lists change.
fn add_elements(array: &HashTable, print: &mut Fingerprint, budget: &mut u32) {
    print.add(array.nNumOfElements.into(), 0);
    for index in (0..array.nNumUsed as usize).rev() {
        if *budget == 0 {
            print.is_partial = true;
            return;
        }
        *budget -= 1;
        // SAFETY: the flag says how the first `nNumUsed` elements are laid out. Deleted ones are undefined.
        let (key, element) = unsafe {
            if array.u.flags & FS_PACKED_ARRAY != 0 {
                (index as u64, Content::at(array.__bindgen_anon_1.arPacked.add(index)))
            } else {
                let bucket = array.__bindgen_anon_1.arData.add(index);
                ((*bucket).h, Content::at(&raw const (*bucket).val))
            }
        };
        if !element.is_absent() {
            print.add(key, 0);
            element.add_to(print, budget);
        }
    }
}

fn digest_of(text: &[u8]) -> u64 {
    match text.len().checked_sub(2 * MOST_BYTES) {
        Some(middle) => FxBuildHasher.hash_one((middle, &text[..MOST_BYTES], &text[MOST_BYTES + middle..])),
        None => FxBuildHasher.hash_one(text),
    }
}

#[inline]
fn key_of(text: &[u8]) -> Key<'_> {
    let is_canonical = matches!(text, [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
    is_canonical.then(|| str::from_utf8(text).ok()?.parse().ok()).flatten().map_or(Key::Text(text), Key::Int)
}
