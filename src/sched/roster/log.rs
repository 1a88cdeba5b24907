//! The settings that every connection of a pool must have, in the order in which they were made.

/// How much of a log a connection has had.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Position(u64);

/// Keeps only the latest setting of each subject, so a worker that switches tenants for ever keeps one.
pub struct Log<S> {
    entries: Vec<(Position, Vec<u8>, S)>,
    end: Position,
}

impl<S> Default for Log<S> {
    fn default() -> Self {
        Self { entries: Vec::new(), end: Position::default() }
    }
}

impl<S> Log<S> {
    #[inline]
    pub fn end(&self) -> Position {
        self.end
    }

    /// Gives the setting that this one overrides.
    #[must_use]
    pub fn push(&mut self, subject: Vec<u8>, setting: S) -> Option<S> {
        let earlier = self.entries.iter().position(|(_, other, _)| *other == subject);
        self.end.0 += 1;
        self.entries.push((self.end, subject, setting));
        earlier.map(|index| self.entries.remove(index).2)
    }

    /// The first setting that a connection at `position` lacks, and where that takes it.
    pub fn after(&self, position: Position) -> Option<(Position, &S)> {
        self.entries.iter().find(|(own, ..)| *own > position).map(|(own, _, setting)| (*own, setting))
    }

    pub fn settings(&self) -> impl ExactSizeIterator<Item = &S> {
        self.entries.iter().map(|(.., setting)| setting)
    }
}
