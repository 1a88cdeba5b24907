//! An owned PHP value.

use std::{
    mem::ManuallyDrop,
    ptr::{self, NonNull},
};

use super::{Result, sys::*, unwind};

const REFCOUNTED: u32 = 1 << 8;
const COLLECTABLE: u32 = 1 << 9;

/// Holds one reference, and is never a PHP reference or undefined.
#[repr(transparent)]
pub struct Value(zval);

impl Value {
    pub const NULL: Self = Self::scalar(IS_NULL, zend_value { lval: 0 });

    const fn scalar(type_info: u32, value: zend_value) -> Self {
        Self(zval { value, u1: _zval_struct__bindgen_ty_1 { type_info }, u2: _zval_struct__bindgen_ty_2 { next: 0 } })
    }

    /// Takes what `fill` writes into a null zval.
    ///
    /// # Safety
    /// `fill` must leave a valid zval whose reference is ours.
    #[inline]
    pub unsafe fn filled(fill: impl FnOnce(*mut zval)) -> Self {
        let mut value = Self::NULL;
        fill(&raw mut value.0);
        match value.kind() {
            // SAFETY: valid, by the caller's promise. Dropping `value` releases the PHP reference.
            IS_UNDEF | IS_REFERENCE => unsafe { Self::copied(value.as_ptr()) },
            _ => value,
        }
    }

    /// # Safety
    /// `source` must point to a valid zval.
    #[inline]
    pub unsafe fn copied(source: *const zval) -> Self {
        // SAFETY: the caller's promise.
        let value = unsafe { Self::borrowed(source) };
        if value.kind() == IS_UNDEF { Self::NULL } else { value.clone() }
    }

    /// # Safety
    /// `source` must point to a zval that stays valid and unchanged for `'a`.
    #[inline]
    pub unsafe fn borrowed<'a>(source: *const zval) -> &'a Self {
        // SAFETY: `Value` is transparent, and a reference holds a valid zval.
        unsafe {
            let is_reference = u32::from((*source).u1.v.type_) == IS_REFERENCE;
            &*if is_reference { &raw const (*(*source).value.ref_).val } else { source }.cast()
        }
    }

    /// # Safety
    /// The caller gives up one reference to the live `object`.
    #[inline]
    pub unsafe fn adopt_object(object: *mut zend_object) -> Self {
        Self::scalar(IS_OBJECT | REFCOUNTED | COLLECTABLE, zend_value { obj: object })
    }

    /// # Safety
    /// `object` must be alive.
    #[inline]
    pub unsafe fn from_object(object: *mut zend_object) -> Self {
        // SAFETY: the adopted reference is never released, and the clone adds its own.
        Self::clone(&ManuallyDrop::new(unsafe { Self::adopt_object(object) }))
    }

    /// # Safety
    /// `string` must be alive.
    #[inline]
    pub unsafe fn from_string(string: *mut zend_string) -> Self {
        // SAFETY: the caller's promise.
        let is_interned = unsafe { (*string).gc.u.type_info } & IS_STR_INTERNED != 0;
        let type_info = if is_interned { IS_STRING } else { IS_STRING | REFCOUNTED };
        Self::clone(&ManuallyDrop::new(Self::scalar(type_info, zend_value { str_: string })))
    }

    /// Moves the value into `target`, leaving the slot's spare word alone.
    ///
    /// # Safety
    /// `target` must be writable. What it held is not released.
    #[inline]
    pub unsafe fn write_to(self, target: *mut zval) {
        let this = ManuallyDrop::new(self);
        // SAFETY: the caller's promise.
        unsafe { ((*target).value, (*target).u1) = (this.0.value, this.0.u1) };
    }

    /// For engine functions that only read, though their signatures do not say so.
    #[inline]
    pub fn as_ptr(&self) -> *mut zval {
        ptr::from_ref(&self.0).cast_mut()
    }

    #[inline]
    fn type_info(&self) -> u32 {
        // SAFETY: every view of this union is plain integers.
        unsafe { self.0.u1.type_info }
    }

