//! The one cancellable wait, and the frames that cancel it.

use std::cell::RefMut;

use rustix::io::Errno;

use super::{
    Runtime, State, atomic,
    budget::{self, Cost},
    ending, errors,
    stops::{self, Moment},
};
use crate::{
    sched::{FrameId, ListId, Nanos, Reason, TaskId, Wake},
    zend::{Result, Thrown, Value, error, fiber, request, unwind},
};

/// A queue of waiting tasks that goes away with its owner.
pub struct List(ListId);

impl Default for List {
    fn default() -> Self {
        Self(Runtime::get().state().core.create_list())
    }
}

impl Drop for List {
    fn drop(&mut self) {
        Runtime::existing().inspect(|runtime| runtime.state().core.destroy_list(self.0));
    }
}

impl List {
    #[inline]
    pub fn id(&self) -> ListId {
        self.0
    }

    #[inline]
    pub fn wake_all(&self, runtime: &Runtime, wake: Wake) {
        runtime.state().core.wake_all(self.0, wake);
    }

    #[inline]
    pub fn is_empty(&self, runtime: &Runtime) -> bool {
        runtime.state().core.is_empty(self.0)
    }
}

/// The pin of a task that has the thread on loan.
pub(super) const LENT: u32 = 1 << 31;
/// No pin by itself: the frames say whether the running code is atomic.
pub(super) const MAY_BE_ATOMIC: u32 = 1 << 30;

impl Runtime {
    #[inline(always)]
    pub fn can_park(&self) -> bool {
        let is_free = || self.pins.get() == 0 || (self.pins.get() == MAY_BE_ATOMIC && atomic::region(self).is_none());
        !fiber::is_switch_forbidden() && is_free() && (self.is_in_task() || !self.is_driving.get())
    }

    /// Whether a hooked call's waits are ours to carry out, by parking or by blocking.
    #[inline(always)]
    pub fn handles_waits(&self) -> bool {
        let is_free = self.pins.get() & !MAY_BE_ATOMIC == 0;
        !fiber::is_switch_forbidden() && is_free && (self.is_in_task() || !self.is_driving.get())
    }

    /// Whether a wait for time or I/O has to hold up the whole process.
    #[inline]
    pub fn must_block(&self) -> bool {
        !self.can_park() && !ending::is_unwinding_task(self)
    }

    #[inline(always)]
    pub fn ensure_can_park(&self) -> Result<()> {
        if self.can_park() { Ok(()) } else { self.try_to_unpin() }
    }

    #[cold]
    fn try_to_unpin(&self) -> Result<()> {
        if self.connections().hand_back_before_waiting()? { Ok(()) } else { Err(self.refuse_to_park()) }
    }

    /// Whether the running task has the thread on loan from a call that cannot park.
    #[inline(always)]
    pub fn is_lent(&self) -> bool {
        self.pins.get() & LENT != 0
    }

    pub(super) fn set_lent(&self, is_lent: bool) {
        self.pins.update(|pins| if is_lent { pins | LENT } else { pins & !LENT });
    }

    #[cold]
    fn refuse_to_park(&self) -> Thrown {
        if ending::is_unwinding_task(self) {
            return unwind::throw_exit(!request::has_failed());
        }
        if let Some(region) = atomic::region(self) {
            return errors::misuse(&format!(
                "Cannot wait for another task inside {region}, which is atomic. Wait before that call, or after it"
            ));
        }
        errors::misuse(
            "Cannot wait for another task here, because PHP cannot switch Fibers inside a destructor, a signal handler, \
             an output handler or a class declaration. Spawn a task that does the waiting",
        )
    }

    /// Runs `body` with every wait blocking.
    pub fn pinned<T>(&self, body: impl FnOnce() -> T) -> T {
        self.pins.update(|pins| pins + 1);
        let output = body();
        self.pins.update(|pins| pins - 1);
        output
    }

    /// Parks in `lists` until woken or until `deadline`. Cancellation arrives as an exception.
    #[inline(always)]
    pub fn wait(&self, reason: Reason, deadline: Option<Nanos>, lists: &[(ListId, u32)]) -> Result<Wake> {
        self.ensure_can_park()?;
        self.park(reason, deadline, lists)
    }

    /// [`Runtime::wait`] for code that is known to be allowed to.
    #[inline(always)]
    fn park(&self, reason: Reason, deadline: Option<Nanos>, lists: &[(ListId, u32)]) -> Result<Wake> {
        self.park_in(self.state(), reason, deadline, lists)
    }

