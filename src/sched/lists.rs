//! First-in, first-out lists of tasks that can be left from the middle in constant time.
//!
//! Each list is a ring of nodes with one that stands for the list itself, so joining and leaving need no branches.

use std::num::NonZeroU32;

use super::TaskId;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct ListId {
    node: LinkId,
    generation: u32,
}

/// One task's place in one list.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct LinkId(NonZeroU32);

impl LinkId {
    #[inline(always)]
    fn index(self) -> usize {
        self.0.get() as usize
    }
}

/// The alignment makes its size a power of two.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub(super) struct Link {
    pub task: TaskId,
    pub tag: u32,
    prev: LinkId,
    next: LinkId,
    /// The same task's place in another list. A task keeps only the first link of such a chain.
    /// Unused nodes form a chain too.
    sibling: Option<LinkId>,
    /// How many lists have ended at this node.
    generation: u32,
}

#[derive(Default)]
pub(super) struct Lists {
    /// The first is a placeholder, so that an id is an index.
    nodes: Vec<Link>,
    unused: Option<LinkId>,
}

impl Lists {
    #[inline(always)]
    pub fn link(&self, id: LinkId) -> &Link {
        &self.nodes[id.index()]
    }

    #[inline(always)]
    fn link_mut(&mut self, id: LinkId) -> &mut Link {
        &mut self.nodes[id.index()]
    }

    #[inline(always)]
    fn allocate(&mut self) -> LinkId {
        let Some(id) = self.unused else { return self.grow() };
        self.unused = self.link(id).sibling;
        id
    }

    fn grow(&mut self) -> LinkId {
        let id = u32::try_from(self.nodes.len().max(1)).ok().and_then(NonZeroU32::new).map(LinkId);
        let id = id.expect("fewer than 2^32 waits");
        let link = Link { task: TaskId::default(), tag: 0, prev: id, next: id, sibling: None, generation: 0 };
        if self.nodes.is_empty() {
            self.nodes.push(link);
        }
        self.nodes.push(link);
        id
    }

    /// Takes a node out of its ring, and gives the next in its chain.
    #[inline(always)]
    fn release(&mut self, id: LinkId) -> Option<LinkId> {
        let (unused, nodes) = (self.unused.replace(id), &mut self.nodes[..]);
        let link = &mut nodes[id.index()];
        let (prev, next, sibling) = (link.prev, link.next, std::mem::replace(&mut link.sibling, unused));
        nodes[prev.index()].next = next;
        nodes[next.index()].prev = prev;
        sibling
    }

    pub fn create(&mut self) -> ListId {
        let node = self.allocate();
        let link = self.link_mut(node);
        (link.task, link.prev, link.next) = (TaskId::default(), node, node);
        ListId { node, generation: link.generation }
    }

    /// Tasks still in the list keep their links until they leave.
    pub fn destroy(&mut self, list: ListId) {
        if self.exists(list) {
            self.link_mut(list.node).generation = list.generation.wrapping_add(1);
            self.release(list.node);
        }
    }

    #[inline(always)]
    fn exists(&self, list: ListId) -> bool {
        let index = list.node.index();
        index < self.nodes.len() && self.nodes[index].generation == list.generation
    }

    #[inline(always)]
    pub fn head(&self, list: ListId) -> Option<LinkId> {
        if self.exists(list) { self.after(list.node, list) } else { None }
    }

    #[inline(always)]
    pub fn after(&self, link: LinkId, list: ListId) -> Option<LinkId> {
        Some(self.link(link).next).filter(|&next| next != list.node)
    }

    #[inline]
    pub fn iter(&self, list: ListId) -> impl Iterator<Item = &Link> {
        std::iter::successors(self.head(list), move |&id| self.after(id, list)).map(|id| self.link(id))
    }

    /// Appends `task` to `list`, and adds the link to the task's `chain`.
    #[inline(always)]
    pub fn join(&mut self, chain: &mut Option<LinkId>, task: TaskId, list: ListId, tag: u32) {
        assert!(self.exists(list), "a task joined a list that has ended");
        let id = self.allocate();
        // Through a slice, so that its bounds are read once.
        let nodes = &mut self.nodes[..];
        let prev = std::mem::replace(&mut nodes[list.node.index()].prev, id);
        nodes[prev.index()].next = id;
        let link = &mut nodes[id.index()];
        *link = Link { task, tag, prev, next: list.node, sibling: chain.replace(id), generation: link.generation };
    }

    /// Takes every link of `chain` out of its list.
    #[inline(always)]
    pub fn leave(&mut self, chain: &mut Option<LinkId>) {
        let mut next = chain.take();
        while let Some(id) = next {
            next = self.release(id);
        }
    }

    #[cfg(test)]
    #[allow(dead_code, reason = "tests/sched includes this module and uses it")]
    pub fn link_count(&self) -> usize {
        let is_link = |link: &&Link| link.task != TaskId::default();
        let unused = std::iter::successors(self.unused, |&id| self.link(id).sibling).map(|id| self.link(id));
        self.nodes.iter().filter(is_link).count() - unused.filter(is_link).count()
    }
}
