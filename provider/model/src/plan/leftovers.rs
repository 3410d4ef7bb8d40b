//! What becomes of the groups and templates that earlier runs made, and that never reached the state.
//!
//! Each is finished, removed or named. Only what is surely this resource's is removed.

use super::{Desired, Step};
use crate::change::limit;
use crate::change::wording::count;
use crate::cloud::{Group, Status, Template};
use crate::eks::naming::GroupId;
use crate::eks::ownership::{self, Marks, Relation};
use crate::inputs::Disruption;
use crate::resolve::{Prior, Resolver};
use crate::state::{Sighting, State};
use crate::value::words::listed;

/// A resource's unfinished groups, by what its Create does with each.
#[derive(Debug, Default)]
pub struct Leftovers {
    /// Becomes the desired group.
    pub resumed: Option<Sighting>,
    /// Beyond repair, or in the way.
    pub removed_first: Vec<Sighting>,
    /// These may be running pods, and go only once the new group is up.
    pub removed_last: Vec<Sighting>,
    /// Not ours to remove, for the limit or for doubt.
    pub kept: Vec<GroupId>,
}

impl Leftovers {
    /// If one of the `unfinished` groups can be resumed, `desired` becomes the plan for that one.
    /// Refuses what would disturb their nodes beyond the `limit`.
    pub fn sort(
        mut unfinished: Vec<Sighting>,
        resolver: &Resolver,
        desired: &mut Desired,
        limit: Disruption,
    ) -> Result<Self, String> {
        let resumable = unfinished.iter().position(|left| fits(left, resolver, desired));
        let mut sorted =
            Self { resumed: resumable.map(|position| unfinished.swap_remove(position)), ..Self::default() };

        for left in unfinished {
            let is_ours = desired.marks.owner.is_unique();
            match (left.id == desired.group.id, left.observed.is_expendable()) {
                (is_in_the_way, true) if is_ours || is_in_the_way => sorted.removed_first.push(left),
                (true, _) if left.observed.may_have_pods() && limit < Disruption::Outage => {
                    return Err(in_the_way(&left, limit));
                }
                (true, _) => sorted.removed_first.push(left),
                (false, _) if is_ours && limit >= Disruption::Replace => sorted.removed_last.push(left),
                (false, _) => sorted.kept.push(left.id),
            }
        }
        sorted.keep_their_size(resolver, desired);
        if let Some(Sighting { state, .. }) = &sorted.resumed {
            desired.take_over(&state.retained);
            limit::refusal_to_shrink(state.retained.size.desired, desired.group.size.desired, limit)
                .map_or(Ok(()), Err)?;
        }
        Ok(sorted)
    }

    /// An autoscaler may have found a leftover and grown it, or it may be all that still has the size
    /// of a group that was deleted first.
    fn keep_their_size(&self, resolver: &Resolver, desired: &mut Desired) {
        let all = self.resumed.iter().chain(&self.removed_first).chain(&self.removed_last);
        let sizes = all.filter_map(|left| {
            Resolver { prior: Prior::Replacing(&left.state.retained), ..*resolver }.size().ok()
        });
        if let Some(largest) = sizes.max_by_key(|size| size.desired)
            && largest.desired > desired.group.size.desired
        {
            desired.group.size = largest;
        }
    }

    /// What the preview says of those that may be running pods.
    pub fn preview(&self) -> Vec<String> {
        let told = |verb: &str, left: &Sighting| {
            format!(
                "{verb} node group {} ({}), which an earlier run left",
                left.id,
                count(left.state.retained.size.desired)
            )
        };
        let removed =
            self.removed_first.iter().chain(&self.removed_last).filter(|left| left.observed.may_have_pods());
        let resumed = self.resumed.iter().map(|left| told("makes no new group, and goes on with", left));
        let kept = self.kept.iter().map(|id| format!("keeps node group {id}, which an earlier run left"));
        resumed.chain(removed.map(|left| told("deletes", left))).chain(kept).collect()
    }

    /// Whether one of them has the name, which is then no obstacle.
    pub fn hold(&self, id: &GroupId) -> bool {
        self.resumed.iter().chain(&self.removed_first).any(|left| left.id == *id)
    }
}

