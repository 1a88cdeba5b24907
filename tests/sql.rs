//! What statements are taken to do to their session.

#[path = "../src/hooks/sql/effects.rs"]
mod effects;
#[path = "../src/hooks/sql/tokens.rs"]
mod tokens;

use effects::{Asset, Effects, Event, Session};
use tokens::Dialect::{self, Mysql, Postgres};

/// Also checks that the short cut agrees.
fn of(sql: &str, dialect: Dialect) -> Effects {
    let effects = effects::of(sql.as_bytes(), dialect);
    assert_eq!(effects, effects::of_any(sql.as_bytes(), dialect), "{sql}");
    effects
}

/// `statements` are separated by `|`.
fn check(dialect: Dialect, statements: &str, holds: impl Fn(Effects) -> bool) {
    for sql in statements.split('|') {
        assert!(holds(of(sql, dialect)), "{sql}: {:?}", of(sql, dialect));
    }
}

#[test]
fn ordinary_statements_leave_the_session_alone() {
    let both = "SELECT 1|select count(*) from t where a in (1)|(SELECT 1) UNION (SELECT 2)|UPDATE t SET a = 1|\
        INSERT INTO t (a) VALUES ('x@y; SET a = 1')|/* SET */ DELETE FROM t|WITH a AS (SELECT 1) SELECT * FROM a|\
        CREATE TABLE temp (a int)|CREATE TABLE t (temp int)|DROP TABLE t|ALTER TABLE t ADD b int|SHOW TABLES|BEGIN|\
        SELECT 'get_lock(1)'|SELECT 1;||-- USE a\nSELECT 1|SELECT a FROM t FOR UPDATE";
    let mysql = "SELECT @a, @@sql_mode|DO SLEEP(1)|SET GLOBAL a = 1|SET autocommit = 0|SELECT 'it\\'s; USE a'|\
        CREATE PROCEDURE p() BEGIN SELECT 1; SET @a = 1; END|SET STATEMENT a = 1 FOR SELECT 1";
    let postgres = "SET LOCAL a = 1|SELECT set_config('a', f(1), true)|SELECT pg_advisory_xact_lock(1)|LOCK TABLE t|\
        SELECT $a$; SET a = 1$a$|SELECT E'\\'; SET a = 1'|/* /* */ SET */ SELECT 1|SELECT f(a := 1), b @> c|\
        CREATE TEMP TABLE t (a int) ON COMMIT DROP|DECLARE c CURSOR FOR SELECT 1|SET TRANSACTION READ ONLY";
    for (dialect, statements) in [(Mysql, both), (Postgres, both), (Mysql, mysql), (Postgres, postgres)] {
        check(dialect, statements, |it| it.session == Session::Unchanged && !it.reads_previous && !it.reads_insert_id);
    }
}

#[test]
fn constants_can_be_set_again() {
    let mysql = "USE `a`|SET NAMES 'utf8mb4' COLLATE 'x', SESSION sql_mode='A,B'|SET @a = -1.5, @@session.b := ON|\
        /*!40101 SET NAMES utf8 */|USE a; SET b = 1;|SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED";
    check(Mysql, mysql, |it| it.session == Session::Repeatable);
    check(Postgres, "SET search_path TO a, \"b\"|set time zone 'UTC'|RESET ALL", |it| {
        it.session == Session::Repeatable
    });
}

#[test]
fn all_else_is_a_change() {
    let mysql = "SET @a = @a + 1|SET @a = NOW()|SET @a = ?|SET @a = CURRENT_TIMESTAMP|SELECT @a := 1|SELECT @a:=b|\
        SELECT 1 INTO @a|CALL p()|SELECT GET_LOCK ('a', 1)|LOCK TABLES t READ|CREATE TEMPORARY TABLE t (a int)|\
        SET a = 1; DELETE FROM t|SELECT 1--1; USE a|HANDLER t OPEN|PREPARE s FROM 'x'|SET TRANSACTION READ ONLY|\
        SELECT get_lock/**/('a', 1)|nonsense|BEGIN NOT ATOMIC SELECT 1; END";
    let postgres = "SELECT set_config('a', 'b', false)|SELECT pg_catalog.set_config($1, $2, $3)|LISTEN a|DISCARD ALL|\
        SELECT pg_try_advisory_lock_shared(1)|SELECT 1 INTO TEMP t|CREATE TABLE pg_temp.t (a int)|DO $$ BEGIN END $$|\
        DECLARE c CURSOR WITH HOLD FOR SELECT 1|SELECT '\\'; SET a = 1|SELECT \"set_config\"('a', 'b', false)";
    check(Mysql, mysql, |it| it.session == Session::Changed);
    check(Postgres, postgres, |it| it.session == Session::Changed);
}

