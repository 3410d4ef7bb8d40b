//! Groups that are sick, that someone else has changed or deleted, or that cannot be seen.

use eksnodes_sim::{Effect, Failure, Fault, Operation, Service, Status, seed};
use serde_json::json;

use crate::harness::{Run, Scenario, disk_sizes, templated, with};

#[test]
fn a_degraded_group_is_reported_and_still_updated_in_place() {
    let scenario = Scenario::deployed(&templated(50));
    let old = scenario.group();
    let issue = Failure::new("InsufficientFreeAddresses").message("Full").resource(seed::SUBNETS[0]);
    scenario.aws.degrade(&old.cluster, &old.name, issue).unwrap();
    let report = format!("InsufficientFreeAddresses: Full ({})", seed::SUBNETS[0]);

    scenario.run(&["refresh"]).succeeded().printed("it is DEGRADED").printed(&report);
    let stored = scenario.stored();
    assert_eq!(stored["outputs"]["status"], "DEGRADED");
    assert_eq!(stored["outputs"]["healthIssues"][0]["code"], "InsufficientFreeAddresses");

    scenario.declare(&with(&templated(50), json!({"labels": {"team": "red"}})));
    scenario.up().succeeded().printed(&report);
    let group = scenario.group();
    assert_eq!((&group.arn, group.rolls, json!(group.labels)), (&old.arn, 0, json!({"team": "red"})));
}

#[test]
fn a_group_that_is_delete_failed_stays_in_the_state_until_it_is_gone() {
    let scenario = Scenario::deployed(&templated(50));
    let old = scenario.group();
    let issue = Failure::new("Ec2SecurityGroupDeletionFailure").resource("sg-0abc");
    scenario.aws.fail_next(Operation::Delete, issue);

    scenario.run(&["destroy"]).failed().printed("it is DELETE_FAILED").printed("that still use sg-0abc");
    assert_eq!(scenario.group().status, Status::DeleteFailed);
    assert_eq!(scenario.aws.launch_templates().len(), 1);
    assert_eq!(scenario.stored()["outputs"]["arn"], old.arn);

    // The program still wants the group, and EKS cannot bring this one back.
    scenario.run(&["up", "--refresh"]).succeeded();
    assert_ne!(scenario.converged().arn, old.arn);
}

#[test]
fn changes_by_hand_are_undone_after_a_refresh_and_additions_are_kept() {
    let scaling = json!({"minSize": 1, "maxSize": 4});
    let inputs = with(&templated(50), json!({"labels": {"team": "red"}, "scalingConfig": scaling}));
    let scenario = Scenario::new();
    scenario.declare_all(&json!({"edited": inputs, "rolled": inputs, "drafted": inputs})).up().succeeded();
    let [edited, rolled, drafted] = ["edited", "rolled", "drafted"].map(|name| scenario.group_named(name));

    let labels = json!({"addOrUpdateLabels": {"team": "blue", "theirs": "kept"}});
    let edit = json!({"labels": labels, "scalingConfig": {"maxSize": 8}});
    scenario.by_hand(&edited, "UpdateNodegroupConfig", edit);
    for group in [&rolled, &drafted] {
        let disks = json!([{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 99, "VolumeType": "gp3"}}]);
        let (id, data) = (scenario.template_of(group).id, json!({"BlockDeviceMapping": disks}));
        let version = json!({"LaunchTemplateId": id, "SourceVersion": "1", "LaunchTemplateData": data});
        scenario.aws.call(Service::Ec2, "CreateLaunchTemplateVersion", version).unwrap();
    }
    let target = json!({"id": scenario.template_of(&rolled).id, "version": "2"});
    scenario.by_hand(&rolled, "UpdateNodegroupVersion", json!({"launchTemplate": target}));
    assert_eq!(disk_sizes(&scenario.group_named("rolled")), [99, 99]);

    scenario.without_writes(|| scenario.run(&["refresh"]).succeeded());
    scenario.stack.up().printed("because the launch template version in use was not made from these inputs");
    scenario.assert_converged();
    let [edited, rolled, drafted] = ["edited", "rolled", "drafted"].map(|name| scenario.group_named(name));
    assert_eq!(json!(edited.labels), json!({"team": "red", "theirs": "kept"}));
    assert_eq!((edited.scaling.max_size, edited.rolls), (4, 0));
    assert_eq!((disk_sizes(&rolled), rolled.rolls), (vec![50, 50], 2));
    assert_eq!((disk_sizes(&drafted), drafted.rolls), (vec![50, 50], 0));
}

#[test]
fn a_group_deleted_by_hand_is_made_again_without_leaving_its_template() {
    let scenario = Scenario::deployed(&templated(50));
    scenario.by_hand(&scenario.group(), "DeleteNodegroup", json!({}));

    scenario.declare(&templated(80));
    scenario.without_writes(|| scenario.up().failed().printed("it no longer exists. Run `pulumi refresh`"));
    scenario.run(&["refresh"]).succeeded().printed("the group is gone");
    assert!(scenario.stack.node_groups().is_empty());
    scenario.up().succeeded();
    assert_eq!(disk_sizes(&scenario.converged()), [80, 80]);

    scenario.by_hand(&scenario.group(), "DeleteNodegroup", json!({}));
    scenario.run(&["destroy"]).succeeded();
    scenario.assert_nothing_left();
}

#[test]
fn a_template_deleted_by_hand_disturbs_nothing_until_a_roll_needs_it() {
    let scenario = Scenario::deployed(&templated(50));
    let old = scenario.group();
    let template = json!({"LaunchTemplateId": scenario.template_of(&old).id});
    scenario.aws.call(Service::Ec2, "DeleteLaunchTemplate", template).unwrap();

    scenario.without_writes(|| {
        scenario.run(&["up", "--refresh"]).succeeded().printed("the next roll has to replace the group")
    });
    scenario.declare(&templated(80)).stack.up().printed("because its launch template was deleted");
    let new = scenario.converged();
    assert_ne!(new.arn, old.arn);
    assert_eq!(disk_sizes(&new), [80, 80]);
}

#[test]
fn a_group_that_cannot_be_seen_is_never_taken_for_gone() {
    let scenario = Scenario::deployed(&templated(50));
    let old = scenario.group();
    let assert_refused = |environment: &[(&str, &str)], message: &str| {
        for command in ["refresh", "destroy"] {
            let mut pulumi = scenario.stack.command();
            pulumi.args([command, "--yes", "--skip-preview"]).envs(environment.iter().copied());
            scenario.without_writes(|| Run::start(&mut pulumi).finish().failed().printed(message));
        }
        scenario.aws.clear_faults();
        assert_eq!(scenario.converged().arn, old.arn);
    };

    scenario.aws.inject(Fault::on_any(Effect::ExpiredCredentials).always());
    assert_refused(&[], "Renew the AWS credentials");
    scenario.aws.inject(Fault::on_any(Effect::AccessDenied).always());
    assert_refused(&[], "eks:DescribeNodegroup failed with AccessDeniedException");
    assert_refused(
        &[("AWS_REGION", "eu-west-1")],
        "is in region us-west-2, but the provider is set up for eu-west-1",
    );
    assert_refused(
        &[("AWS_ACCESS_KEY_ID", seed::OTHER_ACCOUNT_ACCESS_KEY)],
        "is in account 123456789012, but the provider is set up for 210987654321",
    );
}
