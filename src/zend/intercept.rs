//! Standing in front of PHP's own functions and engine callbacks. All of it is installed during start-up.

use std::{
    cell::RefCell,
    ffi::{c_char, c_void},
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use super::{
    Call, Result, Value,
    class::{Entry, Handler},
    sys::*,
    unwind,
};

/// Our index in every function's `reserved` array. Closures and subclasses copy that array along with the handler.
static SLOT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Returns false if it is too late, as in `dl()`, or if other extensions have taken every slot.
pub fn start() -> bool {
    // SAFETY: called when the module starts.
    let slot = unsafe { if (*eg()).active { -1 } else { zend_get_resource_handle(c"fiber_scheduler".as_ptr()) } };
    usize::try_from(slot).inspect(|&slot| SLOT.store(slot, Relaxed)).is_ok()
}

/// Runs in place of a PHP function.
pub trait Interceptor: 'static {
    /// If false, the original runs directly. It must run no PHP code.
    fn is_active(&self, call: &Call) -> bool;
    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()>;
}

struct Record<I> {
    handler: Handler,
    interceptor: I,
}

/// The function that was intercepted, and the slot for its result.
pub struct Original {
    handler: Handler,
    frame: *mut zend_execute_data,
    out: *mut zval,
}

impl Original {
    /// Fails if it throws or bails out.
    #[inline]
    pub fn call(&self) -> Result<()> {
        // SAFETY: the handler gets the frame that PHP built for it.
        unwind::protect(|| unsafe { (self.handler)(self.frame, self.out) })?;
        unwind::check()
    }

    pub fn result(&self) -> Value {
        // SAFETY: the slot always holds a valid zval.
        unsafe { Value::copied(self.out) }
    }

    /// Changes an argument that was passed, by value.
    pub fn replace_argument(&self, index: usize, value: Value) {
        // SAFETY: the slot is checked to be an argument, and owns what it holds.
        unsafe {
            assert!(index < Call::new(self.frame).count());
            let slot = self.argument(index);
            let old = slot.cast::<Value>().read();
            value.write_to(slot);
            drop(old);
        }
    }

    fn argument(&self, index: usize) -> *mut zval {
        self.frame.wrapping_add(1).cast::<zval>().wrapping_add(index)
    }

    /// Like [`Original::call`], for a function that fills a by-reference argument bit by bit.
    /// It gets a variable of its own, which other tasks cannot change under it.
    pub fn call_with_private_variable(&self, index: usize) -> Result<()> {
        // SAFETY: the slot is checked to hold a reference, which `shared` owns until it is put back.
        unsafe {
            let (call, slot, mut shared) = (Call::new(self.frame), self.argument(index), std::mem::zeroed::<zval>());
            if index >= call.count() || u32::from((*slot).u1.v.type_) != IS_REFERENCE {
                return self.call();
            }
            fs_detach_reference(slot, &raw mut shared);
            let result = self.call();
            let filled = call.value(index);
            zval_ptr_dtor(slot);
            ((*slot).value, (*slot).u1) = (shared.value, shared.u1);
            result.and_then(|()| call.assign(index, filled))
        }
    }

    pub fn set_result(&self, value: impl Into<Value>) {
        // SAFETY: the slot owns what it holds.
        drop(unsafe { self.out.cast::<Value>().replace(value.into()) });
    }
}

unsafe extern "C" fn dispatch<I: Interceptor>(frame: *mut zend_execute_data, out: *mut zval) {
    // SAFETY: `Function::intercept` stored a leaked record of this type beside this handler.
    unsafe {
        let record = &*(*(*frame).func).internal_function.reserved[SLOT.load(Relaxed)].cast::<Record<I>>();
        if record.interceptor.is_active(&Call::new(frame)) {
            intercept(record, frame, out)
        } else {
            (record.handler)(frame, out)
        }
    }
}

/// Apart, so that a call which is let through saves no registers.
///
/// # Safety
/// The pointers must be those that PHP passed to a handler.
#[inline(never)]
unsafe fn intercept<I: Interceptor>(record: &'static Record<I>, frame: *mut zend_execute_data, out: *mut zval) {
    // SAFETY: the caller's promise.
    unsafe {
        unwind::boundary(|| {
            record.interceptor.intercept(&Call::new(frame), &Original { handler: record.handler, frame, out })
        });
    }
}

/// A function or method of PHP or of an extension.
#[derive(Clone, Copy)]
pub struct Function(*mut zend_internal_function);

impl Function {
    pub fn all() -> Vec<Self> {
        // SAFETY: during start-up the table holds only internal functions.
        unsafe { pointers((*cg()).function_table).map(Self).collect() }
    }

    pub fn find(name: &str) -> Option<Self> {
        // SAFETY: as above.
        unsafe {
            Some(Self(
                zend_hash_str_find((*cg()).function_table, name.as_ptr().cast(), name.len()).as_ref()?.value.ptr.cast(),
            ))
        }
    }

