//! What a statement does to its session, as far as its text shows. What is not known to be harmless is a change.
//!
//! The bodies of stored functions and triggers are not seen.

use super::tokens::{self, Dialect, Token};

/// In order of how much they tie a task to its connection.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Session {
    #[default]
    Unchanged,
    /// The same text does the same on another connection, and nothing else: `USE`, or `SET` to constants.
    Repeatable,
    Changed,
}

/// Something that a session has, and can be rid of again. Names are in lower case.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Asset {
    TemporaryTable(Vec<u8>),
    Channel(Vec<u8>),
    Prepared(Vec<u8>),
    Cursor(Vec<u8>),
}

impl Asset {
    /// Whether dropping `dropped` drops this.
    pub fn goes_with(&self, dropped: &Self) -> bool {
        match (self, dropped) {
            (Self::Channel(_), Self::Channel(name)) if name == b"*" => true,
            (Self::Prepared(_), Self::Prepared(name)) | (Self::Cursor(_), Self::Cursor(name)) if name == b"all" => true,
            _ => self == dropped,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Event {
    Begin,
    Commit,
    RollBack,
    Autocommit(bool),
    Savepoint(Vec<u8>),
    Release(Vec<u8>),
    RollBackTo(Vec<u8>),
    /// A setting, a variable or the database.
    Set,
    /// MySQL's `SET TRANSACTION`, which holds for the next one only.
    SetNextTransaction,
    /// Takes or releases a session lock.
    Lock,
    Create(Asset),
    Drop(Asset),
    /// A routine, or a statement that is not known.
    Unknown,
}

/// Of one text, which may hold several statements.
#[derive(Clone, Default, PartialEq, Debug)]
pub struct Effects {
    pub session: Session,
    /// In order. The server has the last word on whether a transaction is open.
    pub events: Vec<Event>,
    /// `FOUND_ROWS()`, `ROW_COUNT()`, `SHOW WARNINGS` and the like.
    pub reads_previous: bool,
    /// `LAST_INSERT_ID()`, `lastval()` or `currval()`.
    pub reads_insert_id: bool,
    /// `currval()` or MariaDB's `PREVIOUS VALUE FOR`, which ask about one sequence.
    pub reads_sequence: bool,
    /// It may change what those give.
    pub inserts: bool,
    /// It does so by name, which leaves no trace in the reply.
    pub advances_sequence: bool,
    /// `SQL_CALC_FOUND_ROWS`, which announces a `FOUND_ROWS()`.
    pub counts_rows: bool,
    /// It only frees a prepared statement, as a client does between a statement and the questions about it.
    pub is_clean_up: bool,
    /// It only asks about the server or the session's settings, as set-up code does between its `SET`s.
    pub is_inquiry: bool,
    /// It may have done part of its work even if it fails.
    pub is_compound: bool,
    /// It may change what MySQL makes of a statement's text: the database, the SQL mode or the character set.
    pub alters_parsing: bool,
}

/// For a client's call that does the same as a statement.
impl From<Event> for Effects {
    fn from(event: Event) -> Self {
        Self { events: vec![event], ..Self::default() }
    }
}

impl Effects {
    /// Whether it is all the same to other tasks.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.events.is_empty() && !(self.follows_up() | self.inserts | self.counts_rows | self.is_inquiry)
    }

    /// Whether it belongs with the statement before, so that no other task's should come between.
    #[inline]
    pub fn follows_up(&self) -> bool {
        self.reads_previous | self.reads_insert_id | self.is_clean_up
    }

    /// Whether it is set-up, if it directly follows the connect.
    pub fn may_set_up(&self) -> bool {
        let is_setting = |event: &Event| matches!(event, Event::Set | Event::Autocommit(_));
        self.events.iter().all(is_setting) && (self.is_inquiry || !self.events.is_empty())
    }
}

/// Functions that have to do with the session.
#[derive(Clone, Copy, PartialEq)]
enum Function {
    Previous,
    InsertId,
    NextValue,
    Lock,
    Set,
    Inquiry,
    Unknown,
}

#[inline]
fn function(name: &[u8]) -> Option<Function> {
    let mut buffer = [0; 32];
    let lower = buffer.get_mut(..name.len()).filter(|_| name.len() >= 6)?;
    lower.iter_mut().zip(name).for_each(|(lower, byte)| *lower = byte.to_ascii_lowercase());
    Some(match &*lower {
        b"found_rows" | b"row_count" => Function::Previous,
        b"last_insert_id" | b"lastval" | b"currval" => Function::InsertId,
        b"nextval" | b"setval" => Function::NextValue,
        b"get_lock" | b"release_lock" | b"release_all_locks" => Function::Lock,
        b"set_config" | b"setseed" => Function::Set,
        b"version" | b"current_setting" => Function::Inquiry,
        b"dblink_connect" => Function::Unknown,
        name => {
            let kind = name.strip_prefix(b"pg_advisory_").or_else(|| name.strip_prefix(b"pg_try_advisory_"))?;
            return (!kind.starts_with(b"xact")).then_some(Function::Lock);
        }
    })
}

#[inline]
pub fn of(sql: &[u8], dialect: Dialect) -> Effects {
    match plain_kind(sql, dialect) {
        Some(inserts) => Effects { inserts, ..Effects::default() },
        None => of_any(sql, dialect),
    }
}

/// Recognises most statements without splitting them, and says whether it is an insert.
#[inline]
fn plain_kind(sql: &[u8], dialect: Dialect) -> Option<bool> {
    let (verb, rest) = sql.trim_ascii_start().split_first_chunk::<7>()?;
    let inserts = match &verb.map(|byte| byte | 0x20) {
        b"select " | b"update " | b"delete " => false,
        b"insert " => true,
        _ => return None,
    };
    let is_suspect = |at: usize| match rest[at] {
        b'(' => {
            let before = rest[..at].trim_ascii_end();
            let length = before.iter().rev().take_while(|&&byte| byte.is_ascii_alphabetic() || byte == b'_').count();
            let is_disguised = matches!(before.last(), Some(b'/' | b'"')) && !inserts;
            is_disguised || function(&before[before.len() - length..]).is_some()
        }
        _ => true,
    };
    let is_at = |start: Option<usize>, word: &[u8]| {
        start.and_then(|start| rest.get(start..start + word.len())).is_some_and(|it| it.eq_ignore_ascii_case(word))
    };
    let has_keyword = !inserts
        && match dialect {
            Dialect::Mysql => memchr::memchr2_iter(b'q', b'Q', rest).any(|at| is_at(Some(at), b"ql_calc")),
            Dialect::Postgres => memchr::memchr2_iter(b'p', b'P', rest).any(|at| is_at(at.checked_sub(3), b"temp")),
        };
    let is_value_for = |at: usize| is_at(Some(at + 1), b"alue") && is_for(rest.get(at + 5..).unwrap_or_default());
    let has_keyword =
        has_keyword || (dialect == Dialect::Mysql && memchr::memchr2_iter(b'v', b'V', rest).any(is_value_for));
    (!has_keyword && !memchr::memchr3_iter(b'(', b'@', b';', rest).any(is_suspect)).then_some(inserts)
}

fn is_for(text: &[u8]) -> bool {
    text.trim_ascii_start().get(..3).is_some_and(|word| word.eq_ignore_ascii_case(b"for"))
}

/// [`of`] without its short cut.
#[inline(never)]
pub fn of_any(sql: &[u8], dialect: Dialect) -> Effects {
    let (tokens, mut effects) = (tokens::split(sql, dialect), Effects::default());
    let (mut count, mut repeatable) = (0, 0);
    for statement in tokens.split(|&token| token == Token::Symbol(b';')).filter(|it| !it.is_empty()) {
        count += 1;
        // The statements that follow are its body, and defining that does not run it.
        if dialect == Dialect::Mysql && defines_routine(statement) {
            break;
        }
        let session = effects.add(statement, dialect);
        effects.alters_parsing |=
            dialect == Dialect::Mysql && session != Session::Unchanged && alters_parsing(statement);
        repeatable += usize::from(session == Session::Repeatable);
        effects.session = effects.session.max(session);
    }
    if effects.session == Session::Repeatable && repeatable < count {
        effects.session = Session::Changed;
    }
    effects.is_clean_up &= count == 1;
    effects.is_inquiry = count == 1 && is_inquiry(&tokens);
    effects.is_compound = count > 1 || tokens.first().is_some_and(|verb| verb.is_any("call execute"));
    effects
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Rollback {
    Whole = 1,
    ToSavepoint = 2,
}

/// For a text that rolls back, and does nothing else.
pub fn rollback(sql: &[u8], dialect: Dialect) -> Option<Rollback> {
    let effects = of(sql, dialect);
    match effects.events[..] {
        _ if effects.is_compound || tokens::split(sql, dialect).iter().any(|it| it.is_any("chain prepared xa")) => None,
        [Event::RollBack] => Some(Rollback::Whole),
        [Event::RollBackTo(_)] => Some(Rollback::ToSavepoint),
        _ => None,
    }
}

fn alters_parsing(statement: &[Token]) -> bool {
    const WORDS: &str = "sql_mode names character charset character_set_client character_set_connection \
        collation_connection";
    statement[0].is_word("use") || (statement[0].is_word("set") && statement.iter().any(|token| token.is_any(WORDS)))
}

fn defines_routine(statement: &[Token]) -> bool {
    let mut kinds = statement.iter().filter(|it| it.is_any("procedure function trigger event table view index"));
    statement[0].is_word("create") && kinds.next().is_some_and(|kind| !kind.is_any("table view index"))
}

/// Statements that leave the session alone, unless they call something that does not.
const QUERIES: &str = "select update delete with values table show explain describe desc fetch move";
const INSERTS: &str = "insert replace merge copy load";
const ADMINISTRATION: &str = "alter truncate rename grant revoke comment analyze analyse vacuum optimize repair check \
    checksum reindex cluster refresh checkpoint notify kill help reassign";

impl Effects {
    fn note(&mut self, event: Event, session: Session) -> Session {
        self.events.push(event);
        session
    }

    fn add(&mut self, statement: &[Token], dialect: Dialect) -> Session {
        let statement = &statement[statement.iter().take_while(|&&it| it == Token::Symbol(b'(')).count()..];
        let [verb, rest @ ..] = statement else { return Session::Unchanged };
        let is_mysql = dialect == Dialect::Mysql;
        let next_is = |words| rest.first().is_some_and(|next| next.is_any(words));
        let has = |words| rest.iter().any(|token| token.is_any(words));
        let last = || rest.last().map(name).unwrap_or_default();
        let first = || rest.first().map(name).unwrap_or_default();
        let (event, session) = match () {
            () if verb.is_any(QUERIES) || verb.is_any(INSERTS) || (is_mysql && verb.is_word("do")) => {
                if verb.is_word("load") && !is_mysql {
                    return self.note(Event::Unknown, Session::Changed);
                }
                self.reads_previous |= verb.is_word("show") && has("warnings errors") && !has("from like");
                let session = self.add_expressions(statement, dialect);
                self.inserts |= verb.is_any(INSERTS) || (verb.is_any("with explain") && has("insert merge"));
                return session;
            }
            () if verb.is_any(ADMINISTRATION) => return Session::Unchanged,
            () if verb.is_word("set") => return self.add_set(rest, dialect),
            () if verb.is_word("create") => return self.add_create(rest, dialect),
            () if verb.is_word("drop") && next_is("prepare") => {
                (Event::Drop(Asset::Prepared(last())), Session::Changed)
            }
            () if verb.is_word("drop") => {
                let names = rest.split(|&it| it == Token::Symbol(b',')).filter(|_| has("table view sequence"));
                let names = names.filter_map(|it| it.iter().rfind(|word| !word.is_any("cascade restrict")));
                self.events.extend(names.map(|it| Event::Drop(Asset::TemporaryTable(name(it)))));
                return if next_is("temporary") { Session::Changed } else { Session::Unchanged };
            }
            () if verb.is_word("begin") && next_is("not") => (Event::Unknown, Session::Changed),
            () if verb.is_word("begin") || (verb.is_word("start") && next_is("transaction")) => {
                (Event::Begin, Session::Unchanged)
            }
            () if verb.is_word("rollback") && has("to") => (Event::RollBackTo(last()), Session::Unchanged),
            () if verb.is_any("rollback abort") || (verb.is_word("xa") && next_is("rollback")) => {
                (Event::RollBack, Session::Unchanged)
            }
            () if verb.is_any("commit end") || (verb.is_word("prepare") && next_is("transaction")) => {
                (Event::Commit, Session::Unchanged)
            }
            () if verb.is_word("xa") && next_is("start begin") => (Event::Begin, Session::Unchanged),
            () if verb.is_word("xa") && next_is("commit") => (Event::Commit, Session::Unchanged),
            () if verb.is_word("xa") => return Session::Unchanged,
            () if verb.is_word("savepoint") => (Event::Savepoint(last()), Session::Unchanged),
            () if verb.is_word("release") => (Event::Release(last()), Session::Unchanged),
            () if verb.is_word("use") || (verb.is_word("reset") && !is_mysql) => (Event::Set, Session::Repeatable),
            // PostgreSQL's table locks end with the transaction.
            () if verb.is_word("lock") && !is_mysql => return Session::Unchanged,
            () if verb.is_any("lock unlock") && next_is("table tables") => (Event::Lock, Session::Changed),
            () if verb.is_word("flush") && has("lock") => (Event::Lock, Session::Changed),
            () if verb.is_word("flush") && !has("export") => return Session::Unchanged,
            () if verb.is_word("listen") => (Event::Create(Asset::Channel(last())), Session::Changed),
            () if verb.is_word("unlisten") => (Event::Drop(Asset::Channel(last())), Session::Changed),
            () if verb.is_word("prepare") => (Event::Create(Asset::Prepared(first())), Session::Changed),
            () if verb.is_word("deallocate") => {
                self.is_clean_up = true;
                (Event::Drop(Asset::Prepared(last())), Session::Changed)
            }
            () if verb.is_word("declare") && !has("hold") => return Session::Unchanged,
            () if verb.is_word("declare") => (Event::Create(Asset::Cursor(first())), Session::Changed),
            () if verb.is_word("close") => (Event::Drop(Asset::Cursor(last())), Session::Unchanged),
            () if verb.is_word("get") && has("diagnostics") => {
                self.reads_previous = true;
                (Event::Set, Session::Changed)
            }
            () => {
                self.add_expressions(statement, dialect);
                self.inserts = true;
                (Event::Unknown, Session::Changed)
            }
        };
        self.note(event, session)
    }

    fn add_expressions(&mut self, statement: &[Token], dialect: Dialect) -> Session {
        let (before, is_mysql) = (self.events.len(), dialect == Dialect::Mysql);
        for start in 0..statement.len() {
            let event = match &statement[start..] {
                [callee @ (Token::Word(_) | Token::Literal(_)), Token::Symbol(b'('), arguments @ ..] => {
                    self.add_call(&name(callee), arguments)
                }
                [Token::Symbol(b':'), Token::Symbol(b'='), ..] if is_mysql => Some(Event::Set),
                [into, Token::Symbol(b'@'), ..] if is_mysql && into.is_word("into") => Some(Event::Set),
                [into, rest @ ..] if !is_mysql && into.is_word("into") && statement[0].is_any("select with") => {
                    let is_insert = statement[..start].last().is_some_and(|it| it.is_any("insert merge"));
                    temporary_table(rest).filter(|_| !is_insert).map(Event::Create)
                }
                [Token::Symbol(b'@' | b'.'), variable, ..] if is_mysql && has_system_variable(statement) => {
                    self.reads_previous |= variable.is_any("warning_count error_count");
                    self.reads_insert_id |= variable.is_any("last_insert_id identity") && !self.inserts;
                    None
                }
                [which, value, of, ..] if is_mysql && value.is_word("value") && of.is_word("for") => {
                    self.add_call(if which.is_word("next") { b"nextval" } else { b"currval" }, &[])
                }
                [word, ..] => {
                    self.counts_rows |= is_mysql && word.is_word("sql_calc_found_rows");
                    None
                }
                [] => None,
            };
            self.events.extend(event);
        }
        if self.events.len() > before { Session::Changed } else { Session::Unchanged }
    }

    /// What an earlier statement of the same text has left is the caller's own.
    fn add_call(&mut self, name: &[u8], arguments: &[Token]) -> Option<Event> {
        match function(name)? {
            Function::Previous => self.reads_previous |= !self.counts_rows,
            Function::InsertId if name == b"last_insert_id" && arguments.first() != Some(&Token::Symbol(b')')) => {
                self.inserts = true;
            }
            Function::InsertId => {
                self.reads_insert_id |= !self.inserts;
                self.reads_sequence |= arguments.first() != Some(&Token::Symbol(b')'));
            }
            Function::Inquiry => {}
            Function::NextValue => (self.inserts, self.advances_sequence) = (true, true),
            Function::Lock => return Some(Event::Lock),
            Function::Set => return (!is_local_setting(arguments)).then_some(Event::Set),
            Function::Unknown => return Some(Event::Unknown),
        }
        None
    }

    fn add_set(&mut self, rest: &[Token], dialect: Dialect) -> Session {
        let next_is = |words| rest.first().is_some_and(|next| next.is_any(words));
        match dialect {
            Dialect::Postgres if next_is("local transaction constraints") => return Session::Unchanged,
            Dialect::Mysql if next_is("transaction") => return self.note(Event::SetNextTransaction, Session::Changed),
            Dialect::Mysql if next_is("statement") => {
                let start = rest.iter().position(|token| token.is_word("for")).map_or(0, |at| at + 1);
                return self.add(&rest[start..], dialect);
            }
            Dialect::Mysql if next_is("global persist persist_only password default") => {
                if !rest.contains(&Token::Symbol(b',')) {
                    return Session::Unchanged;
                }
                return self.note(Event::Set, Session::Changed);
            }
            _ => {}
        }
        let is_autocommit = |it: &[Token]| it[0].is_word("autocommit") && dialect == Dialect::Mysql;
        if let Some(at) = rest.windows(2).position(is_autocommit) {
            let value = rest[at + 1..].iter().find(|token| !matches!(token, Token::Symbol(_))).map(name);
            let is_on = matches!(value.as_deref(), Some(b"1" | b"on" | b"true" | b"default"));
            self.events.push(Event::Autocommit(is_on));
            if !rest.contains(&Token::Symbol(b',')) {
                return Session::Unchanged;
            }
            self.add_expressions(rest, dialect);
            return self.note(Event::Set, Session::Changed);
        }
        self.add_expressions(rest, dialect);
        let is_constant = match dialect {
            Dialect::Mysql => rest.split(|&token| token == Token::Symbol(b',')).all(assigns_constant),
            Dialect::Postgres => !rest.iter().any(|token| matches!(token, Token::Positional(_) | Token::Named(_))),
        };
        self.note(Event::Set, if is_constant { Session::Repeatable } else { Session::Changed })
    }

    fn add_create(&mut self, rest: &[Token], dialect: Dialect) -> Session {
        let ends_with_transaction = rest.windows(2).any(|pair| pair[0].is_word("commit") && pair[1].is_word("drop"));
        let is_filled = rest.iter().take(4).any(|token| token.is_word("table"));
        let session = if is_filled && rest.iter().any(|token| token.is_word("select")) {
            self.add_expressions(rest, dialect)
        } else {
            Session::Unchanged
        };
        match temporary_table(rest).filter(|_| !ends_with_transaction) {
            Some(table) => self.note(Event::Create(table), Session::Changed),
            None => session,
        }
    }
}

fn has_system_variable(statement: &[Token]) -> bool {
    statement.windows(2).any(|pair| pair == [Token::Symbol(b'@'); 2])
}

/// Whether the last argument of `set_config` says that it ends with the transaction.
fn is_local_setting(arguments: &[Token]) -> bool {
    let mut depth = 0;
    let end = arguments.iter().position(|&token| {
        depth += i32::from(token == Token::Symbol(b'(')) - i32::from(token == Token::Symbol(b')'));
        depth < 0
    });
    matches!(end.map(|end| &arguments[..end]), Some([.., Token::Symbol(b','), last]) if last.is_word("true"))
}

/// What the words after `CREATE` or `INTO` name, if it is temporary.
fn temporary_table(tokens: &[Token]) -> Option<Asset> {
    const WORDS: &str = "or replace global local temp temporary recursive table view sequence if not exists";
    let (words, rest) = tokens.split_at(tokens.iter().take_while(|token| token.is_any(WORDS)).count());
    let (schema, table) = match rest {
        [schema, Token::Symbol(b'.'), table, ..] => (Some(name(schema)), table),
        _ => (None, rest.first()?),
    };
    let modifiers = &words[..words.iter().position(|word| word.is_any("table view sequence")).unwrap_or(words.len())];
    let is_temporary =
        modifiers.iter().any(|word| word.is_any("temp temporary")) || schema.is_some_and(|it| it == b"pg_temp");
    is_temporary.then(|| Asset::TemporaryTable(name(table)))
}

/// One of the assignments of MySQL's `SET`.
fn assigns_constant(assignment: &[Token]) -> bool {
    let value = assignment
        .iter()
        .position(|&token| token == Token::Symbol(b'='))
        .map_or(assignment, |at| &assignment[at + 1..]);
    value.iter().all(|token| match token {
        Token::Word(word) => {
            let word = word.to_ascii_lowercase();
            ![b"current_".as_slice(), b"localtime", b"utc_"].iter().any(|clock| word.starts_with(clock))
        }
        Token::Literal(_) | Token::Symbol(b'-' | b'+' | b'.') => true,
        _ => false,
    })
}

/// Without its quotes, and in lower case.
fn name(token: &Token) -> Vec<u8> {
    match *token {
        Token::Literal([b'"' | b'`' | b'\'', inner @ .., _]) => inner.to_ascii_lowercase(),
        Token::Word(text) | Token::Literal(text) => text.to_ascii_lowercase(),
        Token::Symbol(symbol) => vec![symbol],
        Token::Positional(_) | Token::Named(_) => Vec::new(),
    }
}

/// The table of a PostgreSQL `INSERT`, as it is written.
pub fn table_of_insert(sql: &[u8]) -> Option<Vec<u8>> {
    let tokens = tokens::split(sql, Dialect::Postgres);
    let start = tokens.windows(2).position(|pair| pair[0].is_word("insert") && pair[1].is_word("into"))?;
    match tokens[start + 2..] {
        [
            Token::Word(schema) | Token::Literal(schema),
            Token::Symbol(b'.'),
            Token::Word(table) | Token::Literal(table),
            ..,
        ] => Some([schema, b".", table].concat()),
        [Token::Word(table) | Token::Literal(table), ..] => Some(table.into()),
        _ => None,
    }
}

fn is_inquiry(statement: &[Token]) -> bool {
    match statement {
        [verb, ..] if verb.is_word("show") => true,
        [verb, Token::Symbol(b'@'), Token::Symbol(b'@'), ..] => verb.is_word("select"),
        [verb, function, Token::Symbol(b'('), ..] => {
            verb.is_word("select") && function.is_any("version current_setting")
        }
        _ => false,
    }
}
