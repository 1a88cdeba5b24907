//! Reading the PHP call stack.

use std::{fmt, mem::ManuallyDrop, ptr::NonNull};

use super::{Value, sys::*};

/// A line of PHP code.
#[derive(Default)]
pub struct Site {
    /// Owned.
    file: Option<NonNull<zend_string>>,
    pub(super) line: u32,
}

impl Clone for Site {
    #[inline]
    fn clone(&self) -> Self {
        std::mem::forget(self.file());
        Self { ..*self }
    }
}

impl Drop for Site {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: gives up our reference.
        self.file.inspect(|file| unsafe { fs_string_release(file.as_ptr()) });
    }
}

impl Site {
    /// Null outside any PHP code.
    #[inline]
    pub(super) fn file(&self) -> Value {
        // SAFETY: our reference keeps the string.
        self.file.map(|file| unsafe { Value::from_string(file.as_ptr()) }).into()
    }

    /// Another line of the same file.
    pub fn on_line(&self, line: u32) -> Self {
        let mut site = self.clone();
        site.line = line;
        site
    }

    /// Makes the engine say that this line is running, during `body`.
    pub(super) fn as_running<T>(&self, body: impl FnOnce() -> T) -> T {
        let file = if self.file.is_some() { self.file() } else { "[internal]".into() };
        // SAFETY: `file` is a string that outlasts the override.
        unsafe {
            let outer_file = (&raw mut (*eg()).filename_override).replace((*file.as_ptr()).value.str_);
            let outer_line = (&raw mut (*eg()).lineno_override).replace(self.line.into());
            let output = body();
            ((*eg()).filename_override, (*eg()).lineno_override) = (outer_file, outer_line);
            output
        }
    }

    /// The innermost line of user code that is running.
    #[inline]
    pub fn here() -> Self {
        // SAFETY: the running stack is alive.
        unsafe { running().find(|&frame| is_user_frame(frame)).map_or_else(Self::default, |frame| Self::of(frame)) }
    }

    /// Like [`Site::here`], for an interrupt, which PHP handles one instruction after a call returns.
    pub fn interrupted() -> Self {
        let mut site = Self::here();
        // SAFETY: the running stack is alive, and the previous instruction is checked to be in the function.
        unsafe {
            let frame = (*eg()).current_execute_data;
            if is_user_frame(frame) {
                let (code, previous) = (&(*(*frame).func).op_array, (*frame).opline.wrapping_sub(1));
                if (code.opcodes.cast_const()..code.opcodes.add(code.last as usize)).contains(&previous)
                    && [ZEND_DO_ICALL, ZEND_DO_FCALL, ZEND_DO_FCALL_BY_NAME].contains(&(*previous).opcode.into())
                {
                    site.line = (*previous).lineno;
                }
            }
        }
        site
    }

