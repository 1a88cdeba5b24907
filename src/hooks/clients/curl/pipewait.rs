//! `CURLOPT_PIPEWAIT` holds a transfer back until another's connection is up. Through a share handle, that other can
//! be in a different multi handle, and then libcurl never lets it go on.

use std::cell::Cell;

use crate::zend::{
    Call, Result, Value, call_function,
    intercept::{Interceptor, Original},
};

const CURLOPT_PIPEWAIT: i64 = 237;

thread_local! {
    /// Whether any handle may have the option. A handle does not tell, and its copies have it too.
    static IS_USED: Cell<bool> = const { Cell::new(false) };
}

/// Stands in front of the gates that set options, and looks at them also before there are tasks.
pub struct Watching<I>(pub I);

impl<I: Interceptor> Interceptor for Watching<I> {
    #[inline]
    fn is_active(&self, call: &Call) -> bool {
        if call.peek(1, |option| option.as_int() == Some(CURLOPT_PIPEWAIT) || option.has_index(CURLOPT_PIPEWAIT)) {
            IS_USED.set(true);
        }
        self.0.is_active(call)
    }

    #[inline]
    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        self.0.intercept(call, original)
    }
}

/// `curl_exec()` has a multi handle to itself, so the option gains it nothing.
#[inline]
pub fn turn_off(easy: &Value) -> Result<()> {
    if IS_USED.get() && super::EASY.is_class_of(easy) {
        call_function("curl_setopt", &[easy.clone(), CURLOPT_PIPEWAIT.into(), false.into()])?;
    }
    Ok(())
}

/// Has a transfer that is held back look for a connection again, which libcurl does whenever a handle is removed.
pub fn release_stranded(multi: &Value) -> Result<()> {
    if !IS_USED.get() {
        return Ok(());
    }
    let arguments = [multi.clone(), call_function("curl_init", &[])?.into()];
    call_function("curl_multi_add_handle", &arguments)?;
    call_function("curl_multi_remove_handle", &arguments).map(drop)
}

pub fn end_request() {
    IS_USED.set(false);
}
