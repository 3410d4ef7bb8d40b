//! When a launch template is built, and what disks the nodes end up with.

use eksnodes_sim::Node;
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, assert_mentions, with};

fn created(inputs: Json) -> Stack {
    let mut stack = Stack::new();
    stack.deploy(&inputs);
    stack.assert_settled(&inputs);
    stack
}

fn disks(node: &Node) -> Vec<(&str, u32)> {
    node.disks.iter().map(|disk| (disk.device.as_str(), disk.size)).collect()
}

fn mappings(stack: &Stack) -> Json {
    stack.request("CreateLaunchTemplate")["LaunchTemplateData"]["BlockDeviceMapping"].clone()
}

#[test]
fn with_neither_there_is_no_template_and_no_size() {
    let stack = created(json!({}));
    assert!(stack.aws.launch_templates().is_empty());
    assert_eq!(stack.request("CreateNodegroup")["diskSize"], Json::Null);
    assert_eq!(disks(&stack.node()), [("/dev/xvda", 20)]);
}

#[test]
fn a_disk_size_alone_goes_on_the_group() {
    let stack = created(json!({"diskSize": 50, "instanceTypes": ["m5.large"]}));
    assert!(stack.aws.launch_templates().is_empty());
    assert_eq!(stack.request("CreateNodegroup")["diskSize"], 50);
    assert_eq!(disks(&stack.node()), [("/dev/xvda", 50)]);
}

#[test]
fn a_template_without_a_disk_size_has_no_mappings() {
    let stack = created(json!({"enableIMDSv2": true}));
    assert_eq!(mappings(&stack), Json::Null);
    assert_eq!(stack.request("CreateNodegroup")["diskSize"], Json::Null);
    assert_eq!(disks(&stack.node()), [("/dev/xvda", 20)]);
}

#[test]
fn with_both_the_size_reaches_the_device_that_pods_use() {
    for (os, device, expected) in [
        ("AL2023", "/dev/xvda", vec![("/dev/xvda", 64)]),
        ("AL2", "/dev/xvda", vec![("/dev/xvda", 64)]),
        ("Bottlerocket", "/dev/xvdb", vec![("/dev/xvda", 2), ("/dev/xvdb", 64)]),
        ("Windows", "/dev/sda1", vec![("/dev/sda1", 64)]),
    ] {
        let stack = created(
            json!({"clusterName": "legacy", "operatingSystem": os, "diskSize": 64, "enableIMDSv2": true}),
        );
        let ebs = json!({"VolumeSize": 64, "VolumeType": "gp3", "DeleteOnTermination": true});
        assert_eq!(mappings(&stack), json!([{"DeviceName": device, "Ebs": ebs}]));
        assert_eq!(stack.request("CreateNodegroup")["diskSize"], Json::Null);
        assert_eq!(disks(&stack.node()), expected);
    }
}

#[test]
fn empty_and_default_values_need_no_template() {
    let stack = created(json!({
        "securityGroupIds": [], "extraVolumes": [], "metadataOptions": {}, "volume": {"encrypted": false},
        "attachClusterSecurityGroup": true, "launchTemplatePolicy": "WhenNeeded", "launchTemplate": {"id": ""},
    }));
    assert!(stack.aws.launch_templates().is_empty());
}

#[test]
fn a_new_size_in_a_template_is_one_roll_and_no_replacement() {
    let inputs = json!({"diskSize": 100, "enableIMDSv2": true});
    let mut stack = Stack::deployed(&inputs);
    let arn = stack.group().arn;

    let preview = stack.deploy(&with(&inputs, json!({"diskSize": 200})));
    assert_eq!(preview.op, Op::Update);
    assert_eq!(preview.warnings, "rolls 2 nodes, 1 at a time, because diskSize changes from 100 to 200\n");
    assert_eq!(
        stack.written(),
        ["CreateLaunchTemplateVersion", "UpdateNodegroupVersion", "ModifyLaunchTemplate"]
    );
    assert_eq!((stack.group().arn, stack.group().rolls), (arn, 1));
    assert_eq!(disks(&stack.node()), [("/dev/xvda", 200)]);
}

#[test]
fn removing_the_size_takes_the_mapping_out_again() {
    let mut stack = Stack::deployed(&json!({"diskSize": 100, "enableIMDSv2": true}));
    stack.deploy(&json!({"enableIMDSv2": true}));
    assert_eq!(
        stack.request("CreateLaunchTemplateVersion")["LaunchTemplateData"]["BlockDeviceMapping"],
        Json::Null
    );
    assert_eq!(disks(&stack.node()), [("/dev/xvda", 20)]);
}

#[test]
fn a_new_size_on_the_group_is_a_replacement() {
    let mut stack = Stack::deployed(&json!({"diskSize": 50}));
    let preview = stack.deploy(&json!({"diskSize": 80}));
    assert_eq!(preview.op, Op::Replace);
    assert_mentions(
        &preview.warnings,
        &["replaces the group (2 nodes) because diskSize changes from 50 to 80"],
    );
    assert_eq!(disks(&stack.node()), [("/dev/xvda", 80)]);
    assert_eq!(stack.aws.node_groups().len(), 1);
}

#[test]
fn volume_settings_reach_the_disk() {
    let volume = json!({"type": "GP3", "iops": 6000, "throughput": 500});
    let disk = created(json!({"diskSize": 100, "volume": volume})).node().disks[0].clone();
    assert_eq!((&*disk.volume_type, disk.iops, disk.throughput), ("gp3", Some(6000), Some(500)));
}

#[test]
fn encryption_covers_every_volume_of_the_node() {
    let key = "arn:aws:kms:us-west-2:123456789012:key/nodes";
    let stack = created(json!({
        "operatingSystem": "Bottlerocket", "diskSize": 40, "volume": {"kmsKeyId": key},
        "extraVolumes": [{"deviceName": "/dev/xvdf", "size": 500, "type": "st1"}],
    }));
    let node = stack.node();
    assert_eq!(disks(&node), [("/dev/xvda", 2), ("/dev/xvdb", 40), ("/dev/xvdf", 500)]);
    assert!(node.disks.iter().all(|disk| disk.encrypted && disk.kms_key_id.as_deref() == Some(key)));
}

#[test]
fn an_extra_volume_alone_leaves_the_root_unmapped() {
    let stack = created(json!({"extraVolumes": [{"deviceName": "/dev/xvdf", "size": 10}]}));
    assert_eq!(mappings(&stack).as_array().unwrap().len(), 1);
    assert_eq!(disks(&stack.node()), [("/dev/xvda", 20), ("/dev/xvdf", 10)]);
}

#[test]
fn a_volume_without_a_size_is_refused() {
    Stack::new().assert_refused(&json!({"volume": {"type": "gp3"}}), &["volume: ", "Set diskSize"]);
}

#[test]
fn naming_the_size_that_the_group_has_anyway_is_no_change() {
    let mut stack = Stack::deployed(&json!({}));
    stack.assert_settled(&json!({"diskSize": 20}));
    stack.assert_settled(&json!({}));
}
