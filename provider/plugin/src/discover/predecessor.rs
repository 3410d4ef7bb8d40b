//! Finding the group that a resource has had so far, where no call has shown its state.

use eksnodes_model::adoption;
use eksnodes_model::eks::naming;
use eksnodes_model::eks::ownership::{self, Marks};
use eksnodes_model::inputs::Draft;
use eksnodes_model::plan::predecessor;
use eksnodes_model::state::{Sighting, State};
use eksnodes_rpc::Urn;

use super::{SEARCHING, import, observe};
use crate::failure::{Failure, Trying};
use crate::session::Operation;

/// Searches the cluster that `draft` names.
pub async fn by_marks(operation: Operation<'_>, urn: &Urn, draft: &Draft) -> Result<Option<State>, Failure> {
    let Some(cluster) = draft.known_part::<String>("clusterName").filter(|name| naming::is_cluster(name))
    else {
        return Ok(None);
    };
    let marks = Marks { owner: ownership::owner(urn.as_str()), ..Marks::default() };
    let groups = operation.lookups.groups(&cluster).await.trying(SEARCHING)?;
    let Some(group) = predecessor::among(groups.owned_by(&marks.owner), &marks) else { return Ok(None) };
    let mut sighting = observe(operation, group).await?;
    if draft.is_unset("launchTemplate") && adoption::is_evident(&sighting.observed) {
        // What the state says of the import is out of reach, so the group is read afresh.
        sighting = operation.observe(Sighting::at(group.id(), true)).await?;
        let imported = Draft::checked(&Box::pin(import::read_inputs(operation, &mut sighting)).await?);
        adoption::reconcile(&mut sighting.state, imported, draft.clone());
    }
    Ok(sighting.group().is_some().then_some(sighting.state))
}
