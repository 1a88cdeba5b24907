//! A task's own last error, last notice and transaction status, however many others have used the connection since.

use super::{Pgsql, ffi};
use crate::{
    hooks::{
        client::{As, Client},
        gate::{Gate, Gated},
        sql,
    },
    sched::Step,
    zend::{Call, Result, Value, intercept::Original},
};

const PGSQL_NOTICE_LAST: i64 = 1;
const PGSQL_TRANSACTION_IDLE: i64 = 0;

#[derive(Clone)]
pub struct Outcome {
    error: Vec<u8>,
    notice: Vec<u8>,
}

impl Outcome {
    /// Neither can be put back, so they stay carried until the next request.
    pub fn read(link: &Value, carried: Option<&Self>) -> Option<Self> {
        let read = || Some(Self { error: ffi::link(link)?.last_error(), notice: ffi::last_notice(link) });
        carried.cloned().or_else(read)
    }
}

fn fetch(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    As::<Pgsql>::new(Step::Fetch).call(gate, call, original)
}

fn answer(gate: &mut Gate, call: &Call, original: &Original, part: fn(&Outcome) -> &[u8]) -> Result<()> {
    let link = Pgsql::subject(call);
    let own = match sql::kept_outcome::<Pgsql>(gate.runtime, &link) {
        None => fetch(gate, call, original).map(|()| sql::carried_outcome::<Pgsql>(gate.runtime, &link))?,
        kept => kept,
    };
    own.inspect(|own| original.set_result(part(own)));
    Ok(())
}

pub fn last_error(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    answer(gate, call, original, |outcome| &outcome.error)
}

pub fn last_notice(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    if call.count() > 1 && call.value(1).as_int() != Some(PGSQL_NOTICE_LAST) {
        return fetch(gate, call, original);
    }
    answer(gate, call, original, |outcome| &outcome.notice)
}

pub fn transaction_status(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    match Pgsql::connection(&Pgsql::subject(call)).and_then(|key| sql::transaction_without_waiting(gate.runtime, key)) {
        Some(false) => {
            original.set_result(PGSQL_TRANSACTION_IDLE);
            Ok(())
        }
        _ => fetch(gate, call, original),
    }
}
