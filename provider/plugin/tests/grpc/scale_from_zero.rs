//! The node that the cluster autoscaler imagines from an empty group's tags, against the one that comes.

use std::collections::BTreeMap;

use eksnodes_sim::{Node, NodeTaint, Service, seed};
use serde_json::{Value as Json, json};

use crate::harness::{Stack, make_template, with};

const PREFIX: &str = "k8s.io/cluster-autoscaler/node-template/";

#[derive(Debug, Default)]
struct TemplateNode {
    labels: BTreeMap<String, String>,
    taints: Vec<NodeTaint>,
    resources: BTreeMap<String, u64>,
}

/// By the autoscaler's documented rules: its guesses from the first instance type, and the tags over them.
fn imagine(stack: &Stack, instance_type: &str) -> TemplateNode {
    let described = stack
        .aws
        .call(Service::Ec2, "DescribeInstanceTypes", json!({"InstanceType": [instance_type]}))
        .unwrap();
    let number = |name: &str| {
        find(&described, name).map_or(0, |found| found.to_string().trim_matches('"').parse::<u64>().unwrap())
    };
    let gpus = find(&described, "gpus")
        .and_then(|gpus| find(gpus, "count"))
        .map_or(0, |count| count.as_u64().unwrap());
    let mut node = TemplateNode::default();
    node.labels.insert("kubernetes.io/os".into(), "linux".into());
    let nominal = [
        ("cpu", number("defaultVCpus") * 1000),
        ("memory", number("sizeInMiB").max(1) << 20),
        ("pods", 110),
        ("nvidia.com/gpu", gpus),
    ];
    node.resources.extend(nominal.map(|(name, amount)| (name.into(), amount)));

    for (key, value) in stack.group().asg.tags {
        match key.strip_prefix(PREFIX).and_then(|hint| hint.split_once('/')) {
            Some(("label", name)) => drop(node.labels.insert(name.into(), value)),
            Some(("resources", name)) => drop(node.resources.insert(name.into(), quantity(name, &value))),
            Some(("taint", key)) => {
                // A value in any other form is silently ignored.
                let parts = value
                    .split_once(':')
                    .filter(|(_, effect)| ["NoSchedule", "NoExecute", "PreferNoSchedule"].contains(effect));
                node.taints.extend(parts.map(|(value, effect)| NodeTaint {
                    key: key.into(),
                    value: value.into(),
                    effect: effect.into(),
                }));
            }
            _ => {}
        }
    }
    node
}

fn find<'a>(json: &'a Json, name: &str) -> Option<&'a Json> {
    let children: Vec<&Json> = json
        .as_array()
        .into_iter()
        .flatten()
        .chain(json.as_object().into_iter().flat_map(|o| o.values()))
        .collect();
    json.get(name).or_else(|| children.into_iter().find_map(|child| find(child, name)))
}

