//! The functions that take a path, apart from those that only open and read one (`standard::openers`).
//!
//! They wait when the path is a URL. Any other path goes straight to PHP.

mod ffi;
mod objects;

use super::standard::{claims::Claims, openers};
use crate::{
    hooks::{
        active_call::Footing,
        client::{Client, object_key},
        gate::{Gate, Gated},
        setup::{Gates, Libraries, is_listed},
        sides::Access,
    },
    runtime::Runtime,
    sched::Step,
    zend::{
        Call, Result, Value,
        intercept::{Function, Original},
        stream::{Endpoint, Stream},
    },
};

/// Their first argument is the path, and they keep all their state in locals.
const PARKING: &str = "unlink rename mkdir rmdir touch chmod chown chgrp lchown lchgrp opendir dir scandir \
    exif_imagetype imageloadfont imagecreatefromavif imagecreatefrombmp imagecreatefromgd imagecreatefromgd2 \
    imagecreatefromgd2part imagecreatefromgif imagecreatefromjpeg imagecreatefrompng imagecreatefromtga \
    imagecreatefromwbmp imagecreatefromwebp simplexmlelement::__construct dom\\htmldocument::createfromfile \
    dom\\xmldocument::createfromfile";

/// The same, and they fill the stat cache.
const STATS: &str = "stat lstat file_exists is_file is_dir is_link is_readable is_writable is_writeable is_executable \
    filesize filetype filemtime fileatime filectime fileperms fileinode fileowner filegroup";

/// Any argument may be the path or a stream. They keep their state in locals, or in an object that has a turn.
const PARKING_ON_ANY: &str = "exif_read_data exif_thumbnail mime_content_type finfo_file finfo::file";

/// They never take a URL, but share that object.
const BESIDE: &str = "finfo_buffer finfo_set_flags finfo::buffer finfo::set_flags";

/// Any argument may be the path or a stream. They point into what other tasks can change, or wait inside stdio.
const BLOCKING: &str = "finfo_open finfo::__construct move_uploaded_file bzopen dba_open dba_popen imagecreatefromxbm \
    imageavif imagebmp imagegd imagegd2 imagegif imagejpeg imagepng imagewbmp imagewebp imagexbm tidy_parse_file \
    tidy_repair_file tidy::__construct tidy::parsefile tidy::repairfile ziparchive::extractto spl_autoload \
    domdocument::save domdocument::savehtmlfile domnode::c14nfile simplexmlelement::asxml simplexmlelement::savexml \
    dom\\node::c14nfile dom\\htmldocument::savehtmlfile dom\\htmldocument::savexmlfile dom\\xmldocument::savexmlfile \
    xmlwriter_open_uri xmlwriter::openuri xmlwriter::touri";

/// The same, but a document can name a URL too.
const ALWAYS_BLOCKING: &str = "domdocument::xinclude domdocument::validate domdocument::schemavalidate \
    domdocument::schemavalidatesource domdocument::relaxngvalidate domdocument::relaxngvalidatesource \
    dom\\xmldocument::xinclude dom\\xmldocument::validate dom\\document::schemavalidate \
    dom\\document::schemavalidatesource dom\\document::relaxngvalidate dom\\document::relaxngvalidatesource \
    xsltprocessor::importstylesheet xsltprocessor::transformtodoc xsltprocessor::transformtouri \
    xsltprocessor::transformtoxml";

pub struct Paths;

impl Client for Paths {
    fn patch(libraries: &mut Libraries) -> bool {
        libraries.has_core()
    }

    fn gate(gates: &mut Gates) {
        add(gates, PARKING, FirstPath { is_stat: false });
        add(gates, STATS, FirstPath { is_stat: true });
        add(gates, PARKING_ON_ANY, AnyPath(Footing::Parks));
        add(gates, BESIDE, Beside);
        add(gates, BLOCKING, AnyPath(Footing::Blocks));
        add(gates, ALWAYS_BLOCKING, |gate: &mut Gate, call: &Call, original: &Original| {
            pass(gate, call, original, Footing::Blocks)
        });
        add(gates, "error_log", ErrorLog);
        add(gates, "clearstatcache", ClearStatCache);
        objects::gate(gates);
        ffi::gate_scripts();
    }
}

