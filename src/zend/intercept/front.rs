//! Standing in front of a function's interceptor, to change which object the call works on.

use std::sync::atomic::Ordering::Relaxed;

use super::{ExtraMethod, Function, Original, SLOT, Table};
use crate::zend::{Call, Result, Value, class::Handler, sys::*, unwind};

/// Runs before a function's interceptor. Its [`Original`] is that interceptor.
pub trait Front: 'static {
    /// If false, the interceptor runs directly. It must run no PHP code.
    fn is_active(&self) -> bool;
    fn intercept(&self, call: &Call, next: &Original) -> Result<()>;
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    front: *const (),
    next: Handler,
}

/// # Safety
/// The function must be alive.
#[inline]
unsafe fn link_of(function: *mut zend_internal_function) -> *mut Option<Link> {
    // SAFETY: the caller's promise. Every record begins with its link.
    unsafe { (*function).reserved[SLOT.load(Relaxed)].cast() }
}

/// Does nothing to a function that has no interceptor.
///
/// # Safety
/// The function must be alive, and no other thread may be using its record, or have given it another type of front.
unsafe fn install<F: Front>(function: *mut zend_internal_function, front: impl FnOnce() -> &'static F) {
    // SAFETY: the caller's promise. Copies of a function share a record, whose first handler was the interceptor's.
    unsafe {
        if let (Some(link), Some(next)) = (link_of(function).as_mut(), (*function).handler) {
            link.get_or_insert_with(|| Link { front: std::ptr::from_ref(front()).cast(), next });
            (*function).handler = Some(dispatch::<F>);
        }
    }
}

unsafe extern "C" fn dispatch<F: Front>(frame: *mut zend_execute_data, out: *mut zval) {
    // SAFETY: `install` stored a link to a static `F` before it set this handler.
    unsafe {
        let Link { front, next } = (*link_of((*frame).func.cast())).unwrap_unchecked();
        let front = &*front.cast::<F>();
        if front.is_active() { intercept(front, Original { handler: next, frame, out }) } else { next(frame, out) }
    }
}

#[inline(never)]
fn intercept<F: Front>(front: &F, next: Original) {
    // SAFETY: an `Original` has the frame that PHP passed to the handler.
    unwind::boundary(|| front.intercept(&unsafe { Call::new(next.frame) }, &next));
}

impl Table {
    /// Call at most once for each function.
    pub fn add_front<F: Front>(&mut self, function: Function, front: F) {
        // SAFETY: it runs during start-up.
        self.fronts.push(Box::new(move || unsafe { install(function.0, || &*Box::leak(Box::new(front))) }));
    }
}

impl ExtraMethod {
    /// Call after [`ExtraMethod::intercept`], always with the same type. `front` gets the method's name.
    pub fn add_front<F: Front>(&self, front: impl FnOnce(&[u8]) -> F) {
        // SAFETY: the function and its record belong to this thread.
        unsafe { install(self.0, || &*Box::leak(Box::new(front(bytes((*self.0).function_name))))) };
    }
}

impl Original {
    /// Like [`Original::call`], with another object in place of `subject`, which is the first argument or `$this`.
    ///
    /// # Safety
    /// `substitute` must be an object that the function's own code can take for `subject`.
    #[inline]
    pub unsafe fn call_on(&self, subject: &Value, substitute: &Value) -> Result<()> {
        // SAFETY: the slot is checked to hold the subject. Its reference is kept here meanwhile, and the caller's to
        // the substitute lasts as long.
        unsafe {
            let is_argument = Call::new(self.frame).peek(0, |first| first.is_same_object(subject));
            let slot = if is_argument { self.argument(0) } else { &raw mut (*self.frame).This };
            let (own, other) = (subject.as_object(), substitute.as_object().expect("an object"));
            assert!(u32::from((*slot).u1.v.type_) == IS_OBJECT && own == Some((*slot).value.obj));
            let own = std::mem::replace(&mut (*slot).value.obj, other);
            let result = self.call();
            (*slot).value.obj = own;
            result
        }
    }
}
