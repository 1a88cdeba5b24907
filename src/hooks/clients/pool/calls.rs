//! The front of each call: what it needs of a connection, and what it leaves there.

use super::{
    Api, Connection, HAS_POOLS, Handle, Siblings, connects, ffi, mysqli, pdo::ATTR_AUTOCOMMIT, pdo::Pdo, roles::Role,
    settings::Setting, statements,
};
use crate::{
    hooks::{
        client,
        gate::Gate,
        sql::{
            self, Dialect,
            effects::{self, Event, Session},
        },
    },
    runtime::{Runtime, errors, task},
    sched::{
        Claim, Step, TaskId,
        roster::{MemberId, Need, Outcome},
    },
    zend::{
        Call, Result, Value,
        intercept::{Front, Original},
        unwind,
    },
};

const MYSQLI_ASYNC: i64 = 8;

crate::php_thread_local! {
    // Whether the next call is the pool's own.
    static IS_UNROUTED: bool = false;
}

/// Calls a connection's built-in method through its gate, on that very connection.
pub fn unrouted(api: Api, connection: &Value, method: &str, arguments: &[Value]) -> Result<Value> {
    IS_UNROUTED.set(true);
    let result = ffi::call_built_in(api.class(), connection, method, arguments);
    IS_UNROUTED.set(false);
    result
}

pub struct Routed {
    pub api: Api,
    pub role: Role,
}

impl Routed {
    /// A statement may be prepared before there is a pool, and mysqli does not keep its text.
    #[inline]
    fn keeps_text(&self) -> bool {
        self.api == Api::Mysqli && matches!(self.role, Role::Prepare | Role::PrepareAgain)
    }

    #[inline]
    fn subject(&self, call: &Call) -> Value {
        match self.api {
            Api::Pdo => call.receiver().into(),
            Api::Mysqli => <mysqli::Mysqli as client::Client>::subject(call),
        }
    }

    #[inline]
    fn route(&self, call: &Call, next: &Original) -> Result<()> {
        let subject = self.subject(call);
        if self.role == Role::Connect {
            return connects::connect(self.api, &subject, call, next);
        }
        let is_unrouted = IS_UNROUTED.get();
        IS_UNROUTED.set(false);
        let found = self.api.key(&subject).filter(|_| !is_unrouted).and_then(|key| Some((Handle::of(key)?, key)));
        let Some((pool, key)) = found else { return next.call() };
        let runtime = Runtime::enter()?;
        let is_of_statement = matches!(self.role, Role::Bind | Role::Execute | Role::PrepareAgain);
        match () {
            () if connects::is_creating(runtime) || is_of_statement == self.api.class().is_class_of(&subject) => {
                next.call()
            }
            () if is_of_statement => statements::call(&pool, runtime, self.role, &subject, call, next),
            () if pool.is_original(key) => {
                pool.add_owner(&subject);
                pool.call(runtime, self.role, &subject, call, next)
            }
            () => next.call(),
        }
    }
}

impl Front for Routed {
    #[inline]
    fn is_active(&self) -> bool {
        HAS_POOLS.get() || self.role == Role::Connect || self.keeps_text()
    }

    #[inline]
    fn intercept(&self, call: &Call, next: &Original) -> Result<()> {
        self.route(call, next)?;
        if self.keeps_text() && next.result().as_bool() != Some(false) {
            let candidates = [next.result(), call.receiver().into(), call.value(0)];
            let statement = candidates.iter().find(|it| mysqli::ffi::STATEMENT.is_class_of(it));
            let sql = sql_of(call)?;
            statement.zip(sql.as_bytes()).map_or(Ok(()), |(statement, sql)| ffi::keep_text(statement, sql))?;
        }
        Ok(())
    }
}

/// The index of the first argument that is not the function's object.
fn first_own(call: &Call) -> usize {
    let is_subject = |it: &Value| mysqli::ffi::LINK.is_class_of(it) || mysqli::ffi::STATEMENT.is_class_of(it);
    usize::from(call.peek(0, |it| it.as_object().is_some() && is_subject(it)))
}

/// A `Stringable` is converted now and in place, as the function itself would.
#[inline]
fn sql_of(call: &Call) -> Result<Value> {
    let index = first_own(call);
    if call.peek(index, |it| it.as_object().is_some()) { call.string(index) } else { Ok(call.value(index)) }
}

