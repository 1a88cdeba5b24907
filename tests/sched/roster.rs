//! Random tasks on a pool, checked against books that know what each connection really has.

use std::collections::{BTreeMap, HashMap};

use proptest::{collection::vec, prelude::*};
use slotmap::KeyData;

use crate::sched::{
    Nanos, TaskId,
    roster::{Availability, Choice, Claim, Log, Member, MemberId, Need, Outcome, Position, Roster, View, Waits},
};

/// The first stands for the code outside tasks.
const CALLERS: usize = 5;
const CONNECT: Nanos = 10_000_000;

#[derive(Clone, Copy, PartialEq, Debug)]
enum Request {
    Query,
    Begin,
    RollBack,
    Change,
}

#[derive(Clone, Debug)]
enum Event {
    /// The caller begins this request, or goes on with what it was doing.
    Step(usize, Request),
    Refuse(usize),
    End(usize),
    Kill(usize),
    Pass(Nanos),
    Close,
}

fn event() -> impl Strategy<Value = Event> {
    let request = prop_oneof![
        6 => Just(Request::Query), 2 => Just(Request::Begin), 3 => Just(Request::RollBack), 2 => Just(Request::Change)
    ];
    prop_oneof![
        // A change outside tasks ends all choosing, so that code is the rarest caller.
        120 => (1..CALLERS, request.clone()).prop_map(|(caller, request)| Event::Step(caller, request)),
        6 => request.prop_map(|request| Event::Step(0, request)),
        4 => (0..CALLERS).prop_map(Event::Refuse),
        16 => (1..CALLERS).prop_map(Event::End),
        4 => (0..8usize).prop_map(Event::Kill),
        16 => prop_oneof![4 => 0..CONNECT, 1 => Just(60_000_000_000)].prop_map(Event::Pass),
        1 => Just(Event::Close),
    ]
}

#[derive(Clone, Copy, Default, PartialEq, Debug)]
enum Doing {
    #[default]
    Nothing,
    Waiting(Request, Nanos),
    Opening(Request),
    Calling(Request, MemberId),
}

/// What a connection really has. Each caller is named by its index.
#[derive(Default, Debug)]
struct Server {
    user: Option<usize>,
    transaction: Option<usize>,
    changer: Option<usize>,
    was_changed: bool,
    is_dead: bool,
}

impl Server {
    fn owner(&self) -> Option<usize> {
        self.transaction.filter(|&owner| owner != 0).or(self.changer)
    }
}

#[derive(Default)]
struct Books {
    servers: HashMap<MemberId, Server>,
    doing: [Doing; CALLERS],
    /// How many tasks have ended in each place.
    generations: [u64; CALLERS],
    is_pinned: bool,
    is_closed: bool,
    retry_at: Option<Nanos>,
    now: Nanos,
}

impl Books {
    fn task(&self, caller: usize) -> Option<TaskId> {
        (caller != 0).then(|| KeyData::from_ffi(self.generations[caller] * 8 + caller as u64).into())
    }

    fn opening(&self) -> usize {
        self.doing.iter().filter(|doing| matches!(doing, Doing::Opening(_))).count()
    }
}

struct Sight<'a>(&'a Books, usize);

impl View for Sight<'_> {
    fn claim(&self, member: &Member) -> Claim {
        match self.0.servers[&member.id].owner() {
            Some(owner) if owner == self.1 => Claim::Own,
            Some(_) => Claim::Others,
            None => Claim::Over,
        }
    }

    fn availability(&self, id: MemberId) -> Availability {
        let server = &self.0.servers[&id];
        let is_kept = server.owner().is_some_and(|owner| owner != self.1) && !server.is_dead;
        if server.user.is_some() || is_kept { Availability::Busy } else { Availability::Free }
    }
}

struct World {
    roster: Roster,
    books: Books,
    max: usize,
}

impl World {
    fn sweep(&mut self) {
        while let Some(id) = self.roster.retire(&Sight(&self.books, CALLERS)) {
            let server = self.books.servers.remove(&id).expect("it is retired once");
            assert!(server.user.is_none() && server.transaction.is_none() && server.changer.is_none(), "{server:?}");
        }
    }

