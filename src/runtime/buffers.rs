//! Discarding what code had captured with `ob_start()` when it was stopped, which was never meant to be sent.

use super::Runtime;
use crate::zend::{Result, output};

/// How many buffers the running code had at some moment. Those beneath a task can change while it waits.
#[derive(Clone, Copy)]
pub(super) struct Mark(i32);

fn base(runtime: &Runtime) -> i32 {
    if runtime.is_in_task() { runtime.baseline.output_level() } else { 0 }
}

impl Mark {
    pub const START_OF_TASK: Self = Self(0);

    pub fn now(runtime: &Runtime) -> Self {
        Self(output::level() - base(runtime))
    }

    /// This runs their handlers, as `ob_end_clean()` does.
    pub fn discard_later_buffers(self, runtime: &Runtime) -> Result<()> {
        output::discard_above(base(runtime) + self.0.max(0))
    }
}
