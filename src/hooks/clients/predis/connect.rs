//! Predis connects on first use. Tasks that did so at once would replace each other's stream between a request and
//! its reply, so they all get the stream that the first one makes, once it has shaken hands.

use crate::{
    hooks::{
        client::object_key,
        descriptors,
        gate::Gate,
        sides::{self, Access},
    },
    sched::{Kind, Step},
    zend::{Result, Value, intercept::Original, stream::Stream},
};

/// The resource number of the stream that one of Predis's connection objects made last.
#[derive(Default)]
struct LatestStream(Option<u64>);

pub fn once(gate: &mut Gate, original: &Original, owner: &Value, address: &[u8]) -> Result<()> {
    let (key, connections) = (Kind::Connecting.named((object_key(owner), address)), gate.runtime.connections());
    let has_waited = gate.take(key, Step::OneWay)?.is_some_and(|turn| turn.has_waited);
    if let Some(stream) =
        connections.with_session(key, |latest: &mut LatestStream| latest.0).and_then(Stream::by_number)
        && let Some((fd, _)) = stream.socket_state()
        && (has_waited || !sides::are_free(gate.runtime, fd as u64))
    {
        sides::take(gate, fd as u64, Access::Whole)?;
        if stream.is_open() && !descriptors::was_interrupted(fd) {
            original.set_result(stream);
            return Ok(());
        }
        sides::release(gate, fd as u64);
    }
    connections.with_session(key, |latest: &mut LatestStream| latest.0 = None);
    gate.pass_plainly(original)?;
    if let Some(number) = Stream::new(&original.result()).map(|stream| stream.number()) {
        connections.with_session(key, |latest: &mut LatestStream| latest.0 = Some(number));
    }
    Ok(())
}
