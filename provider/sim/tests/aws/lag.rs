//! Answers that lag behind the latest write, or miss what exists.

use eksnodes_sim::{Effect, Fault};
use serde_json::{Value, json};

use crate::client::{Aws, GROUP, NOT_FOUND};

/// The client, with its next call struck.
fn once(aws: &Aws, effect: Effect) -> &Aws {
    aws.inject(Fault::on_any(effect));
    aws
}

fn stale(aws: &Aws) -> &Aws {
    once(aws, Effect::Stale)
}

#[test]
fn a_stale_read_shows_a_group_as_it_was_before_its_latest_write() {
    let aws = Aws::start();
    aws.create(json!({ "nodegroupName": "older" }), Value::Null).ok();
    aws.create(json!({}), Value::Null).ok();
    aws.settle();
    assert_eq!(stale(&aws).get(GROUP).code, NOT_FOUND);
    assert_eq!(stale(&aws).get("/clusters/demo/node-groups").json()["nodegroups"], json!(["older"]));

    let labels = json!({ "labels": { "addOrUpdateLabels": { "a": "b" } } });
    let update = aws.post(&format!("{GROUP}/update-config"), labels).json()["update"]["id"].take();
    let update = format!("/clusters/demo/updates/{}?nodegroupName=workers", update.as_str().unwrap());
    assert_eq!(stale(&aws).get(&update).code, NOT_FOUND);
    assert_eq!(stale(&aws).get(GROUP).json()["nodegroup"]["status"], "ACTIVE");
    aws.settle();
    assert_eq!(stale(&aws).get(GROUP).json()["nodegroup"]["labels"], Value::Null);
    assert_eq!(aws.get(GROUP).json()["nodegroup"]["labels"]["a"], "b");

    aws.delete(GROUP).ok();
    aws.settle();
    assert_eq!(stale(&aws).get(GROUP).json()["nodegroup"]["status"], "ACTIVE");
    assert_eq!(aws.get(GROUP).code, NOT_FOUND);
}

#[test]
fn an_auto_scaling_group_lags_by_itself() {
    let aws = Aws::start();
    aws.create(json!({ "scalingConfig": { "minSize": 1, "maxSize": 9, "desiredSize": 2 } }), Value::Null)
        .ok();
    aws.settle();
    let names = json!({ "AutoScalingGroupNames": [aws.node_groups()[0].asg.name] });
    let size = |aws: &Aws| {
        aws.query("autoscaling", "DescribeAutoScalingGroups", names.clone())
            .ok()
            .all("DesiredCapacity")
            .concat()
    };
    assert_eq!(size(stale(&aws)), "");
    aws.autoscale("demo", "workers", 7).unwrap();
    assert_eq!([size(stale(&aws)), size(&aws)], ["2", "7"]);
}

#[test]
fn a_new_template_or_version_is_unseen_by_stale_reads_and_writes() {
    let aws = Aws::start();
    let name = json!({ "LaunchTemplateName": "nodes" });
    let using = |version: &str| json!({ "launchTemplate": { "name": "nodes", "version": version } });
    let unseen = aws.create(using("1"), Value::Null).code;
    aws.template(json!({ "KeyName": "ops" })).ok();
    let code = stale(&aws).ec2("DescribeLaunchTemplateVersions", name.clone()).code;
    assert_eq!(code, "InvalidLaunchTemplateName.NotFoundException");
    assert_eq!(stale(&aws).create(using("1"), Value::Null).code, unseen);
    aws.create(using("1"), Value::Null).ok();
    aws.settle();

    let roll = format!("{GROUP}/update-version");
    let unseen = aws.post(&roll, using("2")).code;
    aws.template(json!({ "KeyName": "oncall" })).ok();
    assert_eq!(stale(&aws).ec2("DescribeLaunchTemplateVersions", name).all("versionNumber"), ["1"]);
    assert_eq!(stale(&aws).post(&roll, json!({})).code, NOT_FOUND, "the group is new too");
    aws.post(&format!("{GROUP}/update-config"), json!({ "updateConfig": { "maxUnavailable": 2 } })).ok();
    aws.settle();
    assert_eq!(stale(&aws).post(&roll, using("2")).code, unseen);
    aws.post(&roll, using("2")).ok();
}

#[test]
fn a_stale_write_that_names_nothing_new_is_carried_out() {
    let aws = Aws::start();
    stale(&aws).template(json!({ "KeyName": "ops" })).ok();
    aws.template(json!({ "KeyName": "oncall" })).ok();
    stale(&aws).template(json!({ "KeyName": "ops" })).ok();
    assert_eq!(aws.launch_templates()[0].versions.keys().collect::<Vec<_>>(), [&1, &2, &3]);
}

#[test]
fn what_exists_can_go_missing_from_one_read() {
    let aws = Aws::start();
    once(&aws, Effect::Missing).create(json!({}), Value::Null).ok();
    aws.template(json!({ "KeyName": "ops" })).ok();
    let missing = || once(&aws, Effect::Missing);
    assert_eq!(missing().get(GROUP).code, NOT_FOUND);
    assert_eq!(missing().get("/clusters/demo/node-groups").json()["nodegroups"], json!([]));
    let id = json!({ "LaunchTemplateId": [aws.launch_templates()[0].id] });
    assert_eq!(missing().ec2("DescribeLaunchTemplates", id.clone()).code, "InvalidLaunchTemplateId.NotFound");
    assert!(missing().ec2("DescribeLaunchTemplates", json!({})).ok().all("launchTemplateId").is_empty());
    aws.get(GROUP).ok();
    aws.ec2("DescribeLaunchTemplates", id).ok();
}
