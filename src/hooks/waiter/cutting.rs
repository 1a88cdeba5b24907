//! Cutting a call short when its task is cancelled, or letting it finish while the server stops its query.

use std::{cell::Cell, os::fd::RawFd};

use rustix::io::Errno;

use super::{Result, Waiter};
use crate::{
    hooks::{
        active_call::{Abort, OnCancel, Reprieve},
        descriptors,
        grace::Grace,
        query_cancel::{self, QueryCancel},
    },
    runtime::errors,
    sched::Wake,
    zend::{self, error, unwind},
};

impl Waiter<'_> {
    /// Returns whether the call goes on, while the server is asked to stop its query.
    #[cold]
    pub(super) fn begin_cancel(&self, fd: Option<RawFd>) -> bool {
        let cancel = || QueryCancel::begin(self.runtime, self.call.plan.query?()?, fd?);
        cancel().is_some_and(|cancel| self.call.cancel.set(Box::new(cancel)).is_ok())
    }

    #[cold]
    pub(super) fn wait_after_cancel(
        &self,
        cancel: &QueryCancel,
        wait: &mut dyn FnMut() -> zend::Result<Wake>,
    ) -> Result<Wake> {
        let waited = |socket| self.wait_on(socket, false, || cancel.wait(self.runtime, wait));
        let (wake, is_same_file) = cancel.with_cancellation_aside(waited);
        let socket = cancel.socket().filter(|_| is_same_file);
        self.resume_bailout(socket);
        wake.ok().filter(|_| is_same_file).ok_or_else(|| self.abort(unwind::Thrown, socket))
    }

    /// A cancel request can run out of memory. That ends the call as if the client itself had.
    fn resume_bailout(&self, socket: Option<RawFd>) {
        if unwind::is_bailing() {
            socket.into_iter().for_each(descriptors::hang_up);
            unwind::boundary(|| Err::<(), _>(unwind::Thrown));
        }
    }

    /// For a cancelled call that is about to send what the server must not get.
    #[cold]
    pub fn cut_cancelled_call() {
        Waiter::with(|waiter| {
            let cancel = waiter.call.cancel.get().filter(|_| !waiter.is_aborted())?;
            cancel.with_cancellation_aside(drop);
            Some(waiter.abort(unwind::Thrown, cancel.socket()))
        });
    }

    #[cold]
    pub(super) fn reprieve_or_abort(&self, thrown: unwind::Thrown, fd: Option<RawFd>) -> Result<Wake> {
        let may_finish = self.call.plan.stop_query.is_some() && fd.is_some_and(descriptors::is_client);
        let Some(grace) = may_finish.then(|| Grace::for_reply(self.runtime)).flatten() else {
            return Err(self.abort(thrown, fd));
        };
        let exception = unwind::take_exception().expect("a wait in a task fails only by throwing");
        error::throw(exception.clone());
        self.call.reprieve.get_or_init(|| Reprieve { exception, _silence: error::Silence::begin() });
        self.call.grace.set(Some(grace));
        Ok(Wake::Retry)
    }

    /// Cuts a call whose grace period is over.
    #[cold]
    pub(super) fn give_up(&self, fd: Option<RawFd>) -> Errno {
        if self.is_aborted() {
            return Errno::CANCELED;
        }
        let query = self.call.plan.query.and_then(|query| query());
        if let Some(link) = query.as_ref().map(|query| &*query.link).or(self.call.plan.link) {
            query_cancel::stop_before_close(link);
        }
        drop(query);
        self.resume_bailout(fd);
        let thrown = unwind::check().err().unwrap_or_else(|| errors::closed("The server did not answer in time"));
        self.abort(thrown, fd)
    }

    #[cold]
    pub(super) fn abort(&self, _: unwind::Thrown, fd: Option<RawFd>) -> Errno {
        let is_parents = self.runtime.is_parents_task();
        fd.inspect(|&fd| descriptors::mark_interrupted(fd));
        let plan = &self.call.plan;
        plan.when_cut.inspect(|when_cut| when_cut());
        let hung_up = fd.filter(|&fd| plan.on_cancel == OnCancel::HangUp && descriptors::is_client(fd));
        let has_requested = self.call.cancel.get().is_some_and(|cancel| cancel.has_requested());
        if let Some((stop_request, subject)) =
            plan.stop_request.zip(plan.subject).filter(|_| hung_up.is_some() && !is_parents && !has_requested)
        {
            stop_request(subject);
        }
        hung_up.inspect(|&fd| descriptors::abandon(fd, is_parents));
        self.call.has_closed_descriptor.set(false);
        let exception = unwind::take_exception().expect("a wait in a task fails only by throwing");
        error::throw(exception.clone());
        let abort = Abort { exception, hung_up, failures: Cell::default(), _silence: error::Silence::begin() };
        self.call.abort.get_or_init(|| abort);
        Errno::CANCELED
    }
}
