//! A call that cannot park, and finds its connection in use, lends the thread to the holder.
//!
//! The holder runs alone, with its waits blocking, and hands the thread back before its own PHP code goes on. So what
//! it does nests inside the lender's frames like any call, and nothing beneath the lender sees a switch.

use super::Connections;
use crate::{
    reactor::{
        clock::{self, MILLISECOND},
        peer,
    },
    runtime::{
        Interest, State, blocking, claims, ending, errors, patience,
        wait::{LENT, MAY_BE_ATOMIC},
    },
    sched::{self, Activity, Bond, ConnectionId, Kind, Nanos, Step, TaskId, Wake},
    zend::{Result, Thrown, fiber, unwind},
};

/// After this much silence, it is worth asking whether the server is one of our own tasks.
const PEER_CHECK: Nanos = 20 * MILLISECOND;

const IN_TRANSACTION: &str = "is in a transaction, or has a result that it has not fetched";

#[derive(Clone, Copy)]
pub(in crate::runtime) struct Loan {
    lender: TaskId,
    connection: ConnectionId,
    is_closing: bool,
    began: Nanos,
    /// On the real clock.
    ends: Nanos,
    waits_for_this_process: bool,
    /// What the lender had. The holder cannot leave with more of either.
    pins: u32,
    was_switch_forbidden: bool,
}

