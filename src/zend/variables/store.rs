//! The values of the flows that are not running.
//!
//! A flow starts from a snapshot, which it shares with all that started from the same values, and keeps only what
//! it has changed. A snapshot holds its values, so PHP copies one before it changes it, and comparing bits is enough.

use std::mem;

use rustc_hash::FxHashMap;
use slotmap::{DenseSlotMap, Key, SecondaryMap};

use super::{
    Place,
    fixed::{self, Fixed},
    place::Identity,
    saved::Saved,
    variable::Variable,
};
use crate::zend::{access, sys::zend_reference};

slotmap::new_key_type! {
    struct SnapshotId;
}

struct Snapshot {
    /// One for each variable.
    values: Vec<Saved>,
    /// How many flows started from it. The root does not count, so it keeps no old value alive.
    users: usize,
}

#[derive(Default)]
struct Flow {
    /// Only the root can be without one.
    base: SnapshotId,
    /// By position. While the flow runs they are in the variables.
    changes: Vec<(usize, Saved)>,
}

/// Values that have no flow any more. Dropping it can run PHP code.
#[derive(Default)]
pub struct Garbage(Vec<Saved>, Vec<Variable>);

impl Garbage {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty() && self.1.is_empty()
    }
}

/// The isolated variables, and each flow's values. A key with no flow of its own stands for the *root* flow.
#[derive(Default)]
pub struct Store<K: Key> {
    variables: Vec<Variable>,
    positions: FxHashMap<Identity, usize>,
    snapshots: DenseSlotMap<SnapshotId, Snapshot>,
    latest: SnapshotId,
    flows: SecondaryMap<K, Flow>,
    root: Flow,
    /// The flow whose values are in the variables.
    running: K,
    garbage: Garbage,
    /// Registrations and ended flows since variables whose object has gone were last looked for.
    unswept: usize,
}

/// Splits off one variable, with a way to ask about the homes of the rest.
#[inline(always)]
fn with_others(variables: &mut [Variable], at: usize) -> (&mut Variable, impl Fn(*mut zend_reference) -> bool) {
    let (before, rest) = variables.split_at_mut(at);
    let (variable, after) = rest.split_first_mut().expect("a position in use");
    (variable, |reference| before.iter().chain(&*after).any(|other| other.has_home(reference)))
}

impl<K: Key> Store<K> {
    /// Gives flows that exist before the first variable does their own values.
    pub fn start(&mut self, flows: impl Iterator<Item = K>, running: K) {
        flows.for_each(|key| self.spawn(key, false));
        self.running = running;
    }

    fn flow(&mut self, key: K) -> &mut Flow {
        self.flows.get_mut(key).unwrap_or(&mut self.root)
    }

    fn is_root_running(&self) -> bool {
        !self.flows.contains_key(self.running)
    }

    /// Every flow starts from its present value. Does nothing for a variable that is here already.
    pub fn add(&mut self, place: Place) {
        let (identity, at) = (place.identity(), self.variables.len());
        if self.positions.get(&identity).is_some_and(|&known| self.variables[known].place.exists()) {
            return self.garbage.1.push(Variable::new(place));
        }
        self.variables.push(Variable::new(place));
        self.positions.insert(identity, at);
        let mut copies = std::iter::repeat_n(self.copy_running(at), self.snapshots.len() + 1);
        self.snapshots.values_mut().for_each(|snapshot| snapshot.values.extend(copies.next()));
        let last = copies.next().expect("one more than there are snapshots");
        if self.is_root_running() || self.snapshots.contains_key(self.root.base) {
            self.garbage.0.push(last);
        } else {
            self.root.changes.push((at, last));
        }
        self.unswept += 1;
    }

    pub fn contains(&self, variable: access::Variable) -> bool {
        let (address, name) = variable.place();
        self.positions.get(&Identity(address, name.into())).is_some_and(|&at| self.variables[at].place.exists())
    }

    /// Keeps the variables as the running flow has them, until [`Store::restore`].
    pub fn fix(&self) -> Fixed {
        fixed::pin_globals_in_use();
        let mut fixed = Fixed::default();
        self.variables.iter().for_each(|variable| fixed.add(&variable.place));
        fixed
    }

