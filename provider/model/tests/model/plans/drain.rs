//! Drains, round by round, on a cluster whose pods do only what the test says.

use std::collections::BTreeSet;
use std::time::Duration;

use eksnodes_model::cloud::kubernetes::{
    Budget, BudgetStatus, Eviction, GROUP_LABEL, Node, Pod, Requirement, Selector, Toleration,
};
use eksnodes_model::cloud::{AutoScalingGroup, Instance, MapChange, Size};
use eksnodes_model::inputs::{Drain, DrainMode, ScalingConfig};
use eksnodes_model::plan::Step;
use eksnodes_model::plan::drain::{self, Departure, Pacing, Rounds, View, hold, marks, shrink};
use eksnodes_model::value::TextMap;
use insta::assert_snapshot;
use serde_json::json;

use super::world::{deployed, told};

const STALL: Duration = Duration::from_secs(600);

fn node(name: &str, group: &str) -> Node {
    let labels = [(GROUP_LABEL.into(), group.into())].into();
    Node {
        name: name.into(),
        instance_id: Some(format!("i-{name}")),
        labels,
        is_ready: true,
        ..Node::default()
    }
}

/// Of the workload that its name starts with, as in `web-1`.
fn pod(name: &str, node: &str) -> Pod {
    let workload = name.split('-').next().unwrap().to_owned();
    Pod {
        namespace: "shop".into(),
        name: name.into(),
        uid: name.into(),
        node: Some(node.into()),
        labels: [("app".into(), workload.clone())].into(),
        controller: Some(("StatefulSet".into(), workload)),
        is_ready: true,
        ..Pod::default()
    }
}

fn budget(workload: &str, [expected_pods, desired_healthy, disruptions_allowed]: [i32; 3]) -> Budget {
    let requirement = Requirement { key: "app".into(), operator: "In".into(), values: vec![workload.into()] };
    Budget {
        namespace: "shop".into(),
        name: workload.into(),
        selector: Some(Selector(vec![requirement])),
        status: Some(BudgetStatus {
            expected_pods,
            desired_healthy,
            disruptions_allowed,
            current_healthy: 0,
        }),
        lets_unready_pods_go: false,
    }
}

fn apply(change: &MapChange, map: &mut TextMap) {
    map.retain(|key, _| !change.remove.contains(key));
    map.extend(change.set.clone());
}

/// The nodes `a` and `b` of the group `old` are to end, and `n` of the group `new` stays.
struct Cluster {
    nodes: Vec<Node>,
    pods: Vec<Pod>,
    budgets: Vec<Budget>,
    rounds: Rounds,
    pacing: Pacing,
    now: Duration,
    view: View,
    log: String,
}

impl Cluster {
    fn with(pods: Vec<Pod>, budgets: Vec<Budget>) -> Self {
        let departure =
            Departure { group: "old".into(), successor: Some("new".into()), batch: 1, instances: None };
        let (nodes, now) =
            (vec![node("a", "old"), node("b", "old"), node("n", "new")], Duration::from_secs(1000));
        let (pacing, view, log) = Default::default();
        Self { nodes, pods, budgets, rounds: Rounds::new(departure, STALL, now), pacing, now, view, log }
    }

    /// Cordoned, and with the first node's turn about to come.
    fn cordoned(pods: Vec<Pod>, budgets: Vec<Budget>) -> Self {
        let mut cluster = Self::with(pods, budgets);
        assert_eq!(cluster.round(0), [""; 0], "no pod moves before the pause is over");
        cluster
    }

    fn patch(&mut self, step: Option<Step>) {
        self.log += &told(step.as_slice());
        let Some(Step::PatchNodes(patches)) = step else { return };
        for patch in patches {
            let node = self.nodes.iter_mut().find(|node| node.name == patch.node).unwrap();
            node.is_cordoned = patch.is_cordoned.unwrap_or(node.is_cordoned);
            apply(&patch.labels, &mut node.labels);
            apply(&patch.annotations, &mut node.annotations);
        }
    }

