//! What can lie between a stream and its descriptor: write filters, and a user's wrapper.

use std::ptr::{self, NonNull};

use super::{
    Array, Callable, Result, Value,
    stream::{Kind, Stream},
    sys::*,
    unwind,
};

fn open(stream: &Stream) -> Option<*mut php_stream> {
    NonNull::new(ptr::with_exposed_provenance_mut(stream.address())).map(NonNull::as_ptr)
}

/// Whether PHP would drop filtered bytes that the descriptor has no room for.
pub fn has_lossy_write_filter(stream: &Stream) -> bool {
    // SAFETY: the stream is open.
    let has_filter = open(stream).is_some_and(|stream| unsafe { !(*stream).writefilters.head.is_null() });
    has_filter && matches!(stream.kind(), Kind::Socket | Kind::Pipe)
}

/// What comes out of the write filters, or null if they fail. No other task may run meanwhile.
pub fn run_write_filters(stream: &Stream, bytes: &[u8]) -> Result<Value> {
    let Some(stream) = open(stream) else { return Ok(Value::NULL) };
    // SAFETY: the stream is open, and PHP keeps it so while a user's filter runs.
    let filtered = unwind::protect(|| unsafe {
        Value::filled(|out| fs_stream_run_write_filters(stream, bytes.as_ptr().cast(), bytes.len(), out))
    })?;
    unwind::check().map(|()| filtered)
}

/// Like [`Stream::write_now`], for bytes that have been through the filters. No other task may run meanwhile.
pub fn write_past_filters(stream: &Stream, bytes: &[u8]) -> Result<Option<usize>> {
    // SAFETY: the stream is open.
    let swap = |first| open(stream).map(|stream| unsafe { (&raw mut (*stream).writefilters.head).replace(first) });
    let first = swap(ptr::null_mut());
    let count = stream.write_now(bytes);
    first.and_then(swap);
    count
}

/// The stream that a user's wrapper names in `stream_cast()`.
pub fn lent_stream(stream: &Stream) -> Result<Option<Stream>> {
    let Some(stream) = open(stream).filter(|_| stream.kind() == Kind::UserWrapper) else { return Ok(None) };
    // SAFETY: the stream is open, and this field holds its wrapper.
    let wrapper = unsafe { Value::copied(&raw const (*stream).wrapperdata) };
    let Ok(cast) = Callable::new(Array::from_iter([wrapper, "stream_cast".into()]).into())? else { return Ok(None) };
    Ok(Stream::new(&cast.call(&[i64::from(PHP_STREAM_AS_FD_FOR_SELECT).into()])?))
}
