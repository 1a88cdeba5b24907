//! What tasks have left on connections between their calls, and how to undo each if its task is stopped.
//!
//! Code that ends by itself keeps what it left, as in plain PHP.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use crate::{
    reactor::fork,
    runtime::{Runtime, connections::Held, stops::Moment},
    sched::{Key, Kind, TaskId},
    zend::{Result, error, unwind},
};

#[derive(PartialEq)]
pub enum Leftover {
    /// A reply that has not been read to its end.
    Reply,
    /// Redis's MULTI, WATCH or pipeline, or Memcached's delayed results. It keeps the turn until it is undone.
    Queue,
    /// Named by the function or statement that releases it, and by that one's arguments if they are known.
    Lock { release: &'static str, arguments: Option<Vec<u8>> },
}

/// Runs while nobody else uses the connection. It fails only for a bailout.
type Undo = Box<dyn FnOnce(&Held) -> Result<()>>;

struct Entry {
    leftover: Leftover,
    task: TaskId,
    since: Moment,
    is_stopped: bool,
    /// The call that left it failed, so its task does not count on it.
    is_unsure: bool,
    /// A forked child leaves the connection to its parent.
    forks: u32,
    undo: Undo,
}

thread_local! {
    static ENTRIES: RefCell<FxHashMap<Key, Vec<Entry>>> = RefCell::default();
    /// At this many connections, those with only ended tasks' entries are dropped.
    static PRUNE_AT: Cell<usize> = const { Cell::new(0) };
}

crate::php_thread_local! {
    static HAS_ANY: bool = false;
}

/// Notes something that the running task has just left. Code outside tasks is never stopped half-way.
pub fn add(runtime: &Runtime, key: Key, leftover: Leftover, undo: impl FnOnce(&Held) -> Result<()> + 'static) {
    if !runtime.is_in_task() {
        return;
    }
    let (task, since) = (runtime.current_id(), Moment::now());
    let is_over = |entry: &mut Entry| !entry.is_stopped && runtime.with_core(|core| core.state(entry.task).is_none());
    // Dropping an entry can free a connection, so that waits until the table is let go.
    let mut over = Vec::new();
    ENTRIES.with_borrow_mut(|all| {
        if all.len() >= PRUNE_AT.get() {
            all.retain(|_, entries| {
                over.extend(entries.extract_if(.., is_over));
                !entries.is_empty()
            });
            PRUNE_AT.set(all.len() * 2 + 8);
        }
        let entries = all.entry(key).or_default();
        over.extend(entries.extract_if(.., is_over));
        entries.push(Entry {
            leftover,
            task,
            since,
            is_stopped: false,
            is_unsure: false,
            forks: fork::generation(),
            undo: Box::new(undo),
        });
    });
    HAS_ANY.set(true);
}

/// Says that the call which left the latest has failed.
pub fn mark_unsure(key: Key) {
    ENTRIES.with_borrow_mut(|all| all.get_mut(&key)?.last_mut().map(|entry| entry.is_unsure = true));
}

/// Whether anything may have been left, on any connection.
#[inline]
pub fn has_any() -> bool {
    HAS_ANY.get()
}

/// Whether a task that is still running has taken a lock on the connection.
pub fn has_lock(runtime: &Runtime, key: Key) -> bool {
    let is_held = |entry: &Entry| {
        matches!(entry.leftover, Leftover::Lock { .. }) && runtime.with_core(|core| core.state(entry.task).is_some())
    };
    ENTRIES.with_borrow(|all| all.get(&key).is_some_and(|entries| entries.iter().any(is_held)))
}

/// Whether the task holds a session lock there, as far as its statements have shown.
pub fn has_lock_of(key: Key, task: TaskId) -> bool {
    let is_lock = |entry: &Entry| entry.task == task && matches!(entry.leftover, Leftover::Lock { .. });
    ENTRIES.with_borrow(|all| all.get(&key).is_some_and(|entries| entries.iter().any(is_lock)))
}

fn extract(key: Key, pick: impl FnOnce(&mut Vec<Entry>) -> Vec<Entry>) -> Vec<Entry> {
    ENTRIES.with_borrow_mut(|all| {
        let mut picked = all.get_mut(&key).map(pick).unwrap_or_default();
        picked.extract_if(.., |entry| entry.forks != fork::generation()).for_each(std::mem::forget);
        if all.get(&key).is_some_and(Vec::is_empty) {
            all.remove(&key);
            HAS_ANY.set(!all.is_empty());
        }
        picked
    })
}

/// Forgets all that match, whoever left them. Returns whether there were any.
pub fn remove_all(key: Key, matches: impl Fn(&Leftover) -> bool) -> bool {
    !extract(key, |entries| entries.extract_if(.., |entry| matches(&entry.leftover)).collect()).is_empty()
}

/// Forgets the latest that matches, given with the task that left it. Returns whether there was one.
pub fn remove_latest(key: Key, matches: impl Fn(&Leftover, TaskId) -> bool) -> bool {
    let latest = |entries: &mut Vec<Entry>| {
        let index = entries.iter().rposition(|entry| matches(&entry.leftover, entry.task));
        index.map(|index| entries.remove(index)).into_iter().collect()
    };
    !extract(key, latest).is_empty()
}

/// Has what the stopped code left undone, as soon as each connection is free.
pub fn stopped(runtime: &Runtime, task: TaskId, since: Moment) {
    if !has_any() {
        return;
    }
    let mut loses_lock = false;
    ENTRIES.with_borrow_mut(|all| {
        for (&key, entries) in all {
            let own = entries.iter_mut().filter(|entry| entry.task == task && entry.since >= since);
            let own = own.filter(|entry| !entry.is_stopped);
            let own =
                own.inspect(|entry| loses_lock |= !entry.is_unsure && matches!(entry.leftover, Leftover::Lock { .. }));
            let mut has_queue = false;
            let own = own.inspect(|entry| has_queue |= entry.leftover == Leftover::Queue);
            if own.map(|entry| entry.is_stopped = true).count() > 0 {
                // A task that goes on would keep the turn for its queue, so the connection would never come free.
                let engaged = runtime.connections().own(key).filter(|_| has_queue && since != Moment::START_OF_TASK);
                let undo = move |turn: &Held| {
                    unwind::boundary(|| undo_stopped(key, turn, |_| true));
                    engaged.inspect(|&id| Runtime::get().connections().engage(id, None));
                    Runtime::get().connections().review(key);
                };
                let always_free = Kind::Call.at(0);
                runtime.connections().defer(if engaged.is_some() { always_free } else { key }, Box::new(undo));
            }
        }
    });
    // The caller may catch the timeout, and go on as if it had the lock.
    if loses_lock && (since != Moment::START_OF_TASK || runtime.connections().caller() != task) {
        error::log(
            "A session lock is released, because the code that took it was stopped by a deadline or a cancellation",
        );
    }
}

/// Undoes those of the stopped code's leftovers that match, the latest first.
pub fn undo_stopped(key: Key, turn: &Held, matches: impl Fn(&Leftover) -> bool) -> Result<()> {
    let due = extract(key, |entries| entries.extract_if(.., |it| it.is_stopped && matches(&it.leftover)).collect());
    due.into_iter().rev().try_for_each(|entry| (entry.undo)(turn))
}

pub fn free() {
    HAS_ANY.set(false);
    PRUNE_AT.set(0);
    ENTRIES.take();
}
