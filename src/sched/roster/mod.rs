//! The connections behind one object: which of them a call gets, when to open another, and when to close one.
//!
//! Each connection has a turn of its own, so the roster only chooses. It hears how each call left its connection, and
//! asks a [`View`] about turns and kinship.

mod log;

pub use log::{Log, Position};
use smallvec::SmallVec;

use super::{Nanos, TaskId};

const MILLISECOND: Nanos = 1_000_000;
/// A shorter wait may be the machine's noise.
const LEAST_PATIENCE: Nanos = 2 * MILLISECOND;
/// With less between replies, the processors are the limit and not the waits, so a sibling would only cost.
const BRISK_PACE: Nanos = MILLISECOND / 4;
const FIRST_RETRY: Nanos = 1000 * MILLISECOND;
const MOST_DOUBLINGS: u32 = 5;

/// Names a connection. A roster never uses a name twice.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct MemberId(u64);

impl MemberId {
    pub const ORIGINAL: Self = Self(0);
}

pub type MemberIds = SmallVec<[MemberId; 8]>;

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub id: MemberId,
    /// The task whose transaction or session change it has.
    pub keeper: Option<TaskId>,
    /// Whether a task has changed its session.
    pub is_changed: bool,
    pub is_lost: bool,
    has_autocommit: bool,
    /// Whether its owner has given up the transaction that was lost with it.
    has_rolled_back: bool,
}

impl Member {
    fn new(id: MemberId) -> Self {
        Self { id, keeper: None, is_changed: false, is_lost: false, has_autocommit: true, has_rolled_back: false }
    }
}

/// Whose a connection with a keeper is, as the running task sees it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Claim {
    /// It is the keeper.
    Own,
    /// It has joined the keeper's transaction, or sees its change.
    Shared,
    Others,
    Over,
}

/// A connection's turn, as the running task sees it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Availability {
    /// It may make its call at once.
    Own,
    Free,
    Busy,
    /// Nobody has the turn, but a statement or a result has yet to read its reply.
    Unread,
}

pub trait View {
    fn claim(&self, member: &Member) -> Claim;
    fn availability(&self, id: MemberId) -> Availability;
    /// How many generations its keeper is above the running task.
    fn distance(&self, _member: &Member) -> usize {
        0
    }
}

/// What a call asks for.
#[derive(Clone, Copy, Default, Debug)]
pub struct Need {
    /// Code outside tasks has one session, whatever the cost in overlap.
    pub is_outside: bool,
    pub changes_session: bool,
    pub prefers: Option<MemberId>,
    pub waited: Nanos,
    /// Whether its last wait would have been for tasks that wait for it.
    pub is_stuck: bool,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Choice {
    /// No other connection will do, though it may mean waiting for this one's turn, or an error.
    Bound(MemberId),
    /// It is free, or the caller's own.
    Take(MemberId),
    /// The caller must make a sibling, and then report [`Roster::opened`] or [`Roster::gave_up`].
    Open,
    /// The caller asks again when it has one of the turns, an opening ends, or its patience runs out.
    Wait { turns: MemberIds, patience: Option<Nanos> },
}

/// One task's waits since the latest sibling was opened. Many short ones are worth a connect too.
#[derive(Clone, Copy, Default, Debug)]
pub struct Waits {
    total: Nanos,
    last_id: u64,
}

impl Waits {
    /// `replies` is how many others had theirs meanwhile.
    pub fn add(&mut self, roster: &Roster, span: Nanos, replies: u64) {
        if span < replies * BRISK_PACE {
            return;
        }
        *self =
            Self { total: span + if self.last_id == roster.last_id { self.total } else { 0 }, last_id: roster.last_id };
    }

