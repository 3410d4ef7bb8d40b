//! AMI types, Kubernetes versions and releases.

use eksnodes_model::eks::ami::{AmiType, Architecture, OperatingSystem};
use eksnodes_sim::Operation;
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, assert_mentions, by_hand, with};

/// Inputs under which `ami_type` can run, on the cluster's own version, which is given too.
pub fn home_of(ami_type: AmiType) -> (Json, &'static str) {
    let (cluster, version) =
        if ami_type.os() == OperatingSystem::AL2 { ("legacy", "1.31") } else { ("next", "1.35") };
    let machine = if ami_type.architecture() == Architecture::Arm { "m7g.large" } else { "m5.large" };
    (json!({"clusterName": cluster, "amiType": ami_type.as_str(), "instanceTypes": [machine]}), version)
}

#[test]
fn all_22_ami_types_come_up_and_roll_to_the_newest_release_of_a_new_version() {
    assert_eq!(AmiType::ALL.len(), 22);
    let mut stack = Stack::new();
    for &ami_type in AmiType::ALL {
        let (inputs, version) = home_of(ami_type);
        let next = if version == "1.35" { "1.36" } else { "1.32" };
        stack.aws.upgrade_cluster(inputs["clusterName"].as_str().unwrap(), next).unwrap();
        for version in [version, next] {
            stack.up(&with(&inputs, json!({"version": version}))).succeeded();
            let newest = stack.aws.releases(ami_type.as_str(), version).pop().unwrap();
            assert_eq!(stack.node().image_id, newest.image_id, "{ami_type} {version}");
            assert_eq!(
                [stack.output("imageId"), stack.output("releaseVersion")],
                [&newest.image_id, &newest.version]
            );
        }
        assert_eq!(
            stack.request("UpdateNodegroupVersion")["releaseVersion"],
            *stack.output("releaseVersion")
        );
        stack.destroy().succeeded();
        stack.aws.clear_journal();
    }
}

#[test]
fn the_ami_type_follows_from_ec2s_data_on_the_machines() {
    let mut stack = Stack::new();
    for (inputs, expected) in [
        (json!({}), "AL2023_x86_64_STANDARD"),
        (json!({"instanceTypes": ["m6g.large"]}), "AL2023_ARM_64_STANDARD"),
        (json!({"instanceTypes": ["a1.large"], "operatingSystem": "Bottlerocket"}), "BOTTLEROCKET_ARM_64"),
        (json!({"instanceTypes": ["g5.xlarge"]}), "AL2023_x86_64_NVIDIA"),
        (json!({"instanceTypes": ["g5g.xlarge"]}), "AL2023_ARM_64_NVIDIA"),
        (json!({"instanceTypes": ["g4ad.xlarge"]}), "AL2023_x86_64_STANDARD"),
        (json!({"instanceTypes": ["inf2.xlarge"]}), "AL2023_x86_64_NEURON"),
        (json!({"instanceTypes": ["g5.xlarge"], "gpu": false}), "AL2023_x86_64_STANDARD"),
        (json!({"instanceTypes": ["g5.xlarge", "m5.large"], "gpu": true}), "AL2023_x86_64_NVIDIA"),
        (
            json!({"instanceTypes": ["g5.xlarge"], "operatingSystem": "bottlerocket"}),
            "BOTTLEROCKET_x86_64_NVIDIA",
        ),
        (
            json!({"instanceTypes": ["x8g.16xlarge"], "operatingSystem": "Bottlerocket"}),
            "BOTTLEROCKET_ARM_64",
        ),
        (
            json!({"instanceTypes": ["inf2.xlarge"], "operatingSystem": "AL2", "version": "1.32"}),
            "AL2_x86_64_GPU",
        ),
        (json!({"instanceTypes": ["g5.xlarge"], "operatingSystem": "Windows"}), "WINDOWS_CORE_2022_x86_64"),
    ] {
        assert_eq!(stack.preview(&inputs).succeeded().outputs["amiType"], expected, "{inputs}");
    }
}

#[test]
fn a_derived_type_keeps_its_edition_when_the_architecture_changes() {
    let mut stack = Stack::deployed(&json!({"amiType": "BOTTLEROCKET_x86_64_FIPS"}));
    stack.assert_settled(&json!({"operatingSystem": "Bottlerocket"}));
    stack.deploy(&json!({"instanceTypes": ["m7g.large"]}));
    assert_eq!(stack.group().ami_type, "BOTTLEROCKET_ARM_64_FIPS");
}

#[test]
fn a_pinned_release_is_sent_with_every_roll() {
    let inputs = json!({
        "clusterName": "legacy", "amiType": "BOTTLEROCKET_x86_64", "releaseVersion": "1.28.0-0ab4fab4",
        "version": "1.30", "enableIMDSv2": true,
    });
    let mut stack = Stack::deployed(&inputs);
    for edit in [json!({"version": "1.31"}), json!({"version": "1.31", "diskSize": 40})] {
        stack.aws.clear_journal();
        stack.deploy(&with(&inputs, edit));
        let roll = stack.request("UpdateNodegroupVersion");
        assert_eq!([&roll["version"], &roll["releaseVersion"]], ["1.31", "1.28.0-0ab4fab4"]);
        assert_eq!(stack.node().release, "1.28.0-0ab4fab4");
    }
}

