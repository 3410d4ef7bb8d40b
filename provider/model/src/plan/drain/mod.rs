//! Moving pods off nodes before those end.
//!
//! A plan has a few [`DrainStep`]s. Within the long ones, [`Rounds`] decides each request from what the
//! earlier ones have shown. Times are since the epoch, as the API server's are.

mod agenda;
pub mod arrival;
mod evictions;
pub mod hold;
mod last_nodes;
pub mod marks;
mod newcomers;
mod obstacles;
pub mod policy;
pub mod roll;
mod rounds;
pub mod setback;
pub mod shrink;
mod view;
mod workloads;

use std::collections::BTreeSet;
use std::time::Duration;

pub use self::agenda::{Reading, Topic, rest_after};
pub use self::last_nodes::Neighbours;
pub use self::rounds::{Action, Goal, Outcome, Rounds};
use self::setback::Retreat;
use self::shrink::Shrink;
use crate::change::forecast::Disturbance;
use crate::cloud::kubernetes::{Node, Pod, Tally};
use crate::cloud::{AutoScalingGroup, Group, Status};
use crate::eks::ownership;
use crate::state::LiveGroup;

/// A step that calls Kubernetes. Groups are named within the cluster of the group that takes it.
#[derive(Clone, Debug, PartialEq)]
pub enum DrainStep {
    /// Make sure that Kubernetes can be used, ahead of writes that would be of no use otherwise.
    Connect,
    /// Wait until nothing proves that the update would leave a workload with no room.
    AwaitRoom(Box<Disturbance>),
    /// Wait until the successor's nodes are usable, and shield them for the pods of the predecessor, if any.
    AwaitNodes { successor: String, predecessor: Option<String> },
    /// Hold the drain that follows to these headcounts too, which a roll has failed to meet.
    Owe(Tally),
    /// The same for a roll whose run was killed, and has left only this tag.
    OweInHindsight(String),
    /// Once their pods have room, cordon all the group's `nodes` and evict those, from `batch` nodes at a time.
    Empty { nodes: usize, batch: usize, successor: Option<String> },
    /// Wait until the workloads that have moved are back, and have stayed so for the soak.
    CheckWorkloads,
    /// Choose nodes, empty them, check their workloads, and end their instances.
    Shrink(Shrink),
    /// Take our marks off the nodes that the group's pods have gone to.
    Unshield { successor: Option<String> },
    /// Take our marks off the group's own nodes, and give it back to the autoscaler.
    Release(Headcounts),
}

/// What becomes of the numbers that earlier drains have written on the nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Headcounts {
    /// A drain is still to come or to be finished, which will hold the workloads to them.
    Keep,
    Drop,
}

/// What comes before the `old` group is deleted. Its pods are meant for the `successor`, if there is one.
pub fn before_deleting(old: &LiveGroup, successor: Option<&LiveGroup>) -> Vec<DrainStep> {
    let successor = successor.filter(|new| new.shares_a_cluster_with(old));
    let name = successor.map(|new| new.id.name.clone());
    match old.group().filter(|_| has_nodes(old)) {
        Some(group) => {
            let size = old.state.retained.size.desired;
            let listed = old.observed.auto_scaling_group.as_ref().map(|live| live.instances.len());
            let stored = old.state.unchecked_roll.as_ref().and_then(|roll| roll.headcounts.clone());
            let tagged = || group.tags.get(ownership::UNCHECKED).cloned().map(DrainStep::OweInHindsight);
            let owed = stored.map(DrainStep::Owe).or_else(tagged).filter(|_| successor.is_some());
            let nodes = listed.unwrap_or(size.unsigned_abs() as usize);
            owed.into_iter().chain(whole_group(&group.name, nodes, batch(group, size), name)).collect()
        }
        None if successor.is_some_and(|new| hold::is_on(&new.observed)) => {
            vec![DrainStep::Unshield { successor: name }]
        }
        None => vec![],
    }
}

/// The steps that leave every node of `group` ready to end.
pub fn whole_group(group: &str, nodes: usize, batch: usize, successor: Option<String>) -> Vec<DrainStep> {
    let arrival = successor
        .clone()
        .map(|successor| DrainStep::AwaitNodes { successor, predecessor: Some(group.into()) });
    let drain = [
        DrainStep::Empty { nodes, batch, successor: successor.clone() },
        DrainStep::CheckWorkloads,
        DrainStep::Unshield { successor },
    ];
    arrival.into_iter().chain(drain).collect()
}

