//! PHP variables that have one value for each flow of control.
//!
//! The running flow's values are in the variables themselves, so PHP code needs no help to reach them. Nothing here
//! but [`find`] runs PHP code or bails out: a value that must go is handed to the caller, as [`Garbage`].

pub mod find;
mod fixed;
mod place;
mod saved;
mod store;
mod variable;

pub use place::Place;
pub use store::{Garbage, Store};
pub use variable::part_result_from_homes;
