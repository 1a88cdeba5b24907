//! A stream or a `Socket`, as one type.

use std::os::fd::RawFd;

use super::{Change, Descriptor, Stream};
use crate::zend::{Call, Result, Value, class::Entry, sys::*};

/// Anything that can be waited on.
#[derive(Clone)]
pub enum Endpoint {
    Stream(Stream),
    Socket(Socket),
}

/// An object that is known to be one of ext-sockets' `Socket`s.
#[derive(Clone)]
pub struct Socket(Value);

impl Socket {
    pub fn as_value(&self) -> &Value {
        &self.0
    }
}

impl Endpoint {
    /// Gives `None` for anything but an open stream or `Socket`.
    #[inline]
    pub fn new(value: &Value) -> Option<Self> {
        match value.as_object() {
            Some(socket) => Self::of_object(value, socket),
            None => Stream::new(value).map(Self::Stream),
        }
    }

    #[inline(never)]
    fn of_object(value: &Value, socket: *mut zend_object) -> Option<Self> {
        Entry::find("socket").filter(|&class| value.is_a(class))?;
        // SAFETY: the object is a Socket.
        let twin = unsafe { Value::copied(fs_socket_stream(socket)) };
        if twin.is_null() { Some(Self::Socket(Socket(value.clone()))).filter(Self::is_open) } else { Self::new(&twin) }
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

    #[inline(always)]
    pub fn is_open(&self) -> bool {
        match self {
            Self::Stream(stream) => stream.is_open(),
            Self::Socket(_) => self.socket_state().is_some(),
        }
    }

    /// Tells it from all others that are open.
    #[inline]
    pub fn address(&self) -> usize {
        match self {
            Self::Stream(stream) => stream.address(),
            Self::Socket(socket) => socket.0.as_object().map_or(0, <*mut zend_object>::addr),
        }
    }

    #[inline(always)]
    pub fn descriptor(&self) -> Result<Descriptor> {
        match self {
            Self::Stream(stream) => stream.descriptor(),
            Self::Socket(_) => Ok(self.socket_state().map_or(Descriptor::Missing, |(fd, _)| Descriptor::Lent(fd))),
        }
    }

    /// What turns on it go by. For a socket that is the descriptor, which a `Socket` and its stream have in common.
    #[inline]
    pub fn turn_address(&self) -> u64 {
        self.socket_state().map_or_else(|| self.address() as u64, |(fd, _)| fd as u64)
    }

    /// An open socket's descriptor, and whether calls on it may block.
    #[inline]
    pub fn socket_state(&self) -> Option<(RawFd, bool)> {
        let state = match self {
            Self::Stream(stream) => stream.socket_state()?,
            // SAFETY: the object is a Socket.
            Self::Socket(socket) => (unsafe { fs_socket_descriptor(socket.0.as_object()?) }, true),
        };
        Some(state).filter(|&(fd, _)| fd >= 0)
    }

    /// A `Socket` reports nothing by itself: `socket_close()` must be intercepted.
    #[inline(always)]
    pub fn watch(&self, notify: fn(usize, Change)) {
        self.as_stream().inspect(|stream| stream.watch(notify));
    }

    #[inline(always)]
    pub fn unwatch(&self) {
        self.as_stream().inspect(|stream| stream.unwatch());
    }
}
