//! Carries the frameworks' rules, which are the PHP in `php/rules`, and starts them.
//!
//! Every request compiles the listed classes with seams, which do nothing until a rule arms them. From its first spawn
//! on, the PHP engine of the rules is told of each framework that has one of its classes or functions loaded.
#![deny(unsafe_code)]

mod ffi;
mod files;
mod index;

use std::ffi::CStr;

use self::index::{Framework, Index};
use crate::{
    runtime::{Runtime, errors, spawn},
    zend::{Callable, Result, class::Registered, request, seams, source, startup::PerStartup},
};

pub const SETTING: &CStr = c"fiber_scheduler.rules";

/// Empty if the rules are turned off.
static INDEX: PerStartup<Index> = PerStartup::new();

crate::php_thread_local! {
    static HAS_SPAWNED: bool = false;
}

/// Call when the module starts, once its settings are known.
pub fn start() -> Registered {
    if request::bool_setting(SETTING) {
        let text = files::read("index.txt").unwrap_or_default();
        INDEX.get_or_init(|| Index::parse(&text));
        let identity = format!("{}\n{text}", env!("CARGO_PKG_VERSION"));
        seams::install(|key| INDEX.get().is_some_and(|index| index.has(key)), &identity);
        spawn::before_first_spawn(start_loaded_frameworks);
    }
    ffi::register()
}

/// Call after the runtime has put its lock around autoloading, which these classes have no need of.
pub fn install() {
    source::supply_classes("scheduler\\rules\\", files::declare_class);
}

/// Call when a request that used the scheduler is over.
pub fn free() {
    HAS_SPAWNED.set(false);
}

/// The row for `php --ri`.
pub fn describe() -> Option<(&'static str, String)> {
    let known: Vec<_> = frameworks().map(|framework| format!("{} {}", framework.name, framework.versions)).collect();
    Some(("Rules for frameworks", if known.is_empty() { "none".into() } else { known.join("; ") }))
}

fn frameworks() -> impl Iterator<Item = &'static Framework> {
    INDEX.get().into_iter().flat_map(|index| &index.frameworks)
}

fn start_loaded_frameworks(runtime: &Runtime) -> Result<()> {
    HAS_SPAWNED.set(true);
    let is_loaded = |key: &String| key.strip_suffix("()").map_or_else(|| source::has_class(key), source::has_function);
    frameworks().filter(|it| it.subjects.iter().any(is_loaded)).try_for_each(|it| notify(runtime, it, None))
}

fn on_declared(key: &str) -> Result<()> {
    let Some(runtime) = Runtime::existing().filter(|_| HAS_SPAWNED.get()) else { return Ok(()) };
    frameworks().filter(|it| it.subjects.contains(key)).try_for_each(|it| notify(runtime, it, Some(key)))
}

/// No other task runs meanwhile, so none meets a class whose rules are half applied.
fn notify(runtime: &Runtime, framework: &Framework, declared: Option<&str>) -> Result<()> {
    runtime.pinned(|| {
        let notice = Callable::new("Scheduler\\Rules\\Engine\\Engine::notice".into())?
            .map_err(|why| errors::misuse(&format!("Cannot apply the rules for {}: {why}", framework.name)))?;
        notice.call(&[framework.name.as_str().into(), declared.into()]).map(drop)
    })
}
