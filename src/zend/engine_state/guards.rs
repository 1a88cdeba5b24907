//! PHP marks a property while its `__get`, `__set`, `__isset` or `__unset` runs, to stop recursion.
//! A parked task's marks would make other tasks' reads fail, so they are lifted for as long as it is parked.

use crate::zend::{
    Value,
    stack::{self, Frame},
    sys::*,
};

const MAGIC_BITS: u32 = 0xf;

/// The frame's object, if the frame may be that of a magic method. The engine calls those as top frames.
#[inline]
fn guarded_object(frame: Frame) -> Option<*mut zend_object> {
    // SAFETY: a frame holds its object.
    let is_guarded = |&object: &*mut zend_object| unsafe { (*(*object).ce).ce_flags } & ZEND_ACC_USE_GUARDS != 0;
    frame.object().filter(|_| frame.is_entered_from_c()).filter(is_guarded)
}

#[inline]
pub fn may_be_set_for(frame: Frame) -> bool {
    guarded_object(frame).is_some()
}

pub struct Lifted(Vec<(*mut u32, u32)>);

/// Every other stack lifted its own marks when it stopped, so all that are set belong to this one.
pub fn lift() -> Lifted {
    let mut lifted = Vec::new();
    // SAFETY: a guarded object has one slot after its properties: a name with its mark, or a table of marks.
    // Marks in the table never move, and their objects outlive the parked frames.
    unsafe {
        for object in stack::inspect(|frames| frames.filter_map(guarded_object).collect::<Vec<_>>()) {
            let slot = (&raw mut (*object).properties_table)
                .cast::<zval>()
                .add((*(*object).ce).default_properties_count as usize);
            if u32::from((*slot).u1.v.type_) == IS_STRING && (*slot).u2.next & MAGIC_BITS != 0 {
                // Asking for a second name forces the table. A lone mark, once clear, is reused for any name.
                let other = Value::from(if (*(*slot).value.str_).len == 0 { "-" } else { "" });
                zend_get_property_guard(object, (*other.as_ptr()).value.str_);
            }
            if u32::from((*slot).u1.v.type_) == IS_ARRAY {
                for mark in pointers::<u32>((*slot).value.arr).map(|mark| mark.map_addr(|address| address & !1)) {
                    if *mark & MAGIC_BITS != 0 {
                        lifted.push((mark, *mark & MAGIC_BITS));
                        *mark &= !MAGIC_BITS;
                    }
                }
            }
        }
    }
    Lifted(lifted)
}

impl Lifted {
    pub fn restore(self) {
        for (mark, bits) in self.0 {
            // SAFETY: see `lift`.
            unsafe { *mark |= bits };
        }
    }
}
