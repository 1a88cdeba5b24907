//! The handlers, which find the variables that an instruction names.

use std::ptr;

use smallvec::SmallVec;

use super::{
    Access, Action, Content, Frame, Observer, Variable, aliases, bypass,
    usage::{self, Outcome, Role},
    variable::{Kind, Local},
};
use crate::zend::{
    frames,
    intercept::Table,
    startup::{self, PerStartup},
    sys::*,
    unwind,
};

type Handler = unsafe extern "C" fn(*mut zend_execute_data) -> i32;
type Loader = unsafe extern "C" fn(*mut zend_string, *mut zend_string) -> *mut zend_class_entry;

/// The handlers of other extensions, which ours go on to.
static NEXT: PerStartup<[Option<Handler>; 256]> = PerStartup::new();
/// The addresses of the handlers once ours were in place. An extension may yet put its own in front.
static INSTALLED: PerStartup<[usize; 256]> = PerStartup::new();
static NEXT_LOADER: PerStartup<Loader> = PerStartup::new();

/// The kinds of instruction. All but the last may also have named variables as operands.
const PLAIN: u8 = 0;
const WITH_DATA: u8 = 1;
const PROPERTY: u8 = 2;
const STATIC_PROPERTY: u8 = 3;
const BY_NAME: u8 = 4;
const LEAVE: u8 = 5;
const SPECIAL: u8 = 6;

/// Call when the module starts, if [`install`] is to follow.
pub fn prepare() {
    // SAFETY: changes settings before any request.
    unsafe { fs_access_prepare() };
}

/// Puts our handlers in front of those of other extensions. No code has been compiled yet.
pub fn install<O: Observer>(_startup: &Table) {
    // SAFETY: reads the engine's table.
    let next = NEXT.get_or_init(|| std::array::from_fn(|opcode| unsafe { zend_get_user_opcode_handler(opcode as u8) }));
    for opcode in 0..=u8::MAX {
        let handler = if next[usize::from(opcode)].is_some() { choose::<O, true> } else { choose::<O, false> };
        // SAFETY: during start-up nothing else reads the table.
        handler(opcode.into()).inspect(|&handler| _ = unsafe { zend_set_user_opcode_handler(opcode, Some(handler)) });
    }
    // SAFETY: as above.
    unsafe {
        INSTALLED.get_or_init(|| {
            std::array::from_fn(|opcode| zend_get_user_opcode_handler(opcode as u8).map_or(0, |it| it as usize))
        });
        startup::undo_at_shutdown(uninstall);
        if zend_autoload.is_some_and(|next| NEXT_LOADER.set(next).is_ok()) {
            zend_autoload = Some(autoload::<O>);
        }
    }
}

fn uninstall() {
    let Some((installed, next)) = INSTALLED.get().zip(NEXT.get()) else { return };
    for (opcode, (&ours, &next)) in (0..=u8::MAX).zip(installed.iter().zip(next)) {
        // SAFETY: no code runs any more.
        unsafe {
            if zend_get_user_opcode_handler(opcode).is_some_and(|handler| handler as usize == ours) {
                zend_set_user_opcode_handler(opcode, next);
            }
        }
    }
}

/// An instruction that has to load a class is looked at again, once it can be told which static property it names.
unsafe extern "C" fn autoload<O: Observer>(name: *mut zend_string, key: *mut zend_string) -> *mut zend_class_entry {
    // SAFETY: the loader that ours replaced, with its own arguments. Such an instruction finds its class first of all,
    // and so still has its operands.
    unsafe {
        let class = NEXT_LOADER.get().map_or(ptr::null_mut(), |next| next(name, key));
        let running = (*eg()).current_execute_data;
        if !class.is_null() && frames::is_user_frame(running) {
            let (frame, instruction) = (Frame(&*running), &*(*running).opline);
            if names_static_property(instruction.opcode.into())
                && u32::from(instruction.op2_type) == IS_CONST
                && frame.second(instruction).string() == Some(name)
            {
                unwind::contain_panic(|| look::<O, STATIC_PROPERTY>(frame, instruction, true));
            }
        }
        class
    }
}

