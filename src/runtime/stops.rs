//! Telling the hooks that code was stopped half-way, so that they can look after what it had begun.

use std::sync::{PoisonError, RwLock};

use super::Runtime;
use crate::{sched::TaskId, zend::startup};

/// Orders events against the starts of cancellable blocks and groups.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Moment(u64);

crate::php_thread_local! {
    static BLOCKS_BEGUN: u64 = 0;
}

impl Moment {
    pub const START_OF_TASK: Self = Self(0);

    #[inline]
    pub fn now() -> Self {
        Self(BLOCKS_BEGUN.get())
    }

    /// Later than all before.
    #[inline]
    pub(super) fn next() -> Self {
        BLOCKS_BEGUN.set(BLOCKS_BEGUN.get() + 1);
        Self::now()
    }
}

impl From<Moment> for u64 {
    fn from(moment: Moment) -> Self {
        moment.0
    }
}

/// Gets the task, and the start of what was stopped in it. It must not wait or run PHP code.
pub type Listener = fn(&Runtime, TaskId, Moment);

static LISTENERS: RwLock<Vec<Listener>> = RwLock::new(Vec::new());

pub fn listen(listener: Listener) {
    LISTENERS.write().unwrap_or_else(PoisonError::into_inner).push(listener);
    startup::undo_at_shutdown(|| LISTENERS.write().unwrap_or_else(PoisonError::into_inner).clear());
}

/// Call once the stopped code has unwound. It also runs the clean-up that listeners defer, where that is due.
#[cold]
pub(super) fn announce(runtime: &Runtime, task: TaskId, since: Moment) {
    if !runtime.state().core.payload(task).is_parents {
        LISTENERS
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .for_each(|listener| listener(runtime, task, since));
        runtime.connections().free_deferred(None);
    }
}
