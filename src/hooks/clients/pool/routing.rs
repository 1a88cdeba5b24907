//! Getting a call its connection: this carries out what [`Roster`] chooses.

use smallvec::SmallVec;

use super::{
    Connection, Siblings, State, Trail, connects, ffi,
    view::{Sight, View},
};
use crate::{
    reactor::{clock, descriptor},
    runtime::{
        Runtime,
        blocking::{self, WaitMode},
        connections::Offer,
        task,
    },
    sched::{
        Bond, Key, Nanos, Step, TaskId,
        roster::{Choice, MemberId, MemberIds, Need, Roster},
    },
    zend::{Result, Value},
};

/// A connection that is not open yet is left alone until it is.
pub fn first_roster(runtime: &Runtime, key: Key, state: ffi::State, connect_time: Nanos, max: usize) -> Roster {
    let tie = runtime.connections().outermost_tie(key);
    let mut roster = Roster::new(max, connect_time, state.is_in_transaction == Some(true) && tie.is_none());
    if let Some((owner, _)) = tie {
        roster.bequeath(MemberId::ORIGINAL, owner);
    }
    if !state.is_open {
        roster.pin();
    }
    roster
}

/// The connection that a call is to use.
pub struct Route {
    pub(super) connection: Connection,
    /// Whether other code may have run.
    pub has_waited: bool,
}

/// How long a call has been looking for a connection.
#[derive(Default)]
struct Search {
    since: Option<Nanos>,
    /// It has just been opened, or handed over by a task that was using it.
    known_alive: Option<MemberId>,
    has_waited: bool,
}

impl Siblings {
    /// Gives `None` if the call is to stay with its own object.
    #[inline]
    pub(super) fn route(&self, runtime: &Runtime, need: Need, step: Step) -> Result<Option<Route>> {
        let (mut search, replies) = (Search::default(), self.replies.get());
        let route = self.search(runtime, need, step, &mut search);
        if let Some(since) = search.since {
            runtime.connections().count_wait(since);
            self.add_to_waits(runtime, clock::now() - since, self.replies.get() - replies);
        }
        route
    }

    #[inline]
    fn search(&self, runtime: &Runtime, mut need: Need, step: Step, search: &mut Search) -> Result<Option<Route>> {
        loop {
            self.leave_parents_connections();
            if self.state.borrow().roster.needs_sweep() {
                self.sweep();
            }
            if self.original.get().is_none() {
                return Ok(None);
            }
            self.notice_unrouted_tie(runtime);
            let choice = {
                let State { roster, connections, heirs, .. } = &mut *self.state.borrow_mut();
                roster.choose(
                    &need,
                    &View { pool: self, runtime, connections, heirs, sight: Sight::Call(step) },
                    clock::now,
                )
            };
            let id = match choice {
                Choice::Take(id) if self.is_fit(runtime, id, search) => id,
                Choice::Bound(id) if !self.has_just_died(id) => id,
                Choice::Take(id) | Choice::Bound(id) => {
                    self.state.borrow_mut().roster.lose(id);
                    continue;
                }
                choice => match self.find_another(runtime, choice, &mut need, search)? {
                    Some(id) => id,
                    None => continue,
                },
            };
            let (connection, is_current) = self.look_up(id);
            if is_current {
                return Ok(Some(Route { connection, has_waited: search.has_waited }));
            }
            if self.catch_up(runtime, &connection)? {
                return Ok(self.original.get().map(|_| Route { connection, has_waited: true }));
            }
            runtime.connections().decline(connection.key);
            self.state.borrow_mut().roster.lose(id);
            self.refuse("it did not take a setting that the others have");
            search.has_waited = true;
        }
    }

    /// A call that was under way, or waiting for its turn, when the pool began may have tied the original since.
    #[inline]
    fn notice_unrouted_tie(&self, runtime: &Runtime) {
        let tie = self.original.get().and_then(|(_, key)| runtime.connections().outermost_tie(key));
        let Some((owner, bond)) = tie else { return };
        let roster = &mut self.state.borrow_mut().roster;
        match roster.member(MemberId::ORIGINAL).map(|member| member.keeper) {
            Some(None) if bond == Bond::Session => _ = roster.begin_change(MemberId::ORIGINAL, owner),
            Some(None) => roster.bequeath(MemberId::ORIGINAL, owner),
            _ => {}
        }
    }

