//! The only way to the runtime's state, which is what makes a forked child notice the fork.
//!
//! The fork handler leaves the state borrowed. The child's next borrow fails, and its slow path lets go of the
//! parent's tasks and kernel objects first. So no caller checks for a fork, and no fast path pays for one.

use std::cell::{Cell, RefCell, RefMut};

use super::{Runtime, State};
use crate::reactor::signals;

#[derive(Default)]
pub(super) struct StateCell {
    state: RefCell<State>,
    held_since_fork: Cell<Option<RefMut<'static, State>>>,
}

/// Runs inside `fork()`. It does no more than this, because most children are about to `exec()`.
pub fn in_forked_child() {
    if let Some(Runtime { state: cell, .. }) = Runtime::on_this_thread()
        && let Ok(state) = cell.state.try_borrow_mut()
    {
        cell.held_since_fork.set(Some(state));
    }
}

#[inline(always)]
pub(super) fn borrow(runtime: &Runtime) -> RefMut<'_, State> {
    if let Ok(state) = runtime.state.state.try_borrow_mut() {
        return state;
    }
    become_child(runtime);
    runtime.state.state.borrow_mut()
}

/// For libc hooks, which also run inside a borrow and between `fork()` and `exec()`. Gives `None` there.
#[inline]
pub(super) fn try_borrow(runtime: &Runtime) -> Option<RefMut<'_, State>> {
    runtime.state.state.try_borrow_mut().ok()
}

/// The parent's other tasks stop for good, and its poller is left alone.
#[cold]
#[inline(never)]
fn become_child(runtime: &Runtime) {
    let state = &mut *runtime.state.held_since_fork.take().expect("the state is borrowed once at a time");
    let survivors = [runtime.driver.get(), runtime.current.get()];
    state.core.freeze(&survivors);
    for id in state.core.ids().filter(|id| !survivors.contains(id)).collect::<Vec<_>>() {
        state.core.payload_mut(id).is_parents = true;
    }
    state.reactor.reset(&mut state.core);
    state.pass.forget_choice();
    // The thread is not in this process, and the file is the parent's.
    std::mem::forget((state.watchdog.take(), state.trace.take()));
    signals::release_all();
}
