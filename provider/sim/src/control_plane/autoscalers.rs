//! What adds a node for a pod that has none: the cluster autoscaler, and EKS Auto Mode.
//!
//! Neither checks that the pod will fit the node that it adds.

use std::io;
use std::time::{Duration, Instant};

use serde_json::json;

use super::nodes::{self, Registry};
use super::{ControlPlane, Plane, lock};
use crate::eks::Cluster;
use crate::{NodeGroup, Status};

/// How long a pod must have been without a node, and how long the last new node has to take it.
const PATIENCE: Duration = Duration::from_secs(1);
const MOST_AUTO_NODES: usize = 5;

impl ControlPlane {
    /// From now on it grows a group that has the discovery tags, up to that group's maximum.
    pub fn start_autoscaler(&self) {
        self.plane.state().has_autoscaler = true;
    }
}

pub(super) fn tend(plane: &Plane, registry: &mut Registry) -> io::Result<()> {
    let is_waiting =
        |pod: &super::Pod| pod.node.is_none() && !pod.is_terminating && pod.since.elapsed() > PATIENCE;
    if !lock(&plane.pods).all.values().any(is_waiting)
        || registry.last_growth.is_some_and(|it| it.elapsed() < PATIENCE)
    {
        return Ok(());
    }
    registry.last_growth = Some(Instant::now());
    let has_autoscaler = plane.state().has_autoscaler;
    let is_left_to_auto_mode =
        |cluster: &mut Cluster| !(has_autoscaler && grow(cluster)) && cluster.has_auto_mode;
    if plane.attachment().and_then(|it| it.with(is_left_to_auto_mode)) == Some(true)
        && registry.auto_nodes.len() < MOST_AUTO_NODES
    {
        let name = format!("i-auto{}", registry.auto_nodes.len());
        let resources = json!({ "cpu": "16", "memory": "64Gi", "pods": "110" });
        let node = json!({
            "metadata": { "name": name, "labels": { "eks.amazonaws.com/compute-type": "auto" } },
            "status": { "capacity": resources, "allocatable": resources, "conditions": nodes::conditions(true) },
        });
        plane.api.post("/api/v1/nodes", &node)?;
        registry.auto_nodes.insert(name);
    }
    Ok(())
}

/// A cordon hides no group from the autoscaler.
fn grow(cluster: &mut Cluster) -> bool {
    let tags = ["enabled", &cluster.name].map(|name| format!("k8s.io/cluster-autoscaler/{name}"));
    let can_grow = |group: &&mut NodeGroup| {
        let size = group.asg.size;
        group.status == Status::Active
            && size.desired_size < size.max_size
            && tags.iter().all(|key| group.asg.tags.contains_key(key))
    };
    let Some(group) = cluster.groups.values_mut().find(can_grow) else { return false };
    group.asg.size.desired_size += 1;
    group.scale();
    true
}
