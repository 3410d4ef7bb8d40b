//! What the steps of a plan send to AWS.

use std::collections::BTreeSet;

use super::{Size, TemplateData, TemplateRef};
use crate::eks::Minor;
use crate::eks::ami::AmiType;
use crate::eks::naming::GroupId;
use crate::inputs::{CapacityType, NodeRepairConfig, RemoteAccess, Taint, UpdateConfig, WarmPoolConfig};
use crate::value::TextMap;

/// The group's own settings, as EKS takes them.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupSpec {
    pub id: GroupId,
    pub role: String,
    pub subnets: BTreeSet<String>,
    pub capacity_type: CapacityType,
    /// Empty when the launch template holds the type.
    pub instance_types: Vec<String>,
    /// `None` when the launch template names the image: EKS then refuses a type and a version.
    pub image: Option<ManagedImage>,
    /// These two are `None` with a launch template.
    pub disk_size: Option<i32>,
    pub remote_access: Option<RemoteAccess>,
    pub size: Size,
    pub labels: TextMap,
    pub taints: Vec<Taint>,
    pub update_config: Option<UpdateConfig>,
    pub node_repair_config: Option<NodeRepairConfig>,
    pub warm_pool_config: Option<WarmPoolConfig>,
    pub tags: TextMap,
}

/// An image that EKS picks.
#[derive(Clone, Debug, PartialEq)]
pub struct ManagedImage {
    pub ami_type: AmiType,
    pub version: Minor,
    /// `None` leaves a new group's release to EKS.
    pub release: Option<String>,
}

/// One call's worth of changes. EKS refuses empty parts, so each is present only if it has content.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConfigChange {
    pub scaling: Option<ScalingChange>,
    pub labels: Option<MapChange>,
    pub taints_to_set: Vec<Taint>,
    pub taints_to_remove: Vec<Taint>,
    pub update_config: Option<UpdateConfig>,
    pub node_repair_config: Option<NodeRepairConfig>,
    pub warm_pool_config: Option<WarmPoolConfig>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScalingChange {
    pub min: i32,
    pub max: i32,
    /// Left out where possible, since an autoscaler may have moved on since we looked.
    pub desired: Option<i32>,
}

impl ConfigChange {
    pub(crate) fn edits_nodes(&self) -> bool {
        self.labels.is_some() || !self.taints_to_set.is_empty() || !self.taints_to_remove.is_empty()
    }

    pub fn resizing(Size { min, max, desired }: Size) -> Self {
        Self { scaling: Some(ScalingChange { min, max, desired: Some(desired) }), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MapChange {
    pub set: TextMap,
    pub remove: Vec<String>,
}

impl MapChange {
    pub fn setting(key: &str, value: impl Into<String>) -> Self {
        Self { set: [(key.into(), value.into())].into(), remove: vec![] }
    }

    pub fn apply_to(&self, map: &mut TextMap) {
        map.retain(|key, _| !self.remove.contains(key));
        map.extend(self.set.clone());
    }

    pub fn removing(key: &str) -> Self {
        Self { remove: vec![key.into()], ..Self::default() }
    }

    pub fn between(live: &TextMap, wanted: &TextMap, removable: &BTreeSet<String>) -> Option<Self> {
        let mut set = wanted.clone();
        set.retain(|key, value| live.get(key) != Some(value));
        let remove = live.keys().filter(|key| removable.contains(*key) && !wanted.contains_key(*key));
        Some(Self { set, remove: remove.cloned().collect() }).filter(|change| *change != Self::default())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewVersion {
    pub description: String,
    pub data: Box<TemplateData>,
    pub inheritance: Option<Box<Inheritance>>,
}

impl NewVersion {
    /// The version that this one is derived from.
    pub fn source(&self) -> Option<TemplateRef> {
        self.inheritance.as_ref().map(|inheritance| inheritance.source.clone())
    }
}

/// A version that is the `source`, changed only where it is to differ from `as_found`.
#[derive(Clone, Debug, PartialEq)]
pub struct Inheritance {
    pub source: TemplateRef,
    /// The source, as far as inputs can describe it.
    pub as_found: TemplateData,
    pub keeps_user_data: bool,
}
