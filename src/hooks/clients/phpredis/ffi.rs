//! What phpredis reads once its call has been cut, and the closing of that connection afterwards.
//!
//! At an end of file it underflows the length of a short line, reconnects in mid-reply, frees the callbacks that it is
//! looping over, or marks the object as failed for good. It handles error replies everywhere, so it gets those.
//!
//! A cluster is the other way round. It gives up cleanly if a reply's type or length cannot be read, but takes it for
//! granted that some elements of a list are strings. So it gets failures for the first, and made-up strings for those.
#![allow(unsafe_code)]

use std::{
    cell::Cell,
    ffi::{CStr, c_char, c_int, c_void},
    mem::ManuallyDrop,
    os::fd::RawFd,
    sync::atomic::{AtomicPtr, Ordering::Relaxed},
};

use super::{ARRAY, CLUSTER, REDIS, queue};
use crate::{
    hooks::{
        active_call::is_cut,
        client::object_key,
        imports::{Detour, Hook, function, symbol},
        waits::hooks,
    },
    runtime::Runtime,
    zend::{Result, Value, sys::*, unwind},
};

const ERROR_REPLY: &[u8] = b"-ERR cancelled\r\n\0";
const STRING_REPLY: &[u8] = b"+cancelled\r\n\0";
/// None of the serializers accepts it, and as the top byte of a length it is refused.
const FILLER: u8 = 0xc1;

thread_local! {
    /// Set by a cut read of a bulk string, whose loop ends only if the next check finds an end of file.
    static IS_BULK_CUT: Cell<bool> = const { Cell::new(false) };
    /// The stream whose next line is the rest of one that began with a type.
    static AFTER_TYPE: Cell<*mut php_stream> = const { Cell::new(std::ptr::null_mut()) };
}

pub fn all_hooks() -> Vec<Hook> {
    vec![read_line::hook(), read_byte::hook(), read_bulk::hook(), has_ended::hook(), free_object::hook(), error_hook()]
}

fn error_hook() -> Hook {
    static NEXT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
    static DETOUR: Detour = Detour::new();
    extern "C" fn is_call_cut() -> bool {
        unwind::contain_panic(is_cut)
    }
    // SAFETY: the shim's function has that signature. It calls PHP's by itself, so it needs no detour.
    unsafe {
        let function = fs_redis_error_hook(Some(is_call_cut));
        Hook::new(c"php_error_docref", (function, &NEXT), (function, &DETOUR))
    }
}

/// Call only in a call that was cut, which has a frame.
#[cold]
fn is_cluster_call() -> bool {
    // SAFETY: the running frame is alive.
    CLUSTER.is_class_of(unsafe { Value::borrowed(&raw const (*(*eg()).current_execute_data).This) })
}

hooks! {
    fn read_line as _php_stream_get_line(stream: *mut php_stream, buffer: *mut c_char, size: usize, length: *mut usize) -> *mut c_char {
        let follows_type = AFTER_TYPE.replace(std::ptr::null_mut()) == stream;
        let line = next(stream, buffer, size, length);
        if buffer.is_null() || size < ERROR_REPLY.len() {
            return line;
        }
        let count = || if length.is_null() { libc::strlen(line) } else { *length };
        let is_whole = !line.is_null() && count() >= 2 && *line.add(count() - 1) as u8 == b'\n';
        if is_whole || !is_cut() {
            return line;
        }
        let reply = match is_cluster_call() {
            // Part of a MOVED would name another port.
            true if follows_type || length.is_null() => return std::ptr::null_mut(),
            true => STRING_REPLY,
            false if length.is_null() => return line,
            false => ERROR_REPLY,
        };
        buffer.copy_from_nonoverlapping(reply.as_ptr().cast(), reply.len());
        *length = reply.len() - 1;
        buffer
    }

    fn read_byte as _php_stream_getc(stream: *mut php_stream) -> c_int {
        let byte = next(stream);
        AFTER_TYPE.set(if byte == libc::EOF { std::ptr::null_mut() } else { stream });
        if byte == libc::EOF && is_cut() && !is_cluster_call() { ERROR_REPLY[0].into() } else { byte }
    }

    fn read_bulk as _php_stream_read(stream: *mut php_stream, buffer: *mut c_char, size: usize) -> isize {
        let count = next(stream, buffer, size);
        if count > 0 || !is_cut() {
            return count;
        }
        if is_cluster_call() {
            buffer.write_bytes(FILLER, size);
            return size as isize;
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

/// Calls phpredis's own method, whatever a subclass has put in its place.
pub fn call_built_in(cluster: &Value, name: &CStr, arguments: &[Value]) -> Result<Value> {
    let object = CLUSTER.object(cluster).expect("only a cluster's gate calls it");
    let (count, arguments) = (arguments.len() as u32, arguments.as_ptr().cast_mut().cast());
    // SAFETY: the object has a built-in base class. The engine copies the arguments, and writes an owned result.
    let call = || unsafe { Value::filled(|out| fs_redis_call_built_in(object, name.as_ptr(), count, arguments, out)) };
    unwind::protect(call).and_then(|result| unwind::check().map(|()| result))
}

/// Asks a seed for the slots, and makes new nodes. Returns false in a build that hides the function for this.
pub fn map_keyspace(cluster: &Value) -> Result<bool> {
    type Map = unsafe extern "C" fn(cluster: *mut c_void) -> c_int;
    // SAFETY: the function has this type.
    let map = unsafe { function::<Map>(c"cluster_map_keyspace") };
    let Some((object, map)) = CLUSTER.object(cluster).zip(map) else { return Ok(false) };
    // SAFETY: it takes the struct that ends with the object.
    let status = unwind::protect(|| unsafe { map(object.byte_sub((*(*object).handlers).offset as usize).cast()) })?;
    unwind::check().map(|()| status == 0)
}

/// The array whose method has made the running call, and that method's name.
#[inline]
pub fn calling_array() -> Option<(Value, Value)> {
    let mut method = std::ptr::null_mut();
    // SAFETY: a gate's call has a frame. The shim gives null, or what the frame beneath it keeps alive.
    unsafe {
        let object = ManuallyDrop::new(Value::adopt_object(fs_redis_calling_object(&raw mut method).as_mut()?));
        ARRAY.is_class_of(&object).then(|| (Value::clone(&object), Value::from_string(method)))
    }
}

pub fn array_nodes(array: &Value) -> impl Iterator<Item = Value> {
    // SAFETY: the object has the class that the shim expects, which gives null or a live object.
    (0..).map_while(|index| unsafe {
        Some(Value::from_object(fs_redis_array_node(ARRAY.object(array)?, index).as_mut()?))
    })
}

/// The node that an array sends every command to, between `multi()` and `exec()`.
pub fn queueing_node(array: &Value) -> Option<Value> {
    // SAFETY: as above.
    unsafe { Some(Value::from_object(fs_redis_array_queueing_node(ARRAY.object(array)?).as_mut()?)) }
}

pub fn forget_queue(array: &Value) {
    // SAFETY: the object has the class that the shim expects.
    ARRAY.object(array).inspect(|&object| unsafe { fs_redis_array_forget_queue(object) });
}

/// Whether an array keeps an index or moves keys as they are read.
pub fn adds_commands(array: &Value) -> bool {
    // SAFETY: as above.
    ARRAY.object(array).is_some_and(|object| unsafe { fs_redis_array_adds_commands(object) })
}
