//! The variables that tasks can share, and their names.

use std::ptr;

use super::Key;
use crate::zend::{stack::kind_of, sys::*};

/// A variable that exists, or could, during `'a`.
#[derive(Clone, Copy)]
pub struct Variable<'a>(pub(super) Kind<'a>);

#[derive(Clone, Copy)]
pub(super) enum Kind<'a> {
    /// With the slot's offset in bytes.
    Declared(&'a zend_object, u32),
    Dynamic(&'a zend_object, &'a [u8]),
    Static(&'a zend_property_info),
    Global(&'a [u8]),
    /// The static variable of a closure, or of a function, whose own last for the request.
    Local(Option<&'a zend_object>, Local),
}

#[derive(Clone, Copy)]
pub(super) struct Local {
    pub table: *const HashTable,
    pub index: u32,
    pub scope: *const zend_class_entry,
    pub function: *const zend_string,
}

/// Tells a variable from all others, for as long as it exists.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity {
    /// The handle of the object with which it ends.
    pub object: Option<u32>,
    pub number: u64,
}

/// What a variable belongs to, by name.
pub enum Home {
    Object(String),
    Class(String),
    Globals,
    Function(String),
    Closure,
}

impl<'a> Variable<'a> {
    #[inline]
    pub fn identity(self) -> Identity {
        let number = match self.0 {
            Kind::Declared(_, offset) => offset.into(),
            Kind::Dynamic(_, name) | Kind::Global(name) => Key::Text(name).digest(),
            Kind::Static(info) => info.ce.addr() as u64 ^ (u64::from(info.offset) + 1).rotate_right(16),
            Kind::Local(_, local) => local.table.addr() as u64 ^ u64::from(local.index).rotate_right(16),
        };
        Identity { object: self.object().map(|object| object.handle), number }
    }

    #[inline]
    pub(super) fn object(self) -> Option<&'a zend_object> {
        match self.0 {
            Kind::Declared(object, _) | Kind::Dynamic(object, _) => Some(object),
            Kind::Local(closure, _) => closure,
            Kind::Static(_) | Kind::Global(_) => None,
        }
    }

    pub(super) fn static_class(self) -> Option<*const zend_class_entry> {
        if let Kind::Static(info) = self.0 { Some(info.ce) } else { None }
    }

    /// The address of a property's object, or of a static property's class.
    #[inline]
    pub fn owner(self) -> Option<usize> {
        match self.0 {
            Kind::Declared(object, _) | Kind::Dynamic(object, _) => Some(ptr::from_ref(object).addr()),
            Kind::Static(info) => Some(info.ce.addr()),
            Kind::Global(_) | Kind::Local(..) => None,
        }
    }

    /// Null if it does not exist.
    #[inline]
    pub(super) fn slot(self) -> *const zval {
        // SAFETY: whoever made the variable has checked that its offset or index is its owner's.
        unsafe {
            let find = |table: *const HashTable, name: &[u8]| {
                let found =
                    table.as_ref().and_then(|it| zend_hash_str_find(it, name.as_ptr().cast(), name.len()).as_ref());
                found.map_or(ptr::null(), |it| if kind_of(it) == IS_INDIRECT { it.value.zv } else { ptr::from_ref(it) })
            };
            match self.0 {
                Kind::Declared(object, offset) => ptr::from_ref(object).byte_add(offset as usize).cast(),
                Kind::Dynamic(object, name) => find(object.properties, name),
                Kind::Static(info) => fs_access_static_property(info),
                Kind::Global(name) => find(&raw const (*eg()).symbol_table, name),
                Kind::Local(_, local) => &raw const (*local.bucket()).val,
            }
        }
    }

    /// The address of its slot. For an entry of a table, that of its object or zero, and its key.
    pub(in crate::zend) fn place(self) -> (usize, &'a [u8]) {
        match self.0 {
            Kind::Dynamic(object, name) => (ptr::from_ref(object).addr(), name),
            Kind::Global(name) => (0, name),
            _ => (self.slot().addr(), b""),
        }
    }

    /// Its home, and its name without the `$`.
    pub fn describe(self) -> (Home, String) {
        let lossy = |name: &[u8]| String::from_utf8_lossy(name).into_owned();
        // SAFETY: the variable's owner is alive, and holds its names.
        unsafe {
            // The name of a private or protected property follows its class and a NUL.
            let declared =
                |info: &zend_property_info| lossy(bytes(info.name).rsplit(|&it| it == 0).next().unwrap_or_default());
            match self.0 {
                Kind::Declared(object, offset) => {
                    let info = fs_access_declaration(ptr::from_ref(object).cast_mut(), offset).as_ref();
                    (
                        Home::Object(class_name(info.map_or(object.ce, |it| it.ce))),
                        info.map(declared).unwrap_or_default(),
                    )
                }
                Kind::Dynamic(object, name) => (Home::Object(class_name(object.ce)), lossy(name)),
                Kind::Static(info) => (Home::Class(class_name(info.ce)), declared(info)),
                Kind::Global(name) => (Home::Globals, lossy(name)),
                Kind::Local(Some(_), local) => (Home::Closure, text((*local.bucket()).key)),
                Kind::Local(None, local) => {
                    (Home::Function(function_name(local.scope, local.function)), text((*local.bucket()).key))
                }
            }
        }
    }
}

impl Local {
    /// # Safety
    /// The table must be alive.
    unsafe fn bucket(self) -> *const Bucket {
        // SAFETY: the index is that of one of its variables.
        unsafe { (*self.table).__bindgen_anon_1.arData.add(self.index as usize) }
    }
}

/// # Safety
/// `class` must be alive.
unsafe fn class_name(class: *const zend_class_entry) -> String {
    // SAFETY: the caller's promise. An anonymous class's name goes on after a NUL.
    unsafe { text((*class).name) }.split('\0').next().unwrap_or_default().into()
}

/// # Safety
/// `name` must be alive, and `scope` null or alive.
pub(super) unsafe fn function_name(scope: *const zend_class_entry, name: *const zend_string) -> String {
    // SAFETY: the caller's promise.
    unsafe { if scope.is_null() { text(name) } else { format!("{}::{}", class_name(scope), text(name)) } }
}
