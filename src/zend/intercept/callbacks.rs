//! Standing in front of the engine's own callbacks.

use std::ffi::{c_char, c_void};

use super::Table;
use crate::zend::{Result, startup::PerStartup, sys::*, unwind};

/// Runs `run` once every extension has started, and before opcache compiles anything.
pub fn after_startup(run: fn(&mut Table)) {
    type Callback = Option<unsafe extern "C" fn() -> zend_result>;
    type Fill = fn(&mut Table);
    static CHAIN: PerStartup<(Fill, Callback)> = PerStartup::new();

    unsafe extern "C" fn started() -> zend_result {
        let Some(&(run, next)) = CHAIN.get() else { return 0 };
        // SAFETY: this is the end of start-up.
        unwind::contain_panic(|| unsafe { Table::fill_and_install(run) });
        // SAFETY: the callback that ours replaced.
        next.map_or(0, |next| unsafe { next() })
    }

    // SAFETY: called during start-up.
    unsafe {
        if CHAIN.set((run, zend_post_startup_cb)).is_ok() {
            zend_post_startup_cb = Some(started);
        }
    }
}

/// Gets the name in lower case, a function that runs the autoloaders, and one that says whether the class exists.
pub type AroundAutoload = fn(&[u8], &dyn Fn() -> Result<()>, &dyn Fn() -> bool) -> Result<()>;

pub fn around_autoload(around: AroundAutoload) {
    type Loader = unsafe extern "C" fn(*mut zend_string, *mut zend_string) -> *mut zend_class_entry;
    static CHAIN: PerStartup<(AroundAutoload, Loader)> = PerStartup::new();

    unsafe extern "C" fn autoload(name: *mut zend_string, key: *mut zend_string) -> *mut zend_class_entry {
        let class = std::cell::Cell::new(std::ptr::null_mut());
        let Some(&(around, next)) = CHAIN.get() else { return class.get() };
        // SAFETY: the loader that ours replaced, with its own arguments.
        let load = || unwind::protect(|| class.set(unsafe { next(name, key) }));
        let exists = || {
            // SAFETY: the table holds classes.
            let found = unsafe { zend_hash_find((*eg()).class_table, key).as_ref().map(|found| found.value.ce) };
            // SAFETY: as above.
            found
                .filter(|&found| unsafe { (*found).ce_flags } & ZEND_ACC_LINKED != 0)
                .map(|found| class.set(found))
                .is_some()
        };
        // SAFETY: the caller holds the name during this call.
        unwind::boundary(|| around(unsafe { bytes(key) }, &load, &exists));
        class.get()
    }

    // SAFETY: called during start-up.
    unsafe {
        if let Some(next) = zend_autoload
            && CHAIN.set((around, next)).is_ok()
        {
            zend_autoload = Some(autoload);
        }
    }
}

pub type AroundCallback = fn(&mut dyn FnMut()) -> Result<()>;

pub fn around_cycle_collection(around: AroundCallback) {
    static CHAIN: PerStartup<(AroundCallback, unsafe extern "C" fn() -> i32)> = PerStartup::new();

    unsafe extern "C" fn collect() -> i32 {
        let mut count = 0;
        if let Some(&(around, next)) = CHAIN.get() {
            // SAFETY: the collector that ours replaced.
            unwind::boundary(|| around(&mut || count += unsafe { next() }));
        }
        count
    }

    // SAFETY: called during start-up.
    unsafe {
        if let Some(next) = gc_collect_cycles
            && CHAIN.set((around, next)).is_ok()
        {
            gc_collect_cycles = Some(collect);
        }
    }
}

/// Runs `run` whenever the VM is interrupted.
pub fn on_interrupt(run: fn()) {
    type Callback = Option<unsafe extern "C" fn(*mut zend_execute_data)>;
    static CHAIN: PerStartup<(fn(), Callback)> = PerStartup::new();

    unsafe extern "C" fn interrupted(frame: *mut zend_execute_data) {
        if let Some(&(run, next)) = CHAIN.get() {
            unwind::contain_panic(run);
            // SAFETY: the callback that ours replaced.
            next.inspect(|next| unsafe { next(frame) });
        }
    }

    // SAFETY: called during start-up.
    unsafe {
        if CHAIN.set((run, zend_interrupt_function)).is_ok() {
            zend_interrupt_function = Some(interrupted);
        }
    }
}

/// Runs `around` whenever the SAPI sends output or reads the request's body.
pub fn around_sapi_io(around: fn(&mut dyn FnMut())) {
    struct Chain {
        around: fn(&mut dyn FnMut()),
        write: Option<unsafe extern "C" fn(*const c_char, usize) -> usize>,
        flush: Option<unsafe extern "C" fn(*mut c_void)>,
        read: Option<unsafe extern "C" fn(*mut c_char, usize) -> usize>,
    }
    static CHAIN: PerStartup<Chain> = PerStartup::new();

    fn run<T: Default>(next: impl Fn(&Chain) -> Option<T>) -> T {
        let mut output = None;
        CHAIN.get().inspect(|chain| (chain.around)(&mut || output = next(chain)));
        output.unwrap_or_default()
    }
    unsafe extern "C" fn write(bytes: *const c_char, size: usize) -> usize {
        // SAFETY: the callback that ours replaced, with its own arguments.
        run(|chain| chain.write.map(|next| unsafe { next(bytes, size) }))
    }
    unsafe extern "C" fn flush(context: *mut c_void) {
        // SAFETY: as above.
        run(|chain| chain.flush.map(|next| unsafe { next(context) }));
    }
    unsafe extern "C" fn read(buffer: *mut c_char, size: usize) -> usize {
        // SAFETY: as above.
        run(|chain| chain.read.map(|next| unsafe { next(buffer, size) }))
    }

    // SAFETY: called during start-up.
    unsafe {
        let sapi = &raw mut sapi_module;
        if CHAIN.set(Chain { around, write: (*sapi).ub_write, flush: (*sapi).flush, read: (*sapi).read_post }).is_ok() {
            (*sapi).ub_write = (*sapi).ub_write.and(Some(write));
            (*sapi).flush = (*sapi).flush.and(Some(flush));
            (*sapi).read_post = (*sapi).read_post.and(Some(read));
        }
    }
}
