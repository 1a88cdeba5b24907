//! libldap, and the session inside an `LDAP\Connection`. Each safe function looks that up anew.
#![allow(unsafe_code)]

use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    os::fd::RawFd,
    ptr::{self, NonNull},
};

use libc::addrinfo;

use super::record;
use crate::{
    hooks::{
        descriptors,
        imports::{Hook, function, symbol},
        waiter::Waiter,
        waits::{self, hooks},
    },
    zend::{Value, foreign::KnownClass, startup::PerStartup, sys::*},
};

pub static LINK: KnownClass = KnownClass::new("ldap\\connection");
static RESULT: KnownClass = KnownClass::new("ldap\\result");

const OPT_DESC: c_int = 0x1;
const OPT_RESULT_CODE: c_int = 0x31;
const OPT_DIAGNOSTIC_MESSAGE: c_int = 0x32;
const OPT_MATCHED_DN: c_int = 0x33;
const OPT_URI: c_int = 0x5006;

type Out = *mut c_void;

struct Libldap {
    get_option: unsafe extern "C" fn(*mut c_void, c_int, Out) -> c_int,
    set_option: unsafe extern "C" fn(*mut c_void, c_int, *const c_void) -> c_int,
    free: unsafe extern "C" fn(*mut c_char),
    parse_result: unsafe extern "C" fn(*mut c_void, *mut c_void, *mut c_int, Out, Out, Out, Out, c_int) -> c_int,
    /// The address of the one mutex, among those held across a wait, that all sessions share.
    resolver_mutex: usize,
}

fn libldap() -> Option<&'static Libldap> {
    static LIBRARY: PerStartup<Option<Libldap>> = PerStartup::new();
    // SAFETY: the types are those in ldap.h.
    let load = || unsafe {
        Some(Libldap {
            get_option: function(c"ldap_get_option")?,
            set_option: function(c"ldap_set_option")?,
            free: function(c"ldap_memfree")?,
            parse_result: function(c"ldap_parse_result")?,
            resolver_mutex: symbol(c"ldap_int_resolv_mutex")?.addr().get(),
        })
    };
    LIBRARY.get_or_init(load).as_ref()
}

/// Whether it is OpenLDAP's from 2.5 on, which added this function. We have not read the locks of earlier ones.
pub fn is_known_library() -> bool {
    libldap().is_some() && symbol(c"ldap_connect").is_some()
}

pub fn library_hooks() -> Vec<Hook> {
    [waits::for_socket_library(), vec![socket::hook(), lock::hook(), unlock::hook(), getaddrinfo::hook()]].concat()
}

pub fn extension_hooks() -> [Hook; 2] {
    [destroy::hook(), set_rebind_proc::hook()]
}

fn payload(class: &'static KnownClass, value: &Value) -> Option<NonNull<c_void>> {
    // SAFETY: the object has one of the classes that the shim expects.
    NonNull::new(unsafe { fs_ldap_payload(class.object(value)?) })
}

fn session(link: &Value) -> Option<(&'static Libldap, *mut c_void)> {
    Some((libldap()?, payload(&LINK, link)?.as_ptr()))
}

pub fn address(link: &Value) -> Option<usize> {
    payload(&LINK, link).map(|session| session.addr().get())
}

/// That of the link's own connection, once it has one. Referrals have others.
pub fn socket(link: &Value) -> Option<RawFd> {
    let ((libldap, session), mut fd) = (session(link)?, -1);
    // SAFETY: the session was just found, and this option is a descriptor.
    unsafe { (libldap.get_option)(session, OPT_DESC, (&raw mut fd).cast()) };
    Some(fd).filter(|&fd| fd >= 0)
}

/// libldap may replace a connection that has failed, with one that has no login and no StartTLS.
pub fn prevent_reconnects(link: &Value) {
    const NOWHERE: &CStr = c"ldapi://%2Fdev%2Fnull";
    // SAFETY: the session was just found, and this option is a C string, which it copies.
    session(link).map(|(libldap, session)| unsafe { (libldap.set_option)(session, OPT_URI, NOWHERE.as_ptr().cast()) });
}

/// What `ldap_errno()`, `ldap_error()` and `ldap_get_option()` show of the last call.
#[derive(Clone, Default)]
pub struct Outcome {
    code: c_int,
    texts: [Option<CString>; 2],
}

impl Outcome {
    const TEXTS: [c_int; 2] = [OPT_DIAGNOSTIC_MESSAGE, OPT_MATCHED_DN];

