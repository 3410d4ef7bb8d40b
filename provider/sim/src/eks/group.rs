//! A node group, and how EKS describes it.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::lifecycle::Transition;
use crate::ec2::Subnet;
use crate::ids::Ids;
use crate::node::Blueprint;
use crate::{
    AutoScalingGroup, Failure, LaunchTemplate, Node, RemoteAccess, RepairConfig, Scaling, Tags, Taint,
    Update, UpdateConfig, WarmPoolConfig,
};

/// A managed node group. While an update runs, and after it fails, this is the earlier configuration.
#[derive(Clone, Debug)]
pub struct NodeGroup {
    pub cluster: String,
    pub name: String,
    pub arn: String,
    pub status: Status,
    pub health_issues: Vec<Failure>,
    pub node_role: String,
    pub subnets: Vec<String>,
    pub capacity_type: String,
    /// Empty when the launch template holds the type.
    pub instance_types: Vec<String>,
    /// `CUSTOM` when the launch template names the image.
    pub ami_type: String,
    pub version: String,
    /// The image id when the launch template names the image.
    pub release_version: String,
    pub launch_template: Option<TemplateRef>,
    /// Absent when there is a launch template.
    pub disk_size: Option<u32>,
    pub remote_access: Option<RemoteAccess>,
    /// The size as EKS reports it. The true one is the Auto Scaling group's.
    pub scaling: Scaling,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    pub tags: Tags,
    pub update_config: UpdateConfig,
    pub node_repair_config: Option<RepairConfig>,
    pub warm_pool_config: Option<WarmPoolConfig>,
    pub asg: AutoScalingGroup,
    pub nodes: Vec<Node>,
    /// Every update that was accepted, oldest first.
    pub updates: Vec<Update>,
    /// How many version updates have succeeded, each replacing every node.
    pub rolls: u32,

    /// The template that EKS derives from the caller's, and that the Auto Scaling group really uses.
    pub template_copy: LaunchTemplate,
    pub(crate) created_at: u64,
    pub(crate) modified_at: u64,
    pub(crate) placements: Vec<Subnet>,
    pub(crate) blueprint: Blueprint,
    /// How many nodes it has ever started.
    pub(crate) launches: usize,
    /// With a control plane attached, the addresses that keep its nodes' names apart from other groups'.
    pub(crate) block: Option<usize>,
    /// Instances that were told to end, and how many more descriptions will list each.
    pub(crate) terminating: Vec<(Node, u32)>,
    pub(super) transition: Option<Transition>,
}

/// The status of a [`NodeGroup`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Status {
    Creating,
    Active,
    Updating,
    Deleting,
    CreateFailed,
    DeleteFailed,
    Degraded,
}

/// The launch template version that a [`NodeGroup`] uses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TemplateRef {
    pub id: String,
    pub name: String,
    pub version: u64,
}

impl NodeGroup {
    /// The Auto Scaling group cannot be seen until creation has ended.
    pub(crate) fn has_asg(&self) -> bool {
        self.status != Status::Creating
    }

    pub(crate) fn remote_access_security_group(&self) -> Option<String> {
        self.remote_access.as_ref().map(|_| Ids::seeded_by(&self.arn).ec2("sg"))
    }

    pub(crate) fn degrade(&mut self, issue: Failure) {
        if !self.health_issues.contains(&issue) {
            self.health_issues.push(issue);
        }
        if self.status == Status::Active {
            self.status = Status::Degraded;
        }
    }

    /// A copy whose operation never ends.
    pub(crate) fn frozen(self) -> Self {
        Self { transition: None, ..self }
    }

    pub(crate) fn heal(&mut self) {
        self.health_issues.clear();
        if self.status == Status::Degraded {
            self.status = Status::Active;
        }
    }

    pub(super) fn resting_status(&self) -> Status {
        if self.health_issues.is_empty() { Status::Active } else { Status::Degraded }
    }

    pub(super) fn description(&self) -> Value {
        let template = self.launch_template.as_ref().map(|template| {
            json!({ "id": template.id, "name": template.name, "version": template.version.to_string() })
        });
        let resources = self.has_asg().then(|| {
            json!({
                "autoScalingGroups": [{ "name": self.asg.name }],
                "remoteAccessSecurityGroup": self.remote_access_security_group(),
            })
        });
        json!({
            "clusterName": self.cluster,
            "nodegroupName": self.name,
            "nodegroupArn": self.arn,
            "status": self.status,
            "health": { "issues": self.health_issues },
            "createdAt": self.created_at,
            "modifiedAt": self.modified_at,
            "nodeRole": self.node_role,
            "subnets": self.subnets,
            "capacityType": self.capacity_type,
            "instanceTypes": (!self.instance_types.is_empty()).then_some(&self.instance_types),
            "amiType": self.ami_type,
            "version": self.version,
            "releaseVersion": self.release_version,
            "launchTemplate": template,
            "diskSize": self.disk_size,
            "remoteAccess": self.remote_access,
            "scalingConfig": self.scaling,
            "labels": (!self.labels.is_empty()).then_some(&self.labels),
            "taints": (!self.taints.is_empty()).then_some(&self.taints),
            "tags": self.tags,
            "updateConfig": self.update_config,
            "nodeRepairConfig": self.node_repair_config,
            "warmPoolConfig": self.warm_pool_config,
            "resources": resources,
        })
    }
}
