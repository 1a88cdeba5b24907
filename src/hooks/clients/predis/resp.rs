//! Just enough of Redis's protocol to tell where each command and each reply ends.

/// The name of the first command, if the bytes are in Redis's protocol.
#[inline]
pub fn command(bytes: &[u8]) -> Option<&[u8]> {
    let mut lines = bytes.strip_prefix(b"*")?.get(..bytes.len().min(32) - 1)?.split(|&byte| byte == b'\n');
    lines.nth(1)?.starts_with(b"$").then(|| lines.next()?.strip_suffix(b"\r"))?
}

pub fn first_argument_as_number(command: &[u8]) -> Option<i64> {
    str::from_utf8(command.split(|&byte| byte == b'\n').nth(4)?).ok()?.trim_end().parse().ok()
}

/// As [`command`], for a transaction's start or end that is typed as a line of text. Other such commands could be anything.
#[inline]
pub fn inline_transaction_command(bytes: &[u8]) -> Option<&[u8]> {
    let text = bytes.strip_suffix(b"\r\n")?;
    let is_last = |name: &&[u8]| text.strip_suffix(*name).is_some_and(|rest| rest.is_empty() || rest.ends_with(b"\n"));
    let end = [b"EXEC".as_slice(), b"DISCARD"].into_iter().find(is_last);
    end.or_else(|| bytes.starts_with(b"MULTI\r\n").then_some(b"MULTI"))
}

/// Follows one direction of a connection. It must be given whole lines, but a string can come in any parts.
#[derive(Default)]
pub struct Counter {
    /// What is left of the present message.
    values: usize,
    bytes: usize,
    /// A push answers no command.
    is_push: bool,
}

impl Counter {
    /// Returns how many messages end in these bytes.
    pub fn count(&mut self, mut bytes: &[u8]) -> usize {
        let mut ended = 0;
        while let Some(line) = bytes.split_inclusive(|&byte| self.bytes > 0 || byte == b'\n').next() {
            let used = if self.bytes > 0 { self.skip(bytes.len()) } else { self.begin_value(line) };
            bytes = &bytes[used..];
            ended += usize::from(self.values == 0 && self.bytes == 0 && !self.is_push);
        }
        ended
    }

    fn skip(&mut self, available: usize) -> usize {
        let skipped = self.bytes.min(available);
        self.bytes -= skipped;
        skipped
    }

    fn begin_value(&mut self, line: &[u8]) -> usize {
        if self.values == 0 {
            (self.values, self.is_push) = (1, line[0] == b'>');
        }
        self.values -= 1;
        let size = str::from_utf8(&line[1..]).ok().and_then(|text| text.trim_end().parse::<u32>().ok());
        match (line[0], size.map(|size| size as usize)) {
            (b'*' | b'~' | b'>', Some(count)) => self.values += count,
            (b'%', Some(pairs)) => self.values += 2 * pairs,
            (b'|', Some(pairs)) => self.values += 2 * pairs + 1,
            (b'$' | b'=' | b'!', Some(length)) => self.bytes = length + 2,
            _ => {}
        }
        line.len()
    }
}
