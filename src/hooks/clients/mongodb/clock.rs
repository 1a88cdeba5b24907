//! The monotonic clock that libmongoc sees, which leaps forward in a call that has been cut.
//!
//! libmongoc ignores errors from `poll()` and sleeps, and would spin until its own timeouts. It also takes a cut for a
//! server's failure, and would refuse everybody's calls for five seconds. With the leaps, all of that is over at once.

use std::cell::{Cell, RefCell};

use crate::{hooks::active_call::is_cut, zend::frames::Innermost};

/// Longer than libmongoc's cooldown.
const LEAP_SECONDS: i64 = 6;
/// Longer than the default `heartbeatFrequencyMS`.
const SECONDS_TO_NEXT_SCAN: i64 = 61;

thread_local! {
    /// It never goes back, since clients outlive requests.
    static LEAD: Cell<i64> = const { Cell::new(0) };
    /// The lead at the start of each call that is under way.
    static CALLS: RefCell<Vec<(Innermost, i64)>> = const { RefCell::new(Vec::new()) };
}

/// Makes a call whose timeouts are not shortened by the leaps of other clients' calls.
pub fn steadily<T>(call: impl FnOnce() -> T) -> T {
    let frame = Innermost::now();
    CALLS.with_borrow_mut(|calls| calls.push((frame, LEAD.get())));
    let output = call();
    CALLS.with_borrow_mut(|calls| calls.iter().rposition(|it| it.0 == frame).map(|at| calls.swap_remove(at)));
    output
}

/// Has the next selection of a server scan them all first.
pub fn make_scan_due() {
    LEAD.set(LEAD.get() + SECONDS_TO_NEXT_SCAN);
}

/// The seconds to add to one reading.
pub fn lead() -> i64 {
    let lead = LEAD.get();
    if is_cut() {
        LEAD.set(lead + LEAP_SECONDS);
        return lead;
    }
    if lead == 0 {
        return 0;
    }
    let own = CALLS.try_with(|calls| calls.borrow().iter().find(|it| it.0 == Innermost::now()).map(|it| it.1));
    own.ok().flatten().unwrap_or(lead)
}
