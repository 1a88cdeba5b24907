//! Moving one flow's state out of a variable, and another's in.
//!
//! The variable is made a PHP reference, its *home*. `global`, `static` and `&` all bind to that one, so whoever uses it
//! sees the running flow's value. A reference with one holder is invisible to PHP code, so we hold the home only while
//! others do too: then it survives a flow that unsets the variable, or binds it to something else.

use std::{mem, ptr};

use super::{
    Place,
    saved::{Content, Saved, bits_of, is_same, reference_in},
};
use crate::zend::{Result, Value, intercept::Original, stack::kind_of, sys::*};

pub(super) struct Variable {
    pub place: Place,
    /// Unless it is held, it may have been freed, and another reference may have its address.
    home: *mut zend_reference,
    is_held: bool,
}

fn as_zval(reference: *mut zend_reference) -> zval {
    // SAFETY: zero is a valid zval.
    let mut bits: zval = unsafe { mem::zeroed() };
    (bits.u1.type_info, bits.value.ref_) = (IS_REFERENCE | 1 << 8, reference);
    bits
}

/// # Safety
/// `reference` must be alive, and must stay so.
#[inline(always)]
unsafe fn value_in<'a>(reference: *mut zend_reference) -> &'a mut Value {
    // SAFETY: a reference holds a value that is neither undefined nor another reference.
    unsafe { &mut *(&raw mut (*reference).val).cast() }
}

/// For a function that lists variables, and would hand out a home if a parked flow happened to hold it.
pub fn part_result_from_homes(original: &Original) -> Result<()> {
    original.call()?;
    let mut listed = original.result();
    if listed.entries().is_some() {
        // SAFETY: it is an array of our own. Each home has another holder, so none is freed.
        crate::zend::unwind::protect(|| unsafe { fs_part_from_homes((&raw mut listed).cast()) })?;
        original.set_result(listed);
    }
    Ok(())
}

impl Variable {
    pub fn new(place: Place) -> Self {
        Self { place, home: ptr::null_mut(), is_held: false }
    }

    pub fn has_home(&self, reference: *mut zend_reference) -> bool {
        self.is_held && self.home == reference
    }

    /// # Safety
    /// `reference` must be alive.
    #[inline(always)]
    unsafe fn is_home(&self, reference: *mut zend_reference) -> bool {
        // SAFETY: the caller's promise.
        reference == self.home && unsafe { (*reference).gc.u.type_info } & FS_HOME_FLAG != 0
    }

    /// The home, if the variable holds it and only its value need change. So it is nearly always.
    #[inline(always)]
    fn settled_home(&self, content: &zval) -> Option<*mut zend_reference> {
        // SAFETY: the variable holds the reference.
        reference_in(content).filter(|&it| unsafe {
            self.is_home(it)
                && ((*it).gc.refcount > 1 + u32::from(self.is_held)) == self.is_held
                && (*it).sources.ptr == self.place.typed
        })
    }

    /// Whether the running flow is sure to have just this. True if the variable has gone.
    #[inline(always)]
    pub fn holds(&self, saved: &Saved) -> bool {
        let Some(slot) = self.place.locate() else { return true };
        // SAFETY: the slot is valid, and holds any reference that it names.
        unsafe {
            match &saved.other {
                None => self.settled_home(&*slot).is_some_and(|home| is_same(&(*home).val, bits_of(&saved.value))),
                Some(other) => !self.is_held && saved.value.is_null() && other.is_same(&self.read(slot)),
            }
        }
    }

    /// Gives the running flow's state, and installs what `next` makes of it. Gives `None` if the variable has gone.
    ///
    /// # Safety
    /// What is installed must have come from this variable, so that it fits its type. `next` must run no PHP code.
    #[inline(always)]
    pub unsafe fn exchange<T>(
        &mut self,
        is_anothers_home: &dyn Fn(*mut zend_reference) -> bool,
        next: impl FnOnce(Saved) -> (Saved, T),
    ) -> Option<T> {
        let slot = self.place.locate()?;
        // SAFETY: the slot is valid, and holds its home.
        unsafe {
            let home = self.settled_home(&*slot);
            let present = match home {
                Some(home) => Saved { value: mem::take(value_in(home)), other: None },
                None => self.take(slot, is_anothers_home),
            };
            let (next, output) = next(present);
            match home {
                Some(home) if next.other.is_none() => next.value.write_to(&raw mut (*home).val),
                Some(_) => {
                    mem::forget(self.take(slot, is_anothers_home));
                    self.put(next);
                }
                None => self.put(next),
            }
            Some(output)
        }
    }

    #[inline(always)]
    unsafe fn read(&self, slot: *mut zval) -> zval {
        // SAFETY: the callers pass this variable's slot.
        let mut bits = unsafe { *slot };
        if !self.place.has_flags() {
            bits.u2.extra = 0;
        }
        bits
    }