    pub fn read(link: &Value) -> Self {
        let (Some((libldap, session)), mut code) = (session(link), 0) else { return Self::default() };
        // SAFETY: the session was just found. The code is an int, and each text is null or a copy that is ours to free.
        unsafe {
            (libldap.get_option)(session, OPT_RESULT_CODE, (&raw mut code).cast());
            let texts = Self::TEXTS.map(|option| {
                let mut text = ptr::null_mut::<c_char>();
                (libldap.get_option)(session, option, (&raw mut text).cast());
                let copy = (!text.is_null()).then(|| CStr::from_ptr(text).into());
                (libldap.free)(text);
                copy
            });
            Self { code, texts }
        }
    }

    pub fn is_server_down(&self) -> bool {
        self.code == -1
    }

    pub fn restore(&self, link: &Value) {
        let Some((libldap, session)) = session(link) else { return };
        // SAFETY: the session was just found, and copies each value.
        unsafe {
            (libldap.set_option)(session, OPT_RESULT_CODE, (&raw const self.code).cast());
            for (option, text) in Self::TEXTS.into_iter().zip(&self.texts) {
                (libldap.set_option)(session, option, text.as_ref().map_or(ptr::null(), |text| text.as_ptr().cast()));
            }
        }
    }
}

/// Whether an `LDAP\Result` reports success.
pub fn is_success(link: &Value, result: &Value) -> bool {
    let Some(((libldap, session), message)) = session(link).zip(payload(&RESULT, result)) else { return false };
    let (before, mut code, none) = (Outcome::read(link), -1, ptr::null_mut());
    // SAFETY: both were just found, and the parts that are not wanted may be null.
    unsafe { (libldap.parse_result)(session, message.as_ptr(), &raw mut code, none, none, none, none, 0) };
    before.restore(link);
    code == 0
}

type Rebind = unsafe extern "C" fn(*mut c_void, *const c_char, libc::c_ulong, c_int, *mut zval) -> c_int;

/// What ext-ldap wants called to log in where a referral leads. It does not count as a reference to the link.
#[derive(Clone, Copy)]
pub struct Rebinder(Rebind, zval);

/// ext-ldap gives libldap the address of an argument of a call that is long over, on a stack that may be gone too.
unsafe extern "C" fn rebind(
    session: *mut c_void,
    url: *const c_char,
    tag: libc::c_ulong,
    id: c_int,
    _: *mut zval,
) -> c_int {
    const OTHER: c_int = 0x50;
    let Some(Rebinder(rebind, mut link)) = record::at(session.addr()).rebinder.get() else { return OTHER };
    let was_following = record::at(session.addr()).is_following_referral.replace(true);
    // SAFETY: ext-ldap's own function, and the link that owns the running session.
    let status = unsafe { rebind(session, url, tag, id, &raw mut link) };
    record::at(session.addr()).is_following_referral.set(was_following);
    status
}

/// A second task would hang on it during a lookup. It is there for resolvers that are not thread-safe. glibc's and
/// musl's are, so it is never taken. Debian's build does without it too.
fn is_resolver_mutex(mutex: *mut c_void) -> bool {
    libldap().is_some_and(|libldap| libldap.resolver_mutex == mutex.addr())
}

hooks! {
    fn socket(domain: c_int, kind: c_int, protocol: c_int) -> c_int {
        descriptors::renew(next(domain, kind, protocol))
    }

    fn lock as pthread_mutex_lock(mutex: *mut c_void) -> c_int {
        if is_resolver_mutex(mutex) { 0 } else { next(mutex) }
    }

    fn unlock as pthread_mutex_unlock(mutex: *mut c_void) -> c_int {
        if is_resolver_mutex(mutex) { 0 } else { next(mutex) }
    }

    fn getaddrinfo(host: *const c_char, service: *const c_char, hints: *const addrinfo, out: *mut *mut addrinfo) -> c_int {
        // Without a service it looks up this machine's own name, once, and holds another global mutex.
        let is_connect = !service.is_null() && !hints.is_null();
        let parking = |waiter: &Waiter| waits::find_addresses(waiter, NEXT.load(Relaxed), (host, service, hints), out);
        is_connect.then(|| Waiter::with(parking)).flatten().unwrap_or_else(|| next(host, service, hints, out))
    }

    fn destroy as ldap_destroy(session: *mut c_void) -> c_int {
        record::forget(session.addr());
        next(session)
    }

    fn set_rebind_proc as ldap_set_rebind_proc(session: *mut c_void, function: Option<Rebind>, link: *mut zval) -> c_int {
        let rebinder = function.zip(link.as_ref()).map(|(function, link)| Rebinder(function, *link));
        record::at(session.addr()).rebinder.set(rebinder);
        next(session, rebinder.and(Some(rebind)), ptr::null_mut())
    }
}
