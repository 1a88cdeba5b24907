//! What is bound to a statement and shared with other tasks: variables and streams.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use rustc_hash::FxHashMap;

use super::ffi::STATEMENT;
use crate::zend::{Result, Value, stream::Stream, sys::*, unwind};

/// Calls `visit` with each parameter's slot.
///
/// # Safety
/// `visit` must run no PHP code, which could change the parameters.
#[inline]
unsafe fn for_each_slot(statement: &Value, mut visit: impl FnMut(*mut zval)) {
    let (Some(statement), mut position) = (STATEMENT.object(statement), 0) else { return };
    // SAFETY: the object is a statement, and the shim gives live slots until it gives null.
    while let Some(slot) = unsafe { fs_pdo_next_parameter(statement, &raw mut position).as_mut() } {
        visit(slot);
    }
}

/// # Safety
/// `slot` must be valid.
#[inline]
unsafe fn kind_of(slot: *const zval) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { (*slot).u1.v.type_.into() }
}

#[inline]
pub fn has_shared(statement: &Value) -> bool {
    let mut has_any = false;
    // SAFETY: only reads the slots.
    unsafe { for_each_slot(statement, |slot| has_any |= matches!(kind_of(slot), IS_REFERENCE | IS_RESOURCE)) };
    has_any
}

pub fn streams(statement: &Value) -> Vec<Stream> {
    let mut streams = Vec::new();
    // SAFETY: the slots hold their values, so dropping a copy frees nothing.
    unsafe { for_each_slot(statement, |slot| streams.extend(Stream::new(&Value::copied(slot)))) };
    streams
}

/// Each value, with its name or position.
pub fn all(statement: &Value) -> Vec<(Value, Value)> {
    let mut all = Vec::new();
    // SAFETY: each slot is a parameter's, and the shim writes a value that is ours.
    unsafe {
        for_each_slot(statement, |slot| {
            all.push((Value::filled(|key| fs_pdo_parameter_key(slot, key)), Value::copied(slot)))
        });
    }
    all
}

/// A counted PHP reference.
struct Variable(zval);

impl Variable {
    /// # Safety
    /// `slot` must hold a reference.
    unsafe fn in_slot(slot: *const zval) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            (*(*slot).value.ref_).gc.refcount += 1;
            Self(slot.read())
        }
    }

    fn reference(&self) -> *mut zend_reference {
        // SAFETY: the zval is a reference.
        unsafe { self.0.value.ref_ }
    }

    fn value(&self) -> Value {
        // SAFETY: we keep the reference alive.
        unsafe { Value::copied(&raw const self.0) }
    }

    /// Puts this in place of the reference in `slot`.
    ///
    /// # Safety
    /// `slot` must hold a reference that somebody else holds too.
    unsafe fn replace(&self, slot: *mut zval) {
        // SAFETY: the caller's promise.
        unsafe {
            (*(*slot).value.ref_).gc.refcount -= 1;
            (*self.reference()).gc.refcount += 1;
            (*slot).value.ref_ = self.reference();
        }
    }
}

impl Drop for Variable {
    fn drop(&mut self) {
        // SAFETY: gives up our count.
        unsafe { zval_ptr_dtor(&raw mut self.0) };
    }
}

/// The variables that are bound to a statement, each with the value that it had when `execute()` was called.
#[derive(Default)]
pub struct Variables(FxHashMap<*mut zend_reference, (Variable, Value)>);

impl Variables {
    /// Gives `None` if there are none.
    #[inline]
    pub fn of(statement: &Value) -> Option<Self> {
        let mut variables = None::<Self>;
        // SAFETY: only reads the slots, and counts what they hold.
        unsafe {
            for_each_slot(statement, |slot| {
                if kind_of(slot) == IS_REFERENCE {
                    let variables = &mut variables.get_or_insert_default().0;
                    variables
                        .entry((*slot).value.ref_)
                        .or_insert_with(|| (Variable::in_slot(slot), Value::copied(slot)));
                }
            });
        }
        variables
    }

    /// Runs `execute` with private copies bound in their place, because the drivers point into them across their waits.
    pub fn lend(mut self, statement: &Value, execute: impl FnOnce() -> Result<()>) -> Result<()> {
        // Another task may have bound more while this one waited for its turn.
        for (reference, bound) in Self::of(statement).unwrap_or_default().0 {
            self.0.entry(reference).or_insert(bound);
        }
        let (mut to_private, mut to_shared, mut pairs) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
        for (shared, before) in self.0.into_values() {
            let mut slot = MaybeUninit::<zval>::zeroed();
            // SAFETY: the shim writes a new reference.
            let private = unwind::protect(|| unsafe {
                fs_pdo_new_variable(slot.as_mut_ptr(), before.as_ptr());
                Variable(slot.assume_init_read())
            })?;
            to_private.insert(shared.reference(), pairs.len());
            to_shared.insert(private.reference(), pairs.len());
            pairs.push((shared, private, before));
        }
        rebind(statement, |reference| to_private.get(&reference).map(|&index| &pairs[index].1));
        let result = execute();
        rebind(statement, |reference| to_shared.get(&reference).map(|&index| &pairs[index].0));
        pairs.iter().for_each(|(shared, private, before)| keep_conversion(shared, private, before));
        result
    }
}

/// `replacement` must answer only for references that the caller holds.
fn rebind<'a>(statement: &Value, replacement: impl Fn(*mut zend_reference) -> Option<&'a Variable>) {
    // SAFETY: each slot that changes holds a reference, which is not freed because `lend` holds it too.
    unsafe {
        for_each_slot(statement, |slot| {
            let variable = (kind_of(slot) == IS_REFERENCE).then(|| replacement((*slot).value.ref_));
            variable.flatten().inspect(|variable| variable.replace(slot));
        });
    }
}

/// The drivers convert a variable in place, so that a stream is read only once. A later assignment wins over that.
fn keep_conversion(shared: &Variable, private: &Variable, before: &Value) {
    let (now, converted) = (shared.value(), private.value());
    // SAFETY: all three are live values. Like the drivers, this writes to the variable whatever its declared type.
    unsafe {
        if converted.kind() != before.kind() && zend_is_identical(now.as_ptr(), before.as_ptr()) {
            drop((&raw mut (*shared.reference()).val).cast::<Value>().replace(converted));
        }
    }
}
