//! Standing in front of what other extensions' objects do outside their methods.

use std::{
    ffi::c_void,
    mem::ManuallyDrop,
    ptr,
    sync::{Mutex, OnceLock, PoisonError},
};

use super::{
    Result, Value,
    class::Entry,
    intercept::{ExtraMethod, Table},
    startup::PerStartup,
    sys::*,
    unwind,
};

/// A list that only grows, so that any thread can read it without a lock.
struct Registry<T>(PerStartup<Box<(T, Registry<T>)>>);

impl<T: Send + Sync> Registry<T> {
    const fn new() -> Self {
        Self(PerStartup::new())
    }

    fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.0.get(), |node| node.1.0.get()).map(|node| &node.0)
    }

    fn push(&'static self, item: T) {
        let (mut end, mut node) = (self, Box::new((item, Self::new())));
        while let Err(refused) = end.0.set(node) {
            (end, node) = (&end.0.wait().1, refused);
        }
    }
}

pub struct ObjectHooks {
    /// The last reference has gone. Keeping a new one puts off the freeing.
    pub released: fn(&Value),
    /// Sees the object while it is still whole, and must free it.
    pub freeing: fn(Dying),
    /// Sees each method that the object has and its class does not.
    pub extra_method: fn(&ExtraMethod),
    pub property: Option<ReadProperty>,
}

/// Gets an object and the name of a property that is read. `None` leaves it to the object.
pub type ReadProperty = fn(&Value, &[u8]) -> Result<Option<Value>>;

/// An object that is still whole, until [`Dying::free`].
#[must_use]
pub struct Dying {
    value: ManuallyDrop<Value>,
    references: u32,
    free: zend_object_free_obj_t,
}

impl std::ops::Deref for Dying {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.value
    }
}

impl Dying {
    /// Frees it when `around` says so, or else afterwards.
    #[inline]
    pub fn free_inside(self, around: impl FnOnce(&mut dyn FnMut())) {
        let mut object = Some(self);
        let mut free = || object.take().into_iter().for_each(Self::free);
        around(&mut free);
        free();
    }

    #[inline]
    pub fn free(self) {
        let Self { value, references, free } = self;
        let object = value.as_object().expect("it was made from one");
        // SAFETY: the object is whole until its own handler runs, which is once.
        unsafe {
            assert_eq!((*object).gc.refcount, references, "a hook kept an object that is being freed");
            free.inspect(|free| free(object));
        }
    }
}

struct Patched {
    table: usize,
    original: zend_object_handlers,
    hooks: &'static ObjectHooks,
}

static PATCHED: Registry<Patched> = Registry::new();

/// # Safety
/// `object` must be alive, and have a table that [`watch_objects`] changed.
unsafe fn patched(object: *mut zend_object) -> &'static Patched {
    // SAFETY: the caller's promise.
    let table = unsafe { (*object).handlers.addr() };
    PATCHED.iter().find(|patched| patched.table == table).expect("recorded before the change")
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
    // SAFETY: the object is whole until the original runs, which it does once.
    unwind::contain_panic(|| unsafe {
        let patched = patched(object);
        let (value, references) = (ManuallyDrop::new(Value::adopt_object(object)), (*object).gc.refcount);
        (patched.hooks.freeing)(Dying { value, references, free: patched.original.free_obj });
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
            unwind::contain_panic(|| (patched.hooks.extra_method)(&ExtraMethod::new(method)));
        }
        method
    }
}

/// `Err` once it has thrown.
///
/// # Safety
/// As for [`patched`], and `name` must be alive.
unsafe fn own_property(object: *mut zend_object, name: *mut zend_string) -> std::result::Result<Option<Value>, ()> {
    let mut own = Err(());
    // SAFETY: the caller's promise.
    unwind::boundary(|| unsafe {
        let (read, name) = (patched(object).hooks.property, Value::from_string(name));
        let value = read.map(|read| read(&Value::from_object(object), name.as_bytes().unwrap_or_default()));
        value.transpose().map(|value| own = Ok(value.flatten()))
    });
    own
}

unsafe extern "C" fn read_property(
    object: *mut zend_object,
    name: *mut zend_string,
    kind: i32,
    cache: *mut *mut c_void,
    out: *mut zval,
) -> *mut zval {
    // SAFETY: the handler that ours replaced, with its own arguments. `out` is there to take a new value.
    unsafe {
        match (own_property(object, name), patched(object).original.read_property) {
            (Ok(None), Some(read)) => read(object, name, kind, cache, out),
            (Ok(Some(value)), _) => {
                out.write(ManuallyDrop::new(value).as_ptr().read());
                out
            }
            _ => &raw mut (*eg()).uninitialized_zval,
        }
    }
}

unsafe extern "C" fn has_property(
    object: *mut zend_object,
    name: *mut zend_string,
    check: i32,
    cache: *mut *mut c_void,
) -> i32 {
    // SAFETY: the handler that ours replaced, with its own arguments.
    unsafe {
        match (own_property(object, name), patched(object).original.has_property) {
            (Ok(None), Some(has)) => has(object, name, check, cache),
            (Ok(Some(value)), _) => i32::from(match check as u32 {
                ZEND_PROPERTY_ISSET => !value.is_null(),
                ZEND_PROPERTY_EXISTS => true,
                _ => value.is_truthy(),
            }),
            _ => 0,
        }
    }
}

