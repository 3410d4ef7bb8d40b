//! A group and its companions as they are in AWS.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cloud::{NewWords, Size, TemplateData};
use crate::eks::Minor;
use crate::eks::naming::GroupId;
use crate::inputs::{CapacityType, NodeRepairConfig, RemoteAccess, Taint, UpdateConfig, WarmPoolConfig};
use crate::value::TextMap;
use crate::value::words::words;

/// Everything is absent before a group is created.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub group: Option<Group>,
    /// The launch template version that the group uses, whoever owns the template.
    pub version_in_use: Option<TemplateVersion>,
    /// The launch template, if it is ours and it was asked for.
    pub template: Option<Template>,
    pub auto_scaling_group: Option<AutoScalingGroup>,
    pub running_update: Option<Update>,
}

impl Observed {
    /// Whether the group was found with all that it refers to. If not, a read may have been stale.
    pub fn is_whole(&self) -> bool {
        self.group.as_ref().is_some_and(|group| {
            group.status.is_beyond_repair()
                || (group.template.is_some() == self.version_in_use.is_some()
                    && group.auto_scaling_group.is_some() == self.auto_scaling_group.is_some())
        })
    }

    /// Whether no pod can be running on the group, or ever will.
    pub fn is_expendable(&self) -> bool {
        let is_empty = self.auto_scaling_group.as_ref().is_some_and(|nodes| nodes.in_service == 0);
        let status = self.group.as_ref().map(|group| group.status);
        status.is_none_or(|status| status.is_beyond_repair() || (status == Status::Degraded && is_empty))
    }

    /// Whether the group is up, and can take pods.
    pub fn is_serving(&self) -> bool {
        let status = self.group.as_ref().map(|group| group.status);
        matches!(status, Some(Status::Active | Status::Updating | Status::Degraded)) && !self.is_expendable()
    }

    /// Whether the group is up, or has a status that does not rule that out.
    pub fn may_have_pods(&self) -> bool {
        self.is_serving() || self.group.as_ref().is_some_and(|group| group.status == Status::Unrecognised)
    }

    /// The group's bounds, with the Auto Scaling group's count: EKS's own lags behind an
    /// autoscaler. During a roll it is the other way round, since EKS adds spare nodes there.
    pub fn size(&self) -> Option<Size> {
        let group = self.group.as_ref()?;
        let settled = self.auto_scaling_group.as_ref().filter(|_| group.status != Status::Updating);
        Some(Size { desired: settled.map_or(group.size.desired, |settled| settled.desired), ..group.size })
    }
}

words! {
    /// Where a group is in its life.
    Status {
        Creating = "CREATING",
        Active = "ACTIVE",
        Updating = "UPDATING",
        Degraded = "DEGRADED",
        Deleting = "DELETING",
        CreateFailed = "CREATE_FAILED",
        DeleteFailed = "DELETE_FAILED",
        /// A status that AWS added after this release. [`NewWords`] has its word.
        Unrecognised = "UNRECOGNISED",
    }
}

impl Status {
    /// Whether EKS will never again accept an update of the group.
    pub fn is_beyond_repair(self) -> bool {
        matches!(self, Self::CreateFailed | Self::Deleting | Self::DeleteFailed)
    }
}

#[derive(Clone, Debug)]
pub struct Group {
    pub cluster: String,
    pub name: String,
    pub arn: String,
    /// Seconds since the epoch.
    pub created: i64,
    pub status: Status,
    pub new_words: NewWords,
    pub issues: Vec<HealthIssue>,
    pub role: String,
    pub subnets: BTreeSet<String>,
    pub capacity_type: CapacityType,
    /// Empty when the launch template holds the type.
    pub instance_types: Vec<String>,
    pub ami_type: String,
    pub version: Option<Minor>,
    /// The AMI id when the launch template names an image.
    pub release: Option<String>,
    pub disk_size: Option<i32>,
    pub remote_access: Option<RemoteAccess>,
    pub template: Option<TemplateRef>,
    pub size: Size,
    pub labels: TextMap,
    pub taints: Vec<Taint>,
    pub update_config: Option<UpdateConfig>,
    pub node_repair_config: Option<NodeRepairConfig>,
    pub warm_pool_config: Option<WarmPoolConfig>,
    pub tags: TextMap,
    pub auto_scaling_group: Option<String>,
}

