//! Which group a Create replaces. The engine does not say.
//!
//! It is the state that Diff or a refresh has shown in this run, or else the group that Check's old inputs name. Only under
//! `--replace` is it found by its owner tag. After a failed Delete, the engine takes an undone edit for one more
//! replacement. That Create finds the original and rewrites its claim, so the Delete that is still due leaves it alone.

use crate::cloud::Group;
use crate::eks::ownership::{self, Owner, OwnerTags, Relation};
use crate::resolve::Prior;
use crate::state::LiveGroup;
use crate::value::words::listed;

pub struct Predecessor {
    pub group: LiveGroup,
    pub presence: Presence,
    pub evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Presence {
    Running,
    BeyondRepair,
    Gone,
    /// It cannot be looked at from here.
    InAnotherAccount,
    /// Nor can it pass anything on.
    InAnotherRegion,
}

/// Why we take it for the predecessor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    /// A call has shown that the stack holds it.
    Shown,
    /// It has this resource's tags, but a kill may have kept it out of the state.
    OwnTags,
    /// Its tags could also be those of a stack with the same name.
    NamesakeTags,
}

impl Predecessor {
    /// For a `group` that has been observed.
    pub fn of(group: LiveGroup, evidence: Evidence) -> Self {
        let presence = match group.group() {
            None => Presence::Gone,
            Some(live) if live.status.is_beyond_repair() => Presence::BeyondRepair,
            Some(_) => Presence::Running,
        };
        Self { group, presence, evidence }
    }

    pub fn prior(&self) -> Prior<'_> {
        if self.passes_something_on() { Prior::Replacing(&self.group.state.retained) } else { Prior::New }
    }

    pub(super) fn passes_something_on(&self) -> bool {
        self.presence != Presence::InAnotherRegion
    }

    pub(super) fn has_pods_to_move(&self) -> bool {
        !matches!(self.presence, Presence::Gone | Presence::BeyondRepair)
            && self.group.state.retained.size.desired > 0
    }

    /// Whether we may write to it.
    pub fn is_surely_ours_and_here(&self) -> bool {
        matches!(self.presence, Presence::Running | Presence::BeyondRepair)
            && self.evidence != Evidence::NamesakeTags
    }
}

/// The one of `groups` that an earlier Create of the resource with these `owner_tags` handed to the engine.
/// Refuses if several could be it.
pub fn among<'a>(
    groups: impl IntoIterator<Item = &'a Group>,
    owner_tags: &OwnerTags,
) -> Result<Option<&'a Group>, String> {
    let mut candidates: Vec<&Group> =
        groups.into_iter().filter(|group| owner_tags.relation(&group.tags) == Relation::Finished).collect();
    let rank = |group: &Group| (owner_tags.surely_own(&group.tags), !group.status.is_beyond_repair());
    let best = candidates.iter().map(|group| rank(group)).max();
    candidates.retain(|group| Some(rank(group)) == best);
    match candidates[..] {
        [first, _, ..] if !first.status.is_beyond_repair() => Err(format!(
            "node groups {} all carry this resource's tags, and Pulumi does not say which of them, if any, is being \
             replaced. If one is, run again with --refresh. Otherwise delete those that belong to no stack, \
             or remove their tag {}.",
            listed(candidates.iter().map(|group| group.id()), "and"),
            ownership::OWNER
        )),
        _ => Ok(candidates.into_iter().max_by_key(|group| group.created)),
    }
}

/// For a Create that has found no predecessor, where some of `groups` have its URN and another provider.
///
/// They are a twin stack's, or this is `--replace` in the run that moves the resource to a new provider.
/// Then no call of this process is shown the old group, and that is deleted by another process.
pub fn passed_over<'a>(groups: impl IntoIterator<Item = &'a Group>, own: &Owner) -> Option<String> {
    let is_namesake =
        |theirs: Owner| theirs.urn_hash() == own.urn_hash() && theirs.has_another_provider_than(own);
    let namesakes = groups.into_iter().filter(|group| {
        ownership::pending(&group.tags).is_none() && Owner::of(&group.tags).is_some_and(is_namesake)
    });
    let ids = Vec::from_iter(namesakes.map(Group::id));
    (!ids.is_empty()).then(|| {
        format!(
            "keeps nothing of node group {}, which another provider made for a resource of the same name. \
             That is correct if the group belongs to another stack of the same name. If Pulumi is replacing \
             it, its size and other unset values are lost: deploy \
             the change of provider first, and use --replace afterwards.",
            listed(ids, "or")
        )
    })
}
