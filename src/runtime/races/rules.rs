//! Whether an access completes a race. `docs/races.md` gives the same rules for users.

use super::{
    flow::Flow,
    history::{Deed, Event, History, Surroundings, Visit},
};
use crate::zend::access::{Access, Action};

/// The two accesses that came before the present one.
pub struct Conflict {
    /// The running task's.
    pub first: Event,
    pub other: Event,
    /// It is no race if the present read turns out to begin an update in one step, as in `$a = $a + 1`.
    pub is_tentative: bool,
}

impl Conflict {
    fn new(first: &Event, other: &Event) -> Self {
        Self { first: first.clone(), other: other.clone(), is_tentative: false }
    }

    fn tentative(first: &Event, other: &Event) -> Self {
        Self { is_tentative: true, ..Self::new(first, other) }
    }
}

/// An access that is about to be made, and what went before.
pub struct Present<'a, 'b> {
    pub access: &'a Access<'b>,
    pub now: &'a Event,
    pub flow: &'a Flow,
    pub history: &'a History,
    /// The running task's.
    pub visit: Option<&'a Visit>,
    pub around: &'a Surroundings,
}

impl Present<'_, '_> {
    #[inline(never)]
    pub fn conflict(&self) -> Option<Conflict> {
        self.meets_write().or_else(|| self.was_seen_meanwhile()).or_else(|| self.concerns_elements())
    }

    /// The assignment of another live task that this access reads, or replaces with a different value.
    pub fn foreign_assignment(&self) -> Option<Event> {
        let write = self.latest_write().filter(|it| !it.is_by(&self.now.task) && !it.task.has_ended.get())?;
        let is_met = match (write.deed, self.now.deed, self.access.action) {
            (Deed::Assign, Deed::Read, _) => self.is_unintended_reader(write, self.now),
            (Deed::Assign | Deed::Fill, Deed::Assign, Action::Assign(Some(value))) => {
                !value.fingerprint().is_same(self.access.target().fingerprint())
            }
            _ => false,
        };
        is_met.then(|| write.clone())
    }

    fn latest_write(&self) -> Option<&Event> {
        self.history.write.iter().chain(&self.around.write).max_by_key(|write| write.tick)
    }

    /// What a child has done by its end is there as in serial code.
    fn is_intruder(&self, write: &Event) -> bool {
        let is_childs = write.task.has_ended.get() && write.task.descends_from(&self.now.task);
        !is_childs && !write.is_by(&self.now.task)
    }

    fn is_unintended_reader(&self, write: &Event, read: &Event) -> bool {
        read.tick > write.tick && !read.inherits(write)
    }

    fn is_spanned(&self, first: &Event) -> bool {
        self.flow.has_call_spanning(first.tick, first.depth, self.access.variable)
    }

