//! What tasks have done to one variable. Each element of an array has a history of its own.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{
    flow::{Actor, Flow, Hold, Line, Tick},
    rules::{Conflict, Present},
};
use crate::zend::access::{Access, Action, Content, Fingerprint};

/// Beyond this many keys in use by live tasks, an array's history starts again.
const MOST_KEYS: usize = 4096;
const MOST_INCIDENTS: usize = 16;
const MOST_FREED: usize = 8;

/// An [`Action`], judged by what it found.
#[derive(Clone, Copy, PartialEq)]
pub enum Deed {
    Read,
    /// A read that found nothing there.
    Miss,
    /// An assignment that adds a key or follows a miss, as a cache's does.
    Fill,
    Assign,
    Unset,
    Increase,
    Decrease,
    Push,
    Pop,
    Update,
}

impl Deed {
    pub fn is_read(self) -> bool {
        matches!(self, Self::Read | Self::Miss)
    }
}

/// One access.
#[derive(Clone)]
pub struct Event {
    pub task: Rc<Actor>,
    pub tick: Tick,
    pub line: Line,
    /// Of the call that made it.
    pub depth: u32,
    pub hold: Hold,
    pub deed: Deed,
}

impl Event {
    #[inline]
    pub fn is_by(&self, task: &Rc<Actor>) -> bool {
        Rc::ptr_eq(&self.task, task)
    }

    /// A child is meant to see what was set before it began.
    #[inline]
    pub fn inherits(&self, write: &Self) -> bool {
        self.task.descends_from(&write.task) && self.task.started >= write.tick
    }

    fn is_live(&self) -> bool {
        !self.task.has_ended.get()
    }
}

/// What one task has done.
pub struct Visit {
    pub last: Event,
    /// The value after that, which is mostly taken only when another task comes.
    pub left: Option<Fingerprint>,
    /// Its latest write, unless it has undone them all.
    pub change: Option<Event>,
    /// The value before the first of those, if that was an assignment.
    pub original: Option<Fingerprint>,
    /// Another task's read since the change.
    pub reader: Option<Box<Event>>,
    /// How many more times it has pushed or increased than the opposite.
    pub balance: i32,
    pub burial: Option<Box<Conflict>>,
    /// Whether it has found nothing there, and not written since.
    has_missed: bool,
}

/// For each of a few tasks, a write to an element, and another task's access to that element.
#[derive(Default)]
pub struct Incidents(Vec<(Event, Event)>);

impl Incidents {
    fn add(&mut self, write: &Event, other: &Event) {
        self.0.retain(|(earlier, _)| earlier.is_live() && !earlier.is_by(&write.task));
        if self.0.len() < MOST_INCIDENTS {
            self.0.push((write.clone(), other.clone()));
        }
    }

    pub fn of(&self, task: &Rc<Actor>) -> Option<&(Event, Event)> {
        self.0.iter().find(|(write, _)| write.is_by(task))
    }

    fn forget(&mut self, task: &Rc<Actor>) {
        self.0.retain(|(write, _)| !write.is_by(task));
    }
}

#[derive(Default)]
pub struct Elements {
    by_key: FxHashMap<u64, Box<History>>,
    size_after_sweep: usize,
    /// The latest write at any depth, and the latest that was no fill.
    pub write: Option<Event>,
    pub change: Option<Event>,
    pub overwritten: Incidents,
    pub read: Incidents,
}

/// The visits of live tasks before the latest, by their serial numbers.
#[derive(Default)]
struct Earlier(FxHashMap<u64, Visit>, usize);

#[derive(Default)]
pub struct History {
    latest: Option<Visit>,
    earlier: Option<Box<Earlier>>,
    /// The latest write to it as a whole.
    pub write: Option<Event>,
    pub elements: Option<Box<Elements>>,
    /// The latest objects that ended by being replaced here. The next of their class often has the same handle.
    freed: Vec<(Fingerprint, Tick)>,
}

/// What has been done to the arrays around an element, as wholes.
#[derive(Default)]
pub struct Surroundings {
    /// The latest write that may have replaced the element.
    pub write: Option<Event>,
    /// The running task's assignment, if the array is no longer as it left it.
    pub disturbed: Option<Event>,
    /// Another task's read.
    pub reader: Option<Event>,
}

impl Elements {
    #[inline]
    fn of(&mut self, key: u64) -> &mut History {
        if self.by_key.len() > 2 * self.size_after_sweep + 64 {
            self.by_key.retain(|_, history| history.is_live());
            if self.by_key.len() > MOST_KEYS {
                self.by_key.clear();
            }
            self.size_after_sweep = self.by_key.len();
        }
        self.by_key.entry(key).or_default()
    }
}

