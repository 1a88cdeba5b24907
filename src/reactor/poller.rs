//! Waiting on many descriptors.
//!
//! Registrations are level-triggered and outlive the wait that made them, so a task that waits on one socket again
//! and again costs no system call beside the poll. One is narrowed only when it fires with nobody waiting.

use std::{
    io,
    os::fd::{AsRawFd, OwnedFd, RawFd},
    time::Duration,
};

use mio::{Events, Interest, Poll, Token, event::Event, unix::SourceFd};
use rustix::{
    event::epoll::{self, EventData, EventFlags},
    io::Errno,
    time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, timerfd_create, timerfd_settime},
};

use super::{
    clock,
    descriptor::{self, BROKEN, READABLE, URGENT, WRITABLE, borrow},
};
use crate::sched::{Core, ListId, Nanos, ORIGIN, Wake};

const TIMER: Token = Token(usize::MAX - 1);

/// Proof that a descriptor number still means the file that was registered.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Identity {
    #[default]
    Unknown,
    Resource(u64),
    /// How often the number has been closed, with [`Identity::SEEN_OPENING`].
    Closes(u32),
}

impl Identity {
    /// Without this bit, a library that we do not patch may own the descriptor, and close it unseen.
    pub const SEEN_OPENING: u32 = 1 << 11;

    fn if_reliable(self) -> Self {
        if matches!(self, Self::Closes(count) if count & Self::SEEN_OPENING == 0) { Self::Unknown } else { self }
    }
}

#[derive(Clone, Copy)]
pub enum Until {
    Now,
    Deadline(Nanos),
    Forever,
}

#[derive(Default)]
struct Watch {
    /// Tasks, tagged with the events that they want.
    waiters: Option<ListId>,
    armed: u32,
    /// In the token, to expose a registration that a duplicate of a closed descriptor keeps alive.
    generation: u32,
    identity: Identity,
    /// What it last reported, and the number of that poll.
    reported: (u32, u32),
}

impl Watch {
    fn token(&self, fd: RawFd) -> EventData {
        EventData::new_u64(u64::from(self.generation) << 32 | fd as u64)
    }
}

struct Poller {
    poll: Poll,
    events: Events,
    /// epoll's own timeout is in whole milliseconds.
    timer: OwnedFd,
    timer_deadline: Option<Nanos>,
    has_worked: bool,
}

impl Poller {
    fn new() -> io::Result<Self> {
        let poll = Poll::new()?;
        let timer = timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC)?;
        poll.registry().register(&mut SourceFd(&timer.as_raw_fd()), TIMER, Interest::READABLE)?;
        Ok(Self { poll, events: Events::with_capacity(512), timer, timer_deadline: None, has_worked: false })
    }

    #[inline]
    fn fetch_events(&mut self, until: Until) -> rustix::io::Result<()> {
        // A timer that is set too early only costs a spare wake-up, so it is never moved later.
        if let Until::Deadline(deadline) = until
            && self.timer_deadline.is_none_or(|set| deadline < set)
        {
            let time = Itimerspec { it_interval: clock::timespec(0), it_value: clock::timespec(deadline - ORIGIN) };
            timerfd_settime(&self.timer, TimerfdTimerFlags::ABSTIME, &time)?;
            self.timer_deadline = Some(deadline);
        }
        let polled = self.poll.poll(&mut self.events, matches!(until, Until::Now).then_some(Duration::ZERO));
        polled.map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO))
    }
}

/// mio registers edge-triggered only, so this goes to its epoll directly.
fn register(poll: &Poll, fd: RawFd, watch: &Watch, events: u32) -> rustix::io::Result<()> {
    let (epoll, flags) = (borrow(poll.as_raw_fd()), EventFlags::from_bits_retain(events));
    let modify = || epoll::modify(epoll, borrow(fd), watch.token(fd), flags);
    let add = || epoll::add(epoll, borrow(fd), watch.token(fd), flags);
    match events {
        0 => epoll::delete(epoll, borrow(fd)),
        // A close that we did not see has taken the registration with it.
        _ if watch.armed != 0 => modify().or_else(|error| if error == Errno::NOENT { add() } else { Err(error) }),
        _ => add().or_else(|error| if error == Errno::EXIST { modify() } else { Err(error) }),
    }
}

