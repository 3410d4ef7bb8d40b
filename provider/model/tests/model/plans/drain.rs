//! The parts of a drain that need no cluster. Whole drains are tested in the crate `eksnodes-drain`.

use std::collections::BTreeSet;

use eksnodes_model::change::damage::Damage;
use eksnodes_model::cloud::kubernetes::{Budget, BudgetStatus, GROUP_LABEL, Node, Pod, Selector};
use eksnodes_model::cloud::{AutoScalingGroup, Instance, Size};
use eksnodes_model::inputs::{Drain, DrainMode, Taint, TaintEffect};
use eksnodes_model::plan::drain::arrival::Arrival;
use eksnodes_model::plan::drain::hold::{self, Write};
use eksnodes_model::plan::drain::policy::{self, Trouble};
use eksnodes_model::plan::drain::shrink::Shrink;
use eksnodes_model::plan::drain::{DrainStep, Headcounts, Members, marks};
use eksnodes_model::plan::{Desired, removal};
use eksnodes_model::resolve::Prior;
use insta::assert_snapshot;
use serde_json::{Value as Json, json};

use super::world::{self, compare, converge, deployed, desired, owner, told};

pub fn node(name: &str, group: &str) -> Node {
    let labels = [(GROUP_LABEL.into(), group.into())].into();
    Node {
        name: name.into(),
        instance_id: Some(format!("i-{name}")),
        labels,
        is_ready: true,
        ..Node::default()
    }
}

fn sized(nodes: i32, mut inputs: Json) -> Json {
    inputs["scalingConfig"] = json!({"minSize": nodes, "maxSize": 6, "desiredSize": nodes});
    inputs["enableIMDSv2"] = true.into();
    inputs
}

#[test]
fn each_mode_has_a_verdict_on_each_trouble() {
    use Trouble::{
        CutOff, Jobs, NoAccess, NotBack, NotBackAfterRoll, Stalled, Stranded, Unchecked, UnusableNodes,
    };
    let row = |trouble| {
        let verdicts = DrainMode::ALL.iter().map(|mode| format!(" {mode}: {:?}", policy::on(*mode, trouble)));
        format!("{trouble:?} -{}\n", String::from_iter(verdicts))
    };
    assert_snapshot!(
        [NoAccess, Unchecked, Stranded, UnusableNodes, Stalled, NotBack, Jobs, NotBackAfterRoll, CutOff]
            .map(row)
            .concat()
    );
}

#[test]
fn a_replacement_waits_for_nodes_drains_and_checks_workloads() {
    let old = deployed(&sized(4, json!({"updateConfig": {"maxUnavailable": 2}})));
    let inputs = sized(4, json!({"capacityType": "SPOT", "__generatedName": "workers-2"}));
    let mut new = desired(&inputs, Prior::Replacing(&old.state.retained), world::owner_tags("second"));
    new.arrival =
        Some(DrainStep::AwaitNodes { successor: "workers-2".into(), predecessor: Some(old.id.name.clone()) });
    let creation = eksnodes_model::plan::converge(&new, &Default::default());
    let [successor, empty] = [world::made(&new), deployed(&sized(0, json!({})))];
    let [replacement, removal, of_no_node] =
        [(&old, Some(&successor)), (&old, None), (&empty, Some(&successor))]
            .map(|(old, new)| told(&removal::group(old, new).steps));
    assert_snapshot!(format!(
        "create:\n{}delete:\n{replacement}with no successor:\n{removal}with no node:\n{of_no_node}",
        told(&creation)
    ));
}

