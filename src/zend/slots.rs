//! A fixed number of values in PHP's heap, where `memory_limit` counts them.

use std::{
    ops::{Deref, DerefMut},
    ptr::{self, NonNull},
};

use super::{Result, Value, sys::*, unwind};

/// Owns its values, and its memory unless it is empty.
pub struct Slots(NonNull<[Value]>);

impl Default for Slots {
    fn default() -> Self {
        Self(NonNull::slice_from_raw_parts(NonNull::dangling(), 0))
    }
}

impl Slots {
    /// All null. Fails for a bailout.
    pub fn new(count: usize) -> Result<Self> {
        if count == 0 {
            return Ok(Self::default());
        }
        let size = count.checked_mul(size_of::<Value>()).expect("a size that fits in memory");
        // SAFETY: PHP's allocator gives aligned memory or bails out, and every slot is written before it is read.
        unsafe {
            let first = NonNull::new_unchecked(unwind::protect(|| fs_alloc(size))?).cast::<Value>();
            (0..count).for_each(|index| first.add(index).write(Value::NULL));
            Ok(Self(NonNull::slice_from_raw_parts(first, count)))
        }
    }
}

impl Deref for Slots {
    type Target = [Value];

    #[inline(always)]
    fn deref(&self) -> &[Value] {
        // SAFETY: the slice is ours, and initialized.
        unsafe { self.0.as_ref() }
    }
}

impl DerefMut for Slots {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Value] {
        // SAFETY: as above.
        unsafe { self.0.as_mut() }
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        if !self.is_empty() {
            // SAFETY: the values and the memory are ours.
            unsafe {
                ptr::drop_in_place(self.0.as_ptr());
                fs_free(self.0.as_ptr().cast());
            }
        }
    }
}