    /// One round, this many seconds later. Gives the pods that it asked to evict. Those that no shut
    /// budget covers are gone at once.
    fn round(&mut self, seconds: u64) -> Vec<String> {
        self.now += Duration::from_secs(seconds);
        let turn = self.rounds.turn(&self.nodes, self.now);
        self.patch(turn.marks);
        let listed = self
            .pods
            .iter()
            .filter(|pod| pod.node.as_ref().is_some_and(|it| turn.nodes_to_list.contains(it)));
        let budgets = self.budgets.iter().cloned().collect();
        self.view = View { pods: listed.cloned().collect(), budgets, neighbours: vec![] };
        if !self.rounds.namespaces(&self.view, self.now).is_empty() {
            self.view.neighbours = self.pods.clone();
        }
        let step = self.rounds.evictions(&turn.nodes_to_list, &self.view, &mut self.pacing, self.now);
        self.log += &told(step.as_slice());
        let Some(Step::Evict(asked)) = step else { return vec![] };
        let is_shut = |name: &str| {
            let mut covering = self.budgets.iter().filter(|budget| name.starts_with(&budget.name));
            covering.any(|budget| budget.status.unwrap().disruptions_allowed == 0)
        };
        let answer = |name: &str| if is_shut(name) { Eviction::BlockedByBudget } else { Eviction::Begun };
        self.rounds.hear(
            asked.iter().map(|pod| (pod.clone(), answer(&pod.name))).collect(),
            &mut self.pacing,
            self.now,
        );
        self.pods.retain(|pod| is_shut(&pod.name) || asked.iter().all(|asked| asked.uid != pod.uid));
        asked.into_iter().map(|pod| pod.name).collect()
    }

    /// Whether a few more rounds, with nothing else happening, finish the drain.
    fn finishes(&mut self) -> bool {
        (0..6).for_each(|_| drop(self.round(1)));
        self.rounds.is_done()
    }
}

#[test]
fn a_drain_and_taking_its_marks_off() {
    let pods = vec![pod("web-1", "a"), pod("web-2", "a"), pod("web-3", "b")];
    let mut cluster = Cluster::with(pods, vec![budget("web", [3, 2, 1])]);
    // Somebody else's cordon stays.
    cluster.nodes[1].is_cordoned = true;
    let before = format!("{:?}", cluster.nodes);
    for seconds in [0, 2, 1, 1, 1, 1, 1] {
        cluster.round(seconds);
        cluster.log += &format!("{}\n", cluster.rounds.status(&cluster.view, cluster.now));
    }
    assert!(cluster.rounds.is_done());
    cluster.patch(marks::lift("old", &cluster.nodes, |_| false));
    assert_eq!(format!("{:?}", cluster.nodes), before);
    assert_snapshot!(cluster.log);
}

#[test]
fn a_workload_with_no_budget_moves_one_pod_at_a_time() {
    let mut cluster = Cluster::cordoned(vec![pod("web-1", "a"), pod("web-2", "a"), pod("db-1", "a")], vec![]);
    assert_eq!(cluster.round(2), ["web-1", "db-1"]);
    cluster.pods.push(Pod { is_ready: false, ..pod("web-3", "n") });
    assert_eq!(cluster.round(60), [""; 0]);
    cluster.pods.last_mut().unwrap().is_ready = true;
    assert_eq!(cluster.round(1), ["web-2"]);
}

#[test]
fn two_groups_that_drain_together_share_that_pace() {
    let pods = vec![pod("web-1", "a"), pod("web-2", "b")];
    let mut first = Cluster::cordoned(pods.clone(), vec![]);
    assert_eq!(first.round(2), ["web-1"]);
    // Its list is from before that eviction.
    let mut second = Cluster::with(pods, vec![]);
    second.nodes[0] = node("a", "other");
    second.pacing = first.pacing;
    assert_eq!([second.round(0), second.round(2)].concat(), [""; 0]);
}

#[test]
fn a_workload_that_was_scaled_down_meanwhile_is_not_waited_for() {
    let mut cluster = Cluster::cordoned(vec![pod("web-1", "a"), pod("web-2", "a")], vec![]);
    assert_eq!(
        [cluster.round(2), cluster.round(1), cluster.round(5)],
        [vec!["web-1"], vec![], vec!["web-2"]]
    );
}

#[test]
fn daemons_mirrors_and_finished_pods_stay_and_critical_ones_go_last() {
    let pods = vec![
        Pod { controller: Some(("DaemonSet".into(), "cni".into())), ..pod("cni-1", "a") },
        Pod { is_mirror: true, ..pod("static-1", "a") },
        Pod { is_finished: true, ..pod("job-1", "a") },
        Pod { is_critical: true, ..pod("dns-1", "a") },
        Pod { controller: None, ..pod("bare-1", "a") },
    ];
    let mut cluster = Cluster::cordoned(pods, vec![]);
    assert_eq!([cluster.round(2), cluster.round(1)], [["bare-1"], ["dns-1"]]);
    assert!(cluster.finishes());
    assert_eq!(cluster.pods.len(), 3);
}

#[test]
fn a_pod_that_tolerates_the_cordon_or_names_its_node_is_evicted_once() {
    for tolerations in [vec![Toleration::default()], vec![]] {
        let sticky = |name| Pod { tolerations: tolerations.clone(), ..pod(name, "a") };
        let mut cluster = Cluster::cordoned(vec![sticky("agent-1")], vec![]);
        assert_eq!(cluster.round(2), ["agent-1"]);
        cluster.pods.push(sticky("agent-2"));
        assert!(cluster.finishes() && cluster.pods.len() == 1);
    }
}

