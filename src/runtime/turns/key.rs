//! Naming what a turn is on.

use std::hash::{BuildHasher, Hash};

use smallvec::SmallVec;

use crate::zend::Value;

/// What a turn is on: a [`Subject`] in the top byte, and below it an address, a number or a hash.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(u64);

impl Key {
    pub fn address(self) -> u64 {
        self.0 << 8 >> 8
    }
}

pub type Keys = SmallVec<[Key; 4]>;

/// What a turn can be on.
#[derive(Clone, Copy)]
pub enum Subject {
    /// Request and reply on a client socket.
    Conversation,
    Reading,
    Writing,
    Connection,
    Object,
    /// The making of a connection that others would share.
    Connecting,
}

impl Subject {
    #[inline]
    pub fn at(self, address: u64) -> Key {
        Key((self as u64) << 56 | Key(address).address())
    }

    pub fn named(self, name: impl Hash) -> Key {
        self.at(rustc_hash::FxBuildHasher.hash_one(name))
    }

    pub fn object(value: &Value) -> Option<Key> {
        value.as_object().map(|object| Self::Object.at(object.addr() as u64))
    }
}
