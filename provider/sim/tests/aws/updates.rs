//! Config updates and rolls.

use eksnodes_sim::{Operation, Options, Status, UpdateStatus, seed};
use serde_json::{Value, json};

use crate::client::{Aws, GROUP, IN_USE, IPE, IRE, NOT_FOUND, base64, size};

fn instances(aws: &Aws) -> Vec<String> {
    aws.group().nodes.into_iter().map(|node| node.instance_id).collect()
}

fn latest() -> Value {
    json!({ "launchTemplate": { "name": "nodes", "version": "$Latest" } })
}

#[test]
fn a_config_update_reaches_the_running_nodes() {
    let taint = |effect| json!({ "key": "gpu", "effect": effect });
    let aws =
        Aws::with_group(json!({ "labels": { "old": "1" }, "taints": [taint("NO_SCHEDULE")] }), Value::Null);
    let before = instances(&aws);
    aws.configure(json!({
        "labels": { "addOrUpdateLabels": { "new": "2" }, "removeLabels": ["old"] },
        "taints": { "addOrUpdateTaints": [taint("NO_EXECUTE")], "removeTaints": [taint("NO_SCHEDULE")] },
        "nodeRepairConfig": { "enabled": true },
        "warmPoolConfig": { "enabled": true, "minSize": 1 },
    }))
    .ok();
    assert!(aws.group().labels.contains_key("old"));
    aws.settle();

    let node = aws.node();
    assert_eq!((node.labels.get("old"), &*node.labels["new"]), (None, "2"));
    assert_eq!(node.taints.iter().map(|taint| &*taint.effect).collect::<Vec<_>>(), ["NoExecute"]);
    assert_eq!((instances(&aws), aws.group().rolls), (before, 0));
    assert_eq!(aws.get(GROUP).json()["nodegroup"]["nodeRepairConfig"], json!({ "enabled": true }));
}

#[test]
fn a_warm_pool_stays_until_it_is_disabled() {
    let aws = Aws::with_group(json!({ "warmPoolConfig": { "enabled": true } }), Value::Null);
    for (change, result) in [
        (json!({ "minSize": 2 }), json!({ "enabled": true, "minSize": 2 })),
        (json!({ "enabled": false }), Value::Null),
    ] {
        aws.configure(json!({ "warmPoolConfig": change })).ok();
        aws.settle();
        assert_eq!(aws.get(GROUP).json()["nodegroup"]["warmPoolConfig"], result);
    }
}

#[test]
fn empty_or_contradictory_config_updates_are_refused() {
    let aws = Aws::with_group(size(1, 2, 3), Value::Null);
    for change in [
        json!({}),
        json!({ "labels": {} }),
        json!({ "labels": { "addOrUpdateLabels": {}, "removeLabels": [] } }),
        json!({ "labels": { "addOrUpdateLabels": { "a": "b" }, "removeLabels": ["a"] } }),
        json!({ "taints": {} }),
        json!({ "scalingConfig": {} }),
        json!({ "scalingConfig": { "minSize": 3 } }),
        json!({ "scalingConfig": { "maxSize": 1 } }),
        json!({ "updateConfig": { "updateStrategy": "MINIMAL" } }),
    ] {
        assert_eq!(aws.configure(change.clone()).code, IPE, "{change}");
    }
}

#[test]
fn only_one_update_runs_at_a_time() {
    let aws = Aws::with_group(json!({}), Value::Null);
    let id = aws.roll(json!({})).json()["update"]["id"].take();
    assert_eq!(
        [aws.roll(json!({})).code, aws.configure(size(1, 1, 1)).code, aws.delete(GROUP).code],
        [IN_USE; 3]
    );

    let path = format!("/clusters/demo/updates/{}", id.as_str().unwrap());
    let status = || aws.get(&format!("{path}?nodegroupName=workers")).json()["update"]["status"].take();
    assert_eq!(aws.get(&path).code, NOT_FOUND);
    assert_eq!([status(), status()], ["InProgress", "Successful"]);
    assert_eq!(aws.get("/clusters/demo/updates?nodegroupName=workers").json(), json!({ "updateIds": [id] }));
}

#[test]
fn the_first_read_after_an_update_can_be_stale() {
    let aws = Aws::with(Options { stale_reads: true, ..Options::default() });
    aws.create(json!({}), Value::Null).ok();
    aws.settle();
    aws.hold(Operation::VersionUpdate);
    aws.roll(json!({})).ok();
    assert_eq!([aws.status(), aws.status()], ["ACTIVE", "UPDATING"]);
}

