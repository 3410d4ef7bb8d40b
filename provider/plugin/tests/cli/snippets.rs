//! The YAML programs in the schema's descriptions. `make lint` checks the types of the other languages'.

use std::fs;

use eksnodes_sim::{Options, Simulator, seed};
use serde_json::json;

use crate::harness::{Stack, toolchain};

fn deploy(snippet: &str) -> (Stack, Simulator) {
    let aws = Simulator::start(Options::default()).unwrap();
    (run(snippet, &aws), aws)
}

fn run(snippet: &str, aws: &Simulator) -> Stack {
    let source = fs::read_to_string(toolchain::source(&format!("sdk-gen/snippets/{snippet}.yaml"))).unwrap();
    let stack = Stack::of_yaml(&source, aws.endpoint());
    stack.up_without_preview();
    stack
}

#[test]
fn node_group_set() {
    let (_stack, aws) = deploy("node_group_set");
    let mut workloads: Vec<_> =
        aws.node_groups().iter().map(|it| it.labels.get("workload").cloned()).collect();
    workloads.sort();
    assert_eq!(workloads, [None, None, Some("system".to_owned())]);
}

#[test]
fn get_node_image() {
    let outputs = deploy("get_node_image").0.outputs();
    assert!(outputs["imageId"].as_str().unwrap().starts_with("ami-"), "{outputs}");
}

#[test]
fn get_instance_types() {
    let outputs = deploy("get_instance_types").0.outputs();
    assert!(outputs["instanceTypes"].as_array().unwrap().contains(&"m6i.large".into()), "{outputs}");
}

/// The group has no node, so that it takes no control plane.
#[test]
fn get_drain_forecast() {
    let aws = Simulator::start(Options::default()).unwrap();
    let group = json!({"workers": {"type": "eksnodes:ManagedNodeGroup", "properties": {
        "clusterName": seed::CLUSTER, "nodeRoleArn": seed::NODE_ROLE, "nodeGroupName": "workers",
        "scalingConfig": {"minSize": 0, "desiredSize": 0},
    }}});
    let owner = Stack::of_yaml(&format!("resources: {group}\n"), aws.endpoint());
    owner.up_without_preview();
    assert_eq!(run("get_drain_forecast", &aws).outputs()["summary"], "no pod has to move");
}
