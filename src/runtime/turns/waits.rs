//! Waits during which a task keeps its turns.

use super::{Keep, Key, Turn};
use crate::{
    runtime::{Runtime, errors},
    sched::Wake,
    zend::Result,
};

impl Runtime {
    /// Whether the running task has sent a request on a socket, and has read none of the reply.
    #[inline]
    pub fn awaits_reply(&self, key: Key) -> bool {
        let is_unanswered = |turn: &mut Turn| matches!(turn.keep, Keep::MidRequest | Keep::ForNextRequest);
        self.with_turn(key, |turn| turn.holder == self.current.get() && is_unanswered(turn)) == Some(true)
    }

    #[inline]
    pub(in crate::runtime) fn has_turns(&self) -> bool {
        !self.state().core.payload(self.current.get()).turns().is_empty()
    }

    pub(in crate::runtime) fn keeping_turns<T>(&self, wait: impl FnOnce() -> T) -> T {
        let keys = self.held_turns();
        keys.iter().for_each(|&key| _ = self.with_turn(key, |turn| turn.depth += 1));
        let output = wait();
        keys.iter().for_each(|&key| _ = self.with_turn(key, |turn| turn.depth -= 1));
        output
    }

    /// Runs a wait for the replies in these conversations, which stay with the task meanwhile.
    pub(in crate::runtime) fn wait_for_replies(
        &self,
        keys: &[Key],
        wait: impl FnOnce() -> Result<Wake>,
    ) -> Result<Wake> {
        keys.iter().for_each(|&key| _ = self.with_turn(key, |turn| turn.depth += 1));
        let wake = self.wait_holding(keys, wait);
        keys.iter().for_each(|&key| self.leave_turn(key, Keep::MidRequest));
        wake
    }

    /// Runs a wait inside a call that holds these turns. Another task that closes the connection ends it.
    #[inline]
    pub fn wait_holding(&self, keys: &[Key], wait: impl FnOnce() -> Result<Wake>) -> Result<Wake> {
        // Returns whether a closer is waiting.
        let mark = |is_parked| {
            let state = &mut *self.state();
            keys.iter().fold(false, |has_closer, key| {
                let Some(turn) = state.turns.taken.get_mut(key) else { return has_closer };
                turn.is_parked = is_parked;
                has_closer || turn.queues.is_some_and(|queues| !state.core.is_empty(queues.closers))
            })
        };
        let wake = if mark(true) { Ok(Wake::Closed) } else { wait() };
        mark(false);
        match wake {
            Ok(Wake::Closed) => Err(errors::closed("Another task closed the connection during this call")),
            wake => wake,
        }
    }
}
