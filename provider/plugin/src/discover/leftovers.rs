//! Finding the groups and templates that earlier runs made, and that never reached the stack's state.

use eksnodes_model::eks::ownership::{Marks, Relation};
use eksnodes_model::plan::{Step, leftovers};
use eksnodes_model::state::{Sighting, State};
use eksnodes_model::value::TextMap;

use super::{SEARCHING, observe};
use crate::failure::{Failure, Trying};
use crate::lookups::Lookups;
use crate::session::Operation;

/// The groups that an earlier Create with these `marks` did not live to report.
pub async fn unfinished(
    operation: Operation<'_>,
    cluster: &str,
    marks: &Marks,
) -> Result<Vec<Sighting>, Failure> {
    let is_unfinished = |tags: &TextMap| marks.relation(tags) == Relation::Unfinished;
    let groups = operation.lookups.groups(cluster).await.trying(SEARCHING)?;
    let mut found = Vec::new();
    for group in groups.owned_by(&marks.owner).into_iter().filter(|group| is_unfinished(&group.tags)) {
        found.push(observe(operation, group).await?);
    }
    found.retain(|now| now.group().is_some_and(|group| is_unfinished(&group.tags)));
    Ok(found)
}

/// The steps that clear away this resource's templates that have lost their groups.
pub async fn templates(lookups: &Lookups, marks: &Marks, own: &State) -> Result<Vec<Step>, Failure> {
    let mut steps = Vec::new();
    for template in lookups.built_templates().await.trying(SEARCHING)?.owned_by(&marks.owner) {
        if let Some(id) = leftovers::group_of(template, marks, own) {
            steps
                .extend(leftovers::sweep(template, lookups.aws.group(&id).await.trying(SEARCHING)?.as_ref()));
        }
    }
    Ok(steps)
}
