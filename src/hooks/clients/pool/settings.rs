//! What is set on one of a pool's connections and must hold on all: attributes, and changes that can be repeated.

use super::{Api, Connection, Handle, Siblings, calls, ffi, mysqli::Mysqli, pdo::Pdo};
use crate::{
    hooks::{
        client,
        gate::Gate,
        sql::{self, Dialect, Role, SqlClient, effects},
    },
    runtime::{Runtime, errors},
    sched::{
        Key, Step, TaskId,
        roster::{Log, MemberId, Position},
    },
    zend::{Gc, Result, Value, error, error::Silence, unwind},
};

/// Those that can be read back, in the order in which they are safe to set.
const PDO_ATTRIBUTES: [i64; 10] = [3, 8, 11, 13, 14, 17, 19, 20, 21, 1000];
/// The error mode, and the conversions of nulls and numbers.
const FETCH_ATTRIBUTES: [i64; 3] = [3, 11, 17];
const MYSQLI_OPT_INT_AND_FLOAT_NATIVE: i64 = 201;
/// With more, a new sibling would cost too many round trips.
const MOST_SETTINGS: usize = 128;

crate::php_thread_local! {
    static HAS_SET_FETCH_ATTRIBUTE: bool = false;
}

#[derive(Clone)]
pub enum Setting {
    /// PDO's attribute, or mysqli's option.
    Attribute(i64, Value),
    Sql(Vec<u8>),
    Database(Vec<u8>),
    Charset(Vec<u8>),
}

/// An attribute that has just been set. Until its setter gives up its turn, it may mean to set it back.
pub struct Private {
    task: TaskId,
    key: Key,
    pub setting: Setting,
}

impl Setting {
    pub fn trace(&self, gc: &mut Gc) {
        if let Self::Attribute(_, value) = self {
            gc.value(value);
        }
    }

    pub(super) fn alters_parsing(&self) -> bool {
        match self {
            Self::Attribute(..) => false,
            Self::Database(_) | Self::Charset(_) => true,
            Self::Sql(sql) => effects::of(sql, Dialect::Mysql).alters_parsing,
        }
    }

    /// A later setting with the same subject overrides all of this one.
    pub(super) fn subject(&self) -> Vec<u8> {
        match self {
            Self::Attribute(attribute, _) => format!("\0attribute {attribute}").into(),
            Self::Database(_) => b"\0database".into(),
            Self::Charset(_) => b"\0charset".into(),
            Self::Sql(sql) => subject_of(sql.trim_ascii()),
        }
    }
}

/// What comes before the value of a lone `USE` or assignment. Anything else overrides only itself.
fn subject_of(sql: &[u8]) -> Vec<u8> {
    let lower = sql.to_ascii_lowercase();
    let sql_only = || sql.to_vec();
    let body = lower.strip_suffix(b";").unwrap_or(&lower);
    if body.contains(&b';') {
        return sql_only();
    }
    if body.starts_with(b"use ") {
        return b"\0database".into();
    }
    if body.starts_with(b"set names ") && !body.contains(&b',') {
        return b"\0names".into();
    }
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.@ ".contains(byte);
    let name = &body[..body.iter().take_while(|byte| is_name(byte)).count()];
    match memchr::memmem::find(name, b" to ") {
        Some(end) => name[..end].to_vec(),
        None if body.get(name.len()) == Some(&b'=') && !body.contains(&b',') => name.trim_ascii_end().to_vec(),
        None => sql_only(),
    }
}

/// The attributes that a connection has now.
pub fn of(api: Api, connection: &Value) -> Log<Setting> {
    let mut log = Log::default();
    let attributes = match api {
        Api::Pdo => PDO_ATTRIBUTES.map(|attribute| (attribute, ffi::attribute(connection, attribute))).to_vec(),
        Api::Mysqli => vec![(MYSQLI_OPT_INT_AND_FLOAT_NATIVE, i64::from(ffi::has_native_numbers(connection)).into())],
    };
    for (attribute, value) in attributes.into_iter().filter(|(_, value)| !value.is_null()) {
        let setting = Setting::Attribute(attribute, value);
        drop(log.push(setting.subject(), setting));
    }
    log
}

