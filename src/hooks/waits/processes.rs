//! Commands on a pipe: `popen()` and `pclose()`, which the `exec` family and `mail()` use too.

use std::{
    cell::RefCell,
    ffi::{CStr, CString, c_char, c_int},
    mem,
    os::fd::{AsRawFd, IntoRawFd, OwnedFd},
    ptr,
};

use libc::{FILE, pid_t};
use rustc_hash::FxHashMap;
use rustix::{
    fs::{MemfdFlags, SeekFrom},
    io::Errno,
    pipe::PipeFlags,
};

use super::{children::Claim, errno, inheritance, readiness::notice_close, set_errno};
use crate::{
    hooks::{
        descriptors,
        imports::Hook,
        waiter::{Result, Waiter},
    },
    reactor::descriptor,
    zend::frames,
};

pub fn all() -> Vec<Hook> {
    vec![popen::hook(), pclose::hook()]
}

/// Linux's default limit.
const LARGEST_PIPE: usize = 1 << 20;

struct Command {
    child: pid_t,
    /// For one that ends within the call that started it.
    claim: Option<Claim>,
}

thread_local! {
    /// libc would not tell us the process behind a `popen()`, so tasks use one of our own.
    static COMMANDS: RefCell<FxHashMap<usize, Command>> = RefCell::default();
    /// The commands that will send the mails which are being written.
    static MAILERS: RefCell<FxHashMap<usize, CString>> = RefCell::default();
}

/// Starts a shell that has `file` as its descriptor `target`.
fn spawn(command: &CStr, file: &OwnedFd, target: c_int) -> Result<pid_t> {
    let arguments = [c"sh".as_ptr(), c"-c".as_ptr(), command.as_ptr(), ptr::null()];
    // SAFETY: the actions are initialised before use, and the list of arguments ends with null.
    unsafe {
        unsafe extern "C" {
            static environ: *const *mut c_char;
        }
        let (mut child, mut actions) = (0, mem::zeroed());
        libc::posix_spawn_file_actions_init(&raw mut actions);
        let mut error = libc::posix_spawn_file_actions_adddup2(&raw mut actions, file.as_raw_fd(), target);
        if error == 0 {
            let (shell, arguments) = (c"/bin/sh".as_ptr(), arguments.as_ptr().cast());
            error = libc::posix_spawn(&raw mut child, shell, &raw const actions, ptr::null(), arguments, environ);
        }
        libc::posix_spawn_file_actions_destroy(&raw mut actions);
        if error == 0 { Ok(child) } else { Err(Errno::from_raw_os_error(error)) }
    }
}

fn into_file(fd: OwnedFd, mode: &CStr) -> Result<*mut FILE> {
    // SAFETY: the descriptor is open, and the file takes it over.
    let file = ptr::NonNull::new(unsafe { libc::fdopen(fd.as_raw_fd(), mode.as_ptr()) }).ok_or(Errno::NOMEM)?;
    descriptors::retire(fd.into_raw_fd());
    Ok(file.as_ptr())
}

fn start_command(command: &CStr, mode: &CStr) -> Result<*mut FILE> {
    let (reader, writer) = rustix::pipe::pipe_with(PipeFlags::CLOEXEC)?;
    let (ours, theirs, target) = if mode == c"r" { (reader, writer, 1) } else { (writer, reader, 0) };
    let file = into_file(ours, mode)?;
    // SAFETY: nobody else has the file yet.
    let child = spawn(command, &theirs, target).inspect_err(|_| _ = unsafe { libc::fclose(file) })?;
    let claim = (!frames::is_innermost(&["popen"])).then(|| Claim::new(child));
    COMMANDS.with_borrow_mut(|commands| commands.insert(file.addr(), Command { child, claim }));
    Ok(file)
}

/// PHP writes a mail through stdio, whose waits cannot park, and a cancelled write would deliver half of it. So it
/// goes into a file in memory, and the mailer starts once that is whole.
fn begin_mail(mailer: &CStr) -> Result<*mut FILE> {
    let file = into_file(rustix::fs::memfd_create(c"mail", MemfdFlags::CLOEXEC)?, c"w")?;
    MAILERS.with_borrow_mut(|mailers| mailers.insert(file.addr(), mailer.into()));
    Ok(file)
}

/// # Safety
/// `file` must be open, and is closed.
unsafe fn send_mail(mailer: &CStr, file: *mut FILE) -> Result<c_int> {
    // SAFETY: the caller's promise.
    let mail = unsafe {
        let mail = rustix::io::fcntl_dupfd_cloexec(descriptor::borrow(libc::fileno(file)), 3);
        if libc::ferror(file) | libc::fclose(file) == 0 { mail } else { Err(Errno::IO) }
    }?;
    let child = Claim::new(start_mailer(mailer, mail)?);
    Ok(finish_command(&child, false))
}

/// The mailer reads a pipe, as in plain PHP, since a security policy may keep it from reading our file.
fn start_mailer(mailer: &CStr, mail: OwnedFd) -> Result<pid_t> {
    let size = rustix::fs::seek(&mail, SeekFrom::End(0))? as usize;
    let (reader, writer) = rustix::pipe::pipe_with(PipeFlags::CLOEXEC)?;
    if size <= LARGEST_PIPE && rustix::pipe::fcntl_setpipe_size(&writer, size).is_ok() {
        let mut bytes = vec![0; size];
        if rustix::io::pread(&mail, &mut bytes[..], 0)? == size && rustix::io::write(writer, &bytes)? == size {
            return spawn(mailer, &reader, 0);
        }
    }
    rustix::fs::seek(&mail, SeekFrom::Start(0))?;
    let pipeline = [b"command -p cat 2>/dev/null | {\n", mailer.to_bytes(), b"\n}"].concat();
    spawn(&CString::new(pipeline).map_err(|_| Errno::INVAL)?, &mail, 0)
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
        let command = CStr::from_ptr(command);
        let mail = frames::is_innermost(&["mail", "mb_send_mail", "error_log"]).then(|| begin_mail(command).ok());
        mail.flatten().map_or_else(|| start_command(command, CStr::from_ptr(mode)), Ok).unwrap_or_else(|error| {
            set_errno(error.raw_os_error());
            ptr::null_mut()
        })
    }

    fn pclose(file: *mut FILE) -> c_int {
        if let Ok(Some(mailer)) = MAILERS.try_with(|mailers| mailers.borrow_mut().remove(&file.addr())) {
            return send_mail(&mailer, file).unwrap_or(-1);
        }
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
