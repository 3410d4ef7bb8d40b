//! What `CreateNodegroup` turns away.

use eksnodes_sim::seed;
use serde_json::{Value, json};

use crate::client::{Aws, IN_USE, IPE, IRE, NOT_FOUND, size, volume};

/// Each row is a request's fields, its template's data, the code, and a word of the message.
fn assert_refused(rows: impl IntoIterator<Item = (Value, Value, &'static str, &'static str)>) {
    let aws = Aws::start();
    for (fields, data, code, word) in rows {
        let reply = aws.create(fields.clone(), data.clone());
        assert!(reply.code == code && reply.body.contains(word), "{fields} with {data}: {reply:?}");
        assert!(aws.node_groups().is_empty());
    }
}

#[test]
fn fields_outside_their_limits_are_refused() {
    let taint = |key: &str, effect: &str| json!({ "key": key, "effect": effect });
    let many_taints: Vec<_> = (0..51).map(|n| taint(&format!("k{n}"), "NO_SCHEDULE")).collect();
    let many_tags: Value = (0..51).map(|n| (format!("k{n}"), "v")).collect();
    let rows = [
        (json!({ "nodegroupName": "-workers" }), "name"),
        (json!({ "nodegroupName": "n".repeat(64) }), "name"),
        (json!({ "nodeRole": "demo-node" }), "ARN"),
        (json!({ "nodeRole": seed::UNTRUSTED_ROLE }), "trust"),
        (json!({ "subnets": [] }), "subnet"),
        (json!({ "subnets": ["subnet-00000000"] }), "subnet"),
        (json!({ "scalingConfig": { "minSize": 1 } }), "maxSize"),
        (size(-1, 0, 1), "minSize"),
        (size(0, 0, 0), "maxSize"),
        (size(2, 1, 3), "Minimum"),
        (size(1, 3, 2), "maximum"),
        (json!({ "instanceTypes": vec!["m5.large"; 21] }), "at most 20"),
        (json!({ "instanceTypes": ["m5.enormous"] }), "does not exist"),
        (json!({ "instanceTypes": ["m7g.large"] }), "not a valid instance type"),
        (json!({ "amiType": "AL2_x86_64" }), "does not exist for"),
        (json!({ "amiType": "WINDOWS_CORE_2025_x86_64" }), "does not exist for"),
        (json!({ "amiType": "WINDOWS_CORE_2022_x86_64", "clusterName": "ipv6" }), "IPv6"),
        (json!({ "amiType": "CUSTOM" }), "needs a launch template"),
        (json!({ "capacityType": "spot" }), "capacityType"),
        (json!({ "diskSize": 0 }), "diskSize"),
        (json!({ "remoteAccess": { "ec2SshKey": "nobody" } }), "key pair"),
        (json!({ "version": "1.34" }), "newer"),
        (json!({ "version": "1.29" }), "older"),
        (json!({ "version": "v1.33" }), "not a Kubernetes version"),
        (json!({ "releaseVersion": "1.31.3-20250103" }), "no release"),
        (json!({ "amiType": "BOTTLEROCKET_x86_64", "releaseVersion": "1.34.0" }), "no release"),
        (json!({ "labels": { "team": "" } }), "value"),
        (json!({ "labels": { "a b": "c" } }), "label key"),
        (json!({ "labels": { "eks.amazonaws.com/x": "y" } }), "starts with"),
        (json!({ "taints": [taint("a", "NoSchedule")] }), "effect"),
        (json!({ "taints": [taint("a", "NO_EXECUTE"), taint("a", "NO_EXECUTE")] }), "twice"),
        (json!({ "taints": many_taints }), "at most 50"),
        (json!({ "tags": {} }), "1 to 50"),
        (json!({ "tags": many_tags }), "1 to 50"),
        (json!({ "tags": { "AWS:x": "y" } }), "reserved"),
        (json!({ "updateConfig": {} }), "maxima"),
        (json!({ "updateConfig": { "maxUnavailable": 101 } }), "maxUnavailable"),
        (json!({ "updateConfig": { "maxUnavailable": 1, "maxUnavailablePercentage": 1 } }), "both"),
        (json!({ "nodeRepairConfig": { "maxParallelNodesRepairedCount": 0 } }), "Repaired"),
        (json!({ "nodeRepairConfig": { "nodeRepairConfigOverrides": [{}] } }), "missing"),
        (json!({ "warmPoolConfig": { "enabled": true, "poolState": "Stopped" } }), "poolState"),
        (
            json!({
                "amiType": "BOTTLEROCKET_x86_64",
                "warmPoolConfig": { "enabled": true, "reuseOnScaleIn": true },
            }),
            "Bottlerocket",
        ),
        (json!({ "clientRequestToken": "0".repeat(32) }), "token"),
    ];
    assert_refused(rows.map(|(fields, word)| (fields, Value::Null, IPE, word)));
}

