//! The directory that `readdir()`, `rewinddir()` and `closedir()` use when they are given none.
//!
//! PHP's own global is out of reach. So the handle is noted as it is opened, and passed where PHP's would be another.

use std::{cell::Cell, ptr};

use super::Leftover;
use crate::zend::{Call, Value, call_function, class::Handler, startup::PerStartup, stream::Stream, sys::*, unwind};

/// A counted reference, or null.
#[repr(transparent)]
pub struct Directory(*mut zend_resource);

thread_local! {
    /// The running code's own.
    static OWN: Cell<*mut zend_resource> = const { Cell::new(ptr::null_mut()) };
    /// The address of PHP's.
    static LAST_OPENED: Cell<usize> = const { Cell::new(0) };
}

pub fn place() -> *mut Directory {
    OWN.with(Cell::as_ptr).cast()
}

/// The handle goes with the request's other resources.
pub fn forget() {
    OWN.set(ptr::null_mut());
}

impl Directory {
    pub fn forget_if_closed(&mut self) {
        // SAFETY: our reference keeps the resource.
        if unsafe { self.0.as_ref() }.is_some_and(|resource| resource.type_ < 0) {
            *self = Self(ptr::null_mut());
        }
    }
}

// SAFETY: a reference to a resource, or null.
unsafe impl Leftover for Directory {
    type Probe = u64;

    unsafe fn duplicate(&self) -> Self {
        // SAFETY: the resource is alive.
        unsafe { self.0.as_mut() }.into_iter().for_each(|resource| resource.gc.refcount += 1);
        Self(self.0)
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        // SAFETY: gives up our reference. Closing a user's wrapper would run PHP code, so the request's end does that.
        unsafe {
            let Some(resource) = self.0.as_ref() else { return };
            let stream = resource.ptr.cast::<php_stream>().as_ref().filter(|_| resource.gc.refcount == 1);
            if stream.is_none_or(|stream| stream.wrapperdata.u1.type_info == IS_UNDEF) {
                zend_list_delete(self.0);
            }
        }
    }
}

const FUNCTIONS: [&str; 5] = ["opendir", "dir", "readdir", "rewinddir", "closedir"];
static ORIGINALS: [PerStartup<Handler>; 5] = [const { PerStartup::new() }; 5];

/// # Safety
/// Only PHP may call this.
unsafe extern "C" fn open<const INDEX: usize>(frame: *mut zend_execute_data, out: *mut zval) {
    // SAFETY: the handler that ours replaced, with its own arguments. A `Directory` has its handle second.
    unsafe {
        ORIGINALS[INDEX].get().inspect(|original| original(frame, out));
        let result = Value::borrowed(out);
        let property = |object: *mut zend_object| (&raw const (*object).properties_table).cast::<zval>().add(1);
        if let Some(handle) =
            result.as_object().map_or(result, |object| Value::borrowed(property(object))).as_resource()
        {
            (*handle).gc.refcount += 1;
            LAST_OPENED.set(handle.addr());
            let earlier = OWN.replace(handle);
            if !earlier.is_null() {
                zend_list_delete(earlier);
            }
        }
    }
}

/// # Safety
/// Only PHP may call this.
unsafe extern "C" fn use_default<const INDEX: usize>(frame: *mut zend_execute_data, out: *mut zval) {
    let own = OWN.get();
    // SAFETY: the handler that ours replaced, with its own arguments. Our reference keeps the resource.
    unsafe {
        let handle = || Value::filled(|slot| fs_resource(slot, own));
        // Reading an FTP listing waits, and the gate of that needs to be given the handle.
        let is_remote = || Stream::new(&handle()).is_some_and(|stream| stream.is_remote_directory());
        let must_pass = || !own.is_null() && (*own).type_ >= 0 && (own.addr() != LAST_OPENED.get() || is_remote());
        if !Call::new(frame).values().all(|value| value.is_null()) || !must_pass() {
            ORIGINALS[INDEX].get().inspect(|original| original(frame, out));
            return;
        }
        unwind::boundary(|| {
            call_function(FUNCTIONS[INDEX], &[handle()]).map(|result| result.unwrap_or_default().write_to(out))
        });
    }
}

/// # Safety
/// Call once during start-up, before interceptors are put in front of these functions.
pub unsafe fn install() {
    let handlers: [Handler; 5] = [open::<0>, open::<1>, use_default::<2>, use_default::<3>, use_default::<4>];
    for ((name, handler), original) in FUNCTIONS.into_iter().zip(handlers).zip(&ORIGINALS) {
        // SAFETY: every function is internal, and no other thread runs.
        unsafe {
            if let Some(found) = zend_hash_str_find((*cg()).function_table, name.as_ptr().cast(), name.len()).as_ref() {
                let slot = &mut (*found.value.func).internal_function.handler;
                *slot = slot.filter(|&first| original.set(first).is_ok()).and(Some(handler)).or(*slot);
            }
        }
    }
}
