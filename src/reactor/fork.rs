//! Noticing that this process is a forked child.

use std::sync::{
    OnceLock,
    atomic::{AtomicU32, Ordering::Relaxed},
};

static GENERATION: AtomicU32 = AtomicU32::new(0);
static IN_CHILD: OnceLock<fn()> = OnceLock::new();

/// `in_child` runs inside every `fork()`, where a lock that another thread held stays locked.
pub fn install(in_child: fn()) {
    extern "C" fn forked() {
        GENERATION.fetch_add(1, Relaxed);
        IN_CHILD.get().inspect(|in_child| in_child());
    }
    if IN_CHILD.set(in_child).is_ok() {
        // SAFETY: the handler takes no lock, and libc forgets it if this library is unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(forked)) };
    }
}

/// Differs between a parent and its child.
#[inline]
pub fn generation() -> u32 {
    GENERATION.load(Relaxed)
}
