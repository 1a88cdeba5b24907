//! The ties that statements make: session changes, savepoints, and autocommit that is turned off.

use std::{
    cell::{Cell, RefCell},
    rc::{Rc, Weak},
};

use super::{
    Link, SqlClient,
    effects::{Asset, Event},
    history, link,
};
use crate::{
    hooks::leftovers,
    runtime::{
        Runtime,
        connections::{Held, Transaction},
    },
    sched::{Bond, ConnectionId, Key, TaskId},
    zend::{Result, Value, foreign::ObjectNumber},
};

/// Something that a task has done to its session.
#[derive(PartialEq)]
enum Mark {
    /// Nothing is known to undo it.
    Lasting,
    Asset(Asset),
    /// Lasts until the task's next statement.
    CountedRows,
    /// Lasts until a transaction begins.
    NextTransaction,
}

/// One task's. Its locks are among the [`leftovers`].
struct Session {
    owner: TaskId,
    key: Key,
    link: Rc<dyn Link>,
    marks: RefCell<Vec<Mark>>,
}

impl Transaction for Session {
    fn is_open(&self) -> bool {
        self.link.is_open() && (!self.marks.borrow().is_empty() || leftovers::has_lock_of(self.key, self.owner))
    }
}

struct Savepoint {
    owner: TaskId,
    name: Vec<u8>,
    /// PostgreSQL stacks savepoints of one name.
    count: Cell<usize>,
}

impl Transaction for Savepoint {
    fn is_open(&self) -> bool {
        self.count.get() > 0
    }
}

/// Every statement is in a transaction then, and the next begins where one ends.
struct AutocommitOff {
    link: Rc<dyn Link>,
    key: Key,
    subject: Option<ObjectNumber>,
    after_reset: fn(&Value, Key),
}

impl Transaction for AutocommitOff {
    fn is_open(&self) -> bool {
        self.link.is_open() && (self.link.owes_reply() || !self.link.has_autocommit())
    }

    /// A task that gave up half-way would otherwise leave the others' writes uncommitted.
    fn roll_back(&self, turn: &Held) -> Result<bool> {
        let had_work = link::Engagement::new(self.link.clone(), self.key).roll_back(turn)?;
        if had_work || Runtime::get().cancellations() > 0 {
            link::run_for_clean_up(&*self.link, b"SET autocommit = 1", turn)?;
            self.subject.and_then(ObjectNumber::object).inspect(|subject| (self.after_reset)(subject, self.key));
        }
        Ok(had_work)
    }
}

/// The ties own these, so each is gone once its tie is.
#[derive(Default)]
pub(super) struct Changes {
    sessions: Vec<Weak<Session>>,
    savepoints: Vec<Weak<Savepoint>>,
}

fn alive<T>(all: &mut Vec<Weak<T>>) -> Vec<Rc<T>> {
    all.retain(|it| it.strong_count() > 0);
    all.iter().filter_map(Weak::upgrade).collect()
}

/// The running code, on a connection that it has just used.
pub(super) struct Changer<'a> {
    pub runtime: &'a Runtime,
    pub subject: &'a Value,
    pub key: Key,
}

