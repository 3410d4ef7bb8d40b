//! What changes in place, and what is left to others.

use eksnodes_sim::{Operation, Options, Pace};
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, assert_mentions, by_hand, with};

#[test]
fn the_pace_is_sent_at_creation_and_changes_before_the_roll_that_uses_it() {
    let inputs = json!({
        "version": "1.32", "nodeRepairConfig": {"enabled": true},
        "updateConfig": {"maxUnavailablePercentage": 25, "updateStrategy": "MINIMAL"},
    });
    let mut stack = Stack::new();
    stack.deploy(&inputs);
    let created = stack.request("CreateNodegroup");
    assert_eq!(
        [&created["updateConfig"], &created["nodeRepairConfig"]],
        [&inputs["updateConfig"], &inputs["nodeRepairConfig"]]
    );

    stack.aws.clear_journal();
    let preview =
        stack.deploy(&with(&inputs, json!({"version": "1.33", "updateConfig": {"maxUnavailable": 2}})));
    assert_mentions(&preview.warnings, &["rolls 2 nodes, 2 at a time"]);
    // The simulator refuses a second update while one runs, so order means "finished before".
    assert_eq!(stack.written(), ["UpdateNodegroupConfig", "UpdateNodegroupVersion"]);
    assert!(stack.aws.writes().iter().all(|call| call.error_code().is_none()));
}

#[test]
fn more_unavailable_nodes_than_the_group_can_have_is_refused() {
    let sizes = json!({"scalingConfig": {"minSize": 1, "desiredSize": 1, "maxSize": 1}});
    let mut stack = Stack::new();
    let too_many = with(&sizes, json!({"updateConfig": {"maxUnavailable": 2}}));
    stack.assert_refused(
        &too_many,
        &["updateConfig.maxUnavailable: is 2, but scalingConfig.maxSize is only 1"],
    );
    let both = json!({"updateConfig": {"maxUnavailable": 1, "maxUnavailablePercentage": 25}});
    stack.assert_refused(
        &both,
        &["maxUnavailablePercentage: cannot be set together with updateConfig.maxUnavailable"],
    );
}

#[test]
fn a_label_that_would_keep_nodes_from_joining_is_refused() {
    let inputs = json!({
        "amiType": "AL2023_ARM_64_STANDARD", "instanceTypes": ["m7g.large"],
        "labels": {"node-role.kubernetes.io/worker": "true"},
    });
    Stack::new().assert_refused(
        &inputs,
        &["labels[\"node-role.kubernetes.io/worker\"]: a kubelet may not", "example.com/"],
    );
}

#[test]
fn labels_taints_and_tags_change_quietly_and_in_place() {
    let taint = |value: &str, effect: &str| json!({"key": "role", "value": value, "effect": effect});
    let mut stack = Stack::deployed(&json!({
        "enableIMDSv2": true, "labels": {"a": "1", "b": "1"}, "tags": {"a": "1", "b": "1"},
        "taints": [taint("x", "NO_SCHEDULE"), taint("x", "NO_EXECUTE")],
    }));
    let edited = json!({
        "enableIMDSv2": true, "labels": {"a": "2", "example.com/c": "1"}, "tags": {"a": "2", "c": ""},
        "taints": [taint("y", "NoSchedule"), taint("", "PreferNoSchedule")],
    });
    let preview = stack.deploy(&edited);
    assert_eq!((preview.op, &*preview.warnings), (Op::Update, ""));
    let paths: Vec<_> =
        preview.diff.detailed_diff.iter().map(|(path, diff)| format!("{:?} {path}", diff.kind())).collect();
    let expected = [
        "Update labels.a",
        "Delete labels.b",
        "Add labels[\"example.com/c\"]",
        "Update tags.a",
        "Delete tags.b",
        "Add tags.c",
        "Update taints",
    ];
    assert_eq!(paths, expected);

    let group = stack.group();
    assert_eq!((json!(group.labels), group.rolls), (edited["labels"].clone(), 0));
    let mut taints: Vec<_> =
        stack.node().taints.iter().map(|t| format!("{}={}:{}", t.key, t.value, t.effect)).collect();
    taints.sort();
    assert_eq!(taints, ["role=:PreferNoSchedule", "role=y:NoSchedule"]);
    for tags in [&group.tags, &stack.aws.launch_templates()[0].tags] {
        assert_eq!(
            [tags.get("a"), tags.get("b"), tags.get("c")].map(|v| v.map(String::as_str)),
            [Some("2"), None, Some("")]
        );
    }
    stack.assert_settled(&edited);
}

#[test]
fn what_others_set_stays_and_is_no_drift() {
    let mut stack = Stack::deployed(&json!({"labels": {"ours": "1"}, "tags": {"ours": "1"}}));
    by_hand(&stack, "TagResource", json!({"tags": {"theirs": "1"}}));
    let theirs = json!({
        "labels": {"addOrUpdateLabels": {"theirs": "1"}}, "updateConfig": {"maxUnavailable": 2},
        "taints": {"addOrUpdateTaints": [{"key": "theirs", "effect": "NO_SCHEDULE"}]},
    });
    by_hand(&stack, "UpdateNodegroupConfig", theirs);
    assert_eq!(stack.refresh().op, Op::Same);

    stack.deploy(&json!({}));
    let group = stack.group();
    assert_eq!((json!(group.labels), group.taints.len()), (json!({"theirs": "1"}), 1));
    assert!(group.tags.contains_key("theirs") && !group.tags.contains_key("ours"));
    assert_eq!(stack.request("UpdateNodegroupConfig")["updateConfig"], Json::Null);
}

