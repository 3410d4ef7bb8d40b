//! The check after a roll, across runs.

use eksnodes_sim::{Effect, Fault, seed};
use serde_json::{Value as Json, json};

use crate::harness::kubernetes::Kubernetes;
use crate::harness::mishaps::kill_at;
use crate::harness::{Op, Stack, assert_mentions, with};

pub const OLD: &str = "1.33.3-20260120";
pub const NEW: &str = "1.33.9-20260520";
pub const SHOP: &str = "workers-";
const NOT_BACK: &str = "shop/workers- has 0 of 1 pods Ready";

pub fn at(release: &str) -> Json {
    json!({"releaseVersion": release, "drain": {"stallTimeoutSeconds": 2, "soakSeconds": 0}})
}

/// With a workload that fails on any node but those that the stack has now.
pub fn before_a_bad_image(mut stack: Stack) -> (Stack, Kubernetes) {
    let kubernetes = Kubernetes::serve(&stack.aws);
    stack.variables = vec![("EKSNODES_DRAIN", String::new())];
    stack.restart_plugin();
    kubernetes.cluster().spoil_new_nodes(SHOP, false);
    assert!(kubernetes.cluster().pods[SHOP].is_well());
    (stack, kubernetes)
}

#[track_caller]
fn assert_checked(stack: &mut Stack, inputs: &Json) {
    assert!(!stack.group().tags.contains_key("eksnodes:unchecked"));
    stack.assert_settled(inputs);
}

#[test]
fn only_mending_the_workload_turns_a_failed_check_into_a_pass() {
    let (mut stack, kubernetes) = before_a_bad_image(Stack::deployed(&at(OLD)));
    let way_back = format!("set releaseVersion to \"{OLD}\"");
    stack.up(&at(NEW)).failed_with(&[NOT_BACK, &way_back]);
    stack.refresh().succeeded();
    let labelled = with(&at(NEW), json!({"labels": {"a": "b"}}));
    stack.up(&labelled).failed_with(&[NOT_BACK, &way_back]);

    // Nor do other nodes on which it fails too.
    let on_spot = with(&labelled, json!({"capacityType": "SPOT"}));
    stack.up(&on_spot).failed_with(&[NOT_BACK]);

    kubernetes.cluster().heal();
    stack.up(&on_spot).succeeded();
    assert_checked(&mut stack, &on_spot);
}

#[test]
fn so_does_rolling_back_or_the_variable() {
    let (mut stack, kubernetes) = before_a_bad_image(Stack::deployed(&at(OLD)));
    stack.up(&at(NEW)).failed_with(&[NOT_BACK]);
    kubernetes.cluster().heal();
    stack.up(&at(OLD)).succeeded();
    assert_eq!(stack.node().release, OLD);
    assert_checked(&mut stack, &at(OLD));

    kubernetes.cluster().spoil_new_nodes(SHOP, false);
    stack.up(&at(NEW)).failed_with(&["EKSNODES_DRAIN=Off"]);
    stack.variables = vec![("EKSNODES_DRAIN", "Off".into())];
    stack.restart_plugin();
    stack.up(&at(NEW)).succeeded();
    assert_checked(&mut stack, &at(NEW));
}

#[test]
fn a_run_that_is_killed_in_the_roll_leaves_the_check_to_the_next() {
    for refreshes in [false, true] {
        let (mut stack, kubernetes) = before_a_bad_image(Stack::deployed(&at(OLD)));
        kubernetes.cluster().pods.insert("broken".into(), Default::default());
        let sickness = crate::harness::kubernetes::Sickness { good: Default::default(), flaps: false };
        kubernetes.cluster().pods.get_mut("broken").unwrap().sickness = Some(sickness);

        kill_at(&mut stack, Fault::on("UpdateNodegroupVersion", Effect::StallReply), |it| it.up(&at(NEW)));
        stack.aws.settle();
        refreshes.then(|| stack.refresh().succeeded());
        let error = stack.up(&at(NEW)).failed_with(&[NOT_BACK]).error.unwrap();
        assert!(!error.contains("broken"), "{error}");

        kubernetes.cluster().pods.get_mut(SHOP).unwrap().sickness = None;
        assert_eq!(stack.up(&at(NEW)).succeeded().op, Op::Update);
        assert_eq!(stack.group().rolls, 1);
        assert_checked(&mut stack, &at(NEW));
    }
}

#[test]
fn the_way_back_from_a_newer_kubernetes_is_a_new_group() {
    let version = |minor| with(&at(""), json!({"version": minor}));
    let (mut stack, kubernetes) = before_a_bad_image(Stack::deployed(&version("1.33")));
    stack.aws.upgrade_cluster(seed::CLUSTER, "1.34").unwrap();
    stack.up(&version("1.34")).failed_with(&["set version to \"1.33\" and rollStrategy to BlueGreen"]);

    kubernetes.cluster().heal();
    stack.up(&with(&version("1.33"), json!({"rollStrategy": "BlueGreen"}))).succeeded();
    assert_eq!((stack.node().version, stack.aws.node_groups().len()), ("1.33".into(), 1));
}

#[test]
fn a_job_that_asks_to_finish_keeps_the_roll_from_beginning() {
    let (mut stack, kubernetes) = before_a_bad_image(Stack::deployed(&at(OLD)));
    kubernetes.cluster().heal();
    kubernetes.cluster().pods.get_mut(SHOP).unwrap().job = Some(stack.node());
    let mut inputs = at(NEW);
    inputs["drain"]["jobTimeoutSeconds"] = 0.into();
    assert_mentions(
        &stack.preview(&inputs).succeeded().warnings,
        &["ci/job asks to finish, and is waited for"],
    );
    stack.up(&inputs).failed_with(&["has not begun", "ci/job", "BlueGreen"]);
    assert_eq!(stack.group().rolls, 0);

    kubernetes.cluster().heal();
    stack.up(&inputs).succeeded();
    assert_eq!(stack.node().release, NEW);
}

#[test]
fn nor_does_a_replacement_get_round_the_check_that_a_killed_run_has_left() {
    let (mut stack, _kubernetes) = before_a_bad_image(Stack::deployed(&at(OLD)));
    kill_at(&mut stack, Fault::on("UpdateNodegroupVersion", Effect::StallReply), |it| it.up(&at(NEW)));
    stack.aws.settle();
    stack.up(&with(&at(NEW), json!({"rollStrategy": "BlueGreen"}))).failed_with(&[NOT_BACK]);
}
