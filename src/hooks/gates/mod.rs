//! Which PHP functions have a gate, and what each must hold. One file for each family of calls.
#![forbid(unsafe_code)]

mod curl;
mod database;
mod mysqli;
mod openers;
mod pdo;
mod pgsql;
mod predis;
mod redis;
mod resp;
mod select;
mod streams;

use std::ffi::CStr;

use super::{
    gate::{Gated, Through},
    imports::{Hook, Library},
    waits,
};
use crate::zend::{
    class::Entry,
    clients::{Mysqli, symbol},
    intercept::Function,
    request,
};

/// The libraries whose imports have been redirected, and whether that worked.
#[derive(Default)]
struct Patched(Vec<(Library, bool)>);

impl Patched {
    fn patch(&mut self, address: usize, hooks: fn() -> Vec<Hook>) -> bool {
        if let Some((_, has_worked)) = self.0.iter().find(|(library, _)| library.contains(address)) {
            return *has_worked;
        }
        let Some(library) = Library::containing(address) else { return false };
        let has_worked = library.patch(&hooks());
        self.0.push((library, has_worked));
        has_worked
    }

    fn library(&mut self, name: &CStr, hooks: fn() -> Vec<Hook>) -> bool {
        symbol(name).is_some_and(|address| self.patch(address.addr().get(), hooks))
    }

    /// `None` if the extension is not loaded.
    fn extension(&mut self, name: &str) -> Option<bool> {
        request::extension_address(name).map(|address| self.patch(address, waits::for_php))
    }
}

/// Gives each family that is loaded, and whether it parks. One whose library cannot be patched gets no gates.
pub fn install() -> Vec<(&'static str, bool)> {
    let mut patched = Patched::default();
    let has_core = patched.extension("standard") == Some(true);
    let mut families: Vec<_> = ["sleep", "streams", "names", "processes"].map(|name| (name, has_core)).into();
    let mut add = |name, parks: Option<bool>, install: fn()| {
        families.extend(parks.map(|parks| (name, has_core && parks)));
        if has_core && parks == Some(true) {
            install();
        }
    };
    let has_libpq = patched.library(c"PQexec", waits::for_libpq);
    let has_mysqlnd = patched.extension("mysqlnd") == Some(true);
    let has_libcurl = patched.library(c"curl_easy_perform", waits::for_libcurl);
    let has_libcrypto = patched.library(c"BIO_s_socket", waits::for_libcrypto);
    add("tls", patched.extension("openssl").map(|parks| parks && has_libcrypto), || ());
    add("sockets", patched.extension("sockets"), streams::install_sockets);
    add("pcntl", patched.extension("pcntl"), || ());
    add("curl", patched.extension("curl").map(|_| has_libcurl), curl::install);
    add("redis", patched.extension("redis"), redis::install);
    add("mysqli", patched.extension("mysqli").map(|_| has_mysqlnd && Mysqli::is_known()), mysqli::install);
    add("pgsql", patched.extension("pgsql").map(|parks| parks && has_libpq), pgsql::install);
    add("pdo_mysql", patched.extension("pdo_mysql").map(|_| has_mysqlnd), pdo::install);
    add("pdo_pgsql", patched.extension("pdo_pgsql").map(|_| has_libpq), pdo::install);
    if has_core {
        select::install();
        openers::install();
        streams::install();
    }
    families
}

pub fn free() {
    curl::free();
    database::free();
    predis::free();
    redis::free();
}

/// `names` is a list of functions, with spaces between. Those that this PHP lacks are skipped.
fn gate_functions<G: Gated + Copy>(names: &str, gated: G) {
    names.split_whitespace().filter_map(Function::find).for_each(|function| function.intercept(Through(gated)));
}

fn methods_of(class: &str) -> Vec<Function> {
    let methods = Entry::find(class).map(Function::methods).unwrap_or_default();
    methods.into_iter().filter(|method| method.name() != "__destruct").collect()
}

fn functions_of(extension: &str) -> impl Iterator<Item = Function> {
    Function::all().into_iter().filter(move |function| function.extension() == extension)
}

fn is_listed(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}