    fn ask(&mut self, caller: usize, request: Request, since: Nanos) {
        self.sweep();
        let (books, primary) = (&self.books, self.roster.primary());
        let changes_session = request == Request::Change;
        let need = Need { is_outside: caller == 0, changes_session, waited: books.now - since, ..Need::default() };
        let own = books.servers.iter().find(|(_, it)| it.transaction.or(it.changer) == Some(caller)).map(|(&id, _)| id);
        let is_confined = books.is_pinned || books.servers[&primary].transaction == Some(0);
        let is_usable = |(&id, it): (&MemberId, &Server)| {
            !it.is_dead && !it.was_changed && if id == primary { !changes_session } else { !books.is_closed }
        };
        let usable: Vec<_> = books.servers.iter().filter(|&it| is_usable(it)).map(|(_, it)| it).collect();
        let has_free = usable.iter().any(|it| it.user.is_none() && it.owner().is_none());
        let choice = self.roster.choose(&need, &Sight(books, caller), || books.now);

        if let Some(required) = own.or(is_confined.then_some(primary)) {
            assert_eq!(choice, Choice::Bound(required), "it stays with its transaction or its session");
        }
        let doing = match choice {
            Choice::Take(id) => {
                let server = &books.servers[&id];
                assert!(caller != 0 && is_usable((&id, server)) && server.user.is_none() && server.owner().is_none());
                Doing::Calling(request, id)
            }
            Choice::Bound(id) => {
                let is_last_resort = usable.is_empty() && books.opening() == 0;
                assert!(
                    Some(id) == own || (id == self.roster.primary() && (caller == 0 || is_confined || is_last_resort))
                );
                assert!(
                    id == primary
                        || Some(id) == own
                        || (books.servers[&primary].is_dead && !books.servers[&id].was_changed)
                );
                let is_free = Sight(books, caller).availability(id) == Availability::Free;
                if is_free { Doing::Calling(request, id) } else { Doing::Waiting(request, since) }
            }
            Choice::Open => {
                assert!(!books.is_closed && books.retry_at.is_none_or(|at| books.now >= at));
                let is_due = if caller == 0 {
                    books.servers[&primary].is_dead
                } else {
                    usable.is_empty() || need.waited >= CONNECT
                };
                assert!(!has_free && is_due, "only when waiting costs more");
                Doing::Opening(request)
            }
            Choice::Wait { turns, .. } => {
                assert!(!has_free && (!turns.is_empty() || books.opening() > 0), "something will end the wait");
                assert!(turns.iter().all(|&id| Sight(books, caller).availability(id) == Availability::Busy));
                Doing::Waiting(request, since)
            }
        };
        self.books.doing[caller] = doing;
        if let Doing::Calling(_, id) = doing {
            let (task, server) = (self.books.task(caller), self.books.servers.get_mut(&id).unwrap());
            server.user = Some(caller);
            if let Some(task) = task.filter(|_| changes_session && !server.is_dead) {
                (server.was_changed, server.changer) = (true, Some(caller));
                self.roster.begin_change(id, task);
            }
        }
    }

    fn finish(&mut self, caller: usize, request: Request, id: MemberId) {
        let (task, server) = (self.books.task(caller), self.books.servers.get_mut(&id).unwrap());
        server.user = None;
        match request {
            Request::Begin if !server.is_dead => server.transaction = server.transaction.or(Some(caller)),
            Request::RollBack if !server.is_dead || server.transaction == Some(caller) => server.transaction = None,
            Request::Change if caller == 0 && !server.is_dead => {
                self.books.is_pinned = true;
                self.roster.pin();
            }
            _ => {}
        }
        let outcome = Outcome {
            is_lost: server.is_dead,
            is_in_transaction: Some(server.transaction.is_some()),
            is_claimed: server.owner().is_some(),
            has_rolled_back: request == Request::RollBack,
        };
        self.roster.note(id, task, outcome);
        self.books.doing[caller] = Doing::Nothing;
    }

    fn apply(&mut self, event: Event) {
        let now = self.books.now;
        match event {
            Event::Step(caller, next) => match self.books.doing[caller] {
                Doing::Nothing => self.ask(caller, next, now),
                Doing::Waiting(request, since) => self.ask(caller, request, since),
                Doing::Calling(request, id) => self.finish(caller, request, id),
                Doing::Opening(request) => {
                    assert!(self.books.servers.insert(self.roster.opened(CONNECT), Server::default()).is_none());
                    (self.books.retry_at, self.books.doing[caller]) = (None, Doing::Nothing);
                    self.ask(caller, request, now);
                }
            },
            Event::Refuse(caller) => {
                let Doing::Opening(request) = self.books.doing[caller] else { return };
                self.roster.gave_up();
                assert_eq!(self.roster.back_off(now), self.books.retry_at.is_none(), "one line for a run of refusals");
                self.books.retry_at = self.books.retry_at.filter(|&at| now < at).or(Some(now + 1_000_000_000));
                self.books.doing[caller] = Doing::Waiting(request, now);
            }
            Event::End(caller) => {
                match std::mem::take(&mut self.books.doing[caller]) {
                    Doing::Opening(_) => self.roster.gave_up(),
                    Doing::Calling(request, id) => self.finish(caller, request, id),
                    _ => {}
                }
                for server in self.books.servers.values_mut() {
                    server.transaction.take_if(|owner| *owner == caller);
                    server.changer.take_if(|owner| *owner == caller);
                }
                self.books.generations[caller] += 1;
            }
            Event::Kill(index) => {
                let id = self.roster.members()[index % self.roster.members().len()].id;
                self.books.servers.get_mut(&id).unwrap().is_dead = true;
                self.roster.lose(id);
            }
            Event::Pass(span) => self.books.now += span,
            Event::Close => {
                self.books.is_closed = true;
                self.roster.close();
            }
        }
        let open = self.books.servers.values().filter(|server| !server.is_dead).count();
        assert!(open + self.books.opening() <= self.max);
    }
}

