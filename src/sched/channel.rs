//! A queue of values between tasks. Values pass through the waiter's mail, so a wake-up and its value are one step.

use std::collections::VecDeque;

use super::{Core, ListId, Wake};

pub struct Channel<V> {
    buffer: VecDeque<V>,
    capacity: usize,
    closed: bool,
    /// Tasks parked with a value in their mail.
    pub senders: ListId,
    /// Tasks parked with empty mail.
    pub receivers: ListId,
}

pub enum Unsent<V> {
    Full(V),
    Closed(V),
}

pub enum Received<V> {
    Value(V),
    Empty,
    Closed,
}

impl<V> Channel<V> {
    pub fn new(capacity: usize, senders: ListId, receivers: ListId) -> Self {
        Self { buffer: VecDeque::new(), capacity, closed: false, senders, receivers }
    }

    #[inline(always)]
    pub fn try_send<P>(&mut self, core: &mut Core<P, V>, value: V) -> Result<(), Unsent<V>> {
        if self.closed {
            return Err(Unsent::Closed(value));
        }
        if self.buffer.is_empty()
            && let Some(mail) = core.grant_by_mail(self.receivers)
        {
            *mail = Some(value);
        } else if self.buffer.len() < self.capacity {
            self.buffer.push_back(value);
        } else {
            return Err(Unsent::Full(value));
        }
        Ok(())
    }

    #[inline(always)]
    pub fn try_receive<P>(&mut self, core: &mut Core<P, V>) -> Received<V> {
        let offered = core.grant_by_mail(self.senders).and_then(Option::take);
        match (self.buffer.pop_front(), offered) {
            (Some(value), Some(next)) => {
                self.buffer.push_back(next);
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

    pub fn buffered(&self) -> impl ExactSizeIterator<Item = &V> {
        self.buffer.iter()
    }
}
