use std::{
    cell::OnceCell,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use crate::{
    handler,
    runtime::Runtime,
    zend::{
        Call, Class, ClassSlot, Gc, Obj, Result, Value,
        class::{Method, Registered, Type, register_class},
    },
};

struct TaskLocal {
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
        drop(Runtime::existing().and_then(|runtime| runtime.set_local(self.key, None)));
    }
}

pub fn register() -> Registered {
    let methods = vec![
        Method::new("__construct", handler!(construct)).may_take("default", Type::Mixed, "null"),
        Method::new("get", handler!(get)).returns(Type::Mixed),
        Method::new("set", handler!(set)).takes("value", Type::Mixed).returns(Type::Void),
    ];
    register_class::<TaskLocal>("Scheduler\\TaskLocal", methods)
}

fn construct(call: &Call) -> Result<()> {
    call.this::<TaskLocal>().construct()?.default.get_or_init(|| call.value(0));
    Ok(())
}

fn get(call: &Call) -> Result<Option<Value>> {
    let this: &Obj<TaskLocal> = call.this();
    Ok(Runtime::existing().and_then(|runtime| runtime.local(this.key)).or_else(|| this.default.get().cloned()))
}

fn set(call: &Call) -> Result<()> {
    drop(Runtime::get().set_local(call.this::<TaskLocal>().key, Some(call.value(0))));
    Ok(())
}
