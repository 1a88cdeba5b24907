//! Waiting for child processes.

use std::{
    cell::RefCell,
    ffi::{CStr, c_char, c_int},
    mem,
    os::fd::{AsRawFd, IntoRawFd},
    ptr,
};

use libc::{FILE, WNOHANG, pid_t};
use rustix::{io::Errno, pipe::PipeFlags};

use super::{checked, either, errno, readiness::notice_close, set_errno};
use crate::{
    hooks::{
        descriptors,
        imports::Hook,
        waiter::{Result, Waiter},
    },
    reactor::threads::REAPERS,
    runtime::Runtime,
    zend::request,
};

pub fn all() -> Vec<Hook> {
    vec![wait::hook(), wait3::hook(), wait4::hook(), waitpid::hook(), waitid::hook(), popen::hook(), pclose::hook()]
}

/// `attempt` gets the options, and gives 0 while the child is running.
fn wait_parking(waiter: &Waiter, options: c_int, attempt: impl Fn(c_int) -> pid_t) -> Result<pid_t> {
    let attempt = || checked(attempt(options | WNOHANG));
    if options & WNOHANG == 0 { waiter.retry(|| Some(attempt()).filter(|result| *result != Ok(0)))? } else { attempt() }
}

/// Ends a child whose handle is going, so that a cancelled call leaves neither a process nor a zombie.
fn dismiss(child: pid_t) {
    if Runtime::on_this_thread().is_some_and(Runtime::is_parents_task) {
        return;
    }
    // SAFETY: the child has not been waited for, so the number is still its own.
    unsafe { libc::kill(child, libc::SIGTERM) };
    // SAFETY: no status is asked for.
    let _ = REAPERS.run(move || _ = unsafe { libc::waitpid(child, ptr::null_mut(), 0) });
}

thread_local! {
    /// libc would not tell us the process behind a `popen()`, so tasks use one of our own.
    static COMMANDS: RefCell<rustc_hash::FxHashMap<usize, pid_t>> = RefCell::default();
}

fn start_command(command: &CStr, mode: &CStr) -> Result<*mut FILE> {
    let (reader, writer) = rustix::pipe::pipe_with(PipeFlags::CLOEXEC)?;
    let (ours, theirs, target) = if mode == c"r" { (reader, writer, 1) } else { (writer, reader, 0) };
    let arguments = [c"sh".as_ptr(), c"-c".as_ptr(), command.as_ptr(), ptr::null()];
    // SAFETY: the actions are initialised before use, and the list of arguments ends with null.
    unsafe {
        unsafe extern "C" {
            static environ: *const *mut c_char;
        }
        let file = ptr::NonNull::new(libc::fdopen(ours.as_raw_fd(), mode.as_ptr())).ok_or(Errno::NOMEM)?.as_ptr();
        descriptors::retire(ours.into_raw_fd());
        let (mut child, mut actions) = (0, mem::zeroed());
        libc::posix_spawn_file_actions_init(&raw mut actions);
        let mut error = libc::posix_spawn_file_actions_adddup2(&raw mut actions, theirs.as_raw_fd(), target);
        if error == 0 {
            let (shell, arguments) = (c"/bin/sh".as_ptr(), arguments.as_ptr().cast());
            error = libc::posix_spawn(&raw mut child, shell, &raw const actions, ptr::null(), arguments, environ);
        }
        libc::posix_spawn_file_actions_destroy(&raw mut actions);
        if error != 0 {
            libc::fclose(file);
            return Err(Errno::from_raw_os_error(error));
        }
        COMMANDS.with_borrow_mut(|commands| commands.insert(file.addr(), child));
        Ok(file)
    }
}

/// Gives the command's wait status.
fn finish_command(child: pid_t, was_interrupted: bool) -> c_int {
    let status = std::cell::Cell::new(-1);
    // SAFETY: the status outlives the call.
    let attempt = |options| unsafe { libc::waitpid(child, status.as_ptr(), options) };
    // Outside a gate this is a handle that goes while a cancelled task unwinds, which must not hold up the rest.
    let blocking = || if was_interrupted && attempt(WNOHANG) == 0 { dismiss(child) } else { wait_blocking(attempt) };
    match Waiter::with(|waiter| wait_parking(waiter, 0, attempt)) {
        None => blocking(),
        Some(Err(Errno::CANCELED)) => dismiss(child),
        Some(_) => {}
    }
    status.get()
}

fn wait_blocking(attempt: impl Fn(c_int) -> pid_t) {
    while checked(attempt(0)) == Err(Errno::INTR) {}
}

hooks! {
    fn wait(status: *mut c_int) -> pid_t {
        either(|| next(status), |waiter| wait_parking(waiter, 0, |options| libc::waitpid(-1, status, options)))
    }

    fn wait3(status: *mut c_int, options: c_int, usage: *mut libc::rusage) -> pid_t {
        let attempt = |options| next(status, options, usage);
        either(|| attempt(options), |waiter| wait_parking(waiter, options, attempt))
    }

    fn wait4(child: pid_t, status: *mut c_int, options: c_int, usage: *mut libc::rusage) -> pid_t {
        let attempt = |options| next(child, status, options, usage);
        either(|| attempt(options), |waiter| wait_parking(waiter, options, attempt))
    }

    fn waitpid(child: pid_t, status: *mut c_int, options: c_int) -> pid_t {
        let attempt = |options| next(child, status, options);
        either(|| attempt(options), |waiter| {
            let result = wait_parking(waiter, options, attempt);
            if result == Err(Errno::CANCELED) && request::is_closing_process() && attempt(WNOHANG) == 0 {
                dismiss(child);
            }
            result
        })
    }

    fn waitid(kind: libc::idtype_t, id: libc::id_t, info: *mut libc::siginfo_t, options: c_int) -> c_int {
        let attempt = |options| if next(kind, id, info, options) < 0 { -1 } else { (*info).si_pid() };
        either(|| next(kind, id, info, options), |waiter| wait_parking(waiter, options, attempt).map(|_| 0))
    }

    fn popen(command: *const c_char, mode: *const c_char) -> *mut FILE {
        if Waiter::with(|_| ()).is_none() || ![c"r", c"w"].contains(&CStr::from_ptr(mode)) {
            return next(command, mode);
        }
        start_command(CStr::from_ptr(command), CStr::from_ptr(mode)).unwrap_or_else(|error| {
            set_errno(error.raw_os_error());
            ptr::null_mut()
        })
    }

    fn pclose(file: *mut FILE) -> c_int {
        let child = COMMANDS.try_with(|commands| commands.borrow_mut().remove(&file.addr()));
        let Ok(Some(child)) = child else { return next(file) };
        let (fd, before) = (libc::fileno(file), errno());
        let was_interrupted = descriptors::was_interrupted(fd);
        notice_close(fd);
        libc::fclose(file);
        let status = finish_command(child, was_interrupted);
        set_errno(before);
        status
    }
}
