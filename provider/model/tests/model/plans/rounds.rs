//! A drain's requests one by one, on a cluster whose pods do only what the test says.

use std::collections::BTreeSet;
use std::time::Duration;

use eksnodes_model::cloud::kubernetes::{
    Budget, BudgetStatus, Eviction, Node, Pod, Replicas, Requirement, Selector,
};
use eksnodes_model::inputs::Drain;
use eksnodes_model::plan::drain::policy::Trouble;
use eksnodes_model::plan::drain::{
    Action, Departure, Extent, Goal, Members, Outcome, Reading, Rounds, Topic,
};
use insta::assert_snapshot;

use super::drain::node;

const START: Duration = Duration::from_secs(10_000);

/// On the node `a`, and of the workload that its name starts with, as in `web-1`.
fn pod(name: &str) -> Pod {
    let workload = name.split('-').next().unwrap().to_owned();
    Pod {
        namespace: "shop".into(),
        name: name.into(),
        uid: name.into(),
        node: Some("a".into()),
        labels: [("app".into(), workload.clone())].into(),
        controller: Some(("StatefulSet".into(), workload)),
        is_ready: true,
        ..Pod::default()
    }
}

fn budget(workload: &str, [expected_pods, desired_healthy, disruptions_allowed]: [i32; 3]) -> Budget {
    let requirement = Requirement { key: "app".into(), operator: "In".into(), values: vec![workload.into()] };
    let status = BudgetStatus { expected_pods, desired_healthy, disruptions_allowed, current_healthy: 0 };
    let (selector, status) = (Some(Selector(vec![requirement])), Some(status));
    Budget { namespace: "shop".into(), name: workload.into(), selector, status, ..Budget::default() }
}

/// The node `a` of the group `old` is to end, and `n` of the group `new` stays.
struct Cluster {
    nodes: Vec<Node>,
    pods: Vec<Pod>,
    budgets: Vec<Budget>,
    /// Whether an evicted pod is Ready on `n` at once. Otherwise it is simply gone.
    replaces: bool,
    /// Those of `old`, by how long the drain has run.
    instances: fn(Duration) -> BTreeSet<String>,
    now: Duration,
    writes: String,
}

impl Cluster {
    fn with(pods: Vec<Pod>, budgets: Vec<Budget>) -> Self {
        let nodes = vec![node("a", "old"), node("n", "new")];
        let instances = |_| ["i-a".into()].into();
        Self { nodes, pods, budgets, replaces: true, instances, now: START, writes: String::new() }
    }

    fn read(&self, topic: &Topic) -> Reading {
        let pods = |is_meant: &dyn Fn(&Pod) -> bool| {
            Reading::Pods(self.pods.iter().filter(|it| is_meant(it)).cloned().collect())
        };
        match topic {
            Topic::Nodes => Reading::Nodes(self.nodes.clone()),
            Topic::Rivals => Reading::Nodes(vec![]),
            Topic::PodsOn(node) => pods(&|pod| pod.node.as_ref() == Some(node)),
            Topic::Namespace(_) | Topic::Peers(_) => pods(&|_| true),
            Topic::Budgets => Reading::Budgets(self.budgets.clone()),
            Topic::Budget { name, .. } => {
                Reading::Budgets(self.budgets.iter().filter(|it| it.name == *name).cloned().collect())
            }
            Topic::Controller(_) => Reading::Replicas(Replicas::Unknown),
            Topic::Instances => Reading::Instances((self.instances)(self.now - START)),
            Topic::Node(_) | Topic::Karpenter | Topic::Neighbours => panic!("{topic:?}"),
        }
    }

    fn evict(&mut self, uid: &str) -> Eviction {
        if self
            .budgets
            .iter()
            .any(|it| uid.starts_with(&it.name) && it.status.unwrap().disruptions_allowed == 0)
        {
            return Eviction::BlockedByBudget;
        }
        self.writes += &format!("evict {uid}\n");
        let gone = self.pods.remove(self.pods.iter().position(|pod| pod.uid == uid).unwrap());
        self.pods.extend(self.replaces.then(|| Pod {
            uid: format!("{uid}'"),
            node: Some("n".into()),
            ..gone
        }));
        Eviction::Begun
    }