    /// Takes over the slot's content, which [`Variable::put`] must overwrite. Any home is held afterwards, and empty.
    #[cold]
    unsafe fn take(&mut self, slot: *mut zval, is_anothers_home: &dyn Fn(*mut zend_reference) -> bool) -> Saved {
        // SAFETY: the slot holds what it names, and we hold a home that is held.
        unsafe {
            let (bits, typed) = (self.read(slot), self.place.typed);
            if let Some(reference) = reference_in(&bits) {
                // With no home, nobody can have bound it to another variable since it was undefined or registered.
                let is_first = self.home.is_null() || (*reference).gc.refcount == 1;
                let is_home = self.is_home(reference) || (!self.is_held && is_first);
                // Another flow's value might not fit the type of another property that shares the reference.
                let fits = (*reference).sources.ptr == typed;
                if is_home && fits && ((*reference).gc.refcount == 1 || !is_anothers_home(reference)) {
                    (*reference).sources.ptr = ptr::null_mut();
                    (*reference).gc.u.type_info |= FS_HOME_FLAG;
                    (*reference).gc.refcount -= u32::from(self.is_held);
                    (self.home, self.is_held) = (reference, true);
                    return Saved { value: mem::take(value_in(reference)), other: None };
                }
            }
            if self.is_held && (reference_in(&bits) == Some(self.home) || !(*self.home).sources.ptr.is_null()) {
                (*self.home).gc.u.type_info &= !FS_HOME_FLAG;
                (*self.home).gc.refcount -= 1;
                self.is_held = false;
            }
            let is_plain = !matches!(kind_of(&bits), IS_UNDEF | IS_REFERENCE) && !self.place.is_function_static;
            if is_plain && !self.is_held {
                return Saved { value: Value::filled(|out| *out = bits), other: None };
            }
            let value = if self.is_held { mem::take(value_in(self.home)) } else { Value::NULL };
            Saved { value, other: Some(Box::new(Content { bits, typed })) }
        }
    }

    #[cold]
    unsafe fn put(&mut self, Saved { value, other }: Saved) {
        // SAFETY: `take` has left the slot unowned, and any home held, empty and without constraints.
        unsafe {
            let needs_home = other.is_none() || !value.is_null();
            if needs_home && !self.is_held {
                (self.home, self.is_held) = (fs_reference_new(), true);
                (*self.home).gc.u.type_info |= FS_HOME_FLAG;
            }
            let is_shared = self.is_held && (*self.home).gc.refcount > 1;
            if needs_home {
                value.write_to(&raw mut (*self.home).val);
            } else if !is_shared {
                drop(self.give_up_home());
            }
            match other {
                Some(other) => {
                    if !self.is_held {
                        // Only an undefined variable's next reference is sure to be its own.
                        self.home =
                            if reference_in(&other.bits).is_some() { ptr::dangling_mut() } else { ptr::null_mut() };
                    }
                    self.place.write(other.into_bits());
                }
                None => {
                    (*self.home).sources.ptr = self.place.typed;
                    (*self.home).gc.refcount += u32::from(is_shared);
                    self.is_held = is_shared;
                    self.place.write(as_zval(self.home));
                }
            }
        }
    }

    /// Unless others hold the home, the next reference to the variable becomes it.
    pub fn forget_home(&mut self) {
        if !self.is_held {
            self.home = ptr::null_mut();
        }
    }

    /// For the caller to drop.
    pub fn give_up_home(&mut self) -> Option<Content> {
        mem::take(&mut self.is_held).then(|| {
            // SAFETY: it is held. The collector does not look behind a reference with a flag of ours.
            unsafe { (*self.home).gc.u.type_info &= !FS_HOME_FLAG };
            Content { bits: as_zval(self.home), typed: ptr::null_mut() }
        })
    }

    /// Gives a child's copy and leaves the variable without a home, since an instruction may be pointing at it.
    pub fn copy_if_plain(&self) -> Option<Saved> {
        // SAFETY: the slot is valid, and goes on holding what is copied.
        unsafe {
            let slot = self.place.locate().filter(|&slot| !matches!(kind_of(&*slot), IS_UNDEF | IS_REFERENCE))?;
            (!self.place.is_function_static).then(|| Saved { value: Value::copied(slot), other: None })
        }
    }

    /// What a child starts with: a copy as by assignment. A name for another isolated variable stays one.
    pub fn copy_for_child(
        is_function_static: bool,
        saved: &Saved,
        is_anothers_home: &dyn Fn(*mut zend_reference) -> bool,
    ) -> Saved {
        let is_kept = |other: &&Content| match reference_in(&other.bits) {
            Some(reference) => is_anothers_home(reference),
            None => is_function_static || kind_of(&other.bits) == IS_UNDEF,
        };
        // SAFETY: the content is valid, and `saved` goes on holding all that the copy does.
        unsafe {
            let mut copy = match saved.other.as_deref().filter(|other| !is_kept(other)) {
                Some(other) => Saved { value: Value::copied(&other.bits), other: None },
                None => saved.clone(),
            };
            fs_part_from_loops((&raw mut copy.value).cast());
            copy
        }
    }
}

impl Drop for Variable {
    fn drop(&mut self) {
        drop(self.give_up_home());
    }
}
