//! `NodeGroupSet`: what Construct registers, and what its members then do.

use std::collections::BTreeMap;
use std::sync::Arc;

use eksnodes_rpc::pb;
use eksnodes_rpc::pb::construct_request::{CustomTimeouts, PropertyDependencies};
use eksnodes_sim::seed;
use serde_json::{Value as Json, json};
use tokio::sync::Barrier;

use crate::harness::construct::{Monitor, Set, inputs};
use crate::harness::{Op, Stack, UNKNOWN, assert_mentions, secret, with};

/// The inputs that a set gives each of its members, by the member's resource name.
pub fn members(defaults: &Json, groups: &Json) -> BTreeMap<String, Json> {
    Set::of(defaults.clone(), groups.clone()).members().unwrap()
}

/// `value` as the output of the resource `urn`.
pub fn output(urn: &str, value: impl Into<Json>) -> Json {
    json!({"4dabf18193072939515e22adb298388d": "d0e6a833031e9bbcd3f4e8bde6ca49a4", "value": value.into(), "dependencies": [urn]})
}

fn hook(name: &str, script: impl Into<Json>) -> Json {
    json!({"name": name, "script": script.into()})
}

#[test]
fn a_groups_value_wins_and_collections_merge() {
    let taint = |value, effect| json!({"key": "k", "value": value, "effect": effect});
    let file = |path, content| json!({"path": path, "content": content});
    let cases = [
        ("diskSize", json!(50), json!(80), json!(80)),
        ("subnetIds", json!(["subnet-a"]), json!([]), json!([])),
        ("labels", json!({"a": "1", "b": "1"}), json!({"b": "2"}), json!({"a": "1", "b": "2"})),
        ("labels", json!({"id": "1"}), json!({"name": "2"}), json!({"id": "1", "name": "2"})),
        ("labels", json!(UNKNOWN), json!({"b": "2"}), json!(UNKNOWN)),
        ("labels", secret(json!({"a": "1"})), json!({"b": "2"}), secret(json!({"a": secret("1"), "b": "2"}))),
        (
            "volume",
            json!({"encrypted": true}),
            json!({"iops": 4000}),
            json!({"encrypted": true, "iops": 4000}),
        ),
        (
            "drain",
            json!({"mode": "Required"}),
            json!({"stallTimeoutSeconds": 9}),
            json!({"mode": "Required", "stallTimeoutSeconds": 9}),
        ),
        (
            "updateConfig",
            json!({"maxUnavailable": 2}),
            json!({"maxUnavailablePercentage": 9}),
            json!({"maxUnavailablePercentage": 9}),
        ),
        (
            "bottlerocketSettings",
            json!({"settings": {"a": 1}}),
            json!({"settings": {"b": 2}}),
            json!({"settings": {"a": 1, "b": 2}}),
        ),
        (
            "taints",
            json!([taint("1", "NO_SCHEDULE"), taint("1", "NO_EXECUTE")]),
            json!([taint("2", "NoSchedule")]),
            json!([taint("2", "NoSchedule"), taint("1", "NO_EXECUTE")]),
        ),
        (
            "fileAssets",
            json!([file("/a", "1"), file("/b", "1")]),
            json!([file("/b", "2")]),
            json!([file("/a", "1"), file("/b", "2")]),
        ),
        (
            "hooks",
            json!([hook("a", "1"), hook("b", "1"), hook("c", "1"), {"script": "1"}]),
            json!([{"script": "2"}, {"name": "b", "disabled": true}, hook("a.service", "2")]),
            json!([hook("a.service", "2"), hook("c", "1"), {"script": "1"}, {"script": "2"}]),
        ),
        ("hooks", json!([hook("a", "1")]), json!([hook(UNKNOWN, "2")]), json!(UNKNOWN)),
    ];
    for (input, shared, own, merged) in cases {
        let set = Set::of(json!({input: shared}), json!({"own": {input: own}, "plain": {}}));
        assert_eq!(set.inputs_of("own")[input], merged);
        assert!(!set.inputs_of("plain")[input].is_null());
    }
    let set = Set::of(json!({"instanceTypes": ["m5.large"]}), json!({"own": {"instanceType": "c5.large"}}));
    assert_eq!(set.inputs_of("own")["instanceTypes"], Json::Null);
}

