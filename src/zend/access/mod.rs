//! Telling an observer of each access to a property, a static property, a static variable or a global.
//!
//! Handlers stand in front of the VM's instructions. They only look: they run no PHP code, raise nothing and hold no
//! reference to a value. What they lend to the observer is valid until it returns.

mod aliases;
mod bypass;
mod content;
mod frame;
mod instructions;
mod objects;
pub mod state;
mod usage;
mod variable;

use smallvec::SmallVec;

pub use content::{Content, Fingerprint, Key};
pub use frame::{Callee, Frame, Owners};
pub use instructions::{install, prepare};
pub use objects::watch_lifetime;
pub use variable::{Home, Identity, Variable};

/// What an instruction is about to do to a variable, or to an element of it.
#[derive(Clone, Copy)]
pub enum Action<'a> {
    Read,
    /// A read as in `$count ?? 0`, to which a missing value means a number.
    ReadNumber,
    /// `end()` and its like.
    Peek,
    /// With the new value, where that is known.
    Assign(Option<Content<'a>>),
    Unset,
    Increase,
    Decrease,
    Push,
    Pop,
    /// Any other change in place.
    Update,
}

impl Action<'_> {
    pub fn is_read(self) -> bool {
        matches!(self, Self::Read | Self::ReadNumber | Self::Peek)
    }
}

pub struct Access<'a> {
    pub variable: Variable<'a>,
    pub content: Content<'a>,
    /// The way to the element that is meant, outermost first.
    pub path: SmallVec<[(Key<'a>, Content<'a>); 4]>,
    pub action: Action<'a>,
    pub frame: Frame<'a>,
}

/// None of these may run PHP code.
pub trait Observer: 'static {
    /// While false, only the taking of references is followed.
    fn is_watching() -> bool;
    fn access(access: &Access);
    /// The frame returns or yields.
    fn leave(frame: Frame);
    /// An exception has ended the frames above this one.
    fn catch(frame: Frame);
    /// An object that was given to [`watch_lifetime`] is being freed.
    fn object_freed(handle: u32);
}

/// Call at the end of each request, while its objects exist and with the observer no longer watching.
pub fn end_request() {
    objects::forget_all();
}

/// Call once the request can run no more PHP code.
pub fn free() {
    aliases::forget_all();
}
