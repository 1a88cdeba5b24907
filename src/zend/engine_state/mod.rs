//! Engine globals that belong to one flow of control, and that a Fiber switch does not save.
//!
//! At every switch the globals are at the baseline: the driver's output buffers and error handler, and nothing else.
//! A task that has moved away from it takes its state along. A task that has not pays only for the comparison.

mod calls;
pub mod claims;
mod extensions;
mod guards;
mod last_results;
#[cfg(php84)]
pub(super) mod lazy;
pub(super) mod marks;
mod modules;
pub mod settings;
pub mod soap;
mod unfinished;
pub mod wsdl;

use std::{cell::Cell, mem, ptr};

use self::calls::Calls;
pub use self::{
    calls::{autoloading, is_autoloading},
    last_results::LastResults,
    unfinished::Unfinished,
};
use super::{Result, Value, output, sys::*};

crate::php_thread_local! {
    static INSISTS: u32 = 0;
}

/// Makes the next switch save everything. For a wait in the middle of C code, which no frame tells of.
pub fn insist_on_saving() {
    INSISTS.set(1);
}

/// Call when the module starts.
pub fn start() {
    // SAFETY: it runs only while no request is active.
    unsafe {
        if !(*eg()).active {
            last_results::directory::install();
        }
    }
}

/// Call when PHP has freed every object.
#[inline]
pub fn free() {
    last_results::directory::forget();
    #[cfg(php84)]
    lazy::forget();
}

#[derive(Default)]
pub struct Baseline {
    output_level: Cell<i32>,
    /// Borrowed from the driver's saved state, which lasts while tasks run.
    handler: Cell<(u32, usize)>,
    handled_levels: Cell<i32>,
    reporting: Cell<i32>,
    last_results: last_results::Places,
}

macro_rules! plain_globals {
    ($($field:ident: $type:ty = $globals:ident.$name:ident,)*) => {
        /// Globals for which zero means "not in use".
        struct Plain { $($field: $type,)* }

        impl Plain {
            fn swap(&mut self) {
                // SAFETY: each pair has the same size, and plain data.
                unsafe { $(
                    assert_eq!(size_of::<$type>(), size_of_val(&(*$globals()).$name));
                    ptr::swap((&raw mut (*$globals()).$name).cast::<$type>(), &raw mut self.$field);
                )* }
            }
        }
    };
}

plain_globals! {
    exception: usize = eg.exception,
    opline_before_exception: usize = eg.opline_before_exception,
    error_handling: u32 = eg.error_handling,
    exception_class: usize = eg.exception_class,
    fake_scope: usize = eg.fake_scope,
    serialize_lock: u32 = bg.serialize_lock,
    serializing: [usize; 2] = bg.serialize,
    unserializing: [usize; 2] = bg.unserialize,
    comparator: zend_fcall_info = bg.user_compare_fci,
    comparator_cache: zend_fcall_info_cache = bg.user_compare_fci_cache,
    opening_url: usize = fg.user_stream_current_filename,
    is_including_url: bool = pg.in_user_include,
    constant_file: usize = eg.filename_override,
    awaiting_process: i32 = fg.pclose_wait,
}

/// What `error_get_last()` gives, and `http_get_last_response_headers()`.
struct LastOutcome(i32, [u8; 4], *mut zend_string, *mut zend_string, zval);

#[inline]
fn has_last_headers() -> bool {
    // SAFETY: reads a global.
    last_headers().is_some_and(|headers| unsafe { (*headers).u1.type_info } != IS_UNDEF)
}

#[inline]
fn last_headers() -> Option<*mut zval> {
    // SAFETY: only computes an address.
    #[cfg(php84)]
    return Some(unsafe { &raw mut (*bg()).last_http_headers });
    #[cfg(not(php84))]
    None
}

impl LastOutcome {
    fn take() -> Self {
        // SAFETY: zero means that there is none.
        let mut error: Self = unsafe { mem::zeroed() };
        error.swap();
        error
    }

    fn swap(&mut self) {
        // SAFETY: exchanges owned values.
        unsafe {
            ptr::swap(&raw mut (*pg()).last_error_type, &raw mut self.0);
            ptr::swap((&raw mut (*pg()).last_error_lineno).cast::<[u8; 4]>(), &raw mut self.1);
            ptr::swap(&raw mut (*pg()).last_error_message, &raw mut self.2);
            ptr::swap(&raw mut (*pg()).last_error_file, &raw mut self.3);
            last_headers().inspect(|&headers| ptr::swap(headers, &raw mut self.4));
        }
    }
}

impl Drop for LastOutcome {
    fn drop(&mut self) {
        // SAFETY: the strings and the array are ours.
        unsafe {
            [self.2, self.3].into_iter().filter(|text| !text.is_null()).for_each(|text| fs_string_release(text));
            zval_ptr_dtor(&raw mut self.4);
        }
    }
}

