//! Nothing happens, and nothing fails to happen, without a word.

use eksnodes_sim::{Effect, Fault, Options, Service, seed};
use serde_json::json;

use crate::harness::{Fleet, Op, Stack, assert_mentions, secret, with};

#[test]
fn a_group_that_may_be_empty_says_that_it_does_not_start_so() {
    let inputs = json!({"instanceTypes": ["p5.48xlarge"], "scalingConfig": {"minSize": 0, "maxSize": 4}});
    let told = ["scalingConfig.desiredSize: ", "starts with 2 nodes of type p5.48xlarge", "set it to 0"];
    let mut stack = Stack::new();
    assert_mentions(&stack.preview(&inputs).succeeded().warnings, &told);
    assert_mentions(&stack.up(&inputs).succeeded().notices, &told);

    // A replacement takes the size of the group before it.
    let replacement = stack.deploy(&with(&inputs, json!({"capacityType": "SPOT"})));
    assert!(!replacement.warnings.contains("starts with"), "{}", replacement.warnings);

    let advised = json!({"scalingConfig": {"minSize": 0, "desiredSize": 0}, "ignoreScalingChanges": true});
    let mut stack = Stack::new();
    assert_eq!(stack.deploy(&advised).warnings, "");
    assert_eq!(stack.group().nodes.len(), 0);
}

#[test]
fn a_desired_size_that_is_ignored_earns_one_warning() {
    let sized = |min, desired| json!({"scalingConfig": {"minSize": min, "desiredSize": desired}, "ignoreScalingChanges": true});
    let mut stack = Stack::deployed(&sized(1, 2));
    for edit in [sized(1, 1), sized(0, 0)] {
        assert_mentions(
            &stack.deploy(&edit).warnings,
            &["scalingConfig.desiredSize: is now ", "turn ignoreScalingChanges off"],
        );
        assert_eq!(stack.group().nodes.len(), 2);
        assert_eq!(stack.deploy(&edit).warnings, "");
    }
}

#[test]
fn an_update_with_no_edit_says_what_it_is_for() {
    let inputs = json!({"tags": {"team": "red"}});
    let mut stack = Stack::deployed(&inputs);
    stack.alias("renamed");
    assert_mentions(&stack.deploy(&inputs).notices, &["eksnodes:owner", "new name, provider"]);

    stack.aws.inject(Fault::on("UpdateNodegroupConfig", Effect::AccessDenied));
    stack.up(&with(&inputs, json!({"labels": {"a": "b"}}))).failed_with(&["UpdateNodegroupConfig"]);
    assert_mentions(&stack.deploy(&inputs).notices, &["finishes the group's last deployment"]);

    let tag =
        json!({"ResourceId": stack.group().asg.name, "ResourceType": "auto-scaling-group", "Key": "team"});
    stack.aws.call(Service::AutoScaling, "DeleteTags", json!({"Tags": [tag]})).unwrap();
    stack.refresh().succeeded();
    assert_mentions(&stack.deploy(&inputs).notices, &["puts back the tags"]);
    assert_eq!(stack.deploy(&inputs).notices, "");
}

#[test]
fn a_deployment_without_a_preview_says_what_it_disturbs() {
    let mut inputs = json!({"launchTemplatePolicy": "Always", "scalingConfig": {"desiredSize": 2}});
    let mut stack = Stack::deployed(&inputs);
    for (edit, told) in [
        (json!({"labels": {"a": "b"}}), ""),
        (json!({"diskSize": 50}), "rolls 2 nodes, 1 at a time, because diskSize is set to 50"),
        (json!({"taints": [{"key": "k", "effect": "NO_EXECUTE"}]}), "the new taint k:NoExecute evicts"),
        (json!({"capacityType": "SPOT"}), "replaces the group (2 nodes) because capacityType is set to SPOT"),
        (json!({"scalingConfig": {"desiredSize": 1}}), "shrinks the group from 2 nodes to 1"),
    ] {
        inputs = with(&inputs, edit);
        let notices = stack.up(&inputs).succeeded().notices;
        // The Delete of the replaced group has its own say.
        let others = notices.lines().filter(|line| !line.starts_with("EKS ends 2 nodes undrained"));
        assert!(notices.starts_with(told) && others.count() == usize::from(!told.is_empty()), "{notices}");
    }
}

