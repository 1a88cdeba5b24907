//! Name lookups, which can only block and so run on the pool of threads.
//!
//! A job gets copies of its arguments, because a cancelled caller does not wait for it.

use std::{
    cell::Cell,
    ffi::{CStr, CString, c_char, c_int, c_void},
    mem, ptr,
};

use libc::{addrinfo, hostent, sockaddr, socklen_t};

use super::{either, errno, set_errno};
use crate::{
    hooks::{
        imports::{self, Hook},
        waiter::Waiter,
    },
    zend::sys::{fs_dns_search, fs_dns_set_error},
};

const TRY_AGAIN: c_int = 2;

pub fn all() -> Vec<Hook> {
    let mut hooks = vec![gethostbyname_r::hook(), getnameinfo::hook(), res_nsearch::hook(), old_res_nsearch::hook()];
    hooks.extend(cfg!(target_env = "musl").then(res_search::hook));
    hooks
}

fn with_waiter_if<T>(may_wait: bool, body: impl FnOnce(&Waiter) -> T) -> Option<T> {
    may_wait.then(|| Waiter::with(body))?
}

/// # Safety
/// `text` must be null or a C string.
unsafe fn copy(text: *const c_char) -> Option<CString> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.into())
}

pub(super) struct Addresses {
    status: c_int,
    errno: c_int,
    list: *mut addrinfo,
    made_by: GetAddresses,
}

// SAFETY: the list is plain memory that only this value refers to.
unsafe impl Send for Addresses {}

impl Drop for Addresses {
    fn drop(&mut self) {
        // A wrapper, such as a proxy's, may allocate its lists in a way of its own.
        let free = (!self.list.is_null()).then(|| imports::counterpart(self.made_by as usize, c"freeaddrinfo"));
        if let Some(free) = free.flatten() {
            // SAFETY: it is the function that frees what this getaddrinfo() gives.
            unsafe { mem::transmute::<*mut c_void, unsafe extern "C" fn(*mut addrinfo)>(free.as_ptr())(self.list) };
        }
    }
}

impl Addresses {
    /// # Safety
    /// `out` must be writable.
    pub(super) unsafe fn hand_over(mut self, out: *mut *mut addrinfo) -> c_int {
        if self.status == 0 {
            // SAFETY: the caller's promise.
            unsafe { *out = mem::take(&mut self.list) };
        }
        set_errno(self.errno);
        self.status
    }
}

type GetAddresses = unsafe extern "C" fn(*const c_char, *const c_char, *const addrinfo, *mut *mut addrinfo) -> c_int;

/// `getaddrinfo()` inside a gate.
///
/// # Safety
/// As for `getaddrinfo()`, which `get` is, with hints.
pub unsafe fn find_addresses(
    waiter: &Waiter,
    get: *mut c_void,
    question: (*const c_char, *const c_char, *const addrinfo),
    out: *mut *mut addrinfo,
) -> c_int {
    // SAFETY: the caller's promise.
    let look_up = unsafe { address_lookup(get, question) };
    let numeric = Some(look_up(libc::AI_NUMERICHOST)).filter(|found| found.status != libc::EAI_NONAME);
    let found = numeric.map_or_else(|| waiter.offload(move || look_up(0)), Ok);
    // SAFETY: as above.
    found.map_or(libc::EAI_FAIL, |found| unsafe { found.hand_over(out) })
}

/// The lookup as a job, which takes flags to add.
///
/// # Safety
/// As for `getaddrinfo()`, which `get` is, with hints.
pub(super) unsafe fn address_lookup(
    get: *mut c_void,
    (host, service, hints): (*const c_char, *const c_char, *const addrinfo),
) -> impl Fn(c_int) -> Addresses + Send + 'static {
    // SAFETY: the caller's promise.
    let (host, service, addrinfo { ai_flags, ai_family, ai_socktype, ai_protocol, .. }) =
        unsafe { (copy(host), copy(service), *hints) };
    // SAFETY: as above.
    let get = unsafe { mem::transmute::<*mut c_void, GetAddresses>(get) };
    // SAFETY: all arguments are our own copies, and zeroed hints are valid.
    move |flags| unsafe {
        let hints = addrinfo { ai_flags: ai_flags | flags, ai_family, ai_socktype, ai_protocol, ..mem::zeroed() };
        let pointer = |text: &Option<CString>| text.as_ref().map_or(ptr::null(), |text| text.as_ptr());
        let mut list = ptr::null_mut();
        let status = get(pointer(&host), pointer(&service), &raw const hints, &raw mut list);
        Addresses { status, errno: errno(), list: if status == 0 { list } else { ptr::null_mut() }, made_by: get }
    }
}

/// A host entry, and the buffer that it points into.
struct Host {
    status: c_int,
    error: c_int,
    entry: Option<Box<hostent>>,
    _buffer: Vec<u64>,
}

// SAFETY: as above.
unsafe impl Send for Host {}

thread_local! {
    /// PHP's own buffer is a global, which the next lookup in any task frees.
    static LAST_HOST: Cell<Option<Host>> = const { Cell::new(None) };
}

type GetHost = unsafe fn(*const c_char, *mut hostent, *mut c_char, usize, *mut *mut hostent, *mut c_int) -> c_int;