/// In the simulator's units: thousandths of a core, bytes, or a count.
fn quantity(resource: &str, text: &str) -> u64 {
    let (digits, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = match (resource, suffix) {
        ("cpu", "m") => 1,
        ("cpu", "") => 1000,
        (_, "") => 1,
        (_, "Mi") => 1 << 20,
        (_, "Gi") => 1 << 30,
        _ => panic!("{resource} is {text}"),
    };
    digits.parse::<u64>().unwrap() * unit
}

/// Deploys an empty group, grows it to one node, and holds the two against each other.
fn grow(stack: &mut Stack, inputs: &Json) -> (TemplateNode, Node) {
    let inputs = with(inputs, json!({"scalingConfig": {"minSize": 0, "desiredSize": 0, "maxSize": 5}}));
    stack.up(&inputs).succeeded();
    let group = stack.group();
    assert!(group.nodes.is_empty());
    stack.aws.autoscale(&group.cluster, &group.name, 1).unwrap();
    let real = stack.node();
    let mut imagined = imagine(stack, inputs["instanceTypes"][0].as_str().unwrap_or(&real.instance_type));

    for (key, value) in &imagined.labels {
        assert_eq!(real.labels.get(key), Some(value), "{key} of {inputs}");
    }
    for (key, value) in stack.output("nodeLabels").as_object().unwrap() {
        assert_eq!(json!(real.labels.get(key)), *value, "the output {key} of {inputs}");
    }
    let mut taints = real.taints.clone();
    taints.sort();
    imagined.taints.sort();
    assert_eq!(imagined.taints, taints, "{inputs}");
    for (name, hinted) in &imagined.resources {
        let allocatable = real.allocatable.get(name).copied().unwrap_or_default();
        assert!(*hinted <= allocatable, "{name} is overstated for {inputs}: {hinted} > {allocatable}");
    }
    stack.destroy().succeeded();
    (imagined, real)
}

/// With one instance type nothing need be understated either, or pods that would fit stay pending.
fn assert_close((imagined, real): &(TemplateNode, Node)) {
    for (name, allocatable) in &real.allocatable {
        let hinted = imagined.resources.get(name).copied().unwrap_or_default();
        assert!(hinted * 100 >= allocatable * 96, "{name} is understated: {hinted} < {allocatable}");
    }
}

#[test]
fn the_imagined_node_is_the_real_one_for_every_system_capacity_type_and_disk() {
    let mut stack = Stack::new();
    let taints = json!([{"key": "example.com/pool", "value": "batch", "effect": "NO_SCHEDULE"}, {"key": "bare", "effect": "NO_EXECUTE"}]);
    let dressed = json!({"labels": {"pool": "batch", "example.com/team": "data"}, "taints": taints});
    for os in ["AL2023", "AL2", "Bottlerocket", "Windows"] {
        for capacity in ["SPOT", "ON_DEMAND"] {
            for dress in [json!({}), dressed.clone()] {
                for disk in [json!({}), json!({"diskSize": 200}), json!({"diskSize": 75, "maxPods": 20})] {
                    let base = json!({"clusterName": "legacy", "operatingSystem": os, "capacityType": capacity, "instanceTypes": ["m5.large"]});
                    let nodes = grow(&mut stack, &with(&with(&base, dress.clone()), disk));
                    assert_close(&nodes);
                    let fits_a_spot_pod = |labels: &BTreeMap<String, String>| {
                        labels["eks.amazonaws.com/capacityType"] == "SPOT"
                    };
                    assert_eq!(
                        [fits_a_spot_pod(&nodes.0.labels), fits_a_spot_pod(&nodes.1.labels)],
                        [capacity == "SPOT"; 2]
                    );
                    assert!(!nodes.0.labels.contains_key("capacityType"));
                }
            }
        }
    }
}

#[test]
fn accelerators_large_machines_and_bootstrap_settings_are_hinted_exactly() {
    let mut stack = Stack::new();
    let efa = json!({"NetworkInterface": [{"DeviceIndex": 0, "InterfaceType": "efa"}], "InstanceType": "c5n.18xlarge",
        "BlockDeviceMapping": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 300, "VolumeType": "gp3"}}]});
    let node_config = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  kubelet:\n    config: {maxPods: 7}\n    \
        flags: [--node-labels=a=b, '--register-with-taints=c=d:NoSchedule']";
    let settings = json!({"max-pods": 12, "node-labels": {"a": "b"}, "node-taints": {"c": ["d:NoSchedule"]}});
    for inputs in [
        json!({"instanceTypes": ["g5.xlarge"]}),
        json!({"instanceTypes": ["g5.xlarge"], "gpu": false}),
        json!({"instanceTypes": ["g4ad.xlarge"]}),
        json!({"instanceTypes": ["p5.48xlarge"], "subnetIds": [seed::SUBNETS[0]]}),
        json!({"instanceTypes": ["inf2.xlarge"]}),
        json!({"instanceTypes": ["inf2.xlarge"], "operatingSystem": "Bottlerocket"}),
        json!({"instanceTypes": ["m5.4xlarge"]}),
        json!({"instanceTypes": ["m5.4xlarge"], "cpuOptions": {"threadsPerCore": 1}}),
        json!({"instanceTypes": ["p5.48xlarge"], "subnetIds": [seed::SUBNETS[0]], "enableEfaSupport": true}),
        json!({"instanceTypes": ["x8g.16xlarge"]}),
        json!({"amiType": "WINDOWS_FULL_2019_x86_64"}),
        json!({"kubeletExtraArgs": "--max-pods 9 --node-labels=a=b --register-with-taints=c=d:NoExecute"}),
        json!({"operatingSystem": "Bottlerocket", "bottlerocketSettings": {"settings": {"kubernetes": settings}}}),
        json!({"nodeadmExtraOptions": [{"contentType": "application/node.eks.aws", "content": node_config}]}),
        json!({"amiId": seed::CUSTOM_AL2023_IMAGE, "operatingSystem": "AL2023"}),
        json!({"launchTemplate": {"id": make_template(&stack.aws, "efa", efa)}}),
    ] {
        let nodes = grow(&mut stack, &inputs);
        assert_close(&nodes);
        assert_eq!(nodes.0.labels.get("a"), nodes.1.labels.get("a"));
    }
}

#[test]
fn zone_and_type_are_hinted_only_where_there_is_one_and_resources_are_the_smallest() {
    let mut stack = Stack::new();
    let has = |node: &TemplateNode| {
        ["topology.kubernetes.io/zone", "node.kubernetes.io/instance-type"]
            .map(|key| node.labels.contains_key(key))
    };
    let (narrow, _) =
        grow(&mut stack, &json!({"instanceTypes": ["t3.small"], "subnetIds": [seed::SUBNETS[1]]}));
    let (wide, _) = grow(&mut stack, &json!({"instanceTypes": ["m5.xlarge", "t3.small"]}));
    assert_eq!((has(&narrow), has(&wide)), ([true; 2], [false; 2]));
    assert_eq!(wide.resources, narrow.resources);
}
