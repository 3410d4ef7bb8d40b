//! Which group a Create replaces. The engine does not say.

use crate::cloud::Group;
use crate::eks::ownership::{self, Marks, Owner, Relation};
use crate::state::State;
use crate::value::words::listed;

pub struct Predecessor {
    pub state: State,
    pub presence: Presence,
    /// No call has shown that the stack holds it.
    pub is_inferred: bool,
}

impl Predecessor {
    /// Its state, if it has nodes whose pods are to move to the new group.
    pub fn to_drain(&self) -> Option<&State> {
        (self.presence == Presence::Running && self.state.retained.size.desired > 0).then_some(&self.state)
    }

    /// Whether it was itself to replace the group with this `arn`.
    pub fn replaces(&self, arn: &str) -> bool {
        self.state.replaces.as_deref() == Some(arn)
    }
}

/// Notes in the state of a `new` group what it has seen of the groups before it.
pub fn record(predecessor: Option<&Predecessor>, new: &mut State) {
    // A group that never came up passes on only what it was made with.
    let saw_nothing = |old: &Predecessor| old.state.started_afresh && old.presence == Presence::BeyondRepair;
    new.started_afresh = predecessor.is_none_or(saw_nothing);
    new.replaces = predecessor.map(|old| old.state.arn.clone());
}

#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Running,
    BeyondRepair,
    Gone,
}

impl Presence {
    pub fn of(state: &State) -> Self {
        if state.status.is_some_and(|status| status.is_beyond_repair()) {
            Self::BeyondRepair
        } else {
            Self::Running
        }
    }
}

/// The one of `groups` that an earlier Create of the resource with these `marks` handed to the engine.
/// Refuses if several could be it.
pub fn among<'a>(
    groups: impl IntoIterator<Item = &'a Group>,
    marks: &Marks,
) -> Result<Option<&'a Group>, String> {
    let mut candidates: Vec<&Group> =
        groups.into_iter().filter(|group| marks.relation(&group.tags) == Relation::Finished).collect();
    let rank = |group: &Group| (marks.surely_own(&group.tags), !group.status.is_beyond_repair());
    let best = candidates.iter().map(|group| rank(group)).max();
    candidates.retain(|group| Some(rank(group)) == best);
    match candidates[..] {
        [first, _, ..] if !first.status.is_beyond_repair() => Err(format!(
            "node groups {} all carry this resource's tags, and Pulumi does not say which of them, if any, is being \
             replaced. If one is, run again with --refresh. Otherwise delete those that belong to no stack, \
             or remove their \
             tag {}.",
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

/// Why a Create with these `marks` cannot have the name of `holder`, and what to do.
pub fn name_is_taken(holder: &Group, marks: &Marks) -> String {
    let fix = match marks.relation(&holder.tags) {
        Relation::Finished => {
            "That is the group which this one is to replace, or one from another stack of the same name. Use \
             nodeGroupNamePrefix to run both side by side, or the option deleteBeforeReplace to accept an outage. \
             If it belongs to no stack, a killed run left it, and you can import it or delete it."
        }
        _ if holder.tags.contains_key(ownership::OWNER) => {
            "Another eksnodes resource owns it, or an interrupted run left it. If this resource was renamed, give it \
             an alias. Otherwise choose another name, or delete that group if it belongs to no stack."
        }
        _ => "Choose another name, or import that group.",
    };
    format!("nodeGroupName: cluster {} already has a group named {}. {fix}", holder.cluster, holder.name)
}