#[test]
fn short_waits_add_up_to_one_sibling() {
    let (mut roster, mut waits) = (Roster::new(8, CONNECT, false), Waits::default());
    waits.add(&roster, 10 * CONNECT, 1000);
    assert!(!waits.call_for_sibling(&roster), "the replies came briskly");
    let mut calls_after = |roster: &Roster, count| {
        (0..count).for_each(|_| waits.add(roster, CONNECT / 10, 1));
        waits.call_for_sibling(roster)
    };
    assert_eq!([calls_after(&roster, 19), calls_after(&roster, 1)], [false, true]);
    assert_eq!(roster.choose(&Need { waited: CONNECT, ..Need::default() }, &AllBusy, || 0), Choice::Open);
    assert!(!calls_after(&roster, 1), "another is opening");
    roster.opened(CONNECT);
    assert_eq!([calls_after(&roster, 0), calls_after(&roster, 19), calls_after(&roster, 1)], [false, false, true]);
}

#[test]
fn a_rollback_outside_tasks_does_not_end_a_tasks_lost_transaction() {
    use {Event::*, Request::*};
    let books = Books { servers: HashMap::from([(MemberId::ORIGINAL, Server::default())]), ..Books::default() };
    let mut world = World { roster: Roster::new(2, CONNECT, false), books, max: 2 };
    let (task, original) = (world.books.task(1), MemberId::ORIGINAL);
    [Step(1, Begin), Step(1, Begin), Kill(0)].into_iter().for_each(|event| world.apply(event));
    let lost = Outcome { is_lost: true, ..Outcome::default() };
    world.roster.note(original, None, Outcome { has_rolled_back: true, ..lost });
    world.roster.note(original, task, lost);
    assert_eq!(world.roster.claimed(&Sight(&world.books, 1)), Some(original));
}

struct AllBusy;

impl View for AllBusy {
    fn claim(&self, _: &Member) -> Claim {
        Claim::Over
    }

    fn availability(&self, _: MemberId) -> Availability {
        Availability::Busy
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn every_call_gets_a_connection_that_is_right_for_it(max in 1..5usize, events in vec(event(), 0..300)) {
        let books = Books { servers: HashMap::from([(MemberId::ORIGINAL, Server::default())]), ..Books::default() };
        let mut world = World { roster: Roster::new(max, CONNECT, false), books, max };
        events.into_iter().chain((1..CALLERS).map(Event::End)).for_each(|event| world.apply(event));
        world.sweep();
        for (&id, server) in world.books.servers.iter().filter(|(id, it)| **id != world.roster.primary() && it.user.is_none()) {
            prop_assert!(!server.is_dead && !server.was_changed && !world.books.is_closed, "{id:?} is left over");
        }
    }

    /// Each step sets a subject, or lets one connection take one setting.
    #[test]
    fn a_connection_that_catches_up_has_the_latest_settings(steps in vec((any::<bool>(), 0..4u8), 0..100)) {
        let (mut log, mut latest) = (Log::default(), BTreeMap::new());
        let mut connections = vec![(Position::default(), BTreeMap::new()); 4];
        let take_one = |log: &Log<(u8, usize)>, (had, own): &mut (Position, BTreeMap<_, _>)| {
            log.after(*had).map(|(position, &(subject, value))| (*had, _) = (position, own.insert(subject, value))).is_some()
        };
        for (value, (is_setting, index)) in steps.into_iter().enumerate() {
            if is_setting {
                prop_assert_eq!(log.push(vec![index], (index, value)).map(|it| it.1), latest.insert(index, value));
            } else {
                take_one(&log, &mut connections[usize::from(index)]);
            }
        }
        prop_assert_eq!(log.settings().len(), latest.len());
        for connection in &mut connections {
            while take_one(&log, connection) {}
            prop_assert_eq!(&*connection, &(log.end(), latest.clone()));
        }
    }
}
