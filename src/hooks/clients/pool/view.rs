//! A pool's connections as the running task sees them.

use super::{Connection, Siblings, State};
use crate::{
    runtime::{Runtime, task},
    sched::{
        self, Step, TaskId,
        roster::{self, Availability, Claim, Member, MemberId, Position},
    },
};

/// Who is looking.
#[derive(Clone, Copy, PartialEq)]
pub enum Sight {
    Call(Step),
    Sweep,
}

/// The tasks that a changed session is kept for after the one that changed it has ended: all that these spawned.
pub struct Heirs {
    of: MemberId,
    ancestors: Vec<TaskId>,
}

pub struct View<'a> {
    pub(super) pool: &'a Siblings,
    pub runtime: &'a Runtime,
    pub(super) connections: &'a [(Connection, Position)],
    pub heirs: &'a [Heirs],
    pub sight: Sight,
}

impl View<'_> {
    #[inline]
    fn connection(&self, id: MemberId) -> &Connection {
        &self.connections.iter().find(|(it, _)| it.id == id).expect("every member has a connection").0
    }
}

impl roster::View for View<'_> {
    fn claim(&self, member: &Member) -> Claim {
        let (connection, connections) = (self.connection(member.id), self.runtime.connections());
        let is_lost = member.is_lost || !self.pool.status(connection).is_open;
        let key = connection.key;
        let keeper = member.keeper.filter(|&keeper| task::is_unfinished(self.runtime, keeper));
        let is_keeper = keeper == Some(self.runtime.current_id());
        let kin = |is_kin| match is_kin {
            _ if is_keeper => Claim::Own,
            true => Claim::Shared,
            false => Claim::Others,
        };
        match (keeper, self.heirs.iter().find(|heirs| heirs.of == member.id)) {
            (Some(_), Some(heirs)) => kin(task::descends_from(self.runtime, &heirs.ancestors)),
            // What it had is gone, so its calls must fail there and not go on elsewhere.
            (Some(keeper), _) if is_lost => kin(task::descends_from(self.runtime, &[keeper])),
            (None, _) if is_lost => Claim::Over,
            _ if connections.is_family(key) => kin(true),
            _ if connections.claim(key) != sched::Claim::Nobody => Claim::Others,
            // It has undone its change, or it is ending and may leave heirs.
            (Some(keeper), _) if is_keeper && member.is_changed => {
                let is_kept = self.sight != Sight::Sweep || task::any_spawned_by(self.runtime, &[keeper]).is_some();
                if is_kept { Claim::Own } else { Claim::Over }
            }
            _ => Claim::Over,
        }
    }

    fn distance(&self, member: &Member) -> usize {
        self.runtime.connections().lineage().iter().position(|&task| Some(task) == member.keeper).unwrap_or(usize::MAX)
    }

    #[inline]
    fn availability(&self, id: MemberId) -> Availability {
        let (connection, connections) = (self.connection(id), self.runtime.connections());
        let step = if let Sight::Call(step) = self.sight { step } else { Step::Fetch };
        if connections.would_queue(connection.key, step) {
            Availability::Busy
        } else if connections.own(connection.key).is_some() {
            Availability::Own
        } else if self.pool.status(connection).owes_reply {
            Availability::Unread
        } else {
            Availability::Free
        }
    }
}

impl State {
    /// Hands each changed session whose keeper has ended to a task that it left running.
    pub(super) fn bequeath(&mut self, runtime: &Runtime) {
        let me = runtime.current_id();
        // It may end before its own children do.
        for heirs in self.heirs.iter_mut().filter(|it| !it.ancestors.contains(&me)) {
            heirs.ancestors.extend(task::descends_from(runtime, &heirs.ancestors).then_some(me));
        }
        let has_ended =
            |member: &Member| Some((member.id, member.keeper.filter(|&it| !task::is_unfinished(runtime, it))?));
        let orphans: Vec<_> = self.roster.members().iter().filter(|it| it.is_changed).filter_map(has_ended).collect();
        for (of, keeper) in orphans {
            let earlier = self.heirs.extract_if(.., |heirs| heirs.of == of).next();
            let ancestors = [earlier.map(|it| it.ancestors).unwrap_or_default(), vec![keeper]].concat();
            if let Some(heir) = task::any_spawned_by(runtime, &ancestors) {
                self.roster.bequeath(of, heir);
                self.heirs.push(Heirs { of, ancestors });
            }
        }
    }
}