#[test]
fn neither_a_new_release_nor_a_cluster_upgrade_moves_the_nodes_even_in_a_roll() {
    let inputs = json!({"enableIMDSv2": true});
    let mut stack = Stack::deployed(&inputs);
    let image = stack.node().image_id;
    stack.aws.publish_release("AL2023_x86_64_STANDARD", "1.33", "1.33.11-20261201").unwrap();
    stack.aws.upgrade_cluster("demo", "1.34").unwrap();
    stack.assert_settled(&inputs);

    stack.deploy(&with(&inputs, json!({"diskSize": 40})));
    assert_eq!((stack.node().image_id, &*stack.node().version), (image, "1.33"));
}

#[test]
fn a_release_of_another_version_is_refused_by_both_names() {
    let inputs = json!({"clusterName": "legacy", "version": "1.30"});
    let mut stack = Stack::deployed(&inputs);
    let refusal = ["releaseVersion: 1.31.3-20250103 is a release of Kubernetes 1.31", "version is 1.30"];
    stack.assert_refused(&with(&inputs, json!({"releaseVersion": "1.31.3-20250103"})), &refusal);
    stack.assert_refused(
        &with(&inputs, json!({"releaseVersion": "1.31.3-20250103", "version": null})),
        &refusal,
    );
}

#[test]
fn a_version_far_ahead_of_the_cluster_fails_the_preview() {
    Stack::new()
        .assert_refused(&json!({"version": "1.35"}), &["version: is 1.35, newer than the cluster's 1.33"]);
}

#[test]
fn the_next_version_is_flagged_and_written_only_once_the_cluster_has_it() {
    let next = json!({"version": "1.34", "labels": {"a": "b"}});
    for mut stack in [Stack::new(), Stack::deployed(&json!({"version": "1.33"}))] {
        assert_mentions(
            &stack.preview(&next).succeeded().warnings,
            &["version: is 1.34, newer than the cluster's 1.33"],
        );
        stack.up(&next).failed_with(&["Upgrade the cluster first"]);
        assert!(stack.written().is_empty());

        stack.aws.upgrade_cluster("demo", "1.34").unwrap();
        stack.deploy(&next);
        assert_eq!(stack.node().version, "1.34");
    }
}

#[test]
fn a_version_and_a_disk_change_together_are_one_roll() {
    let mut stack = Stack::deployed(&json!({"version": "1.32", "diskSize": 30, "enableIMDSv2": true}));
    stack.deploy(&json!({"version": "1.33", "diskSize": 40, "enableIMDSv2": true}));
    assert_eq!((stack.group().rolls, &*stack.node().version, stack.node().disks[0].size), (1, "1.33", 40));
}

#[test]
fn a_failed_update_fails_although_the_group_is_active_again() {
    let mut stack = Stack::deployed(&json!({"version": "1.32"}));
    stack.aws.fail_next(Operation::VersionUpdate, "NodeCreationFailure");
    stack.up(&json!({"version": "1.33"})).failed_with(&["NodeCreationFailure"]);
    assert_eq!([stack.output("status"), stack.output("version")], ["ACTIVE", "1.32"]);
}

#[test]
fn an_upgrade_by_hand_is_never_undone_without_a_preview_saying_so() {
    let inputs = json!({"releaseVersion": "1.33.3-20260120"});
    let mut stack = Stack::deployed(&inputs);
    by_hand(&stack, "UpdateNodegroupVersion", json!({}));

    let labelled = with(&inputs, json!({"labels": {"a": "b"}}));
    assert_mentions(&stack.up(&labelled).succeeded().warnings, &["changed outside this program"]);
    assert_eq!(stack.group().rolls, 1);
    assert_mentions(
        &stack.preview(&labelled).warnings,
        &["rolls 2 nodes", "releaseVersion changes from 1.33.9-20260520"],
    );

    stack.ignore_changes = vec!["releaseVersion".into()];
    assert_eq!(stack.preview(&labelled).op, Op::Same);
}

#[test]
fn a_mistyped_release_fails_the_preview() {
    let mistyped = json!({"releaseVersion": "1.33.9-20990101"});
    for mut stack in [Stack::new(), Stack::deployed(&json!({}))] {
        stack.assert_refused(
            &mistyped,
            &["releaseVersion: AWS publishes no AL2023_x86_64_STANDARD image of release"],
        );
    }
}

#[test]
fn a_downgrade_is_flagged() {
    let preview = Stack::deployed(&json!({})).preview(&json!({"version": "1.32"})).succeeded();
    assert_mentions(&preview.warnings, &["version: is 1.32, older than the group's"]);
}

#[test]
fn a_group_is_not_deleted_first_for_a_replacement_that_cannot_be_created() {
    let fixed = json!({"nodeGroupName": "fixed", "maxDisruption": "Outage"});
    for obstacle in [json!({"version": "1.34"}), json!({"launchTemplate": {"name": "absent"}})] {
        let mut stack = Stack::deployed(&fixed);
        let outcome = stack.up(&with(&with(&fixed, json!({"capacityType": "SPOT"})), obstacle));
        assert!(outcome.error.is_some() && stack.written().is_empty(), "{outcome:?}");
    }
}
