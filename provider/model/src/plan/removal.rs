//! Deleting a group, then its placement group and its template, and what to spare.
//!
//! The template is planned only once the group has gone, so that of several groups that share it
//! and go together, the last one deletes it.

use super::{Step, drain};
use crate::cloud::{Group, Status, Template};
use crate::eks::ownership;
use crate::state::{Sighting, State};

const TERMINATE: &str = "Terminate";

/// What this run has shown of the resource whose group is to be deleted.
#[derive(Clone, Copy, Debug)]
pub enum Occasion {
    /// It stays in the program. `is_announced` if Diff was asked first.
    Replacement { is_announced: bool },
    /// It leaves the stack. `has_program` unless the stored inputs may be an import's alone.
    Removal { has_program: bool },
}

/// Drains and deletes the group that was sighted, unless another Create has claimed it since. Its pods are
/// meant for the `successor`, if there is one.
pub fn group(sighting: &Sighting, successor: Option<&Sighting>) -> Vec<Step> {
    let claim = sighting.state.claim.as_deref();
    if sighting.group().is_some_and(|group| ownership::claimed_by_another(&group.tags, claim)) {
        return vec![Step::Warn(format!(
            "kept {}, which a later deployment has put back in use",
            sighting.id
        ))];
    }
    drain::before_deleting(sighting, successor)
        .into_iter()
        .map(Step::Drain)
        .chain(deletion(sighting))
        .collect()
}

/// For a group that has been drained.
pub fn deletion(sighting: &Sighting) -> Vec<Step> {
    let resume = is_held_up(sighting).then_some(Step::ResumeProcess(TERMINATE));
    resume.into_iter().chain(sighting.group().map(|_| Step::DeleteGroup)).collect()
}

/// Whether a deletion has failed, and will again, because somebody forbade the instances to end.
pub fn is_held_up(sighting: &Sighting) -> bool {
    sighting.group().is_some_and(|group| group.status == Status::DeleteFailed)
        && sighting
            .observed
            .auto_scaling_group
            .as_ref()
            .is_some_and(|live| live.suspended.contains(TERMINATE))
}

/// For a `group` that is about to go, where none of the cluster's other groups has its role.
pub fn warning_of_last_user(group: &Group) -> String {
    format!(
        "this is the last managed node group with the role {}, so EKS takes that role out of the cluster's aws-auth \
         config map. Self-managed nodes with the same role are then cut off. If there are any, give the role an \
         access entry, or put its line back.",
        group.role
    )
}

/// The id of the template that goes with the group, if the group has gone.
pub fn template_left_by(sighting: &Sighting) -> Option<&str> {
    sighting.state.retained.built_template().filter(|_| sighting.group().is_none()).map(|it| it.id.as_str())
}

/// Deletes a template that has lost its group, unless it is still of use. `is_named` if some resource
/// of the program has it as its `launchTemplate`.
///
/// The placement group goes first, since only the template's tags lead to it.
pub fn template(template: &Template, is_named: bool) -> Vec<Step> {
    let kept = |reason: &str| {
        let advice = "Delete it by hand once it is unused";
        vec![Step::Warn(format!("kept launch template {}, which {reason}. {advice}.", template.id))]
    };
    match template.others.of_template.first() {
        _ if ownership::belongs_to_eks(&template.tags) => kept("has EKS's own tags"),
        Some((group, _)) => kept(&format!("{group} uses too")),
        None if is_named => kept("the program names as its own"),
        None => {
            let placed =
                template.tags.get(ownership::PLACEMENT_GROUP).map(|name| placement_group(name, template));
            placed.into_iter().chain([Step::DeleteTemplate(template.id.clone())]).collect()
        }
    }
}

/// Deletes the placement group that was made with `template`, unless another group is in it.
pub(super) fn placement_group(name: &str, template: &Template) -> Step {
    match &template.others.of_placement_group {
        Some(group) => Step::Warn(format!(
            "kept placement group {name}, which {group} uses too. Delete it by hand once it is unused."
        )),
        None => Step::DeletePlacementGroup(name.into()),
    }
}

/// Until its first update, little is known of whose an imported template is, or of who still needs
/// it. Where that is so, this has `state` take it for the user's, and says why.
pub fn spare_imported_template(state: &mut State, occasion: Occasion) -> Option<Step> {
    state.retained.foreign_template().filter(|_| state.owner.is_none())?;
    let reason = match occasion {
        Occasion::Replacement { is_announced: false } => {
            "it was imported, and the group's replacement may not have copied its settings"
        }
        Occasion::Removal { has_program: false } => "it was imported and may be yours",
        _ => return None,
    };
    let template = state.retained.template.as_mut()?;
    template.built = false;
    Some(Step::Warn(format!(
        "kept launch template {}: {reason}. Delete it by hand if it is unused.",
        template.id
    )))
}
