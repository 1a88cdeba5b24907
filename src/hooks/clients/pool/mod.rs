//! A pool behind one connection.
//!
//! A *front* stands before the gates of PDO and mysqli. It chooses a connection for the call, and hands the gate that
//! one's object, so the gates only ever see plain connections. Each sibling is an ordinary object that `$create` made,
//! and its statements and results hold it as they always do. [`Roster`] makes the choices.

mod calls;
mod connects;
mod ffi;
mod parsing;
mod roles;
mod routing;
mod settings;
mod siblings;
mod statements;
mod view;

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use self::settings::{Private, Setting};
pub use self::{
    roles::{install, route_extra_method},
    settings::before_fetch,
    statements::is_about_to_move,
};
use super::{mysqli, mysqli::Mysqli, pdo, pdo::Pdo};
use crate::{
    hooks::{
        client::{self, Client},
        sql::{Dialect, SqlClient},
    },
    reactor::fork,
    runtime::{
        List, Runtime,
        sync::{Backing, Pool},
    },
    sched::{
        Key, TaskId,
        roster::{Log, MemberId, Position, Roster, Waits},
    },
    zend::{Callable, Gc, Obj, Result, Value, attachments, foreign::KnownClass, foreign::ObjectNumber},
};

#[derive(Clone, Copy, PartialEq)]
enum Api {
    Pdo,
    Mysqli,
}

impl Api {
    fn of(connection: &Value) -> Option<Self> {
        [Self::Pdo, Self::Mysqli].into_iter().find(|api| api.class().is_class_of(connection))
    }

    #[inline]
    fn class(self) -> &'static KnownClass {
        match self {
            Self::Pdo => &pdo::ffi::PDO,
            Self::Mysqli => &mysqli::ffi::LINK,
        }
    }

    fn statement_class(self) -> &'static KnownClass {
        match self {
            Self::Pdo => &pdo::ffi::STATEMENT,
            Self::Mysqli => &mysqli::ffi::STATEMENT,
        }
    }

    #[inline]
    fn key(self, subject: &Value) -> Option<Key> {
        match self {
            Self::Pdo => Pdo::connection(subject),
            Self::Mysqli => Mysqli::connection(subject),
        }
    }
}

/// One of a pool's connections.
#[derive(Clone)]
struct Connection {
    id: MemberId,
    key: Key,
    /// Null for the original, which holds the pool and is not held by it.
    object: Value,
}

/// Where a task's statements went, for its questions about them.
#[derive(Default)]
struct Trail {
    call: Option<Connection>,
    statement: Option<Connection>,
    insert: Option<Connection>,
    waits: Waits,
}

struct State {
    roster: Roster,
    create: Callable,
    /// The roster's members, and how much of the log each has had.
    connections: Vec<(Connection, Position)>,
    /// Former members that statements still refer to.
    retired: Vec<Connection>,
    /// Other persistent objects with the original's connection, whose calls the pool has routed.
    twins: Vec<ObjectNumber>,
    heirs: Vec<view::Heirs>,
    log: Log<Setting>,
    private: Vec<Private>,
    parsing: parsing::Contexts,
    trails: FxHashMap<TaskId, Trail>,
}

/// The connections behind one object. Its state is never borrowed across a wait or PHP code.
struct Siblings {
    api: Api,
    dialect: Dialect,
    /// `None` once it is freed, closed or connected anew.
    original: Cell<Option<(ObjectNumber, Key)>>,
    /// The `Pool` that this is part of.
    number: Cell<ObjectNumber>,
    /// Woken when an opening ends.
    openings: List,
    has_yet_to_connect: Cell<bool>,
    forks: Cell<u32>,
    /// How many requests have had their reply.
    replies: Cell<u64>,
    state: RefCell<State>,
}

thread_local! {
    /// The pool of each original, sibling and retired sibling.
    static POOLS: RefCell<FxHashMap<Key, ObjectNumber>> = RefCell::default();
}

crate::php_thread_local! {
    static HAS_POOLS: bool = false;
}

/// Keeps its pool alive.
struct Handle(Obj<Pool>);

impl Handle {
    #[inline]
    fn new(value: &Value) -> Option<Self> {
        Obj::<Pool>::cast(value)
            .filter(|pool| !pool.is_freed() && pool.backing::<Siblings>().is_some())
            .cloned()
            .map(Self)
    }

    #[inline]
    fn of(key: Key) -> Option<Self> {
        POOLS.with_borrow(|pools| pools.get(&key).copied())?.peek(Self::new)?
    }

    /// For an object with the original's connection.
    #[inline]
    fn add_owner(&self, object: &Value) {
        let is_new = |number: &ObjectNumber| {
            self.original.get().is_some_and(|(own, _)| own != *number) && !self.state.borrow().twins.contains(number)
        };
        if let Some(number) = ObjectNumber::of(object).filter(is_new) {
            self.state.borrow_mut().twins.push(number);
            attachments::attach(object, self.0.clone().into(), &HOOKS);
        }
    }