#[test]
fn a_shrink_goes_before_a_roll_unless_that_changes_what_a_node_holds() {
    let old = sized(4, json!({"instanceType": "m5.large"}));
    let plan = |(name, new): (&str, Json)| {
        let live = deployed(&old);
        let comparison = compare(&live, &old, &new);
        let message = Damage::of(&comparison, &live, None).unwrap().message(&Default::default()).unwrap();
        let desired =
            Desired::of_update(&comparison, &comparison.resolver(), &live.state, owner("provider-1"));
        format!("{name}: {message}\n{}", told(&converge(desired.unwrap(), live.clone())))
    };
    let edits = [
        ("alone", sized(2, json!({"instanceType": "m5.large"}))),
        ("with a disk", sized(2, json!({"instanceType": "m5.large", "diskSize": 80}))),
        ("with a type", sized(2, json!({"instanceType": "t3.medium"}))),
        ("to nothing", sized(0, json!({"instanceType": "t3.medium"}))),
    ];
    assert_snapshot!(edits.map(plan).concat());
}

#[test]
fn a_groups_own_nodes_are_usable_once_they_are_ready_and_have_lost_their_startup_taints() {
    let tainted = |name, key: &str| Node {
        taints: vec![Taint { key: key.into(), value: None, effect: TaintEffect::NoSchedule }],
        ..node(name, "new")
    };
    let nodes = [
        tainted("a", "node.cilium.io/agent-not-ready"),
        tainted("b", "node.kubernetes.io/os"),
        Node { is_ready: false, ..node("c", "new") },
        node("d", "old"),
        Node { labels: Default::default(), ..node("e", "") },
    ];
    let members = Members { group: "new".into(), instances: ["i-e".into()].into() };
    assert_eq!([0, 2, 4].map(|wanted| Arrival::of(&members, wanted, &nodes).missing), [0, 0, 2]);
    assert!(
        Arrival::of(&members, 4, &nodes)
            .status()
            .ends_with("a still has the startup taint node.cilium.io/agent-not-ready")
    );
}

#[test]
fn lifting_takes_off_only_what_the_annotations_say_is_ours() {
    let mut marked = Node { is_cordoned: true, ..node("a", "old") };
    let annotations = [
        ("eksnodes/draining", ""),
        ("eksnodes/removing-at", "1"),
        ("eksnodes/headcounts", "Deployment/shop/web=3 illegible StatefulSet/shop/db=2"),
        ("cluster-autoscaler.kubernetes.io/scale-down-disabled", "true"),
    ];
    marked.annotations = annotations.map(|(key, value)| (key.into(), value.into())).into();
    marks::lift(&marked.clone(), Headcounts::Keep).unwrap().apply_to(&mut marked);
    assert!(marked.is_cordoned && marks::lift(&marked, Headcounts::Keep).is_none());
    assert_eq!(Vec::from_iter(marks::headcounts(&marked).into_values()), [2, 3]);
    marks::lift(&marked.clone(), Headcounts::Drop).unwrap().apply_to(&mut marked);
    assert_eq!(Vec::from_iter(marked.annotations.values()), ["true"]);
}

#[test]
fn the_hold_is_put_back_from_wherever_a_kill_left_it() {
    let tags = [("k8s.io/cluster-autoscaler/enabled", "true"), ("k8s.io/cluster-autoscaler/demo", "owned")];
    let write = |live: &mut AutoScalingGroup, writes: &[Write]| {
        for write in writes {
            match write {
                Write::Tag(change) | Write::Propagate(change) => {
                    change.apply_to(&mut live.tags);
                    live.propagated
                        .retain(|key| live.tags.contains_key(key) && !change.set.contains_key(key));
                    live.propagated
                        .extend(change.set.keys().filter(|_| matches!(write, Write::Propagate(_))).cloned());
                }
                Write::Suspend(process) => drop(live.suspended.insert(process.to_string())),
                Write::Resume(process) => drop(live.suspended.remove(*process)),
            }
        }
    };
    for (suspended, propagated) in [(BTreeSet::new(), &tags[..]), (["AZRebalance".into()].into(), &tags[1..])]
    {
        let propagated = propagated.iter().map(|(key, _)| key.to_string()).collect();
        let tags = tags.map(|(key, value)| (key.into(), value.into())).into();
        let before = AutoScalingGroup { tags, suspended, propagated, ..AutoScalingGroup::default() };
        let writes = hold::take(&before, "demo");
        for (taken, is_retried) in (0..=writes.len()).flat_map(|taken| [(taken, false), (taken, true)]) {
            let mut live = before.clone();
            write(&mut live, &writes[..taken]);
            if is_retried {
                let again = hold::take(&live, "demo");
                write(&mut live, &again);
                assert_eq!(
                    (Vec::from_iter(live.tags.keys()), live.suspended.len()),
                    (vec![&"eksnodes:held".into()], 1)
                );
            }
            let restoration = hold::restore(&live, "demo");
            write(&mut live, &restoration);
            assert_eq!(
                (hold::is_noted(&live), hold::restore(&live, "demo")),
                (taken > 0 || is_retried, vec![])
            );
            write(&mut live, &[hold::forget()]);
            assert_eq!(format!("{live:?}"), format!("{before:?}"));
        }
    }
}

