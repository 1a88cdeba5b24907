//! PHP marks the arrays and objects that it is in the middle of encoding, dumping or comparing, to stop recursion.
//! A parked task's marks would make others see recursion where there is none, so they are lifted meanwhile.
//!
//! Only the C stack lists them. They are found again by following marks from the arguments of the call.

use rustc_hash::FxHashSet;

use crate::zend::{
    class::Entry,
    stack::{Link, kind_of},
    sys::*,
};

/// The recursion marks in an object's guard, from PHP 8.3.
const GUARD_BITS: u32 = if cfg!(php83) { 0b111 << 5 } else { 0 };

/// Bits in a word that lives as long as `owner`.
struct Mark {
    owner: *mut zend_refcounted,
    word: *mut u32,
    bits: u32,
}

/// A search for marks. Every other stack lifted its own when it stopped, so all that it finds belong to this one.
#[derive(Default)]
struct Search {
    marks: Vec<Mark>,
    seen: FxHashSet<usize>,
    pending: Vec<*const zval>,
    /// The object whose method the call is waiting for.
    target: Option<*mut zend_object>,
    has_reached_target: bool,
    /// The trail led into what some other object's method had returned, which nothing else may refer to.
    has_lost_trail: bool,
    /// Whether it goes through values that have no mark.
    is_thorough: bool,
}

impl Search {
    /// # Safety
    /// `roots` must be valid.
    unsafe fn from(roots: impl IntoIterator<Item = *const zval>, target: Option<*mut zend_object>) -> Self {
        let mut search = Self { target, ..Self::default() };
        // SAFETY: the caller's promise.
        unsafe { search.run(roots) };
        search
    }

    fn is_complete(&self) -> bool {
        self.has_reached_target && !self.has_lost_trail
    }

    /// # Safety
    /// `roots` must be valid.
    unsafe fn run(&mut self, roots: impl IntoIterator<Item = *const zval>) {
        // SAFETY: all that a valid value refers to is valid, and no PHP code runs meanwhile.
        unsafe {
            roots.into_iter().for_each(|root| self.visit(root, true));
            while let Some(value) = self.pending.pop() {
                self.visit(value, self.is_thorough);
            }
        }
    }

    unsafe fn visit(&mut self, mut value: *const zval, is_wanted: bool) {
        // SAFETY: see `run`.
        unsafe {
            if kind_of(&*value) == IS_INDIRECT {
                value = (*value).value.zv;
            }
            if kind_of(&*value) == IS_REFERENCE {
                value = &raw const (*(*value).value.ref_).val;
            }
            match kind_of(&*value) {
                IS_ARRAY => self.visit_array((*value).value.arr, is_wanted),
                IS_OBJECT => self.visit_object((*value).value.obj, is_wanted),
                _ => (),
            }
        }
    }

    unsafe fn visit_array(&mut self, array: *mut HashTable, is_wanted: bool) {
        // SAFETY: see `run`. A table has `nNumUsed` elements, each of which begins with a zval.
        unsafe {
            let mark = flag_of(array.cast());
            if (*array).gc.u.type_info & GC_IMMUTABLE != 0
                || !(is_wanted || mark.is_some())
                || !self.seen.insert(array.addr())
            {
                return;
            }
            self.marks.extend(mark);
            let is_packed = (*array).u.flags & 4 != 0;
            let size = if is_packed { size_of::<zval>() } else { size_of::<Bucket>() };
            let first = (*array).__bindgen_anon_1.arPacked.cast_const();
            self.queue((0..(*array).nNumUsed as usize).map(|index| first.byte_add(index * size)));
        }
    }

