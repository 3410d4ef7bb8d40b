//! What Check refuses, in its own words.

use proptest::prelude::*;
use serde_json::{Value as Json, json};

use crate::fixtures::{custom_image, elaborate, failures, problems, seeded};

/// Each case with all that is said of it. Every one must be refused.
pub fn refusals(cases: &[Json]) -> String {
    let report = |case: &Json| {
        let failures = failures(case);
        assert!(!failures.is_empty(), "{case} was accepted");
        let shown: String = case.to_string().chars().take(160).collect();
        format!("{shown}\n    {}\n", failures.join("\n    "))
    };
    cases.iter().map(report).collect()
}

#[test]
fn types_keys_and_words() {
    insta::assert_snapshot!(refusals(&[
        json!({"clusterName": "", "nodeRoleArn": 7}),
        json!({"disksize": 50, "scalingConfig": {"minSzie": 1}, "colour": "red"}),
        json!({"diskSize": 50.5, "scalingConfig": {"minSize": -1, "maxSize": 1e12}}),
        json!({"diskSize": "large", "labels": ["a"], "subnetIds": "subnet-a", "gpu": "yes"}),
        json!({"version": 1.3}),
        json!({"capacityType": "spott", "amiType": "AL2023_x86_64", "operatingSystem": "Ubuntu"}),
        json!({"taints": [{"value": "x"}], "instanceTypes": vec!["m5.large"; 21]}),
        json!({"tags": {"big": "x".repeat(1 << 20)}}),
    ]));
}

#[test]
fn windows_nodes_whose_template_names_the_image_need_an_access_entry() {
    let is_warned =
        |inputs| problems(&inputs).warnings.iter().any(|it| it.to_string().contains("EC2_WINDOWS"));
    assert!(is_warned(custom_image("Windows")));
    assert!(is_warned(json!({"operatingSystem": "Windows", "maxPods": 20})));
    assert!(!is_warned(json!({"operatingSystem": "Windows"})));
}

#[test]
fn identity_and_capacity() {
    insta::assert_snapshot!(refusals(&[
        json!({"clusterName": "arn:aws:eks:us-west-2:1:cluster/demo", "nodeRoleArn": "arn:aws:iam::1:instance-profile/x"}),
        json!({"nodeGroupName": "-x", "nodeGroupNamePrefix": "x".repeat(38)}),
        json!({"subnetIds": ["vpc-1"]}),
        json!({"instanceTypes": ["m5.large", "m5.large", "m5.huge", "mac2.metal"]}),
        json!({"scalingConfig": {"minSize": 5, "maxSize": 4}}),
        json!({"scalingConfig": {"minSize": 2, "desiredSize": 1}}),
        json!({"scalingConfig": {"maxSize": 2, "desiredSize": 3}}),
        json!({"capacityType": "CAPACITY_BLOCK"}),
        json!({"warmPoolConfig": {"minSize": 1}, "nodeRepairConfig": {"maxParallelNodesRepairedCount": 1}}),
        json!({"operatingSystem": "Bottlerocket", "warmPoolConfig": {"enabled": true, "poolState": "Hibernated", "reuseOnScaleIn": true}}),
        json!({"nodeRepairConfig": {"enabled": true, "maxUnhealthyNodeThresholdCount": 1, "maxUnhealthyNodeThresholdPercentage": 1}}),
        json!({"updateConfig": {"maxUnavailable": 3}}),
    ]));
}

#[test]
fn images_and_versions() {
    insta::assert_snapshot!(refusals(&[
        json!({"amiType": "AL2023_x86_64_STANDARD", "operatingSystem": "Bottlerocket", "gpu": true}),
        json!({"amiType": "AL2023_x86_64_NVIDIA", "gpu": false}),
        json!({"amiType": "BOTTLEROCKET_ARM_64"}),
        json!({"instanceTypes": ["m5.large", "g5.xlarge"]}),
        json!({"operatingSystem": "Windows", "instanceTypes": ["m7g.large"]}),
        json!({"operatingSystem": "Windows", "gpu": true}),
        json!({"operatingSystem": "AL2", "version": "1.32", "instanceTypes": ["g5g.xlarge"]}),
        json!({"operatingSystem": "AL2"}),
        json!({"amiType": "WINDOWS_CORE_2025_x86_64"}),
        json!({"version": "v1.33.2"}),
        json!({"version": "1.35"}),
        json!({"version": "1.29"}),
        json!({"releaseVersion": "1.32.9-20250920"}),
        json!({"releaseVersion": "1.34.0", "operatingSystem": "Bottlerocket"}),
    ]));
}

