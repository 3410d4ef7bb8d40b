//! Finding the groups and templates that earlier runs made, and that never reached the stack's state.

use eksnodes_model::cloud::Group;
use eksnodes_model::eks::ownership::{OwnerTags, Relation};
use eksnodes_model::lifecycle::leftovers::{self, Strays};
use eksnodes_model::plan::Step;
use eksnodes_model::state::LiveGroup;

use super::{SEARCHING, observe_all};
use crate::failure::{Failure, Trying};
use crate::lookups::confirmed;
use crate::session::Operation;

/// The groups that an earlier Create of the resource with these `owner_tags` did not live to report. The caller
/// sees to them, so they are no strays.
pub async fn unfinished(
    operation: Operation<'_>,
    cluster: &str,
    owner_tags: &OwnerTags,
) -> Result<Vec<LiveGroup>, Failure> {
    let groups = operation.lookups.groups(cluster).await.trying(SEARCHING)?;
    let is_unfinished = |group: &Group| owner_tags.relation(&group.tags) == Relation::Unfinished;
    let found = observe_all(operation, groups.concerning(owner_tags), is_unfinished).await?;
    for left in &found {
        is_first_met(operation, &left.id);
    }
    Ok(found)
}

/// The steps that delete the resource's templates which have lost their groups, but for that of its `own`.
pub async fn orphans(
    operation: Operation<'_>,
    own: &LiveGroup,
    owner_tags: &OwnerTags,
) -> Result<Vec<Step>, Failure> {
    let templates = operation.lookups.built_templates().await.trying(SEARCHING)?;
    let mut steps = Vec::new();
    for template in
        templates.concerning(owner_tags).into_iter().filter(|it| leftovers::may_sweep(it, owner_tags))
    {
        let Some(id) = leftovers::group_of(template, &own.state) else { continue };
        let group =
            confirmed(|| operation.lookups.aws.group(&id), Option::is_some).await.trying(SEARCHING)?;
        if leftovers::is_orphan(template, group.as_ref()) {
            is_first_met(operation, &template.id);
            steps.push(leftovers::retirement(template, id));
        }
    }
    Ok(steps)
}

/// A leftover is named or seen to once a run.
pub(super) fn is_first_met(operation: Operation<'_>, id: impl ToString) -> bool {
    operation.session.is_news(("leftover", id.to_string()))
}

/// Warns of the leftovers that the resource with the group `own` can see, each once a run. They are not worth
/// failing for: the next run meets them too.
pub async fn name_strays(operation: Operation<'_>, own: &LiveGroup, owner_tags: &OwnerTags) {
    let Operation { session, lookups, log, .. } = operation;
    let (groups, templates) = tokio::join!(lookups.groups(&own.id.cluster), lookups.built_templates());
    let (groups, templates) = (groups.unwrap_or_default(), templates.unwrap_or_default());
    let suspects = (&groups.concerning(owner_tags)[..], &templates.concerning(owner_tags)[..]);
    let mut strays = Strays::among(suspects, groups.all(), own, owner_tags, &session.resources());
    strays.groups.retain(|id| is_first_met(operation, id));
    strays.templates.retain(|(id, _)| is_first_met(operation, id));
    if let Some(warning) = leftovers::warning(&strays.groups, &strays.templates) {
        log.warn(&warning).await;
    }
}
