//! What phpredis reads once its call has been cut, and the closing of that connection afterwards.
//!
//! At an end of file it underflows the length of a short line, reconnects in mid-reply, frees the callbacks that it is
//! looping over, or marks the object as failed for good. It handles error replies everywhere, so it gets those.
#![allow(unsafe_code)]

use std::{
    cell::Cell,
    ffi::{c_char, c_int, c_void},
    mem::ManuallyDrop,
    os::fd::RawFd,
    sync::atomic::Ordering::Relaxed,
};

use super::{REDIS, queue};
use crate::{
    hooks::{
        active_call::is_cut,
        client::object_key,
        imports::{Hook, symbol},
        waits::hooks,
    },
    runtime::Runtime,
    zend::{Result, Value, sys::*, unwind},
};

const ERROR_REPLY: &[u8] = b"-ERR cancelled\r\n\0";

thread_local! {
    /// Set by a cut read of a bulk string, whose loop ends only if the next check finds an end of file.
    static IS_BULK_CUT: Cell<bool> = const { Cell::new(false) };
}

pub fn all_hooks() -> Vec<Hook> {
    vec![read_line::hook(), read_byte::hook(), read_bulk::hook(), has_ended::hook(), free_object::hook()]
}

hooks! {
    fn read_line as _php_stream_get_line(stream: *mut php_stream, buffer: *mut c_char, size: usize, length: *mut usize) -> *mut c_char {
        let line = next(stream, buffer, size, length);
        if buffer.is_null() || length.is_null() || size < ERROR_REPLY.len() {
            return line;
        }
        let is_whole = !line.is_null() && *length >= 2 && *line.add(*length - 1) as u8 == b'\n';
        if is_whole || !is_cut() {
            return line;
        }
        buffer.copy_from_nonoverlapping(ERROR_REPLY.as_ptr().cast(), ERROR_REPLY.len());
        *length = ERROR_REPLY.len() - 1;
        buffer
    }

    fn read_byte as _php_stream_getc(stream: *mut php_stream) -> c_int {
        let byte = next(stream);
        if byte == libc::EOF && is_cut() { ERROR_REPLY[0].into() } else { byte }
    }

    fn read_bulk as _php_stream_read(stream: *mut php_stream, buffer: *mut c_char, size: usize) -> isize {
        let count = next(stream, buffer, size);
        if count > 0 || !is_cut() {
            return count;
        }
        // phpredis 5 would add -1 to its offset, so this is 0.
        IS_BULK_CUT.set(true);
        0
    }

    fn has_ended as _php_stream_eof(stream: *mut php_stream) -> bool {
        let has_ended = next(stream);
        let is_bulk_cut = IS_BULK_CUT.take();
        if (has_ended || is_bulk_cut) && is_cut() { is_bulk_cut } else { has_ended }
    }

    /// The first step of freeing a client. Its table of handlers is no place for a hook, since each new object resets it.
    fn free_object as zend_object_std_dtor(object: *mut zend_object) -> () {
        queue::before_free(&ManuallyDrop::new(Value::adopt_object(object)));
        next(object)
    }
}

/// The object's `RedisSock`, which is null before its first connect.
fn socket(client: &Value) -> Option<*mut c_void> {
    let object = REDIS.object(client)?;
    // SAFETY: the object's struct begins with that pointer.
    Some(unsafe { object.byte_sub((*(*object).handlers).offset as usize).cast::<*mut c_void>().read() })
}

pub fn descriptor(client: &Value) -> Option<RawFd> {
    // SAFETY: a `RedisSock` begins with its socket stream, or null.
    unsafe {
        let stream = socket(client)?.cast::<*mut php_stream>().as_ref()?.as_ref()?;
        Some((*stream.abstract_.cast::<php_netstream_data_t>()).socket)
    }
}

/// Takes the client's stream from every other object that has it too, and gives those.
fn detach_twins(client: &Value) -> Vec<Value> {
    let stream_of =
        |client: &Value| socket(client).filter(|it| !it.is_null()).map(<*mut c_void>::cast::<*mut php_stream>);
    // SAFETY: a `RedisSock` begins with its stream, or null. The shim gives null or a live object.
    unsafe {
        let Some(stream) = stream_of(client).map(|own| *own).filter(|stream| !stream.is_null()) else {
            return Vec::new();
        };
        let objects = (1..(*eg()).objects_store.top).filter_map(|number| fs_object_by_number(number).as_mut());
        let objects = objects.map(|object| ManuallyDrop::new(Value::adopt_object(object)));
        let twins = objects.filter(|it| !it.is_same_object(client) && stream_of(it).is_some_and(|own| *own == stream));
        twins
            .inspect(|twin| _ = stream_of(twin).map(|own| own.write(std::ptr::null_mut())))
            .map(|it| Value::clone(&it))
            .collect()
    }
}

/// Closes a `Redis` object's connection, and leaves the object to connect again at its next command.
/// Returns false in a build that hides the function for this.
pub fn disconnect(client: &Value) -> Result<bool> {
    if super::HAS_SHARED_CONNECTIONS.load(Relaxed) && symbol(c"redis_sock_disconnect").is_some() {
        for twin in detach_twins(client) {
            disconnect(&twin)?;
            Runtime::existing().zip(object_key(&twin)).inspect(|(runtime, key)| runtime.connections().mark_cut(*key));
        }
    }
    /// phpredis 5 has no third parameter, and always resets its mode.
    type Disconnect = unsafe extern "C" fn(socket: *mut c_void, force: c_int, reset_mode: c_int) -> c_int;
    let Some((socket, function)) = socket(client).zip(symbol(c"redis_sock_disconnect")) else { return Ok(false) };
    // SAFETY: the function has this type, and accepts null.
    unwind::protect(|| unsafe { std::mem::transmute::<*mut c_void, Disconnect>(function.as_ptr())(socket, 1, 1) })
        .map(|_| true)
}
