//! EKS: clusters, which are fixed, and their managed node groups.

mod api_server;
mod cluster;
mod config_update;
mod create;
mod group;
mod kubernetes;
mod launch_rules;
mod lifecycle;
mod machine_rules;
mod reads;
mod settings;
mod surge;
mod tagging;
mod update;
mod version_update;

use serde::Deserialize;
use serde_json::Value;

pub use api_server::ApiServer;
pub(crate) use cluster::Cluster;
pub use group::{NodeGroup, Status, TemplateRef};
pub use kubernetes::Taint;
pub use lifecycle::{Failure, Operation};
pub(crate) use lifecycle::{Script, advance, settle};
pub use settings::{RemoteAccess, RepairConfig, RepairOverride, Scaling, UpdateConfig, WarmPoolConfig};
pub use update::{Update, UpdateStatus};

use crate::error::code::NOT_FOUND;
use crate::error::{Result, refuse};
use crate::region::Region;
use crate::wire::Request;

pub(crate) fn answer(region: &mut Region, request: &Request) -> Result<Value> {
    match request.action.as_str() {
        "ListClusters" => region.run(request, reads::list_clusters),
        "DescribeCluster" => region.run(request, reads::describe_cluster),
        "ListNodegroups" => region.run(request, reads::list_groups),
        "DescribeNodegroup" => region.run(request, reads::describe_group),
        "ListFargateProfiles" => region.run(request, reads::list_fargate_profiles),
        "DescribeFargateProfile" => region.run(request, reads::describe_fargate_profile),
        "ListUpdates" => region.run(request, reads::list_updates),
        "DescribeUpdate" => region.run(request, reads::describe_update),
        "CreateNodegroup" => region.run(request, create::create),
        "UpdateNodegroupConfig" => region.run(request, config_update::update),
        "UpdateNodegroupVersion" => region.run(request, version_update::update),
        "DeleteNodegroup" => region.run(request, lifecycle::delete),
        "ListTagsForResource" => region.run(request, tagging::list),
        "TagResource" => region.run(request, tagging::tag),
        "UntagResource" => region.run(request, tagging::untag),
        _ => Err(request.unsupported()),
    }
}

/// The two names by which calls address a node group.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Address {
    cluster_name: String,
    nodegroup_name: String,
}

impl Address {
    fn find<'a>(&self, region: &'a mut Region) -> Result<&'a mut NodeGroup> {
        group_mut(region, &self.cluster_name, &self.nodegroup_name)
    }
}

pub(crate) fn cluster_mut<'a>(region: &'a mut Region, name: &str) -> Result<&'a mut Cluster> {
    match region.clusters.get_mut(name) {
        Some(cluster) => Ok(cluster),
        None => refuse!(NOT_FOUND, "No cluster found for name: {name}."),
    }
}

pub(crate) fn group_mut<'a>(region: &'a mut Region, cluster: &str, name: &str) -> Result<&'a mut NodeGroup> {
    match cluster_mut(region, cluster)?.groups.get_mut(name) {
        Some(group) => Ok(group),
        None => refuse!(NOT_FOUND, "No node group found for name: {name}."),
    }
}
