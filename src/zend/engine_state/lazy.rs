//! PHP treats a lazy object as built from the moment that its initializer starts.
//!
//! While that is parked, the object is *veiled*: its properties are taken out, which defeats the VM's inline caches,
//! and it has handlers that wait for the initializer before they do the standard thing.

use std::{
    cell::RefCell,
    ffi::{c_int, c_void},
    mem, ptr,
    sync::OnceLock,
};

use rustc_hash::FxHashMap;

use super::{
    claims::{self, Claim},
    marks::Held,
};
use crate::zend::{Value, stack::Frame, sys::*, unwind};

/// Each with the number of its slot.
type Properties = Vec<(usize, zval)>;

thread_local! {
    /// The properties taken out of each object that has a parked initializer. `None` while it is lent.
    static VEILED: RefCell<FxHashMap<*mut zend_object, Option<Properties>>> = RefCell::default();
}

/// The object, if the frame is that of its initializer.
#[inline]
pub fn initialized_by(frame: Frame) -> Option<*mut zend_object> {
    // SAFETY: a frame holds its arguments. An object stays in the table until its initializer has returned.
    unsafe {
        let lazy_objects = &raw const (*eg()).lazy_objects_store.infos;
        if (*lazy_objects).nNumOfElements == 0 || frame.argument_count() != 1 || !frame.is_entered_from_c() {
            return None;
        }
        let object = Value::borrowed(frame.first_argument()?).as_object()?;
        let is_flagged = (*object).extra_flags & (IS_OBJ_LAZY_UNINITIALIZED | IS_OBJ_LAZY_PROXY) != 0;
        (!is_flagged && !zend_hash_index_find(lazy_objects, (*object).handle.into()).is_null()).then_some(object)
    }
}

pub struct Veil(*mut zend_object);

impl Veil {
    /// The frame must stay on its stack until the veil is removed.
    pub fn over(initializer: Frame) -> Option<Self> {
        let object = initialized_by(initializer)?;
        // SAFETY: the initializer's frame holds the object.
        unsafe {
            let is_new = !VEILED.with_borrow(|veiled| veiled.contains_key(&object));
            (is_new && (*object).handlers == &raw const std_object_handlers).then(|| {
                cover(object);
                Self(object)
            })
        }
    }

    pub fn remove(self) {
        // SAFETY: the initializer's frame still holds the object.
        unsafe { uncover(self.0) };
        VEILED.with_borrow_mut(|veiled| veiled.remove(&self.0));
    }
}

/// # Safety
/// `object` must be alive, and not covered.
unsafe fn cover(object: *mut zend_object) {
    // SAFETY: there is a slot for each declared property. Its spare word stays.
    unsafe {
        let slots = (&raw mut (*object).properties_table).cast::<zval>();
        let set = (0..(*(*object).ce).default_properties_count as usize)
            .filter(|&index| (*slots.add(index)).u1.type_info != IS_UNDEF);
        let take = |index| {
            let value = *slots.add(index);
            (*slots.add(index)).u1.type_info = IS_UNDEF;
            (index, value)
        };
        let taken = set.map(take).collect();
        VEILED.with_borrow_mut(|veiled| veiled.insert(object, Some(taken)));
        (*object).handlers = waiting_handlers();
    }
}

/// # Safety
/// `object` must be alive.
unsafe fn uncover(object: *mut zend_object) {
    let Some(taken) = VEILED.with_borrow_mut(|veiled| veiled.get_mut(&object)?.take()) else { return };
    // SAFETY: the slots have stayed empty, since every write to an empty slot goes through a handler.
    unsafe {
        for (index, value) in taken {
            let slot = (&raw mut (*object).properties_table).cast::<zval>().add(index);
            ((*slot).value, (*slot).u1) = (value.value, value.u1);
        }
        (*object).handlers = &raw const std_object_handlers;
    }
}

/// Veils again what the running code was let into, because the initializer waits for it.
pub fn cover_lent() {
    let lent: Vec<_> = VEILED
        .with_borrow(|veiled| veiled.iter().filter(|(_, taken)| taken.is_none()).map(|(&object, _)| object).collect());
    // SAFETY: an object is listed only while its initializer is parked.
    lent.into_iter().for_each(|object| unsafe { cover(object) });
}