    /// Another task has written since this one's last access.
    fn meets_write(&self) -> Option<Conflict> {
        let action = self.access.action;
        let elements = self.history.elements.as_deref();
        // To assign a whole array loses even what was only added to it.
        let within =
            elements.and_then(|it| if matches!(action, Action::Assign(_)) { &it.write } else { &it.change }.as_ref());
        let other =
            self.latest_write().into_iter().chain(within).max_by_key(|it| it.tick).filter(|it| self.is_intruder(it))?;
        let is = |event: Option<&Event>| event.is_some_and(|event| event.tick == other.tick);

        let whole =
            self.around.disturbed.as_ref().filter(|whole| self.visit.is_none_or(|it| it.last.tick < whole.tick));
        let first = whole.or(self.visit.map(|visit| &visit.last)).filter(|first| first.tick < other.tick)?;
        let visit = self.visit.filter(|_| whole.is_none());
        let value = self.access.target().fingerprint();
        let is_as_left = visit.and_then(|it| it.left).is_some_and(|left| left.is_same(value));
        if is_as_left && !(value.is_partial && is(within)) && !self.history.was_freed_since(value, first.tick) {
            return None;
        }

        let is_filled =
            other.deed == Deed::Fill && !is(within) || first.deed == Deed::Miss && is(self.around.write.as_ref());
        let is_race = match (other.deed, self.now.deed) {
            // Both found it missing, and they disagree on what belongs there.
            (_, Deed::Assign) if is_filled => first.deed == Deed::Miss && self.is_spanned(first),
            _ if is_filled => false,
            (_, Deed::Push) => first.deed.is_read() && self.is_spanned(first),
            // What is on top is not what this task put there.
            (Deed::Push | Deed::Pop, _)
                if matches!(action, Action::Pop | Action::Peek) && visit.is_some_and(|it| it.balance > 0) =>
            {
                true
            }
            _ => self.is_spanned(first),
        };
        if is_race {
            return Some(Conflict::new(first, other));
        }
        // A setter and a getter, with no code of the owner's in between.
        let set = whole
            .or(visit.and_then(|it| it.change.as_ref()))
            .filter(|it| matches!(it.deed, Deed::Assign | Deed::Fill))?;
        let is_replaced = matches!(other.deed, Deed::Assign | Deed::Unset) && !is_filled;
        (is_replaced && self.now.deed.is_read()).then(|| Conflict::tentative(set, other))
    }

    /// Another task has added on top of what this one added. That is a race only if this one takes something back.
    pub fn burial(&self) -> Option<Conflict> {
        let own = self.visit.filter(|visit| visit.balance > 0 && visit.burial.is_none())?.change.as_ref()?;
        let other = self.history.write.as_ref().filter(|it| it.tick > own.tick && self.is_intruder(it))?;
        (own.deed == other.deed && matches!(own.deed, Deed::Push | Deed::Increase)).then(|| Conflict::new(own, other))
    }

    /// Another task has read a value that this one set only for a while.
    fn was_seen_meanwhile(&self) -> Option<Conflict> {
        let visit = self.visit.filter(|_| !self.now.deed.is_read())?;
        let change =
            visit.change.as_ref().filter(|it| self.latest_write().is_some_and(|latest| latest.tick == it.tick))?;
        let mut readers = visit.reader.as_deref().into_iter().chain(&self.around.reader);
        let reader = readers.find(|read| self.is_unintended_reader(change, read))?;
        let is_race = match (change.deed, self.access.action) {
            (Deed::Increase, Action::Decrease) | (Deed::Decrease, Action::Increase) | (Deed::Push, Action::Pop) => true,
            (Deed::Fill, Action::Unset) => true,
            (Deed::Assign, Action::Unset) => self.is_spanned(change),
            (Deed::Assign | Deed::Fill, action @ Action::Assign(value)) => {
                let seen = self.access.target().fingerprint();
                let differs = |other: Option<_>| other.is_none_or(|other| !seen.is_same(other));
                differs(visit.original)
                    && differs(value.map(|value| value.fingerprint()))
                    && (visit.is_restored_by(action) || change.deed == Deed::Assign && self.is_spanned(change))
            }
            _ => false,
        };
        is_race.then(|| Conflict::new(change, reader))
    }

    /// This task wrote an element, and now reads or replaces the whole array.
    fn concerns_elements(&self) -> Option<Conflict> {
        let elements = self.history.elements.as_deref()?;
        let incidents = match self.access.action {
            Action::Read => &elements.overwritten,
            Action::Unset => &elements.read,
            Action::Assign(Some(value))
                if value.is_blank() || self.visit.is_some_and(|it| it.is_restored_by(self.access.action)) =>
            {
                &elements.read
            }
            _ => return None,
        };
        let (own, other) = incidents.of(&self.now.task).filter(|(own, _)| !self.flow.has_released(own.hold))?;
        if other.deed.is_read() {
            Some(Conflict::new(own, other))
        } else {
            self.is_intruder(other).then(|| Conflict::tentative(own, other))
        }
    }
}