    /// The methods of a class, and the copies that its built-in subclasses have of them.
    pub fn methods(base: Entry) -> Vec<Self> {
        // SAFETY: during start-up every class is internal.
        unsafe {
            let classes = pointers::<zend_class_entry>((*cg()).class_table).filter(|&class| base.is_base_of(class));
            classes.flat_map(|class| pointers(&raw const (*class).function_table)).map(Self).collect()
        }
    }

    /// # Safety
    /// `function` must be internal, and must outlive the result.
    pub(super) unsafe fn from_ptr(function: *mut zend_function) -> Self {
        Self(function.cast())
    }

    /// In lower case.
    pub fn name(self) -> String {
        // SAFETY: the function is alive.
        unsafe { text((*self.0).function_name) }.to_ascii_lowercase()
    }

    /// The extension's name, in lower case.
    pub fn extension(self) -> String {
        // SAFETY: modules outlive their functions.
        let name = unsafe { (*self.0).module.as_ref().map(|module| std::ffi::CStr::from_ptr(module.name)) };
        name.unwrap_or_default().to_string_lossy().to_ascii_lowercase()
    }

    /// Whether it has a by-value parameter with no declared type, which is how PHP's functions take resources.
    pub fn may_take_resource(self) -> bool {
        // SAFETY: there are `num_args` descriptions.
        unsafe { (0..(*self.0).num_args as usize).any(|index| fs_is_untyped((*self.0).arg_info.add(index))) }
    }

    /// Like [`Function::intercept`], for a function that is made anew for each object. Those share their records.
    pub fn intercept_copy<I: Interceptor>(self, interceptor: I) {
        thread_local! {
            static RECORDS: RefCell<Vec<(usize, *mut c_void)>> = const { RefCell::new(Vec::new()) };
        }
        // SAFETY: the function belongs to this thread, and a record depends only on its handler.
        RECORDS.with_borrow_mut(|records| unsafe {
            let slot = &raw mut (*self.0).reserved[SLOT.load(Relaxed)];
            let Some(handler) = (*self.0).handler.filter(|_| (*slot).is_null()) else { return };
            if let Some(&(_, record)) = records.iter().find(|(known, _)| *known == handler as usize) {
                *slot = record;
                (*self.0).handler = Some(dispatch::<I>);
            } else {
                self.intercept(interceptor);
                records.push((handler as usize, *slot));
            }
        });
    }

    /// Does nothing to a function that is abstract or already intercepted.
    pub fn intercept<I: Interceptor>(self, interceptor: I) {
        // SAFETY: no other thread can be calling the function yet.
        unsafe {
            let slot = &raw mut (*self.0).reserved[SLOT.load(Relaxed)];
            if let Some(handler) = (*self.0).handler
                && (*slot).is_null()
            {
                *slot = Box::into_raw(Box::new(Record { handler, interceptor })).cast::<c_void>();
                (*self.0).handler = Some(dispatch::<I>);
            }
        }
    }
}

/// An interceptor that needs no data.
pub struct Around {
    pub when: fn() -> bool,
    pub run: fn(&Call, &Original) -> Result<()>,
}

impl Interceptor for Around {
    #[inline]
    fn is_active(&self, _: &Call) -> bool {
        (self.when)()
    }

    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        (self.run)(call, original)
    }
}

/// Runs `run` once every extension has started, and before opcache compiles anything.
pub fn after_startup(run: fn()) {
    type Callback = Option<unsafe extern "C" fn() -> zend_result>;
    static CHAIN: OnceLock<(fn(), Callback)> = OnceLock::new();

    unsafe extern "C" fn started() -> zend_result {
        let Some(&(run, next)) = CHAIN.get() else { return 0 };
        unwind::contain_panic(run);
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

/// `around` gets a function that runs the autoloaders, and one that says whether the class exists by now.
pub type AroundAutoload = fn(&dyn Fn() -> Result<()>, &dyn Fn() -> bool) -> Result<()>;

pub fn around_autoload(around: AroundAutoload) {
    type Loader = unsafe extern "C" fn(*mut zend_string, *mut zend_string) -> *mut zend_class_entry;
    static CHAIN: OnceLock<(AroundAutoload, Loader)> = OnceLock::new();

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
        unwind::boundary(|| around(&load, &exists));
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
    static CHAIN: OnceLock<(AroundCallback, unsafe extern "C" fn() -> i32)> = OnceLock::new();

    unsafe extern "C" fn collect() -> i32 {
        let mut count = 0;
        if let Some(&(around, next)) = CHAIN.get() {
            // SAFETY: the collector that ours replaced.
            unwind::boundary(|| around(&mut || count = unsafe { next() }));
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
    static CHAIN: OnceLock<(fn(), Callback)> = OnceLock::new();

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
    static CHAIN: OnceLock<Chain> = OnceLock::new();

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
