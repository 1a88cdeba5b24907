//! libmongoc never forgets the error of a scan that was cut. A call that finds its server's connection closed opens
//! another, and then fails with that error. So after a cut, a selection opens the connections, which ignores it.

use std::cell::RefCell;

use rustc_hash::FxHashSet;

use super::{clock, ffi};
use crate::{
    runtime::errors,
    sched::Key,
    zend::{Result, Value, error, parking, unwind},
};

thread_local! {
    /// Not in the clients' records, which go with any one of their Managers.
    static DUE: RefCell<FxHashSet<Key>> = RefCell::default();
}

pub fn note_cut(client: Key) {
    DUE.with_borrow_mut(|due| due.insert(client));
    clock::make_scan_due();
}

/// For a call that has its server already. Call it with the turn.
pub fn make_if_due(client: Key, subject: &Value) -> Result<()> {
    if !DUE.with_borrow(|due| due.contains(&client)) {
        return Ok(());
    }
    let selected = parking::before_own_code(|| ffi::owner(subject).call_method("selectserver", &[]));
    if let Some(cancellation) = unwind::attempt(selected)?.err().filter(errors::is_cancellation) {
        return Err(error::throw(cancellation));
    }
    // The call itself reports a server that is down.
    DUE.with_borrow_mut(|due| due.remove(&client));
    Ok(())
}

pub fn free() {
    DUE.take();
}
