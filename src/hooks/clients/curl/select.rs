//! `curl_multi_select()`. libcurl only says what it would wait for. The task parks outside it and without the turn, so
//! others can use the handle.
//!
//! Asking libcurl takes time for every transfer. So of the tasks that share a handle, one *leader* does that and
//! watches the sockets, and the *followers* return when it does.

use std::cell::OnceCell;

use super::{
    multi::{self, Multi, with_multi},
    pipewait,
};
use crate::{
    hooks::{
        active_call::{OnCancel, Plan},
        client::object_key,
        contexts,
        gate::Gate,
        waiter::Waiter,
    },
    reactor::clock::{self, MILLISECOND, SECOND},
    runtime::{
        Runtime,
        blocking::{self, WaitMode},
        budget, span,
    },
    sched::{Key, ListId, Nanos, Reason, State, Step, TaskId, Wake},
    zend::{Call, Result, Value, foreign::KnownClass, intercept::Original},
};

static MULTI: KnownClass = KnownClass::new("curlmultihandle");

/// Another task can give a multi handle new sockets without a sign, so a select looks again after this long.
const LONGEST_SELECT: Nanos = SECOND;
const RELEASE_INTERVAL: Nanos = 20 * MILLISECOND;

#[derive(Clone, Copy)]
struct Lists {
    leader: ListId,
    followers: ListId,
}

/// The tasks that select on one handle.
#[derive(Default)]
pub struct Selectors {
    lists: Option<Lists>,
    leader: Option<TaskId>,
    /// A follower has come since the leader asked libcurl, and may have given that something else to wait for.
    must_ask_again: bool,
    /// How often there has been a reason for all to return.
    rounds: u32,
    next_release: Nanos,
}

impl Selectors {
    /// Makes all of them return.
    pub fn end_round(&mut self) -> Wakes {
        self.rounds = self.rounds.wrapping_add(1);
        Wakes(self.lists)
    }
}

/// Is carried out once the handle's record has been given back.
#[must_use]
#[derive(Default)]
pub struct Wakes(Option<Lists>);

impl Wakes {
    /// `ready` is how many sockets the leader has found so.
    pub fn send(self, runtime: &Runtime, ready: u32) {
        if let Some(Lists { leader, followers }) = self.0 {
            runtime.with_core(|core| {
                core.wake_all(leader, Wake::Retry);
                core.wake_all(followers, if ready > 0 { Wake::Events(ready) } else { Wake::Retry });
            });
        }
    }
}

struct Select<'a> {
    key: Key,
    call: &'a Call,
    original: &'a Original,
    round: u32,
    /// Only a call that has one leads or follows.
    deadline: Option<Nanos>,
}

/// `None` for one that PHP would convert or refuse, or that means no wait.
fn plain_timeout(call: &Call) -> Option<Nanos> {
    let seconds = match call.count() {
        1 => 1.0,
        2 => call.peek(1, |timeout| timeout.as_float().or(timeout.as_int().map(|seconds| seconds as f64)))?,
        _ => return None,
    };
    let is_plain = (0.001..=f64::from(i32::MAX / 1000)).contains(&seconds);
    span(seconds).filter(|_| is_plain).map(|span| span.min(LONGEST_SELECT))
}

pub fn select(gate: &mut Gate, call: &Call, original: &Original) -> Result<()> {
    let Some(key) = call.peek(0, |handle| object_key(handle).filter(|_| MULTI.is_class_of(handle))) else {
        return original.call();
    };
    let (runtime, round) = (gate.runtime, with_multi(gate, key, |multi| multi.selectors.rounds));
    runtime.checkpoint()?;
    let can_park = gate.has_hooks && matches!(blocking::wait_mode(runtime), WaitMode::Park);
    let deadline = runtime.deadline(plain_timeout(call).filter(|_| can_park));
    let select = Select { key, call, original, round, deadline };
    loop {
        gate.take(key, Step::Brief)?;
        // Inside one of the handle's own callbacks, libcurl refuses the call.
        if deadline.is_none() || call.peek(0, multi::is_being_driven) {
            return select.watch(gate, |lists| lists.followers).map(drop);
        }
        if !select.has_leader(gate) {
            return select.lead(gate);
        }
        gate.release_all();
        if select.follow(gate)? {
            return Ok(());
        }
    }
}

