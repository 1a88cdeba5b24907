//! The session locks that a statement takes and releases, as far as its text shows.

use std::rc::Rc;

use super::{
    link::{self, Link},
    tokens::{self, Dialect, Token},
};
use crate::{
    hooks::{
        leftovers::{self, Leftover},
        setup::is_listed,
    },
    runtime::Runtime,
    sched::Key,
    zend::Value,
};

const UNLOCK_TABLES: &str = "UNLOCK TABLES";

/// The functions that take a kind of lock, the one that releases it, and the one that releases all.
const FUNCTIONS: [(Dialect, &str, &str, &str); 3] = [
    (Dialect::Mysql, "get_lock", "release_lock", "release_all_locks"),
    (Dialect::Postgres, "pg_advisory_lock pg_try_advisory_lock", "pg_advisory_unlock", "pg_advisory_unlock_all"),
    (
        Dialect::Postgres,
        "pg_advisory_lock_shared pg_try_advisory_lock_shared",
        "pg_advisory_unlock_shared",
        "pg_advisory_unlock_all",
    ),
];

/// Words that mean the same when they are evaluated again.
const PURE_WORDS: &str =
    "concat crc32 md5 sha1 sha2 hashtext hashtextextended cast as bigint int int4 int8 integer text";

/// Each lock is named as in [`Leftover::Lock`].
#[derive(Clone)]
pub enum Change {
    Take(&'static str, Option<Vec<u8>>),
    Release(&'static str, Option<Vec<u8>>),
    ReleaseAll(&'static str),
}

/// A statement's parameters, each by its position from 0 or its name.
pub type Parameters = Vec<(Value, Value)>;

pub fn changes(sql: &[u8], dialect: Dialect, parameters: &Parameters) -> Vec<Change> {
    let (tokens, mut changes) = (tokens::split(sql, dialect), Vec::new());
    // The body of a routine is not run by defining it.
    let statements = tokens.split(|&token| token == Token::Symbol(b';'));
    for statement in statements.take_while(|it| !it.first().is_some_and(|first| first.is_word("create"))) {
        if dialect == Dialect::Mysql {
            changes.extend(table_change(statement).into_iter().flatten());
        }
        // With a table, a call can run any number of times.
        let runs_once = !statement.windows(2).any(|pair| pair[0].is_word("from") && !pair[1].is_word("dual"));
        for (index, pair) in statement.windows(2).enumerate() {
            let [Token::Word(name), Token::Symbol(b'(')] = pair else { continue };
            let name = String::from_utf8_lossy(name).to_ascii_lowercase();
            let arguments = || arguments(&statement[index + 2..], dialect, parameters).filter(|_| runs_once);
            for (_, takers, release, release_all) in FUNCTIONS.into_iter().filter(|row| row.0 == dialect) {
                changes.extend(match () {
                    () if is_listed(&name, takers) => Some(Change::Take(release, arguments())),
                    () if name == release => Some(Change::Release(release, arguments())),
                    () => (name == release_all).then_some(Change::ReleaseAll(release)),
                });
            }
        }
    }
    changes
}

/// `LOCK TABLES` replaces the session's table locks.
fn table_change(statement: &[Token]) -> Option<Vec<Change>> {
    let [verb, noun, ..] = statement else { return None };
    let is_flush = verb.is_word("flush") && statement.iter().any(|token| token.is_word("lock"));
    let takes = is_flush || verb.is_word("lock");
    let take = takes.then(|| Change::Take(UNLOCK_TABLES, Some(Vec::new())));
    ((takes || verb.is_word("unlock")) && (noun.is_word("table") || noun.is_word("tables")))
        .then(|| [Change::ReleaseAll(UNLOCK_TABLES)].into_iter().chain(take).collect())
}

/// The text that names the lock, with its parameters filled in. `None` if evaluating it again might name another.
fn arguments(tokens: &[Token], dialect: Dialect, parameters: &Parameters) -> Option<Vec<u8>> {
    let (mut text, mut depth) = (Vec::new(), 0);
    for &token in tokens {
        match token {
            Token::Symbol(b')') if depth == 0 => return Some(text),
            // The second argument of GET_LOCK is its timeout.
            Token::Symbol(b',') if depth == 0 && dialect == Dialect::Mysql => return Some(text),
            Token::Symbol(symbol) => {
                depth += i32::from(symbol == b'(') - i32::from(symbol == b')');
                text.push(symbol);
            }
            Token::Word(word) if PURE_WORDS.split_whitespace().any(|pure| token.is_word(pure)) => {
                text.extend([b" ", &*word.to_ascii_lowercase(), b" "].concat());
            }
            Token::Word(_) => return None,
            Token::Literal(literal) => text.extend(literal),
            Token::Positional(_) | Token::Named(_) => text.extend(quoted_parameter(token, parameters)?),
        }
    }
    None
}

/// Only a value that means the same in every character set and SQL mode.
fn quoted_parameter(placeholder: Token, parameters: &Parameters) -> Option<Vec<u8>> {
    let (_, value) = parameters.iter().find(|(key, _)| match (placeholder, key.as_bytes()) {
        (Token::Named(name), Some(key)) => key.strip_prefix(b":").unwrap_or(key) == name,
        (Token::Positional(position), None) => key.as_int() == i64::try_from(position).ok(),
        _ => false,
    })?;
    let text = value.as_int().map(|number| number.to_string().into_bytes()).or(value.as_bytes().map(<[u8]>::to_vec))?;
    let is_plain = |byte: &u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'\'' | b'\\');
    text.iter().all(is_plain).then(|| [b"'", &*text, b"'"].concat())
}

/// Notes what the running code's statement has done. Releasing a lock that it failed to get does no harm.
pub fn record(runtime: &Runtime, key: Key, link: &Rc<dyn Link>, change: Change) {
    let me = runtime.current_id();
    match change {
        Change::Take(release, arguments) => {
            let sql = arguments.as_ref().map(|arguments| match release {
                UNLOCK_TABLES => release.as_bytes().to_vec(),
                _ => [b"SELECT ", release.as_bytes(), b"(", arguments, b")"].concat(),
            });
            let link = link.clone();
            let undo = move |turn: &_| link::release_lock(&*link, sql.as_deref(), release == UNLOCK_TABLES, turn);
            leftovers::add(runtime, key, Leftover::Lock { release, arguments }, undo);
        }
        Change::Release(release, arguments) => {
            let (is_known, unknown) = (arguments.is_some(), Leftover::Lock { release, arguments: None });
            let named = Leftover::Lock { release, arguments };
            let _ = leftovers::remove_latest(key, |lock, task| task == me && *lock == named)
                || leftovers::remove_latest(key, |lock, _| is_known && *lock == named)
                || leftovers::remove_latest(key, |lock, task| {
                    task == me && if is_known { *lock == unknown } else { is_released_by(lock, release) }
                });
        }
        Change::ReleaseAll(release) => _ = leftovers::remove_all(key, |lock| is_released_by(lock, release)),
    }
}

fn is_released_by(leftover: &Leftover, function: &str) -> bool {
    matches!(leftover, Leftover::Lock { release, .. } if *release == function)
}