    /// Also says whether it has every setting.
    #[inline]
    fn look_up(&self, id: MemberId) -> (Connection, bool) {
        let state = self.state.borrow();
        let (connection, had) = state.connection(id).expect("every member has a connection");
        (connection.clone(), *had == state.log.end() && state.private.is_empty())
    }

    fn has_just_died(&self, id: MemberId) -> bool {
        let state = self.state.borrow();
        let is_open = |(connection, _): &(Connection, _)| self.status(connection).is_open;
        state.roster.member(id).is_some_and(|member| !member.is_lost) && !state.connection(id).is_some_and(is_open)
    }

    /// Nothing has been sent yet, so this is the one safe moment to find that the server has gone.
    #[inline]
    fn is_fit(&self, runtime: &Runtime, id: MemberId, search: &Search) -> bool {
        let state = self.state.borrow();
        let Some((connection, _)) = state.connection(id) else { return false };
        let (status, is_primary) = (self.status(connection), id == state.roster.primary());
        // A task may have left autocommit off.
        if !status.is_open || (!is_primary && status.is_in_transaction == Some(true)) {
            return false;
        }
        if search.known_alive == Some(id) || runtime.connections().own(connection.key).is_some() {
            return true;
        }
        let connection = connection.clone();
        drop(state);
        // A server says nothing unasked but its goodbye, unless the primary is listening for notifications.
        ffi::socket(self.api, &self.object(&connection)).is_some_and(|socket| match is_primary {
            true => descriptor::is_shut_down(socket) != Ok(true),
            false => descriptor::is_ready(socket, descriptor::READABLE) != Ok(true),
        })
    }

    /// Gives a connection only to a call that cannot wait for the first that comes free.
    #[cold]
    fn find_another(
        &self,
        runtime: &Runtime,
        choice: Choice,
        need: &mut Need,
        search: &mut Search,
    ) -> Result<Option<MemberId>> {
        search.has_waited = true;
        let Choice::Wait { turns, patience } = choice else {
            let opened = self.open(runtime)?;
            (search.known_alive, need.prefers, need.is_stuck) = (opened, opened.or(need.prefers), false);
            return Ok(None);
        };
        if !matches!(blocking::wait_mode(runtime), WaitMode::Park) {
            // Only a call that parks can be sure of its turn, so this one does not wait to open a sibling.
            need.waited = Nanos::MAX;
            return Ok(patience.is_none().then(|| self.only_one(&turns, need)));
        }
        if patience.is_some() && self.has_waited_often(runtime) {
            need.waited = Nanos::MAX;
            return Ok(None);
        }
        let keys: SmallVec<[Key; 8]> = turns.iter().map(|&id| self.look_up(id).0.key).collect();
        let since = *search.since.get_or_insert_with(clock::now);
        let deadline = runtime.deadline(patience);
        let offer =
            runtime.connections().take_any(&keys, deadline, self.openings.id(), self.number.get().index() as u32)?;
        // A virtual clock may have run out first.
        let is_over = deadline.is_some_and(|deadline| runtime.now() >= deadline);
        need.waited = if is_over { Nanos::MAX } else { need.waited.max(clock::now() - since) };
        (need.is_stuck, search.known_alive) = (matches!(offer, Offer::Deadlock), None);
        if let Offer::Turn(index) = offer {
            search.known_alive = Some(turns[index]);
            if !self.is_on_offer(turns[index], need) {
                // Or they would hand it to each other for ever, and it would never be free to be closed.
                self.wake_waiters();
                runtime.connections().decline(keys[index]);
            }
        }
        Ok(None)
    }

    #[cold]
    fn add_to_waits(&self, runtime: &Runtime, span: Nanos, replies: u64) {
        let State { roster, trails, .. } = &mut *self.state.borrow_mut();
        trails.entry(task::own_id(runtime).unwrap_or_default()).or_default().waits.add(roster, span, replies);
    }

