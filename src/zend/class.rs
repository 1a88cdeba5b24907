//! Declaring classes, and finding PHP's own.

use std::{cell::Cell, ptr, sync::atomic::Ordering::Relaxed};

pub use ext_php_rs::flags::DataType as Type;
use ext_php_rs::{
    args::Arg,
    builders::{ClassBuilder, FunctionBuilder},
    flags::{ClassFlags, MethodFlags},
    types::Zval,
    zend::{ClassEntry, ExecuteData},
};

use super::{Class, ClassSlot, Value, error, object, sys::*};

/// For a parameter that takes a resource, which PHP has no type name for.
pub const UNTYPED: Type = Type::Undef;

pub type Handler = unsafe extern "C" fn(*mut zend_execute_data, *mut zval);
pub type Registered = ext_php_rs::error::Result<()>;

/// Turns a `fn(&Call) -> Result<impl Into<Value>>` into a PHP handler.
#[macro_export]
macro_rules! handler {
    ($method:expr) => {{
        unsafe extern "C" fn handler(
            frame: *mut $crate::zend::sys::zend_execute_data,
            out: *mut $crate::zend::sys::zval,
        ) {
            let method = $crate::zend::Call::method($method);
            // SAFETY: only PHP calls this.
            unsafe { $crate::zend::Call::handle(frame, out, method) }
        }
        handler as $crate::zend::class::Handler
    }};
}

/// A class that lives as long as the process.
#[derive(Clone, Copy)]
pub struct Entry(pub(super) *mut zend_class_entry);

macro_rules! built_in {
    ($($name:ident = $global:ident,)*) => {$(
        pub fn $name() -> Self {
            // SAFETY: set before any extension starts, and never again.
            Self(unsafe { $global })
        }
    )*};
}

impl Entry {
    built_in! {
        error = zend_ce_error,
        exception = zend_ce_exception,
        type_error = zend_ce_type_error,
        value_error = zend_ce_value_error,
        throwable = zend_ce_throwable,
        traversable = zend_ce_traversable,
        aggregate = zend_ce_aggregate,
        countable = zend_ce_countable,
        runtime_exception = spl_ce_RuntimeException,
        logic_exception = spl_ce_LogicException,
    }

    /// Finds an extension's class by its lower-case name.
    pub fn find(name: &str) -> Option<Self> {
        // SAFETY: the table holds classes.
        unsafe {
            let class = zend_hash_str_find((*cg()).class_table, name.as_ptr().cast(), name.len()).as_ref()?.value.ce;
            ((*class).type_ as u32 == ZEND_INTERNAL_CLASS).then_some(Self(class))
        }
    }

    pub fn as_ptr(self) -> *mut zend_class_entry {
        self.0
    }

    /// # Safety
    /// `class` must be alive.
    pub(super) unsafe fn is_base_of(self, class: *mut zend_class_entry) -> bool {
        // SAFETY: both are alive.
        class == self.0 || unsafe { instanceof_function_slow(class, self.0) }
    }

    /// A case of this enum.
    pub fn case(self, name: &str) -> Value {
        // SAFETY: callers name a declared case, whose object lives as long as the request.
        unsafe { Value::from_object(zend_enum_get_case_cstr(self.0, error::c_string(name).as_ptr())) }
    }

    /// Gives the class a private property that holds null.
    pub fn declare_private(self, name: &str) {
        // SAFETY: called during start-up, before any instance or subclass exists.
        unsafe { zend_declare_property_null(self.0, name.as_ptr().cast(), name.len(), ZEND_ACC_PRIVATE as i32) };
    }

    /// Gives the class a public static property that holds null at the start of each request.
    pub fn declare_static(self, name: &str) {
        let flags = (ZEND_ACC_PUBLIC | ZEND_ACC_STATIC) as i32;
        // SAFETY: called during start-up, before any subclass exists.
        unsafe { zend_declare_property_null(self.0, name.as_ptr().cast(), name.len(), flags) };
    }

    pub fn read_private(self, object: &Value, name: &str) -> Value {
        let (object, scratch) = (object.as_object().expect("an instance"), &mut Value::default());
        // SAFETY: the result points into the live object or at the scratch value.
        unsafe {
            Value::copied(zend_read_property(
                self.0,
                object,
                name.as_ptr().cast(),
                name.len(),
                true,
                ptr::from_mut(scratch).cast(),
            ))
        }
    }

    pub fn write_private(self, object: &Value, name: &str, value: &Value) {
        let object = object.as_object().expect("an instance");
        // SAFETY: the object is alive, and adds its own reference.
        unsafe { zend_update_property(self.0, object, name.as_ptr().cast(), name.len(), value.as_ptr()) };
    }
}

