//! SOAP's errors. It raises a fatal error, bails out, catches that itself and throws a `SoapFault`.
//!
//! PHP then believes for the rest of the request that it has crashed: the cycle collector is off, and unfinished tasks
//! would lose their `finally` blocks.
#![allow(unsafe_code)]

use std::{cell::Cell, ffi::c_int};

use crate::{
    hooks::active_call,
    runtime::Runtime,
    zend::{Value, engine_state::soap::CLIENT, frames::Innermost, request, sys::*, unwind},
};

unsafe extern "C" {
    fn gc_protect(is_protected: bool) -> bool;
    fn gc_protected() -> bool;
}

thread_local! {
    /// Where SOAP has raised the request's first fatal error, and whether the collector was held off before it.
    static RAISED: Cell<Option<(Innermost, bool)>> = const { Cell::new(None) };
    /// Whether a cut call's client has been made to throw, against its options.
    static IS_MADE_TO_THROW: Cell<bool> = const { Cell::new(false) };
}

/// Call during start-up.
pub fn watch_errors() {
    // SAFETY: no other thread runs yet.
    unsafe { zend_observer_error_register(Some(notice)) };
}

unsafe extern "C" fn notice(kind: c_int, _: *mut zend_string, _: u32, message: *mut zend_string) {
    // SAFETY: PHP passes a live message.
    let message = unsafe { bytes(message) };
    if kind != E_ERROR as c_int || !(message.starts_with(b"SOAP-ERROR") || message.starts_with(b"SoapClient::")) {
        return;
    }
    unwind::contain_panic(|| {
        // SAFETY: reads a global.
        RAISED.set((!request::has_bailed_out()).then(|| (Innermost::now(), unsafe { gc_protected() })));
        // With 'exceptions' => false, a cancelled load would end the request.
        let cut_client =
            |runtime| active_call::with_innermost(runtime, |call| call.abort.get().and(call.plan.subject).cloned());
        if let Some(client) = Runtime::on_this_thread().and_then(cut_client).filter(|it| CLIENT.is_class_of(it)) {
            IS_MADE_TO_THROW.set(super::property(&client, "_exceptions").as_bool() == Some(false));
            set_throwing(&client, true);
        }
    });
}

fn set_throwing(client: &Value, throws: bool) {
    CLIENT.entry().inspect(|class| class.write_private(client, "_exceptions", &throws.into()));
}

/// Runs a method of the client. If that has caught a bailout which skipped no PHP code, the request goes on as before.
pub fn recovering<T>(client: &Value, method: impl FnOnce() -> T) -> T {
    RAISED.set(None);
    let output = method();
    if IS_MADE_TO_THROW.take() {
        set_throwing(client, false);
    }
    let raised = RAISED.take().filter(|&(frame, _)| frame == Innermost::now() && !unwind::is_bailing());
    if let Some((_, was_protected)) = raised {
        request::forget_errors();
        // SAFETY: the bailout set these two, and skipped only SOAP's own C code.
        unsafe {
            (*cg()).unclean_shutdown = false;
            gc_protect(was_protected);
        }
    }
    output
}

/// SOAP hides warnings while it connects. A call that is cut there would end with them still hidden.
pub fn keeping_error_reporting<T>(call: impl FnOnce() -> (T, active_call::Report)) -> (T, active_call::Report) {
    // SAFETY: reads an integer global.
    let before = unsafe { (*eg()).error_reporting };
    let (output, report) = call();
    if report.was_aborted {
        // SAFETY: writes it.
        unsafe { (*eg()).error_reporting = before };
    }
    (output, report)
}
