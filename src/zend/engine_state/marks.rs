//! PHP marks the arrays and objects that it is in the middle of encoding, dumping or comparing, to stop recursion.
//! A parked task's marks would make others see recursion where there is none, so they are lifted meanwhile.
//!
//! Only the C stack lists them. They are found again by following marks from the arguments of the call.

use rustc_hash::FxHashSet;

use crate::zend::{
    Value,
    class::Entry,
    stack::{Frame, Link, Operand, kind_of},
    sys::*,
};

/// The recursion marks in an object's guard, from PHP 8.3.
const GUARD_BITS: u32 = if cfg!(php83) { 0b111 << 5 } else { 0 };

/// Bits in a word that lives as long as `owner`.
struct Mark {
    owner: *mut zend_refcounted,
    word: *mut u32,
    bits: u32,
}

/// A search for marks. Every other stack lifted its own when it stopped, so all that it finds belong to this one.
#[derive(Default)]
struct Search {
    marks: Vec<Mark>,
    seen: FxHashSet<usize>,
    pending: Vec<*const zval>,
    /// The object whose method the call is waiting for.
    target: Option<*mut zend_object>,
    has_reached_target: bool,
    /// The trail led into what some other object's method had returned, which nothing else may refer to.
    has_lost_trail: bool,
    /// Whether it goes through values that have no mark.
    is_thorough: bool,
}

impl Search {
    /// # Safety
    /// `roots` must be valid.
    unsafe fn from(roots: impl IntoIterator<Item = *const zval>, target: Option<*mut zend_object>) -> Self {
        let mut search = Self { target, ..Self::default() };
        // SAFETY: the caller's promise.
        unsafe { search.run(roots) };
        search
    }

    fn is_complete(&self) -> bool {
        self.has_reached_target && !self.has_lost_trail
    }

    /// # Safety
    /// `roots` must be valid.
    unsafe fn run(&mut self, roots: impl IntoIterator<Item = *const zval>) {
        // SAFETY: all that a valid value refers to is valid, and no PHP code runs meanwhile.
        unsafe {
            roots.into_iter().for_each(|root| self.visit(root, true));
            while let Some(value) = self.pending.pop() {
                self.visit(value, self.is_thorough);
            }
        }
    }

    unsafe fn visit(&mut self, mut value: *const zval, is_wanted: bool) {
        // SAFETY: see `run`.
        unsafe {
            if kind_of(&*value) == IS_INDIRECT {
                value = (*value).value.zv;
            }
            if kind_of(&*value) == IS_REFERENCE {
                value = &raw const (*(*value).value.ref_).val;
            }
            match kind_of(&*value) {
                IS_ARRAY => self.visit_array((*value).value.arr, is_wanted),
                IS_OBJECT => self.visit_object((*value).value.obj, is_wanted),
                _ => (),
            }
        }
    }

    unsafe fn visit_array(&mut self, array: *mut HashTable, is_wanted: bool) {
        // SAFETY: see `run`.
        unsafe {
            let mark = flag_of(array.cast());
            if (*array).gc.u.type_info & GC_IMMUTABLE != 0
                || !(is_wanted || mark.is_some())
                || !self.seen.insert(array.addr())
            {
                return;
            }
            self.marks.extend(mark);
            self.queue(elements(array));
        }
    }

    unsafe fn visit_object(&mut self, object: *mut zend_object, is_wanted: bool) {
        let is_target = self.target == Some(object);
        self.has_reached_target |= is_target;
        // SAFETY: see `run`. An object has a slot for each declared property.
        unsafe {
            if !(is_wanted || is_marked(object)) || !self.seen.insert(object.addr()) {
                return;
            }
            let class = (*object).ce;
            self.has_lost_trail |= !is_target && presents_other_values(object);
            self.marks.extend([flag_of(object.cast()), guard_of(object)].into_iter().flatten());
            // The mark may be on its properties alone, or nowhere, but the object must outlive the call as well.
            if is_target || is_marked(object) {
                self.marks.push(Mark { owner: object.cast(), word: &raw mut (*object).gc.u.type_info, bits: 0 });
            }
            let first = (&raw const (*object).properties_table).cast::<zval>();
            self.queue((0..(*class).default_properties_count as usize).map(|index| first.add(index)));
            if !(*object).properties.is_null() {
                self.visit_array((*object).properties, true);
            }
        }
    }

    unsafe fn queue(&mut self, values: impl Iterator<Item = *const zval>) {
        // SAFETY: see `run`.
        self.pending.extend(values.filter(|&value| kind_of(unsafe { &*value }) >= IS_ARRAY));
    }

    /// Goes through all that the roots and any marked object refer to.
    unsafe fn widen(&mut self, roots: impl IntoIterator<Item = *const zval>) {
        *self = Self { target: self.target, is_thorough: true, ..Self::default() };
        // SAFETY: see `run`. The store's free slots have their lowest bit set.
        unsafe {
            let store = (*eg()).objects_store;
            for object in (1..store.top as usize).map(|number| *store.object_buckets.add(number)) {
                let is_whole = object.addr() & 1 == 0 && (*object).gc.u.type_info & IS_OBJ_FREE_CALLED == 0;
                if is_whole && (is_marked(object) || self.target == Some(object)) {
                    self.visit_object(object, true);
                }
            }
            self.run(roots);
        }
    }
}

