//! The transfers of `ftp_nb_get()` and its relatives, between their calls. Each still owes a reply.

use std::{cell::RefCell, os::fd::RawFd, rc::Rc};

use rustc_hash::FxHashMap;

use super::cut;
use crate::{
    hooks::descriptors,
    reactor::{Identity, fork},
    runtime::{Runtime, connections::Transaction, stops::Moment},
    sched::{Key, TaskId},
    zend::stream::Stream,
};

struct Transfer {
    connection: Key,
    /// Of the control socket, whose number may since have come to mean another.
    identity: Identity,
    /// The number of the caller's own stream, which PHP points to without holding it.
    stream: Option<u64>,
    /// Who made its last call, and when.
    task: TaskId,
    since: Moment,
    /// A forked child leaves the connection to its parent.
    forks: u32,
}

thread_local! {
    /// By the control socket.
    static OPEN: RefCell<FxHashMap<RawFd, Transfer>> = RefCell::default();
}

fn with_open<T>(control: RawFd, look: impl FnOnce(&Transfer) -> T) -> Option<T> {
    OPEN.with_borrow(|open| open.get(&control).filter(|it| it.identity == descriptors::identity(control)).map(look))
}

/// Keeps the connection with the task whose transfer is under way.
struct UnderWay(RawFd);

impl Transaction for UnderWay {
    fn is_open(&self) -> bool {
        with_open(self.0, |_| ()).is_some()
    }
}

/// Call after each call of a transfer.
pub fn update(
    runtime: &Runtime,
    (connection, control): (Key, RawFd),
    goes_on: bool,
    stream: Option<&Stream>,
) -> Option<Rc<dyn Transaction>> {
    if !goes_on {
        OPEN.with_borrow_mut(|open| open.remove(&control));
        return None;
    }
    let transfer = Transfer {
        connection,
        identity: descriptors::identity(control),
        stream: stream.map(Stream::number),
        task: runtime.current_id(),
        since: Moment::now(),
        forks: fork::generation(),
    };
    OPEN.with_borrow_mut(|open| open.insert(control, transfer));
    Some(Rc::new(UnderWay(control)))
}

/// The caller's stream that the transfer reads or writes. If that has been closed, the connection is cut.
pub fn stream(runtime: &Runtime, control: RawFd) -> Option<Stream> {
    let stream = Stream::by_number(with_open(control, |transfer| transfer.stream)??);
    if stream.is_none() {
        OPEN.with_borrow_mut(|open| open.remove(&control));
        cut(runtime, control);
    }
    stream
}

/// Cuts the connections whose transfers the stopped code would have finished.
pub fn stopped(runtime: &Runtime, task: TaskId, since: Moment) {
    let is_left = |_: &RawFd, it: &mut Transfer| it.task == task && it.since >= since && it.forks == fork::generation();
    for (control, transfer) in OPEN.with_borrow_mut(|open| open.extract_if(is_left).collect::<Vec<_>>()) {
        if transfer.identity == descriptors::identity(control) {
            cut(runtime, control);
            runtime.connections().review(transfer.connection);
        }
    }
}

pub fn free() {
    OPEN.take();
}
