//! What the inputs refer to in EC2, and what an account or an older release may have let pass.

use eksnodes_sim::{Effect, Fault, Options, seed};
use serde_json::json;

use crate::harness::{Op, Stack, assert_mentions, make_template, with};

const NO_GROUP: &str = "sg-00000000000000000";

#[test]
fn the_preview_finds_what_does_not_exist_or_is_not_offered() {
    let mut stack = Stack::new();
    let extra = |id: &str, size: u32| json!({"extraVolumes": [{"deviceName": "/dev/xvdf", "size": size, "snapshotId": id}]});
    stack.assert_refused(
        &json!({"securityGroupIds": [NO_GROUP]}),
        &["securityGroupIds[0]: there is no security group"],
    );
    stack.assert_refused(&extra("snap-0", 50), &["extraVolumes[0].snapshotId: there is no snapshot"]);
    stack.assert_refused(&extra(seed::SNAPSHOT, 20), &["extraVolumes[0].size: is smaller", "Use 30 or more"]);
    let elsewhere = json!({"instanceTypes": ["trn1.2xlarge"], "subnetIds": &seed::SUBNETS[1..]});
    stack.assert_refused(&elsewhere, &["EC2 does not offer trn1.2xlarge in us-west-2b or us-west-2c"]);
}

#[test]
fn a_denied_look_up_is_tried_once_and_only_skips_its_check() {
    const LOOK_UPS: [&str; 3] =
        ["DescribeSecurityGroups", "DescribeSnapshots", "DescribeInstanceTypeOfferings"];
    let mut stack = Stack::new();
    LOOK_UPS.iter().for_each(|action| stack.aws.inject(Fault::on(*action, Effect::AccessDenied).always()));
    let volume = json!({"snapshotId": seed::SNAPSHOT});
    let inputs = json!({"operatingSystem": "Bottlerocket", "diskSize": 30, "volume": volume, "securityGroupIds": seed::SECURITY_GROUPS});
    stack.up(&inputs).succeeded();
    assert_eq!(LOOK_UPS.map(|action| stack.aws.calls(action).len()), [1; 3]);
    assert_eq!(stack.node().disk("/dev/xvdb").unwrap().snapshot_id.as_deref(), Some(seed::SNAPSHOT));
}

#[test]
fn a_security_group_that_was_made_a_moment_ago_is_waited_for() {
    let mut stack = Stack::new();
    stack.aws.inject(Fault::on("DescribeSecurityGroups", Effect::Missing));
    stack.up(&json!({"securityGroupIds": seed::SECURITY_GROUPS})).succeeded();
}

/// <https://github.com/aws/aws-parallelcluster/issues/7143>
#[test]
fn efa_goes_on_the_cards_that_take_it() {
    let inputs = json!({"enableEfaSupport": true, "instanceTypes": ["p6-b300.48xlarge"], "subnetIds": [seed::SUBNETS[0]]});
    let mut stack = Stack::new();
    stack.deploy(&inputs);
    let interfaces = &stack.request("CreateLaunchTemplate")["LaunchTemplateData"]["NetworkInterface"];
    let layout =
        interfaces.as_array().unwrap().iter().map(|it| json!([it["NetworkCardIndex"], it["InterfaceType"]]));
    let expected = (0..=16).map(|card| json!([card, if card == 0 { "interface" } else { "efa" }]));
    assert_eq!(Vec::from_iter(layout), Vec::from_iter(expected));
}

/// <https://github.com/eksctl-io/eksctl/issues/8446>
#[test]
fn an_account_with_metadata_tags_on_by_default_takes_a_built_template() {
    let mut stack = Stack::with_options(Options { shows_tags_in_metadata: true, ..Options::default() });
    stack.up(&json!({})).failed_with(&["Set launchTemplatePolicy to Always"]);
    stack.up(&json!({"launchTemplatePolicy": "Always"})).succeeded();
}

#[test]
fn a_template_is_named_as_pulumi_aws_gives_it() {
    let mut stack = Stack::new();
    let [id, _] = ["own", "other"].map(|name| make_template(&stack.aws, name, json!({"EbsOptimized": true})));
    stack.assert_refused(&json!({"launchTemplate": {"id": id, "name": "other"}}), &["the name of another"]);
    stack.deploy(&json!({"launchTemplate": {"id": id, "name": "own", "version": 1}}));
    stack.assert_settled(&json!({"launchTemplate": {"id": id, "version": "1"}}));
}

#[test]
fn the_hints_count_the_instance_store_and_what_bottlerocket_reserves() {
    let hint = |inputs, resource: &str| {
        let stack = Stack::deployed(&with(&inputs, json!({"scalingConfig": {"minSize": 0}})));
        stack.group().asg.tags[&format!("k8s.io/cluster-autoscaler/node-template/resources/{resource}")]
            .clone()
    };
    assert_eq!(
        hint(json!({"instanceTypes": ["g5.8xlarge"], "instanceStore": "RAID0"}), "ephemeral-storage"),
        "756001Mi"
    );
    assert_eq!(
        hint(
            json!({"instanceTypes": ["t4g.small"], "operatingSystem": "Bottlerocket", "maxPods": 110}),
            "memory"
        ),
        "170Mi"
    );
}

#[test]
fn what_an_older_release_let_pass_stops_only_new_nodes() {
    let mut stack = Stack::deployed(&json!({"kubeletExtraArgs": "--v=2"}));
    // As if that release had made the group from these inputs.
    let old = json!({"kubeletExtraArgs": "--v=2", "taints": [{"key": format!("example.com/{}", "x".repeat(61)), "effect": "NO_SCHEDULE"}]});
    stack.resource.as_mut().unwrap().inputs["taints"] = old["taints"].clone();

    let preview = stack.preview(&old).succeeded();
    assert_eq!(preview.op, Op::Same);
    assert_mentions(&preview.warnings, &["taints[0].key: is longer"]);
    assert_eq!(stack.preview(&with(&old, json!({"labels": {"a": "b"}}))).succeeded().op, Op::Update);
    stack.assert_refused(&with(&old, json!({"diskSize": 50})), &["taints[0].key: is longer"]);
}
