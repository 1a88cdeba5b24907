//! ext-curl. Each easy or multi handle has a turn.

mod multi;
mod pipewait;
mod select;

use crate::{
    hooks::{
        active_call::OnCancel,
        client::{self, As, Client},
        gate::{Gate, Through, Turn},
        setup::{Gates, Libraries, is_listed},
        waits,
    },
    sched::Step,
    zend::{Call, Result, Value, foreign::KnownClass, intercept::Original},
};

static EASY: KnownClass = KnownClass::new("curlhandle");

pub struct Curl;

impl Client for Curl {
    const ON_CANCEL: OnCancel = OnCancel::Leave;

    fn patch(libraries: &mut Libraries) -> bool {
        let has_libcurl = libraries.library(c"curl_easy_perform", waits::for_libcurl);
        let is_patched = libraries.extension("curl").map(|_| has_libcurl);
        libraries.report("curl", is_patched)
    }

    fn gate(gates: &mut Gates) {
        const REMOVERS: &str = "curl_multi_remove_handle curl_multi_close";
        const SETTERS: &str = "curl_setopt curl_setopt_array";
        // These only read, and a progress report must not wait for the transfer's end.
        const READERS: &str = "curl_getinfo curl_errno curl_error curl_multi_getcontent curl_escape curl_unescape";
        gates.add_named("curl_multi_select", select::select);
        gates.add_named("curl_multi_exec", multi::drive);
        gates.add_named("curl_multi_add_handle", multi::add);
        gates.add_named(REMOVERS, multi::rearrange);
        for setter in gates.named(SETTERS) {
            gates.intercept(setter, pipewait::Watching(Through(As::<Self>::new(Step::Compose))));
        }
        gates.steps::<Self>(gates.functions_of("curl"), |name| match name {
            "curl_reset" => Some(Step::Compose),
            "curl_exec" => Some(Step::Request),
            "curl_multi_select" | "curl_multi_exec" | "curl_multi_add_handle" => None,
            _ if [REMOVERS, SETTERS, READERS].iter().any(|names| is_listed(name, names)) => None,
            _ => Some(Step::Fetch),
        });
    }

    fn call(gate: &mut Gate, step: Step, call: &Call, original: &Original) -> Result<()> {
        let handle = call.value(0);
        let turn = loop {
            if let Some(multi) = multi::driver_of(gate, &handle) {
                gate.take(multi, Step::Brief)?;
            }
            let turn = Self::take(gate, &handle, step)?;
            if !turn.is_some_and(|turn| turn.has_waited) || multi::driver_of(gate, &handle).is_none() {
                break turn;
            }
            gate.release_all();
        };
        if step == Step::Request {
            pipewait::turn_off(&handle)?;
        }
        client::pass::<Self>(gate, &handle, turn, || original.call())
    }

    fn end_request() {
        multi::end_request();
    }
}

impl Curl {
    #[inline]
    fn take(gate: &mut Gate, handle: &Value, step: Step) -> Result<Option<Turn>> {
        if gate.has_hooks {
            waits::allow_abandoning_resolvers();
        }
        client::take::<Self>(gate, handle, step)
    }
}
