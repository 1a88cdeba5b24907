//! `CURLOPT_PIPEWAIT` holds a transfer back until another's connection is up. Through a share handle, that other can
//! be in a different multi handle, and then libcurl never lets it go on.

use std::cell::Cell;

use crate::zend::{
    Call, Result, Value, call_function,
    intercept::{Interceptor, Original},
};

const CURLOPT_PIPEWAIT: i64 = 237;
const CURLOPT_SHARE: i64 = 10100;

thread_local! {
    /// Whether each of the two options has been set on any handle. A handle does not tell, and its copies have them too.
    static ARE_USED: Cell<[bool; 2]> = const { Cell::new([false; 2]) };
}

/// Stands in front of the gates that set options, and looks at them also before there are tasks.
pub struct Watching<I>(pub I);

impl<I: Interceptor> Interceptor for Watching<I> {
    #[inline]
    fn is_active(&self, call: &Call) -> bool {
        let sets = |wanted| call.peek(1, |option| option.as_int() == Some(wanted) || option.has_index(wanted));
        if let now @ ([true, _] | [_, true]) = [sets(CURLOPT_PIPEWAIT), sets(CURLOPT_SHARE)] {
            ARE_USED.set([now[0] | ARE_USED.get()[0], now[1] | ARE_USED.get()[1]]);
        }
        self.0.is_active(call)
    }

    #[inline]
    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        self.0.intercept(call, original)
    }
}

#[inline]
pub fn may_strand() -> bool {
    ARE_USED.get() == [true; 2]
}

/// `curl_exec()` has a multi handle to itself, so the option gains it nothing.
#[inline]
pub fn turn_off(easy: &Value) -> Result<()> {
    if may_strand() && super::EASY.is_class_of(easy) {
        call_function("curl_setopt", &[easy.clone(), CURLOPT_PIPEWAIT.into(), false.into()])?;
    }
    Ok(())
}

/// Has a transfer that is held back look for a connection again, which libcurl does whenever a handle is removed.
pub fn release_stranded(multi: &Value) -> Result<()> {
    let arguments = [multi.clone(), call_function("curl_init", &[])?.into()];
    call_function("curl_multi_add_handle", &arguments)?;
    call_function("curl_multi_remove_handle", &arguments).map(drop)
}