/// # Safety
/// `array` must be alive, and must not change during the iteration.
unsafe fn elements(array: *mut HashTable) -> impl Iterator<Item = *const zval> {
    const PACKED: u32 = 4;
    // SAFETY: a table has `nNumUsed` elements, each of which begins with a zval.
    unsafe {
        let size = if (*array).u.flags & PACKED != 0 { size_of::<zval>() } else { size_of::<Bucket>() };
        let first = (*array).__bindgen_anon_1.arPacked.cast_const();
        (0..(*array).nNumUsed as usize).map(move |index| first.byte_add(index * size))
    }
}

/// # Safety
/// `owner` must be a live array or object.
unsafe fn flag_of(owner: *mut zend_refcounted) -> Option<Mark> {
    // SAFETY: the caller's promise.
    unsafe {
        let word = &raw mut (*owner).gc.u.type_info;
        (*word & GC_PROTECTED != 0).then_some(Mark { owner, word, bits: GC_PROTECTED })
    }
}

/// # Safety
/// `object` must be alive.
unsafe fn guard_of(object: *mut zend_object) -> Option<Mark> {
    // SAFETY: a guarded object has one slot after its properties.
    unsafe {
        let class = (*object).ce;
        if GUARD_BITS == 0 || (*class).ce_flags & ZEND_ACC_USE_GUARDS == 0 {
            return None;
        }
        let slot = (&raw mut (*object).properties_table).cast::<zval>().add((*class).default_properties_count as usize);
        let word = &raw mut (*slot).u2.next;
        Some(Mark { owner: object.cast(), word, bits: *word & GUARD_BITS }).filter(|mark| mark.bits != 0)
    }
}

/// # Safety
/// `object` must be alive.
unsafe fn is_marked(object: *mut zend_object) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        let properties = (*object).properties;
        flag_of(object.cast()).is_some()
            || guard_of(object).is_some()
            || !properties.is_null() && flag_of(properties.cast()).is_some()
    }
}

/// Whether what is encoded or dumped for the object may be something other than its properties.
///
/// # Safety
/// `object` must be alive.
unsafe fn presents_other_values(object: *mut zend_object) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        let class = (*object).ce;
        (*object).handlers != &raw const std_object_handlers
            || !(*class).__debugInfo.is_null()
            || !(*class).__serialize.is_null()
            || Entry::find("jsonserializable").is_some_and(|interface| interface.is_base_of(class))
    }
}

fn arguments(frame: Frame) -> impl Iterator<Item = *const zval> {
    frame.arguments().iter().map(std::ptr::from_ref)
}

/// Whether the marks of the caller, an internal function, lead all the way to the object whose method it has called.
pub fn can_find_all(link: Link) -> bool {
    // SAFETY: a frame holds its arguments.
    unsafe { Search::from(arguments(link.caller), link.callee.object()) }.is_complete()
}

/// Keeps a value that C code has only borrowed. If all others let go of it, it stays until the end of the request,
/// since nothing tells when that code has finished with it.
pub struct Held(*mut zend_refcounted);

impl Held {
    pub fn new(value: &Value) -> Option<Self> {
        // SAFETY: a counted value points to a live header.
        value.is_counted().then(|| unsafe { Self::of((*value.as_ptr()).value.counted) })
    }

    /// # Safety
    /// `value` must be alive and counted.
    unsafe fn of(value: *mut zend_refcounted) -> Self {
        // SAFETY: the caller's promise.
        unsafe { (*value).gc.refcount += 1 };
        Self(value)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // SAFETY: our reference keeps it.
        unsafe { (*self.0).gc.refcount = ((*self.0).gc.refcount - 1).max(1) };
    }
}

/// Marks that have been cleared, and the values that carry them.
#[derive(Default)]
pub struct Lifted {
    words: Vec<(*mut u32, u32)>,
    /// Arrays that may be replaced meanwhile, each with the PHP reference that had it.
    walked: Vec<(Held, *mut HashTable)>,
    held: Vec<Held>,
}

impl Lifted {
    fn lift(&mut self, search: Search) {
        for Mark { owner, word, bits } in search.marks {
            // SAFETY: the search has just found it, and no immutable value is marked.
            unsafe {
                *word &= !bits;
                self.held.push(Held::of(owner));
            }
            self.words.push((word, bits));
        }
    }

    /// For a function that encodes or dumps. `is_trail_broken` says that it does not mark all that it goes through.
    pub fn lift_all(&mut self, frame: Frame, callee: Option<Frame>, is_trail_broken: bool) {
        // SAFETY: a frame holds its arguments.
        unsafe {
            let mut search = Search::from(arguments(frame), callee.and_then(Frame::object));
            if is_trail_broken || !search.is_complete() {
                search.widen(arguments(frame));
            }
            self.lift(search);
        }
    }

