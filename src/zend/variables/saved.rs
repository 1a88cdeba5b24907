//! What one flow of control has in a variable.

use std::{
    mem::{self, ManuallyDrop},
    ptr,
};

use crate::zend::{Value, stack::kind_of, sys::*};

/// Owns all that it names. Dropping it can run PHP code.
#[derive(Clone, Default)]
pub(super) struct Saved {
    /// The content of the variable's home reference.
    pub value: Value,
    /// What the variable holds in place of that reference, after `unset()` or `=&`.
    pub other: Option<Box<Content>>,
}

/// The whole content of a variable, which may be undefined or a reference.
pub(super) struct Content {
    pub bits: zval,
    /// The property whose type goes on constraining the reference, so that it still fits when it comes back.
    pub typed: *mut zend_property_info,
}

#[inline(always)]
pub(super) fn is_same(one: &zval, other: &zval) -> bool {
    // SAFETY: reads plain integers. Up to `true`, the payload means nothing.
    unsafe {
        let kind = one.u1.type_info;
        kind == other.u1.type_info && (kind <= IS_TRUE || one.value.lval == other.value.lval)
    }
}

#[inline(always)]
pub(super) fn reference_in(content: &zval) -> Option<*mut zend_reference> {
    // SAFETY: the type says which member is live.
    (kind_of(content) == IS_REFERENCE).then_some(unsafe { content.value.ref_ })
}

#[inline(always)]
pub(super) fn bits_of(value: &Value) -> &zval {
    // SAFETY: a value is a zval.
    unsafe { &*value.as_ptr() }
}

/// Counts one holder more or less, and never frees.
///
/// # Safety
/// `content` must be valid, and must keep a holder.
#[inline(always)]
unsafe fn count(content: &zval, change: i32) {
    // SAFETY: content with type flags points to a live header.
    unsafe {
        if content.u1.v.type_flags != 0 {
            let holders = &raw mut (*content.value.counted).gc.refcount;
            *holders = (*holders).wrapping_add_signed(change);
        }
    }
}

impl Content {
    /// A typed property that was never set differs from one that was unset, for which `__get()` is called.
    #[inline(always)]
    pub fn is_same(&self, bits: &zval) -> bool {
        // SAFETY: reads plain integers.
        is_same(&self.bits, bits) && (kind_of(bits) != IS_UNDEF || unsafe { self.bits.u2.extra == bits.u2.extra })
    }

    fn constrained(&self) -> Option<*mut zend_reference> {
        reference_in(&self.bits).filter(|_| !self.typed.is_null())
    }

    fn unconstrain(&mut self) {
        // SAFETY: we hold the reference, and one of its constraints.
        self.constrained().inspect(|&reference| unsafe { fs_reference_unconstrain(reference, self.typed) });
        self.typed = ptr::null_mut();
    }

    pub fn into_bits(mut self) -> zval {
        // SAFETY: zero is an undefined zval, which is dropped in its place.
        mem::replace(&mut self.bits, unsafe { mem::zeroed() })
    }
}

impl Clone for Content {
    fn clone(&self) -> Self {
        // SAFETY: we hold the content.
        unsafe {
            count(&self.bits, 1);
            self.constrained().inspect(|&reference| fs_reference_constrain(reference, self.typed));
        }
        Self { ..*self }
    }
}

impl Drop for Content {
    fn drop(&mut self) {
        self.unconstrain();
        // SAFETY: gives up our hold.
        unsafe { zval_ptr_dtor(&raw mut self.bits) };
    }
}

impl Saved {
    /// Whether dropping it could run PHP code.
    pub fn is_counted(&self) -> bool {
        // SAFETY: reads plain integers.
        self.value.is_counted() || self.other.as_ref().is_some_and(|other| unsafe { other.bits.u1.v.type_flags } != 0)
    }

    #[inline(always)]
    pub fn is_same(&self, saved: &Self) -> bool {
        is_same(bits_of(&self.value), bits_of(&saved.value))
            && match (&self.other, &saved.other) {
                (None, None) => true,
                (Some(one), Some(other)) => one.is_same(&other.bits),
                _ => false,
            }
    }

    /// Lets go of it without waking the cycle collector. Keeps it, and so leaks it, unless it is a copy of `original`.
    #[inline(always)]
    pub fn drop_copy(self, original: &Self) {
        let mut copy = ManuallyDrop::new(self);
        debug_assert!(copy.is_same(original));
        if copy.is_same(original) {
            // SAFETY: the original holds all of it too.
            unsafe {
                count(bits_of(&copy.value), -1);
                if let Some(mut other) = copy.other.take() {
                    other.unconstrain();
                    count(&other.into_bits(), -1);
                }
            }
        }
    }
}
