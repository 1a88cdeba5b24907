//! Waiting for child processes.
//!
//! In plain PHP nothing runs while `proc_close()` waits, so no signal handler can reap its child. Here one can, and
//! then the status is put aside for the call that claimed it, and the handler never hears of that child.

use std::{cell::RefCell, ffi::c_int, ptr};

use libc::{WNOHANG, pid_t};
use rustc_hash::FxHashMap;
use rustix::io::Errno;

use super::{checked, either};
use crate::{
    hooks::{
        imports::Hook,
        waiter::{Result, Waiter},
    },
    reactor::threads::REAPERS,
    runtime::Runtime,
    zend::request,
};

pub fn all() -> Vec<Hook> {
    vec![wait::hook(), wait3::hook(), wait4::hook(), waitpid::hook(), waitid::hook()]
}

thread_local! {
    /// The claimed children, each with its status once somebody else has reaped it.
    static CLAIMED: RefCell<FxHashMap<pid_t, Option<c_int>>> = RefCell::default();
}

pub fn free() {
    CLAIMED.take();
}

/// While this lives, the child's exit status goes to nobody else.
pub struct Claim(pid_t);

impl Claim {
    pub fn new(child: pid_t) -> Self {
        let _ = CLAIMED.try_with(|claimed| claimed.borrow_mut().insert(child, None));
        Self(child)
    }

    /// `Ok(None)` while the child is running.
    fn status(&self, options: c_int) -> Result<Option<c_int>> {
        if let Ok(Some(Some(status))) = CLAIMED.try_with(|claimed| claimed.borrow().get(&self.0).copied()) {
            return Ok(Some(status));
        }
        let mut status = 0;
        // SAFETY: the status outlives the call.
        checked(unsafe { libc::waitpid(self.0, &raw mut status, options) }).map(|child| (child > 0).then_some(status))
    }

    pub fn wait(&self, waiter: &Waiter) -> Result<c_int> {
        waiter.retry(|| self.status(WNOHANG).transpose()).unwrap_or_else(|error| self.wait_or_dismiss().and(Err(error)))
    }

    pub fn wait_blocking(&self) -> Result<c_int> {
        loop {
            match self.status(0) {
                Ok(None) | Err(Errno::INTR) => {}
                Ok(Some(status)) => return Ok(status),
                Err(error) => return Err(error),
            }
        }
    }

    /// Ends a child that is still running, so that a cancelled call leaves neither a process nor a zombie.
    pub fn wait_or_dismiss(&self) -> Result<c_int> {
        let child = self.0;
        self.status(WNOHANG)?.ok_or_else(|| {
            // SAFETY: the child has not been waited for, so the number is still its own.
            unsafe { libc::kill(child, libc::SIGTERM) };
            // SAFETY: no status is asked for.
            let _ = REAPERS.run(move || _ = unsafe { libc::waitpid(child, ptr::null_mut(), 0) });
            Errno::CANCELED
        })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = CLAIMED.try_with(|claimed| claimed.borrow_mut().remove(&self.0));
    }
}

/// Keeps the status of a claimed child that has ended, and says whether it did.
fn put_aside(child: pid_t, status: c_int) -> bool {
    let has_ended = child > 0 && (libc::WIFEXITED(status) || libc::WIFSIGNALED(status));
    let keep = |claimed: &RefCell<FxHashMap<_, _>>| claimed.borrow_mut().get_mut(&child).map(|it| *it = Some(status));
    has_ended && Runtime::on_this_thread().is_some() && CLAIMED.try_with(keep).is_ok_and(|kept| kept.is_some())
}

/// `attempt` gets the options, and gives 0 while the child is running.
fn wait_parking(waiter: &Waiter, options: c_int, attempt: impl Fn(c_int) -> pid_t) -> Result<pid_t> {
    let attempt = || checked(attempt(options | WNOHANG));
    if options & WNOHANG == 0 { waiter.retry(|| Some(attempt()).filter(|result| *result != Ok(0)))? } else { attempt() }
}

/// Waits for a child that nobody has claimed. `reap` gets the place for the status, and the options.
///
/// # Safety
/// `out` must be null or writable.
unsafe fn wait_unclaimed(out: *mut c_int, options: c_int, reap: impl Fn(*mut c_int, c_int) -> pid_t) -> pid_t {
    let attempt = |options| loop {
        let mut status = 0;
        let child = reap(&raw mut status, options);
        if !put_aside(child, status) {
            if child > 0 && !out.is_null() {
                // SAFETY: the caller's promise.
                unsafe { out.write(status) };
            }
            return child;
        }
    };
    either(|| attempt(options), |waiter| wait_parking(waiter, options, attempt))
}

/// What `waitpid()` would have given for a child that has ended.
fn wait_status(code: c_int, value: c_int) -> Option<c_int> {
    const DUMPED_CORE: c_int = 0x80;
    match code {
        libc::CLD_EXITED => Some(libc::W_EXITCODE(value, 0)),
        libc::CLD_KILLED => Some(value),
        libc::CLD_DUMPED => Some(value | DUMPED_CORE),
        _ => None,
    }
}

hooks! {
    fn wait(status: *mut c_int) -> pid_t {
        wait_unclaimed(status, 0, |status, options| if options == 0 { next(status) } else { libc::waitpid(-1, status, options) })
    }

    fn wait3(status: *mut c_int, options: c_int, usage: *mut libc::rusage) -> pid_t {
        wait_unclaimed(status, options, |status, options| next(status, options, usage))
    }

    fn wait4(child: pid_t, status: *mut c_int, options: c_int, usage: *mut libc::rusage) -> pid_t {
        wait_unclaimed(status, options, |status, options| next(child, status, options, usage))
    }

    fn waitpid(child: pid_t, status: *mut c_int, options: c_int) -> pid_t {
        let is_closing = options == 0 && !status.is_null() && Waiter::with(|_| request::is_closing_process()) == Some(true);
        if !is_closing {
            return wait_unclaimed(status, options, |status, options| next(child, status, options));
        }
        either(|| next(child, status, options), |waiter| {
            status.write(Claim::new(child).wait(waiter)?);
            Ok(child)
        })
    }

    fn waitid(kind: libc::idtype_t, id: libc::id_t, info: *mut libc::siginfo_t, options: c_int) -> c_int {
        if info.is_null() {
            return next(kind, id, info, options);
        }
        let attempt = |options| loop {
            if next(kind, id, info, options) < 0 {
                return -1;
            }
            let (child, status) = ((*info).si_pid(), wait_status((*info).si_code, (*info).si_status()));
            if options & libc::WNOWAIT != 0 || !status.is_some_and(|status| put_aside(child, status)) {
                return child;
            }
        };
        either(|| attempt(options), |waiter| wait_parking(waiter, options, attempt)).min(0)
    }
}
