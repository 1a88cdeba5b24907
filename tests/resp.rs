//! Where Redis's messages end, which decides how long a task keeps a shared Predis connection.

#[path = "../src/hooks/clients/predis/resp.rs"]
mod resp;

use resp::{Counter, command};

fn counts(parts: &[&str]) -> Vec<usize> {
    let mut counter = Counter::default();
    parts.iter().map(|part| counter.count(part.as_bytes())).collect()
}

#[test]
fn a_reply_ends_with_its_last_part() {
    assert_eq!(counts(&["+OK\r\n", ":1\r\n", "-ERR no\r\n", "$-1\r\n", "*-1\r\n", "*0\r\n"]), [1; 6]);
    assert_eq!(counts(&["$6\r\n", "*9\r", "\n+x", "\r\n"]), [0, 0, 0, 1]);
    assert_eq!(counts(&["*2\r\n", "*1\r\n", ":1\r\n", "$0\r\n", "\r\n"]), [0, 0, 0, 0, 1]);
    assert_eq!(counts(&["%1\r\n", "+key\r\n", "_\r\n"]), [0, 0, 1]);
}

#[test]
fn pushes_and_attributes_answer_no_command() {
    assert_eq!(counts(&[">1\r\n", "+news\r\n", "|1\r\n", "+a\r\n", "+b\r\n", "+OK\r\n"]), [0, 0, 0, 0, 0, 1]);
}

#[test]
fn one_write_can_hold_many_commands() {
    let pipeline = "*2\r\n$3\r\nGET\r\n$4\r\n*1\r\n\r\n*1\r\n$4\r\nPING\r\n";
    assert_eq!(counts(&[pipeline]), [2]);
    assert_eq!(command(pipeline.as_bytes()), Some(&b"GET"[..]));
    assert_eq!([command(b"GET / HTTP/1.1\r\n"), command(b"*"), command(b"")], [None; 3]);
}

#[test]
fn only_a_transactions_ends_are_known_as_text() {
    let name = resp::inline_transaction_command;
    assert_eq!(name(b"MULTI\r\nINCR a\r\n"), Some(b"MULTI".as_slice()));
    assert_eq!(name(b"MULTI\r\nINCR a\r\nEXEC\r\n"), Some(b"EXEC".as_slice()));
    assert_eq!(name(b"DISCARD\r\n"), Some(b"DISCARD".as_slice()));
    assert_eq!(name(b"SITE EXEC\r\n"), None);
    assert_eq!(name(b"SELECT inbox\r\n"), None);
}

#[test]
fn the_database_of_a_select() {
    assert_eq!(resp::first_argument_as_number(b"*2\r\n$6\r\nSELECT\r\n$2\r\n12\r\n"), Some(12));
}
