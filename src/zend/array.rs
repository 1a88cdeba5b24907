//! Building and reading PHP arrays.

use std::mem::ManuallyDrop;

use super::{Value, sys::*};

/// An array under construction, which nothing else refers to yet.
pub struct Array(Value);

impl Default for Array {
    fn default() -> Self {
        // SAFETY: the shim writes a new array.
        Self(unsafe { Value::filled(|out| fs_array(out)) })
    }
}

impl Array {
    pub fn push(&mut self, value: impl Into<Value>) {
        let value = ManuallyDrop::new(value.into());
        // SAFETY: the table is ours alone, and takes over the reference.
        unsafe { zend_hash_next_index_insert(self.table(), value.as_ptr()) };
    }

    /// `key` is an int or a string.
    pub fn set(&mut self, key: &Value, value: &Value) {
        // SAFETY: the table is ours alone, and adds its own reference.
        unsafe { array_set_zval_key(self.table(), key.as_ptr(), value.as_ptr()) };
    }

    pub fn len(&self) -> usize {
        // SAFETY: the table is alive.
        unsafe { (*self.table()).nNumOfElements as usize }
    }

    fn table(&self) -> *mut HashTable {
        // SAFETY: the value is always an array.
        unsafe { (*self.0.as_ptr()).value.arr }
    }
}

impl From<Array> for Value {
    fn from(array: Array) -> Self {
        array.0
    }
}

impl<T: Into<Value>> FromIterator<T> for Array {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut array = Self::default();
        values.into_iter().for_each(|value| array.push(value));
        array
    }
}

/// The keys and values of an array. Its reference makes PHP copy the array before any change.
pub struct Entries {
    array: Value,
    position: HashPosition,
}

impl Value {
    pub fn entries(&self) -> Option<Entries> {
        (self.kind() == IS_ARRAY).then(|| Entries { array: self.clone(), position: 0 })
    }
}

impl Entries {
    pub fn array(&self) -> &Value {
        &self.array
    }
}

impl Iterator for Entries {
    type Item = (Value, Value);

    fn next(&mut self) -> Option<Self::Item> {
        // SAFETY: the array is alive and unchanged, and these calls check the position.
        unsafe {
            let (table, position) = ((*self.array.as_ptr()).value.arr, &raw mut self.position);
            let value = Value::copied(zend_hash_get_current_data_ex(table, position).as_ref()?);
            let key = Value::filled(|out| zend_hash_get_current_key_zval_ex(table, out, position));
            zend_hash_move_forward_ex(table, position);
            Some((key, value))
        }
    }
}
