//! Opening and closing siblings.

use std::cell::Cell;

use super::{
    Api, Connection, Handle, Siblings, connects, ffi, mysqli,
    view::{Sight, View},
};
use crate::{
    hooks::{
        active_call,
        sql::{self, Link},
    },
    reactor::{clock, descriptor, fork},
    runtime::{Runtime, connections::Held, errors},
    sched::{
        Key, Kind,
        roster::{MemberId, Position},
    },
    zend::{
        Result, Value,
        class::Entry,
        error::{self, Silence},
        parking, unwind,
    },
};

thread_local! {
    static IS_SWEEP_DUE: Cell<bool> = const { Cell::new(false) };
}

impl Siblings {
    /// Carries out [`Choice::Open`](crate::sched::roster::Choice::Open). Gives `None` if that failed.
    #[cold]
    pub(super) fn open(&self, runtime: &Runtime) -> Result<Option<MemberId>> {
        let (create, began) = (self.state.borrow().create.clone(), clock::now());
        let made = connects::as_creator(runtime, || {
            let _silence = Silence::begin();
            parking::before_own_code(|| create.call(&[]))
        });
        let outcome = match unwind::attempt(made) {
            Ok(Ok(object)) => self.check(&object).map(|key| key.map(|key| (key, object))),
            Ok(Err(error)) if errors::is_cancellation(&error) => Err(error::throw(error)),
            Ok(Err(error)) => Ok(Err(describe(&error))),
            Err(thrown) => Err(thrown),
        };
        self.wake_waiters();
        match outcome {
            Ok(Ok((key, object))) if self.original.get().is_some() => {
                adopt_session(runtime, key);
                let mut state = self.state.borrow_mut();
                let id = state.roster.opened(clock::now() - began);
                state.connections.push((Connection { id, key, object }, Position::default()));
                self.register(key);
                Ok(Some(id))
            }
            Ok(Err(why)) => {
                self.state.borrow_mut().roster.gave_up();
                self.refuse(&why);
                Ok(None)
            }
            outcome => {
                self.state.borrow_mut().roster.gave_up();
                outcome.map(|_| None)
            }
        }
    }

    /// The inner error is one that the program cannot help.
    fn check(&self, object: &Value) -> Result<std::result::Result<Key, String>> {
        let class = if self.api == Api::Pdo { "PDO" } else { "mysqli" };
        let wrong = |kind, problem: &str| {
            Err(error::raise(kind, &format!("Scheduler\\Pool::behind(): Argument #2 ($create) must return {problem}")))
        };
        // This is how mysqli_connect() fails when it is told not to throw.
        if self.api == Api::Mysqli && object.as_bool() == Some(false) {
            return Ok(Err("$create returned false".into()));
        }
        if !self.api.class().is_class_of(object) {
            return wrong(Entry::type_error(), &format!("a {class}, {} returned", object.type_name()));
        }
        super::settings::refresh_status(self.api, object)?;
        let state = ffi::state(self.api, object);
        let Some(key) = self.api.key(object) else { return Ok(Err("$create returned no open connection".into())) };
        if Handle::of(key).is_some_and(|pool| pool.is_original(key) || pool.sibling_at(key).is_some()) {
            return wrong(Entry::value_error(), "a new connection, and returned one that is already pooled");
        }
        if ffi::dialect(self.api, object) != Some(self.dialect) {
            return wrong(Entry::type_error(), "a PDO with the same driver as the connection");
        }
        Ok(match state {
            ffi::State { is_open: false, .. } => Err("$create returned no open connection".into()),
            ffi::State { owes_reply: false, is_in_transaction: Some(false), .. } => Ok(key),
            _ => Err("$create left a transaction or a result open".into()),
        })
    }

    pub(super) fn refuse(&self, why: &str) {
        let is_first = self.state.borrow_mut().roster.back_off(clock::now());
        if is_first {
            error::log(&format!("A pool could not add a connection, so tasks take turns on those that it has: {why}"));
        }
    }

    pub(super) fn is_original(&self, key: Key) -> bool {
        self.original.get().is_some_and(|(_, own)| own == key)
    }

    /// Also one that is retired. The program may have closed a sibling itself, and another may have its address.
    pub(super) fn sibling_at(&self, key: Key) -> Option<MemberId> {
        let state = self.state.borrow();
        let mut all = state.connections.iter().map(|(it, _)| it).chain(&state.retired);
        all.find(|it| it.key == key && self.api.key(&it.object) == Some(key)).map(|it| it.id)
    }