#[test]
fn a_refresh_shows_drift_in_what_was_set_and_the_next_deployment_mends_it() {
    let inputs = json!({"labels": {"a": "1", "b": "1"}, "tags": {"a": "1"}, "capacityType": "spot", "scalingConfig": {"maxSize": 4}});
    let mut stack = Stack::deployed(&inputs);
    let drift = json!({"labels": {"addOrUpdateLabels": {"a": "2"}, "removeLabels": ["b"]}, "scalingConfig": {"minSize": 2, "maxSize": 9}});
    by_hand(&stack, "UpdateNodegroupConfig", drift);
    by_hand(&stack, "UntagResource", json!({"tagKeys": ["a"]}));

    assert_eq!(stack.refresh().diff.diffs, ["labels", "scalingConfig", "tags"]);
    let stored = &stack.resource.as_ref().unwrap().inputs;
    assert_eq!(
        [&stored["scalingConfig"], &stored["capacityType"], &stored["version"]],
        [&json!({"maxSize": 9}), &json!("spot"), &Json::Null]
    );

    stack.deploy(&inputs);
    let group = stack.group();
    assert_eq!((json!(group.labels), &*group.tags["a"]), (inputs["labels"].clone(), "1"));
    assert_eq!((group.scaling.min_size, group.scaling.max_size), (2, 4));
}

#[test]
fn an_ignored_label_is_not_written_back() {
    let mut stack = Stack::deployed(&json!({"labels": {"ignored": "1", "other": "1"}}));
    stack.ignore_changes = vec!["labels.ignored".into()];
    by_hand(&stack, "UpdateNodegroupConfig", json!({"labels": {"addOrUpdateLabels": {"ignored": "live"}}}));
    stack.deploy(&json!({"labels": {"ignored": "2", "other": "2"}}));
    assert_eq!(json!(stack.group().labels), json!({"ignored": "live", "other": "2"}));
}

#[test]
fn removing_a_setting_brings_its_default_back() {
    let repair = json!({"enabled": true, "maxParallelNodesRepairedCount": 2, "nodeRepairConfigOverrides": [{
        "nodeMonitoringCondition": "AcceleratedHardwareReady", "nodeUnhealthyReason": "NvidiaXID13Error",
        "minRepairWaitTimeMins": 10, "repairAction": "no-action",
    }]});
    let inputs = json!({"updateConfig": {"maxUnavailable": 2}, "nodeRepairConfig": repair, "warmPoolConfig": {"enabled": true}});
    let mut stack = Stack::deployed(&inputs);
    stack.assert_settled(&inputs);

    stack.deploy(&json!({}));
    let sent: Vec<Json> =
        stack.aws.calls("UpdateNodegroupConfig").into_iter().map(|call| call.params).collect();
    assert_eq!(sent[0]["updateConfig"], json!({"maxUnavailable": 1, "updateStrategy": "DEFAULT"}));
    assert_eq!([&sent[0]["nodeRepairConfig"], &sent[1]["warmPoolConfig"]], [&json!({"enabled": false}); 2]);
    stack.assert_settled(&json!({"warmPoolConfig": {"enabled": false, "minSize": 3}}));
}

#[test]
fn force_is_passed_to_a_roll_and_starts_none() {
    let mut stack = Stack::deployed(&json!({"version": "1.32"}));
    stack.deploy(&json!({"version": "1.32", "forceUpdateVersion": true}));
    assert!(stack.written().is_empty());
    stack.deploy(&json!({"version": "1.33", "forceUpdateVersion": true}));
    assert_eq!(stack.request("UpdateNodegroupVersion")["force"], true);
}

#[test]
fn an_update_that_eks_does_not_show_yet_is_waited_for() {
    let mut stack =
        Stack::with_options(Options { stale_reads: true, pace: Pace::Polls(3), ..Options::default() });
    stack.deploy(&json!({"version": "1.32"}));
    let theirs = json!({"clusterName": "demo", "nodegroupName": stack.group().name, "labels": {"addOrUpdateLabels": {"x": "y"}}});
    stack.aws.call(eksnodes_sim::Service::Eks, "UpdateNodegroupConfig", theirs).unwrap();
    stack.up(&json!({"version": "1.33", "labels": {"a": "b"}})).succeeded();
    assert_eq!((json!(stack.group().labels), stack.group().rolls), (json!({"a": "b", "x": "y"}), 1));
}

#[test]
fn a_long_wait_shows_its_phase_and_the_nodes() {
    let mut stack = Stack::deployed(&json!({"version": "1.32"}));
    stack.aws.hold(Operation::VersionUpdate);
    let (plugin, aws) = (stack.plugin.clone(), stack.aws.clone());
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| {
            plugin.await_message("in service");
            aws.release();
        });
        stack.up(&json!({"version": "1.33"})).succeeded()
    });
    assert_eq!(outcome.statuses[..2], ["rolling the nodes", "rolling the nodes: 2 of 2 nodes in service"]);
}
