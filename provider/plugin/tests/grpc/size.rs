//! The number of nodes, and who decides it.

use eksnodes_sim::Operation;
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, assert_mentions, by_hand, with};

fn sized(min: i32, desired: i32, max: i32) -> Json {
    json!({"scalingConfig": {"minSize": min, "desiredSize": desired, "maxSize": max}})
}

fn ignoring(inputs: Json) -> Json {
    with(&inputs, json!({"ignoreScalingChanges": true}))
}

/// EKS does not learn of this until its next update.
fn autoscale(stack: &Stack, nodes: i32) {
    stack.aws.autoscale("demo", &stack.group().name, nodes).unwrap();
}

fn nodes(stack: &Stack) -> usize {
    stack.group().nodes.len()
}

#[test]
fn with_scaling_changes_ignored_no_request_lowers_the_size() {
    let mut stack = Stack::deployed(&ignoring(sized(3, 3, 20)));
    autoscale(&stack, 12);
    stack.assert_settled(&ignoring(sized(3, 6, 20)));
    stack.deploy(&ignoring(sized(3, 6, 30)));
    assert_eq!(
        stack.request("UpdateNodegroupConfig")["scalingConfig"],
        json!({"minSize": 3, "maxSize": 30, "desiredSize": 12})
    );
    assert_eq!(nodes(&stack), 12);
}

#[test]
fn otherwise_the_preview_tells_of_the_live_nodes_that_go_even_without_a_refresh() {
    let mut stack = Stack::deployed(&sized(3, 3, 20));
    autoscale(&stack, 12);
    assert_mentions(&stack.deploy(&sized(3, 6, 20)).warnings, &["shrinks the group from 12 nodes to 6"]);
    assert_eq!(nodes(&stack), 6);
}

#[test]
fn an_unrelated_edit_never_undoes_the_autoscaler() {
    let mut stack = Stack::deployed(&with(&sized(3, 3, 20), json!({"enableIMDSv2": true})));
    autoscale(&stack, 12);
    let preview = stack.deploy(&with(&sized(3, 3, 20), json!({"labels": {"a": "b"}, "enableIMDSv2": false})));
    assert_mentions(&preview.warnings, &["rolls 12 nodes"]);
    assert_eq!(nodes(&stack), 12);
}

#[test]
fn ignore_changes_leaves_the_size_to_the_autoscaler() {
    for refresh in [true, false] {
        let mut stack = Stack::deployed(&sized(1, 1, 3));
        stack.ignore_changes = vec!["scalingConfig.desiredSize".into()];
        autoscale(&stack, 2);
        if refresh {
            stack.refresh().succeeded();
        }
        assert_eq!(stack.deploy(&sized(1, 1, 3)).op, Op::Same);
        stack.deploy(&sized(1, 1, 5));
        assert_eq!(
            stack.request("UpdateNodegroupConfig")["scalingConfig"],
            json!({"minSize": 1, "maxSize": 5, "desiredSize": 2})
        );
        stack.deploy(&sized(4, 4, 5));
        assert_eq!(nodes(&stack), 4);
    }
}

#[test]
fn raising_the_minimum_lifts_the_live_size_and_the_preview_says_so() {
    let mut stack = Stack::deployed(&ignoring(sized(1, 1, 2)));
    assert_mentions(&stack.deploy(&ignoring(sized(2, 2, 3))).notices, &["grows the group from 1 node to 2"]);
    assert_eq!(stack.request("UpdateNodegroupConfig")["scalingConfig"], sized(2, 2, 3)["scalingConfig"]);
}

#[test]
fn a_minimum_above_what_eks_last_heard_of_keeps_the_true_size() {
    let mut stack = Stack::deployed(&json!({"scalingConfig": {"maxSize": 20}}));
    autoscale(&stack, 12);
    assert_eq!(stack.deploy(&json!({"scalingConfig": {"minSize": 5}})).warnings, "");
    assert_eq!(stack.request("UpdateNodegroupConfig")["scalingConfig"], sized(5, 12, 20)["scalingConfig"]);
}

#[test]
fn without_an_autoscaler_the_size_is_the_programs() {
    let mut stack = Stack::deployed(&sized(3, 6, 9));
    assert_eq!(stack.deploy(&sized(6, 12, 18)).warnings, "");
    assert_eq!(stack.written(), ["UpdateNodegroupConfig"]);
    assert_eq!(stack.request("UpdateNodegroupConfig")["scalingConfig"], sized(6, 12, 18)["scalingConfig"]);
    stack.assert_refused(&sized(13, 12, 18), &["scalingConfig.desiredSize: is 12, below minSize 13"]);
}

#[test]
fn a_replacement_starts_at_its_predecessors_live_size() {
    let fixed_name = json!({"nodeGroupName": "fixed", "maxDisruption": "Outage"});
    for (sizes, ignored) in [
        (ignoring(sized(1, 2, 20)), None),
        (json!({"scalingConfig": {"maxSize": 20}}), None),
        (sized(1, 2, 20), Some("scalingConfig.desiredSize".to_owned())),
        (with(&ignoring(sized(1, 2, 20)), fixed_name), None),
    ] {
        let mut stack = Stack::deployed(&with(&sizes, json!({"instanceTypes": ["m5.large"]})));
        stack.ignore_changes.extend(ignored);
        autoscale(&stack, 15);
        let preview = stack.deploy(&with(&sizes, json!({"instanceTypes": ["m6i.large"]})));
        assert_mentions(
            &preview.warnings,
            &["replaces the group (15 nodes)", "without honouring disruption budgets"],
        );
        assert_eq!(stack.request("CreateNodegroup")["scalingConfig"]["desiredSize"], 15, "{sizes}");
    }
}

#[test]
fn a_replacement_that_the_engine_orders_finds_its_predecessor_by_its_tag() {
    let inputs = json!({"scalingConfig": {"maxSize": 20}});
    let mut stack = Stack::deployed(&inputs);
    autoscale(&stack, 15);
    stack.restart_plugin();
    stack.replace(&inputs).succeeded();
    assert_eq!((nodes(&stack), stack.aws.node_groups().len()), (15, 1));
}

#[test]
fn a_retry_sets_the_size_only_if_the_failed_update_had_meant_to() {
    let on = |version: &str, desired: i32| with(&sized(1, desired, 20), json!({"version": version}));
    for (desired_in_failed_edit, expected) in [(3, 12), (6, 3)] {
        let mut stack = Stack::deployed(&on("1.32", 3));
        autoscale(&stack, 12);
        stack.aws.fail_next(Operation::VersionUpdate, "PodEvictionFailure");
        stack.up(&on("1.33", desired_in_failed_edit)).failed_with(&["PodEvictionFailure"]);
        stack.deploy(&on("1.33", 3));
        assert_eq!(nodes(&stack), expected);
    }
}

#[test]
fn with_all_of_scaling_config_ignored_a_replacement_keeps_the_live_bounds_too() {
    let mut stack = Stack::deployed(&sized(1, 1, 3));
    stack.ignore_changes = vec!["scalingConfig".into()];
    by_hand(&stack, "UpdateNodegroupConfig", sized(1, 12, 20));
    stack.deploy(&with(&sized(1, 1, 3), json!({"capacityType": "SPOT"})));
    assert_eq!(stack.request("CreateNodegroup")["scalingConfig"], sized(1, 12, 20)["scalingConfig"]);
}
