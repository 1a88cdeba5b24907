//! Insert ids that the session keeps, and not the client: `LAST_INSERT_ID()`, `lastval()` and SQLite's.
//!
//! Only the next insert replaces one. Where the client has a call for it, it is fetched before another task's insert,
//! transaction or session change.

use super::{SqlClient, effects, history, own::Own};
use crate::{
    runtime::{Runtime, errors},
    sched::{Key, TaskId},
    zend::{Result, Thrown, Value},
};

/// Enough of an `INSERT` to name its table.
const HEAD_LENGTH: usize = 160;

/// What is known of a task's latest insert.
#[derive(Clone, Default)]
pub struct Insert {
    head: Vec<u8>,
    /// It gave its ids itself, so they are not worth a query.
    is_returning: bool,
    /// Each with the sequence that it was asked for by.
    ids: Vec<(Option<Vec<u8>>, Vec<u8>)>,
}

impl Insert {
    pub fn table(&self) -> Option<Vec<u8>> {
        effects::table_of_insert(&self.head)
    }

    pub fn id(&self, sequence: Option<&[u8]>) -> Option<&[u8]> {
        self.ids.iter().find(|(name, _)| name.as_deref() == sequence).map(|(_, id)| &**id)
    }

    /// Sequences are named after their tables.
    fn may_have_advanced(&self, text: &[u8]) -> bool {
        self.table().is_none_or(|table| {
            let name = table.rsplit(|&byte| byte == b'.').next().unwrap_or_default().to_ascii_lowercase();
            let name: Vec<_> = name.into_iter().filter(|&byte| byte != b'"').collect();
            memchr::memmem::find(&text.to_ascii_lowercase(), &name).is_some()
        })
    }
}

#[derive(Default)]
pub(super) struct Inserts {
    tasks: Own<Insert>,
    latest: Insert,
    /// Whether the owner's earlier inserts, to other tables, were overtaken.
    is_partly_lost: bool,
    /// The server logs each vain question.
    table_without_ids: Option<Vec<u8>>,
}

/// With the turn: fetches the latest id, if it is another task's and that may yet ask for it.
pub(super) fn rescue<C: SqlClient>(runtime: &Runtime, subject: &Value, key: Key) -> Result<()> {
    let me = runtime.connections().caller();
    fetch_for::<C>(runtime, subject, key, |task| task != me)
}

/// With the turn, on a connection that may be closed once that is given up.
pub fn keep<C: SqlClient>(runtime: &Runtime, subject: &Value, key: Key) -> Result<()> {
    fetch_for::<C>(runtime, subject, key, |_| true)
}

fn fetch_for<C: SqlClient>(
    runtime: &Runtime,
    subject: &Value,
    key: Key,
    counts: impl Fn(TaskId) -> bool,
) -> Result<()> {
    let may_ask = |task| counts(task) && runtime.with_core(|core| core.state(task).is_some());
    let table = history::with(runtime, key, |history| {
        let Inserts { tasks, latest, table_without_ids, .. } = &history.inserts;
        let is_wanted = tasks.owner().is_some_and(may_ask) && !latest.is_returning && latest.ids.is_empty();
        is_wanted.then(|| latest.table()).filter(|table| table.is_none() || table != table_without_ids)
    });
    let Some(table) = table else { return Ok(()) };
    let id = C::fetch_insert_id(subject)?;
    history::with(runtime, key, |history| match id {
        Some(id) => history.inserts.latest.ids.push((None, id)),
        None => history.inserts.table_without_ids = table,
    });
    Ok(())
}

pub(super) fn note_insert(runtime: &Runtime, key: Key, sql: &[u8]) {
    let me = runtime.connections().caller();
    let ends_word = |end: usize| end >= 8 && sql[end - 8..end].eq_ignore_ascii_case(b"returnin");
    history::with(runtime, key, |history| {
        let Inserts { tasks, latest, is_partly_lost, .. } = &mut history.inserts;
        if !tasks.is(me) {
            *is_partly_lost = tasks.pass_to(runtime, Some(me), std::mem::take(latest)).is_some();
        }
        latest.ids.clear();
        latest.head.clear();
        latest.head.extend(&sql[..sql.len().min(HEAD_LENGTH)]);
        latest.is_returning = memchr::memchr2_iter(b'g', b'G', sql).any(ends_word);
    });
}

/// Keeps an answer that the owner has had, which saves fetching it.
pub fn note_answer(runtime: &Runtime, key: Key, sequence: Option<&[u8]>, id: &[u8]) {
    let me = runtime.connections().caller();
    history::with(runtime, key, |history| {
        let Inserts { tasks, latest, .. } = &mut history.inserts;
        if tasks.is(me) && latest.id(sequence).is_none() {
            latest.ids.push((sequence.map(Into::into), id.into()));
        }
    });
}

/// The caller's id, if it is the session's latest and has been fetched.
pub fn fetched(runtime: &Runtime, key: Key, sequence: Option<&[u8]>) -> Option<Vec<u8>> {
    let lineage = runtime.connections().lineage();
    history::with(runtime, key, |history| {
        let Inserts { tasks, latest, .. } = &history.inserts;
        lineage.iter().any(|&task| tasks.is(task)).then(|| latest.id(sequence).map(Into::into))?
    })
}

/// The caller's latest insert, if the session no longer has the id that it asks for. `sequence` is a text that names one.
pub fn overtaken(runtime: &Runtime, key: Key, sequence: Option<&[u8]>) -> Option<Insert> {
    let lineage = runtime.connections().lineage();
    history::with(runtime, key, |history| {
        let Inserts { tasks, latest, is_partly_lost, .. } = &history.inserts;
        let is_earlier = |text| *is_partly_lost && tasks.is(lineage[0]) && !latest.may_have_advanced(text);
        tasks.kept_for(&lineage).cloned().or_else(|| sequence.is_some_and(is_earlier).then(Insert::default))
    })
}

#[cold]
pub fn lost() -> Thrown {
    errors::misuse(
        "The insert id is lost, because another task inserted on the connection since this one did. Ask for it right \
         after the insert, or use a transaction",
    )
}