fn find_host(get: GetHost, name: &CStr, words: usize) -> Host {
    let (mut buffer, mut found, mut error) = (vec![0_u64; words], ptr::null_mut(), 0);
    // SAFETY: a zeroed entry is valid, and the buffer has the size that we give.
    let (entry, status) = unsafe {
        let mut entry: Box<hostent> = Box::new(mem::zeroed());
        let bytes = buffer.as_mut_ptr().cast();
        let status = get(name.as_ptr(), &raw mut *entry, bytes, words * 8, &raw mut found, &raw mut error);
        (entry, status)
    };
    if status == libc::ERANGE {
        return find_host(get, name, words * 2);
    }
    Host { status, error, entry: (!found.is_null()).then_some(entry), _buffer: buffer }
}

/// # Safety
/// As for `res_nsearch()`, which `search` is. On musl it is `res_search()`, which has no state.
unsafe fn search_records(
    search: usize,
    (state, name, class, kind): (*mut c_void, *const c_char, c_int, c_int),
    (answer, size): (*mut u8, c_int),
    waiter: &Waiter,
) -> crate::hooks::waiter::Result<c_int> {
    // SAFETY: the caller's promise. The job has a resolver state and a buffer of its own.
    unsafe {
        let name = CString::from(CStr::from_ptr(name));
        let (length, error, bytes) = waiter.offload(move || {
            let (mut bytes, mut error) = (vec![0; size as usize], 0);
            let length =
                fs_dns_search(search as _, name.as_ptr(), class, kind, bytes.as_mut_ptr(), size, &raw mut error);
            (length, error, bytes)
        })?;
        ptr::copy_nonoverlapping(bytes.as_ptr(), answer, bytes.len());
        fs_dns_set_error(state, error);
        Ok(length)
    }
}

hooks! {
    fn getaddrinfo(host: *const c_char, service: *const c_char, hints: *const addrinfo, out: *mut *mut addrinfo) -> c_int {
        let parking = |waiter: &Waiter| find_addresses(waiter, NEXT.load(Relaxed), (host, service, hints), out);
        with_waiter_if(!hints.is_null(), parking).unwrap_or_else(|| next(host, service, hints, out))
    }

    fn gethostbyname_r(
        name: *const c_char, entry: *mut hostent, buffer: *mut c_char, size: usize, out: *mut *mut hostent, error: *mut c_int
    ) -> c_int {
        let is_numeric = CStr::from_ptr(name).to_str().is_ok_and(|name| name.parse::<std::net::Ipv4Addr>().is_ok());
        let parking = |waiter: &Waiter| {
            let name = CString::from(CStr::from_ptr(name));
            waiter.offload(move || find_host(next, &name, 256))
        };
        let Some(found) = with_waiter_if(!is_numeric, parking) else { return next(name, entry, buffer, size, out, error) };
        let mut host = found.unwrap_or(Host { status: libc::EAGAIN, error: TRY_AGAIN, entry: None, _buffer: Vec::new() });
        let status = host.status;
        (*out, *error) = (host.entry.as_deref_mut().map_or(ptr::null_mut(), ptr::from_mut), host.error);
        LAST_HOST.set(Some(host));
        status
    }

    fn getnameinfo(
        address: *const sockaddr, length: socklen_t, host: *mut c_char, size: socklen_t,
        service: *mut c_char, service_size: socklen_t, flags: c_int
    ) -> c_int {
        let needs_lookup = !host.is_null() && service.is_null() && flags & libc::NI_NUMERICHOST == 0;
        let parking = |waiter: &Waiter| {
            let mut own: libc::sockaddr_storage = mem::zeroed();
            ptr::copy_nonoverlapping(address.cast::<u8>(), (&raw mut own).cast(), length as usize);
            waiter.offload(move || {
                let mut name = vec![0; size as usize];
                (next((&raw const own).cast(), length, name.as_mut_ptr(), size, ptr::null_mut(), 0, flags), name)
            })
        };
        let Some(found) = with_waiter_if(needs_lookup && length as usize <= size_of::<libc::sockaddr_storage>(), parking) else {
            return next(address, length, host, size, service, service_size, flags);
        };
        found.map_or(libc::EAI_FAIL, |(status, name)| {
            ptr::copy_nonoverlapping(name.as_ptr(), host, name.len());
            status
        })
    }

    fn res_nsearch(state: *mut c_void, name: *const c_char, class: c_int, kind: c_int, answer: *mut u8, size: c_int) -> c_int {
        let parking = |waiter: &Waiter| search_records(NEXT.load(Relaxed).addr(), (state, name, class, kind), (answer, size), waiter);
        either(|| next(state, name, class, kind, answer, size), parking)
    }

    fn res_search(name: *const c_char, class: c_int, kind: c_int, answer: *mut u8, size: c_int) -> c_int {
        let parking = |waiter: &Waiter| search_records(NEXT.load(Relaxed).addr(), (ptr::null_mut(), name, class, kind), (answer, size), waiter);
        either(|| next(name, class, kind, answer, size), parking)
    }

    /// Its name before glibc 2.34.
    fn old_res_nsearch as __res_nsearch(state: *mut c_void, name: *const c_char, class: c_int, kind: c_int, answer: *mut u8, size: c_int) -> c_int {
        let parking = |waiter: &Waiter| search_records(NEXT.load(Relaxed).addr(), (state, name, class, kind), (answer, size), waiter);
        either(|| next(state, name, class, kind, answer, size), parking)
    }
}
