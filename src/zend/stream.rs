//! Streams and `Socket` objects. PHP code can close one at any time, so each use checks again.

use std::{
    cell::RefCell,
    ffi::{CStr, c_char, c_void},
    mem::ManuallyDrop,
    os::fd::RawFd,
    ptr,
};

use super::{Call, Result, Value, class::Entry, sys::*, unwind};

#[derive(Clone)]
pub struct Stream(Value);

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Kind {
    Socket,
    /// Or a terminal.
    Pipe,
    File,
    Memory,
    UserWrapper,
    #[default]
    Other,
}

/// What the kernel knows a stream as.
#[derive(Clone, Copy)]
pub enum Descriptor {
    /// It is the same file for as long as the stream is open.
    Own(RawFd),
    /// A user's wrapper named it, and may name another next time.
    Lent(RawFd),
    InMemory,
    Missing,
}

crate::php_thread_local! {
    static RESOURCE_TYPES: Option<[i32; 2]> = None;
}

crate::php_thread_local! {
    static LAST_SOCKET_LABEL: *const c_char = ptr::null();
}

#[inline(always)]
fn open_stream(value: &Value) -> Option<*mut php_stream> {
    #[cold]
    fn find_types() -> [i32; 2] {
        // SAFETY: both return a number that was fixed at start-up.
        let types = unsafe { [php_file_le_stream(), php_file_le_pstream()] };
        RESOURCE_TYPES.set(Some(types));
        types
    }

    // SAFETY: the value keeps its resource, open or not.
    let (kind, stream) = value.as_resource().map(|resource| unsafe { ((*resource).type_, (*resource).ptr) })?;
    let [plain, persistent] = RESOURCE_TYPES.get().unwrap_or_else(find_types);
    (kind == plain || kind == persistent).then_some(stream.cast())
}

#[inline(always)]
fn kind_of(stream: &php_stream) -> Kind {
    // SAFETY: every stream has its table of functions.
    let label = unsafe { (*stream.ops).label };
    if label == LAST_SOCKET_LABEL.get() { Kind::Socket } else { kind_by_label(stream, label) }
}

fn kind_by_label(stream: &php_stream, label: *const c_char) -> Kind {
    // SAFETY: labels are static C strings.
    match unsafe { CStr::from_ptr(label).to_bytes() } {
        text if text.ends_with(b"_socket/ssl") || text.ends_with(b"_socket") => {
            LAST_SOCKET_LABEL.set(label);
            Kind::Socket
        }
        b"STDIO" if stream.flags & PHP_STREAM_FLAG_NO_SEEK != 0 => Kind::Pipe,
        b"STDIO" => Kind::File,
        b"MEMORY" | b"TEMP" | b"RFC2397" | b"Input" | b"Output" => Kind::Memory,
        text if text.starts_with(b"user-space") => Kind::UserWrapper,
        _ => Kind::Other,
    }
}

/// The lane of a stream on which a read or write never waits and runs no PHP code.
#[inline]
pub fn instant_lane(value: &Value) -> Option<u64> {
    let stream = ManuallyDrop::new(Stream(open_stream(value).map(|_| {
        // SAFETY: the copy is never dropped.
        unsafe { ptr::read(value) }
    })?));
    match stream.socket_state() {
        _ if stream.has_callbacks() => None,
        Some((fd, is_blocking)) => (!is_blocking).then_some(fd as u64),
        None => matches!(stream.kind(), Kind::File | Kind::Memory).then(|| stream.address() as u64),
    }
}

impl Stream {
    /// Gives `None` for anything but an open stream.
    #[inline]
    pub fn new(value: &Value) -> Option<Self> {
        open_stream(value).map(|_| Self(value.clone()))
    }

    /// See [`Stream::number`].
    pub fn by_number(number: u64) -> Option<Self> {
        // SAFETY: the table holds the request's live resources.
        Self::new(&unsafe { Value::copied(zend_hash_index_find(&raw const (*eg()).regular_list, number).as_ref()?) })
    }

    #[inline]
    fn inner(&self) -> Option<*mut php_stream> {
        open_stream(&self.0)
    }

