//! `SoapClient`. It waits in PHP's own streams, and its globals go with the task (`engine_state::soap`).
//!
//! A client's headers, location and cookies are meant for the calls that follow. So every call is a
//! [`Step::Configure`]: a task keeps the client until it waits for something else.

mod ffi;
mod traces;

use crate::{
    hooks::{
        active_call::{self, Footing, Plan},
        client::{Client, object_key},
        contexts,
        gate::{Gate, Gated, Through},
        setup::{Gates, Libraries},
    },
    sched::{Kind, Step},
    zend::{
        Array, Call, Result, Value,
        engine_state::{
            soap::{self, CLIENT},
            wsdl,
        },
        intercept::{Interceptor, Original},
        request,
        stream::{Context, Stream},
    },
};

const OUTPUT_HEADERS: usize = 4;

pub struct Soap;

impl Client for Soap {
    fn patch(libraries: &mut Libraries) -> bool {
        let reason = "this PHP keeps its globals in a way that we do not know";
        let is_known = request::extension_address("soap").map(|_| libraries.require(soap::is_known(), reason));
        libraries.report("soap", is_known)
    }

    fn gate(gates: &mut Gates) {
        ffi::watch_errors();
        for method in gates.methods_of("soapclient") {
            match &*method.name() {
                "__construct" => gates.intercept(method, Recovering(Through(construct))),
                "__call" | "__soapcall" => gates.intercept(method, Recovering(Through(invoke))),
                "__dorequest" => gates.add(method, send),
                "__setcookie" | "__setsoapheaders" | "__setlocation" | "__getcookies" => gates.add(method, configure),
                name => traces::Getter::of(name).into_iter().for_each(|getter| gates.add(method, getter)),
            }
        }
        // A server answers a WSDL that fails to load with a fatal error, so its load is never cut and never parks.
        for method in gates.methods_of("soapserver").into_iter().filter(|method| method.name() == "__construct") {
            gates.add(method, |_: &mut Gate, _: &Call, original: &Original| wsdl::load(|| original.call()));
        }
    }

    fn end_request() {
        traces::free();
        wsdl::free();
    }
}

/// For the methods that turn fatal errors into a `SoapFault`. It also sees those that come before the first task.
struct Recovering<G>(Through<G>);

impl<G: Gated> Interceptor for Recovering<G> {
    fn is_active(&self, _: &Call) -> bool {
        true
    }

    fn intercept(&'static self, call: &Call, original: &Original) -> Result<()> {
        ffi::recovering(&Soap::subject(call), || {
            if self.0.is_active(call) { self.0.intercept(call, original) } else { original.call() }
        })
    }
}

fn property(client: &Value, name: &str) -> Value {
    CLIENT.entry().map_or(Value::NULL, |class| class.read_private(client, name))
}

/// An override of `__doRequest()` may leave its work to tasks that it waits for. Those take turns among themselves.
fn take_turn(gate: &mut Gate, client: &Value) -> Result<()> {
    let Some(mut key) = object_key(client) else { return Ok(()) };
    let connections = gate.runtime.connections();
    while let Some(holder) = connections.other_holder(key).filter(|&holder| connections.is_awaited_by(holder)) {
        key = Kind::Object.named((key, holder));
    }
    gate.take(key, Step::Configure).map(drop)
}

fn begin_request(gate: &mut Gate, client: &Value) -> Result<()> {
    take_turn(gate, client).inspect_err(|_| traces::skip(gate.runtime, client))?;
    traces::begin(gate.runtime, client);
    Ok(())
}

fn configure(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    take_turn(gate, &Soap::subject(call))?;
    original.call()
}

/// Makes a call that waits with SOAP's globals in use. Also says whether it was cut.
fn pass(gate: &mut Gate, client: &Value, context: &Value, original: &Original) -> (Result<()>, bool) {
    let (plan, mut was_cut) = (Plan { footing: Footing::HasGlobals, subject: Some(client), ..Plan::default() }, false);
    let result = contexts::isolate(gate.runtime, Context::of(context), || {
        let (result, report) = ffi::keeping_error_reporting(|| gate.pass(plan, || original.call()));
        was_cut = report.was_aborted;
        result
    });
    (result, was_cut)
}

fn construct(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let client = Soap::subject(call);
    take_turn(gate, &client)?;
    traces::forget(&client);
    // PHP writes this client's credentials into the context, which other clients may share.
    let is_context = |(name, _): &(Value, Value)| name.as_bytes() == Some(b"stream_context");
    let context = call.value(1).entries().and_then(|mut options| options.find(is_context)).map(|(_, value)| value);
    wsdl::load(|| pass(gate, &client, &context.unwrap_or_default(), original).0)
}

/// It waits only inside `__doRequest()`.
fn invoke(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    begin_request(gate, &Soap::subject(call))?;
    if call.count() > OUTPUT_HEADERS {
        // A call that throws leaves them empty.
        call.assign(OUTPUT_HEADERS, Array::default().into())?;
    }
    original.call_with_private_variable(OUTPUT_HEADERS)
}

fn send(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let client = Soap::subject(call);
    begin_request(gate, &client)?;
    object_key(&client).map(|key| gate.take(Kind::Connection.at(key.address()), Step::Brief)).transpose()?;
    leave_unusable_socket(&client);
    let (result, was_cut) = pass(gate, &client, &property(&client, "_stream_context"), original);
    if was_cut {
        Stream::new(&property(&client, "httpsocket")).inspect(|socket| _ = socket.discard_received());
    }
    result
}

/// A clone shares the original's keep-alive socket. It opens its own if the other is using that, or has closed it.
fn leave_unusable_socket(client: &Value) {
    let socket = property(client, "httpsocket");
    let is_busy = || {
        let others = active_call::collect(|call| call.plan.subject.filter(|it| CLIENT.is_class_of(it)).cloned());
        let has_it = |other: &Value| property(other, "httpsocket").as_resource() == socket.as_resource();
        others.iter().any(|other| !other.is_same_object(client) && has_it(other))
    };
    if socket.as_resource().is_some() && (Stream::new(&socket).is_none() || is_busy()) {
        for name in ["httpsocket", "_use_proxy"] {
            CLIENT.entry().inspect(|class| class.write_private(client, name, &Value::NULL));
        }
    }
}
