//! Waits during which a task keeps its turns.

use super::Connections;
use crate::{
    runtime::{State, errors},
    sched::{ConnectionId, Key, Step, TaskId, Wake},
    zend::Result,
};

impl Connections<'_> {
    /// The connection, if the running task has sent a request on it and has read none of the reply.
    #[inline]
    pub fn awaiting_reply(self, key: Key) -> Option<ConnectionId> {
        self.own(key).filter(|&id| self.0.state().connections.turns.is_mid_request(id))
    }

    /// Whether the running task descends from that one, which cannot go on before it has.
    pub fn is_awaited_by(self, task: TaskId) -> bool {
        if !self.lineage().contains(&task) {
            return false;
        }
        let State { connections, core, .. } = &*self.0.state();
        connections.turns.awaited_by(core, task).contains(&self.0.current_id())
    }

    /// Runs a wait that the task did not ask for, and so does not mean that it is done with its connections.
    pub(in crate::runtime) fn keeping_all<T>(self, wait: impl FnOnce() -> T) -> T {
        let held = self.held();
        held.iter().for_each(|&id| self.0.state().connections.turns.set_preempted(id, true));
        let output = wait();
        held.iter().for_each(|&id| self.0.state().connections.turns.set_preempted(id, false));
        output
    }

    /// Runs a wait for the replies in these exchanges, which stay with the task meanwhile.
    pub(in crate::runtime) fn wait_for_replies(
        self,
        exchanges: &[ConnectionId],
        wait: impl FnOnce() -> Result<Wake>,
    ) -> Result<Wake> {
        exchanges.iter().for_each(|&id| self.0.state().connections.turns.add_call(id));
        let wake = self.wait_in_call(exchanges, wait);
        exchanges.iter().for_each(|&id| self.leave(id, Step::Compose));
        wake
    }

    /// Runs a wait inside a call that holds these turns. Another task that closes the connection ends it.
    #[inline(always)]
    pub fn wait_in_call(self, turns: &[ConnectionId], wait: impl FnOnce() -> Result<Wake>) -> Result<Wake> {
        let wake = if self.set_parked(turns, true) { Ok(Wake::Closed) } else { wait() };
        self.set_parked(turns, false);
        match wake {
            Ok(Wake::Closed) => Err(errors::closed("Another task closed the connection during this call")),
            wake => wake,
        }
    }

    /// Returns whether a closer is waiting for one of them.
    #[inline(always)]
    fn set_parked(self, turns: &[ConnectionId], is_parked: bool) -> bool {
        let State { connections, core, .. } = &mut *self.0.state();
        turns.iter().fold(false, |has_closer, &id| connections.turns.set_parked(core, id, is_parked) | has_closer)
    }
}