#[test]
fn a_detail_never_displaces_the_default_image_or_zones() {
    let image = json!({"amiType": "BOTTLEROCKET_x86_64"});
    let gpu = Set::of(image.clone(), json!({"a": {"gpu": true}})).inputs_of("a");
    Stack::new().assert_refused(&gpu, &["groups.a.gpu: is true, but amiType BOTTLEROCKET_x86_64"]);
    assert_eq!(Set::of(json!({"gpu": true}), json!({"a": image})).inputs_of("a")["gpu"], Json::Null);

    let [a, b, _] = seed::ZONES;
    let set = Set::of(json!({"zones": [a, b]}), json!({"efa": {"placementGroupAvailabilityZone": a}}));
    Stack::new()
        .assert_refused(&set.inputs_of(&format!("efa-{b}")), &["but the group is limited to us-west-2b"]);
}

#[test]
fn a_misspelt_disabling_earns_a_warning() {
    let warnings = |name| {
        let groups = json!({"a": {"hooks": [{"name": name, "disabled": true}]}});
        Set::of(json!({"hooks": [hook("drivers", "x")]}), groups).outcome.succeeded().warnings
    };
    assert_mentions(&warnings("driver"), &["groups.a.hooks[0].name: ", "Did you mean drivers?"]);
    assert_eq!([warnings("drivers.service"), warnings("chronyd")], ["", ""]);
}

#[test]
fn a_path_in_an_option_that_reaches_no_member_is_reported() {
    let ignoring = |path: &str| {
        let options = pb::ConstructRequest { ignore_changes: vec![path.into()], ..Default::default() };
        Set::construct(&inputs(json!({}), json!({"web": {}})), options, Monitor::default()).outcome
    };
    for (path, message) in [
        ("groups.web.zones", "decides which groups exist"),
        ("groups.web.disk_size", "Did you mean diskSize?"),
        ("disksize", "Did you mean diskSize?"),
        ("defaults.hooks[0].script", "Name the whole list"),
        ("defaults", "Name each input"),
    ] {
        ignoring(path).failed_with(&[path, message]);
    }
    assert_mentions(
        &ignoring("groups.wbe.diskSize").succeeded().warnings,
        &["groups.wbe.diskSize: ", "names no group"],
    );
    for path in ["*", "groups", "groups.web", "groups.*.labels", "clusterName"] {
        assert_eq!(ignoring(path).succeeded().warnings, "", "{path}");
    }
}

#[test]
fn a_shared_hook_disturbs_only_the_groups_that_it_applies_to() {
    let groups = json!({
        "gpu": {"groupRole": "Gpu"},
        "general": {},
        "overriding": {"groupRole": "Gpu", "hooks": [hook("tune", "own")]},
        "disabling": {"groupRole": "Gpu", "hooks": [{"name": "tune", "disabled": true}]},
    });
    let [first, second] = ["one", "two"].map(|script| {
        Set::of(json!({"hooks": [with(&hook("tune", script), json!({"roles": ["gpu"]}))]}), groups.clone())
    });
    for (key, op, templates) in [
        ("gpu", Op::Update, 1),
        ("general", Op::Same, 0),
        ("overriding", Op::Same, 1),
        ("disabling", Op::Same, 0),
    ] {
        let mut stack = Stack::deployed(&first.inputs_of(key));
        assert_eq!(
            (stack.deploy(&second.inputs_of(key)).op, stack.aws.launch_templates().len()),
            (op, templates),
            "{key}"
        );
    }
}

