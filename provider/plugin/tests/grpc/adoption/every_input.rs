//! Every input that a launch template can hold, edited on an imported group.

use eksnodes_model::inputs::Disruption;
use eksnodes_model::resolve::effects::{HeldIn, Mode, SETTINGS};
use eksnodes_sim::{Service, seed};
use serde_json::{Value as Json, json};

use super::{adopted, data_in_use};
use crate::harness::{Op, Stack, make_template, with};

/// An input, the peer to import, a new value, and how to tell that it has arrived.
type Case = (&'static str, &'static str, Json, fn(&Stack) -> bool);

fn boots_with(stack: &Stack, text: &str) -> bool {
    stack.node().user_data.is_some_and(|user_data| user_data.contains(text))
}

#[rustfmt::skip]
fn cases() -> Vec<Case> {
    let node_config = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {kubelet: {config: {maxPods: 23}}}";
    vec![
        ("instanceTypes", "cluster-api", json!(["m6i.large"]), |s| s.node().instance_type == "m6i.large"),
        ("instanceType", "cluster-api", json!("m6i.large"), |s| s.node().instance_type == "m6i.large"),
        ("diskSize", "eksctl", json!(90), |s| s.node().disks[0].size == 90),
        ("remoteAccess", "eksctl", json!({"ec2SshKey": seed::OTHER_KEY_PAIR}),
            |s| s.node().key_name.as_deref() == Some(seed::OTHER_KEY_PAIR)),
        ("volume", "eksctl", json!({"iops": 4000}),
            |s| data_in_use(s)["BlockDeviceMapping"][0]["Ebs"]["Iops"] == 4000),
        ("extraVolumes", "eksctl", json!([{"deviceName": "/dev/xvdf", "size": 7}]),
            |s| s.node().disk("/dev/xvdf").is_some_and(|disk| disk.size == 7)),
        ("metadataOptions", "eksctl", json!({"httpPutResponseHopLimit": 3}),
            |s| data_in_use(s)["MetadataOptions"]["HttpPutResponseHopLimit"] == 3),
        ("enableIMDSv2", "cluster-api", json!(true),
            |s| data_in_use(s)["MetadataOptions"]["HttpTokens"] == "required"),
        ("securityGroupIds", "eksctl", json!([seed::SECURITY_GROUPS[1]]),
            |s| s.node().security_groups.contains(&seed::SECURITY_GROUPS[1].into())),
        ("attachClusterSecurityGroup", "terraform", json!(true),
            |s| s.node().security_groups.contains(&seed::CLUSTER_SECURITY_GROUP.into())),
        ("amiId", "pulumi-own-image", json!(seed::CUSTOM_UBUNTU_IMAGE),
            |s| s.node().image_id == seed::CUSTOM_UBUNTU_IMAGE),
        ("instanceTags", "eksctl", json!({"team": "red"}), |s| s.node().instance_tags.contains_key("team")),
        ("detailedMonitoring", "eksctl", json!(true), |s| s.node().detailed_monitoring),
        ("cpuOptions", "eksctl", json!({"threadsPerCore": 1}), |s| s.node().capacity["cpu"] == 1000),
        ("enableEnclaves", "pulumi-efa", json!(true), |s| s.node().enclaves),
        ("capacityReservationId", "eksctl", json!(seed::RESERVATION),
            |s| s.node().capacity_reservation.is_some()),
        ("enableEfaSupport", "pulumi-efa", json!(false), |s| data_in_use(s)["NetworkInterface"].is_null()),
        ("placementGroupName", "pulumi-efa", json!("other"),
            |s| s.node().placement_group.as_deref() == Some("other")),
        ("maxPods", "eksctl", json!(23), |s| s.node().capacity["pods"] == 23),
        ("kubelet", "eksctl", json!({"kubeReserved": {"memory": "777Mi"}}), |s| boots_with(s, "777Mi")),
        ("instanceStore", "eksctl", json!("RAID0"), |s| boots_with(s, "RAID0")),
        ("baseLaunchTemplate", "eksctl", json!({"name": "base"}), |s| data_in_use(s)["DisableApiStop"] == true),
        ("kubeletExtraArgs", "eksctl", json!("--max-pods=23"), |s| s.node().capacity["pods"] == 23),
        ("bootstrapExtraArgs", "pulumi-al2", json!("--dns-cluster-ip 172.20.0.53"),
            |s| boots_with(s, "172.20.0.53")),
        ("nodeadmExtraOptions", "eksctl", json!([{"contentType": "application/node.eks.aws", "content": node_config}]),
            |s| s.node().capacity["pods"] == 23),
        ("bottlerocketSettings", "eksctl-bottlerocket", json!({"settings": {"kubernetes": {"max-pods": 23}}}),
            |s| s.node().capacity["pods"] == 23),
        ("hooks", "eksctl", json!([{"name": "greeter", "script": "echo hello"}]),
            |s| boots_with(s, "greeter")),
        ("fileAssets", "eksctl", json!([{"path": "/etc/greeting", "content": "hello"}]),
            |s| boots_with(s, "/etc/greeting")),
        ("egressProxy", "eksctl", json!({"url": "http://proxy.example:3128"}),
            |s| boots_with(s, "proxy.example")),
        ("userData", "pulumi-ubuntu", json!("#!/bin/bash\n/opt/acme/join demo --edited\n"),
            |s| boots_with(s, "--edited")),
        ("taints", "pulumi-al2023", json!([{"key": "edited", "effect": "NO_EXECUTE"}]),
            |s| boots_with(s, "edited")),
    ]
}

#[test]
fn an_edit_of_each_template_input_reaches_the_nodes() {
    let all_in_template = Mode { built_template: true, type_in_template: true, joins_by_our_user_data: true };
    let in_template = SETTINGS.iter().filter(|setting| {
        setting.held_in != HeldIn::Release && setting.held_in.effect(all_in_template) == Disruption::Roll
    });
    // The trigger leaves no trace on a node. Its roll after an import has a test of its own.
    for input in in_template.flat_map(|setting| setting.inputs).filter(|input| **input != "rollTrigger") {
        assert!(
            cases().iter().any(|case| case.0 == *input),
            "{input} can be in a template: add a case for it"
        );
    }

    for (input, peer, value, has_arrived) in cases() {
        println!("{input} on {peer}");
        let (mut stack, mut program) = adopted(peer);
        let other = json!({"GroupName": "other", "Strategy": "cluster"});
        stack.aws.call(Service::Ec2, "CreatePlacementGroup", other).unwrap();
        make_template(&stack.aws, "base", json!({"DisableApiStop": true}));
        if input == "instanceType" {
            program = with(&program, json!({"instanceTypes": null}));
        }
        let program = with(&program, json!({input: value}));
        assert!(!has_arrived(&stack), "the case for {input} changes nothing");

        let op = stack.deploy(&program).op;
        assert!(has_arrived(&stack), "{input} did not reach the nodes: {}", data_in_use(&stack));
        // The reservation is in one zone, and the group has subnets in three.
        if input != "capacityReservationId" {
            assert_eq!((op, stack.group().rolls), (Op::Update, 1), "{input}");
        }
        stack.assert_settled(&program);
    }
}
