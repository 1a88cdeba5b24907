//! Ini values.

use std::ptr;

use crate::zend::{Value, sys::*};

/// The beginnings of names that stay shared. Each governs the process, the response or the one session, and its
/// handler restarts a timer, refuses to go back or frees what is in use.
const SHARED: &str = "memory_ max_memory_limit max_execution_time open_basedir ignore_user_abort session. opcache. \
    fiber. fiber_scheduler. zlib.output_ tidy.clean_output url_rewriter. assert.callback \
    xdebug. datadog. ddtrace. newrelic. opentelemetry.";

/// An entry of this thread's table, which lasts as long as its extension.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry(*mut zend_ini_entry);

impl Entry {
    /// `None` for one that does not exist or stays shared.
    pub fn find(name: &[u8]) -> Option<Self> {
        if SHARED.split_whitespace().any(|start| name.starts_with(start.as_bytes())) {
            return None;
        }
        // SAFETY: the table holds entries.
        unsafe {
            let found = zend_hash_str_find((*eg()).ini_directives, name.as_ptr().cast(), name.len()).as_ref()?;
            Some(Self(found.value.ptr.cast()))
        }
    }

    pub fn name(self) -> String {
        // SAFETY: the entry is alive.
        unsafe { text((*self.0).name) }
    }

    pub fn is_error_level(self) -> bool {
        // SAFETY: the entry is alive.
        unsafe { bytes((*self.0).name) == b"error_reporting" }
    }

    /// The very string and not a copy, since a parked call may still point into it when it is replaced.
    pub fn read(self) -> Value {
        // SAFETY: the value is null or alive.
        unsafe { (*self.0).value.as_mut().map_or(Value::NULL, |value| Value::from_string(value)) }
    }

    pub fn write(self, value: &Value) -> bool {
        // SAFETY: the shim counts its own reference. A switch has brought the level in force along already.
        unsafe {
            let string = value.as_bytes().map_or(ptr::null_mut(), |_| (*value.as_ptr()).value.str_);
            fs_ini_put(self.0, string, !self.is_error_level())
        }
    }
}
