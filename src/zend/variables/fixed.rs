//! Keeping variables as they lie, for a flow that waits while C code may point into one.
//!
//! A flow always gets its values back, but a plain value may come back in a reference, and a home may be a new one.

use super::{
    Place,
    place::Identity,
    saved::{Content, reference_in},
};
use crate::zend::{
    Value,
    stack::{self, Frame, Operand, kind_of},
    sys::*,
};

/// Dropping it can run PHP code.
#[derive(Default)]
pub struct Fixed {
    /// A reference that has another holder is never replaced.
    references: Vec<Content>,
    pub(super) plain: Vec<Identity>,
}

/// `$GLOBALS['x'] .= $object` points into the symbol table while `__toString()` runs, and a switch adds and removes entries.
pub(super) fn pin_globals_in_use() {
    let target = |frame: Frame| match frame.operands()[0] {
        Operand::Temporary(target) if frame.opcode() == Some(ZEND_ASSIGN_OP) && kind_of(target) == IS_INDIRECT => {
            // SAFETY: reads the address alone.
            Some(unsafe { target.value.zv })
        }
        _ => None,
    };
    let slots: Vec<_> = stack::inspect(|frames| frames.filter_map(target).collect());
    // SAFETY: it only compares the addresses, unless they lie in the table.
    unsafe { fs_pin_globals(slots.as_ptr(), slots.len()) };
}

impl Fixed {
    pub(super) fn add(&mut self, place: &Place) {
        // SAFETY: the slot is valid, and holds any reference that it names.
        let Some(&bits) = place.locate().map(|slot| unsafe { &*slot }) else { return };
        if let Some(reference) = reference_in(&bits) {
            // SAFETY: as above.
            unsafe { (*reference).gc.refcount += 1 };
            self.references.push(Content { bits, typed: std::ptr::null_mut() });
        } else if kind_of(&bits) != IS_UNDEF {
            self.plain.push(place.identity());
        }
    }

    /// For a variable that was plain, once its flow is back.
    pub(super) fn make_plain(&mut self, place: &Place) {
        // SAFETY: the slot is valid. It gets the value of its reference, which we take over without the constraint.
        unsafe {
            let Some(bits) = place.locate().map(|slot| *slot) else { return };
            let Some(reference) = reference_in(&bits) else { return };
            let mut value = std::mem::zeroed();
            std::mem::take(&mut *(&raw mut (*reference).val).cast::<Value>()).write_to(&raw mut value);
            place.write(value);
            self.references.push(Content { bits, typed: place.typed });
        }
    }
}
