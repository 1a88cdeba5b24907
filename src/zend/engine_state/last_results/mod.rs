//! What one function leaves in a global for the next, such as `json_last_error()` or the place of `strtok()`.
//!
//! Each is a [`Leftover`] that is all zeros while there is nothing, so one pass over them tells whether a task has
//! any. To give tasks another of their own, describe it in [`kinds`] and add it to the list here.

pub(super) mod directory;
mod kinds;
mod libxml;

use std::{mem, ptr};

use self::{
    directory::Directory,
    kinds::{Code, DateErrors, IntlError, OpensslErrors, RegexSearch, Tokenizer},
    libxml::{ErrorHandler, ErrorList, LastError},
};

/// The contents of some globals. They can be moved, and all zeros is a valid value that owns nothing.
///
/// # Safety
/// The type must have the layout of those globals, with a `Probe` at `PROBE` that is zero when there is nothing.
/// Dropping it must run no PHP code.
unsafe trait Leftover: Sized {
    type Probe: Copy + Into<u64>;
    const PROBE: usize = 0;

    /// # Safety
    /// `self` must have come from the globals.
    unsafe fn duplicate(&self) -> Self;
}

/// Where a leftover is. For an extension that is not loaded, it is a spare that stays zero.
struct Place<T>(*mut T);

impl<T: Leftover> Place<T> {
    fn new(address: Option<*mut T>) -> Self {
        // SAFETY: zero is a valid value.
        Self(address.unwrap_or_else(|| Box::into_raw(Box::new(unsafe { mem::zeroed() }))))
    }

    #[inline(always)]
    fn probe(&self) -> T::Probe {
        // SAFETY: the place lasts as long as the thread.
        unsafe { *self.0.byte_add(T::PROBE).cast() }
    }
}

macro_rules! last_results {
    (narrow: [$($narrow:ident),*], wide: [$($wide:ident),*], $($name:ident: $type:ty = $locate:expr,)*) => {
        /// This thread's globals.
        pub struct Places { $($name: Place<$type>,)* }

        /// What one flow of control has been left with. It owns all of it, and dropping it runs no PHP code.
        pub struct LastResults { $($name: $type,)* }

        impl Default for Places {
            /// Needs a running request.
            fn default() -> Self {
                Self { $($name: Place::new($locate),)* }
            }
        }

        impl Places {
            /// Zero if there are none. It has no branches, since that is nearly always so.
            #[inline(always)]
            pub fn probe(&self) -> u64 {
                u64::from(0 $(| self.$narrow.probe())*) $(| self.$wide.probe())*
            }

            fn swap(&self, results: &mut LastResults) {
                // SAFETY: both sides own what they hold.
                unsafe { $(ptr::swap(self.$name.0, &raw mut results.$name);)* }
            }

            pub fn copy(&self) -> LastResults {
                // SAFETY: the values are in their globals.
                unsafe { LastResults { $($name: (*self.$name.0).duplicate(),)* } }
            }
        }
    };
}

last_results! {
    narrow: [json, pcre, posix, pcntl, sockets, intl, search, xml_error],
    wide: [tokenizer, date, openssl, mysqli, xml_errors, directory],
    json: kinds::JsonError = kinds::json(),
    pcre: Code = kinds::pcre(),
    posix: Code = kinds::first_field("posix"),
    pcntl: Code = kinds::pcntl(),
    sockets: Code = kinds::first_field("sockets"),
    tokenizer: Tokenizer = Some(kinds::tokenizer()),
    token_position: kinds::Number = Some(kinds::token_position()),
    token_length: kinds::Number = Some(kinds::token_length()),
    date: DateErrors = kinds::date(),
    openssl: OpensslErrors = kinds::first_field("openssl"),
    intl: IntlError = kinds::intl(),
    mysqli: kinds::Number = kinds::mysqli_error(),
    mysqli_message: kinds::Message = kinds::mysqli_message(),
    search: RegexSearch = kinds::regex_search(),
    xml_error: LastError = libxml::last_error(),
    xml_errors: ErrorList = libxml::error_list(),
    xml_handler: ErrorHandler = libxml::error_handler(),
    directory: Directory = Some(directory::place()),
}

impl Places {
    /// Leaves none.
    pub fn take(&self) -> LastResults {
        // SAFETY: zero is a valid value of each.
        let mut results: LastResults = unsafe { mem::zeroed() };
        self.swap(&mut results);
        results.openssl.forget_if_read();
        results.directory.forget_if_closed();
        results
    }

    /// Frees those that were there.
    pub fn put(&self, mut results: LastResults) {
        results.search.forget_freed_pattern(self.search.0);
        self.swap(&mut results);
    }
}