#[test]
fn a_shrink_takes_from_a_fullest_zone_a_marked_node_then_a_dead_one_and_a_blocked_one_last() {
    let instance =
        |(n, zone): (usize, char)| Instance { id: format!("i-{n}"), zone: zone.into(), is_protected: false };
    let all = Vec::from_iter("abbbac".chars().enumerate().map(instance));
    let mut nodes = Vec::from_iter((0..6).map(|n| node(&n.to_string(), "old")));
    nodes[5].is_cordoned = true;
    nodes[5].annotations.insert("eksnodes/draining".into(), "cordon".into());
    nodes[4].is_ready = false;
    let pod = |namespace: &str, node: &str| Pod {
        namespace: namespace.into(),
        node: Some(node.into()),
        controller: Some(Default::default()),
        ..Pod::default()
    };
    let pods = [pod("shut", "1"), pod("open", "2")];
    let (selector, status) = (Some(Selector::default()), Some(BudgetStatus::default()));
    let budgets =
        [Budget { namespace: "shut".into(), selector, status, ..Budget::default() }].into_iter().collect();
    let chosen = |desired| {
        let target = Size { min: 0, max: 6, desired };
        Shrink { size: target, target, batch: 1 }.choose(&all, &nodes, &pods, &budgets)
    };
    let order = (0..6).rev().flat_map(|desired| &chosen(desired) - &chosen(desired + 1));
    assert_eq!(Vec::from_iter(order), ["i-3", "i-4", "i-2", "i-5", "i-0", "i-1"]);
}

#[test]
fn the_variable_takes_any_spelling_of_a_mode_and_outranks_the_inputs() {
    let inputs = Drain { mode: Some(DrainMode::Required), ..Drain::default() };
    let mode = |value| Drain::from_variable(value).map(|variable| variable.or(inputs).mode());
    assert_eq!(
        [mode("off"), mode("best-effort"), mode("")],
        [DrainMode::Off, DrainMode::BestEffort, DrainMode::Required].map(Ok)
    );
    assert!(mode("false").unwrap_err().contains("BestEffort, Required or Off"));
}

#[test]
fn drained_instances_end_in_an_order_that_keeps_the_zones_level() {
    let ending = |zones: &str, drained: &[usize]| {
        let instance =
            |(n, zone): (usize, char)| Instance { id: n.to_string(), zone: zone.into(), is_protected: false };
        let (all, target) =
            (Vec::from_iter(zones.chars().enumerate().map(instance)), Size { min: 0, max: 6, desired: 1 });
        let ids = Shrink { size: target, target, batch: 1 }
            .ending(&all, &drained.iter().map(usize::to_string).collect());
        String::from_iter(ids.iter().map(|id| &*all[id.parse::<usize>().unwrap()].zone))
    };
    assert_eq!(ending("aaabb", &[0, 1, 3, 4]), "abab");
    assert_eq!(ending("aaabb", &[3, 4]), "", "zone a has grown since these were chosen");
}