    /// One at a time, since each may be enough.
    pub fn call_for_sibling(self, roster: &Roster) -> bool {
        self.last_id == roster.last_id && roster.opening == 0 && self.total >= 2 * roster.patience()
    }
}

/// How a call left its connection.
#[derive(Clone, Copy, Default, Debug)]
pub struct Outcome {
    pub is_lost: bool,
    /// `None` if the server has not said.
    pub is_in_transaction: Option<bool>,
    /// Whether a task has a claim on it now, for any reason.
    pub is_claimed: bool,
    pub has_rolled_back: bool,
}

/// A call never leaves its transaction or its changed session, and never gets a sibling that another has changed.
/// At most `max` connections are open or opening, and there is always one to be had.
pub struct Roster {
    members: Vec<Member>,
    /// What code outside tasks uses: the original, until that is lost.
    primary: MemberId,
    last_id: u64,
    max: usize,
    opening: usize,
    is_closed: bool,
    /// Whether code outside tasks has made a change that siblings cannot repeat.
    is_pinned: bool,
    has_outside_transaction: bool,
    connect_time: Nanos,
    has_timed_connect: bool,
    refusals: u32,
    retry_at: Nanos,
}

impl Roster {
    /// `connect_time` is a guess, for until a sibling has been opened.
    pub fn new(max: usize, connect_time: Nanos, is_in_outside_transaction: bool) -> Self {
        Self {
            members: vec![Member::new(MemberId::ORIGINAL)],
            primary: MemberId::ORIGINAL,
            last_id: 0,
            max,
            opening: 0,
            is_closed: false,
            is_pinned: false,
            has_outside_transaction: is_in_outside_transaction,
            connect_time,
            has_timed_connect: false,
            refusals: 0,
            retry_at: 0,
        }
    }

    pub fn reopen(&mut self, max: usize) {
        (self.max, self.is_closed, self.retry_at) = (max, false, 0);
    }

    pub fn close(&mut self) {
        self.is_closed = true;
    }

    pub fn pin(&mut self) {
        self.is_pinned = true;
    }

    pub fn max(&self) -> usize {
        self.max
    }

    pub fn primary(&self) -> MemberId {
        self.primary
    }

