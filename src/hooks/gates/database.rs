//! What the SQL extensions have in common: a turn on each connection, which a transaction keeps.

use std::{
    cell::{OnceCell, RefCell},
    marker::PhantomData,
    rc::Rc,
    sync::Once,
};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    hooks::{
        descriptors,
        gate::Gate,
        passage::{self, OnAbort, Plan},
    },
    runtime::{
        Runtime, errors,
        turns::{Entry, Keep, Key, Subject, Transaction},
    },
    sched::TaskId,
    zend::{
        Result, Value,
        clients::{KnownClass, Mysqli, ObjectNumber, Pdo, Postgres, persistent_address},
        handlers::{self, ObjectHooks},
        intercept::Function,
    },
};

/// A call's place in a request.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Request,
    /// Gets a request ready, as binding a parameter does.
    Setup,
    /// Changes the client for the next request, or changes it back after the last.
    Configure,
    /// Fetches what belongs to the last request.
    Fetch,
    /// Like `Fetch`, where the next request on the connection replaces the answer.
    InsertId,
    Close,
}

pub trait Driver {
    fn address(subject: &Value) -> Option<u64>;

    /// Whether the connection is in a transaction, or has a reply that nobody else may take.
    fn is_engaged(subject: &Value) -> bool;

    fn transaction(subject: &Value) -> Option<Rc<dyn Transaction>>;

    fn on_abort(_subject: &Value) -> OnAbort {
        OnAbort::HangUpClient
    }

    /// Runs once a call that was cut short has returned.
    fn after_abort(_address: u64) {}

    /// Values that the call points into, and that other tasks could replace while it is parked.
    fn borrowed(_subject: &Value) -> Vec<Value> {
        Vec::new()
    }
}

/// A driver whose transactions belong to a PHP object.
pub trait Owned: Driver + 'static {
    /// `address` is the connection's, which may be gone afterwards.
    fn roll_back(owner: &Value, address: u64) -> Result<bool>;
}

/// It does not keep the object alive, because dropping that is one way to roll back.
struct OpenTransaction<D>(ObjectNumber, u64, PhantomData<D>);

pub fn transaction_of<D: Owned>(owner: &Value) -> Option<Rc<dyn Transaction>> {
    Some(Rc::new(OpenTransaction::<D>(ObjectNumber::of(owner)?, D::address(owner)?, PhantomData)))
}

impl<D: Owned> OpenTransaction<D> {
    fn owner(&self) -> Option<Value> {
        self.0.object().filter(|owner| D::address(owner) == Some(self.1))
    }
}

impl<D: Owned> Transaction for OpenTransaction<D> {
    fn is_open(&self) -> bool {
        self.owner().is_some_and(|owner| D::is_engaged(&owner))
    }

    fn roll_back(&self) -> Result<bool> {
        self.owner().map_or(Ok(false), |owner| D::roll_back(&owner, self.1))
    }
}

/// The task that made a connection's last request, and those whose last request on it came earlier.
#[derive(Default)]
struct Requesters {
    last: TaskId,
    overtaken: FxHashSet<TaskId>,
}

thread_local! {
    static REQUESTERS: RefCell<FxHashMap<Key, Requesters>> = RefCell::default();
}

fn record_request(runtime: &Runtime, key: Key) {
    REQUESTERS.with_borrow_mut(|all| {
        let (me, Requesters { last, overtaken }) = (runtime.current_id(), all.entry(key).or_default());
        if *last != me {
            if overtaken.len() == overtaken.capacity() {
                runtime.with_core(|core| overtaken.retain(|&id| core.state(id).is_some()));
            }
            overtaken.remove(&me);
            overtaken.insert(std::mem::replace(last, me));
        }
    });
}

fn is_overtaken(runtime: &Runtime, key: Key) -> bool {
    REQUESTERS.with_borrow(|all| all.get(&key).is_some_and(|it| it.overtaken.contains(&runtime.current_id())))
}

pub fn free() {
    REQUESTERS.take();
}

pub fn take<D: Driver>(gate: &mut Gate, subject: &Value, step: Step) -> Result<Option<Key>> {
    let (entry, keep) = match step {
        Step::Request => (Entry::NewRequest, Keep::ForReply),
        Step::Setup => (Entry::NewRequest, Keep::MidRequest),
        Step::Configure => (Entry::FollowUp, Keep::MidRequest),
        Step::Fetch | Step::InsertId => (Entry::FollowUp, Keep::ForReply),
        Step::Close => (Entry::Close, Keep::Nothing),
    };
    let key = gate.take_current(|| D::address(subject).map(|address| Subject::Connection.at(address)), entry, keep)?;
    match (key.filter(|_| gate.has_hooks), step) {
        (Some(key), Step::Request) => record_request(gate.runtime, key),
        (Some(key), Step::InsertId) if is_overtaken(gate.runtime, key) => {
            return Err(errors::misuse(
                "The insert id is lost, because another task used the connection while this one waited. Ask for it \
                 right after the insert, or use a transaction or a Pool",
            ));
        }
        _ => {}
    }
    Ok(key)
}

