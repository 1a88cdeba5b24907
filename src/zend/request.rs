//! The request as a whole: settings, interrupts and how it ends.

use std::{
    ffi::CStr,
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use super::{Result, Value, call_function, error, sys::*, unwind};

pub fn int_setting(name: &CStr) -> i64 {
    // SAFETY: reads a registered setting.
    unsafe { zend_ini_long(name.as_ptr(), name.count_bytes(), Default::default()) }
}

pub fn bool_setting(name: &CStr) -> bool {
    // SAFETY: the table holds settings, whose values are null or strings.
    unsafe {
        let entry = zend_hash_str_find((*eg()).ini_directives, name.as_ptr(), name.count_bytes()).as_ref();
        let value = entry.and_then(|entry| (*entry.value.ptr.cast::<zend_ini_entry>()).value.as_mut());
        value.is_some_and(|value| zend_ini_parse_bool(value))
    }
}

pub fn text_setting(name: &CStr) -> String {
    // SAFETY: the table holds settings, whose values are null or strings.
    unsafe {
        let entry = zend_hash_str_find((*eg()).ini_directives, name.as_ptr(), name.count_bytes()).as_ref();
        entry.map_or_else(String::new, |entry| text((*entry.value.ptr.cast::<zend_ini_entry>()).value))
    }
}

/// Prints the extension's section of `phpinfo()`.
///
/// # Safety
/// `module` must be the one that PHP passed to the info function.
pub unsafe fn print_info(module: *mut ext_php_rs::zend::ModuleEntry, rows: &[(&str, String)]) {
    // SAFETY: each row is two C strings.
    unsafe {
        php_info_print_table_start();
        for (name, value) in rows {
            php_info_print_table_row(2, error::c_string(name).as_ptr(), error::c_string(value).as_ptr());
        }
        php_info_print_table_end();
        display_ini_entries(module.cast());
    }
}

/// Call at start-up, for [`has_failed`].
pub fn watch_errors() {
    // SAFETY: registers a callback that only sets a flag.
    unsafe { fs_watch_errors() };
}

/// Call after each request.
pub fn forget_errors() {
    // SAFETY: clears a flag.
    unsafe { fs_forget_errors() };
}

/// Whether calls were cut short: by a fatal error, a client that hung up, or `exit()` in a shutdown function.
pub fn has_bailed_out() -> bool {
    // SAFETY: reads globals.
    unsafe { fs_has_bailed_out() }
}

/// Whether the request has had a fatal error, after which PHP runs no destructors.
#[inline]
pub fn has_failed() -> bool {
    // SAFETY: reads globals.
    unsafe { fs_had_fatal_error() }
}

/// Runs our own clean-up so that, after a fatal error, a full heap does not cause a second one.
pub fn with_room_to_clean_up<T>(clean_up: impl FnOnce() -> T) -> T {
    let room = Room::make();
    let output = clean_up();
    room.into_iter().for_each(Room::give_back);
    output
}

/// The memory limit, lifted after a fatal error.
#[derive(Clone, Copy)]
pub struct Room {
    was_refusing_calls: bool,
}

impl Room {
    pub fn make() -> Option<Self> {
        // SAFETY: changes only the allocator's limit, and the record that it was exceeded.
        has_failed().then(|| Self { was_refusing_calls: unsafe { fs_lift_memory_limit() } })
    }

    pub fn give_back(self) {
        // SAFETY: as above.
        unsafe { fs_restore_memory_limit(self.was_refusing_calls) };
    }
}

#[inline]
pub fn is_shutting_down() -> bool {
    // SAFETY: reads a global.
    u32::from(unsafe { (*eg()).flags }) & EG_FLAGS_IN_SHUTDOWN != 0
}

/// Lets another thread interrupt the VM.
pub struct Interrupter(&'static AtomicBool);

impl Interrupter {
    /// # Safety
    /// The result must not be used after the request, when this thread's engine may be freed.
    pub unsafe fn new() -> Self {
        // SAFETY: the flag is an atomic byte that lives as long as this thread's engine.
        Self(unsafe { AtomicBool::from_ptr((&raw mut (*eg()).vm_interrupt).cast()) })
    }

    pub fn interrupt(&self) {
        self.0.store(true, SeqCst);
    }
}

pub fn is_interrupted() -> bool {
    // SAFETY: it is used at once.
    unsafe { Interrupter::new() }.0.load(SeqCst)
}

/// Runs what the VM would on an interrupt: the time limit, and pcntl's asynchronous handlers.
pub fn handle_interrupt() -> Result<()> {
    if is_interrupted() {
        // SAFETY: called where PHP code may run.
        unwind::protect(|| unsafe { fs_handle_interrupt() })?;
    }
    unwind::check()
}

/// Whether a signal can run PHP code while the process waits.
pub fn has_async_signal_handler() -> Result<bool> {
    if !call_function("pcntl_async_signals", &[])?.is_some_and(|enabled| enabled.is_truthy()) {
        return Ok(false);
    }
    for signal in 1..=31_i64 {
        if call_function("pcntl_signal_get_handler", &[signal.into()])?
            .is_some_and(|handler| handler.as_int().is_none())
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether `installed` leads to a handler, and not to the default action.
pub fn has_signal_handler(signal: i32, installed: &libc::sigaction) -> bool {
    // SAFETY: both types describe C's `struct sigaction`.
    unsafe { fs_has_signal_handler(signal, std::ptr::from_ref(installed).cast()) }
}

pub fn shutdown_function_count() -> u32 {
    // SAFETY: the table is null or alive.
    unsafe { (*bg()).user_shutdown_function_names.as_ref().map_or(0, |functions| functions.nNumOfElements) }
}

/// `run` must be the same function every time.
pub fn register_shutdown_function(run: fn() -> Result<()>) -> Result<()> {
    static RUN: OnceLock<fn() -> Result<()>> = OnceLock::new();
    RUN.get_or_init(|| run);
    let handler = crate::handler!(|_| RUN.get().map_or(Ok(()), |run| run()));
    // SAFETY: writes a new Closure.
    let closure =
        unsafe { Value::filled(|out| fs_native_closure(out, c"Scheduler\\shutdown".as_ptr(), Some(handler))) };
    call_function("register_shutdown_function", &[closure]).map(drop)
}

/// Runs `body` with a frame on the stack, without which PHP treats any exception as uncaught.
pub fn with_frame<T>(body: impl FnOnce() -> T) -> Result<T> {
    // SAFETY: a zeroed frame is the engine's own form of a dummy, and it is unlinked before it goes.
    unsafe {
        let mut frame: zend_execute_data = std::mem::zeroed();
        let outer = (&raw mut (*eg()).current_execute_data).replace(&raw mut frame);
        let output = unwind::protect(body);
        (*eg()).current_execute_data = outer;
        output
    }
}

pub fn is_logging() -> bool {
    // SAFETY: reads a global.
    unsafe { (*pg()).in_error_log }
}

/// Whether `proc_close()` is waiting for its child.
pub fn is_closing_process() -> bool {
    // SAFETY: reads a global.
    unsafe { (*fg()).pclose_wait != 0 }
}

/// Whether a setting exists and is off.
pub fn is_switched_off(name: &CStr) -> bool {
    // SAFETY: reads a table.
    !bool_setting(name)
        && !unsafe { zend_hash_str_find((*eg()).ini_directives, name.as_ptr(), name.count_bytes()) }.is_null()
}

/// An address inside the library that holds a loaded extension. `name` is in lower case.
pub fn extension_address(name: &str) -> Option<usize> {
    // SAFETY: the registry holds modules. It may hold copies, but a module's name is in its own library.
    unsafe {
        let module = zend_hash_str_find(&raw const module_registry, name.as_ptr().cast(), name.len()).as_ref()?;
        Some((*module.value.ptr.cast::<zend_module_entry>()).name.addr())
    }
}

/// The major and minor version of a loaded extension, by its lower-case name.
pub fn extension_version(name: &str) -> Option<(u32, u32)> {
    // SAFETY: the registry holds modules, whose version is null or a C string.
    let version = unsafe {
        let module = zend_hash_str_find(&raw const module_registry, name.as_ptr().cast(), name.len()).as_ref()?;
        CStr::from_ptr((*module.value.ptr.cast::<zend_module_entry>()).version.as_ref()?)
    };
    let mut numbers = version.to_str().ok()?.split('.').map(|number| number.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}

/// Declares a `Cell` for each PHP thread. Only those may use it. With one, it costs less than a `thread_local!`.
#[macro_export]
macro_rules! php_thread_local {
    (static $name:ident: $type:ty = $value:expr;) => {
        #[cfg(php_zts)]
        thread_local!(static $name: std::cell::Cell<$type> = const { std::cell::Cell::new($value) });
        #[cfg(not(php_zts))]
        static $name: $crate::zend::request::Global<$type> = $crate::zend::request::Global(std::cell::Cell::new($value));
    };
}

#[cfg(not(php_zts))]
pub struct Global<T>(pub std::cell::Cell<T>);

// SAFETY: this PHP has one thread, and no other uses these.
#[cfg(not(php_zts))]
unsafe impl<T> Sync for Global<T> {}

#[cfg(not(php_zts))]
impl<T> std::ops::Deref for Global<T> {
    type Target = std::cell::Cell<T>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