fn has_nodes(group: &LiveGroup) -> bool {
    let listed = group.observed.auto_scaling_group.as_ref();
    group.group().is_some_and(|live| {
        // An Auto Scaling group that is named but was not listed may have nodes.
        let has_instances = listed.map_or(live.auto_scaling_group.is_some(), |it| !it.instances.is_empty());
        has_instances && live.status != Status::Deleting
    })
}

/// A group is drained at the pace of its rolls.
fn batch(group: &Group, nodes: i32) -> usize {
    group.update_config.clone().unwrap_or_default().batch(nodes).unsigned_abs() as usize
}

/// Which nodes are a group's. Its instances count even where a node lacks the label that says so.
#[derive(Clone, Debug, Default)]
pub struct Members {
    pub group: String,
    pub instances: BTreeSet<String>,
}

impl Members {
    pub fn of(group: &str, live: Option<&AutoScalingGroup>) -> Self {
        let instances = live.into_iter().flat_map(|live| &live.instances);
        Self { group: group.into(), instances: instances.map(|instance| instance.id.clone()).collect() }
    }

    pub fn has(&self, node: &Node) -> bool {
        node.is_in(&self.group) || node.is_among(&self.instances)
    }
}

/// The nodes that one drain empties.
#[derive(Clone, Debug)]
pub struct Departure {
    pub members: Members,
    pub extent: Extent,
    /// How many nodes may have pods terminating at a time.
    pub batch: usize,
}

#[derive(Clone, Debug)]
pub enum Extent {
    /// All of them, and any that join meanwhile, since the group is to be deleted.
    Whole { successor: Option<String> },
    /// These instances. The group's others stay.
    Chosen(BTreeSet<String>),
    /// None of them, since pods are moving back to them.
    Retreat(Retreat),
    /// None of them, since EKS has just replaced them all. Their workloads are only watched.
    Rolled,
}

impl Departure {
    fn includes(&self, node: &Node) -> bool {
        match &self.extent {
            Extent::Whole { .. } => self.members.has(node),
            Extent::Chosen(instances) => node.is_among(instances),
            Extent::Retreat(retreat) => retreat.groups.iter().any(|group| node.is_in(group)),
            Extent::Rolled => false,
        }
    }

    /// Whether a pod has to leave a `node` that it includes.
    fn displaces(&self, node: &Node, pod: &Pod) -> bool {
        match &self.extent {
            Extent::Retreat(retreat) => retreat.takes(node, pod),
            Extent::Whole { .. } | Extent::Chosen(_) | Extent::Rolled => pod.must_move(),
        }
    }

    /// Those that are to end, as far as they are known.
    fn instances(&self) -> Option<&BTreeSet<String>> {
        match &self.extent {
            Extent::Whole { .. } => Some(&self.members.instances),
            Extent::Chosen(instances) => Some(instances),
            Extent::Retreat(_) | Extent::Rolled => None,
        }
    }

    fn ends_nodes(&self) -> bool {
        self.instances().is_some()
    }

    fn successor(&self) -> Option<&str> {
        match &self.extent {
            Extent::Whole { successor } => successor.as_deref(),
            Extent::Chosen(_) | Extent::Retreat(_) | Extent::Rolled => None,
        }
    }
}

/// Why a call came to nothing, in words for the user.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub message: String,
    /// Whether the same call may succeed with nothing but time.
    pub is_passing: bool,
    /// The server's `Retry-After`.
    pub retry_after: Duration,
}

impl Fault {
    /// A failed request has been tried up to three times already, and a drain that waits makes one a second.
    pub const PAUSE: Duration = Duration::from_secs(2);

    pub fn passing(message: impl ToString) -> Self {
        Self { message: message.to_string(), is_passing: true, retry_after: Duration::ZERO }
    }

    pub fn lasting(message: impl ToString) -> Self {
        Self { is_passing: false, ..Self::passing(message) }
    }

    pub fn pause(&self) -> Duration {
        self.retry_after.max(Self::PAUSE)
    }
}

fn seconds(time: Duration) -> i64 {
    time.as_secs().try_into().unwrap_or(i64::MAX)
}
