//! Part of a reply is asked for again. It is never data, and never "not found".

use std::collections::BTreeSet;

use eksnodes_sim::{Effect, Fault};
use serde_json::{Value as Json, json};

use crate::harness::Stack;

fn inputs() -> Json {
    json!({"enableIMDSv2": true, "diskSize": 30, "tags": {"team": "a"}})
}

#[test]
fn every_service_is_asked_again() {
    for effect in [Effect::CutShort, Effect::CutOff] {
        let mut stack = Stack::new();
        let role = json!({"roleArn": "arn:aws:iam::123456789012:role/deployer"});
        stack.config = json!({"maxRetries": "1", "assumeRole": role.to_string()});
        let actions = [
            "AssumeRole",
            "DescribeCluster",
            "DescribeInstanceTypes",
            "GetParameters",
            "CreateLaunchTemplate",
            "DescribeAutoScalingGroups",
        ];
        for action in actions {
            stack.aws.inject(Fault::on(action, effect.clone()));
        }
        stack.up(&inputs()).succeeded();
        for action in actions {
            let calls = stack.aws.calls(action);
            assert!(calls[1..].iter().any(|again| again.params == calls[0].params), "{effect:?} {action}");
        }
        assert_eq!(stack.aws.launch_templates().len(), 1);
        assert!(stack.output("imageId").is_string());
        stack.assert_settled(&inputs());
    }
}

#[test]
fn a_refresh_that_gets_only_halves_fails_and_changes_nothing() {
    let mut stack = Stack::deployed(&inputs());
    stack.refresh().succeeded();
    let outputs = stack.resource.clone().unwrap().outputs;
    let actions: BTreeSet<String> = stack.aws.journal().into_iter().map(|call| call.action).collect();
    assert!(actions.len() >= 4, "{actions:?}");
    for action in actions {
        stack.aws.inject(Fault::on(&action, Effect::CutShort).always());
        // These look for leftovers and for a newer release, which the group's own state does not depend on.
        if ["ListNodegroups", "GetParameters"].contains(&action.as_str()) {
            stack.refresh().succeeded();
        } else {
            stack.refresh().failed_with(&[&action, "cut short"]);
        }
        assert_eq!(stack.resource.as_ref().unwrap().outputs, outputs);
        stack.aws.clear_faults();
    }
}

#[test]
fn half_of_not_found_does_not_forget_a_group() {
    for effect in [Effect::CutShort, Effect::CutOff] {
        let mut stack = Stack::deployed(&json!({}));
        crate::harness::by_hand(&stack, "DeleteNodegroup", json!({}));
        for action in ["DescribeNodegroup", "GetCallerIdentity"] {
            stack.aws.inject(Fault::on(action, effect.clone()).always());
            stack.refresh().failed_with(&[action, "got no answer"]);
            stack.aws.clear_faults();
        }
        stack.refresh().succeeded();
        assert!(stack.resource.is_none());
    }
}