    /// Call when that flow runs again.
    pub fn restore(&mut self, fixed: &mut Fixed) {
        for identity in mem::take(&mut fixed.plain) {
            if let Some(variable) = self.positions.get(&identity).map(|&at| &mut self.variables[at]) {
                fixed.make_plain(&variable.place);
                variable.forget_home();
            }
        }
    }

    fn copy_running(&mut self, at: usize) -> Saved {
        let (variable, is_anothers_home) = with_others(&mut self.variables, at);
        let is_function_static = variable.place.is_function_static;
        let put_back = |saved| {
            let copy = Variable::copy_for_child(is_function_static, &saved, &is_anothers_home);
            (saved, copy)
        };
        // SAFETY: it gets back what it had.
        unsafe { variable.exchange(&is_anothers_home, put_back) }.unwrap_or_default()
    }

    fn copy_parked_root(&mut self) -> Vec<Saved> {
        let (base, count) = (self.snapshots.get(self.root.base), self.variables.len());
        let mut changes = self.root.changes.iter().peekable();
        let copy = |at| {
            let changed = changes.next_if(|(changed, _)| *changed == at).map(|(_, saved)| saved);
            let Some(saved) = changed.or(base.map(|base| &base.values[at])) else { return Saved::default() };
            let (variable, is_anothers_home) = with_others(&mut self.variables, at);
            Variable::copy_for_child(variable.place.is_function_static, saved, &is_anothers_home)
        };
        (0..count).map(copy).collect()
    }

    fn is_running_at(&self, snapshot: SnapshotId) -> bool {
        let holds_all = |it: &Snapshot| self.variables.iter().zip(&it.values).all(|(it, saved)| it.holds(saved));
        self.snapshots.get(snapshot).is_some_and(holds_all)
    }

    /// Starts a flow from the values of the running one, or of the root.
    pub fn spawn(&mut self, key: K, is_from_root: bool) {
        let own = self.flow(self.running).base;
        let base = if is_from_root && !self.is_root_running() {
            match self.root.base {
                base if self.root.changes.is_empty() && self.snapshots.contains_key(base) => base,
                _ => {
                    let values = self.copy_parked_root();
                    self.add_snapshot(values)
                }
            }
        } else if let Some(same) = [own, self.latest].into_iter().find(|&it| self.is_running_at(it)) {
            same
        } else {
            let values = (0..self.variables.len())
                .map(|at| self.variables[at].copy_if_plain().unwrap_or_else(|| self.copy_running(at)))
                .collect();
            self.add_snapshot(values)
        };
        if self.is_root_running() {
            self.root.base = base;
        }
        self.snapshots[base].users += 1;
        self.flows.insert(key, Flow { base, changes: Vec::new() });
    }

    fn add_snapshot(&mut self, values: Vec<Saved>) -> SnapshotId {
        let is_same = |latest: &&Snapshot| values.iter().zip(&latest.values).all(|(one, other)| one.is_same(other));
        match self.snapshots.get(self.latest).filter(is_same) {
            Some(latest) => values.into_iter().zip(&latest.values).for_each(|(copy, same)| copy.drop_copy(same)),
            None => self.latest = self.snapshots.insert(Snapshot { values, users: 0 }),
        }
        self.latest
    }

    /// Puts a flow's values into the variables.
    pub fn enter(&mut self, key: K) {
        let left = mem::replace(&mut self.running, key);
        if left != key && (self.flows.contains_key(left) || self.flows.contains_key(key)) {
            let (from, next) = (self.flow(left).base, self.flow(key));
            let (to, incoming) = (next.base, mem::take(&mut next.changes));
            self.flow(left).changes = self.exchange_all(from, to, incoming);
        }
    }

