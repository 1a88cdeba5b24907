//! Giving another extension's object a value to own, and another object to answer for some of its properties.

use std::{
    cell::RefCell,
    ffi::{c_int, c_void},
    mem::ManuallyDrop,
    sync::{PoisonError, RwLock},
};

use rustc_hash::FxHashMap;

use super::{Gc, Value, foreign::ObjectNumber, sys::*, unwind};

pub struct Hooks {
    /// Gets the attached value, and its owner that is about to be freed.
    pub orphaned: fn(&Value, ObjectNumber),
    /// Gets the attached value and a property's name. It must run no PHP code.
    pub answerer: fn(&Value, &[u8]) -> Option<Value>,
}

/// The handlers that ours replaced, by their table.
static REPLACED: RwLock<Vec<(usize, &'static zend_object_handlers)>> = RwLock::new(Vec::new());

thread_local! {
    /// By the owner's address. An entry goes when its owner is freed.
    static ATTACHED: RefCell<FxHashMap<usize, (ManuallyDrop<Value>, &'static Hooks)>> = RefCell::default();
}

/// # Safety
/// `object` must be alive, and have a table that [`attach`] changed.
unsafe fn replaced(object: *mut zend_object) -> &'static zend_object_handlers {
    // SAFETY: the caller's promise.
    let table = unsafe { (*object).handlers.addr() };
    let all = REPLACED.read().unwrap_or_else(PoisonError::into_inner);
    all.iter().find(|(own, _)| *own == table).expect("recorded before the change").1
}

fn with_attached<T>(object: *mut zend_object, look: impl FnOnce(&Value, &Hooks) -> T) -> Option<T> {
    ATTACHED.with_borrow(|all| all.get(&object.addr()).map(|(value, hooks)| look(value, hooks)))
}

/// The owner keeps the value until it is freed, and shows it to the cycle collector. It replaces any other. The
/// owner's handlers must be its extension's own.
pub fn attach(owner: &Value, value: Value, hooks: &'static Hooks) {
    let object = owner.as_object().expect("an object");
    // SAFETY: the extension filled the table at start-up, so it is writable. Other threads see either handler.
    unsafe {
        let table = (*object).handlers.cast_mut();
        assert!(table.cast_const() != &raw const std_object_handlers);
        let mut all = REPLACED.write().unwrap_or_else(PoisonError::into_inner);
        if all.iter().all(|(own, _)| *own != table.addr()) {
            all.push((table.addr(), Box::leak(Box::new(*table))));
            ((*table).free_obj, (*table).get_gc) = (Some(free as _), Some(trace as _));
            // The engine reads plain properties without asking any handler.
            if (*table).read_property.map(|it| it as usize) != std_object_handlers.read_property.map(|it| it as usize) {
                ((*table).read_property, (*table).has_property) = (Some(read_property as _), Some(has_property as _));
            }
        }
    }
    let earlier = ATTACHED.with_borrow_mut(|all| all.insert(object.addr(), (ManuallyDrop::new(value), hooks)));
    drop(earlier.map(|(value, _)| ManuallyDrop::into_inner(value)));
}

/// For the end of the request, when PHP has freed every object that it is going to.
pub fn forget_all() {
    ATTACHED.take();
}

unsafe extern "C" fn free(object: *mut zend_object) {
    unwind::contain_panic(|| {
        let entry = ATTACHED.with_borrow_mut(|all| all.remove(&object.addr()));
        let value = entry.map(|(value, hooks)| (ManuallyDrop::into_inner(value), hooks));
        // SAFETY: the object is whole, and the adopted reference is never released.
        let owner = ObjectNumber::of(&ManuallyDrop::new(unsafe { Value::adopt_object(object) }));
        value.as_ref().zip(owner).inspect(|((value, hooks), owner)| (hooks.orphaned)(value, *owner));
        // SAFETY: the handler that ours replaced, with its own argument.
        unsafe { replaced(object).free_obj.inspect(|free| free(object)) };
    });
}

unsafe extern "C" fn trace(object: *mut zend_object, table: *mut *mut zval, count: *mut c_int) -> *mut HashTable {
    // SAFETY: as above. Its list may be in the buffer that ours reuses, so that is copied first, with no counting.
    unwind::contain_panic(|| unsafe {
        let properties = replaced(object).get_gc.map_or(std::ptr::null_mut(), |list| list(object, table, count));
        with_attached(object, |value, _| {
            let own: Vec<_> =
                (0..*count as usize).map(|index| (*table).add(index).cast::<ManuallyDrop<Value>>().read()).collect();
            Gc::report(table, count, |gc| own.iter().map(|it| &**it).chain([value]).for_each(|it| gc.value(it)));
        });
        properties
    })
}

/// # Safety
/// Both must be alive.
unsafe fn answerer(object: *mut zend_object, name: *mut zend_string) -> Option<Value> {
    // SAFETY: the caller's promise.
    unwind::contain_panic(|| unsafe {
        let answerer = with_attached(object, |value, hooks| (value.clone(), hooks.answerer));
        let answerer = answerer.and_then(|(value, find)| find(&value, bytes(name)))?;
        answerer.as_object().is_some_and(|other| (*other).handlers == (*object).handlers).then_some(answerer)
    })
}

unsafe extern "C" fn read_property(
    object: *mut zend_object,
    name: *mut zend_string,
    kind: c_int,
    cache: *mut *mut c_void,
    out: *mut zval,
) -> *mut zval {
    // SAFETY: the handler that ours replaced, on an object of its own kind. Such a property is computed into `out`.
    unsafe {
        let read = replaced(object).read_property.unwrap_unchecked();
        match answerer(object, name) {
            Some(other) => read(other.as_object().unwrap_unchecked(), name, kind, std::ptr::null_mut(), out),
            None => read(object, name, kind, cache, out),
        }
    }
}

unsafe extern "C" fn has_property(
    object: *mut zend_object,
    name: *mut zend_string,
    check: c_int,
    cache: *mut *mut c_void,
) -> c_int {
    // SAFETY: the handler that ours replaced, on an object of its own kind.
    unsafe {
        let has = replaced(object).has_property.unwrap_unchecked();
        match answerer(object, name) {
            Some(other) => has(other.as_object().unwrap_unchecked(), name, check, std::ptr::null_mut()),
            None => has(object, name, check, cache),
        }
    }
}
