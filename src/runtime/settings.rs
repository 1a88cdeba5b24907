//! Makes PHP's own settings follow the task.
//!
//! Each setting has a *shared* value, which code outside tasks sees and sets. A task that sets one gets a value of its
//! own, and its children a copy. While no task has any, a switch pays for one test.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    rc::Rc,
};

use rustc_hash::FxHashMap;

use super::{Runtime, errors, handle::Outcome, inheritance::Kinship};
use crate::{
    sched::TaskId,
    zend::{
        Call, Result,
        engine_state::settings::{
            self, Choice, Setting,
            setters::{self, Setter},
        },
        error,
        frames::RunningFile,
        intercept::{Around, Interceptor, Original, Table},
        unwind,
    },
};

crate::php_thread_local! {
    static IS_IN_USE: bool = false;
}

/// What a task sees in place of the shared values.
#[derive(Default)]
struct Own {
    values: Rc<BTreeMap<Setting, Choice>>,
    /// Those that it set itself.
    changes: BTreeMap<Setting, Change>,
    /// The task in whose group it runs.
    parent: Option<TaskId>,
}

struct Change {
    before: Choice,
    /// The included files that have changed it and were running when last seen, outermost first, and what each found.
    files: Vec<(RunningFile, Choice)>,
}

/// A setting that the task which ran last has a value for.
struct Displaced {
    shared: Choice,
    in_force: Choice,
}

#[derive(Default)]
pub(super) struct Settings {
    tasks: FxHashMap<TaskId, Own>,
    displaced: BTreeMap<Setting, Displaced>,
    /// Whose values are in force.
    holder: TaskId,
    /// They are taken out of the runtime, and our own calls of PHP's setters must go straight through.
    is_lent: bool,
}

impl Settings {
    fn set(&mut self, task: TaskId, setting: Setting, before: Choice, value: Choice, file: Option<RunningFile>) {
        let own = self.tasks.entry(task).or_default();
        Rc::make_mut(&mut own.values).insert(setting, value);
        let change = own.changes.entry(setting).or_insert_with(|| Change { before: before.clone(), files: Vec::new() });
        if let Some(file) = file.filter(|&file| change.files.last().is_none_or(|(last, _)| *last != file)) {
            change.files.push((file, before));
        }
    }

    /// Makes one of the holder's values the shared one.
    fn share(&mut self, setting: Setting) {
        if let Some(displaced) = self.displaced.get_mut(&setting) {
            displaced.shared = displaced.in_force.clone();
        }
        if let Some(own) = self.tasks.get_mut(&self.holder) {
            Rc::make_mut(&mut own.values).remove(&setting);
            own.changes.remove(&setting);
        }
    }

    /// Shares what the holder's included files have left set, now that they have ended.
    fn notice_ended_files(&mut self, is_running: impl Fn(RunningFile) -> bool) {
        let Some(own) = self.tasks.get_mut(&self.holder) else { return };
        let mut left = Vec::new();
        for (&setting, change) in &mut own.changes {
            let Some(first_ended) = change.files.iter().position(|&(file, _)| !is_running(file)) else { continue };
            if !setting.is_restored(&change.files[first_ended].1, &own.values[&setting]) {
                left.push(setting);
            }
            change.files.truncate(first_ended);
        }
        left.into_iter().for_each(|setting| self.share(setting));
    }

    /// Hands on what the holder has left set. A parent with a value of its own may yet restore it, so it gets that.
    fn hand_on(&mut self) {
        let Some(own) = self.tasks.get_mut(&self.holder) else { return };
        let (changes, values, parent) = (std::mem::take(&mut own.changes), own.values.clone(), own.parent);
        for (setting, change) in changes {
            if setting.is_error_level() || setting.is_restored(&change.before, &values[&setting]) {
                continue;
            }
            match parent.and_then(|parent| Some((parent, self.tasks.get(&parent)?.values.get(&setting)?.clone()))) {
                Some((parent, before)) => self.set(parent, setting, before, values[&setting].clone(), None),
                None => self.share(setting),
            }
        }
    }

    /// Puts a task's values in force, and the shared ones for the rest.
    fn show(&mut self, task: TaskId) {
        self.holder = task;
        let values = self.tasks.get(&task).map(|own| &*own.values);
        // All are read before any is written, since writing one can change another.
        for &setting in values.into_iter().flat_map(BTreeMap::keys) {
            if let Entry::Vacant(vacant) = self.displaced.entry(setting) {
                let shared = setting.read();
                vacant.insert(Displaced { in_force: shared.clone(), shared });
            }
        }
        self.displaced.retain(|setting, Displaced { shared, in_force }| {
            let own = values.and_then(|values| values.get(setting));
            let wanted = own.unwrap_or(shared);
            if !wanted.is_identical(in_force) {
                if !setting.write(wanted) {
                    error::log(&format!("cannot switch {} with the task, which gets another's", setting.describe()));
                }
                *in_force = wanted.clone();
            }
            own.is_some()
        });
    }
}

/// Reading and writing settings allocates, which must not happen during a borrow.
fn with_settings<T>(runtime: &Runtime, body: impl FnOnce(&mut Settings) -> T) -> T {
    let placeholder = Settings { is_lent: true, ..Settings::default() };
    let mut settings = std::mem::replace(&mut runtime.state().settings, placeholder);
    let output = body(&mut settings);
    IS_IN_USE.set(!settings.tasks.is_empty() || !settings.displaced.is_empty());
    runtime.state().settings = settings;
    output
}

#[inline(always)]
pub(super) fn is_in_use() -> bool {
    IS_IN_USE.get()
}

