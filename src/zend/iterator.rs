//! `foreach` in both directions: over what users pass us, and over our own objects.

use std::{cell::Cell, mem::ManuallyDrop, ptr, sync::OnceLock};

use super::{Call, Class, Gc, Obj, Result, Thrown, Value, array::Entries, class::Entry, sys::*, unwind};

/// Reads an array or a Traversable, never further than asked.
pub enum Items {
    Array(Entries),
    Traversable { source: Value, iterator: Option<Value> },
}

impl Items {
    pub fn new(source: Value) -> Option<Self> {
        let array = source.entries().map(Self::Array);
        array.or_else(|| source.is_a(Entry::traversable()).then_some(Self::Traversable { source, iterator: None }))
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Self::Array(_))
    }

    pub fn trace(&self, gc: &mut Gc) {
        match self {
            Self::Array(entries) => gc.value(entries.array()),
            Self::Traversable { source, iterator } => std::iter::once(source).chain(iterator).for_each(|v| gc.value(v)),
        }
    }

    /// The next key and value.
    pub fn next(&mut self) -> Result<Option<(Value, Value)>> {
        match self {
            Self::Array(entries) => Ok(entries.next()),
            // SAFETY: `source` is Traversable, and `iterator` is only ever set by `advance`.
            Self::Traversable { source, iterator } => unwind::protect(|| unsafe { advance(source, iterator) })?,
        }
    }
}

unsafe fn advance(source: &Value, held: &mut Option<Value>) -> Result<Option<(Value, Value)>> {
    // SAFETY: follows the engine's own protocol. An iterator begins with its object, which `held` keeps alive.
    unsafe {
        let is_first = held.is_none();
        if is_first {
            let class = (*source.as_object().ok_or(Thrown)?).ce;
            let iterator = (*class).get_iterator.ok_or(Thrown)?(class, source.as_ptr(), 0);
            *held = iterator.as_mut().map(|iterator| Value::adopt_object(ptr::from_mut(iterator).cast()));
            unwind::check()?;
        }
        let iterator = held.as_ref().and_then(Value::as_object).ok_or(Thrown)?.cast::<zend_object_iterator>();
        let funcs = *(*iterator).funcs;
        (*iterator).index = if is_first { 0 } else { (*iterator).index + 1 };
        if let Some(step) = if is_first { funcs.rewind } else { funcs.move_forward } {
            step(iterator);
        }
        unwind::check()?;
        let is_valid = funcs.valid.is_some_and(|valid| valid(iterator) == 0);
        unwind::check()?;
        let current = funcs.get_current_data.filter(|_| is_valid).and_then(|read| read(iterator).as_ref());
        unwind::check()?;
        let Some(value) = current.map(|value| Value::copied(value)) else { return Ok(None) };
        let key = match funcs.get_current_key {
            Some(read) => Value::filled(|out| read(iterator, out)),
            None => Value::from((*iterator).index as i64),
        };
        unwind::check().map(|()| Some((key, value)))
    }
}

/// A class whose objects can be the subject of `foreach`.
pub trait Produce: Class {
    /// Called when a loop begins.
    fn begin(_this: &Obj<Self>) -> Result<()> {
        Ok(())
    }

    /// The key and value at `position`, which counts from 0.
    fn produce(this: &Obj<Self>, position: usize) -> Result<Option<(Value, Value)>>;

    /// Called when a loop ends, in any way. An exception may be pending.
    fn leave(_this: &Obj<Self>) -> Result<()> {
        Ok(())
    }
}

#[repr(C)]
struct Cursor {
    iterator: zend_object_iterator,
    key: Cell<Value>,
    value: Cell<Value>,
    position: Cell<usize>,
    phase: Cell<Phase>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// Nothing is produced until PHP asks for it, so leaving a loop loses no value.
    Unfetched,
    Holding,
    Ended,
}

/// # Safety
/// `iterator` must be a live `Cursor` over a `T`.
unsafe fn fetched<T: Produce>(iterator: *mut zend_object_iterator) -> *mut Cursor {
    let cursor = iterator.cast::<Cursor>();
    // SAFETY: the caller's promise. Only cells change.
    unwind::boundary(|| unsafe {
        if (*cursor).phase.get() == Phase::Unfetched {
            let this = Obj::<T>::cast(Value::borrowed(&raw const (*iterator).data)).expect("the cursor's own class");
            let entry = T::produce(this, (*cursor).position.get())?;
            (*cursor).phase.set(if entry.is_some() { Phase::Holding } else { Phase::Ended });
            let (key, value) = entry.unwrap_or_default();
            drop(((*cursor).key.replace(key), (*cursor).value.replace(value)));
        }
        Ok(())
    });
    cursor
}

struct Functions<T>(T);

