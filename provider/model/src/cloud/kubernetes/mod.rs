//! What Kubernetes says of nodes, pods and disruption budgets, and what it takes.

mod budget;
mod needs;
mod resources;
mod selector;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::{budget::*, needs::*, resources::*, selector::*};
use super::MapChange;
use crate::inputs::Taint;
use crate::value::TextMap;

pub const GROUP_LABEL: &str = "eks.amazonaws.com/nodegroup";
const COMPUTE_LABEL: &str = "eks.amazonaws.com/compute-type";
pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
pub const TYPE_LABEL: &str = "node.kubernetes.io/instance-type";
/// What the pods of Karpenter's controller are known by.
pub const KARPENTER_LABEL: (&str, &str) = ("app.kubernetes.io/name", "karpenter");
/// The annotation that lists what a drain has changed on a node. What was so already is somebody else's.
pub(crate) const DRAINING: &str = "eksnodes/draining";

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub name: String,
    /// From `spec.providerID`.
    pub instance_id: Option<String>,
    pub labels: TextMap,
    pub annotations: TextMap,
    pub taints: Vec<Taint>,
    pub allocatable: Resources,
    pub is_ready: bool,
    pub is_cordoned: bool,
    pub has_volumes_in_use: bool,
    /// In seconds since the epoch.
    pub creation_time: i64,
}

impl Node {
    pub fn is_in(&self, group: &str) -> bool {
        self.labels.get(GROUP_LABEL).is_some_and(|own| own == group)
    }

    pub fn is_among(&self, instances: &BTreeSet<String>) -> bool {
        self.instance_id.as_ref().is_some_and(|id| instances.contains(id))
    }

    /// Whether a drain of ours is emptying it, or was until its run stopped.
    pub fn is_draining(&self) -> bool {
        self.is_cordoned && self.annotations.contains_key(DRAINING)
    }

    /// Whether it is an instance that is neither a managed group's nor Auto Mode's. Karpenter's are such.
    pub fn is_self_managed(&self) -> bool {
        self.instance_id.is_some()
            && ![GROUP_LABEL, COMPUTE_LABEL].iter().any(|key| self.labels.contains_key(*key))
    }

    /// Such a node is made for one pod, and takes no other.
    pub fn is_fargate(&self) -> bool {
        self.labels.get(COMPUTE_LABEL).is_some_and(|kind| kind == "fargate")
    }
}

#[derive(Clone, Debug, Default)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub node: Option<String>,
    pub labels: TextMap,
    /// The kind and the name of its controller.
    pub controller: Option<(String, String)>,
    pub is_mirror: bool,
    /// Succeeded or failed.
    pub is_finished: bool,
    /// Its `restartPolicy` is not `Always`.
    pub can_finish: bool,
    pub is_ready: bool,
    /// When that last changed, in seconds since the epoch.
    pub readiness_time: i64,
    /// Of the container that has had the most.
    pub restarts: u32,
    /// What its kubelet says of a container that is not running, or has crashed.
    pub why_failing: Option<String>,
    /// Its priority class is `system-cluster-critical` or `system-node-critical`.
    pub is_critical: bool,
    pub has_empty_dir: bool,
    /// It asks Karpenter or the cluster autoscaler not to evict it.
    pub asks_to_stay: bool,
    /// In seconds since the epoch.
    pub creation_time: i64,
    /// Once it is terminating: the end of its grace period, in seconds since the epoch.
    pub deletion_time: Option<i64>,
    /// The scheduler's message, while it has found no node for the pod.
    pub why_unscheduled: Option<String>,
    pub needs: Needs,
    /// The names of its PersistentVolumeClaims.
    pub claims: Vec<String>,
}

/// A PersistentVolume.
#[derive(Clone, Debug, Default)]
pub struct Volume {
    /// The namespace and the name of the claim that it serves.
    pub claim: Option<(String, String)>,
    /// A node must meet one of these to mount it, if there are any.
    pub node_affinity: Vec<Selector>,
}

/// The pods that stand in for one another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Workload {
    pub namespace: String,
    pub name: String,
    pub kind: String,
}

/// Workloads, each with a number of pods.
pub type Tally = BTreeMap<Workload, usize>;

/// As it is written down: `Deployment/shop/web`.
impl From<Workload> for String {
    fn from(Workload { namespace, name, kind }: Workload) -> Self {
        format!("{kind}/{namespace}/{name}")
    }
}

