//! Finding variables by name. This can run PHP code: an autoloader, or a lazy object's initializer.

use super::{Place, place::Owner};
use crate::zend::{Result, Thrown, Value, class, error, stack::kind_of, sys::*, unwind};

fn refuse(problem: String) -> Thrown {
    error::raise(class::Entry::value_error(), &problem)
}

/// `name` must be a string.
fn string(name: &Value) -> *mut zend_string {
    assert!(name.as_bytes().is_some());
    // SAFETY: it is a string.
    unsafe { (*name.as_ptr()).value.str_ }
}

/// Autoloads it if need be.
pub(in crate::zend) fn class_named(name: &str) -> Result<Option<*mut zend_class_entry>> {
    let name = Value::from(name);
    // SAFETY: the name is alive.
    let class = unwind::protect(|| unsafe { zend_lookup_class(string(&name)) })?;
    unwind::check().map(|()| (!class.is_null()).then_some(class))
}

/// # Safety
/// `class` must be alive.
pub(in crate::zend) unsafe fn lineage(class: *mut zend_class_entry) -> impl Iterator<Item = *mut zend_class_entry> {
    std::iter::successors(Some(class), |&class| {
        // SAFETY: a class in use is linked, so it points to its parent.
        Some(unsafe { (*class).__bindgen_anon_1.parent }).filter(|it| !it.is_null())
    })
}

/// Looks in a table whose keys are in lower case.
///
/// # Safety
/// `table` must be alive, and must hold functions.
pub(in crate::zend) unsafe fn function_in(table: *const HashTable, name: &str) -> Option<*mut zend_function> {
    let key = name.trim_start_matches('\\').to_ascii_lowercase();
    // SAFETY: the caller's promise.
    unsafe { zend_hash_str_find(table, key.as_ptr().cast(), key.len()).as_ref().map(|found| found.value.func) }
}

/// The properties of this name that an object or a class has. Each ancestor may have a private one.
pub fn properties(owner: &Value, name: &Value) -> Result<Vec<Place>> {
    // SAFETY: the caller holds the object, which holds its real instance if it is a proxy. Classes last.
    unsafe {
        let (class, object) = match owner.as_object() {
            Some(object) => {
                let object = unwind::protect(|| fs_initialized(object))?.as_mut().ok_or(Thrown)?;
                (object.ce, Some(&raw mut *object))
            }
            None => {
                let class = owner.as_text().unwrap_or_default();
                let missing = || refuse(format!("Cannot isolate properties of {class}: there is no such class"));
                (class_named(&class)?.ok_or_else(missing)?, None)
            }
        };
        let refuse = |why: &str| {
            let class = text((*class).name);
            let class = class.split('\0').next().unwrap_or_default();
            refuse(format!("Cannot isolate {class}::${}: {why}", name.as_text().unwrap_or_default()))
        };
        let found =
            lineage(class).filter_map(|it| zend_hash_find(&raw const (*it).properties_info, string(name)).as_ref());
        let mut declared: Vec<_> = found.map(|found| found.value.ptr.cast::<zend_property_info>()).collect();
        let nearest = declared.first().copied();
        declared.retain(|&property| Some(property) == nearest || (*property).flags & ZEND_ACC_PRIVATE != 0);
        declared.dedup();
        if declared.is_empty() {
            let is_dynamic = |&object: &*mut zend_object| {
                let found =
                    (*object).properties.as_ref().and_then(|table| zend_hash_find(table, string(name)).as_ref());
                found.is_some_and(|found| kind_of(found) != IS_INDIRECT)
                    && (*(*object).handlers).get_properties.map(|it| it as usize) == { std_object_handlers }
                        .get_properties
                        .map(|it| it as usize)
            };
            let object = object.filter(is_dynamic).ok_or_else(|| refuse("there is no such property"))?;
            return Ok(vec![Place { owner: Some(own(object)?), ..Place::named(name.clone()) }]);
        }
        let locate = |property: *mut zend_property_info| {
            let place = match object {
                _ if (*property).flags & ZEND_ACC_READONLY != 0 => return Err(refuse("it is readonly")),
                _ if fs_is_property_virtual(property, object.unwrap_or_default()) => {
                    return Err(refuse("it is virtual"));
                }
                _ if (*property).flags & ZEND_ACC_STATIC != 0 => {
                    let slot = unwind::protect(|| fs_static_property(property, string(name)))?;
                    Place::at(unwind::check().map(|()| slot)?)
                }
                Some(object) => Place {
                    owner: Some(own(object)?),
                    ..Place::at(object.byte_add((*property).offset as usize).cast())
                },
                None => return Err(refuse("it is not static. Pass the object that has it")),
            };
            Ok(Place { typed: if fs_is_property_typed(property) { property } else { std::ptr::null_mut() }, ..place })
        };
        declared.into_iter().map(locate).collect()
    }
}

unsafe fn own(object: *mut zend_object) -> Result<Owner> {
    // SAFETY: the callers pass a live object.
    unwind::protect(|| unsafe { Owner::of(object) })?.ok_or(Thrown)
}

/// It need not exist yet. `name` must be a string.
pub fn global(name: Value) -> Result<Place> {
    // PHP fills some superglobals only once code names them.
    // SAFETY: the name is alive.
    unwind::protect(|| unsafe { zend_is_auto_global(string(&name)) })?;
    Ok(Place::named(name))
}

/// A static variable of `function`, which is written as `name` or `Class::method`.
pub fn static_variable(function: &str, name: &Value) -> Result<Place> {
    let refuse = |why| refuse(format!("Cannot isolate ${} of {function}(): {why}", name.as_text().unwrap_or_default()));
    // SAFETY: classes and named functions last for the request, and their tables of static variables never change size.
    unsafe {
        let found = match function.split_once("::") {
            Some((class, method)) => {
                class_named(class)?.and_then(|it| function_in(&raw const (*it).function_table, method))
            }
            None => function_in((*eg()).function_table, function),
        };
        let found = found.ok_or_else(|| refuse("there is no such function"))?;
        let variables = unwind::protect(|| fs_static_variables(found))?.as_ref();
        let slot = variables.map(|variables| zend_hash_find(variables, string(name))).filter(|slot| !slot.is_null());
        Ok(Place {
            is_function_static: true,
            ..Place::at(slot.ok_or_else(|| refuse("there is no such static variable"))?)
        })
    }
}
