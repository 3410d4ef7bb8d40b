//! A group as it was last seen.

use super::{Shared, State, region_and_account};
use crate::cloud::{Group, Observed};
use crate::eks::naming::GroupId;
use crate::eks::ownership;

/// What AWS last said of a group, and the state that follows from that and from what was known before. Every
/// task and every wait holds one, so it is small and cheap to clone.
#[derive(Clone, Debug)]
pub struct LiveGroup {
    pub id: GroupId,
    pub state: Shared<State>,
    pub observed: Shared<Observed>,
    pub template_owner: TemplateOwner,
}

/// Whose a group's launch template is, if it has one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TemplateOwner {
    /// We built it or adopted it.
    Provider,
    User,
}

impl LiveGroup {
    /// For the group that `state` describes, before AWS has been asked.
    pub fn of(state: impl Into<Shared<State>>) -> Self {
        let state = state.into();
        let template_owner = match state.retained.built_template() {
            Some(_) => TemplateOwner::Provider,
            None => TemplateOwner::User,
        };
        Self { id: state.retained.id(), state, observed: Shared::default(), template_owner }
    }

    /// For a group that no state describes yet.
    pub fn at(id: GroupId, template_owner: TemplateOwner) -> Self {
        Self { id, template_owner, ..Self::of(State::default()) }
    }

    pub fn into_state(self) -> State {
        self.state.into_inner()
    }

    pub fn group(&self) -> Option<&Group> {
        self.observed.group.as_ref()
    }

    /// Brings the state up to date with `observed`.
    pub fn record(&mut self) {
        self.state.record(&self.observed, self.template_owner == TemplateOwner::Provider);
    }

    pub fn is_claimed_by_another(&self) -> bool {
        self.group()
            .is_some_and(|group| ownership::claimed_by_another(&group.tags, self.state.claim.as_deref()))
    }

    /// Clusters in two regions may have one name. A group that is yet to be made has no ARN to tell by.
    pub fn shares_a_cluster_with(&self, other: &Self) -> bool {
        let homes = region_and_account(&self.state.arn).zip(region_and_account(&other.state.arn));
        self.id.cluster == other.id.cluster && homes.is_none_or(|(own, others)| own == others)
    }
}