impl TryFrom<String> for Workload {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let parts = Vec::from_iter(text.splitn(3, '/').map(String::from));
        let [kind, namespace, name] = parts.try_into().or(Err("this is no workload"))?;
        Ok(Self { namespace, name, kind })
    }
}

impl Pod {
    /// Whether a drain has to move it. A DaemonSet's would come straight back, and a mirror is the kubelet's.
    pub fn must_move(&self) -> bool {
        !(self.is_mirror || self.is_finished || self.is_of_a_daemon_set())
    }

    pub fn is_of_a_daemon_set(&self) -> bool {
        self.controller.as_ref().is_some_and(|(kind, _)| kind == "DaemonSet")
    }

    /// Whether it is meant to keep running, and so must come back elsewhere once it is evicted.
    pub fn keeps_running(&self) -> bool {
        self.must_move() && self.controller.is_some() && !self.can_finish
    }

    /// A marked pod of a workload would never finish, and is moved like any other.
    pub fn asks_to_finish(&self) -> bool {
        self.asks_to_stay && self.must_move() && !self.keeps_running() && self.deletion_time.is_none()
    }

    /// Of some pods that are not Ready, the one that best explains a wait.
    pub fn most_telling<'a>(unready: impl Iterator<Item = &'a Self>) -> Option<&'a Self> {
        unready
            .max_by_key(|pod| (pod.why_unscheduled.is_some(), pod.why_failing.is_some(), pod.creation_time))
    }

    /// In words that follow "waiting for".
    pub fn as_awaited(&self) -> String {
        match &self.why_unscheduled {
            Some(why) => format!("pod {self}, which fits no node ({})", why.trim_end_matches('.')),
            None => format!("pod {self} to be Ready{}", self.failure()),
        }
    }

    /// In brackets, if its kubelet tells of any.
    pub fn failure(&self) -> String {
        self.why_failing.as_ref().map(|why| format!(" ({why})")).unwrap_or_default()
    }

    /// A Deployment's name is its ReplicaSet's without the hash of the pod template.
    pub fn workload(&self) -> Workload {
        let (kind, name) = self.controller.as_ref().map_or(("Pod", &*self.name), |(kind, name)| (kind, name));
        let hash = self.labels.get("pod-template-hash").filter(|_| kind == "ReplicaSet");
        let deployment = hash.and_then(|hash| name.strip_suffix(hash.as_str())?.strip_suffix('-'));
        let (kind, name) = deployment.map_or((kind, name), |name| ("Deployment", name));
        Workload { namespace: self.namespace.clone(), name: name.into(), kind: kind.into() }
    }
}

/// How many pods a workload's controller wants.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Replicas {
    Wanted(usize),
    Deleted,
    /// We may not read it, or do not know its kind.
    Unknown,
}

/// Which nodes to list.
#[derive(Clone, Copy, Debug)]
pub enum NodeScope<'a> {
    Cluster,
    Named(&'a str),
    /// The cordoned ones that are not in this group.
    CordonedOutside(&'a str),
}

/// Which budgets to list.
#[derive(Clone, Copy, Debug)]
pub enum BudgetScope<'a> {
    Cluster,
    Named { namespace: &'a str, name: &'a str },
}

/// Which pods to list.
#[derive(Clone, Copy, Debug)]
pub enum PodScope<'a> {
    Cluster,
    /// Those that have all the `labels`, in one namespace or in any.
    Labelled {
        namespace: Option<&'a str>,
        labels: &'a TextMap,
    },
    Node(&'a str),
}

/// A merge patch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodePatch {
    pub node: String,
    pub is_cordoned: Option<bool>,
    pub labels: MapChange,
    pub annotations: MapChange,
}

impl NodePatch {
    pub fn apply_to(&self, node: &mut Node) {
        node.is_cordoned = self.is_cordoned.unwrap_or(node.is_cordoned);
        self.labels.apply_to(&mut node.labels);
        self.annotations.apply_to(&mut node.annotations);
    }
}

/// One pod, and no later one of the same name.
#[derive(Clone, Debug, PartialEq)]
pub struct PodRef {
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

/// How the API server has answered a request to evict a pod.
#[derive(Clone, Debug, PartialEq)]
pub enum Eviction {
    /// Its deletion has begun, or that of its namespace.
    Begun,
    /// It had gone already, or its name is another pod's by now.
    Gone,
    BlockedByBudget,
    /// By an admission webhook, or a match with several budgets. With the server's message.
    Refused(String),
}

impl fmt::Display for Pod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}