#[test]
fn an_instance_of_the_group_is_its_node_with_or_without_the_label() {
    let mut group = deployed(&json!({}));
    group.observed.auto_scaling_group.as_mut().unwrap().instances = instances("a");
    let mut nodes = ["0", "1"].map(|name| Node { labels: TextMap::new(), ..node(name, "") });
    drain::recognise(&mut nodes, &group);
    assert_eq!(nodes.map(|node| node.is_in(&group.id.name)), [true, false]);
}

#[test]
fn a_terminating_pod_has_its_whole_grace_period_and_on_a_dead_node_a_minute_more() {
    for is_ready in [true, false] {
        let mut cluster =
            Cluster::cordoned(vec![Pod { deletion_time: Some(4000), ..pod("slow-1", "a") }], vec![]);
        cluster.nodes[0].is_ready = is_ready;
        cluster.round(2990);
        assert!(!cluster.finishes() && !cluster.rounds.is_stalled(cluster.now));
        cluster.round(65);
        assert_eq!(cluster.finishes(), !is_ready);
    }
}

#[test]
fn volumes_get_two_minutes_to_unmount() {
    let mut cluster = Cluster::cordoned(vec![], vec![]);
    cluster.nodes[0].has_volumes_in_use = true;
    assert!(!cluster.finishes());
    assert!(cluster.rounds.status(&cluster.view, cluster.now).ends_with("the volumes of a to unmount"));
    cluster.round(120);
    assert!(cluster.rounds.is_done());
}

#[test]
fn a_node_that_joins_or_is_uncordoned_is_drained_too() {
    let mut cluster = Cluster::cordoned(vec![], vec![]);
    assert!(cluster.finishes());
    cluster.nodes[0].is_cordoned = false;
    cluster.nodes.push(node("c", "old"));
    cluster.pods = vec![pod("web-1", "a"), pod("db-1", "c")];
    cluster.round(1);
    assert!(!cluster.rounds.is_done() && cluster.nodes[0].is_cordoned && cluster.nodes[3].is_cordoned);
    cluster.round(2);
    assert!(cluster.finishes() && cluster.pods.is_empty());
}

#[test]
fn a_shut_budget_is_tried_now_and_then_and_holds_up_other_nodes_only_for_a_while() {
    let mut cluster =
        Cluster::cordoned(vec![pod("web-1", "a"), pod("db-1", "b")], vec![budget("web", [1, 1, 0])]);
    assert_eq!(
        [cluster.round(2), cluster.round(1), cluster.round(4)],
        [vec!["web-1"], vec![], vec!["web-1"]]
    );
    assert_eq!(cluster.round(300), ["web-1", "db-1"]);
    cluster.budgets = vec![budget("web", [2, 1, 1])];
    assert_eq!(cluster.round(1), ["web-1"]);
}

#[test]
fn a_stall_names_the_pods_the_budgets_and_the_fixes() {
    let why_unscheduled = Some("0/3 nodes are available: 1 Insufficient cpu.".to_owned());
    let pending =
        |name| Pod { node: None, is_ready: false, why_unscheduled: why_unscheduled.clone(), ..pod(name, "") };
    let mut pods = Vec::from_iter((1..=7).map(|n| pod(&format!("web-{n}"), "a")));
    pods.extend(["api-1", "twice-1", "cache-1", "cache-2"].map(|name| pod(name, "a")));
    pods.extend([pending("api-2"), pending("cache-3"), Pod { is_ready: false, ..pod("broken-1", "a") }]);
    pods.push(Pod { deletion_time: Some(0), ..pod("stuck-1", "a") });
    let budgets = vec![
        budget("web", [7, 7, 0]),
        budget("api", [2, 1, 0]),
        budget("broken", [2, 1, 0]),
        budget("twice", [1, 1, 0]),
        Budget { name: "also".into(), ..budget("twice", [2, 1, 1]) },
    ];
    let mut cluster = Cluster::cordoned(pods, budgets);
    for (seconds, is_stalled) in [(2, false), (1, false), (599, false), (2, true)] {
        cluster.round(seconds);
        assert_eq!(cluster.rounds.is_stalled(cluster.now), is_stalled);
    }
    assert_snapshot!(cluster.rounds.stall_report(&cluster.view, cluster.now));
}

#[test]
fn there_is_nowhere_to_go_only_if_every_other_node_is_being_drained_or_is_fargates() {
    let drained = Cluster::cordoned(vec![], vec![]).nodes;
    let departure = Departure { group: "last".into(), ..Departure::default() };
    let leaves_none = |other: Node| departure.leaves_no_node(&[node("z", "last"), drained[0].clone(), other]);
    let fargate = [("eks.amazonaws.com/compute-type".into(), "fargate".into())].into();
    assert!(leaves_none(drained[1].clone()) && leaves_none(Node { labels: fargate, ..Node::default() }));
    assert!(!leaves_none(Node { is_ready: false, ..node("x", "other") }));
    assert!(!leaves_none(Node { is_cordoned: true, ..node("x", "other") }));
}

