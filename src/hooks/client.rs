//! What a client says about itself, and the usual way of its calls through their gate.
#![forbid(unsafe_code)]

use std::{marker::PhantomData, rc::Rc};

use super::{
    active_call::{self, OnCancel, Plan},
    descriptors,
    gate::{Gate, Gated, Turn},
    grace::Grace,
    leftovers::{self, Leftover},
    query_cancel::Query,
    setup::{Gates, Libraries},
    sql::Link,
    timed_free,
};
use crate::{
    runtime::{
        Runtime, collector,
        connections::{Held, Reach, Transaction},
    },
    sched::{Key, Kind, Nanos, Step},
    zend::{
        Call, Result, Value,
        foreign::{KnownClass, ObjectNumber},
        handlers::{Dying, ObjectHooks, ReadProperty},
        intercept::{ExtraMethod, Original},
        persistent,
    },
};

/// An extension or library whose calls park. The defaults suit one whose objects are each a connection.
///
/// A `subject` is the object that a call works on. Another task may close it during any wait, so each method looks
/// its connection up anew, and must cope with finding none. Only `call` and `roll_back` may wait or run PHP code.
pub trait Client: Sized + 'static {
    /// Redirects the libc calls of the libraries that it waits in, and reports each family of calls that is loaded.
    /// Returns whether any of them parks. If not, the client gets no gates.
    fn patch(libraries: &mut Libraries) -> bool;

    /// Says which calls it gates, and each one's [`Step`].
    fn gate(gates: &mut Gates);

    #[inline]
    fn subject(call: &Call) -> Value {
        call.receiver().unwrap_or_else(|| call.value(0))
    }

    /// What tasks take turns on.
    #[inline]
    fn connection(subject: &Value) -> Option<Key> {
        object_key(subject)
    }

    /// Whether the turn stays with its holder, also while that waits for something else: the connection is in a
    /// transaction, or has a reply that nobody else may take.
    #[inline]
    fn is_engaged(_subject: &Value) -> bool {
        false
    }

    /// For a task that ended while it was engaged. Returns whether there was anything to undo.
    fn roll_back(_subject: &Value, _turn: &Held) -> Result<bool> {
        Ok(false)
    }

    /// Follows the transaction that has just begun. The default asks the two methods above about this subject.
    fn transaction(subject: &Value) -> Option<Rc<dyn Transaction>> {
        transaction_of::<Self>(subject)
    }

    /// Who joins such a transaction.
    const REACH: Reach = Reach::Task;

    const ON_CANCEL: OnCancel = OnCancel::HangUp;

    /// With a link, a cancelled call's query is stopped on the server, and its connection is kept where that is safe.
    fn cancellable(_subject: &Value) -> Option<Rc<dyn Link>> {
        None
    }

    /// Asks the server to stop what a call began, just before the connection is hung up with no time to wait.
    fn stop_request(_subject: &Value) {}

    /// If it is set, a call that the end of the request finds parked may finish within the grace period, so that
    /// shutdown code keeps the connection. It is a [`StopQuery`](super::grace::StopQuery) for one that takes long.
    const STOP_QUERY: Option<fn(&Value, Nanos) -> bool> = None;

    /// Whether a call that is cut leaves the connection open, with its transaction.
    fn outlives_cut(_subject: &Value) -> bool {
        false
    }

    /// Runs once a cancelled call has returned, and has lost its connection.
    fn after_cancel(_subject: &Value) {}

    /// Runs in its place if the connection was kept.
    fn after_stopped_query(_subject: &Value) {}

    /// Classes whose objects use their connection when they are freed, and so must not be during another's turn.
    /// Freeing one of the first class ends a connection that is not persistent.
    const FREED_IN_TURN: &[&KnownClass] = &[];

    /// Runs before an object of one of the other classes is freed, while there are tasks.
    fn before_free(_runtime: &Runtime, _object: &Value) {}

    /// Whether freeing such an object, which blocks, is cut at the task's deadline. See [`timed_free`].
    const FREES_IN_TIME: bool = false;

    /// Keeps the freeing of such an object off a connection that another task's call is using. Only a fatal error
    /// leads to that.
    fn detach(_object: &Value) {}

    /// Runs after such an object was freed, while there are tasks.
    fn after_free(_runtime: &Runtime, _connection: Key) {}

    /// Gives a property of an object of those classes, or `None` to leave that to its extension.
    const PROPERTY: Option<ReadProperty> = None;

    /// Runs once a method that such an object has beside its class's own has been given its gate.
    fn on_extra_method(_method: &ExtraMethod) {}

    /// Takes the turn for a call.
    #[inline]
    fn take(gate: &mut Gate, subject: &Value, step: Step) -> Result<Option<Turn>> {
        take::<Self>(gate, subject, step)
    }

    #[inline]
    fn call(gate: &mut Gate, step: Step, call: &Call, original: &Original) -> Result<()> {
        let subject = Self::subject(call);
        let turn = Self::take(gate, &subject, step)?;
        pass::<Self>(gate, &subject, turn, || original.call())
    }

    /// Runs when a request that used the scheduler is over.
    fn end_request() {}
}