#[rustfmt::skip]
fn names_static_property(opcode: u32) -> bool {
    matches!(
        opcode,
        ZEND_FETCH_STATIC_PROP_R | ZEND_FETCH_STATIC_PROP_W | ZEND_FETCH_STATIC_PROP_RW | ZEND_FETCH_STATIC_PROP_IS
        | ZEND_FETCH_STATIC_PROP_FUNC_ARG | ZEND_FETCH_STATIC_PROP_UNSET | ZEND_ASSIGN_STATIC_PROP
        | ZEND_ASSIGN_STATIC_PROP_OP | ZEND_ASSIGN_STATIC_PROP_REF | ZEND_PRE_INC_STATIC_PROP | ZEND_PRE_DEC_STATIC_PROP
        | ZEND_POST_INC_STATIC_PROP | ZEND_POST_DEC_STATIC_PROP | ZEND_ISSET_ISEMPTY_STATIC_PROP
    )
}

/// Whether its first two operands are all that it can share with other tasks.
#[rustfmt::skip]
fn is_plain(opcode: u32) -> bool {
    #[cfg(php84)]
    if matches!(opcode, ZEND_FRAMELESS_ICALL_1 | ZEND_FRAMELESS_ICALL_2) {
        return true;
    }
    matches!(
        opcode,
        ZEND_ADD..=ZEND_ASSIGN | ZEND_ASSIGN_OP | ZEND_ASSIGN_REF | ZEND_QM_ASSIGN | ZEND_SPACESHIP | ZEND_FAST_CONCAT
        | ZEND_PRE_INC | ZEND_PRE_DEC | ZEND_POST_INC | ZEND_POST_DEC | ZEND_ROPE_INIT | ZEND_ROPE_ADD | ZEND_ROPE_END
        | ZEND_JMPZ | ZEND_JMPNZ | ZEND_JMPZ_EX | ZEND_JMPNZ_EX | ZEND_JMP_SET | ZEND_JMP_NULL | ZEND_COALESCE
        | ZEND_CASE | ZEND_CASE_STRICT | ZEND_SWITCH_LONG | ZEND_SWITCH_STRING | ZEND_MATCH | ZEND_CAST | ZEND_BOOL
        | ZEND_FETCH_DIM_R | ZEND_FETCH_DIM_W | ZEND_FETCH_DIM_RW | ZEND_FETCH_DIM_IS | ZEND_FETCH_DIM_FUNC_ARG
        | ZEND_FETCH_DIM_UNSET | ZEND_FETCH_LIST_R | ZEND_FETCH_LIST_W | ZEND_ISSET_ISEMPTY_DIM_OBJ | ZEND_UNSET_DIM
        | ZEND_ISSET_ISEMPTY_CV | ZEND_UNSET_CV | ZEND_INIT_ARRAY | ZEND_ADD_ARRAY_ELEMENT | ZEND_ADD_ARRAY_UNPACK
        | ZEND_SEND_VAR | ZEND_SEND_VAR_EX | ZEND_SEND_REF | ZEND_SEND_UNPACK | ZEND_SEND_ARRAY | ZEND_SEND_USER
        | ZEND_INIT_METHOD_CALL | ZEND_INIT_DYNAMIC_CALL | ZEND_INIT_USER_CALL | ZEND_FETCH_CLASS | ZEND_CLONE
        | ZEND_FE_RESET_R | ZEND_FE_RESET_RW | ZEND_FE_FETCH_R | ZEND_MAKE_REF | ZEND_BIND_LEXICAL
        | ZEND_ECHO | ZEND_THROW | ZEND_INSTANCEOF | ZEND_TYPE_CHECK | ZEND_STRLEN | ZEND_COUNT | ZEND_IN_ARRAY
        | ZEND_ARRAY_KEY_EXISTS | ZEND_GET_CLASS | ZEND_GET_TYPE | ZEND_FETCH_CLASS_NAME | ZEND_INCLUDE_OR_EVAL
    )
}

