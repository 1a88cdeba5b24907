//! A task's own properties of a link, however many others have used it since.

use super::{LINK, Mysqli, STATEMENT};
use crate::{
    hooks::{
        client::As,
        clients::mysqlnd::Outcome,
        gate::{Gate, Gated},
        setup::is_listed,
        sql,
    },
    runtime::Runtime,
    sched::Step,
    zend::{Array, Call, Result, Value, intercept::Original},
};

/// Each has a function too.
pub const PROPERTIES: &str = "affected_rows insert_id warning_count field_count errno error error_list sqlstate info";
const STATEMENT_PROPERTIES: &str = "affected_rows insert_id num_rows errno error error_list sqlstate";

fn value(outcome: &Outcome, name: &str) -> Option<Value> {
    let count = |count: u64| i64::try_from(count).map_or_else(|_| Value::from(&*count.to_string()), Value::from);
    Some(match name {
        "affected_rows" if outcome.affected_rows == u64::MAX => (-1i64).into(),
        "affected_rows" => count(outcome.affected_rows),
        "insert_id" => count(outcome.insert_id),
        "warning_count" => count(outcome.warning_count.into()),
        "field_count" => count(outcome.field_count.into()),
        "errno" => count(outcome.error_number.into()),
        "error" => outcome.error().into(),
        "sqlstate" => outcome.sqlstate().into(),
        "info" => outcome.info().into(),
        "error_list" => {
            let mut error = Array::default();
            for name in ["errno", "sqlstate", "error"] {
                error.set(&name.into(), &value(outcome, name)?);
            }
            (outcome.error_number != 0).then_some(error).into_iter().collect::<Array>().into()
        }
        _ => return None,
    })
}

/// For [`Client::PROPERTY`].
pub fn property(object: &Value, name: &[u8]) -> Result<Option<Value>> {
    let (Some(runtime), Ok(name)) = (Runtime::existing().filter(|it| it.has_tasks()), str::from_utf8(name)) else {
        return Ok(None);
    };
    if STATEMENT.is_class_of(object) && is_listed(name, STATEMENT_PROPERTIES) {
        sql::ensure_rows_are_own(runtime, object)?;
    }
    let kept = LINK.is_class_of(object).then(|| sql::kept_outcome::<Mysqli>(runtime, object)).flatten();
    Ok(kept.and_then(|outcome| value(&outcome, name)))
}

/// The gate of the function for one of the [`PROPERTIES`].
pub struct Getter(pub String);

impl Gated for Getter {
    fn call(&self, gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
        let Some(value) = property(&call.value(0), self.0.as_bytes())? else {
            return As::<Mysqli>::new(Step::Fetch).call(gate, call, original);
        };
        original.set_result(value);
        Ok(())
    }
}
