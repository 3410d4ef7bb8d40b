//! Finding out whether a deletion takes a role out of `aws-auth` that other nodes need.

use eksnodes_drain::{TIME_TO_CONNECT, persist};
use eksnodes_model::cloud::kubernetes::NodeScope;
use eksnodes_model::cloud::{ConfigMapUse, Group, Status};
use eksnodes_model::lifecycle::aws_auth::{keeps_the_role, verdict};
use futures::future::OptionFuture;

use super::SEARCHING;
use crate::failure::{Failure, Trying, kube_fault};
use crate::session::Operation;

/// Before the `old` group is deleted, or gets a successor with another role.
pub async fn spare_self_managed_nodes(operation: Operation<'_>, old: &Group) -> Result<(), Failure> {
    let Operation { session, lookups, .. } = operation;
    let config_map = match lookups.cluster(&old.cluster).await {
        Err(error) if error.is_transient() => return Err(error).trying("read the cluster"),
        // One that can never be read must not block a destroy. A drain stops for it by itself.
        read => read.ok().flatten().map(|cluster| cluster.config_map).unwrap_or_default(),
    };
    if config_map == ConfigMapUse::None || old.status == Status::Deleting {
        return Ok(());
    }
    // Of groups that go together, the last to get here sees that no other stays.
    session.leaving().insert(old.arn.clone());
    let siblings = lookups.siblings(&old.id()).await.trying(SEARCHING)?;
    if siblings.iter().any(|other| keeps_the_role(other, old) && !session.leaving().contains(&other.arn)) {
        return Ok(());
    }
    let list = || async {
        lookups.kubernetes(&old.cluster).await?.api.nodes(NodeScope::Cluster).await.map_err(kube_fault)
    };
    let nodes =
        OptionFuture::from(operation.may_call_kubernetes().then(|| persist(TIME_TO_CONNECT, list))).await;
    if let Some(warning) =
        verdict(old, config_map, nodes, operation.drain.mode()).map_err(Failure::Refused)?
    {
        operation.warn_of_cluster(&warning).await;
    }
    Ok(())
}