/// The error handler, and those that `restore_error_handler()` would bring back.
struct Handlers {
    current: zval,
    levels: i32,
    earlier: zend_stack,
    earlier_levels: zend_stack,
}

impl Handlers {
    /// Leaves `shared` as the only handler.
    fn replace_with(shared: (u32, usize), levels: i32) -> Self {
        let empty = |size: usize| zend_stack { size: size as i32, top: 0, max: 0, elements: ptr::null_mut() };
        // SAFETY: `shared` is the bits of a live zval, and the clone counts the new reference.
        let current = unsafe {
            let mut bits: zval = mem::zeroed();
            (bits.u1.type_info, bits.value.lval) = (shared.0, shared.1 as i64);
            mem::forget(Value::borrowed(&raw const bits).clone());
            bits
        };
        let (earlier, earlier_levels) = (empty(size_of::<zval>()), empty(size_of::<i32>()));
        let mut handlers = Self { current, levels, earlier, earlier_levels };
        handlers.swap();
        handlers
    }

    fn swap(&mut self) {
        // SAFETY: exchanges owned values.
        unsafe {
            ptr::swap(&raw mut (*eg()).user_error_handler, &raw mut self.current);
            ptr::swap(&raw mut (*eg()).user_error_handler_error_reporting, &raw mut self.levels);
            ptr::swap(&raw mut (*eg()).user_error_handlers, &raw mut self.earlier);
            ptr::swap(&raw mut (*eg()).user_error_handlers_error_reporting, &raw mut self.earlier_levels);
        }
    }
}

impl Drop for Handlers {
    fn drop(&mut self) {
        // SAFETY: all of it is ours.
        unsafe {
            zval_ptr_dtor(&raw mut self.current);
            (0..self.earlier.top as usize)
                .for_each(|index| zval_ptr_dtor(self.earlier.elements.cast::<zval>().add(index)));
            zend_stack_destroy(&raw mut self.earlier);
            zend_stack_destroy(&raw mut self.earlier_levels);
        }
    }
}

/// What one flow of control had, while others run.
pub struct Saved {
    plain: Plain,
    calls: Calls,
    last_outcome: LastOutcome,
    constant_line: zend_long,
    last_results: Option<Box<LastResults>>,
    handlers: Option<Handlers>,
    buffers: output::Detached,
}

#[inline]
fn current_handler() -> (u32, usize) {
    // SAFETY: reads a global. An undefined zval's payload means nothing.
    unsafe {
        let handler = &raw const (*eg()).user_error_handler;
        if (*handler).u1.type_info == 0 { (0, 0) } else { ((*handler).u1.type_info, (*handler).value.lval as usize) }
    }
}

impl Baseline {
    /// The level of the driver's own output buffers.
    pub fn output_level(&self) -> i32 {
        self.output_level.get()
    }

    #[inline(always)]
    fn has_own_handlers(&self) -> bool {
        // SAFETY: reads globals.
        unsafe {
            (*eg()).user_error_handlers.top != 0
                || current_handler() != self.handler.get()
                || (*eg()).user_error_handler_error_reporting != self.handled_levels.get()
        }
    }

    /// Whether a task has state that outlives the call that made it.
    #[inline(always)]
    pub fn has_leftovers(&self) -> bool {
        // SAFETY: reads a global.
        let error = unsafe { (*pg()).last_error_message.addr() as u64 };
        error | u64::from(INSISTS.get()) | self.last_results.probe() != 0
            || has_last_headers()
            || calls::has_stream_errors()
            || output::level() != self.output_level.get()
            || self.has_own_handlers()
    }

    /// Whether globals are in use that can be so without a callback on the stack.
    #[inline(always)]
    fn is_mid_call() -> bool {
        // SAFETY: reads globals. They are combined without branches, since all are nearly always zero.
        unsafe {
            let pointers = (*eg()).exception.addr() | calls::probe();
            pointers | ((*eg()).error_handling | (*fg()).pclose_wait as u32) as usize != 0
        }
    }

    /// The same for those that are in use only around a callback.
    #[inline]
    fn is_mid_callback() -> bool {
        // SAFETY: as above.
        unsafe {
            let pointers = (*eg()).fake_scope.addr()
                | (*eg()).filename_override.addr()
                | (*fg()).user_stream_current_filename.addr()
                | (*bg()).user_compare_fci.size;
            let counts = (*bg()).serialize_lock
                | (*bg()).serialize.level
                | (*bg()).unserialize.level
                | u32::from((*pg()).in_user_include)
                | calls::wrapper_error_count();
            pointers | counts as usize != 0 || is_autoloading()
        }
    }

    /// Whether a task is sure to have nothing to take along when it parks.
    #[inline(always)]
    pub fn is_plainly_current(&self) -> bool {
        !(unfinished::has_callbacks() || self.has_leftovers() || Self::is_mid_call())
    }

