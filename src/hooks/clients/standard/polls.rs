//! `Io\Poll\Context::wait()`, from PHP 8.6. Like a select, it waits between calls that do not.

use crate::{
    hooks::{gate::Gate, setup::Gates, waits},
    reactor::{
        Identity,
        clock::{self, MILLISECOND},
        descriptor::READABLE,
    },
    runtime::{Interest, blocking, io, span},
    sched::{Nanos, Reason, Wake},
    zend::{Call, Result, Value, call_function, foreign::KnownClass, intercept::Original},
};

static DURATION: KnownClass = KnownClass::new("time\\duration");

pub fn gate(gates: &mut Gates) {
    for method in gates.methods_of("io\\poll\\context").into_iter().filter(|method| method.name() == "wait") {
        gates.add(method, wait);
    }
}

fn call_built_in(name: &str, arguments: &[Value]) -> Result<Value> {
    call_function(name, arguments).map(Option::unwrap_or_default)
}

/// `None` if PHP will refuse it or return at once.
fn timeout(duration: Value) -> Result<Option<Option<Nanos>>> {
    if !DURATION.is_class_of(&duration) {
        return Ok(duration.is_null().then_some(None));
    }
    let fields: Vec<_> = call_built_in("get_object_vars", &[duration])?.entries().into_iter().flatten().collect();
    let field = |name: &[u8]| fields.iter().find(|(key, _)| key.as_bytes() == Some(name)).map(|(_, value)| value);
    let number = |name| field(name).and_then(Value::as_int).unwrap_or(0) as f64;
    let seconds = number(b"seconds") + number(b"nanoseconds") / 1e9;
    Ok((seconds > 0.0 && !field(b"negative").is_some_and(Value::is_truthy)).then(|| span(seconds)))
}

fn wait(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let (runtime, most) = (gate.runtime, call.value(1));
    let is_usual = call.count() <= 2 && (most.is_null() || most.as_int().is_some());
    let context = call.receiver().filter(|_| is_usual && gate.has_hooks && runtime.handles_waits());
    let Some((context, span)) = context.zip(timeout(call.value(0))?) else { return original.call() };
    runtime.checkpoint()?;
    let no_time = call_built_in("call_user_func", &["Time\\Duration::fromSeconds".into(), 0_i64.into()])?;
    let (start, deadline) = (clock::now(), runtime.deadline(span));
    let mut is_late = false;
    loop {
        let (ready, epoll) = waits::noting_epoll(|| context.call_method("wait", &[no_time.clone(), most.clone()]));
        let ready = ready?;
        if is_late || ready.is_truthy() {
            original.set_result(ready);
            return Ok(());
        }
        // An epoll is readable while it has events. The other backend has no descriptor, and is retried on a timer.
        let interest = epoll.map(|fd| Interest { fd, identity: Identity::Unknown, events: READABLE });
        let pause = ((clock::now() - start) / 32).clamp(MILLISECOND / 5, 50 * MILLISECOND);
        let until = deadline.into_iter().chain(runtime.deadline(epoll.is_none().then_some(pause))).min();
        let wait = || io::wait_descriptors(runtime, Reason::Descriptors, interest.as_slice(), until, &[]);
        is_late = gate.wait(|| blocking::unasked(runtime, wait))? == Wake::TimedOut && until == deadline;
    }
}
