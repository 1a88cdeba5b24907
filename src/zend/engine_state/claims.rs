//! Work that a parked task has left half done, and that others must wait for because it cannot be saved.

use std::{hash::BuildHasher, ptr, sync::OnceLock};

pub use crate::zend::parking::functions::Family;
use crate::zend::{
    Result, Value,
    parking::functions::{Conduct, conduct},
    stack::{self, Frame, Operand},
    startup::PerStartup,
    sys::*,
    unwind,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Claim {
    /// A file that is being included, by the hash of its path.
    File(u64),
    /// A lazy object whose initializer is running, by its number.
    #[cfg_attr(not(php84), expect(dead_code))]
    Object(u32),
    Functions(Family),
}

/// How many files had been included at some moment.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct IncludedFiles(u32);

impl IncludedFiles {
    #[inline(always)]
    pub fn now() -> Self {
        // SAFETY: reads a global.
        Self(unsafe { (*eg()).included_files.nNumUsed })
    }

    /// Just after the file's inclusion began.
    ///
    /// # Safety
    /// `path` must be alive.
    unsafe fn with(path: *mut zend_string) -> Option<Self> {
        // SAFETY: the table has string keys, so what is found is in one of its buckets, which are in order of age.
        unsafe {
            let files = &raw const (*eg()).included_files;
            let found = ptr::NonNull::new(zend_hash_find(files, path))?.as_ptr().cast::<Bucket>();
            Some(Self(found.offset_from((*files).__bindgen_anon_1.arData) as u32 + 1))
        }
    }
}

/// Returns once nobody has the claim, or its owner cannot go on without the running code. For a file, it is also
/// told when the inclusion began.
pub type Wait = fn(Claim, Option<IncludedFiles>) -> Result<()>;

static WAIT: OnceLock<Wait> = OnceLock::new();

pub fn on_contention(wait: Wait) {
    WAIT.get_or_init(|| wait);
}

pub(super) fn wait(claim: Claim, began: Option<IncludedFiles>) -> Result<()> {
    WAIT.get().map_or(Ok(()), |wait| wait(claim, began))
}

fn file(path: &[u8]) -> Claim {
    Claim::File(rustc_hash::FxBuildHasher.hash_one(path))
}

pub type Claims = smallvec::SmallVec<[Claim; 4]>;

/// What the running code is in the middle of.
pub fn of_running_stack() -> Claims {
    let mut claims = Claims::new();
    stack::inspect(|frames| {
        for (frame, callee) in frames.with_callees() {
            claims.extend(files_of(frame, callee));
            if let Some(Conduct::Exclusive(family)) = conduct(frame) {
                claims.push(Claim::Functions(family));
            }
            // SAFETY: the frame holds the object.
            #[cfg(php84)]
            claims.extend(super::lazy::initialized_by(frame).map(|object| Claim::Object(unsafe { (*object).handle })));
        }
    });
    claims
}

/// The file that the frame is running, and the one that it is reading through a user's wrapper.
fn files_of<'a>(frame: Frame<'a>, callee: Option<Frame>) -> impl Iterator<Item = Claim> + use<'a> {
    let is_opening = frame.opcode() == Some(ZEND_INCLUDE_OR_EVAL) && callee.is_some_and(is_wrapper_method);
    // SAFETY: a file's code has a name, and the instruction keeps its operand until the file is compiled.
    let paths = unsafe {
        let running = frame.is_file().then(|| bytes((*frame.function()).op_array.filename));
        let opening = match frame.operands()[0] {
            Operand::Named(path) | Operand::Temporary(path) if is_opening => Value::borrowed(path).as_bytes(),
            _ => None,
        };
        [running, opening]
    };
    paths.into_iter().flatten().inspect(|_| watch_includes()).map(file)
}

fn is_wrapper_method(frame: Frame) -> bool {
    // SAFETY: a method has a name.
    frame.object().is_some() && !frame.name().is_null() && unsafe { bytes(frame.name()) }.starts_with(b"stream_")
}

type Resolve = unsafe extern "C" fn(*mut zend_string) -> *mut zend_string;
static RESOLVE: PerStartup<Option<Resolve>> = PerStartup::new();

/// Not at start-up: opcache takes this hook later than we could, and answers from its cache without passing it on.
fn watch_includes() {
    // SAFETY: other threads see either function, and ours waits until it knows the other.
    RESOLVE.get_or_init(|| unsafe { (&raw mut zend_resolve_path).replace(Some(resolve)) });
}

/// `include_once` and `require_once` call this just before they look whether the file has been included.
unsafe extern "C" fn resolve(name: *mut zend_string) -> *mut zend_string {
    // SAFETY: the function that ours replaced, with its own argument. It gives null or a string of ours.
    unsafe {
        let path = RESOLVE.wait().map_or(ptr::null_mut(), |next| next(name));
        let once = stack::inspect(|mut frames| frames.next()?.instruction().copied()).is_some_and(|op| {
            u32::from(op.opcode) == ZEND_INCLUDE_OR_EVAL
                && op.extended_value & (ZEND_INCLUDE_ONCE | ZEND_REQUIRE_ONCE) != 0
        });
        if !once || !(*eg()).exception.is_null() {
            return path;
        }
        let waited = unwind::boundary(|| {
            // The engine only borrows the name, from a variable that another task may be able to assign.
            let name_held = super::marks::Held::new(&Value::from_string(name));
            let result = [name, path]
                .into_iter()
                .filter(|path| !path.is_null())
                .try_for_each(|path| wait(file(bytes(path)), IncludedFiles::with(path)));
            drop(name_held);
            result
        });
        if waited.is_none() && !path.is_null() {
            fs_string_release(path);
            return ptr::null_mut();
        }
        path
    }
}