impl Select<'_> {
    fn with<T>(&self, gate: &Gate, change: impl FnOnce(&mut Selectors) -> T) -> T {
        with_multi(gate, self.key, |multi| change(&mut multi.selectors))
    }

    fn is_round_over(&self, gate: &Gate) -> bool {
        self.with(gate, |all| all.rounds != self.round)
    }

    fn time_left(&self, runtime: &Runtime) -> Nanos {
        self.deadline.map_or(LONGEST_SELECT, |deadline| deadline.saturating_sub(runtime.now()))
    }

    fn lists(&self, gate: &Gate) -> Lists {
        self.with(gate, |all| all.lists).unwrap_or_else(|| {
            let lists =
                gate.runtime.with_core(|core| Lists { leader: core.create_list(), followers: core.create_list() });
            self.with(gate, |all| *all.lists.insert(lists))
        })
    }

    /// An `exit()` or a fork leaves one that never goes on.
    fn has_leader(&self, gate: &Gate) -> bool {
        let state = self.with(gate, |all| all.leader).and_then(|task| gate.runtime.with_core(|core| core.state(task)));
        matches!(state, Some(State::Ready | State::Waiting))
    }

    /// Returns false if the leader has left, and there is still nothing to do.
    fn follow(&self, gate: &Gate) -> Result<bool> {
        let (runtime, lists) = (gate.runtime, self.lists(gate));
        let mut wake = Wake::Retry;
        if !self.is_round_over(gate) {
            self.with(gate, |all| all.must_ask_again = true);
            runtime.with_core(|core| core.wake_all(lists.leader, Wake::Retry));
            let wait = || runtime.wait_in(Reason::Descriptors, self.deadline, lists.followers);
            wake = contexts::around_wait(runtime, wait)?;
        }
        self.original.set_result(if let Wake::Events(ready) = wake { i64::from(ready) } else { 0 });
        if self.is_round_over(gate) {
            let waits = budget::wait_count(runtime);
            with_multi(gate, self.key, |multi| multi.follower_returned_at = Some(waits));
            return Ok(true);
        }
        Ok(wake == Wake::TimedOut)
    }

    /// Call in the handle's turn.
    fn lead(&self, gate: &mut Gate) -> Result<()> {
        let runtime = gate.runtime;
        self.with(gate, |all| all.leader = Some(runtime.current_id()));
        let ready = self.watch_for_all(gate);
        let is_due =
            !self.is_round_over(gate) && ready.as_ref().is_ok_and(|&it| it != 0 || self.time_left(runtime) > 0);
        let wakes = with_multi(gate, self.key, |Multi { selectors: all, is_up_to_date, .. }| {
            all.leader = None;
            *is_up_to_date &= !is_due;
            // Otherwise only its own time is up, and one of the followers takes its place.
            if is_due { all.end_round() } else { Wakes(all.lists) }
        });
        wakes.send(runtime, ready.as_ref().map_or(0, |&ready| ready.try_into().unwrap_or(0)));
        ready.map(drop)
    }

    fn watch_for_all(&self, gate: &mut Gate) -> Result<i64> {
        loop {
            self.with(gate, |all| all.must_ask_again = false);
            let ready = self.watch(gate, |lists| lists.leader)?;
            let must_ask_again = self.with(gate, |all| all.must_ask_again);
            if ready != 0 || !must_ask_again || self.is_round_over(gate) || self.time_left(gate.runtime) == 0 {
                return Ok(ready);
            }
            gate.take(self.key, Step::Brief)?;
        }
    }

    /// Asks libcurl in the handle's turn, gives that up, and waits. Gives the function's result.
    fn watch(&self, gate: &mut Gate, list: fn(Lists) -> ListId) -> Result<i64> {
        let Self { original, .. } = self;
        if pipewait::may_strand() {
            self.release_stranded(gate, &self.call.value(0))?;
        }
        let wanted = OnceCell::new();
        let postpone = |requests: &[libc::pollfd], span| _ = wanted.set((requests.to_vec(), span));
        let plan = Plan { on_cancel: OnCancel::Leave, postpone_poll: Some(&postpone), ..Plan::default() };
        gate.pass(plan, || original.call()).0?;
        gate.release_all();
        // What the caller is about to wait for may have been done while it queued.
        if let Some((mut requests, span)) = wanted.into_inner().filter(|_| !self.is_round_over(gate))
            && requests.iter().all(|request| request.revents == 0)
        {
            let span = Some(span.unwrap_or(Nanos::MAX).min(self.time_left(gate.runtime)));
            let wait = || {
                let ready = Waiter::with(|waiter| waiter.poll(&mut requests, span));
                original.set_result(ready.map_or(0, |ready| ready.map_or(-1, |count| count as i64)));
                Ok(())
            };
            let wakers = Some(list(self.lists(gate)));
            gate.pass(Plan { on_cancel: OnCancel::Leave, wakers, ..Plan::default() }, wait).0?;
        }
        Ok(original.result().as_int().unwrap_or(0))
    }

    fn release_stranded(&self, gate: &Gate, handle: &Value) -> Result<()> {
        let now = clock::now();
        if self.with(gate, |all| all.next_release > now) {
            return Ok(());
        }
        self.with(gate, |all| all.next_release = now + RELEASE_INTERVAL);
        with_multi(gate, self.key, |multi| multi.is_releasing = true);
        let result = pipewait::release_stranded(handle);
        with_multi(gate, self.key, |multi| multi.is_releasing = false);
        result
    }
}
