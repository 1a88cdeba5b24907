//! What Redis's clients have in common: a task that selects another database keeps the connection for its family,
//! until it selects the first one again or ends.

use std::{
    cell::{Cell, RefCell},
    rc::{Rc, Weak},
};

use crate::{
    hooks::gate::Turn,
    runtime::{Runtime, connections::Transaction},
    sched::{Bond, Key, TaskId},
};

struct Selection {
    key: Key,
    owner: TaskId,
    /// What the others expect, if that is known.
    first: Option<i64>,
    is_back: Cell<bool>,
    is_connected: Box<dyn Fn() -> bool>,
}

impl Transaction for Selection {
    fn is_open(&self) -> bool {
        !self.is_back.get() && (self.is_connected)()
    }
}

thread_local! {
    /// The ties own them.
    static SELECTIONS: RefCell<Vec<Weak<Selection>>> = RefCell::default();
    /// The connections that have had nothing but a handshake, each with the task that made it.
    static NEW: RefCell<Vec<(Key, TaskId)>> = RefCell::default();
}

crate::php_thread_local! {
    static IS_ANY_NEW: bool = false;
}

/// What the running task selects next holds for all.
pub fn note_connect(runtime: &Runtime, key: Key) {
    NEW.with_borrow_mut(|new| {
        new.retain(|&(_, task)| runtime.with_core(|core| core.state(task).is_some()));
        new.extend(runtime.connections().can_tie().then(|| (key, runtime.current_id())));
        IS_ANY_NEW.set(!new.is_empty());
    });
}

/// Call for each command that is no part of a handshake.
#[inline]
pub fn note_command(key: Key) {
    if IS_ANY_NEW.get() {
        NEW.with_borrow_mut(|new| {
            new.retain(|&(other, _)| other != key);
            IS_ANY_NEW.set(!new.is_empty());
        });
    }
}

/// Call with the turn in which the running task goes from one database to another.
pub fn note_select(
    runtime: &Runtime,
    turn: Turn,
    (from, to): (Option<i64>, Option<i64>),
    is_connected: impl Fn() -> bool + 'static,
) {
    let (connections, key, owner) = (runtime.connections(), turn.key, runtime.current_id());
    if !connections.can_tie() || NEW.with_borrow(|new| new.contains(&(key, owner))) {
        return;
    }
    let own = SELECTIONS.with_borrow_mut(|all| {
        all.retain(|selection| selection.strong_count() > 0);
        all.iter().filter_map(Weak::upgrade).find(|it| (it.key, it.owner) == (key, owner))
    });
    if let Some(own) = own {
        own.is_back.set(to.is_some() && to == own.first);
        connections.review_ties(turn.id);
    } else if to.is_none() || to != from {
        let selection =
            Rc::new(Selection { key, owner, first: from, is_back: false.into(), is_connected: Box::new(is_connected) });
        SELECTIONS.with_borrow_mut(|all| all.push(Rc::downgrade(&selection)));
        connections.tie(turn.id, Bond::Session, selection);
    }
}

pub fn end_request() {
    IS_ANY_NEW.set(false);
    NEW.take();
    SELECTIONS.take();
}
