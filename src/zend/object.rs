//! PHP objects that carry Rust data.

use std::{
    cell::Cell,
    marker::PhantomData,
    mem::{ManuallyDrop, offset_of},
    ops::Deref,
    ptr,
    sync::atomic::{AtomicPtr, Ordering::Relaxed},
};

use super::{Callable, Result, Value, class::Entry, error, sys::*, unwind, value::Object};

/// Data is shared between tasks and re-entrant calls, so it changes only through cells.
/// `Default` is the state before the constructor runs, and must be harmless.
pub trait Class: Default + 'static {
    fn slot() -> &'static ClassSlot;

    /// Shows the cycle collector each value that the object owns, once.
    fn trace(&self, gc: &mut Gc);

    /// Runs where a `__destruct` would.
    const DESTRUCT: Option<Destructor<Self>> = None;
}

pub type Destructor<T> = fn(&Obj<T>) -> Result<()>;

/// Where a class is found once start-up has registered it.
#[derive(Default)]
pub struct ClassSlot {
    pub(super) entry: AtomicPtr<zend_class_entry>,
    handlers: AtomicPtr<zend_object_handlers>,
}

impl ClassSlot {
    pub const fn new() -> Self {
        Self { entry: AtomicPtr::new(ptr::null_mut()), handlers: AtomicPtr::new(ptr::null_mut()) }
    }

    #[inline]
    pub fn entry(&self) -> Entry {
        Entry(self.entry.load(Relaxed))
    }
}

#[repr(C)]
struct Layout<T> {
    data: T,
    constructed: Cell<bool>,
    object: zend_object,
}

/// A reference to an object of class `T`.
#[repr(transparent)]
pub struct Obj<T>(Object, PhantomData<T>);

impl<T: Class> Obj<T> {
    pub fn new(data: T) -> Self {
        // SAFETY: the new object's one reference is ours.
        Self(unsafe { Object::adopt(allocate(data)) }, PhantomData)
    }

    #[inline]
    pub fn cast(value: &Value) -> Option<&Self> {
        let object = Object::cast(value)?;
        // SAFETY: our classes are final, and `Obj` is transparent.
        unsafe { ((*object.as_ptr()).ce == T::slot().entry().0).then(|| &*ptr::from_ref(object).cast()) }
    }

    /// Every live object of the class.
    pub fn instances() -> Vec<Self> {
        // SAFETY: buckets below `top` hold objects, or free-list links with the low bit set.
        unsafe {
            let store = &raw const (*eg()).objects_store;
            let buckets = (1..(*store).top as usize).map(|index| *(*store).object_buckets.add(index));
            let live = buckets.filter(|&object| object.addr() & 1 == 0 && (*object).ce == T::slot().entry().0);
            live.filter_map(|object| Self::cast(&Value::from_object(object)).cloned()).collect()
        }
    }

    #[inline]
    fn object(&self) -> *mut zend_object {
        self.0.as_ptr()
    }

    /// The number that `spl_object_id()` gives.
    #[inline]
    pub fn number(&self) -> u32 {
        // SAFETY: the object is alive.
        unsafe { (*self.object()).handle }
    }

    pub fn is_last_reference(&self) -> bool {
        // SAFETY: the object is alive.
        unsafe { (*self.object()).gc.refcount == 1 }
    }

    /// The collector and the end of the request free objects in any order, and leave their holders dangling.
    pub fn is_freed(&self) -> bool {
        // SAFETY: the header stays in place until all the others of the batch are freed too.
        unsafe { (*self.object()).gc.u.type_info & IS_OBJ_FREE_CALLED != 0 }
    }

    /// Whether dropping this reference would run no PHP code.
    #[inline]
    pub fn is_dropped_silently(&self) -> bool {
        self.0.is_dropped_silently()
    }

    /// Refuses a second `__construct()`, which would replace live state.
    pub fn construct(&self) -> Result<&T> {
        // SAFETY: the object is alive.
        if unsafe { (*layout::<T>(self.object())).constructed.replace(true) } {
            return Err(error::raise(
                Entry::error(),
                &format!("Cannot construct {} twice", self.0.with_value(Value::type_name)),
            ));
        }
        Ok(self)
    }
}

impl<T: Class> Deref for Obj<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: our reference keeps the data alive, and nothing borrows it mutably.
        unsafe { &(*layout::<T>(self.object())).data }
    }
}

