//! What Kubernetes says of nodes, pods and disruption budgets, and what it takes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::MapChange;
use crate::inputs::Taint;
use crate::value::TextMap;

pub const GROUP_LABEL: &str = "eks.amazonaws.com/nodegroup";

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub name: String,
    /// From `spec.providerID`.
    pub instance_id: Option<String>,
    pub labels: TextMap,
    pub annotations: TextMap,
    pub taints: Vec<Taint>,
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

    /// Such a node is made for one pod, and takes no other.
    pub fn is_fargate(&self) -> bool {
        self.labels.get("eks.amazonaws.com/compute-type").is_some_and(|kind| kind == "fargate")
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
    pub node_selector: TextMap,
    /// Required node affinity: a node must meet one of these, if there are any.
    pub node_affinity: Vec<Selector>,
    pub tolerations: Vec<Toleration>,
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
        !(self.is_mirror
            || self.is_finished
            || self.controller.as_ref().is_some_and(|(kind, _)| kind == "DaemonSet"))
    }

    /// Whether it is meant to keep running, and so must come back elsewhere once it is evicted.
    pub fn keeps_running(&self) -> bool {
        self.must_move() && self.controller.is_some() && !self.can_finish
    }

    /// A marked pod of a workload would never finish, and is moved like any other.
    pub fn asks_to_finish(&self) -> bool {
        self.asks_to_stay && self.must_move() && !self.keeps_running() && self.deletion_time.is_none()
    }

    /// Such a pod can be scheduled on a node that is being drained.
    pub fn tolerates_cordons(&self) -> bool {
        self.tolerates("node.kubernetes.io/unschedulable", "", "NoSchedule")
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

    /// `effect` is spelt as Kubernetes does.
    pub fn tolerates(&self, key: &str, value: &str, effect: &str) -> bool {
        self.tolerations.iter().any(|toleration| {
            toleration.key.as_ref().is_none_or(|own| own == key)
                && toleration.value.as_ref().is_none_or(|own| own == value)
                && toleration.effect.as_ref().is_none_or(|own| own == effect)
        })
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

/// `None` matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Toleration {
    pub key: Option<String>,
    pub value: Option<String>,
    pub effect: Option<String>,
}

/// Labels meet it if they meet every requirement. A pair of `matchLabels` is an `In` of one value.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selector(pub Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement {
    pub key: String,
    pub operator: String,
    pub values: Vec<String>,
}

impl Selector {
    pub fn matches(&self, labels: &TextMap) -> bool {
        self.0.iter().all(|requirement| requirement.is_met_by(labels.get(&requirement.key)))
    }
}

impl Requirement {
    /// An operator that we do not know is taken to be met.
    pub fn is_met_by(&self, value: Option<&String>) -> bool {
        let numbers = || value?.parse::<i64>().ok().zip(self.values.first()?.parse::<i64>().ok());
        match &*self.operator {
            "In" => value.is_some_and(|value| self.values.contains(value)),
            "NotIn" => value.is_none_or(|value| !self.values.contains(value)),
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => numbers().is_some_and(|(own, bound)| own > bound),
            "Lt" => numbers().is_some_and(|(own, bound)| own < bound),
            _ => true,
        }
    }
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Budget {
    pub namespace: String,
    pub name: String,
    /// Its `resourceVersion`, which changes with every eviction that it allows.
    pub revision: String,
    /// An absent selector matches no pod, and an empty one every pod of the namespace.
    pub selector: Option<Selector>,
    /// `None` until it has been worked out for the present spec.
    pub status: Option<BudgetStatus>,
    /// `unhealthyPodEvictionPolicy` is `AlwaysAllow`.
    pub lets_unready_pods_go: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BudgetStatus {
    pub expected_pods: i32,
    pub desired_healthy: i32,
    pub current_healthy: i32,
    pub disruptions_allowed: i32,
}

/// What a budget says to the eviction of a Ready pod.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Allowance {
    Now(i32),
    /// Once other pods are Ready, or its status has been worked out.
    Later,
    /// Not until the budget or the number of replicas changes.
    Never,
}

impl Budget {
    pub fn allowance(&self) -> Allowance {
        match self.status {
            Some(status) if status.disruptions_allowed > 0 => Allowance::Now(status.disruptions_allowed),
            Some(status) if status.desired_healthy >= status.expected_pods => Allowance::Never,
            _ => Allowance::Later,
        }
    }
}

/// A cluster's budgets, by a label that their pods must have. Trying each on each pod would be quadratic.
#[derive(Debug, Default)]
pub struct Budgets {
    /// In order of namespace and name.
    all: Vec<Budget>,
    /// By namespace, and then by `key=value`, or by the empty text if the selector demands no such pair.
    index: BTreeMap<String, BTreeMap<String, Vec<usize>>>,
}

impl FromIterator<Budget> for Budgets {
    fn from_iter<I: IntoIterator<Item = Budget>>(budgets: I) -> Self {
        let (mut all, mut index) = (Vec::from_iter(budgets), BTreeMap::<_, BTreeMap<_, Vec<_>>>::new());
        all.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
        for (position, budget) in all.iter().enumerate() {
            let Some(Selector(requirements)) = &budget.selector else { continue };
            let in_namespace = index.entry(budget.namespace.clone()).or_default();
            let pairs = requirements.iter().filter(|it| it.operator == "In" && it.values.len() == 1);
            let pairs = pairs.map(|it| format!("{}={}", it.key, it.values.concat()));
            let rarest = pairs.min_by_key(|pair| in_namespace.get(pair).map_or(0, Vec::len));
            in_namespace.entry(rarest.unwrap_or_default()).or_default().push(position);
        }
        Self { all, index }
    }
}

impl Budgets {
    /// Takes in one budget as it is `now`, and says whether it has changed.
    pub fn replace(&mut self, namespace: &str, name: &str, now: Option<Budget>) -> bool {
        let found = self.all.binary_search_by(|it| (&*it.namespace, &*it.name).cmp(&(namespace, name))).ok();
        match (found.and_then(|position| self.all.get_mut(position)), now) {
            (Some(known), Some(now)) if known.selector == now.selector => {
                std::mem::replace(known, now.clone()) != now
            }
            (None, None) => false,
            (_, now) => {
                found.map(|position| self.all.remove(position));
                *self = self.all.drain(..).chain(now).collect();
                true
            }
        }
    }

    pub fn covering(&self, pod: &Pod) -> Vec<&Budget> {
        let Some(in_namespace) = self.index.get(&pod.namespace) else { return vec![] };
        let keys = pod.labels.iter().map(|(key, value)| format!("{key}={value}")).chain([String::new()]);
        let candidates =
            keys.filter_map(|key| in_namespace.get(&key)).flatten().map(|&position| &self.all[position]);
        candidates
            .filter(|budget| budget.selector.as_ref().is_some_and(|it| it.matches(&pod.labels)))
            .collect()
    }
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

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}
