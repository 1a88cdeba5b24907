//! Statement objects that several tasks use. One has one set of parameters and one of rows, so a task that would get
//! another's gets an error.

use std::cell::RefCell;

use super::{history::Role, own::Own};
use crate::{
    hooks::gate,
    runtime::{Runtime, errors},
    sched::TaskId,
    zend::{Result, Value, foreign::ObjectNumber},
};

#[derive(Default)]
struct Users {
    rows: Own<()>,
    /// It keeps whether the task had yet to execute what it had bound.
    parameters: Own<bool>,
    is_unexecuted: bool,
    output: Own<()>,
}

/// Most statements only ever have one user.
#[derive(Default)]
enum Slot {
    #[default]
    Unused,
    One {
        task: TaskId,
        has_rows: bool,
        has_parameters: bool,
        is_unexecuted: bool,
        has_output: bool,
    },
    Several(Box<Users>),
}

thread_local! {
    /// By the object's number, each with its era.
    static SLOTS: RefCell<Vec<(u64, Slot)>> = RefCell::default();
}

crate::php_thread_local! {
    static IS_ANY_SHARED: bool = false;
}

fn with_slot<T>(statement: &Value, change: impl FnOnce(&mut Slot) -> T) -> Option<T> {
    let index = ObjectNumber::of(statement)?.index();
    Some(SLOTS.with_borrow_mut(|slots| {
        if index >= slots.len() {
            slots.resize_with(index + 1, Default::default);
        }
        let (era, slot) = &mut slots[index];
        if std::mem::replace(era, gate::era()) != *era {
            *slot = Slot::Unused;
        }
        change(slot)
    }))
}

/// Call with the turn, before the statement is used.
#[inline(always)]
pub(super) fn note(runtime: &Runtime, statement: &Value, role: Role, me: TaskId) -> Result<()> {
    if matches!(role, Role::Other | Role::Query) || (role == Role::Read && !IS_ANY_SHARED.get()) {
        return Ok(());
    }
    note_in_slot(runtime, statement, role, me)
}

#[inline(never)]
fn note_in_slot(runtime: &Runtime, statement: &Value, role: Role, me: TaskId) -> Result<()> {
    with_slot(statement, |slot| slot.note(runtime, role, me)).flatten().map_or(Ok(()), |lost| {
        Err(errors::misuse(&format!(
            "Another task used this statement while this one waited, and replaced its {lost}. Prepare a statement \
             in each task"
        )))
    })
}

/// For what a statement shows without a call.
pub fn ensure_rows_are_own(runtime: &Runtime, statement: &Value) -> Result<()> {
    note(runtime, statement, Role::Read, runtime.connections().caller())
}

/// For a binding that takes no turn on the connection.
pub fn note_binding(runtime: &Runtime, statement: &Value) -> Result<()> {
    note(runtime, statement, Role::Bind, runtime.connections().caller())
}

/// Whether the caller's rows are gone already, and the statement has another task's.
pub fn has_others_rows(runtime: &Runtime, statement: &Value) -> bool {
    let me = runtime.connections().caller();
    let is_overtaken = |slot: &mut Slot| matches!(slot, Slot::Several(users) if users.rows.kept_for(&[me]).is_some());
    IS_ANY_SHARED.get() && with_slot(statement, is_overtaken) == Some(true)
}

/// For a statement that has lost its rows without being executed.
pub fn note_rows_gone(runtime: &Runtime, statement: &Value) {
    with_slot(statement, |slot| slot.users(runtime).rows.pass_to(runtime, None, ()));
}

impl Slot {
    /// Names what the caller has lost.
    #[inline]
    fn note(&mut self, runtime: &Runtime, role: Role, me: TaskId) -> Option<&'static str> {
        if matches!(self, Self::Unused) {
            *self =
                Self::One { task: me, has_rows: false, has_parameters: false, is_unexecuted: false, has_output: false };
        }
        match self {
            Self::One { task, has_rows, has_parameters, is_unexecuted, has_output } if *task == me => {
                match role {
                    Role::Execute => (*has_rows, *has_parameters, *is_unexecuted) = (true, true, false),
                    Role::ExecuteBound => (*has_rows, *is_unexecuted) = (true, false),
                    Role::Bind => (*has_parameters, *is_unexecuted) = (true, true),
                    Role::BindOutput => *has_output = true,
                    _ => {}
                }
                None
            }
            _ => self.users(runtime).note(runtime, role, me),
        }
    }

    #[cold]
    fn users(&mut self, runtime: &Runtime) -> &mut Users {
        if !matches!(self, Self::Several(_)) {
            let mut users = Users::default();
            if let Self::One { task, has_rows, has_parameters, is_unexecuted, has_output } = *self {
                users.rows.pass_to(runtime, has_rows.then_some(task), ());
                users.parameters.pass_to(runtime, has_parameters.then_some(task), false);
                users.output.pass_to(runtime, has_output.then_some(task), ());
                users.is_unexecuted = is_unexecuted;
            }
            IS_ANY_SHARED.set(true);
            *self = Self::Several(Box::new(users));
        }
        let Self::Several(users) = self else { unreachable!("it was just made so") };
        users
    }
}

impl Users {
    fn note(&mut self, runtime: &Runtime, role: Role, me: TaskId) -> Option<&'static str> {
        match role {
            // Binding afresh makes up for what was lost, unless the task was half-way through.
            Role::Bind => {
                let was_unexecuted = std::mem::replace(&mut self.is_unexecuted, true);
                let is_half_bound = self.parameters.pass_to(runtime, Some(me), was_unexecuted) == Some(true);
                return is_half_bound.then_some("parameters");
            }
            Role::ExecuteBound if self.parameters.forget(me).is_some() => return Some("parameters"),
            Role::Execute | Role::ExecuteBound => {
                let was_unexecuted = std::mem::take(&mut self.is_unexecuted);
                if role == Role::Execute {
                    self.parameters.pass_to(runtime, Some(me), was_unexecuted);
                }
                self.rows.pass_to(runtime, Some(me), ());
            }
            Role::BindOutput => _ = self.output.pass_to(runtime, Some(me), ()),
            Role::Read if self.rows.kept_for(&[me]).is_some() => return Some("rows"),
            Role::Read if self.output.kept_for(&[me]).is_some() => return Some("way of fetching"),
            Role::Discard if !self.rows.is(me) && self.rows.kept_for(&[me]).is_none() => {
                self.rows.pass_to(runtime, None, ());
            }
            _ => {}
        }
        None
    }
}

/// Call when a statement is freed, since another will get its number.
#[inline]
pub(super) fn forget(statement: &Value) {
    let Some(number) = ObjectNumber::of(statement) else { return };
    SLOTS.with_borrow_mut(|slots| slots.get_mut(number.index()).into_iter().for_each(|slot| slot.1 = Slot::Unused));
}

pub(super) fn free() {
    IS_ANY_SHARED.set(false);
    SLOTS.take();
}
