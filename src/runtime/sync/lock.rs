//! The waits around the core's reentrant locks, which keep a service to one task at a time.

use crate::{
    runtime::{Runtime, State, blocking, errors, races},
    sched::{Reason, Wake},
    zend::{Result, Value, error},
};

/// Runs `body` with the lock of `owner`, which is an object. Taking a free lock is no wait.
pub fn with<T>(runtime: &Runtime, owner: &Value, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let (object, me) = (owner.object_number().expect("an object"), runtime.current_id());
    while let Err(waiters) = runtime.with_core(|core| core.try_lock(object, me)) {
        // The holder may be queued for a turn that this task would give up by waiting.
        if runtime.can_park() {
            runtime.connections().release_idle();
        }
        let is_cycle = {
            let State { connections, core, .. } = &*runtime.state();
            core.lock_holder(object).is_some_and(|holder| connections.turns.awaited_by(core, holder).contains(&me))
        };
        if is_cycle {
            let message = format!(
                "Deadlock: this task needs {}, and the task that is using it waits for a service or a connection \
                 that this one holds",
                owner.type_name()
            );
            return Err(error::raise(errors::DEADLOCK.entry(), &message));
        }
        let wake = blocking::unasked(runtime, || runtime.wait_in(Reason::Lock(object), None, waiters))?;
        if matches!(wake, Wake::Granted(_)) {
            break;
        }
    }
    let result = races::holding(object as usize, body);
    runtime.with_core(|core| core.unlock(object, me));
    result
}