pub fn object_key(value: &Value) -> Option<Key> {
    value.as_object().map(|object| Kind::Object.at(object.addr() as u64))
}

/// The gate of a client's call.
pub struct As<C>(Step, PhantomData<C>);

impl<C> As<C> {
    pub fn new(step: Step) -> Self {
        Self(step, PhantomData)
    }
}

impl<C: Client> Gated for As<C> {
    #[inline]
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        watch_frees::<C>();
        C::call(gate, self.0, call, original)
    }
}

/// Takes the turn on the subject's connection, if it has one.
#[inline]
pub fn take<C: Client>(gate: &mut Gate, subject: &Value, step: Step) -> Result<Option<Turn>> {
    gate.take_current(|| C::connection(subject), step)
}

/// Makes a call in the turn that [`take`] gave, and notices a transaction that it begins or ends.
#[inline]
pub fn pass<C: Client>(
    gate: &mut Gate,
    subject: &Value,
    turn: Option<Turn>,
    call: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let Some(turn) = turn else { return pass_without_turn::<C>(gate, subject, call) };
    let connections = gate.runtime.connections();
    let had_transaction = connections.has_transaction(turn.id);
    // A transaction that code outside tasks began is open to all, and is not this task's to end.
    let may_begin = !had_transaction && !C::is_engaged(subject);
    // Stopping a query would fail such a transaction.
    let stop = |patience| !(had_transaction || may_begin) || C::STOP_QUERY.is_none_or(|stop| stop(subject, patience));
    let query = || Some(Query { link: C::cancellable(subject)?, turn, found_idle: may_begin });
    let plan = Plan {
        on_cancel: C::ON_CANCEL,
        subject: Some(subject),
        stop_request: Some(C::stop_request),
        stop_query: C::STOP_QUERY.and(Some(&stop)),
        query: Some(&query),
        ..Plan::default()
    };
    let (result, report) = gate.pass(plan, call);
    if report.was_aborted {
        C::after_cancel(subject);
    } else if report.was_stopped {
        C::after_stopped_query(subject);
    }
    let is_lost =
        (report.was_aborted || (result.is_err() && report.has_closed_descriptor)) && !C::outlives_cut(subject);
    if had_transaction && (is_lost || !connections.is_transaction_open(turn.id)) {
        gate.set_transaction(turn.id, None);
    } else if may_begin && !is_lost && C::is_engaged(subject) {
        let is_unasked = !gate.is_begin && C::cancellable(subject).is_some_and(|link| !link.has_autocommit());
        let transaction = C::transaction(subject).map(|it| if is_unasked { Rc::new(Unasked(it)) } else { it });
        gate.set_transaction(turn.id, transaction);
    }
    result
}

#[inline(never)]
fn pass_without_turn<C: Client>(gate: &mut Gate, subject: &Value, call: impl FnOnce() -> Result<()>) -> Result<()> {
    gate.pass(Plan { on_cancel: C::ON_CANCEL, subject: Some(subject), ..Plan::default() }, call).0
}

/// One step of `foreach` over a result.
pub fn iterate<C: Client>(result: &Value, step: &dyn Fn() -> Result<()>) -> Result<()> {
    if !Gate::is_needed() {
        return step();
    }
    let mut gate = Gate::enter()?;
    gate.role = super::sql::Role::Read;
    let turn = C::take(&mut gate, result, Step::Fetch)?;
    let stepped = pass::<C>(&mut gate, result, turn, step);
    turn.filter(|_| leftovers::has_any()).inspect(|turn| gate.runtime.connections().review_reply(turn.id));
    stepped
}

/// A transaction that began only because autocommit is off for all. Its task may commit it, or leave that to the code
/// that turned autocommit off.
struct Unasked(Rc<dyn Transaction>);

