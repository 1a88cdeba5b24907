//! Showing a task to Fiber observers, such as tracers and debuggers, as a Fiber of its own.
//!
//! They key their data by context, and a worker's context serves many tasks. So an observed task gets a context of
//! its own, which borrows the worker's stack. Observers see the workers too, as contexts in which no PHP code runs.

use std::{
    ffi::{c_int, c_void},
    ops::Range,
    ptr::{self, NonNull},
    sync::atomic::{AtomicPtr, Ordering::Relaxed},
};

use super::{Result, Value, frames::Site, sys::*, unwind};

/// Stands in for a list that was not found, so that tasks are shown in case there is an observer.
static UNKNOWN: usize = 1;
/// The lengths of PHP's lists of init and switch observers. OpenTelemetry adds to them during a request, through FFI.
static COUNTS: [AtomicPtr<usize>; 2] = [const { AtomicPtr::new((&raw const UNKNOWN).cast_mut()) }; 2];

#[inline(always)]
pub fn exist() -> bool {
    // SAFETY: both point to statics.
    unsafe { *COUNTS[0].load(Relaxed) | *COUNTS[1].load(Relaxed) != 0 }
}

/// Call when the module starts. PHP keeps the lists private, so each is found as the one that a registration lengthens.
pub fn find_lists() {
    unsafe extern "C" fn on_init(_: *mut zend_fiber_context) {}
    unsafe extern "C" fn on_switch(_: *mut zend_fiber_context, _: *mut zend_fiber_context) {}

    let statics = zeroed_statics_around((&raw const zend_observer_errors_observed).addr());
    let addresses = (statics.start.next_multiple_of(align_of::<zend_llist>())
        ..statics.end.saturating_sub(size_of::<zend_llist>()))
        .step_by(align_of::<zend_llist>());
    // SAFETY: all of it is mapped, and during start-up no other thread runs. Only the list that grew is changed.
    unsafe {
        let candidates: Vec<_> = addresses
            .map(ptr::with_exposed_provenance_mut::<zend_llist>)
            .filter(|&list| (*list).size == size_of::<usize>() && (*list).persistent == 1 && (*list).dtor.is_none())
            .collect();
        let registrations: [fn(); 2] = [
            || zend_observer_fiber_init_register(Some(on_init)),
            || zend_observer_fiber_switch_register(Some(on_switch)),
        ];
        for (register, count) in registrations.into_iter().zip(&COUNTS) {
            let before: Vec<_> = candidates.iter().map(|&list| (*list).count).collect();
            register();
            if let Some((&list, _)) = candidates.iter().zip(before).find(|&(&list, old)| (*list).count != old) {
                zend_llist_remove_tail(list);
                count.store(&raw mut (*list).count, Relaxed);
            }
        }
    }
}

/// The `.bss` of the program or library that holds `address`.
fn zeroed_statics_around(address: usize) -> Range<usize> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader describes one library, and `search` is the pair below.
        unsafe {
            let (address, found) = &mut *search.cast::<(usize, Range<usize>)>();
            let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            for header in headers.iter().filter(|header| header.p_type == libc::PT_LOAD) {
                let start = ((*info).dlpi_addr + header.p_vaddr) as usize;
                let zeroed = start + header.p_filesz as usize..start + header.p_memsz as usize;
                if zeroed.contains(address) {
                    *found = zeroed;
                    return 1;
                }
            }
        }
        0
    }

    let mut search = (address, 0..0);
    // SAFETY: the pair outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}

/// A stopped flow's context.
#[derive(Clone, Copy)]
pub struct Stopped(pub(super) NonNull<zend_fiber_context>);

/// One task's context. It lies in a Fiber, as observers expect of its kind.
///
/// That is not the Fiber which PHP code sees: this one says "suspended" while the task is parked, and could be resumed.
pub struct Identity {
    fiber: Value,
    /// The worker's context, while the task runs on its stack.
    host: *mut zend_fiber_context,
}

