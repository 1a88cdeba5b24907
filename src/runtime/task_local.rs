//! A `TaskLocal`: a variable with one value for each task.

use std::{
    cell::OnceCell,
    rc::Rc,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use rustc_hash::FxHashMap;

use super::Runtime;
use crate::zend::{Class, ClassSlot, Gc, Value};

/// One task's values, shared with its spawner until either writes.
#[derive(Clone, Default)]
pub(super) struct Locals(Option<Rc<FxHashMap<u64, Value>>>);

impl Locals {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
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
            runtime.state().core.payload(runtime.current_id()).inherited.locals.0.as_ref()?.get(&self.key).cloned()
        };
        Runtime::existing().and_then(own).or_else(|| self.default.get().cloned())
    }

    pub fn set(&self, value: Value) {
        drop(self.replace(Runtime::get(), Some(value)));
    }

    /// Gives the value that was replaced, for the caller to drop.
    fn replace(&self, runtime: &Runtime, value: Option<Value>) -> Option<Value> {
        let mut state = runtime.state();
        state.core.state(runtime.current_id())?;
        let locals = &mut state.core.payload_mut(runtime.current_id()).inherited.locals.0;
        match value {
            Some(value) => Rc::make_mut(locals.get_or_insert_default()).insert(self.key, value),
            None => Rc::make_mut(locals.as_mut().filter(|locals| locals.contains_key(&self.key))?).remove(&self.key),
        }
    }
}
