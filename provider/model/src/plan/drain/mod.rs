//! Moving pods off nodes before those end.
//!
//! A drain goes in rounds, each planned from what the cluster shows then: [`Rounds::turn`] marks
//! nodes and says whose pods to list, [`Rounds::evictions`] picks among those pods, and
//! [`Rounds::hear`] takes in the answers. Times are since the epoch, as the API server's are.

mod evictions;
pub mod hold;
pub mod marks;
mod obstacles;
pub mod shrink;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub use self::evictions::Pacing;
use self::evictions::Refusal;
pub use self::obstacles::ways_out;
use super::Step;
use crate::change::wording::count;
use crate::cloud::kubernetes::{Budgets, GROUP_LABEL, Node, Pod, Workload};
use crate::cloud::{Group, Status};
use crate::eks::ownership::{self, Owner};
use crate::state::Sighting;

/// After a cordon. The scheduler has to see it, and groups that go together must not fill each other.
const PAUSE: Duration = Duration::from_secs(2);
/// Ending an instance under a mounted volume keeps its next pod waiting for six minutes or more.
const TIME_TO_UNMOUNT: Duration = Duration::from_secs(120);
/// Past its grace period, for a pod whose kubelet will never report it gone.
const TIME_ON_A_DEAD_NODE: i64 = 60;

/// Which nodes are to end.
#[derive(Clone, Debug, Default)]
pub struct Departure {
    pub group: String,
    /// `None` is all of them, and any that join meanwhile.
    pub instances: Option<BTreeSet<String>>,
    /// The group that the pods are meant for.
    pub successor: Option<String>,
    /// How many nodes are drained at a time.
    pub batch: usize,
}

impl Departure {
    /// Of a whole group, at the pace of its rolls. `None` if it has no node to drain.
    pub fn of(group: &Sighting, successor: Option<String>) -> Option<Self> {
        let (live, nodes) = (group.group()?, group.observed.auto_scaling_group.as_ref());
        let batch = live.update_config.clone().unwrap_or_default().batch(group.state.retained.size.desired);
        let departure = Self {
            group: live.name.clone(),
            instances: None,
            successor,
            batch: batch.unsigned_abs() as usize,
        };
        // An Auto Scaling group that is named but was not listed may have nodes.
        let has_nodes = nodes.map_or(live.auto_scaling_group.is_some(), |nodes| !nodes.instances.is_empty());
        (has_nodes && live.status != Status::Deleting).then_some(departure)
    }

    fn includes(&self, node: &Node) -> bool {
        let is_chosen =
            |chosen: &BTreeSet<String>| node.instance_id.as_ref().is_some_and(|id| chosen.contains(id));
        node.is_in(&self.group) && self.instances.as_ref().is_none_or(is_chosen)
    }

    /// Whether every other node is gone or is being drained too, as when a whole stack is destroyed.
    /// One that is merely not Ready counts, so that an outage cannot switch budgets off.
    pub fn leaves_no_node(&self, nodes: &[Node]) -> bool {
        nodes.iter().all(|node| self.includes(node) || node.is_fargate() || marks::is_draining(node))
    }
}

/// Whether `group` has replaced `old`, and has no node yet but may be grown by an autoscaler.
pub fn is_an_empty_successor(group: &Group, old: &Group, nodes: &[Node]) -> bool {
    let urn = |group: &Group| Owner::of(&group.tags).map(|owner| owner.urn_hash().to_owned());
    (group.arn != old.arn && group.created >= old.created && urn(group).is_some() && urn(group) == urn(old))
        && (ownership::pending(&group.tags).is_none() && !group.status.is_beyond_repair())
        && !nodes.iter().any(|node| node.is_in(&group.name))
}

/// Has the `group`'s instances count as its nodes, even where one lacks the label that says so.
pub fn recognise(nodes: &mut [Node], group: &Sighting) {
    let instances = group.observed.auto_scaling_group.iter().flat_map(|live| &live.instances);
    let ids: BTreeSet<&String> = instances.map(|instance| &instance.id).collect();
    for node in nodes.iter_mut().filter(|node| node.instance_id.as_ref().is_some_and(|id| ids.contains(id))) {
        node.labels.insert(GROUP_LABEL.into(), group.id.name.clone());
    }
}