    fn all() -> Vec<Self> {
        let numbers: rustc_hash::FxHashSet<_> = POOLS.with_borrow(|pools| pools.values().copied().collect());
        numbers.into_iter().filter_map(|number| Self::new(&number.object()?)).collect()
    }
}

impl std::ops::Deref for Handle {
    type Target = Siblings;

    #[inline]
    fn deref(&self) -> &Siblings {
        self.0.backing().expect("checked when it was made")
    }
}

impl Siblings {
    /// For a pool that has no connections.
    fn begin(&self, runtime: &Runtime, original: &Value) {
        let Some((number, key)) = ObjectNumber::of(original).zip(self.api.key(original)) else { return };
        let (log, status) = (settings::of(self.api, original), ffi::state(self.api, original));
        let max = self.state.borrow().roster.max();
        let mut roster = routing::first_roster(runtime, key, status, connects::usual_time(self.dialect), max);
        roster.set_autocommit(MemberId::ORIGINAL, !ffi::lacks_autocommit(self.api, original));
        let parsing = parsing::Contexts::of(self.api, self.dialect, key);
        let replaced = {
            let state = &mut *self.state.borrow_mut();
            state.connections.push((Connection { id: MemberId::ORIGINAL, key, object: Value::NULL }, log.end()));
            (state.roster, state.parsing) = (roster, parsing);
            std::mem::replace(&mut state.log, log)
        };
        self.original.set(Some((number, key)));
        self.has_yet_to_connect.set(!status.is_open);
        self.register(key);
        drop(replaced);
    }

    fn register(&self, key: Key) {
        POOLS.with_borrow_mut(|pools| pools.insert(key, self.number.get()));
        HAS_POOLS.set(true);
    }

    fn unregister(&self, key: Key) {
        POOLS.with_borrow_mut(|pools| {
            if pools.get(&key) == Some(&self.number.get()) {
                pools.remove(&key);
            }
            HAS_POOLS.set(!pools.is_empty());
        });
    }

    fn unregister_all(&self) {
        let state = self.state.borrow();
        let keys = state.connections.iter().map(|(it, _)| it).chain(&state.retired).map(|it| it.key);
        keys.chain(self.original.take().map(|(_, key)| key)).for_each(|key| self.unregister(key));
    }

    /// A twin takes the original's place, since it may have a transaction or a session on a sibling.
    fn lose_owner(&self, owner: ObjectNumber) {
        self.state.borrow_mut().twins.retain(|&twin| twin != owner);
        let Some((_, key)) = self.original.get().filter(|&(original, _)| original == owner) else { return };
        let twin = self.state.borrow_mut().twins.pop();
        twin.map_or_else(|| self.dissolve(), |twin| self.original.set(Some((twin, key))));
    }

    /// For when the original is gone. Each sibling lasts as long as the original would have, for its statements.
    fn dissolve(&self) {
        self.leave_parents_connections();
        self.unregister_all();
        let held = {
            let State { connections, retired, trails, .. } = &mut *self.state.borrow_mut();
            (std::mem::take(connections), std::mem::take(retired), std::mem::take(trails))
        };
        self.wake_waiters();
        drop(held);
    }

    fn wake_waiters(&self) {
        Runtime::existing().inspect(|runtime| self.openings.wake_all(runtime, crate::sched::Wake::Retry));
    }

    /// It drops no value, so the state may be borrowed.
    #[inline]
    fn status(&self, connection: &Connection) -> ffi::State {
        if connection.id != MemberId::ORIGINAL {
            return ffi::state(self.api, &connection.object);
        }
        self.original.get().and_then(|(number, _)| number.peek(|it| ffi::state(self.api, it))).unwrap_or_default()
    }

    #[inline]
    fn object(&self, connection: &Connection) -> Value {
        if connection.id == MemberId::ORIGINAL { self.front().into() } else { connection.object.clone() }
    }
}

impl State {
    #[inline]
    fn connection(&self, id: MemberId) -> Option<&(Connection, Position)> {
        self.connections.iter().find(|(connection, _)| connection.id == id)
    }
}

impl Backing for Siblings {
    fn trace(&self, gc: &mut Gc) {
        // Showing less only puts a collection off.
        let Ok(state) = self.state.try_borrow() else { return };
        gc.callable(Some(&state.create));
        let trails = state.trails.values().flat_map(|it| [&it.call, &it.statement, &it.insert]).flatten();
        let connections = state.connections.iter().map(|(it, _)| it).chain(&state.retired).chain(trails);
        connections.for_each(|connection| gc.value(&connection.object));
        state.log.settings().chain(state.private.iter().map(|it| &it.setting)).for_each(|setting| setting.trace(gc));
    }

    fn close(&self) {
        self.state.borrow_mut().roster.close();
        self.sweep();
        self.wake_waiters();
    }

