//! Each task's own result code and last error, however many others have used the client since.

use std::{cell::RefCell, rc::Rc};

use super::ffi::{self, Handle, LastError, ResultCode};
use crate::{
    hooks::{
        client::object_key,
        gate::Gate,
        outcomes::{Handover, Outcomes},
    },
    runtime::Runtime,
    sched::Key,
    zend::{Call, Result, Value, intercept::Original},
};

fn outcomes<T: 'static>(runtime: &Runtime, key: Key) -> Rc<RefCell<Outcomes<Option<T>>>> {
    runtime.connections().with_session(key, |outcomes: &mut Rc<RefCell<Outcomes<Option<T>>>>| outcomes.clone())
}

fn kept_for_caller<T: Clone + 'static>(runtime: &Runtime, key: Key) -> Option<T> {
    outcomes(runtime, key).borrow().kept_for_caller(runtime)?
}

/// Call with the turn, before a call that may change either. The code is the object's, and the error its handle's.
pub fn take_over(runtime: &Runtime, client: &Value, handle: Handle) {
    outcomes(runtime, super::key(handle)).borrow_mut().hand_to_caller(runtime, || handle.last_error().map(Rc::new));
    let Some(codes) = object_key(client).map(|key| outcomes(runtime, key)) else { return };
    if let Handover::Done(Some(Some(own))) = codes.borrow_mut().hand_to_caller(runtime, || ffi::result_code(client)) {
        ffi::set_result_code(client, own);
    }
}

/// The gate of `getResultCode()` and `getResultMessage()`, which need no turn.
pub fn result(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let client: Value = call.receiver().into();
    let kept = object_key(&client).and_then(|key| kept_for_caller::<ResultCode>(gate.runtime, key));
    // With arguments it only throws, which may run other code.
    let Some((kept, shown)) = kept.zip(ffi::result_code(&client)).filter(|_| call.count() == 0) else {
        return original.call();
    };
    ffi::set_result_code(&client, kept);
    let result = original.call();
    ffi::set_result_code(&client, shown);
    result
}

/// The gate of a getter for one part of the last error.
pub fn last_error(part: fn(&LastError) -> Value) -> impl Fn(&mut Gate, &Call, &Original) -> Result<()> {
    move |gate, call, original| {
        original.call()?;
        let key = call.receiver().as_ref().and_then(Handle::of).map(super::key);
        let kept = key.and_then(|key| kept_for_caller::<Rc<LastError>>(gate.runtime, key));
        kept.inspect(|kept| original.set_result(part(kept)));
        Ok(())
    }
}
