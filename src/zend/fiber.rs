//! Stacks that run tasks, and the switch between them.
//!
//! A worker is an engine context of our own kind with a `Fiber` object beside it. The object always says "running",
//! so PHP refuses to resume it, its destructor does nothing, and the collector leaves its frames alone.

use std::{
    cell::Cell,
    ffi::c_void,
    mem,
    ptr::{self, NonNull},
    sync::LazyLock,
};

use super::{Callable, Result, Thrown, Value, cpu, frames, sys::*, unwind};

/// Its address marks our contexts and Fibers.
static KIND: u8 = 0;

fn kind() -> *mut c_void {
    ptr::from_ref(&KIND).cast_mut().cast()
}

/// The right to continue a stopped flow of control, once.
pub struct Context {
    engine: NonNull<zend_fiber_context>,
    top_frame: *mut zend_execute_data,
    /// Roughly where its stack ends.
    top: *const u8,
}

impl Context {
    /// Among thousands of tasks, most of a switch is spent waiting for this memory.
    #[inline(always)]
    pub fn prefetch(&self) {
        (-4..6).for_each(|line| cpu::prefetch(self.top.wrapping_offset(line * 64)));
        (-3..1).for_each(|line| cpu::prefetch(self.top_frame.cast::<u8>().wrapping_offset(line * 64)));
        cpu::prefetch(self.engine.as_ptr().cast());
    }

    pub fn is_running(&self, file: frames::RunningFile) -> bool {
        // SAFETY: a stopped stack keeps its frames.
        unsafe { frames::RunningFile::beneath(self.top_frame).any(|running| running == file) }
    }

    pub fn as_stopped(&self) -> super::observers::Stopped {
        super::observers::Stopped(self.engine)
    }

    pub fn backtrace(&self) -> Vec<String> {
        // SAFETY: a stopped stack keeps its frames.
        unsafe { frames::describe(self.top_frame) }
    }
}

/// Stops here and continues elsewhere. `choose` keeps our context for whoever comes back, and gives the next.
///
/// # Safety
/// The context that `choose` gets is not stopped until it returns. So it must only store that one, and give another.
#[inline(always)]
pub unsafe fn switch(choose: impl FnOnce(Context) -> Context) {
    // SAFETY: a `Context` exists only for a stopped flow, and is used up here.
    unsafe {
        let top_frame = (*eg()).current_execute_data;
        if let Some(fiber) = NonNull::new((*eg()).active_fiber) {
            // ReflectionFiber reads this.
            (*fiber.as_ptr()).execute_data = top_frame;
        }
        let mut transfer: zend_fiber_transfer = mem::zeroed();
        let (engine, top) = (NonNull::new_unchecked((*eg()).current_fiber_context), (&raw const transfer).cast());
        transfer.context = choose(Context { engine, top_frame, top }).engine.as_ptr();
        cpu::call_switch(zend_fiber_switch_context, &raw mut transfer);
    }
}

/// Whether PHP is somewhere that other PHP code must not interrupt.
#[inline(always)]
pub fn is_switch_forbidden() -> bool {
    // SAFETY: reads globals. A fatal error can leave the compiler's pointer set.
    unsafe {
        let is_compiling = !(*cg()).active_op_array.is_null() && !(*cg()).unclean_shutdown;
        is_compiling || !(*og()).running.is_null() || zend_fiber_switch_blocked()
    }
}

/// Whether `Fiber::suspend()` would act on a task's own Fiber.
pub fn is_task_fiber_active() -> bool {
    // SAFETY: the active Fiber is alive.
    unsafe {
        (*eg()).active_fiber.as_ref().is_some_and(|fiber| fiber.context.kind == kind()) && !zend_fiber_switch_blocked()
    }
}

/// Users' Fibers inside a parked task. They look suspended, and their destructor would resume them at the wrong place.
pub(super) struct Sheltered(Vec<*mut zend_object>);

pub(super) fn shelter_user_fibers() -> Sheltered {
    let mut fibers = Vec::new();
    // SAFETY: a context of the Fiber kind lies inside its object, and while it runs it has a caller.
    unsafe {
        let mut context = (*eg()).current_fiber_context;
        while !context.is_null() && (*context).kind == zend_ce_fiber.cast() {
            let fiber = context.byte_sub(mem::offset_of!(zend_fiber, context)).cast::<zend_fiber>();
            if (*fiber).std.gc.u.type_info & IS_OBJ_DESTRUCTOR_CALLED == 0 {
                (*fiber).std.gc.u.type_info |= IS_OBJ_DESTRUCTOR_CALLED;
                fibers.push(fiber.cast());
            }
            context = (*fiber).caller;
        }
    }
    Sheltered(fibers)
}