    /// For `array_walk_recursive()`, which makes each level a reference. To hold the arrays themselves would have
    /// another walk copy them, and this one start again.
    pub fn lift_from_walk(&mut self, frame: Frame) {
        // SAFETY: a frame holds its arguments, and all that they refer to is valid.
        unsafe {
            let mut levels: Vec<_> = arguments(frame).take(1).collect();
            while let Some(level) = levels.pop() {
                let level = Value::borrowed(level);
                let array = match level.as_object() {
                    Some(object) => (*object).properties,
                    None if level.kind() == IS_ARRAY => (*level.as_ptr()).value.arr,
                    None => continue,
                };
                let direct = |element: *const zval| match kind_of(&*element) {
                    IS_INDIRECT => (*element).value.zv,
                    _ => element,
                };
                let all = (!array.is_null()).then(|| elements(array)).into_iter().flatten();
                for element in all.map(direct).filter(|&element| kind_of(&*element) == IS_REFERENCE) {
                    let (reference, value) = ((*element).value.counted, Value::borrowed(element));
                    if value.kind() == IS_ARRAY
                        && let Some(mark) = flag_of((*value.as_ptr()).value.counted)
                    {
                        *mark.word &= !mark.bits;
                        self.walked.push((Held::of(reference), mark.owner.cast()));
                        levels.push(element);
                    }
                }
            }
        }
    }

    /// For any other function. What it has by reference is held too, so that another task's change goes to a copy.
    pub fn lift_from_arguments(&mut self, frame: Frame, callee: Option<Frame>) {
        // SAFETY: a frame holds its arguments.
        unsafe {
            self.lift(Search::from(arguments(frame), callee.and_then(Frame::object)));
            let shared = frame.arguments().iter().filter(|argument| kind_of(argument) == IS_REFERENCE);
            self.held.extend(shared.filter_map(|argument| Held::new(Value::borrowed(argument))));
        }
    }

    /// For an instruction that compares, and has come upon a `__toString()` or a lazy object.
    pub fn lift_from_comparison(&mut self, frame: Frame, callee: Option<Frame>) {
        let compares = match frame.opcode() {
            Some(ZEND_IS_EQUAL | ZEND_IS_NOT_EQUAL | ZEND_IS_SMALLER | ZEND_IS_SMALLER_OR_EQUAL) => true,
            #[cfg(php84)]
            Some(ZEND_FRAMELESS_ICALL_2 | ZEND_FRAMELESS_ICALL_3) => true,
            opcode => matches!(opcode, Some(ZEND_SPACESHIP | ZEND_CASE)),
        };
        // Any other callback may come after an operand has been freed.
        if compares && callee.is_none_or(is_part_of_comparison) {
            let operands = frame.operands().into_iter().filter_map(|operand| match operand {
                Operand::Named(value) | Operand::Temporary(value) => Some(std::ptr::from_ref(value)),
                Operand::Absent => None,
            });
            // SAFETY: the comparison is not over, so its operands are valid.
            self.lift(unsafe { Search::from(operands, callee.and_then(Frame::object)) });
        }
    }

    /// A class constant is marked while its expression is evaluated, which can wait only in an autoloader.
    pub fn lift_from_constants(&mut self) {
        const VISITED: u32 = 0x80;
        // SAFETY: the tables hold classes and constants, which last for the request.
        unsafe {
            if !super::is_autoloading() {
                return;
            }
            for class in pointers::<zend_class_entry>((*eg()).class_table) {
                if (*class).ce_flags & ZEND_ACC_HAS_AST_CONSTANTS == 0 {
                    continue;
                }
                for constant in pointers::<zend_class_constant>(fs_class_constants(class)) {
                    let word = &raw mut (*constant).value.u2.constant_flags;
                    if *word & VISITED != 0 && kind_of(&(*constant).value) == IS_CONSTANT_AST {
                        *word &= !VISITED;
                        self.words.push((word, VISITED));
                    }
                }
            }
        }
    }

    pub fn restore(self) {
        for (reference, array) in self.walked {
            // SAFETY: the reference is held. PHP makes the same check before it clears the mark.
            unsafe {
                let value = &(*reference.0.cast::<zend_reference>()).val;
                if kind_of(value) == IS_ARRAY && value.value.arr == array {
                    (*array).gc.u.type_info |= GC_PROTECTED;
                }
            }
        }
        for (word, bits) in self.words {
            // SAFETY: what it is part of is held, or lasts for the request.
            unsafe { *word |= bits };
        }
    }
}

fn is_part_of_comparison(callee: Frame) -> bool {
    #[cfg(php84)]
    if super::lazy::initialized_by(callee).is_some() {
        return true;
    }
    // SAFETY: a frame holds its object.
    callee.object().is_some_and(|object| unsafe { (*(*object).ce).__tostring } == callee.function())
}
