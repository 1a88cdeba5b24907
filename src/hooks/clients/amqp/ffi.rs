//! ext-amqp's structs, whose headers are not installed, and hooks on its calls to librabbitmq and PHP.
#![allow(unsafe_code)]

use std::{
    cell::{Cell, RefCell},
    ffi::{c_int, c_void},
    ops::Range,
    os::fd::RawFd,
};

use super::{
    CHANNEL, CONNECTION, EXCHANGE, QUEUE,
    consumer::{self, Consumer},
};
use crate::{
    hooks::{
        active_call, descriptors,
        imports::{Hook, function},
        waits::hooks,
    },
    reactor::clock::SECOND,
    runtime::Runtime,
    sched::Nanos,
    zend::{Value, frames::Innermost, sys::*, unwind},
};

/// Those that have the structs below.
pub const VERSIONS: Range<(u32, u32)> = (1, 11)..(3, 0);

const REPLY_NORMAL: c_int = 1;
const REPLY_LIBRARY_ERROR: c_int = 2;
const STATUS_TIMEOUT: c_int = -0x0d;
const METHOD_GET_OK: u32 = 0x003c_0047;

/// librabbitmq frees the parts of a message that it could not finish, and ext-amqp would again unless they are cleared.
const MESSAGE_SIZE: usize = 280;
const ENVELOPE_SIZE: usize = 352;

/// Each object has a pointer to one of these two just before it.
#[repr(C)]
struct ConnectionResource {
    is_connected: bool,
    _is_persistent: bool,
    /// Keeps a persistent one from being used again.
    is_dirty: bool,
    _owners: [usize; 2],
    channel_count: u16,
    _used_channels: u16,
    channels: *mut *mut ChannelResource,
    state: *mut c_void,
}

