//! Calls in both directions: the arguments that PHP passes us, and the callables that we invoke.

use std::{ffi::CStr, ptr};

use super::{Class, Obj, Result, Thrown, Value, class::Entry, error, sys::*, unwind, value::Object};

const FRAME_SLOTS: usize = size_of::<zend_execute_data>().div_ceil(size_of::<zval>());
const HAS_EXTRA_NAMED_PARAMS: u32 = 1 << 27;

/// The frame of a running internal function. Arguments count from 0, and one that is absent reads as null.
pub struct Call(*mut zend_execute_data);

impl Call {
    /// # Safety
    /// `frame` must be an internal function's, and must outlive the result.
    #[inline]
    pub unsafe fn new(frame: *mut zend_execute_data) -> Self {
        Self(frame)
    }

    /// Gives a closure its parameter type.
    #[inline(always)]
    pub fn method<T, F: FnOnce(&Call) -> Result<T>>(method: F) -> F {
        method
    }

    /// Runs one of our methods.
    ///
    /// # Safety
    /// The pointers must be those that PHP passed to a handler.
    #[inline(always)]
    pub unsafe fn handle<T: Into<Value>>(
        frame: *mut zend_execute_data,
        out: *mut zval,
        method: impl FnOnce(&Call) -> Result<T>,
    ) {
        let call = Self(frame);
        if let Some(value) = unwind::boundary(|| call.check_count().and_then(|()| method(&call)).map(Into::into)) {
            // SAFETY: PHP's return slot holds null.
            unsafe { value.write_to(out) };
        }
    }

    #[inline(always)]
    fn check_count(&self) -> Result<()> {
        // SAFETY: the frame and its function are alive.
        unsafe {
            let function = &(*(*self.0).func).common;
            let is_usual = (function.required_num_args..=function.num_args).contains(&(self.count() as u32));
            if is_usual && (*self.0).This.u1.type_info & HAS_EXTRA_NAMED_PARAMS == 0 {
                return Ok(());
            }
        }
        self.check_unusual_count()
    }

    #[cold]
    fn check_unusual_count(&self) -> Result<()> {
        // SAFETY: the frame and its function are alive.
        unsafe {
            let function = &(*(*self.0).func).common;
            let most = if function.fn_flags & ZEND_ACC_VARIADIC == 0 { function.num_args } else { u32::MAX };
            if !(function.required_num_args..=most).contains(&(self.count() as u32)) {
                zend_wrong_parameters_count_error(function.required_num_args, most);
            } else if (*self.0).This.u1.type_info & HAS_EXTRA_NAMED_PARAMS != 0 {
                zend_unexpected_extra_named_error();
            }
        }
        unwind::check()
    }

    #[inline]
    pub fn count(&self) -> usize {
        // SAFETY: the frame is alive.
        unsafe { (*self.0).This.u2.num_args as usize }
    }

    #[inline]
    fn slot(&self, index: usize) -> *mut zval {
        self.0.cast::<zval>().wrapping_add(FRAME_SLOTS + index)
    }

    #[inline]
    pub fn value(&self, index: usize) -> Value {
        // SAFETY: the first `count` slots hold the arguments.
        if index < self.count() { unsafe { Value::copied(self.slot(index)) } } else { Value::NULL }
    }

    /// Reads an argument without counting a reference. `read` must run no PHP code.
    #[inline(always)]
    pub fn peek<T>(&self, index: usize, read: impl FnOnce(&Value) -> T) -> T {
        // SAFETY: the first `count` slots hold the arguments.
        if index < self.count() { read(unsafe { Value::borrowed(self.slot(index)) }) } else { read(&Value::NULL) }
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        (0..self.count()).map(|index| self.value(index))
    }

    pub fn receiver(&self) -> Option<Value> {
        // SAFETY: the frame is alive, and holds its object.
        unsafe { Value::borrowed(&raw const (*self.0).This).as_object().map(|object| Value::from_object(object)) }
    }

    /// The object that one of `T`'s methods was called on.
    #[inline]
    pub fn this<T: Class>(&self) -> &Obj<T> {
        // SAFETY: the frame holds the object for as long as it lives.
        Obj::cast(unsafe { Value::borrowed(&raw const (*self.0).This) }).expect("a method has its own class")
    }