impl Siblings {
    /// Notes a setting that was just made on this connection, for all the others.
    pub(super) fn publish(&self, made_on: Option<MemberId>, setting: Setting) {
        let overridden = {
            let state = &mut *self.state.borrow_mut();
            let (before, overridden) = (state.log.end(), state.log.push(setting.subject(), setting));
            let current = state.connections.iter_mut().find(|(it, had)| Some(it.id) == made_on && *had == before);
            current.into_iter().for_each(|(_, had)| *had = state.log.end());
            state.parsing.follow(&state.log);
            if state.log.settings().len() > MOST_SETTINGS {
                state.roster.pin();
            }
            overridden
        };
        drop(overridden);
    }

    /// Notes an attribute that the running code has set on this connection.
    pub(super) fn share_attribute(&self, runtime: &Runtime, connection: &Connection, attribute: i64, value: Value) {
        let is_for_fetches = self.api == Api::Pdo && FETCH_ATTRIBUTES.contains(&attribute);
        HAS_SET_FETCH_ATTRIBUTE.set(HAS_SET_FETCH_ATTRIBUTE.get() || is_for_fetches);
        if runtime.has_tasks() {
            return self.keep_private(runtime.current_id(), connection.key, Setting::Attribute(attribute, value));
        }
        self.publish_private(runtime, None);
        self.publish(Some(connection.id), Setting::Attribute(attribute, value));
        // With no tasks, a fetch has no gate.
        let state = self.state.borrow();
        let all = state.connections.iter().map(|(it, _)| it).chain(&state.retired);
        all.filter(|_| is_for_fetches).for_each(|it| self.set_fetch_attributes(&it.object));
    }

    fn set_fetch_attributes(&self, subject: &Value) {
        for setting in self.state.borrow().log.settings() {
            if let Setting::Attribute(attribute, value) = setting {
                ffi::set_for_fetches(subject, *attribute, value);
            }
        }
    }

    fn keep_private(&self, task: TaskId, key: Key, setting: Setting) {
        let overridden: Vec<_> = {
            let (private, subject) = (&mut self.state.borrow_mut().private, setting.subject());
            let overridden = private.extract_if(.., |it| it.task == task && it.setting.subject() == subject).collect();
            private.push(Private { task, key, setting });
            overridden
        };
        drop(overridden);
    }

    /// Publishes the attributes of tasks that have given up their turns, or, as the running one, moved on to `next`.
    #[cold]
    fn publish_private(&self, runtime: &Runtime, next: Option<Key>) {
        let (connections, me) = (runtime.connections(), runtime.current_id());
        let is_over = |it: &mut Private| match it.task == me {
            true => Some(it.key) != next,
            false => connections.other_holder(it.key) != Some(it.task),
        };
        let over: Vec<_> = self.state.borrow_mut().private.extract_if(.., is_over).collect();
        over.into_iter().for_each(|it| self.publish(None, it.setting));
    }

    /// Gives a connection the settings that it lacks. Returns false if it refused one.
    #[cold]
    pub(super) fn catch_up(&self, runtime: &Runtime, connection: &Connection) -> Result<bool> {
        self.publish_private(runtime, Some(connection.key));
        let object = self.object(connection);
        while let Some((position, setting)) = self.next_missing(connection.id).filter(|_| !object.is_null()) {
            let silence = Silence::begin();
            let result = unwind::attempt(self.apply(&object, connection.id, &setting));
            drop(silence);
            match result? {
                Err(error) if is_about_waiting(&error) => {
                    return Err(error::throw(error));
                }
                Ok(true) if setting.alters_parsing() => self.note_parsing(connection.id, Some(&setting)),
                Ok(true) => {}
                // It took the same setting before, so it is lost, and the call itself will say so.
                _ if connection.id == MemberId::ORIGINAL => {}
                _ => return Ok(false),
            }
            let connections = &mut self.state.borrow_mut().connections;
            connections.iter_mut().filter(|(it, _)| it.id == connection.id).for_each(|(_, had)| *had = position);
        }
        Ok(true)
    }

