//! Keeping nodes fresh: `rollTrigger`, and the outputs that say what a group has and what it could have.

use eksnodes_sim::{Effect, Fault, Service, seed};
use serde_json::json;

use crate::harness::{Op, Stack, UNKNOWN, assert_mentions, make_template, secret, with};
use crate::peers;

const AL2023: &str = "AL2023_x86_64_STANDARD";
const NEWER: &str = "1.33.11-20261201";

#[test]
fn a_new_trigger_rolls_the_nodes_once_and_changes_nothing_else() {
    let mut stack = Stack::deployed(&json!({"rollTrigger": "2026-01"}));
    let before = stack.node();
    stack.aws.publish_release(AL2023, "1.33", NEWER).unwrap();

    let inputs = json!({"rollTrigger": "2026-02"});
    let preview = stack.deploy(&inputs);
    assert_eq!(
        preview.warnings,
        "rolls 2 nodes, 1 at a time, because rollTrigger changes from 2026-01 to 2026-02\n"
    );
    let after = stack.node();
    assert_ne!(after.instance_id, before.instance_id);
    assert_eq!(
        (after.image_id, after.user_data, after.disks),
        (before.image_id, before.user_data, before.disks)
    );
    assert_eq!(stack.group().rolls, 1);
    stack.assert_settled(&inputs);
}

#[test]
fn a_trigger_needs_a_template_of_ours() {
    let mut stack = Stack::deployed(&json!({}));
    let preview = stack.preview(&json!({"rollTrigger": "now"})).succeeded();
    assert_eq!(preview.op, Op::Replace);
    assert_mentions(
        &preview.warnings,
        &["rollTrigger needs a launch template", "launchTemplatePolicy: Always"],
    );

    let own = json!({"id": make_template(&stack.aws, "own", json!({"EbsOptimized": true}))});
    stack.assert_refused(
        &json!({"launchTemplate": own, "rollTrigger": "now"}),
        &["rollTrigger: ", "make a new version"],
    );
}

#[test]
fn the_trigger_of_the_first_program_after_an_import_rolls_nothing_and_the_next_one_does() {
    let mut stack = Stack::new();
    peers::named(&stack.aws, "eksctl").create(&stack.aws);
    stack.import("demo:eksctl").succeeded();
    let user_data = stack.node().user_data;

    stack.deploy(&json!({"rollTrigger": "first"}));
    assert_eq!(stack.group().rolls, 0);
    stack.deploy(&json!({"rollTrigger": "second"}));
    assert_eq!((stack.group().rolls, stack.node().user_data), (1, user_data));
}

#[test]
fn a_refresh_shows_a_newer_release_without_moving_to_it() {
    for inputs in [json!({}), json!({"operatingSystem": "AL2", "version": "1.32", "maxPods": 20})] {
        let mut stack = Stack::deployed(&inputs);
        let running = stack.output("releaseVersion").clone();
        assert_eq!(stack.output("latestReleaseVersion"), &running);

        let [ami_type, version] = ["amiType", "version"].map(|name| stack.output(name).as_str().unwrap());
        let newer = NEWER.replace("1.33", version);
        stack.aws.publish_release(ami_type, version, &newer).unwrap();
        stack.assert_settled(&inputs);
        assert_eq!(
            [stack.output("releaseVersion"), stack.output("latestReleaseVersion")],
            [&running, &json!(newer)]
        );

        // What was known outlasts a look-up that IAM denies.
        stack.aws.inject(Fault::on("GetParameters", Effect::AccessDenied));
        stack.refresh().succeeded();
        assert_eq!(stack.output("latestReleaseVersion"), &json!(newer));
    }
}

#[test]
fn the_latest_release_follows_the_version_and_a_custom_image_has_none() {
    let mut stack = Stack::deployed(&json!({"version": "1.32"}));
    assert_eq!(stack.deploy(&json!({"version": "1.33"})).outputs["latestReleaseVersion"], UNKNOWN);
    assert!(stack.output("latestReleaseVersion").as_str().unwrap().starts_with("1.33."));

    stack.aws.publish_release(AL2023, "1.33", NEWER).unwrap();
    assert_eq!(stack.deploy(&json!({"labels": {"a": "b"}})).outputs["latestReleaseVersion"], NEWER);

    let custom = Stack::deployed(&json!({"amiId": seed::CUSTOM_AL2023_IMAGE, "operatingSystem": "AL2023"}));
    assert!(custom.output("latestReleaseVersion").is_null());
}

#[test]
fn live_values_stand_in_for_unset_inputs_and_never_become_pins() {
    let inputs = json!({"scalingConfig": {"maxSize": 9}, "subnetIds": []});
    let mut stack = Stack::deployed(&inputs);
    assert_eq!(stack.output("subnetIds").as_array().unwrap().len(), seed::SUBNETS.len());
    assert_eq!(
        [stack.output("instanceTypes"), stack.output("capacityType")],
        [&json!(["t3.medium"]), &json!("ON_DEMAND")]
    );

    let group = stack.group();
    stack.aws.autoscale(&group.cluster, &group.name, 7).unwrap();
    stack.assert_settled(&inputs);
    assert_eq!(stack.output("scalingConfig"), &json!({"minSize": 1, "maxSize": 9, "desiredSize": 7}));
    assert_eq!(stack.resource.as_ref().unwrap().inputs["scalingConfig"], inputs["scalingConfig"]);

    let preview = stack.deploy(&with(&inputs, json!({"labels": {"a": "b"}})));
    assert_eq!(preview.outputs["scalingConfig"], json!({"minSize": 1, "maxSize": 9, "desiredSize": UNKNOWN}));
    assert_eq!(stack.group().nodes.len(), 7);
    assert!(stack.aws.writes().iter().all(|call| call.service == Service::Eks));
}

#[test]
fn inputs_that_are_set_come_back_as_they_were_written() {
    let [a, b, _] = seed::SUBNETS;
    let stack = Stack::deployed(&json!({"subnetIds": [b, a], "capacityType": "spot"}));
    assert_eq!([stack.output("subnetIds"), stack.output("capacityType")], [&json!([b, a]), &json!("spot")]);
}

#[test]
fn a_kept_value_stays_as_secret_as_the_input_that_it_came_from() {
    let mut stack = Stack::deployed(&json!({"subnetIds": secret(json!([seed::SUBNETS[0]]))}));
    stack.deploy(&json!({"labels": {"a": "b"}}));
    assert_eq!(stack.output("subnetIds"), &secret(json!([seed::SUBNETS[0]])));
}
