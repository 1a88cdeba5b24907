//! Standing in front of PHP's own functions and engine callbacks. All of it is installed during start-up.

mod callbacks;
mod front;
mod table;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use callbacks::*;
pub use front::Front;
pub use table::{ExtraMethod, Function, Table};

use super::{Call, Result, Value, class::Handler, sys::*, unwind};

/// Our index in every function's `reserved` array. Closures and subclasses copy that array along with the handler.
static SLOT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Returns false if it is too late, as in `dl()`, or if other extensions have taken every slot.
pub fn start() -> bool {
    // SAFETY: called when the module starts.
    let slot = unsafe { if (*eg()).active { -1 } else { zend_get_resource_handle(c"fiber_scheduler".as_ptr()) } };
    usize::try_from(slot).inspect(|&slot| SLOT.store(slot, Relaxed)).is_ok()
}

/// Runs in place of a PHP function.
pub trait Interceptor: 'static {
    /// If false, the original runs directly. It must run no PHP code.
    fn is_active(&self, call: &Call) -> bool;
    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()>;
}

#[repr(C)]
struct Record<I> {
    /// First, so that it is found without knowing `I`.
    front: Option<front::Link>,
    handler: Handler,
    interceptor: I,
}

/// The function that was intercepted, and the slot for its result.
pub struct Original {
    handler: Handler,
    frame: *mut zend_execute_data,
    out: *mut zval,
}

impl Original {
    /// Fails if it throws or bails out.
    #[inline]
    pub fn call(&self) -> Result<()> {
        // SAFETY: the handler gets the frame that PHP built for it.
        unwind::protect(|| unsafe { (self.handler)(self.frame, self.out) })?;
        unwind::check()
    }

    pub fn result(&self) -> Value {
        // SAFETY: the slot always holds a valid zval.
        unsafe { Value::copied(self.out) }
    }

    /// Changes an argument that was passed, by value.
    pub fn replace_argument(&self, index: usize, value: Value) {
        // SAFETY: the slot is checked to be an argument, and owns what it holds.
        unsafe {
            assert!(index < Call::new(self.frame).count());
            let slot = self.argument(index);
            let old = slot.cast::<Value>().read();
            value.write_to(slot);
            drop(old);
        }
    }

    fn argument(&self, index: usize) -> *mut zval {
        self.frame.wrapping_add(1).cast::<zval>().wrapping_add(index)
    }

    /// Like [`Original::call`], for a function that points into by-reference arguments while it waits.
    /// It gets variables of its own, which other tasks cannot change under it.
    pub fn call_with_private_variables(&self, indexes: &[usize]) -> Result<()> {
        let Some((&index, others)) = indexes.split_first() else { return self.call() };
        // SAFETY: the slot is checked to hold a reference, which `shared` owns until it is put back.
        unsafe {
            let (call, slot, mut shared) = (Call::new(self.frame), self.argument(index), std::mem::zeroed::<zval>());
            if index >= call.count() || u32::from((*slot).u1.v.type_) != IS_REFERENCE {
                return self.call_with_private_variables(others);
            }
            unwind::protect(|| fs_detach_reference(slot, &raw mut shared))?;
            let result = self.call_with_private_variables(others);
            let filled = call.value(index);
            zval_ptr_dtor(slot);
            ((*slot).value, (*slot).u1) = (shared.value, shared.u1);
            result.and_then(|()| call.assign(index, filled))
        }
    }

    pub fn call_with_private_variable(&self, index: usize) -> Result<()> {
        self.call_with_private_variables(&[index])
    }

    pub fn set_result(&self, value: impl Into<Value>) {
        // SAFETY: the slot owns what it holds.
        drop(unsafe { self.out.cast::<Value>().replace(value.into()) });
    }
}

unsafe extern "C" fn dispatch<I: Interceptor>(frame: *mut zend_execute_data, out: *mut zval) {
    // SAFETY: `Table` stored a leaked record of this type beside this handler.
    unsafe {
        let record = &*(*(*frame).func).internal_function.reserved[SLOT.load(Relaxed)].cast::<Record<I>>();
        if record.interceptor.is_active(&Call::new(frame)) {
            intercept(record, frame, out)
        } else {
            (record.handler)(frame, out)
        }
    }
}

/// Apart, so that a call which is let through saves no registers.
///
/// # Safety
/// The pointers must be those that PHP passed to a handler.
#[inline(never)]
unsafe fn intercept<I: Interceptor>(record: &'static Record<I>, frame: *mut zend_execute_data, out: *mut zval) {
    // SAFETY: the caller's promise.
    unsafe {
        unwind::boundary(|| {
            record.interceptor.intercept(&Call::new(frame), &Original { handler: record.handler, frame, out })
        });
    }
}

/// An interceptor that needs no data.
pub struct Around {
    pub when: fn() -> bool,
    pub run: fn(&Call, &Original) -> Result<()>,
}

impl Interceptor for Around {
    #[inline]
    fn is_active(&self, _: &Call) -> bool {
        (self.when)()
    }

    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        (self.run)(call, original)
    }
}