    /// Whether the caller throws the result away, unseen. A debug build of PHP checks its type first.
    #[inline]
    pub fn is_result_unused(&self) -> bool {
        // SAFETY: a user frame that is calling has a valid opline. A call made by the engine is marked as top.
        unsafe {
            let caller = (*self.0).prev_execute_data;
            ZEND_DEBUG == 0
                && (*self.0).This.u1.type_info & ZEND_CALL_TOP == 0
                && super::frames::is_user_frame(caller)
                && u32::from((*(*caller).opline).opcode) == ZEND_DO_FCALL
                && u32::from((*(*caller).opline).result_type) == IS_UNUSED
        }
    }

    /// PHP's own conversion and error message for a scalar parameter.
    #[cold]
    fn coerce<T: Default>(&self, index: usize, spec: &CStr) -> Result<T> {
        let mut out = T::default();
        // SAFETY: each caller pairs the specifier with the type that it writes.
        let status =
            unsafe { zend_parse_parameter(0, index as u32 + 1, self.slot(index), spec.as_ptr(), &raw mut out) };
        if status == 0 { unwind::check().map(|()| out) } else { Err(Thrown) }
    }

    #[inline]
    pub fn float(&self, index: usize) -> Result<f64> {
        assert!(index < self.count());
        self.value(index).as_float().map_or_else(|| self.coerce(index, c"d"), Ok)
    }

    pub fn int(&self, index: usize) -> Result<i64> {
        assert!(index < self.count());
        self.value(index).as_int().map_or_else(|| self.coerce(index, c"l"), Ok)
    }

    pub fn bool(&self, index: usize) -> Result<bool> {
        assert!(index < self.count());
        self.coerce(index, c"b")
    }

    pub fn string(&self, index: usize) -> Result<Value> {
        assert!(index < self.count());
        self.coerce::<usize>(index, c"S").map(|_| self.value(index))
    }

    pub fn path(&self, index: usize) -> Result<Value> {
        assert!(index < self.count());
        self.coerce::<usize>(index, c"P").map(|_| self.value(index))
    }

    #[inline]
    pub fn callable(&self, index: usize) -> Result<Callable> {
        if let Some(closure) = self.peek(index, Callable::from_closure) {
            Ok(closure)
        } else {
            self.bind_callable(index)
        }
    }

    #[inline(never)]
    fn bind_callable(&self, index: usize) -> Result<Callable> {
        Callable::new(self.value(index))?
            .map_err(|why| self.type_error(index, &format!("must be a valid callback, {why}")))
    }

    /// Reads a parameter that has a default.
    pub fn or<T>(&self, index: usize, read: fn(&Self, usize) -> Result<T>, default: T) -> Result<T> {
        if index < self.count() { read(self, index) } else { Ok(default) }
    }

    /// Reads a nullable parameter.
    #[inline]
    pub fn optional<T>(&self, index: usize, read: impl FnOnce(&Self, usize) -> Result<T>) -> Result<Option<T>> {
        if self.peek(index, |value| value.kind() <= IS_NULL) { Ok(None) } else { read(self, index).map(Some) }
    }

    #[cold]
    pub fn wrong_type(&self, index: usize, expected: &str) -> Thrown {
        self.type_error(index, &format!("must be of type {expected}, {} given", self.value(index).type_name()))
    }

    #[cold]
    pub fn type_error(&self, index: usize, problem: &str) -> Thrown {
        Self::argument_error(Entry::type_error(), index, problem)
    }

    #[cold]
    pub fn value_error(&self, index: usize, problem: &str) -> Thrown {
        Self::argument_error(Entry::value_error(), index, problem)
    }

    fn argument_error(class: Entry, index: usize, problem: &str) -> Thrown {
        let problem = error::c_string(problem);
        // SAFETY: the format takes one C string.
        unsafe { zend_argument_error(class.as_ptr(), index as u32 + 1, c"%s".as_ptr(), problem.as_ptr()) };
        Thrown
    }

    pub fn is_reference(&self, index: usize) -> bool {
        // SAFETY: the first `count` slots hold the arguments.
        index < self.count() && u32::from(unsafe { (*self.slot(index)).u1.v.type_ }) == IS_REFERENCE
    }

    /// Stores into an argument that was passed by reference.
    pub fn assign(&self, index: usize, value: Value) -> Result<()> {
        assert!(self.is_reference(index));
        let value = std::mem::ManuallyDrop::new(value);
        // SAFETY: the slot is checked to be a reference. The engine takes over the value, also when it refuses it.
        unsafe { fs_assign_reference(self.slot(index), value.as_ptr()) };
        unwind::check()
    }
}

/// Any callable, bound as a Closure in the scope that passed it, so that it can be called from anywhere.
#[derive(Clone)]
pub struct Callable(pub(super) Object);

