//! Streams and `Socket` objects. PHP code can close one at any time, so each use checks again.

mod context;
mod endpoint;
pub mod layers;
mod watch;

use std::{
    ffi::{CStr, c_char},
    os::fd::RawFd,
    ptr,
};

pub use context::{Context, Settings};
pub use endpoint::Endpoint;
pub use watch::Change;

use super::{Result, Value, sys::*, unwind};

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
    // No resource has this type, which stands for not yet known.
    static RESOURCE_TYPES: [i32; 2] = [i32::MIN; 2];
}

crate::php_thread_local! {
    static LAST_SOCKET_LABEL: *const c_char = ptr::null();
}

#[inline(always)]
fn open_stream(value: &Value) -> Option<*mut php_stream> {
    #[inline(never)]
    fn is_stream_type(kind: i32) -> bool {
        // SAFETY: both return a number that was fixed at start-up.
        let types = unsafe { [php_file_le_stream(), php_file_le_pstream()] };
        RESOURCE_TYPES.set(types);
        types.contains(&kind)
    }

    // SAFETY: the value keeps its resource, open or not.
    let (kind, stream) = value.as_resource().map(|resource| unsafe { ((*resource).type_, (*resource).ptr) })?;
    let [plain, persistent] = RESOURCE_TYPES.get();
    (kind == plain || kind == persistent || is_stream_type(kind)).then_some(stream.cast())
}

#[inline(always)]
fn kind_of(stream: &php_stream) -> Kind {
    // SAFETY: every stream has its table of functions.
    let label = unsafe { (*stream.ops).label };
    if label == LAST_SOCKET_LABEL.get() { Kind::Socket } else { kind_by_label(stream, label) }
}

#[inline(never)]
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

/// The [turn address](Endpoint::turn_address) of a stream on which a read or write never waits and runs no PHP code.
#[inline]
pub fn instant_turn_address(value: &Value) -> Option<u64> {
    // SAFETY: an open stream is alive, and every socket stream's data begins with that struct.
    unsafe {
        let stream = &*open_stream(value)?;
        let address = match kind_of(stream) {
            Kind::Socket => {
                let socket = &*stream.abstract_.cast::<php_netstream_data_t>();
                (socket.is_blocked as u8 == 0).then_some(socket.socket as u64)?
            }
            Kind::File | Kind::Memory => ptr::from_ref(stream).addr() as u64,
            _ => return None,
        };
        (!has_callbacks(stream)).then_some(address)
    }
}

#[inline(always)]
fn is_filtered(stream: &php_stream) -> bool {
    !stream.readfilters.head.is_null() || !stream.writefilters.head.is_null()
}

