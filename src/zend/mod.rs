//! The engine boundary: values, objects, arguments, fibers, streams and per-task engine state.
//!
//! The contract for everything here:
//! - It is used on a PHP thread, during start-up or a request. No type here is `Send`.
//! - Dropping a [`Value`] or an [`Obj`] can run PHP code, and allocating one can bail out.
//!   Neither may happen while a `RefCell` is borrowed. Cloning is always harmless.
//! - Engine globals are reached through raw pointers, never through references that outlive a statement.
//! - `Err(Thrown)` means that an exception, `exit()` or a bailout is on its way, and must be passed on.

pub mod access;
mod array;
pub mod attachments;
pub mod build;
mod call;
pub mod class;
mod cpu;
pub mod engine_state;
pub mod error;
pub mod fiber;
pub mod foreign;
pub mod frames;
pub mod handlers;
pub mod intercept;
pub mod iterator;
mod object;
pub mod observers;
pub mod output;
pub mod parking;
pub mod patterns;
pub mod persistent;
pub mod request;
pub mod seams;
mod slots;
pub mod source;
mod stack;
pub mod startup;
pub mod stream;
pub mod sys;
pub mod unwind;
mod value;
pub mod variables;

pub use array::Array;
pub use call::{Call, Callable, call_function};
pub use object::{Class, ClassSlot, Gc, Obj};
pub use slots::Slots;
pub use unwind::{Result, Thrown};
pub use value::Value;
