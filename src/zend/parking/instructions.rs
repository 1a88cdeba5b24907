//! The callbacks that an instruction makes by itself, which leave no frame between two PHP functions.
//!
//! One is safe when it is what the instruction is meant to call, on the instruction's own operand. Anything else,
//! such as an error handler, a nested comparison or another extension's handler, has unknown C code beneath it.

use super::functions::is_known_class;
use crate::zend::{
    Value, engine_state,
    stack::{Frame, Link, Operand, kind_of},
    sys::*,
};

pub fn is_safe(link: Link) -> bool {
    let (Link { caller, callee }, Some(opcode)) = (link, link.caller.opcode()) else { return false };
    if callee.is_bottom() {
        return false;
    }
    // SAFETY: a method's frame has a live object.
    let class = callee.object().map(|object| unsafe { &*(*object).ce });
    // SAFETY: a class that has an instance is linked.
    let class = class.filter(|&class| unsafe { is_known_class(std::ptr::from_ref(class).cast_mut()) });
    let is = |method: fn(&zend_class_entry) -> *mut zend_function| class.map(method) == Some(callee.function());
    if is(|class| class.destructor) {
        return frees_last(opcode);
    }
    if handles_failed_read(link, opcode) {
        return true;
    }
    match opcode {
        // A profiler that replaces the executor makes every call from C.
        ZEND_DO_FCALL | ZEND_DO_UCALL | ZEND_DO_FCALL_BY_NAME | ZEND_CALL_TRAMPOLINE => is_executor_replaced(),
        // A user's wrapper, or the file's own code under such a profiler. Opcache sets globals while it reads a file.
        // An error handler may be in the middle of linking the file's classes.
        ZEND_INCLUDE_OR_EVAL => {
            // SAFETY: reads a global.
            let is_compiling = unsafe { (*cg()).compiler_options } & ZEND_COMPILE_DELAYED_BINDING != 0;
            !is_compiling && (callee.name().is_null() || is_wrapper_method(callee))
        }

        // The engine holds the object, and its guards are lifted.
        ZEND_FETCH_OBJ_R
        | ZEND_FETCH_OBJ_W
        | ZEND_FETCH_OBJ_RW
        | ZEND_FETCH_OBJ_IS
        | ZEND_FETCH_OBJ_FUNC_ARG
        | ZEND_FETCH_OBJ_UNSET
        | ZEND_ASSIGN_OBJ
        | ZEND_ASSIGN_OBJ_OP
        | ZEND_PRE_INC_OBJ
        | ZEND_PRE_DEC_OBJ
        | ZEND_POST_INC_OBJ
        | ZEND_POST_DEC_OBJ
        | ZEND_ISSET_ISEMPTY_PROP_OBJ
        | ZEND_UNSET_OBJ => {
            let is_magic = class.is_some_and(|class| {
                [class.__get, class.__set, class.__isset, class.__unset].contains(&callee.function()) || is_hook(callee)
            });
            let is_own = matches!(caller.operands()[0], Operand::Absent) && caller.object() == callee.object();
            is_magic && (is_own || is_on_operand(link)) || initializes_lazy_object(callee)
        }
        // The engine holds the object and a copy of the offset.
        ZEND_FETCH_DIM_R
        | ZEND_FETCH_DIM_W
        | ZEND_FETCH_DIM_RW
        | ZEND_FETCH_DIM_IS
        | ZEND_FETCH_DIM_FUNC_ARG
        | ZEND_FETCH_DIM_UNSET
        | ZEND_FETCH_LIST_R
        | ZEND_FETCH_LIST_W
        | ZEND_ASSIGN_DIM
        | ZEND_ASSIGN_DIM_OP
        | ZEND_ISSET_ISEMPTY_DIM_OBJ
        | ZEND_UNSET_DIM => {
            // SAFETY: null unless the class has `ArrayAccess`.
            let methods = class.and_then(|class| unsafe { class.arrayaccess_funcs_ptr.as_ref() });
            let methods =
                methods.map(|all| [all.zf_offsetget, all.zf_offsetset, all.zf_offsetexists, all.zf_offsetunset]);
            methods.is_some_and(|methods| methods.contains(&callee.function())) && is_on_operand(link)
        }
        ZEND_COUNT => class.is_some() && callee.argument_count() == 0 && is_on_operand(link),
        // The instruction borrows its other operand, so no other task may be able to assign that.
        ZEND_CAST
        | ZEND_ECHO
        | ZEND_STRLEN
        | ZEND_CONCAT
        | ZEND_FAST_CONCAT
        | ZEND_ROPE_INIT
        | ZEND_ROPE_ADD
        | ZEND_ROPE_END
        | ZEND_ASSIGN_OP
        | ZEND_IS_EQUAL
        | ZEND_IS_NOT_EQUAL
        | ZEND_IS_SMALLER
        | ZEND_IS_SMALLER_OR_EQUAL
        | ZEND_SPACESHIP
        | ZEND_CASE
        | ZEND_VERIFY_RETURN_TYPE => is(|class| class.__tostring) && is_on_operand(link) && !borrows_shared_value(link),
        ZEND_CLONE => is(|class| class.clone) || initializes_lazy_object(callee),

        // The iterator is the instruction's own, and holds its object.
        ZEND_FE_RESET_R | ZEND_FE_RESET_RW | ZEND_YIELD_FROM | ZEND_SEND_UNPACK | ZEND_ADD_ARRAY_UNPACK => {
            is_iteration(callee, class) && is_known_iterable(caller) || initializes_lazy_object(callee)
        }
        ZEND_FE_FETCH_R | ZEND_FE_FETCH_RW => is_iteration(callee, class) && is_known_iterable(caller),

        // The argument's slot is the frame's own. A default value is built in a local.
        ZEND_RECV | ZEND_RECV_INIT | ZEND_RECV_VARIADIC => {
            is(|class| class.__tostring) || is(|class| class.constructor) || is_autoloader(callee)
        }
        // Nothing is under way but the search for a class. The marks on constants are lifted.
        ZEND_FETCH_CLASS | ZEND_INIT_STATIC_METHOD_CALL | ZEND_INIT_DYNAMIC_CALL | ZEND_INIT_USER_CALL => {
            is_autoloader(callee)
        }
        // Two tasks would each make an object for one case.
        ZEND_FETCH_CLASS_CONSTANT => is_autoloader(callee) && !names_class_with(caller, 0, ZEND_ACC_ENUM),
        ZEND_NEW => is_autoloader(callee) && !initializes_statics(caller, 0),
        ZEND_FETCH_STATIC_PROP_R
        | ZEND_FETCH_STATIC_PROP_W
        | ZEND_FETCH_STATIC_PROP_RW
        | ZEND_FETCH_STATIC_PROP_IS
        | ZEND_FETCH_STATIC_PROP_FUNC_ARG
        | ZEND_FETCH_STATIC_PROP_UNSET
        | ZEND_ASSIGN_STATIC_PROP
        | ZEND_ASSIGN_STATIC_PROP_OP
        | ZEND_ASSIGN_STATIC_PROP_REF
        | ZEND_PRE_INC_STATIC_PROP
        | ZEND_PRE_DEC_STATIC_PROP
        | ZEND_POST_INC_STATIC_PROP
        | ZEND_POST_DEC_STATIC_PROP
        | ZEND_ISSET_ISEMPTY_STATIC_PROP => is_autoloader(callee) && !initializes_statics(caller, 1),
        // Other frameless calls borrow their arguments, and leave no sign of how.
        #[cfg(php84)]
        ZEND_FRAMELESS_ICALL_1 | ZEND_FRAMELESS_ICALL_2 => is_autoloader(callee),
        _ => false,
    }
}

