//! Whether the running call may park, going by what lies beneath it.
//!
//! C code that has called back into PHP may keep state in globals, or pointers into values that other tasks can
//! change. There is no end to such code, so only what is known to be harmless is let through: the functions in
//! [`functions`], and the instructions in [`instructions`].

pub(crate) mod functions;
mod instructions;

use std::{cell::RefCell, fmt};

pub use functions::install;

use self::functions::Conduct;
use super::{
    Result, Value,
    engine_state::{marks, soap},
    stack::{self, Link},
    sys::*,
};

/// The innermost call beneath the running one that is not known to be safe across a switch.
#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle(pub(super) Box<str>);

impl Obstacle {
    /// The only instruction that waits by itself is `include`.
    pub fn running_call() -> Self {
        let label = stack::inspect(|mut frames| frames.next().filter(|it| !it.is_user()).map(stack::Frame::label));
        Self(label.map_or("include".into(), Into::into))
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// Looks beneath the innermost frame, which is the call that wants to park. It runs no PHP code.
pub fn obstacle() -> Option<Obstacle> {
    stack::inspect(|frames| frames.find_callback(|link| !is_safe(link)).map(describe))
}

pub fn has_obstacle() -> bool {
    stack::inspect(|frames| frames.find_callback(|link| !is_safe(link)).is_some())
}

/// Runs `body` without the ban on switching that PHP, before 8.4, puts on the running destructor. Other bans stay.
///
/// The ban protects the cycle collector, so the caller must know that this is not running.
pub fn lifting_destructor_ban<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    let is_in_destructor =
        || stack::inspect(|frames| frames.find_callback(|_| true).is_some_and(instructions::is_safe_destructor));
    // SAFETY: the calls are paired, and the first is made only while there is a ban to lift.
    unsafe {
        if cfg!(php84) || !zend_fiber_switch_blocked() || !is_in_destructor() {
            return body();
        }
        zend_fiber_switch_unblock();
        let result = body();
        zend_fiber_switch_block();
        result
    }
}

#[inline]
pub(super) fn is_safe(link: Link) -> bool {
    if link.caller.is_user() {
        return instructions::is_safe(link);
    }
    match functions::conduct(link.caller) {
        Some(Conduct::Calls | Conduct::Matches | Conduct::WalksArrays) => true,
        Some(Conduct::Operates) => has_known_arguments(link),
        Some(Conduct::Marks | Conduct::Serializes) => has_known_arguments(link) && marks::can_find_all(link),
        Some(Conduct::Soap) if soap::is_transport(link) => true,
        _ => has_not_begun(link.caller.address()),
    }
}

thread_local! {
    static NOT_BEGUN: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

#[cold]
fn has_not_begun(frame: usize) -> bool {
    NOT_BEGUN.with_borrow(|frames| frames.contains(&frame))
}

/// For PHP calls that a gate makes before the function itself has begun. Its frame holds nothing yet, so they may park.
pub fn before_own_code<T>(calls: impl FnOnce() -> T) -> T {
    let frame = stack::inspect(|mut frames| frames.next().map_or(0, |frame| frame.address()));
    NOT_BEGUN.with_borrow_mut(|frames| frames.push(frame));
    let output = calls();
    NOT_BEGUN.with_borrow_mut(|frames| frames.retain(|&other| other != frame));
    output
}

#[inline]
fn has_known_arguments(link: Link) -> bool {
    // SAFETY: a frame holds its arguments.
    link.caller.arguments().iter().all(|argument| unsafe {
        Value::borrowed(argument).as_object().is_none_or(|object| functions::is_known_class((*object).ce))
    })
}

#[cold]
fn describe(Link { caller, callee }: Link) -> Obstacle {
    let label = match caller.opcode() {
        None => caller.label(),
        Some(_) if callee.is_bottom() => "a Fiber that PHP runs by itself".into(),
        Some(opcode) => {
            // SAFETY: gives a static string or null.
            let name =
                unsafe { zend_get_opcode_name(opcode as u8).as_ref().map(|name| std::ffi::CStr::from_ptr(name)) };
            let name = name.unwrap_or_default().to_string_lossy();
            format!("{}, called by PHP's {} instruction", callee.label(), name.trim_start_matches("ZEND_"))
        }
    };
    Obstacle(label.into())
}