impl Connections<'_> {
    /// Lets the holder's call go on. The caller asks for the turn again afterwards.
    #[cold]
    pub(super) fn lend_to_holder(self, id: ConnectionId, step: Step) -> Result<()> {
        if let Some((owner, bond)) = self.tie_in_the_way(id).filter(|_| step != Step::Close) {
            return Err(
                self.refuse(owner, if bond == Bond::Session { "has changed its session" } else { IN_TRANSACTION })
            );
        }
        let Some(holder) = self.0.state().connections.turns.holder(id) else { return Ok(()) };
        // The server does not say whose lock or push the holder is waiting for.
        let give_up_at = clock::now() + patience::limit(true);
        while self.0.state().connections.turns.holder(id) == Some(holder) {
            match self.why_it_cannot_finish(id, holder, step) {
                Some(why) => return Err(self.refuse(holder, why)),
                None if self.0.state().connections.turns.activity(id) == Activity::Idle => break,
                None => {}
            }
            let alarm = blocking::obey_deadlines(self.0)?.map(|alarm| alarm.saturating_sub(self.0.now()));
            let began = clock::now();
            if began >= give_up_at {
                return Err(self.refuse(holder, "has had no reply for so long that it may be waiting for this process"));
            }
            let ends = alarm.map_or(give_up_at, |left| give_up_at.min(began + left));
            let (lender, is_closing) = (self.0.current_id(), step == Step::Close);
            let loan = Loan {
                lender,
                connection: id,
                is_closing,
                began,
                ends,
                waits_for_this_process: false,
                pins: self.0.pins.get(),
                was_switch_forbidden: fiber::is_switch_forbidden(),
            };
            if self.run_holder(holder, loan)?.is_some_and(|loan| loan.waits_for_this_process) {
                return Err(self.refuse(holder, "waits for this same process"));
            }
            if let Some(left) = alarm.filter(|&left| clock::now() >= began + left) {
                blocking::catch_up(self.0, left);
            }
        }
        Ok(())
    }

    fn tie_in_the_way(self, id: ConnectionId) -> Option<(TaskId, Bond)> {
        let State { connections, core, .. } = &*self.0.state();
        let tie = connections.turns.ties(id).iter().find(|tie| !tie.admits(core, self.0.current_id()))?;
        Some((tie.owner, tie.bond))
    }

    fn why_it_cannot_finish(self, id: ConnectionId, holder: TaskId, step: Step) -> Option<&'static str> {
        let state = self.0.state();
        let turns = &state.connections.turns;
        let is_exchange = turns.key(id).is_some_and(|key| key.is(Kind::Exchange));
        match (turns.activity(id), turns.transaction(id)) {
            _ if state.core.state(holder) == Some(sched::State::Frozen) => Some("has been stopped"),
            _ if holder == self.0.driver.get() => Some("is outside any task"),
            (Activity::InCallback, _) => Some("is in a callback of its own call"),
            (Activity::Parked, _) if step == Step::Close => None,
            (Activity::Parked, Some(transaction)) if transaction.ends_with_its_replies() => None,
            (Activity::Preempted, _) => Some("is between the calls of one request"),
            (_, Some(_)) => Some(IN_TRANSACTION),
            // Only the holder's own code knows where its reply ends.
            (Activity::Parked, None) if is_exchange => Some("is in the middle of an exchange"),
            _ => None,
        }
    }

    /// Gives the loan as the holder left it, unless the request is ending.
    fn run_holder(self, holder: TaskId, loan: Loan) -> Result<Option<Loan>> {
        let outer = {
            let State { core, connections, .. } = &mut *self.0.state();
            let wake = if core.waiting_for(holder).is_some() { Wake::Retry } else { core.last_wake(holder) };
            core.seize(holder, wake);
            connections.loan.replace(loan)
        };
        self.0.set_lent(true);
        let result = self.switch_to(holder);
        let ended = self.0.state().connections.loan.take();
        self.0.state().connections.loan = outer.filter(|_| ended.is_some());
        self.0.set_lent(outer.is_some() && ended.is_some());
        result.map(|()| ended)
    }

    fn switch_to(self, other: TaskId) -> Result<()> {
        if !self.0.is_in_task() {
            return claims::with_calls_aside(self.0, || self.0.leave_driver(other));
        }
        self.0.switch_from_callback(self.0.current_id(), other);
        let is_unwound = self.0.with_core(|core| core.last_wake(self.0.current_id()) == Wake::Unwind);
        if is_unwound { Err(ending::resume_unwinding(self.0)) } else { Ok(()) }
    }

    fn refuse(self, holder: TaskId, why: &str) -> Thrown {
        let [caller, holder] = [self.0.current_id(), holder].map(|task| self.0.state().describe_task(task));
        let place =
            blocking::obstacle(self.0).map_or("where PHP forbids a switch".into(), |it| format!("beneath {it}"));
        errors::misuse(&format!(
            "Cannot wait for the connection: {caller} cannot park {place}, and {holder} is using it and {why}. \
             Spawn a task for the call, make it before, or give it a connection of its own"
        ))
    }

    fn loan(self) -> Option<Loan> {
        self.0.state().connections.loan.filter(|_| self.0.is_lent())
    }

    /// Whether the running task has the thread on loan, and the lender can do without any more of its calls.
    #[inline]
    pub fn is_loan_due(self) -> bool {
        self.0.is_lent() && self.is_lenders_turn_settled()
    }

    #[cold]
    fn is_lenders_turn_settled(self) -> bool {
        let Some(Loan { connection, .. }) = self.loan() else { return false };
        let turns = &self.0.state().connections.turns;
        let goes_on = turns.transaction(connection).is_some_and(|transaction| transaction.ends_with_its_replies());
        turns.holder(connection) != Some(self.0.current_id()) || (turns.calls(connection) == 0 && !goes_on)
    }

    /// The loan, unless the holder has since entered something that must not see a switch.
    fn returnable_loan(self) -> Option<Loan> {
        const FLAGS: u32 = LENT | MAY_BE_ATOMIC;
        let is_as_lent = |loan: &Loan| {
            self.0.pins.get() | FLAGS == loan.pins | FLAGS && fiber::is_switch_forbidden() == loan.was_switch_forbidden
        };
        self.loan().filter(|loan| is_as_lent(loan) && !unwind::is_bailing() && blocking::obstacle(self.0).is_none())
    }

    /// Returns the thread, if it is on loan, and goes on when the loop comes to this task.
    #[cold]
    pub fn hand_back(self) -> Result<()> {
        let Some(Loan { lender, connection, .. }) = self.returnable_loan() else { return Ok(()) };
        let me = self.0.current_id();
        // A request that is half made stays with this task.
        let keep = |is_kept| {
            let turns = &mut self.0.state().connections.turns;
            if turns.holder(connection) == Some(me)
                && (turns.is_mid_request(connection) || turns.was_configured(connection))
            {
                turns.set_preempted(connection, is_kept);
            }
        };
        keep(true);
        self.0.with_core(|core| core.requeue(me));
        let result = self.switch_to(lender);
        keep(false);
        result
    }

    /// For a task on loan that waits for something else than the lender's connection. Returns whether it can now park.
    #[cold]
    pub(in crate::runtime) fn hand_back_before_waiting(self) -> Result<bool> {
        if !self.0.is_lent() {
            return Ok(false);
        }
        self.release_idle();
        self.hand_back().map(|()| self.0.can_park())
    }

    /// Gives how long a task on loan may block, or else the wake that its wait ends with.
    pub(in crate::runtime) fn before_blocking(
        self,
        interests: &[Interest],
    ) -> Result<std::result::Result<Option<Nanos>, Wake>> {
        let Some(mut loan) = self.returnable_loan() else { return Ok(Ok(None)) };
        let (activity, now) = (self.0.state().connections.turns.activity(loan.connection), clock::now());
        let has_transaction = self.0.state().connections.turns.transaction(loan.connection).is_some();
        if activity != Activity::Parked && (interests.is_empty() || !has_transaction) {
            return self.hand_back_before_waiting().map(|_| Err(Wake::Retry));
        }
        if loan.is_closing && activity == Activity::Parked {
            return Ok(Err(Wake::Closed));
        }
        let check_at = loan.began + PEER_CHECK;
        loan.waits_for_this_process = now >= check_at && interests.iter().any(|it| peer::is_this_process(it.fd));
        if loan.waits_for_this_process || now >= loan.ends {
            self.0.state().connections.loan = Some(loan);
            return self.hand_back().map(|()| Err(Wake::Retry));
        }
        Ok(Ok(Some(if now < check_at { loan.ends.min(check_at) } else { loan.ends } - now)))
    }
}