impl Group {
    pub fn id(&self) -> GroupId {
        GroupId::new(&self.cluster, &self.name)
    }

    /// The status as AWS says it.
    pub fn status_word(&self) -> &str {
        self.new_words.status.as_deref().unwrap_or(self.status.as_str())
    }

    /// Its own, or else the one in the `version` of its template.
    pub fn instance_types_with(&self, version: Option<&TemplateVersion>) -> Vec<String> {
        let in_template = version.and_then(|version| version.data.instance_type.clone());
        self.instance_types.iter().cloned().chain(in_template).collect()
    }

    pub fn uses_template(&self, id: &str) -> bool {
        self.template.as_ref().is_some_and(|in_use| in_use.id == id)
    }
}

/// Something that EKS finds wrong with a group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HealthIssue {
    /// EKS's code for it, such as `NodeCreationFailure`.
    pub code: String,
    /// EKS's description.
    pub message: String,
    /// The instances, nodes or other resources involved.
    pub resource_ids: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TemplateRef {
    pub id: String,
    pub version: i64,
}

impl TemplateRef {
    /// The labels that EKS gives the nodes that run this version.
    pub(crate) fn node_labels(&self) -> [(&'static str, String); 2] {
        [
            ("eks.amazonaws.com/sourceLaunchTemplateId", self.id.clone()),
            ("eks.amazonaws.com/sourceLaunchTemplateVersion", self.version.to_string()),
        ]
    }
}

#[derive(Clone, Debug, Default)]
pub struct Template {
    pub id: String,
    pub tags: TextMap,
    pub default_version: i64,
    pub latest_version: i64,
    /// Oldest first. Empty unless they were asked for.
    pub versions: Vec<TemplateVersion>,
    /// Looked up only before something is deleted.
    pub others: OtherUsers,
}

/// The groups, apart from its own, that depend on a template.
#[derive(Clone, Debug, Default)]
pub struct OtherUsers {
    pub of_template: Vec<TemplateUser>,
    pub of_placement_group: Option<GroupId>,
}

/// A managed node group, or an Auto Scaling group that belongs to none.
#[derive(Clone, Debug)]
pub struct TemplateUser {
    /// As a message names it.
    pub name: String,
    /// None stands for the latest or the default one.
    pub version: Option<i64>,
}

#[derive(Clone, Debug, Default)]
pub struct TemplateVersion {
    pub template_id: String,
    pub number: i64,
    pub description: String,
    pub data: TemplateData,
    /// Settings that EKS refuses in a node group's template, by their names in EC2's API.
    pub refused_by_eks: Vec<&'static str>,
}

#[derive(Clone, Debug, Default)]
pub struct AutoScalingGroup {
    pub name: String,
    pub desired: i32,
    pub in_service: i32,
    /// Those that count towards `desired`: neither terminating nor in the warm pool.
    pub instances: Vec<Instance>,
    /// The ids of those that are terminating.
    pub ending: BTreeSet<String>,
    pub tags: TextMap,
    /// The keys of the tags that new instances get.
    pub propagated: BTreeSet<String>,
    pub suspended: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instance {
    pub id: String,
    pub zone: String,
    /// From scale-in.
    pub is_protected: bool,
}

/// An update of a group, as EKS tracks it.
#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub id: String,
    pub rolls_nodes: bool,
    pub progress: Progress,
    /// AWS's word for a status that came after this release. It counts as running, unless it comes with errors.
    pub new_status: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Running,
    Succeeded,
    Failed(Vec<HealthIssue>),
}
