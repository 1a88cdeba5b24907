//! What is known of a connection beside its turn: its transaction, its session, and whether a call on it was cut.

use std::{any::Any, rc::Rc};

use super::Connections;
use crate::{
    runtime::State,
    sched::{Bond, ConnectionId, Key, Kind},
    zend::Result,
};

/// Who may use a connection while a [`Transaction`] is open.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// The task that began it, which keeps the turn.
    Task,
    /// The same, but it is only a reply that the task has yet to read.
    Reply,
    /// The children of its groups too, by turns.
    Groups,
}

/// What keeps a connection with a task for longer than one request.
pub trait Transaction {
    fn reach(&self) -> Reach {
        Reach::Task
    }
    /// False once it has ended, or the connection is gone. It must not wait or run PHP code.
    fn is_open(&self) -> bool;
    /// Whether it is only replies that are owed, which the holder reads without any more of the user's code.
    fn ends_with_its_replies(&self) -> bool {
        false
    }
    /// Whether it stays open, to all, when its task returns.
    fn outlasts_task(&self) -> bool {
        false
    }
    /// Returns whether there was anything to undo.
    fn roll_back(&self, _turn: &Held) -> Result<bool> {
        Ok(false)
    }
}

/// Proof that the caller holds a connection's turn, so that nobody closes it during a wait.
pub struct Held(());

impl Held {
    pub(super) fn new() -> Self {
        Self(())
    }
}

/// Lasts between turns, until the connection is forgotten. It holds no PHP values.
#[derive(Default)]
pub(in crate::runtime) struct Details {
    /// Its type is the client's own.
    session: Option<Box<dyn Any>>,
    was_cut: bool,
}

impl Connections<'_> {
    /// Is there only while the running task holds the turn.
    pub fn proof(self, id: ConnectionId) -> Option<Held> {
        (self.0.state().connections.turns.holder(id) == Some(self.0.current_id())).then(Held::new)
    }

    /// Is there unless another task holds the turn. Without the turn, it is good for code that cannot park.
    pub fn proof_of_sole_use(self, key: Key) -> Option<Held> {
        self.anothers(key).is_none().then(Held::new)
    }

    /// Whether the holder is in a transaction that it, or a task that it has joined, began.
    #[inline]
    pub fn has_transaction(self, id: ConnectionId) -> bool {
        let turns = &self.0.state().connections.turns;
        turns.transaction(id).is_some_and(|it| it.reach() != Reach::Reply)
            || turns.ties(id).iter().any(|tie| tie.bond == Bond::Transaction)
    }

    pub(in crate::runtime) fn is_another_in_transaction(self) -> bool {
        self.0.state().connections.turns.transaction_holders().any(|holder| holder != self.0.current_id())
    }

    /// Whether the running task is inside a call of a database's client.
    pub(in crate::runtime) fn is_in_query(self) -> bool {
        let is_connection = |id| self.key(id).is_some_and(|key| key.is(Kind::Connection));
        self.held().into_iter().any(|id| is_connection(id) && self.0.state().connections.turns.calls(id) > 0)
    }

    pub fn is_transaction_open(self, id: ConnectionId) -> bool {
        self.review_ties(id);
        let transaction = self.0.state().connections.turns.transaction(id).cloned();
        transaction.is_none_or(|transaction| transaction.is_open() || transaction.reach() == Reach::Reply)
            && self.has_transaction(id)
    }

    /// `None` ends the transaction, with its savepoints.
    pub fn set_transaction(self, id: ConnectionId, transaction: Option<Rc<dyn Transaction>>) {
        match transaction {
            Some(transaction) if transaction.reach() == Reach::Groups => self.tie(id, Bond::Transaction, transaction),
            Some(_) => self.engage(id, transaction),
            None => {
                self.engage(id, None);
                self.untie_if(id, |tie| tie.bond != Bond::Session);
            }
        }
    }

    /// Sets what keeps the turn with its holder, and leaves the ties alone.
    pub fn engage(self, id: ConnectionId, transaction: Option<Rc<dyn Transaction>>) {
        let replaced = self.0.state().connections.turns.set_transaction(id, transaction);
        drop(replaced);
    }

    /// Call after a call that may have read the last of a reply.
    pub fn review_reply(self, id: ConnectionId) {
        let engagement = self.0.state().connections.turns.transaction(id).cloned();
        if engagement.is_some_and(|it| it.reach() == Reach::Reply && !it.is_open()) {
            self.engage(id, None);
        }
    }

    #[inline]
    pub(super) fn review_idle_ties(self, id: ConnectionId) {
        let is_due = {
            let turns = &self.0.state().connections.turns;
            turns.has_ties() && turns.calls(id) == 0
        };
        if is_due {
            self.review_ties(id);
        }
    }

    #[inline]
    pub(super) fn end_idle_transaction_if(self, id: ConnectionId, is_over: impl FnOnce(&dyn Transaction) -> bool) {
        let idle = {
            let turns = &self.0.state().connections.turns;
            turns.transaction(id).filter(|_| turns.calls(id) == 0).cloned()
        };
        if idle.is_some_and(|transaction| is_over(&*transaction)) {
            self.engage(id, None);
        }
    }

    /// Call when a transaction may have ended outside any turn.
    #[inline]
    pub fn review(self, key: Key) {
        let due = {
            let turns = &self.0.state().connections.turns;
            let is_anothers = |id| turns.holder(id).is_some_and(|holder| holder != self.0.current_id());
            turns.find(key).filter(|&id| turns.has_ties() || turns.transaction(id).is_some() || is_anothers(id))
        };
        due.inspect(|&id| self.review_record(key, id));
    }

    #[inline(never)]
    fn review_record(self, key: Key, id: ConnectionId) {
        self.review_idle_ties(id);
        let Some((id, holder)) = self.holder(key) else { return };
        self.end_idle_transaction_if(id, |transaction| !transaction.is_open());
        if holder != self.0.current_id() {
            let State { connections, core, .. } = &mut *self.0.state();
            connections.turns.release_if_idle(core, id);
        }
    }

    /// Lends what the client keeps about this connection, which starts as the default.
    /// `change` must not call the runtime or PHP.
    #[inline(always)]
    pub fn with_session<S: Any + Default, T>(self, key: Key, change: impl FnOnce(&mut S) -> T) -> T {
        #[cold]
        #[inline(never)]
        fn begin<S: Any + Default>(session: &mut Option<Box<dyn Any>>) -> &mut S {
            session.insert(Box::<S>::default()).downcast_mut().expect("the type that was just stored")
        }
        let turns = &mut self.0.state().connections.turns;
        let session = &mut turns.details_mut(key).session;
        match session.as_mut().and_then(|session| session.downcast_mut()) {
            Some(session) => change(session),
            None => change(begin(session)),
        }
    }

    /// Whether a cancellation closed the connection, and the client has yet to make up for that.
    #[inline]
    pub fn was_cut(self, key: Key) -> bool {
        let turns = &self.0.state().connections.turns;
        turns.find(key).and_then(|id| turns.details(id)).is_some_and(|details| details.was_cut)
    }

    /// It lasts until the connection is forgotten.
    pub fn mark_cut(self, key: Key) {
        self.0.state().connections.turns.details_mut(key).was_cut = true;
    }

    /// Call when the connection is gone, so that the next one at its address starts afresh.
    pub fn forget(self, key: Key) {
        let details = self.0.state().connections.turns.forget(key);
        drop(details);
    }
}
