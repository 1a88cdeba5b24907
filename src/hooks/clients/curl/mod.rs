//! ext-curl. Each easy or multi handle has a turn.

mod multi;

use crate::{
    hooks::{
        active_call::OnCancel,
        client::{self, Client},
        gate::Gate,
        setup::{Gates, Libraries, is_listed},
        waits,
    },
    sched::Step,
    zend::{Call, Result, intercept::Original},
};

pub struct Curl;

impl Client for Curl {
    const ON_CANCEL: OnCancel = OnCancel::Leave;

    fn patch(libraries: &mut Libraries) -> bool {
        let has_libcurl = libraries.library(c"curl_easy_perform", waits::for_libcurl);
        let is_patched = libraries.extension("curl").map(|_| has_libcurl);
        libraries.report("curl", is_patched)
    }

    fn gate(gates: &mut Gates) {
        const REARRANGERS: &str = "curl_multi_add_handle curl_multi_remove_handle curl_multi_close";
        // These only read, and a progress report must not wait for the transfer's end.
        const READERS: &str = "curl_getinfo curl_errno curl_error curl_multi_getcontent curl_escape curl_unescape";
        gates.add_named("curl_multi_select", multi::select);
        gates.add_named("curl_multi_exec", multi::drive);
        gates.add_named(REARRANGERS, multi::rearrange);
        gates.steps::<Self>(gates.functions_of("curl"), |name| match name {
            "curl_setopt" | "curl_setopt_array" | "curl_reset" => Some(Step::Compose),
            "curl_exec" => Some(Step::Request),
            "curl_multi_select" | "curl_multi_exec" => None,
            _ if is_listed(name, REARRANGERS) || is_listed(name, READERS) => None,
            _ => Some(Step::Fetch),
        });
    }

    fn call(gate: &mut Gate, step: Step, call: &Call, original: &Original) -> Result<()> {
        if gate.has_hooks {
            waits::allow_abandoning_resolvers();
        }
        let handle = call.value(0);
        let turn = client::take::<Self>(gate, &handle, step)?;
        client::pass::<Self>(gate, &handle, turn, || original.call())
    }
}
