//! Redirecting a loaded library's calls to libc, by writing to its table of imports.

mod library;
mod neighbours;

use std::{
    ffi::{CStr, c_void},
    ptr::{self, NonNull},
    sync::atomic::{
        AtomicPtr,
        Ordering::{Relaxed, Release},
    },
};

pub use library::Library;
pub use neighbours::{Detour, is_inside_neighbour, neighbours, restore_imports, retake_slots, stay_loaded};

use crate::zend::intercept::Table;

/// Why a library's calls cannot be redirected.
pub type Obstacle = &'static str;

/// One of our stand-ins for a libc function.
#[derive(Clone, Copy)]
pub struct Hook {
    name: &'static CStr,
    replacement: usize,
    /// What the first patched slot led to: libc's function, or another tool's wrapper.
    next: &'static AtomicPtr<c_void>,
    detour: &'static Detour,
    /// The function that calls [`Detour::follow`].
    detour_entry: usize,
}

impl Hook {
    /// # Safety
    /// Both functions must have the signature of the one called `name`, and keep its contract on any thread.
    pub unsafe fn new(
        name: &'static CStr,
        (replacement, next): (*const c_void, &'static AtomicPtr<c_void>),
        (detour_entry, detour): (*const c_void, &'static Detour),
    ) -> Self {
        let (replacement, detour_entry) = (replacement.expose_provenance(), detour_entry.expose_provenance());
        Self { name, replacement, next, detour, detour_entry }
    }

    /// Whether any library's calls go through it.
    pub fn is_installed(&self) -> bool {
        !self.next.load(Relaxed).is_null()
    }

    fn fill(&self, slot: &AtomicPtr<c_void>) {
        slot.store(ptr::with_exposed_provenance_mut(self.replacement), Release);
    }
}

/// The address of a function or variable in any loaded library.
pub fn symbol(name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: takes a C string.
    NonNull::new(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) })
}

/// # Safety
/// `F` must be the function's type.
pub unsafe fn function<F>(name: &CStr) -> Option<F> {
    // SAFETY: the caller's promise.
    symbol(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
}

/// What we need from PHP and it lacks. `scripts/release` makes those imports weak, so the loader does not check them.
pub fn missing_import() -> Option<String> {
    let ours = Library::containing(missing_import as *const () as usize)?;
    ours.weakened_imports().find(|name| symbol(name).is_none()).map(|name| name.to_string_lossy().into())
}

/// The function called `name` that goes with the one at `address`.
pub fn counterpart(address: usize, name: &CStr) -> Option<NonNull<c_void>> {
    Library::containing(address).and_then(|it| it.definition(name)).or_else(|| library::programs_function(name))
}

/// Redirects the calls of the library at `address`, and says whether that worked.
pub fn patch(_startup: &Table, address: usize, hooks: &[Hook]) -> Option<(Library, Result<(), Obstacle>)> {
    let library = Library::containing(address)?;
    // SAFETY: it was loaded a moment ago, and during start-up no other thread unloads it.
    let outcome = unsafe { redirect(&library, hooks) };
    Some((library, outcome))
}

/// Like [`patch`], while requests run. Other threads call either the old function or the hook.
///
/// # Safety
/// The library must stay loaded until PHP shuts down.
pub unsafe fn patch_late(address: usize, hooks: &[Hook]) -> bool {
    // SAFETY: the caller's promise.
    Library::containing(address).is_some_and(|library| unsafe { redirect(&library, hooks) }.is_ok())
}

/// # Safety
/// The library must stay loaded until PHP shuts down.
unsafe fn redirect(library: &Library, hooks: &[Hook]) -> Result<(), Obstacle> {
    let mut patched = neighbours::patched_slots();
    let change = || {
        for (name, slot) in library.slots() {
            let Some(hook) = hooks.iter().find(|hook| hook.name == name) else { continue };
            // SAFETY: the caller's promise.
            let slot: &'static _ = unsafe { AtomicPtr::from_ptr(slot) };
            // A slot that is not bound yet points into its own library, at code that would bind it over our hook.
            let bound = NonNull::new(slot.load(Relaxed)).filter(|target| !library.contains(target.addr().get()));
            if let Some(next) = bound.or_else(|| library::programs_function(name)).or_else(|| symbol(name)) {
                let _ = hook.next.compare_exchange(ptr::null_mut(), next.as_ptr(), Relaxed, Relaxed);
                patched.fill(slot, *hook);
            }
        }
    };
    // SAFETY: the caller's promise, and the lock that keeps our other threads out.
    unsafe { library.unsealed(change) }
}
