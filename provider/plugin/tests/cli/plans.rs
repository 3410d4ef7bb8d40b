//! Update plans and `previousNames`, both of which are the engine's to judge.

use std::collections::BTreeSet;

use eksnodes_sim::{Options, Simulator, seed};
use serde_json::{Value, json};

use crate::harness::{Outcome, Scenario, Stack, with};

const MEMBER: &str = "eksnodes:index:NodeGroupSet$eksnodes:index:ManagedNodeGroup";

fn deploy(scenario: &Scenario, fleet: &Value) -> Outcome {
    scenario.stack.write_file("__main__.py", include_str!("programs/declared_fleet.py"));
    scenario.declare_all(fleet).stack.up_by_plan()
}

fn later(value: impl Into<Value>) -> Value {
    json!({"$later": value.into()})
}

fn instances(aws: &Simulator) -> BTreeSet<(String, u32)> {
    aws.node_groups().into_iter().map(|group| (group.arn, group.rolls)).collect()
}

/// The names of the groups' resources.
fn resources(stack: &Stack) -> Vec<String> {
    let name = |state: &Value| state["urn"].as_str().unwrap().rsplit("::").next().unwrap().to_owned();
    Vec::from_iter(BTreeSet::from_iter(stack.node_groups().iter().map(name)))
}

fn plans_hold(scenario: &Scenario) {
    let [a, b, _] = seed::ZONES;
    let fleet = |disk_size: u32, capacity_type: &str| {
        let machine = json!({"enableIMDSv2": true, "diskSize": disk_size});
        let defaults = json!({
            "nodeRoleArn": later(seed::NODE_ROLE),
            "labels": later(json!({"team": "all"})),
            "hooks": later(json!([{"name": "tune", "script": "true"}])),
        });
        let image = json!({"amiId": later(seed::CUSTOM_AL2023_IMAGE), "operatingSystem": "AL2023"});
        json!({
            "source": {},
            "lone": {
                "custom": with(&machine, image),
                "following": {"version": later("1.33"), "followLatestRelease": true, "capacityType": capacity_type},
            },
            "set": {
                "defaults": with(&machine, defaults),
                "groups": {
                    "canary": {"capacityType": capacity_type, "labels": {"team": "own"}},
                    "data": {"zones": [a, b], "subnetIds": later(json!(seed::SUBNETS))},
                },
                "rollout": {"first": ["canary"], "maxConcurrent": 1},
            },
        })
    };
    deploy(scenario, &fleet(50, "ON_DEMAND")).printed("+ 8 to create");
    deploy(scenario, &fleet(80, "SPOT")).printed("+-2 to replace");
    scenario.assert_converged();
    assert_eq!(scenario.group_named("nodes-canary").capacity_type, "SPOT");
    assert_eq!(["custom", "nodes-data-us-west-2b"].map(|name| scenario.group_named(name).rolls), [1, 1]);
}

#[test]
fn a_plan_holds_through_unknown_inputs_rolls_and_replacements() {
    plans_hold(&Scenario::new());
}

/// This engine holds the hidden inputs to the plan as well.
#[test]
fn a_plan_holds_on_the_oldest_cli() {
    plans_hold(&Scenario::on_oldest_cli());
}

#[test]
fn renames_keep_the_nodes_in_yaml() {
    let aws = Simulator::start(Options::default()).unwrap();
    let (cluster, role, zones) = (seed::CLUSTER, seed::NODE_ROLE, &seed::ZONES[..2]);
    let set = |groups: Value| {
        let properties = json!({"clusterName": cluster, "defaults": {"nodeRoleArn": role}, "groups": groups});
        json!({"type": "eksnodes:NodeGroupSet", "properties": properties})
    };
    let lone = json!({"type": "eksnodes:ManagedNodeGroup", "properties": {"clusterName": cluster, "nodeRoleArn": role}});
    let before = json!({"lone": lone, "nodes": set(json!({"db": {"zones": zones}, "web": {}}))});
    let outputs = json!({"name": "${nodes.nodeGroups[\"web\"].nodeGroupName}", "all": "${nodes.nodeGroups}"});
    let stack = Stack::of_yaml(&format!("resources: {before}\noutputs: {outputs}"), aws.endpoint());
    stack.up_by_plan();
    let (kept, name) = (instances(&aws), stack.outputs()["name"].clone());

    let urn = "urn:pulumi:${pulumi.stack}::${pulumi.project}::eksnodes:index:ManagedNodeGroup::lone";
    let mut groups = json!({
        "data": {"zones": zones, "previousNames": ["db"]},
        "front": {"previousNames": ["www", "web"], "labels": {"tier": "front"}},
        "batch": {"previousNames": [urn]},
    });
    let declare = |groups: &Value| {
        let options = json!({"options": {"aliases": [{"name": "nodes"}]}});
        let resources = json!({"fleet": with(&set(groups.clone()), options)});
        let outputs = outputs.to_string().replace("nodes.", "fleet.").replace("web", "front");
        stack.write_yaml(&format!("resources: {resources}\noutputs: {outputs}"));
    };
    declare(&groups);
    stack.up_by_plan();
    assert_eq!(instances(&aws), kept);
    assert_eq!(
        resources(&stack),
        ["fleet-batch", "fleet-data-us-west-2a", "fleet-data-us-west-2b", "fleet-front"]
    );
    assert_eq!(aws.node_group(cluster, name.as_str().unwrap()).unwrap().labels["tier"], "front");
    stack.assert_empty_preview();

    groups["front"] = json!({"zones": zones});
    stack.write_yaml(&format!("resources: {}", json!({"fleet": set(groups)})));
    let news = format!("take the place of node group demo:{}", name.as_str().unwrap());
    stack.run(&["preview"]).printed(&news);
    stack.up_without_preview().printed(&news);
}

/// This engine passes a set no aliases, so the members of a renamed one name their URNs.
#[test]
fn renames_keep_the_nodes_on_the_oldest_cli() {
    let scenario = Scenario::on_oldest_cli();
    let zones = &seed::ZONES[..2];
    deploy(&scenario, &json!({"lone": {"lone": {}}, "set": {"groups": {"db": {"zones": zones}, "web": {}}}}));
    let kept = instances(&scenario.aws);

    let urn = |types: &str, name: &str| format!("urn:pulumi:test::eksnodes-python::{types}::{name}");
    let groups = json!({
        "data": {"zones": zones, "previousNames": ["db"], "labels": {"tier": "data"}},
        "batch": {"previousNames": [urn("eksnodes:index:ManagedNodeGroup", "lone")]},
        "web": {},
    });
    deploy(&scenario, &json!({"set": {"groups": groups}}));
    assert_eq!(instances(&scenario.aws), kept);
    assert_eq!(scenario.group_named("nodes-db-us-west-2b").labels["tier"], "data");

    let of_members =
        |keys: &[&str]| Value::from_iter(keys.iter().map(|key| urn(MEMBER, &format!("nodes-{key}"))));
    let groups = json!({
        "data": {"zones": zones, "previousNames": of_members(&["data-us-west-2a", "data-us-west-2b"])},
        "web": {"previousNames": of_members(&["web"]), "capacityType": "SPOT"},
    });
    deploy(&scenario, &json!({"set": {"name": "fleet", "groups": groups}})).printed("+-1 to replace");
    scenario.assert_converged();
    assert_eq!(instances(&scenario.aws).intersection(&kept).count(), 2);
    assert_eq!(resources(&scenario.stack), ["fleet-data-us-west-2a", "fleet-data-us-west-2b", "fleet-web"]);
}
