//! `NodeGroupSet` and the functions, from each language.

use std::collections::BTreeMap;

use eksnodes_sim::{NodeGroup, Options, Simulator, seed};
use serde_json::{Value, json};

use crate::harness::{Stack, with};

/// The groups by their resources' names, which is theirs without the suffix.
fn groups(aws: &Simulator) -> BTreeMap<String, NodeGroup> {
    let named = |group: NodeGroup| (group.name.rsplit_once('-').unwrap().0.to_owned(), group);
    aws.node_groups().into_iter().map(named).collect()
}

fn rolls(aws: &Simulator) -> Value {
    groups(aws).into_iter().map(|(name, group)| (name, group.rolls)).collect()
}

/// The state of each group that belongs to a set.
fn members(stack: &Stack) -> Vec<Value> {
    let mut groups = stack.node_groups();
    groups.retain(|state| state["parent"].to_string().contains("NodeGroupSet"));
    groups
}

#[test]
fn from_typescript() {
    let aws = Simulator::start(Options::default()).unwrap();
    let stack = Stack::of_example("node-group-set", aws.endpoint());

    stack.up_by_plan();
    assert_eq!(groups(&aws)["nodes-web"].instance_types, ["m6i.large", "m6a.large", "m5.large"]);
    assert_eq!(groups(&aws)["nodes-data-us-west-2b"].subnets, [seed::SUBNETS[1]]);
    assert_eq!(stack.outputs()["gpuAmiType"], "AL2023_x86_64_NVIDIA");

    let program = include_str!("../../../../examples/node-group-set/index.ts");
    stack.write_file("index.ts", &program.replace("persistence-mode=1", "persistence-mode=0"));
    stack.up_without_preview();
    let expected =
        json!({"nodes-data-us-west-2a": 0, "nodes-data-us-west-2b": 0, "nodes-gpu": 1, "nodes-web": 0});
    assert_eq!(rolls(&aws), expected);

    stack.destroy();
    assert!(aws.node_groups().is_empty() && aws.launch_templates().is_empty());
}

#[test]
fn from_go() {
    let aws = Simulator::start(Options::default()).unwrap();
    let stack = Stack::of_example("go", aws.endpoint());
    stack.write_file("main.go", include_str!("programs/node_group_set/main.go"));

    stack.up_by_plan();
    let groups = groups(&aws);
    assert_eq!(Vec::from_iter(groups.keys()), ["nodes-db-us-west-2a", "nodes-db-us-west-2b", "nodes-web"]);
    assert_eq!(groups["nodes-web"].instance_types, ["c5.xlarge"]);
    assert_eq!(stack.outputs()["web"], groups["nodes-web"].name);
}

#[test]
fn from_python_on_a_new_stack_and_with_resource_options() {
    let aws = Simulator::start(Options::default()).unwrap();
    let stack = Stack::of_python(include_str!("programs/node_group_set.py"), aws.endpoint());
    let db = |zones: &[&str]| json!({"web": {}, "db": {"group_role": "Db", "zones": zones}});
    let set = json!({"name": "nodes", "subnets": seed::SUBNETS, "script": "echo hunter2", "groups": db(&seed::ZONES[..2])});
    let run = |edits: Value, command: &[&str]| {
        stack.write_file("set.json", &with(&set, edits).to_string());
        stack.spawn(command).finish().never_printed("hunter2")
    };
    let up = ["up", "--yes", "--skip-preview"];

    // The stack, the provider, the first group, the set and its three members.
    run(json!({}), &["preview"]).succeeded().printed("+ 7 to create");
    run(json!({"protect": true}), &up).succeeded();
    assert_eq!(stack.outputs()["web"], groups(&aws)["nodes-web"].name);
    assert_eq!(groups(&aws)["nodes-db-us-west-2a"].tags["provider"], "explicit");
    assert!(!stack.export().to_string().contains("hunter2"));
    let members = members(&stack);
    assert_eq!(members.len(), 3);
    for member in members {
        assert_eq!((&member["protect"], &member["customTimeouts"]["update"]), (&json!(true), &json!(5400)));
        let by_input = &member["propertyDependencies"];
        assert_eq!(
            (by_input["subnetIds"].as_array().unwrap().len(), by_input["nodeRoleArn"].get(0)),
            (1, None)
        );
    }

    run(json!({"groups": {"web": {"disk_size": 5}}}), &["preview"])
        .failed()
        .printed("groups.web.diskSize: is 5 GiB");

    let renamed = json!({"name": "renamed", "aliases": ["nodes"], "protect": false, "retainOnDelete": true});
    run(renamed.clone(), &up).succeeded();
    assert_eq!(
        rolls(&aws),
        json!({"first": 0, "nodes-db-us-west-2a": 0, "nodes-db-us-west-2b": 0, "nodes-web": 0})
    );

    run(with(&renamed, json!({"groups": db(&seed::ZONES[..1])})), &up).succeeded();
    assert_eq!((stack.node_groups().len(), aws.node_groups().len()), (3, 4));
}

/// This engine lets a component's children inherit neither option, so the plugin must pass them on.
#[test]
fn on_the_oldest_cli() {
    let aws = Simulator::start(Options::default()).unwrap();
    let stack = Stack::of_python_on_oldest_cli(include_str!("programs/node_group_set.py"), aws.endpoint());
    let set = json!({
        "name": "nodes", "subnets": seed::SUBNETS, "script": "echo hunter2", "protect": true, "retainOnDelete": true,
        "groups": {"web": {}, "db": {"group_role": "Db", "zones": seed::ZONES[..1]}},
    });
    stack.write_file("set.json", &set.to_string());

    stack.up_by_plan().printed("+ 6 to create").never_printed("hunter2");
    assert_eq!(stack.outputs()["web"], groups(&aws)["nodes-web"].name);
    assert_eq!(groups(&aws)["nodes-db-us-west-2a"].tags["provider"], "explicit");
    let options = |member: &Value| json!([member["protect"], member["retainOnDelete"]]);
    assert_eq!(Value::from_iter(members(&stack).iter().map(options)), json!([[true, true], [true, true]]));
}

#[test]
fn nothing_that_waits_for_the_set_goes_on_after_a_group_has_failed() {
    let aws = Simulator::start(Options::default()).unwrap();
    let (cluster, role, bad_role) = (seed::CLUSTER, seed::NODE_ROLE, seed::UNTRUSTED_ROLE);
    let members = json!({"api": {"nodeRoleArn": role}, "web": {"nodeRoleArn": bad_role}});
    let resources = json!({
        "nodes": {"type": "eksnodes:NodeGroupSet", "properties": {"clusterName": cluster, "groups": members}},
        "later": {
            "type": "eksnodes:ManagedNodeGroup",
            "properties": {"clusterName": cluster, "nodeRoleArn": role},
            "options": {"dependsOn": ["${nodes}"]},
        },
    });
    let stack = Stack::of_yaml(&format!("resources: {resources}"), aws.endpoint());
    stack.spawn(&["up", "--yes", "--skip-preview", "--continue-on-error"]).finish().failed();
    assert_eq!(Vec::from_iter(groups(&aws).into_keys()), ["nodes-api"]);
}
