//! Finding the variable that a PHP reference stands for.
//!
//! A reference does not know where it was taken, so each variable is noted as one is about to be. A note holds nothing
//! alive, and counts only while its variable is seen to hold that very reference.

use std::{cell::RefCell, ptr, rc::Rc};

use rustc_hash::FxHashMap;

use super::{
    Content, Key, Variable,
    variable::{Kind, Local},
};
use crate::zend::{stack::kind_of, sys::*};

/// References to elements that lie deeper are not followed.
const DEEPEST: usize = 8;
const MOST_UNRESOLVED: usize = 16;

/// Names an object that may be gone.
#[derive(Clone, Copy)]
struct Holder(u32, *const zend_class_entry);

enum Origin {
    Declared(Holder, u32),
    Dynamic(Holder, Box<[u8]>),
    /// Classes last for the request.
    Static(*const zend_property_info),
    Global(Box<[u8]>),
    Local(Option<Holder>, Local),
}

enum OwnedKey {
    Int(i64),
    Text(Box<[u8]>),
}

/// Where a reference was taken: a variable, or an element of one.
pub(super) struct Alias(Origin, Vec<OwnedKey>);

#[derive(Default)]
struct Aliases {
    by_reference: FxHashMap<usize, Rc<Alias>>,
    /// Those whose reference did not exist yet.
    unresolved: Vec<Alias>,
    size_after_sweep: usize,
}

thread_local! {
    static ALIASES: RefCell<Aliases> = RefCell::default();
}

impl Holder {
    fn of(object: &zend_object) -> Self {
        Self(object.handle, object.ce)
    }

    /// It may be another of the same class, whose slots are the same.
    fn get<'a>(self) -> Option<&'a zend_object> {
        // SAFETY: the shim gives only whole objects.
        unsafe { fs_access_object(self.0).as_ref() }.filter(|object| ptr::eq(object.ce, self.1))
    }
}

impl Alias {
    fn of<'a>(variable: Variable, keys: impl Iterator<Item = Key<'a>>) -> Self {
        let origin = match variable.0 {
            Kind::Declared(object, offset) => Origin::Declared(Holder::of(object), offset),
            Kind::Dynamic(object, name) => Origin::Dynamic(Holder::of(object), name.into()),
            Kind::Static(info) => Origin::Static(info),
            Kind::Global(name) => Origin::Global(name.into()),
            Kind::Local(closure, local) => Origin::Local(closure.map(Holder::of), local),
        };
        let keys = keys.map(|key| match key {
            Key::Int(index) => OwnedKey::Int(index),
            Key::Text(text) => OwnedKey::Text(text.into()),
        });
        Self(origin, keys.collect())
    }

    /// It is valid until PHP code runs.
    pub fn variable(&self) -> Option<Variable<'_>> {
        Some(Variable(match &self.0 {
            Origin::Declared(holder, offset) => Kind::Declared(holder.get()?, *offset),
            Origin::Dynamic(holder, name) => Kind::Dynamic(holder.get()?, name),
            // SAFETY: notes end with the request.
            Origin::Static(info) => Kind::Static(unsafe { &**info }),
            Origin::Global(name) => Kind::Global(name),
            Origin::Local(None, local) => Kind::Local(None, *local),
            Origin::Local(Some(holder), local) => {
                let closure = holder.get()?;
                // SAFETY: the object is a Closure. Its table is made with it, so is only fetched here.
                unsafe {
                    let function = zend_get_closure_method_def(ptr::from_ref(closure).cast_mut()).cast_mut();
                    let has_table = u32::from((*function).type_) == ZEND_USER_FUNCTION
                        && !(*function).op_array.static_variables.is_null();
                    let is_same = has_table && ptr::eq(fs_access_static_variables(function), local.table);
                    (is_same && local.index < (*local.table).nNumUsed).then_some(Kind::Local(Some(closure), *local))?
                }
            }
        }))
    }

    pub fn keys(&self) -> impl Iterator<Item = Key<'_>> {
        self.1.iter().map(|key| match key {
            OwnedKey::Int(index) => Key::Int(*index),
            OwnedKey::Text(text) => Key::Text(text),
        })
    }

    /// The address of the reference that is there now.
    fn reference(&self) -> Option<usize> {
        // SAFETY: each slot is null or part of a live variable.
        unsafe { reference_in(self.keys().fold(self.variable()?.slot(), |slot, key| Content::at(slot).slot_of(key))) }
    }
}

impl Aliases {
    fn get(&self, reference: usize) -> Option<&Rc<Alias>> {
        self.by_reference.get(&reference).filter(|alias| alias.reference() == Some(reference))
    }

    fn resolve(&mut self) {
        let mut unresolved = std::mem::take(&mut self.unresolved);
        // The instruction that makes the newest reference may be yet to come.
        let newest = unresolved.pop_if(|alias| alias.reference().is_none());
        for alias in unresolved.drain(..) {
            if let Some(reference) = alias.reference().filter(|&reference| self.get(reference).is_none()) {
                self.by_reference.insert(reference, Rc::new(alias));
            }
        }
        unresolved.extend(newest);
        self.unresolved = unresolved;
        if self.by_reference.len() > 2 * self.size_after_sweep + 64 {
            self.by_reference.retain(|&reference, alias| alias.reference() == Some(reference));
            self.size_after_sweep = self.by_reference.len();
        }
    }
}

/// # Safety
/// `slot` must be null or valid.
#[inline(always)]
pub(super) unsafe fn reference_in(slot: *const zval) -> Option<usize> {
    // SAFETY: the type says which member is live.
    unsafe { slot.as_ref().filter(|slot| kind_of(slot) == IS_REFERENCE).map(|slot| slot.value.ref_.addr()) }
}

/// Notes that a reference is about to be taken to the variable, or to its element at these keys.
pub(super) fn expect<'a>(variable: Variable, keys: impl Iterator<Item = Key<'a>>) {
    let alias = Alias::of(variable, keys);
    if alias.1.len() <= DEEPEST {
        ALIASES.with_borrow_mut(|aliases| {
            if aliases.unresolved.len() >= MOST_UNRESOLVED {
                aliases.resolve();
            }
            aliases.unresolved.push(alias);
        });
    }
}

/// Where this reference was first taken, of the places that still hold it.
pub(super) fn find(reference: usize) -> Option<Rc<Alias>> {
    ALIASES.with_borrow_mut(|aliases| {
        aliases.get(reference).cloned().or_else(|| {
            (!aliases.unresolved.is_empty()).then(|| aliases.resolve())?;
            aliases.get(reference).cloned()
        })
    })
}

pub(super) fn forget_all() {
    ALIASES.take();
}