    #[inline(always)]
    fn park_in<'a>(
        &'a self,
        mut state: RefMut<'a, State>,
        reason: Reason,
        deadline: Option<Nanos>,
        lists: &[(ListId, u32)],
    ) -> Result<Wake> {
        let me = self.current.get();
        if state.core.cancellation_due(me) {
            drop(state);
            return Err(self.deliver_cancellation());
        }
        let State { connections, core, .. } = &mut *state;
        connections.turns.release_idle(core, me);
        if reason == Reason::Yield {
            state.pass.wants_poll = true;
            state.core.requeue(me);
        } else {
            core.park(me, reason, deadline, lists);
            connections.turns.notice_wait(core, reason);
        }
        if me == self.driver.get() {
            drop(state);
            self.drive()?;
        } else {
            self.suspend(state, me);
        }
        let (wake, is_cancelled) = self.with_core(|core| (core.last_wake(me), core.cancellation_due(me)));
        match wake {
            // What was handed over must not be lost, so the cancellation is left for the next wait.
            Wake::Granted(_) => Ok(wake),
            Wake::Unwind => Err(ending::resume_unwinding(self)),
            // Nor must a signal that arrived, so its waiter looks first.
            _ if is_cancelled && reason != Reason::Signal => Err(self.deliver_cancellation()),
            Wake::Cancelled => Ok(Wake::Retry),
            Wake::Failed(code) => Err(errors::cannot_poll(Errno::from_raw_os_error(code))),
            _ => Ok(wake),
        }
    }

    /// [`Runtime::wait`] on one list, out of line.
    pub fn wait_in(&self, reason: Reason, deadline: Option<Nanos>, list: ListId) -> Result<Wake> {
        self.wait_in_all(reason, deadline, &[(list, 0)])
    }

    #[inline(never)]
    pub(super) fn wait_in_all(&self, reason: Reason, deadline: Option<Nanos>, lists: &[(ListId, u32)]) -> Result<Wake> {
        self.wait(reason, deadline, lists)
    }

    /// Waits with a value for whoever wakes us to take, or with room for one. Gives back what is there afterwards.
    #[inline(always)]
    pub fn exchange(
        &self,
        reason: Reason,
        lists: &[(ListId, u32)],
        offer: Option<Value>,
    ) -> Result<(Wake, Option<Value>)> {
        self.ensure_can_park()?;
        let (mut state, me) = (self.state(), self.current.get());
        if offer.is_some() {
            *state.core.mail(me) = offer;
        }
        let wake = self.park_in(state, reason, None, lists);
        let mail = self.state().core.mail(me).take();
        Ok((wake?, mail))
    }

    pub fn yield_now(&self) -> Result<()> {
        self.yield_inline()
    }

    /// For where the call would be a tenth of the cost.
    #[inline(always)]
    pub fn yield_inline(&self) -> Result<()> {
        if self.can_park() {
            return self.park(Reason::Yield, None, &[]).map(drop);
        }
        if self.must_block() {
            self.connections().hand_back_before_waiting().map(drop)
        } else {
            Err(self.refuse_to_park())
        }
    }

    /// Call before an operation that may complete at once, so that a loop of them cannot starve other tasks.
    #[inline]
    pub fn checkpoint(&self) -> Result<()> {
        if budget::spend(self, Cost::Operation) { budget::give_way(self, budget::Turns::Keep) } else { Ok(()) }
    }

    #[cold]
    pub(super) fn deliver_cancellation(&self) -> Thrown {
        self.begin_grace(self.current.get());
        super::settings::interrupt(self);
        error::throw(errors::cancellation())
    }

    /// Counts any cancellation that is due as delivered, so that clean-up may wait.
    #[cold]
    pub(super) fn begin_grace(&self, me: TaskId) {
        let grace = self.state().core.payload(me).grace();
        let grace_ends = self.deadline(grace);
        let mut state = self.state();
        state.core.deliver_cancellation(me, grace_ends);
        let task = state.core.payload_mut(me);
        task.cancellations = task.cancellations.wrapping_add(1);
    }

    /// Changes whenever a cancellation is thrown in the running task.
    pub fn cancellations(&self) -> u32 {
        self.state().core.payload(self.current.get()).cancellations
    }

    /// Runs `body` so that the deadline, or triggering the frame, cancels it. Also says whether that was delivered.
    pub fn cancellable<T>(&self, deadline: Option<Nanos>, body: impl FnOnce(FrameId) -> T) -> (T, bool) {
        let frame = self.state().core.push_frame(self.current.get(), deadline);
        let start = Moment::next();
        let output = body(frame);
        let was_delivered = self.state().core.pop_frame(frame);
        if was_delivered {
            stops::announce(self, self.current.get(), start);
        }
        (output, was_delivered)
    }

    /// Like [`Self::shielded`], but once the task is stopped, `body` has only the grace period.
    pub fn shielded_for_grace<T>(&self, body: impl FnOnce() -> T) -> T {
        let me = self.current.get();
        let grace = self.state().core.payload(me).grace();
        let Some((now, grace)) = self.deadline(Some(0)).zip(grace) else { return self.shielded(body) };
        let frame = self.state().core.push_patient_shield(me, now, grace);
        let output = body();
        self.state().core.pop_frame(frame);
        output
    }

    pub fn shielded<T>(&self, body: impl FnOnce() -> T) -> T {
        let frame = self.state().core.push_shield(self.current.get());
        let output = body();
        self.state().core.pop_frame(frame);
        output
    }
}