#[test]
fn what_a_deployment_says_keeps_old_and_new_secrets() {
    for input in ["rollTrigger", "nodeRoleArn"] {
        let named = |name: &str| json!({input: secret(format!("arn:aws:iam::123456789012:role/{name}"))});
        let notices = Stack::deployed(&named("hush-one")).up(&named("hush-two")).succeeded().notices;
        assert!(notices.contains(input) && !notices.contains("hush"), "{notices}");
    }
}

#[test]
fn the_last_status_is_taken_back() {
    assert_eq!(Stack::new().up(&json!({})).succeeded().statuses.last().unwrap(), "");
}

#[test]
fn a_replacement_names_the_policy_only_where_a_template_would_have_spared_it() {
    let base = json!({"instanceTypes": ["m5.large"]});
    let mut stack = Stack::deployed(&base);
    for (edit, would_roll) in [
        (json!({"diskSize": 50}), true),
        (json!({"instanceTypes": ["m6i.large"]}), true),
        (json!({"hooks": [{"script": "true"}]}), true),
        (json!({"launchTemplatePolicy": "Always"}), false),
        (json!({"instanceTypes": ["m7g.large"]}), false),
        (json!({"instanceTypes": ["m5.large", "m6i.large"]}), false),
        (json!({"diskSize": 50, "capacityType": "SPOT"}), false),
        (json!({"userData": "#!/bin/sh\nnodeadm init"}), false),
    ] {
        let preview = stack.preview(&with(&base, edit.clone())).succeeded();
        assert_eq!(preview.op, Op::Replace, "{edit}");
        assert_eq!(
            preview.warnings.contains("launchTemplatePolicy: Always gives"),
            would_roll,
            "{edit}: {}",
            preview.warnings
        );
    }
    stack.assert_refused(
        &with(&base, json!({"diskSize": 50, "maxDisruption": "Roll"})),
        &["launchTemplatePolicy: Always"],
    );
}

#[test]
fn a_canary_with_no_nodes_is_said_to_test_nothing() {
    let canary = |trigger| {
        let place = json!({"set": "nodes", "isCanary": true});
        json!({"rollTrigger": trigger, "scalingConfig": {"minSize": 0, "desiredSize": 0}, "__rollout": place})
    };
    let mut stack = Stack::deployed(&canary("a"));
    assert_mentions(&stack.preview(&canary("b")).succeeded().warnings, &["no nodes tests nothing"]);
}

#[test]
fn a_preview_says_once_that_the_run_would_pass_the_quota_of_groups() {
    for (groups, times) in [(15, 0), (17, 1)] {
        let mut fleet = Fleet::of(groups, Options::default());
        fleet.up(&json!({}));
        let warnings = fleet.preview(&json!({"capacityType": "SPOT"})).warnings;
        assert_eq!(warnings.matches("past 30 node groups").count(), times, "{warnings}");
    }
}

#[test]
fn a_preview_says_that_a_subnet_has_too_few_addresses_for_the_new_nodes() {
    let inputs = json!({"subnetIds": [seed::SUBNETS[0]], "instanceTypes": ["m5.large"]});
    let spot = with(&inputs, json!({"capacityType": "SPOT"}));
    let mut stack = Stack::deployed(&inputs);
    assert!(!stack.preview(&spot).succeeded().warnings.contains("addresses"));

    stack.aws.set_free_addresses(seed::SUBNETS[0], 15);
    assert_mentions(&stack.preview(&spot).succeeded().warnings, &["about 20 addresses", "which has 15 free"]);
}