/// Observers may run PHP code, which must not switch.
fn notify(observers: impl FnOnce()) -> Result<()> {
    // SAFETY: the calls are paired.
    unsafe {
        zend_fiber_switch_block();
        let result = unwind::protect(observers);
        zend_fiber_switch_unblock();
        result
    }
}

impl Identity {
    /// Call in the spawner, whose span observers take as the parent.
    pub fn announce() -> Result<Self> {
        // SAFETY: a new Fiber is zeroed, which is the status "init". Its destructor would resume it.
        unsafe {
            let fiber = unwind::protect(|| Value::filled(|out| _ = object_init_ex(out, zend_ce_fiber)))?;
            (*fiber.as_object().expect("Fiber is a concrete class")).gc.u.type_info |= IS_OBJ_DESTRUCTOR_CALLED;
            let this = Self { fiber, host: ptr::null_mut() };
            (*this.context()).kind = zend_ce_fiber.cast();
            notify(|| zend_observer_fiber_init_notify(this.context())).map(|()| this)
        }
    }

    fn context(&self) -> *mut zend_fiber_context {
        let fiber = self.fiber.as_object().expect("it is a Fiber").cast::<zend_fiber>();
        // SAFETY: the Fiber is alive.
        unsafe { &raw mut (*fiber).context }
    }

    pub fn is_running(&self) -> bool {
        // SAFETY: reads a global.
        unsafe { (*eg()).current_fiber_context == self.context() }
    }

    /// Makes it the running context, also if this fails.
    ///
    /// Observers see `spawner` start it, since New Relic takes the parent from that switch. Xdebug asks where that is.
    ///
    /// # Safety
    /// A worker's own context must be running, and `spawner` must still be stopped. The identity must be kept, and
    /// [`Identity::end`] must be called on this stack, before the worker retires.
    pub unsafe fn start(&mut self, spawner: Option<Stopped>, site: &Site) -> Result<()> {
        // SAFETY: the caller's promise. The engine saves a stack's place in whichever context is running.
        unsafe {
            let (host, own) = ((*eg()).current_fiber_context, self.context());
            (self.host, (*own).stack, (*own).handle) = (host, (*host).stack, (*host).handle);
            let result = site.as_running(|| {
                notify(|| {
                    spawner.inspect(|spawner| pass_to(spawner.0.as_ptr()));
                    pass_to(own);
                })
            });
            spawner.inspect(|spawner| (*spawner.0.as_ptr()).status = ZEND_FIBER_STATUS_SUSPENDED);
            ((*own).status, (*eg()).current_fiber_context) = (ZEND_FIBER_STATUS_RUNNING, own);
            result
        }
    }

    /// Tells observers that the task is over, whether or not it has started. This can run PHP code.
    ///
    /// # Safety
    /// If it has started, it must be the running context.
    pub unsafe fn end(self) -> Result<()> {
        // SAFETY: the caller's promise. The stack is the worker's again before anyone could free it.
        unsafe {
            let own = self.context();
            let mut result = Ok(());
            if !self.host.is_null() {
                (*own).status = ZEND_FIBER_STATUS_DEAD;
                result = notify(|| pass_to(self.host));
                ((*self.host).status, (*eg()).current_fiber_context) = (ZEND_FIBER_STATUS_RUNNING, self.host);
                ((*own).stack, (*own).handle) = (ptr::null_mut(), ptr::null_mut());
            }
            result.and_then(|()| notify(|| zend_observer_fiber_destroy_notify(own)))
        }
    }
}

/// All that a switch does, but for changing stacks.
///
/// # Safety
/// `next` must be alive, and no real switch may follow until the running context belongs to this stack.
unsafe fn pass_to(next: *mut zend_fiber_context) {
    // SAFETY: the caller's promise.
    unsafe {
        let running = (*eg()).current_fiber_context;
        zend_observer_fiber_switch_notify(running, next);
        if (*running).status == ZEND_FIBER_STATUS_RUNNING {
            (*running).status = ZEND_FIBER_STATUS_SUSPENDED;
        }
        ((*next).status, (*eg()).current_fiber_context) = (ZEND_FIBER_STATUS_RUNNING, next);
    }
}
