//! mysqlnd's connections.
#![allow(unsafe_code)]

use std::{ffi::c_void, ptr::NonNull};

use crate::{
    hooks::{
        active_call,
        imports::symbol,
        setup::Libraries,
        sql::{Link, Loss},
    },
    runtime::connections::Held,
    zend::{Result, sys::*, unwind},
};

/// Returns false if the extension was built without mysqlnd's headers.
pub fn install(_startup: &Libraries) -> bool {
    extern "C" fn is_cut() -> bool {
        unwind::contain_panic(active_call::is_cut)
    }
    let Some(methods) = symbol(c"mysqlnd_plugin_methods_xetters") else { return false };
    // SAFETY: the symbol is the table that the shim expects, and during start-up no connection exists.
    unsafe { fs_mysqlnd_install(methods.as_ptr(), Some(is_cut)) && super::kill::install(methods) }
}

/// A counted reference. It keeps the connection's memory, but does not keep it open.
pub struct Connection(NonNull<c_void>);

impl Connection {
    /// # Safety
    /// `connection` must be a live `MYSQLND_CONN_DATA`.
    pub unsafe fn new(connection: NonNull<c_void>) -> Self {
        // SAFETY: the caller's promise.
        unsafe { fs_mysqlnd_retain(connection.as_ptr()) };
        Self(connection)
    }

    pub(super) fn as_ptr(&self) -> *mut c_void {
        self.0.as_ptr()
    }

    pub fn address(&self) -> u64 {
        self.0.addr().get() as u64
    }

    /// Whether statements or results refer to it, beside its link and this.
    pub fn has_dependants(&self) -> bool {
        // SAFETY: we hold a reference.
        unsafe { fs_mysqlnd_references(self.0.as_ptr()) > 2 }
    }

    /// Gives what puts the outcome of the last statement back.
    pub fn save_outcome(self) -> impl FnOnce() {
        // SAFETY: the outcome is plain data, and the closure keeps our reference.
        unsafe {
            let mut outcome = std::mem::zeroed();
            fs_mysqlnd_save_outcome(self.0.as_ptr(), &raw mut outcome);
            move || {
                let connection = self;
                fs_mysqlnd_restore_outcome(connection.0.as_ptr(), &raw const outcome);
            }
        }
    }
}

impl Link for Connection {
    fn is_open(&self) -> bool {
        // SAFETY: we hold a reference.
        unsafe { fs_mysqlnd_is_open(self.0.as_ptr()) }
    }

    fn is_in_transaction(&self) -> bool {
        // SAFETY: we hold a reference.
        unsafe { fs_mysqlnd_in_transaction(self.0.as_ptr()) }
    }

    fn owes_reply(&self) -> bool {
        // SAFETY: we hold a reference.
        unsafe { fs_mysqlnd_awaits_reply(self.0.as_ptr()) }
    }

    fn skip_reply(&self, _: &Held) -> Result<()> {
        // SAFETY: we hold a reference, and the turn keeps others from closing its stream.
        unwind::protect(|| unsafe { fs_mysqlnd_skip_reply(self.0.as_ptr()) })
    }

    /// Code outside tasks may yet ask for the outcome of its own last statement.
    fn run(&self, sql: &[u8], _: &Held) -> Result<bool> {
        // SAFETY: we hold a reference, and the turn keeps others from closing its stream.
        unsafe {
            let restore = Self::new(self.0).save_outcome();
            unwind::protect(|| fs_mysqlnd_run(self.0.as_ptr(), sql.as_ptr().cast(), sql.len())).inspect(|_| restore())
        }
    }

    fn explain(&self, loss: Loss) {
        // SAFETY: we hold a reference, and the text is static.
        unsafe { fs_mysqlnd_explain(self.0.as_ptr(), loss.explanation().as_ptr()) };
    }

    fn close(&self, loss: Loss, _: &Held) -> Result<()> {
        self.explain(loss);
        // SAFETY: we hold a reference, and the turn means that no call is using the stream.
        unwind::protect(|| unsafe { fs_mysqlnd_close(self.0.as_ptr()) })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: gives up our reference.
        unsafe { fs_mysqlnd_release(self.0.as_ptr()) };
    }
}
