//! A `TaskLocal`: a variable with one value for each task.

use std::{
    cell::OnceCell,
    rc::Rc,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use rpds::RedBlackTreeMap;

use super::Runtime;
use crate::zend::{Class, ClassSlot, Gc, Value};

/// One task's values. It shares the tree with its spawner, and a write copies only the path to its own entry.
///
/// Each value is in an `Rc`, so that one can be kept alive while the tree drops it.
#[derive(Clone, Default)]
pub(super) struct Locals(Option<Rc<RedBlackTreeMap<u64, Rc<Value>>>>);

impl Locals {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether one is a copy of the other, with no write since.
    pub fn is_same(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }
}

pub struct TaskLocal {
    /// Never reused, unlike an object's number.
    key: u64,
    default: OnceCell<Value>,
}

impl Default for TaskLocal {
    fn default() -> Self {
        static KEYS: AtomicU64 = AtomicU64::new(0);
        Self { key: KEYS.fetch_add(1, Relaxed), default: OnceCell::new() }
    }
}

impl Class for TaskLocal {
    fn slot() -> &'static ClassSlot {
        static SLOT: ClassSlot = ClassSlot::new();
        &SLOT
    }

    fn trace(&self, gc: &mut Gc) {
        self.default.get().inspect(|default| gc.value(default));
    }
}

/// Other tasks' values go when those tasks end.
impl Drop for TaskLocal {
    fn drop(&mut self) {
        drop(Runtime::existing().and_then(|runtime| self.replace(runtime, None)));
    }
}

impl TaskLocal {
    /// For the constructor.
    pub fn set_default(&self, default: Value) {
        self.default.get_or_init(|| default);
    }

    pub fn get(&self) -> Option<Value> {
        let own = |runtime: &Runtime| {
            runtime
                .state()
                .core
                .payload(runtime.current_id())
                .inherited
                .locals
                .0
                .as_ref()?
                .get(&self.key)
                .map(|value| Value::clone(value))
        };
        Runtime::existing().and_then(own).or_else(|| self.default.get().cloned())
    }

    pub fn set(&self, value: Value) {
        drop(self.replace(Runtime::get(), Some(value)));
    }

    /// Gives the value that was replaced, for the caller to drop.
    fn replace(&self, runtime: &Runtime, value: Option<Value>) -> Option<Rc<Value>> {
        let mut state = runtime.state();
        state.core.state(runtime.current_id())?;
        let locals = &mut state.core.payload_mut(runtime.current_id()).inherited.locals.0;
        let replaced = locals.as_ref().and_then(|locals| locals.get(&self.key)).cloned();
        match value {
            Some(value) => Rc::make_mut(locals.get_or_insert_default()).insert_mut(self.key, Rc::new(value)),
            None if replaced.is_some() => _ = Rc::make_mut(locals.as_mut()?).remove_mut(&self.key),
            None => {}
        }
        replaced
    }
}