    /// Reads from the stream if it is open.
    #[inline(always)]
    fn peek<T: Default>(&self, read: impl FnOnce(&php_stream) -> T) -> T {
        // SAFETY: an open stream is alive, and `read` runs no PHP code.
        self.inner().map_or_else(T::default, |stream| read(unsafe { &*stream }))
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.inner().is_some()
    }

    #[inline]
    pub fn address(&self) -> usize {
        self.inner().map_or(0, <*mut php_stream>::addr)
    }

    /// The resource's number, which no other resource of this request has.
    pub fn number(&self) -> u64 {
        // SAFETY: our reference keeps the resource, open or not.
        self.0.as_resource().map_or(0, |resource| unsafe { (*resource).handle } as u64)
    }

    #[inline]
    pub fn buffered(&self) -> usize {
        self.peek(|stream| (stream.writepos - stream.readpos) as usize)
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        self.peek(kind_of)
    }

    #[inline]
    pub fn is_socket(&self) -> bool {
        self.kind() == Kind::Socket
    }

    fn is_socket_or_plain(&self) -> bool {
        matches!(self.kind(), Kind::Socket | Kind::Pipe | Kind::File)
    }

    #[inline]
    pub fn is_filtered(&self) -> bool {
        self.peek(|stream| !stream.readfilters.head.is_null() || !stream.writefilters.head.is_null())
    }

    /// Whether reading it can run a user's filter or progress callback.
    #[inline]
    fn has_callbacks(&self) -> bool {
        // SAFETY: the stream holds its context, whose resource may have been closed.
        let has_notifier = self.peek(|stream| unsafe {
            let context = stream.ctx.as_ref().and_then(|resource| resource.ptr.cast::<php_stream_context>().as_ref());
            context.is_some_and(|context| !context.notifier.is_null())
        });
        has_notifier || self.is_filtered()
    }

    /// Whether a C library has been given a `FILE` for it.
    pub fn is_lent_to_stdio(&self) -> bool {
        self.peek(|stream| !stream.stdiocast.is_null())
    }

    /// The stream that a filter resource is attached to.
    pub fn of_filter(filter: &Value) -> Option<Self> {
        // SAFETY: the shim checks the type, and writes a new reference or nothing.
        Self::new(&unsafe { Value::filled(|out| fs_filter_stream(filter.as_ptr(), out)) })
    }

    /// The `proc_open()` resource whose freeing would close this pipe.
    #[inline]
    pub fn process(&self) -> Option<Value> {
        // proc_open() marks its sockets so too.
        let stream = self.inner().filter(|_| self.peek(|stream| stream.flags & PHP_STREAM_FLAG_NO_SEEK != 0))?;
        // SAFETY: the stream is open, and the shim writes a new reference or nothing.
        Some(unsafe { Value::filled(|out| fs_pipe_process(stream, out)) }).filter(|process| !process.is_null())
    }

    /// The open pipes of a `proc_open()` resource.
    pub fn of_process(process: &Value) -> Vec<Self> {
        // SAFETY: the shim checks the type, and writes a new array.
        let pipes = unsafe { Value::filled(|out| fs_process_pipes(process.as_ptr(), out)) };
        pipes.entries().into_iter().flatten().filter_map(|(_, pipe)| Self::new(&pipe)).collect()
    }

    /// The descriptor of the persistent socket stream with this id.
    pub fn persistent_descriptor(id: &[u8]) -> Option<RawFd> {
        // SAFETY: the shim only reads the id.
        Some(unsafe { fs_persistent_socket(id.as_ptr().cast(), id.len()) }).filter(|&fd| fd >= 0)
    }

    #[inline]
    fn socket(&self) -> Option<*mut php_netstream_data_t> {
        // SAFETY: every socket stream's data begins with this struct.
        self.inner().filter(|_| self.is_socket()).map(|stream| unsafe { (*stream).abstract_.cast() })
    }

    /// A socket's descriptor, and whether PHP treats it as blocking.
    #[inline]
    pub fn socket_state(&self) -> Option<(RawFd, bool)> {
        // SAFETY: the stream is open.
        self.socket().map(|socket| unsafe { ((*socket).socket, (*socket).is_blocked as u8 != 0) })
    }

