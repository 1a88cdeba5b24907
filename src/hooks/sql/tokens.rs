//! Splitting SQL just well enough to find a call and its arguments.

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Dialect {
    Mysql,
    Postgres,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Token<'a> {
    Word(&'a [u8]),
    /// A number, or something in quotes, with them.
    Literal(&'a [u8]),
    /// `?` or `$1`, counted from 0.
    Positional(usize),
    /// `:name`, without the colon.
    Named(&'a [u8]),
    Symbol(u8),
}

impl Token<'_> {
    pub fn is_word(self, word: &str) -> bool {
        matches!(self, Self::Word(own) if own.eq_ignore_ascii_case(word.as_bytes()))
    }

    /// `words` are separated by spaces.
    pub fn is_any(self, words: &str) -> bool {
        matches!(self, Self::Word(_)) && words.split(' ').any(|word| self.is_word(word))
    }
}

pub fn word_length(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80).count()
}

fn length_through(text: &[u8], end: &[u8]) -> usize {
    memchr::memmem::find(text, end).map_or(text.len(), |start| start + end.len())
}

fn quoted_length(text: &[u8], has_escapes: bool) -> usize {
    let (quote, mut length) = (text[0], 1);
    while let Some(&byte) = text.get(length) {
        let is_escape = (byte == b'\\' && has_escapes) || text[length..].starts_with(&[quote, quote]);
        length += if is_escape { 2 } else { 1 };
        if byte == quote && !is_escape {
            break;
        }
    }
    length.min(text.len())
}

/// PostgreSQL's `$tag$ ... $tag$`.
fn dollar_quoted_length(text: &[u8]) -> Option<usize> {
    let tag = text.get(..word_length(&text[1..]) + 2).filter(|tag| tag.ends_with(b"$"))?;
    Some(tag.len() + length_through(&text[tag.len()..], tag))
}

/// PostgreSQL's comments nest.
fn comment_length(text: &[u8], dialect: Dialect) -> usize {
    let (mut depth, mut length) = (1, 2);
    while depth > 0 && length < text.len() {
        match &text[length..] {
            [b'*', b'/', ..] => (depth, length) = (depth - 1, length + 2),
            [b'/', b'*', ..] if dialect == Dialect::Postgres => (depth, length) = (depth + 1, length + 2),
            _ => length += 1,
        }
    }
    length
}

/// The start of a comment whose text MySQL or MariaDB runs, with its version number.
fn executable_comment_start(text: &[u8]) -> Option<usize> {
    let rest = text.strip_prefix(b"/*!").or_else(|| text.strip_prefix(b"/*M!"))?;
    Some(text.len() - rest.len() + rest.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// Leaves out white space and comments.
pub fn split(mut sql: &[u8], dialect: Dialect) -> Vec<Token<'_>> {
    let (mut tokens, mut positions, mut is_in_comment) = (Vec::new(), 0.., false);
    let is_mysql = dialect == Dialect::Mysql;
    while let [first, rest @ ..] = sql {
        let (length, token) = match (first, rest.first()) {
            (b'-', Some(b'-')) if !is_mysql || sql.get(2).is_none_or(|&next| next <= b' ') => {
                (length_through(sql, b"\n"), None)
            }
            (b'#', _) if is_mysql => (length_through(sql, b"\n"), None),
            (b'/', Some(b'*')) if is_mysql && let Some(length) = executable_comment_start(sql) => {
                is_in_comment = true;
                (length, None)
            }
            (b'*', Some(b'/')) if std::mem::take(&mut is_in_comment) => (2, None),
            (b'/', Some(b'*')) => (comment_length(sql, dialect), None),
            (b'e' | b'E', Some(b'\'')) if !is_mysql => {
                let length = 1 + quoted_length(rest, true);
                (length, Some(Token::Literal(&sql[..length])))
            }
            (b'\'' | b'"' | b'`', _) => {
                let length = quoted_length(sql, is_mysql && *first != b'`');
                (length, Some(Token::Literal(&sql[..length])))
            }
            (b'?', _) => (1, positions.next().map(Token::Positional)),
            (b'$', Some(b'1'..=b'9')) => {
                let length = word_length(rest);
                let number = str::from_utf8(&rest[..length]).ok().and_then(|digits| digits.parse::<usize>().ok());
                (1 + length, Some(number.map_or(Token::Symbol(b'$'), |number| Token::Positional(number - 1))))
            }
            (b'$', _) if !is_mysql && let Some(length) = dollar_quoted_length(sql) => {
                (length, Some(Token::Literal(&sql[..length])))
            }
            (b':', _) if word_length(rest) > 0 && tokens.last() != Some(&Token::Symbol(b':')) => {
                (1 + word_length(rest), Some(Token::Named(&rest[..word_length(rest)])))
            }
            _ => match word_length(sql) {
                0 => (1, (!first.is_ascii_whitespace()).then_some(Token::Symbol(*first))),
                length if first.is_ascii_digit() => (length, Some(Token::Literal(&sql[..length]))),
                length => (length, Some(Token::Word(&sql[..length]))),
            },
        };
        tokens.extend(token);
        sql = &sql[length..];
    }
    tokens
}