    fn drain(&mut self) -> Outcome {
        let members = Members { group: "old".into(), instances: ["i-a".into()].into() };
        let departure =
            Departure { members, extent: Extent::Whole { successor: Some("new".into()) }, batch: 1 };
        let mut rounds = Rounds::new(departure, Drain::default(), self.now);
        loop {
            match rounds.next(Goal::Back, self.now) {
                Action::Finish(outcome) => return outcome,
                Action::Pause(pause) => self.now += pause,
                Action::Read(topics) => rounds
                    .learn(Ok(topics.into_iter().map(|it| (it.clone(), self.read(&it))).collect()), self.now),
                Action::Evict(pods) => {
                    pods.iter().for_each(|pod| rounds.hear_eviction(pod, Ok(self.evict(&pod.uid)), self.now))
                }
                Action::Patch(patches) => {
                    for patch in patches {
                        let node = self.nodes.iter_mut().find(|node| node.name == patch.node).unwrap();
                        patch.apply_to(node);
                        self.writes += &format!("{}: {:?}\n", node.name, node.annotations);
                        rounds.hear_patch(&patch, Ok(()), self.now);
                    }
                }
            }
        }
    }

    fn evicted(&self) -> Vec<&str> {
        self.writes.lines().filter_map(|line| line.strip_prefix("evict ")).collect()
    }
}

#[test]
fn the_numbers_are_written_down_before_a_pod_moves() {
    let mut cluster =
        Cluster::with(vec![pod("web-1"), pod("db-1"), pod("db-2")], vec![budget("web", [1, 0, 1])]);
    assert_eq!(cluster.drain(), Outcome::Reached);
    assert_snapshot!(cluster.writes);
}

#[test]
fn daemons_mirrors_and_finished_pods_stay_and_jobs_and_bare_pods_are_not_waited_for() {
    let pods = vec![
        Pod { controller: Some(("DaemonSet".into(), "cni".into())), ..pod("cni-1") },
        Pod { is_mirror: true, ..pod("static-1") },
        Pod { is_finished: true, ..pod("done-1") },
        Pod { can_finish: true, ..pod("job-1") },
        Pod { controller: None, ..pod("bare-1") },
    ];
    let mut cluster = Cluster { replaces: false, ..Cluster::with(pods, vec![]) };
    assert_eq!((cluster.drain(), cluster.evicted()), (Outcome::Reached, vec!["bare-1", "job-1"]));
    assert!(cluster.now < START + Duration::from_secs(10), "there is nothing to soak");
}

#[test]
fn an_instance_of_the_group_is_its_node_without_the_label_too() {
    let mut cluster = Cluster::with(vec![pod("web-1")], vec![]);
    cluster.nodes[0].labels.clear();
    assert_eq!((cluster.drain(), cluster.evicted()), (Outcome::Reached, vec!["web-1"]));
}

#[test]
fn a_terminating_pod_has_its_whole_grace_period_and_on_a_dead_node_a_minute_more() {
    for (is_ready, end) in [(true, 14_600), (false, 14_060)] {
        let mut cluster = Cluster::with(vec![Pod { deletion_time: Some(14_000), ..pod("slow-1") }], vec![]);
        cluster.nodes[0].is_ready = is_ready;
        assert_eq!(cluster.drain() == Outcome::Reached, !is_ready);
        assert!((end..end + 5).contains(&cluster.now.as_secs()), "{:?}", cluster.now);
    }
}

#[test]
fn a_stall_names_the_pods_the_budgets_and_the_fixes() {
    let why_unscheduled = Some("0/3 nodes are available: 1 Insufficient cpu.".to_owned());
    let mut pods = Vec::from_iter((1..=7).map(|n| pod(&format!("web-{n}"))));
    pods.extend(["api-1", "twice-1", "cache-1", "cache-2", "db-1"].map(pod));
    pods.push(Pod { node: None, is_ready: false, why_unscheduled, ..pod("api-2") });
    pods.extend([
        Pod { is_ready: false, ..pod("broken-1") },
        Pod { deletion_time: Some(0), ..pod("stuck-1") },
    ]);
    let budgets = vec![
        budget("web", [7, 7, 0]),
        budget("api", [2, 1, 0]),
        budget("broken", [2, 1, 0]),
        budget("twice", [1, 1, 0]),
        Budget { name: "also".into(), ..budget("twice", [2, 1, 1]) },
    ];
    let outcome = Cluster { replaces: false, ..Cluster::with(pods, budgets) }.drain();
    let Outcome::Trouble(Trouble::Stalled, report) = outcome else { panic!("{outcome:?}") };
    assert_snapshot!(Trouble::Stalled.error(&report));
}

#[test]
fn a_group_that_launches_instances_without_end_holds_its_drain_up_only_once() {
    let time_taken = |instances| {
        let mut cluster = Cluster { instances, ..Cluster::with(vec![pod("web-1")], vec![]) };
        assert_eq!(cluster.drain(), Outcome::Reached);
        (cluster.now - START).as_secs() / 60
    };
    assert_eq!(time_taken(|_| ["i-a".into()].into()), 1);
    // The soak, two minutes to join, and the soak again.
    assert_eq!(time_taken(|elapsed| ["i-a".into(), format!("i-{elapsed:?}")].into()), 4);
}