    /// Closes the siblings that are no longer wanted, now or as soon as they are no longer in use.
    #[cold]
    pub(super) fn sweep(&self) {
        let Some(runtime) = Runtime::existing().filter(|_| self.original.get().is_some()) else { return };
        self.leave_parents_connections();
        while let Some(connection) = self.take_spare(runtime) {
            // A clean one that is persistent goes back to PHP.
            let is_kept = ffi::is_persistent(&connection.0.object) && !connection.1;
            if !is_kept && (self.has_users(&connection.0) || connection.1 && self.api == Api::Mysqli) {
                runtime.connections().while_unused(connection.0.key, |turn| {
                    active_call::outside_gates(&mut || ffi::disconnect(self.api, &connection.0.object, turn));
                    // libpq does not know yet.
                    runtime.connections().mark_cut(connection.0.key);
                });
            }
            self.state.borrow_mut().retired.push(connection.0);
            self.wake_waiters();
        }
        if !self.state.borrow().retired.is_empty() {
            self.forget_ended_tasks(runtime);
        }
        let unused: Vec<_> = self.state.borrow_mut().retired.extract_if(.., |it| !self.has_users(it)).collect();
        unused.iter().for_each(|connection| self.unregister(connection.key));
        runtime.pinned(|| drop(unused));
        self.sweep_later(runtime);
    }

    pub(super) fn sweep_later(&self, runtime: &Runtime) {
        if self.state.borrow().roster.has_spare() && !IS_SWEEP_DUE.replace(true) {
            // Nobody takes this turn, so the job runs at the next request or end of a task.
            runtime.connections().defer(Kind::Lobby.named("pools"), Box::new(sweep_all));
        }
    }

    /// Also says whether its session is unfit for anybody else.
    fn take_spare(&self, runtime: &Runtime) -> Option<(Connection, bool)> {
        let state = &mut *self.state.borrow_mut();
        state.bequeath(runtime);
        let changed: Vec<_> =
            state.roster.members().iter().filter(|it| it.is_changed || it.is_lost).map(|it| it.id).collect();
        loop {
            let view =
                View { pool: self, runtime, connections: &state.connections, heirs: &state.heirs, sight: Sight::Sweep };
            let id = state.roster.retire(&view)?;
            let index = state.connections.iter().position(|(connection, _)| connection.id == id)?;
            let (connection, _) = state.connections.remove(index);
            state.parsing.forget(id);
            if id != MemberId::ORIGINAL {
                return Some((connection, changed.contains(&id)));
            }
        }
    }

    /// Whether anything but this record refers to it.
    fn has_users(&self, connection: &Connection) -> bool {
        !connection.object.is_last_reference()
            || mysqli::ffi::connection(&connection.object).is_some_and(|it| it.has_dependants() || it.owes_reply())
    }

    /// In a forked child, lets go of the siblings without a word to their server.
    #[inline]
    pub(super) fn leave_parents_connections(&self) {
        if self.forks.replace(fork::generation()) != fork::generation() {
            self.disown_all();
        }
    }

    #[cold]
    fn disown_all(&self) {
        let state = &mut *self.state.borrow_mut();
        for connection in state.connections.iter().map(|(it, _)| it).chain(&state.retired) {
            if connection.id != MemberId::ORIGINAL {
                ffi::socket(self.api, &connection.object).into_iter().for_each(descriptor::disown);
                state.roster.lose(connection.id);
            }
        }
    }
}

fn sweep_all(_: &Held) {
    IS_SWEEP_DUE.set(false);
    Handle::all().iter().for_each(|pool| pool.sweep());
}

/// What `$create` did is the sibling's set-up, and no change of the task that happened to run it.
fn adopt_session(runtime: &Runtime, key: Key) {
    runtime.connections().untie(key);
    sql::end_set_up(runtime, key);
}

/// Without its message, which may quote a password.
fn describe(error: &Value) -> String {
    let base = if error.is_a(Entry::error()) { Entry::error() } else { Entry::exception() };
    let [code, file, line] = ["code", "file", "line"].map(|name| base.read_private(error, name));
    let (file, line) = (file.as_text().unwrap_or_default(), line.as_int().unwrap_or_default());
    let code = code.as_int().filter(|&code| code != 0).map(|code| format!(" with code {code}")).unwrap_or_default();
    format!("$create threw {}{code} at {file}:{line}", error.type_name())
}

pub fn free() {
    IS_SWEEP_DUE.set(false);
}
