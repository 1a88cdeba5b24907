//! Output buffers. The driver's lie at the bottom of PHP's stack, and the running task's own lie above them.

use std::ptr;

use super::{Result, sys::*, unwind};

#[inline]
pub fn level() -> i32 {
    // SAFETY: reads a global.
    unsafe { (*og()).handlers.top }
}

fn activate_top() {
    // SAFETY: the stack holds pointers to live buffers.
    unsafe {
        let top = zend_stack_top(&raw const (*og()).handlers).cast::<*mut php_output_handler>();
        (*og()).active = top.as_ref().map_or(ptr::null_mut(), |&buffer| buffer);
    }
}

/// A parked task's buffers, innermost first.
pub(super) struct Detached(Vec<*mut php_output_handler>);

pub(super) fn detach(base: i32) -> Detached {
    let mut buffers = Vec::new();
    while level() > base {
        // SAFETY: the stack is not empty.
        unsafe {
            buffers.push(*zend_stack_top(&raw const (*og()).handlers).cast());
            zend_stack_del_top(&raw mut (*og()).handlers);
        }
        activate_top();
    }
    Detached(buffers)
}

impl Detached {
    pub fn restore(self) {
        // A fatal error in an output handler destroys the stack. The buffers then go with the request's heap.
        // SAFETY: reads a global.
        if unsafe { (*og()).flags } & PHP_OUTPUT_ACTIVATED as i32 == 0 {
            return;
        }
        for buffer in self.0.into_iter().rev() {
            // SAFETY: nothing else knew of the buffer, so it is still alive.
            unsafe { (*buffer).level = zend_stack_push(&raw mut (*og()).handlers, ptr::from_ref(&buffer).cast()) };
            activate_top();
        }
    }
}

/// Flushes and closes the buffers above `base`.
pub(super) fn end_above(base: i32) -> Result<()> {
    // SAFETY: with a level above zero there is an active buffer.
    unsafe {
        while level() > base && !(*og()).active.is_null() {
            (*(*og()).active).flags |= PHP_OUTPUT_HANDLER_REMOVABLE as i32;
            php_output_end();
            unwind::check()?;
        }
    }
    Ok(())
}

/// Closes the buffers above `base` and sends nothing of them, even if a handler throws.
pub fn discard_above(base: i32) -> Result<()> {
    let mut result = Ok(());
    // SAFETY: the active buffer is null or alive.
    unsafe {
        while level() > base && !(*og()).active.is_null() && !unwind::is_bailing() {
            (*(*og()).active).flags |= PHP_OUTPUT_HANDLER_REMOVABLE as i32;
            result =
                result.and(unwind::aside(|| unwind::protect(|| php_output_discard()).and_then(|_| unwind::check())));
        }
    }
    result
}

/// Runs a function that only inspects the stack, as if the lowest `base` buffers were not there.
///
/// # Safety
/// `inspect` must not start, end or write to a buffer, or switch.
pub unsafe fn inspect_above(base: i32, inspect: impl FnOnce() -> Result<()>) -> Result<()> {
    let base = base.clamp(0, level());
    let shift = |by: i32| {
        // SAFETY: narrows or widens the view within the same allocation.
        unsafe {
            let stack = &raw mut (*og()).handlers;
            (*stack).elements = (*stack).elements.wrapping_byte_offset((by * (*stack).size) as isize);
            (*stack).top -= by;
        }
        activate_top();
    };
    shift(base);
    let result = inspect();
    shift(-base);
    result
}

/// Runs a function as if no buffer were active.
pub fn without_buffers(body: impl FnOnce() -> Result<()>) -> Result<()> {
    // SAFETY: PHP checks this pointer before each use.
    unsafe { (*og()).active = ptr::null_mut() };
    let result = body();
    activate_top();
    result
}
