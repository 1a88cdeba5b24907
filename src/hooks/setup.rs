//! Start-up: patching each client's libraries, and giving its calls their gates.
#![forbid(unsafe_code)]

use std::ffi::CStr;

use super::{
    client::{self, As, Client},
    gate::{Gated, Through},
    imports::{self, Hook, Library, Obstacle},
    protocol::Protocol,
    waits,
};
use crate::{
    sched::Step,
    zend::{
        Value,
        foreign::KnownClass,
        handlers,
        intercept::{Function, Interceptor, Table},
        request,
    },
};

/// Calls that `php --ri` lists under one name.
pub struct Family {
    pub name: &'static str,
    pub parks: bool,
    /// Why it does not.
    pub obstacle: Obstacle,
}

#[derive(Default)]
pub struct Installed {
    pub families: Vec<Family>,
    pub protocols: Vec<&'static dyn Protocol>,
    pub request_ends: Vec<fn()>,
    /// The libraries whose imports have been redirected, and whether that worked.
    patched: Vec<(Library, Result<(), Obstacle>)>,
}

pub type Installer = fn(&mut Table, &mut Installed);

pub fn install(table: &mut Table, clients: &[Installer]) -> Installed {
    let mut installed = Installed::default();
    clients.iter().for_each(|install| install(table, &mut installed));
    installed
}

pub fn installer<C: Client>(table: &mut Table, installed: &mut Installed) {
    if C::patch(&mut Libraries { table, installed, obstacle: None }) {
        C::gate(&mut Gates { table, installed });
        installed.request_ends.push(C::end_request);
    }
}

/// Redirects libraries' calls to libc. Each is patched once, with the hooks of whoever names it first.
pub struct Libraries<'a> {
    table: &'a Table,
    installed: &'a mut Installed,
    /// The latest, for the next family that is reported as blocking.
    obstacle: Option<Obstacle>,
}

impl Libraries<'_> {
    fn patch(&mut self, address: usize, hooks: fn() -> Vec<Hook>) -> bool {
        if let Some(&(_, outcome)) = self.installed.patched.iter().find(|(library, _)| library.contains(address)) {
            return self.note(outcome);
        }
        let Some((library, outcome)) = imports::patch(self.table, address, &hooks()) else { return false };
        self.installed.patched.push((library, outcome));
        self.note(outcome)
    }

    fn note(&mut self, outcome: Result<(), Obstacle>) -> bool {
        self.obstacle = outcome.err().or(self.obstacle);
        outcome.is_ok()
    }

    /// Passes on whether a condition holds. If not, `php --ri` gives `otherwise` as the reason for blocking.
    pub fn require(&mut self, condition: bool, otherwise: Obstacle) -> bool {
        self.note(if condition { Ok(()) } else { Err(otherwise) })
    }

    /// Patches the C library that defines `symbol`. Returns whether that worked.
    pub fn library(&mut self, symbol: &CStr, hooks: fn() -> Vec<Hook>) -> bool {
        imports::symbol(symbol).is_some_and(|address| self.patch(address.addr().get(), hooks))
    }

    /// Patches an extension, by its lower-case name. Says whether that worked, or `None` if it is not loaded.
    pub fn extension(&mut self, name: &str) -> Option<bool> {
        request::extension_address(name).map(|address| self.patch(address, waits::for_php))
    }

    /// The same, with hooks of the client's own. It fails without the first of them, as in a static build.
    pub fn extension_with(&mut self, name: &str, own: &[Hook]) -> Option<bool> {
        let (is_patched, address) = self.extension(name).zip(request::extension_address(name))?;
        let has_own = imports::patch(self.table, address, own).is_some_and(|(_, outcome)| self.note(outcome));
        Some(is_patched && has_own && own.first().is_none_or(Hook::is_installed))
    }

    /// Whether PHP itself could be patched, without which nothing parks.
    pub fn has_core(&mut self) -> bool {
        self.extension("standard") == Some(true)
    }

    /// Lists a family, unless it is not loaded, and returns whether it parks.
    pub fn report(&mut self, name: &'static str, is_patched: Option<bool>) -> bool {
        let parks = is_patched.map(|is_patched| is_patched && self.has_core());
        let obstacle = self.obstacle.unwrap_or("its library is linked statically, or is not one that we know");
        self.installed.families.extend(parks.map(|parks| Family { name, parks, obstacle }));
        parks == Some(true)
    }
}

/// Gives calls their gates. All names are in lower case, and those that this PHP lacks are skipped.
pub struct Gates<'a> {
    table: &'a mut Table,
    installed: &'a mut Installed,
}

impl Gates<'_> {
    /// Whether a family that was reported parks.
    pub fn parks(&self, family: &str) -> bool {
        self.installed.families.iter().any(|it| it.name == family && it.parks)
    }

    /// `names` has spaces between.
    pub fn named(&self, names: &str) -> Vec<Function> {
        names.split_whitespace().filter_map(|name| self.table.function(name)).collect()
    }

    pub fn all_functions(&self) -> Vec<Function> {
        self.table.functions()
    }

    pub fn functions_of(&self, extension: &str) -> Vec<Function> {
        self.all_functions().into_iter().filter(|function| function.extension() == extension).collect()
    }

    /// With the copies in built-in subclasses, and without the destructor.
    pub fn methods_of(&self, class: &str) -> Vec<Function> {
        self.table.methods(class).into_iter().filter(|method| method.name() != "__destruct").collect()
    }

    /// Sends a function through [`Client::call`].
    pub fn step<C: Client>(&mut self, function: Function, step: Step) {
        self.add(function, As::<C>::new(step));
    }

    /// The same for each function for whose name `step` gives one.
    pub fn steps<C: Client>(&mut self, functions: Vec<Function>, step: impl Fn(&str) -> Option<Step>) {
        for function in functions {
            step(&function.name()).inspect(|&step| self.step::<C>(function, step));
        }
    }

    /// Makes each step of `foreach` over the class a [`Step::Fetch`].
    pub fn iteration<C: Client>(&mut self, class: &'static KnownClass) {
        self.around_iteration(class, |_| true, client::iterate::<C>);
    }

    /// The same with a gate of the client's own, for the objects that it `applies` to when the loop begins.
    pub fn around_iteration(
        &mut self,
        class: &'static KnownClass,
        applies: fn(&Value) -> bool,
        around: handlers::AroundStep,
    ) {
        class.entry().inspect(|&class| handlers::around_iteration(self.table, class, applies, around));
    }

    /// For a call that needs a gate of its own.
    pub fn add(&mut self, function: Function, gated: impl Gated) {
        self.table.add(function, Through(gated));
    }

    pub fn add_named(&mut self, names: &str, gated: impl Gated + Copy) {
        self.named(names).into_iter().for_each(|function| self.add(function, gated));
    }

    /// Takes effect only if no client gives the function another gate.
    pub fn add_fallback(&mut self, function: Function, gated: impl Gated) {
        self.table.add_fallback(function, Through(gated));
    }

    /// For a call that must be seen also when there are no tasks.
    pub fn intercept(&mut self, function: Function, interceptor: impl Interceptor) {
        self.table.add(function, interceptor);
    }

    /// For a client that is written in PHP, over streams.
    pub fn protocol(&mut self, protocol: &'static dyn Protocol) {
        self.installed.protocols.push(protocol);
    }
}

/// `names` has spaces between.
pub fn is_listed(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}