    /// Whether the running code has no globals to save.
    #[inline]
    pub fn is_current(&self) -> bool {
        !(self.has_leftovers() || Self::is_mid_call() || Self::is_mid_callback())
    }

    /// Sets aside what the calls on the running stack have under way. Call it before [`Baseline::leave`].
    #[inline]
    pub fn set_calls_aside(&self) -> Option<Box<Unfinished>> {
        (INSISTS.get() != 0 || is_autoloading() || unfinished::may_exist()).then(|| Box::new(Unfinished::set_aside()))
    }

    /// Returns the globals to the baseline.
    #[inline(never)]
    pub fn leave(&self) -> Box<Saved> {
        // Something such as fastcgi_finish_request() may have ended the driver's buffers.
        self.output_level.set(self.output_level.get().min(output::level()));
        stop_insisting();
        // SAFETY: every field is plain data.
        let mut plain: Plain = unsafe { mem::zeroed() };
        plain.swap();
        Box::new(Saved {
            plain,
            calls: Calls::take(),
            last_outcome: LastOutcome::take(),
            constant_line: replace_constant_line(-1),
            last_results: self.take_last_results(),
            handlers: self
                .has_own_handlers()
                .then(|| Handlers::replace_with(self.handler.get(), self.handled_levels.get())),
            buffers: output::detach(self.output_level.get()),
        })
    }

    #[inline(always)]
    pub fn copy_last_results(&self) -> Option<Box<LastResults>> {
        #[cold]
        #[inline(never)]
        fn copy(places: &last_results::Places) -> Box<LastResults> {
            Box::new(places.copy())
        }
        (self.last_results.probe() != 0).then(|| copy(&self.last_results))
    }

    pub fn take_last_results(&self) -> Option<Box<LastResults>> {
        (self.last_results.probe() != 0).then(|| Box::new(self.last_results.take()))
    }

    /// Replaces those of the running code.
    #[inline(never)]
    pub fn set_last_results(&self, results: Option<Box<LastResults>>) {
        match results {
            Some(results) => self.last_results.put(*results),
            None => drop(self.take_last_results()),
        }
    }

    /// Makes the driver's present buffers and handler the baseline. The result must be kept while tasks run.
    #[inline]
    pub fn adopt(&self) -> Value {
        // SAFETY: reads globals.
        let (reporting, handler) = unsafe {
            self.handled_levels.set((*eg()).user_error_handler_error_reporting);
            ((*eg()).error_reporting, Value::copied(&raw const (*eg()).user_error_handler))
        };
        self.output_level.set(output::level());
        self.handler.set(current_handler());
        // An `@` around the driver's wait must not silence tasks.
        let is_silenced = reporting & (E_WARNING | E_NOTICE | E_DEPRECATED) as i32 == 0;
        // SAFETY: reads a setting.
        self.reporting.set(if is_silenced { unsafe { fs_configured_error_reporting() } } else { reporting });
        handler
    }

    #[inline]
    pub fn start_task(&self) {
        // SAFETY: writes an integer global.
        unsafe { (*eg()).error_reporting = self.reporting.get() };
    }

    /// Flushes a finished task's buffers, and forgets its handlers and last error. This can run PHP code.
    pub fn clear_leftovers(&self) -> Result<()> {
        output::end_above(self.output_level.get())?;
        self.output_level.set(output::level());
        drop((LastOutcome::take(), self.take_last_results()));
        calls::clear_stream_errors();
        stop_insisting();
        self.reset_handlers();
        Ok(())
    }

    pub fn reset_handlers(&self) {
        drop(Handlers::replace_with(self.handler.get(), self.handled_levels.get()));
    }
}

fn stop_insisting() {
    if INSISTS.replace(0) != 0 {
        #[cfg(php84)]
        lazy::cover_lent();
    }
}

/// The line that errors name while a constant expression is evaluated, and otherwise -1.
fn replace_constant_line(line: zend_long) -> zend_long {
    // SAFETY: an integer global.
    unsafe { (&raw mut (*eg()).lineno_override).replace(line) }
}

impl Saved {
    #[inline(never)]
    pub fn restore(self: Box<Self>, baseline: &Baseline) {
        let Self { mut plain, calls, mut last_outcome, constant_line, last_results, handlers, buffers } = *self;
        plain.swap();
        calls.put_back();
        replace_constant_line(constant_line);
        baseline.set_last_results(last_results);
        // A task that ended the request leaves its error for the shutdown functions.
        // SAFETY: reads a global.
        if unsafe { (*pg()).last_error_message.is_null() } {
            last_outcome.swap();
        }
        buffers.restore();
        if let Some(mut handlers) = handlers {
            handlers.swap();
        }
    }
}

/// Forgets the state of calls that a bailout cut short.
pub fn abandon_calls() {
    // SAFETY: every field is plain data. What they pointed to goes with the request's heap.
    unsafe { mem::zeroed::<Plain>() }.swap();
    Calls::take();
    replace_constant_line(-1);
}
