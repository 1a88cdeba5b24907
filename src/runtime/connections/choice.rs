//! Waiting for whichever of several connections comes free first.

use smallvec::SmallVec;

use super::{Connections, Held};
use crate::{
    runtime::State,
    sched::{Bond, ConnectionId, Decision, Key, ListId, Nanos, Reason, Step, Wake},
    zend::Result,
};

pub enum Offer {
    /// The running task has the turn on the connection at this index, for its next call.
    Turn(usize),
    /// The deadline has come, or something has changed.
    Nothing,
    /// Each holder waits for the running task.
    Deadlock,
}

impl Connections<'_> {
    /// For code that can park. Waking `news` ends the wait too.
    pub fn take_any(self, keys: &[Key], deadline: Option<Nanos>, news: ListId, pool: u32) -> Result<Offer> {
        let me = self.0.current_id();
        let (mut lists, mut ids) = (SmallVec::<[_; 10]>::new(), SmallVec::<[(usize, ConnectionId); 8]>::new());
        for (index, &key) in keys.iter().enumerate() {
            self.holder(key).inspect(|&(id, _)| self.end_idle_transaction_if(id, |it| !it.is_open()));
            let record = self.0.state().connections.turns.find(key);
            record.inspect(|&id| self.review_idle_ties(id));
            let decision = {
                let State { connections, core, .. } = &mut *self.0.state();
                connections.turns.ask(core, me, key, Step::Request, true)
            };
            match decision {
                Decision::Taken(id) => return Ok(self.keep_offer(index, id)),
                Decision::Deadlock { .. } => {}
                Decision::Queue(id, list) => {
                    lists.push((list, 0));
                    ids.push((index, id));
                }
            }
        }
        if ids.is_empty() && !keys.is_empty() {
            return Ok(Offer::Deadlock);
        }
        lists.push((news, 0));
        let reason = ids.first().map_or(Reason::Pool(pool), |&(_, id)| Reason::Turn(id));
        let Wake::Granted(_) = self.0.wait_in_all(reason, deadline, &lists)? else { return Ok(Offer::Nothing) };
        let granted = ids.into_iter().find(|&(_, id)| self.0.state().connections.turns.accept_grant(me, id));
        Ok(granted.map_or(Offer::Nothing, |(index, id)| self.keep_offer(index, id)))
    }

    fn keep_offer(self, index: usize, id: ConnectionId) -> Offer {
        self.leave(id, Step::Compose);
        Offer::Turn(index)
    }

    /// Keeps a turn that the running task holds from going to a waiter at its next request.
    #[inline]
    pub fn keep_for_next_call(self, key: Key) {
        if let Some(id) = self.own(key) {
            self.0.state().connections.turns.add_call(id);
            self.leave(id, Step::Compose);
        }
    }

    #[inline]
    pub fn is_kept_for_next_call(self, key: Key) -> bool {
        self.awaiting_reply(key).is_some()
    }

    /// Passes on a turn that the running task holds and has no use for.
    pub fn decline(self, key: Key) {
        if let Some(id) = self.own(key) {
            let State { connections, core, .. } = &mut *self.0.state();
            connections.turns.release_if_idle(core, id);
        }
    }

    /// For a connection that is lost, once the running task has given up its transaction there.
    pub fn give_up_transaction(self, key: Key) {
        let (id, me) = (self.0.state().connections.turns.find(key), self.0.current_id());
        id.inspect(|&id| self.untie_if(id, |tie| tie.owner == me && tie.bond != Bond::Session));
    }

    /// Runs `job` unless another task has the turn. It may park only inside a gate that has taken that.
    pub fn while_unused<T>(self, key: Key, job: impl FnOnce(&Held) -> T) -> Option<T> {
        self.anothers(key).is_none().then(|| job(&Held::new()))
    }
}
