//! The globals that a call of `SoapClient` or `SoapServer` relies on from its start to its end.

use super::{
    extensions::Taken,
    modules::{Globals, offset_of_setting},
    wsdl,
};
use crate::zend::{
    foreign::KnownClass,
    request,
    stack::{Frame, Link},
    sys::*,
};

pub static CLIENT: KnownClass = KnownClass::new("soapclient");

const TABLE: usize = size_of::<HashTable>();
const SETTING: &str = "soap.wsdl_cache_dir";

/// SOAP installs no header, so its globals are found from the offset of one setting.
struct Layout {
    globals: Globals,
    typemap: usize,
    folder: usize,
    /// From PHP 8.4, `use_soap_error_handler` follows `error_object`.
    has_moved_flag: bool,
}

fn layout() -> Option<Layout> {
    let folder = offset_of_setting(SETTING)?;
    // Before PHP 8.5 three tables come first.
    let (typemap, has_moved_flag) = match folder {
        232 => (3 * TABLE, false),
        224 => (3 * TABLE, true),
        56 => (0, true),
        _ => return None,
    };
    // SAFETY: each layout ends with `ref_map` or later.
    let globals = unsafe { Globals::with_setting(SETTING, folder + 72 + TABLE) }?;
    Some(Layout { globals, typemap, folder, has_moved_flag })
}

/// Whether this PHP's globals can be saved.
pub fn is_known() -> bool {
    layout().is_some()
}

/// The table of `WSDL_CACHE_MEMORY`, once PHP has made it.
pub(super) fn memory_cache() -> Option<*mut HashTable> {
    let Layout { globals, folder, .. } = layout()?;
    // SAFETY: `mem_cache` follows the folder, the lifetime and the limit.
    Some(unsafe { globals.field::<*mut HashTable>(folder + 24)?.read() }).filter(|table| !table.is_null())
}

/// Whether a client is in `__doRequest()`. It has encoded its request by then, and has yet to decode the reply.
pub(in crate::zend) fn is_transport(Link { caller, callee }: Link) -> bool {
    // SAFETY: the frame keeps its function's name.
    let is_named = !callee.name().is_null() && unsafe { bytes(callee.name()) }.eq_ignore_ascii_case(b"__doRequest");
    is_named && caller.object() == callee.object() && is_known()
}

/// What a call has changed in the globals of PHP and of libxml.
#[must_use]
pub(super) struct Lifted {
    frame: usize,
    allows_urls: bool,
}

/// Takes the client or server at work, with its schema, maps and encoding. Between them are settings, and a cache.
pub(super) fn lift(frame: Frame, taken: &mut Taken) -> Lifted {
    if let Some(Layout { globals, typemap, folder, has_moved_flag }) = layout() {
        // From `typemap` to `error_object`, and that flag.
        taken.take(globals, typemap..folder - 8 + usize::from(has_moved_flag));
        // SAFETY: this is `soap_version`, which is SOAP 1.1 between calls.
        globals.field::<i32>(typemap + 12).inspect(|version| unsafe { version.write(1) });
        // `encoding`, `class_map` and `features`, and then, past a table, `cur_uniq_ref` and `ref_map`.
        taken.take(globals, folder + 32..folder + 56);
        taken.take(globals, folder + 56 + TABLE..folder + 72 + TABLE);
    }
    wsdl::exchange(frame.address());
    // SOAP turns this on while it connects.
    Lifted { frame: frame.address(), allows_urls: allow_urls(request::bool_setting(c"allow_url_fopen")) }
}

impl Lifted {
    pub fn restore(self) {
        allow_urls(self.allows_urls);
        wsdl::exchange(self.frame);
    }
}

fn allow_urls(allows: bool) -> bool {
    // SAFETY: a plain global.
    unsafe { (&raw mut (*pg()).allow_url_fopen).replace(allows) }
}