    #[inline]
    fn front(&self) -> Option<Value> {
        self.original.get()?.0.object()
    }
}

impl Drop for Siblings {
    fn drop(&mut self) {
        self.unregister_all();
    }
}

/// Stands behind a connection whose queries cannot overlap.
struct Inert(Value);

impl Backing for Inert {
    fn trace(&self, gc: &mut Gc) {
        gc.value(&self.0);
    }

    fn close(&self) {}

    fn front(&self) -> Option<Value> {
        Some(self.0.clone())
    }
}

static HOOKS: attachments::Hooks = attachments::Hooks {
    orphaned: |pool, owner| Handle::new(pool).into_iter().for_each(|pool| pool.lose_owner(owner)),
    answerer: |pool, name| roles::is_outcome_property(name).then(|| Handle::new(pool)?.last_called())?,
};

pub fn is_connection(value: &Value) -> bool {
    Api::of(value).is_some()
}

/// As of the last that the server has said. Behind a pool, it is of the running code's transaction or session.
pub fn state_of(runtime: &Runtime, connection: &Value) -> Option<&'static str> {
    let api = Api::of(connection)?;
    let pool = api.key(connection).and_then(|key| Handle::of(key).filter(|pool| pool.is_original(key)));
    let home = pool.and_then(|pool| Some(pool.object(&pool.home(runtime)?))).unwrap_or_else(|| connection.clone());
    let link = match api {
        Api::Pdo => Pdo::link(&home),
        Api::Mysqli => Mysqli::link(&home),
    }?;
    Some(match link.is_open() {
        true if !link.has_autocommit() => "chained",
        true if link.was_in_transaction() => "transaction",
        true => "idle",
        false => "lost",
    })
}

/// Gives the connection's pool, which is new unless it has one already.
pub fn behind(connection: &Value, create: Callable, max: usize) -> Result<Obj<Pool>> {
    let runtime = Runtime::enter()?;
    let api = Api::of(connection).filter(|&api| roles::is_routed(api) && !connects::is_creating(runtime));
    api.map_or(Ok(()), |api| settings::refresh_status(api, connection))?;
    let known = api.and_then(|api| Some((api, ffi::dialect(api, connection)?, api.key(connection)?)));
    let inert = || Obj::new(Pool::backed_by(Inert(connection.clone())));
    let Some((api, dialect, key)) = known else { return Ok(inert()) };
    if let Some(pool) = Handle::of(key) {
        if pool.original.get().is_none_or(|(_, own)| own != key) {
            return Ok(inert());
        }
        pool.state.borrow_mut().roster.reopen(max);
        let replaced = std::mem::replace(&mut pool.state.borrow_mut().create, create);
        drop(replaced);
        pool.wake_waiters();
        return Ok(pool.0);
    }
    // First, so that the pool's own handlers come before theirs.
    match api {
        Api::Pdo => client::watch_frees::<Pdo>(),
        Api::Mysqli => client::watch_frees::<Mysqli>(),
    }
    let pool = Handle(Obj::new(Pool::backed_by(Siblings {
        api,
        dialect,
        original: Cell::new(None),
        number: Cell::default(),
        openings: List::default(),
        has_yet_to_connect: Cell::new(false),
        forks: Cell::new(fork::generation()),
        replies: Cell::new(0),
        state: RefCell::new(State {
            roster: Roster::new(max, 0, false),
            create,
            connections: Vec::new(),
            retired: Vec::new(),
            twins: Vec::new(),
            heirs: Vec::new(),
            log: Log::default(),
            private: Vec::new(),
            parsing: parsing::Contexts::default(),
            trails: FxHashMap::default(),
        }),
    })));
    let value = Value::from(pool.0.clone());
    pool.number.set(ObjectNumber::of(&value).unwrap_or_default());
    pool.begin(runtime, connection);
    attachments::attach(connection, value, &HOOKS);
    Ok(pool.0)
}

/// A line for each pool, for `dump()`.
pub fn describe() -> String {
    let mut pools = Handle::all();
    pools.sort_by_key(|pool| pool.0.number());
    let line = |pool: &Handle| {
        let roster = &pool.state.borrow().roster;
        let limit = match roster.is_confined() {
            true => ". All tasks use one, for a transaction or a session change made outside tasks",
            false => "",
        };
        format!("Pool #{}: {} of {} connections open{limit}\n", pool.0.number(), roster.open_count(), roster.max())
    };
    pools.iter().map(line).collect()
}

/// Call once the request's tasks are over, while its objects are still there.
pub fn end_request() {
    if HAS_POOLS.get() {
        Handle::all().iter().for_each(|pool| pool.sweep());
    }
}

/// Call when PHP has freed the request's objects.
pub fn free() {
    HAS_POOLS.set(false);
    POOLS.take();
    connects::free();
    settings::free();
    siblings::free();
    attachments::forget_all();
}
