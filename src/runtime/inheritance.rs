//! What a task takes from the code that spawns it.

use super::{autoload::Hold, task_local::Locals};

/// How a new task is related to its spawner.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kinship {
    /// It may outlive its spawner.
    #[default]
    Detached,
    /// A group's child, which ends before its spawner goes on.
    Child,
    /// It runs code that the driver asked for, in the driver's place.
    StandIn,
    /// Any task of a background scheduler, which serves whoever comes later too.
    Background,
}

/// The context that follows a task into those that it spawns. Passing it on takes constant time, and runs no PHP code.
#[derive(Default)]
pub(super) struct Inherited {
    pub locals: Locals,
    pub autoload_hold: Hold,
    /// Whether it lives by the virtual clock.
    pub is_simulated: bool,
    /// Tasks of different realms share no services, like processes. Those of realm 0 may serve any.
    pub realm: u16,
    /// Whether it has received from a channel, or awaited a task or a `Deferred`.
    pub has_listened: bool,
}

impl Inherited {
    #[inline(always)]
    pub fn pass_on(&self, kinship: Kinship) -> Self {
        let (locals, realm) = match kinship {
            Kinship::Detached | Kinship::Child | Kinship::StandIn => (self.locals.clone(), self.realm),
            Kinship::Background => (Locals::default(), 0),
        };
        Self {
            locals,
            autoload_hold: self.autoload_hold,
            is_simulated: self.is_simulated,
            realm,
            has_listened: self.has_listened,
        }
    }
}
