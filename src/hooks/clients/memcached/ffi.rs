//! ext-memcached's object, and the few public functions of libmemcached that we call. They are looked up by name.
#![allow(unsafe_code)]

use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    ptr::NonNull,
};

use super::MEMCACHED;
use crate::{
    hooks::imports::function,
    zend::{Value, foreign::ObjectNumber, persistent, startup::PerStartup},
};

const POLL_TIMEOUT: c_int = 8;
const SERVER_TIMEOUT_LIMIT: c_int = 37;

/// What comes before the `zend_object`, in every version for PHP 7 and 8.
#[repr(C)]
struct Object {
    handle: *mut c_void,
    is_pristine: bool,
    result: ResultCode,
}

/// What `getResultCode()` and `getResultMessage()` read.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ResultCode {
    code: c_int,
    errno: c_int,
}

pub struct LastError {
    pub code: c_int,
    pub errno: c_int,
    pub message: CString,
}

macro_rules! library {
    ($($name:ident: fn($($argument:ty),*) $(-> $output:ty)?;)*) => {
        struct Library {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $output)?,)*
        }

        impl Library {
            fn find() -> Option<Self> {
                let name = |name: &str| CString::new(format!("memcached_{name}")).ok();
                // SAFETY: each declaration repeats the signature of the function that it is named after.
                unsafe { Some(Self { $($name: function(&name(stringify!($name))?)?,)* }) }
            }
        }
    };
}

library! {
    behavior_get: fn(*mut c_void, c_int) -> u64;
    behavior_set: fn(*mut c_void, c_int, u64) -> c_int;
    last_error: fn(*mut c_void) -> c_int;
    last_error_errno: fn(*mut c_void) -> c_int;
    last_error_message: fn(*mut c_void) -> *const c_char;
    quit: fn(*mut c_void);
    server_count: fn(*mut c_void) -> u32;
    server_instance_by_position: fn(*mut c_void, u32) -> *mut c_void;
    server_response_count: fn(*mut c_void) -> u32;
}

fn library() -> Option<&'static Library> {
    static LIBRARY: PerStartup<Option<Library>> = PerStartup::new();
    LIBRARY.get_or_init(Library::find).as_ref()
}

pub fn has_library() -> bool {
    library().is_some()
}

/// `None` also for a version whose struct has another size.
fn object(client: &Value) -> Option<*mut Object> {
    let object = MEMCACHED.object(client)?;
    // SAFETY: the object is alive, and its extension's struct begins that far before it.
    unsafe { ((*(*object).handlers).offset as usize == size_of::<Object>()).then(|| object.cast::<Object>().sub(1)) }
}

/// Whether its constructor made the handle, and did not find it under a persistent id.
pub fn is_pristine(client: &Value) -> bool {
    // SAFETY: the value keeps the struct alive.
    object(client).is_some_and(|object| unsafe { (*object).is_pristine })
}

pub fn result_code(client: &Value) -> Option<ResultCode> {
    // SAFETY: as above.
    object(client).map(|object| unsafe { (*object).result })
}

pub fn set_result_code(client: &Value, result: ResultCode) {
    // SAFETY: as above.
    object(client).inspect(|&object| unsafe { (*object).result = result });
}

/// Names a `memcached_st`, with its connections to all servers. Objects with the same persistent id share one.
#[derive(Clone, Copy)]
pub struct Handle {
    address: NonNull<c_void>,
    owner: ObjectNumber,
}

impl Handle {
    pub fn of(client: &Value) -> Option<Self> {
        // SAFETY: the value keeps the struct alive.
        let address = NonNull::new(unsafe { (*object(client)?).handle })?;
        Some(Self { address, owner: ObjectNumber::of(client)? })
    }

    pub fn address(self) -> u64 {
        self.address.addr().get() as u64
    }

    pub fn is_persistent(self) -> bool {
        persistent::contains(self.address())
    }

    /// Lends it, unless it has been freed.
    fn with<T>(self, call: impl FnOnce(&Library, *mut c_void) -> T) -> Option<T> {
        let is_owned = self.owner.peek(Self::of).flatten().is_some_and(|own| own.address == self.address);
        library().filter(|_| is_owned || self.is_persistent()).map(|library| call(library, self.address.as_ptr()))
    }

    pub fn last_error(self) -> Option<LastError> {
        // SAFETY: the handle is alive, and always has a message.
        self.with(|library, handle| unsafe {
            LastError {
                code: (library.last_error)(handle),
                errno: (library.last_error_errno)(handle),
                message: CStr::from_ptr((library.last_error_message)(handle)).into(),
            }
        })
    }

    pub fn is_owed_replies(self) -> bool {
        // SAFETY: the handle is alive, and has that many servers.
        let is_owed = |library: &Library, handle| unsafe {
            let servers =
                (0..(library.server_count)(handle)).map(|at| (library.server_instance_by_position)(handle, at));
            servers.filter(|server| !server.is_null()).any(|server| (library.server_response_count)(server) > 0)
        };
        self.with(is_owed) == Some(true)
    }

    /// Gives the value that it had.
    fn replace_behavior(self, behavior: c_int, value: u64) -> Option<u64> {
        // SAFETY: the handle is alive. Both behaviors are plain numbers, which a call in progress may see change.
        self.with(|library, handle| unsafe {
            let before = (library.behavior_get)(handle, behavior);
            (library.behavior_set)(handle, behavior, value);
            before
        })
    }

    /// Sets how many failed connects it takes to give a server up, and gives the number that it was.
    pub fn replace_failure_limit(self, limit: u64) -> Option<u64> {
        self.replace_behavior(SERVER_TIMEOUT_LIMIT, limit)
    }

    /// Sends the writes that are buffered, and closes every connection with no wait. Call it between calls only.
    pub fn disconnect(self) {
        let Some(timeout) = self.replace_behavior(POLL_TIMEOUT, 0) else { return };
        // SAFETY: the handle is alive.
        self.with(|library, handle| unsafe { (library.quit)(handle) });
        self.replace_behavior(POLL_TIMEOUT, timeout);
    }
}
