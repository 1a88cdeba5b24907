//! One task autoloads at a time.

use super::{Runtime, State};
use crate::{
    sched::{ListId, Reason, Wake},
    zend::{Result, frames},
};

/// One lock for all classes. With one for each, a class could be linked against a parent that is half loaded,
/// and two files that need each other would deadlock.
#[derive(Default)]
pub(super) struct Lock {
    latest: Hold,
    is_held: bool,
    waiters: Option<ListId>,
}

/// Names one taking of the lock, which the holder's children share. The default names none.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Hold(u32);

enum Admission {
    Acquired,
    Shared,
    Queue(ListId),
}

fn admit(runtime: &Runtime) -> Admission {
    let State { autoload: lock, core, .. } = &mut *runtime.state();
    let own = &mut core.payload_mut(runtime.current_id()).inherited.autoload_hold;
    if !lock.is_held {
        (lock.is_held, lock.latest) = (true, Hold(lock.latest.0.wrapping_add(1).max(1)));
        *own = lock.latest;
        Admission::Acquired
    } else if *own == lock.latest {
        Admission::Shared
    } else {
        Admission::Queue(*lock.waiters.get_or_insert_with(|| core.create_list()))
    }
}

pub(super) fn autoload(load: &dyn Fn() -> Result<()>, exists: &dyn Fn() -> bool) -> Result<()> {
    if Runtime::existing().is_none() {
        return load();
    }
    let runtime = Runtime::enter()?;
    if frames::is_declaring_class() {
        return runtime.pinned(load);
    }
    loop {
        match admit(runtime) {
            Admission::Acquired => break,
            Admission::Queue(waiters) if runtime.can_park() => runtime.wait_in(Reason::Autoload, None, waiters)?,
            Admission::Queue(_) | Admission::Shared => return load(),
        };
        if exists() {
            return Ok(());
        }
    }
    let result = load();
    let state = &mut *runtime.state();
    state.autoload.is_held = false;
    state.autoload.waiters.inspect(|&waiters| state.core.wake_all(waiters, Wake::Retry));
    result
}