#[rustfmt::skip]
fn choose<O: Observer, const IS_CHAINED: bool>(opcode: u32) -> Option<Handler> {
    Some(match opcode {
        _ if is_plain(opcode) => handle::<O, PLAIN, IS_CHAINED>,
        #[cfg(php84)]
        ZEND_FRAMELESS_ICALL_3 => handle::<O, WITH_DATA, IS_CHAINED>,
        ZEND_ASSIGN_DIM | ZEND_ASSIGN_DIM_OP => handle::<O, WITH_DATA, IS_CHAINED>,
        ZEND_FETCH_OBJ_R | ZEND_FETCH_OBJ_W | ZEND_FETCH_OBJ_RW | ZEND_FETCH_OBJ_IS | ZEND_FETCH_OBJ_FUNC_ARG
        | ZEND_FETCH_OBJ_UNSET | ZEND_ASSIGN_OBJ | ZEND_ASSIGN_OBJ_OP | ZEND_ASSIGN_OBJ_REF | ZEND_PRE_INC_OBJ
        | ZEND_PRE_DEC_OBJ | ZEND_POST_INC_OBJ | ZEND_POST_DEC_OBJ | ZEND_ISSET_ISEMPTY_PROP_OBJ | ZEND_UNSET_OBJ
            => handle::<O, PROPERTY, IS_CHAINED>,
        _ if names_static_property(opcode) => handle::<O, STATIC_PROPERTY, IS_CHAINED>,
        ZEND_FETCH_R | ZEND_FETCH_W | ZEND_FETCH_RW | ZEND_FETCH_IS | ZEND_FETCH_FUNC_ARG | ZEND_FETCH_UNSET
        | ZEND_ISSET_ISEMPTY_VAR | ZEND_UNSET_VAR => handle::<O, BY_NAME, IS_CHAINED>,
        ZEND_RETURN | ZEND_RETURN_BY_REF | ZEND_GENERATOR_CREATE | ZEND_GENERATOR_RETURN | ZEND_YIELD | ZEND_YIELD_FROM
            => handle::<O, LEAVE, IS_CHAINED>,
        ZEND_BIND_GLOBAL | ZEND_BIND_STATIC | ZEND_FE_FETCH_RW | ZEND_CATCH => handle::<O, SPECIAL, IS_CHAINED>,
        #[cfg(php83)]
        ZEND_BIND_INIT_STATIC_OR_JMP => handle::<O, SPECIAL, IS_CHAINED>,
        _ => return None,
    })
}

/// What an instruction does to the property or the global that it names, and whether the next one carries a value.
#[inline(always)]
fn role_of(opcode: u32) -> (Role, bool) {
    let action = match opcode {
        ZEND_ASSIGN_OBJ | ZEND_ASSIGN_STATIC_PROP => return (Role::Assigns, true),
        ZEND_ASSIGN_OBJ_OP | ZEND_ASSIGN_STATIC_PROP_OP => return (Role::Combines, true),
        ZEND_ASSIGN_OBJ_REF | ZEND_ASSIGN_STATIC_PROP_REF => return (Role::Rebinds, true),
        ZEND_PRE_INC_OBJ | ZEND_POST_INC_OBJ | ZEND_PRE_INC_STATIC_PROP | ZEND_POST_INC_STATIC_PROP => Action::Increase,
        ZEND_PRE_DEC_OBJ | ZEND_POST_DEC_OBJ | ZEND_PRE_DEC_STATIC_PROP | ZEND_POST_DEC_STATIC_PROP => Action::Decrease,
        ZEND_ISSET_ISEMPTY_PROP_OBJ | ZEND_ISSET_ISEMPTY_STATIC_PROP | ZEND_ISSET_ISEMPTY_VAR => Action::Read,
        ZEND_UNSET_OBJ | ZEND_UNSET_VAR => Action::Unset,
        _ => return (Role::Fetches, false),
    };
    (Role::Does(action), false)
}

