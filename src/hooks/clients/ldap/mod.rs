//! ext-ldap. Each link has a turn, which also keeps other tasks from the mutexes that libldap holds while it waits.
//!
//! No call begins a request. So a task keeps the link until it waits for something else, and nobody comes between
//! its options, the pages of its search and its results.

mod ffi;
mod logins;
mod record;

use ffi::{LINK, Outcome};
use logins::Login;
use smallvec::SmallVec;

use crate::{
    hooks::{
        active_call::Plan,
        client::{self, Client},
        descriptors,
        gate::{Gate, Gated},
        outcomes::Handover,
        setup::{Gates, Libraries, is_listed},
        waits,
    },
    runtime::errors,
    sched::Step,
    zend::{
        Array, Call, Result, Value,
        foreign::KnownClass,
        intercept::{Interceptor, Original},
    },
};

pub struct Ldap;

impl Client for Ldap {
    const FREED_IN_TURN: &[&KnownClass] = &[&LINK];

    fn patch(libraries: &mut Libraries) -> bool {
        let is_patched = libraries.extension("ldap").map(|_| {
            libraries.require(ffi::is_known_library(), "its library is not OpenLDAP 2.5 or later")
                && libraries.extension_with("ldap", &ffi::extension_hooks()) == Some(true)
                && libraries.library(c"ber_get_next", waits::for_socket_library)
                && libraries.library(c"ldap_result", ffi::library_hooks)
        });
        libraries.report("ldap", is_patched)
    }

    fn gate(gates: &mut Gates) {
        const WITHOUT_LINK: &str =
            "connect connect_wallet free_result explode_dn dn2ufn err2str escape t61_to_8859 8859_to_t61";
        const WITHOUT_IDENTITY: [&str; 8] = ["err", "get_", "set_", "count_", "first_", "next_", "parse_", "start_tls"];
        for function in gates.functions_of("ldap") {
            match function.name().trim_start_matches("ldap_") {
                "bind" | "bind_ext" => gates.intercept(function, Bind { is_sasl: false }),
                "sasl_bind" => gates.intercept(function, Bind { is_sasl: true }),
                "unbind" | "close" => gates.add(function, Use::Close),
                name if is_listed(name, WITHOUT_LINK) => {}
                name if WITHOUT_IDENTITY.iter().any(|start| name.starts_with(start)) => gates.add(function, Use::Other),
                _ => gates.add(function, Use::Request),
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// The server answers it according to who is logged in.
    Request,
    Close,
    Other,
}

/// A search takes a list of links. Their order is the same in every task, so that no two wait for each other.
fn links(call: &Call) -> SmallVec<[Value; 1]> {
    let first = call.value(0);
    let mut links: SmallVec<_> = first.entries().map_or_else(|| [first].into(), |all| all.map(|(_, it)| it).collect());
    links.retain(|link| LINK.is_class_of(link));
    links.sort_unstable_by_key(Value::as_object);
    links.dedup_by_key(|link| link.as_object());
    links
}

/// A search on several links moves its arrays' internal pointers between waits, and other tasks may have the same arrays.
fn copy_lists(call: &Call, original: &Original) {
    for argument in 0..call.count().min(3) {
        if let Some(entries) = call.value(argument).entries() {
            let mut copy = Array::default();
            entries.for_each(|(key, value)| copy.set(&key, &value));
            original.replace_argument(argument, copy.into());
        }
    }
}

fn show_own_outcome(gate: &Gate, link: &Value) {
    let Some(record) = record::of(link) else { return };
    if let Handover::Done(Some(own)) = record.outcomes.borrow_mut().hand_to_caller(gate.runtime, || Outcome::read(link))
    {
        own.restore(link);
    }
}

fn restore_own_login(gate: &Gate, link: &Value) -> Result<()> {
    let Some(record) = record::of(link).filter(|record| !record.is_following_referral.get()) else { return Ok(()) };
    let Some(login) = record.logins.borrow_mut().missing(gate.runtime) else { return Ok(()) };
    if !login.was_refused() {
        record.logins.borrow_mut().is_repeating = true;
        let is_accepted = login.repeat(link);
        record.logins.borrow_mut().is_repeating = false;
        if is_accepted? {
            return Ok(());
        }
        // The request then fails as it would have anyway.
        if Outcome::read(link).is_server_down() {
            close_for_good(gate, link, true);
            return Ok(());
        }
        login.note_refusal();
    }
    Err(errors::misuse(
        "Another task has bound this LDAP link, and this task's own login could not be repeated. Bind again, or give \
         each task a link of its own",
    ))
}

/// No later call may read a reply that was on its way, on any link of the call. One that had yet to connect still can.
#[cold]
fn close_for_good(gate: &Gate, link: &Value, was_connected: bool) {
    let socket = ffi::socket(link);
    socket.inspect(|&fd| descriptors::abandon(fd, gate.runtime.is_parents_task()));
    if was_connected || socket.is_some() {
        ffi::prevent_reconnects(link);
    }
}

impl Gated for Use {
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        client::watch_frees::<Ldap>();
        let links = links(call);
        if *self == Self::Request && call.peek(0, |first| first.entries().is_some()) {
            copy_lists(call, original);
        }
        for link in &links {
            client::take::<Ldap>(gate, link, if *self == Self::Close { Step::Close } else { Step::Fetch })?;
        }
        for link in &links {
            show_own_outcome(gate, link);
            if *self == Self::Request {
                restore_own_login(gate, link)?;
            }
        }
        let were_connected: SmallVec<[_; 1]> = links.iter().map(|link| ffi::socket(link).is_some()).collect();
        let (result, report) = gate.pass(Plan::default(), || original.call());
        if report.was_aborted {
            links
                .iter()
                .zip(were_connected)
                .for_each(|(link, was_connected)| close_for_good(gate, link, was_connected));
        }
        result
    }
}

struct Bind {
    is_sasl: bool,
}

impl Interceptor for Bind {
    fn is_active(&self, _: &Call) -> bool {
        true
    }

    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        let mut gate = Gate::is_needed().then(Gate::enter).transpose()?;
        let result = gate.as_mut().map_or_else(|| original.call(), |gate| Use::Other.call(gate, call, original));
        // An error handler may have thrown, after the server's refusal.
        let (link, answer) = (call.value(0), original.result());
        let was_sent = result.is_ok() || answer.as_bool().is_some();
        if let Some(record) = record::of(&link).filter(|record| was_sent && !record.is_following_referral.get()) {
            let is_accepted = answer.as_bool().unwrap_or_else(|| ffi::is_success(&link, &answer));
            let arguments = call.values().skip(1).take(if self.is_sasl { usize::MAX } else { 2 });
            record.logins.borrow_mut().note(is_accepted.then(|| Login::new(self.is_sasl, arguments)));
        }
        result
    }
}