#[inline(always)]
fn has_callbacks(stream: &php_stream) -> bool {
    // SAFETY: the stream holds its context, whose resource may have been closed.
    let context =
        unsafe { stream.ctx.as_ref().and_then(|resource| resource.ptr.cast::<php_stream_context>().as_ref()) };
    context.is_some_and(|context| !context.notifier.is_null()) || is_filtered(stream)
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

    #[inline(always)]
    fn inner(&self) -> Option<*mut php_stream> {
        open_stream(&self.0)
    }

    /// Reads from the stream if it is open.
    #[inline(always)]
    fn peek<T: Default>(&self, read: impl FnOnce(&php_stream) -> T) -> T {
        // SAFETY: an open stream is alive, and `read` runs no PHP code.
        if let Some(stream) = self.inner() { read(unsafe { &*stream }) } else { T::default() }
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

    /// Whether it is the listing of an `ftp://` directory.
    pub fn is_remote_directory(&self) -> bool {
        // SAFETY: every stream has its table of functions, whose label is a static C string.
        self.peek(|stream| unsafe { CStr::from_ptr((*stream.ops).label) } == c"ftpdir")
    }

    fn is_socket_or_plain(&self) -> bool {
        matches!(self.kind(), Kind::Socket | Kind::Pipe | Kind::File)
    }

    #[inline]
    pub fn is_filtered(&self) -> bool {
        self.peek(is_filtered)
    }

    /// Whether reading it can run a user's filter or progress callback.
    #[inline]
    fn has_callbacks(&self) -> bool {
        self.peek(has_callbacks)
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

    /// `proc_open()` marks its sockets as it does its pipes.
    #[inline(always)]
    pub fn may_be_of_process(&self) -> bool {
        self.peek(|stream| stream.flags & PHP_STREAM_FLAG_NO_SEEK != 0)
    }

    /// The `proc_open()` resource whose freeing would close this pipe.
    #[inline]
    pub fn process(&self) -> Option<Value> {
        let stream = self.inner().filter(|_| self.may_be_of_process())?;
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

    #[inline(always)]
    fn socket(&self) -> Option<*mut php_netstream_data_t> {
        // Every socket stream's data begins with this struct.
        self.peek(|stream| (kind_of(stream) == Kind::Socket).then_some(stream.abstract_.cast()))
    }

    /// A socket's descriptor, and whether PHP treats it as blocking.
    #[inline(always)]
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

    #[inline(always)]
    fn cast(&self, kind: u32, out: *mut RawFd) -> bool {
        // SAFETY: the stream is open. PHP's own wrapper for this call would refuse filtered streams.
        self.inner().is_some_and(|stream| unsafe {
            (*(*stream).ops).cast.is_some_and(|cast| cast(stream, kind as i32, out.cast()) == 0)
        })
    }

    /// The descriptor of a file or a pipe, without a call into a filter or a wrapper.
    pub fn plain_descriptor(&self) -> Option<RawFd> {
        let (mut fd, is_plain) = (-1, matches!(self.kind(), Kind::File | Kind::Pipe));
        (is_plain && self.cast(PHP_STREAM_AS_FD_FOR_SELECT, &raw mut fd)).then_some(fd)
    }

    /// This also moves what OpenSSL has decrypted into PHP's buffer.
    #[inline(always)]
    pub fn descriptor(&self) -> Result<Descriptor> {
        if !self.peek(|stream| kind_of(stream) == Kind::Socket && !has_callbacks(stream)) {
            return self.descriptor_of_any();
        }
        let mut fd = -1;
        let is_cast = self.cast(PHP_STREAM_AS_FD_FOR_SELECT, &raw mut fd);
        Ok(if is_cast && fd >= 0 { Descriptor::Own(fd) } else { Descriptor::Missing })
    }

    #[inline(never)]
    fn descriptor_of_any(&self) -> Result<Descriptor> {
        let kind = self.kind();
        if kind == Kind::Memory {
            return Ok(Descriptor::InMemory);
        }
        let (mut fd, is_lent) = (-1, kind == Kind::UserWrapper);
        let is_cast = self.hold(|| self.cast(PHP_STREAM_AS_FD_FOR_SELECT, &raw mut fd))?;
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

    /// Discards what has left the kernel and has not been read, also inside OpenSSL. Returns whether there was any.
    pub fn discard_received(&self) -> bool {
        let mut had_any = false;
        loop {
            had_any |= self.buffered() > 0;
            self.discard_buffer();
            if self.is_socket() && !self.has_callbacks() {
                self.cast(PHP_STREAM_AS_FD_FOR_SELECT, &mut -1);
            }
            if self.buffered() == 0 {
                return had_any;
            }
        }
    }

    /// Closes the resource, and leaves the stream alive until the end of the request for calls that point to it.
    pub fn detach(&self) -> Result<()> {
        // SAFETY: the stream is open.
        unwind::protect(|| _ = self.inner().inspect(|&stream| unsafe { fs_stream_detach(stream) }))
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

/// Applies `open_basedir`, with PHP's usual warning.
pub fn may_open(path: &Value) -> bool {
    // SAFETY: PHP's strings end with a NUL.
    path.as_bytes().is_some_and(|path| unsafe { php_check_open_basedir(path.as_ptr().cast()) } == 0)
}
