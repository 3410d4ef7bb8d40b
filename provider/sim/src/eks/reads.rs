//! EKS's Describe and List calls.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Address, cluster_mut, lifecycle};
use crate::Status;
use crate::error::code::{INVALID_PARAMETER, NOT_FOUND};
use crate::error::{Result, refuse};
use crate::fault::reword;
use crate::paging::Paging;
use crate::region::Region;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct InCluster {
    cluster_name: String,
    /// Without it, the calls about updates are about the cluster's own, of which there are none.
    nodegroup_name: Option<String>,
    update_id: Option<String>,
    fargate_profile_name: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

impl InCluster {
    fn group(&self, region: &mut Region) -> Result<Option<Address>> {
        let cluster_name = cluster_mut(region, &self.cluster_name)?.name.clone();
        Ok(self.nodegroup_name.clone().map(|nodegroup_name| Address { cluster_name, nodegroup_name }))
    }

    fn page(&self, region: &Region, list: &str, names: Vec<String>) -> Result<Value> {
        page(region, &self.paging, list, names)
    }
}

fn page(region: &Region, paging: &Paging, list: &str, names: Vec<String>) -> Result<Value> {
    let (page, token) = paging.cut(names, region.options.page_size, 1..=100, INVALID_PARAMETER)?;
    Ok(json!({ list: page, "nextToken": token }))
}

pub(super) fn list_clusters(region: &mut Region, paging: Paging) -> Result<Value> {
    page(region, &paging, "clusters", region.clusters.keys().cloned().collect())
}

pub(super) fn describe_cluster(region: &mut Region, request: InCluster) -> Result<Value> {
    Ok(json!({ "cluster": cluster_mut(region, &request.cluster_name)?.description() }))
}

pub(super) fn list_groups(region: &mut Region, request: InCluster) -> Result<Value> {
    let names = cluster_mut(region, &request.cluster_name)?.groups.keys().cloned().collect();
    request.page(region, "nodegroups", names)
}

pub(super) fn describe_group(region: &mut Region, address: Address) -> Result<Value> {
    lifecycle::poll(region, &address)?;
    let stale_reads = region.options.stale_reads;
    let group = address.find(region)?;
    let mut description = group.description();
    let is_first_look = group.transition.as_ref().is_some_and(|transition| transition.polls == 1);
    if stale_reads && is_first_look && group.status == Status::Updating {
        description["status"] = json!(group.resting_status());
    }
    let arn = group.arn.clone();
    for (_, pointer, value) in region.script.rewordings.iter().filter(|(group, ..)| *group == arn) {
        reword(&mut description, pointer, value);
    }
    Ok(json!({ "nodegroup": description }))
}

pub(super) fn list_fargate_profiles(region: &mut Region, request: InCluster) -> Result<Value> {
    let names = cluster_mut(region, &request.cluster_name)?.fargate_profiles.keys().cloned().collect();
    request.page(region, "fargateProfileNames", names)
}

pub(super) fn describe_fargate_profile(region: &mut Region, request: InCluster) -> Result<Value> {
    let name = request.fargate_profile_name.unwrap_or_default();
    match cluster_mut(region, &request.cluster_name)?.fargate_profiles.get(&name) {
        Some(selectors) => Ok(
            json!({ "fargateProfile": { "fargateProfileName": name, "status": "ACTIVE", "selectors": selectors } }),
        ),
        None => refuse!(NOT_FOUND, "No Fargate Profile found with name: {name}."),
    }
}

pub(super) fn list_updates(region: &mut Region, request: InCluster) -> Result<Value> {
    let mut ids = Vec::new();
    if let Some(address) = request.group(region)? {
        ids.extend(address.find(region)?.updates.iter().map(|update| update.id.clone()));
    }
    // AWS promises no order, so this one says nothing about age.
    ids.sort();
    request.page(region, "updateIds", ids)
}

pub(super) fn describe_update(region: &mut Region, request: InCluster) -> Result<Value> {
    let id = request.update_id.as_deref().unwrap_or_default();
    if let Some(address) = request.group(region)? {
        // Reading about an earlier update says nothing of the one under way.
        let group = address.find(region)?;
        if group.status == Status::Updating && group.updates.last().is_some_and(|update| update.id == id) {
            lifecycle::poll(region, &address)?;
        }
        if let Some(update) = address.find(region)?.updates.iter().find(|update| update.id == id) {
            return Ok(json!({ "update": update.description() }));
        }
    }
    refuse!(NOT_FOUND, "No update found for id: {id}.")
}
