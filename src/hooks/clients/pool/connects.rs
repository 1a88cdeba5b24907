//! Connects: how long they take, those that `$create` makes, and those of an object that has a pool.

use std::cell::{Cell, RefCell};

use super::{Api, Handle, ffi, pdo};
use crate::{
    hooks::sql::Dialect,
    reactor::clock::{self, MILLISECOND},
    runtime::{Runtime, sync::Backing},
    sched::{Nanos, TaskId},
    zend::{Array, Call, Result, Value, intercept::Original, unwind},
};

const ATTR_PERSISTENT: i64 = 12;
/// One slow connect must not keep a pool from ever trying another.
const LONGEST_GUESS: Nanos = 50 * MILLISECOND;

thread_local! {
    /// Of the latest connect to each kind of server, in any request.
    static TIMES: [Cell<Nanos>; 2] = const { [Cell::new(0), Cell::new(0)] };
    /// The tasks that are inside a `$create`.
    static CREATING: RefCell<Vec<TaskId>> = const { RefCell::new(Vec::new()) };
    /// The persistent ids that they are connecting.
    static CONNECTING: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

pub fn usual_time(dialect: Dialect) -> Nanos {
    TIMES.with(|times| times[dialect as usize].get()).min(LONGEST_GUESS)
}

pub fn is_creating(runtime: &Runtime) -> bool {
    CREATING.with_borrow(|tasks| tasks.contains(&runtime.current_id()))
}

pub fn as_creator<T>(runtime: &Runtime, create: impl FnOnce() -> T) -> T {
    let me = runtime.current_id();
    CREATING.with_borrow_mut(|tasks| tasks.push(me));
    let output = create();
    CREATING.with_borrow_mut(|tasks| tasks.iter().position(|&task| task == me).map(|index| tasks.swap_remove(index)));
    output
}

pub fn connect(api: Api, subject: &Value, call: &Call, next: &Original) -> Result<()> {
    let pool = api.key(subject).and_then(|key| Handle::of(key).filter(|pool| pool.is_original(key)));
    let pool = pool.filter(|pool| pool.front().is_some_and(|original| original.is_same_object(subject)));
    // Its siblings might be those of another server. One that has yet to connect has none, and keeps its pool.
    let waiting = pool.and_then(|pool| {
        pool.dissolve();
        pool.has_yet_to_connect.get().then_some(pool)
    });
    let is_sibling = api == Api::Pdo && Runtime::existing().is_some_and(is_creating);
    let id = if is_sibling { make_distinct(call, next) } else { None };
    let began = clock::now();
    let result = next.call();
    CONNECTING.with_borrow_mut(|ids| ids.retain(|other| Some(other) != id.as_ref()));
    let connection = if api.class().is_class_of(subject) { subject.clone() } else { next.result() };
    if let Some(dialect) = ffi::dialect(api, &connection).filter(|_| ffi::state(api, &connection).is_open) {
        TIMES.with(|times| times[dialect as usize].set(clock::now() - began));
    }
    let Some(pool) = waiting else { return result };
    let result = result.and_then(|()| super::settings::refresh_status(api, subject));
    if !unwind::is_bailing() {
        pool.begin(Runtime::get(), subject);
    }
    result
}

/// Persistent PDOs with the same settings are one connection, so a sibling gets a name that no object is using.
fn make_distinct(call: &Call, next: &Original) -> Option<Vec<u8>> {
    let entries: Vec<_> = call.value(3).entries()?.collect();
    let is_persistent = |(key, value): &&(Value, Value)| key.as_int() == Some(ATTR_PERSISTENT) && value.is_truthy();
    let (_, own) = entries.iter().find(is_persistent)?;
    let parts: Vec<_> = (0..3).map(|index| call.value(index).as_bytes().unwrap_or_default().to_vec()).collect();
    let name = |number: u32| [own.as_bytes().unwrap_or_default(), format!(" sibling {number}").as_bytes()].concat();
    let id = |number| pdo::ffi::persistent_id(&[parts.join(&b':'), name(number)].join(&b':'));
    let is_taken = |id: &Vec<u8>| ffi::is_persistent_id_in_use(id) || CONNECTING.with_borrow(|ids| ids.contains(id));
    let number = (1..).find(|&number| !is_taken(&id(number))).unwrap_or_default();
    let mut options = Array::default();
    entries.iter().for_each(|(key, value)| options.set(key, value));
    options.set(&ATTR_PERSISTENT.into(), &name(number).as_slice().into());
    next.replace_argument(3, options.into());
    CONNECTING.with_borrow_mut(|ids| ids.push(id(number)));
    Some(id(number))
}

pub fn free() {
    CREATING.take();
    CONNECTING.take();
}
