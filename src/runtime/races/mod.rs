//! `fiber_scheduler.races`: finds variables that one task changes while another, which relies on them, waits.
//!
//! `zend::access` reports each access. It joins its variable's `history`, `rules` says whether it completes a race,
//! and `report` puts that in words. Nothing here holds a PHP value, apart from the names of files.

mod companions;
mod flow;
mod history;
mod report;
mod rules;

use std::{
    cell::RefCell,
    ffi::CStr,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use rustc_hash::{FxHashMap, FxHashSet};

use self::{
    companions::{Assignment, Companions},
    flow::{Actor, Files, Flow, Tick},
    history::{Deed, Event, History},
    report::Race,
    rules::Conflict,
};
use super::{Runtime, State};
use crate::{
    sched::TaskId,
    zend::{
        Array, Result,
        access::{self, Access, Action, Content, Frame, Identity, Observer},
        class::Entry,
        error,
        intercept::Table,
        request,
    },
};

pub const SETTING: &CStr = c"fiber_scheduler.races";
pub const IGNORE_SETTING: &CStr = c"fiber_scheduler.races_ignore";

/// Our own PHP code is written for tasks, and shares these parts of Guzzle on purpose.
const OUR_OWN: [&str; 3] = [r"Scheduler\*", r"GuzzleHttp\Handler\CurlMultiHandler::*", r"GuzzleHttp\Promise\*"];

static IS_ON: AtomicBool = AtomicBool::new(false);

crate::php_thread_local! {
    static FINDER: Option<&'static RefCell<Finder>> = None;
}
crate::php_thread_local! {
    static INNERMOST_CALL: usize = 0;
}
thread_local! {
    /// What `FINDER` is from a request's first spawn to its end.
    static THREADS_FINDER: &'static RefCell<Finder> = Box::leak(Box::default());
    /// What the request has added to the setting's list.
    static IGNORED: RefCell<Vec<String>> = RefCell::default();
}

/// The histories of one object's variables, by their numbers.
type Object = FxHashMap<u64, Box<History>>;

/// A tentative race, which stands if the call that made its read ends or waits without writing the variable.
struct Suspect {
    variable: Identity,
    depth: u32,
    race: Race,
}

#[derive(Default)]
struct Finder {
    tick: Tick,
    files: Files,
    running: Box<Flow>,
    parked: FxHashMap<TaskId, Box<Flow>>,
    /// By handle.
    objects: Vec<Option<Object>>,
    /// Static properties, static variables and globals.
    lasting: Object,
    suspects: Vec<Suspect>,
    companions: Companions,
    races: Vec<Race>,
    names: FxHashSet<String>,
    fetched: usize,
}

/// Call when the module starts.
pub fn start() {
    if request::bool_setting(SETTING) {
        IS_ON.store(true, Relaxed);
        access::prepare();
    }
}

pub fn install(table: &Table) {
    if is_on() {
        access::install::<Finder>(table);
    }
}

#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Does nothing while the finder is not watching.
#[inline(always)]
fn with_finder<T>(body: impl FnOnce(&mut Finder) -> T) -> Option<T> {
    let mut finder = FINDER.get()?.borrow_mut();
    let output = body(&mut finder);
    INNERMOST_CALL.set(finder.running.innermost());
    Some(output)
}

/// Call before a request's first spawn.
pub(super) fn begin_watching(state: &State, driver: TaskId) {
    if is_on() && FINDER.get().is_none() {
        FINDER.set(Some(THREADS_FINDER.with(|&finder| finder)));
        with_finder(|finder| *finder.running = Flow::new(Actor::new(0, state.core.payload(driver).name(), 0, None)));
    }
}

/// Call while `from` is still on the stack.
pub(super) fn switch(state: &State, from: TaskId, to: TaskId) {
    with_finder(|finder| {
        if from == to {
            return;
        }
        finder.confirm_suspects(0);
        let next = finder.parked.remove(&to).unwrap_or_else(|| {
            let task = state.core.payload(to);
            let spawner = if task.spawner == from { Some(&finder.running) } else { finder.parked.get(&task.spawner) };
            Box::new(Flow::new(Actor::new(task.serial, task.name(), finder.tick, spawner.map(|flow| &*flow.actor))))
        });
        let mut flow = std::mem::replace(&mut finder.running, next);
        if state.core.state(from).is_some() {
            flow.begin_wait(finder.tick, &mut finder.files);
            finder.parked.insert(from, flow);
        } else {
            flow.actor.has_ended.set(true);
        }
    });
}

/// The running task has taken a lock or a permit, or has given it back. Any number that is its own names the lock.
#[inline]
pub(super) fn note_lock(lock: usize, is_held: bool) {
    #[cold]
    fn note(lock: usize, is_held: bool) {
        with_finder(|finder| if is_held { finder.running.acquire(lock) } else { finder.running.release(lock) });
    }
    if is_on() {
        note(lock, is_held);
    }
}

/// Runs `body`, for which the running task has a lock.
#[inline]
pub(super) fn holding<T>(lock: usize, body: impl FnOnce() -> T) -> T {
    note_lock(lock, true);
    let output = body();
    note_lock(lock, false);
    output
}

/// All that the request has found so far.
pub fn fetch() -> Result<Array> {
    if !is_on() {
        return Err(error::raise(
            Entry::logic_exception(),
            "The race finder is off. Start PHP with fiber_scheduler.races=1",
        ));
    }
    let races = with_finder(|finder| {
        finder.confirm_suspects(0);
        finder.fetched = finder.races.len();
        finder.races.clone()
    });
    Ok(unless_ignored(races.unwrap_or_default()).map(|race| race.to_value()).collect())
}

fn unless_ignored(races: Vec<Race>) -> impl Iterator<Item = Race> {
    let mut ignored = IGNORED.with_borrow(Vec::clone);
    ignored.extend(OUR_OWN.map(String::from));
    ignored.extend(request::text_setting(IGNORE_SETTING).split(',').map(String::from));
    races.into_iter().filter(move |race| !ignored.iter().any(|pattern| race.is_named(pattern)))
}

pub fn ignore(pattern: &str) {
    IGNORED.with_borrow_mut(|ignored| {
        if is_on() && !ignored.iter().any(|known| known == pattern) {
            ignored.push(pattern.into());
        }
    });
}

/// Logs the races that nobody has fetched, and forgets the request.
pub fn end_request() {
    let Some(finder) = FINDER.take() else { return };
    INNERMOST_CALL.set(0);
    access::end_request();
    let mut finder = finder.take();
    finder.confirm_suspects(0);
    let unfetched = unless_ignored(finder.races.split_off(finder.fetched));
    unfetched.filter(Race::is_of_this_process).for_each(|race| error::log(&race.to_string()));
}

pub fn free() {
    if is_on() {
        IGNORED.take();
        access::free();
    }
}

impl Finder {
    /// Returns false for an object that is not known yet.
    #[inline(always)]
    fn record(&mut self, access: &Access, variable: Identity) -> bool {
        let histories = match variable.object.map(|handle| self.objects.get_mut(handle as usize)) {
            None => &mut self.lasting,
            Some(Some(Some(object))) => object,
            Some(_) => return false,
        };
        self.tick += 1;
        let flow = &mut *self.running;
        let line = flow.enter(access.frame, self.tick, &mut self.files);
        let (task, depth, hold) = (flow.actor.clone(), flow.depth(), flow.hold());
        let mut now = Event { task, tick: self.tick, line, depth, hold, deed: Deed::Read };
        let conflict = histories.entry(variable.number).or_default().record(access, &mut now, flow);
        if !self.suspects.is_empty() && !now.deed.is_read() {
            self.suspects.retain(|suspect| suspect.variable != variable);
        }
        conflict.inspect(|conflict| self.report(access, conflict, &now));
        if access.path.is_empty() && (matches!(access.action, Action::Assign(_)) || !self.companions.is_empty()) {
            self.look_for_companions(access, now);
        }
        true
    }

    #[inline(never)]
    fn look_for_companions(&mut self, access: &Access, now: Event) {
        let isolation = Runtime::existing().map(|runtime| &runtime.isolation).filter(|it| it.is_in_use());
        let Some((isolation, owner)) = isolation.zip(access.variable.owner()) else { return };
        let variable = access.variable.identity();
        if let Action::Assign(value) = access.action
            && now.task.serial != 0
        {
            let is_isolated = isolation.has(access.variable);
            // That is a cache or a service, made at first use.
            if !is_isolated && now.deed == Deed::Fill && !value.is_some_and(Content::is_scalar) {
                return self.companions.forget(variable);
            }
            self.companions.note(self.running.call_began(), Assignment { variable, owner, is_isolated, event: now });
        } else if !now.deed.is_read() {
            self.companions.forget(variable);
        } else if let Some(pair) = self.companions.take_half_seen(variable, &now)
            && !isolation.has(access.variable)
        {
            self.add(Race::half_isolated(report::name_and_fix(access.variable), &pair, &now, &self.files));
        }
    }

    #[cold]
    fn report(&mut self, access: &Access, conflict: &Conflict, now: &Event) {
        let variable = access.variable.identity();
        let is_suspected = conflict.is_tentative && self.suspects.iter().any(|suspect| suspect.variable == variable);
        if is_suspected || Runtime::existing().is_some_and(|runtime| runtime.isolation.has(access.variable)) {
            return;
        }
        let words = report::name_and_fix(access.variable);
        if !self.names.contains(&words.0) {
            let race = Race::new(words, conflict, now, &self.running, &self.files);
            if conflict.is_tentative {
                self.suspects.push(Suspect { variable, depth: now.depth, race })
            } else {
                self.add(race)
            }
        }
    }

    fn add(&mut self, race: Race) {
        if self.names.insert(race.name.clone()) {
            self.races.push(race);
        }
    }

    /// Of the calls from this depth on.
    #[inline]
    fn confirm_suspects(&mut self, depth: u32) {
        while let Some(first) = self.suspects.iter().position(|suspect| suspect.depth >= depth) {
            let suspect = self.suspects.remove(first);
            self.add(suspect.race);
        }
    }
}

impl Observer for Finder {
    #[inline(always)]
    fn is_watching() -> bool {
        FINDER.get().is_some()
    }

    #[inline]
    fn access(access: &Access) {
        // No other task has the object yet.
        if access.frame.constructs(access.variable) {
            return;
        }
        let variable = access.variable.identity();
        if with_finder(|finder| finder.record(access, variable)) == Some(false)
            && access::watch_lifetime::<Self>(access.variable)
        {
            with_finder(|finder| {
                let handle = variable.object.unwrap_or_default() as usize;
                finder.objects.resize_with(finder.objects.len().max(handle + 1), || None);
                finder.objects[handle] = Some(Object::default());
            });
            Self::access(access);
        }
    }

    #[inline(always)]
    fn leave(frame: Frame) {
        if frame.identity()[0] == INNERMOST_CALL.get() {
            with_finder(|finder| {
                finder.confirm_suspects(finder.running.depth());
                finder.running.leave();
            });
        }
    }

    fn catch(frame: Frame) {
        with_finder(|finder| {
            finder.tick += 1;
            finder.running.enter(frame, finder.tick, &mut finder.files);
            finder.confirm_suspects(finder.running.depth() + 1);
        });
    }

    fn object_freed(handle: u32) {
        with_finder(|finder| {
            finder.objects.get_mut(handle as usize).map(Option::take);
            finder.companions.forget_object(handle);
        });
    }
}
