//! `map`: results as they finish, with a bounded number under way.

use std::cell::{Cell, RefCell};

use super::{
    Job, List, Options, Runtime, collector, errors,
    group::{self, Group},
    scheduler::Scheduler,
};
use crate::{
    sched::{DecidedBy, Reason, Wake},
    zend::{
        Callable, Class, ClassSlot, Gc, Obj, Result, Value,
        iterator::{Items, Produce},
        unwind,
    },
};

#[derive(Default)]
pub struct Results {
    scheduler: Option<Obj<Scheduler>>,
    transform: Option<Callable>,
    limit: usize,
    /// Taken out while it is read, since reading can run PHP code.
    items: RefCell<Option<Items>>,
    group: RefCell<Option<Obj<Group>>>,
    /// Running, or finished and not yet consumed.
    under_way: Cell<usize>,
    has_begun: Cell<bool>,
    feeder: List,
}

impl Class for Results {
    fn slot() -> &'static ClassSlot {
        static SLOT: ClassSlot = ClassSlot::new();
        &SLOT
    }

    fn trace(&self, gc: &mut Gc) {
        gc.object(self.scheduler.as_ref());
        gc.callable(self.transform.as_ref());
        gc.object(self.group.borrow().as_ref());
        self.items.borrow().as_ref().inspect(|items| items.trace(gc));
    }
}

impl Results {
    pub fn new(scheduler: &Obj<Scheduler>, items: Items, transform: Callable, limit: usize) -> Self {
        Self {
            scheduler: Some(scheduler.clone()),
            transform: Some(transform),
            limit,
            items: Some(items).into(),
            ..Self::default()
        }
    }

    /// Spawns up to the limit. Returns whether there may be more.
    fn fill(&self, runtime: &Runtime, group: &Obj<Group>, items: &mut Items) -> Result<bool> {
        while let Some(transform) = self.transform.clone().filter(|_| group.is_open()) {
            if self.under_way.get() >= self.limit {
                return Ok(true);
            }
            let Some((key, value)) = items.next()? else { break };
            let arguments = [value, key.clone()];
            let job = Job::Native(Box::new(move || transform.call(&arguments[..transform.accepted_count(2)])));
            group::spawn_child(
                runtime,
                group,
                Some(key),
                job,
                Options { site: Some(group.site()), ..Options::default() },
            )?;
            self.under_way.update(|count| count + 1);
        }
        Ok(false)
    }

    /// A Traversable may wait for its next item, which must not hold back results. So a child of its own reads it.
    fn start(this: &Obj<Self>, runtime: &'static Runtime) -> Result<()> {
        let Some(scheduler) = &this.scheduler else { return Ok(()) };
        let group = Group::open(runtime, scheduler, DecidedBy::Failure)?;
        *this.group.borrow_mut() = Some(group.clone());
        let Some(mut items) = this.items.borrow_mut().take_if(|items| !items.is_array()) else { return Ok(()) };
        let (this, fed) = (this.clone(), group.clone());
        let feed = move || {
            while this.fill(runtime, &fed, &mut items)? {
                runtime.wait_in(Reason::Children(this.feeder.id()), None, this.feeder.id())?;
            }
            Ok(Value::NULL)
        };
        group::spawn_child(runtime, &group, None, Job::Native(Box::new(feed)), Options::default()).map(drop)
    }

    fn next(&self, runtime: &Runtime, group: &Obj<Group>) -> Result<Option<(Value, Value)>> {
        loop {
            if let Some(mut items) = self.items.take()
                && self.fill(runtime, group, &mut items)?
            {
                *self.items.borrow_mut() = Some(items);
            }
            if let Some((key, task)) = group.pop_finished() {
                let value = task.result()?;
                self.under_way.update(|count| count - 1);
                self.feeder.wake_all(runtime, Wake::Retry);
                return Ok(Some((key.into(), value)));
            }
            if group.running() == 0 {
                return Ok(None);
            }
            group.wait_for_a_child(runtime)?;
        }
    }
}

impl Produce for Results {
    fn begin(this: &Obj<Self>) -> Result<()> {
        if this.has_begun.replace(true) {
            return Err(errors::misuse("The results of map() can be iterated only once"));
        }
        Ok(())
    }

    fn produce(this: &Obj<Self>, position: usize) -> Result<Option<(Value, Value)>> {
        let runtime = Runtime::enter()?;
        if position == 0 && this.group.borrow().is_none() {
            Self::start(this, runtime)?;
        }
        let Some(group) = this.group.borrow().clone() else { return Ok(None) };
        match this.next(runtime, &group) {
            Ok(Some(entry)) => Ok(Some(entry)),
            ended => Self::leave(this).and(ended),
        }
    }

    fn leave(this: &Obj<Self>) -> Result<()> {
        let (Some(runtime), Some(group)) = (Runtime::existing(), this.group.take()) else { return Ok(()) };
        if collector::is_freeing_in_bulk(runtime) {
            // Finished children may be freed already. Their destructors have reported their failures.
            Some(group).filter(|group| !group.is_freed()).inspect(|group| group.abandon(runtime));
            return Ok(());
        }
        // Where no wait is possible, the children are cancelled and end by themselves.
        let can_wait = runtime.can_park() && !unwind::is_exiting();
        let drained = if can_wait { unwind::aside(|| group.drain(runtime)) } else { Ok(()) };
        group.close(runtime).and(drained)
    }
}
