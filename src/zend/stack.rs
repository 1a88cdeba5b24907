//! Typed access to the frames beneath the running code.

use std::{marker::PhantomData, ptr::NonNull};

use super::sys::*;

/// A call that is under way beneath the running code. It has a function, and cannot return during `'a`.
#[derive(Clone, Copy)]
pub struct Frame<'a>(NonNull<zend_execute_data>, PhantomData<&'a ()>);

/// The running stack's frames, innermost first, through users' Fibers down to the task's own bottom.
#[derive(Clone)]
pub struct Frames<'a>(*mut zend_execute_data, PhantomData<&'a ()>);

#[inline(always)]
pub fn inspect<T>(look: impl for<'a> FnOnce(Frames<'a>) -> T) -> T {
    // SAFETY: reads a global.
    look(Frames(unsafe { (*eg()).current_execute_data }, PhantomData))
}

impl<'a> Iterator for Frames<'a> {
    type Item = Frame<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Frame<'a>> {
        loop {
            let frame = NonNull::new(self.0)?;
            // SAFETY: the frame is alive. Placeholders, as for `yield from`, have no function.
            unsafe {
                self.0 = (*frame.as_ptr()).prev_execute_data;
                if !(*frame.as_ptr()).func.is_null() {
                    return Some(Frame(frame, PhantomData));
                }
            }
        }
    }
}

/// One frame and the one above it.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub caller: Frame<'a>,
    pub callee: Frame<'a>,
}

impl<'a> Frames<'a> {
    /// Each frame, and the one above it if there is one.
    pub fn with_callees(self) -> impl Iterator<Item = (Frame<'a>, Option<Frame<'a>>)> {
        self.clone().zip(std::iter::once(None).chain(self.map(Some)))
    }

    /// The first link for which `matches` is true, among those whose callee is a file, a Fiber or a call from C.
    ///
    /// No other link has C code between or beneath it, so a plain call costs one test of its own frame.
    #[inline(always)]
    pub fn find_callback(mut self, mut matches: impl FnMut(Link<'a>) -> bool) -> Option<Link<'a>> {
        loop {
            // SAFETY: the frames are alive.
            unsafe {
                while self.0.as_ref()?.This.u1.type_info & (ZEND_CALL_TOP | ZEND_CALL_CODE) == 0 {
                    self.0 = (*self.0).prev_execute_data;
                }
            }
            let mut link = Link { callee: self.next()?, caller: self.clone().next()? };
            if link.caller.is_bottom() {
                link = Link { callee: self.next()?, caller: self.clone().next()? };
            }
            if matches(link) {
                return Some(link);
            }
        }
    }
}

/// Where an instruction finds a value.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Absent,
    /// A literal or a variable, which is always a valid zval.
    Named(&'a zval),
    /// It may have been used up or never written, so what it points to may be gone.
    Temporary(&'a zval),
}

impl<'a> Frame<'a> {
    pub fn address(self) -> usize {
        self.0.addr().get()
    }

    #[inline(always)]
    fn data(self) -> &'a zend_execute_data {
        // SAFETY: the frame is alive, and the VM does not run it while it has a callee.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    pub fn function(self) -> *mut zend_function {
        self.data().func
    }

    #[inline(always)]
    fn info(self) -> u32 {
        // SAFETY: every view of this union is plain integers.
        unsafe { self.data().This.u1.type_info }
    }

    #[inline(always)]
    pub fn is_user(self) -> bool {
        // SAFETY: the function is alive.
        u32::from(unsafe { (*self.function()).type_ }) != ZEND_INTERNAL_FUNCTION
    }

    /// The placeholder at the bottom of a task or of a Fiber.
    #[inline(always)]
    pub fn is_bottom(self) -> bool {
        !self.is_user() && self.name().is_null()
    }

    #[inline(always)]
    pub fn is_entered_from_c(self) -> bool {
        self.info() & ZEND_CALL_TOP != 0
    }

    #[inline]
    pub fn is_generator(self) -> bool {
        self.info() & ZEND_CALL_GENERATOR != 0
    }

    /// Whether it runs the top level of a file.
    #[inline]
    pub fn is_file(self) -> bool {
        // SAFETY: the function is alive.
        self.info() & ZEND_CALL_CODE != 0 && u32::from(unsafe { (*self.function()).type_ }) == ZEND_USER_FUNCTION
    }

    /// Null for a file's code.
    #[inline(always)]
    pub fn name(self) -> *mut zend_string {
        // SAFETY: the function is alive.
        unsafe { (*self.function()).common.function_name }
    }

    /// As `Class::method()` or `function()`.
    pub fn label(self) -> String {
        // SAFETY: the function and its class are alive.
        let (class, name) =
            unsafe { ((*self.function()).common.scope.as_ref().map(|class| text(class.name)), text(self.name())) };
        // An anonymous class's name goes on after a NUL.
        let class = class.map(|class| format!("{}::", class.split('\0').next().unwrap_or_default()));
        format!("{}{name}()", class.unwrap_or_default())
    }

    /// Its `$this`.
    #[inline]
    pub fn object(self) -> Option<*mut zend_object> {
        // SAFETY: the tag says that it is an object.
        (self.info() & 0xff == IS_OBJECT).then_some(unsafe { self.data().This.value.obj })
    }

    /// What `static` means in it.
    pub fn called_class(self) -> Option<*mut zend_class_entry> {
        // SAFETY: the frame is alive.
        Some(unsafe { zend_get_called_scope(self.0.as_ptr()) }).filter(|class| !class.is_null())
    }

    #[inline]
    pub fn argument_count(self) -> usize {
        // SAFETY: every view of this union is plain integers.
        unsafe { self.data().This.u2.num_args as usize }
    }

    /// Of a user function, the parameters that were passed, as they are now.
    #[inline]
    pub fn arguments(self) -> &'a [zval] {
        // SAFETY: arguments follow the frame. A user function's extra ones have been moved elsewhere.
        unsafe {
            let most = if self.is_user() { (*self.function()).common.num_args as usize } else { usize::MAX };
            let first = self.0.as_ptr().cast::<zval>().add(size_of::<zend_execute_data>().div_ceil(size_of::<zval>()));
            std::slice::from_raw_parts(first, self.argument_count().min(most))
        }
    }

    /// Also where the function declares no parameter for it.
    #[cfg(php84)]
    pub fn first_argument(self) -> Option<&'a zval> {
        let is_extra = self.is_user() && self.argument_count() > 0 && self.arguments().is_empty();
        // SAFETY: a user function's extra arguments follow its variables and temporaries.
        self.arguments().first().or(is_extra.then(|| unsafe {
            let code = &(*self.function()).op_array;
            &*self.arguments().as_ptr().add(code.last_var as usize + code.T as usize)
        }))
    }