/// What a request will do to its session.
#[derive(Default)]
pub struct Intent {
    pub changes_session: bool,
    /// How to make the same change on another connection.
    setting: Option<Setting>,
    may_set_up: bool,
    alters_parsing: bool,
    begins: bool,
    rolls_back: bool,
    /// It keeps its task where it is for a while, which the original is better spared.
    ends_autocommit: bool,
    resumes_autocommit: bool,
    is_statement: bool,
    inserts: bool,
    pub reads_previous: bool,
    pub reads_insert_id: bool,
}

impl Intent {
    #[inline]
    pub fn of(sql: Option<&[u8]>, dialect: Dialect) -> Self {
        let Some(sql) = sql else { return Self { is_statement: true, ..Self::change(None) } };
        let effects = effects::of(sql, dialect);
        let has = |event| effects.events.contains(&event);
        Self {
            changes_session: effects.session != Session::Unchanged,
            setting: (effects.session == Session::Repeatable).then(|| Setting::Sql(sql.into())),
            may_set_up: effects.may_set_up(),
            alters_parsing: effects.alters_parsing,
            begins: has(Event::Begin),
            rolls_back: has(Event::RollBack),
            ends_autocommit: has(Event::Autocommit(false)),
            resumes_autocommit: has(Event::Autocommit(true)),
            is_statement: true,
            inserts: effects.inserts,
            reads_previous: effects.reads_previous,
            reads_insert_id: effects.reads_insert_id,
        }
    }

    fn autocommit(is_on: bool) -> Self {
        Self { ends_autocommit: !is_on, resumes_autocommit: is_on, ..Self::default() }
    }

    fn change(setting: Option<Setting>) -> Self {
        Self { changes_session: true, may_set_up: setting.is_some(), alters_parsing: true, setting, ..Self::default() }
    }
}

impl Siblings {
    /// The task that the running code is to the pool. Set-up right after the connect holds for all, whoever makes it.
    #[inline]
    pub(super) fn caller(&self, runtime: &Runtime, intent: &Intent) -> Option<TaskId> {
        let is_set_up = || {
            self.original.get().is_some_and(|(_, key)| sql::is_setting_up(runtime, key))
                && self
                    .trail(runtime, |it| it.statement.as_ref().map(|it| it.id))
                    .is_none_or(|id| id == MemberId::ORIGINAL)
        };
        task::own_id(runtime).filter(|_| !(intent.may_set_up && is_set_up()))
    }

    #[inline]
    pub(super) fn need(&self, caller: Option<TaskId>, intent: &Intent, prefers: Option<MemberId>) -> Need {
        let changes_session = intent.changes_session || intent.ends_autocommit;
        Need { is_outside: caller.is_none(), changes_session, prefers, ..Need::default() }
    }

    /// The connection of the statement that this one asks about.
    #[inline]
    pub(super) fn referred_to(&self, runtime: &Runtime, intent: &Intent) -> Result<Option<Connection>> {
        let earlier = match intent {
            Intent { reads_previous: true, .. } => self.inherited_trail(runtime, |it| it.statement.clone()),
            Intent { reads_insert_id: true, .. } => self.last_inserted(runtime),
            _ => None,
        };
        let Some(earlier) = earlier else { return Ok(None) };
        // A claim that an ancestor has made since is not yet the task's.
        let follows_at_once = runtime.connections().own(earlier.key).is_some()
            && self.trail(runtime, |it| it.call.as_ref().map(|it| it.id)) == Some(earlier.id);
        if follows_at_once || self.claimed(runtime).is_none_or(|claimed| claimed == earlier.id) {
            return Ok(Some(earlier));
        }
        Err(errors::misuse(
            "This statement refers to an earlier one, which ran on another connection of the pool than the task's \
             transaction or session. Ask right after that statement, or make both in one transaction",
        ))
    }

    fn last_inserted(&self, runtime: &Runtime) -> Option<Connection> {
        let insert = self.inherited_trail(runtime, |it| it.insert.clone());
        insert.or_else(|| self.inherited_trail(runtime, |it| it.statement.clone()))
    }