impl Transaction for Unasked {
    fn reach(&self) -> Reach {
        self.0.reach()
    }

    fn is_open(&self) -> bool {
        self.0.is_open()
    }

    fn outlasts_task(&self) -> bool {
        true
    }

    fn roll_back(&self, turn: &Held) -> Result<bool> {
        self.0.roll_back(turn)
    }
}

/// It does not keep the object alive, because dropping that is one way to roll back.
struct OwnedTransaction<C>(ObjectNumber, Key, PhantomData<C>);

/// A transaction that lasts while this object has its present connection and is engaged.
pub fn transaction_of<C: Client>(owner: &Value) -> Option<Rc<dyn Transaction>> {
    Some(Rc::new(OwnedTransaction::<C>(ObjectNumber::of(owner)?, C::connection(owner)?, PhantomData)))
}

impl<C: Client> OwnedTransaction<C> {
    fn owner(&self) -> Option<Value> {
        self.0.object().filter(|owner| C::connection(owner) == Some(self.1))
    }
}

impl<C: Client> Transaction for OwnedTransaction<C> {
    fn reach(&self) -> Reach {
        C::REACH
    }

    fn is_open(&self) -> bool {
        self.owner().is_some_and(|owner| C::is_engaged(&owner))
    }

    /// In a gate, so that it parks and obeys cancellation like any other request.
    fn roll_back(&self, turn: &Held) -> Result<bool> {
        let Some(owner) = self.owner() else { return Ok(false) };
        let (on_cancel, stop_request) = (C::ON_CANCEL, Some(C::stop_request as _));
        leftovers::undo_stopped(self.1, turn, |leftover| *leftover == Leftover::Reply)?;
        let grace = Grace::for_clean_up(Runtime::get());
        let plan = Plan { on_cancel, stop_request, grace, subject: Some(&owner), ..Plan::default() };
        let mut had_work = false;
        let (result, report) = Gate::enter()?.pass(plan, || C::roll_back(&owner, turn).map(|had| had_work = had));
        if report.was_aborted {
            C::after_cancel(&owner);
        }
        result.map(|()| had_work)
    }
}

/// Call in each gate of a client that does not use [`As`].
#[inline]
pub fn watch_frees<C: Client>() {
    let hooks = const {
        &ObjectHooks {
            released: released::<C>,
            freeing: freeing::<C>,
            property: C::PROPERTY,
            extra_method: |method| {
                method.intercept(super::gate::Through(As::<C>::new(Step::Request)));
                C::on_extra_method(method);
            },
        }
    };
    C::FREED_IN_TURN.iter().for_each(|class| class.watch(hooks));
}

fn released<C: Client>(object: &Value) {
    let Some(runtime) = Runtime::existing() else { return };
    collector::before_release(runtime, object, |object| {
        let Some(connections) = Runtime::existing().filter(|it| it.has_tasks()).map(Runtime::connections) else {
            return;
        };
        if let Some(key) = C::connection(object).filter(|&key| connections.in_others_use(key).is_some()) {
            connections.defer_free(key, object.clone());
        }
    });
}

fn freeing<C: Client>(object: Dying) {
    let Some(runtime) = Runtime::existing() else { return object.free() };
    let (connections, key) = (runtime.connections(), C::connection(&object));
    let was_cut = C::FREES_IN_TIME && key.is_some_and(|key| connections.was_cut(key));
    let is_connection = C::FREED_IN_TURN[0].is_class_of(&object);
    if let Some(key) = key.filter(|key| is_connection && !persistent::contains(key.address())) {
        connections.forget(key);
    }
    if !runtime.has_tasks() {
        return object.free();
    }
    if !is_connection {
        C::before_free(runtime, &object);
    }
    // PHP skips destructors after a fatal error, so this could not be put off. It must not take another's reply.
    if let Some((key, id)) = key.and_then(|key| Some((key, connections.anothers(key)?))) {
        if !runtime.is_parents_task() {
            let sockets = active_call::collect(|call| call.parked_on.get().filter(|_| call.turns.contains(&id)));
            sockets.into_iter().for_each(descriptors::hang_up);
        }
        if connections.is_in_others_call(key) {
            C::detach(&object);
        }
    }
    object.free_inside(|free| {
        if C::FREES_IN_TIME { timed_free::run(runtime, was_cut, free) } else { active_call::outside_gates(free) }
    });
    key.inspect(|&key| C::after_free(runtime, key));
    key.inspect(|&key| connections.review(key));
}