/// How many more of a new `group`'s nodes must be Ready before the old ones may go.
pub fn nodes_to_come(group: &str, wanted: i32, nodes: &[Node]) -> i32 {
    let ready = nodes.iter().filter(|node| node.is_in(group) && node.is_ready).count();
    wanted.saturating_sub(ready.try_into().unwrap_or(i32::MAX)).max(0)
}

/// What one round has listed.
#[derive(Debug, Default)]
pub struct View {
    /// Those on the nodes that the [`Turn`] names.
    pub pods: Vec<Pod>,
    /// All those of the namespaces that [`Rounds::namespaces`] names.
    pub neighbours: Vec<Pod>,
    pub budgets: Budgets,
}

#[derive(Debug)]
pub struct Turn {
    pub marks: Option<Step>,
    pub nodes_to_list: Vec<String>,
}

/// What a drain remembers from one round to the next.
#[derive(Debug)]
pub struct Rounds {
    departure: Departure,
    stall_timeout: Duration,
    nodes: BTreeMap<String, Leaving>,
    /// By the pod's UID.
    evicted: BTreeSet<String>,
    refusals: BTreeMap<String, Refusal>,
    last_progress: Duration,
}

#[derive(Debug, Default)]
struct Leaving {
    cordoned_at: Duration,
    stage: Stage,
    is_ready: bool,
    has_volumes_in_use: bool,
    /// `None` until they have been listed.
    pods_left: Option<usize>,
    /// The UIDs of those that were there when its turn came, by workload.
    first_pods: Option<BTreeMap<Workload, BTreeSet<String>>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Stage {
    #[default]
    Waiting,
    Evicting,
    Unmounting {
        since: Duration,
    },
    Drained,
}

impl Rounds {
    pub fn new(departure: Departure, stall_timeout: Duration, now: Duration) -> Self {
        let (nodes, evicted, refusals) = Default::default();
        Self { departure, stall_timeout, nodes, evicted, refusals, last_progress: now + PAUSE }
    }

    pub fn departure(&self) -> &Departure {
        &self.departure
    }

    /// Cordons every node that is to end, before any pod moves, and gives the next ones their turn.
    pub fn turn(&mut self, nodes: &[Node], now: Duration) -> Turn {
        let leaving: Vec<&Node> = nodes.iter().filter(|node| self.departure.includes(node)).collect();
        let mut known = std::mem::take(&mut self.nodes);
        for node in &leaving {
            // One that somebody has uncordoned may have new pods, and starts again.
            let before = known.remove(&node.name).filter(|_| node.is_cordoned);
            let mut state = before.unwrap_or(Leaving { cordoned_at: now, ..Leaving::default() });
            (state.is_ready, state.has_volumes_in_use) = (node.is_ready, node.has_volumes_in_use);
            self.nodes.insert(node.name.clone(), state);
        }
        self.see_to_volumes(now);

        // Nodes that are stuck must not keep the others from being drained until it is too late.
        let is_stuck = now.saturating_sub(self.last_progress) > self.stall_timeout / 2;
        let busy = self.nodes.values().filter(|node| node.stage == Stage::Evicting).count();
        let room = if is_stuck { usize::MAX } else { self.departure.batch.max(1).saturating_sub(busy) };
        let due = self
            .nodes
            .values_mut()
            .filter(|node| node.stage == Stage::Waiting && now >= node.cordoned_at + PAUSE);
        due.take(room).for_each(|node| node.stage = Stage::Evicting);

        let has_had_its_turn =
            |node: &Node| self.nodes.get(&node.name).is_some_and(|it| it.stage != Stage::Waiting);
        let cordons = leaving.iter().filter_map(|node| marks::cordon(node, has_had_its_turn(node)));
        let successors = nodes
            .iter()
            .filter(|node| self.departure.successor.as_ref().is_some_and(|name| node.is_in(name)));
        let patches: Vec<_> =
            cordons.chain(successors.filter_map(|node| marks::shield(node, &self.departure.group))).collect();
        let to_list =
            self.nodes.iter().filter(|(_, node)| node.stage == Stage::Evicting || node.pods_left.is_none());
        Turn {
            marks: (!patches.is_empty()).then_some(Step::PatchNodes(patches)),
            nodes_to_list: to_list.map(|(name, _)| name.clone()).collect(),
        }
    }

    /// The wait is bounded, and so is no stall.
    fn see_to_volumes(&mut self, now: Duration) {
        for node in self.nodes.values_mut() {
            if let Stage::Unmounting { since } = node.stage {
                if node.is_ready && node.has_volumes_in_use && now < since + TIME_TO_UNMOUNT {
                    self.last_progress = self.last_progress.max(now);
                } else {
                    node.stage = Stage::Drained;
                }
            }
        }
    }

