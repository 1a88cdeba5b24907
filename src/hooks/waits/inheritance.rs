//! Keeping one task's descriptors out of the commands that another starts.
//!
//! PHP opens most descriptors without `O_CLOEXEC`. In serial code the other tasks' would not be open when the command
//! starts, so they are marked close-on-exec then, and unmarked when their own task starts one or has ended.

use std::{
    cell::RefCell,
    ffi::{c_char, c_int},
    os::fd::RawFd,
};

use libc::{mode_t, pid_t, posix_spawn_file_actions_t as Actions, posix_spawnattr_t as Attributes};
use rustc_hash::FxHashMap;
use rustix::io::{FdFlags, fcntl_getfd, fcntl_setfd};

use super::{errno, set_errno};
use crate::{
    hooks::{descriptors, imports::Hook},
    reactor::{
        Identity,
        descriptor::{FileId, borrow, file_id},
    },
    runtime::{Runtime, task},
    sched::TaskId,
};

pub fn sockets() -> [Hook; 2] {
    [socket::hook(), socketpair::hook()]
}

pub fn all() -> Vec<Hook> {
    let mut hooks = vec![open::hook(), checked_open::hook(), open64::hook(), checked_open64::hook(), creat::hook()];
    hooks.extend([mkstemp::hook(), mkstemp64::hook(), dup::hook(), pipe::hook(), openpty::hook()]);
    hooks.extend([fork::hook(), posix_spawn::hook(), posix_spawnp::hook(), execv::hook(), execve::hook()]);
    hooks.extend(sockets());
    hooks
}

#[derive(Clone, Copy)]
enum Visibility {
    Inherited,
    /// We set the flag. A close inside libc goes unseen, so the number may since have come to mean another file.
    Hidden(FileId),
    /// Its opener set the flag.
    NeverInherited,
}

struct Opened {
    by: TaskId,
    identity: Identity,
    visibility: Visibility,
}

impl Opened {
    fn set_hidden(&mut self, fd: RawFd, is_hidden: bool) {
        match (self.visibility, is_hidden) {
            (Visibility::Inherited, true) => {
                let file = file_id(fd).filter(|_| fcntl_getfd(borrow(fd)) == Ok(FdFlags::empty()));
                let file = file.filter(|_| fcntl_setfd(borrow(fd), FdFlags::CLOEXEC).is_ok());
                self.visibility = file.map_or(Visibility::NeverInherited, Visibility::Hidden);
            }
            (Visibility::Hidden(file), false) => {
                if file_id(fd) == Some(file) {
                    let _ = fcntl_setfd(borrow(fd), FdFlags::empty());
                }
                self.visibility = Visibility::Inherited;
            }
            _ => {}
        }
    }
}

thread_local! {
    /// What tasks have opened in this request.
    static OPENED: RefCell<FxHashMap<RawFd, Opened>> = RefCell::default();
}

/// Notes who made a descriptor, and passes it on.
#[inline]
pub fn opened(fd: c_int) -> c_int {
    if Runtime::exists_on_any_thread() && fd > libc::STDERR_FILENO {
        Runtime::on_this_thread().inspect(|runtime| record(runtime, fd));
    }
    fd
}

fn record(runtime: &Runtime, fd: RawFd) {
    let (by, identity) = (runtime.current_id(), descriptors::identity(fd));
    OPENED.with_borrow_mut(|all| all.insert(fd, Opened { by, identity, visibility: Visibility::Inherited }));
}

/// # Safety
/// `fds` must point to two descriptors if `status` is 0.
unsafe fn opened_pair(status: c_int, fds: *const c_int) -> c_int {
    if status == 0 {
        // SAFETY: the caller's promise.
        unsafe { fds.cast::<[c_int; 2]>().read() }.into_iter().for_each(|fd| _ = opened(fd));
    }
    status
}

/// Call before the running code starts a process.
pub fn prepare_child() {
    let Some(runtime) = Runtime::on_this_thread() else { return };
    let before = errno();
    OPENED.with_borrow_mut(|all| {
        all.retain(|&fd, it| it.identity == descriptors::identity(fd));
        for (&fd, it) in all {
            task::is_concurrent(runtime, it.by).inspect(|&is_hidden| it.set_hidden(fd, is_hidden));
        }
    });
    set_errno(before);
}

/// Persistent streams go on to the next request as they were opened.
pub fn free() {
    for (fd, mut it) in OPENED.take().into_iter().filter(|(fd, it)| it.identity == descriptors::identity(*fd)) {
        it.set_hidden(fd, false);
    }
}

// On the processors that are patched, the optional mode of open() travels as a third plain argument would.
hooks! {
    fn open(path: *const c_char, flags: c_int, mode: mode_t) -> c_int {
        opened(next(path, flags, mode))
    }

    fn open64(path: *const c_char, flags: c_int, mode: mode_t) -> c_int {
        opened(next(path, flags, mode))
    }

    fn checked_open as __open_2(path: *const c_char, flags: c_int) -> c_int {
        opened(next(path, flags))
    }

    fn checked_open64 as __open64_2(path: *const c_char, flags: c_int) -> c_int {
        opened(next(path, flags))
    }

    fn creat(path: *const c_char, mode: mode_t) -> c_int {
        opened(next(path, mode))
    }

    fn mkstemp(template: *mut c_char) -> c_int {
        opened(next(template))
    }

    fn mkstemp64(template: *mut c_char) -> c_int {
        opened(next(template))
    }

    fn dup(fd: c_int) -> c_int {
        opened(next(fd))
    }

    fn socket(domain: c_int, kind: c_int, protocol: c_int) -> c_int {
        opened(descriptors::renew(next(domain, kind, protocol)))
    }

    fn socketpair(domain: c_int, kind: c_int, protocol: c_int, fds: *mut c_int) -> c_int {
        opened_pair(descriptors::renew_pair(next(domain, kind, protocol, fds), fds), fds)
    }

    fn pipe(fds: *mut c_int) -> c_int {
        opened_pair(next(fds), fds)
    }

    fn openpty(master: *mut c_int, slave: *mut c_int, name: *mut c_char, modes: *const c_void, size: *const c_void) -> c_int {
        let status = next(master, slave, name, modes, size);
        if status == 0 {
            opened(*master);
            opened(*slave);
        }
        status
    }

    fn fork() -> pid_t {
        prepare_child();
        next()
    }

    fn posix_spawn(child: *mut pid_t, path: *const c_char, actions: *const Actions, attributes: *const Attributes, arguments: *const *mut c_char, environment: *const *mut c_char) -> c_int {
        prepare_child();
        next(child, path, actions, attributes, arguments, environment)
    }

    fn posix_spawnp(child: *mut pid_t, name: *const c_char, actions: *const Actions, attributes: *const Attributes, arguments: *const *mut c_char, environment: *const *mut c_char) -> c_int {
        prepare_child();
        next(child, name, actions, attributes, arguments, environment)
    }

    fn execv(path: *const c_char, arguments: *const *const c_char) -> c_int {
        prepare_child();
        next(path, arguments)
    }

    fn execve(path: *const c_char, arguments: *const *const c_char, environment: *const *const c_char) -> c_int {
        prepare_child();
        next(path, arguments, environment)
    }
}
