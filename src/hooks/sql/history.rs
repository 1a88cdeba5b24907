//! Who did what last on a connection, so that each task sees the outcome of its own last statement.
//!
//! Nothing is copied while one task has the connection. Its outcome is put aside when another's call begins.

use std::{any::Any, cell::RefCell, rc::Rc};

use super::{SqlClient, changes::Changes, insert_ids::Inserts, own::Own, shared};
use crate::{
    hooks::gate::{self, Gate, Turn},
    runtime::{Runtime, errors},
    sched::{Claim, Key, Step, TaskId},
    zend::{Result, Value},
};

/// What a call is to the statement that it works on or sends.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Other,
    /// Sends SQL that it was given.
    Query,
    /// Executes a statement object, with the parameters that it was given.
    Execute,
    ExecuteBound,
    Bind,
    /// Says where or how rows are fetched.
    BindOutput,
    /// Reads a statement object's rows or outcome.
    Read,
    /// Drops its rows.
    Discard,
}

impl Role {
    #[inline]
    pub(super) fn runs_sql(self) -> bool {
        matches!(self, Self::Query | Self::Execute | Self::ExecuteBound)
    }
}

/// Parts of it call the runtime, so it is lent from a cell of its own. They run no PHP code.
#[derive(Default)]
pub struct History {
    /// It says nothing of calls that had no gates.
    era: u64,
    /// Whose outcome the client shows. Each is a [`SqlClient::Outcome`].
    outcomes: Own<Rc<dyn Any>>,
    /// The owner's outcome from before it was overtaken, for the parts that cannot be put back.
    carried: Option<Rc<dyn Any>>,
    /// Whose statement the server ran last.
    statements: Own<()>,
    /// The task that connected, while it has done nothing but set the session up.
    pub(super) set_up_by: Option<TaskId>,
    /// A transaction that began outside tasks, as the owner of the outcome found it.
    is_in_open_transaction: bool,
    pub(super) inserts: Inserts,
    pub(super) changes: Changes,
}

crate::php_thread_local! {
    static HAS_CARRIED: bool = false;
}

#[inline(always)]
fn of(runtime: &Runtime, key: Key) -> Rc<RefCell<History>> {
    #[cold]
    #[inline(never)]
    fn start_afresh(history: &RefCell<History>) {
        history.replace(History { era: gate::era(), ..History::default() });
    }
    let history = runtime.connections().with_session(key, |history: &mut Rc<RefCell<History>>| history.clone());
    if history.borrow().era != gate::era() {
        start_afresh(&history);
    }
    history
}

#[inline]
pub(super) fn with<T>(runtime: &Runtime, key: Key, change: impl FnOnce(&mut History) -> T) -> T {
    change(&mut of(runtime, key).borrow_mut())
}

/// [`client::take`](crate::hooks::client::take), which also makes the connection show the caller's own outcome.
#[inline(never)]
pub fn take<C: SqlClient>(gate: &mut Gate, subject: &Value, step: Step) -> Result<Option<Turn>> {
    let turn = gate.take_current(|| C::connection(subject), step)?;
    let Some(key) = turn.map(|turn| turn.key).or_else(|| C::connection(subject)) else { return Ok(turn) };
    let (runtime, role, me) = (gate.runtime, gate.role, gate.runtime.connections().caller());
    let cell = of(runtime, key);
    let mut history = cell.borrow_mut();
    if role.runs_sql() {
        history.set_up_by = None;
    }
    if (role.runs_sql() || step == Step::Request) && !history.statements.is(me) {
        history.statements.hand_over(runtime, role.runs_sql().then_some(me), ());
    }
    if !history.outcomes.is(me) {
        drop(history);
        exchange_outcomes::<C>(runtime, subject, (key, &cell), me);
    }
    shared::note(runtime, subject, role, me).map(|()| turn)
}

/// No other task's call may be under way.
pub(super) fn show_own_outcome<C: SqlClient>(runtime: &Runtime, subject: &Value, key: Key) {
    let (history, me) = (of(runtime, key), runtime.connections().caller());
    if !history.borrow().outcomes.is(me) {
        exchange_outcomes::<C>(runtime, subject, (key, &history), me);
    }
}