impl Callable {
    /// The inner error says why the value cannot be called.
    #[inline]
    pub fn new(value: Value) -> Result<std::result::Result<Self, String>> {
        Self::from_closure(&value).map_or_else(|| Self::bind(value.clone()), |callable| Ok(Ok(callable)))
    }

    #[inline]
    fn from_closure(value: &Value) -> Option<Self> {
        // SAFETY: a live object has a class.
        Object::cast(value).filter(|object| unsafe { (*object.as_ptr()).ce == zend_ce_closure }).cloned().map(Self)
    }

    fn bind(value: Value) -> Result<std::result::Result<Self, String>> {
        let (mut why, none) = (ptr::null_mut(), ptr::null_mut::<u8>());
        // SAFETY: the error text is ours to free, and `Closure::fromCallable` exists in every version.
        unsafe {
            let is_callable =
                zend_is_callable_ex(value.as_ptr(), none.cast(), 0, none.cast(), none.cast(), &raw mut why);
            let reason = why.as_ref().map(|why| CStr::from_ptr(why).to_string_lossy().into_owned());
            if reason.is_some() {
                fs_free(why.cast());
            }
            unwind::check()?;
            if !is_callable {
                return Ok(Err(reason.unwrap_or_default()));
            }
            let function =
                zend_hash_str_find(&raw const (*zend_ce_closure).function_table, c"fromcallable".as_ptr(), 12);
            let closure = invoke((*function).value.func, none.cast(), zend_ce_closure, &[value])?;
            Ok(Ok(Self::from_closure(&closure).expect("fromCallable() gives a Closure")))
        }
    }

    #[inline]
    pub fn call(&self, arguments: &[Value]) -> Result<Value> {
        unwind::protect(|| self.call_unprotected(arguments))?
    }

    /// For callers that own nothing which a bailout would leak.
    #[inline(always)]
    pub fn call_unprotected(&self, arguments: &[Value]) -> Result<Value> {
        let (mut scope, mut function, mut this) = (ptr::null_mut(), ptr::null_mut(), ptr::null_mut());
        // SAFETY: the value is a Closure, whose handler always succeeds. Our reference keeps all three alive.
        unsafe {
            let closure = self.0.as_ptr();
            let resolve = (*(*closure).handlers).get_closure.unwrap_unchecked();
            resolve(closure, &raw mut scope, &raw mut function, &raw mut this, false);
            invoke(function, this, scope, arguments)
        }
    }

    /// How many of `offered` arguments to pass. PHP's own functions refuse spare ones, and `trim` would misread one.
    pub fn accepted_count(&self, offered: usize) -> usize {
        // SAFETY: the value is a Closure, which holds its function.
        let function = unsafe { &(*zend_get_closure_method_def(self.0.as_ptr())).common };
        let is_built_in = u32::from(function.type_) == ZEND_INTERNAL_FUNCTION && function.num_args > 0;
        let is_fixed = is_built_in && function.fn_flags & ZEND_ACC_VARIADIC == 0;
        if is_fixed { offered.min(function.required_num_args.max(1) as usize) } else { offered }
    }
}

impl From<Callable> for Value {
    fn from(callable: Callable) -> Self {
        callable.0.into()
    }
}

/// Calls a global function. Gives `None` if its extension is not loaded or it is disabled.
pub fn call_function(name: &str, arguments: &[Value]) -> Result<Option<Value>> {
    // SAFETY: the table holds functions that live as long as the request.
    unsafe {
        let Some(found) = zend_hash_str_find((*eg()).function_table, name.as_ptr().cast(), name.len()).as_ref() else {
            return Ok(None);
        };
        unwind::protect(|| invoke(found.value.func, ptr::null_mut(), ptr::null_mut(), arguments))?.map(Some)
    }
}

/// # Safety
/// `function` must be callable on `this` and `scope`, and all three must outlive the call.
#[inline(always)]
pub(super) unsafe fn invoke(
    function: *mut zend_function,
    this: *mut zend_object,
    scope: *mut zend_class_entry,
    arguments: &[Value],
) -> Result<Value> {
    let (count, arguments) = (arguments.len() as u32, arguments.as_ptr().cast_mut().cast());
    // SAFETY: the engine copies the arguments, and writes an owned result.
    let result = unsafe {
        Value::filled(|out| zend_call_known_function(function, this, scope, out, count, arguments, ptr::null_mut()))
    };
    unwind::check().map(|()| result)
}
