//! Which interceptor each of PHP's functions gets.

use std::{cell::RefCell, collections::hash_map::Entry as Slot, ffi::c_void, sync::atomic::Ordering::Relaxed};

use rustc_hash::FxHashMap;

use super::{Interceptor, Record, SLOT, dispatch};
use crate::zend::{class::Entry, error, sys::*};

/// A function or method of PHP or of an extension, which lives as long as the process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Function(pub(in crate::zend) *mut zend_internal_function);

impl Function {
    /// In lower case.
    pub fn name(self) -> String {
        // SAFETY: the function is alive.
        unsafe { text((*self.0).function_name) }.to_ascii_lowercase()
    }

    /// The extension's name, in lower case.
    pub fn extension(self) -> String {
        // SAFETY: modules outlive their functions.
        let name = unsafe { (*self.0).module.as_ref().map(|module| std::ffi::CStr::from_ptr(module.name)) };
        name.unwrap_or_default().to_string_lossy().to_ascii_lowercase()
    }

    /// Whether it has a by-value parameter with no declared type, which is how PHP's functions take resources.
    pub fn may_take_resource(self) -> bool {
        // SAFETY: there are `num_args` descriptions.
        unsafe { (0..(*self.0).num_args as usize).any(|index| fs_is_untyped((*self.0).arg_info.add(index).cast())) }
    }
}

/// Gives the record that the function now has, or `None` for one that is abstract.
///
/// # Safety
/// The function must be alive and not intercepted yet, and no other thread may be calling it.
unsafe fn install<I: Interceptor>(function: *mut zend_internal_function, interceptor: I) -> Option<*mut c_void> {
    // SAFETY: the caller's promise.
    unsafe {
        let record = Box::into_raw(Box::new(Record { front: None, handler: (*function).handler?, interceptor })).cast();
        (*function).reserved[SLOT.load(Relaxed)] = record;
        (*function).handler = Some(dispatch::<I>);
        Some(record)
    }
}

type Choices = FxHashMap<Function, Box<dyn FnOnce()>>;

/// Gives each function at most one interceptor, whatever the order of adding. A second is a mistake, and is logged.
///
/// It exists only at the end of start-up, so a reference to it also proves that no PHP code and no other thread runs.
pub struct Table {
    chosen: Choices,
    fallbacks: Choices,
    pub(super) fronts: Vec<Box<dyn FnOnce()>>,
}

impl Table {
    /// # Safety
    /// Call once, at the end of start-up.
    pub(super) unsafe fn fill_and_install(fill: fn(&mut Self)) {
        let mut table = Self { chosen: Choices::default(), fallbacks: Choices::default(), fronts: Vec::new() };
        fill(&mut table);
        table.fallbacks.retain(|function, _| !table.chosen.contains_key(function));
        table.chosen.into_values().chain(table.fallbacks.into_values()).for_each(|install| install());
        table.fronts.into_iter().for_each(|install| install());
    }

    pub fn functions(&self) -> Vec<Function> {
        // SAFETY: during start-up the table holds only internal functions.
        unsafe { pointers((*cg()).function_table).map(Function).collect() }
    }

    pub fn function(&self, name: &str) -> Option<Function> {
        // SAFETY: as above.
        let found = unsafe { zend_hash_str_find((*cg()).function_table, name.as_ptr().cast(), name.len()).as_ref() };
        // SAFETY: its values are pointers.
        found.map(|found| Function(unsafe { found.value.ptr.cast() }))
    }

    /// The methods of a class, and the copies that its built-in subclasses have of them. `class` is in lower case.
    pub fn methods(&self, class: &str) -> Vec<Function> {
        let Some(base) = Entry::find(class) else { return Vec::new() };
        // SAFETY: during start-up every class is internal.
        unsafe {
            let mut classes: Vec<_> = pointers((*cg()).class_table).filter(|&class| base.is_base_of(class)).collect();
            // An alias lists its class a second time.
            classes.sort_unstable();
            classes.dedup();
            classes.into_iter().flat_map(|class| pointers(&raw const (*class).function_table)).map(Function).collect()
        }
    }

    pub fn add<I: Interceptor>(&mut self, function: Function, interceptor: I) {
        Self::choose(&mut self.chosen, function, interceptor);
    }

    /// For a function that may be given another interceptor, which then does this one's job too.
    pub fn add_fallback<I: Interceptor>(&mut self, function: Function, interceptor: I) {
        Self::choose(&mut self.fallbacks, function, interceptor);
    }

    fn choose<I: Interceptor>(choices: &mut Choices, function: Function, interceptor: I) {
        match choices.entry(function) {
            // SAFETY: it runs during start-up, and once for each function.
            Slot::Vacant(slot) => _ = slot.insert(Box::new(move || _ = unsafe { install(function.0, interceptor) })),
            Slot::Occupied(_) => error::log(&format!(
                "{}() of {} has two interceptors, and loses {}",
                function.name(),
                function.extension(),
                std::any::type_name::<I>()
            )),
        }
    }
}

/// A method that one object has and its class does not. PHP makes it anew for each such object.
pub struct ExtraMethod(pub(super) *mut zend_internal_function);

impl ExtraMethod {
    /// # Safety
    /// `function` must be internal, belong to this thread, and outlive the result.
    pub(in crate::zend) unsafe fn new(function: *mut zend_function) -> Self {
        Self(function.cast())
    }

    /// Does nothing a second time. All copies of one method share the first interceptor of this type.
    pub fn intercept<I: Interceptor>(&self, interceptor: I) {
        type Identity = (usize, std::any::TypeId);
        thread_local! {
            static RECORDS: RefCell<FxHashMap<Identity, *mut c_void>> = RefCell::default();
        }
        // SAFETY: the function belongs to this thread, and a record depends only on its handler and its type.
        RECORDS.with_borrow_mut(|records| unsafe {
            let slot = &raw mut (*self.0).reserved[SLOT.load(Relaxed)];
            let Some(handler) = (*self.0).handler.filter(|_| (*slot).is_null()) else { return };
            match records.entry((handler as usize, std::any::TypeId::of::<I>())) {
                Slot::Occupied(record) => (*slot, (*self.0).handler) = (*record.get(), Some(dispatch::<I> as _)),
                Slot::Vacant(vacant) => _ = install(self.0, interceptor).map(|record| vacant.insert(record)),
            }
        });
    }
}
