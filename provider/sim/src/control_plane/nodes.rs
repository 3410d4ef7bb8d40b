//! Keeps a Node for each instance, and records what was on those that end.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::time::Instant;

use serde_json::{Value, json};

use super::{ControlPlane, Plane, Pod, lock};
use crate::{Node, NodeTaint, Resources, clock};

#[derive(Default)]
pub(super) struct Registry {
    /// By name.
    nodes: BTreeMap<String, Registered>,
    /// Those of Auto Mode, which belong to no group.
    pub auto_nodes: BTreeSet<String>,
    /// When an autoscaler last acted.
    pub last_growth: Option<Instant>,
    ended_under: Vec<Pod>,
    ended_with_volumes: Vec<String>,
}

struct Registered {
    node: Node,
    is_ready: bool,
}

pub(super) fn path(name: &str) -> String {
    format!("/api/v1/nodes/{name}")
}

impl Registry {
    pub fn is_ready(&self, name: &str) -> bool {
        self.nodes.get(name).is_some_and(|it| it.is_ready) || self.auto_nodes.contains(name)
    }

    pub fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.get(name).map(|it| &it.node)
    }

    pub fn sync(&mut self, plane: &Plane) -> io::Result<()> {
        let Some((changed, ended)) = self.differences(plane) else { return Ok(()) };
        for name in ended {
            self.end(plane, &name)?;
        }
        let may_be_ready = plane.state().kubelets.new_nodes_are_ready;
        for node in changed {
            let is_ready = match self.nodes.get(&node.name) {
                Some(known) => relabel(plane, &known.node, &node).map(|()| known.is_ready)?,
                None => {
                    plane.api.post("/api/v1/nodes", &object(&node, may_be_ready)).map(|_| may_be_ready)?
                }
            };
            self.nodes.insert(node.name.clone(), Registered { node, is_ready });
        }
        for (name, late) in self.nodes.iter_mut().filter(|(_, it)| may_be_ready && !it.is_ready) {
            let patch = json!({ "status": { "conditions": conditions(true) } });
            plane.api.patch(&format!("{}/status", path(name)), &patch)?;
            late.is_ready = true;
        }
        Ok(())
    }

    /// The instances that are new or have other labels or taints, and the names of those that have ended.
    fn differences(&self, plane: &Plane) -> Option<(Vec<Node>, Vec<String>)> {
        plane.attachment()?.with(|cluster| {
            let nodes = cluster.groups.values().flat_map(|group| &group.nodes);
            let live: BTreeMap<_, _> = nodes.map(|node| (&node.name, node)).collect();
            let changed = live.values().filter(|node| {
                let known = self.nodes.get(&node.name).map(|it| (&it.node.labels, &it.node.taints));
                known != Some((&node.labels, &node.taints))
            });
            let ended = self.nodes.keys().filter(|name| !live.contains_key(name));
            (changed.copied().cloned().collect(), ended.cloned().collect())
        })
    }

    fn end(&mut self, plane: &Plane, name: &str) -> io::Result<()> {
        let pods = plane.pods_on(name)?;
        if plane.api.get(&path(name)).is_ok_and(|node| node["status"]["volumesInUse"][0].is_string()) {
            self.ended_with_volumes.push(name.to_owned());
        }
        plane.api.delete(&path(name))?;
        self.nodes.remove(name);
        self.ended_under.extend(pods.iter().filter(|pod| !pod.may_stay).cloned());
        pods.iter().try_for_each(|pod| plane.api.delete(&pod.path()))
    }
}

fn object(node: &Node, is_ready: bool) -> Value {
    json!({
        "metadata": { "name": node.name, "labels": node.labels },
        "spec": { "providerID": format!("aws:///{}/{}", node.zone, node.instance_id), "taints": node.taints },
        "status": {
            "capacity": quantities(&node.capacity),
            "allocatable": quantities(&node.allocatable),
            "conditions": conditions(is_ready),
            "nodeInfo": { "kubeletVersion": format!("v{}.0", node.version) },
        },
    })
}

fn quantities(resources: &Resources) -> Value {
    let unit = |name| if name == "cpu" { "m" } else { "" };
    resources.iter().map(|(name, amount)| (name.clone(), format!("{amount}{}", unit(name)))).collect()
}

pub(super) fn conditions(is_ready: bool) -> Value {
    let now = clock::iso8601(clock::now());
    let (status, reason) = if is_ready { ("True", "KubeletReady") } else { ("False", "KubeletNotReady") };
    json!([{
        "type": "Ready",
        "status": status,
        "reason": reason,
        "lastHeartbeatTime": now,
        "lastTransitionTime": now,
    }])
}

/// Labels and taints that others have set stay.
fn relabel(plane: &Plane, old: &Node, new: &Node) -> io::Result<()> {
    let live = plane.api.get(&path(&new.name))?;
    let is_foreign = |taint: &&Value| {
        !old.taints.iter().any(|it: &NodeTaint| taint["key"] == it.key && taint["effect"] == it.effect)
    };
    let foreign = live["spec"]["taints"].as_array().into_iter().flatten().filter(is_foreign).cloned();
    let taints: Value = foreign.chain(new.taints.iter().map(|taint| json!(taint))).collect();
    let keys = old.labels.keys().chain(new.labels.keys());
    let labels: Value = keys.map(|key| (key.clone(), json!(new.labels.get(key)))).collect();
    let metadata = json!({ "resourceVersion": live["metadata"]["resourceVersion"], "labels": labels });
    plane
        .api
        .patch(&path(&new.name), &json!({ "metadata": metadata, "spec": { "taints": taints } }))
        .map(drop)
}

impl ControlPlane {
    /// Brings the Nodes up to date with the instances now, which otherwise takes a moment.
    pub fn sync(&self) -> io::Result<()> {
        lock(&self.plane.registry).sync(&self.plane)
    }

    /// The Nodes, as the API server has them.
    pub fn nodes(&self) -> io::Result<Vec<Value>> {
        self.sync()?;
        self.plane.api.list("/api/v1/nodes")
    }

    /// The pods that were running or terminating when their instance ended, but for those that may stay.
    pub fn ended_under(&self) -> io::Result<Vec<Pod>> {
        self.sync()?;
        Ok(lock(&self.plane.registry).ended_under.clone())
    }

    /// The nodes whose instance ended with a volume in use.
    pub fn ended_with_volumes(&self) -> io::Result<Vec<String>> {
        self.sync()?;
        Ok(lock(&self.plane.registry).ended_with_volumes.clone())
    }

    /// Has a node report a mounted EBS volume, whatever pods it has, or none.
    pub fn set_volume_in_use(&self, node: &str, is_in_use: bool) -> io::Result<()> {
        self.sync()?;
        let volumes = is_in_use.then_some(["kubernetes.io/csi/ebs.csi.aws.com^vol-0a1b2c3d4e5f60001"]);
        let patch = json!({ "status": { "volumesInUse": volumes } });
        self.plane.api.patch(&format!("{}/status", path(node)), &patch).map(drop)
    }
}
