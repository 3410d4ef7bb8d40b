//! What becomes of the groups and templates that earlier runs made, and that never reached the state.
//!
//! Each is finished, removed or named. Only what is surely this resource's is removed.

use super::{Resources, Succession};
use crate::change::limit;
use crate::change::wording::count;
use crate::cloud::{Group, Size, Status, Template};
use crate::eks::naming::GroupId;
use crate::eks::ownership::{self, OwnerTags, Relation};
use crate::inputs::Disruption;
use crate::plan::{Desired, Retirement, Step};
use crate::resolve::{Prior, Resolver};
use crate::state::{LiveGroup, State};
use crate::value::words::listed;

/// A resource's unfinished groups, by what its Create does with each.
#[derive(Debug, Default)]
pub struct Leftovers {
    /// Becomes the desired group.
    pub resumed: Option<LiveGroup>,
    /// Beyond repair, or in the way.
    pub removed_first: Vec<LiveGroup>,
    /// These may be running pods, and go only once the new group is up.
    pub removed_last: Vec<LiveGroup>,
    /// Not ours to remove, for the limit or for doubt.
    pub kept: Vec<GroupId>,
}

impl Leftovers {
    /// If one of the `unfinished` groups can be resumed, `desired` becomes the plan for that one.
    /// Refuses what would disturb their nodes beyond the `limit`.
    pub fn sort(
        unfinished: impl IntoIterator<Item = LiveGroup>,
        resolver: &Resolver,
        desired: &mut Desired,
        limit: Disruption,
    ) -> Result<Self, String> {
        let mut unfinished = Vec::from_iter(unfinished);
        let resumable = unfinished.iter().position(|left| fits(left, resolver, desired));
        let mut sorted =
            Self { resumed: resumable.map(|position| unfinished.swap_remove(position)), ..Self::default() };

        for left in unfinished {
            let is_ours = desired.owner_tags.owner.is_unique();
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
        if let Some(LiveGroup { state, .. }) = &sorted.resumed {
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
        let told = |verb: &str, left: &LiveGroup| {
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

    /// Whether one of them has the name, which is then free.
    pub fn hold(&self, id: &GroupId) -> bool {
        self.resumed.iter().chain(&self.removed_first).any(|left| left.id == *id)
    }
}

/// Whether `group` is the one that the `predecessor` was to replace, and is still there for an undone edit to go
/// back to. The Delete that is still due spares it only if we can give it another claim than that Delete knows.
pub fn is_the_original(group: &Group, predecessor: &State, owner_tags: &OwnerTags) -> bool {
    let is_ours =
        group.tags.contains_key(ownership::CLAIM) && owner_tags.relation(&group.tags) == Relation::Finished;
    predecessor.replaces.as_ref() == Some(&group.arn) && (is_ours || predecessor.replaced_import.is_some())
}

/// An imported group is wanted as an update would want it, from its own template. Any other could be a new one.
pub fn prior_of_an_original(original: &LiveGroup) -> Option<Prior<'_>> {
    original.state.retained.adoption.as_ref().map(|_| Prior::Updating(&original.state.retained))
}

/// What is wanted of the `original` of an undone edit, if it fits. It gets the `size` that a new group would.
pub fn way_back(
    original: &LiveGroup,
    resolver: &Resolver,
    owner_tags: OwnerTags,
    size: Size,
) -> Option<Desired> {
    let owner_tags = match &original.state.retained.adoption {
        Some(adoption) => owner_tags.back_on_an_import(adoption.tag()),
        None => owner_tags,
    };
    let mut desired = Desired::of(resolver, owner_tags).ok()?;
    desired.group.size = size;
    fits(original, resolver, &desired).then_some(desired)
}

/// Whether `candidate` can become the `desired` group in place.
fn fits(candidate: &LiveGroup, resolver: &Resolver, desired: &Desired) -> bool {
    let prefix: String = resolver.draft.known_part("nodeGroupNamePrefix").unwrap_or_default();
    let may_be_renamed = resolver.draft.is_unset("nodeGroupName") && candidate.id.name.starts_with(&prefix);
    (candidate.id == desired.group.id || may_be_renamed) && desired.can_resume(&candidate.observed)
}

fn in_the_way(left: &LiveGroup, limit: Disruption) -> String {
    format!(
        "maxDisruption is {limit}, but this would delete node group {} ({}) before its replacement exists. An \
         interrupted run made that group from other inputs, and it holds the name. Finish it with the program that \
         began it, or set maxDisruption to Outage.",
        left.id,
        count(left.state.retained.size.desired)
    )
}

/// The leftovers that nothing accounts for, and that the user should therefore hear of.
#[derive(Default)]
pub struct Strays {
    pub groups: Vec<GroupId>,
    /// Each id, with the group that it was built for.
    pub templates: Vec<(String, GroupId)>,
}

impl Strays {
    /// Of the groups and templates that concern the resource with the group `own`. `listed` are all groups of
    /// its cluster.
    pub fn among(
        (groups, templates): (&[&Group], &[&Template]),
        listed: &[Group],
        own: &LiveGroup,
        owner_tags: &OwnerTags,
        resources: &Resources,
    ) -> Self {
        // A successor that a kill has kept out of the state may be of a provider that no call tells of.
        let abandoned = groups.iter().filter_map(|group| {
            let Succession { successor, .. } =
                Succession::of(group).filter(|_| resources.have_in_use(&group.arn))?;
            let is_left =
                |it: &&Group| ownership::pending(&it.tags).is_none() && it.status != Status::Deleting;
            listed.iter().find(|it| it.id() == successor).filter(is_left)
        });
        let groups = groups.iter().copied().filter(|group| is_stray(group, owner_tags)).chain(abandoned);
        let groups = groups.filter(|group| {
            group.arn != own.state.arn && !resources.account_for(&group.arn, &group.tags, owner_tags)
        });
        let is_listed =
            |id: &GroupId| listed.iter().any(|group| group.name == id.name && group.cluster == id.cluster);
        let templates = templates.iter().filter_map(|template| {
            let id = group_of(template, &own.state).filter(|id| !is_listed(id))?;
            let is_stray = is_stray_template(template, owner_tags, listed)
                && !resources.account_for(&template.id, &template.tags, owner_tags);
            is_stray.then(|| (template.id.clone(), id))
        });
        Self { groups: groups.map(|group| group.id()).collect(), templates: templates.collect() }
    }
}

fn is_stray(group: &Group, owner_tags: &OwnerTags) -> bool {
    let is_stray = match ownership::pending(&group.tags) {
        // Another team's may simply be under way.
        Some(_) => owner_tags.are_near(&group.tags) || group.status != Status::Creating,
        // With no provider's id, a twin stack's group looks the same, and is named too.
        None if !owner_tags.owner.is_unique() => owner_tags.relation(&group.tags) == Relation::Finished,
        None => owner_tags.surely_own(&group.tags),
    };
    is_stray && group.status != Status::Deleting
}

/// For a template whose group is not among the cluster's `groups`. One that another of them uses was kept on purpose.
fn is_stray_template(template: &Template, owner_tags: &OwnerTags, groups: &[Group]) -> bool {
    let is_ours = match ownership::pending(&template.tags) {
        Some(_) => owner_tags.are_near(&template.tags),
        None => owner_tags.relation(&template.tags) == Relation::Finished,
    };
    is_ours
        && !ownership::belongs_to_eks(&template.tags)
        && !groups.iter().any(|group| group.uses_template(&template.id))
}

/// Names the groups and templates that are left as they are.
pub fn warning(groups: &[GroupId], templates: &[(String, GroupId)]) -> Option<String> {
    let all: Vec<String> = (groups.iter().map(|id| format!("node group {id}")))
        .chain(templates.iter().map(|(id, group)| format!("launch template {id} (for node group {group})")))
        .collect();
    (!all.is_empty()).then(|| {
        format!(
            "an interrupted run seems to have left {}. Let `pulumi up` finish with that run's program. \
             If this warning comes again after that, delete by hand whatever belongs to no stack.",
            listed(all, "and")
        )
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

/// For a `template` that has lost its `group`, or never had it.
pub fn retirement(template: &Template, group: GroupId) -> Step {
    let claim = template.tags.get(ownership::CLAIM).cloned();
    Step::RetireTemplate(Retirement { id: template.id.clone(), group, claim, is_imported: false })
}

/// Whether the resource with these `owner_tags` may delete the template once it is an orphan.
pub fn may_sweep(template: &Template, owner_tags: &OwnerTags) -> bool {
    match owner_tags.relation(&template.tags) {
        Relation::Unfinished => true,
        // A bare URN hash, as version 0.1.0 wrote, may be a twin stack's, unless our own state has it too.
        Relation::Finished => {
            owner_tags.surely_own(&template.tags) || owner_tags.owners().any(|own| !own.is_unique())
        }
        Relation::Foreign => false,
    }
}
