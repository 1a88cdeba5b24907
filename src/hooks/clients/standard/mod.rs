//! PHP's own functions: sleeps, streams, sockets, URLs, name lookups and processes.
//!
//! One call can use several streams, so each kind of function has a gate of its own.

pub(super) mod claims;
pub(super) mod openers;
#[cfg(php86)]
mod polls;
mod requests;
mod select;
mod served;
mod sharing;
mod streams;

use crate::{
    hooks::{
        client::Client,
        setup::{Gates, Libraries},
        waits,
    },
    runtime::stops,
};

pub struct Standard;

impl Client for Standard {
    fn patch(libraries: &mut Libraries) -> bool {
        for family in ["sleep", "streams", "names", "processes"] {
            libraries.report(family, Some(true));
        }
        let has_libcrypto = libraries.library(c"BIO_s_socket", waits::for_libcrypto);
        let has_tls = libraries.extension("openssl").map(|is_patched| is_patched && has_libcrypto);
        libraries.report("tls", has_tls);
        for extension in ["sockets", "pcntl"] {
            let is_patched = libraries.extension(extension);
            libraries.report(extension, is_patched);
        }
        libraries.has_core()
    }

    fn gate(gates: &mut Gates) {
        select::gate(gates);
        #[cfg(php86)]
        polls::gate(gates);
        openers::gate(gates);
        streams::gate(gates);
        if gates.parks("sockets") {
            streams::gate_sockets(gates);
        }
        stops::listen(requests::stopped);
    }

    fn end_request() {
        requests::end_request();
    }
}