    fn call(&self, runtime: &Runtime, role: Role, subject: &Value, call: &Call, next: &Original) -> Result<()> {
        let first = first_own(call);
        let argument = |index: usize| call.value(first + index);
        let name = || sql_of(call).map(|name| name.as_bytes().map(<[u8]>::to_vec));
        let intent = match role {
            Role::Close => return next.call().inspect(|()| self.dissolve()),
            Role::Follow | Role::InsertId | Role::Home | Role::Pin => return self.follow(runtime, role, subject, next),
            Role::Attribute if self.api == Api::Pdo && argument(0).as_int() == Some(ATTR_AUTOCOMMIT) => {
                Intent::autocommit(argument(1).is_truthy())
            }
            Role::Run => Intent::of(Some(sql_of(call)?.as_bytes().unwrap_or_default()), self.dialect),
            Role::Begin => Intent { begins: true, ..Intent::default() },
            Role::RollBack => Intent { rolls_back: true, ..Intent::default() },
            Role::Load => Intent { is_statement: true, inserts: true, ..Intent::default() },
            Role::Autocommit => Intent::autocommit(argument(0).is_truthy()),
            Role::SelectDatabase => Intent::change(name()?.map(Setting::Database)),
            Role::SetCharset => Intent::change(name()?.map(Setting::Charset)),
            Role::ChangeSession => Intent::change(None),
            _ => Intent::default(),
        };
        let caller = self.caller(runtime, &intent);
        if intent.resumes_autocommit {
            self.state.borrow_mut().roster.resume_autocommit(caller);
        }
        let mut need = self.need(caller, &intent, self.trail(runtime, |it| it.call.as_ref().map(|it| it.id)));
        // mysqli_poll() looks at the object itself.
        let is_async = role == Role::Run
            && self.api == Api::Mysqli
            && argument(1).as_int().is_some_and(|mode| mode & MYSQLI_ASYNC != 0);
        let step = if matches!(role, Role::Ask | Role::Attribute) { Step::Fetch } else { Step::Request };
        let fixed = if is_async { self.home(runtime) } else { self.referred_to(runtime, &intent)? };
        if role == Role::Prepare && caller.is_some() {
            self.aim_at_execution(runtime, call, &mut need)?;
        }
        let routed = match fixed {
            Some(connection) => Some(connection),
            None => self.route(runtime, need, step)?.map(|route| route.connection),
        };
        let Some(connection) = routed else { return next.call() };
        if is_async && connection.id != MemberId::ORIGINAL {
            return Err(errors::misuse(
                "Cannot send a MYSQLI_ASYNC query, because this code is on another connection of the pool, which \
                 mysqli_poll() would not see. Send a plain query, which overlaps with other tasks as well",
            ));
        }
        let send = || self.call_on(&connection, subject, next);
        match role {
            Role::Ask => {
                // The request that follows need not queue again.
                let was_kept = runtime.connections().is_kept_for_next_call(connection.key);
                send()?;
                if was_kept {
                    runtime.connections().keep_for_next_call(connection.key);
                }
                Ok(())
            }
            Role::Prepare => {
                self.leave_trail(runtime, &connection, false, false);
                send()?;
                runtime.connections().keep_for_next_call(connection.key);
                self.note_prepared(
                    &call.receiver().filter(|it| !it.is_same_object(subject)).unwrap_or_else(|| next.result()),
                    connection.id,
                );
                Ok(())
            }
            Role::Attribute if !(self.api == Api::Pdo && argument(0).as_int() == Some(ATTR_AUTOCOMMIT)) => {
                send()?;
                if let Some(attribute) = argument(0).as_int().filter(|_| next.result().is_truthy()) {
                    self.share_attribute(runtime, &connection, attribute, argument(1));
                }
                Ok(())
            }
            _ => {
                let send = || send().inspect(|()| self.note_prepared(&next.result(), connection.id));
                self.request(runtime, caller, &connection, intent, next, send)
            }
        }
    }

    /// A statement that must be executed on another connection is best prepared there.
    #[inline]
    fn aim_at_execution(&self, runtime: &Runtime, call: &Call, need: &mut Need) -> Result<()> {
        let key = self.trail(runtime, |it| it.call.as_ref().map(|it| it.key));
        let Some(key) = key.filter(|&key| runtime.connections().has_waiters(key)) else { return Ok(()) };
        let intent = Intent::of(Some(sql_of(call)?.as_bytes().unwrap_or_default()), self.dialect);
        need.changes_session = intent.changes_session;
        if intent.reads_previous || intent.reads_insert_id {
            runtime.connections().keep_for_next_call(key);
        }
        Ok(())
    }

    fn follow(&self, runtime: &Runtime, role: Role, subject: &Value, next: &Original) -> Result<()> {
        let connection = match role {
            // MySQL's is that of the last statement, and PostgreSQL's that of the last insert.
            Role::InsertId if self.dialect == Dialect::Postgres => self.last_inserted(runtime),
            Role::InsertId => self.inherited_trail(runtime, |it| it.statement.clone()),
            Role::Follow => self.inherited_trail(runtime, |it| it.call.clone()),
            _ => None,
        };
        if role == Role::Pin {
            self.state.borrow_mut().roster.pin();
        }
        match connection.or_else(|| self.home(runtime)) {
            Some(connection) => self.call_on(&connection, subject, next),
            None => next.call(),
        }
    }

