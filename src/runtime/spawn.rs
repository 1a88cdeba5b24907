//! Making tasks, and their handles.

use std::sync::OnceLock;

use super::{
    Job, Runtime, ending,
    group::Group,
    handle::Handle,
    inheritance::Kinship,
    observers,
    scheduler::Scheduler,
    settings,
    task::{JobSlot, Task},
};
use crate::{
    sched::TaskId,
    zend::{Callable, Obj, Result, Value, engine_state::claims::IncludedFiles, frames::Site},
};

#[derive(Default)]
pub struct Options {
    pub name: Value,
    pub on_error: Option<Callable>,
    /// The group, and the key under which the result is wanted.
    pub parent: Option<(Obj<Group>, Option<Value>)>,
    pub site: Option<Site>,
    pub needs_handle: bool,
    pub is_simulated: bool,
    pub kinship: Kinship,
}

/// Queues a task. It gets a handle only when one is needed.
pub fn spawn(
    runtime: &Runtime,
    scheduler: &Obj<Scheduler>,
    job: Job,
    mut options: Options,
) -> Result<Option<Obj<Handle>>> {
    let id = enqueue(runtime, scheduler, job, options.site.take().unwrap_or_else(Site::here), options.kinship)?;
    runtime.state().core.payload_mut(id).inherited.is_simulated |= options.is_simulated;
    let needs_handle = options.needs_handle || options.on_error.is_some() || !options.name.is_null();
    Ok(needs_handle.then(|| create_handle(runtime, id, options)))
}

/// [`spawn`] with no options.
#[inline(always)]
pub fn spawn_unseen(runtime: &Runtime, scheduler: &Obj<Scheduler>, job: Job) -> Result<()> {
    enqueue(runtime, scheduler, job, Site::here(), Kinship::Detached).map(drop)
}

#[inline(always)]
fn enqueue(runtime: &Runtime, scheduler: &Obj<Scheduler>, job: Job, site: Site, kinship: Kinship) -> Result<TaskId> {
    ensure_prepared(runtime)?;
    let last_results = runtime.baseline.copy_last_results();
    let mut borrowed = runtime.state();
    let state = &mut *borrowed;
    state.counts.spawned += 1;
    let spawner = state.core.payload(runtime.current.get());
    let inherited =
        spawner.inherited.pass_on(if scheduler.is_background.get() { Kinship::Background } else { kinship });
    let serial = state.counts.spawned;
    let id = state.core.spawn(
        #[inline(always)]
        move || Task {
            serial,
            site,
            job: JobSlot::new(job),
            context: None,
            scheduler: Some(scheduler.clone()),
            handle: None,
            inherited,
            spawner: runtime.current.get(),
            files_at_spawn: IncludedFiles::now(),
            last_results,
            cancellations: 0,
            has_hooks: scheduler.has_hooks.get(),
            is_stand_in: kinship == Kinship::StandIn,
            is_parents: false,
        },
    );
    state.core.enrol(id, scheduler.members.id());
    if runtime.isolation.is_in_use() && kinship != Kinship::StandIn {
        runtime.isolation.pass_on(id, scheduler.is_background.get());
    }
    drop(borrowed);
    if settings::is_in_use() && !scheduler.is_background.get() {
        settings::pass_on(runtime, id, kinship);
    }
    if observers::exist() {
        observers::announce(runtime, id)?;
    }
    Ok(id)
}

type Listener = fn(&Runtime) -> Result<()>;

static BEFORE_FIRST_SPAWN: OnceLock<Listener> = OnceLock::new();

/// Call once, at start-up. `listener` runs before the first task of each request is made.
pub fn before_first_spawn(listener: Listener) {
    BEFORE_FIRST_SPAWN.get_or_init(|| listener);
}

#[inline(always)]
pub(super) fn ensure_prepared(runtime: &Runtime) -> Result<()> {
    if runtime.state().ending.is_prepared() { Ok(()) } else { prepare(runtime) }
}

#[cold]
fn prepare(runtime: &Runtime) -> Result<()> {
    ending::prepare(runtime)?;
    BEFORE_FIRST_SPAWN.get().map_or(Ok(()), |listener| listener(runtime))
}

fn create_handle(runtime: &Runtime, id: TaskId, options: Options) -> Obj<Handle> {
    let handle = Handle::new(id, runtime.state().core.payload(id), options);
    let handle = Obj::new(handle);
    runtime.state().core.payload_mut(id).handle = Some(handle.clone());
    handle
}

/// The handle of a task that has no outcome yet.
pub fn handle_of(runtime: &Runtime, id: TaskId) -> Option<Obj<Handle>> {
    let (handle, is_live) =
        runtime.with_core(|core| (core.payload(id).handle.clone(), core.payload(id).scheduler.is_some()));
    handle.or_else(|| is_live.then(|| create_handle(runtime, id, Options::default())))
}
