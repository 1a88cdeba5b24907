//! Catching signals while someone waits for them, in front of whatever handler was there.

use std::{
    cell::RefCell,
    ffi::{c_int, c_void},
    io, mem,
    os::fd::{IntoRawFd, RawFd},
    ptr,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, Ordering::SeqCst},
    },
};

use rustix::event::{self, EventfdFlags};

use super::{descriptor::borrow, fork};

/// Whether the disposition that we replace leads to a handler, which must still run.
pub type HasHandler = fn(c_int, &libc::sigaction) -> bool;

/// What the handler touches.
struct Shared {
    arrivals: AtomicU32,
    next: AtomicUsize,
    next_takes_info: AtomicBool,
}

static SHARED: [Shared; 65] = [const {
    Shared { arrivals: AtomicU32::new(0), next: AtomicUsize::new(0), next_takes_info: AtomicBool::new(false) }
}; 65];

/// One PHP thread's eventfd. It stays open and listed, since the handler may be running on any thread.
struct Listener {
    eventfd: RawFd,
    forks: u32,
    is_taken: AtomicBool,
    next: Option<&'static Listener>,
}

static LISTENERS: AtomicPtr<Listener> = AtomicPtr::new(ptr::null_mut());

/// Those of this process, and not of its parent.
fn listeners() -> impl Iterator<Item = &'static Listener> {
    // SAFETY: listeners are never freed.
    let first = unsafe { LISTENERS.load(SeqCst).as_ref() };
    std::iter::successors(first, |listener| listener.next).filter(|listener| listener.forks == fork::generation())
}

/// Leaves the listener to another thread when this one ends.
struct Lease(&'static Listener);

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.is_taken.store(false, SeqCst);
    }
}

thread_local! {
    static LEASE: RefCell<Option<Lease>> = const { RefCell::new(None) };
}

struct Caught {
    signal: c_int,
    subscribers: usize,
    replaced: libc::sigaction,
}

static CAUGHT: Mutex<Vec<Caught>> = Mutex::new(Vec::new());

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let shared = &SHARED[signal as usize];
    shared.arrivals.fetch_add(1, SeqCst);
    for listener in listeners() {
        // rustix leaves errno alone.
        let _ = rustix::io::write(borrow(listener.eventfd), &1_u64.to_ne_bytes());
    }
    // SAFETY: `next` is the handler that ours replaced, called in the form that it was installed with.
    unsafe {
        match (shared.next.load(SeqCst), shared.next_takes_info.load(SeqCst)) {
            (0, _) => {}
            (next, true) => mem::transmute::<usize, extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void)>(next)(
                signal, info, context,
            ),
            (next, false) => mem::transmute::<usize, extern "C" fn(c_int)>(next)(signal),
        }
    }
}

/// Installs our handler. Gives what it replaced, unless that was our handler.
fn catch(signal: c_int, has_handler: HasHandler) -> io::Result<Option<libc::sigaction>> {
    // SAFETY: a zeroed sigaction is valid, and `on_signal` is async-signal-safe.
    unsafe {
        let (mut ours, mut replaced): (libc::sigaction, libc::sigaction) = mem::zeroed();
        (ours.sa_sigaction, ours.sa_flags) = (on_signal as *const () as usize, libc::SA_SIGINFO | libc::SA_ONSTACK);
        libc::sigfillset(&raw mut ours.sa_mask);
        if libc::sigaction(signal, ptr::null(), &raw mut replaced) != 0 {
            return Err(io::Error::last_os_error());
        }
        if replaced.sa_sigaction == ours.sa_sigaction {
            return Ok(None);
        }
        let is_function = ![libc::SIG_DFL, libc::SIG_IGN].contains(&replaced.sa_sigaction);
        let (shared, is_handled) = (&SHARED[signal as usize], is_function && has_handler(signal, &replaced));
        shared.next_takes_info.store(replaced.sa_flags & libc::SA_SIGINFO != 0, SeqCst);
        shared.next.store(if is_handled { replaced.sa_sigaction } else { 0 }, SeqCst);
        ours.sa_flags |= if is_handled { replaced.sa_flags & libc::SA_RESTART } else { libc::SA_RESTART };
        if libc::sigaction(signal, &raw const ours, ptr::null_mut()) == 0 {
            Ok(Some(replaced))
        } else {
            Err(io::Error::last_os_error())
        }
    }
}