/// Most instructions touch only plain locals, and for them this makes no call.
unsafe extern "C" fn handle<O: Observer, const KIND: u8, const IS_CHAINED: bool>(
    running: *mut zend_execute_data,
) -> i32 {
    // SAFETY: the VM passes the running frame, with its instruction saved.
    unsafe {
        let (frame, instruction) = (Frame(&*running), &*(*running).opline);
        let has_plain_operands = !frame.is_global()
            && !holds_reference(frame, instruction.op1_type, instruction.op1)
            && !holds_reference(frame, instruction.op2_type, instruction.op2);
        if KIND == PLAIN && !IS_CHAINED && has_plain_operands {
            return if bypass::is_due() { bypass(running) } else { ZEND_USER_OPCODE_DISPATCH as i32 };
        }
        handle_fully::<O, KIND, IS_CHAINED>(running, has_plain_operands)
    }
}

#[cold]
#[inline(never)]
unsafe extern "C" fn bypass(running: *mut zend_execute_data) -> i32 {
    // SAFETY: as in `handle`. The engine's table is only read.
    unsafe {
        let is_only_ours = |opcode: u8| {
            let is_alone = NEXT.get().is_some_and(|next| next[usize::from(opcode)].is_none());
            let is_unreplaced = zend_get_user_opcode_handler(opcode).map(|it| it as usize)
                == INSTALLED.get().map(|all| all[usize::from(opcode)]);
            is_plain(opcode.into()) && is_alone && is_unreplaced
        };
        unwind::contain_panic(|| bypass::rewrite(Frame(&*running), is_only_ours));
    }
    ZEND_USER_OPCODE_DISPATCH as i32
}

#[inline(never)]
unsafe extern "C" fn handle_fully<O: Observer, const KIND: u8, const IS_CHAINED: bool>(
    running: *mut zend_execute_data,
    has_plain_operands: bool,
) -> i32 {
    // SAFETY: as in `handle`. The kind says what the instruction's operands are.
    unsafe {
        let opcode = (*(*running).opline).opcode;
        unwind::contain_panic(|| look::<O, KIND>(Frame(&*running), &*(*running).opline, has_plain_operands));
        let next = IS_CHAINED.then(|| NEXT.get()?[usize::from(opcode)]).flatten();
        next.map_or(ZEND_USER_OPCODE_DISPATCH as i32, |next| next(running))
    }
}

/// # Safety
/// The operand must be of the frame's code.
#[inline(always)]
unsafe fn holds_reference(frame: Frame, kind: u8, node: znode_op) -> bool {
    // SAFETY: a named variable is always valid.
    u32::from(kind) == IS_CV
        && unsafe { aliases::reference_in(frame.as_ptr().byte_add(node.var as usize).cast()) }.is_some()
}

/// # Safety
/// Here and below, `instruction` must be about to run in `frame`, and be of the kind that is asked for.
#[inline(always)]
unsafe fn look<'a, O: Observer, const KIND: u8>(frame: Frame<'a>, instruction: &'a zend_op, has_plain_operands: bool) {
    let opcode = u32::from(instruction.opcode);
    // SAFETY: the caller's promise.
    unsafe {
        if KIND == SPECIAL {
            return match opcode {
                ZEND_CATCH => O::catch(frame),
                ZEND_FE_FETCH_RW => bind_element(frame, instruction),
                _ => bind::<O>(frame, instruction),
            };
        }
        let (role, has_data) = if matches!(KIND, PROPERTY | STATIC_PROPERTY | BY_NAME) {
            role_of(opcode)
        } else {
            (Role::First, KIND == WITH_DATA)
        };
        if has_data {
            let data = &*ptr::from_ref(instruction).add(1);
            if frame.is_global() || holds_reference(frame, data.op1_type, data.op1) {
                let role = if matches!(role, Role::Rebinds) { Role::References } else { Role::Does(Action::Read) };
                operand::<O>(frame, instruction, data.op1_type, data.op1, role);
            }
        }
        if !has_plain_operands {
            operand::<O>(frame, instruction, instruction.op2_type, instruction.op2, Role::Second);
            operand::<O>(frame, instruction, instruction.op1_type, instruction.op1, Role::First);
        }
        if KIND == LEAVE {
            return O::leave(frame);
        }
        let may_reference = || matches!(role, Role::Fetches | Role::Rebinds) && !is_read_only(opcode);
        let variable = match KIND {
            PLAIN | WITH_DATA => None,
            _ if !O::is_watching() && !may_reference() => None,
            PROPERTY => property(frame, instruction),
            STATIC_PROPERTY => static_property(frame, instruction),
            _ => global(frame, instruction),
        };
        if let Some(variable) = variable.map(Variable) {
            visit::<O>(frame, instruction, role, variable.slot(), Some(variable));
        }
    }
}