#[repr(C)]
struct ChannelResource {
    is_connected: bool,
    id: u16,
    connection: *mut ConnectionResource,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Reply {
    kind: c_int,
    method: Method,
    library_error: c_int,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Method {
    id: u32,
    decoded: *mut c_void,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Bytes(usize, *mut c_void);

const TIMED_OUT: Reply = Reply {
    kind: REPLY_LIBRARY_ERROR,
    method: Method { id: 0, decoded: std::ptr::null_mut() },
    library_error: STATUS_TIMEOUT,
};

/// What the hooks must know of the running call.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// Is given the delivery tag that is left to acknowledge.
    Get(&'a Cell<Option<u64>>),
    Consume(&'a Consumer<'a>),
    /// Has the queue.
    ConsumeBlocking(&'a Value),
}

thread_local! {
    static PARTS: RefCell<Vec<(Innermost, Part<'static>)>> = const { RefCell::new(Vec::new()) };
}

/// `call` must not be left by a bailout.
pub fn with_part<T>(part: Part, call: impl FnOnce() -> T) -> T {
    let frame = Innermost::now();
    // SAFETY: it is listed only during `call`, and is lent only to hooks that run inside that.
    let part = unsafe { std::mem::transmute::<Part<'_>, Part<'static>>(part) };
    PARTS.with_borrow_mut(|parts| parts.push((frame, part)));
    let output = call();
    PARTS.with_borrow_mut(|parts| parts.iter().rposition(|it| it.0 == frame).map(|at| parts.swap_remove(at)));
    output
}

/// The runtime, if the gated call itself is running, and not a free that it has set off.
fn gated_runtime() -> Option<&'static Runtime> {
    Runtime::on_this_thread().filter(|runtime| active_call::with_innermost(runtime, |_| Some(())).is_some())
}

fn running_part() -> Option<Part<'static>> {
    // Persistent connections are closed as the thread ends. The latest counts, because a fatal error leaves the entry of
    // a user's suspended Fiber behind, and a later request's call can have the same frame.
    PARTS.try_with(|parts| parts.borrow().iter().rfind(|it| it.0 == Innermost::now()).map(|it| it.1)).ok()?
}

fn running_consumer() -> Option<&'static Consumer<'static>> {
    if let Some(Part::Consume(consumer)) = running_part() { Some(consumer) } else { None }
}

fn consuming_queue() -> Option<&'static Value> {
    match running_part()? {
        Part::Consume(consumer) => Some(consumer.queue),
        Part::ConsumeBlocking(queue) => Some(queue),
        Part::Get(_) => None,
    }
}

pub fn all_hooks() -> Vec<Hook> {
    vec![
        amqp_consume_message::hook(),
        amqp_read_message::hook(),
        call_back::hook(),
        amqp_maybe_release_buffers_on_channel::hook(),
        amqp_basic_get::hook(),
        amqp_send_method::hook(),
        signal::hook(),
    ]
}

hooks! {
    /// A timeout is the one answer after which ext-amqp does not touch the connection, so it stands for each error.
    fn amqp_consume_message(state: *mut c_void, envelope: *mut c_void, timeout: *const libc::timeval, flags: c_int) -> Reply {
        let Some(consumer) = running_consumer() else { return next(state, envelope, timeout, flags) };
        let span = timeout.as_ref().map(|it| it.tv_sec as Nanos * SECOND + it.tv_usec as Nanos * 1000);
        // With no time at all, librabbitmq would never report a missed heartbeat.
        let instant = libc::timeval { tv_sec: 0, tv_usec: 1 };
        let is_timeout = |it: &Reply| (it.kind, it.library_error) == (REPLY_LIBRARY_ERROR, STATUS_TIMEOUT);
        let attempt = || Some(next(state, envelope, &raw const instant, flags)).filter(|it| !is_timeout(it));
        let reply = consumer.receive(span, attempt).unwrap_or(TIMED_OUT);
        if reply.kind != REPLY_NORMAL {
            envelope.write_bytes(0, ENVELOPE_SIZE);
        }
        consumer.has_delivery.set(reply.kind == REPLY_NORMAL);
        resume_bailout();
        reply
    }

    fn amqp_read_message(state: *mut c_void, channel: u16, message: *mut c_void, flags: c_int) -> Reply {
        let reply = next(state, channel, message, flags);
        if reply.kind != REPLY_NORMAL {
            message.write_bytes(0, MESSAGE_SIZE);
        }
        reply
    }

    fn call_back as zend_call_function(call: *mut zend_fcall_info, cache: *mut zend_fcall_info_cache) -> c_int {
        let Some(queue) = consuming_queue() else { return next(call, cache) };
        let mut status = 0;
        let mut run = || unwind::protect(|| status = next(call, cache)).and_then(|()| unwind::check());
        let result = match running_consumer() {
            Some(consumer) if consumer.has_delivery.take() => consumer.call_back(run),
            // Those for confirmations and returns have pointers into the connection beneath them.
            Some(_) => run(),
            None => run().and_then(|()| consumer::let_calls_finish(queue)),
        };
        // Without an exception or `false`, ext-amqp goes on with a connection that it does not check.
        if result.is_ok() && Value::borrowed((*call).retval).as_bool() != Some(false) {
            let _ = consumer::ensure_open(queue);
        }
        resume_bailout();
        status
    }

    fn amqp_maybe_release_buffers_on_channel(state: *mut c_void, channel: u16) -> () {
        if !consuming_queue().is_some_and(consumer::is_in_others_call) {
            next(state, channel)
        }
    }

    fn amqp_basic_get(state: *mut c_void, channel: u16, queue: Bytes, needs_no_ack: c_int) -> Reply {
        let Some(Part::Get(unacknowledged)) = running_part().filter(|_| needs_no_ack != 0) else {
            return next(state, channel, queue, needs_no_ack);
        };
        let reply = next(state, channel, queue, 0);
        if (reply.kind, reply.method.id) == (REPLY_NORMAL, METHOD_GET_OK) {
            // The method's first field.
            unacknowledged.set(Some(reply.method.decoded.cast::<u64>().read()));
        }
        reply
    }

    /// It confirms the server's close, while that one's message is in a global. So no other task may run.
    fn amqp_send_method(state: *mut c_void, channel: u16, id: u32, decoded: *mut c_void) -> c_int {
        let send = || next(state, channel, id, decoded);
        gated_runtime().map_or_else(send, |runtime| runtime.pinned(send))
    }

    /// ext-amqp ignores `SIGPIPE` around some calls, and two that overlap would leave it so. librabbitmq raises none.
    fn signal(number: c_int, handler: libc::sighandler_t) -> libc::sighandler_t {
        if number == libc::SIGPIPE && gated_runtime().is_some() { libc::SIG_IGN } else { next(number, handler) }
    }
}

/// Passes a fatal error on to the gate, as if no hook had been between.
fn resume_bailout() {
    if unwind::is_bailing() {
        unwind::boundary(|| Err::<(), _>(unwind::Thrown));
    }
}

fn channel(value: &Value) -> Option<&Value> {
    let channel = QUEUE.property(value, "channel").or_else(|| EXCHANGE.property(value, "channel")).unwrap_or(value);
    CHANNEL.is_class_of(channel).then_some(channel)
}

fn connection(value: &Value) -> Option<&Value> {
    let connection = channel(value).and_then(|channel| CHANNEL.property(channel, "connection")).unwrap_or(value);
    CONNECTION.is_class_of(connection).then_some(connection)
}

/// Lends the channel of a queue, an exchange or itself. `look` must run no PHP code.
pub fn with_channel<T>(value: &Value, look: fn(&Value) -> Option<T>) -> Option<T> {
    look(channel(value)?)
}

/// The same for the `AMQPConnection`.
pub fn with_connection<T>(value: &Value, look: fn(&Value) -> Option<T>) -> Option<T> {
    look(connection(value)?)
}

pub fn address(value: &Value) -> (Option<Vec<u8>>, Option<i64>) {
    let read = |name| CONNECTION.property(value, name);
    (read("host").and_then(Value::as_bytes).map(<[u8]>::to_vec), read("port").and_then(Value::as_int))
}

/// # Safety
/// `T` must be the resource of the object's class. The result is good until PHP code runs or the task waits.
unsafe fn resource<'a, T>(value: &Value) -> Option<&'a mut T> {
    // SAFETY: the caller's promise.
    unsafe { value.as_object()?.cast::<*mut T>().sub(1).read().as_mut() }
}

/// Whether the object's channel is open, on a connection that is.
pub fn is_open(value: &Value) -> bool {
    // SAFETY: a channel's pointer to its connection is cleared before that is freed.
    unsafe {
        let channel = channel(value).and_then(|channel| resource::<ChannelResource>(channel));
        channel.is_some_and(|it| it.is_connected && it.connection.as_ref().is_some_and(|it| it.is_connected))
    }
}

/// The connection's descriptor, and its heartbeat's interval in seconds.
pub fn socket(value: &Value) -> Option<(RawFd, u16)> {
    type Getter = unsafe extern "C" fn(*mut c_void) -> c_int;
    // SAFETY: both are such getters, and a resource has its state for as long as it lives.
    unsafe {
        let state = resource::<ConnectionResource>(connection(value)?)?.state;
        let fd = function::<Getter>(c"amqp_get_sockfd")?(state);
        (fd >= 0).then_some((fd, function::<Getter>(c"amqp_get_heartbeat")?(state) as u16))
    }
}

/// The caller must have the turn. A failure shows at the next call, as that of any acknowledgement does.
pub fn acknowledge(queue: &Value, tag: u64) {
    type Acknowledge = unsafe extern "C" fn(state: *mut c_void, channel: u16, tag: u64, multiple: c_int) -> c_int;
    // SAFETY: the function has this type, and an open channel has a connection, which the turn keeps alive.
    unsafe {
        let open = channel(queue).filter(|_| is_open(queue)).and_then(|it| resource::<ChannelResource>(it));
        let target = open.map(|channel| ((*channel.connection).state, channel.id));
        target.zip(function::<Acknowledge>(c"amqp_basic_ack")).map(|((state, id), send)| send(state, id, tag, 0));
    }
}

/// Keeps a channel from saying goodbye when it is freed.
pub fn mark_closed(value: &Value) {
    // SAFETY: the object is a channel.
    let channel = CHANNEL.is_class_of(value).then(|| unsafe { resource::<ChannelResource>(value) }).flatten();
    channel.into_iter().for_each(|channel| channel.is_connected = false);
}

/// Ends the object's connection with no request, and leaves it as after a close by the server.
pub fn disconnect(value: &Value) {
    let is_parents = Runtime::existing().is_some_and(Runtime::is_parents_task);
    socket(value).inspect(|&(fd, _)| descriptors::abandon(fd, is_parents));
    // SAFETY: the object is a connection, whose list holds null or a live channel in each place.
    unsafe {
        let Some(resource) = connection(value).and_then(|it| resource::<ConnectionResource>(it)) else { return };
        (resource.is_connected, resource.is_dirty) = (false, true);
        let channels = (0..resource.channel_count).filter_map(|at| resource.channels.add(at.into()).read().as_mut());
        channels.for_each(|channel| channel.is_connected = false);
    }
}
