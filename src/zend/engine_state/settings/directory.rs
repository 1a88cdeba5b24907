//! The working directory.

use std::{cell::Cell, os::fd::OwnedFd};

use rustix::{
    fs::{Mode, OFlags},
    process::fchdir,
};

use super::call_unseen;
use crate::zend::{Value, sys::*};

/// Beyond these, directories are known by their paths alone, so that a crowd of tasks does not use up descriptors.
const MOST_OPEN: usize = 64;

thread_local! {
    static OPEN: Cell<usize> = const { Cell::new(0) };
}

pub struct Directory {
    /// Null if it had been removed.
    path: Value,
    /// Finds it after it is renamed or removed, as the process would have.
    handle: Option<OwnedFd>,
}

impl PartialEq for Directory {
    fn eq(&self, other: &Self) -> bool {
        self.path.as_bytes() == other.path.as_bytes()
    }
}

impl Directory {
    pub fn current() -> Self {
        // SAFETY: writes a new string, or nothing.
        let path = unsafe { Value::filled(|out| fs_working_directory(out)) };
        let open = || rustix::fs::open(".", OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok();
        let handle = (!cfg!(php_zts) && OPEN.get() < MOST_OPEN).then(open).flatten();
        OPEN.set(OPEN.get() + usize::from(handle.is_some()));
        Self { path, handle }
    }

    /// It ends with PHP's own `chdir()`, which tells the stat cache and opcache.
    pub fn enter(&self) -> bool {
        match &self.handle {
            Some(handle) => fchdir(handle).inspect(|()| drop(call_unseen("chdir", &[".".into()]))).is_ok(),
            None => !self.path.is_null() && call_unseen("chdir", std::slice::from_ref(&self.path)).is_truthy(),
        }
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        OPEN.set(OPEN.get() - usize::from(self.handle.is_some()));
    }
}