    #[inline]
    fn call_on(&self, connection: &Connection, subject: &Value, next: &Original) -> Result<()> {
        if connection.id == MemberId::ORIGINAL {
            next.call()
        } else {
            ffi::call_on(self.api, next, subject, &connection.object)
        }
    }

    /// Sends a request, and tells the roster what became of its connection.
    #[inline]
    pub(super) fn request(
        &self,
        runtime: &Runtime,
        caller: Option<TaskId>,
        connection: &Connection,
        intent: Intent,
        next: &Original,
        send: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let id = connection.id;
        self.leave_trail(runtime, connection, intent.is_statement, intent.inserts);
        if (intent.changes_session || intent.ends_autocommit) && id != MemberId::ORIGINAL {
            ffi::end_with_request(&connection.object);
        }
        let task = caller.filter(|_| intent.changes_session);
        let was_plain = task.is_some_and(|task| self.state.borrow_mut().roster.begin_change(id, task));
        let cancellations = intent.changes_session.then(|| runtime.cancellations());
        let result = send();
        if unwind::is_bailing() {
            return result;
        }
        self.replies.set(self.replies.get() + 1);
        let state = self.status(connection);
        let outcome = Outcome {
            is_lost: !state.is_open,
            is_in_transaction: state.is_in_transaction.or(intent.begins.then_some(true)),
            is_claimed: runtime.connections().claim(connection.key) != Claim::Nobody,
            has_rolled_back: intent.rolls_back,
        };
        if (intent.ends_autocommit || intent.resumes_autocommit) && !outcome.is_lost {
            self.state.borrow_mut().roster.set_autocommit(id, intent.resumes_autocommit);
        }
        self.state.borrow_mut().roster.note(id, caller, outcome);
        if outcome.is_lost && outcome.has_rolled_back {
            runtime.connections().give_up_transaction(connection.key);
        }
        let has_failed = || result.is_err() || next.result().as_bool() == Some(false);
        if intent.alters_parsing && !has_failed() {
            self.note_parsing(id, intent.setting.as_ref());
        }
        if was_plain && outcome.is_lost {
            self.state.borrow_mut().roster.drop_claim(id);
        } else if intent.changes_session && caller.is_none() && !outcome.is_lost {
            // Nobody knows whether one that was cancelled took effect.
            let setting = intent.setting.filter(|_| cancellations == Some(runtime.cancellations()));
            self.share_change(id, setting, has_failed(), state.is_in_transaction != Some(false));
        }
        if intent.changes_session || outcome.is_lost {
            self.sweep_later(runtime);
        }
        if result.is_ok() && self.dialect == Dialect::Postgres && !outcome.is_claimed && !outcome.is_lost {
            self.keep_insert_id(connection)?;
        }
        result
    }

    /// A changed sibling that nothing ties is closed as soon as it is free, and only its session knows the id.
    #[inline]
    fn keep_insert_id(&self, connection: &Connection) -> Result<()> {
        if !self.state.borrow().roster.member(connection.id).is_some_and(|member| member.is_changed) {
            return Ok(());
        }
        let (mut gate, object) = (Gate::enter()?, self.object(connection));
        let (runtime, turn) = (gate.runtime, client::take::<Pdo>(&mut gate, &object, Step::Fetch)?);
        client::pass::<Pdo>(&mut gate, &object, turn, || sql::insert_ids::keep::<Pdo>(runtime, &object, connection.key))
    }

    /// For a change that code outside tasks has made.
    #[cold]
    fn share_change(&self, id: MemberId, setting: Option<Setting>, has_failed: bool, is_in_transaction: bool) {
        let is_compound = matches!(&setting, Some(Setting::Sql(sql)) if sql.trim_ascii_end().split_last().is_some_and(|(_, rest)| rest.contains(&b';')));
        // PostgreSQL takes a setting back with its transaction.
        let may_be_undone = is_in_transaction && self.dialect == Dialect::Postgres;
        match setting {
            Some(_) if has_failed && !is_compound => {}
            Some(setting) if !has_failed && !may_be_undone => self.publish(Some(id), setting),
            _ => self.state.borrow_mut().roster.pin(),
        }
    }
}