impl Sheltered {
    pub fn restore(self) {
        // SAFETY: a running Fiber is held by the call that resumed it. After a fatal error no destructor may run.
        unsafe {
            if !fs_had_fatal_error() {
                self.0.into_iter().for_each(|fiber| (*fiber).gc.u.type_info &= !IS_OBJ_DESTRUCTOR_CALLED);
            }
        }
    }
}

/// What a worker does.
pub trait Work {
    /// Runs tasks, and returns only for a bailout.
    fn run(worker: &Worker) -> Thrown;
    /// Takes over a worker that a bailout stopped, and gives what runs instead.
    fn bailed_out(worker: BrokenWorker) -> Context;
}

/// The running stack. A reference to it exists only on that stack, and it always has a live Fiber meanwhile.
#[repr(C)]
pub struct Worker {
    context: std::cell::UnsafeCell<zend_fiber_context>,
    fiber: Cell<*mut zend_fiber>,
    bottom: Cell<*mut zend_execute_data>,
    vm_stack: Cell<zend_vm_stack>,
}

/// Owns a worker that has no task. Dropping it frees the stack, and runs no PHP code.
pub struct IdleWorker(NonNull<Worker>);

/// Owns a worker that can never run again. Dropping it frees the stack.
pub struct BrokenWorker(#[expect(dead_code, reason = "it is only dropped")] IdleWorker);

unsafe extern "C" fn enter<W: Work>(_: *mut zend_fiber_transfer) {
    // SAFETY: the context is the first field of its worker, which lives until this stack is freed.
    let worker = unsafe { &*(*eg()).current_fiber_context.cast::<Worker>() };
    let _ = unwind::protect(|| {
        // SAFETY: this context is running.
        worker.bottom.set(unsafe { fs_vm_stack_enter(worker.context.get()) });
        worker.install_fiber();
        W::run(worker)
    });
    // The Fiber is left to the end of the request, like the frames that held it.
    if !worker.fiber.get().is_null() {
        mem::forget(Worker::terminate(worker.fiber.replace(ptr::null_mut()), None));
    }
    // SAFETY: no frame on this stack is used again, and a broken worker gives no context.
    unsafe {
        (*eg()).active_fiber = ptr::null_mut();
        worker.retire(|idle| W::bailed_out(BrokenWorker(idle)));
    }
    unreachable!("a broken worker is never resumed")
}

const MADV_GUARD_INSTALL: i32 = 102;

/// Emulators, such as qemu-user, accept the advice and do nothing. So the kernel is asked to write behind a marker.
fn has_guard_markers() -> bool {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the page is new, and only the kernel touches it. libc's own getrandom() may write without the kernel.
    unsafe {
        let page = libc::mmap(ptr::null_mut(), 1, access, kind, -1, 0);
        if page == libc::MAP_FAILED {
            return false;
        }
        let is_guarded = libc::madvise(page, 1, MADV_GUARD_INSTALL) == 0
            && libc::syscall(libc::SYS_getrandom, page, 1_usize, libc::GRND_NONBLOCK) == -1
            && *libc::__errno_location() == libc::EFAULT;
        libc::munmap(page, 1);
        is_guarded
    }
}

impl IdleWorker {
    pub fn new<W: Work>() -> Result<Self> {
        // SAFETY: a worker is valid when zeroed, and its address never changes.
        unsafe {
            let worker = Box::into_raw(Box::new(mem::zeroed::<Worker>()));
            if unwind::protect(|| fs_context_init((*worker).context.get(), kind(), Some(enter::<W>))).unwrap_or(false) {
                return Ok(Self(NonNull::new_unchecked(worker)));
            }
            drop(Box::from_raw(worker));
        }
        Err(Thrown)
    }

    pub fn address(&self) -> usize {
        // SAFETY: the context has a stack.
        unsafe { fs_context_lowest_address(self.0.as_ref().context.get()).addr() }
    }

    /// How much address space the next stack takes, guard included.
    pub fn span() -> usize {
        // SAFETY: reads a setting and a constant.
        let (size, page) = unsafe { ((*eg()).fiber_stack_size as usize, libc::sysconf(libc::_SC_PAGESIZE) as usize) };
        size.div_ceil(page).saturating_add(ZEND_FIBER_GUARD_PAGES as usize).saturating_mul(page)
    }

    /// Swaps the guard page for a marker in the page table, so that neighbouring stacks share one mapping.
    /// Returns false where the kernel cannot, which is before Linux 6.13.
    pub fn merge_mapping(&self) -> bool {
        static HAS_MARKERS: LazyLock<bool> = LazyLock::new(has_guard_markers);
        // SAFETY: the pages below the stack are its guard. They become writable only once the marker is in place.
        unsafe {
            let size = ZEND_FIBER_GUARD_PAGES as usize * libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let guard = fs_context_lowest_address(self.0.as_ref().context.get()).sub(size).cast();
            *HAS_MARKERS
                && libc::madvise(guard, size, MADV_GUARD_INSTALL) == 0
                && libc::mprotect(guard, size, libc::PROT_READ | libc::PROT_WRITE) == 0
        }
    }

    /// The worker owns itself until it retires again.
    #[inline]
    pub fn into_context(self) -> Context {
        Context { engine: mem::ManuallyDrop::new(self).0.cast(), top_frame: ptr::null_mut(), top: ptr::null() }
    }
}

impl Drop for IdleWorker {
    fn drop(&mut self) {
        // SAFETY: the stack is checked to be stopped. It stops only where its frames own nothing.
        unsafe {
            assert!((*eg()).current_fiber_context != self.0.as_ptr().cast(), "a worker freed its own stack");
            let worker = Box::from_raw(self.0.as_ptr());
            zend_fiber_destroy_context(worker.context.get());
            fs_vm_stack_free(worker.vm_stack.get());
            drop(NonNull::new(worker.fiber.get()).map(|fiber| Worker::terminate(fiber.as_ptr(), None)));
        }
    }
}

impl Worker {
    fn install_fiber(&self) {
        // SAFETY: a new Fiber is zeroed, and the worker keeps its one reference.
        unsafe {
            let object = mem::ManuallyDrop::new(Value::filled(|out| _ = object_init_ex(out, zend_ce_fiber)));
            let fiber = object.as_object().expect("Fiber is a concrete class").cast::<zend_fiber>();
            (*fiber).context.kind = kind();
            (*fiber).context.status = ZEND_FIBER_STATUS_RUNNING;
            ((*fiber).stack_bottom, (*fiber).execute_data) = (self.bottom.get(), self.bottom.get());
            Value::NULL.write_to(&raw mut (*fiber).fci.function_name);
            Value::NULL.write_to(&raw mut (*fiber).result);
            self.fiber.set(fiber);
            (*eg()).active_fiber = fiber;
        }
    }

    /// Runs a task's callable, which `ReflectionFiber::getCallable()` shows meanwhile.
    #[inline(always)]
    pub fn call(&self, callable: Callable) -> Result<Value> {
        let callable = mem::ManuallyDrop::new(callable);
        // SAFETY: the slot holds null between tasks, and owns the callable during the call.
        unsafe {
            let shown = &raw mut (*self.fiber.get()).fci.function_name;
            Value::adopt_object(callable.0.as_ptr()).write_to(shown);
            let result = callable.call_unprotected(&[]);
            Value::NULL.write_to(shown);
            drop(mem::ManuallyDrop::into_inner(callable));
            result
        }
    }

    /// Whether PHP code could tell if the next task had the same Fiber.
    #[inline]
    pub fn is_fiber_known(&self) -> bool {
        // SAFETY: the worker keeps its Fiber alive.
        let header = unsafe { (*self.fiber.get()).std.gc };
        // SAFETY: the union has one member.
        header.refcount > 1 || unsafe { header.u.type_info } & IS_OBJ_WEAKLY_REFERENCED != 0
    }

    /// Terminates the Fiber with a result, or as having thrown, and takes a new one. This can run PHP code.
    #[cold]
    pub fn replace_fiber(&self, result: Option<&Value>) {
        let old = self.fiber.get();
        self.install_fiber();
        drop(Self::terminate(old, result));
    }

    fn terminate(fiber: *mut zend_fiber, result: Option<&Value>) -> Value {
        // SAFETY: the callers give up the worker's reference to its live Fiber, whose result is null.
        unsafe {
            (*fiber).context.status = ZEND_FIBER_STATUS_DEAD;
            ((*fiber).stack_bottom, (*fiber).execute_data) = (ptr::null_mut(), ptr::null_mut());
            match result {
                Some(result) => result.clone().write_to(&raw mut (*fiber).result),
                None => (*fiber).flags |= ZEND_FIBER_FLAG_THREW as u8,
            }
            Value::adopt_object(fiber.cast())
        }
    }

    /// Like [`switch`], for a worker between tasks.
    ///
    /// # Safety
    /// As for [`switch`]. Also, the stack may be freed while it is stopped, so nothing else may point into it.
    #[inline(always)]
    pub unsafe fn retire(&self, choose: impl FnOnce(IdleWorker) -> Context) {
        // SAFETY: the caller's promise.
        unsafe {
            self.vm_stack.set((*eg()).vm_stack);
            switch(|_| choose(IdleWorker(NonNull::from(self))));
        }
    }
}
