//! What the instructions from the running one on will do with a variable.
//!
//! PHP computes every key and the assigned value before it fetches the variable. So the fetches of `$a->b[$c][$d] = $e`
//! follow each other directly, and all their other operands can be read at the first.

use super::{Access, Action, Content, Frame, Key};
use crate::zend::sys::*;

/// Whether a reference is taken, through which later accesses may come.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Accessed,
    Referenced,
    /// A reference is assigned to it.
    Rebound,
}

/// How an instruction gets at a variable.
#[derive(Clone, Copy)]
pub(super) enum Role {
    /// As its first operand.
    First,
    Second,
    /// It fetches the variable into its result.
    Fetches,
    /// It assigns the value that the next instruction carries.
    Assigns,
    /// It combines that value with the variable.
    Combines,
    Rebinds,
    Does(Action<'static>),
    References,
}

/// Completes the access with its path and its action.
///
/// # Safety
/// `instruction` must be about to run in the access's frame, with the variable in this role.
#[inline(always)]
pub(super) unsafe fn follow<'a>(access: &mut Access<'a>, mut instruction: &'a zend_op, mut role: Role) -> Outcome {
    let frame = access.frame;
    // SAFETY: an instruction that fetches or carries data is never the last. The module's comment covers the operands.
    unsafe {
        access.action = loop {
            let next = || &*std::ptr::from_ref(instruction).add(1);
            role = match role {
                Role::First => first_operand(access, instruction),
                Role::Second => second_operand(access, instruction),
                Role::Fetches => {
                    let is_result = |kind: u8, node: znode_op| {
                        u32::from(kind) & (IS_VAR | IS_TMP_VAR) != 0 && node.var == instruction.result.var
                    };
                    let (next, is_for_writing) = (next(), is_for_writing(frame, instruction));
                    let role = match (is_result(next.op1_type, next.op1), is_result(next.op2_type, next.op2)) {
                        (true, _) if is_for_writing || passes_on_read(next) => Role::First,
                        (_, true) if is_for_writing || u32::from(next.opcode) == ZEND_ARRAY_KEY_EXISTS => Role::Second,
                        _ if is_for_writing => Role::References,
                        _ => break Action::Read,
                    };
                    instruction = next;
                    role
                }
                Role::Assigns => break Action::Assign(Some(frame.first(next()))),
                Role::Combines => break combination(instruction),
                Role::Does(Action::Assign(None)) if u32::from(instruction.opcode) == ZEND_ASSIGN => {
                    break Action::Assign(Some(frame.second(instruction)));
                }
                Role::Does(action) => break action,
                Role::Rebinds => {
                    access.action = Action::Assign(None);
                    return Outcome::Rebound;
                }
                Role::References => return Outcome::Referenced,
            };
        };
    }
    Outcome::Accessed
}

const READ: Role = Role::Does(Action::Read);

/// Whether more can be learnt from an instruction that uses a copy of the value.
#[inline]
fn passes_on_read(instruction: &zend_op) -> bool {
    matches!(
        instruction.opcode.into(),
        ZEND_FETCH_DIM_R
            | ZEND_FETCH_DIM_IS
            | ZEND_FETCH_DIM_FUNC_ARG
            | ZEND_ISSET_ISEMPTY_DIM_OBJ
            | ZEND_COALESCE
            | ZEND_SEND_VAL
            | ZEND_SEND_VAL_EX
            | ZEND_SEND_VAR
            | ZEND_SEND_FUNC_ARG
    )
}

#[inline]
fn is_for_writing(frame: Frame, fetch: &zend_op) -> bool {
    match fetch.opcode.into() {
        ZEND_FETCH_R | ZEND_FETCH_DIM_R | ZEND_FETCH_OBJ_R | ZEND_FETCH_STATIC_PROP_R => false,
        ZEND_FETCH_IS | ZEND_FETCH_DIM_IS | ZEND_FETCH_OBJ_IS | ZEND_FETCH_STATIC_PROP_IS => false,
        ZEND_FETCH_FUNC_ARG | ZEND_FETCH_DIM_FUNC_ARG | ZEND_FETCH_OBJ_FUNC_ARG | ZEND_FETCH_STATIC_PROP_FUNC_ARG => {
            is_sending_reference(frame)
        }
        _ => true,
    }
}

fn is_sending_reference(frame: Frame) -> bool {
    // SAFETY: every view of the union is plain integers.
    frame.pending_call().is_some_and(|call| unsafe { call.This.u1.type_info } & ZEND_CALL_SEND_ARG_BY_REF != 0)
}

fn combination(instruction: &zend_op) -> Action<'static> {
    match instruction.extended_value {
        ZEND_ADD => Action::Increase,
        ZEND_SUB => Action::Decrease,
        _ => Action::Update,
    }
}

impl<'a> Access<'a> {
    /// What the variable or the element holds now.
    #[inline]
    pub fn target(&self) -> Content<'a> {
        self.path.last().map_or(self.content, |&(_, content)| content)
    }

    #[inline]
    pub(super) fn descend(&mut self, key: Key<'a>) {
        self.path.push((key, self.target().element(key)));
    }

    /// Goes on to an element, unless the value is something else that takes brackets.
    #[inline]
    fn index(&mut self, key: Content<'a>, is_write: bool, then: Role) -> Role {
        match (self.target().kind(), key.as_key()) {
            (IS_UNDEF | IS_NULL | IS_ARRAY, Some(key)) => {
                self.descend(key);
                then
            }
            (IS_UNDEF | IS_NULL | IS_ARRAY, None) if is_write => Role::Does(Action::Push),
            (IS_STRING, _) if is_write => Role::Does(Action::Update),
            _ => READ,
        }
    }
}

