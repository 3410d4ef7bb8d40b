//! What the model nodes look like.

use std::io::Write;

use eksnodes_sim::{Node, seed};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::client::{Aws, base64, mime, size, volume};

const GIB: u64 = 1 << 30;

#[track_caller]
fn node(fields: Value, data: Value) -> Node {
    Aws::with_group(fields, data).node()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn disks_are_the_images_overlaid_by_the_request() {
    let sized = |device| volume(device, json!({ "VolumeSize": 80, "VolumeType": "gp3" }));
    let rows = [
        (json!({}), Value::Null, "/dev/xvda 20"),
        (json!({ "diskSize": 80 }), Value::Null, "/dev/xvda 80"),
        (json!({}), json!({ "KeyName": "ops" }), "/dev/xvda 20"),
        (json!({}), sized("/dev/xvda"), "/dev/xvda 80"),
        (json!({}), sized("/dev/sda1"), "/dev/xvda 20, /dev/sda1 80"),
        (
            json!({ "amiType": "BOTTLEROCKET_x86_64", "diskSize": 80 }),
            Value::Null,
            "/dev/xvda 2, /dev/xvdb 80",
        ),
        (json!({ "amiType": "BOTTLEROCKET_x86_64" }), sized("/dev/xvda"), "/dev/xvda 80, /dev/xvdb 20"),
        (json!({ "amiType": "WINDOWS_FULL_2022_x86_64" }), Value::Null, "/dev/sda1 50"),
    ];
    for (fields, data, expected) in rows {
        let disks = node(fields, data).disks.into_iter().map(|disk| format!("{} {}", disk.device, disk.size));
        assert_eq!(disks.collect::<Vec<_>>().join(", "), expected);
    }
}

#[test]
fn any_security_group_in_the_template_displaces_the_clusters() {
    assert_eq!(node(json!({}), json!({ "KeyName": "ops" })).security_groups, [seed::CLUSTER_SECURITY_GROUP]);
    let own = node(json!({}), json!({ "SecurityGroupId": seed::SECURITY_GROUPS }));
    assert_eq!(own.security_groups, seed::SECURITY_GROUPS);
}

#[test]
fn the_hop_limit_depends_on_the_system_and_the_template() {
    for (fields, data, hops) in [
        (json!({}), Value::Null, 1),
        (json!({ "amiType": "BOTTLEROCKET_x86_64" }), Value::Null, 2),
        (json!({ "amiType": "BOTTLEROCKET_x86_64" }), json!({ "KeyName": "ops" }), 1),
        (json!({}), json!({ "MetadataOptions": { "HttpPutResponseHopLimit": 3 } }), 3),
    ] {
        assert_eq!(node(fields, data).metadata_options.hop_limit, hops);
    }
}

#[test]
fn nodes_carry_the_labels_of_eks_and_kubernetes() {
    let fields =
        json!({ "capacityType": "SPOT", "amiType": "WINDOWS_CORE_2019_x86_64", "labels": { "a": "b" } });
    let labels = node(fields, json!({ "InstanceType": "m5.large" })).labels;
    for (key, value) in [
        ("a", "b"),
        ("eks.amazonaws.com/capacityType", "SPOT"),
        ("eks.amazonaws.com/nodegroup", "workers"),
        ("eks.amazonaws.com/sourceLaunchTemplateVersion", "1"),
        ("kubernetes.io/arch", "amd64"),
        ("kubernetes.io/os", "windows"),
        ("node.kubernetes.io/instance-type", "m5.large"),
        ("node.kubernetes.io/windows-build", "10.0.17763"),
        ("topology.kubernetes.io/zone", "us-west-2a"),
    ] {
        assert_eq!(labels[key], value);
    }
}

#[test]
fn nodes_spread_over_zones_and_spot_over_types() {
    for (capacity_type, second) in [("ON_DEMAND", "m5.large"), ("SPOT", "m6i.large")] {
        let mut fields = size(3, 3, 3);
        fields["capacityType"] = json!(capacity_type);
        fields["instanceTypes"] = json!(["m5.large", "m6i.large"]);
        let nodes = Aws::with_group(fields, Value::Null).group().nodes;
        assert_eq!(nodes.iter().map(|node| &*node.zone).collect::<Vec<_>>(), seed::ZONES);
        assert_eq!(nodes[1].instance_type, second);
    }
}

#[test]
fn allocatable_is_what_the_reservations_leave() {
    let node = node(json!({ "instanceTypes": ["m5.large"], "diskSize": 100 }), Value::Null);
    assert_eq!((node.capacity["cpu"], node.allocatable["cpu"]), (2000, 1930));
    assert_eq!(node.capacity["memory"] - node.allocatable["memory"], (11 * 29 + 255 + 100) << 20);
    assert_eq!(
        (node.capacity["ephemeral-storage"], node.allocatable["ephemeral-storage"]),
        (100 * GIB, 89 * GIB)
    );
}

#[test]
fn pods_and_devices_follow_the_instance_type_and_image() {
    let second = json!({ "InterfaceType": "efa-only", "NetworkCardIndex": 1, "DeviceIndex": 1 });
    let efa = json!({ "NetworkInterface": [{ "InterfaceType": "efa" }, second] });
    let (standard, nvidia) = ("AL2023_x86_64_STANDARD", "AL2023_x86_64_NVIDIA");
    let rows = [
        (standard, vec!["m5.4xlarge"], Value::Null, "pods", Some(110)),
        (standard, vec!["m5.xlarge", "t3.medium"], Value::Null, "pods", Some(17)),
        (nvidia, vec!["p5.48xlarge"], Value::Null, "pods", Some(100)),
        (nvidia, vec!["p5.48xlarge"], Value::Null, "nvidia.com/gpu", Some(8)),
        (nvidia, vec!["p5.48xlarge"], efa, "vpc.amazonaws.com/efa", Some(2)),
        (standard, vec!["g5.xlarge"], Value::Null, "nvidia.com/gpu", None),
        (standard, vec!["g4ad.xlarge"], Value::Null, "amd.com/gpu", Some(1)),
        ("AL2023_x86_64_NEURON", vec!["inf2.xlarge"], Value::Null, "aws.amazon.com/neuroncore", Some(2)),
        (
            "WINDOWS_CORE_2022_x86_64",
            vec!["m5.large"],
            Value::Null,
            "vpc.amazonaws.com/PrivateIPv4Address",
            Some(9),
        ),
    ];
    for (ami_type, types, data, resource, amount) in rows {
        let node = node(json!({ "amiType": ami_type, "instanceTypes": types }), data);
        assert_eq!(node.allocatable.get(resource).copied(), amount, "{resource} of {types:?}");
    }
}

#[test]
fn merged_user_data_can_set_max_pods() {
    let config = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n\
        spec: {kubelet: {config: {maxPods: 9}, flags: [--max-pods=42]}}";
    for (ami_type, text) in [
        ("AL2023_x86_64_STANDARD", mime("application/node.eks.aws", config)),
        ("AL2023_x86_64_STANDARD", mime("application/node.eks.aws", &base64(gzip(config)))),
        ("BOTTLEROCKET_x86_64", "[settings.kubernetes]\nmax-pods = 42".to_owned()),
    ] {
        let node = node(json!({ "amiType": ami_type }), json!({ "UserData": base64(&text) }));
        assert_eq!((node.allocatable["pods"], node.user_data), (42, Some(text)));
    }
}

#[test]
fn a_pinned_image_joins_when_its_user_data_bootstraps_it() {
    let aws = Aws::start();
    let cluster = &aws.get("/clusters/legacy").json()["cluster"];
    let (endpoint, authority) = (&cluster["endpoint"], &cluster["certificateAuthority"]["data"]);
    let flags = "--max-pods=42 --register-with-taints=a=b:NoSchedule";
    let node_config = format!(
        "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  kubelet: {{flags: ['{flags}']}}\n  \
         cluster: {{name: legacy, apiServerEndpoint: {endpoint}, \
         certificateAuthority: {authority}, cidr: 172.20.0.0/16}}"
    );
    let script = format!("#!/bin/sh\n/etc/eks/bootstrap.sh legacy --kubelet-extra-args '{flags}'");
    let packed = format!("#!/bin/sh\nbase64 -d <<EOF | gunzip | sh\n{}\nEOF\n", base64(gzip(&script)));
    let settings = format!(
        "[settings.kubernetes]\ncluster-name = 'legacy'\napi-server = {endpoint}\n\
         cluster-certificate = {authority}\nmax-pods = 42\nnode-taints.a = ['b:NoSchedule']"
    );
    let powershell = format!(
        "<powershell>Start-EKSBootstrap.ps1 -EKSClusterName legacy -KubeletExtraArgs '{flags}'</powershell>"
    );
    for (ami_type, user_data) in [
        ("AL2023_x86_64_STANDARD", base64(&node_config)),
        ("AL2023_x86_64_STANDARD", base64(gzip(&mime("application/node.eks.aws", &node_config)))),
        ("AL2_x86_64", base64(script)),
        ("AL2_x86_64", base64(mime("text/x-shellscript", &packed))),
        ("BOTTLEROCKET_x86_64", base64(settings)),
        ("WINDOWS_CORE_2022_x86_64", base64(powershell)),
    ] {
        let image = &aws.releases(ami_type, "1.30")[0].image_id;
        let node =
            node(json!({ "clusterName": "legacy" }), json!({ "ImageId": image, "UserData": user_data }));
        assert_eq!(
            (node.allocatable["pods"], &*node.taints[0].value, &*node.version),
            (42, "b", "1.30"),
            "{ami_type}"
        );
    }
}

#[test]
fn absurdly_nested_user_data_only_fails_the_group() {
    let multipart =
        |n| format!("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary={n}x\n\n--{n}x\n");
    for (image, text) in [
        (seed::CUSTOM_AL2023_IMAGE, "[".repeat(100_000)),
        (seed::CUSTOM_AL2023_IMAGE, "- ".repeat(100_000)),
        (seed::CUSTOM_AL2023_IMAGE, (0..1500).map(multipart).collect()),
        (seed::CUSTOM_BOTTLEROCKET_IMAGE, format!("a = {}", "[".repeat(100_000))),
    ] {
        let aws = Aws::with_group(json!({}), json!({ "ImageId": image, "UserData": base64(gzip(&text)) }));
        assert_eq!(aws.status(), "CREATE_FAILED");
    }
}