fn is_read_only(opcode: u32) -> bool {
    matches!(opcode, ZEND_FETCH_OBJ_R | ZEND_FETCH_OBJ_IS | ZEND_FETCH_STATIC_PROP_R | ZEND_FETCH_STATIC_PROP_IS)
}

/// A named variable, which may be a global or a reference to something shared.
#[inline]
unsafe fn operand<'a, O: Observer>(frame: Frame<'a>, instruction: &'a zend_op, kind: u8, node: znode_op, role: Role) {
    let opcode = u32::from(instruction.opcode);
    if u32::from(kind) != IS_CV
        || !O::is_watching() && matches!(opcode, ZEND_ADD..=ZEND_ASSIGN | ZEND_PRE_INC | ZEND_ASSIGN_OP)
    {
        return;
    }
    // SAFETY: the caller's promise.
    unsafe {
        let slot = frame.slot(instruction, kind, node);
        if frame.is_global() {
            visit::<O>(frame, instruction, role, slot, Some(Variable(Kind::Global(frame.name_of(node)))));
        } else if holds_reference(frame, kind, node) {
            visit::<O>(frame, instruction, role, slot, None);
        }
    }
}

#[inline(always)]
unsafe fn property<'a>(frame: Frame<'a>, instruction: &zend_op) -> Option<Kind<'a>> {
    // SAFETY: the caller's promise.
    unsafe {
        let object = if u32::from(instruction.op1_type) == IS_UNUSED {
            frame.this()
        } else {
            frame.first(instruction).object()
        }?;
        let name = frame.second(instruction).string()?;
        match fs_access_property(frame.as_ptr(), ptr::from_ref(object).cast_mut(), name) {
            FS_NO_PROPERTY => None,
            FS_DYNAMIC_PROPERTY => Some(Kind::Dynamic(object, bytes(name))),
            offset => Some(Kind::Declared(object, offset)),
        }
    }
}

#[inline(always)]
unsafe fn static_property<'a>(frame: Frame<'a>, instruction: &zend_op) -> Option<Kind<'a>> {
    // SAFETY: the caller's promise. The table holds the descriptions of properties.
    unsafe {
        let (class, name) = (fs_access_class(frame.as_ptr()).as_ref()?, frame.first(instruction).string()?);
        let info =
            &*zend_hash_find(&raw const class.properties_info, name).as_ref()?.value.ptr.cast::<zend_property_info>();
        (info.flags & ZEND_ACC_STATIC != 0).then_some(Kind::Static(info))
    }
}

/// `$GLOBALS['name']`, or `$$name` at the top level.
unsafe fn global<'a>(frame: Frame<'a>, instruction: &zend_op) -> Option<Kind<'a>> {
    let is_global = instruction.extended_value & (ZEND_FETCH_GLOBAL | ZEND_FETCH_GLOBAL_LOCK) != 0 || frame.is_global();
    // SAFETY: the caller's promise.
    unsafe { frame.first(instruction).string().filter(|_| is_global).map(|name| Kind::Global(bytes(name))) }
}