/// Needs a running request, because only an object can show its table. That table must be the extension's own.
pub(super) fn watch_objects(class: Entry, hooks: &'static ObjectHooks) {
    static LOCK: Mutex<()> = Mutex::new(());
    // SAFETY: an object that was never constructed can be freed.
    let sample = unsafe { Value::filled(|out| _ = object_init_ex(out, class.0)) };
    // SAFETY: the object is alive.
    let Some(table) = sample.as_object().map(|object| unsafe { (*object).handlers.cast_mut() }) else { return };
    let _lock = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    if table.cast_const() == &raw const std_object_handlers || PATCHED.iter().any(|it| it.table == table.addr()) {
        return;
    }
    // SAFETY: the extension filled the table at start-up, so it is writable. Other threads see either handler.
    unsafe {
        PATCHED.push(Patched { table: table.addr(), original: *table, hooks });
        (*table).dtor_obj = Some(destruct);
        (*table).free_obj = Some(free);
        (*table).get_method = Some(find_method);
        if hooks.property.is_some() {
            (*table).read_property = Some(read_property);
            (*table).has_property = Some(has_property);
        }
    }
}

/// Gets the object, and a step of `foreach` over it.
pub type AroundStep = fn(&Value, &dyn Fn() -> Result<()>) -> Result<()>;
type Iterate = unsafe extern "C" fn(*mut zend_class_entry, *mut zval, i32) -> *mut zend_object_iterator;

struct Iteration {
    class: usize,
    start: Iterate,
    applies: fn(&Value) -> bool,
    around: AroundStep,
    functions: OnceLock<Functions>,
}

/// An iterator points to `ours`, and through that finds the rest.
#[repr(C)]
struct Functions {
    ours: zend_object_iterator_funcs,
    original: zend_object_iterator_funcs,
    /// Where `original` was copied from.
    replaced: usize,
    around: AroundStep,
}

static ITERATIONS: Registry<Iteration> = Registry::new();

unsafe extern "C" fn start_iterating(
    class: *mut zend_class_entry,
    object: *mut zval,
    by_reference: i32,
) -> *mut zend_object_iterator {
    let iterator = std::cell::Cell::new(ptr::null_mut());
    // SAFETY: the function that ours replaced, with its own arguments. The engine frees an iterator even if it threw.
    unsafe {
        let is_base = |it: &&Iteration| Entry(ptr::with_exposed_provenance_mut(it.class)).is_base_of(class);
        let Some(iteration) = ITERATIONS.iter().find(is_base) else { return ptr::null_mut() };
        if !(iteration.applies)(Value::borrowed(object)) {
            return (iteration.start)(class, object, by_reference);
        }
        let start = || unwind::protect(|| iterator.set((iteration.start)(class, object, by_reference)));
        unwind::boundary(|| (iteration.around)(&Value::copied(object), &start));
        // Our functions find the object in the iterator, and stand in for one table only.
        let is_usual = |iterator: &&mut zend_object_iterator| {
            Value::borrowed(&raw const iterator.data).is_same_object(Value::borrowed(object))
                && iteration.functions.get().is_none_or(|functions| functions.replaced == iterator.funcs.addr())
        };
        if let Some(iterator) = iterator.get().as_mut().filter(is_usual) {
            let replaced = iterator.funcs.addr();
            let (original, around) = (*iterator.funcs, iteration.around);
            let (move_forward, rewind) = (Some(step::<false> as _), original.rewind.and(Some(step::<true> as _)));
            let ours = zend_object_iterator_funcs { move_forward, rewind, ..original };
            iterator.funcs =
                ptr::from_ref(iteration.functions.get_or_init(|| Functions { ours, original, replaced, around }))
                    .cast();
        }
    }
    iterator.get()
}

unsafe extern "C" fn step<const REWIND: bool>(iterator: *mut zend_object_iterator) {
    // SAFETY: only a `Functions` names this function. The iterator holds its object.
    unsafe {
        let Functions { original, around, .. } = &*(*iterator).funcs.cast();
        let next = if REWIND { original.rewind } else { original.move_forward };
        let run = || unwind::protect(|| _ = next.inspect(|next| next(iterator)));
        unwind::boundary(|| around(&Value::copied(&raw const (*iterator).data), &run));
    }
}

/// Puts `around` in front of `foreach` over the class and its users' subclasses. Call it once for each class.
pub fn around_iteration(_startup: &Table, class: Entry, applies: fn(&Value) -> bool, around: AroundStep) {
    // SAFETY: during start-up nothing else reads the class.
    unsafe {
        if let Some(start) = (*class.0).get_iterator {
            ITERATIONS.push(Iteration {
                class: class.0.expose_provenance(),
                start,
                applies,
                around,
                functions: OnceLock::new(),
            });
            (*class.0).get_iterator = Some(start_iterating);
        }
    }
}
