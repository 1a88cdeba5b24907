//! PHP can start more than once in a process: Apache does so at every graceful reload.
//!
//! This library is then usually loaded anew, but not on musl, and not once the process has served a request. Nor
//! need PHP and its libraries be. So what is learnt at start-up is forgotten, and what is changed is undone.

use std::{
    cell::UnsafeCell,
    sync::{Mutex, OnceLock, PoisonError},
};

type Steps = Mutex<Vec<Box<dyn FnOnce() + Send>>>;

static AT_SHUTDOWN: Steps = Mutex::new(Vec::new());
static AT_NEXT_START: Steps = Mutex::new(Vec::new());

fn add(steps: &Steps, step: impl FnOnce() + Send + 'static) {
    steps.lock().unwrap_or_else(PoisonError::into_inner).push(Box::new(step));
}

fn run(steps: &Steps) {
    let steps = std::mem::take(&mut *steps.lock().unwrap_or_else(PoisonError::into_inner));
    steps.into_iter().rev().for_each(|step| step());
}

/// For a change that the next start-up would not overwrite.
pub fn undo_at_shutdown(undo: impl FnOnce() + Send + 'static) {
    add(&AT_SHUTDOWN, undo);
}

/// Call when the module shuts down.
pub fn shut_down() {
    run(&AT_SHUTDOWN);
}

/// Empties every [`PerStartup`].
///
/// # Safety
/// Call when the module starts. No reference into one may be in use.
pub unsafe fn begin() {
    run(&AT_NEXT_START);
}

/// A `OnceLock` for a static that holds something of PHP's, such as an address or a setting.
pub struct PerStartup<T>(UnsafeCell<OnceLock<T>>);

// SAFETY: it is a `OnceLock`, except at start-up, when no other thread runs PHP.
unsafe impl<T: Send + Sync> Sync for PerStartup<T> {}

impl<T: Send + Sync> PerStartup<T> {
    pub const fn new() -> Self {
        Self(UnsafeCell::new(OnceLock::new()))
    }

    #[inline(always)]
    fn cell(&self) -> &OnceLock<T> {
        // SAFETY: only `begin` replaces it.
        unsafe { &*self.0.get() }
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&T> {
        self.cell().get()
    }

    pub fn wait(&self) -> &T {
        self.cell().wait()
    }

    #[inline(always)]
    pub fn get_or_init(&'static self, init: impl FnOnce() -> T) -> &'static T {
        if let Some(value) = self.get() { value } else { self.initialize(init) }
    }

    #[cold]
    #[inline(never)]
    fn initialize(&'static self, init: impl FnOnce() -> T) -> &'static T {
        self.cell().get_or_init(|| {
            // SAFETY: the promise of the caller of `begin`.
            add(&AT_NEXT_START, || drop(unsafe { self.0.get().replace(OnceLock::new()) }));
            init()
        })
    }

    pub fn set(&'static self, value: T) -> Result<(), T> {
        let mut value = Some(value);
        self.get_or_init(|| value.take().expect("it runs once"));
        value.map_or(Ok(()), Err)
    }
}
