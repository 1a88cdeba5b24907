//! Giving PHP's own handlers back to instructions that can only touch plain locals.
//!
//! A handler of ours makes arithmetic seven times slower even if it does nothing, and PHP has no way to choose
//! handlers by instruction as it compiles. So now and then the function that is running gets its own rewritten, as the
//! JIT does. Opcache shares them with other processes, for which either handler is right.

use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::Frame;
use crate::zend::{request, sys::*};

/// How many such instructions run between two rewrites, at least and for each instruction of the last function.
const PAUSE: u32 = 512;
const PAUSE_PER_INSTRUCTION: u32 = 8;

crate::php_thread_local! {
    static COUNTDOWN: u32 = PAUSE;
}

/// Counts an instruction that had nothing to report.
#[inline(always)]
pub(super) fn is_due() -> bool {
    COUNTDOWN.set(COUNTDOWN.get().wrapping_sub(1));
    COUNTDOWN.get() == 0
}

/// `is_only_ours` says whether an opcode's handler is ours alone, and looks only at named variables.
#[cold]
pub(super) fn rewrite(frame: Frame, is_only_ours: impl Fn(u8) -> bool) {
    let code = frame.code();
    COUNTDOWN.set(code.last.saturating_mul(PAUSE_PER_INSTRUCTION).saturating_add(PAUSE));
    // Other threads would compile code while the engine's table lacks our handler.
    if cfg!(php_zts) || request::bool_setting(c"opcache.protect_memory") {
        return COUNTDOWN.set(u32::MAX);
    }
    let Some(bound) = bound_variables(frame) else { return };
    let is_plain = |kind: u8, node: znode_op| u32::from(kind) != IS_CV || !bound[Frame::position_of(node)];
    for instruction in (0..code.last as usize - 1).map(|index| code.opcodes.wrapping_add(index)) {
        // SAFETY: the instructions are writable, and each gets the handler that PHP would have given it, in one store.
        unsafe {
            let zend_op { opcode, op1_type, op1, op2_type, op2, .. } = *instruction;
            if is_only_ours(opcode) && is_plain(op1_type, op1) && is_plain(op2_type, op2) {
                let handler = fs_access_own_handler(instruction);
                AtomicPtr::from_ptr((&raw mut (*instruction).handler).cast()).store(handler.cast_mut(), Relaxed);
            }
        }
    }
}

/// Whether each of the function's variables may ever be a reference to something shared. `None` if any may.
fn bound_variables(frame: Frame) -> Option<Vec<bool>> {
    let code = frame.code();
    if code.function_name.is_null() || frame.has_symbol_table() {
        return None;
    }
    // SAFETY: the parameters are the first variables, and the function has `last` instructions.
    let (mut bound, instructions): (Vec<_>, _) = unsafe {
        let is_parameter = |at| at < code.num_args && fs_access_takes_reference(frame.0.func, at + 1);
        (
            (0..code.last_var as u32).map(is_parameter).collect(),
            std::slice::from_raw_parts(code.opcodes, code.last as usize),
        )
    };
    let mut previous = ZEND_NOP;
    for instruction in instructions {
        let (opcode, flags) = (u32::from(instruction.opcode), instruction.extended_value);
        let (first, second) = match opcode {
            ZEND_INCLUDE_OR_EVAL => return None,
            ZEND_FETCH_W | ZEND_FETCH_FUNC_ARG if flags & ZEND_FETCH_LOCAL != 0 => return None,
            ZEND_BIND_GLOBAL | ZEND_MAKE_REF | ZEND_SEND_REF | ZEND_SEND_VAR_EX | ZEND_YIELD => (true, false),
            #[cfg(php83)]
            ZEND_BIND_INIT_STATIC_OR_JMP => (true, false),
            ZEND_BIND_STATIC => (flags & ZEND_BIND_REF != 0, false),
            ZEND_BIND_LEXICAL => (false, flags & ZEND_BIND_REF != 0),
            ZEND_INIT_ARRAY | ZEND_ADD_ARRAY_ELEMENT => (flags & ZEND_ARRAY_ELEMENT_REF != 0, false),
            ZEND_OP_DATA => (matches!(previous, ZEND_ASSIGN_OBJ_REF | ZEND_ASSIGN_STATIC_PROP_REF), false),
            ZEND_ASSIGN_REF | ZEND_FE_FETCH_RW => (true, true),
            _ => (false, false),
        };
        for (binds, kind, node) in
            [(first, instruction.op1_type, instruction.op1), (second, instruction.op2_type, instruction.op2)]
        {
            if binds && u32::from(kind) == IS_CV {
                bound[Frame::position_of(node)] = true;
            }
        }
        previous = opcode;
    }
    Some(bound)
}
