//! Tags, hints and suspended processes on the Auto Scaling group.

use eksnodes_sim::{Service, Tags};
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, assert_mentions, by_hand, with};

fn empty_group(more: Json) -> Json {
    with(&json!({"scalingConfig": {"minSize": 0, "desiredSize": 0, "maxSize": 5}}), more)
}

fn hint(stack: &Stack, name: &str) -> Option<String> {
    stack.group().asg.tags.remove(&format!("k8s.io/cluster-autoscaler/node-template/{name}"))
}

fn numbered(count: usize) -> Json {
    (0..count).map(|n| (format!("k{n}"), "v")).collect()
}

fn tag_by_hand(stack: &Stack, action: &str, key: &str, value: &str) {
    let tag = json!({"ResourceId": stack.group().asg.name, "ResourceType": "auto-scaling-group", "Key": key, "Value": value, "PropagateAtLaunch": false});
    stack.aws.call(Service::AutoScaling, action, json!({"Tags": [tag]})).unwrap();
}

#[test]
fn a_tag_edit_makes_tagging_calls_and_nothing_else() {
    let mut stack = Stack::deployed(&json!({"enableIMDSv2": true, "tags": {"a": "b"}}));
    stack.deploy(&json!({"enableIMDSv2": true, "tags": {"a": "b", "c": "d"}}));
    assert_eq!(stack.written(), ["TagResource", "CreateTags", "CreateOrUpdateTags"]);
}

#[test]
fn tags_reach_the_auto_scaling_group_and_those_of_others_stay() {
    let mut stack = Stack::deployed(&json!({}));
    tag_by_hand(&stack, "CreateOrUpdateTags", "backup", "daily");
    let theirs: Tags = stack.group().asg.tags;
    stack.config["defaultTags"] = json!({"env": "test"});
    let of_eks = "kubernetes.io/cluster/demo";

    for team in ["data", "web"] {
        stack.deploy(&json!({"tags": {"team": team, of_eks: "shared"}}));
        let tags = stack.group().asg.tags;
        assert_eq!([&tags["team"], &tags["env"], &tags[of_eks]], [team, "test", "owned"]);
    }
    stack.deploy(&json!({"tags": {"team": "web"}, "propagateTags": false}));
    assert_eq!((stack.group().asg.tags, stack.group().rolls), (theirs, 0));
}

#[test]
fn instance_tags_are_on_the_first_nodes_and_editing_them_rolls() {
    let mut stack = Stack::deployed(&json!({"instanceTags": {"costCenter": "42"}}));
    let node = stack.node();
    assert_eq!(
        [node.instance_tags, node.volume_tags, node.interface_tags]
            .map(|mut tags| tags.remove("costCenter").unwrap()),
        ["42"; 3]
    );
    let preview = stack.deploy(&json!({"instanceTags": {"costCenter": "43"}}));
    assert_mentions(&preview.warnings, &["rolls 2 nodes", "instanceTags.costCenter changes from 42 to 43"]);
}

#[test]
fn an_empty_group_is_sent_as_zero_and_its_label_hints_follow_the_labels() {
    let mut stack = Stack::new();
    stack.deploy(&empty_group(json!({"labels": {"pool": "batch", "old": "x"}})));
    assert_eq!(
        stack.request("CreateNodegroup")["scalingConfig"],
        json!({"minSize": 0, "desiredSize": 0, "maxSize": 5})
    );
    assert_eq!(hint(&stack, "label/pool").unwrap(), "batch");

    stack.deploy(&empty_group(json!({"labels": {"pool": "web"}})));
    assert_eq!((hint(&stack, "label/pool").unwrap(), hint(&stack, "label/old")), ("web".into(), None));
    assert_eq!(stack.output("nodeLabels")["pool"], "web");
}

#[test]
fn storage_follows_the_disk_and_can_be_overridden() {
    let mut stack = Stack::deployed(&empty_group(json!({"diskSize": 200})));
    assert_eq!(hint(&stack, "resources/ephemeral-storage").unwrap(), "179609Mi");
    let hints = json!({"resources": {"ephemeral-storage": "150Gi", "example.com/fpga": "2"}, "options": {"scaleDownUnneededTime": "1h30m"}});
    stack.deploy(&empty_group(json!({"diskSize": 200, "autoscalerHints": hints})));
    let found = [
        "resources/ephemeral-storage",
        "resources/example.com/fpga",
        "autoscaling-options/scaledownunneededtime",
    ];
    assert_eq!(found.map(|name| hint(&stack, name).unwrap()), ["150Gi", "2", "1h30m"]);
}

