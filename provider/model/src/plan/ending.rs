//! How a Create ends. Whatever it made is in the state that it returns, or removed, or still marked
//! as pending for the next run to find.

use super::Step;
use crate::cloud::MapChange;
use crate::eks::ownership::{self, Marks, Relation};
use crate::state::Sighting;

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
    pub is_sighting_fresh: bool,
}

impl FailedCreate {
    pub fn ending(self, new: &Sighting, marks: &Marks) -> Ending {
        match new.group().filter(|group| marks.relation(&group.tags) == Relation::Unfinished) {
            None if self.is_sighting_fresh => Ending::NothingMade,
            // With any other claim in the state, Delete would leave the group alone.
            Some(group)
                if !self.has_live_predecessor && group.tags.get(ownership::CLAIM) == marks.claim.as_ref() =>
            {
                Ending::HandOver
            }
            Some(_) if self.is_sighting_fresh && new.observed.is_expendable() => Ending::RollBack,
            _ => Ending::LeavePending,
        }
    }
}

/// For a failed Create that hands its group over. One that resumed the group may not have got as far as the
/// template, which Delete would leave alone with an earlier run's claim.
pub fn claim_template(sighting: &Sighting, marks: &Marks) -> Option<Step> {
    sighting.state.retained.built_template()?;
    Some(Step::TagTemplate(MapChange::setting(ownership::CLAIM, marks.claim.clone()?)))
}

/// Takes the pending mark off the template, where it decides nothing.
pub fn unmark_template(sighting: &Sighting) -> Option<Step> {
    sighting
        .state
        .retained
        .built_template()
        .map(|_| Step::TagTemplate(MapChange::removing(ownership::PENDING)))
}

/// The attempts to take it off the group, until one succeeds. From then on no Create resumes it.
pub fn unmark_group() -> [Step; 3] {
    let remove = || Step::TagGroup(MapChange::removing(ownership::PENDING));
    [remove(), remove(), Step::TagGroup(MapChange::setting(ownership::PENDING, ownership::NOT_PENDING))]
}