/// `names` has functions and `class::method`, with spaces between.
fn add(gates: &mut Gates, names: &str, gated: impl Gated + Copy) {
    let find = |name: &str| -> Vec<Function> {
        let Some((class, method)) = name.split_once("::") else { return gates.named(name) };
        gates.methods_of(class).into_iter().filter(|it| is_listed(&it.name(), method)).collect()
    };
    let functions: Vec<_> = names.split_whitespace().flat_map(find).collect();
    functions.into_iter().for_each(|function| gates.add(function, gated));
}

/// Whether the path is for a wrapper that may wait. For a plain one, that shows at its first slash.
#[inline]
fn is_url(path: &[u8]) -> bool {
    let length = path.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)).count();
    let (scheme, rest) = path.split_at(length);
    rest.starts_with(b"://") && !matches!(scheme, b"file" | b"phar" | b"glob")
}

/// An object may have a `__toString()`.
#[inline]
fn may_be_url(path: &Value) -> bool {
    path.as_bytes().map_or_else(|| path.as_object().is_some() && ffi::holds_url(path) != Some(false), is_url)
}

/// With the call's context as it is now, and a turn on each stream among its arguments.
fn pass(gate: &mut Gate, call: &Call, original: &Original, footing: Footing) -> Result<()> {
    let mut claims = Claims::for_waiting_call();
    for stream in call.values().filter_map(|value| Stream::new(&value)) {
        claims.take(gate, Endpoint::Stream(stream), Access::Whole, &Value::NULL)?;
    }
    openers::with_context(gate, call, |gate| claims.pass_on(footing, gate, original).0)
}

crate::php_thread_local! {
    static CACHE_CLEARINGS: u32 = 0;
}

/// PHP caches a stat when its answer comes. By then another task may have cleared the cache, or the call been cut.
fn guarding_stat_cache(stat: impl FnOnce() -> Result<()>) -> Result<()> {
    let clearings = CACHE_CLEARINGS.get();
    let result = stat();
    if result.is_err() || CACHE_CLEARINGS.get() != clearings {
        ffi::forget_stats();
    }
    result
}

#[derive(Clone, Copy)]
struct ClearStatCache;

impl Gated for ClearStatCache {
    fn needs_no_gate(&self, _: &Runtime, _: &Call) -> bool {
        CACHE_CLEARINGS.set(CACHE_CLEARINGS.get().wrapping_add(1));
        true
    }

    fn call(&self, _: &mut Gate, _: &Call, original: &Original) -> Result<()> {
        original.call()
    }
}

#[derive(Clone, Copy)]
struct FirstPath {
    is_stat: bool,
}

impl Gated for FirstPath {
    #[inline]
    fn needs_no_gate(&self, _: &Runtime, call: &Call) -> bool {
        !call.peek(0, may_be_url)
    }

    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        let mut pass = || pass(gate, call, original, Footing::Parks);
        if self.is_stat { guarding_stat_cache(pass) } else { pass() }
    }
}

/// Takes the turn on the object that a call works on.
fn take_object(gate: &mut Gate, call: &Call) -> Result<()> {
    object_key(&Paths::subject(call)).map(|key| gate.take(key, Step::Brief)).transpose().map(drop)
}

fn is_object_free(runtime: &Runtime, call: &Call) -> bool {
    object_key(&Paths::subject(call)).is_none_or(|key| !runtime.connections().is_taken(key))
}

#[derive(Clone, Copy)]
struct AnyPath(Footing);

impl Gated for AnyPath {
    fn needs_no_gate(&self, runtime: &Runtime, call: &Call) -> bool {
        let may_wait = |value: &Value| value.as_resource().is_some() || value.as_bytes().is_some_and(is_url);
        !(0..call.count()).any(|index| call.peek(index, may_wait)) && is_object_free(runtime, call)
    }

    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        take_object(gate, call)?;
        pass(gate, call, original, self.0)
    }
}

#[derive(Clone, Copy)]
struct Beside;

impl Gated for Beside {
    fn needs_no_gate(&self, runtime: &Runtime, call: &Call) -> bool {
        is_object_free(runtime, call)
    }

    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        take_object(gate, call)?;
        original.call()
    }
}

/// `error_log()` can send a mail, or append to a URL.
#[derive(Clone, Copy)]
struct ErrorLog;

impl Gated for ErrorLog {
    fn needs_no_gate(&self, _: &Runtime, call: &Call) -> bool {
        const BY_MAIL: i64 = 1;
        call.peek(1, Value::as_int) != Some(BY_MAIL) && !call.peek(2, may_be_url)
    }

    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        pass(gate, call, original, Footing::Parks)
    }
}
