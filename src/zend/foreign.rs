//! Other extensions' classes and objects.

use std::{mem::ManuallyDrop, ptr::NonNull};

use super::{
    Value,
    class::Entry,
    handlers::{self, ObjectHooks},
    startup::PerStartup,
    sys::*,
};

/// A class of an extension that may not be loaded.
pub struct KnownClass {
    name: &'static str,
    address: PerStartup<usize>,
    watched: PerStartup<()>,
}

impl KnownClass {
    /// `name` is in lower case.
    pub const fn new(name: &'static str) -> Self {
        Self { name, address: PerStartup::new(), watched: PerStartup::new() }
    }

    #[inline]
    pub fn entry(&'static self) -> Option<Entry> {
        let find = || Entry::find(self.name).map_or(0, |class| class.0.expose_provenance());
        NonNull::new(std::ptr::with_exposed_provenance_mut(*self.address.get_or_init(find)))
            .map(|class| Entry(class.as_ptr()))
    }

    /// The object, if it has this class or a subclass.
    #[inline]
    pub fn object(&'static self, value: &Value) -> Option<*mut zend_object> {
        value.as_object().filter(|_| self.entry().is_some_and(|class| value.is_a(class)))
    }

    pub fn is_class_of(&'static self, value: &Value) -> bool {
        self.object(value).is_some()
    }

    /// Lends an instance property that the class declares, past any of the object's handlers.
    pub fn property<'a>(&'static self, value: &'a Value, name: &str) -> Option<&'a Value> {
        let (object, class) = self.object(value).zip(self.entry())?;
        // SAFETY: the table holds properties, and an instance property's offset is in every object of the class.
        unsafe {
            let info = zend_hash_str_find(&raw const (*class.0).properties_info, name.as_ptr().cast(), name.len());
            let info = &*info.as_ref()?.value.ptr.cast::<zend_property_info>();
            (info.flags & ZEND_ACC_STATIC == 0).then(|| Value::borrowed(object.byte_add(info.offset as usize).cast()))
        }
    }

    /// Puts the hooks in front of its objects, the first time. Needs a running request.
    #[inline]
    pub fn watch(&'static self, hooks: &'static ObjectHooks) {
        self.watched.get_or_init(|| self.entry().into_iter().for_each(|class| handlers::watch_objects(class, hooks)));
    }
}

/// Names an object without keeping it alive. Once it is freed, the number may name another.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ObjectNumber(u32);

impl ObjectNumber {
    pub fn of(value: &Value) -> Option<Self> {
        // SAFETY: the object is alive.
        value.as_object().map(|object| Self(unsafe { (*object).handle }))
    }

    /// Those of all live objects, and of some that have been freed.
    pub fn all() -> impl Iterator<Item = Self> {
        // SAFETY: reads a global.
        (1..unsafe { (*eg()).objects_store.top }).map(Self)
    }

    /// They are small and dense.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// Lends the object without counting a reference, since dropping one can start the collector.
    /// `look` must run no PHP code.
    #[inline]
    pub fn peek<T>(self, look: impl FnOnce(&Value) -> T) -> Option<T> {
        // SAFETY: the shim gives null or a live object, and the adopted reference is never released.
        unsafe { fs_object_by_number(self.0).as_mut().map(|it| look(&ManuallyDrop::new(Value::adopt_object(it)))) }
    }

    pub fn object(self) -> Option<Value> {
        // SAFETY: the shim gives null or a live object.
        unsafe { fs_object_by_number(self.0).as_mut().map(|object| Value::from_object(object)) }
    }
}

/// Whether the object shows the cycle collector this resource. A curl multi handle holds what its transfers do.
pub fn holds_resource(object: &Value, resource: &Value) -> bool {
    static MULTI: KnownClass = KnownClass::new("curlmultihandle");
    if MULTI.is_class_of(object) {
        return held_objects(object).iter().any(|easy| !MULTI.is_class_of(easy) && holds_resource(easy, resource));
    }
    let (Some(object), Some(resource)) = (object.as_object(), resource.as_resource()) else { return false };
    // SAFETY: the object is alive, and so are the values that it lists.
    unsafe { fs_object_holds(object, resource) }
}

/// The objects that this one shows the cycle collector, apart from its properties.
pub fn held_objects(object: &Value) -> Vec<Value> {
    let Some(object) = object.as_object() else { return Vec::new() };
    let (mut values, mut count) = (std::ptr::null_mut(), 0);
    // SAFETY: the object is alive, and its list stays as it is while no PHP code runs.
    unsafe {
        (*(*object).handlers).get_gc.inspect(|list| _ = list(object, &raw mut values, &raw mut count));
        (0..count as usize)
            .filter_map(|index| Value::borrowed(values.add(index)).as_object())
            .map(|held| Value::from_object(held))
            .collect()
    }
}
