//! What each call of PDO and mysqli means to a pool. A call with no role stays with the object that it was made on.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{Api, calls::Routed};
use crate::{
    hooks::setup::{Installed, is_listed},
    zend::intercept::{ExtraMethod, Table},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Connect,
    Close,
    /// Sends its first string.
    Run,
    /// Makes a statement, which is best executed where it was made.
    Prepare,
    /// A request that leaves the session alone.
    Request,
    /// The same, but it may insert rows.
    Load,
    Begin,
    RollBack,
    Autocommit,
    /// Any connection can answer, with no request.
    Ask,
    /// About the caller's last call.
    Follow,
    InsertId,
    /// About what only the connection of code outside tasks can have, unless the task has one of its own.
    Home,
    /// Gives that connection something that siblings cannot be given.
    Pin,
    Attribute,
    SelectDatabase,
    SetCharset,
    ChangeSession,
    /// The rest are calls of a statement.
    Bind,
    Execute,
    PrepareAgain,
}

const OUTCOMES: &str =
    "affected_rows errno error error_list field_count info insert_id sqlstate thread_id warning_count";

pub fn is_outcome_property(name: &[u8]) -> bool {
    OUTCOMES.as_bytes().split(|&byte| byte == b' ').any(|listed| listed == name)
}

fn of_pdo(name: &str) -> Option<Role> {
    Some(match name.strip_prefix("pgsql").unwrap_or(name) {
        "getavailabledrivers" => return None,
        "__construct" | "connect" => Role::Connect,
        "query" | "exec" => Role::Run,
        "prepare" => Role::Prepare,
        "begintransaction" => Role::Begin,
        "rollback" => Role::RollBack,
        "quote" | "getattribute" | "intransaction" | "escapeidentifier" => Role::Ask,
        "errorcode" | "errorinfo" | "getwarningcount" | "getpid" => Role::Follow,
        "lastinsertid" => Role::InsertId,
        "setattribute" => Role::Attribute,
        "copyfromarray" | "copyfromfile" => Role::Load,
        "getnotify" => Role::Home,
        "setnoticecallback" => Role::Pin,
        _ => Role::Request,
    })
}

fn of_mysqli(name: &str) -> Option<Role> {
    const FOLLOWERS: &str = "store_result use_result next_result more_results reap_async_query get_warnings";
    const QUESTIONS: &str = "real_escape_string escape_string character_set_name get_charset get_server_info \
        get_server_version get_host_info get_proto_info";
    Some(match name {
        "__construct" | "connect" | "real_connect" => Role::Connect,
        "close" => Role::Close,
        "query" | "real_query" | "multi_query" | "execute_query" => Role::Run,
        "prepare" | "stmt_init" => Role::Prepare,
        "begin_transaction" => Role::Begin,
        "rollback" => Role::RollBack,
        "autocommit" => Role::Autocommit,
        "commit" | "savepoint" | "release_savepoint" | "ping" | "stat" | "kill" | "refresh" | "dump_debug_info" => {
            Role::Request
        }
        "options" | "set_opt" => Role::Attribute,
        "select_db" => Role::SelectDatabase,
        "set_charset" => Role::SetCharset,
        "change_user" => Role::ChangeSession,
        "execute" | "stmt_execute" => Role::Execute,
        "stmt_bind_param" | "stmt_send_long_data" => Role::Bind,
        "stmt_prepare" => Role::PrepareAgain,
        "stmt___construct" => Role::Prepare,
        "result___construct" => Role::Follow,
        _ if is_listed(name, OUTCOMES) || is_listed(name, FOLLOWERS) => Role::Follow,
        _ if is_listed(name, QUESTIONS) => Role::Ask,
        _ => return None,
    })
}

static IS_ROUTED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

/// Whether the client's calls park, without which a pool has nothing to give.
pub fn is_routed(api: Api) -> bool {
    IS_ROUTED[api as usize].load(Relaxed)
}

pub fn install(table: &mut Table, installed: &mut Installed) {
    let parks = |prefix: &str| installed.families.iter().any(|family| family.parks && family.name.starts_with(prefix));
    let mut routes = Vec::new();
    if parks("pdo_") {
        routes.extend(table.methods("pdo").into_iter().map(|it| (it, Api::Pdo, of_pdo(&it.name()))));
        routes.extend(table.methods("pdostatement").into_iter().map(|method| match &*method.name() {
            "execute" => (method, Api::Pdo, Some(Role::Execute)),
            name => (method, Api::Pdo, is_listed(name, "bindvalue bindparam").then_some(Role::Bind)),
        }));
    }
    if parks("mysqli") {
        for (class, prefix) in [("mysqli", ""), ("mysqli_stmt", "stmt_"), ("mysqli_result", "result_")] {
            let methods = table.methods(class).into_iter();
            routes.extend(methods.map(|it| (it, Api::Mysqli, of_mysqli(&format!("{prefix}{}", it.name())))));
        }
        let functions = table.functions().into_iter().filter(|function| function.extension() == "mysqli");
        routes.extend(functions.map(|it| (it, Api::Mysqli, of_mysqli(it.name().trim_start_matches("mysqli_")))));
    }
    for (function, api, role) in routes {
        IS_ROUTED[api as usize].store(true, Relaxed);
        role.inspect(|&role| table.add_front(function, Routed { api, role }));
    }
}

/// For the methods that a `PDO` object gets from its driver.
pub fn route_extra_method(method: &ExtraMethod) {
    method.add_front(|name| {
        let role = of_pdo(&String::from_utf8_lossy(name).to_ascii_lowercase()).unwrap_or(Role::Request);
        Routed { api: Api::Pdo, role }
    });
}
