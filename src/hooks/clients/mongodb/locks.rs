//! A wait blocks while libmongoc holds a mutex, on which a second task would stop the thread for good.
//!
//! From 1.24 it fetches AWS credentials under one that all clients share.
#![allow(unsafe_code)]

use std::ffi::c_int;

use crate::{
    hooks::{active_call, imports::Hook, waits::hooks},
    runtime::Runtime,
};

pub fn all_hooks() -> [Hook; 2] {
    [lock::hook(), unlock::hook()]
}

/// Passes on the status of a call that takes or releases a mutex.
fn count(status: c_int, change: i32) -> c_int {
    if let Some(runtime) = Runtime::on_this_thread().filter(|_| status == 0) {
        active_call::with_innermost(runtime, |call| {
            Some(call.locks.replace(call.locks.get().saturating_add_signed(change)))
        });
    }
    status
}

hooks! {
    fn lock as pthread_mutex_lock(mutex: *mut c_void) -> c_int {
        count(next(mutex), 1)
    }

    fn unlock as pthread_mutex_unlock(mutex: *mut c_void) -> c_int {
        count(next(mutex), -1)
    }
}
