//! Tells Fiber observers of each task's spawn, start and end. With none registered, a task has no entry here.

use rustc_hash::FxHashMap;

use super::Runtime;
pub(super) use crate::zend::observers::exist;
use crate::{
    sched::TaskId,
    zend::{Result, fiber::Context, observers::Identity, request::Room},
};

crate::php_thread_local! {
    static IS_IN_USE: bool = false;
}

crate::php_thread_local! {
    static ROOM: Option<Room> = None;
}

pub(super) type Identities = FxHashMap<TaskId, Identity>;

#[inline(always)]
pub(super) fn is_in_use() -> bool {
    IS_IN_USE.get()
}

#[cold]
pub(super) fn announce(runtime: &Runtime, task: TaskId) -> Result<()> {
    let identity = Identity::announce()?;
    IS_IN_USE.set(true);
    runtime.state().identities.insert(task, identity);
    Ok(())
}

/// Call on the worker, as the task starts.
#[cold]
#[expect(unsafe_code)]
pub(super) fn start(runtime: &Runtime, task: TaskId) -> Result<()> {
    let mut state = runtime.state();
    let Some(mut identity) = state.identities.remove(&task) else { return Ok(()) };
    let (site, spawner) = (state.core.payload(task).site.clone(), state.core.payload(task).spawner);
    let spawner = state.core.state(spawner).and_then(|_| state.core.payload(spawner).context.as_ref());
    let spawner = spawner.map(Context::as_stopped);
    drop(state);
    // SAFETY: nothing can switch to the spawner meanwhile. A worker's task always comes to `end`, by way of its
    // conclusion or of a bailout.
    let result = unsafe { identity.start(spawner, &site) };
    runtime.state().identities.insert(task, identity);
    result
}

/// Call on the task's own stack, if it still has one. This can run PHP code. `None` for a task that is not observed.
#[cold]
#[expect(unsafe_code)]
pub(super) fn end(runtime: &Runtime, task: TaskId) -> Option<Result<()>> {
    let identity = runtime.state().identities.remove(&task)?;
    if runtime.state().ending.is_exiting() {
        make_room();
    }
    // SAFETY: users' Fibers inside the task have returned to it by now. One that lost its stack was ended then.
    Some(unsafe { identity.end() })
}

/// Observers allocate, and after `memory_limit` a second bailout would cut the last switch short.
fn make_room() {
    ROOM.set(ROOM.get().or_else(Room::make));
}

/// Call on a stack that a bailout has stopped.
pub(super) fn end_running(runtime: &Runtime) {
    if exist() {
        make_room();
    }
    let running = runtime.state().identities.iter().find(|(_, identity)| identity.is_running()).map(|(&task, _)| task);
    running.inspect(|&task| _ = end(runtime, task));
}

/// Call when the task that ended the request has switched to the driver.
pub(super) fn after_last_switch() {
    ROOM.take().into_iter().for_each(Room::give_back);
}

/// Call when PHP has freed every object.
pub(super) fn free(identities: &mut Identities) {
    IS_IN_USE.set(false);
    ROOM.set(None);
    identities.drain().for_each(std::mem::forget);
}
