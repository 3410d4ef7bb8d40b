//! How groups come and go.

use std::time::Duration;

use eksnodes_sim::{Operation, Options, Pace, Status, seed};
use serde_json::{Value, json};

use crate::client::{Aws, GROUP, IN_USE, IPE, NOT_FOUND, base64, mime, size};

#[test]
fn an_operation_is_under_way_at_the_first_poll_and_over_at_the_second() {
    let aws = Aws::start();
    let created = aws.create(json!({}), Value::Null).json();
    assert_eq!(created["nodegroup"].get("resources"), None);
    assert_eq!(created["nodegroup"].get("labels"), None);
    assert_eq!(created["nodegroup"]["tags"], json!({}));
    assert_eq!([aws.status(), aws.status()], ["CREATING", "ACTIVE"]);
    assert_eq!(aws.group().nodes.len(), 2);

    aws.delete(GROUP).ok();
    assert_eq!(aws.status(), "DELETING");
    assert_eq!(aws.get(GROUP).code, NOT_FOUND);
}

#[test]
fn the_pace_can_be_immediate_or_follow_the_clock() {
    let hour = Duration::from_secs(3600);
    for (pace, status) in
        [(Pace::Polls(0), "ACTIVE"), (Pace::Clock(Duration::ZERO), "ACTIVE"), (Pace::Clock(hour), "CREATING")]
    {
        let aws = Aws::with(Options { pace, ..Options::default() });
        aws.create(json!({}), Value::Null).ok();
        assert_eq!([aws.status(), aws.status()], [status; 2]);
    }
}

#[test]
fn a_held_operation_outlasts_any_number_of_polls() {
    let aws = Aws::start();
    aws.hold(Operation::Create);
    aws.create(json!({}), Value::Null).ok();
    (0..5).for_each(|_| assert_eq!(aws.status(), "CREATING"));
    aws.release();
    assert_eq!(aws.status(), "ACTIVE");
}

#[test]
fn a_template_is_read_back_by_number_and_hides_what_it_holds() {
    let data =
        json!({ "InstanceType": "m5.large", "ImageId": seed::CUSTOM_UBUNTU_IMAGE, "UserData": base64("#!") });
    let aws = Aws::with_group(json!({}), data);
    let group = &aws.get(GROUP).json()["nodegroup"];
    let id = aws.launch_template("nodes").unwrap().id;
    assert_eq!(group["launchTemplate"], json!({ "id": id, "name": "nodes", "version": "1" }));
    assert_eq!([group.get("diskSize"), group.get("instanceTypes")], [None, None]);
    assert_eq!(
        [&group["amiType"], &group["releaseVersion"], &group["version"]],
        ["CUSTOM", seed::CUSTOM_UBUNTU_IMAGE, "1.33"]
    );
}

#[test]
fn some_mistakes_are_accepted_and_end_in_create_failed() {
    const UNMERGEABLE: &str = "Ec2LaunchTemplateInvalidConfiguration";
    const NO_JOIN: &str = "NodeCreationFailure";
    let user_data = |text: &str| json!({ "UserData": base64(text) });
    let bottlerocket = || json!({ "amiType": "BOTTLEROCKET_x86_64" });
    let partial = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {cluster: {name: demo}}";
    let rows = [
        (json!({}), user_data("#!/bin/sh\ntrue"), UNMERGEABLE),
        (size(0, 0, 1), user_data("#!/bin/sh\ntrue"), UNMERGEABLE),
        (json!({}), user_data(&mime("text/x-shellscript", &"#".repeat(15_000))), UNMERGEABLE),
        (bottlerocket(), user_data("[settings]\n[settings]"), UNMERGEABLE),
        (bottlerocket(), user_data("[settings.\"a.b\"]\nc = 1"), UNMERGEABLE),
        (bottlerocket(), user_data("settings.a = [1, 1.5]"), UNMERGEABLE),
        (json!({ "amiType": "WINDOWS_CORE_2022_x86_64" }), user_data("dir"), UNMERGEABLE),
        (json!({ "labels": { "node-role.kubernetes.io/worker": "true" } }), Value::Null, NO_JOIN),
        (json!({}), json!({ "ImageId": seed::CUSTOM_AL2023_IMAGE }), NO_JOIN),
        (json!({}), json!({ "ImageId": seed::CUSTOM_AL2023_IMAGE, "UserData": base64(partial) }), NO_JOIN),
        (
            json!({ "instanceTypes": ["trn1.2xlarge"], "subnets": [seed::SUBNETS[2]] }),
            Value::Null,
            "AsgInstanceLaunchFailures",
        ),
    ];
    for (fields, data, code) in rows {
        let group = Aws::with_group(fields.clone(), data.clone()).group();
        assert_eq!(group.status, Status::CreateFailed, "{fields} with {data}");
        assert_eq!((&*group.health_issues[0].code, group.nodes.len()), (code, 0), "{fields} with {data}");
    }
}

#[test]
fn a_failed_group_keeps_its_name_until_it_is_deleted() {
    let aws = Aws::start();
    aws.fail_next(Operation::Create, "IamThrottling");
    aws.create(json!({}), Value::Null).ok();
    aws.settle();
    assert_eq!(aws.get(GROUP).json()["nodegroup"]["health"]["issues"][0]["code"], "IamThrottling");
    assert_eq!(aws.create(json!({}), Value::Null).code, IN_USE);
    assert_eq!(aws.configure(size(1, 1, 1)).code, IN_USE);

    aws.fail_next(Operation::Delete, "Ec2SecurityGroupDeletionFailure");
    aws.delete(GROUP).ok();
    aws.settle();
    assert_eq!(aws.status(), "DELETE_FAILED");

    aws.delete(GROUP).ok();
    aws.settle();
    assert!(aws.node_groups().is_empty());
}

#[test]
fn a_repeated_token_replays_the_first_reply_even_after_deletion() {
    let aws = Aws::start();
    let token = "t".repeat(33);
    let create = || aws.create(json!({ "clientRequestToken": token }), Value::Null).json();
    let first = create();
    assert_eq!(create(), first);
    assert_eq!(aws.create(json!({ "clientRequestToken": token, "diskSize": 30 }), Value::Null).code, IPE);

    aws.delete(GROUP).ok();
    aws.settle();
    assert_eq!(create(), first);
    assert!(aws.node_groups().is_empty());
}

#[test]
fn a_groups_tags_reach_nothing_else() {
    let aws = Aws::with_group(json!({ "tags": { "a": "1", "b": "2" } }), Value::Null);
    let path = format!("/tags/{}", aws.group().arn.replace('/', "%2F"));
    aws.post(&path, json!({ "tags": { "c": "3" } })).ok();
    aws.delete(&format!("{path}?tagKeys=a&tagKeys=absent")).ok();
    assert_eq!(aws.get(&path).json(), json!({ "tags": { "b": "2", "c": "3" } }));
    assert!(!aws.group().asg.tags.contains_key("b") && !aws.node().instance_tags.contains_key("b"));

    let forty_nine: Value = (0..49).map(|n| (format!("k{n}"), "v")).collect();
    assert_eq!(aws.post(&path, json!({ "tags": forty_nine })).code, "BadRequestException");
    assert_eq!(aws.delete(&path).code, "BadRequestException");
    assert_eq!(aws.get(&format!("{path}0")).code, "NotFoundException");
}