    #[inline]
    pub fn kind(&self) -> u32 {
        self.type_info() & 0xff
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        self.kind() == IS_NULL
    }

    #[inline]
    pub fn is_counted(&self) -> bool {
        self.type_info() & REFCOUNTED != 0
    }

    pub fn is_last_reference(&self) -> bool {
        // SAFETY: a counted value points to a live header.
        self.is_counted() && unsafe { (*self.0.value.counted).gc.refcount } == 1
    }

    pub fn is_truthy(&self) -> bool {
        // SAFETY: reads a valid zval. The result is an int before 8.4.
        unsafe { zend_is_true(self.as_ptr()) as u8 != 0 }
    }

    pub fn as_bool(&self) -> Option<bool> {
        matches!(self.kind(), IS_TRUE | IS_FALSE).then_some(self.kind() == IS_TRUE)
    }

    #[inline]
    pub fn as_int(&self) -> Option<i64> {
        // SAFETY: the type says which member is live.
        (self.kind() == IS_LONG).then_some(unsafe { self.0.value.lval })
    }

    #[inline]
    pub fn as_float(&self) -> Option<f64> {
        // SAFETY: the type says which member is live.
        (self.kind() == IS_DOUBLE).then_some(unsafe { self.0.value.dval })
    }

    pub fn as_bytes(&self) -> Option<&[u8]> {
        // SAFETY: the type says which member is live, and our reference keeps the string unchanged.
        (self.kind() == IS_STRING).then(|| unsafe { bytes(self.0.value.str_) })
    }

    pub fn as_text(&self) -> Option<std::borrow::Cow<'_, str>> {
        self.as_bytes().map(String::from_utf8_lossy)
    }

    #[inline]
    pub fn as_object(&self) -> Option<*mut zend_object> {
        // SAFETY: the type says which member is live.
        (self.kind() == IS_OBJECT).then_some(unsafe { self.0.value.obj })
    }

    /// What `spl_object_id()` gives.
    pub fn object_number(&self) -> Option<u32> {
        // SAFETY: the object is alive.
        self.as_object().map(|object| unsafe { (*object).handle })
    }

    #[inline]
    pub fn as_resource(&self) -> Option<*mut zend_resource> {
        // SAFETY: the type says which member is live.
        (self.kind() == IS_RESOURCE).then_some(unsafe { self.0.value.res })
    }

    /// Whether it is an array with this key.
    #[inline]
    pub fn has_index(&self, index: i64) -> bool {
        // SAFETY: the type says which member is live.
        self.kind() == IS_ARRAY && unsafe { !zend_hash_index_find(self.0.value.arr, index as zend_ulong).is_null() }
    }

    pub fn is_same_object(&self, other: &Self) -> bool {
        self.as_object().is_some() && self.as_object() == other.as_object()
    }

    pub fn is_a(&self, class: super::class::Entry) -> bool {
        // SAFETY: both classes are alive.
        self.as_object().is_some_and(|object| unsafe { class.is_base_of((*object).ce) })
    }

    /// The class of an object, else the type.
    pub fn type_name(&self) -> String {
        // SAFETY: a live object has a named class, and type names are static C strings.
        unsafe {
            match self.as_object() {
                Some(object) => text((*(*object).ce).name),
                None => std::ffi::CStr::from_ptr(zend_zval_type_name(self.as_ptr())).to_string_lossy().into_owned(),
            }
        }
    }

    /// Calls a public method that the object is known to have. `name` is in lower case.
    pub fn call_method(&self, name: &str, arguments: &[Value]) -> Result<Value> {
        let object = self.as_object().expect("methods are called on objects");
        // SAFETY: the function belongs to the live object's class.
        unsafe {
            let found = zend_hash_str_find(&raw const (*(*object).ce).function_table, name.as_ptr().cast(), name.len());
            assert!(!found.is_null(), "no method {name}");
            unwind::protect(|| super::call::invoke((*found).value.func, object, (*object).ce, arguments))?
        }
    }
}

