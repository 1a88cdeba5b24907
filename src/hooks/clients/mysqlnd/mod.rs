//! mysqlnd, the library beneath mysqli and PDO's MySQL driver. It has no calls of its own to gate.

mod ffi;
mod kill;

pub use ffi::{Connection, Outcome};

use crate::hooks::setup::Libraries;

/// Returns whether its calls can park, and be cut short without harm.
pub fn patch(libraries: &mut Libraries) -> bool {
    libraries.extension("mysqlnd") == Some(true) && {
        let has_headers = ffi::install(libraries);
        libraries.require(has_headers, "fiber_scheduler was built without mysqlnd's headers")
    }
}