pub struct Method {
    builder: FunctionBuilder<'static>,
    flags: MethodFlags,
    required: usize,
}

impl Method {
    pub fn new(name: &str, handler: Handler) -> Self {
        // SAFETY: the two types differ only in references for pointers, and only PHP makes the call.
        let handler = unsafe { std::mem::transmute::<Handler, extern "C" fn(&mut ExecuteData, &mut Zval)>(handler) };
        Self { builder: FunctionBuilder::new(name, handler), flags: MethodFlags::Public, required: 0 }
    }

    /// For classes that only the extension instantiates.
    pub fn private_constructor() -> Self {
        Self { flags: MethodFlags::Private, ..Self::new("__construct", handler!(|_: &super::Call| Ok(()))) }
    }

    pub fn on_class(self) -> Self {
        Self { flags: self.flags | MethodFlags::Static, ..self }
    }

    pub fn takes(self, name: &str, kind: Type) -> Self {
        Self { required: self.required + 1, ..self }.with(Arg::new(name, kind))
    }

    pub fn takes_many(self, name: &str, kind: Type) -> Self {
        Self { required: self.required + 1, ..self }.with(Arg::new(name, kind).is_variadic())
    }

    pub fn may_take(self, name: &str, kind: Type, default: &str) -> Self {
        let argument = Arg::new(name, kind).default(default);
        self.with(if default == "null" && kind != Type::Mixed { argument.allow_null() } else { argument })
    }

    fn with(self, argument: Arg<'static>) -> Self {
        Self { builder: self.builder.arg(argument), ..self }
    }

    pub fn returns(self, kind: Type) -> Self {
        Self { builder: self.builder.returns(kind, false, false), ..self }
    }

    pub fn may_return(self, kind: Type) -> Self {
        Self { builder: self.builder.returns(kind, false, true), ..self }
    }
}

thread_local! {
    /// ext-php-rs takes plain functions for parents and results, so these travel beside the call.
    static IN_TRANSIT: Cell<*mut zend_class_entry> = const { Cell::new(ptr::null_mut()) };
}

fn register(slot: &ClassSlot, builder: ClassBuilder, methods: Vec<Method>) -> Registered {
    let add =
        |class: ClassBuilder, method: Method| class.method(method.builder.required_args(method.required), method.flags);
    let builder = methods.into_iter().fold(builder, add).registration(|class, signatures| {
        std::mem::forget(signatures);
        IN_TRANSIT.set(ptr::from_mut(class).cast());
    });
    builder.register()?;
    slot.entry.store(IN_TRANSIT.get(), Relaxed);
    // SAFETY: the class was just registered, and nothing else uses it yet.
    unsafe { fs_untype_parameters(IN_TRANSIT.get()) };
    Ok(())
}

pub fn register_class<T: Class>(name: &str, methods: Vec<Method>) -> Registered {
    register(T::slot(), ClassBuilder::new(name), methods)?;
    object::install::<T>();
    Ok(())
}

pub fn register_interface(slot: &ClassSlot, name: &str, methods: Vec<Method>) -> Registered {
    let declare = |method: Method| Method { flags: method.flags | MethodFlags::Abstract, ..method };
    register(slot, ClassBuilder::new(name).flags(ClassFlags::Interface), methods.into_iter().map(declare).collect())
}

pub fn register_exception(slot: &ClassSlot, name: &str, parent: Entry, methods: Vec<Method>) -> Registered {
    fn parent_in_transit() -> &'static ClassEntry {
        // SAFETY: set just below, to a class that lives as long as the process.
        unsafe { &*IN_TRANSIT.get().cast() }
    }
    IN_TRANSIT.set(parent.0);
    register(slot, ClassBuilder::new(name).extends((parent_in_transit, "")), methods)
}

pub fn register_enum(slot: &ClassSlot, name: &str, cases: &[&str]) {
    // SAFETY: called during start-up. The engine copies the names.
    unsafe {
        let class = zend_register_internal_enum(error::c_string(name).as_ptr(), IS_UNDEF as u8, ptr::null());
        cases.iter().for_each(|case| zend_enum_add_case_cstr(class, error::c_string(case).as_ptr(), ptr::null_mut()));
        slot.entry.store(class, Relaxed);
    }
}

/// Makes the first parameter of a method, which is named in lower case, take a string as well.
pub fn accept_string<T: Class>(method: &std::ffi::CStr) {
    // SAFETY: called during start-up, for a method that the class has.
    unsafe { fs_accept_string(T::slot().entry().0, method.as_ptr()) };
}

pub fn implement<T: Class>(interface: Entry) {
    // SAFETY: called during start-up, on a class that has the interface's methods.
    unsafe { zend_class_implements(T::slot().entry().0, 1, interface.0) };
}
