//! Ties as the running code sees them: its transactions, savepoints and session changes, and those of others.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{Connections, Transaction};
use crate::{
    runtime::{State, stops::Moment, task::Task},
    sched::{Bond, Claim, ConnectionId, Key, Lineage, TaskId, Tie},
    zend::Result,
};

impl Lineage for Task {
    fn spawner(&self) -> Option<TaskId> {
        Some(self.spawner).filter(|_| !self.scheduler.as_ref().is_some_and(|it| it.is_background.get()))
    }

    fn group(&self) -> Option<(TaskId, u64)> {
        self.handle.as_ref()?.parent.borrow().as_ref()?.0.origin()
    }
}

impl Connections<'_> {
    /// The running task, or the code outside tasks if it stands in for that.
    #[inline]
    pub fn caller(self) -> TaskId {
        let me = self.0.current_id();
        if self.0.state().core.payload(me).is_stand_in { self.0.driver.get() } else { me }
    }

    /// Whether the running code is a task that others are kept apart from. What other code does holds for all.
    pub fn can_tie(self) -> bool {
        self.caller() != self.0.driver.get() && self.0.has_hooks()
    }

    /// The caller, and then the live tasks that it descends from.
    pub fn lineage(self) -> SmallVec<[TaskId; 4]> {
        let (caller, driver) = (self.caller(), self.0.driver.get());
        let core = &self.0.state().core;
        let parent = |&task: &TaskId| core.parent_of(task).filter(|&parent| parent != driver);
        std::iter::successors(Some(caller), parent).collect()
    }

    /// Keeps the connection for the running task's family, until `state` is no longer open or the task ends.
    /// It must hold the turn.
    pub fn tie(self, id: ConnectionId, bond: Bond, state: Rc<dyn Transaction>) {
        let refused = self.0.state().connections.turns.tie(self.0.current_id(), id, bond, Moment::now().into(), state);
        drop(refused);
    }

    pub(super) fn untie_if(self, id: ConnectionId, matches: impl Fn(&Tie<Rc<dyn Transaction>>) -> bool) {
        let ended = {
            let State { connections, core, .. } = &mut *self.0.state();
            connections.turns.untie(core, id, matches)
        };
        drop(ended);
    }

    /// Makes the session as it is now everybody's.
    pub fn untie(self, key: Key) {
        let id = self.0.state().connections.turns.find(key);
        id.inspect(|&id| self.untie_if(id, |tie| tie.bond == Bond::Session));
    }

    /// Ends the ties whose reason has gone. The connection must be between calls, or in the running task's.
    #[inline]
    pub fn review_ties(self, id: ConnectionId) {
        // From the back, so that ending one leaves the others' places alone.
        for index in (0..{ self.0.state().connections.turns.ties(id).len() }).rev() {
            let state = self.0.state().connections.turns.ties(id).get(index).map(|tie| tie.state.clone());
            if let Some(state) = state.filter(|state| !state.is_open()) {
                self.untie_if(id, |tie| Rc::ptr_eq(&tie.state, &state));
            }
        }
    }

    fn claim_by(self, key: Key, counts: impl Fn(Bond) -> bool) -> Claim {
        let State { connections, core, .. } = &*self.0.state();
        let id = connections.turns.has_ties().then(|| connections.turns.find(key)).flatten();
        id.map_or(Claim::Nobody, |id| connections.turns.claim(core, self.0.current_id(), id, counts))
    }

    /// Whether the connection's ties let the running task in.
    #[inline]
    pub fn claim(self, key: Key) -> Claim {
        self.claim_by(key, |_| true)
    }

    /// The same for its transaction alone.
    pub fn transaction_claim(self, key: Key) -> Claim {
        self.claim_by(key, |bond| bond == Bond::Transaction)
    }

    #[inline]
    pub fn outermost_tie(self, key: Key) -> Option<(TaskId, Bond)> {
        let turns = &self.0.state().connections.turns;
        let id = turns.has_ties().then(|| turns.find(key))??;
        turns.ties(id).first().map(|tie| (tie.owner, tie.bond))
    }

    /// Whether any tie admits the running task, even if a sibling's keeps it out for now.
    pub fn is_family(self, key: Key) -> bool {
        let State { connections, core, .. } = &*self.0.state();
        let ties = connections.turns.find(key).map_or(&[][..], |id| connections.turns.ties(id));
        ties.iter().any(|tie| tie.admits(core, self.0.current_id()))
    }

    /// Whether it has savepoints or session changes.
    #[inline]
    pub fn has_lesser_ties(self, id: ConnectionId) -> bool {
        let turns = &self.0.state().connections.turns;
        turns.has_ties() && turns.ties(id).iter().any(|tie| tie.bond != Bond::Transaction)
    }

    /// Whether the running task began the transaction that it is in, or one of the savepoints in it.
    pub fn owns_tie(self, id: ConnectionId, bond: Bond) -> bool {
        self.0.state().connections.turns.ties(id).iter().any(|tie| (tie.owner, tie.bond) == (self.0.current_id(), bond))
    }

    /// For a task that has ended: gets it the turns that it needs to roll back, and ends its other ties.
    pub(super) fn seize_tied(self, task: TaskId, must_roll_back: bool) {
        let tied = self.0.state().connections.turns.tied_by(task);
        for id in tied {
            let has_turn = must_roll_back && self.owns_tie(id, Bond::Transaction) && {
                let State { connections, core, .. } = &mut *self.0.state();
                connections.turns.seize_or_bequeath(core, task, id)
            };
            if !has_turn {
                self.untie_if(id, |tie| tie.owner == task);
            }
        }
    }

    /// Needs the turn.
    pub(super) fn roll_back_tied(self, task: TaskId, id: ConnectionId) -> Result<()> {
        let transactions: Vec<_> = {
            let state = self.0.state();
            let own =
                state.connections.turns.ties(id).iter().filter(|it| (it.owner, it.bond) == (task, Bond::Transaction));
            own.map(|tie| tie.state.clone()).collect()
        };
        let result = transactions.iter().filter(|it| it.is_open()).try_for_each(|it| self.roll_back(task, &**it));
        self.untie_if(id, |tie| tie.owner == task);
        result
    }
}