    /// Changes PHP's own record of the mode, and not the descriptor's.
    pub fn mark_blocking(&self, is_blocking: bool) {
        // SAFETY: the stream is open.
        self.socket().inspect(|&socket| unsafe { (*socket).is_blocked = is_blocking as _ });
    }

    /// Whether the bytes on the descriptor are the stream's own, with no filter or encryption between.
    pub fn is_raw(&self) -> bool {
        !self.is_filtered() && self.is_socket_or_plain() && self.cast(PHP_STREAM_AS_FD, ptr::null_mut())
    }

    fn cast(&self, kind: u32, out: *mut RawFd) -> bool {
        // SAFETY: the stream is open. PHP's own wrapper for this call would refuse filtered streams.
        self.inner().is_some_and(|stream| unsafe {
            (*(*stream).ops).cast.is_some_and(|cast| cast(stream, kind as i32, out.cast()) == 0)
        })
    }

    /// This also moves what OpenSSL has decrypted into PHP's buffer.
    #[inline]
    pub fn descriptor(&self) -> Result<Descriptor> {
        let kind = self.kind();
        if kind == Kind::Memory {
            return Ok(Descriptor::InMemory);
        }
        let (mut fd, is_lent) = (-1, kind == Kind::UserWrapper);
        let mut cast = || self.cast(PHP_STREAM_AS_FD_FOR_SELECT, &raw mut fd);
        let is_cast = if kind == Kind::Socket && !self.has_callbacks() { cast() } else { self.hold(cast)? };
        Ok(match (is_cast && fd >= 0, is_lent) {
            (true, false) => Descriptor::Own(fd),
            (true, true) => Descriptor::Lent(fd),
            (false, _) => Descriptor::Missing,
        })
    }

    /// Runs stream code that may call a user's wrapper or filter, and keeps `fclose()` from freeing it meanwhile.
    #[inline]
    fn hold<T>(&self, body: impl FnOnce() -> T) -> Result<T> {
        let was_held = self.peek(|stream| stream.flags & PHP_STREAM_FLAG_NO_FCLOSE);
        // SAFETY: the stream is open.
        self.inner().inspect(|&stream| unsafe { (*stream).flags |= PHP_STREAM_FLAG_NO_FCLOSE });
        let output = unwind::protect(body);
        // SAFETY: the stream is open.
        self.inner().inspect(|&stream| unsafe { (*stream).flags &= !PHP_STREAM_FLAG_NO_FCLOSE | was_held });
        output.and_then(|output| unwind::check().map(|()| output))
    }

    /// Runs one read or write in non-blocking mode. Gives `None` if it fails.
    fn transfer(&self, operation: impl FnOnce(*mut php_stream) -> isize) -> Result<Option<usize>> {
        let Some(stream) = self.inner() else { return Ok(None) };
        let set_blocking = |mode| {
            // SAFETY: the stream is checked to be open. The call returns the previous mode.
            self.inner().map(|stream| unsafe {
                _php_stream_set_option(stream, PHP_STREAM_OPTION_BLOCKING as i32, mode, ptr::null_mut())
            })
        };
        let was_blocking = self.is_socket_or_plain() && set_blocking(0) == Some(1);
        let count = self.hold(|| operation(stream));
        if was_blocking {
            set_blocking(1);
        }
        count.map(|count| usize::try_from(count).ok())
    }

    pub fn read_now(&self, buffer: &mut [u8]) -> Result<Option<usize>> {
        // SAFETY: the stream is open, and the buffer is ours.
        self.transfer(|stream| unsafe { fs_stream_read(stream, buffer.as_mut_ptr().cast(), buffer.len()) })
    }

    pub fn write_now(&self, bytes: &[u8]) -> Result<Option<usize>> {
        // SAFETY: the stream is open, and the bytes are ours.
        self.transfer(|stream| unsafe { fs_stream_write(stream, bytes.as_ptr().cast(), bytes.len()) })
    }

    pub fn has_ended(&self) -> bool {
        self.peek(|stream| stream.eof() != 0) && self.buffered() == 0
    }