impl History {
    /// Adds the access, and says whether it completes a race. `now` gets its deed.
    #[inline]
    pub fn record(&mut self, access: &Access, now: &mut Event, flow: &Flow) -> Option<Conflict> {
        if access.path.is_empty() {
            self.record_here(access, now, flow, &Surroundings::default()).0
        } else {
            self.record_within(0, access, now, flow, &mut Surroundings::default()).0
        }
    }

    /// Also gives the other task's write that the access has read or overwritten.
    fn record_within(
        &mut self,
        depth: usize,
        access: &Access,
        now: &mut Event,
        flow: &Flow,
        around: &mut Surroundings,
    ) -> (Option<Conflict>, Option<Event>) {
        let Some((key, _)) = access.path.get(depth) else { return self.record_here(access, now, flow, around) };
        let content = depth.checked_sub(1).map_or(access.content, |outer| access.path[outer].1);
        self.describe_to(around, content, access.action, now);
        let elements = self.elements.get_or_insert_default();
        let (conflict, met) = elements.of(key.digest()).record_within(depth + 1, access, now, flow, around);
        if now.deed.is_read() {
            met.as_ref().inspect(|write| elements.read.add(write, now));
        } else {
            met.as_ref().inspect(|write| elements.overwritten.add(write, now));
            elements.write = Some(now.clone());
            if !matches!(now.deed, Deed::Fill | Deed::Push) {
                elements.change = Some(now.clone());
            }
        }
        (conflict, met)
    }

    #[inline]
    fn describe_to(&mut self, around: &mut Surroundings, content: Content, action: Action, now: &Event) {
        let is_newer =
            |write: &&Event| write.deed != Deed::Push && around.write.as_ref().is_none_or(|it| it.tick < write.tick);
        if let Some(write) = self.write.as_ref().filter(is_newer) {
            around.write = Some(write.clone());
        }
        let Some(latest) = &mut self.latest else { return };
        if !latest.last.is_by(&now.task) && !action.is_read() {
            latest.left.get_or_insert_with(|| content.fingerprint());
            if latest.last.deed == Deed::Read {
                around.reader = Some(latest.last.clone());
            }
        }
        if let Some(Visit { change: Some(change), left: Some(left), .. }) = self.visit_of(&now.task)
            && change.deed == Deed::Assign
            && !left.is_same(content.fingerprint())
        {
            around.disturbed = Some(change.clone());
        }
    }

    pub fn was_freed_since(&self, value: Fingerprint, tick: Tick) -> bool {
        self.freed.iter().any(|&(freed, when)| when > tick && freed.is_same(value))
    }

    fn note_freed(&mut self, value: Fingerprint, tick: Tick) {
        self.freed.retain(|(freed, _)| !freed.is_same(value));
        self.freed.truncate(MOST_FREED - 1);
        self.freed.insert(0, (value, tick));
    }

    fn visit_of(&self, task: &Rc<Actor>) -> Option<&Visit> {
        self.latest.as_ref().filter(|it| it.last.is_by(task)).or_else(|| self.earlier.as_ref()?.0.get(&task.serial))
    }

    fn is_live(&self) -> bool {
        self.latest.as_ref().is_some_and(|visit| visit.last.is_live())
            || self.earlier.as_ref().is_some_and(|earlier| earlier.0.values().any(|visit| visit.last.is_live()))
            || self.elements.as_ref().is_some_and(|elements| elements.by_key.values().any(|history| history.is_live()))
    }

    /// Puts the latest visit aside for the running task's own.
    #[inline(never)]
    fn change_hands(&mut self, task: &Rc<Actor>, content: Content) {
        let Some(mut other) = self.latest.take() else { return };
        self.latest = self.earlier.as_mut().and_then(|earlier| earlier.0.remove(&task.serial));
        if let Some(own) = self.latest.as_mut().filter(|own| own.change.is_some() && other.last.deed.is_read()) {
            own.reader = Some(Box::new(other.last.clone()));
        }
        if other.last.is_live() {
            other.left.get_or_insert_with(|| content.fingerprint());
            let Earlier(visits, size_after_sweep) = &mut **self.earlier.get_or_insert_default();
            if visits.len() > 2 * *size_after_sweep + 8 {
                visits.retain(|_, visit| visit.last.is_live());
                *size_after_sweep = visits.len();
            }
            visits.insert(other.last.task.serial, other);
        }
    }