#[test]
fn questions_about_earlier_statements() {
    let previous = "SELECT FOUND_ROWS()|select row_count()|SHOW WARNINGS|SHOW COUNT(*) ERRORS|SELECT @@warning_count";
    check(Mysql, previous, |it| it.reads_previous);
    let ids =
        "SELECT LAST_INSERT_ID()|INSERT INTO t VALUES (last_insert_id())|SET @a = LAST_INSERT_ID()|SELECT @@identity";
    check(Mysql, ids, |it| it.reads_insert_id);
    check(Postgres, "SELECT LASTVAL()|SELECT currval('s')", |it| it.reads_insert_id && !it.inserts);
    let own =
        "INSERT INTO t VALUES (1); SELECT LAST_INSERT_ID()|UPDATE t SET a = LAST_INSERT_ID(a + 1)|REPLACE t SET a = 1";
    check(Mysql, own, |it| it.inserts && !it.reads_insert_id);
    check(Postgres, "SELECT nextval('s')|WITH a AS (INSERT INTO t VALUES (1)) SELECT 1", |it| it.inserts);
    check(Mysql, "SELECT NEXT VALUE FOR s|select nextval(s)", |it| it.advances_sequence && !it.reads_insert_id);
    let previous = "SELECT PREVIOUS VALUE FOR s|SELECT LASTVAL(s)|insert t values (previous value\nfor s)";
    check(Mysql, previous, |it| it.reads_insert_id && it.reads_sequence);
    check(Mysql, "SELECT DISTINCT SQL_CALC_FOUND_ROWS a FROM t", |it| it.counts_rows);
    check(Postgres, "DEALLOCATE \"a\"", |it| it.is_clean_up);
}

#[test]
fn some_settings_change_what_a_text_means() {
    let altering = "USE a|SET NAMES latin1|SET @a = 1, @@session.sql_mode = ''|SET @a = 1; USE a|SET CHARACTER SET a";
    check(Mysql, altering, |it| it.alters_parsing);
    check(Mysql, "SET @a = 'names'|SELECT @@sql_mode|SET GLOBAL sql_mode = ''|CALL p()", |it| !it.alters_parsing);
}

#[test]
fn only_a_plain_rollback_is_one() {
    let kind = |sql: &str| effects::rollback(sql.as_bytes(), Mysql);
    assert_eq!(kind("rollback /* name */ ;"), Some(effects::Rollback::Whole));
    assert_eq!(kind("ROLLBACK TO SAVEPOINT a"), Some(effects::Rollback::ToSavepoint));
    assert_eq!(["COMMIT", "ROLLBACK; DELETE FROM t", "ROLLBACK AND CHAIN", "XA ROLLBACK 'a'"].map(kind), [None; 4]);
}

#[test]
fn events_come_in_order() {
    let name = || b"a".to_vec();
    let sql =
        "START TRANSACTION; SAVEPOINT A; ROLLBACK TO SAVEPOINT `a`; RELEASE SAVEPOINT a; COMMIT; SET @@autocommit=OFF";
    let expected = [
        Event::Begin,
        Event::Savepoint(name()),
        Event::RollBackTo(name()),
        Event::Release(name()),
        Event::Commit,
        Event::Autocommit(false),
    ];
    assert_eq!(of(sql, Mysql).events, expected);
    let sql = "CREATE TEMP TABLE IF NOT EXISTS a (b int); DROP TABLE IF EXISTS \"a\" CASCADE";
    let table = || Asset::TemporaryTable(name());
    assert_eq!(of(sql, Postgres).events, [Event::Create(table()), Event::Drop(table())]);
}

#[test]
fn tables_and_inquiries() {
    assert_eq!(effects::table_of_insert(b"insert into s.\"T\" (a) values (1)").unwrap(), b"s.\"T\"");
    check(Mysql, "SELECT @@SESSION.sql_mode|select version()|SET NAMES utf8|USE a", |it| {
        it.may_set_up() && !it.is_plain()
    });
    check(Mysql, "SELECT 1|DELETE FROM t", |it| !it.may_set_up() && it.is_plain());
    assert!(Asset::Channel(b"a".into()).goes_with(&Asset::Channel(b"*".into())));
}

#[test]
fn no_text_panics() {
    let parts: Vec<_> =
        "select |set |create |drop |into |(|)|'|\"|`|$|$a$|/*|/*!|*/|--|\\|@|:|=|;|,|.|e|temp |for |statement "
            .split('|')
            .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..50_000 {
        let sql: String = (0..random.usize(..8)).map(|_| parts[random.usize(..parts.len())]).collect();
        for dialect in [Mysql, Postgres] {
            effects::of(sql.as_bytes(), dialect);
            effects::table_of_insert(sql.as_bytes());
        }
    }
}