#[test]
fn hints_are_on_at_a_minimum_of_zero_unless_the_program_says_otherwise() {
    let mut stack = Stack::new();
    for (inputs, expected) in [
        (json!({}), false),
        (json!({"autoscalerHints": {"enabled": true}}), true),
        (empty_group(json!({"autoscalerHints": {"enabled": false}})), false),
        (empty_group(json!({})), true),
        (json!({"labels": {"the-minimum": "is-kept"}}), true),
        (json!({"scalingConfig": {"minSize": 1}}), false),
    ] {
        stack.deploy(&inputs);
        assert_eq!(stack.group().asg.tags.len() > 5, expected, "{inputs}");
    }
}

#[test]
fn everything_stays_in_step_through_a_roll_and_a_replacement() {
    let inputs = empty_group(
        json!({"enableIMDSv2": true, "tags": {"team": "data"}, "suspendedProcesses": ["AZRebalance"]}),
    );
    let mut stack = Stack::deployed(&inputs);
    for (edit, version) in
        [(json!({"diskSize": 40}), "2"), (json!({"diskSize": 40, "capacityType": "SPOT"}), "1")]
    {
        let inputs = with(&inputs, edit);
        stack.deploy(&inputs);
        let group = stack.group();
        assert_eq!(hint(&stack, "label/eks.amazonaws.com/sourceLaunchTemplateVersion").unwrap(), version);
        assert_eq!(
            hint(&stack, "label/eks.amazonaws.com/sourceLaunchTemplateId"),
            group.launch_template.map(|in_use| in_use.id)
        );
        assert_eq!(hint(&stack, "label/eks.amazonaws.com/nodegroup"), Some(group.name));
        assert_eq!(hint(&stack, "resources/ephemeral-storage").unwrap(), "35102Mi");
        assert_eq!(
            (&*group.asg.tags["team"], json!(group.asg.suspended_processes)),
            ("data", json!(["AZRebalance"]))
        );
        stack.assert_settled(&inputs);
    }
}

#[test]
fn a_refresh_sees_changed_and_removed_tags_and_the_next_deployment_restores_them() {
    let inputs = empty_group(json!({"tags": {"team": "data"}, "suspendedProcesses": ["az-rebalance"]}));
    let mut stack = Stack::deployed(&inputs);
    let before = stack.group().asg;
    let resume = json!({"AutoScalingGroupName": before.name});
    let meddlings: [&dyn Fn(&Stack); 3] = [
        &|stack| tag_by_hand(stack, "DeleteTags", "team", "data"),
        &|stack| {
            tag_by_hand(
                stack,
                "CreateOrUpdateTags",
                "k8s.io/cluster-autoscaler/node-template/resources/pods",
                "999",
            )
        },
        &|stack| drop(stack.aws.call(Service::AutoScaling, "ResumeProcesses", resume.clone()).unwrap()),
    ];
    for meddle in meddlings {
        meddle(&stack);
        let refresh = stack.refresh().succeeded();
        assert_eq!(refresh.op, Op::Update);
        assert_mentions(&refresh.warnings, &["changed on the Auto Scaling group"]);
        assert_eq!(stack.deploy(&inputs).op, Op::Update);
        assert_eq!(
            (&stack.group().asg.tags, &stack.group().asg.suspended_processes),
            (&before.tags, &before.suspended_processes)
        );
        stack.assert_settled(&inputs);
    }
}

#[test]
fn removing_a_suspended_process_resumes_that_one_only() {
    let mut stack = Stack::deployed(&json!({"suspendedProcesses": ["AZRebalance"]}));
    let theirs =
        json!({"AutoScalingGroupName": stack.group().asg.name, "ScalingProcesses": ["ScheduledActions"]});
    stack.aws.call(Service::AutoScaling, "SuspendProcesses", theirs).unwrap();
    stack.deploy(&json!({}));
    assert_eq!(stack.written(), ["ResumeProcesses"]);
    assert_eq!(json!(stack.group().asg.suspended_processes), json!(["ScheduledActions"]));
}

