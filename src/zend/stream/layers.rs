//! What can lie between a stream and its descriptor: write filters, and a user's wrapper.

use std::ptr;

use super::{Descriptor, Kind, Stream};
use crate::zend::{Array, Callable, Result, Value, sys::*, unwind};

/// Whether PHP would drop filtered bytes that the descriptor has no room for.
pub fn has_lossy_write_filter(stream: &Stream) -> bool {
    // SAFETY: the stream is open.
    let has_filter = stream.inner().is_some_and(|stream| unsafe { !(*stream).writefilters.head.is_null() });
    has_filter && matches!(stream.kind(), Kind::Socket | Kind::Pipe)
}

/// What comes out of the write filters, or null if they fail. No other task may run meanwhile.
pub fn run_write_filters(stream: &Stream, bytes: &[u8]) -> Result<Value> {
    let Some(stream) = stream.inner() else { return Ok(Value::NULL) };
    // SAFETY: the stream is open, and PHP keeps it so while a user's filter runs.
    let filtered = unwind::protect(|| unsafe {
        Value::filled(|out| fs_stream_run_write_filters(stream, bytes.as_ptr().cast(), bytes.len(), out))
    })?;
    unwind::check().map(|()| filtered)
}

/// Like [`Stream::write_now`], for bytes that have been through the filters. No other task may run meanwhile.
pub fn write_past_filters(stream: &Stream, bytes: &[u8]) -> Result<Option<usize>> {
    // SAFETY: the stream is open.
    let swap = |first| stream.inner().map(|stream| unsafe { (&raw mut (*stream).writefilters.head).replace(first) });
    let first = swap(ptr::null_mut());
    let count = stream.write_now(bytes);
    first.and_then(swap);
    count
}

/// Wrappers can name each other in a circle.
const MOST_WRAPPERS: usize = 8;

#[inline]
fn wrapper_of(stream: &Stream) -> Option<Value> {
    // SAFETY: the stream is open, and this field is a valid zval.
    let data = unsafe { Value::borrowed(&raw const (*stream.inner()?).wrapperdata) };
    (data.as_object().is_some() && stream.kind() == Kind::UserWrapper).then(|| data.clone())
}

#[inline]
pub fn is_wrapped(stream: &Stream) -> bool {
    wrapper_of(stream).is_some()
}

/// The stream that a user's wrapper names in `stream_cast()`, then the one which that names, and so on.
pub fn streams_behind(stream: &Stream) -> Result<Vec<Stream>> {
    let mut streams = Vec::new();
    while let Some(wrapper) = wrapper_of(streams.last().unwrap_or(stream)).filter(|_| streams.len() < MOST_WRAPPERS) {
        let Ok(cast) = Callable::new(Array::from_iter([wrapper, "stream_cast".into()]).into())? else { break };
        let Some(inner) = Stream::new(&cast.call(&[i64::from(PHP_STREAM_AS_FD_FOR_SELECT).into()])?) else { break };
        streams.push(inner);
    }
    Ok(streams)
}

/// Like [`Stream::descriptor`] for a user's wrapper, without the warnings of PHP's own cast.
/// Also counts the bytes that are buffered on the way.
pub fn descriptor_behind(stream: &Stream) -> Result<(Descriptor, usize)> {
    let streams = streams_behind(stream)?;
    let descriptor = match streams.last().filter(|inner| !is_wrapped(inner)).map(Stream::descriptor).transpose()? {
        Some(Descriptor::Own(fd)) => Descriptor::Lent(fd),
        found => found.unwrap_or(Descriptor::Missing),
    };
    Ok((descriptor, stream.buffered() + streams.iter().map(Stream::buffered).sum::<usize>()))
}