/// `global` and `static`, which make a local a reference to the variable.
unsafe fn bind<'a, O: Observer>(frame: Frame<'a>, instruction: &'a zend_op) {
    // SAFETY: the caller's promise.
    unsafe {
        let variable = if u32::from(instruction.opcode) == ZEND_BIND_GLOBAL {
            frame.second(instruction).string().map(|name| Kind::Global(bytes(name)))
        } else {
            static_variable(frame, instruction)
        };
        if let Some(variable) = variable.map(Variable) {
            visit::<O>(frame, instruction, Role::References, variable.slot(), Some(variable));
        }
    }
}

/// `foreach` by reference, which makes a local a reference to each element in turn.
unsafe fn bind_element(frame: Frame, instruction: &zend_op) {
    // SAFETY: the caller's promise. The shim gives a key that the array holds.
    unsafe {
        let (iterated, mut key) = (frame.slot(instruction, instruction.op1_type, instruction.op1), std::mem::zeroed());
        let Some(array) = aliases::reference_in(iterated).and_then(aliases::find) else { return };
        fs_access_next_key(iterated.cast_mut(), &raw mut key);
        if let Some((variable, key)) = array.variable().zip(Content::at(&raw const key).as_key()) {
            aliases::expect(variable, array.keys().chain([key]));
        }
    }
}

unsafe fn static_variable<'a>(frame: Frame<'a>, instruction: &zend_op) -> Option<Kind<'a>> {
    let (code, function) = (frame.code(), frame.0.func);
    let is_captured = instruction.extended_value & (ZEND_BIND_IMPLICIT | ZEND_BIND_EXPLICIT) != 0;
    // Those of a file's top level go with its code.
    if is_captured || code.function_name.is_null() {
        return None;
    }
    // SAFETY: the caller's promise. `Closure::call()` runs a copy that is no object, and is left out.
    unsafe {
        let closure = if code.fn_flags & (ZEND_ACC_CLOSURE | ZEND_ACC_FAKE_CLOSURE) == ZEND_ACC_CLOSURE {
            let closure = fs_access_closure(function);
            Some(fs_access_object((*closure).handle).as_ref().filter(|&object| ptr::eq(object, closure))?)
        } else {
            None
        };
        let (table, index) =
            (fs_access_static_variables(function), instruction.extended_value / size_of::<Bucket>() as u32);
        Some(Kind::Local(closure, Local { table, index, scope: code.scope, function: code.function_name }))
    }
}

/// Reports an access to `slot`, which is `named` or a local. A reference is known by where it was first taken.
#[inline(never)]
unsafe fn visit<'a, O: Observer>(
    frame: Frame<'a>,
    instruction: &'a zend_op,
    role: Role,
    slot: *const zval,
    named: Option<Variable<'a>>,
) {
    // These leave the reference, and what else holds it, as they are.
    let is_detaching = matches!(
        (role, instruction.opcode.into()),
        (Role::Rebinds | Role::Does(Action::Unset), _) | (Role::First, ZEND_ASSIGN_REF | ZEND_UNSET_CV)
    );
    // SAFETY: the caller's promise.
    unsafe {
        let alias = aliases::reference_in(slot).filter(|_| !is_detaching).and_then(aliases::find);
        let Some(variable) = alias.as_ref().map_or(named, |alias| alias.variable()) else { return };
        let content = Content::at(if alias.is_some() { variable.slot() } else { slot });
        let mut access = Access { variable, content, path: SmallVec::new(), action: Action::Read, frame };
        alias.iter().flat_map(|alias| alias.keys()).for_each(|key| access.descend(key));
        let known_depth = alias.is_some().then_some(access.path.len());
        let outcome = usage::follow(&mut access, instruction, role);
        if outcome != Outcome::Accessed && known_depth != Some(access.path.len()) {
            aliases::expect(variable, access.path.iter().map(|&(key, _)| key));
        }
        if outcome != Outcome::Referenced && O::is_watching() {
            // The observer may bail out, past the alias's destructor. That leaks only the note.
            O::access(&access);
        }
    }
}
