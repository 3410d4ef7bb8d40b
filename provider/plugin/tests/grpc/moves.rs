//! A resource that moves to another URN or provider keeps its nodes.

use serde_json::json;

use crate::harness::{Op, Stack};

#[test]
fn renames_and_a_new_provider_disturb_no_node() {
    let inputs = json!({"enableIMDSv2": true});
    let mut stack = Stack::deployed(&inputs);
    let nodes = stack.group().nodes;
    let moves: [fn(&mut Stack); 3] = [
        |stack| stack.rename_stack("renamed"),
        |stack| stack.alias("others"),
        |stack| stack.change_provider("provider-2", json!({"maxRetries": "1"})),
    ];
    for go in moves {
        go(&mut stack);
        assert!(matches!(stack.deploy(&inputs).op, Op::Same | Op::Update));
        assert_eq!(stack.group().nodes, nodes);
        stack.assert_settled(&inputs);
    }
}

#[test]
fn a_replaced_group_is_deleted_by_the_provider_that_the_state_has_for_it() {
    let mut stack = Stack::deployed(&json!({}));
    stack.change_provider("provider-2", json!({"accessKey": "second", "secretKey": "second"}));
    assert_eq!(stack.deploy(&json!({"capacityType": "SPOT"})).op, Op::Replace);
    let keys =
        ["CreateNodegroup", "DeleteNodegroup"].map(|action| stack.aws.calls(action).remove(0).access_key);
    assert_eq!(keys, ["second", eksnodes_sim::seed::ACCESS_KEY]);
}
