//! Which group a Create replaces. The engine does not say.

use crate::cloud::Group;
use crate::eks::ownership::{self, Marks, Relation};

/// The newest of `groups` that an earlier Create with these `marks` handed to the engine.
pub fn among<'a>(groups: impl IntoIterator<Item = &'a Group>, marks: &Marks) -> Option<&'a Group> {
    let finished = groups.into_iter().filter(|group| marks.relation(&group.tags) == Relation::Finished);
    finished.max_by_key(|group| (!group.status.is_beyond_repair(), group.created))
}

/// Why a Create with these `marks` cannot have the name of `holder`, and what to do.
pub fn name_is_taken(holder: &Group, marks: &Marks) -> String {
    let fix = match marks.relation(&holder.tags) {
        Relation::Finished => {
            "That is the group which this one is to replace, or one from another stack of the same name. Use \
             nodeGroupNamePrefix to run both side by side, or the option deleteBeforeReplace to accept an outage."
        }
        _ if holder.tags.contains_key(ownership::OWNER) => {
            "Another eksnodes resource owns it. If this resource was renamed, give it an alias; otherwise choose \
             another name."
        }
        _ => "Choose another name, or import that group.",
    };
    format!("nodeGroupName: cluster {} already has a group named {}. {fix}", holder.cluster, holder.name)
}
