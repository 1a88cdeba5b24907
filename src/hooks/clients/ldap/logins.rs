//! A connection has one identity. Each task's requests are made with its own, by logging in again where needed.

use std::{cell::Cell, rc::Rc};

use rustc_hash::FxHashMap;

use crate::{
    runtime::Runtime,
    sched::TaskId,
    zend::{self, Result, Value, error::Silence, parking},
};

/// A call that gives a connection its identity. The default is anonymous.
#[derive(Clone, Default)]
pub struct Login {
    is_sasl: bool,
    /// Those that follow the link.
    arguments: Rc<[Option<Vec<u8>>]>,
    /// It is not tried again, because servers lock an account after some wrong passwords.
    was_refused: Rc<Cell<bool>>,
}

impl PartialEq for Login {
    fn eq(&self, other: &Self) -> bool {
        (self.is_sasl, &self.arguments) == (other.is_sasl, &other.arguments)
    }
}

impl Login {
    pub fn new(is_sasl: bool, arguments: impl Iterator<Item = Value>) -> Self {
        let arguments = arguments.map(|argument| argument.as_bytes().map(Vec::from)).collect();
        Self { is_sasl, arguments, was_refused: Rc::default() }
    }

    pub fn was_refused(&self) -> bool {
        self.was_refused.get()
    }

    pub fn note_refusal(&self) {
        self.was_refused.set(true);
    }

    /// Returns whether the server accepted it.
    pub fn repeat(&self, link: &Value) -> Result<bool> {
        let rest = self.arguments.iter().map(|argument| Value::from(argument.as_deref()));
        let arguments: Vec<_> = std::iter::once(link.clone()).chain(rest).collect();
        let (function, _silence) = (if self.is_sasl { "ldap_sasl_bind" } else { "ldap_bind" }, Silence::begin());
        let result = parking::before_own_code(|| zend::call_function(function, &arguments))?;
        Ok(result.is_some_and(|result| result.is_truthy()))
    }
}

struct Choice {
    login: Login,
    /// Otherwise the task found it there.
    is_own: bool,
}

#[derive(Default)]
pub struct Logins {
    present: Login,
    /// The task for which that was made.
    made_for: Option<TaskId>,
    /// For code that has made none: the first, or the latest that was made outside tasks or that a task left behind.
    common: Option<Login>,
    by_task: FxHashMap<TaskId, Choice>,
    /// At this many, those that have ended are dropped.
    prune_at: usize,
    /// While it is set, a login is one of ours.
    pub is_repeating: bool,
}

fn running_task() -> Option<(&'static Runtime, TaskId)> {
    let runtime = Runtime::existing().filter(|runtime| runtime.has_tasks() && runtime.connections().can_tie())?;
    Some((runtime, runtime.connections().caller()))
}

fn is_alive(runtime: &Runtime, task: TaskId) -> bool {
    runtime.with_core(|core| core.state(task).is_some())
}

impl Logins {
    /// Call after a bind. One that fails leaves the connection anonymous.
    pub fn note(&mut self, accepted: Option<Login>) {
        let task = running_task();
        task.inspect(|&(runtime, _)| self.inherit(runtime));
        (self.present, self.made_for) = (accepted.clone().unwrap_or_default(), task.map(|(_, task)| task));
        match task {
            _ if self.is_repeating => {}
            Some((runtime, task)) => {
                self.common = self.common.take().or(accepted);
                self.choose(runtime, task, Choice { login: self.present.clone(), is_own: true });
            }
            None => {
                self.common = Some(self.present.clone());
                self.by_task.retain(|_, choice| choice.is_own);
            }
        }
    }

    /// The login that the caller's next request needs, unless the connection has it.
    pub fn missing(&mut self, runtime: &Runtime) -> Option<Login> {
        self.inherit(runtime);
        let common = self.common.as_ref()?;
        let lineage = runtime.connections().lineage();
        let wanted = lineage.iter().find_map(|task| self.by_task.get(task)).map_or(common, |it| &it.login).clone();
        // What other tasks leave behind later does not change it.
        if let Some((_, task)) = running_task().filter(|(_, task)| !self.by_task.contains_key(task)) {
            self.choose(runtime, task, Choice { login: wanted.clone(), is_own: false });
        }
        Some(wanted).filter(|wanted| *wanted != self.present)
    }

    /// A login outlasts its task, as it would if the tasks had run one after another.
    fn inherit(&mut self, runtime: &Runtime) {
        if self.made_for.take_if(|task| !is_alive(runtime, *task)).is_some() && self.common.is_some() {
            self.common = Some(self.present.clone());
        }
    }

    fn choose(&mut self, runtime: &Runtime, task: TaskId, choice: Choice) {
        if self.by_task.len() >= self.prune_at {
            self.by_task.retain(|&task, _| is_alive(runtime, task));
            self.prune_at = self.by_task.len() * 2 + 8;
        }
        self.by_task.insert(task, choice);
    }
}
