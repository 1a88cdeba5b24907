//! The three ways that PHP code ends early: exceptions, `exit()` and bailouts. And Rust's one: panics.
//!
//! A bailout is a `longjmp`. [`protect`] stops it so that Rust frames can return, and [`boundary`] resumes it.

use std::{
    cell::Cell,
    ffi::c_void,
    mem::ManuallyDrop,
    panic::{AssertUnwindSafe, catch_unwind},
    ptr,
};

use super::{Value, error, sys::*};

/// An exception, `exit()` or a bailout is on its way.
#[derive(Debug)]
pub struct Thrown;

pub type Result<T> = std::result::Result<T, Thrown>;

thread_local! {
    static BAILING: Cell<bool> = const { Cell::new(false) };
}

impl Thrown {
    /// Takes the exception, unless it is one that no `catch` may stop.
    pub fn catch(self) -> Result<Value> {
        if is_bailing() || is_exiting() { Err(self) } else { take_exception().ok_or(self) }
    }
}

/// Splits a result into what PHP's `try` would see and what it would not.
pub fn attempt<T>(result: Result<T>) -> Result<std::result::Result<T, Value>> {
    result.map(Ok).or_else(|thrown| thrown.catch().map(Err))
}

/// Runs `clean_up` as PHP's `finally` would, except while the request is ending.
pub fn finally<T>(result: Result<T>, clean_up: impl FnOnce() -> Result<()>) -> Result<T> {
    match (attempt(result)?, clean_up()) {
        (outcome, Ok(())) => outcome.map_err(error::throw),
        (Ok(_), Err(thrown)) => Err(thrown),
        (Err(first), Err(thrown)) => Err(error::throw(error::caused_by(thrown.catch()?, first))),
    }
}

#[inline]
pub fn check() -> Result<()> {
    // SAFETY: reads a global.
    if unsafe { (*eg()).exception.is_null() } { Ok(()) } else { Err(Thrown) }
}

pub fn is_bailing() -> bool {
    BAILING.get()
}

/// Continues a bailout that was stopped on another stack.
pub fn forward_bailout() -> Thrown {
    BAILING.set(true);
    Thrown
}

pub fn take_bailout() -> bool {
    BAILING.replace(false)
}

/// Whether the stack is being unwound by `exit()` or by the end of the request.
pub fn is_exiting() -> bool {
    // SAFETY: a pending exception is a live object.
    unsafe {
        let exception = (*eg()).exception;
        !exception.is_null() && (zend_is_unwind_exit(exception) || zend_is_graceful_exit(exception))
    }
}

/// Takes whatever exception is pending, exits included.
pub fn take_exception() -> Option<Value> {
    // SAFETY: our own reference keeps the object alive while the engine clears its state.
    unsafe {
        let exception = Value::from_object((*eg()).exception.as_mut()?);
        zend_clear_exception();
        Some(exception)
    }
}

/// Unwinds the stack past every `catch`.
pub fn throw_exit(run_finally_blocks: bool) -> Thrown {
    drop(take_exception());
    // SAFETY: both return a new object.
    error::throw(unsafe {
        Value::adopt_object(if run_finally_blocks { zend_create_graceful_exit() } else { zend_create_unwind_exit() })
    })
}

/// Runs `body`, and turns a bailout into `Err`. Frames inside `body` are skipped, so it should own nothing.
#[inline]
pub fn protect<T, F: FnOnce() -> T>(body: F) -> Result<T> {
    struct Job<T, F>(ManuallyDrop<F>, Option<T>);

    unsafe extern "C" fn run<T, F: FnOnce() -> T>(job: *mut c_void) {
        // SAFETY: called once, with the job below.
        let (job, body) = unsafe { (job.cast::<Job<T, F>>(), ManuallyDrop::take(&mut (*job.cast::<Job<T, F>>()).0)) };
        let output = contain_panic(body);
        // SAFETY: as above.
        unsafe { (*job).1 = Some(output) };
    }

    let mut job = Job(ManuallyDrop::new(body), None);
    // SAFETY: the job outlives the call.
    unsafe { fs_try(Some(run::<T, F>), ptr::from_mut(&mut job).cast()) };
    job.1.ok_or_else(forward_bailout)
}

/// Wraps every call from PHP into Rust.
#[inline(always)]
pub fn boundary<T>(body: impl FnOnce() -> Result<T>) -> Option<T> {
    let output = contain_panic(body).ok();
    if output.is_none() && take_bailout() {
        // SAFETY: no Rust frame between here and PHP owns anything.
        unsafe { fs_bailout() };
    }
    output
}

/// A panic becomes a fatal error, after which no task goes on.
#[inline(always)]
pub fn contain_panic<T>(body: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| raise_fatal_error(panic))
}

#[cold]
fn raise_fatal_error(panic: Box<dyn std::any::Any + Send>) -> ! {
    let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    let message = error::c_string(cause.unwrap_or("unknown cause"));
    // SAFETY: the format takes one C string. E_ERROR bails out.
    unsafe { zend_error(E_ERROR as i32, c"fiber_scheduler: internal error: %s".as_ptr(), message.as_ptr()) };
    std::process::abort()
}

/// Runs `body` with any pending exception set aside, as the engine does for a destructor.
pub fn aside(body: impl FnOnce() -> Result<()>) -> Result<()> {
    if is_bailing() {
        return Err(Thrown);
    }
    // SAFETY: the exception's reference is held here meanwhile. A user frame must already be heading for its handler.
    unsafe {
        let (pending, frame) = ((*eg()).exception, (*eg()).current_execute_data);
        if pending.is_null() {
            return body();
        }
        if super::frames::is_user_frame(frame) && u32::from((*(*frame).opline).opcode) != ZEND_HANDLE_EXCEPTION {
            (*eg()).opline_before_exception =
                (&raw mut (*frame).opline).replace((&raw const (*eg()).exception_op).cast());
        }
        let opline = (*eg()).opline_before_exception;
        (*eg()).exception = ptr::null_mut();
        let result = body();
        (*eg()).opline_before_exception = opline;
        if super::frames::is_user_frame(frame) {
            (*frame).opline = (&raw const (*eg()).exception_op).cast();
        }
        if (*eg()).exception.is_null() {
            (*eg()).exception = pending;
        } else if zend_is_unwind_exit(pending) {
            drop(Value::adopt_object((&raw mut (*eg()).exception).replace(pending)));
        } else {
            zend_exception_set_previous((*eg()).exception, pending);
        }
        result
    }
}