/// An error handler, for an instruction that only reads. Those give null after the warning, and the engine counts a
/// reference to an array that it still needs.
fn handles_failed_read(Link { caller, callee }: Link, opcode: u32) -> bool {
    let is_plain = |operand: Operand| match operand {
        Operand::Absent => true,
        // SAFETY: these instructions free their operands last, and none of them takes an indirect one.
        Operand::Named(value) | Operand::Temporary(value) => unsafe {
            Value::borrowed(value).as_object().is_none_or(|object| is_known_class((*object).ce))
        },
    };
    let only_reads =
        matches!(opcode, ZEND_FETCH_DIM_R | ZEND_FETCH_LIST_R | ZEND_FETCH_OBJ_R | ZEND_SEND_VAR | ZEND_QM_ASSIGN);
    only_reads && callee.argument_count() == 4 && is_plain(caller.operands()[0])
}

/// Whether the callee is a destructor that would park from PHP 8.4.
pub fn is_safe_destructor(link: Link) -> bool {
    // SAFETY: a method's frame has a live object, whose class is linked.
    let destructor = link.callee.object().map(|object| unsafe { (*(*object).ce).destructor });
    link.caller.is_user() && destructor == Some(link.callee.function()) && is_safe(link)
}

/// Whether the instruction has finished its change by the time that it releases a value.
fn frees_last(opcode: u32) -> bool {
    matches!(
        opcode,
        ZEND_DO_FCALL
            | ZEND_DO_UCALL
            | ZEND_DO_ICALL
            | ZEND_DO_FCALL_BY_NAME
            | ZEND_RETURN
            | ZEND_FREE
            | ZEND_FE_FREE
            | ZEND_ASSIGN
            | ZEND_ASSIGN_OBJ
            | ZEND_ASSIGN_DIM
            | ZEND_ASSIGN_STATIC_PROP
            | ZEND_UNSET_CV
            | ZEND_UNSET_OBJ
            | ZEND_UNSET_DIM
            | ZEND_HANDLE_EXCEPTION
    )
}

fn is_executor_replaced() -> bool {
    unsafe extern "C" {
        fn execute_ex(frame: *mut zend_execute_data);
    }
    // SAFETY: reads a global that is set during start-up.
    unsafe { zend_execute_ex }.is_some_and(|executor| executor as usize != execute_ex as *const () as usize)
}