fn bits(event: &Event) -> u32 {
    let hung_up = event.is_read_closed() && event.is_write_closed();
    let flags = [
        (event.is_readable(), READABLE),
        (event.is_writable(), WRITABLE),
        (event.is_priority(), URGENT),
        (event.is_error(), libc::POLLERR as u32),
        (hung_up, libc::POLLHUP as u32),
    ];
    flags.into_iter().filter(|&(is_set, _)| is_set).map(|(_, bit)| bit).sum()
}

/// Wakes each waiter when its descriptor is ready, or with the error that keeps it from knowing.
#[derive(Default)]
pub struct Reactor {
    /// Made on first use.
    poller: Option<Poller>,
    watches: Vec<Watch>,
    polls: u32,
}

impl Reactor {
    /// Whether the next poll will report these events.
    #[inline(always)]
    pub fn is_armed(&self, fd: RawFd, identity: Identity, interest: u32) -> bool {
        let watch = self.watches.get(fd as usize).filter(|_| identity != Identity::Unknown);
        watch.is_some_and(|watch| watch.identity == identity && watch.armed & interest == interest)
    }

    /// Gives the list to park in, tagged with `interest`, or `None` for a descriptor that never needs a wait.
    #[inline(always)]
    pub fn arm<P, V>(
        &mut self,
        core: &mut Core<P, V>,
        fd: RawFd,
        identity: Identity,
        interest: u32,
    ) -> io::Result<Option<ListId>> {
        let interest = interest | BROKEN;
        if self.is_armed(fd, identity, interest) {
            return Ok(self.watches[fd as usize].waiters);
        }
        self.rearm(core, fd, identity, interest)
    }