impl Changer<'_> {
    fn sessions(&self) -> Vec<Rc<Session>> {
        history::with(self.runtime, self.key, |history| alive(&mut history.changes.sessions))
    }

    fn savepoints(&self) -> Vec<Rc<Savepoint>> {
        history::with(self.runtime, self.key, |history| alive(&mut history.changes.savepoints))
    }

    fn turn(&self) -> Option<ConnectionId> {
        self.runtime.connections().own(self.key).filter(|_| self.runtime.connections().can_tie())
    }

    fn remove_marks(&self, matches: impl Fn(&Session, &Mark) -> bool) {
        self.sessions().iter().for_each(|session| session.marks.borrow_mut().retain(|mark| !matches(session, mark)));
    }

    fn mark<C: SqlClient>(&self, mark: Option<Mark>) {
        let (Some(id), Some(link), owner) = (self.turn(), C::link(self.subject), self.runtime.current_id()) else {
            return;
        };
        let session = self.sessions().into_iter().find(|session| session.owner == owner).unwrap_or_else(|| {
            let session = Rc::new(Session { owner, key: self.key, link, marks: RefCell::default() });
            history::with(self.runtime, self.key, |history| history.changes.sessions.push(Rc::downgrade(&session)));
            self.runtime.connections().tie(id, Bond::Session, session.clone());
            session
        });
        let marks = &mut *session.marks.borrow_mut();
        marks.extend(mark.filter(|mark| !marks.contains(mark)));
    }

    pub fn count_rows<C: SqlClient>(&self) {
        self.mark::<C>(Some(Mark::CountedRows));
    }

    pub fn apply<C: SqlClient>(&self, event: &Event) {
        match event {
            Event::Set | Event::Unknown => self.mark::<C>(Some(Mark::Lasting)),
            Event::SetNextTransaction => self.mark::<C>(Some(Mark::NextTransaction)),
            Event::Lock => self.mark::<C>(None),
            Event::Create(asset) => self.mark::<C>(Some(Mark::Asset(asset.clone()))),
            Event::Drop(asset) => self.remove_marks(|_, mark| matches!(mark, Mark::Asset(own) if own.goes_with(asset))),
            Event::Savepoint(name) => self.add_savepoint::<C>(name),
            Event::Release(name) | Event::RollBackTo(name) => {
                let savepoints = self.savepoints();
                let Some(index) = savepoints.iter().rposition(|it| it.name == *name && it.is_open()) else { return };
                savepoints[index + 1..].iter().for_each(|later| later.count.set(0));
                savepoints[index].count.update(|count| count - usize::from(matches!(event, Event::Release(_))));
            }
            Event::Commit | Event::RollBack => self.savepoints().iter().for_each(|it| it.count.set(0)),
            Event::Begin | Event::Autocommit(_) => {}
        }
    }

    /// One that repeats the last gets a tie of its own, since a group may have been called between the two.
    fn add_savepoint<C: SqlClient>(&self, name: &[u8]) {
        let (Some(id), owner) = (self.turn(), self.runtime.current_id()) else { return };
        let same = self.savepoints().pop().filter(|last| last.owner == owner && last.name == name);
        let beneath =
            same.map(|same| same.count.take()).filter(|_| C::dialect(self.subject) != Some(super::Dialect::Mysql));
        let savepoint = Rc::new(Savepoint { owner, name: name.into(), count: Cell::new(beneath.unwrap_or(0) + 1) });
        history::with(self.runtime, self.key, |history| history.changes.savepoints.push(Rc::downgrade(&savepoint)));
        self.runtime.connections().tie(id, Bond::Savepoint, savepoint);
    }

    /// Call when autocommit was on, and may be off now. Inside another's transaction, that one goes on deciding.
    pub fn follow_autocommit<C: SqlClient>(&self, was_in_transaction: bool) {
        let connections = self.runtime.connections();
        let link = C::link(self.subject).filter(|link| !link.has_autocommit());
        let id = self.turn().filter(|&id| !was_in_transaction || connections.owns_tie(id, Bond::Transaction));
        let Some((id, link)) = id.zip(link) else { return };
        let subject = ObjectNumber::of(&C::owner(self.subject));
        let after_reset =
            |subject: &Value, key| _ = (C::connection(subject) == Some(key)).then(|| C::note_autocommit(subject));
        connections.tie(id, Bond::Transaction, Rc::new(AutocommitOff { link, key: self.key, subject, after_reset }));
    }

    /// Call after each call while there are ties. It ends those that were only for the next statement or transaction.
    pub fn expire<C: SqlClient>(&self, has_run_sql: bool) {
        let (me, is_engaged) = (self.runtime.current_id(), C::is_engaged(self.subject));
        self.remove_marks(|session, mark| match mark {
            Mark::CountedRows => has_run_sql && session.owner == me,
            Mark::NextTransaction => is_engaged && !C::owes_reply(self.subject),
            _ => false,
        });
        // A statement that has just been closed knows nothing of its connection.
        if !is_engaged && C::connection(self.subject).is_some() {
            self.savepoints().iter().for_each(|savepoint| savepoint.count.set(0));
        }
        self.review();
    }

    pub fn review(&self) {
        self.runtime.connections().own(self.key).inspect(|&id| self.runtime.connections().review_ties(id));
    }
}