/// For a connect: a kept connection is checked with a query, and the second of two new ones would close the first.
pub fn take_persistent(gate: &mut Gate, id: &[u8]) -> Result<Option<Key>> {
    gate.take(Subject::Connecting.named(id), Entry::FollowUp, Keep::Nothing)?;
    let kept = || persistent_address(id).map(|address| Subject::Connection.at(address));
    gate.take_current(kept, Entry::NewRequest, Keep::ForReply)
}

/// Makes a call in the turn that [`take`] gave.
pub fn pass<D: Driver>(
    gate: &mut Gate,
    subject: &Value,
    key: Option<Key>,
    call: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let Some(key) = key else { return gate.pass(Plan::default(), call).0 };
    let had_transaction = gate.runtime.has_transaction(key);
    // A transaction that code outside tasks began is open to all, and is not this task's to end.
    let may_begin = !had_transaction && !D::is_engaged(subject);
    let borrowed = OnceCell::new();
    let before_park = || _ = borrowed.get_or_init(|| D::borrowed(subject));
    let plan = Plan { on_abort: D::on_abort(subject), before_park: Some(&before_park), ..Plan::default() };
    let (result, report) = gate.pass(plan, call);
    if report.was_aborted {
        D::after_abort(key.address());
    }
    let is_lost = report.was_aborted || (result.is_err() && report.has_closed_descriptor);
    if had_transaction && (is_lost || !gate.runtime.is_transaction_open(key)) {
        gate.set_transaction(key, None);
    } else if may_begin && !is_lost && D::is_engaged(subject) {
        gate.set_transaction(key, D::transaction(subject));
    }
    result
}

pub fn call<D: Driver>(gate: &mut Gate, subject: &Value, step: Step, call: impl FnOnce() -> Result<()>) -> Result<()> {
    let key = take::<D>(gate, subject, step)?;
    pass::<D>(gate, subject, key, call)
}

/// One step of `foreach` over a result.
pub fn iterate<D: Driver>(result: &Value, step: &dyn Fn() -> Result<()>) -> Result<()> {
    if Gate::is_needed() { call::<D>(&mut Gate::enter()?, result, Step::Fetch, step) } else { step() }
}

/// Rolls back in a gate, so that it parks and obeys cancellation like any other query.
pub fn roll_back(on_abort: OnAbort, query: impl FnOnce() -> Result<()>) -> Result<bool> {
    Gate::enter()?.pass(Plan { on_abort, ..Plan::default() }, query).0.map(|()| true)
}

/// Freeing a statement or a link uses its connection, so it waits for any other task that has the turn.
pub fn watch_frees(once: &Once, classes: &[&KnownClass]) {
    static HOOKS: ObjectHooks = ObjectHooks { released, around_free, extra_method };
    once.call_once(|| {
        classes.iter().filter_map(|it| it.entry()).for_each(|class| handlers::watch_objects(class, &HOOKS))
    });
}

fn extra_method(method: Function) {
    super::pdo::gate_driver_method(method);
}

fn key_of(object: &Value) -> Option<Key> {
    let address = Pdo::of(object).map(Pdo::address).or_else(|| Mysqli::address_in(object));
    address.or_else(|| Postgres::address_in(object)).map(|address| Subject::Connection.at(address))
}

fn released(object: &Value) {
    let Some(runtime) = Runtime::existing().filter(|runtime| runtime.has_tasks()) else { return };
    if let Some(key) = key_of(object).filter(|&key| runtime.is_turn_anothers(key)) {
        runtime.free_after_turn(key, object.clone());
    }
}

fn around_free(object: &Value, free: &mut dyn FnMut()) {
    let Some(runtime) = Runtime::existing().filter(|runtime| runtime.has_tasks()) else { return free() };
    let key = key_of(object).filter(|&key| runtime.is_turn_taken(key));
    // PHP skips destructors after a fatal error, so this could not be put off. It must not take another's reply.
    if let Some(key) = key.filter(|&key| runtime.is_turn_anothers(key) && !runtime.is_parents_task()) {
        let sockets = passage::collect(|passage| passage.parked_on.get().filter(|_| passage.turns.contains(&key)));
        sockets.into_iter().for_each(descriptors::hang_up);
    }
    passage::outside_gates(free);
    key.inspect(|&key| runtime.review_turn(key));
}
