//! Stopping a cancelled SQL call's query on the server, so that its connection can be kept.
//!
//! The call is not cut. It goes on reading, with the cancellation pending so that no PHP code runs, while the server
//! is asked to stop. Each request is confirmed before the call goes on, so none can hit a later query.
#![forbid(unsafe_code)]

use std::{
    cell::Cell,
    ffi::CStr,
    os::fd::RawFd,
    rc::Rc,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use super::{
    active_call::{self, ActiveCall, Plan},
    descriptors,
    gate::Turn,
    grace::Grace,
    leftovers,
    sql::{Link, Loss},
    waiter::Waiter,
};
use crate::{
    reactor::clock::MILLISECOND,
    runtime::{Runtime, connections::Held, errors},
    sched::{Nanos, Step, Wake},
    zend::{Result, Thrown, Value, error, frames, request, unwind},
};

pub const SETTING: &CStr = c"fiber_scheduler.cancel_ms";

/// Most queries end by themselves sooner than a second connection could be made.
const HEAD_START: Nanos = 2 * MILLISECOND;
/// A request that overtakes its query is ignored, so it is repeated.
const LEAST_PAUSE: Nanos = 15 * MILLISECOND;
const LONGEST_MS: i64 = 3_600_000;

/// The calls that wait for the start of a reply which an earlier call asked for.
const REAPERS: [&str; 3] = ["pg_get_result", "reap_async_query", "mysqli_reap_async_query"];

/// A connection whose server can be asked to stop its query.
pub trait Cancellable {
    fn socket(&self) -> Option<RawFd>;

    /// Asks over another connection, with waits that park. True means that the request is over, and has touched
    /// nothing but this connection's query. After false, the connection must be closed.
    fn request_cancel(&self) -> Result<bool>;

    /// The same for code that cannot park, and closes the connection next.
    fn request_cancel_blocking(&self, patience: Nanos) {
        let plan = Plan { grace: Some(Grace::of(patience)), ..Plan::default() };
        let _ = unwind::aside(|| {
            let _silence = error::Silence::begin();
            unwind::attempt(active_call::run(Runtime::get(), &[], plan, || self.request_cancel().map(drop)).0).map(drop)
        });
    }

    /// Keeps a client that can reconnect by itself from going on with a transaction whose connection is to be closed.
    fn lose_transaction(&self) {}

    /// Whether the query is part of a transaction, as far as the client can tell while it runs.
    fn runs_in_transaction(&self) -> bool {
        false
    }

    /// Once the reply has been read, makes sure that no request still acts on the session. Returns whether it could.
    fn absorb_cancel(&self, _turn: &Held) -> Result<bool> {
        Ok(true)
    }
}

/// What a gate knows of its call.
pub struct Query {
    pub link: Rc<dyn Link>,
    pub turn: Turn,
    /// The call found no transaction, and no reply that keeps the turn.
    pub found_idle: bool,
}

/// A cancelled call that is on its way out.
pub struct QueryCancel {
    query: Query,
    exception: Value,
    may_keep: bool,
    /// On the task's clock, as is the next.
    ends: Nanos,
    next_request: Cell<Nanos>,
    has_requested: Cell<bool>,
    /// The client's own call has returned, and what is sent now is ours.
    has_returned: Cell<bool>,
    _silence: error::Silence,
}

/// How long the server has to confirm.
pub fn patience() -> Nanos {
    request::int_setting(SETTING).clamp(0, LONGEST_MS) as Nanos * MILLISECOND
}

impl QueryCancel {
    /// For a wait on `fd` that has just thrown. Gives `None` if the call has to be cut instead.
    pub fn begin(runtime: &Runtime, query: Query, fd: RawFd) -> Option<Self> {
        let exception = unwind::take_exception()?;
        error::throw(exception.clone());
        if !errors::is_cancellation(&exception) {
            return None;
        }
        let is_reaper = frames::is_innermost(&REAPERS);
        if !query.found_idle && !is_reaper {
            query.link.lose_transaction();
        }
        if query.link.socket() != Some(fd) || patience() == 0 {
            return None;
        }
        HAS_BEGUN_ANY.store(true, Relaxed);
        let is_whole_reply =
            (query.found_idle && (query.turn.step == Step::Request || asks_for_insert_id())) || is_reaper;
        Some(Self {
            may_keep: is_whole_reply
                && !query.link.runs_in_transaction()
                && !leftovers::has_lock(runtime, query.turn.key),
            query,
            exception,
            ends: runtime.deadline(Some(patience()))?,
            next_request: Cell::new(runtime.now() + HEAD_START),
            has_requested: Cell::default(),
            has_returned: Cell::default(),
            _silence: error::Silence::begin(),
        })
    }

    pub fn has_requested(&self) -> bool {
        self.has_requested.get()
    }

    pub fn socket(&self) -> Option<RawFd> {
        self.query.link.socket()
    }

    /// Gives `body` the socket. Afterwards the cancellation is pending in place of any exception but an exit.
    pub fn with_cancellation_aside<T>(&self, body: impl FnOnce(Option<RawFd>) -> T) -> T {
        let is_ending = || unwind::is_exiting() || unwind::is_bailing();
        if !is_ending() {
            drop(unwind::take_exception());
        }
        let output = body(self.socket());
        if !is_ending() {
            drop(unwind::take_exception());
            error::throw(self.exception.clone());
        }
        output
    }

    /// Runs one of the call's waits, or sends a request in its place. After an error the call must be cut.
    pub fn wait(&self, runtime: &Runtime, wait: &mut dyn FnMut() -> Result<Wake>) -> Result<Wake> {
        unwind::check()?;
        match runtime.now() {
            now if now >= self.ends => Err(Thrown),
            now if now >= self.next_request.get() => self.request(runtime).map(|()| Wake::Retry),
            _ => until(runtime, self.next_request.get().min(self.ends), wait).map(|wake| wake.unwrap_or(Wake::Retry)),
        }
    }

    fn request(&self, runtime: &Runtime) -> Result<()> {
        self.has_requested.set(true);
        let (began, mut is_confirmed) = (runtime.now(), false);
        let request = || self.query.link.request_cancel().map(|confirmed| is_confirmed = confirmed);
        until(runtime, self.ends, || active_call::run(runtime, &[], Plan::default(), request).0)?.ok_or(Thrown)?;
        let now = runtime.now();
        self.next_request.set(now + LEAST_PAUSE.max(now - began));
        if is_confirmed { Ok(()) } else { Err(Thrown) }
    }

    /// Runs once the client's call has returned. Keeps or closes the connection, and says whether it is kept.
    #[cold]
    pub fn finish(&self, runtime: &Runtime, call: &ActiveCall) -> bool {
        self.has_returned.set(true);
        if call.abort.get().is_some() {
            return false;
        }
        let link = &*self.query.link;
        let Some(turn) = runtime.connections().proof(self.query.turn.id).filter(|_| !unwind::is_bailing()) else {
            link.socket().into_iter().for_each(descriptors::hang_up);
            return false;
        };
        let is_clean = self.may_keep && self.settle(&turn).unwrap_or(false);
        if call.abort.get().is_some() || unwind::is_bailing() {
            return false;
        }
        if !is_clean && link.owes_reply() && !self.has_requested() {
            self.next_request.set(0);
            // Any wait sends the request that is due, and cuts the call if it fails.
            Waiter::with(|waiter| waiter.sleep(Some(0)));
        }
        if link.is_in_transaction() {
            link.lose_transaction();
        }
        if !is_clean && !runtime.is_parents_task() {
            let _ = link.close(Loss::of_cut_call(), &turn);
        }
        is_clean
    }

    fn settle(&self, turn: &Held) -> Result<bool> {
        let link = &*self.query.link;
        if link.owes_reply() {
            link.skip_reply(turn)?;
        }
        if !link.is_open() || link.owes_reply() {
            return Ok(false);
        }
        self.next_request.set(Nanos::MAX);
        // The query itself may have begun a transaction.
        Ok((!self.has_requested() || link.absorb_cancel(turn)?) && !link.is_in_transaction())
    }

    pub fn into_exception(self) -> Value {
        self.exception
    }
}

/// For a connection that is about to be closed by code which cannot park. The server would go on with its query.
pub fn stop_before_close(link: &dyn Link) {
    let patience = Grace::for_clean_up(Runtime::get()).map_or(Nanos::MAX, Grace::left).min(patience());
    if patience > 0 && link.owes_reply() {
        link.request_cancel_blocking(patience);
    }
}

fn asks_for_insert_id() -> bool {
    frames::is_in_function(b"lastInsertId")
}

/// Runs `body` with the task's own deadlines hidden. Gives `None` if it was cut at this one.
fn until<T>(runtime: &Runtime, deadline: Nanos, body: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
    let (result, is_late) = runtime.shielded(|| {
        let frame = runtime.with_core(|core| core.push_frame(runtime.current_id(), Some(deadline)));
        (body(), runtime.with_core(|core| core.pop_frame(frame)))
    });
    match result {
        Err(thrown) if is_late => thrown.catch().map(|_| None),
        result => result.map(Some),
    }
}

/// Spares the calls of a process that has never cancelled a query the look for their gate.
static HAS_BEGUN_ANY: AtomicBool = AtomicBool::new(false);

/// Whether the running code is a client's call that has been cancelled, and so must send nothing more.
#[inline]
pub fn is_under_way() -> bool {
    let is_clients = |call: &ActiveCall| call.cancel.get().filter(|cancel| !cancel.has_returned.get()).map(drop);
    let runtime = HAS_BEGUN_ANY.load(Relaxed).then(Runtime::on_this_thread).flatten();
    runtime.and_then(|runtime| active_call::with_innermost(runtime, is_clients)).is_some()
}
