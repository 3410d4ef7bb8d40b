//! Deleting a role's last group, in a cluster whose self-managed nodes may join with that role.

use eksnodes_sim::seed;
use serde_json::{Value as Json, json};

use crate::bed::{Bed, set_mode_variable, sized, stack_on};
use crate::grpc::{Stack, assert_mentions, with};

const RISK: &str = "self-managed nodes (1 of them, such as homemade) join with that role";

/// With one group, and a node outside it that has these `labels`.
fn cluster(mode: &'static str, labels: &Json) -> (Bed, Stack) {
    let (bed, stack) = Bed::running(&sized(1), &[]);
    stack.aws.set_authentication_mode(seed::CLUSTER, mode).unwrap();
    let node = json!({
        "apiVersion": "v1", "kind": "Node", "metadata": {"name": "homemade", "labels": labels},
        "spec": {"providerID": "aws:///us-west-2a/i-0123456789abcdef0"},
    });
    bed.apply(&node).unwrap();
    let status = json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    bed.patch("/api/v1/nodes/homemade/status", &status).unwrap();
    (bed, stack)
}

#[test]
fn the_last_group_stays_until_the_user_knows_better() {
    let (_bed, mut stack) = cluster("CONFIG_MAP", &json!({}));
    let moved = with(&sized(1), json!({"nodeRoleArn": "arn:aws:iam::123456789012:role/other"}));
    stack.preview(&moved).failed_with(&[RISK]);
    stack.up(&moved).failed_with(&[RISK, "even an empty one"]);
    assert_eq!(stack.written(), [""; 0]);

    let mut spare = stack_on(&stack.aws, "spare");
    spare.up(&sized(0)).succeeded();
    stack.up(&moved).succeeded();

    spare.aws.clear_journal();
    spare.destroy().failed_with(&[RISK, "EKSNODES_DRAIN=BestEffort"]);
    assert_eq!(spare.written(), [""; 0]);
    set_mode_variable(&mut spare, "BestEffort");
    assert_mentions(&spare.destroy().succeeded().warnings, &[RISK]);
}

#[test]
fn with_access_entries_it_is_only_a_warning_and_auto_modes_nodes_are_not_at_risk() {
    for (labels, is_at_risk) in
        [(json!({}), true), (json!({"eks.amazonaws.com/compute-type": "auto"}), false)]
    {
        let (_bed, mut stack) = cluster("API_AND_CONFIG_MAP", &labels);
        assert_eq!(stack.destroy().succeeded().warnings.contains(RISK), is_at_risk);
    }
}
