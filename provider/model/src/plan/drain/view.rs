//! What a drain knows of the cluster, pieced together from its small reads.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::agenda::Agenda;
use super::last_nodes::Exodus;
use super::newcomers::Newcomers;
use super::workloads::Workloads;
use super::{Departure, Extent, Headcounts, Neighbours, Reading, Topic, marks, seconds};
use crate::cloud::kubernetes::{Budget, Budgets, Node, NodePatch, Pod, Workload};

/// After a cordon. The scheduler has to see it, and groups that go together must not fill each other.
pub(super) const PAUSE: Duration = Duration::from_secs(2);
/// Ending an instance under a mounted volume keeps its next pod waiting for six minutes or more.
const TIME_TO_UNMOUNT: Duration = Duration::from_secs(120);
const TIME_TO_JOIN: Duration = Duration::from_secs(120);
/// At the eviction, when the pod has gone, and when the next is Ready.
const BUDGET_CHANGES_PER_MOVE: i32 = 3;
/// Past its grace period, for a pod whose kubelet will never report it gone.
const TIME_ON_A_DEAD_NODE: i64 = 60;

#[derive(Debug)]
pub(super) struct View {
    pub departure: Departure,
    pub agenda: Agenda,
    /// By name, which is also the order in which they are emptied.
    pub leaving: BTreeMap<String, Leaving>,
    /// The patches that are due to nodes which stay, by node.
    pub chores: BTreeMap<String, NodePatch>,
    pub budgets: Budgets,
    budget_changes: BTreeMap<(String, String), i32>,
    pub workloads: Workloads,
    pub newcomers: Newcomers,
    /// The nodes that other drains are emptying.
    rivals: BTreeSet<String>,
    /// When the locks on those nodes run out.
    pub rival_locks: BTreeMap<String, Duration>,
    pub exodus: Option<Exodus>,
    pub neighbours: Option<Neighbours>,
    pub karpenter: Vec<Pod>,
    /// Until when an instance that is to end may still get a node.
    joins_until: Duration,
    /// Whether that has been put off for instances that were launched during the drain.
    has_grown: bool,
    pub began: Duration,
    pub last_progress: Duration,
}

/// A node that is to end.
#[derive(Debug, Default)]
pub(super) struct Leaving {
    pub node: Node,
    /// Since when we have known it to be cordoned.
    pub cordoned_at: Option<Duration>,
    /// Those that have to move, by UID. `None` until they have been listed.
    pub pods: Option<BTreeMap<String, Resident>>,
    emptied_at: Option<Duration>,
    /// Kubernetes refuses the label that would take it out of load balancers.
    pub keeps_its_traffic: bool,
}

/// A pod that has to move.
#[derive(Debug)]
pub(super) struct Resident {
    pub pod: Pod,
    pub workload: Workload,
    /// It came after the cordon, so it tolerates that or names the node. Evicting it is no progress.
    pub is_latecomer: bool,
    /// A pod whose namespace is being deleted does not show that its eviction was accepted.
    pub is_evicted: bool,
}

impl Resident {
    pub fn is_terminating(&self) -> bool {
        self.is_evicted || self.pod.deletion_time.is_some()
    }

    pub fn is_within_its_grace(&self, now: Duration) -> bool {
        self.pod.deletion_time.is_some_and(|end| end >= seconds(now))
    }
}

impl Leaving {
    pub fn residents(&self, now: Duration) -> impl Iterator<Item = &Resident> {
        let is_forsaken = move |pod: &Pod| {
            let is_overdue = |end: i64| seconds(now) > end.saturating_add(TIME_ON_A_DEAD_NODE);
            !self.node.is_ready && pod.deletion_time.is_some_and(is_overdue)
        };
        self.pods.iter().flat_map(BTreeMap::values).filter(move |resident| !is_forsaken(&resident.pod))
    }

    /// When its pods may be listed, since no more can be on their way to it.
    pub fn settles_at(&self) -> Option<Duration> {
        self.cordoned_at.filter(|_| self.pods.is_none()).map(|time| time + PAUSE)
    }

    /// Whether a pod is on its way off it.
    pub fn is_busy(&self, now: Duration) -> bool {
        self.residents(now).any(|resident| resident.is_within_its_grace(now))
    }

    pub fn holds_nothing_back(&self, now: Duration) -> bool {
        self.pods.is_some() && self.residents(now).all(Resident::is_terminating)
    }

    pub fn is_unmounting(&self, now: Duration) -> bool {
        let has_time = self.emptied_at.is_some_and(|time| now < time + TIME_TO_UNMOUNT);
        has_time && self.node.is_ready && self.node.has_volumes_in_use
    }