    /// Records bytes that went through the descriptor without PHP's knowledge.
    pub fn advance(&self, count: usize, has_ended: bool) {
        // SAFETY: the stream is open.
        self.inner().inspect(|&stream| unsafe {
            (*stream).position += count as zend_off_t;
            if (*stream).readpos == (*stream).writepos {
                ((*stream).readpos, (*stream).writepos) = (0, 0);
            }
            if has_ended {
                (*stream).set_eof(1);
            }
        });
    }

    /// Makes `bytes` the next to be read.
    pub fn unread(&self, bytes: &[u8]) {
        // SAFETY: the stream is open, and the shim copies the bytes.
        self.inner()
            .filter(|_| !bytes.is_empty())
            .inspect(|&stream| unsafe { fs_stream_unread(stream, bytes.as_ptr().cast(), bytes.len()) });
    }

    /// Undoes the end of file that a failed read has marked.
    pub fn reopen_for_reading(&self) {
        // SAFETY: the stream is open.
        self.inner().inspect(|&stream| unsafe { (*stream).set_eof(0) });
    }

    pub fn discard_buffer(&self) {
        // SAFETY: the stream is open.
        self.inner().inspect(|&stream| unsafe { (*stream).readpos = (*stream).writepos });
    }
}

impl From<Stream> for Value {
    fn from(stream: Stream) -> Self {
        stream.0
    }
}

/// Something that happened to a watched stream.
#[derive(Clone, Copy)]
pub enum Change {
    Closing,
    /// Bytes may have moved from the kernel into PHP's buffer.
    Read,
}

/// A stream type's functions, some of which report to us.
#[repr(C)]
struct WatchedOps {
    ops: php_stream_ops,
    original: *const php_stream_ops,
    notify: fn(usize, Change),
}

thread_local! {
    static WATCHED_OPS: RefCell<Vec<&'static WatchedOps>> = const { RefCell::new(Vec::new()) };
}

unsafe extern "C" fn watched_close(stream: *mut php_stream, close_handle: i32) -> i32 {
    // SAFETY: only a `WatchedOps` names this function.
    unsafe {
        let watched = &*(*stream).ops.cast::<WatchedOps>();
        (*stream).ops = watched.original;
        unwind::contain_panic(|| (watched.notify)(stream.addr(), Change::Closing));
        (*watched.original).close.map_or(0, |close| close(stream, close_handle))
    }
}

unsafe extern "C" fn watched_read(stream: *mut php_stream, buffer: *mut c_char, size: usize) -> isize {
    // SAFETY: only a `WatchedOps` names this function.
    unsafe {
        let watched = &*(*stream).ops.cast::<WatchedOps>();
        let count = (*watched.original).read.map_or(-1, |read| read(stream, buffer, size));
        if count > 0 {
            unwind::contain_panic(|| (watched.notify)(stream.addr(), Change::Read));
        }
        count
    }
}

unsafe extern "C" fn watched_option(stream: *mut php_stream, option: i32, value: i32, data: *mut c_void) -> i32 {
    // SAFETY: only a `WatchedOps` names this function, and only when the original has one.
    unsafe {
        let watched = &*(*stream).ops.cast::<WatchedOps>();
        // feof() moves a TLS record from the kernel into OpenSSL.
        if option == PHP_STREAM_OPTION_CHECK_LIVENESS as i32 {
            unwind::contain_panic(|| (watched.notify)(stream.addr(), Change::Read));
        }
        (*watched.original).set_option.unwrap_unchecked()(stream, option, value, data)
    }
}

impl Stream {
    /// Reports changes, with the stream's address, until [`Stream::unwatch`].
    /// It is not for good, because PHP tells some stream types apart by the address of their functions.
    fn watch(&self, notify: fn(usize, Change)) {
        let Some(stream) = self.inner() else { return };
        // SAFETY: the stream is open, and both tables live as long as the process.
        WATCHED_OPS.with_borrow_mut(|known| unsafe {
            let original = (*stream).ops;
            let found = known.iter().find(|watched| watched.original == original || ptr::eq(&watched.ops, original));
            let watched = found.copied().unwrap_or_else(|| {
                let set_option = (*original).set_option.and(Some(watched_option as _));
                let ops =
                    php_stream_ops { close: Some(watched_close), read: Some(watched_read), set_option, ..*original };
                known.push(Box::leak(Box::new(WatchedOps { ops, original, notify })));
                known[known.len() - 1]
            });
            (*stream).ops = ptr::from_ref(watched).cast();
        });
    }

