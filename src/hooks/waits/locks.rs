//! File locks. The kernel cannot report that one is free, so tasks stand in line and only the first keeps asking.
//!
//! Everyone asks the kernel once before joining a line. So a lock that plain PHP would get at once, such as a second
//! shared one, never waits behind another task.

use std::{cell::RefCell, collections::BTreeMap, ffi::c_int, os::fd::RawFd};

use libc::{LOCK_EX, LOCK_NB, LOCK_UN};
use rustc_hash::FxHashMap;
use rustix::io::Errno;

use super::{checked, either, errno, set_errno};
use crate::{
    hooks::{
        descriptors,
        waiter::{Result, Waiter},
    },
    reactor::{
        descriptor::{FileId, file_id},
        fork,
    },
    runtime::{List, Runtime, budget::Turns, errors, io},
    sched::ListId,
};

/// Shared locks have a line of their own, since they can be had while an exclusive one cannot.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Line {
    file: FileId,
    is_exclusive: bool,
    /// The parent's tasks never move up in a forked child.
    forks: u32,
}

#[derive(Default)]
struct Locks {
    /// Each waiter's list, by its ticket. No line is empty.
    lines: FxHashMap<Line, BTreeMap<u64, ListId>>,
    tickets: u64,
    /// The descriptors that hold a lock, and whether that is exclusive.
    held: FxHashMap<RawFd, bool>,
}

thread_local! {
    static LOCKS: RefCell<Locks> = RefCell::default();
}

pub fn free() {
    LOCKS.take();
}

impl Line {
    fn first(self) -> Option<(u64, ListId)> {
        LOCKS.with_borrow(|locks| locks.lines.get(&self)?.first_key_value().map(|(&ticket, &list)| (ticket, list)))
    }

    /// Returns whether anybody is waiting.
    fn wake_first(self, runtime: &Runtime) -> bool {
        self.first().inspect(|&(_, list)| io::nudge(runtime, list)).is_some()
    }

    fn conflicts_with_own_lock(self, fd: RawFd) -> bool {
        let conflicts = |(&other, &is_exclusive): (&RawFd, &bool)| {
            other != fd && (is_exclusive || self.is_exclusive) && file_id(other) == Some(self.file)
        };
        LOCKS.with_borrow(|locks| locks.held.iter().any(conflicts))
    }
}

/// A task's place in a line. Leaving it wakes whoever is first afterwards.
struct Place {
    line: Line,
    ticket: u64,
    list: List,
}

impl Place {
    fn join(line: Line) -> Self {
        let list = List::default();
        LOCKS.with_borrow_mut(|locks| {
            locks.tickets += 1;
            locks.lines.entry(line).or_default().insert(locks.tickets, list.id());
            Self { line, ticket: locks.tickets, list }
        })
    }

    fn is_first(&self) -> bool {
        self.line.first().is_none_or(|(ticket, _)| ticket == self.ticket)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let was_first = self.is_first();
        LOCKS.with_borrow_mut(|Locks { lines, .. }| {
            lines.get_mut(&self.line).map(|line| line.remove(&self.ticket));
            if lines.get(&self.line).is_some_and(BTreeMap::is_empty) {
                lines.remove(&self.line);
            }
        });
        Runtime::on_this_thread().filter(|_| was_first).map(|runtime| self.line.wake_first(runtime));
    }
}

/// Wakes the first in each of the file's lines, and says whether there are any.
fn wake_lines(runtime: &Runtime, fd: RawFd) -> bool {
    let has_lines = LOCKS.with_borrow(|locks| !locks.lines.is_empty());
    let Some(file) = has_lines.then(|| file_id(fd)).flatten() else { return false };
    let wake = |is_exclusive| Line { file, is_exclusive, forks: fork::generation() }.wake_first(runtime);
    wake(true) | wake(false)
}

/// Call when the descriptor's lock is about to go.
pub fn release(runtime: &Runtime, fd: RawFd) {
    LOCKS.with_borrow_mut(|locks| locks.held.remove(&fd));
    wake_lines(runtime, fd);
}

fn lock_in_turn(waiter: &Waiter, fd: RawFd, is_exclusive: bool, lock: impl Fn() -> c_int) -> Result<c_int> {
    let runtime = Runtime::get();
    waiter.admit(-1)?;
    if wake_lines(runtime, fd) {
        // Those who were here before ask first.
        waiter.give_way(None, Turns::Keep)?;
    }
    let attempt = || Some(checked(lock())).filter(|it| *it != Err(Errno::WOULDBLOCK));
    if let Some(result) = attempt() {
        return result;
    }
    // A conversion that fails has given up the old lock.
    if LOCKS.with_borrow(|locks| locks.held.contains_key(&fd)) {
        release(runtime, fd);
    }
    let place = Place::join(Line { file: file_id(fd).ok_or(Errno::BADF)?, is_exclusive, forks: fork::generation() });
    let should_poll = || match runtime.must_block() {
        true if place.line.conflicts_with_own_lock(fd) => Err(errors::misuse(
            "Cannot wait for the file lock: this process holds it, and no other task can run beneath this call. \
             Take the lock before, or spawn a task for it",
        )),
        is_blocking => Ok(is_blocking || place.is_first()),
    };
    waiter.retry_when_woken(&[(place.list.id(), 0)], should_poll, attempt)?
}

hooks! {
    fn flock(fd: c_int, operation: c_int) -> c_int {
        let Some(runtime) = Runtime::on_this_thread() else { return next(fd, operation) };
        let is_exclusive = operation & LOCK_EX != 0;
        let status = if operation & (LOCK_NB | LOCK_UN) == 0 {
            either(|| next(fd, operation), |waiter| lock_in_turn(waiter, fd, is_exclusive, || next(fd, operation | LOCK_NB)))
        } else {
            next(fd, operation)
        };
        let before = errno();
        if status != 0 || operation & LOCK_UN != 0 {
            release(runtime, fd);
        } else {
            descriptors::mark_locked(fd);
            if LOCKS.with_borrow_mut(|locks| locks.held.insert(fd, is_exclusive)) == Some(true) && !is_exclusive {
                wake_lines(runtime, fd);
            }
        }
        set_errno(before);
        status
    }
}