    /// The array or iterator that a generator is in the middle of `yield from`.
    #[inline]
    pub fn delegate(self) -> Option<&'a zval> {
        // SAFETY: a generator's frame points to the generator.
        let values = || unsafe { &(*self.data().return_value.cast::<zend_generator>()).values };
        self.is_generator().then(values).filter(|values| kind_of(values) != IS_UNDEF)
    }

    /// What a user frame is running.
    #[inline]
    pub fn instruction(self) -> Option<&'a zend_op> {
        // SAFETY: a user frame with a callee has saved its place.
        let op = self.is_user().then(|| unsafe { self.data().opline.as_ref() }).flatten()?;
        // Before PHP 8.4, a generator that takes values from an iterator is already past its `yield from`.
        let is_past = !cfg!(php84) && u32::from(op.opcode) != ZEND_HANDLE_EXCEPTION && self.delegate().is_some();
        // SAFETY: that instruction has run, so it comes just before.
        Some(if is_past { unsafe { &*self.data().opline.sub(1) } } else { op })
    }

    #[inline]
    pub fn opcode(self) -> Option<u32> {
        self.instruction().map(|instruction| instruction.opcode.into())
    }

    /// Whether `operand` is one of its variables, and these are the globals.
    pub fn is_global(self, operand: &zval) -> bool {
        let data = self.data();
        // SAFETY: the flag says that the frame has a table, and so is one of user code.
        unsafe {
            let is_own = || {
                let first = self.0.as_ptr().add(1).cast::<zval>().cast_const();
                (first..first.add((*data.func).op_array.last_var as usize)).contains(&std::ptr::from_ref(operand))
            };
            data.This.u1.type_info & ZEND_CALL_HAS_SYMBOL_TABLE != 0
                && data.symbol_table == &raw mut (*eg()).symbol_table
                && is_own()
        }
    }

    /// The first and second operand of the running instruction.
    #[inline]
    pub fn operands(self) -> [Operand<'a>; 2] {
        let Some(op) = self.instruction() else { return [Operand::Absent; 2] };
        // SAFETY: by its type, an operand is an offset from its instruction or from the frame.
        [(op.op1_type, op.op1), (op.op2_type, op.op2)].map(|(kind, node)| unsafe {
            let slot = || &*self.0.as_ptr().byte_add(node.var as usize).cast::<zval>();
            match u32::from(kind) {
                IS_CONST => Operand::Named(&*std::ptr::from_ref(op).byte_offset(node.constant as i32 as isize).cast()),
                IS_CV => Operand::Named(slot()),
                IS_TMP_VAR | IS_VAR => Operand::Temporary(slot()),
                _ => Operand::Absent,
            }
        })
    }
}

#[inline]
pub fn kind_of(value: &zval) -> u32 {
    // SAFETY: every view of this union is plain integers.
    u32::from(unsafe { value.u1.v.type_ })
}
