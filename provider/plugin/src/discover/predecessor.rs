//! Finding the group that a resource has had so far.

use eksnodes_model::adoption;
use eksnodes_model::cloud::Group;
use eksnodes_model::eks::naming::{self, GroupId};
use eksnodes_model::eks::ownership::{Owner, OwnerTags};
use eksnodes_model::inputs::{Draft, Inputs};
use eksnodes_model::lifecycle::predecessor::{self, Evidence, Predecessor, Presence};
use eksnodes_model::lifecycle::{Former, leftovers};
use eksnodes_model::state::{LiveGroup, State, TemplateOwner};
use eksnodes_rpc::{Urn, Value};

use super::{SEARCHING, import, observe, observe_all};
use crate::failure::{Failure, Trying};
use crate::session::Operation;

/// The `former` group as it is now, or else the one that the resource's tags lead to.
pub async fn find(
    operation: Operation<'_>,
    urn: &Urn,
    draft: &Draft,
    former: &Former,
) -> Result<Option<Predecessor>, Failure> {
    let shown = match former {
        Former::Unknown => return search(operation, urn, draft, None).await,
        Former::Named(id) => return search(operation, urn, draft, Some(id)).await,
        Former::Shown(shown) | Former::Deleted(shown) => LiveGroup::of((*shown.state).clone()),
    };
    let presence = match operation.observe(shown.clone()).await {
        Ok(now) => return Ok(Some(Predecessor::of(now, Evidence::Shown))),
        Err(Failure::Elsewhere { .. }) if operation.session.region_move(&shown.state).is_some() => {
            Presence::InAnotherRegion
        }
        Err(Failure::Elsewhere { .. }) => Presence::InAnotherAccount,
        Err(failure) => return Err(failure),
    };
    Ok(Some(Predecessor { group: shown, presence, evidence: Evidence::Shown }))
}

async fn search(
    operation: Operation<'_>,
    urn: &Urn,
    draft: &Draft,
    named: Option<&GroupId>,
) -> Result<Option<Predecessor>, Failure> {
    let cluster = named.map(|id| id.cluster.clone()).or_else(|| draft.known_part("clusterName"));
    let Some(cluster) = cluster.filter(|name| naming::is_cluster(name)) else { return Ok(None) };
    let owner_tags = OwnerTags::of(operation.session.owner(urn), None);
    let groups = operation.lookups.groups(&cluster).await.trying(SEARCHING)?;
    let (group, evidence) = match named.and_then(|id| groups.get(&id.name)) {
        Some(named) => (named, Evidence::Shown),
        None => {
            match predecessor::among(groups.concerning(&owner_tags), &owner_tags).map_err(Failure::Refused)? {
                Some(found) if owner_tags.surely_own(&found.tags) => (found, Evidence::OwnTags),
                Some(found) => (found, Evidence::NamesakeTags),
                None => {
                    if let Some(warning) =
                        predecessor::passed_over(groups.concerning(&owner_tags), &owner_tags.owner)
                    {
                        operation.log.warn(&warning).await;
                    }
                    return Ok(None);
                }
            }
        }
    };
    // Create tells of it, so it is no stray.
    super::leftovers::is_first_met(operation, group.id());
    let mut live = observe(operation, group).await?;
    if draft.is_unset("launchTemplate") && adoption::is_evident(&live.observed) {
        // What the state says of the import is out of reach, so the group is read afresh.
        live = operation.observe(LiveGroup::at(group.id(), TemplateOwner::Provider)).await?;
        let imported = Draft::checked(&Box::pin(import::read_inputs(operation, &mut live)).await?);
        adoption::reconcile(&mut live.state, imported, draft.clone());
    }
    live.state.owner = Owner::of(&group.tags);
    let secrets =
        live.state.secret_inputs().into_iter().map(|(input, kept)| (input, Value::from(kept).concealed()));
    operation.log.learn_secrets(&secrets.collect(), |key| Inputs::record().mentions(key));
    Ok(live.group().is_some().then(|| Predecessor::of(live, evidence)))
}

/// The group that `predecessor` was to replace, for as long as it is there. The engine never revives it, but accepts
/// its id from a Create.
pub async fn original(
    operation: Operation<'_>,
    predecessor: &State,
    owner_tags: &OwnerTags,
) -> Result<Option<LiveGroup>, Failure> {
    let is_it = |group: &Group| leftovers::is_the_original(group, predecessor, owner_tags);
    if let Some(import) = predecessor.of_the_replaced_import() {
        return Ok(
            Some(operation.observe(LiveGroup::of(import)).await?).filter(|it| it.group().is_some_and(is_it))
        );
    }
    let groups = operation.lookups.groups(&predecessor.retained.cluster).await.trying(SEARCHING)?;
    Ok(observe_all(operation, groups.concerning(owner_tags), is_it).await?.pop())
}
