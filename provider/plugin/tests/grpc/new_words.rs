//! Words that AWS adds later stop nothing, disturb no node, and are shown.

use eksnodes_sim::{Effect, Fault, Operation, Service, seed};
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, assert_mentions, by_hand, with};

/// Where in a group's description, and a word that AWS does not have today.
const WORDS: [(&str, &str); 8] = [
    ("/status", "SCALING"),
    ("/capacityType", "RESERVED"),
    ("/amiType", "AL2031_x86_64_STANDARD"),
    ("/version", "2.0"),
    ("/taints/0/effect", "NO_ADMIT"),
    ("/updateConfig/updateStrategy", "BLUE_GREEN"),
    ("/warmPoolConfig/poolState", "FROZEN"),
    ("/nodeRepairConfig/nodeRepairConfigOverrides/0/repairAction", "Reimage"),
];

/// Descriptions that have no meaning for us at all.
fn shapes() -> [(&'static str, Json); 4] {
    [
        ("/scalingConfig", Json::Null),
        ("/scalingConfig", "automatic".into()),
        ("/status", json!({"phase": "ACTIVE"})),
        ("/launchTemplate/version", "$Stable".into()),
    ]
}

fn ours() -> Json {
    json!({"enableIMDSv2": true, "capacityType": "ON_DEMAND", "amiType": "AL2023_x86_64_STANDARD", "version": "1.33"})
}

fn reword(stack: &Stack, pointer: &str, value: impl Into<Json>) {
    stack.aws.reword(seed::CLUSTER, &stack.group().name, pointer, value).unwrap();
}

/// A group with every setting that has words, those that are not inputs having been set by hand.
fn with_every_setting() -> Stack {
    let stack = Stack::deployed(&ours());
    let repair = json!({
        "nodeMonitoringCondition": "NetworkingReady",
        "nodeUnhealthyReason": "InterfaceNotUp",
        "minRepairWaitTimeMins": 20,
        "repairAction": "Reboot",
    });
    let settings = json!({
        "taints": {"addOrUpdateTaints": [{"key": "theirs", "effect": "NO_SCHEDULE"}]},
        "nodeRepairConfig": {"enabled": true, "nodeRepairConfigOverrides": [repair]},
        "warmPoolConfig": {"enabled": true},
    });
    by_hand(&stack, "UpdateNodegroupConfig", settings);
    stack
}

#[test]
fn the_groups_of_others_never_matter() {
    let theirs = with_every_setting();
    let mut stack = Stack::on(theirs.aws.clone());
    stack.urn += "-ours";
    let words = WORDS.map(|(pointer, word)| (pointer, Json::from(word)));
    for (pointer, value) in words.into_iter().chain(shapes()).chain([("/nodegroupArn", Json::Null)]) {
        reword(&theirs, pointer, value);
        assert_eq!(stack.up(&json!({})).succeeded().warnings, "", "{pointer}");
        stack.destroy().succeeded();
        stack.aws.clear_faults();
    }
    assert_eq!(stack.aws.node_groups().len(), 1);
}

#[test]
fn a_new_word_on_our_group_is_shown_and_is_no_diff() {
    let mut stack = with_every_setting();
    for (pointer, word) in WORDS {
        reword(&stack, pointer, word);
        assert_mentions(&stack.refresh().succeeded().warnings, &[word, "Upgrade"]);
        if ["/status", "/amiType", "/version"].contains(&pointer) {
            assert_eq!(stack.output(&pointer[1..]), word);
        }
        stack.assert_settled(&ours());
        stack.aws.clear_faults();
    }
    assert_eq!(stack.refresh().succeeded().warnings, "");
    assert_eq!([stack.output("status"), stack.output("version")], ["ACTIVE", "1.33"]);
}

#[test]
fn an_edit_leaves_alone_what_we_do_not_understand_and_destroy_goes_ahead() {
    let mut stack = with_every_setting();
    WORDS[1..].iter().for_each(|(pointer, word)| reword(&stack, pointer, *word));
    stack.refresh().succeeded();
    stack.aws.clear_journal();
    assert_eq!(stack.deploy(&with(&ours(), json!({"labels": {"a": "b"}}))).op, Op::Update);
    assert_eq!(stack.written(), ["TagResource", "UpdateNodegroupConfig"]);
    let request = stack.request("UpdateNodegroupConfig");
    for setting in ["taints", "updateConfig", "nodeRepairConfig", "warmPoolConfig", "scalingConfig"] {
        assert_eq!(request[setting], Json::Null);
    }

    reword(&stack, "/status", "SCALING");
    stack.destroy().succeeded();
    assert!(stack.aws.node_groups().is_empty() && stack.aws.launch_templates().is_empty());
}

#[test]
fn a_new_word_in_a_setting_that_the_program_has_is_put_back_in_place() {
    let program = json!({"updateConfig": {"updateStrategy": "MINIMAL"}});
    let mut stack = Stack::deployed(&program);
    reword(&stack, "/updateConfig/updateStrategy", "BLUE_GREEN");
    stack.refresh().succeeded();
    assert_eq!(stack.deploy(&program).op, Op::Update);
    assert_eq!(stack.written(), ["UpdateNodegroupConfig"]);
    assert_eq!(stack.request("UpdateNodegroupConfig")["updateConfig"]["updateStrategy"], "MINIMAL");
}

#[test]
fn sizes_under_a_new_status_are_not_taken_for_drift() {
    let program = json!({"scalingConfig": {"minSize": 1, "maxSize": 9, "desiredSize": 2}});
    let mut stack = Stack::deployed(&program);
    stack.aws.autoscale(seed::CLUSTER, &stack.group().name, 5).unwrap();
    reword(&stack, "/status", "SURGING");
    stack.assert_settled(&program);
}

#[test]
fn a_description_of_our_group_that_we_cannot_read_changes_nothing_that_we_knew() {
    for (pointer, value) in shapes() {
        let mut stack = Stack::deployed(&ours());
        let known = stack.resource.as_ref().unwrap().state()["shape"].clone();
        reword(&stack, pointer, value);
        assert_mentions(&stack.refresh().succeeded().warnings, &["cannot read"]);
        assert_eq!(stack.resource.as_ref().unwrap().state()["shape"], known);
        stack.assert_settled(&ours());
        Stack::on(stack.aws.clone())
            .import(&stack.resource.as_ref().unwrap().id)
            .failed_with(&["cannot read", "Upgrade the plugin"]);

        stack
            .aws
            .inject(Fault::on("DeleteNodegroup", Effect::reword("/nodegroup/scalingConfig", "automatic")));
        stack.destroy().succeeded();
        assert!(stack.aws.node_groups().is_empty() && stack.aws.launch_templates().is_empty());
    }
}

#[test]
fn new_words_in_our_template_roll_nothing() {
    let program = json!({"enableIMDSv2": true, "diskSize": 30});
    let mut stack = Stack::deployed(&program);
    for field in ["blockDeviceMappingSet/0/ebs/volumeType", "metadataOptions/httpTokens"] {
        let effect = Effect::reword(format!("/launchTemplateVersionSet/0/launchTemplateData/{field}"), "new");
        stack.aws.inject(Fault::on("DescribeLaunchTemplateVersions", effect).always());
        stack.assert_settled(&program);
        stack.aws.clear_faults();
    }
}

#[test]
fn an_update_with_a_new_status_or_type_is_waited_for() {
    let mut stack = Stack::deployed(&json!({}));
    stack.aws.inject(Fault::on("UpdateNodegroupConfig", Effect::reword("/update/type", "LabelUpdate")));
    stack.aws.inject(Fault::on("DescribeUpdate", Effect::reword("/update/status", "Verifying")).times(2));
    let outcome = stack.up(&json!({"labels": {"a": "b"}})).succeeded();
    assert_mentions(&outcome.warnings, &["the status Verifying"]);
    assert_eq!(stack.group().labels["a"], "b");
}

#[test]
fn the_groups_own_status_ends_the_wait_for_an_update_with_a_new_one() {
    for has_taken_effect in [true, false] {
        let mut stack = Stack::deployed(&json!({"version": "1.32"}));
        if !has_taken_effect {
            stack.aws.fail_next(Operation::VersionUpdate, "Unknown");
        }
        let ended = json!({"id": "some-id", "status": "RolledBack", "type": "VersionUpdate"});
        stack.aws.inject(Fault::on("DescribeUpdate", Effect::reword("/update", ended)).always());
        let outcome = stack.up(&json!({"version": "1.33"}));
        assert_mentions(&outcome.warnings, &["the status RolledBack"]);
        let error = outcome.error.unwrap_or_default();
        assert_eq!(error.contains("with the status RolledBack"), !has_taken_effect, "{error}");
        assert_eq!(stack.aws.calls("UpdateNodegroupVersion").len(), 1);
    }
}

#[test]
fn an_update_that_ends_in_errors_has_failed_whatever_it_is_called_and_holds_up_no_later_one() {
    let (mut stack, program) = (Stack::deployed(&json!({})), json!({"labels": {"a": "b"}}));
    stack.aws.fail_next(Operation::ConfigUpdate, "AccessDenied");
    stack.aws.inject(Fault::on("DescribeUpdate", Effect::reword("/update/status", "RolledBack")).always());
    stack.up(&program).failed_with(&["AccessDenied"]);
    stack.aws.clear_faults();

    // The one look at that update finds no errors either.
    let ended = json!({"id": stack.group().updates[0].id, "status": "RolledBack"});
    stack.aws.inject(Fault::on("DescribeUpdate", Effect::reword("/update", ended)));
    stack.up(&program).succeeded();
    assert_eq!(stack.group().labels["a"], "b");
}

#[test]
fn eks_is_the_judge_of_a_cluster_with_a_new_status_or_form_of_version() {
    for (pointer, word) in [("/cluster/status", "OPTIMISING"), ("/cluster/version", "1.33.2-lts")] {
        let mut stack = Stack::new();
        stack.aws.inject(Fault::on("DescribeCluster", Effect::reword(pointer, word)).always());
        stack.deploy(&json!({}));
        assert_eq!(stack.output("version"), "1.33");
    }
}

#[test]
fn a_cluster_version_that_we_cannot_place_is_named_and_blocks_no_refresh_or_destroy() {
    let mut stack = Stack::deployed(&json!({}));
    stack.aws.inject(Fault::on("DescribeCluster", Effect::reword("/cluster/version", "2.0")).always());
    stack.assert_settled(&json!({}));
    stack.destroy().succeeded();
    stack.assert_refused(&json!({}), &["version 2.0", "Upgrade"]);
}

#[test]
fn an_import_names_the_words_that_its_inputs_cannot_hold() {
    let mut stack = Stack::new();
    let group = json!({"clusterName": seed::CLUSTER, "nodegroupName": "theirs", "nodeRole": seed::NODE_ROLE, "subnets": seed::SUBNETS});
    stack.aws.call(Service::Eks, "CreateNodegroup", group).unwrap();
    stack.aws.settle();
    stack.aws.reword(seed::CLUSTER, "theirs", "/capacityType", "RESERVED").unwrap();
    assert_mentions(&stack.import("demo:theirs").succeeded().warnings, &["capacityType RESERVED"]);
    assert_eq!(stack.deploy(&json!({})).op, Op::Same);

    let moved = json!({"subnetIds": [seed::SUBNETS[0]]});
    stack.assert_refused(&moved, &["capacityType: the old group has RESERVED"]);
    assert_eq!(stack.deploy(&with(&moved, json!({"capacityType": "ON_DEMAND"}))).op, Op::Replace);
}
