//! Each task's own result code and last error, however many others have used the client since.

use std::{cell::RefCell, rc::Rc};

use super::ffi::{self, Handle, LastError, ResultCode};
use crate::{
    hooks::{
        client::object_key,
        gate::{self, Gate},
        sql::Own,
    },
    runtime::Runtime,
    sched::{Key, TaskId},
    zend::{Call, Result, Value, intercept::Original},
};

struct History<T> {
    era: u64,
    own: Own<T>,
    /// What the calls from before the tasks had left.
    first: Option<T>,
}

impl<T> Default for History<T> {
    fn default() -> Self {
        Self { era: gate::era(), own: Own::default(), first: None }
    }
}

impl<T: Clone + 'static> History<T> {
    fn with<R>(runtime: &Runtime, key: Key, change: impl FnOnce(&mut Self) -> R) -> R {
        let history = runtime.connections().with_session(key, |history: &mut Rc<RefCell<Self>>| history.clone());
        let history = &mut *history.borrow_mut();
        if history.era != gate::era() {
            *history = Self::default();
        }
        change(history)
    }

    /// `None` if the client shows it still.
    fn kept(&self, lineage: &[TaskId]) -> Option<T> {
        let is_shown = lineage.iter().any(|&task| self.own.is(task));
        self.own.kept_for(lineage).or(self.first.as_ref().filter(|_| !is_shown)).cloned()
    }

    fn kept_for_caller(runtime: &Runtime, key: Key) -> Option<T> {
        Self::with(runtime, key, |history| history.kept(&runtime.connections().lineage()))
    }

    /// Puts aside what the client shows, unless that is the caller's. Gives what the caller had.
    fn take_over(runtime: &Runtime, key: Key, shown: impl FnOnce() -> Option<T>) -> Option<T> {
        let connections = runtime.connections();
        Self::with(runtime, key, |history| {
            let me = Some(connections.caller()).filter(|&me| !history.own.is(me))?;
            let (kept, shown) = (history.kept(&connections.lineage()), shown()?);
            history.first.get_or_insert_with(|| shown.clone());
            history.own.pass_to(runtime, Some(me), shown);
            kept
        })
    }
}

/// Call with the turn, before a call that may change either.
pub fn take_over(runtime: &Runtime, client: &Value, handle: Handle) {
    History::take_over(runtime, super::key(handle), || handle.last_error().map(Rc::new));
    let kept = object_key(client).and_then(|key| History::take_over(runtime, key, || ffi::result_code(client)));
    kept.inspect(|&kept| ffi::set_result_code(client, kept));
}

/// The gate of `getResultCode()` and `getResultMessage()`, which need no turn.
pub fn result(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let client: Value = call.receiver().into();
    let kept = object_key(&client).and_then(|key| History::<ResultCode>::kept_for_caller(gate.runtime, key));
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
        let kept = key.and_then(|key| History::<Rc<LastError>>::kept_for_caller(gate.runtime, key));
        kept.inspect(|kept| original.set_result(part(kept)));
        Ok(())
    }
}
