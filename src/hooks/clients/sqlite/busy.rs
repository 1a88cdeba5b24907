//! The wait for a locked file, which SQLite spends in short sleeps between attempts.
//!
//! It holds the connection's mutex meanwhile. That one is recursive, and the turn keeps other tasks out.
#![allow(unsafe_code)]

use std::{
    cell::Cell,
    ffi::{c_char, c_int, c_uint, c_void},
    mem, ptr,
    sync::atomic::{AtomicPtr, Ordering::Relaxed},
};

use libc::timespec;

use super::ffi::{self, library};
use crate::{
    hooks::{
        active_call,
        imports::Hook,
        waiter::Waiter,
        waits::{hooks, set_errno},
    },
    reactor::clock::SECOND,
    runtime::Runtime,
    sched::Nanos,
    zend::Value,
};

/// A cut call's sleeps end at once, and SQLite counts each as 100 ms. These use up a timeout of an hour.
const MOST_SKIPPED_SLEEPS: u32 = 36_100;

thread_local! {
    static HAS_SHARED_CACHE: Cell<bool> = const { Cell::new(false) };
    static OPEN_BLOBS: Cell<u32> = const { Cell::new(0) };
    static SKIPPED_SLEEPS: Cell<u32> = const { Cell::new(0) };
}

pub fn library_hooks() -> Vec<Hook> {
    vec![try_lock::hook(), sleep::hook(), usleep::hook(), nanosleep::hook()]
}

pub fn extension_hooks() -> [Hook; 2] {
    [blob_open::hook(), blob_close::hook()]
}

pub fn can_see_shared_caches() -> bool {
    try_lock::hook().is_installed()
}

pub fn end_request() {
    HAS_SHARED_CACHE.set(false);
}

/// Call when a cut call has returned.
pub fn after_cancel(subject: &Value) {
    if let Some(database) = ffi::database(subject).filter(|_| SKIPPED_SLEEPS.take() >= MOST_SKIPPED_SLEEPS) {
        // SAFETY: the connection was just found. SQLite has no call that would have told the exact timeout.
        unsafe { (library().busy_timeout)(database.as_ptr(), c_int::MAX) };
    }
}

/// Returns false where the real call must be made.
fn pause(span: Nanos) -> bool {
    let Some(runtime) = Runtime::on_this_thread() else { return false };
    let database = active_call::with_innermost(runtime, |call| ffi::database(call.plan.subject?));
    // A shared cache has a mutex that other connections need, and a blob's stream uses its connection with no turn.
    let may_park = database.is_some() && !HAS_SHARED_CACHE.get() && OPEN_BLOBS.get() == 0;
    let slept = Waiter::with(|waiter| if may_park { waiter.sleep(Some(span)) } else { waiter.sleep_in_place(span) });
    if slept.is_some_and(|slept| slept.is_err()) {
        refuse_write_locks();
        SKIPPED_SLEEPS.set(SKIPPED_SLEEPS.get().saturating_add(database.is_some().into()));
        if let Some(database) = database.filter(|_| SKIPPED_SLEEPS.get() == MOST_SKIPPED_SLEEPS) {
            // SAFETY: the running call holds the connection.
            unsafe { (library().busy_timeout)(database.as_ptr(), 0) };
        }
    }
    slept.is_some()
}

/// Version 3 of `sqlite3_vfs`.
#[repr(C)]
struct FileSystem {
    version: c_int,
    sizes: [c_int; 2],
    others: [*mut c_void; 16],
    set_system_call: Option<unsafe extern "C" fn(*mut Self, *const c_char, *mut c_void) -> c_int>,
    get_system_call: Option<unsafe extern "C" fn(*mut Self, *const c_char) -> *mut c_void>,
}

static NEXT_FCNTL: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// SQLite tries again after every sleep. The lock may be free by then, and a cancelled statement must not write.
#[cold]
fn refuse_write_locks() {
    // SAFETY: it gives null or a file system that is never freed, and all of Unix's share one table of system calls.
    unsafe {
        let files = (library().vfs_find)(c"unix".as_ptr()).cast::<FileSystem>();
        if files.is_null() || (*files).version < 3 {
            return;
        }
        let (Some(get), Some(set)) = ((*files).get_system_call, (*files).set_system_call) else { return };
        let (present, ours) = (get(files, c"fcntl".as_ptr()), fcntl as *mut c_void);
        if present != ours && !present.is_null() {
            NEXT_FCNTL.store(present, Relaxed);
            set(files, c"fcntl".as_ptr(), ours);
        }
    }
}

/// Where imports can be patched, a variadic argument is passed like any other.
unsafe extern "C" fn fcntl(fd: c_int, command: c_int, argument: *mut c_void) -> c_int {
    // SAFETY: the argument of `F_SETLK` is a lock, and the function that this replaced was stored first.
    unsafe {
        let is_write_lock = || c_int::from((*argument.cast::<libc::flock>()).l_type) == libc::F_WRLCK;
        if command == libc::F_SETLK && is_write_lock() && active_call::is_cut() {
            set_errno(libc::EAGAIN);
            return -1;
        }
        type Function = unsafe extern "C" fn(c_int, c_int, ...) -> c_int;
        mem::transmute::<*mut c_void, Function>(NEXT_FCNTL.load(Relaxed))(fd, command, argument)
    }
}

hooks! {
    /// This is how SQLite first asks for a shared cache's mutex. It takes the others outright.
    fn try_lock as pthread_mutex_trylock(mutex: *mut c_void) -> c_int {
        HAS_SHARED_CACHE.set(true);
        next(mutex)
    }

    fn sleep(seconds: c_uint) -> c_uint {
        if pause(Nanos::from(seconds) * SECOND) { 0 } else { next(seconds) }
    }

    fn usleep(microseconds: c_uint) -> c_int {
        if pause(Nanos::from(microseconds) * 1000) { 0 } else { next(microseconds) }
    }

    fn nanosleep(time: *const timespec, left: *mut timespec) -> c_int {
        if pause((*time).tv_sec as Nanos * SECOND + (*time).tv_nsec as Nanos) { 0 } else { next(time, left) }
    }

    fn blob_open as sqlite3_blob_open(
        database: *mut c_void, schema: *const c_char, table: *const c_char, column: *const c_char, row: i64, flags: c_int, out: *mut *mut c_void
    ) -> c_int {
        let status = next(database, schema, table, column, row, flags, out);
        OPEN_BLOBS.set(OPEN_BLOBS.get() + u32::from(status == 0));
        status
    }

    fn blob_close as sqlite3_blob_close(blob: *mut c_void) -> c_int {
        let status = next(blob);
        OPEN_BLOBS.set(OPEN_BLOBS.get().saturating_sub(u32::from(!blob.is_null())));
        status
    }
}
