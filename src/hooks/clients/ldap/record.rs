//! What is kept of a link until it is closed. It begins outside tasks too, where a program usually logs in.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use rustc_hash::FxHashMap;

use super::{
    ffi::{self, Outcome, Rebinder},
    logins::Logins,
};
use crate::{hooks::outcomes::Outcomes, zend::Value};

#[derive(Default)]
pub struct Record {
    pub logins: RefCell<Logins>,
    pub outcomes: RefCell<Outcomes<Outcome>>,
    pub rebinder: Cell<Option<Rebinder>>,
    /// Calls on the link meanwhile go to the other server.
    pub is_following_referral: Cell<bool>,
}

thread_local! {
    /// By the address of libldap's session.
    static RECORDS: RefCell<FxHashMap<usize, Rc<Record>>> = RefCell::default();
}

pub fn at(session: usize) -> Rc<Record> {
    RECORDS.with_borrow_mut(|all| all.entry(session).or_default().clone())
}

pub fn of(link: &Value) -> Option<Rc<Record>> {
    ffi::address(link).map(at)
}

pub fn forget(session: usize) {
    drop(RECORDS.try_with(|all| all.borrow_mut().remove(&session)));
}
