//! Which group a Create replaces. The engine does not say.

use crate::cloud::Group;
use crate::eks::ownership::{self, Marks, Relation};
use crate::value::words::listed;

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
             replaced. If one is, run again with --refresh. Otherwise delete those that no stack holds, or remove their \
             tag {}.",
            listed(candidates.iter().map(|group| group.id()), "and"),
            ownership::OWNER
        )),
        _ => Ok(candidates.into_iter().max_by_key(|group| group.created)),
    }
}

/// Why a Create with these `marks` cannot have the name of `holder`, and what to do.
pub fn name_is_taken(holder: &Group, marks: &Marks) -> String {
    let fix = match marks.relation(&holder.tags) {
        Relation::Finished => {
            "That is the group which this one is to replace, or one from another stack of the same name. Use \
             nodeGroupNamePrefix to run both side by side, or the option deleteBeforeReplace to accept an outage. \
             If no stack holds it, a killed run left it: import it, or delete it."
        }
        _ if holder.tags.contains_key(ownership::OWNER) => {
            "Another eksnodes resource owns it, or an interrupted run left it. If this resource was renamed, give it \
             an alias. Otherwise choose another name, or delete that group if no stack holds it."
        }
        _ => "Choose another name, or import that group.",
    };
    format!("nodeGroupName: cluster {} already has a group named {}. {fix}", holder.cluster, holder.name)
}
