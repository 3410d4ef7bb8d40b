//! Deleting a group, then its placement group and its template, and what to spare.

use super::{Retirement, Step, Task, drain};
use crate::cloud::{Status, Template};
use crate::eks::ownership;
use crate::state::LiveGroup;

const TERMINATE: &str = "Terminate";

/// Drains and deletes the `old` group, unless another Create has claimed it since. Its pods are meant for the
/// `successor`, if there is one.
pub fn group(old: &LiveGroup, successor: Option<&LiveGroup>) -> Task {
    if old.is_claimed_by_another() {
        return Task::on(old, [put_back_in_use(old)]);
    }
    let retained = &old.state.retained;
    let retirement = retained.built_template().map(|template| Retirement {
        id: template.id.clone(),
        group: old.id.clone(),
        claim: old.state.claim.clone(),
        is_imported: retained.foreign_template().is_some(),
    });
    let drain = drain::before_deleting(old, successor).into_iter().map(Step::Drain);
    Task::on(old, drain.chain(deletion(old)).chain(retirement.map(Step::RetireTemplate)))
}

pub(crate) fn put_back_in_use(old: &LiveGroup) -> Step {
    Step::Warn(format!("kept {}, which a later deployment has put back in use", old.id))
}

/// For a group that has been drained.
pub fn deletion(live: &LiveGroup) -> Vec<Step> {
    let resume = is_held_up(live).then_some(Step::ResumeProcess(TERMINATE));
    resume.into_iter().chain(live.group().map(|_| Step::DeleteGroup)).collect()
}

/// Whether a deletion has failed, and will again, because somebody forbade the instances to end.
pub fn is_held_up(live: &LiveGroup) -> bool {
    live.group().is_some_and(|group| group.status == Status::DeleteFailed)
        && live.observed.auto_scaling_group.as_ref().is_some_and(|live| live.suspended.contains(TERMINATE))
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
        Some(user) => kept(&format!("{} uses too", user.name)),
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
