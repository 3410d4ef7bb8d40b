//! A group as it was last seen.

use super::State;
use crate::cloud::{Group, Observed};
use crate::eks::naming::GroupId;

/// What AWS last said of a group, and the state that follows from that and from what was known before.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub id: GroupId,
    pub state: State,
    pub observed: Observed,
    /// Whether the group's launch template, if it has one, is ours.
    pub built: bool,
}

impl Sighting {
    /// For the group that `state` describes, before AWS has been asked.
    pub fn of(state: State) -> Self {
        let (id, built) = (state.retained.id(), state.retained.built_template().is_some());
        Self { id, state, observed: Observed::default(), built }
    }

    /// For a group that no state describes yet.
    pub fn at(id: GroupId, built: bool) -> Self {
        Self { id, built, ..Self::of(State::default()) }
    }

    pub fn group(&self) -> Option<&Group> {
        self.observed.group.as_ref()
    }

    /// Brings the state up to date with `observed`.
    pub fn record(&mut self) {
        self.state.record(&self.observed, self.built);
    }
}
