//! MySQL binds a prepared statement to the database, the SQL mode and the character set of that moment. So it may be
//! prepared again only on a connection that has the same.

use std::{collections::BTreeMap, hash::BuildHasher};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Api, Siblings, ffi, settings::Setting};
use crate::{
    hooks::sql::Dialect,
    sched::{
        Key,
        roster::{Log, MemberId},
    },
    zend::{Value, foreign::ObjectNumber},
};

/// The latest such setting of each subject, since the pool began.
type Settings = BTreeMap<Vec<u8>, Vec<u8>>;

/// Stands for one set of [`Settings`]. The default stands for none.
#[derive(Clone, Copy, Default, PartialEq)]
struct Context(u64);

impl Context {
    /// Of a statement that is older than the pool, which knows no change from before it began.
    const UNKNOWN: Self = Self(2);

    fn of(settings: &Settings) -> Self {
        Self(if settings.is_empty() { 0 } else { FxBuildHasher.hash_one(settings) | 1 })
    }
}

#[derive(Default)]
pub struct Contexts {
    /// That of a connection which has had the whole log, and no task's change.
    shared: Context,
    connections: FxHashMap<MemberId, (Settings, Context)>,
    /// By the object's number, which the next statement to have it overwrites.
    statements: FxHashMap<usize, Context>,
    unrepeatable: u64,
}

fn entry(setting: &Setting) -> Option<(Vec<u8>, Vec<u8>)> {
    let (Setting::Sql(text) | Setting::Database(text) | Setting::Charset(text)) = setting else { return None };
    Some((setting.subject(), text.clone()))
}

impl Contexts {
    /// For a pool that begins on this connection.
    pub fn of(api: Api, dialect: Dialect, original: Key) -> Self {
        let is_its = |it: &Value| api.statement_class().is_class_of(it) && api.key(it) == Some(original);
        let older =
            ObjectNumber::all().take_while(|_| dialect == Dialect::Mysql).filter(|it| it.peek(is_its) == Some(true));
        Self { statements: older.map(|it| (it.index(), Context::UNKNOWN)).collect(), ..Self::default() }
    }

    pub fn follow(&mut self, log: &Log<Setting>) {
        self.shared = Context::of(&log.settings().filter(|it| it.alters_parsing()).filter_map(entry).collect());
    }

    pub fn forget(&mut self, id: MemberId) {
        self.connections.remove(&id);
    }

    fn of_connection(&self, id: MemberId) -> Context {
        self.connections.get(&id).map(|(_, context)| *context).unwrap_or_default()
    }

    fn of_statement(&self, statement: &Value) -> Context {
        ObjectNumber::of(statement).and_then(|it| self.statements.get(&it.index()).copied()).unwrap_or_default()
    }

    #[inline]
    fn is_uniform(&self) -> bool {
        self.connections.is_empty() && self.statements.is_empty() && self.shared == Context::default()
    }
}

impl Siblings {
    /// `None` is a change that cannot be repeated, and so is like no other.
    pub(super) fn note_parsing(&self, id: MemberId, setting: Option<&Setting>) {
        let contexts = &mut self.state.borrow_mut().parsing;
        contexts.unrepeatable += u64::from(setting.is_none());
        let (subject, text) =
            setting.and_then(entry).unwrap_or((Vec::new(), contexts.unrepeatable.to_le_bytes().into()));
        let (settings, context) = contexts.connections.entry(id).or_default();
        settings.insert(subject, text);
        *context = Context::of(settings);
    }

    #[inline]
    pub(super) fn note_prepared(&self, statement: &Value, id: MemberId) {
        let contexts = &mut self.state.borrow_mut().parsing;
        if let Some(number) = ObjectNumber::of(statement).filter(|_| !contexts.is_uniform()) {
            contexts.statements.insert(number.index(), contexts.of_connection(id));
        }
    }

    /// Whether it would mean something else on the connections that any task may use.
    #[inline]
    pub(super) fn is_outdated(&self, statement: &Value) -> bool {
        let contexts = &self.state.borrow().parsing;
        !contexts.is_uniform() && self.differs(statement, contexts.shared)
    }

    pub(super) fn means_the_same(&self, statement: &Value, on: MemberId) -> bool {
        !self.differs(statement, self.state.borrow().parsing.of_connection(on))
    }

    fn differs(&self, statement: &Value, context: Context) -> bool {
        self.dialect == Dialect::Mysql
            && ffi::is_native(self.api, statement)
            && self.state.borrow().parsing.of_statement(statement) != context
    }
}
