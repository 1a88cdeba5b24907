//! Learning when an object is freed, without holding it. Its handle then goes to another.

use std::ptr;

use super::{Observer, Variable};
use crate::zend::{sys::*, unwind};

crate::php_thread_local! {
    static WATCHED: *mut HashTable = ptr::null_mut();
}

unsafe extern "C" fn freed<O: Observer>(handle: *mut zval) {
    // SAFETY: the table holds integers.
    let handle = unsafe { (*handle).value.lval } as u32;
    unwind::contain_panic(|| O::object_freed(handle));
}

/// Has the observer told when the variable's object goes. Returns false if it is too late for that. It can bail out.
pub fn watch_lifetime<O: Observer>(variable: Variable) -> bool {
    let Some(handle) = variable.object().map(|object| object.handle) else { return false };
    // SAFETY: the engine removes an object's entry as it frees it, which has not begun, or else `forget_all` does.
    unsafe {
        let object = fs_access_object(handle);
        if !object.is_null() {
            if WATCHED.get().is_null() {
                WATCHED.set(fs_access_new_weak_table(Some(freed::<O>)));
            }
            fs_access_add_weakly(WATCHED.get(), object);
        }
        !object.is_null()
    }
}

pub(super) fn forget_all() {
    let table = WATCHED.replace(ptr::null_mut());
    if !table.is_null() {
        // SAFETY: its objects are alive, because each would have left it.
        unsafe { fs_access_free_weak_table(table) };
    }
}
