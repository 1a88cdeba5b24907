//! Commands on a pipe: `popen()` and `pclose()`, which the `exec` family uses too.

use std::{
    cell::RefCell,
    ffi::{CStr, c_char, c_int},
    mem,
    os::fd::{AsRawFd, IntoRawFd},
    ptr,
};

use libc::{FILE, pid_t};
use rustix::{io::Errno, pipe::PipeFlags};

use super::{children::Claim, errno, inheritance, readiness::notice_close, set_errno};
use crate::{
    hooks::{
        descriptors,
        imports::Hook,
        waiter::{Result, Waiter},
    },
    zend::frames,
};

pub fn all() -> Vec<Hook> {
    vec![popen::hook(), pclose::hook()]
}

struct Command {
    child: pid_t,
    /// For one that ends within the call that started it.
    claim: Option<Claim>,
}

thread_local! {
    /// libc would not tell us the process behind a `popen()`, so tasks use one of our own.
    static COMMANDS: RefCell<rustc_hash::FxHashMap<usize, Command>> = RefCell::default();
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
        let claim = (!frames::is_innermost(&["popen"])).then(|| Claim::new(child));
        COMMANDS.with_borrow_mut(|commands| commands.insert(file.addr(), Command { child, claim }));
        Ok(file)
    }
}

/// Gives the command's wait status.
fn finish_command(child: &Claim, was_interrupted: bool) -> c_int {
    match Waiter::with(|waiter| child.wait(waiter)) {
        Some(status) => status,
        // Outside a gate this is a handle that goes while a cancelled task unwinds, which must not hold up the rest.
        None if was_interrupted => child.wait_or_dismiss(),
        None => child.wait_blocking(),
    }
    .unwrap_or(-1)
}

hooks! {
    fn popen(command: *const c_char, mode: *const c_char) -> *mut FILE {
        inheritance::prepare_child();
        if Waiter::with(|_| ()).is_none() || ![c"r", c"w"].contains(&CStr::from_ptr(mode)) {
            return next(command, mode);
        }
        start_command(CStr::from_ptr(command), CStr::from_ptr(mode)).unwrap_or_else(|error| {
            set_errno(error.raw_os_error());
            ptr::null_mut()
        })
    }

    fn pclose(file: *mut FILE) -> c_int {
        let command = COMMANDS.try_with(|commands| commands.borrow_mut().remove(&file.addr()));
        let Ok(Some(Command { child, claim })) = command else { return next(file) };
        let (fd, before) = (libc::fileno(file), errno());
        let was_interrupted = descriptors::was_interrupted(fd);
        notice_close(fd);
        libc::fclose(file);
        let status = finish_command(&claim.unwrap_or_else(|| Claim::new(child)), was_interrupted);
        set_errno(before);
        status
    }
}
