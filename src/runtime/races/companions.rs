//! Shared properties that are set together with an isolated one, such as a note of which tenant is selected.
//!
//! Another task that reads one has half of the selection, though no wait came between anybody's accesses.

use rustc_hash::FxHashMap;

use super::{flow::Tick, history::Event};
use crate::zend::access::Identity;

/// A call that assigns more than this many properties is no setter.
const MOST_ASSIGNMENTS: usize = 32;

/// A task's assignment of a shared property, and of an isolated one in the same call.
pub struct Pair {
    pub shared: Event,
    pub isolated: Event,
}

pub struct Assignment {
    pub variable: Identity,
    pub owner: usize,
    pub is_isolated: bool,
    pub event: Event,
}

#[derive(Default)]
pub struct Companions {
    /// When the call that assigned last began, and what it has assigned.
    call: (Tick, Vec<Assignment>),
    /// By object, and then by variable. No inner map is empty.
    pairs: FxHashMap<Option<u32>, FxHashMap<u64, Pair>>,
}

impl Companions {
    /// `call` is when the running call began.
    pub fn note(&mut self, call: Tick, now: Assignment) {
        self.forget(now.variable);
        let (latest, earlier) = &mut self.call;
        if std::mem::replace(latest, call) != call || earlier.len() == MOST_ASSIGNMENTS {
            earlier.clear();
        }
        let is_partner = |it: &&Assignment| {
            it.owner == now.owner && it.is_isolated != now.is_isolated && it.event.is_by(&now.event.task)
        };
        for partner in earlier.iter().filter(is_partner) {
            let (isolated, shared) = if now.is_isolated { (&now, partner) } else { (partner, &now) };
            let pair = Pair { shared: shared.event.clone(), isolated: isolated.event.clone() };
            self.pairs.entry(shared.variable.object).or_default().insert(shared.variable.number, pair);
        }
        earlier.push(now);
    }

    /// The pair of which this read sees only the shared half.
    #[inline]
    pub fn take_half_seen(&mut self, variable: Identity, read: &Event) -> Option<Pair> {
        let Pair { shared, isolated } = self.pairs.get(&variable.object)?.get(&variable.number)?;
        if shared.is_by(&read.task) || read.inherits(isolated) { None } else { self.take(variable) }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    pub fn forget(&mut self, variable: Identity) {
        self.take(variable);
    }

    fn take(&mut self, variable: Identity) -> Option<Pair> {
        let pairs = self.pairs.get_mut(&variable.object)?;
        let pair = pairs.remove(&variable.number);
        if pairs.is_empty() {
            self.pairs.remove(&variable.object);
        }
        pair
    }

    /// An object's handle and address are used again.
    pub fn forget_object(&mut self, handle: u32) {
        self.pairs.remove(&Some(handle));
        self.call.1.retain(|it| it.variable.object != Some(handle));
    }
}
