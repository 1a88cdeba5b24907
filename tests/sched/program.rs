//! What stand-in tasks do, and random trees of it.

use proptest::{collection::vec, option, prelude::*, sample::select};

use crate::sched::{DecidedBy, Nanos};

pub const CHANNEL_CAPACITIES: [usize; 3] = [0, 2, 5];
pub const SEMAPHORE_PERMITS: [usize; 2] = [1, 2];

pub type Block = Vec<Op>;

#[derive(Clone, Debug)]
pub enum Op {
    Yield,
    Sleep(Nanos),
    /// Time passes while the task holds the loop.
    Compute(Nanos),
    Send(usize),
    /// One channel is a plain receive, and more are a select.
    Receive(Vec<usize>),
    Close(usize),
    /// Tasks are named by their order of spawning, modulo how many there are.
    Await(usize, Option<Nanos>),
    Cancel(usize),
    Fail,
    Spawn(Block),
    Scope {
        kind: GroupKind,
        children: Vec<Block>,
        body: Block,
    },
    WithPermit(usize, Block),
    Timeout(Nanos, Block),
    Shield(Block),
    /// Catches everything, cancellation too, and goes on.
    Swallow(Block),
    Finally {
        body: Block,
        clean_up: Block,
    },
}

/// Covers `scope`, `all`, `settle` and `any`.
#[derive(Clone, Copy, Debug)]
pub struct GroupKind {
    pub decided_by: DecidedBy,
    pub wants_results: bool,
    pub timeout: Option<Nanos>,
}

pub const SCOPE: GroupKind = GroupKind { decided_by: DecidedBy::Failure, wants_results: false, timeout: None };

fn group_kind() -> impl Strategy<Value = GroupKind> {
    let decided_by = select(&[DecidedBy::Failure, DecidedBy::Success, DecidedBy::Nothing]);
    let fan_out = (decided_by, option::of(span())).prop_map(|(decided_by, timeout)| GroupKind {
        decided_by,
        wants_results: true,
        timeout,
    });
    prop_oneof![Just(SCOPE), fan_out]
}

#[derive(Clone, Debug)]
pub struct Program {
    pub tasks: Vec<Block>,
    pub grace: Nanos,
    pub shuffle: Option<u64>,
}

/// Spans are few and short so that deadlines collide.
fn span() -> impl Strategy<Value = Nanos> {
    0..6u64
}

fn op() -> impl Strategy<Value = Op> {
    let channel = || 0..CHANNEL_CAPACITIES.len();
    let leaf = prop_oneof![
        4 => Just(Op::Yield),
        8 => span().prop_map(Op::Sleep),
        2 => span().prop_map(Op::Compute),
        8 => channel().prop_map(Op::Send),
        6 => vec(channel(), 1..4).prop_map(Op::Receive),
        1 => channel().prop_map(Op::Close),
        2 => (0..16usize, option::of(span())).prop_map(|(task, limit)| Op::Await(task, limit)),
        5 => (0..16usize).prop_map(Op::Cancel),
        1 => Just(Op::Fail),
    ];
    leaf.prop_recursive(4, 48, 2, |op| {
        let block = || vec(op.clone(), 0..4);
        prop_oneof![
            1 => block().prop_map(Op::Spawn),
            4 => (group_kind(), vec(block(), 1..4), block())
                .prop_map(|(kind, children, body)| Op::Scope { kind, children, body }),
            3 => (0..SEMAPHORE_PERMITS.len(), block()).prop_map(|(semaphore, body)| Op::WithPermit(semaphore, body)),
            4 => (span(), block()).prop_map(|(span, body)| Op::Timeout(span, body)),
            1 => block().prop_map(Op::Shield),
            3 => block().prop_map(Op::Swallow),
            2 => (block(), block()).prop_map(|(body, clean_up)| Op::Finally { body, clean_up }),
        ]
    })
}

pub fn programs() -> impl Strategy<Value = Program> {
    (vec(vec(op(), 1..5), 1..7), span(), option::of(any::<u64>())).prop_map(|(tasks, grace, shuffle)| Program {
        tasks,
        grace,
        shuffle,
    })
}
