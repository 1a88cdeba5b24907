//! PostgreSQL's cancel request, which is encrypted whenever the connection that it cancels is.
//!
//! libpq can do that from version 17. With an older one, it only makes the TLS connection, and we send the packet.
#![allow(unsafe_code)]

use std::{
    cell::{Cell, UnsafeCell},
    ffi::{CStr, CString, c_char, c_int, c_void},
    ptr::{self, NonNull},
    sync::{Once, OnceLock},
    time::{Duration, Instant},
};

use super::ffi::{Status, libpq};
use crate::hooks::imports::function;
use crate::reactor::descriptor::{self, READABLE, WRITABLE};

const CANCEL_REQUEST_CODE: u32 = 80_877_102;
const CONNECTION_MADE: c_int = 3;
const PGRES_POLLING_READING: c_int = 1;
const PGRES_POLLING_WRITING: c_int = 2;
const PGRES_POLLING_OK: c_int = 3;
const SSL_ERROR_WANT_READ: c_int = 2;

type Object = *mut c_void;
type Text = *const c_char;

thread_local! {
    /// The time limit for the sockets that libpq makes on this thread, which `PQcancel` lacks.
    pub(super) static SOCKET_TIMEOUT: Cell<Option<Duration>> = const { Cell::new(None) };
}

/// Declares a table of functions that is there only if all of them are.
macro_rules! functions {
    ($(#[$doc:meta])* $table:ident { $($name:ident = $symbol:literal: fn($($argument:ty),*) $(-> $output:ty)?,)* }) => {
        $(#[$doc])*
        struct $table {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $output)?,)*
        }

        impl $table {
            fn get() -> Option<&'static Self> {
                static TABLE: OnceLock<Option<$table>> = OnceLock::new();
                // SAFETY: the types are those in libpq-fe.h and ssl.h.
                TABLE.get_or_init(|| unsafe { Some(Self { $($name: function($symbol)?,)* }) }).as_ref()
            }
        }
    };
}

functions!(Plain {
    host = c"PQhost": fn(Object) -> Text,
    port = c"PQport": fn(Object) -> Text,
    uses_tls = c"PQsslInUse": fn(Object) -> c_int,
    new = c"PQgetCancel": fn(Object) -> Object,
    send = c"PQcancel": fn(Object, *mut c_char, c_int) -> c_int,
    free = c"PQfreeCancel": fn(Object),
});

functions!(Gss {
    is_in_use = c"PQgssEncInUse": fn(Object) -> c_int,
});

functions!(
    /// From libpq 17.
    Encrypted {
        new = c"PQcancelCreate": fn(Object) -> Object,
        start = c"PQcancelStart": fn(Object) -> c_int,
        poll = c"PQcancelPoll": fn(Object) -> c_int,
        socket = c"PQcancelSocket": fn(Object) -> c_int,
        free = c"PQcancelFinish": fn(Object),
    }
);

functions!(Handshake {
    settings = c"PQconninfo": fn(Object) -> *mut Setting,
    free_settings = c"PQconninfoFree": fn(*mut Setting),
    address = c"PQhostaddr": fn(Object) -> Text,
    process = c"PQbackendPID": fn(Object) -> c_int,
    start = c"PQconnectStartParams": fn(*const Text, *const Text, c_int) -> Object,
    poll = c"PQconnectPoll": fn(Object) -> c_int,
    status = c"PQstatus": fn(Object) -> c_int,
    socket = c"PQsocket": fn(Object) -> c_int,
    tls = c"PQsslStruct": fn(Object, Text) -> Object,
    free = c"PQfinish": fn(Object),
    write = c"SSL_write": fn(Object, *const u8, c_int) -> c_int,
    read = c"SSL_read": fn(Object, *mut u8, c_int) -> c_int,
    error = c"SSL_get_error": fn(Object, c_int) -> c_int,
});

/// `PQconninfoOption`.
#[repr(C)]
struct Setting {
    keyword: Text,
    _defaults: [Text; 2],
    value: Text,
    _labels: [Text; 2],
    _size: c_int,
}

/// The start of `PGcancel` before libpq 17.
#[repr(C)]
struct CancelKey {
    /// A `sockaddr_storage` and its length.
    _address: [u64; 17],
    process: c_int,
    secret: c_int,
}