    /// A task's transaction or changed session goes on as it began.
    fn next_missing(&self, id: MemberId) -> Option<(Position, Setting)> {
        let state = self.state.borrow();
        let (position, setting) = state.log.after(state.connection(id)?.1)?;
        let is_claimed = state.roster.member(id)?.keeper.is_some();
        (!is_claimed || matches!(setting, Setting::Attribute(..))).then(|| (position, setting.clone()))
    }

    fn apply(&self, object: &Value, id: MemberId, setting: &Setting) -> Result<bool> {
        let Setting::Attribute(attribute, value) = setting else {
            if id != MemberId::ORIGINAL {
                ffi::end_with_request(object);
            }
            return match self.api {
                Api::Pdo => repeat::<Pdo>(object, setting, Role::Query),
                Api::Mysqli => repeat::<Mysqli>(object, setting, Role::Query),
            };
        };
        if self.api == Api::Pdo && super::mysqli::ffi::is_identical(&ffi::attribute(object, *attribute), value) {
            return Ok(true);
        }
        let method = if self.api == Api::Pdo { "setattribute" } else { "options" };
        calls::unrouted(self.api, object, method, &[(*attribute).into(), value.clone()]).map(|done| done.is_truthy())
    }
}

/// With its turn: gives a PDO statement's connection the attributes that were set since it was executed.
#[inline]
pub fn before_fetch(runtime: &Runtime, statement: &Value) {
    let key = HAS_SET_FETCH_ATTRIBUTE.get().then(|| Api::Pdo.key(statement)).flatten();
    if let Some((pool, key)) = key.and_then(|key| Some((Handle::of(key)?, key))) {
        pool.publish_private(runtime, Some(key));
        if pool.state.borrow().private.iter().all(|it| it.key != key) {
            pool.set_fetch_attributes(statement);
        }
    }
}

pub fn free() {
    HAS_SET_FETCH_ATTRIBUTE.set(false);
}

/// Makes sure that the client knows whether the connection is in a transaction.
pub fn refresh_status(api: Api, connection: &Value) -> Result<()> {
    if api != Api::Mysqli || !ffi::lacks_status(api, connection) {
        return Ok(());
    }
    repeat::<Mysqli>(connection, &Setting::Sql(b"DO 0".into()), Role::Other).map(drop)
}

fn is_about_waiting(error: &Value) -> bool {
    errors::is_cancellation(error) || error.is_a(errors::DEADLOCK.entry())
}

/// Goes beneath the client, whose gates would take the change for the running task's own.
fn repeat<C: SqlClient>(object: &Value, setting: &Setting, role: Role) -> Result<bool> {
    let mut gate = Gate::enter()?;
    gate.role = role;
    let turn = sql::take::<C>(&mut gate, object, Step::Compose)?;
    let (Some(key), Some(link), mut is_done) = (C::connection(object), C::link(object), false) else {
        return Ok(false);
    };
    let connections = gate.runtime.connections();
    client::pass::<C>(&mut gate, object, turn, || {
        let run = |turn: &_| match setting {
            Setting::Sql(sql) => link.run(sql, turn),
            Setting::Database(name) => ffi::select_database(object, name, turn),
            Setting::Charset(name) => ffi::set_charset(object, name, turn),
            Setting::Attribute(..) => Ok(false),
        };
        is_done = connections.while_unused(key, run).unwrap_or(Ok(false))?;
        unwind::check()
    })?;
    Ok(is_done)
}
