//! A queue of values between tasks. Values pass through the waiter's mail, so a wake-up and its value are one step.

use std::{mem, ops::DerefMut};

use super::{Core, ListId, Wake};

/// `S` is the memory of its buffer, a slice of `V` that the caller allocates.
pub struct Channel<S> {
    /// A ring, in which unused slots hold the default value.
    slots: S,
    first: usize,
    count: usize,
    capacity: usize,
    closed: bool,
    /// Tasks parked with a value in their mail.
    pub senders: ListId,
    /// Tasks parked with empty mail.
    pub receivers: ListId,
}

pub enum Unsent<V> {
    Full(V),
    /// Call [`Channel::move_to`] with this many slots, and try again.
    NeedsSlots(V, usize),
    Closed(V),
}

pub enum Received<V> {
    Value(V),
    Empty,
    Closed,
}

impl<V: Default, S: Default + DerefMut<Target = [V]>> Channel<S> {
    pub fn new(capacity: usize, senders: ListId, receivers: ListId) -> Self {
        Self { slots: S::default(), first: 0, count: 0, capacity, closed: false, senders, receivers }
    }

    #[inline(always)]
    pub fn try_send<P>(&mut self, core: &mut Core<P, V>, value: V) -> Result<(), Unsent<V>> {
        if self.closed {
            return Err(Unsent::Closed(value));
        }
        if self.count == 0
            && let Some(mail) = core.grant_by_mail(self.receivers)
        {
            *mail = Some(value);
        } else if self.count < self.slots.len() {
            self.push(value);
        } else if self.count < self.capacity {
            return Err(Unsent::NeedsSlots(value, (self.count * 2).max(4).min(self.capacity)));
        } else {
            return Err(Unsent::Full(value));
        }
        Ok(())
    }

    #[inline(always)]
    pub fn try_receive<P>(&mut self, core: &mut Core<P, V>) -> Received<V> {
        let offered = core.grant_by_mail(self.senders).and_then(Option::take);
        match (self.pop(), offered) {
            (Some(value), Some(next)) => {
                self.push(next);
                Received::Value(value)
            }
            (Some(value), None) | (None, Some(value)) => Received::Value(value),
            (None, None) if self.closed => Received::Closed,
            (None, None) => Received::Empty,
        }
    }

    pub fn close<P>(&mut self, core: &mut Core<P, V>) {
        self.closed = true;
        core.wake_all(self.senders, Wake::Closed);
        core.wake_all(self.receivers, Wake::Closed);
    }

    pub fn buffered<'a>(&'a self) -> impl ExactSizeIterator<Item = &'a V>
    where
        V: 'a,
    {
        (0..self.count).map(|position| &self.slots[self.slot_at(position)])
    }

    /// Gives back the old slots, emptied.
    pub fn move_to(&mut self, mut slots: S) -> S {
        assert!((self.count..=self.capacity).contains(&slots.len()));
        let count = self.count;
        slots.iter_mut().zip(std::iter::from_fn(|| self.pop())).for_each(|(slot, value)| *slot = value);
        (self.first, self.count) = (0, count);
        mem::replace(&mut self.slots, slots)
    }

    #[inline(always)]
    fn slot_at(&self, position: usize) -> usize {
        let index = self.first + position;
        if index < self.slots.len() { index } else { index - self.slots.len() }
    }

    #[inline(always)]
    fn push(&mut self, value: V) {
        let index = self.slot_at(self.count);
        self.count += 1;
        mem::forget(mem::replace(&mut self.slots[index], value));
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<V> {
        self.count = self.count.checked_sub(1)?;
        let value = mem::take(&mut self.slots[self.first]);
        self.first = self.slot_at(1);
        Some(value)
    }
}
