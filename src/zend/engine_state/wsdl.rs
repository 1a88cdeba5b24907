//! What the loading of a WSDL does to libxml's globals, and to the schemas that other tasks are using.
//!
//! SOAP keeps libxml's earlier settings on the C stack, where they would go stale while it is parked. And its memory
//! cache frees a schema that it replaces or has no room for, whoever points to it.

use std::{
    cell::{Cell, RefCell},
    ffi::c_void,
    mem,
};

use rustc_hash::FxHashMap;

use super::{modules, soap};
use crate::zend::{
    Value,
    foreign::{KnownClass, ObjectNumber},
    stack,
    sys::*,
};

static SERVER: KnownClass = KnownClass::new("soapserver");

/// The settings that are not in libxml's globals now: everyone's while the load runs, its own while it is parked.
struct Settings {
    context: zval,
    is_loader_disabled: bool,
}

impl Settings {
    fn swap(&mut self) {
        type Switch = unsafe extern "C" fn(*mut zval, *mut zval);
        type Disable = unsafe extern "C" fn(bool) -> bool;
        // SAFETY: the types are those of php_libxml.h. The context changes owners without being counted.
        unsafe {
            let switch = modules::function::<Switch>(c"php_libxml_switch_context");
            if let Some((switch, disable)) =
                switch.zip(modules::function::<Disable>(c"php_libxml_disable_entity_loader"))
            {
                let mut incoming = self.context;
                switch(&raw mut incoming, &raw mut self.context);
                self.is_loader_disabled = disable(self.is_loader_disabled);
            }
        }
    }
}

thread_local! {
    /// By the frame of the constructor.
    static LOADS: RefCell<FxHashMap<usize, Settings>> = RefCell::default();
    /// The cache's entries that PHP would have freed. Each points to a pointer to its schema.
    static RETIRED: RefCell<Vec<zval>> = const { RefCell::new(Vec::new()) };
    static FREE_ENTRY: Cell<dtor_func_t> = const { Cell::new(None) };
}

/// Runs the innermost call, which is a constructor that may load a WSDL while there are tasks.
pub fn load<T>(constructor: impl FnOnce() -> T) -> T {
    let frame = stack::inspect(|mut frames| frames.next().map_or(0, stack::Frame::address));
    // SAFETY: zero is an undefined value, and false.
    let mut shared: Settings = unsafe { mem::zeroed() };
    shared.swap();
    // The load obeys `libxml_disable_entity_loader()`, and always brings a context of its own.
    // SAFETY: as above.
    Settings { context: unsafe { mem::zeroed() }, ..shared }.swap();
    LOADS.with_borrow_mut(|loads| loads.insert(frame, shared));
    watch_cache();
    let output = constructor();
    if let Some(mut settings) = LOADS.with_borrow_mut(|loads| loads.remove(&frame)) {
        settings.swap();
        // SAFETY: a load that fails leaves its reference behind.
        unsafe { zval_ptr_dtor(&raw mut settings.context) };
    }
    free_unused();
    output
}

/// Call when that frame's task parks, and again when it goes on.
pub(super) fn exchange(frame: usize) {
    if LOADS.with_borrow_mut(|loads| loads.get_mut(&frame).map(Settings::swap)).is_some() {
        watch_cache();
    }
}

unsafe extern "C" fn retire(entry: *mut zval) {
    // SAFETY: the table passes its entry.
    RETIRED.with_borrow_mut(|retired| retired.push(unsafe { *entry }));
}

fn watch_cache() {
    if let Some(cache) = soap::memory_cache().filter(|_| FREE_ENTRY.get().is_none()) {
        // SAFETY: the table lasts as long as the thread, and `free` puts its destructor back.
        FREE_ENTRY.set(unsafe { (&raw mut (*cache).pDestructor).replace(Some(retire)) });
    }
}

/// What a client points to: a resource before PHP 8.4, and then an object that begins with the pointer.
fn schema_of(client: &Value) -> Option<*mut c_void> {
    let holder = soap::CLIENT.entry()?.read_private(client, "sdl");
    // SAFETY: the client keeps either alive.
    unsafe {
        let in_object = |object: *mut zend_object| *object.byte_sub((*(*object).handlers).offset as usize).cast();
        holder.as_resource().map(|resource| (*resource).ptr).or_else(|| holder.as_object().map(in_object))
    }
}

/// Frees the retired schemas that no client points to.
pub fn free_unused() {
    if RETIRED.with_borrow(Vec::is_empty) {
        return;
    }
    let is_soap = |object: &Value| soap::CLIENT.is_class_of(object) || SERVER.is_class_of(object);
    let users: Vec<_> =
        ObjectNumber::all().filter(|it| it.peek(is_soap) == Some(true)).filter_map(ObjectNumber::object).collect();
    // A server's schema is out of reach.
    if !users.iter().any(|user| SERVER.is_class_of(user)) {
        let in_use: Vec<_> = users.iter().filter_map(schema_of).collect();
        free_entries(|schema| !in_use.contains(&schema));
    }
}

fn free_entries(is_unused: impl Fn(*mut c_void) -> bool) {
    let Some(free_entry) = FREE_ENTRY.get() else { return };
    // SAFETY: the entries are ours, and are in persistent memory. Freeing one runs no PHP code.
    RETIRED.with_borrow_mut(|retired| unsafe {
        let unused = retired.extract_if(.., |entry| is_unused(*entry.value.ptr.cast()));
        unused.for_each(|mut entry| free_entry(&raw mut entry));
    });
}

/// Call when PHP has freed every object.
pub fn free() {
    LOADS.take();
    free_entries(|_| true);
    if let Some((free_entry, cache)) = FREE_ENTRY.take().and_then(|free| Some((free, soap::memory_cache()?))) {
        // SAFETY: the table lasts as long as the thread.
        unsafe { (*cache).pDestructor = Some(free_entry) };
    }
}