/// Gives a new task a copy of the running code's values.
#[cold]
pub(super) fn pass_on(runtime: &Runtime, child: TaskId, kinship: Kinship) {
    let (tasks, spawner) = (&mut runtime.state().settings.tasks, runtime.current_id());
    let values = tasks.get(&spawner).map(|own| own.values.clone()).filter(|values| !values.is_empty());
    if let Some(values) = values {
        let parent = (kinship == Kinship::Child).then_some(spawner);
        tasks.insert(child, Own { values, parent, changes: BTreeMap::new() });
    }
}

/// Call when a task, or the driver, goes on.
#[inline(always)]
pub(super) fn arrive(runtime: &Runtime) {
    if is_in_use() {
        switch(runtime, false);
    }
}

/// Call when a task starts.
#[inline(always)]
pub(super) fn start(runtime: &Runtime) {
    if is_in_use() {
        switch(runtime, true);
    }
}

#[cold]
#[inline(never)]
fn switch(runtime: &Runtime, is_start: bool) {
    let current = runtime.current_id();
    {
        let settings = &runtime.state().settings;
        if settings.displaced.is_empty() && !settings.tasks.contains_key(&current) {
            return;
        }
    }
    with_settings(runtime, |settings| {
        let left = settings.holder;
        settings.notice_ended_files(|file| {
            let core = &runtime.state().core;
            let context = core.state(left).and_then(|_| core.payload(left).context.as_ref());
            context.is_none_or(|context| context.is_running(file))
        });
        settings.show(current);
        if is_start && settings.displaced.keys().any(|setting| setting.is_error_level()) {
            settings::adopt_error_level();
        }
    });
}

/// Call when the running code is stopped. The files that this cuts short have not had their say.
#[cold]
pub(super) fn interrupt(runtime: &Runtime) {
    if is_in_use() && runtime.state().settings.holder == runtime.current_id() {
        with_settings(runtime, |settings| {
            settings.notice_ended_files(RunningFile::is_running);
            let changes = settings.tasks.get_mut(&settings.holder).into_iter().flat_map(|own| own.changes.values_mut());
            changes.for_each(|change| change.files.clear());
        });
    }
}

/// Call when a task has its outcome, before others hear of that.
#[cold]
pub(super) fn conclude(runtime: &Runtime, task: TaskId, outcome: &Outcome) {
    // A stand-in's exception is its caller's, which goes on with what was set, unless a deadline cut that short.
    let is_stand_in = runtime.state().core.payload(task).is_stand_in;
    with_settings(runtime, |settings| match outcome {
        _ if settings.holder != task => (),
        Outcome::Cancelled(_) => (),
        Outcome::Failed(error) if errors::is_timeout(error) => (),
        Outcome::Failed(_) if !is_stand_in => settings.notice_ended_files(|_| false),
        Outcome::Failed(_) | Outcome::Succeeded(_) => {
            settings.notice_ended_files(|_| false);
            settings.hand_on();
        }
    });
}

/// Call when no more PHP code can run in a task. Its values stay in force until the next arrives.
#[cold]
pub(super) fn forget(runtime: &Runtime, task: TaskId) {
    with_settings(runtime, |settings| drop(settings.tasks.remove(&task)));
}

/// The running task has ended the request, so shutdown code goes on with its values, as it would in plain PHP.
#[cold]
pub(super) fn keep_for_shutdown(runtime: &Runtime) {
    let settings = &mut runtime.state().settings;
    settings.displaced.values_mut().for_each(|displaced| displaced.shared = displaced.in_force.clone());
}

/// Call after the request. PHP puts its settings back itself.
pub(super) fn free() {
    IS_IN_USE.set(false);
}

pub(super) fn install(table: &mut Table) {
    setters::all(table).into_iter().for_each(|(function, setter)| table.add(function, setter));
    if let Some(chroot) = table.function("chroot") {
        table.add(chroot, Around { when: is_in_use, run: change_root });
    }
}

impl Interceptor for Setter {
    fn is_active(&self, _: &Call) -> bool {
        Runtime::existing().is_some_and(|runtime| runtime.is_in_task() && !runtime.state().settings.is_lent)
    }

    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        let (runtime, targets) = (Runtime::get(), self.targets(call)?);
        let watched: Vec<_> = targets.named.iter().chain(&targets.possible).map(|&it| (it, it.read())).collect();
        if watched.is_empty() {
            return original.call();
        }
        // An error handler that waited would let others see the new value before it is the task's.
        let result = runtime.pinned(|| original.call());
        if result.is_err() && unwind::is_bailing() {
            return result;
        }
        let has_worked = result.is_ok() && original.result().as_bool() != Some(false);
        with_settings(runtime, |settings| {
            settings.holder = runtime.current_id();
            settings.notice_ended_files(RunningFile::is_running);
            for (setting, before) in watched {
                let value = setting.read();
                if value != before || has_worked && targets.named.contains(&setting) {
                    let displaced = Displaced { shared: before.clone(), in_force: value.clone() };
                    settings.displaced.entry(setting).or_insert(displaced).in_force = value.clone();
                    let file = RunningFile::innermost().filter(|_| !setting.is_error_level());
                    settings.set(settings.holder, setting, before, value, file);
                }
            }
        });
        result
    }
}

/// No task may go back to a directory outside the new root.
fn change_root(_: &Call, original: &Original) -> Result<()> {
    original.call()?;
    if original.result().is_truthy() {
        with_settings(Runtime::get(), |settings| {
            settings.displaced.remove(&Setting::Directory);
            for own in settings.tasks.values_mut() {
                Rc::make_mut(&mut own.values).remove(&Setting::Directory);
                own.changes.remove(&Setting::Directory);
            }
        });
    }
    Ok(())
}