/// Whether `group` is the one that the `predecessor` was to replace, and is still there for an undone
/// edit to go back to. It needs a claim to rewrite, or the Delete that is still due would not spare it.
pub fn is_the_original(group: &Group, predecessor: &State, marks: &Marks) -> bool {
    predecessor.replaces.as_ref() == Some(&group.arn)
        && group.tags.contains_key(ownership::CLAIM)
        && marks.relation(&group.tags) == Relation::Finished
}

/// Whether `candidate` can become the `desired` group in place.
pub fn fits(candidate: &Sighting, resolver: &Resolver, desired: &Desired) -> bool {
    let prefix: String = resolver.draft.known_part("nodeGroupNamePrefix").unwrap_or_default();
    let may_be_renamed = resolver.draft.is_unset("nodeGroupName") && candidate.id.name.starts_with(&prefix);
    (candidate.id == desired.group.id || may_be_renamed) && desired.can_resume(&candidate.observed)
}

fn in_the_way(left: &Sighting, limit: Disruption) -> String {
    format!(
        "maxDisruption is {limit}, but this would delete node group {} ({}) before its replacement exists. An \
         interrupted run made that group from other inputs, and it holds the name. Finish it with the program that \
         began it, or set maxDisruption to Outage.",
        left.id,
        count(left.state.retained.size.desired)
    )
}

/// Whether the user should hear of a `group` that this run knows nothing of.
pub fn is_stray(group: &Group, marks: &Marks) -> bool {
    let is_stray = match ownership::pending(&group.tags) {
        // Another team's may simply be under way.
        Some(_) => marks.are_near(&group.tags) || group.status != Status::Creating,
        // With no provider's id, a twin stack's group looks the same, and is named too.
        None if !marks.owner.is_unique() => marks.relation(&group.tags) == Relation::Finished,
        None => marks.surely_own(&group.tags),
    };
    is_stray && group.status != Status::Deleting
}

/// The same for a template whose group is not among the cluster's `groups`. One that another of them
/// uses was kept on purpose.
pub fn is_stray_template(template: &Template, marks: &Marks, groups: &[Group]) -> bool {
    let is_ours = match ownership::pending(&template.tags) {
        Some(_) => marks.are_near(&template.tags),
        None => marks.relation(&template.tags) == Relation::Finished,
    };
    is_ours
        && !ownership::belongs_to_eks(&template.tags)
        && !groups.iter().any(|group| group.uses_template(&template.id))
}

/// Names the groups and templates that are left as they are.
pub fn warning(groups: &[GroupId], templates: &[(String, GroupId)]) -> Option<Step> {
    let all: Vec<String> = (groups.iter().map(|id| format!("node group {id}")))
        .chain(templates.iter().map(|(id, group)| format!("launch template {id} (for node group {group})")))
        .collect();
    (!all.is_empty()).then(|| {
        Step::Warn(format!(
            "an interrupted run seems to have left {}. Let `pulumi up` finish with that run's program. \
             If this warning comes again after that, delete by hand whatever belongs to no stack.",
            listed(all, "and")
        ))
    })
}

/// The group that `template` was built for, unless that is the `own` group: whoever works on it sees
/// to its template.
pub fn group_of(template: &Template, own: &State) -> Option<GroupId> {
    let is_own = own.retained.built_template().is_some_and(|own| own.id == template.id)
        && !ownership::claimed_by_another(&template.tags, own.claim.as_deref());
    GroupId::parse(template.tags.get(ownership::GROUP)?).filter(|_| !is_own)
}

/// Whether the template's `group` was never made, or was deleted by hand. No group names EKS's copy.
pub fn is_orphan(template: &Template, group: Option<&Group>) -> bool {
    group.is_none_or(|group| !group.uses_template(&template.id) && !ownership::belongs_to_eks(&template.tags))
}

/// Whether the resource with these `marks` may delete the template once it is an orphan.
pub fn may_sweep(template: &Template, marks: &Marks) -> bool {
    match marks.relation(&template.tags) {
        Relation::Unfinished => true,
        // A bare URN hash, as version 0.1.0 wrote, may be a twin stack's, unless our own state has it too.
        Relation::Finished => marks.surely_own(&template.tags) || marks.owners().any(|own| !own.is_unique()),
        Relation::Foreign => false,
    }
}
