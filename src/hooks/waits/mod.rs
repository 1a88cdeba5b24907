//! Our stand-ins for libc's blocking functions. Outside a gate, each one only calls the original.

/// Declares hooks. Each becomes a module with `hook()`, and with `next()`, which calls what the hook replaced.
/// The body runs with the arguments that C passed, so it may pass them on as they are.
macro_rules! hooks {
    ($($(#[$doc:meta])* fn $name:ident $(as $symbol:ident)? ($($argument:ident: $type:ty),*) -> $output:ty $body:block)*) => {$(
        $(#[$doc])*
        pub mod $name {
            use std::{ffi::{CStr, c_void}, sync::atomic::{AtomicPtr, Ordering::Relaxed}};

            #[allow(clippy::wildcard_imports)]
            use super::*;

            const SYMBOL: &CStr = match CStr::from_bytes_until_nul(concat!($(stringify!($symbol), "\0",)? stringify!($name), "\0").as_bytes()) {
                Ok(symbol) => symbol,
                Err(_) => unreachable!(),
            };
            static NEXT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
            static DETOUR: $crate::hooks::imports::Detour = $crate::hooks::imports::Detour::new();
            type Function = unsafe extern "C" fn($($type),*) -> $output;

            pub fn hook() -> $crate::hooks::imports::Hook {
                // SAFETY: each declaration repeats the signature of the function that it is named after.
                unsafe { $crate::hooks::imports::Hook::new(SYMBOL, (replacement as *const c_void, &NEXT), (detour as *const c_void, &DETOUR)) }
            }

            /// # Safety
            /// As for the libc function. Only this hook may call it.
            #[allow(clippy::too_many_arguments)]
            unsafe fn next($($argument: $type),*) -> $output {
                // SAFETY: it was set before any slot led here.
                unsafe { std::mem::transmute::<*mut c_void, Function>(NEXT.load(Relaxed))($($argument),*) }
            }

            unsafe extern "C" fn detour($($argument: $type),*) -> $output {
                // SAFETY: it gets what a slot for this function held.
                DETOUR.follow(|function| unsafe { std::mem::transmute::<*mut c_void, Function>(function)($($argument),*) })
            }

            unsafe extern "C" fn replacement($($argument: $type),*) -> $output {
                // SAFETY: the caller keeps the libc function's contract.
                $crate::zend::unwind::contain_panic(#[inline(always)] move || unsafe { $body })
            }
        }
    )*};
}

pub(super) use hooks;

mod children;
#[cfg(php86)]
mod epolls;
mod inheritance;
mod locks;
mod names;
mod processes;
mod readiness;
mod resolvers;
mod transfers;

use std::ffi::c_int;

#[cfg(php86)]
pub use epolls::noting_epoll;
pub use names::find_addresses;
pub use resolvers::allow_abandoning_resolvers;
use rustix::io::Errno;

use super::{
    imports::Hook,
    waiter::{Result, Waiter},
};
use crate::runtime::Runtime;

/// For PHP and its extensions.
pub fn for_php() -> Vec<Hook> {
    let mut hooks = for_polling_library();
    hooks.extend(readiness::sleeps().into_iter().chain(transfers::all()).chain(processes::all()).chain(names::all()));
    hooks.extend(children::all().into_iter().chain(inheritance::all()).chain([locks::flock::hook()]));
    #[cfg(php86)]
    hooks.extend(epolls::all());
    hooks
}

/// Call when a request that used the scheduler is over.
pub fn free() {
    children::free();
    inheritance::free();
    locks::free();
}

/// For a library whose sockets never block, so that it waits only in `poll()` and name lookups.
pub fn for_polling_library() -> Vec<Hook> {
    let mut hooks = readiness::polls();
    hooks.extend([transfers::connect::hook(), names::getaddrinfo::hook()]);
    hooks
}

/// For a library that uses `read()` and `write()` on sockets that may block.
pub fn for_socket_library() -> Vec<Hook> {
    let mut hooks = readiness::polls();
    hooks.extend([transfers::connect::hook(), transfers::socket_read::hook(), transfers::write::hook()]);
    hooks
}

pub fn for_libcurl() -> Vec<Hook> {
    let mut hooks = readiness::polls();
    hooks.extend(resolvers::all());
    hooks.extend(inheritance::sockets());
    hooks.extend(readiness::wake_ups());
    hooks
}

/// PHP's TLS loop ignores errors from `poll()`, so a cancelled call has to fail in OpenSSL.
pub fn for_libcrypto() -> Vec<Hook> {
    vec![transfers::encrypted_read::hook(), transfers::encrypted_write::hook()]
}

fn errno() -> c_int {
    // SAFETY: the address of this thread's errno.
    unsafe { *libc::__errno_location() }
}

pub(super) fn set_errno(value: c_int) {
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = value };
}

/// A libc result, which is negative on failure.
#[inline]
fn checked<T: PartialOrd + From<i8>>(result: T) -> Result<T> {
    if result < T::from(0) { Err(Errno::from_raw_os_error(errno())) } else { Ok(result) }
}

/// Runs `parking` inside a gate and `blocking` elsewhere. Other tasks' calls leave no trace in `errno`.
#[inline(always)]
fn either<T: From<i8>>(blocking: impl FnOnce() -> T, parking: impl FnOnce(&Waiter) -> Result<T>) -> T {
    if Runtime::exists_on_any_thread() { either_in_use(blocking, parking) } else { blocking() }
}

#[inline(never)]
fn either_in_use<T: From<i8>>(blocking: impl FnOnce() -> T, parking: impl FnOnce(&Waiter) -> Result<T>) -> T {
    let parked = Waiter::with(|waiter| {
        let before = errno();
        let result = parking(waiter);
        set_errno(result.as_ref().map_or_else(|error| error.raw_os_error(), |_| before));
        result.unwrap_or(T::from(-1))
    });
    parked.unwrap_or_else(blocking)
}