    /// Takes in the pods of the nodes that were listed.
    fn count_pods(&mut self, listed: &[String], pods: &[Pod], now: Duration) {
        let mut left: BTreeMap<&str, Vec<&Pod>> = listed.iter().map(|name| (name.as_str(), vec![])).collect();
        for pod in pods.iter().filter(|pod| self.is_in_the_way(pod, now)) {
            left.get_mut(pod.node.as_deref().unwrap_or_default()).into_iter().for_each(|all| all.push(pod));
        }
        for (name, pods) in left {
            let Some(node) = self.nodes.get_mut(name) else { continue };
            // A pod may take its whole grace period.
            let is_leaving = |pod: &&Pod| pod.deletion_time.is_some_and(|end| end > seconds(now));
            if node.pods_left.replace(pods.len()) > Some(pods.len()) || pods.iter().any(is_leaving) {
                self.last_progress = self.last_progress.max(now);
            }
            if node.stage == Stage::Evicting {
                node.first_pods.get_or_insert_with(|| {
                    let mut first = BTreeMap::<_, BTreeSet<_>>::new();
                    pods.iter()
                        .for_each(|pod| _ = first.entry(pod.workload()).or_default().insert(pod.uid.clone()));
                    first
                });
                if pods.is_empty() {
                    node.stage = Stage::Unmounting { since: now };
                }
            }
        }
    }

    fn is_in_the_way(&self, pod: &Pod, now: Duration) -> bool {
        let Some(node) = pod.node.as_ref().and_then(|name| self.nodes.get(name)) else { return false };
        // It is evicted once, so that its budget has a say. Its successor may well land on the same node,
        // if it tolerates the cordon or names the node.
        let has_come_back = node.first_pods.as_ref().is_some_and(|first| match first.get(&pod.workload()) {
            Some(uids) => !uids.contains(&pod.uid),
            None => pod.tolerates("node.kubernetes.io/unschedulable", "", "NoSchedule"),
        });
        let is_forsaken = !node.is_ready
            && pod.deletion_time.is_some_and(|end| seconds(now) > end.saturating_add(TIME_ON_A_DEAD_NODE));
        pod.must_move() && !has_come_back && !is_forsaken
    }

    /// The pods that are in the way on the nodes whose turn it is.
    fn due<'a>(&self, pods: &'a [Pod], now: Duration) -> Vec<&'a Pod> {
        let has_its_turn =
            |name: &String| self.nodes.get(name).is_some_and(|node| node.stage == Stage::Evicting);
        pods.iter()
            .filter(|pod| pod.node.as_ref().is_some_and(has_its_turn) && self.is_in_the_way(pod, now))
            .collect()
    }

    pub fn is_done(&self) -> bool {
        self.nodes.values().all(|node| node.stage == Stage::Drained)
    }

    /// For how long no pod has moved.
    pub fn quiet_time(&self, now: Duration) -> Duration {
        now.saturating_sub(self.last_progress)
    }

    pub fn is_stalled(&self, now: Duration) -> bool {
        self.quiet_time(now) > self.stall_timeout
    }

    /// "draining: 3 nodes and 41 pods left; budget shop/web allows no eviction"
    pub fn status(&self, view: &View, now: Duration) -> String {
        let left = || self.nodes.values().filter(|node| node.stage != Stage::Drained);
        let nodes = count(left().count().try_into().unwrap_or(i32::MAX));
        let pods = match left().filter_map(|node| node.pods_left).sum::<usize>() {
            1 => "1 pod".into(),
            pods => format!("{pods} pods"),
        };
        let unmounting = self
            .nodes
            .iter()
            .find(|(_, node)| matches!(node.stage, Stage::Unmounting { .. }) && node.has_volumes_in_use);
        let volumes = unmounting.map(|(name, _)| format!("waiting for the volumes of {name} to unmount"));
        let first = self.obstacles(view, now).into_keys().next().map(|obstacle| obstacle.to_string());
        format!(
            "draining: {nodes} and {pods} left{}",
            first.or(volumes).map(|it| format!("; {it}")).unwrap_or_default()
        )
    }
}

fn seconds(time: Duration) -> i64 {
    time.as_secs().try_into().unwrap_or(i64::MAX)
}