    fn has_waited_often(&self, runtime: &Runtime) -> bool {
        self.trail(runtime, |trail| Some(trail.waits))
            .is_some_and(|waits| waits.call_for_sibling(&self.state.borrow().roster))
    }

    /// The turn's own rules then say whether the call blocks or fails.
    fn only_one(&self, turns: &MemberIds, need: &Need) -> MemberId {
        let roster = &self.state.borrow().roster;
        let is_lendable = |id: &MemberId| roster.member(*id).is_some_and(|member| roster.may_lend(member, need));
        turns.iter().copied().find(is_lendable).unwrap_or(roster.primary())
    }

    /// Its last holder may have changed it, or left rows on it.
    fn is_on_offer(&self, id: MemberId, need: &Need) -> bool {
        let state = self.state.borrow();
        state.roster.member(id).is_some_and(|member| state.roster.may_lend(member, need))
            && state.connection(id).is_some_and(|(it, _)| !self.status(it).owes_reply)
    }

    /// The connection that has the running task's transaction or session change.
    pub(super) fn claimed(&self, runtime: &Runtime) -> Option<MemberId> {
        self.notice_unrouted_tie(runtime);
        let state = self.state.borrow();
        self.original.get()?;
        let State { roster, connections, heirs, .. } = &*state;
        roster.claimed(&View { pool: self, runtime, connections, heirs, sight: Sight::Call(Step::Fetch) })
    }

    /// Where the running code must go for what only one connection has.
    pub(super) fn home(&self, runtime: &Runtime) -> Option<Connection> {
        let (claimed, state) = (self.claimed(runtime), self.state.borrow());
        state.connection(claimed.unwrap_or(state.roster.primary())).map(|(connection, _)| connection.clone())
    }

    #[inline]
    pub(super) fn trail<T>(&self, runtime: &Runtime, look: impl FnOnce(&Trail) -> Option<T>) -> Option<T> {
        self.state.borrow().trails.get(&task::own_id(runtime).unwrap_or_default()).and_then(look)
    }

    /// A task that has made no such call yet asks about its spawner's.
    pub(super) fn inherited_trail<T>(&self, runtime: &Runtime, look: impl Fn(&Trail) -> Option<T>) -> Option<T> {
        self.trail(runtime, &look).or_else(|| {
            let trails = &self.state.borrow().trails;
            let outside = TaskId::default();
            runtime.connections().lineage().iter().chain([&outside]).find_map(|task| look(trails.get(task)?))
        })
    }

    /// The sibling that knows the outcome of the running code's last call.
    pub(super) fn last_called(&self) -> Option<Value> {
        let runtime = Runtime::existing().filter(|&runtime| !connects::is_creating(runtime))?;
        self.inherited_trail(runtime, |trail| trail.call.as_ref().map(|it| it.object.clone()))
            .filter(|it| !it.is_null())
    }

    #[inline]
    pub(super) fn leave_trail(&self, runtime: &Runtime, connection: &Connection, is_statement: bool, inserts: bool) {
        let task = task::own_id(runtime).unwrap_or_default();
        let mut replaced = SmallVec::<[_; 3]>::new();
        let is_full = {
            let trails = &mut self.state.borrow_mut().trails;
            let Trail { call, statement, insert, .. } = trails.entry(task).or_default();
            for (slot, applies) in [(call, true), (statement, is_statement), (insert, inserts)] {
                if applies && slot.as_ref().is_none_or(|it| it.id != connection.id) {
                    replaced.extend(slot.replace(connection.clone()));
                }
            }
            trails.len() == trails.capacity()
        };
        if is_full {
            self.forget_ended_tasks(runtime);
        }
    }

    #[cold]
    pub(super) fn forget_ended_tasks(&self, runtime: &Runtime) {
        let ended: Vec<_> = {
            let trails = &mut self.state.borrow_mut().trails;
            let is_over = |task| task != TaskId::default() && !task::is_unfinished(runtime, task);
            let ended = trails.extract_if(|&task, _| is_over(task)).collect();
            trails.reserve(trails.len().max(8));
            ended
        };
        drop(ended);
    }
}
