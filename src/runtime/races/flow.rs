//! What the finder knows of one task: its calls, its waits and its locks.

use std::{cell::Cell, collections::VecDeque, rc::Rc};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::zend::{
    access::{Callee, Frame, Owners, Variable},
    frames::Site,
};

/// How many of a task's waits are remembered, and of its ancestors.
const MOST_WAITS: usize = 32;
const MOST_ANCESTORS: usize = 16;

/// Counts accesses, in all tasks.
pub type Tick = u64;

/// What reports need of a task, which may be after it has ended.
#[derive(Default)]
pub struct Actor {
    pub serial: u64,
    pub name: String,
    pub started: Tick,
    pub has_ended: Cell<bool>,
    /// Their serial numbers, nearest first.
    ancestors: SmallVec<[u64; 2]>,
}

impl Actor {
    pub fn new(serial: u64, name: String, started: Tick, spawner: Option<&Self>) -> Self {
        let line = spawner.into_iter().flat_map(|it| [it.serial].into_iter().chain(it.ancestors.iter().copied()));
        Self { serial, name, started, has_ended: Cell::new(false), ancestors: line.take(MOST_ANCESTORS).collect() }
    }

    /// All tasks descend from the code outside tasks.
    pub fn descends_from(&self, other: &Self) -> bool {
        other.serial == 0 || self.ancestors.contains(&other.serial)
    }
}

/// A [`Site`] that is free to copy.
#[derive(Clone, Copy)]
pub struct Line {
    file: u32,
    number: u32,
}

/// The files that [`Line`]s are in.
#[derive(Default)]
pub struct Files {
    numbers: FxHashMap<usize, u32>,
    sites: Vec<Site>,
}

impl Files {
    fn number_of(&mut self, frame: Frame) -> u32 {
        *self.numbers.entry(frame.file_identity()).or_insert_with(|| {
            self.sites.push(frame.site());
            self.sites.len() as u32 - 1
        })
    }

    pub fn describe(&self, line: Line) -> String {
        self.sites[line.file as usize].on_line(line.number).to_string()
    }
}

/// A call that is under way.
struct Call {
    identity: [usize; 2],
    owners: Owners,
    file: u32,
    /// The first access that it made, or that was made beneath it.
    since: Tick,
}

pub struct Wait {
    began: Tick,
    pub callee: Option<Callee>,
    pub line: Line,
}

/// Names one stretch for which a task holds a lock. Zero is for none.
pub type Hold = u32;

struct Held {
    lock: usize,
    hold: Hold,
    times: u64,
}

#[derive(Default)]
pub struct Flow {
    pub actor: Rc<Actor>,
    /// Outermost first. A call is listed when it, or one beneath it, makes an access.
    calls: Vec<Call>,
    waits: VecDeque<Wait>,
    holds: Vec<Held>,
    last_hold: Hold,
}

impl Flow {
    pub fn new(actor: Actor) -> Self {
        Self { actor: Rc::new(actor), ..Self::default() }
    }

    /// The address of the innermost listed call.
    #[inline]
    pub fn innermost(&self) -> usize {
        self.calls.last().map_or(0, |call| call.identity[0])
    }

    #[inline]
    pub fn depth(&self) -> u32 {
        self.calls.len() as u32
    }

    /// Tells the innermost call from this task's others.
    pub fn call_began(&self) -> Tick {
        self.calls.last().map_or(0, |call| call.since)
    }

    /// Makes `frame` the innermost call, and gives the line that it is at.
    #[inline]
    pub fn enter(&mut self, frame: Frame, now: Tick, files: &mut Files) -> Line {
        let file = match self.calls.last() {
            Some(call) if call.identity == frame.identity() => call.file,
            _ => self.list_calls(frame, now, files),
        };
        Line { file, number: frame.line() }
    }

    fn list_calls(&mut self, frame: Frame, now: Tick, files: &mut Files) -> u32 {
        let innermost = self.calls.last().map(|call| call.identity);
        if frame.caller().map(Frame::identity) == innermost {
            return self.push(frame, now, files);
        }
        let mut unlisted: SmallVec<[Frame; 8]> = SmallVec::new();
        let is_found = std::iter::successors(Some(frame), |frame| frame.caller()).any(|frame| {
            unlisted.extend(Some(frame).filter(|frame| Some(frame.identity()) != innermost));
            Some(frame.identity()) == innermost
        });
        if !is_found {
            // An exception or a Fiber has left calls without a return.
            let kept =
                self.calls.iter().zip(unlisted.iter().rev()).take_while(|(call, it)| call.identity == it.identity());
            let kept = kept.count();
            self.calls.truncate(kept);
            unlisted.truncate(unlisted.len() - kept);
        }
        unlisted.iter().rev().for_each(|&frame| _ = self.push(frame, now, files));
        self.calls.last().map_or(0, |call| call.file)
    }

    #[inline]
    fn push(&mut self, frame: Frame, since: Tick, files: &mut Files) -> u32 {
        let file = files.number_of(frame);
        self.calls.push(Call { identity: frame.identity(), owners: frame.owners(), file, since });
        file
    }

    pub fn leave(&mut self) {
        self.calls.pop();
    }

    /// Whether one piece of code answers for an earlier access and the present one: the call that made either is
    /// under way throughout, or a method of the variable's owner is.
    pub fn has_call_spanning(&self, tick: Tick, depth: u32, variable: Variable) -> bool {
        let spanning = &self.calls[..self.calls.partition_point(|call| call.since <= tick)];
        spanning.len() >= depth.min(self.depth()) as usize || spanning.iter().any(|call| call.owners.include(variable))
    }

    pub fn begin_wait(&mut self, now: Tick, files: &mut Files) {
        // A report names the wait after an access, so with none since there is nothing to add.
        if self.waits.back().is_some_and(|wait| wait.began == now) {
            self.waits.pop_back();
        }
        let wait = Frame::with_innermost(|frame, callee| Wait {
            began: now,
            callee,
            line: Line { file: files.number_of(frame), number: frame.line() },
        });
        if self.waits.len() == MOST_WAITS {
            self.waits.pop_front();
        }
        self.waits.extend(wait);
    }

    /// The wait during which another task made this access, or else the oldest that is remembered.
    pub fn wait_at(&self, tick: Tick) -> Option<&Wait> {
        self.waits.iter().rfind(|wait| wait.began < tick).or(self.waits.front())
    }

    pub fn acquire(&mut self, lock: usize) {
        match self.holds.iter_mut().find(|held| held.lock == lock) {
            Some(held) => held.times += 1,
            None => {
                self.last_hold = self.last_hold.wrapping_add(1).max(1);
                self.holds.push(Held { lock, hold: self.last_hold, times: 1 });
            }
        }
    }

    pub fn release(&mut self, lock: usize) {
        self.holds.iter_mut().filter(|held| held.lock == lock).for_each(|held| held.times -= 1);
        self.holds.retain(|held| held.times > 0);
    }

    #[inline]
    pub fn hold(&self) -> Hold {
        self.holds.last().map_or(0, |held| held.hold)
    }

    /// Once a task has given back a lock, it expects others to change what that guards.
    #[inline]
    pub fn has_released(&self, hold: Hold) -> bool {
        hold != 0 && self.holds.iter().all(|held| held.hold != hold)
    }
}
