//! Functions that wait on something of their own making: a timer, a URL, a connection, a lookup or a process.

use super::claims::Claims;
use crate::{
    hooks::{
        active_call::Plan,
        client::object_key,
        contexts,
        gate::{Gate, Gated, plainly},
        protocol,
        setup::{Gates, is_listed},
        sides::{self, Access},
    },
    sched::{Kind, Step},
    zend::{
        Call, Result, Value,
        intercept::Original,
        stream::{Context, Endpoint, Stream},
    },
};

const STREAM_CLIENT_PERSISTENT: i64 = 1;

pub fn gate(gates: &mut Gates) {
    let sleeps = "sleep usleep time_nanosleep time_sleep_until";
    let lookups = "gethostbyname gethostbynamel gethostbyaddr dns_check_record checkdnsrr stream_socket_server popen";
    gates.add_named(sleeps, plainly);
    gates.add_named(lookups, plainly);
    gates.add_named("mail mb_send_mail", plainly);
    gates.add_named("fsockopen shell_exec system passthru", Filling(&[]));
    gates.add_named("exec dns_get_mx getmxrr", Filling(&[1, 2]));
    gates.add_named("dns_get_record", Filling(&[2, 3]));
    gates.add_named("pcntl_wait", Filling(&[2]));
    gates.add_named("pcntl_waitpid", Filling(&[3]));
    gates.add_named("pcntl_waitid", Filling(&[4]));
    let urls = "fopen file file_get_contents readfile copy get_headers get_meta_tags getimagesize md5_file sha1_file \
        hash_file hash_hmac_file gzopen gzfile readgzfile simplexml_load_file";
    gates.add_named(urls, |gate: &mut Gate, call: &Call, original: &Original| {
        with_url(gate, call, |gate| gate.pass_plainly(original))
    });
    gates.add_named("stream_socket_client", connect);
    gates.add_named("pfsockopen", open_persistent_socket);
    gates.add_named("file_put_contents hash_update_stream hash_update_file hash_final", hold_arguments);

    let loaders = |class, names| gates.methods_of(class).into_iter().filter(move |it| is_listed(&it.name(), names));
    let mut methods = [gates.methods_of("splfileobject"), gates.methods_of("xmlreader")].concat();
    methods.extend(loaders("domdocument", "load loadhtmlfile"));
    // SplFileObject is an SplFileInfo too.
    methods.extend(loaders("splfileinfo", "openfile").filter(|it| !methods.contains(it)).collect::<Vec<_>>());
    methods.into_iter().for_each(|method| gates.add(method, hold_arguments));
}

/// A call that fills these by-reference arguments around its waits.
#[derive(Clone, Copy)]
struct Filling(&'static [usize]);

impl Gated for Filling {
    fn call(&self, gate: &mut Gate, _: &Call, original: &Original) -> Result<()> {
        interruptibly(gate, |gate| gate.pass(Plan::default(), || original.call_with_private_variables(self.0)).0)
    }
}

/// Gives a call a turn of its own, through which the close of a stream that it waits on can end it.
pub fn interruptibly(gate: &mut Gate, call: impl FnOnce(&mut Gate) -> Result<()>) -> Result<()> {
    let key = Kind::Call.at(std::ptr::from_mut(gate).addr() as u64);
    gate.take(key, Step::Brief)?;
    call(gate)
}

pub fn with_context(gate: &mut Gate, call: &Call, body: impl FnOnce(&mut Gate) -> Result<()>) -> Result<()> {
    let given = call.values().filter(|value| Stream::new(value).is_none()).find_map(|value| Context::of(&value));
    let context = if given.is_some() { given } else { Context::default_one()? };
    interruptibly(gate, |gate| contexts::isolate(gate.runtime, context, || body(gate)))
}

/// Plain files need neither a turn nor their context.
fn with_url(gate: &mut Gate, call: &Call, body: impl FnOnce(&mut Gate) -> Result<()>) -> Result<()> {
    const LONGEST_SCHEME: usize = 64;
    let is_url = |path: &[u8]| path.windows(3).take(LONGEST_SCHEME).any(|part| part == b"://");
    // A URL may be an object with __toString().
    let may_be_url = |value: Value| value.as_bytes().map_or(value.as_object().is_some(), is_url);
    if gate.has_hooks && call.values().take(2).any(may_be_url) { with_context(gate, call, body) } else { body(gate) }
}

/// For calls that work on an object, or read from a stream that is not their first argument.
fn hold_arguments(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    if let Some(key) = object_key(&call.receiver().unwrap_or_else(|| call.value(0))) {
        gate.take(key, Step::Brief)?;
    }
    let mut claims = Claims::for_waiting_call();
    if let Some(stream) = Stream::new(&call.value(1)) {
        claims.take(gate, Endpoint::Stream(stream), Access::Read, &Value::NULL)?;
    }
    with_url(gate, call, |gate| claims.pass(gate, original).0)
}

fn connect(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    with_context(gate, call, |gate| connect_once(gate, call, original))
}

fn connect_once(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let address = call.value(0);
    let address = address.as_bytes().unwrap_or_default();
    if call.value(4).as_int().is_some_and(|flags| flags & STREAM_CLIENT_PERSISTENT != 0) {
        return open_persistent(gate, original, &[b"stream_socket_client__", address].concat());
    }
    protocol::all().find_map(|it| it.connect(gate, original, address)).unwrap_or_else(|| gate.pass_plainly(original))
}

fn open_persistent_socket(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    if call.count() == 0 {
        return original.call();
    }
    let (host, port) = (call.string(0)?, call.or(1, Call::int, -1)?);
    let id = [b"pfsockopen__", host.as_bytes().unwrap_or_default(), format!(":{port}").as_bytes()].concat();
    open_persistent(gate, original, &id)
}

/// PHP lists a persistent stream before it is connected, and frees a listed one that seems dead.
fn open_persistent(gate: &mut Gate, original: &Original, id: &[u8]) -> Result<()> {
    gate.take(Kind::Connecting.named(id), Step::Brief)?;
    if let Some(fd) = Stream::persistent_descriptor(id) {
        sides::take(gate, fd as u64, Access::Whole)?;
        // The number is free for others if PHP closes this stream and connects again.
        sides::release(gate, fd as u64);
    }
    gate.pass_plainly(original)
}
