//! What the calls on a stack have under way, found by going through its frames. It is set aside for one whole wait.

#[cfg(php84)]
use super::lazy;
use super::{
    claims::{self, Claim},
    extensions, guards, marks, soap,
};
use crate::zend::{
    fiber,
    parking::functions::{Conduct, conduct},
    stack::{self, Frame, Link},
    sys::*,
};

/// It must be put back on the stack that it came from, before any of that stack's frames go on.
#[must_use]
pub struct Unfinished {
    guards: guards::Lifted,
    marks: marks::Lifted,
    globals: extensions::Taken,
    soap: Vec<soap::Lifted>,
    fibers: fiber::Sheltered,
    #[cfg(php84)]
    veils: Vec<lazy::Veil>,
    claims: claims::Claims,
}

/// Whether a task has C code or a file between two of its frames. If not, it has nothing unfinished.
#[inline(always)]
pub(super) fn has_callbacks() -> bool {
    // SAFETY: the running stack is alive. A task's first call is made from C too, just above the bottom frame.
    unsafe {
        let mut frame = (*eg()).current_execute_data;
        while !frame.is_null() && (*frame).This.u1.type_info & (ZEND_CALL_TOP | ZEND_CALL_CODE) == 0 {
            frame = (*frame).prev_execute_data;
        }
        frame
            .as_ref()
            .and_then(|frame| frame.prev_execute_data.as_ref())
            .is_some_and(|caller| !caller.prev_execute_data.is_null())
    }
}

/// A quick look, which may say yes for nothing.
pub(super) fn may_exist() -> bool {
    stack::inspect(|frames| {
        let found = frames.find_callback(|Link { caller, callee }| {
            let is_plain = if caller.is_user() {
                !callee.is_entered_from_c() || callee.is_generator()
            } else {
                matches!(conduct(caller), Some(Conduct::Calls | Conduct::Operates))
            };
            #[cfg(php84)]
            let is_plain = is_plain && lazy::initialized_by(callee).is_none();
            !is_plain || callee.is_file() || callee.is_bottom() || guards::may_be_set_for(callee)
        });
        found.is_some()
    })
}

impl Unfinished {
    pub(super) fn set_aside() -> Self {
        let mut this = Self {
            guards: guards::lift(),
            marks: marks::Lifted::default(),
            globals: extensions::Taken::default(),
            soap: Vec::new(),
            fibers: fiber::shelter_user_fibers(),
            #[cfg(php84)]
            veils: Vec::new(),
            claims: claims::of_running_stack(),
        };
        this.marks.lift_from_constants();
        stack::inspect(|frames| {
            // The innermost frame has no callee, but it may have stopped anywhere to wait for a claim or a class.
            frames.clone().with_callees().for_each(|(frame, callee)| this.add(frame, callee));
            // Last, because the search for marks must see their properties.
            #[cfg(php84)]
            this.veils.extend(frames.filter_map(lazy::Veil::over));
        });
        this
    }

    fn add(&mut self, frame: Frame, callee: Option<Frame>) {
        if frame.is_user() {
            if callee.is_none_or(Frame::is_entered_from_c) {
                self.marks.lift_from_comparison(frame, callee);
            }
            return;
        }
        match conduct(frame) {
            Some(Conduct::Calls | Conduct::Operates) => return,
            Some(Conduct::Matches) => return extensions::reserve_match_data(),
            Some(Conduct::Marks) => return self.marks.lift_all(frame, callee, false),
            Some(Conduct::Serializes) => return self.marks.lift_all(frame, callee, true),
            Some(Conduct::Soap) => self.soap.push(soap::lift(frame, &mut self.globals)),
            Some(Conduct::Collates) => self.globals.take_collator(),
            Some(Conduct::WalksArrays) => return self.marks.lift_from_walk(frame),
            Some(Conduct::Exclusive(_)) | None => (),
        }
        self.marks.lift_from_arguments(frame, callee);
    }

    /// What others must wait for meanwhile.
    pub fn claims(&self) -> &[Claim] {
        &self.claims
    }

    pub fn put_back(self) {
        #[cfg(php84)]
        self.veils.into_iter().for_each(lazy::Veil::remove);
        self.globals.restore();
        self.soap.into_iter().rev().for_each(soap::Lifted::restore);
        self.marks.restore();
        self.guards.restore();
        self.fibers.restore();
    }
}