impl Clone for Value {
    #[inline]
    fn clone(&self) -> Self {
        if self.is_counted() {
            // SAFETY: a counted value points to a live header.
            unsafe { (*self.0.value.counted).gc.refcount += 1 };
        }
        Self::scalar(self.type_info(), self.0.value)
    }
}

impl Drop for Value {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_counted() {
            // SAFETY: gives up our one reference.
            unsafe { zval_ptr_dtor(&raw mut self.0) };
        }
    }
}

/// One reference to an object, in half the room of a [`Value`].
#[repr(transparent)]
pub struct Object(NonNull<zend_object>);

impl Object {
    #[inline]
    pub fn cast(value: &Value) -> Option<&Self> {
        // SAFETY: a zval begins with its pointer.
        value.as_object().map(|_| unsafe { &*ptr::from_ref(value).cast() })
    }

    /// # Safety
    /// The caller gives up one reference to the live `object`.
    #[inline]
    pub unsafe fn adopt(object: *mut zend_object) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { NonNull::new_unchecked(object) })
    }

    #[inline]
    pub fn as_ptr(&self) -> *mut zend_object {
        self.0.as_ptr()
    }

    /// Lends it as a value, without counting another reference.
    #[inline]
    pub fn with_value<T>(&self, read: impl FnOnce(&Value) -> T) -> T {
        // SAFETY: the adopted reference is never released.
        read(&ManuallyDrop::new(unsafe { Value::adopt_object(self.as_ptr()) }))
    }

    /// Whether dropping this reference would only change a count, and so run no PHP code.
    #[inline]
    pub fn is_dropped_silently(&self) -> bool {
        // SAFETY: the object is alive.
        let (count, info) = unsafe { ((*self.as_ptr()).gc.refcount, (*self.as_ptr()).gc.u.type_info) };
        count > 1 && info & (GC_INFO_MASK | GC_NOT_COLLECTABLE) != 0
    }
}

impl Clone for Object {
    #[inline]
    fn clone(&self) -> Self {
        // SAFETY: the object is alive.
        unsafe { (*self.as_ptr()).gc.refcount += 1 };
        Self(self.0)
    }
}

impl Drop for Object {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: gives up our one reference.
        unsafe {
            if self.is_dropped_silently() {
                (*self.as_ptr()).gc.refcount -= 1;
            } else {
                drop(Value::adopt_object(self.as_ptr()));
            }
        }
    }
}

impl From<Object> for Value {
    #[inline]
    fn from(object: Object) -> Self {
        // SAFETY: the reference moves.
        unsafe { Self::adopt_object(ManuallyDrop::new(object).as_ptr()) }
    }
}

impl Default for Value {
    #[inline]
    fn default() -> Self {
        Self::NULL
    }
}

impl From<()> for Value {
    #[inline]
    fn from((): ()) -> Self {
        Self::NULL
    }
}

impl From<bool> for Value {
    #[inline]
    fn from(value: bool) -> Self {
        Self::scalar(if value { IS_TRUE } else { IS_FALSE }, zend_value { lval: 0 })
    }
}

impl From<i64> for Value {
    #[inline]
    fn from(lval: i64) -> Self {
        Self::scalar(IS_LONG, zend_value { lval })
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::from(count as i64)
    }
}

impl From<f64> for Value {
    fn from(dval: f64) -> Self {
        Self::scalar(IS_DOUBLE, zend_value { dval })
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        // SAFETY: the shim copies the bytes into a new string.
        unsafe { Self::filled(|out| fs_string(out, text.as_ptr().cast(), text.len())) }
    }
}

impl From<&[u8]> for Value {
    fn from(bytes: &[u8]) -> Self {
        // SAFETY: the shim copies the bytes into a new string.
        unsafe { Self::filled(|out| fs_string(out, bytes.as_ptr().cast(), bytes.len())) }
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::NULL, Into::into)
    }
}