/// Whether the callee's object is an operand. It compares addresses, and follows only what is sure to be alive.
fn is_on_operand(Link { caller, callee }: Link) -> bool {
    caller.operands().into_iter().any(|operand| match operand {
        Operand::Absent => false,
        // SAFETY: a named operand is valid.
        Operand::Named(value) => unsafe { Value::borrowed(value) }.as_object() == callee.object(),
        Operand::Temporary(value) => match kind_of(value) {
            // SAFETY: reads the address alone.
            IS_OBJECT => Some(unsafe { value.value.obj }) == callee.object(),
            kind => kind == IS_INDIRECT || kind == IS_REFERENCE,
        },
    })
}

fn borrows_shared_value(Link { caller, callee }: Link) -> bool {
    let is_rope = matches!(caller.opcode(), Some(ZEND_ROPE_ADD | ZEND_ROPE_END));
    caller.operands().into_iter().skip(is_rope.into()).any(|operand| match operand {
        Operand::Absent => false,
        Operand::Named(value) => {
            let is_shared = kind_of(value) == IS_REFERENCE || caller.is_global(value);
            // SAFETY: a named operand is valid.
            is_shared && unsafe { Value::borrowed(value) }.as_object() != callee.object()
        }
        Operand::Temporary(value) => matches!(kind_of(value), IS_INDIRECT | IS_REFERENCE),
    })
}

/// A generator, or a method of `Iterator` or `IteratorAggregate` or one that an SPL iterator calls in their course.
fn is_iteration(callee: Frame, class: Option<&zend_class_entry>) -> bool {
    callee.is_generator()
        || class.is_some_and(|class| !class.iterator_funcs_ptr.is_null()) && callee.argument_count() == 0
}

fn is_known_iterable(caller: Frame) -> bool {
    // SAFETY: these instructions keep their operand or its iterator until the iteration is over.
    unsafe {
        let value: &zval = match caller.operands()[0] {
            _ if let Some(iterator) = caller.delegate() => iterator,
            // This one frees its operand before it rewinds the iterator.
            Operand::Temporary(_) if caller.opcode() == Some(ZEND_YIELD_FROM) => return true,
            Operand::Temporary(value) if kind_of(value) == IS_INDIRECT => return false,
            Operand::Named(value) | Operand::Temporary(value) => value,
            Operand::Absent => return false,
        };
        let value = Value::borrowed(value);
        let iterator = value.as_object().and_then(|_| zend_iterator_unwrap(value.as_ptr()).as_ref());
        let object = iterator.map_or(value, |iterator| Value::borrowed(&raw const iterator.data)).as_object();
        object.is_some_and(|object| is_known_class((*object).ce))
    }
}

fn is_wrapper_method(callee: Frame) -> bool {
    // SAFETY: a function's name lives as long as its frame.
    let name = unsafe { callee.name().as_ref().map(|name| bytes(name)) }.unwrap_or_default();
    callee.object().is_some() && name.get(..7).is_some_and(|start| start.eq_ignore_ascii_case(b"stream_"))
}

/// Error handlers, the only other callbacks of these instructions, get four arguments.
fn is_autoloader(callee: Frame) -> bool {
    // A `__call()` gets the method's name as well.
    engine_state::is_autoloading() && matches!(callee.argument_count(), 1 | 2)
}

/// Whether the class that an operand names has been found, and is giving its static properties their first values.
/// Another task could do so too, and the slower of the two would undo what the other had assigned since.
fn initializes_statics(caller: Frame, operand: usize) -> bool {
    names_class_with(caller, operand, ZEND_ACC_HAS_AST_STATICS)
}

/// Whether the class that an operand names has been found, and has this flag.
fn names_class_with(caller: Frame, operand: usize, flag: u32) -> bool {
    // SAFETY: a literal name is followed by its lower case, and a temporary holds the class itself.
    unsafe {
        let class = match caller.operands()[operand] {
            Operand::Named(name) => {
                let key = (*std::ptr::from_ref(name).add(1)).value.str_;
                let found = zend_hash_find((*eg()).class_table, key).as_ref();
                found.filter(|_| zend_hash_find(engine_state::autoloading(), key).is_null()).map(|found| found.value.ce)
            }
            Operand::Temporary(class) => Some(class.value.ce),
            Operand::Absent => caller.called_class(),
        };
        class.is_some_and(|class| (*class).ce_flags & flag != 0)
    }
}

#[cfg(php84)]
fn is_hook(callee: Frame) -> bool {
    // SAFETY: the function is alive.
    !unsafe { (*callee.function()).common.prop_info }.is_null()
}

#[cfg(not(php84))]
fn is_hook(_: Frame) -> bool {
    false
}

/// Others wait for the object meanwhile.
#[cfg(php84)]
fn initializes_lazy_object(callee: Frame) -> bool {
    crate::zend::engine_state::lazy::initialized_by(callee).is_some()
}

#[cfg(not(php84))]
fn initializes_lazy_object(_: Frame) -> bool {
    false
}
