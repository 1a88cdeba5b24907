//! Digests of an object's declared properties, which tell whether code has written to it.

use super::content::{Content, declared_slots, mix};
use crate::zend::{Value, stack::kind_of, sys::*};

fn digest(object: &Value, of_slot: impl Fn(&zval) -> u64) -> u64 {
    let Some(object) = object.as_object() else { return 0 };
    // SAFETY: the value holds the object.
    declared_slots(unsafe { &*object }).iter().map(of_slot).fold(0, mix)
}

/// Quick, but blind to a string or an array that is changed in place.
pub fn shallow_digest(object: &Value) -> u64 {
    digest(object, |slot| match kind_of(slot) {
        kind if kind <= IS_TRUE => kind.into(),
        // SAFETY: reads a plain integer.
        kind => (unsafe { slot.value.lval } as u64) ^ (u64::from(kind) << 56),
    })
}

pub fn deep_digest(object: &Value) -> u64 {
    // SAFETY: no PHP code runs meanwhile.
    digest(object, |slot| unsafe { Content::at(slot) }.fingerprint().exact)
}
