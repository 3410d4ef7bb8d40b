//! How a Create ends. Whatever it made is in the state that it returns, or removed, or still marked
//! as pending for the next run to find.

use super::{Step, removal};
use crate::cloud::{MapChange, Template};
use crate::eks::ownership::{self, Marks, Relation};
use crate::state::Sighting;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// The engine gets the group's state along with the error.
    HandOver,
    LeavePending,
    RollBack,
}

/// What a Create knows when it has failed.
#[derive(Clone, Copy, Debug, Default)]
pub struct FailedCreate {
    /// Given any state, even a failed group's, the engine would delete a group that is still running.
    pub has_live_predecessor: bool,
    /// By Cancel or a timeout: nothing went wrong in AWS.
    pub was_interrupted: bool,
}

impl FailedCreate {
    pub fn ending(self, new: &Sighting) -> Ending {
        match new.group() {
            Some(_) if !self.has_live_predecessor => Ending::HandOver,
            Some(_) if self.was_interrupted => Ending::LeavePending,
            _ => Ending::RollBack,
        }
    }
}

/// Takes the pending mark off, the group's last: from then on, no later Create resumes it.
pub fn hand_over(sighting: &Sighting) -> Vec<Step> {
    let change = MapChange::removing(ownership::PENDING);
    let template = sighting.state.retained.built_template().map(|_| Step::TagTemplate(change.clone()));
    template.into_iter().chain([Step::TagGroup(change)]).collect()
}

/// Narrows a fresh look at the new group to what a Create with these `marks` may roll back.
pub fn to_roll_back(mut new: Sighting, marks: &Marks) -> Sighting {
    new.observed.group.take_if(|group| marks.relation(&group.tags) != Relation::Unfinished);
    new.state.claim = None;
    new
}

/// Deletes those of the `pending` templates that this very Create made, even if it never heard so.
pub fn roll_back_templates(pending: &[Template], marks: &Marks) -> Vec<Step> {
    let is_ours = |template: &&Template| template.tags.get(ownership::CLAIM) == marks.claim.as_ref();
    pending.iter().filter(is_ours).flat_map(removal::deletion).collect()
}