#[test]
fn labels_taints_and_tags() {
    insta::assert_snapshot!(refusals(&[
        json!({"labels": {"a b": "x", "empty": "", "value": "-x", "Example.com/x": "x"}}),
        json!({"labels": {"kubernetes.io/os": "x", "eks.amazonaws.com/x": "x", "kops.k8s.io/x": "x"}}),
        json!({"labels": {format!("example.com/{}", "x".repeat(52)): "x"}}),
        json!({"taints": [{"key": "a/b/c", "value": "x y", "effect": "NoSchedule"}]}),
        json!({"taints": [{"key": "a", "effect": "NoSchedule"}, {"key": "a", "value": "b", "effect": "NO_SCHEDULE"}]}),
        json!({"tags": {"AWS:x": "", "eks:nodegroup-name": "", "eksnodes:owner": "", "a": "x,y", "": "", "long": "x".repeat(257)}}),
        json!({"tags": (0..47).map(|n| (format!("k{n}"), "v")).collect::<Json>()}),
    ]));
}

#[test]
fn disks() {
    let sized = |volume: Json| json!({"diskSize": 20, "volume": volume});
    insta::assert_snapshot!(refusals(&[
        json!({"volume": {"encrypted": true}}),
        json!({"diskSize": 19}),
        json!({"diskSize": 49, "operatingSystem": "Windows"}),
        sized(json!({"type": "gp2", "iops": 3000, "throughput": 125})),
        sized(json!({"type": "io1"})),
        sized(json!({"type": "io1", "iops": 1001})),
        sized(json!({"iops": 2999})),
        sized(json!({"iops": 10001})),
        sized(json!({"throughput": 751})),
        sized(json!({"type": "st1"})),
        sized(json!({"kmsKeyId": "alias/x", "encrypted": false})),
        json!({"extraVolumes": [{"deviceName": "data", "size": 1}, {"deviceName": "/dev/sda1", "size": 1}]}),
        json!({"extraVolumes": [{"deviceName": "/dev/sdf", "size": 1}, {"deviceName": "/dev/xvdf", "size": 1}]}),
        json!({"operatingSystem": "Bottlerocket", "extraVolumes": [{"deviceName": "/dev/xvdb", "size": 1}]}),
        json!({"diskSize": 20, "volume": {"encrypted": true}, "extraVolumes": [{"deviceName": "xvdf", "size": 1, "encrypted": false}]}),
    ]));
}

#[test]
fn templates() {
    insta::assert_snapshot!(refusals(&[
        json!({"launchTemplate": {"version": "latest"}}),
        json!({"launchTemplate": {"id": "mine", "name": "mine"}}),
        json!({"launchTemplate": {"id": "lt-1"}, "remoteAccess": {"ec2SshKey": "k"}, "securityGroupIds": ["sg-1"]}),
        json!({"remoteAccess": {"sourceSecurityGroupIds": ["default"]}}),
        json!({"enableIMDSv2": true, "metadataOptions": {"httpTokens": "optional", "httpEndpoint": "disabled"}}),
        json!({"attachClusterSecurityGroup": false}),
    ]));
}

#[test]
fn labels_that_a_kubelet_may_set_are_accepted() {
    let keys = [
        "node.kubernetes.io/lifecycle",
        "a.kubelet.kubernetes.io/x",
        "topology.kubernetes.io/zone",
        "cluster.x-k8s.io/a",
        "k8s.amazonaws.com/accelerator",
    ];
    assert_eq!(
        failures(&json!({"labels": keys.map(|key| (key, "x")).into_iter().collect::<Json>()})),
        [""; 0]
    );
}

/// The JSON pointer of every value inside `json`.
fn pointers(json: &Json, at: String) -> Vec<String> {
    let children: Vec<(String, &Json)> = match json {
        Json::Object(entries) => entries.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Json::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
        }
        _ => vec![],
    };
    let below = children.into_iter().flat_map(|(key, child)| pointers(child, format!("{at}/{key}")));
    below.chain((!at.is_empty()).then(|| at.clone())).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn making_any_parts_of_valid_inputs_unknown_adds_no_failure(
        unknown in prop::sample::subsequence(pointers(&elaborate(), String::new()), 0..4),
    ) {
        let mut inputs = elaborate();
        for pointer in &unknown {
            inputs.pointer_mut(pointer).map(Json::take);
        }
        prop_assert_eq!(failures(&inputs), [""; 0]);
    }
}

#[test]
fn autoscaler_hints_and_instance_tags() {
    let many = |count: usize| (0..count).map(|n| (format!("k{n}"), "v")).collect::<Json>();
    let empty_group = |key: &str, value: Json| json!({"scalingConfig": {"minSize": 0}, key: value});
    insta::assert_snapshot!(refusals(&[
        json!({"autoscalerHints": {"resources": {"a b": "1", "memory": "4GB", format!("{}.com/{}", "x".repeat(40), "y".repeat(40)): "1"}}}),
        json!({"autoscalerHints": {"options": {"scaleDownUnneededTim": "1m", "colour": "red"}}}),
        json!({"autoscalerHints": {"options": {
            "scaledownutilizationthreshold": "50", "scaleDownUnreadyTime": "10", "ignoreDaemonSetsUtilization": "yes",
        }}}),
        empty_group("labels", many(46)),
        json!({"tags": many(46)}),
        json!({"instanceTags": many(46)}),
        json!({"instanceTags": {"aws:x": "y"}, "suspendedProcesses": ["AZRebalence", "Launch"]}),
    ]));
}
