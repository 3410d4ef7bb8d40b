//! How a Create ends. Whatever it made is in the state that it returns, or removed, or still tagged
//! as pending for the next run to find.
//!
//! Given any state, the engine deletes the group that is being replaced. So a Create with a live predecessor returns none
//! when it fails. It removes the new group only if that is beyond repair or has no node in service.

use crate::cloud::MapChange;
use crate::eks::naming::GroupId;
use crate::eks::ownership::{self, OwnerTags, PENDING, Relation};
use crate::plan::Step;
use crate::state::LiveGroup;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// The engine gets the group's state along with the error.
    HandOver,
    LeavePending,
    /// Remove the group, and then its template.
    RollBack,
    /// There is no group of ours, but there may be a template.
    NothingMade,
}

/// What a Create knows when it has failed.
#[derive(Clone, Copy, Debug, Default)]
pub struct FailedCreate {
    /// Given any state, even a failed group's, the engine would delete a group that is still running.
    pub has_live_predecessor: bool,
    /// AWS has answered a look at the group since the failure.
    pub is_look_fresh: bool,
}

impl FailedCreate {
    pub fn ending(self, new: &LiveGroup, owner_tags: &OwnerTags) -> Ending {
        match new.group().filter(|group| owner_tags.relation(&group.tags) == Relation::Unfinished) {
            None if self.is_look_fresh => Ending::NothingMade,
            // With any other claim in the state, Delete would leave the group alone.
            Some(group)
                if !self.has_live_predecessor
                    && group.tags.get(ownership::CLAIM) == owner_tags.claim.as_ref() =>
            {
                Ending::HandOver
            }
            Some(_) if self.is_look_fresh && new.observed.is_expendable() => Ending::RollBack,
            _ => Ending::LeavePending,
        }
    }
}

impl Ending {
    /// What the error says has become of the group `id`. `rollback` says why that has failed, if it has.
    pub fn told(self, id: &GroupId, has_live_predecessor: bool, rollback: Option<String>) -> String {
        let untouched = if has_live_predecessor { "The old group is untouched. " } else { "" };
        match (self, rollback) {
            (Self::LeavePending, _) => format!(
                "\n{untouched}Whatever was made of node group {id} is tagged {PENDING}, and is not in the stack's \
                 state. `pulumi up` with this program finishes it. If you undo the edit instead, delete it by hand."
            ),
            (_, Some(failure)) => format!(
                "\n{untouched}What this run made for node group {id} is still there ({failure}) `pulumi up` with this \
                 program clears it away. If you undo the edit instead, delete by hand what is tagged {PENDING}."
            ),
            (Self::RollBack, None) => {
                "\nThe new group has been removed, and the old one is untouched.".into()
            }
            (Self::HandOver | Self::NothingMade, None) => String::new(),
        }
    }
}

/// For a failed Create that hands its group over. One that resumed the group may not have got as far as the
/// template, which Delete would leave alone with an earlier run's claim.
pub fn claim_template(live: &LiveGroup, owner_tags: &OwnerTags) -> Option<Step> {
    live.state.retained.built_template()?;
    Some(Step::TagTemplate(MapChange::setting(ownership::CLAIM, owner_tags.claim.clone()?)))
}

/// Takes the pending tag off the template, where it decides nothing.
pub fn untag_template(live: &LiveGroup) -> Option<Step> {
    live.state.retained.built_template().map(|_| Step::TagTemplate(MapChange::removing(PENDING)))
}

/// The attempts to take it off the group, until one succeeds. From then on no Create resumes it.
pub fn untag_group() -> [Step; 3] {
    let remove = || Step::TagGroup(MapChange::removing(PENDING));
    [remove(), remove(), Step::TagGroup(MapChange::setting(PENDING, ownership::NOT_PENDING))]
}