    fn unwatch(&self) {
        let Some(stream) = self.inner() else { return };
        // SAFETY: the stream is open.
        WATCHED_OPS.with_borrow(|known| unsafe {
            if let Some(watched) = known.iter().find(|watched| ptr::eq(&watched.ops, (*stream).ops)) {
                (*stream).ops = watched.original;
            }
        });
    }
}

/// Anything that can be waited on.
#[derive(Clone)]
pub enum Endpoint {
    Stream(Stream),
    Socket(Value),
}

impl Endpoint {
    /// Gives `None` for anything but an open stream or `Socket`.
    #[inline]
    pub fn new(value: &Value) -> Option<Self> {
        value.as_object().map_or_else(|| Stream::new(value).map(Self::Stream), |socket| Self::of_object(value, socket))
    }

    fn of_object(value: &Value, socket: *mut zend_object) -> Option<Self> {
        Entry::find("socket").filter(|&class| value.is_a(class))?;
        // SAFETY: the object is a Socket.
        let twin = unsafe { Value::copied(fs_socket_stream(socket)) };
        if twin.is_null() { Some(Self::Socket(value.clone())).filter(Self::is_open) } else { Self::new(&twin) }
    }

    #[inline]
    pub fn from_argument(call: &Call, index: usize) -> Result<Self> {
        let value = call.value(index);
        Self::new(&value).ok_or_else(|| {
            if value.as_resource().is_some() || value.type_name() == "Socket" {
                call.type_error(index, "must be an open stream or Socket, closed or other resource given")
            } else {
                call.wrong_type(index, "resource|Socket")
            }
        })
    }

    #[inline]
    pub fn as_stream(&self) -> Option<&Stream> {
        if let Self::Stream(stream) = self { Some(stream) } else { None }
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        match self {
            Self::Stream(stream) => stream.is_open(),
            Self::Socket(_) => matches!(self.descriptor(), Ok(Descriptor::Lent(_))),
        }
    }

    /// Tells it from all others that are open.
    #[inline]
    pub fn address(&self) -> usize {
        match self {
            Self::Stream(stream) => stream.address(),
            Self::Socket(socket) => socket.as_object().map_or(0, <*mut zend_object>::addr),
        }
    }

    #[inline]
    pub fn descriptor(&self) -> Result<Descriptor> {
        match self {
            Self::Stream(stream) => stream.descriptor(),
            Self::Socket(_) => Ok(self.socket_state().map_or(Descriptor::Missing, |(fd, _)| Descriptor::Lent(fd))),
        }
    }

    /// What turns on it go by. For a socket that is the descriptor, which a `Socket` and its stream have in common.
    #[inline]
    pub fn lane(&self) -> u64 {
        self.socket_state().map_or_else(|| self.address() as u64, |(fd, _)| fd as u64)
    }

    /// An open socket's descriptor, and whether calls on it may block.
    #[inline]
    pub fn socket_state(&self) -> Option<(RawFd, bool)> {
        let state = match self {
            Self::Stream(stream) => stream.socket_state()?,
            // SAFETY: the object is a Socket.
            Self::Socket(socket) => (unsafe { fs_socket_descriptor(socket.as_object()?) }, true),
        };
        Some(state).filter(|&(fd, _)| fd >= 0)
    }

    /// A `Socket` reports nothing by itself: `socket_close()` must be intercepted.
    pub fn watch(&self, notify: fn(usize, Change)) {
        self.as_stream().inspect(|stream| stream.watch(notify));
    }

    pub fn unwatch(&self) {
        self.as_stream().inspect(|stream| stream.unwatch());
    }
}

/// Applies `open_basedir`, with PHP's usual warning.
pub fn may_open(path: &Value) -> bool {
    // SAFETY: PHP's strings end with a NUL.
    path.as_bytes().is_some_and(|path| unsafe { php_check_open_basedir(path.as_ptr().cast()) } == 0)
}
