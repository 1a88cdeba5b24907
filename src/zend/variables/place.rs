//! Where the engine keeps a variable.

use std::{cell::Cell, ptr};

use crate::zend::{Value, stack::kind_of, sys::*};

/// Keeps no object alive, and knows when its object has gone.
pub(super) struct Owner {
    _weak_reference: Value,
    object: *const *mut zend_object,
}

impl Owner {
    /// It can bail out.
    ///
    /// # Safety
    /// `object` must be alive.
    pub unsafe fn of(object: *mut zend_object) -> Option<Self> {
        let mut referent = ptr::null();
        // SAFETY: the caller's promise. The shim writes an owned value, or nothing.
        let weak_reference = unsafe {
            fs_keep_homes_from_copies(object);
            Value::filled(|out| referent = fs_weak_reference(out, object))
        };
        (!referent.is_null()).then_some(Self { _weak_reference: weak_reference, object: referent })
    }

    #[inline(always)]
    fn get(&self) -> Option<*mut zend_object> {
        // The WeakReference outlasts the collector's verdict, and in some versions the properties too.
        let is_staying = |info| info & IS_OBJ_FREE_CALLED == 0 && !(FS_DOOMED_FROM..FS_DOOMED_UNTIL).contains(&info);
        // SAFETY: we hold the WeakReference.
        unsafe { Some(*self.object).filter(|&it| !it.is_null() && is_staying((*it).gc.u.type_info)) }
    }
}

/// A key of the global symbol table, or of an object's dynamic properties. Its bucket can move and go.
pub(super) struct Entry {
    key: Cell<Value>,
    /// The position at which it was last found.
    hint: Cell<u32>,
}

impl Entry {
    pub fn new(key: Value) -> Self {
        assert!(key.as_bytes().is_some());
        Self { key: key.into(), hint: Cell::default() }
    }

    #[inline(always)]
    fn key(&self) -> *mut zend_string {
        // SAFETY: the key is always a string.
        unsafe { (*(*self.key.as_ptr()).as_ptr()).value.str_ }
    }

    /// # Safety
    /// `table` must be alive.
    #[inline(always)]
    unsafe fn bucket(&self, table: *mut HashTable) -> *mut zval {
        // SAFETY: symbol tables are never packed, so they have `nNumUsed` buckets. A deleted one has no key.
        unsafe {
            let hinted = (*table).__bindgen_anon_1.arData.wrapping_add(self.hint.get() as usize);
            let is_there = self.hint.get() < (*table).nNumUsed && (*hinted).key == self.key();
            if is_there && kind_of(&(*hinted).val) != IS_UNDEF { hinted.cast() } else { self.search(table) }
        }
    }

    unsafe fn search(&self, table: *mut HashTable) -> *mut zval {
        // SAFETY: a value that is found is the first field of its bucket, which holds a key.
        unsafe {
            let found = zend_hash_find(table, self.key()).cast::<Bucket>();
            if !found.is_null() {
                self.hint.set(found.offset_from((*table).__bindgen_anon_1.arData) as u32);
                self.key.set(Value::from_string((*found).key));
            }
            found.cast()
        }
    }
}

/// A variable that exists for the rest of the request, or until its object goes.
pub struct Place {
    /// Null for an entry.
    pub(super) slot: *mut zval,
    pub(super) owner: Option<Owner>,
    pub(super) entry: Option<Entry>,
    /// Null unless it is a typed property.
    pub(super) typed: *mut zend_property_info,
    /// A function's static variable is not initialized until it is a reference.
    pub(super) is_function_static: bool,
}

/// The same for two places exactly if they are one variable, as long as both exist.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Identity(pub usize, pub Box<[u8]>);

/// What an entry that is not in its table reads as.
static ABSENT: [u64; 2] = [0; 2];

impl Place {
    pub(super) fn at(slot: *mut zval) -> Self {
        Self { slot, owner: None, entry: None, typed: ptr::null_mut(), is_function_static: false }
    }

    /// `name` must be a string.
    pub(super) fn named(name: Value) -> Self {
        Self { entry: Some(Entry::new(name)), ..Self::at(ptr::null_mut()) }
    }

    #[inline(always)]
    pub(super) fn exists(&self) -> bool {
        self.owner.as_ref().is_none_or(|owner| owner.get().is_some())
    }

    pub(super) fn identity(&self) -> Identity {
        let Some(entry) = &self.entry else { return Identity(self.slot.addr(), Box::default()) };
        // SAFETY: the entry holds its key.
        Identity(self.object().map_or(0, |object| object.addr()), unsafe { bytes(entry.key()) }.into())
    }

    #[inline(always)]
    fn object(&self) -> Option<*mut zend_object> {
        self.owner.as_ref().and_then(Owner::get)
    }

    #[inline(always)]
    fn table(&self) -> *mut HashTable {
        // SAFETY: the object is alive.
        unsafe { self.object().map_or(&raw mut (*eg()).symbol_table, |object| fs_own_properties(object)) }
    }

    /// Where its content is until PHP code runs again. It may be written only if it is not undefined.
    #[inline(always)]
    pub(super) fn locate(&self) -> Option<*mut zval> {
        if !self.exists() {
            return None;
        }
        let Some(entry) = &self.entry else { return Some(self.slot) };
        // SAFETY: the table is alive, and so is what an indirect entry points to.
        Some(unsafe {
            match entry.bucket(self.table()) {
                found if found.is_null() => ABSENT.as_ptr().cast_mut().cast(),
                found if kind_of(&*found) == IS_INDIRECT => (*found).value.zv,
                found => found,
            }
        })
    }

    /// Whether the spare word of its zval says how it is undefined.
    #[inline]
    pub(super) fn has_flags(&self) -> bool {
        self.owner.is_some() && self.entry.is_none()
    }

    /// Overwrites the content, which is not released.
    ///
    /// # Safety
    /// It must exist. It takes over `content`, which must be right for its type.
    pub(super) unsafe fn write(&self, content: zval) {
        // SAFETY: the caller's promise. An entry that is deleted holds null, so no destructor runs.
        unsafe {
            let is_undefined = kind_of(&content) == IS_UNDEF;
            let slot = match &self.entry {
                Some(entry) => {
                    let table = self.table();
                    let found = fs_table_add_null(table, entry.key());
                    if kind_of(&*found) == IS_INDIRECT {
                        fs_table_note_undefined(table);
                        (*found).value.zv
                    } else if is_undefined {
                        Value::NULL.write_to(found);
                        zend_hash_del_bucket(table, found.cast());
                        return;
                    } else {
                        found
                    }
                }
                None => self.slot,
            };
            ((*slot).value, (*slot).u1) = (content.value, content.u1);
            if let Some(object) = self.object().filter(|_| self.has_flags()) {
                (*slot).u2.extra = if is_undefined { content.u2.extra } else { 0 };
                if is_undefined && !(*object).properties.is_null() {
                    fs_table_note_undefined((*object).properties);
                }
            }
        }
    }
}