    #[inline(never)]
    fn rearm<P, V>(
        &mut self,
        core: &mut Core<P, V>,
        fd: RawFd,
        identity: Identity,
        interest: u32,
    ) -> io::Result<Option<ListId>> {
        let poller = match &mut self.poller {
            Some(poller) => poller,
            none => none.insert(Poller::new()?),
        };
        if self.watches.len() <= fd as usize {
            self.watches.resize_with(fd as usize + 1, Watch::default);
        }
        let watch = &mut self.watches[fd as usize];
        let waiters = *watch.waiters.get_or_insert_with(|| core.create_list());
        let events = if core.is_empty(waiters) { interest } else { interest | watch.armed };
        let identity = identity.if_reliable();
        if identity == Identity::Unknown || identity != watch.identity {
            let generation = watch.generation.wrapping_add(1);
            *watch = Watch { waiters: Some(waiters), generation, identity, ..Watch::default() };
        }
        let result = register(&poller.poll, fd, watch, events);
        watch.armed = if result.is_ok() { events } else { 0 };
        match result {
            Ok(()) => Ok(Some(waiters)),
            Err(Errno::PERM) => Ok(None),
            Err(Errno::BADF) if rustix::io::fcntl_getfd(borrow(fd)).is_err() => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Makes the descriptor's waiters look again.
    pub fn nudge<P, V>(&self, core: &mut Core<P, V>, fd: RawFd) {
        if let Some(waiters) = self.watches.get(fd as usize).and_then(|watch| watch.waiters) {
            core.wake_all(waiters, Wake::Retry);
        }
    }

    /// What the latest poll reported for the descriptor. It is given once.
    pub fn take_events(&mut self, fd: RawFd) -> u32 {
        let reported = self.watches.get_mut(fd as usize).map(|watch| std::mem::take(&mut watch.reported));
        reported.filter(|&(_, poll)| poll == self.polls).map_or(0, |(events, _)| events)
    }

    pub fn waiters(&self, fd: RawFd) -> Option<ListId> {
        self.watches.get(fd as usize)?.waiters
    }

    /// Call before a descriptor closes.
    pub fn forget<P, V>(&mut self, core: &mut Core<P, V>, fd: RawFd) {
        if let (Some(poller), Some(watch)) = (&self.poller, self.watches.get_mut(fd as usize))
            && watch.armed != 0
        {
            let _ = register(&poller.poll, fd, watch, 0);
            watch.armed = 0;
            self.nudge(core, fd);
        }
    }

    /// Drops every registration. The waiters look again, and so make new ones.
    /// A forked child must do this first, because it shares its parent's epoll.
    pub fn reset<P, V>(&mut self, core: &mut Core<P, V>) {
        self.poller = None;
        for watch in &mut self.watches {
            watch.armed = 0;
            watch.waiters.inspect(|&waiters| core.wake_all(waiters, Wake::Retry));
        }
    }

    /// Replaces a poller that has failed. If it never worked, neither would the next, and its waiters get the error.
    #[cold]
    fn recover<P, V>(&mut self, core: &mut Core<P, V>, error: Errno) {
        if self.poller.as_ref().is_some_and(|poller| !poller.has_worked) {
            let lists = self.watches.iter().filter_map(|watch| watch.waiters);
            lists.for_each(|waiters| core.wake_all(waiters, Wake::Failed(error.raw_os_error())));
        }
        // Other code has closed one of its descriptors, whose number may be another's by now.
        if matches!(error, Errno::BADF | Errno::INVAL) {
            std::mem::forget(self.poller.take());
        }
        self.reset(core);
    }

    /// [`Reactor::poll`], or a plain sleep while no task waits for a descriptor. Fails only if that sleep does.
    #[inline]
    pub fn wait<P, V>(&mut self, core: &mut Core<P, V>, deadline: Option<Nanos>) -> rustix::io::Result<()> {
        if self.poller.is_none() || !core.has_external_waits() {
            return descriptor::block(&mut [], deadline.map(|it| it.saturating_sub(clock::now()))).map(drop);
        }
        self.poll(core, deadline.map_or(Until::Forever, Until::Deadline));
        Ok(())
    }

    /// Wakes the tasks whose descriptors are ready. A signal ends the wait early.
    pub fn poll<P, V>(&mut self, core: &mut Core<P, V>, until: Until) {
        let Some(poller) = &mut self.poller else { return };
        match poller.fetch_events(until) {
            // A poll that does not block proves nothing about the timer.
            Ok(()) => poller.has_worked |= !matches!(until, Until::Now),
            Err(Errno::INTR) => return,
            Err(error) => return self.recover(core, error),
        }
        let mut is_stale = false;
        self.polls = self.polls.wrapping_add(1);
        for event in &poller.events {
            if event.token() == TIMER {
                poller.timer_deadline = None;
                continue;
            }
            let (fd, generation, events) = (event.token().0 as RawFd, (event.token().0 >> 32) as u32, bits(event));
            let watch = &mut self.watches[fd as usize];
            let Some(waiters) = watch.waiters.filter(|_| watch.generation == generation && watch.armed != 0) else {
                is_stale = true;
                continue;
            };
            watch.reported = (events, self.polls);
            let (mut wanted, mut is_spare) = (0, true);
            core.wake_some(waiters, |interest| {
                let happened = events & (interest | BROKEN);
                wanted |= interest | BROKEN;
                is_spare &= happened == 0;
                (happened != 0).then_some(Wake::Events(happened))
            });
            if is_spare {
                is_stale |= register(&poller.poll, fd, watch, wanted).is_err();
                watch.armed = wanted;
            }
        }
        if is_stale {
            self.reset(core);
        }
    }

    /// How many descriptors have a waiter.
    pub fn descriptor_count<P, V>(&self, core: &Core<P, V>) -> usize {
        self.watches.iter().filter_map(|watch| watch.waiters).filter(|&waiters| !core.is_empty(waiters)).count()
    }
}
