//! A call of PHP code that is under way, and the operands of its instructions.

use std::{fmt, ptr};

use super::{Content, Variable};
use crate::zend::{
    frames::{self, Site},
    stack::kind_of,
    sys::*,
};

/// A frame of user code on the running stack. No PHP code runs during `'a`.
#[derive(Clone, Copy)]
pub struct Frame<'a>(pub(super) &'a zend_execute_data);

/// Whose code a frame runs. It outlives the frame, and is only compared.
#[derive(Clone, Copy)]
pub struct Owners {
    object: usize,
    /// Classes last for the request.
    scope: *const zend_class_entry,
}

impl Owners {
    /// Whether the code is a method of the variable's object, or for a static property of its class.
    pub fn include(self, variable: Variable) -> bool {
        // SAFETY: a class that runs code is linked, and so has its parent.
        let parent = |class: &&zend_class_entry| unsafe { class.__bindgen_anon_1.parent.as_ref() };
        // SAFETY: the scope is null or alive.
        let mut lineage = std::iter::successors(unsafe { self.scope.as_ref() }, parent);
        match variable.static_class() {
            Some(owner) => lineage.any(|class| ptr::eq(class, owner)),
            None => variable.object().is_some_and(|object| ptr::from_ref(object).addr() == self.object),
        }
    }
}

/// The name of one of PHP's own functions, which lasts for the request.
#[derive(Clone, Copy)]
pub struct Callee {
    scope: *const zend_class_entry,
    name: *const zend_string,
}

impl fmt::Display for Callee {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the name is interned, and the class is null or alive.
        unsafe { write!(out, "{}()", super::variable::function_name(self.scope, self.name)) }
    }
}

impl<'a> Frame<'a> {
    /// Lends the innermost frame of user code, and the function of PHP's own that it is calling.
    pub fn with_innermost<T>(look: impl for<'b> FnOnce(Frame<'b>, Option<Callee>) -> T) -> Option<T> {
        let mut callee = None;
        // SAFETY: the running stack is alive, and `look` gets no way to keep a frame.
        unsafe {
            for frame in frames::running() {
                if frames::is_user_frame(frame) {
                    return Some(look(Frame(&*frame), callee));
                }
                let function = (*frame).func.as_ref().map(|function| &function.common);
                let is_lasting = |name: &zend_string| name.gc.u.type_info & IS_STR_INTERNED != 0;
                let named = function.filter(|function| function.function_name.as_ref().is_some_and(is_lasting));
                callee = named.map(|function| Callee { scope: function.scope, name: function.function_name });
            }
        }
        None
    }

    /// Tells it from all other calls that are under way.
    #[inline(always)]
    pub fn identity(self) -> [usize; 2] {
        [ptr::from_ref(self.0).addr(), self.0.func.addr()]
    }

    #[inline]
    pub fn caller(self) -> Option<Self> {
        let mut frame = self.0.prev_execute_data;
        // SAFETY: a frame's callers outlast it.
        unsafe {
            while !frame.is_null() && !frames::is_user_frame(frame) {
                frame = (*frame).prev_execute_data;
            }
            frame.as_ref().map(Self)
        }
    }

    #[inline]
    pub fn owners(self) -> Owners {
        Owners { object: self.this().map_or(0, |object| ptr::from_ref(object).addr()), scope: self.code().scope }
    }

    /// The same for all frames of one file, for as long as a [`Site`] in it exists.
    #[inline]
    pub fn file_identity(self) -> usize {
        self.code().filename.addr()
    }

    pub fn site(self) -> Site {
        // SAFETY: it is a live frame of user code.
        unsafe { Site::of(ptr::from_ref(self.0).cast_mut()) }
    }

    #[inline(always)]
    pub fn line(self) -> u32 {
        // SAFETY: it is null or one of the function's instructions.
        unsafe { self.0.opline.as_ref() }.map_or(0, |instruction| instruction.lineno)
    }

    /// Whether it is the constructor of the variable's object.
    #[inline]
    pub fn constructs(self, variable: Variable) -> bool {
        self.code().fn_flags & ZEND_ACC_CTOR != 0
            && self.this().zip(variable.object()).is_some_and(|(a, b)| ptr::eq(a, b))
    }

    #[inline(always)]
    pub(super) fn as_ptr(self) -> *mut zend_execute_data {
        ptr::from_ref(self.0).cast_mut()
    }

    #[inline(always)]
    pub(super) fn code(self) -> &'a zend_op_array {
        // SAFETY: a frame of user code holds its function.
        unsafe { &(*self.0.func).op_array }
    }

    #[inline(always)]
    pub(super) fn this(self) -> Option<&'a zend_object> {
        // SAFETY: the type says which member is live.
        (kind_of(&self.0.This) == IS_OBJECT).then(|| unsafe { &*self.0.This.value.obj })
    }

    /// Whether its variables can be reached by name, as `extract()` and included files do.
    #[inline(always)]
    pub(super) fn has_symbol_table(self) -> bool {
        // SAFETY: every view of the union is plain integers.
        unsafe { self.0.This.u1.type_info & ZEND_CALL_HAS_SYMBOL_TABLE != 0 }
    }

    /// Whether its variables are the globals.
    #[inline(always)]
    pub(super) fn is_global(self) -> bool {
        // SAFETY: only the table's address is taken.
        self.has_symbol_table() && self.0.symbol_table == unsafe { &raw mut (*eg()).symbol_table }
    }

    /// The function whose arguments are being gathered.
    pub(super) fn pending_call(self) -> Option<&'a zend_execute_data> {
        // SAFETY: it is null or on this stack.
        unsafe { self.0.call.as_ref() }
    }

    /// The zval of an operand, or null if it is unused.
    ///
    /// # Safety
    /// The operand must be of this frame's code. To be read, a temporary must have its value by now.
    #[inline(always)]
    pub(super) unsafe fn slot(self, instruction: &zend_op, kind: u8, node: znode_op) -> *const zval {
        // SAFETY: on 64-bit targets a constant is relative to its instruction, and a variable to its frame.
        unsafe {
            match u32::from(kind) {
                IS_UNUSED => ptr::null(),
                IS_CONST => ptr::from_ref(instruction).byte_offset(node.constant as i32 as isize).cast(),
                _ => self.as_ptr().byte_add(node.var as usize).cast(),
            }
        }
    }

    /// # Safety
    /// As for [`Frame::slot`].
    #[inline(always)]
    pub(super) unsafe fn first(self, instruction: &zend_op) -> Content<'a> {
        // SAFETY: the caller's promise.
        unsafe { Content::at(self.slot(instruction, instruction.op1_type, instruction.op1)) }
    }

    /// # Safety
    /// As for [`Frame::slot`].
    #[inline(always)]
    pub(super) unsafe fn second(self, instruction: &zend_op) -> Content<'a> {
        // SAFETY: the caller's promise.
        unsafe { Content::at(self.slot(instruction, instruction.op2_type, instruction.op2)) }
    }

    /// # Safety
    /// `node` must be one of this frame's named variables.
    #[inline]
    pub(super) unsafe fn name_of(self, node: znode_op) -> &'a [u8] {
        // SAFETY: the function has a name for each.
        unsafe { bytes(*self.code().vars.add(Self::position_of(node))) }
    }

    /// The named variables follow the frame's header, in the order of their names.
    #[inline]
    pub(super) fn position_of(node: znode_op) -> usize {
        // SAFETY: every view of the union is a plain integer.
        (unsafe { node.var }) as usize / size_of::<zval>() - size_of::<zend_execute_data>().div_ceil(size_of::<zval>())
    }
}
