//! mysqli. Links, statements and unbuffered results share their connection's turn.

use std::{rc::Rc, sync::Once};

use super::{
    database::{self, Driver, Step},
    functions_of, is_listed, methods_of,
};
use crate::{
    hooks::{
        gate::{Gate, Gated, Through},
        passage::OnAbort,
    },
    runtime::turns::{Entry, Keep, Key, Subject, Transaction},
    zend::{
        Call, Result, Value,
        clients::{MYSQLI, MYSQLI_RESULT, MYSQLI_STATEMENT, Mysqli},
        handlers,
        intercept::Original,
    },
};

pub fn install() {
    let requests = "query real_query multi_query execute_query prepare execute begin_transaction autocommit \
        change_user select_db set_charset ping kill refresh stat __construct";
    let step = |name: &str| match name {
        "bind_param" | "send_long_data" => Step::Setup,
        _ if is_listed(name, requests) => Step::Request,
        _ => Step::Fetch,
    };
    let link_step = |name: &str| match name {
        "close" | "connect" | "real_connect" | "__construct" => Step::Close,
        "insert_id" => Step::InsertId,
        _ => step(name),
    };
    for method in methods_of("mysqli").into_iter().filter(|method| method.name() != "poll") {
        method.intercept(Through(Method(link_step(&method.name()))));
    }
    for method in methods_of("mysqli_stmt").into_iter().chain(methods_of("mysqli_result")) {
        method.intercept(Through(Method(step(&method.name()))));
    }
    for function in functions_of("mysqli").filter(|function| function.name() != "mysqli_poll") {
        let name = function.name();
        let name = name.trim_start_matches("mysqli_");
        function.intercept(Through(Method(name.strip_prefix("stmt_").map_or_else(|| link_step(name), step))));
    }
    MYSQLI_RESULT.entry().inspect(|&class| handlers::around_iteration::<1>(class, database::iterate::<Method>));
}

struct Method(Step);

impl Gated for Method {
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        static ONCE: Once = Once::new();
        database::watch_frees(&ONCE, &[&MYSQLI, &MYSQLI_STATEMENT, &MYSQLI_RESULT]);
        // A statement's or result's constructor takes the link, as do the functions.
        let first = call.value(0);
        let subject = call.receiver().filter(|_| !MYSQLI.is_class_of(&first)).unwrap_or(first);
        // A link that is connecting has a connection whose turn nobody has, so the link has a turn too.
        let link = Subject::object(&subject).filter(|_| MYSQLI.is_class_of(&subject));
        let entry = if self.0 == Step::Close { Entry::Close } else { Entry::FollowUp };
        loop {
            let key = database::take::<Self>(gate, &subject, self.0)?;
            let link = link.filter(|&link| key.is_none() || self.0 == Step::Close || gate.runtime.is_turn_taken(link));
            if link.map_or(Ok(false), |link| gate.take(link, entry, Keep::Nothing))?
                && Self::address(&subject) != key.map(Key::address)
            {
                gate.release_all();
            } else if self.0 == Step::Close {
                // The connection is about to be freed, and another can take its address.
                key.inspect(|&key| gate.release(key));
                return gate.pass_plainly(original);
            } else {
                return database::pass::<Self>(gate, &subject, key, || original.call());
            }
        }
    }
}

impl Driver for Method {
    fn address(subject: &Value) -> Option<u64> {
        Mysqli::address_in(subject)
    }

    fn is_engaged(subject: &Value) -> bool {
        Mysqli::of(subject).is_some_and(|connection| connection.is_open())
    }

    fn transaction(subject: &Value) -> Option<Rc<dyn Transaction>> {
        Some(Rc::new(Mysqli::of(subject)?))
    }
}

impl Transaction for Mysqli {
    fn is_open(&self) -> bool {
        self.is_in_transaction() || self.awaits_reply()
    }

    fn roll_back(&self) -> Result<bool> {
        if !self.is_in_transaction() {
            return Ok(false);
        }
        database::roll_back(OnAbort::HangUpClient, || Self::roll_back(self))
    }
}