#[test]
fn where_room_runs_out_the_least_useful_derived_hints_go_first_with_a_warning() {
    let inputs = empty_group(json!({"tags": numbered(30), "labels": numbered(10), "enableIMDSv2": true}));
    let mut stack = Stack::new();
    assert_mentions(
        &stack.deploy(&inputs).warnings,
        &["leave no room for the hints cpu, ", "sourceLaunchTemplateVersion"],
    );
    assert_eq!((stack.group().asg.tags.len(), stack.aws.calls("CreateOrUpdateTags").len()), (50, 2));
    for kept in ["label/k9", "label/eks.amazonaws.com/capacityType", "resources/ephemeral-storage"] {
        assert!(hint(&stack, kept).is_some(), "{kept}");
    }
    stack.assert_settled(&inputs);

    // Another tool's tag takes a place that the preview cannot know of.
    stack.deploy(&with(&inputs, json!({"tags": numbered(20)})));
    (0..3).for_each(|n| tag_by_hand(&stack, "CreateOrUpdateTags", &format!("theirs{n}"), ""));
    assert_mentions(&stack.up(&inputs).succeeded().warnings, &["no room for these hints: ephemeral-storage"]);
    stack.deploy(&json!({"scalingConfig": {"minSize": 1}}));
    assert_eq!(stack.group().asg.tags.len(), 8);
}

#[test]
fn a_hint_by_another_tool_takes_up_room_even_where_ours_is_left_out() {
    let mut stack = Stack::deployed(&json!({}));
    let key = "k8s.io/cluster-autoscaler/node-template/label/topology.kubernetes.io/region";
    tag_by_hand(&stack, "CreateOrUpdateTags", key, "theirs");
    stack.up(&empty_group(json!({"tags": numbered(42)}))).succeeded();
    assert_eq!((stack.group().asg.tags.len(), stack.group().asg.tags[key].as_str()), (50, "theirs"));
}

#[test]
fn types_of_unequal_size_earn_a_warning() {
    let warnings = |types: Json| Stack::new().preview(&json!({"instanceTypes": types})).succeeded().warnings;
    assert_mentions(
        &warnings(json!(["m5.large", "c5.large"])),
        &["models only the first type", "c5.large has 2 vCPUs and 4096 MiB"],
    );
    assert_eq!(warnings(json!(["m5.large", "m6i.large"])), "");
}

#[test]
fn hints_follow_a_change_by_hand_that_the_program_then_adopts_or_ignores() {
    for ignored in [vec![], vec!["labels".to_owned()]] {
        let mut stack = Stack::deployed(&empty_group(json!({"labels": {"pool": "a"}})));
        stack.ignore_changes = ignored;
        by_hand(&stack, "UpdateNodegroupConfig", json!({"labels": {"addOrUpdateLabels": {"pool": "b"}}}));
        stack.refresh().succeeded();
        let adopted = empty_group(json!({"labels": {"pool": "b"}}));
        stack.deploy(&adopted);
        assert_eq!(
            (stack.written(), hint(&stack, "label/pool").unwrap()),
            (vec!["CreateOrUpdateTags".into()], "b".into())
        );
        stack.assert_settled(&adopted);
    }
}

#[test]
fn a_hint_that_somebody_else_wrote_is_neither_overwritten_nor_removed() {
    let mut stack = Stack::deployed(&json!({}));
    tag_by_hand(&stack, "CreateOrUpdateTags", "k8s.io/cluster-autoscaler/node-template/resources/pods", "99");
    for minimum in [0, 1] {
        let inputs = json!({"scalingConfig": {"minSize": minimum}});
        stack.deploy(&inputs);
        assert_eq!(hint(&stack, "resources/pods").unwrap(), "99");
        stack.assert_settled(&inputs);
    }
}

#[test]
fn a_refresh_sees_a_tag_removed_from_the_template() {
    let inputs = json!({"enableIMDSv2": true, "tags": {"team": "data"}});
    let mut stack = Stack::deployed(&inputs);
    let removal = json!({"ResourceId": [stack.output("launchTemplateId")], "Tag": [{"Key": "team"}]});
    stack.aws.call(Service::Ec2, "DeleteTags", removal).unwrap();
    assert_eq!(stack.refresh().op, Op::Update);
    stack.deploy(&inputs);
    assert_eq!(stack.written(), ["CreateTags"]);
    stack.assert_settled(&inputs);
}
