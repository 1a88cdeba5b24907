//! A connection as the clean-up after a stopped task sees it. The PHP objects that used it may be gone by then.

use std::{cell::Cell, ffi::CStr, rc::Rc};

use crate::{
    hooks::{
        active_call::{self, Plan},
        gate::Gate,
        grace::Grace,
        leftovers::{self, Leftover},
        query_cancel::Cancellable,
    },
    reactor::clock::SECOND,
    runtime::{
        Runtime,
        connections::{Held, Reach, Transaction},
    },
    sched::{Key, Nanos},
    zend::{Result, error::Silence, unwind},
};

/// Why we closed a connection.
#[derive(Clone, Copy)]
pub enum Loss {
    Cancelled,
    RequestEnded,
    Reply,
    Lock,
}

impl Loss {
    /// For a call that has just been cut.
    pub fn of_cut_call() -> Self {
        if Grace::for_reply(Runtime::get()).is_some() { Self::RequestEnded } else { Self::Cancelled }
    }

    /// It follows the client's own message, by which frameworks know a lost connection.
    pub fn explanation(self) -> &'static CStr {
        match self {
            Self::Cancelled => c"The connection was lost when a deadline or a cancellation cut a call on it",
            Self::RequestEnded => {
                c"The connection was lost when the request ended, and a task's query on it outlasted the grace period"
            }
            Self::Reply => c"The connection was lost when a task was stopped before it had read its reply",
            Self::Lock => {
                c"The connection was lost when a task was stopped with a lock that only closing could release"
            }
        }
    }
}

/// It keeps no connection open. Once that is closed, every method does nothing, and each question gets false.
pub trait Link: Cancellable {
    fn is_open(&self) -> bool;
    fn is_in_transaction(&self) -> bool;
    /// The same, as of the last that the server has said, also while it owes a reply.
    fn was_in_transaction(&self) -> bool {
        self.is_in_transaction()
    }
    fn has_autocommit(&self) -> bool {
        true
    }
    fn owes_reply(&self) -> bool;
    /// Reads and drops what is owed, unless one of the program's objects is reading it.
    fn skip_reply(&self, turn: &Held) -> Result<()>;
    /// Runs a statement, and says whether it succeeded.
    fn run(&self, sql: &[u8], turn: &Held) -> Result<bool>;
    /// Asks the server to stop the query, as [`StopQuery`](crate::hooks::grace::StopQuery) does.
    fn stop_query(&self, _patience: Nanos) -> bool {
        true
    }
    /// Adds the reason to the client's later errors.
    fn explain(&self, loss: Loss);
    fn close(&self, loss: Loss, turn: &Held) -> Result<()>;
}

/// Runs a step of clean-up, with nobody to tell of its errors, and closes the connection unless it succeeds in time.
fn clean_or_close(link: &dyn Link, loss: Loss, turn: &Held, plan: Plan, step: impl Fn() -> Result<bool>) -> Result<()> {
    if !link.is_open() {
        return Ok(());
    }
    unwind::aside(|| {
        let (_silence, mut is_clean) = (Silence::begin(), false);
        let (result, report) = active_call::run(Runtime::get(), &[], plan, || step().map(|done| is_clean = done));
        unwind::attempt(result)
            .and_then(|_| if is_clean && !report.was_aborted { Ok(()) } else { link.close(loss, turn) })
    })
}

/// A deadline is not held up for the reply. The end of the request is, since shutdown code may need the connection.
pub fn skip_reply(link: &dyn Link, is_in_others_transaction: bool, turn: &Held) -> Result<()> {
    let grace = Grace::for_reply(Runtime::get()).unwrap_or_else(|| Grace::of(0));
    let stop = |patience| is_in_others_transaction || link.stop_query(patience);
    let plan = Plan { grace: Some(grace), stop_query: Some(&stop), link: Some(link), ..Plan::default() };
    clean_or_close(link, Loss::Reply, turn, plan, || link.skip_reply(turn).map(|()| !link.owes_reply()))
}

/// Without `sql`, it is not known which lock to release. Releasing all would silently take other code's too.
pub fn release_lock(link: &dyn Link, sql: Option<&[u8]>, would_commit: bool, turn: &Held) -> Result<()> {
    let grace = Grace::for_clean_up(Runtime::get()).unwrap_or_else(|| Grace::of(SECOND));
    let sql = sql.filter(|_| !(link.owes_reply() || (would_commit && link.is_in_transaction())));
    let release = || sql.map_or(Ok(false), |sql| link.run(sql, turn));
    clean_or_close(link, Loss::Lock, turn, Plan { grace: Some(grace), ..Plan::default() }, release)
}

/// A rollback cannot be sent while a reply is owed. Closing the connection rolls back too.
pub fn make_way_for_rollback(link: &dyn Link, turn: &Held) -> Result<()> {
    if !link.owes_reply() {
        return Ok(());
    }
    let grace = Grace::for_clean_up(Runtime::get()).unwrap_or_else(|| Grace::of(SECOND));
    let plan = Plan { grace: Some(grace), ..Plan::default() };
    clean_or_close(link, Loss::Reply, turn, plan, || link.skip_reply(turn).map(|()| !link.owes_reply()))
}

/// In a gate, so that it parks and obeys cancellation like any other request.
pub fn run_for_clean_up(link: &dyn Link, sql: &[u8], turn: &Held) -> Result<()> {
    let mut gate = Gate::enter()?;
    let plan = Plan { grace: Grace::for_clean_up(gate.runtime), ..Plan::default() };
    let (result, report) = gate.pass(plan, || if link.is_open() { link.run(sql, turn).map(drop) } else { Ok(()) });
    if report.was_aborted {
        unwind::aside(|| link.close(Loss::of_cut_call(), turn))?;
    }
    result
}

/// A reply that only the task which asked for it may read.
pub struct Reply(pub Rc<dyn Link>, pub Key);

impl Transaction for Reply {
    fn reach(&self) -> Reach {
        Reach::Reply
    }

    fn is_open(&self) -> bool {
        self.0.owes_reply()
    }

    fn roll_back(&self, turn: &Held) -> Result<bool> {
        leftovers::undo_stopped(self.1, turn, |leftover| *leftover == Leftover::Reply).map(|()| false)
    }
}

/// A transaction, which can outlast the object that began it. A reply that is owed may turn out to have begun one.
pub struct Engagement {
    link: Rc<dyn Link>,
    key: Key,
    has_begun: Cell<bool>,
}

impl Engagement {
    pub fn new(link: Rc<dyn Link>, key: Key) -> Self {
        Self { has_begun: link.was_in_transaction().into(), link, key }
    }
}

impl Transaction for Engagement {
    fn reach(&self) -> Reach {
        Reach::Groups
    }

    fn is_open(&self) -> bool {
        self.has_begun.update(|has_begun| has_begun || self.link.was_in_transaction());
        self.link.is_in_transaction() || self.link.owes_reply()
    }

    fn roll_back(&self, turn: &Held) -> Result<bool> {
        let Self { link, key, has_begun } = self;
        leftovers::undo_stopped(*key, turn, |leftover| *leftover == Leftover::Reply)?;
        if has_begun.get() && link.owes_reply() {
            make_way_for_rollback(&**link, turn)?;
        } else if !link.is_in_transaction() {
            return Ok(false);
        }
        run_for_clean_up(&**link, b"ROLLBACK", turn).map(|()| true)
    }
}