    /// Installs the snapshot `to` with these changes, and gives how the variables differed from `from`.
    fn exchange_all(&mut self, from: SnapshotId, to: SnapshotId, incoming: Vec<(usize, Saved)>) -> Vec<(usize, Saved)> {
        let [old, new] = [from, to].map(|id| self.snapshots.get(id).map_or(&[][..], |snapshot| &snapshot.values));
        let (mut incoming, mut outgoing) = (incoming.into_iter(), Vec::new());
        let mut at = 0;
        loop {
            let next_change = incoming.as_slice().first().map_or(self.variables.len(), |(at, _)| *at);
            let unchanged = self.variables[at..next_change].iter().zip(old.get(at..).unwrap_or_default());
            at += if from == to {
                unchanged.take_while(|(variable, old)| variable.holds(old)).count()
            } else {
                let both = unchanged.zip(new.get(at..).unwrap_or_default());
                both.take_while(|((variable, old), new)| old.is_same(new) && variable.holds(old)).count()
            };
            if at == self.variables.len() {
                return outgoing;
            }
            let change = if at == next_change { incoming.next().map(|(_, saved)| saved) } else { None };
            let (variable, is_anothers_home) = with_others(&mut self.variables, at);
            if variable.place.exists() {
                let next = change.unwrap_or_else(|| new[at].clone());
                // SAFETY: all that is kept at this position came from this variable.
                let left = unsafe { variable.exchange(&is_anothers_home, |left| (next, left)) }.expect("it exists");
                match old.get(at) {
                    Some(old) if old.is_same(&left) => left.drop_copy(old),
                    _ => outgoing.push((at, left)),
                }
            } else {
                self.garbage.0.extend(change);
            }
            at += 1;
        }
    }

    /// Takes a running flow back to what it started with, so that the destructors of its own values change nothing
    /// that lasts.
    pub fn revert(&mut self, key: K) -> Garbage {
        if let Some(&Flow { base, .. }) = self.flows.get(key).filter(|_| self.running == key) {
            let changes = self.exchange_all(base, base, Vec::new()).into_iter().map(|(_, saved)| saved);
            self.garbage.0.extend(changes.filter(Saved::is_counted));
        }
        mem::take(&mut self.garbage)
    }

    /// Takes a step towards the end of a flow. Call it until it gives nothing, and drop what it gives in between.
    /// Then the key stands for the root.
    pub fn end(&mut self, key: K) -> Garbage {
        let (own, running) = (self.revert(key), self.running);
        let Some(base) = self.flows.get(key).filter(|_| own.is_empty()).map(|flow| flow.base) else { return own };
        self.enter(K::null());
        let changes = self.flows.remove(key).into_iter().flat_map(|flow| flow.changes);
        self.garbage.0.extend(changes.map(|(_, saved)| saved));
        self.snapshots[base].users -= 1;
        if self.snapshots[base].users == 0 {
            let values = self.snapshots.remove(base).into_iter().flat_map(|snapshot| snapshot.values);
            self.garbage.0.extend(values.filter(Saved::is_counted));
        }
        self.enter(running);
        self.unswept += 1;
        self.take_garbage()
    }

    pub fn take_garbage(&mut self) -> Garbage {
        // A sweep visits every flow, so it waits for work of that size to pay for it.
        if self.unswept > self.variables.len() / 2 + self.flows.capacity() / 64 {
            self.unswept = 0;
            self.sweep();
        }
        mem::take(&mut self.garbage)
    }

    /// Forgets the variables whose object has gone.
    fn sweep(&mut self) {
        if self.variables.iter().all(|variable| variable.place.exists()) {
            return;
        }
        let mut kept = 0..;
        let moved_to: Vec<_> = self.variables.iter().map(|it| it.place.exists().then(|| kept.next())?).collect();
        let Garbage(values, variables) = &mut self.garbage;
        variables.extend(extract_gone(&mut self.variables, &moved_to));
        self.snapshots.values_mut().for_each(|it| values.extend(extract_gone(&mut it.values, &moved_to)));
        for Flow { changes, .. } in self.flows.values_mut().chain([&mut self.root]) {
            let gone = changes.extract_if(.., |(at, _)| moved_to[*at].map(|to| *at = to).is_none());
            values.extend(gone.map(|(_, saved)| saved));
        }
        self.positions.retain(|_, at| moved_to[*at].map(|to| *at = to).is_some());
    }
}

fn extract_gone<'a, T>(items: &'a mut Vec<T>, moved_to: &'a [Option<usize>]) -> impl Iterator<Item = T> {
    let mut fates = moved_to.iter();
    items.extract_if(.., move |_| fates.next() == Some(&None))
}
