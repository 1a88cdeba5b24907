//! Naming what a turn is on.

use std::hash::{BuildHasher, Hash};

/// What a turn is on: a [`Kind`] in the top byte, and below it an address, a descriptor or a hash.
/// Addresses and descriptors are reused, so only a [`ConnectionId`](super::ConnectionId) may be kept across a wait.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Key(u64);

impl Key {
    #[inline]
    pub fn address(self) -> u64 {
        self.0 << 8 >> 8
    }

    /// A small number, if it names a socket's side by its descriptor. Those are few, and taken for every call.
    #[inline(always)]
    pub(super) fn socket_side(self) -> Option<usize> {
        // The two kinds are neighbours, so this moves the one bit in which they differ to the bottom.
        let side = self.0.wrapping_sub(Kind::Reading.at(0).0);
        (side & !(1 << 56) < 1 << 16).then_some((side << 1 | side >> 56) as u32 as usize)
    }

    #[inline]
    pub fn is(self, kind: Kind) -> bool {
        self == kind.at(self.address())
    }
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// A request and its reply, on a socket that the program connected.
    Exchange,
    /// A stream's read side.
    Reading,
    /// A stream's write side.
    Writing = Self::Reading as isize + 1,
    /// A client library's connection, which several objects may share.
    Connection,
    /// A PHP object that is a connection by itself.
    Object,
    /// A prepared statement that a pool may move to another connection.
    Statement,
    /// The making of a connection that others would share.
    Connecting,
    /// The line of those who wait for another turn.
    Lobby,
    /// One call that waits on streams of its own making.
    Call,
}

impl Kind {
    #[inline]
    pub fn at(self, address: u64) -> Key {
        Key((self as u64) << 56 | Key(address).address())
    }

    pub fn named(self, name: impl Hash) -> Key {
        self.at(rustc_hash::FxBuildHasher.hash_one(name))
    }
}
