//! A native scheduler for PHP Fibers. This file is the module's entry and the request's life cycle.
//!
//! `docs/architecture.md` explains the parts.

mod classes;
mod hooks;
mod native;
mod reactor;
mod rules;
mod runtime;
mod sched;
mod zend;

use ext_php_rs::{
    flags::IniEntryPermission,
    prelude::*,
    zend::{IniEntryDef, IniEntryDefs, ModuleEntry},
};

use crate::zend::{intercept, request, startup, unwind};

const SUCCESS: i32 = 0;
const FAILURE: i32 = -1;

static SETTINGS: IniEntryDefs<7> = IniEntryDefs::new([
    IniEntryDef::new(hooks::SETTING, c"1", IniEntryPermission::System),
    IniEntryDef::new(rules::SETTING, c"1", IniEntryPermission::System),
    IniEntryDef::new(hooks::CANCEL_SETTING, c"100", IniEntryPermission::All),
    IniEntryDef::new(runtime::STALL_SETTING, c"0", IniEntryPermission::All),
    IniEntryDef::new(runtime::races::SETTING, c"0", IniEntryPermission::System),
    IniEntryDef::new(runtime::races::IGNORE_SETTING, c"", IniEntryPermission::All),
    IniEntryDef::end(),
]);

#[php_module]
#[php(startup = start_module)]
pub fn module(module: ModuleBuilder) -> ModuleBuilder {
    zend::build::warn_if_foreign();
    module
        .shutdown_function(end_module)
        .request_shutdown_function(end_request)
        .post_deactivate_function(free_request)
        .info_function(print_info)
}

fn start_module(_: i32, module_number: i32) -> i32 {
    if let Some(name) = hooks::missing_import() {
        zend::error::log(&format!("cannot start: this PHP lacks {name}. Build the extension from source for it"));
        return FAILURE;
    }
    // SAFETY: nothing of an earlier start-up runs any more.
    unsafe { startup::begin() };
    if !intercept::start() {
        zend::error::log(
            "cannot start: it must be loaded from php.ini, and other extensions must leave it a function slot",
        );
        return FAILURE;
    }
    IniEntryDef::register(SETTINGS.as_slice(), module_number);
    if let Err(cause) = classes::register().and_then(|()| hooks::start()).and_then(|()| rules::start()) {
        zend::error::log(&format!("cannot declare its classes: {cause}"));
        return FAILURE;
    }
    request::watch_errors();
    runtime::races::start();
    zend::engine_state::start();
    zend::observers::find_lists();
    reactor::fork::install(runtime::in_forked_child);
    intercept::after_startup(|table| {
        hooks::install(table);
        runtime::builtins::install(table);
        rules::install();
        zend::parking::install();
        runtime::races::install(table);
        intercept::on_interrupt(runtime::report_stall);
    });
    SUCCESS
}

extern "C" fn end_module(_: i32, _: i32) -> i32 {
    unwind::contain_panic(|| {
        runtime::shut_down();
        startup::shut_down();
        hooks::restore_imports();
    });
    SUCCESS
}

extern "C" fn end_request(_: i32, _: i32) -> i32 {
    unwind::contain_panic(runtime::end_request);
    unwind::contain_panic(runtime::races::end_request);
    unwind::contain_panic(hooks::pool::end_request);
    SUCCESS
}

extern "C" fn free_request() -> i32 {
    unwind::contain_panic(|| {
        hooks::stay_loaded();
        if runtime::Runtime::existing().is_some() {
            hooks::free();
            rules::free();
        }
        hooks::pool::free();
        runtime::free();
        runtime::races::free();
        request::forget_errors();
        zend::engine_state::free();
    });
    SUCCESS
}

extern "C" fn print_info(module: *mut ModuleEntry) {
    let about = [("fiber_scheduler support", "enabled".into()), ("Version", env!("CARGO_PKG_VERSION").into())];
    let rows: Vec<_> = about.into_iter().chain(hooks::describe()).chain(rules::describe()).collect();
    // SAFETY: PHP passes our module.
    unsafe { request::print_info(module, &rows) };
}