impl<T: Produce> Functions<T> {
    const TABLE: &'static zend_object_iterator_funcs = &zend_object_iterator_funcs {
        dtor: Some(Self::free),
        valid: Some(Self::valid),
        get_current_data: Some(Self::current),
        get_current_key: Some(Self::key),
        move_forward: Some(Self::forward),
        rewind: Some(Self::rewind),
        invalidate_current: None,
        get_gc: Some(Self::trace),
    };

    unsafe extern "C" fn create(_: *mut zend_class_entry, object: *mut zval, by_ref: i32) -> *mut zend_object_iterator {
        // SAFETY: PHP passes one of our objects. Every field is written before the cursor is used.
        let cursor = unwind::boundary(|| unsafe {
            if by_ref != 0 {
                return Err(super::error::raise(
                    Entry::error(),
                    "An iterator cannot be used with foreach by reference",
                ));
            }
            T::begin(Obj::cast(Value::borrowed(object)).expect("the cursor's own class"))?;
            let cursor = fs_alloc(size_of::<Cursor>()).cast::<Cursor>();
            let (key, value, position) = Default::default();
            cursor.write(Cursor { iterator: std::mem::zeroed(), key, value, position, phase: Phase::Unfetched.into() });
            zend_iterator_init(cursor.cast());
            Value::copied(object).write_to(&raw mut (*cursor).iterator.data);
            (*cursor).iterator.funcs = Self::TABLE;
            Ok(cursor.cast())
        });
        cursor.unwrap_or(ptr::null_mut())
    }

    unsafe extern "C" fn free(iterator: *mut zend_object_iterator) {
        let cursor = iterator.cast::<Cursor>();
        // SAFETY: called once, on our own cursor, whose references move out here.
        unwind::boundary(|| unsafe {
            let this = (&raw mut (*iterator).data).cast::<Value>().read();
            let _held = ((*cursor).key.take(), (*cursor).value.take());
            Obj::<T>::cast(&this).filter(|this| !this.is_freed()).map_or(Ok(()), T::leave)
        });
    }

    unsafe extern "C" fn valid(iterator: *mut zend_object_iterator) -> i32 {
        // SAFETY: PHP passes our own cursor.
        if unsafe { (*fetched::<T>(iterator)).phase.get() } == Phase::Holding { 0 } else { -1 }
    }

    unsafe extern "C" fn current(iterator: *mut zend_object_iterator) -> *mut zval {
        // SAFETY: PHP passes our own cursor.
        unsafe { (*fetched::<T>(iterator)).value.as_ptr().cast() }
    }

    unsafe extern "C" fn key(iterator: *mut zend_object_iterator, out: *mut zval) {
        // SAFETY: PHP passes our own cursor, and an empty slot.
        unsafe { Value::clone(&*(*fetched::<T>(iterator)).key.as_ptr()).write_to(out) };
    }

    unsafe extern "C" fn forward(iterator: *mut zend_object_iterator) {
        // SAFETY: PHP passes our own cursor.
        let cursor = unsafe { fetched::<T>(iterator) };
        // SAFETY: as above.
        unsafe {
            if (*cursor).phase.get() == Phase::Holding {
                (*cursor).phase.set(Phase::Unfetched);
                (*cursor).position.update(|position| position + 1);
                drop(((*cursor).key.take(), (*cursor).value.take()));
            }
        }
    }

    unsafe extern "C" fn rewind(_: *mut zend_object_iterator) {}

    unsafe extern "C" fn trace(
        iterator: *mut zend_object_iterator,
        table: *mut *mut zval,
        count: *mut i32,
    ) -> *mut HashTable {
        let cursor = iterator.cast::<Cursor>();
        // SAFETY: the collector passes our own cursor, and nothing changes it meanwhile.
        unsafe {
            let held = [(&raw mut (*iterator).data).cast(), (*cursor).key.as_ptr(), (*cursor).value.as_ptr()];
            Gc::report(table, count, |gc| held.into_iter().for_each(|value| gc.value(&*value)))
        }
    }
}

/// Makes `T` an `IteratorAggregate`. Its `getIterator` must be [`get_iterator`].
pub fn install<T: Produce>() {
    // SAFETY: called during start-up, on a registered class.
    unsafe { (*T::slot().entry().as_ptr()).get_iterator = Some(Functions::<T>::create) };
    super::class::implement::<T>(Entry::aggregate());
}

pub fn get_iterator(call: &Call) -> Result<Value> {
    let this = call.receiver().expect("a method has an object");
    // SAFETY: writes an owned iterator, or throws.
    let iterator = unsafe { Value::filled(|out| _ = zend_create_internal_iterator_zval(out, this.as_ptr())) };
    unwind::check()?;
    iterator.as_object().inspect(|&wrapper| {
        static HANDLERS: OnceLock<usize> = OnceLock::new();
        // SAFETY: the object is a new InternalIterator, and all of those have the same handlers.
        unsafe {
            let traced = || zend_object_handlers { get_gc: Some(trace_wrapper), ..*(*wrapper).handlers };
            let handlers = HANDLERS.get_or_init(|| Box::into_raw(Box::new(traced())).expose_provenance());
            (*wrapper).handlers = ptr::with_exposed_provenance(*handlers);
        }
    });
    Ok(iterator)
}

/// PHP's InternalIterator hides what it wraps from the cycle collector.
unsafe extern "C" fn trace_wrapper(
    wrapper: *mut zend_object,
    table: *mut *mut zval,
    count: *mut i32,
) -> *mut HashTable {
    // SAFETY: its struct is private, and has always been the object followed by a counted pointer to the iterator.
    unsafe {
        let cursor = ManuallyDrop::new(Value::adopt_object(wrapper.add(1).cast::<*mut zend_object>().read()));
        Gc::report(table, count, |gc| gc.value(&cursor))
    }
}
