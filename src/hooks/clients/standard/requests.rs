//! Who wrote last on each socket that the program connected, and what becomes of the reply if that code is stopped.
//!
//! Bytes do not say whether a reply is coming. So the socket is closed only when somebody could get one by mistake,
//! and a socket that nobody reads, such as a log's, stays open.

use std::{cell::RefCell, collections::BTreeSet, os::fd::RawFd};

use rustc_hash::FxHashMap;

use crate::{
    hooks::{descriptors, protocol},
    reactor::{Identity, descriptor, fork},
    runtime::{Runtime, budget, io, stops::Moment, task},
    sched::{Kind, TaskId},
    zend::stream::Stream,
};

#[derive(Clone, Copy, PartialEq)]
enum Reply {
    Unread,
    /// Some or all of it has been read.
    Begun,
    /// The task wrote again after a cancellation, so whatever it reads may answer the write before.
    OutOfStep,
}

#[derive(Clone, Copy)]
struct LastWrite {
    identity: Identity,
    forks: u32,
    by: TaskId,
    /// The resource's number. A `Socket` has none.
    stream: Option<u64>,
    moment: Moment,
    cancellations: u32,
    /// For a write that was made without the exchange: the count of waits, which tells if any has followed.
    unclaimed_at: Option<u64>,
    reply: Reply,
    /// Whether any write on the socket was followed by a read.
    was_read: bool,
    /// A task that reads what others have written for.
    listener: Option<TaskId>,
}

impl LastWrite {
    fn is_current(&self, fd: RawFd) -> bool {
        self.identity == descriptors::identity(fd) && self.forks == fork::generation()
    }
}

#[derive(Default)]
struct Requests {
    sockets: FxHashMap<RawFd, LastWrite>,
    by_task: BTreeSet<(TaskId, RawFd)>,
    /// Sockets that stopped code had written to, which must not go on to another request.
    abandoned: FxHashMap<RawFd, LastWrite>,
}

thread_local! {
    static REQUESTS: RefCell<Requests> = RefCell::default();
}

#[inline(never)]
pub fn wrote(runtime: &Runtime, fd: RawFd, stream: Option<u64>, has_exchange: bool) {
    let mut write = LastWrite {
        identity: descriptors::identity(fd),
        forks: fork::generation(),
        by: runtime.current_id(),
        stream,
        moment: Moment::now(),
        cancellations: runtime.cancellations(),
        unclaimed_at: (!has_exchange).then(|| budget::wait_count(runtime)),
        reply: Reply::Unread,
        was_read: false,
        listener: None,
    };
    REQUESTS.with_borrow_mut(|Requests { sockets, by_task, .. }| {
        let Some(last) = sockets.get_mut(&fd) else {
            by_task.insert((write.by, fd));
            sockets.insert(fd, write);
            return;
        };
        let is_same_socket = last.identity == write.identity;
        write.listener = last.listener.filter(|_| is_same_socket);
        write.was_read = last.was_read && is_same_socket;
        if last.by != write.by {
            by_task.remove(&(last.by, fd));
            by_task.insert((write.by, fd));
        } else if is_same_socket && last.reply == Reply::Unread && last.cancellations != write.cancellations {
            write.reply = Reply::OutOfStep;
        }
        *last = write;
    });
}

#[inline(never)]
pub fn read(runtime: &Runtime, fd: RawFd) {
    REQUESTS.with_borrow_mut(|requests| {
        let Some(last) = requests.sockets.get_mut(&fd) else { return };
        last.was_read = true;
        if last.by != runtime.current_id() {
            last.listener = Some(runtime.current_id());
        }
        if last.reply == Reply::Unread {
            last.reply = Reply::Begun;
        }
    });
}

pub fn was_read(fd: RawFd) -> bool {
    REQUESTS.with_borrow(|requests| requests.sockets.get(&fd).is_some_and(|last| last.was_read && last.is_current(fd)))
}

/// `Some` if the running task wrote without the exchange and has not waited since. It says whether it has read since.
pub fn unclaimed(runtime: &Runtime, fd: RawFd) -> Option<bool> {
    let last = REQUESTS.with_borrow(|requests| requests.sockets.get(&fd).copied())?;
    let is_latest = last.unclaimed_at? == budget::wait_count(runtime) && last.is_current(fd);
    is_latest.then_some(last.reply == Reply::Begun)
}

pub fn stopped(runtime: &Runtime, task: TaskId, since: Moment) {
    let writes: Vec<_> = REQUESTS.with_borrow(|Requests { sockets, by_task, .. }| {
        let own = by_task.range((task, 0)..=(task, RawFd::MAX)).map(|&(_, fd)| (fd, sockets[&fd]));
        own.filter(|(fd, write)| write.moment >= since && write.is_current(*fd)).collect()
    });
    for (fd, write) in writes {
        let stream = write.stream.and_then(Stream::by_number);
        let must_close = protocol::all().find_map(|it| it.stopped(runtime, fd, since)).unwrap_or_else(|| {
            REQUESTS.with_borrow_mut(|requests| requests.abandoned.insert(fd, write));
            !has_listener(runtime, fd, &write) && !guard_reply(fd, stream.as_ref(), write.reply)
        });
        if must_close {
            descriptors::hang_up(fd);
            stream.inspect(|stream| _ = stream.discard_received());
        }
    }
}

/// Whether another task reads whatever comes, so that no reply is out of place.
fn has_listener(runtime: &Runtime, fd: RawFd, write: &LastWrite) -> bool {
    let is_alive = |task| task != write.by && runtime.with_core(|core| core.state(task).is_some());
    write.listener.is_some_and(is_alive)
        || runtime.connections().anothers(Kind::Reading.at(fd as u64)).is_some()
        || io::has_reader(runtime, fd)
}

/// Sees to it that the socket is closed before anybody gets the reply. Returns false if PHP has part of it already.
fn guard_reply(fd: RawFd, stream: Option<&Stream>, reply: Reply) -> bool {
    if reply == Reply::Begun {
        descriptors::mark_rest_may_follow(fd)
    } else {
        descriptors::mark_reply_owed(fd)
    }
    !stream.is_some_and(Stream::discard_received)
}

/// Only persistent streams are still open. PHP connects them again for their next user.
pub fn end_request() {
    let Requests { sockets, abandoned, .. } = REQUESTS.take();
    let Some(runtime) = Runtime::existing() else { return };
    let stopped = sockets.into_iter().filter(|(_, write)| task::is_unfinished(runtime, write.by)).chain(abandoned);
    for (fd, _) in stopped.filter(|(fd, write)| write.is_current(*fd)) {
        // PHP takes a datagram socket that was shut down for alive.
        if descriptors::is_datagram(fd) {
            descriptor::disown(fd);
        }
        descriptors::hang_up(fd);
    }
}