enum Way {
    Plain(NonNull<c_void>, &'static Plain),
    Encrypted(NonNull<c_void>, &'static Encrypted),
    AfterHandshake { settings: Vec<(CString, CString)>, packet: Vec<u8>, libpq: &'static Handshake },
}

/// A copy of all that it takes to ask the server to stop a connection's query. It outlives that connection.
pub struct CancelRequest {
    way: Way,
    server: Vec<u8>,
}

// SAFETY: libpq makes each copy for use on other threads.
unsafe impl Send for CancelRequest {}

/// # Safety
/// `text` must be a C string or null.
unsafe fn owned(text: Text) -> CString {
    // SAFETY: the caller's promise.
    if text.is_null() { CString::default() } else { unsafe { CStr::from_ptr(text) }.into() }
}

impl CancelRequest {
    /// Gives `None` if no query is running, or if the request could only be sent in the clear and should not be.
    ///
    /// # Safety
    /// `connection` must be a live `PGconn`.
    pub unsafe fn new(connection: NonNull<c_void>) -> Option<Self> {
        let (plain, raw) = (Plain::get()?, connection.as_ptr());
        outlive_php();
        // SAFETY: the caller's promise.
        unsafe {
            if Status::of(connection) != Status::AwaitsReply {
                return None;
            }
            let (uses_tls, uses_gss) =
                ((plain.uses_tls)(raw) != 0, Gss::get().is_some_and(|gss| (gss.is_in_use)(raw) != 0));
            let way = match Encrypted::get() {
                _ if !uses_tls && !uses_gss => Way::Plain(NonNull::new((plain.new)(raw))?, plain),
                Some(libpq) => Way::Encrypted(NonNull::new((libpq.new)(raw))?, libpq),
                None if uses_gss => return None,
                None => after_handshake(raw, plain, Handshake::get()?)?,
            };
            let server = [plain.host, plain.port].map(|get| owned(get(raw)).into_bytes_with_nul()).concat();
            Some(Self { way, server })
        }
    }

    /// Equal for requests to the same host and port.
    pub fn server(&self) -> &[u8] {
        &self.server
    }

    /// Blocks until the server has acted on it, or for about that long. Returns whether it has.
    pub fn send(&self, patience: Duration) -> bool {
        let deadline = Instant::now() + patience;
        // SAFETY: each object is ours, and the buffer has the size that we give.
        unsafe {
            match &self.way {
                Way::Plain(request, libpq) => {
                    let mut error = [0; 256];
                    SOCKET_TIMEOUT.set(Some(patience));
                    let is_sent = (libpq.send)(request.as_ptr(), error.as_mut_ptr(), error.len() as c_int) == 1;
                    SOCKET_TIMEOUT.set(None);
                    // libpq does not report a confirmation that never came.
                    is_sent && Instant::now() < deadline
                }
                Way::Encrypted(request, libpq) => {
                    let request = request.as_ptr();
                    in_tls(|| (libpq.start)(request)) == 1
                        && drive(deadline, || (libpq.socket)(request), || (libpq.poll)(request))
                }
                Way::AfterHandshake { settings, packet, libpq } => {
                    send_after_handshake(settings, packet, libpq, deadline)
                }
            }
        }
    }
}

impl Drop for CancelRequest {
    fn drop(&mut self) {
        // SAFETY: the object is ours.
        unsafe {
            match self.way {
                Way::Plain(request, libpq) => (libpq.free)(request.as_ptr()),
                Way::Encrypted(request, libpq) => in_tls(|| (libpq.free)(request.as_ptr())),
                Way::AfterHandshake { .. } => {}
            }
        }
    }
}

/// # Safety
/// `connection` must be a live `PGconn` of a libpq before 17.
unsafe fn after_handshake(connection: Object, plain: &Plain, libpq: &'static Handshake) -> Option<Way> {
    // SAFETY: the caller's promise. The process id shows that the key has the layout that we expect.
    unsafe {
        let key = NonNull::new((plain.new)(connection))?;
        let CancelKey { process, secret, .. } = *key.cast().as_ptr();
        (plain.free)(key.as_ptr());
        let all = NonNull::new((process == (libpq.process)(connection)).then(|| (libpq.settings)(connection))?)?;
        let given = (0..).map(|index| all.add(index).as_ref()).take_while(|it| !it.keyword.is_null());
        let mut settings: Vec<_> = given.map(|it| (owned(it.keyword), owned(it.value))).collect();
        (libpq.free_settings)(all.as_ptr());
        settings.retain_mut(|(keyword, value)| {
            match (keyword.to_bytes(), value.to_bytes()) {
                (b"host", _) => *value = owned((plain.host)(connection)),
                (b"hostaddr", _) => *value = owned((libpq.address)(connection)),
                (b"port", _) => *value = owned((plain.port)(connection)),
                (b"sslmode", b"" | b"allow" | b"prefer") => *value = c"require".into(),
                (b"gssencmode", _) => *value = c"disable".into(),
                // There is no login. Without a password, libpq would look for one.
                (b"password", _) => *value = c"unused".into(),
                _ => {}
            }
            !value.is_empty()
        });
        let packet = [16, CANCEL_REQUEST_CODE, process as u32, secret as u32].map(u32::to_be_bytes).concat();
        Some(Way::AfterHandshake { settings, packet, libpq })
    }
}

/// Lets libpq connect and verify the server, and sends the packet where it would have sent the login.
fn send_after_handshake(settings: &[(CString, CString)], packet: &[u8], libpq: &Handshake, deadline: Instant) -> bool {
    let column = |pick: fn(&(CString, CString)) -> Text| settings.iter().map(pick).chain([ptr::null()]).collect();
    let (keywords, values): (Vec<_>, Vec<_>) = (column(|it| it.0.as_ptr()), column(|it| it.1.as_ptr()));
    // SAFETY: both lists end with null. The connection is ours, and owns its TLS session until it is freed.
    unsafe {
        let connection = in_tls(|| (libpq.start)(keywords.as_ptr(), values.as_ptr(), 0));
        let (socket, tls) = (|| (libpq.socket)(connection), || (libpq.tls)(connection, c"OpenSSL".as_ptr()));
        let shake_hands = || match (libpq.poll)(connection) {
            _ if (libpq.status)(connection) == CONNECTION_MADE && !tls().is_null() => PGRES_POLLING_OK,
            step @ (PGRES_POLLING_READING | PGRES_POLLING_WRITING) => step,
            _ => 0,
        };
        let size = packet.len() as c_int;
        // The server confirms by closing the connection.
        let read_to_end = || match (libpq.read)(tls(), &mut 0, 1) {
            1.. => 0,
            failure if (libpq.error)(tls(), failure) == SSL_ERROR_WANT_READ => PGRES_POLLING_READING,
            _ => PGRES_POLLING_OK,
        };
        let is_confirmed = drive(deadline, socket, shake_hands)
            && in_tls(|| (libpq.write)(tls(), packet.as_ptr(), size)) == size
            && drive(deadline, socket, read_to_end);
        in_tls(|| (libpq.free)(connection));
        is_confirmed
    }
}

/// Repeats one of libpq's polling steps until it is done, fails or runs out of time.
fn drive(deadline: Instant, socket: impl Fn() -> c_int, step: impl Fn() -> c_int) -> bool {
    let mut events = WRITABLE;
    while let Some(left) = deadline.checked_duration_since(Instant::now()).filter(|_| socket() >= 0) {
        match descriptor::block(&mut [descriptor::request(socket(), events)], Some(left.as_nanos() as u64)) {
            Ok(true) => {}
            Ok(false) => continue,
            Err(_) => break,
        }
        events = match in_tls(&step) {
            PGRES_POLLING_READING => READABLE,
            PGRES_POLLING_WRITING => WRITABLE,
            last => return last == PGRES_POLLING_OK,
        };
    }
    false
}

struct RawMutex(UnsafeCell<libc::pthread_mutex_t>);

// SAFETY: it is only passed to pthread's functions.
unsafe impl Sync for RawMutex {}

/// Held during a step, a fork, and from `exit()` on. A child must not inherit OpenSSL's locks taken, and at exit
/// OpenSSL frees what a step is using.
static STEP: RawMutex = RawMutex(UnsafeCell::new(libc::PTHREAD_MUTEX_INITIALIZER));

extern "C" fn lock() {
    // SAFETY: the mutex is static and initialised.
    unsafe { libc::pthread_mutex_lock(STEP.0.get()) };
}

extern "C" fn unlock() {
    // SAFETY: each call follows this thread's `lock`.
    unsafe { libc::pthread_mutex_unlock(STEP.0.get()) };
}

/// Runs a step that may enter OpenSSL. It must not block.
fn in_tls<T>(step: impl FnOnce() -> T) -> T {
    static GUARDS: Once = Once::new();
    // SAFETY: the handlers only take and release the mutex. OpenSSL's own exit handler came earlier, so runs later.
    GUARDS.call_once(|| unsafe {
        libc::pthread_atfork(Some(lock), Some(unlock), Some(unlock));
        libc::atexit(lock);
    });
    lock();
    let output = step();
    unlock();
    output
}

/// A thread may still be inside libpq when PHP unloads its extensions.
fn outlive_php() {
    static PINNED: Once = Once::new();
    // SAFETY: the name is that of a library which is loaded, and the handle is never closed.
    PINNED.call_once(|| unsafe {
        let mut library: libc::Dl_info = std::mem::zeroed();
        if libpq().is_some_and(|libpq| libc::dladdr(libpq.exec as *const c_void, &raw mut library) != 0) {
            libc::dlopen(library.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        }
    });
}