#[inline(never)]
fn exchange_outcomes<C: SqlClient>(
    runtime: &Runtime,
    subject: &Value,
    (key, cell): (Key, &RefCell<History>),
    me: TaskId,
) {
    let connections = runtime.connections();
    let carried = cell.borrow().carried.clone();
    let Some(outcome) = C::read_outcome(subject, carried.as_ref().and_then(|it| it.downcast_ref())) else { return };
    let is_in_open_transaction = connections.transaction_claim(key) == Claim::Nobody && C::is_engaged(subject);
    let mut history = cell.borrow_mut();
    (history.is_in_open_transaction, history.carried) = (is_in_open_transaction, None);
    let own = history.outcomes.pass_to(runtime, Some(me), recycle(carried, outcome));
    let own = own.or_else(|| history.outcomes.kept_for(&connections.lineage()[1..]).cloned());
    history.carried.clone_from(&own);
    drop(history);
    if let Some(own) = own.as_ref().and_then(|own| own.downcast_ref()) {
        HAS_CARRIED.set(true);
        C::restore_outcome(subject, own);
    }
}

/// Tasks that take turns would otherwise allocate for every statement.
#[inline]
fn recycle<T: Any>(spare: Option<Rc<dyn Any>>, outcome: T) -> Rc<dyn Any> {
    if let Some(mut spare) = spare
        && let Some(place) = Rc::get_mut(&mut spare).and_then(|it| it.downcast_mut())
    {
        *place = outcome;
        return spare;
    }
    Rc::new(outcome)
}

/// The caller's outcome, if the connection shows another's. It takes no turn.
pub fn kept_outcome<C: SqlClient>(runtime: &Runtime, subject: &Value) -> Option<Rc<C::Outcome>> {
    let (key, connections) = (C::connection(subject)?, runtime.connections());
    let me = connections.caller();
    let kept = |it: &mut History| (!it.outcomes.is(me)).then(|| it.outcomes.kept_for(&connections.lineage()).cloned());
    with(runtime, key, kept)??.downcast().ok()
}

/// For the holder of the turn: the outcome that it had when it was last overtaken, unless that is out of date.
pub fn carried_outcome<C: SqlClient>(runtime: &Runtime, subject: &Value) -> Option<Rc<C::Outcome>> {
    with(runtime, C::connection(subject)?, |history| history.carried.clone())?.downcast().ok()
}

#[inline]
pub(super) fn has_carried() -> bool {
    HAS_CARRIED.get()
}

/// Call after a request that has replaced the client's error message.
pub(super) fn drop_carried(runtime: &Runtime, key: Key) {
    with(runtime, key, |history| history.carried = None);
}

#[inline]
pub(super) fn shows_outcome_of(runtime: &Runtime, key: Key, task: TaskId) -> bool {
    with(runtime, key, |history| history.outcomes.is(task))
}

/// For the holder of the turn, before a statement that refers to its previous one.
pub(super) fn ensure_previous_is_own(runtime: &Runtime, key: Key) -> Result<()> {
    let lineage = runtime.connections().lineage();
    if with(runtime, key, |history| history.statements.kept_for(&lineage).is_none()) {
        return Ok(());
    }
    Err(errors::misuse(
        "This call refers to the task's previous statement, but another task has used the connection since. Make it \
         right after that statement, with no wait between",
    ))
}

/// Whether the caller is in a transaction, where asking the client would mean a wait for another task.
pub fn transaction_without_waiting(runtime: &Runtime, key: Key) -> Option<bool> {
    runtime.connections().review(key);
    runtime.connections().in_others_use(key).map(|_| match runtime.connections().transaction_claim(key) {
        Claim::Nobody => with(runtime, key, |history| history.is_in_open_transaction),
        claim => claim == Claim::Mine,
    })
}

/// Call after a connect. What the caller sets next holds for all.
pub fn note_connect<C: SqlClient>(runtime: &Runtime, link: &Value) {
    let me = runtime.connections().caller();
    C::connection(link).inspect(|&key| with(runtime, key, |history| history.set_up_by = Some(me)));
}

pub fn end_set_up(runtime: &Runtime, key: Key) {
    with(runtime, key, |history| history.set_up_by = None);
}

/// Whether a setting that the running task made now would count as set-up.
pub fn is_setting_up(runtime: &Runtime, key: Key) -> bool {
    let me = runtime.connections().caller();
    with(runtime, key, |history| history.set_up_by == Some(me))
}

pub fn free() {
    HAS_CARRIED.set(false);
    shared::free();
}