#[test]
fn roles_that_match_no_group_earn_a_warning() {
    let for_role = |role| json!([{"script": "x", "roles": [role]}]);
    let warnings = |groups| Set::of(json!({"hooks": for_role("Gpu")}), groups).outcome.succeeded().warnings;
    assert_mentions(
        &warnings(json!({"a": {}, "b": {"groupRole": "Gpus"}})),
        &["defaults.hooks[0].roles: match no group", "Gpus or Node"],
    );
    assert_mentions(
        &warnings(json!({"a": {"groupRole": "gpu", "hooks": for_role("Web")}})),
        &["groups.a.hooks[0].roles: "],
    );
    assert_eq!(warnings(json!({"a": {}, "b": {"groupRole": UNKNOWN}})), "");
}

#[test]
fn zones_make_a_member_each_that_keeps_to_its_own_subnets() {
    let [a, b, _] = seed::ZONES;
    let spread = |subnets: Json| {
        Set::of(json!({"zones": [a, b], "subnetIds": subnets}), json!({"db": {}, "web": {"zones": []}}))
    };
    let set = spread(Json::Null);
    let keys = Vec::from_iter(set.outcome.outputs["nodeGroups"].as_object().unwrap().keys());
    assert_eq!(keys, ["db-us-west-2a", "db-us-west-2b", "web"]);

    let mut stack = Stack::deployed(&set.inputs_of("db-us-west-2b"));
    assert_eq!((stack.group().subnets, stack.group().nodes.len()), (vec![seed::SUBNETS[1].to_owned()], 2));
    for subnets in [&seed::SUBNETS[..2], &seed::SUBNETS] {
        stack.assert_settled(&spread(json!(subnets)).inputs_of("db-us-west-2b"));
    }
    let elsewhere = spread(json!(seed::SUBNETS[..1])).inputs_of("db-us-west-2b");
    stack.assert_refused(&elsewhere, &["defaults.zones[1]: needs a subnet in us-west-2b"]);
}

#[test]
fn a_members_errors_carry_the_path_in_the_set() {
    let set = Set::of(
        json!({"labels": {"bad key": "1"}, "hooks": [hook("fine", "x"), {"name": "idle"}], "diskSize": 5}),
        json!({"gpu": {"diskSize": 6, "labels": {"k": "bad value"}, "hooks": [{"name": "empty"}], "securityGroupIds": ["x"]}}),
    );
    let paths = [
        "groups.gpu.diskSize: ",
        "defaults.labels[\"bad key\"]: ",
        "groups.gpu.labels.k: ",
        "defaults.hooks[1]: ",
        "groups.gpu.hooks[0]: ",
        "groups.gpu.securityGroupIds[0]: ",
    ];
    Stack::new().assert_refused(&set.inputs_of("gpu"), &paths);
}

#[test]
fn a_set_of_the_wrong_shape_registers_nothing() {
    let zonal = |more| with(&json!({"zones": ["a", "b"]}), more);
    for (defaults, groups, message) in [
        (
            json!({}),
            json!({"gpu": {"disksize": 1}}),
            "groups.gpu.disksize: is not a known input. Did you mean diskSize?",
        ),
        (json!({}), json!({"gpu": {"clusterName": "x"}}), "groups.gpu.clusterName: "),
        (json!({"diskSize": "big"}), json!({}), "defaults.diskSize: is a string"),
        (json!({"nodeGroupName": "x"}), json!({}), "defaults.nodeGroupName: "),
        (json!({"nodeRoleArn": null}), json!({"a": {}}), "groups.a.nodeRoleArn: is required"),
        (json!({}), json!(UNKNOWN), "groups: is not known yet"),
        (json!({}), json!({"a": UNKNOWN}), "groups.a: is not known yet"),
        (json!({}), json!({"a": {"zones": [UNKNOWN]}}), "groups.a.zones: is not known yet"),
        (json!({}), json!({"a": 7}), "groups.a: is not an object"),
        (json!({}), json!({"a": null, "b": {}}), "groups.a: is null. Write {}"),
        (json!({}), json!([]), "groups: is a list"),
        (json!({}), json!({"x": zonal(json!({"nodeGroupName": "n"}))}), "Use nodeGroupNamePrefix"),
        (
            json!({}),
            json!({"x": zonal(json!({})), "x-a": {}}),
            "makes a group named x-a, and so does groups.x",
        ),
    ] {
        let set = Set::of(defaults, groups);
        set.outcome.failed_with(&[message]);
        assert!(set.registered.is_empty());
    }
}

