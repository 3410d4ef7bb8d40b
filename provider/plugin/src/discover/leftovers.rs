//! Finding the groups and templates that earlier runs made, and that never reached the stack's state.

use eksnodes_model::cloud::Template;
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::eks::ownership::{self, Marks, Owner, Relation};
use eksnodes_model::plan::{Step, leftovers};
use eksnodes_model::state::{Sighting, State};
use eksnodes_model::value::TextMap;

use super::{SEARCHING, observe};
use crate::execute::Executor;
use crate::failure::{Failure, Trying};
use crate::lookups::confirmed;
use crate::session::Operation;

/// The groups that an earlier Create of the resource with these `marks` did not live to report.
pub async fn unfinished(
    operation: Operation<'_>,
    cluster: &str,
    marks: &Marks,
) -> Result<Vec<Sighting>, Failure> {
    let is_unfinished = |tags: &TextMap| marks.relation(tags) == Relation::Unfinished;
    let groups = operation.lookups.groups(cluster).await.trying(SEARCHING)?;
    let mut found = Vec::new();
    for group in groups.concerning(marks).into_iter().filter(|group| is_unfinished(&group.tags)) {
        found.push(observe(operation, group).await?);
    }
    found.retain(|now| now.group().is_some_and(|group| is_unfinished(&group.tags)));
    Ok(found)
}

/// Deletes the resource's templates that have lost their groups.
pub async fn sweep(
    operation: Operation<'_>,
    executor: &mut Executor<'_>,
    marks: &Marks,
) -> Result<(), Failure> {
    let templates = operation.lookups.built_templates().await.trying(SEARCHING)?;
    for template in templates.concerning(marks).into_iter().filter(|it| leftovers::may_sweep(it, marks)) {
        if let Some(group) = lost_group(operation, template, &executor.sighting().state).await? {
            executor.remove_template(template.clone(), &group, false).await?;
            operation.session.handoff.account_for(&template.id);
        }
    }
    Ok(())
}

/// The group that `template` was built for, if that does not use it.
async fn lost_group(
    operation: Operation<'_>,
    template: &Template,
    own: &State,
) -> Result<Option<GroupId>, Failure> {
    let Some(id) = leftovers::group_of(template, own) else { return Ok(None) };
    let group = confirmed(|| operation.lookups.aws.group(&id), Option::is_some).await.trying(SEARCHING)?;
    Ok(leftovers::is_orphan(template, group.as_ref()).then_some(id))
}

/// A warning that names the leftovers which nothing in this run has accounted for, each once a run.
/// They are not worth failing for: the next run meets them too.
async fn strays(operation: Operation<'_>, cluster: &str, marks: &Marks, own: &State) -> Option<Step> {
    let handoff = &operation.session.handoff;
    let is_unaccounted = |key: &str, tags: &TextMap| {
        // Another resource of this program sees to its own.
        let of_another =
            Owner::of(tags).filter(|owner| marks.owners().all(|own| own.urn_hash() != owner.urn_hash()));
        let keys = [
            Some(key),
            tags.get(ownership::CLAIM).map(String::as_str),
            of_another.as_ref().map(Owner::urn_hash),
        ];
        !keys.into_iter().flatten().any(|key| handoff.shared().accounted_for.contains(key))
    };
    let (groups, templates) =
        tokio::join!(operation.lookups.groups(cluster), operation.lookups.built_templates());

    let mut stray_groups = Vec::new();
    for group in groups.iter().flat_map(|groups| groups.concerning(marks)) {
        if leftovers::is_stray(group, marks) && is_unaccounted(&group.arn, &group.tags) {
            handoff.account_for(&group.arn);
            stray_groups.push(group.id());
        }
    }
    let mut stray_templates = Vec::new();
    for template in templates.iter().flat_map(|templates| templates.concerning(marks)) {
        let Some(id) = leftovers::group_of(template, own) else { continue };
        let is_listed =
            id.cluster == cluster && groups.as_ref().is_ok_and(|groups| groups.get(&id.name).is_some());
        if !is_listed
            && leftovers::is_stray_template(
                template,
                marks,
                groups.as_ref().map_or(&[], |groups| groups.all()),
            )
            && is_unaccounted(&template.id, &template.tags)
        {
            handoff.account_for(&template.id);
            stray_templates.push((template.id.clone(), id));
        }
    }
    leftovers::warning(&stray_groups, &stray_templates)
}

/// Tells the user of those that the resource with the group `own` can see.
pub async fn name_strays(operation: Operation<'_>, marks: &Marks, own: &Sighting) -> Result<(), Failure> {
    let warning = strays(operation, &own.id.cluster, marks, &own.state).await;
    Executor::new(operation, own.clone()).run(warning).await
}