    pub fn is_empty(&self, now: Duration) -> bool {
        self.pods.is_some() && self.residents(now).next().is_none() && !self.is_unmounting(now)
    }

    /// Whether it is getting emptier with no help, which lasts only so long.
    fn is_under_way(&self, now: Duration) -> bool {
        self.is_unmounting(now)
            || self.residents(now).any(|it| it.is_within_its_grace(now) && !it.is_latecomer)
    }

    fn admit(&mut self, pod: Pod, is_late: bool) {
        let pods = self.pods.get_or_insert_default();
        match pods.get_mut(&pod.uid) {
            // Two lists that were read together may be of different ages.
            Some(known) => {
                known.pod = Pod { deletion_time: pod.deletion_time.or(known.pod.deletion_time), ..pod }
            }
            None => {
                let (uid, workload) = (pod.uid.clone(), pod.workload());
                pods.insert(uid, Resident { pod, workload, is_latecomer: is_late, is_evicted: false });
            }
        }
    }

    fn summary(&self) -> Vec<(String, bool)> {
        self.pods.iter().flatten().map(|(uid, it)| (uid.clone(), it.pod.deletion_time.is_some())).collect()
    }
}

impl View {
    pub fn new(departure: Departure, now: Duration) -> Self {
        Self {
            departure,
            agenda: Agenda::default(),
            leaving: BTreeMap::new(),
            chores: BTreeMap::new(),
            budgets: Budgets::default(),
            budget_changes: BTreeMap::new(),
            workloads: Workloads::default(),
            newcomers: Newcomers::default(),
            rivals: BTreeSet::new(),
            rival_locks: BTreeMap::new(),
            exodus: None,
            neighbours: None,
            karpenter: vec![],
            joins_until: now + TIME_TO_JOIN,
            has_grown: false,
            began: now,
            last_progress: now,
        }
    }

    pub fn progress(&mut self, time: Duration) {
        self.last_progress = self.last_progress.max(time);
    }

    /// An instance that is still booting would join with no cordon, and take pods just as it ends.
    pub fn awaits_a_node(&self, now: Duration) -> bool {
        now < self.joins_until
            && self.agenda.knows(&Topic::Nodes)
            && self.departure.instances().is_some_and(|instances| !self.have_joined(instances))
    }

