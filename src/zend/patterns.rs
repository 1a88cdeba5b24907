//! Sets of functions, given by name, and whether a call of one is under way.

use rustc_hash::FxHashMap;

use super::{
    Result,
    parking::Obstacle,
    stack::{self, Frame},
    sys::*,
    variables::find::{class_named, function_in, lineage},
};

/// In lower case: `function`, `class::method`, `class::*` or `namespace\*`.
///
/// A class stands for its subclasses too, and an interface or a trait for the classes that have it.
#[derive(PartialEq)]
pub struct Pattern(String);

impl Pattern {
    /// The inner error says what is wrong with it. What is not declared yet may be later, and is accepted.
    pub fn parse(name: &str) -> Result<std::result::Result<Self, &'static str>> {
        let name = name.trim_start_matches('\\');
        let is_word = |word: &str| {
            !word.is_empty() && word.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_' || !it.is_ascii())
        };
        let is_path = |path: &str| path.split('\\').all(is_word);
        let is_well_formed = match name.split_once("::") {
            Some((class, method)) => is_path(class) && (is_word(method) || method == "*"),
            None => is_path(name.strip_suffix("\\*").unwrap_or(name)),
        };
        if !is_well_formed {
            return Ok(Err("is not written as function, Class::method, Class::* or Namespace\\*"));
        }
        if let Some((class, method)) = name.split_once("::").filter(|&(_, method)| method != "*")
            && let Some(class) = class_named(class)?
            // SAFETY: the class is alive.
            && unsafe { function_in(&raw const (*class).function_table, method) }.is_none()
        {
            return Ok(Err("is not a method of that class"));
        }
        Ok(Ok(Self(name.to_ascii_lowercase())))
    }

    /// For a name of our own, in lower case.
    pub fn exactly(name: &str) -> Self {
        Self(name.into())
    }

    /// Whether it names one function or class, which does not exist.
    pub fn is_undeclared(&self) -> bool {
        match self.0.split_once("::") {
            Some((class, _)) => !super::source::has_class(class),
            // SAFETY: the request's table holds functions.
            None => !self.0.ends_with('*') && unsafe { function_in((*eg()).function_table, &self.0) }.is_none(),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `classes` are the names that the call's class goes by, that of the declaring class first.
    fn matches(&self, function: &str, classes: &[String]) -> bool {
        match (self.0.split_once("::"), self.0.strip_suffix('*')) {
            (Some((class, method)), _) => (method == "*" || method == function) && classes.iter().any(|it| it == class),
            (None, Some(namespace)) => classes.first().map_or(function, String::as_str).starts_with(namespace),
            (None, None) => classes.is_empty() && self.0 == function,
        }
    }
}

#[derive(Default)]
pub struct Patterns {
    all: Vec<Pattern>,
    /// By the addresses of a function's name, its class and the class that it was called on, which last for the request.
    verdicts: FxHashMap<[usize; 3], bool>,
}

impl Patterns {
    pub fn add(&mut self, pattern: Pattern) {
        if !self.all.contains(&pattern) {
            self.all.push(pattern);
            self.verdicts.clear();
        }
    }

    pub fn all(&self) -> &[Pattern] {
        &self.all
    }

    /// The innermost call under way that matches. It runs no PHP code.
    pub fn running(&mut self) -> Option<Obstacle> {
        if self.all.is_empty() {
            return None;
        }
        stack::inspect(|mut frames| frames.find(|&frame| self.has(frame)).map(|frame| Obstacle(frame.label().into())))
    }

    #[inline]
    fn has(&mut self, frame: Frame) -> bool {
        let name = frame.name();
        if name.is_null() {
            return false;
        }
        // SAFETY: the frame holds its function, which holds its name. Classes last for the request.
        unsafe {
            let scope = (*frame.function()).common.scope;
            let called = if scope.is_null() { scope } else { frame.called_class().unwrap_or(scope) };
            let judge = || {
                let (function, classes) = (text(name).to_ascii_lowercase(), names_of(scope, called));
                self.all.iter().any(|pattern| pattern.matches(&function, &classes))
            };
            if (*name).gc.u.type_info & IS_STR_INTERNED == 0 {
                return judge();
            }
            *self.verdicts.entry([name.addr(), scope.addr(), called.addr()]).or_insert_with(judge)
        }
    }
}

/// # Safety
/// Both must be null, or both linked classes.
unsafe fn names_of(scope: *mut zend_class_entry, called: *mut zend_class_entry) -> Vec<String> {
    if scope.is_null() {
        return Vec::new();
    }
    // SAFETY: a linked class has its interfaces.
    unsafe {
        let interfaces =
            (0..(*called).num_interfaces as usize).map(|at| *(*called).__bindgen_anon_3.interfaces.add(at));
        let classes = [scope].into_iter().chain(lineage(called)).chain(interfaces).map(|class| (*class).name);
        let mut names: Vec<_> = classes.map(|name| text(name).to_ascii_lowercase()).collect();
        add_traits(scope, &mut names);
        names
    }
}

/// Also those that its traits use.
///
/// # Safety
/// `class` must be linked.
unsafe fn add_traits(class: *const zend_class_entry, names: &mut Vec<String>) {
    // SAFETY: a linked class has the names of its traits, which are declared and linked.
    unsafe {
        for key in (0..(*class).num_traits as usize).map(|at| (*(*class).trait_names.add(at)).lc_name) {
            names.push(text(key));
            zend_hash_find((*eg()).class_table, key).as_ref().inspect(|found| add_traits(found.value.ce, names));
        }
    }
}
