//! What becomes of the groups and templates that earlier runs made, and that never reached the state.

use super::{Desired, Step, removal};
use crate::cloud::{Group, Status, Template};
use crate::eks::naming::GroupId;
use crate::eks::ownership::{self, Marks, Relation};
use crate::inputs::Draft;
use crate::state::{Sighting, State};

/// A resource's unfinished groups, by what its Create does with each.
#[derive(Debug, Default)]
pub struct Leftovers {
    /// Becomes the desired group.
    pub resumed: Option<Sighting>,
    /// In the way, or without healthy nodes.
    pub removed_first: Vec<Sighting>,
    /// These go only once the new group is up.
    pub removed_last: Vec<Sighting>,
}

impl Leftovers {
    /// If one of the `unfinished` groups can be resumed, `desired` becomes the plan for that one.
    pub fn sort(mut unfinished: Vec<Sighting>, draft: &Draft, desired: &mut Desired) -> Self {
        let prefix: String = draft.known_part("nodeGroupNamePrefix").unwrap_or_default();
        let has_a_fitting_name = |left: &Sighting| {
            left.id == desired.group.id
                || (draft.is_unset("nodeGroupName") && left.id.name.starts_with(&prefix))
        };
        let resumable =
            unfinished.iter().position(|left| has_a_fitting_name(left) && desired.can_resume(&left.observed));
        let resumed = resumable.map(|position| unfinished.swap_remove(position));
        if let Some(resumed) = &resumed {
            desired.take_over(&resumed.state.retained);
        }
        let (removed_last, removed_first) = unfinished
            .into_iter()
            .partition(|left| left.id != desired.group.id && left.state.status == Some(Status::Active));
        Self { resumed, removed_first, removed_last }
    }

    /// Whether one of them has the name, which is then no obstacle.
    pub fn hold(&self, id: &GroupId) -> bool {
        self.resumed.iter().chain(&self.removed_first).any(|left| left.id == *id)
    }
}

/// The group that `template` was built for, if the resource with these `marks` built it. The template
/// of its `own` group is not in question: whoever works on that group sees to it.
pub fn group_of(template: &Template, marks: &Marks, own: &State) -> Option<GroupId> {
    let is_own = own.retained.built_template().is_some_and(|own| own.id == template.id)
        && !ownership::claimed_by_another(&template.tags, own.claim.as_deref());
    let id = GroupId::parse(template.tags.get(ownership::GROUP)?)?;
    (!is_own && marks.relation(&template.tags) != Relation::Foreign).then_some(id)
}

/// Deletes a template whose `group` was never made, or was deleted by hand.
pub fn sweep(template: &Template, group: Option<&Group>) -> Vec<Step> {
    match group {
        Some(group) if group.uses_template(&template.id) => vec![],
        _ => removal::deletion(template),
    }
}