    unsafe fn visit_object(&mut self, object: *mut zend_object, is_wanted: bool) {
        let is_target = self.target == Some(object);
        self.has_reached_target |= is_target;
        // SAFETY: see `run`. An object has a slot for each declared property.
        unsafe {
            if !(is_wanted || is_marked(object)) || !self.seen.insert(object.addr()) {
                return;
            }
            let class = (*object).ce;
            self.has_lost_trail |= !is_target && presents_other_values(object);
            self.marks.extend([flag_of(object.cast()), guard_of(object)].into_iter().flatten());
            // The mark may be on its properties alone, or nowhere, but the object must outlive the call as well.
            if is_target || is_marked(object) {
                self.marks.push(Mark { owner: object.cast(), word: &raw mut (*object).gc.u.type_info, bits: 0 });
            }
            let first = (&raw const (*object).properties_table).cast::<zval>();
            self.queue((0..(*class).default_properties_count as usize).map(|index| first.add(index)));
            if !(*object).properties.is_null() {
                self.visit_array((*object).properties, true);
            }
        }
    }

    unsafe fn queue(&mut self, values: impl Iterator<Item = *const zval>) {
        // SAFETY: see `run`.
        self.pending.extend(values.filter(|&value| kind_of(unsafe { &*value }) >= IS_ARRAY));
    }

    /// Goes through all that the roots and any marked object refer to.
    unsafe fn widen(&mut self, roots: impl IntoIterator<Item = *const zval>) {
        *self = Self { target: self.target, is_thorough: true, ..Self::default() };
        // SAFETY: see `run`. The store's free slots have their lowest bit set.
        unsafe {
            let store = (*eg()).objects_store;
            for object in (1..store.top as usize).map(|number| *store.object_buckets.add(number)) {
                let is_whole = object.addr() & 1 == 0 && (*object).gc.u.type_info & IS_OBJ_FREE_CALLED == 0;
                if is_whole && (is_marked(object) || self.target == Some(object)) {
                    self.visit_object(object, true);
                }
            }
            self.run(roots);
        }
    }
}

/// # Safety
/// `owner` must be a live array or object.
unsafe fn flag_of(owner: *mut zend_refcounted) -> Option<Mark> {
    // SAFETY: the caller's promise.
    unsafe {
        let word = &raw mut (*owner).gc.u.type_info;
        (*word & GC_PROTECTED != 0).then_some(Mark { owner, word, bits: GC_PROTECTED })
    }
}

/// # Safety
/// `object` must be alive.
unsafe fn guard_of(object: *mut zend_object) -> Option<Mark> {
    // SAFETY: a guarded object has one slot after its properties.
    unsafe {
        let class = (*object).ce;
        if GUARD_BITS == 0 || (*class).ce_flags & ZEND_ACC_USE_GUARDS == 0 {
            return None;
        }
        let slot = (&raw mut (*object).properties_table).cast::<zval>().add((*class).default_properties_count as usize);
        let word = &raw mut (*slot).u2.next;
        Some(Mark { owner: object.cast(), word, bits: *word & GUARD_BITS }).filter(|mark| mark.bits != 0)
    }
}

/// # Safety
/// `object` must be alive.
unsafe fn is_marked(object: *mut zend_object) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        let properties = (*object).properties;
        flag_of(object.cast()).is_some()
            || guard_of(object).is_some()
            || !properties.is_null() && flag_of(properties.cast()).is_some()
    }
}

/// Whether what is encoded or dumped for the object may be something other than its properties.
///
/// # Safety
/// `object` must be alive.
unsafe fn presents_other_values(object: *mut zend_object) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        let class = (*object).ce;
        (*object).handlers != &raw const std_object_handlers
            || !(*class).__debugInfo.is_null()
            || !(*class).__serialize.is_null()
            || Entry::find("jsonserializable").is_some_and(|interface| interface.is_base_of(class))
    }
}

fn arguments(link: Link) -> impl Iterator<Item = *const zval> {
    link.caller.arguments().iter().map(std::ptr::from_ref)
}

/// Whether the marks of the caller, an internal function, lead all the way to the object whose method it has called.
pub fn can_find_all(link: Link) -> bool {
    // SAFETY: a frame holds its arguments.
    unsafe { Search::from(arguments(link), link.callee.object()) }.is_complete()
}
