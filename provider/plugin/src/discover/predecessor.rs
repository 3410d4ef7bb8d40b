//! Finding the group that a resource has had so far, where no call has shown its state.

use eksnodes_model::adoption;
use eksnodes_model::cloud::Group;
use eksnodes_model::eks::naming;
use eksnodes_model::eks::ownership::{Marks, Owner};
use eksnodes_model::inputs::Draft;
use eksnodes_model::plan::{leftovers, predecessor};
use eksnodes_model::state::{Sighting, State};
use eksnodes_rpc::Urn;

use super::{SEARCHING, import, observe};
use crate::failure::{Failure, Trying};
use crate::session::Operation;

/// The group that the resource's old inputs name, or else the one in `draft`'s cluster with its marks.
pub async fn find(operation: Operation<'_>, urn: &Urn, draft: &Draft) -> Result<Option<State>, Failure> {
    let named = operation.session.handoff.with(urn, |notes| notes.named_by_old_inputs.clone());
    let cluster = named.as_ref().map(|id| id.cluster.clone()).or_else(|| draft.known_part("clusterName"));
    let Some(cluster) = cluster.filter(|name| naming::is_cluster(name)) else { return Ok(None) };
    let marks = Marks::of(operation.session.owner(urn), None);
    let groups = operation.lookups.groups(&cluster).await.trying(SEARCHING)?;
    let group = match named.and_then(|id| groups.get(&id.name)) {
        Some(named) => Some(named),
        None => predecessor::among(groups.concerning(&marks), &marks).map_err(Failure::Refused)?,
    };
    let Some(group) = group else {
        if let Some(warning) = predecessor::passed_over(groups.concerning(&marks), &marks.owner) {
            operation.log.warn(&warning).await;
        }
        return Ok(None);
    };
    let mut sighting = observe(operation, group).await?;
    if draft.is_unset("launchTemplate") && adoption::is_evident(&sighting.observed) {
        // What the state says of the import is out of reach, so the group is read afresh.
        sighting = operation.observe(Sighting::at(group.id(), true)).await?;
        let imported = Draft::checked(&Box::pin(import::read_inputs(operation, &mut sighting)).await?);
        adoption::reconcile(&mut sighting.state, imported, draft.clone());
    }
    Ok(sighting.group().is_some().then(|| State { owner: Owner::of(&group.tags), ..sighting.state }))
}

/// The group that `predecessor` was to replace, for as long as it is there.
pub async fn original(
    operation: Operation<'_>,
    cluster: &str,
    predecessor: &State,
    marks: &Marks,
) -> Result<Option<Sighting>, Failure> {
    let groups = operation.lookups.groups(cluster).await.trying(SEARCHING)?;
    let is_it = |group: &Group| leftovers::is_the_original(group, predecessor, marks);
    let Some(group) = groups.concerning(marks).into_iter().find(|group| is_it(group)) else {
        return Ok(None);
    };
    // The state holds it, so it is no leftover.
    operation.session.handoff.account_for(&group.arn);
    Ok(Some(observe(operation, group).await?).filter(|now| now.group().is_some_and(is_it)))
}
