//! One task autoloads at a time.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Runtime, State, task::Task};
use crate::{
    sched::{self, ListId, Reason, TaskId, Wake},
    zend::{Result, Value, engine_state, frames},
};

type Core = sched::Core<Task, Value>;

/// The hash of a class's name. A collision only wakes a task to look again.
type Class = u64;

/// One lock for all classes. With one for each, a class could be linked against a parent that is half loaded,
/// and two files that need each other would deadlock.
///
/// A release wakes the tasks whose class has come, and one more. So a queue costs time in proportion to its length.
#[derive(Default)]
pub(super) struct Lock {
    latest: Hold,
    pub holder: Option<TaskId>,
    queue: Option<ListId>,
    /// The same tasks, by what they want.
    by_class: FxHashMap<Class, ListId>,
    /// Classes that tasks wait for, and that the present hold has loaded.
    loaded: Vec<Class>,
}

/// Names one taking of the lock, which the holder's children share. The default names none.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Hold(u32);

#[derive(PartialEq)]
enum Admission {
    Acquired,
    Shared,
    Refused,
}

impl Lock {
    fn admit(&mut self, core: &mut Core, me: TaskId) -> Admission {
        // A holder that a fork has stopped will never release it.
        let is_held = self.holder.is_some_and(|id| core.state(id).is_some_and(|it| it != sched::State::Frozen));
        let own = &mut core.payload_mut(me).inherited.autoload_hold;
        if !is_held {
            (self.holder, self.latest) = (Some(me), Hold(self.latest.0.wrapping_add(1).max(1)));
            *own = self.latest;
            Admission::Acquired
        } else if *own == self.latest {
            Admission::Shared
        } else {
            Admission::Refused
        }
    }

    fn release(&mut self, core: &mut Core, holder: TaskId) {
        self.holder.take_if(|&mut present| present == holder);
        for waiters in self.loaded.drain(..).filter_map(|class| self.by_class.get(&class)) {
            core.wake_all(*waiters, Wake::Retry);
        }
        self.wake_next(core);
    }

    fn wake_next(&self, core: &mut Core) {
        let next = self.queue.filter(|_| self.holder.is_none()).and_then(|queue| core.members(queue).next());
        next.map(|(task, _)| core.wake(task, Wake::Retry));
    }
}

/// Returns whether the class exists by now.
fn wait(runtime: &Runtime, class: Class, exists: &dyn Fn() -> bool) -> Result<bool> {
    let lists = {
        let State { autoload: lock, core, .. } = &mut *runtime.state();
        let queue = *lock.queue.get_or_insert_with(|| core.create_list());
        [(queue, 0), (*lock.by_class.entry(class).or_insert_with(|| core.create_list()), 0)]
    };
    engine_state::insist_on_saving();
    let has_come = runtime.wait_in_all(Reason::Autoload, None, &lists).map(|_| exists());
    let State { autoload: lock, core, .. } = &mut *runtime.state();
    if let Some(&unused) = lock.by_class.get(&class).filter(|&&waiters| core.is_empty(waiters)) {
        core.destroy_list(unused);
        lock.by_class.remove(&class);
    }
    // This task may be the one that was woken to take the lock.
    if !matches!(has_come, Ok(false)) {
        lock.wake_next(core);
    }
    has_come
}

pub(super) fn autoload(name: &[u8], load: &dyn Fn() -> Result<()>, exists: &dyn Fn() -> bool) -> Result<()> {
    if Runtime::existing().is_none() {
        return load();
    }
    let (runtime, class) = (Runtime::enter()?, FxBuildHasher.hash_one(name));
    let load = || {
        let result = load();
        let lock = &mut runtime.state().autoload;
        if lock.by_class.contains_key(&class) && exists() {
            lock.loaded.push(class);
        }
        result
    };
    if frames::is_declaring_class() {
        return runtime.pinned(load);
    }
    loop {
        let me = runtime.current_id();
        let admission = {
            let State { autoload: lock, core, .. } = &mut *runtime.state();
            lock.admit(core, me)
        };
        if admission == Admission::Acquired {
            let result = load();
            let State { autoload: lock, core, .. } = &mut *runtime.state();
            lock.release(core, me);
            return result;
        }
        if admission == Admission::Shared || !runtime.can_park() {
            return load();
        }
        if wait(runtime, class, exists)? {
            return Ok(());
        }
    }
}
