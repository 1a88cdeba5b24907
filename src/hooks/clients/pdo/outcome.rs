//! A task's own errors, insert id and transaction, however many others have used the connection since.

use super::{Pdo, ffi};
use crate::{
    hooks::{
        client::{self, As, Client},
        gate::{Gate, Gated},
        sql::{self, Dialect, Role, insert_ids},
    },
    sched::Step,
    zend::{Array, Call, Result, Value, intercept::Original},
};

const NO_ERROR: &[u8] = b"00000";

pub struct Outcome {
    shown: ffi::Shown,
    /// The driver's code and message, from its latest failure.
    details: (Option<i64>, Option<Vec<u8>>),
}

impl Outcome {
    #[inline]
    pub fn read(subject: &Value, carried: Option<&Self>) -> Option<Self> {
        let shown = ffi::Shown::read(subject)?;
        let details = carried.map_or_else(|| ffi::error_details(subject, &shown.state), |it| it.details.clone());
        Some(Self { shown, details })
    }

    /// The details are in the driver's own struct, so they stay carried.
    #[inline]
    pub fn restore(&self, subject: &Value) {
        self.shown.restore(subject);
    }

    fn info(&self, state: &[u8]) -> Array {
        let (code, message) =
            if state == NO_ERROR { (None, None) } else { (self.details.0, self.details.1.as_deref()) };
        [Value::from(state), code.into(), message.into()].into_iter().collect()
    }
}

fn fetch(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    As::<Pdo>::new(Step::Fetch).call(gate, call, original)
}

fn answer_or_fetch(answer: Option<impl Into<Value>>, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let Some(answer) = answer else { return fetch(gate, call, original) };
    original.set_result(answer);
    Ok(())
}

pub fn error_code(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let Some(kept) = sql::kept_outcome::<Pdo>(gate.runtime, &Pdo::subject(call)) else {
        return fetch(gate, call, original);
    };
    original.set_result(Some(&*kept.shown.state).filter(|state| !state.is_empty()));
    Ok(())
}

/// Also a statement's. PostgreSQL's driver keeps their details with the connection.
pub fn error_info(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let subject = Pdo::subject(call);
    let is_statement = ffi::STATEMENT.is_class_of(&subject);
    if let Some(kept) = sql::kept_outcome::<Pdo>(gate.runtime, &subject).filter(|_| !is_statement) {
        original.set_result(kept.info(&kept.shown.state));
        return Ok(());
    }
    gate.role = if is_statement { Role::Read } else { Role::Other };
    fetch(gate, call, original)?;
    let is_own = is_statement && ffi::dialect(&subject) == Some(Dialect::Mysql);
    let state = original.result().entries().and_then(|mut entries| Some(entries.next()?.1)).unwrap_or_default();
    if let Some((carried, state)) = sql::carried_outcome::<Pdo>(gate.runtime, &subject).zip(state.as_bytes())
        && (if is_statement { !is_own && !state.is_empty() } else { *carried.shown.state == *state })
    {
        original.set_result(carried.info(state));
    }
    Ok(())
}

pub fn in_transaction(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let known =
        Pdo::connection(&Pdo::subject(call)).and_then(|key| sql::transaction_without_waiting(gate.runtime, key));
    answer_or_fetch(known, gate, call, original)
}

pub fn last_insert_id(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let (runtime, subject, sequence) = (gate.runtime, Pdo::subject(call), call.value(0));
    let Some(key) = Pdo::connection(&subject) else { return original.call() };
    if ffi::dialect(&subject) == Some(Dialect::Mysql) {
        let kept =
            sql::kept_outcome::<Pdo>(runtime, &subject).and_then(|kept| Some(kept.shown.mysql.as_ref()?.insert_id));
        return answer_or_fetch(kept.map(|id| id.to_string()).as_deref(), gate, call, original);
    }
    let sequence = sequence.as_bytes().filter(|_| ffi::is_postgres(&subject));
    let overtaken = || insert_ids::overtaken(runtime, key, sequence);
    let is_closed = || runtime.connections().was_cut(key) || ffi::link(&subject).is_some_and(|it| !it.is_open());
    let known = || match overtaken() {
        Some(insert) => insert.id(sequence).map(Vec::from),
        None if runtime.connections().in_others_use(key).is_some() || is_closed() => {
            insert_ids::fetched(runtime, key, sequence)
        }
        None => None,
    };
    if let Some(id) = known() {
        original.set_result(&*id);
        return Ok(());
    }
    let turn = client::take::<Pdo>(gate, &subject, Step::Fetch)?;
    if let Some(id) = turn.filter(|turn| turn.has_waited).and_then(|_| known()) {
        original.set_result(&*id);
        return Ok(());
    }
    let Some(insert) = overtaken() else {
        fetch(gate, call, original)?;
        original.result().as_bytes().inspect(|id| insert_ids::note_answer(runtime, key, sequence, id));
        return Ok(());
    };
    let mut id = insert.id(sequence);
    if let (None, Some(last), Some(sequence), Some(table)) = (id, insert.id(None), sequence, insert.table()) {
        let query = is_only_sequence(sequence, &table);
        let ask = || ffi::postgres_value(&subject, &query).map(|it| id = it.filter(|it| it == b"t").map(|_| last));
        client::pass::<Pdo>(gate, &subject, turn, ask)?;
    }
    id.map(|id| original.set_result(id)).ok_or_else(insert_ids::lost)
}

/// A query that says whether an insert into the table advances this sequence, and no other.
fn is_only_sequence(sequence: &[u8], table: &[u8]) -> Vec<u8> {
    let relation = |name: &[u8]| {
        let hex: String = name.iter().map(|byte| format!("{byte:02x}")).collect();
        format!("to_regclass(convert_from(decode('{hex}', 'hex'), pg_client_encoding()))")
    };
    let (sequence, table) = (relation(sequence), relation(table));
    format!(
        "SELECT bool_and(oid = {sequence}) AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = {table} AND NOT \
         tgisinternal) FROM pg_class WHERE relkind = 'S' AND oid IN (SELECT objid FROM pg_depend WHERE classid = \
         'pg_class'::regclass AND refobjid = {table} UNION SELECT refobjid FROM pg_depend JOIN pg_attrdef ON classid \
         = 'pg_attrdef'::regclass AND objid = pg_attrdef.oid WHERE adrelid = {table})"
    )
    .into()
}