#[test]
fn each_input_of_a_member_depends_on_exactly_what_it_was_made_from() {
    let gpu_hook = with(&hook("tune", output("bucket", "x")), json!({"roles": ["Gpu"]}));
    let defaults = json!({"nodeRoleArn": output("role", seed::NODE_ROLE), "hooks": [gpu_hook], "labels": {"a": output("team", "1")}});
    let groups = json!({"gpu": {"groupRole": "Gpu", "nodeRoleArn": output("gpu-role", "x")}, "web": {"labels": {"a": "2"}}});
    let urns = |urns: &str| Vec::from_iter(urns.split(' ').map(String::from));
    let coarse = [("clusterName", "cluster"), ("defaults", "role bucket team"), ("groups", "gpu-role")];
    let options = pb::ConstructRequest {
        input_dependencies: coarse
            .map(|(input, all)| (input.into(), PropertyDependencies { urns: urns(all) }))
            .into(),
        dependencies: urns("addon cluster role bucket team gpu-role"),
        ..Default::default()
    };
    let set = Set::construct(&inputs(defaults, groups), options, Monitor::default());

    assert_eq!(set.child("gpu").dependencies, urns("addon bucket cluster gpu-role team"));
    assert_eq!(set.child("web").dependencies, urns("addon cluster role"));
    let by_input = &set.child("gpu").property_dependencies;
    assert_eq!((&by_input["hooks"].urns, by_input["groupRole"].urns.len()), (&urns("bucket"), 0));
}

#[test]
fn members_register_together_and_inherit_the_options() {
    let paths = ["groups.*.labels", "groups.b.version", "defaults.diskSize", "scalingConfig.desiredSize"];
    let options = pb::ConstructRequest {
        protect: Some(true),
        retain_on_delete: Some(true),
        providers: [("eksnodes".into(), "urn:provider::id".into())].into(),
        custom_timeouts: Some(CustomTimeouts { update: "90m".into(), ..Default::default() }),
        ignore_changes: paths.map(String::from).into(),
        ..Default::default()
    };
    let monitor = Monitor { quorum: Some(Arc::new(Barrier::new(2))), ..Monitor::default() };
    let set = Set::construct(&inputs(json!({}), json!({"a": {}, "b": {"diskSize": 30}})), options, monitor);

    let child = set.child("a");
    assert_eq!((child.protect, child.retain_on_delete), (Some(true), Some(true)));
    assert_eq!([&child.parent, &child.provider], ["urn:set", "urn:provider::id"]);
    assert_eq!(child.custom_timeouts.as_ref().unwrap().update, "90m");
    assert_eq!(child.ignore_changes, ["labels", "diskSize", "scalingConfig.desiredSize"]);
    assert_eq!(set.child("b").ignore_changes, ["labels", "version", "scalingConfig.desiredSize"]);
}

#[test]
fn the_options_that_order_a_replacement_reach_every_member() {
    let trigger = Some(prost_types::Value::from("january".to_owned()));
    let options = pb::ConstructRequest {
        replace_with: vec!["urn:key".into()],
        replacement_trigger: trigger.clone(),
        ..Default::default()
    };
    let set = Set::construct(&inputs(json!({}), json!({"web": {}})), options, Monitor::default());
    assert_eq!(
        (&set.child("web").replace_with, &set.child("web").replacement_trigger),
        (&vec!["urn:key".into()], &trigger)
    );
}