#[test]
fn only_a_groups_own_ready_nodes_count_as_come() {
    let nodes = [node("a", "new"), Node { is_ready: false, ..node("b", "new") }, node("c", "old")];
    assert_eq!([0, 1, 3].map(|wanted| drain::nodes_to_come("new", wanted, &nodes)), [0, 0, 2]);
}

#[test]
fn the_hold_is_put_back_from_wherever_a_kill_left_it() {
    let tags = [("k8s.io/cluster-autoscaler/enabled", "true"), ("k8s.io/cluster-autoscaler/demo", "owned")];
    let take = |live: &mut AutoScalingGroup, steps: &[Step]| {
        for step in steps {
            match step {
                Step::TagAutoScaling(change) => apply(change, &mut live.tags),
                Step::SetProcesses { suspend, resume } => {
                    live.suspended.retain(|process| !resume.contains(process));
                    live.suspended.extend(suspend.clone());
                }
                other => panic!("{other:?}"),
            }
        }
    };
    for suspended in [BTreeSet::new(), ["AZRebalance".into()].into()] {
        let tags = tags.map(|(key, value)| (key.into(), value.into())).into();
        let before = AutoScalingGroup { tags, suspended, ..AutoScalingGroup::default() };
        let steps = hold::take(&before, "demo");
        for (taken, is_retried) in (0..=steps.len()).flat_map(|taken| [(taken, false), (taken, true)]) {
            let mut live = before.clone();
            take(&mut live, &steps[..taken]);
            if is_retried {
                let again = hold::take(&live, "demo");
                take(&mut live, &again);
                assert_eq!(
                    (Vec::from_iter(live.tags.keys()), live.suspended.len()),
                    (vec![&"eksnodes:held".into()], 1)
                );
            }
            let release = hold::release(&live, "demo");
            take(&mut live, &release);
            assert_eq!((&live.tags, &live.suspended), (&before.tags, &before.suspended));
        }
    }
}

fn instances(zones: &str) -> Vec<Instance> {
    zones.chars().enumerate().map(|(n, zone)| Instance { id: format!("i-{n}"), zone: zone.into() }).collect()
}

#[test]
fn a_shrink_takes_marked_nodes_then_dead_ones_then_from_the_fullest_zone_and_blocked_ones_last() {
    let all = instances("abbbac");
    let mut nodes = Vec::from_iter((0..6).map(|n| node(&n.to_string(), "old")));
    nodes[5].is_cordoned = true;
    nodes[5].annotations.insert("eksnodes/draining".into(), "cordon".into());
    nodes[4].is_ready = false;
    let pods = [pod("web-1", "1"), pod("db-1", "2")];
    let budgets = [budget("web", [1, 1, 0])].into_iter().collect();
    let chosen = |desired| shrink::choose(&all, Size { min: 0, max: 6, desired }, &nodes, &pods, &budgets);
    let order = (0..6).rev().flat_map(|desired| &chosen(desired) - &chosen(desired + 1));
    assert_eq!(Vec::from_iter(order), ["i-5", "i-4", "i-3", "i-2", "i-0", "i-1"]);
}

#[test]
fn a_shrink_ends_its_own_instances_before_eks_hears_the_size() {
    let mut observed =
        deployed(&json!({"scalingConfig": {"minSize": 4, "maxSize": 6, "desiredSize": 4}})).observed;
    observed.auto_scaling_group.as_mut().unwrap().instances = instances("aabb");
    assert_eq!(shrink::target(ScalingConfig { max_size: Some(4), ..<_>::default() }, &observed), None);
    let target = shrink::target(ScalingConfig { max_size: Some(2), ..<_>::default() }, &observed).unwrap();
    let steps = shrink::end(&observed, target, &["i-1".into(), "i-3".into()].into());
    assert_snapshot!(told(&[steps, vec![shrink::tell_eks(target)]].concat()));
}

#[test]
fn the_variable_takes_any_spelling_of_a_mode_and_outranks_the_inputs() {
    let inputs = Drain { mode: Some(DrainMode::Required), stall_timeout_seconds: Some(5) };
    let mode = |value| Drain::from_variable(value).map(|variable| variable.or(inputs).mode());
    assert_eq!(
        [mode("off"), mode("best-effort"), mode("")],
        [DrainMode::Off, DrainMode::BestEffort, DrainMode::Required].map(Ok)
    );
    assert!(mode("false").unwrap_err().contains("BestEffort, Required or Off"));
}
