//! First-in, first-out lists of tasks that can be left from the middle in constant time.

use std::num::NonZeroU32;

use slab::Slab;
use slotmap::SlotMap;

use super::TaskId;

slotmap::new_key_type! {
    pub struct ListId;
}

/// One task's place in one list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct LinkId(NonZeroU32);

impl LinkId {
    fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

pub(super) struct Link {
    pub task: TaskId,
    pub tag: u32,
    pub list: ListId,
    prev: Option<LinkId>,
    pub next: Option<LinkId>,
    /// The same task's place in another list. A task keeps only the first link of such a chain.
    pub sibling: Option<LinkId>,
}

#[derive(Default)]
struct Ends {
    head: Option<LinkId>,
    tail: Option<LinkId>,
}

#[derive(Default)]
pub(super) struct Lists {
    ends: SlotMap<ListId, Ends>,
    links: Slab<Link>,
}

impl Lists {
    pub fn create(&mut self) -> ListId {
        self.ends.insert(Ends::default())
    }

    /// Tasks still in the list keep their links until they leave.
    pub fn destroy(&mut self, list: ListId) {
        self.ends.remove(list);
    }

    #[inline]
    pub fn head(&self, list: ListId) -> Option<LinkId> {
        self.ends.get(list)?.head
    }

    #[inline]
    pub fn link(&self, link: LinkId) -> &Link {
        &self.links[link.index()]
    }

    pub fn iter(&self, list: ListId) -> impl Iterator<Item = &Link> {
        std::iter::successors(self.head(list).map(|id| self.link(id)), |link| link.next.map(|id| self.link(id)))
    }

    /// Appends `task` to `list`, and adds the link to the task's `chain`.
    #[inline]
    pub fn join(&mut self, chain: &mut Option<LinkId>, task: TaskId, list: ListId, tag: u32) {
        let ends = &mut self.ends[list];
        let index = self.links.insert(Link { task, tag, list, prev: ends.tail, next: None, sibling: *chain });
        let id = u32::try_from(index + 1).ok().and_then(NonZeroU32::new).map(LinkId);
        assert!(id.is_some(), "more than 2^32 waits");
        match ends.tail {
            Some(tail) => self.links[tail.index()].next = id,
            None => ends.head = id,
        }
        ends.tail = id;
        *chain = id;
    }

    /// Takes every link of `chain` out of its list.
    #[inline]
    pub fn leave(&mut self, chain: &mut Option<LinkId>) {
        while let Some(id) = *chain {
            let link = self.links.remove(id.index());
            *chain = link.sibling;
            if let Some(prev) = link.prev {
                self.links[prev.index()].next = link.next;
            }
            if let Some(next) = link.next {
                self.links[next.index()].prev = link.prev;
            }
            if let Some(ends) = self.ends.get_mut(link.list) {
                if link.prev.is_none() {
                    ends.head = link.next;
                }
                if link.next.is_none() {
                    ends.tail = link.prev;
                }
            }
        }
    }

    #[cfg(test)]
    #[allow(dead_code, reason = "tests/sched includes this module and uses it")]
    pub fn link_count(&self) -> usize {
        self.links.len()
    }
}