    /// Whether every task has to use the primary.
    pub fn is_confined(&self) -> bool {
        self.is_pinned || self.has_outside_transaction
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    #[inline]
    pub fn member(&self, id: MemberId) -> Option<&Member> {
        self.members.iter().find(|member| member.id == id)
    }

    #[inline]
    fn member_mut(&mut self, id: MemberId) -> Option<&mut Member> {
        self.members.iter_mut().find(|member| member.id == id)
    }

    pub fn open_count(&self) -> usize {
        self.members.iter().filter(|member| !member.is_lost).count()
    }

    /// The connection that has the running task's transaction or session change.
    #[inline]
    pub fn claimed(&self, view: &impl View) -> Option<MemberId> {
        let mut shared = None::<&Member>;
        for member in self.members.iter().filter(|member| member.keeper.is_some()) {
            match view.claim(member) {
                Claim::Own => return Some(member.id),
                // An earlier ancestor may have changed another connection since, which must not draw the task away.
                Claim::Shared if shared.is_none_or(|it| view.distance(member) < view.distance(it)) => {
                    shared = Some(member)
                }
                _ => {}
            }
        }
        shared.map(|member| member.id)
    }

    /// Whether a task with no claim may have it.
    #[inline]
    pub fn may_lend(&self, member: &Member, need: &Need) -> bool {
        let is_allowed = if member.id == self.primary { !need.changes_session } else { !self.is_closed };
        is_allowed && !member.is_lost && !member.is_changed
    }

    fn patience(&self) -> Nanos {
        self.connect_time.max(LEAST_PATIENCE)
    }

    fn has_room(&self) -> bool {
        !self.is_closed && self.open_count() + self.opening < self.max
    }

    fn begin_opening(&mut self) -> Choice {
        self.opening += 1;
        Choice::Open
    }

    /// `now` is read only after a refusal.
    #[inline]
    pub fn choose(&mut self, need: &Need, view: &impl View, now: impl Fn() -> Nanos) -> Choice {
        if let Some(id) = self.claimed(view) {
            return Choice::Bound(id);
        }
        if self.is_confined() {
            return Choice::Bound(self.primary);
        }
        if need.is_outside {
            return self.choose_primary(view, &now);
        }
        let preferred = need.prefers.and_then(|id| self.member(id)).filter(|member| self.may_lend(member, need));
        match preferred.map(|member| (member.id, view.availability(member.id))) {
            Some((id, Availability::Own | Availability::Free)) => Choice::Take(id),
            _ => self.choose_any(need, view, &now),
        }
    }

    fn may_open(&self, now: &dyn Fn() -> Nanos) -> bool {
        self.has_room() && (self.refusals == 0 || now() >= self.retry_at)
    }

    fn choose_primary(&mut self, view: &impl View, now: &dyn Fn() -> Nanos) -> Choice {
        match self.ensure_primary(view) {
            false if self.may_open(now) => self.begin_opening(),
            false if self.opening > 0 => Choice::Wait { turns: MemberIds::new(), patience: None },
            _ => Choice::Bound(self.primary),
        }
    }

    /// Replaces a primary that was lost with nothing that only it had. Returns false if it is still lost.
    fn ensure_primary(&mut self, view: &impl View) -> bool {
        if self.member(self.primary).is_some_and(|primary| !primary.is_lost) {
            return true;
        }
        let heirs = self.members.iter().filter(|it| self.may_lend(it, &Need::default()) && it.keeper.is_none());
        let heir = heirs.min_by_key(|heir| view.availability(heir.id) != Availability::Free).map(|heir| heir.id);
        heir.inspect(|&heir| self.primary = heir).is_some()
    }

    fn choose_any(&mut self, need: &Need, view: &impl View, now: &dyn Fn() -> Nanos) -> Choice {
        let (mut free, mut turns) = (None, MemberIds::new());
        for member in self.members.iter().filter(|member| self.may_lend(member, need)) {
            match view.availability(member.id) {
                Availability::Own => return Choice::Take(member.id),
                Availability::Free => free = free.or(Some(member.id)),
                // One that is in a transaction goes last, for a caller that can wait for only one.
                Availability::Busy if member.keeper.is_some() => turns.push(member.id),
                Availability::Busy => turns.insert(0, member.id),
                Availability::Unread => {}
            }
        }
        if let Some(id) = free {
            return Choice::Take(id);
        }
        let may_open = self.may_open(now);
        let patience = self.patience().saturating_sub(need.waited);
        if may_open && (turns.is_empty() || patience == 0 || need.is_stuck) {
            return self.begin_opening();
        }
        if turns.is_empty() && !self.is_closed {
            // A changed sibling makes room for a new one when its task is done.
            let changed = self.members.iter().filter(|it| it.is_changed && !it.is_lost && it.id != self.primary);
            turns.extend(changed.map(|it| it.id).filter(|&id| view.availability(id) == Availability::Busy));
        }
        match turns.is_empty() || need.is_stuck {
            false => Choice::Wait { turns, patience: may_open.then_some(patience) },
            true if self.opening > 0 => Choice::Wait { turns: MemberIds::new(), patience: None },
            true => {
                // It is shared as if there were no pool.
                self.ensure_primary(view);
                Choice::Bound(self.primary)
            }
        }
    }

    pub fn opened(&mut self, took: Nanos) -> MemberId {
        // Connects that overlap slow each other down, so the quickest is the truest.
        self.connect_time = if self.has_timed_connect { self.connect_time.min(took) } else { took };
        (self.has_timed_connect, self.refusals) = (true, 0);
        self.opening -= 1;
        self.last_id += 1;
        let id = MemberId(self.last_id);
        self.members.push(Member::new(id));
        id
    }

    pub fn gave_up(&mut self) {
        self.opening -= 1;
    }

    /// Opens no more for a while. Returns whether this is the first refusal since a sibling was last opened.
    pub fn back_off(&mut self, now: Nanos) -> bool {
        let is_first = self.refusals == 0;
        // Openings that began together count once.
        if is_first || now >= self.retry_at {
            self.retry_at = now + (FIRST_RETRY << self.refusals.min(MOST_DOUBLINGS));
            self.refusals += 1;
        }
        is_first
    }

    pub fn lose(&mut self, id: MemberId) {
        self.member_mut(id).into_iter().for_each(|member| member.is_lost = true);
    }

    /// Call before a task sends what changes its session. Returns whether the connection had nothing of any task's.
    pub fn begin_change(&mut self, id: MemberId, task: TaskId) -> bool {
        self.member_mut(id).is_some_and(|member| {
            let was_plain = member.keeper.is_none();
            (member.is_changed, member.keeper) = (true, member.keeper.or(Some(task)));
            was_plain
        })
    }

    pub fn bequeath(&mut self, id: MemberId, heir: TaskId) {
        self.member_mut(id).into_iter().for_each(|member| member.keeper = Some(heir));
    }

    /// For a connection that was lost before its keeper had anything on it.
    pub fn drop_claim(&mut self, id: MemberId) {
        self.member_mut(id).into_iter().for_each(|member| member.keeper = None);
    }

    /// Call after each request. `task` is `None` for code outside tasks.
    #[inline]
    pub fn note(&mut self, id: MemberId, task: Option<TaskId>, outcome: Outcome) {
        let is_outsides = id == self.primary && (self.has_outside_transaction || task.is_none());
        let Some(member) = self.members.iter_mut().find(|member| member.id == id) else { return };
        member.is_lost |= outcome.is_lost;
        if member.is_lost {
            let is_owner = match task {
                None => is_outsides && (self.has_outside_transaction || member.keeper.is_none()),
                Some(_) => !is_outsides && member.keeper == task,
            };
            member.has_rolled_back |= outcome.has_rolled_back && is_owner;
            // Another connection would commit each of the statements that follow.
            if member.has_autocommit {
                self.leave_lost(id, task);
            }
            return;
        }
        if is_outsides {
            self.has_outside_transaction = outcome.is_in_transaction.unwrap_or(self.has_outside_transaction);
        }
        if outcome.is_claimed {
            member.keeper = member.keeper.or(task);
        } else if !member.is_changed {
            member.keeper = None;
        }
    }

    /// A lost transaction is over only when its owner says so.
    fn leave_lost(&mut self, id: MemberId, task: Option<TaskId>) {
        let Some(member) = self.members.iter_mut().find(|it| it.id == id && it.has_rolled_back) else { return };
        if task.is_none() && id == self.primary {
            self.has_outside_transaction = false;
        } else if member.keeper == task && !member.is_changed {
            member.keeper = None;
        }
    }

    pub fn set_autocommit(&mut self, id: MemberId, is_on: bool) {
        self.member_mut(id).into_iter().for_each(|member| member.has_autocommit = is_on);
    }

    /// Call before a request that turns autocommit on.
    pub fn resume_autocommit(&mut self, task: Option<TaskId>) {
        let lost: MemberIds = self.members.iter().filter(|it| it.is_lost).map(|it| it.id).collect();
        lost.into_iter().for_each(|id| self.leave_lost(id, task));
    }

    /// Whether [`Roster::retire`] may have anything to do.
    #[inline]
    pub fn needs_sweep(&self) -> bool {
        self.members.iter().any(|it| it.keeper.is_some() || self.is_spare(it))
    }

    #[inline]
    fn is_spare(&self, member: &Member) -> bool {
        let is_over_max = self.members.len() > self.max && self.open_count() > self.max;
        member.id != self.primary && (member.is_lost || member.is_changed || self.is_closed || is_over_max)
    }

    /// Whether a connection is to be closed once it is no longer in use.
    pub fn has_spare(&self) -> bool {
        self.members.iter().any(|member| self.is_spare(member))
    }

    /// Ends the claims that are over, and gives a connection that the caller must now close.
    pub fn retire(&mut self, view: &impl View) -> Option<MemberId> {
        let is_over = |member: &&mut Member| {
            member.keeper.is_some()
                && view.claim(member) == Claim::Over
                && (!member.is_changed || view.availability(member.id) == Availability::Free)
        };
        self.members.iter_mut().filter(is_over).for_each(|member| member.keeper = None);
        let index = self.members.iter().position(|member| {
            member.keeper.is_none() && self.is_spare(member) && view.availability(member.id) == Availability::Free
        })?;
        Some(self.members.remove(index).id)
    }
}
