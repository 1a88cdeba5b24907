//! The slots that we have patched, until PHP shuts down.
//!
//! Other tools patch them after us, as profilers do at the first request. Our hook then goes back in front, and calls the tool's where it would call libc.

use std::{
    cell::Cell,
    collections::BTreeSet,
    ffi::c_void,
    ptr,
    sync::{
        Mutex, MutexGuard, Once, PoisonError,
        atomic::{
            AtomicPtr,
            Ordering::{Acquire, Relaxed, Release},
        },
    },
};

use super::{Hook, Library, Obstacle};

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Whether a tool's hook has called ours, which it found in the slot.
pub fn is_inside_neighbour() -> bool {
    IS_INSIDE.get()
}

/// The way from one of our hooks through another tool's.
#[derive(Default)]
pub struct Detour {
    theirs: AtomicPtr<c_void>,
    original: AtomicPtr<c_void>,
}

impl Detour {
    pub const fn new() -> Self {
        Self { theirs: AtomicPtr::new(ptr::null_mut()), original: AtomicPtr::new(ptr::null_mut()) }
    }

    /// `call` gets the tool's hook, or the original function if the tool's hook has led back here.
    pub fn follow<T>(&self, call: impl FnOnce(*mut c_void) -> T) -> T {
        if IS_INSIDE.replace(true) {
            return call(self.original.load(Acquire));
        }
        let output = call(self.theirs.load(Acquire));
        IS_INSIDE.set(false);
        output
    }
}

struct Slot {
    place: &'static AtomicPtr<c_void>,
    hook: Hook,
    found: usize,
}

impl Slot {
    fn is_ours(&self) -> bool {
        self.place.load(Relaxed).addr() == self.hook.replacement
    }
}

pub(super) struct PatchedSlots {
    slots: Vec<Slot>,
    neighbours: BTreeSet<String>,
}

static PATCHED: Mutex<PatchedSlots> = Mutex::new(PatchedSlots { slots: Vec::new(), neighbours: BTreeSet::new() });

pub(super) fn patched_slots() -> MutexGuard<'static, PatchedSlots> {
    PATCHED.lock().unwrap_or_else(PoisonError::into_inner)
}

impl PatchedSlots {
    pub(super) fn fill(&mut self, place: &'static AtomicPtr<c_void>, hook: Hook) {
        match self.slots.iter_mut().find(|slot| ptr::eq(slot.place, place)) {
            Some(slot) => slot.hook = hook,
            None => self.slots.push(Slot { place, hook, found: place.load(Relaxed).expose_provenance() }),
        }
        hook.fill(place);
    }
}

static PINNED: Once = Once::new();

/// Call after a request. Threads that it has started, ours or a library's, may still be running our code at shutdown.
#[inline]
pub fn stay_loaded() {
    PINNED.call_once(|| _ = Library::containing(stay_loaded as *const () as usize).inspect(Library::pin));
}

/// Call when the module shuts down. Some libraries outlive PHP, as libcrypto does in Apache.
pub fn restore_imports() {
    let slots = std::mem::take(&mut patched_slots().slots);
    if PINNED.is_completed() {
        return;
    }
    for library in Library::all() {
        let own: Vec<_> = slots.iter().filter(|slot| library.contains(slot.place.as_ptr().addr())).collect();
        let restore = || own.iter().for_each(|it| it.place.store(ptr::with_exposed_provenance_mut(it.found), Release));
        // A tool that has taken a slot may go on to our hook.
        let is_shared = !own.iter().all(|slot| slot.is_ours());
        // SAFETY: the library is still loaded, and no other thread runs.
        if is_shared || (!own.is_empty() && unsafe { library.unsealed(restore) }.is_err()) {
            stay_loaded();
        }
    }
}

/// Puts our hooks back wherever something has replaced them.
pub fn retake_slots() -> Result<(), Obstacle> {
    let PatchedSlots { slots, neighbours } = &mut *patched_slots();
    slots.iter().filter(|slot| !slot.is_ours()).try_for_each(|slot| retake(slot.place, &slot.hook, neighbours))
}

#[cold]
fn retake(slot: &AtomicPtr<c_void>, hook: &Hook, neighbours: &mut BTreeSet<String>) -> Result<(), Obstacle> {
    let Some(library) = Library::containing(slot.as_ptr().addr()) else { return Ok(()) };
    let (theirs, detour) = (slot.load(Relaxed), hook.detour);
    let _ = detour.original.compare_exchange(ptr::null_mut(), hook.next.load(Relaxed), Release, Relaxed);
    if theirs != detour.original.load(Relaxed) && !library.contains(theirs.addr()) {
        // The tool cannot know that we call it, and PHP would unload it.
        let tool = Library::containing(theirs.addr()).inspect(Library::pin);
        neighbours.insert(tool.map_or_else(|| "generated code".into(), |tool| tool.file_name()));
        detour.theirs.store(theirs, Release);
        hook.next.store(ptr::with_exposed_provenance_mut(hook.detour_entry), Release);
    }
    // SAFETY: patched libraries stay loaded, and the caller holds the lock.
    unsafe { library.unsealed(|| hook.fill(slot)) }
}

/// The files of the tools that our hooks call.
pub fn neighbours() -> Vec<String> {
    patched_slots().neighbours.iter().cloned().collect()
}
