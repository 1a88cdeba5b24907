//! PHP marks a property while its `__get`, `__set`, `__isset` or `__unset` runs, to stop recursion.
//! A parked task's marks would make other tasks' reads fail, so they are lifted for as long as it is parked.

use crate::zend::{Value, frames, sys::*};

const MAGIC_BITS: u32 = 0xf;

/// The frame's object, if the frame may be that of a magic method. The engine calls those as top frames.
///
/// # Safety
/// `frame` must be alive.
#[inline(always)]
unsafe fn guarded_object(frame: *mut zend_execute_data) -> Option<*mut zend_object> {
    // SAFETY: the caller's promise. A frame holds its object.
    unsafe {
        let (info, object) = ((*frame).This.u1.type_info, (*frame).This.value.obj);
        let is_top_method = info & (ZEND_CALL_TOP | 0xff) == ZEND_CALL_TOP | IS_OBJECT;
        (is_top_method && (*(*object).ce).ce_flags & ZEND_ACC_USE_GUARDS != 0).then_some(object)
    }
}

#[inline(always)]
pub fn may_be_set() -> bool {
    // SAFETY: the running stack is alive.
    unsafe {
        let mut frame = (*eg()).current_execute_data;
        while !frame.is_null() && guarded_object(frame).is_none() {
            frame = (*frame).prev_execute_data;
        }
        !frame.is_null()
    }
}

pub struct Lifted(Vec<(*mut u32, u32)>);

/// Every other stack lifted its own marks when it stopped, so all that are set belong to this one.
pub fn lift() -> Lifted {
    let mut lifted = Vec::new();
    // SAFETY: a guarded object has one slot after its properties: a name with its mark, or a table of marks.
    // Marks in the table never move, and their objects outlive the parked frames.
    unsafe {
        for object in frames::running().filter_map(|frame| guarded_object(frame)) {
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
