//! Model nodes: what would be running, worked out from the image, the template and the group.

mod blueprint;
mod bootstrap;
mod disk;
mod labels;
mod launch;
mod resources;
mod user_data;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) use blueprint::Blueprint;
pub use disk::Disk;
pub(crate) use disk::{lay_out as lay_out_disks, require_types as require_volume_types};
pub use resources::Resources;

use crate::Tags;

/// An instance that has joined its cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub cluster: String,
    pub group: String,
    /// Its name in Kubernetes.
    pub name: String,
    pub instance_id: String,
    pub instance_type: String,
    pub zone: String,
    pub subnet_id: String,
    pub image_id: String,
    /// The Kubernetes minor version, such as `1.33`.
    pub version: String,
    /// The image's release, or its id if it is not one of AWS's.
    pub release: String,
    /// The root volume comes first.
    pub disks: Vec<Disk>,
    pub security_groups: Vec<String>,
    pub key_name: Option<String>,
    pub metadata_options: MetadataOptions,
    pub placement_group: Option<String>,
    pub capacity_reservation: Option<String>,
    pub detailed_monitoring: bool,
    pub enclaves: bool,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<NodeTaint>,
    pub instance_tags: Tags,
    pub volume_tags: Tags,
    pub interface_tags: Tags,
    /// The template's user data, decoded and unzipped, without the part that EKS adds.
    pub user_data: Option<String>,
    pub capacity: Resources,
    pub allocatable: Resources,
}

impl Node {
    pub fn disk(&self, device: &str) -> Option<&Disk> {
        self.disks.iter().find(|disk| disk.device == device)
    }
}

/// How a [`Node`] can reach the instance metadata service.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MetadataOptions {
    /// `enabled` or `disabled`.
    pub http_endpoint: String,
    /// `required` or `optional`.
    pub http_tokens: String,
    pub hop_limit: u32,
}

/// A taint as Kubernetes spells it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NodeTaint {
    pub key: String,
    /// Empty if it has none.
    #[serde(default)]
    pub value: String,
    /// `NoSchedule`, `NoExecute` or `PreferNoSchedule`.
    pub effect: String,
}