/// # Safety
/// As for [`follow`].
#[inline(always)]
unsafe fn first_operand<'a>(access: &mut Access<'a>, instruction: &'a zend_op) -> Role {
    let frame = access.frame;
    // SAFETY: the caller's promise.
    let key = || unsafe { frame.second(instruction) };
    match instruction.opcode.into() {
        ZEND_FETCH_DIM_R
        | ZEND_FETCH_DIM_IS
        | ZEND_FETCH_DIM_W
        | ZEND_FETCH_DIM_RW
        | ZEND_FETCH_DIM_UNSET
        | ZEND_FETCH_DIM_FUNC_ARG => access.index(key(), is_for_writing(frame, instruction), Role::Fetches),
        ZEND_ISSET_ISEMPTY_DIM_OBJ => access.index(key(), false, READ),
        ZEND_ASSIGN_DIM => access.index(key(), true, Role::Assigns),
        ZEND_ASSIGN_DIM_OP => access.index(key(), true, Role::Combines),
        ZEND_UNSET_DIM => access.index(key(), false, Role::Does(Action::Unset)),
        ZEND_ASSIGN => Role::Does(Action::Assign(None)),
        ZEND_ASSIGN_OP => Role::Combines,
        ZEND_ASSIGN_REF => Role::Rebinds,
        ZEND_PRE_INC | ZEND_POST_INC => Role::Does(Action::Increase),
        ZEND_PRE_DEC | ZEND_POST_DEC => Role::Does(Action::Decrease),
        ZEND_UNSET_CV => Role::Does(Action::Unset),
        ZEND_MAKE_REF | ZEND_RETURN_BY_REF | ZEND_FE_RESET_RW | ZEND_FETCH_LIST_W => Role::References,
        ZEND_INIT_ARRAY | ZEND_ADD_ARRAY_ELEMENT if instruction.extended_value & ZEND_ARRAY_ELEMENT_REF != 0 => {
            Role::References
        }
        ZEND_YIELD if frame.code().fn_flags & ZEND_ACC_RETURN_REFERENCE != 0 => Role::References,
        ZEND_SEND_VAL | ZEND_SEND_VAL_EX | ZEND_SEND_VAR | ZEND_SEND_VAR_EX | ZEND_SEND_REF | ZEND_SEND_FUNC_ARG => {
            argument(access, instruction)
        }
        // SAFETY: the default follows, and only a constant is read.
        ZEND_COALESCE => unsafe {
            let default = &*std::ptr::from_ref(instruction).add(1);
            let is_constant = u32::from(default.opcode) == ZEND_QM_ASSIGN && u32::from(default.op1_type) == IS_CONST;
            if is_constant && matches!(frame.first(default).kind(), IS_LONG | IS_DOUBLE) {
                Role::Does(Action::ReadNumber)
            } else {
                READ
            }
        },
        _ => READ,
    }
}

/// # Safety
/// As for [`follow`].
#[inline]
unsafe fn second_operand<'a>(access: &mut Access<'a>, instruction: &'a zend_op) -> Role {
    match instruction.opcode.into() {
        ZEND_ASSIGN_REF => Role::References,
        ZEND_BIND_LEXICAL if instruction.extended_value & ZEND_BIND_REF != 0 => Role::References,
        ZEND_FE_FETCH_R => Role::Does(Action::Assign(None)),
        // SAFETY: the caller's promise.
        ZEND_ARRAY_KEY_EXISTS => access.index(unsafe { access.frame.first(instruction) }, false, READ),
        _ => READ,
    }
}

/// PHP's own functions use a reference at once. A user's are watched as they run.
fn argument<'a>(access: &mut Access<'a>, send: &zend_op) -> Role {
    let Some(call) = access.frame.pending_call() else { return READ };
    // SAFETY: a pending call has its function, and the arguments before this one.
    unsafe {
        let (function, number) = (&*call.func, (u32::from(send.op2_type) != IS_CONST).then_some(send.op2.num));
        let is_reference = match send.opcode.into() {
            ZEND_SEND_REF => true,
            ZEND_SEND_FUNC_ARG => is_sending_reference(access.frame),
            // An argument that is passed by name may be either.
            ZEND_SEND_VAR_EX => number.is_none_or(|number| fs_access_takes_reference(function, number)),
            _ => false,
        };
        let name = function.common.function_name;
        if u32::from(function.type_) != ZEND_INTERNAL_FUNCTION || name.is_null() || number.is_none() {
            return if is_reference { Role::References } else { READ };
        }
        match bytes(name) {
            b"array_key_exists" | b"key_exists" if number == Some(2) => {
                access.index(Content::at(std::ptr::from_ref(call).add(1).cast()), false, READ)
            }
            b"end" | b"array_last" | b"array_key_last" => Role::Does(Action::Peek),
            _ if !is_reference => READ,
            b"reset" | b"extract" => READ,
            b"array_push" | b"array_unshift" => Role::Does(Action::Push),
            b"array_pop" => Role::Does(Action::Pop),
            _ => Role::Does(Action::Update),
        }
    }
}