    #[inline]
    pub(super) unsafe fn of(frame: *mut zend_execute_data) -> Self {
        // SAFETY: the callers pass a live user frame.
        unsafe {
            let code = &(*(*frame).func).op_array;
            let line = (*frame).opline.as_ref().map_or(code.line_start, |opline| opline.lineno);
            Self::clone(&ManuallyDrop::new(Self { file: NonNull::new(code.filename), line }))
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.file().as_text() {
            Some(file) => write!(out, "{file}:{}", self.line),
            None => out.write_str("[internal]"),
        }
    }
}

/// # Safety
/// `frame` must be null or alive.
#[inline]
pub(super) unsafe fn is_user_frame(frame: *mut zend_execute_data) -> bool {
    // SAFETY: the caller's promise. A generator's placeholder frame has no function.
    unsafe {
        !frame.is_null() && !(*frame).func.is_null() && u32::from((*(*frame).func).type_) != ZEND_INTERNAL_FUNCTION
    }
}

/// # Safety
/// `top` and its callers must stay alive during the iteration.
#[inline]
unsafe fn from(top: *mut zend_execute_data) -> impl Iterator<Item = *mut zend_execute_data> {
    let present = |frame: *mut zend_execute_data| (!frame.is_null()).then_some(frame);
    // SAFETY: the caller's promise.
    std::iter::successors(present(top), move |&frame| present(unsafe { (*frame).prev_execute_data }))
}

/// # Safety
/// No frame may return during the iteration.
#[inline]
pub(super) unsafe fn running() -> impl Iterator<Item = *mut zend_execute_data> {
    // SAFETY: the caller's promise.
    unsafe { from((*eg()).current_execute_data) }
}

/// One line for each call, innermost first, without arguments.
///
/// # Safety
/// `top` must be null, or the top of a running or suspended stack.
pub(super) unsafe fn describe(top: *mut zend_execute_data) -> Vec<String> {
    // SAFETY: no PHP code runs meanwhile.
    unsafe {
        let named =
            from(top).filter(|&frame| (*frame).func.as_ref().is_some_and(|f| !f.common.function_name.is_null()));
        let lines = named.map(|frame| {
            let function = &(*(*frame).func).common;
            let class = function.scope.as_ref().map_or_else(String::new, |class| text(class.name) + "::");
            // An anonymous class's name goes on after a NUL.
            let class = class.split_once('\0').map_or(class.clone(), |(name, _)| format!("{name}::"));
            let caller =
                from(frame).skip(1).find(|&frame| !(*frame).func.is_null()).filter(|&frame| is_user_frame(frame));
            format!(
                "{}: {class}{}()",
                caller.map_or_else(Site::default, |frame| Site::of(frame)),
                text(function.function_name)
            )
        });
        lines.collect()
    }
}

pub fn describe_running() -> Vec<String> {
    // SAFETY: the running stack is alive.
    unsafe { describe((*eg()).current_execute_data) }
}

/// Whether the innermost call is of the function with this name.
pub fn is_in_function(name: &[u8]) -> bool {
    // SAFETY: the running frame is null or alive, and so are its function and that one's name.
    unsafe {
        let function = (*eg()).current_execute_data.as_ref().and_then(|frame| frame.func.as_ref());
        function.and_then(|it| it.common.function_name.as_ref()).is_some_and(|own| bytes(own) == name)
    }
}

/// Whether the running instruction links a class, which other code must not see half done.
pub fn is_declaring_class() -> bool {
    // SAFETY: a running user frame has an opline.
    unsafe {
        let frame = (*eg()).current_execute_data;
        is_user_frame(frame)
            && [ZEND_DECLARE_CLASS, ZEND_DECLARE_CLASS_DELAYED, ZEND_DECLARE_ANON_CLASS]
                .contains(&(*(*frame).opline).opcode.into())
    }
}

/// Whether the innermost running call is of a function with one of these names.
pub fn is_innermost(names: &[&str]) -> bool {
    // SAFETY: the running frame is null or alive, and so are its function and that one's name.
    unsafe {
        let function = (*eg()).current_execute_data.as_ref().and_then(|frame| frame.func.as_ref());
        let name = function.map(|function| function.common.function_name).filter(|name| !name.is_null());
        name.is_some_and(|name| names.iter().any(|listed| listed.as_bytes() == bytes(name)))
    }
}

/// The innermost `$this` on the running stack for whose class name `accept` is true.
pub fn calling_object(accept: impl Fn(&[u8]) -> bool) -> Option<Value> {
    // SAFETY: the running stack is alive, and holds its objects.
    unsafe {
        let objects = running().filter_map(|frame| Value::borrowed(&raw const (*frame).This).as_object());
        objects.take(4).find(|&object| accept(bytes((*(*object).ce).name))).map(|object| Value::from_object(object))
    }
}

/// Tells the innermost running call from all others that are under way.
#[derive(Clone, Copy, PartialEq)]
pub struct Innermost(*mut zend_execute_data, *mut zend_function);

impl Innermost {
    #[inline]
    pub fn now() -> Self {
        // SAFETY: the running frame is null or alive.
        unsafe {
            let frame = (*eg()).current_execute_data;
            Self(frame, frame.as_ref().map_or(std::ptr::null_mut(), |frame| frame.func))
        }
    }
}

/// Whether the innermost call is to a function or method of this extension.
pub fn is_innermost_of_extension(name: &std::ffi::CStr) -> bool {
    super::stack::inspect(|mut frames| {
        // SAFETY: an internal function has no module, or one that outlives it.
        frames.next().filter(|frame| !frame.is_user()).is_some_and(|frame| unsafe {
            let module = (*frame.function()).internal_function.module.as_ref();
            module.is_some_and(|module| std::ffi::CStr::from_ptr(module.name) == name)
        })
    })
}

/// One run of an included file's top level. It is only ever compared.
#[derive(Clone, Copy, PartialEq)]
pub struct RunningFile {
    frame: usize,
    path_hash: u64,
}

impl RunningFile {
    /// # Safety
    /// `top` and its callers must stay alive during the iteration.
    pub(super) unsafe fn beneath(top: *mut zend_execute_data) -> impl Iterator<Item = Self> {
        use std::hash::BuildHasher;
        // SAFETY: the caller's promise. A file's code has a path.
        unsafe {
            let is_file = |&frame: &*mut zend_execute_data| {
                is_user_frame(frame)
                    && (*frame).This.u1.type_info & ZEND_CALL_CODE != 0
                    && u32::from((*(*frame).func).type_) == ZEND_USER_FUNCTION
            };
            from(top).filter(is_file).map(|frame| Self {
                frame: frame.addr(),
                path_hash: rustc_hash::FxBuildHasher.hash_one(bytes((*(*frame).func).op_array.filename)),
            })
        }
    }

    pub fn innermost() -> Option<Self> {
        // SAFETY: the running stack is alive.
        unsafe { Self::beneath((*eg()).current_execute_data).next() }
    }

    /// Whether it is on the running stack.
    pub fn is_running(self) -> bool {
        // SAFETY: the running stack is alive.
        unsafe { Self::beneath((*eg()).current_execute_data).any(|file| file == self) }
    }
}