/// Call after other code may have installed a handler over ours.
pub fn reassert(has_handler: HasHandler) {
    for caught in CAUGHT.lock().unwrap_or_else(PoisonError::into_inner).iter_mut() {
        caught.replaced = catch(caught.signal, has_handler).ok().flatten().unwrap_or(caught.replaced);
    }
}

/// In a forked child, gives every signal back: those who waited for them were the parent's tasks.
pub fn release_all() {
    CAUGHT.lock().unwrap_or_else(PoisonError::into_inner).drain(..).for_each(|caught| caught.release());
}

impl Caught {
    fn release(&self) {
        // SAFETY: puts back what was there.
        unsafe { libc::sigaction(self.signal, &raw const self.replaced, ptr::null_mut()) };
    }
}

pub fn can_catch(signal: i64) -> bool {
    let signal = c_int::try_from(signal).unwrap_or(0);
    let is_known = (1..32).contains(&signal) || (libc::SIGRTMIN()..=libc::SIGRTMAX()).contains(&signal);
    // Returning from a handler for a fault would repeat the fault for ever.
    is_known
        && ![libc::SIGKILL, libc::SIGSTOP, libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL].contains(&signal)
}

/// This thread's. It becomes readable when a signal that is caught arrives.
pub fn eventfd() -> io::Result<RawFd> {
    LEASE.with_borrow_mut(|lease| {
        lease.take_if(|lease| lease.0.forks != fork::generation());
        let lease = match lease {
            Some(lease) => lease,
            none => none.insert(Lease(take_listener()?)),
        };
        Ok(lease.0.eventfd)
    })
}

fn take_listener() -> io::Result<&'static Listener> {
    let _guard = CAUGHT.lock();
    if let Some(spare) = listeners().find(|listener| !listener.is_taken.swap(true, SeqCst)) {
        return Ok(spare);
    }
    let eventfd = event::eventfd(0, EventfdFlags::NONBLOCK | EventfdFlags::CLOEXEC)?.into_raw_fd();
    let new = Listener { eventfd, forks: fork::generation(), is_taken: true.into(), next: listeners().next() };
    let new: &'static _ = Box::leak(Box::new(new));
    LISTENERS.store(ptr::from_ref(new).cast_mut(), SeqCst);
    Ok(new)
}

/// Returns whether any signal had arrived.
pub fn drain(eventfd: RawFd) -> bool {
    rustix::io::read(borrow(eventfd), &mut [0; 8]).is_ok()
}

/// One signal, caught until this is dropped.
pub struct Subscription {
    signal: c_int,
    arrivals: u32,
    forks: u32,
}

impl Subscription {
    pub fn new(signal: c_int, has_handler: HasHandler) -> io::Result<Self> {
        let arrivals = SHARED[signal as usize].arrivals.load(SeqCst);
        let mut all = CAUGHT.lock().unwrap_or_else(PoisonError::into_inner);
        match all.iter_mut().find(|caught| caught.signal == signal) {
            Some(caught) => caught.subscribers += 1,
            None => all.extend(catch(signal, has_handler)?.map(|replaced| Caught { signal, subscribers: 1, replaced })),
        }
        Ok(Self { signal, arrivals, forks: fork::generation() })
    }

    pub fn arrived(&self) -> Option<c_int> {
        (SHARED[self.signal as usize].arrivals.load(SeqCst) != self.arrivals).then_some(self.signal)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut all = CAUGHT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) =
            all.iter().position(|caught| caught.signal == self.signal && self.forks == fork::generation())
        {
            all[index].subscribers -= 1;
            if all[index].subscribers == 0 {
                all.swap_remove(index).release();
            }
        }
    }
}