/// For the end of the request, when the objects are gone.
pub fn forget() {
    VEILED.take();
}

/// Returns false if the wait threw. Otherwise the object has its standard handlers.
///
/// # Safety
/// `object` must be alive.
unsafe fn enter(object: *mut zend_object) -> bool {
    // SAFETY: the VM may only have borrowed the object, so it is held meanwhile.
    unwind::boundary(|| unsafe {
        let _held = Held::new(&Value::from_object(object));
        claims::wait(Claim::Object((*object).handle), None)?;
        if (*object).handlers != &raw const std_object_handlers {
            uncover(object);
            super::insist_on_saving();
        }
        Ok(())
    })
    .is_some()
}

macro_rules! waiting {
    ($($name:ident($object:ident $(, $argument:ident: $type:ty)*) -> $output:ty = $failed:expr;)*) => {
        $(unsafe extern "C" fn $name($object: *mut zend_object $(, $argument: $type)*) -> $output {
            // SAFETY: the standard handler, with its own arguments.
            unsafe {
                match std_object_handlers.$name {
                    Some(standard) if enter($object) => standard($object $(, $argument)*),
                    _ => $failed,
                }
            }
        })*

        fn waiting_handlers() -> *const zend_object_handlers {
            static TABLE: OnceLock<zend_object_handlers> = OnceLock::new();
            // SAFETY: reads a constant.
            TABLE.get_or_init(|| unsafe {
                zend_object_handlers {
                    $($name: Some($name),)*
                    compare: Some(compare),
                    get_gc: Some(get_gc),
                    ..std_object_handlers
                }
            })
        }
    };
}

type Cache = *mut *mut c_void;
type Name = *mut zend_string;

waiting! {
    read_property(object, name: Name, mode: c_int, cache: Cache, scratch: *mut zval) -> *mut zval
        = &raw mut (*eg()).uninitialized_zval;
    write_property(object, name: Name, value: *mut zval, cache: Cache) -> *mut zval = &raw mut (*eg()).error_zval;
    get_property_ptr_ptr(object, name: Name, mode: c_int, cache: Cache) -> *mut zval = &raw mut (*eg()).error_zval;
    has_property(object, name: Name, check: c_int, cache: Cache) -> c_int = 0;
    unset_property(object, name: Name, cache: Cache) -> () = ();
    get_properties(object) -> *mut HashTable = zend_std_get_properties(object);
    clone_obj(object) -> *mut zend_object = discarded_clone(object);
}

/// This handler must give an object even when it throws.
unsafe fn discarded_clone(object: *mut zend_object) -> *mut zend_object {
    // SAFETY: makes an instance of a class that has one. It was never constructed, so it is not destructed.
    unsafe {
        let clone = mem::ManuallyDrop::new(Value::filled(|out| _ = object_init_ex(out, (*object).ce)));
        let clone = clone.as_object().expect("the class has an instance");
        (*clone).gc.u.type_info |= IS_OBJ_DESTRUCTOR_CALLED;
        clone
    }
}

unsafe extern "C" fn compare(left: *mut zval, right: *mut zval) -> c_int {
    // SAFETY: the standard handler, with its own arguments.
    unsafe {
        let is_veiled = |object: &*mut zend_object| (**object).handlers == waiting_handlers();
        let objects = [left, right].map(|value| Value::borrowed(value).as_object());
        if objects.into_iter().flatten().filter(is_veiled).all(|object| enter(object)) {
            zend_std_compare_objects(left, right)
        } else {
            1
        }
    }
}

/// The standard one would ask for the properties, and so wait. To show nothing only keeps values alive for longer.
unsafe extern "C" fn get_gc(_: *mut zend_object, table: *mut *mut zval, count: *mut c_int) -> *mut HashTable {
    // SAFETY: the collector passes room for both.
    unsafe { (*table, *count) = (ptr::null_mut(), 0) };
    ptr::null_mut()
}