impl<T> Clone for Obj<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T> From<Obj<T>> for Value {
    #[inline]
    fn from(object: Obj<T>) -> Self {
        object.0.into()
    }
}

/// The cycle collector's list of what one object holds.
pub struct Gc(*mut zend_get_gc_buffer);

impl Gc {
    pub fn value(&mut self, value: &Value) {
        // SAFETY: the buffer copies the zval without counting it.
        unsafe { fs_gc_add(self.0, value.as_ptr()) };
    }

    pub fn callable(&mut self, callable: Option<&Callable>) {
        callable.inspect(|callable| callable.0.with_value(|value| self.value(value)));
    }

    pub fn object<T: Class>(&mut self, object: Option<&Obj<T>>) {
        object.inspect(|object| object.0.with_value(|value| self.value(value)));
    }

    /// # Safety
    /// The arguments must be those of a `get_gc` handler.
    pub(super) unsafe fn report(table: *mut *mut zval, count: *mut i32, trace: impl FnOnce(&mut Gc)) -> *mut HashTable {
        // SAFETY: the caller's promise.
        unsafe {
            let mut gc = Self(zend_get_gc_buffer_create());
            trace(&mut gc);
            fs_gc_use(gc.0, table, count);
        }
        ptr::null_mut()
    }
}

#[inline]
fn layout<T>(object: *mut zend_object) -> *mut Layout<T> {
    object.wrapping_byte_sub(offset_of!(Layout<T>, object)).cast()
}

fn allocate<T: Class>(data: T) -> *mut zend_object {
    const { assert!(align_of::<T>() <= 8, "PHP's allocator aligns to 8 bytes") };
    let class = T::slot().entry().0;
    // SAFETY: every field is written before the object is used. Our classes declare no properties.
    unsafe {
        let layout = fs_object_alloc(size_of::<Layout<T>>(), class).cast::<Layout<T>>();
        (&raw mut (*layout).data).write(data);
        let object = &raw mut (*layout).object;
        zend_object_std_init(object, class);
        (*object).handlers = T::slot().handlers.load(Relaxed);
        object
    }
}

/// Makes the registered class of `T` carry its data.
pub(super) fn install<T: Class>() {
    unsafe extern "C" fn create<T: Class>(_: *mut zend_class_entry) -> *mut zend_object {
        unwind::contain_panic(|| allocate(T::default()))
    }

    unsafe extern "C" fn destruct<T: Class>(object: *mut zend_object) {
        // SAFETY: the engine holds the object during this call, and the clone counts a reference of our own.
        let this = Obj::<T>(Object::clone(&ManuallyDrop::new(unsafe { Object::adopt(object) })), PhantomData);
        unwind::boundary(move || T::DESTRUCT.map_or(Ok(()), |destruct| destruct(&this)));
    }

    unsafe extern "C" fn free<T: Class>(object: *mut zend_object) {
        // SAFETY: called once. Weak references are cleared first, since dropping the data can run PHP.
        unwind::contain_panic(|| unsafe {
            zend_object_std_dtor(object);
            ptr::drop_in_place(&raw mut (*layout::<T>(object)).data);
        });
    }

    unsafe extern "C" fn trace<T: Class>(
        object: *mut zend_object,
        table: *mut *mut zval,
        count: *mut i32,
    ) -> *mut HashTable {
        // SAFETY: the collector passes a live object of this class.
        unwind::contain_panic(|| unsafe { Gc::report(table, count, |gc| (*layout::<T>(object)).data.trace(gc)) })
    }

    // SAFETY: runs during start-up, on a class that was just registered.
    unsafe {
        let standard = std_object_handlers;
        let handlers = zend_object_handlers {
            offset: offset_of!(Layout<T>, object) as _,
            free_obj: Some(free::<T>),
            dtor_obj: if T::DESTRUCT.is_some() { Some(destruct::<T>) } else { standard.dtor_obj },
            get_gc: Some(trace::<T>),
            clone_obj: None,
            compare: Some(zend_objects_not_comparable),
            ..standard
        };
        T::slot().handlers.store(Box::into_raw(Box::new(handlers)), Relaxed);
        let class = T::slot().entry().0;
        fs_set_create_object(class, Some(create::<T>));
        (*class).ce_flags |= ZEND_ACC_FINAL | ZEND_ACC_NOT_SERIALIZABLE | ZEND_ACC_NO_DYNAMIC_PROPERTIES;
    }
}
