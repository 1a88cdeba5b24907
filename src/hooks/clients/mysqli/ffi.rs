//! The mysqlnd connection inside mysqli's objects.
#![allow(unsafe_code)]

use std::{ffi::c_void, ptr::NonNull};

use crate::{
    runtime::connections::Held,
    zend::{Result, Value, foreign::KnownClass, sys::*, unwind},
};

pub static LINK: KnownClass = KnownClass::new("mysqli");
pub static STATEMENT: KnownClass = KnownClass::new("mysqli_stmt");
pub static RESULT: KnownClass = KnownClass::new("mysqli_result");

/// Whether the extension was built with the headers that describe mysqli's objects.
pub fn has_headers() -> bool {
    // SAFETY: returns a constant.
    unsafe { fs_knows_mysqli() }
}

fn pointer(value: &Value) -> Option<NonNull<c_void>> {
    // SAFETY: each object has the class that the shim expects.
    NonNull::new(unsafe {
        let link = || LINK.object(value).map(|link| fs_mysqli_connection(link));
        let statement = || STATEMENT.object(value).map(|it| fs_mysqli_statement_connection(it));
        link().or_else(statement).or_else(|| RESULT.object(value).map(|it| fs_mysqli_result_connection(it)))?
    })
}

pub fn address(value: &Value) -> Option<u64> {
    pointer(value).map(|connection| connection.addr().get() as u64)
}

/// A counted reference. It keeps the connection's memory, but does not keep it open.
pub struct Connection(NonNull<c_void>);

impl Connection {
    pub fn of(value: &Value) -> Option<Self> {
        // SAFETY: the object holds the connection.
        pointer(value).inspect(|connection| unsafe { fs_mysqli_retain(connection.as_ptr()) }).map(Self)
    }

    pub fn is_in_transaction(&self) -> bool {
        // SAFETY: we hold a reference.
        unsafe { fs_mysqli_in_transaction(self.0.as_ptr()) }
    }

    pub fn awaits_reply(&self) -> bool {
        // SAFETY: we hold a reference.
        unsafe { fs_mysqli_awaits_reply(self.0.as_ptr()) }
    }

    /// Gives what puts the outcome of the last statement back.
    pub fn save_outcome(self) -> impl FnOnce() {
        // SAFETY: the outcome is plain data, and the closure keeps our reference.
        unsafe {
            let mut outcome = std::mem::zeroed();
            fs_mysqli_save_outcome(self.0.as_ptr(), &raw mut outcome);
            move || {
                let connection = self;
                fs_mysqli_restore_outcome(connection.0.as_ptr(), &raw const outcome);
            }
        }
    }

    pub fn send_rollback(&self, _: &Held) -> Result<()> {
        // SAFETY: we hold a reference, and the turn keeps others from closing its stream.
        unwind::protect(|| unsafe { fs_mysqli_roll_back(self.0.as_ptr()) })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: gives up our reference.
        unsafe { fs_mysqli_release(self.0.as_ptr()) };
    }
}