    #[inline(always)]
    fn record_here(
        &mut self,
        access: &Access,
        now: &mut Event,
        flow: &Flow,
        around: &Surroundings,
    ) -> (Option<Conflict>, Option<Event>) {
        let content = access.target();
        if self.latest.as_ref().is_some_and(|visit| !visit.last.is_by(&now.task)) {
            self.change_hands(&now.task, content);
        }
        self.latest.take_if(|visit| flow.has_released(visit.last.hold));
        now.deed = deed_of(access, self.latest.as_ref());
        let is_foreign = |event: &Option<Event>| event.as_ref().is_some_and(|event| !event.is_by(&now.task));
        let is_contended = is_foreign(&self.write)
            || is_foreign(&around.write)
            || around.reader.is_some()
            || self.elements.is_some()
            || self.latest.as_ref().is_some_and(|visit| visit.reader.is_some());
        let (mut conflict, mut met) = (None, None);
        if is_contended {
            let present = Present { access, now, flow, history: self, visit: self.latest.as_ref(), around };
            (conflict, met) = (present.conflict(), present.foreign_assignment());
            if let Some((burial, visit)) = present.burial().zip(self.latest.as_mut()) {
                visit.burial = Some(Box::new(burial));
            }
        }
        if self.earlier.is_some()
            && matches!(access.action, Action::Assign(_) | Action::Unset)
            && content.is_only_holder()
        {
            self.note_freed(content.fingerprint(), now.tick);
        }
        let burial = self.remember(access, now);
        (conflict.or(burial.map(|burial| *burial)), met)
    }

    /// Gives the burial that the access brings to light.
    #[inline(always)]
    fn remember(&mut self, access: &Access, now: &Event) -> Option<Box<Conflict>> {
        let visit = match &mut self.latest {
            Some(visit) => {
                let last = &mut visit.last;
                (last.tick, last.line, last.depth, last.hold, last.deed) =
                    (now.tick, now.line, now.depth, now.hold, now.deed);
                visit
            }
            none => none.insert(Visit {
                last: now.clone(),
                left: None,
                change: None,
                original: None,
                reader: None,
                balance: 0,
                burial: None,
                has_missed: false,
            }),
        };
        // An element can be replaced with its array, and so with no visit here at which to look.
        let after = match access.action {
            _ if access.path.is_empty() => None,
            Action::Assign(value) => value,
            action => Some(access.target()).filter(|_| action.is_read()),
        };
        visit.left = after.filter(|it| !it.is_array()).map(Content::fingerprint);
        if let Some(elements) = &mut self.elements {
            elements.overwritten.forget(&now.task);
            if !now.deed.is_read() {
                elements.read.forget(&now.task);
            }
        }
        visit.has_missed = now.deed == Deed::Miss || visit.has_missed && now.deed == Deed::Read;
        if now.deed.is_read() {
            return None;
        }
        visit.note_write(access, now);
        self.write = Some(now.clone());
        let burial = visit.burial.take_if(|burial| burial.first.deed != now.deed);
        burial.filter(|_| matches!(now.deed, Deed::Pop | Deed::Decrease))
    }
}

impl Visit {
    fn note_write(&mut self, access: &Access, now: &Event) {
        let is_undone = match now.deed {
            Deed::Increase | Deed::Push => {
                self.balance = self.balance.saturating_add(1);
                self.balance == 0
            }
            Deed::Decrease | Deed::Pop => {
                self.balance = self.balance.saturating_sub(1);
                self.balance == 0
            }
            Deed::Assign | Deed::Fill if self.change.is_none() => {
                self.original = Some(access.target().fingerprint());
                false
            }
            Deed::Unset => self.change.as_ref().is_some_and(|change| change.deed == Deed::Fill),
            _ => self.is_restored_by(access.action),
        };
        self.reader = None;
        self.change = (!is_undone).then(|| now.clone());
        self.original.take_if(|_| is_undone);
    }

    pub fn is_restored_by(&self, action: Action) -> bool {
        matches!((action, self.original), (Action::Assign(Some(value)), Some(original)) if value.fingerprint().is_same(original))
    }
}

#[inline(always)]
fn deed_of(access: &Access, visit: Option<&Visit>) -> Deed {
    let content = access.target();
    match access.action {
        Action::Read | Action::Peek if content.is_blank() => Deed::Miss,
        Action::Read | Action::Peek | Action::ReadNumber => Deed::Read,
        Action::Assign(value) => {
            let is_made_twice = || {
                value.is_some_and(|value| {
                    let (new, old) = (value.fingerprint(), content.fingerprint());
                    new.is_same(old) || new.is_alike(old) && !value.has_connection()
                })
            };
            let is_fill = match visit {
                Some(visit) if visit.has_missed => content.is_blank() || is_made_twice(),
                Some(visit) if visit.last.deed == Deed::Read => false,
                _ => content.is_absent() && !access.path.is_empty(),
            };
            if is_fill { Deed::Fill } else { Deed::Assign }
        }
        Action::Unset => Deed::Unset,
        Action::Increase => Deed::Increase,
        Action::Decrease => Deed::Decrease,
        Action::Push => Deed::Push,
        Action::Pop => Deed::Pop,
        Action::Update => Deed::Update,
    }
}