#[test]
fn a_request_that_conflicts_with_its_template_is_refused() {
    let plain = || json!({ "KeyName": "ops" });
    let image = || json!({ "ImageId": seed::CUSTOM_UBUNTU_IMAGE });
    assert_refused([
        (json!({ "diskSize": 50 }), plain(), IPE, "Disk size"),
        (json!({ "remoteAccess": { "ec2SshKey": "ops" } }), plain(), IPE, "remoteAccess"),
        (json!({ "instanceTypes": ["m5.large"] }), json!({ "InstanceType": "m5.large" }), IRE, "both"),
        (json!({ "amiType": "AL2023_x86_64_STANDARD" }), image(), IPE, "amiType"),
        (json!({ "version": "1.33" }), image(), IPE, "Kubernetes version"),
        (json!({ "releaseVersion": "1.33.3-20260120" }), image(), IPE, "releaseVersion"),
        (json!({ "warmPoolConfig": { "enabled": true } }), image(), IPE, "custom AMI"),
        (json!({ "launchTemplate": { "name": "nodes", "id": "lt-00000000" } }), plain(), IPE, "either"),
        (json!({ "launchTemplate": { "name": "nodes", "version": "99" } }), plain(), IPE, "no version"),
        (
            json!({ "capacityType": "CAPACITY_BLOCK", "subnets": [seed::SUBNETS[0]] }),
            plain(),
            IPE,
            "reservation",
        ),
    ]);
}

#[test]
fn a_template_with_what_eks_prohibits_is_refused() {
    let groups = seed::SECURITY_GROUPS;
    let spot_tags = json!([{ "ResourceType": "spot-instances-request", "Tag": [{ "Key": "a" }] }]);
    let rows = [
        (json!({ "ImageId": "resolve:ssm:/x" }), IPE, "SSM"),
        (json!({ "ImageId": "ami-00000000" }), IRE, "does not exist"),
        (json!({ "ImageId": seed::CUSTOM_AL2023_ARM_IMAGE }), IPE, "not a valid instance type"),
        (json!({ "NetworkInterface": [{ "SubnetId": seed::SUBNETS[0] }] }), IPE, "subnet"),
        (json!({ "NetworkInterface": [{ "InterfaceType": "efa" }] }), IRE, "EFA"),
        (json!({ "IamInstanceProfile": { "Name": "x" } }), IPE, "profile"),
        (json!({ "InstanceMarketOptions": { "MarketType": "spot" } }), IPE, "market"),
        (json!({ "HibernationOptions": { "Configured": true } }), IPE, "hibernation"),
        (json!({ "InstanceInitiatedShutdownBehavior": "stop" }), IPE, "shutdown"),
        (json!({ "InstanceRequirements": { "VCpuCount": { "Min": 1 } } }), IPE, "requirements"),
        (
            json!({ "SecurityGroupId": groups, "NetworkInterface": [{ "SecurityGroupId": groups }] }),
            IPE,
            "beside",
        ),
        (json!({ "SecurityGroupId": ["sg-00000000"] }), IRE, "does not exist"),
        (json!({ "MetadataOptions": { "InstanceMetadataTags": "enabled" } }), IRE, "metadata tags"),
        (json!({ "TagSpecification": spot_tags }), IRE, "Spot"),
    ];
    assert_refused(rows.map(|(data, code, word)| (json!({}), data, code, word)));
}

#[test]
fn volumes_that_ebs_cannot_make_are_refused() {
    let rows = [
        (json!({}), "parameter ebs"),
        (json!({ "VolumeSize": 19, "VolumeType": "gp3" }), "snapshot"),
        (json!({ "VolumeSize": 50 }), "no type"),
        (json!({ "VolumeSize": 16_385, "VolumeType": "gp2" }), "size"),
        (json!({ "VolumeType": "gp2", "Iops": 3000 }), "does not take iops"),
        (json!({ "VolumeType": "gp3", "Iops": 2999 }), "iops"),
        (json!({ "VolumeType": "gp3", "Iops": 10_001 }), "allow 10000"),
        (json!({ "VolumeType": "gp3", "Throughput": 751 }), "quarter"),
        (json!({ "VolumeType": "io1" }), "needs iops"),
        (json!({ "VolumeType": "io2", "Iops": 1000, "Throughput": 125 }), "does not take throughput"),
        (json!({ "VolumeSize": 125, "VolumeType": "st1" }), "boot"),
        (json!({ "VolumeType": "fast" }), "volume type"),
        (json!({ "KmsKeyId": "alias/nodes" }), "Encrypted"),
    ];
    assert_refused(rows.map(|(ebs, word)| (json!({}), volume("/dev/xvda", ebs), IRE, word)));
    assert_refused([
        (json!({}), volume("/dev/xvdc", json!({ "Encrypted": true })), IRE, "needs a size"),
        (json!({ "diskSize": 10 }), Value::Null, IRE, "snapshot"),
    ]);
}

#[test]
fn the_cluster_must_exist_be_active_and_have_room() {
    let aws = Aws::with_group(json!({}), Value::Null);
    let create = |fields| aws.create(fields, Value::Null).code;
    assert_eq!(create(json!({})), IN_USE);
    assert_eq!(create(json!({ "clusterName": "absent" })), NOT_FOUND);

    aws.set_cluster_status(seed::NEXT_CLUSTER, "UPDATING").unwrap();
    assert_eq!(create(json!({ "clusterName": seed::NEXT_CLUSTER })), IRE);

    (2..=30).for_each(|n| assert_eq!(create(json!({ "nodegroupName": format!("g{n}") })), "ok"));
    assert_eq!(create(json!({ "nodegroupName": "g31" })), "ResourceLimitExceededException");
}