#[test]
fn what_a_roll_leaves_out_moves_to_the_newest() {
    let pinned = json!({ "version": "1.31", "releaseVersion": "1.31.3-20250103" });
    let rows = [
        (pinned.clone(), "1.31.3-20250103"),
        (json!({ "releaseVersion": "1.31.9-20250920" }), "1.31.9-20250920"),
        (json!({ "version": "1.31" }), "1.31.9-20250920"),
        (latest(), "1.33.9-20260520"),
    ];
    for (target, release) in rows {
        let aws = Aws::with_group(pinned.clone(), json!({ "KeyName": "ops" }));
        let before = instances(&aws);
        aws.roll(target).ok();
        aws.settle();
        assert_eq!((&*aws.group().release_version, &*aws.node().release), (release, release));
        assert!(instances(&aws).iter().all(|id| !before.contains(id)));
        assert_eq!(aws.group().rolls, 1);
    }
}

#[test]
fn a_roll_follows_new_releases_and_cluster_upgrades() {
    let aws = Aws::with_group(json!({}), Value::Null);
    aws.upgrade_cluster(seed::CLUSTER, "1.34").unwrap();
    let release = aws.publish_release("AL2023_x86_64_STANDARD", "1.34", "1.34.10-20261001").unwrap();
    assert_eq!(aws.node().version, "1.33");
    aws.roll(json!({})).ok();
    aws.settle();
    assert_eq!((aws.node().image_id, &*aws.node().version), (release.image_id, "1.34"));
}

#[test]
fn a_roll_cannot_change_what_creation_decided() {
    let plain = || json!({ "KeyName": "ops" });
    let image = || json!({ "ImageId": seed::CUSTOM_UBUNTU_IMAGE, "UserData": base64("#!") });
    let typed = || json!({ "InstanceType": "m5.large" });
    let rows = [
        (Value::Null, plain(), latest(), IPE, "gain"),
        (plain(), plain(), json!({ "launchTemplate": { "name": "other" } }), IPE, "another template"),
        (plain(), image(), latest(), IPE, "change between"),
        (image(), plain(), latest(), IPE, "change between"),
        (plain(), typed(), latest(), IRE, "cannot move"),
        (typed(), plain(), latest(), IRE, "cannot move"),
        (image(), image(), json!({}), IPE, "details"),
        (
            image(),
            image(),
            json!({ "launchTemplate": { "name": "nodes" }, "version": "1.33" }),
            IPE,
            "version",
        ),
        (plain(), plain(), json!({ "version": "1.34" }), IPE, "newer"),
        (plain(), plain(), json!({ "version": "1.32" }), IPE, "go back"),
        (plain(), plain(), json!({ "releaseVersion": "1.34.3-20260120" }), IPE, "no release"),
    ];
    for (first, second, target, code, word) in rows {
        let aws = Aws::with_group(json!({}), first);
        aws.template(second).ok();
        aws.ec2(
            "CreateLaunchTemplate",
            json!({ "LaunchTemplateName": "other", "LaunchTemplateData": plain() }),
        )
        .ok();
        let reply = aws.roll(target.clone());
        assert!(reply.code == code && reply.body.contains(word), "{target}: {reply:?}");
    }
}

#[test]
fn a_failed_update_leaves_the_group_active_and_as_it_was() {
    let aws = Aws::with_group(json!({}), json!({ "KeyName": "ops" }));
    let before = instances(&aws);
    aws.fail_next(Operation::VersionUpdate, "PodEvictionFailure");
    for data in [json!({ "KeyName": "oncall" }), json!({ "UserData": base64("not MIME") })] {
        aws.template(data).ok();
        aws.roll(latest()).ok();
        aws.settle();
    }

    let group = aws.group();
    assert_eq!((group.status, group.launch_template.unwrap().version), (Status::Active, 1));
    assert_eq!((instances(&aws), group.rolls), (before, 0));
    assert!(group.updates.iter().all(|update| update.status == UpdateStatus::Failed));
    let update =
        aws.get(&format!("/clusters/demo/updates/{}?nodegroupName=workers", group.updates[0].id)).json();
    assert_eq!(update["update"]["errors"][0]["errorCode"], "PodEvictionFailure");
    assert_eq!(update["update"]["errors"][0]["resourceIds"], json!([aws.node().name]));
}

#[test]
fn a_degraded_group_rolls_only_with_tolerated_issues() {
    let aws = Aws::with_group(json!({}), Value::Null);
    aws.degrade("demo", "workers", "IamNodeRoleNotFound").unwrap();
    assert_eq!((aws.status(), &*aws.roll(json!({})).code), (json!("DEGRADED"), IRE));

    aws.heal("demo", "workers").unwrap();
    aws.degrade("demo", "workers", "InsufficientFreeAddresses").unwrap();
    aws.roll(json!({})).ok();
    aws.settle();
    assert_eq!(aws.status(), "ACTIVE");
}
