//! Instance types, capacity types and subnets.

use eksnodes_sim::seed;
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, UNKNOWN, assert_mentions, with};

#[test]
fn several_types_go_on_the_group_in_order_of_priority() {
    let types = json!(["m6i.large", "c5.large", "m5.large"]);
    let mut stack = Stack::new();
    stack.deploy(&json!({"instanceTypes": types, "enableIMDSv2": true}));
    assert_eq!(stack.request("CreateNodegroup")["instanceTypes"], types);
    assert_eq!(stack.request("CreateLaunchTemplate")["LaunchTemplateData"]["InstanceType"], Json::Null);
    assert_eq!(stack.node().instance_type, "m6i.large");
}

#[test]
fn the_order_counts_on_demand_and_not_for_spot() {
    for (capacity, expected) in [("on-demand", Op::Replace), ("spot", Op::Same)] {
        let mut stack =
            Stack::deployed(&json!({"capacityType": capacity, "instanceTypes": ["m5.large", "c5.large"]}));
        assert_eq!(
            stack.deploy(&json!({"capacityType": capacity, "instanceTypes": ["c5.large", "m5.large"]})).op,
            expected
        );
    }
}

#[test]
fn the_single_type_is_deprecated_equal_to_a_list_of_one_and_refused_beside_it() {
    let mut stack = Stack::new();
    assert_eq!(
        stack.deploy(&json!({"instanceType": "m5.large"})).warnings,
        "instanceType: is deprecated. Use instanceTypes, with a list of one.\n"
    );
    stack.assert_settled(&json!({"instanceTypes": ["m5.large"]}));
    let both = json!({"instanceType": "m5.large", "instanceTypes": ["m5.large"]});
    stack.assert_refused(&both, &["instanceType: cannot be set together with instanceTypes"]);
}

#[test]
fn mixed_architectures_and_unknown_types_are_refused_together() {
    let inputs = json!({"instanceTypes": ["m5.large", "m7g.large", "m5.lrage"]});
    Stack::new().assert_refused(
        &inputs,
        &["m5.large is x86_64 and m7g.large is arm64", "instanceTypes[2]: EC2 has no"],
    );
}

#[test]
fn a_single_type_in_the_template_changes_by_a_roll() {
    let inputs = json!({"instanceTypes": ["m6i.large"], "enableIMDSv2": true});
    let mut stack = Stack::deployed(&inputs);
    let preview = stack.deploy(&with(&inputs, json!({"instanceTypes": ["m7i.large"]})));
    assert_mentions(
        &preview.warnings,
        &["rolls 2 nodes", "instanceTypes changes from m6i.large to m7i.large"],
    );
    assert_eq!((preview.op, stack.group().rolls, &*stack.node().instance_type), (Op::Update, 1, "m7i.large"));
}

#[test]
fn any_other_change_of_types_is_an_explained_replacement() {
    for (template, before, after, cause) in [
        (true, json!(["m5.large"]), json!(["m5.large", "m6i.large"]), "instanceTypes changed"),
        (true, json!(["m5.large", "m6i.large"]), json!(["m5.large"]), "instanceTypes changed"),
        (
            true,
            json!(["m5.large"]),
            json!(["m7g.large"]),
            "instanceTypes changes the AMI type from AL2023_x86_64_STANDARD",
        ),
        (
            false,
            json!(["m5.large"]),
            json!(["m6i.large"]),
            "instanceTypes changes from m5.large to m6i.large",
        ),
    ] {
        let base = json!({"launchTemplatePolicy": if template { "Always" } else { "WhenNeeded" }});
        let mut stack = Stack::deployed(&with(&base, json!({"instanceTypes": before})));
        let preview = stack.deploy(&with(&base, json!({"instanceTypes": after})));
        assert_eq!((preview.op, preview.diff.replaces), (Op::Replace, vec!["instanceTypes".to_owned()]));
        assert_mentions(&preview.warnings, &[cause]);
        assert_eq!(stack.node().instance_type, after[0]);
    }
}

#[test]
fn removed_types_subnets_system_and_version_are_kept_even_by_a_replacement() {
    let mut stack = Stack::deployed(&json!({
        "instanceTypes": ["m7g.large"], "subnetIds": [seed::SUBNETS[1]], "operatingSystem": "Bottlerocket",
        "version": "1.32", "releaseVersion": "1.34.0-18d04e52", "scalingConfig": {"minSize": 3, "maxSize": 9},
    }));
    let before = stack.group();
    stack.deploy(&json!({}));
    assert!(stack.written().is_empty());

    assert_eq!(stack.deploy(&json!({"capacityType": "SPOT"})).op, Op::Replace);
    stack.replace(&json!({"capacityType": "SPOT"})).succeeded();
    let after = stack.group();
    assert_ne!(before.arn, after.arn);
    assert_eq!(
        (
            before.instance_types,
            before.subnets,
            before.ami_type,
            before.version,
            before.release_version,
            before.scaling
        ),
        (
            after.instance_types,
            after.subnets,
            after.ami_type,
            after.version,
            after.release_version,
            after.scaling
        ),
    );
}

#[test]
fn subnets_default_to_the_clusters_and_are_a_set() {
    let mut stack = Stack::deployed(&json!({}));
    assert_eq!(stack.group().subnets, seed::SUBNETS);
    let [a, b, c] = seed::SUBNETS;
    stack.assert_settled(&json!({"subnetIds": [c, a, b, a]}));
    assert_eq!(stack.deploy(&json!({"subnetIds": [a]})).op, Op::Replace);
}

#[test]
fn one_unknown_type_is_a_roll_where_the_ami_type_is_named() {
    let inputs = json!({"amiType": "AL2023_x86_64_STANDARD", "launchTemplatePolicy": "Always"});
    let preview =
        Stack::deployed(&inputs).preview(&with(&inputs, json!({"instanceTypes": [UNKNOWN]}))).succeeded();
    assert_eq!(preview.op, Op::Update);
}
