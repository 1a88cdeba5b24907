//! Standing in front of what other extensions' objects do outside their methods.

use std::{
    mem::ManuallyDrop,
    ptr,
    sync::{Mutex, OnceLock, PoisonError},
};

use super::{Result, Value, class::Entry, intercept::Function, sys::*, unwind};

pub struct ObjectHooks {
    /// The last reference has gone. Keeping a new one puts off the freeing.
    pub released: fn(&Value),
    /// The value must not be cloned.
    pub around_free: fn(&Value, &mut dyn FnMut()),
    /// Sees each method that the object has and its class does not.
    pub extra_method: fn(Function),
}

struct Patched {
    table: usize,
    original: zend_object_handlers,
    hooks: &'static ObjectHooks,
}

static PATCHED: [OnceLock<Patched>; 8] = [const { OnceLock::new() }; 8];

/// # Safety
/// `object` must be alive, and have a table that [`watch_objects`] changed.
unsafe fn patched(object: *mut zend_object) -> &'static Patched {
    // SAFETY: the caller's promise.
    let table = unsafe { (*object).handlers.addr() };
    PATCHED.iter().filter_map(OnceLock::get).find(|patched| patched.table == table).expect("recorded before the change")
}

unsafe extern "C" fn destruct(object: *mut zend_object) {
    // SAFETY: the engine holds the object during this call.
    unsafe {
        let patched = patched(object);
        patched.original.dtor_obj.inspect(|destruct| destruct(object));
        unwind::contain_panic(|| (patched.hooks.released)(&ManuallyDrop::new(Value::adopt_object(object))));
    }
}

unsafe extern "C" fn free(object: *mut zend_object) {
    // SAFETY: the object is whole until the original runs.
    unwind::contain_panic(|| unsafe {
        let (patched, value) = (patched(object), ManuallyDrop::new(Value::adopt_object(object)));
        (patched.hooks.around_free)(&value, &mut || _ = patched.original.free_obj.inspect(|free| free(object)));
    });
}

unsafe extern "C" fn find_method(
    object: *mut *mut zend_object,
    name: *mut zend_string,
    key: *const zval,
) -> *mut zend_function {
    // SAFETY: the handler that ours replaced, with its own arguments.
    unsafe {
        let patched = patched(*object);
        let method = patched.original.get_method.map_or(ptr::null_mut(), |find| find(object, name, key));
        let flags = ZEND_ACC_NEVER_CACHE | ZEND_ACC_CALL_VIA_TRAMPOLINE;
        if !method.is_null()
            && u32::from((*method).type_) == ZEND_INTERNAL_FUNCTION
            && (*method).common.fn_flags & flags == ZEND_ACC_NEVER_CACHE
        {
            unwind::contain_panic(|| (patched.hooks.extra_method)(Function::from_ptr(method)));
        }
        method
    }
}

/// Needs a running request, because only an object can show its table. That table must be the extension's own.
pub fn watch_objects(class: Entry, hooks: &'static ObjectHooks) {
    static LOCK: Mutex<()> = Mutex::new(());
    // SAFETY: an object that was never constructed can be freed.
    let sample = unsafe { Value::filled(|out| _ = object_init_ex(out, class.0)) };
    // SAFETY: the object is alive.
    let Some(table) = sample.as_object().map(|object| unsafe { (*object).handlers.cast_mut() }) else { return };
    let _lock = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    if table.cast_const() == &raw const std_object_handlers
        || PATCHED.iter().filter_map(OnceLock::get).any(|patched| patched.table == table.addr())
    {
        return;
    }
    let record = PATCHED.iter().find(|slot| slot.get().is_none()).expect("room for every class that is watched");
    // SAFETY: the extension filled the table at start-up, so it is writable. Other threads see either handler.
    unsafe {
        record.get_or_init(|| Patched { table: table.addr(), original: *table, hooks });
        (*table).dtor_obj = Some(destruct);
        (*table).free_obj = Some(free);
        (*table).get_method = Some(find_method);
    }
}

/// Gets the object, and a step of `foreach` over it.
pub type AroundStep = fn(&Value, &dyn Fn() -> Result<()>) -> Result<()>;
type Iterate = unsafe extern "C" fn(*mut zend_class_entry, *mut zval, i32) -> *mut zend_object_iterator;

struct Iteration {
    start: Iterate,
    around: AroundStep,
    /// The iterator's own functions, and ours in front of them.
    functions: OnceLock<[zend_object_iterator_funcs; 2]>,
}

static ITERATIONS: [OnceLock<Iteration>; 2] = [const { OnceLock::new() }; 2];

unsafe extern "C" fn start_iterating<const CLASS: usize>(
    class: *mut zend_class_entry,
    object: *mut zval,
    by_reference: i32,
) -> *mut zend_object_iterator {
    let Some(iteration) = ITERATIONS[CLASS].get() else { return ptr::null_mut() };
    let iterator = std::cell::Cell::new(ptr::null_mut());
    // SAFETY: the function that ours replaced, with its own arguments. The engine frees an iterator even if it threw.
    unsafe {
        let start = || unwind::protect(|| iterator.set((iteration.start)(class, object, by_reference)));
        unwind::boundary(|| (iteration.around)(&Value::copied(object), &start));
        if let Some(iterator) = iterator.get().as_mut() {
            let own = *iterator.funcs;
            let (move_forward, rewind) = (step::<CLASS, false> as _, own.rewind.and(Some(step::<CLASS, true> as _)));
            let ours = zend_object_iterator_funcs { move_forward: Some(move_forward), rewind, ..own };
            iterator.funcs = &iteration.functions.get_or_init(|| [own, ours])[1];
        }
    }
    iterator.get()
}

unsafe extern "C" fn step<const CLASS: usize, const REWIND: bool>(iterator: *mut zend_object_iterator) {
    let Some((iteration, [own, _])) = ITERATIONS[CLASS].get().and_then(|it| Some((it, it.functions.get()?))) else {
        return;
    };
    // SAFETY: the function that ours replaced. The iterator holds its object.
    unsafe {
        let next = if REWIND { own.rewind } else { own.move_forward };
        let run = || unwind::protect(|| _ = next.inspect(|next| next(iterator)));
        unwind::boundary(|| (iteration.around)(&Value::copied(&raw const (*iterator).data), &run));
    }
}

/// Call during start-up, with a different `CLASS` for each class.
pub fn around_iteration<const CLASS: usize>(class: Entry, around: AroundStep) {
    // SAFETY: nothing has inherited from the class yet.
    unsafe {
        if let Some(start) = (*class.0).get_iterator
            && ITERATIONS[CLASS].set(Iteration { start, around, functions: OnceLock::new() }).is_ok()
        {
            (*class.0).get_iterator = Some(start_iterating::<CLASS>);
        }
    }
}