    fn have_joined<'i>(&self, instances: impl IntoIterator<Item = &'i String>) -> bool {
        let joined = BTreeSet::from_iter(self.leaving.values().filter_map(|it| it.node.instance_id.as_ref()));
        instances.into_iter().all(|instance| joined.contains(instance))
    }

    /// New instances are waited for only once, because a broken group launches them without end.
    pub fn looks_for_new_instances(&self) -> bool {
        matches!(self.departure.extent, Extent::Whole { .. }) && !self.has_grown
    }

    /// A pod may take its whole grace period, a volume its time to unmount, and an instance its time to join.
    pub fn let_time_pass(&mut self, now: Duration) {
        if self.awaits_a_node(now) || self.leaving.values().any(|node| node.is_under_way(now)) {
            self.progress(now);
        }
    }

    pub fn learn(&mut self, topic: Topic, reading: Reading, now: Duration) {
        let objects = reading.objects();
        let has_changed = match (&topic, reading) {
            (Topic::Rivals, Reading::Nodes(nodes)) => self.learn_rivals(&nodes),
            (Topic::Node(name), Reading::Nodes(mut nodes)) => self.learn_node(name, nodes.pop(), now),
            (_, Reading::Nodes(nodes)) => self.learn_nodes(nodes, now),
            (Topic::PodsOn(node), Reading::Pods(pods)) => self.learn_residents(node, pods, now),
            (Topic::Namespace(name), Reading::Pods(pods)) => self.learn_namespace(name, pods, now),
            (Topic::Peers(workload), Reading::Pods(mut pods)) => {
                pods.retain(|pod| pod.keeps_running() && pod.workload() == *workload);
                self.learn_peers(workload, pods, now)
            }
            (_, Reading::Pods(pods)) => std::mem::replace(&mut self.karpenter, pods).len() != objects,
            (Topic::Budget { namespace, name }, Reading::Budgets(mut budgets)) => {
                self.learn_budget(namespace, name, budgets.pop(), now)
            }
            (_, Reading::Budgets(budgets)) => {
                budgets.iter().for_each(|budget| self.agenda.note(Topic::of(budget), 1, false, now));
                self.budgets = budgets.into_iter().collect();
                false
            }
            (Topic::Controller(workload), Reading::Replicas(replicas)) => {
                self.workloads.set_replicas(workload, replicas)
            }
            (_, Reading::Replicas(_)) => false,
            (_, Reading::Neighbours(neighbours)) => {
                self.neighbours = neighbours;
                false
            }
            (_, Reading::Instances(instances)) => self.learn_instances(instances, now),
        };
        self.agenda.note(topic, objects, has_changed, now);
    }

    fn learn_instances(&mut self, instances: BTreeSet<String>, now: Duration) -> bool {
        let has_newcomers = !self.have_joined(instances.difference(&self.departure.members.instances));
        if has_newcomers {
            self.departure.members.instances = instances;
            (self.has_grown, self.joins_until) = (true, now + TIME_TO_JOIN);
        }
        has_newcomers
    }

    fn learn_nodes(&mut self, nodes: Vec<Node>, now: Duration) -> bool {
        self.newcomers.learn_nodes(&self.departure, &nodes);
        let (leaving, others): (Vec<_>, Vec<_>) =
            nodes.into_iter().partition(|it| self.departure.includes(it));
        let names = BTreeSet::from_iter(leaving.iter().map(|node| node.name.clone()));
        let has_changed = !self.leaving.keys().eq(&names);
        self.leaving.retain(|name, _| names.contains(name));
        for node in leaving {
            self.inherit(&node);
            self.learn_node(&node.name.clone(), Some(node), now);
        }

        self.chores.clear();
        for node in &others {
            let Departure { members, .. } = &self.departure;
            let chore = match self.departure.successor() {
                Some(successor) if node.is_in(successor) => marks::shield(node, &members.group),
                // A shrink that was killed may have chosen other nodes.
                _ if node.is_among(&members.instances) => {
                    self.workloads.owe(marks::headcounts(node));
                    marks::lift(node, Headcounts::Keep)
                }
                _ => continue,
            };
            self.chores.extend(chore.map(|patch| (node.name.clone(), patch)));
        }
        self.learn_rivals(&others);
        let may_be_last = matches!(self.departure.extent, Extent::Whole { successor: None });
        self.exodus = may_be_last.then(|| Exodus::among(&others, self.began, now)).flatten();
        has_changed
    }

    /// Takes over the workloads that an earlier drain of this node has moved.
    fn inherit(&mut self, node: &Node) {
        if self.departure.ends_nodes() {
            self.workloads.owe(marks::headcounts(node));
        }
    }

    fn learn_node(&mut self, name: &str, node: Option<Node>, now: Duration) -> bool {
        let Some(node) = node else { return self.leaving.remove(name).is_some() };
        if !self.leaving.contains_key(name) {
            self.progress(now + PAUSE);
        }
        let leaving = self.leaving.entry(name.into()).or_default();
        let has_changed = leaving.node.has_volumes_in_use != node.has_volumes_in_use;
        // One that somebody has uncordoned may have new pods, and starts again.
        if !node.is_cordoned {
            *leaving = Leaving::default();
        }
        leaving.node = node;
        self.see_to_cordon(name, now);
        has_changed
    }

    fn see_to_cordon(&mut self, name: &str, now: Duration) {
        if let Some(leaving) = self.leaving.get_mut(name).filter(|it| it.node.is_draining()) {
            leaving.cordoned_at.get_or_insert(now);
        }
    }

    /// Takes in a patch that Kubernetes has accepted.
    pub fn apply(&mut self, patch: &NodePatch, now: Duration) {
        self.chores.remove(&patch.node);
        if let Some(leaving) = self.leaving.get_mut(&patch.node) {
            patch.apply_to(&mut leaving.node);
        }
        self.see_to_cordon(&patch.node, now);
    }

    fn learn_rivals(&mut self, nodes: &[Node]) -> bool {
        let others = Vec::from_iter(nodes.iter().filter(|node| !self.departure.members.has(node)));
        for (workload, count) in others.iter().flat_map(|node| marks::headcounts(node)) {
            self.workloads.raise(workload, count);
        }
        let draining = || others.iter().filter(|node| node.is_draining());
        self.rivals = draining().map(|node| node.name.clone()).collect();
        self.rival_locks =
            draining().filter_map(|node| Some((node.name.clone(), marks::locked_until(node)?))).collect();
        false
    }

    /// Another drain may take each eviction that a budget allows before we see it. That is progress too, as
    /// often as the budget's pods can account for.
    fn learn_budget(&mut self, namespace: &str, name: &str, budget: Option<Budget>, now: Duration) -> bool {
        let pods = budget.as_ref().and_then(|budget| budget.status).map_or(0, |status| status.expected_pods);
        let has_changed = self.budgets.replace(namespace, name, budget);
        if has_changed && !self.rivals.is_empty() {
            let changes = self.budget_changes.entry((namespace.into(), name.into())).or_default();
            *changes += 1;
            if *changes <= pods.saturating_mul(BUDGET_CHANGES_PER_MOVE) {
                self.progress(now);
            }
        }
        has_changed
    }

    fn learn_residents(&mut self, node: &str, mut pods: Vec<Pod>, now: Duration) -> bool {
        let Some(leaving) = self.leaving.get_mut(node) else { return false };
        let (before, is_late) = (leaving.summary(), leaving.pods.is_some());
        let ends_nodes = self.departure.ends_nodes();
        pods.retain(|pod| self.departure.displaces(&leaving.node, pod));
        let present = BTreeSet::from_iter(pods.iter().map(|pod| pod.uid.clone()));
        let gone = leaving.pods.get_or_insert_default().extract_if(.., |uid, _| !present.contains(uid));
        let has_progressed = gone.filter(|(_, resident)| !resident.is_latecomer).count() > 0;
        pods.into_iter().for_each(|pod| leaving.admit(pod, is_late));
        if present.is_empty() && ends_nodes {
            leaving.emptied_at.get_or_insert(now);
        }
        let has_changed = before != leaving.summary();
        if has_progressed {
            self.progress(now);
        }
        has_changed
    }

    fn learn_namespace(&mut self, name: &str, pods: Vec<Pod>, now: Duration) -> bool {
        let of_concern = self.concerned(now).into_iter().filter(|workload| workload.namespace == name);
        let mut workloads = BTreeMap::from_iter(of_concern.map(|workload| (workload.clone(), Vec::new())));
        for pod in pods.into_iter().filter(Pod::keeps_running) {
            workloads.entry(pod.workload()).and_modify(|peers| peers.push(pod));
        }
        for (workload, pods) in workloads {
            let objects = pods.len();
            let has_changed = self.learn_peers(&workload, pods, now);
            self.agenda.note(Topic::Peers(workload), objects, has_changed, now);
        }
        false
    }

    fn learn_peers(&mut self, workload: &Workload, pods: Vec<Pod>, now: Duration) -> bool {
        for pod in &pods {
            let leaving = pod.node.as_ref().and_then(|node| self.leaving.get_mut(node));
            let leaving = leaving.filter(|it| it.pods.is_some() && self.departure.displaces(&it.node, pod));
            leaving.into_iter().for_each(|it| it.admit(pod.clone(), true));
        }
        if self.workloads.moved.contains(workload) {
            self.newcomers.note_lapses(workload, self.workloads.lapsed(workload, &pods), self.began);
        }
        let has_changed = self.workloads.set_pods(workload, pods);
        let settled = self.elsewhere(workload).filter(|pod| !self.is_with_a_rival(pod));
        if self.workloads.add_settled(workload, settled.map(|pod| (pod.uid.clone(), pod.is_ready)).collect())
        {
            self.progress(now);
        }
        has_changed
    }

    /// The workloads that have moved, or are still to.
    pub fn concerned(&self, now: Duration) -> BTreeSet<&Workload> {
        let residents = self.leaving.values().flat_map(|node| node.residents(now));
        let to_move = residents.filter(|it| it.pod.keeps_running()).map(|it| &it.workload);
        to_move.chain(&self.workloads.moved).collect()
    }

    fn is_with_a_rival(&self, pod: &Pod) -> bool {
        pod.node.as_ref().is_some_and(|node| self.rivals.contains(node))
    }

    pub fn ready_elsewhere(&self, workload: &Workload) -> impl Iterator<Item = &Pod> {
        self.elsewhere(workload).filter(|pod| pod.is_ready)
    }

    /// A pod that was on another drain's node before we began is that drain's to move, and counts. Otherwise
    /// we would wait for a drain that was killed, and whose next run may have to wait for ours.
    fn elsewhere(&self, workload: &Workload) -> impl Iterator<Item = &Pod> {
        let stays = |pod: &&Pod| {
            let has_strayed = self.is_with_a_rival(pod) && pod.creation_time > seconds(self.began);
            let is_displaced =
                |node| self.leaving.get(node).is_some_and(|it| self.departure.displaces(&it.node, pod));
            !has_strayed && pod.node.as_ref().is_some_and(|node| !is_displaced(node))
        };
        self.workloads.get(workload).into_iter().flat_map(|peers| peers.live()).filter(stays)
    }

    /// Whether its pods have been read since we last evicted one.
    pub fn is_current(&self, workload: &Workload) -> bool {
        self.agenda.knows(&Topic::Peers(workload.clone()))
    }

    pub fn not_back(&self) -> impl Iterator<Item = &Workload> {
        self.workloads.moved.iter().filter(|workload| {
            !self.is_current(workload)
                || self.ready_elsewhere(workload).count() < self.workloads.target(workload)
        })
    }
}
