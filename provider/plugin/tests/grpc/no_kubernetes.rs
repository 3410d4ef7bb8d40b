//! Deployments that cannot reach Kubernetes. Each waits half a minute for it, and mostly sleeps.

use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, assert_mentions, with};
use crate::released::left_by;

fn draining(mut stack: Stack) -> Stack {
    stack.variables = vec![("EKSNODES_DRAIN", String::new())];
    stack.restart_plugin();
    stack
}

fn smaller(inputs: &Json) -> Json {
    with(inputs, json!({"scalingConfig": {"desiredSize": 1}}))
}

#[test]
fn a_stored_group_shows_no_diff_for_the_new_default_and_is_not_replaced_without_a_drain() {
    let (stack, program) = left_by("0.1.0+eb0460a", "plain");
    let mut stack = draining(stack);
    assert_eq!((stack.deploy(&program).op, stack.aws.journal().len()), (Op::Same, 0));

    let error = stack.up(&with(&program, json!({"diskSize": 60}))).error.unwrap();
    assert_mentions(
        &error,
        &["cannot be drained", "kubernetes.proxyUrl", "access entry", "EKSNODES_DRAIN=Off"],
    );
    assert_eq!((error.lines().count(), stack.written()), (3, vec![]), "{error}");
}

#[test]
fn a_shrink_writes_nothing_even_if_it_would_roll_first() {
    let inputs = json!({"enableIMDSv2": true, "instanceType": "m5.large"});
    let mut stack = draining(Stack::deployed(&inputs));

    stack
        .up(&smaller(&with(&inputs, json!({"instanceType": "m5.2xlarge"}))))
        .failed_with(&["cannot be drained"]);
    assert_eq!(stack.written(), [""; 0]);
    stack.assert_settled(&inputs);
}

#[test]
fn best_effort_warns_once_and_leaves_a_shrink_to_eks() {
    let inputs = json!({"drain": {"mode": "BestEffort"}});
    let mut stack = draining(Stack::deployed(&inputs));

    let warnings = stack.up(&smaller(&inputs)).succeeded().warnings;
    assert_eq!(warnings.matches("cannot be drained").count(), 1, "{warnings}");
    assert_eq!((stack.written(), stack.group().nodes.len()), (vec!["UpdateNodegroupConfig".into()], 1));
}

#[test]
fn a_preview_tells_the_damage_all_the_same() {
    let mut stack = draining(Stack::deployed(&json!({})));
    for (edit, told, is_refused) in [
        (
            json!({"taints": [{"key": "k", "effect": "NO_EXECUTE"}]}),
            "the new taint k:NoExecute evicts",
            false,
        ),
        (json!({"capacityType": "SPOT"}), "replaces the group (2 nodes) because capacityType", true),
        (smaller(&json!({})), "shrinks the group from 2 nodes to 1", true),
    ] {
        let preview = stack.preview(&edit);
        assert_mentions(&preview.warnings, &[told]);
        assert_eq!(preview.error.is_some(), is_refused, "{preview:?}");
    }
}

#[test]
fn even_an_empty_group_stays_if_it_keeps_its_role_in_the_config_map() {
    let mut stack = draining(Stack::deployed(&json!({"scalingConfig": {"minSize": 0, "desiredSize": 0}})));
    stack.aws.set_authentication_mode(eksnodes_sim::seed::CLUSTER, "CONFIG_MAP").unwrap();
    stack.destroy().failed_with(&["aws-auth", "did not answer", "EKSNODES_DRAIN=Off"]);
}
