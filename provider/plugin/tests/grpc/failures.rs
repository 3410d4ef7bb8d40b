//! Particular failures, what they say, and the way out of each.

use eksnodes_sim::{Effect, Failure, Fault, Operation, Service, seed};
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, add_version, assert_mentions, by_hand, required, with};

fn sized(disk_size: u32) -> Json {
    json!({"enableIMDSv2": true, "diskSize": disk_size})
}

/// Runs `up` until the plugin is waiting in `phase`, and then presses Ctrl-C.
fn interrupt(stack: &mut Stack, inputs: &Json, operation: Operation, phase: &str) {
    stack.aws.hold(operation);
    let plugin = stack.plugin.clone();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            plugin.await_message(phase);
            plugin.cancel();
        });
        stack.up(inputs).failed_with(&["cancelled"]);
    });
    stack.aws.release();
}

#[test]
fn a_failed_roll_is_not_recorded_as_done_and_its_retry_reuses_the_version() {
    let mut stack = Stack::deployed(&sized(20));
    stack.aws.fail_next(Operation::VersionUpdate, "PodEvictionFailure");
    stack.up(&sized(30)).failed_with(&["PodEvictionFailure"]);
    assert_eq!(stack.output("launchTemplateVersion"), "1");

    assert_mentions(&stack.deploy(&sized(30)).warnings, &["rolls 2 nodes"]);
    assert_eq!(
        (stack.aws.calls("CreateLaunchTemplateVersion").len(), stack.output("launchTemplateVersion")),
        (1, &json!("2"))
    );
}

#[test]
fn undoing_a_half_applied_edit_takes_back_what_it_had_set() {
    let mut stack = Stack::deployed(&sized(20));
    stack.aws.fail_next(Operation::VersionUpdate, "PodEvictionFailure");
    stack
        .up(&with(&sized(30), json!({"labels": {"a": "b"}, "tags": {"a": "b"}})))
        .failed_with(&["PodEvictionFailure"]);
    assert_eq!(stack.deploy(&sized(20)).warnings, "");
    let group = stack.group();
    assert_eq!((group.labels.len(), group.tags.get("a"), group.rolls), (0, None, 0));
}

#[test]
fn a_failed_upgrade_says_why_and_what_to_do() {
    let mut stack = Stack::deployed(&json!({"version": "1.32"}));
    let node = stack.node().name;
    stack.aws.fail_next(
        Operation::VersionUpdate,
        Failure::new("PodEvictionFailure").message("Reached max retries").resource(&node),
    );
    let outcome = stack.up(&json!({"version": "1.33"}));
    let (group, find_the_pod) =
        (stack.group(), format!("kubectl get pods -A --field-selector spec.nodeName={node}"));
    outcome.failed_with(&[
        &group.name,
        &group.updates[0].id,
        "PodEvictionFailure: Reached max retries",
        &find_the_pod,
        "forceUpdateVersion",
    ]);
}

#[test]
fn a_rejected_role_leaves_nothing_behind() {
    let mut stack = Stack::new();
    stack.assert_refused(&with(&sized(20), json!({"nodeRoleArn": "nodes"})), &["nodeRoleArn: "]);
    // Only EKS can tell whom a role trusts, and by then the template has been made.
    let untrusted = with(&sized(20), json!({"nodeRoleArn": seed::UNTRUSTED_ROLE, "nodeGroupName": "fixed"}));
    stack.up(&untrusted).failed_with(&[
        "demo:fixed",
        "could not create the group",
        "InvalidParameterException",
    ]);
    assert!(stack.resource.is_none() && stack.aws.launch_templates().is_empty());
    stack.deploy(&with(&untrusted, json!({"nodeRoleArn": null})));
}

#[test]
fn after_a_timeout_the_next_run_waits_for_the_same_roll() {
    let mut stack = Stack::deployed(&json!({"version": "1.32"}));
    stack.aws.hold(Operation::VersionUpdate);
    stack.timeout = 8.0;
    for _ in 0..2 {
        stack.up(&json!({"version": "1.33"})).failed_with(&["timed out after 8s while rolling the nodes"]);
    }
    stack.aws.release();
    stack.timeout = 0.0;
    stack.deploy(&json!({"version": "1.33"}));
    assert_eq!(
        (stack.aws.calls("UpdateNodegroupVersion").len(), stack.output("version")),
        (1, &json!("1.33"))
    );
}

#[test]
fn undoing_an_edit_whose_roll_is_still_running_is_previewed_as_a_roll() {
    let mut stack = Stack::deployed(&sized(20));
    interrupt(&mut stack, &sized(30), Operation::VersionUpdate, "rolling the nodes");
    assert_mentions(&stack.deploy(&sized(20)).warnings, &["rolls 2 nodes"]);
    assert_eq!(stack.node().disks[0].size, 20);
}

#[test]
fn a_failed_deletion_names_the_security_group_and_keeps_the_template() {
    let mut stack = Stack::deployed(&sized(20));
    stack
        .aws
        .fail_next(Operation::Delete, Failure::new("Ec2SecurityGroupDeletionFailure").resource("sg-0inuse"));
    stack.destroy().failed_with(&["DELETE_FAILED", "Ec2SecurityGroupDeletionFailure", "still use sg-0inuse"]);
    assert!(stack.resource.is_some() && stack.aws.launch_templates().len() == 1);
    stack.destroy().succeeded();
    assert!(stack.aws.node_groups().is_empty() && stack.aws.launch_templates().is_empty());
}

#[test]
fn a_replacement_that_fails_is_removed_and_the_old_group_stays() {
    let mut stack = Stack::deployed(&sized(20));
    let before = stack.group().arn;
    stack.aws.fail_next(Operation::Create, "AsgInstanceLaunchFailures");
    stack
        .up(&with(&sized(20), json!({"capacityType": "SPOT"})))
        .failed_with(&["CREATE_FAILED", "the old one is untouched"]);
    assert_eq!(
        (stack.aws.node_groups().len(), stack.aws.launch_templates().len(), stack.group().arn),
        (1, 1, before)
    );
    stack.assert_settled(&sized(20));
}

#[test]
fn an_interrupted_replacement_is_resumed_or_discarded_or_destroyed() {
    let spot = with(&sized(20), json!({"capacityType": "SPOT"}));
    let relabelled = with(&spot, json!({"labels": {"a": "b"}}));
    let other = with(&spot, json!({"diskSize": 40}));
    for (next, groups_made, groups_left) in [(Some(relabelled), 1, 1), (Some(other), 2, 1), (None, 1, 0)] {
        let mut stack = Stack::deployed(&sized(20));
        interrupt(&mut stack, &spot, Operation::Create, "waiting for the nodes to join");
        match &next {
            Some(inputs) => {
                stack.deploy(inputs);
                stack.assert_settled(inputs);
            }
            None => drop(stack.destroy().succeeded()),
        }
        let counts = (
            stack.aws.calls("CreateNodegroup").len(),
            stack.aws.node_groups().len(),
            stack.aws.launch_templates().len(),
        );
        assert_eq!(counts, (groups_made, groups_left, groups_left), "{next:?}");
    }
}

#[test]
fn a_stack_of_the_same_name_neither_resumes_nor_deletes_our_pending_group() {
    let mut ours = Stack::deployed(&sized(20));
    let spot = with(&sized(20), json!({"capacityType": "SPOT"}));
    interrupt(&mut ours, &spot, Operation::Create, "waiting for the nodes to join");

    let mut twin = Stack::on(ours.aws.clone());
    twin.provider_id = "provider-2".into();
    twin.up(&spot).succeeded();
    assert_eq!(ours.aws.node_groups().len(), 3);
    twin.destroy().succeeded();
    assert_eq!((ours.aws.node_groups().len(), ours.aws.launch_templates().len()), (2, 2));
}

#[test]
fn a_rename_updates_the_owner_in_place() {
    let mut stack = Stack::deployed(&sized(20));
    let owner = stack.group().tags["eksnodes:owner"].clone();
    stack.urn += "-renamed";
    assert_eq!(stack.deploy(&sized(20)).op, Op::Update);
    assert_eq!(stack.written(), ["TagResource", "CreateTags"]);
    assert_ne!(stack.group().tags["eksnodes:owner"], owner);
    stack.assert_settled(&sized(20));
}

#[test]
fn a_group_with_another_claim_or_a_namesake_is_not_deleted() {
    let mut stack = Stack::deployed(&json!({}));
    by_hand(&stack, "TagResource", json!({"tags": {"eksnodes:claim": "another"}}));
    assert_mentions(&stack.destroy().succeeded().warnings, &["put back in use"]);
    assert_eq!(stack.aws.node_groups().len(), 1);

    let mut stack = Stack::deployed(&json!({"nodeGroupName": "fixed"}));
    by_hand(&stack, "DeleteNodegroup", json!({}));
    let namesake = json!({"clusterName": "demo", "nodegroupName": "fixed", "nodeRole": seed::NODE_ROLE, "subnets": seed::SUBNETS});
    stack.aws.call(Service::Eks, "CreateNodegroup", namesake).unwrap();
    stack.destroy().succeeded();
    assert_eq!(stack.aws.node_groups().len(), 1);
}

#[test]
fn a_group_deleted_by_hand_is_gone_after_a_refresh_and_its_template_does_not_linger() {
    let mut stack = Stack::deployed(&sized(20));
    by_hand(&stack, "DeleteNodegroup", json!({}));
    stack.up(&sized(30)).failed_with(&["no longer exists", "pulumi refresh"]);
    stack.refresh().succeeded();
    assert_eq!(stack.deploy(&sized(30)).op, Op::Create);
    assert_eq!(stack.aws.launch_templates().len(), 1);
}

#[test]
fn a_template_changed_by_hand_is_put_back_and_a_deleted_one_costs_a_replacement_only_when_needed() {
    let mut stack = Stack::deployed(&sized(30));
    let id = stack.aws.launch_templates().remove(0).id;
    add_version(&stack.aws, &id, json!({"InstanceType": "t3.large"}));
    by_hand(&stack, "UpdateNodegroupVersion", json!({"launchTemplate": {"id": id, "version": "2"}}));
    assert_eq!(stack.refresh().op, Op::Update);
    assert_mentions(&stack.deploy(&sized(30)).warnings, &["was not made from these inputs"]);
    assert_eq!(stack.node().disks[0].size, 30);

    stack.aws.call(Service::Ec2, "DeleteLaunchTemplate", json!({"LaunchTemplateId": id})).unwrap();
    assert_mentions(&stack.refresh().warnings, &["was deleted"]);
    assert_eq!(stack.deploy(&with(&sized(30), json!({"labels": {"a": "b"}}))).op, Op::Update);
    assert_mentions(
        &stack.deploy(&sized(40)).warnings,
        &["replaces the group", "its launch template was deleted"],
    );
}

#[test]
fn being_locked_out_or_elsewhere_is_never_taken_for_gone() {
    let mut stack = Stack::deployed(&sized(20));
    let here = stack.config.clone();
    for (config, effect, told) in [
        (json!({}), Some(Effect::ExpiredCredentials), "Renew the AWS credentials"),
        (json!({}), Some(Effect::AccessDenied), "Allow that action"),
        (
            json!({"accessKey": seed::OTHER_ACCOUNT_ACCESS_KEY, "secretKey": "x"}),
            None,
            "is in account 123456789012",
        ),
    ] {
        stack.config = with(&here, config);
        effect.into_iter().for_each(|effect| stack.aws.inject(Fault::on_any(effect).always()));
        stack.refresh().failed_with(&[told]);
        stack.destroy().failed_with(&[told]);
        stack.aws.clear_faults();
    }
    stack.config = here;
    stack.variables = vec![("AWS_REGION", "eu-west-1".into())];
    stack.restart_plugin();
    for outcome in [stack.refresh(), stack.destroy(), stack.preview(&sized(30))] {
        outcome.failed_with(&["back at region us-west-2. If that changes its configuration"]);
    }
    stack.variables.clear();
    stack.restart_plugin();
    stack.assert_settled(&sized(20));
}

#[test]
fn a_wait_outlives_a_spell_of_errors() {
    let mut stack = Stack::deployed(&sized(20));
    stack.aws.inject(Fault::on("DescribeUpdate", Effect::error("ServerException")).times(4));
    stack.deploy(&sized(30));
    assert_eq!(stack.group().rolls, 1);
}

#[test]
fn another_teams_group_that_we_may_not_read_does_not_stop_a_creation() {
    let theirs = Stack::deployed(&json!({}));
    let mut ours = Stack::on(theirs.aws.clone());
    ours.urn += "-ours";
    ours.provider_id = "provider-2".into();
    ours.aws.inject(Fault::on("DescribeNodegroup", Effect::AccessDenied));
    ours.up(&json!({})).succeeded();
    assert_eq!(ours.aws.node_groups().len(), 2);
}

#[test]
fn resuming_a_group_keeps_what_the_autoscaler_and_others_have_done_to_it() {
    let inputs = json!({"scalingConfig": {"minSize": 0, "maxSize": 20}});
    let spot = with(&inputs, json!({"capacityType": "SPOT"}));
    let mut stack = Stack::deployed(&inputs);
    interrupt(&mut stack, &spot, Operation::Create, "waiting for the nodes to join");
    stack.aws.settle();
    let pending = stack.aws.node_groups().into_iter().find(|group| group.capacity_type == "SPOT").unwrap();
    stack.aws.autoscale("demo", &pending.name, 10).unwrap();
    stack
        .aws
        .call(Service::Eks, "TagResource", json!({"resourceArn": pending.arn, "tags": {"theirs": "x"}}))
        .unwrap();

    stack.deploy(&spot);
    let group = stack.group();
    assert_eq!((group.arn, group.nodes.len(), group.tags.contains_key("theirs")), (pending.arn, 10, true));
}

/// An `onError` hook can ask for a failed Create to be tried again. Engines do that as an Update with no Check, or as
/// a second Create, and forget the first group unless that call gives them one.
#[test]
fn a_create_that_a_hook_retries_loses_no_group() {
    for is_an_update in [true, false] {
        let mut stack = Stack::new();
        stack.aws.fail_next(Operation::Create, "NodeCreationFailure");
        let outcome = stack.run(|stack, outcome| {
            let inputs = stack.check(&json!({}), &with(&required(), sized(20)))?;
            assert!(stack.create(inputs.clone(), false, outcome).is_err());
            match stack.resource.take().unwrap() {
                failed if is_an_update => stack.update(failed, inputs, false, outcome),
                _ => stack.create(inputs, false, outcome),
            }
        });
        assert_eq!(outcome.error.is_some(), is_an_update, "{:?}", outcome.error);
        assert_eq!((stack.resource.is_some(), stack.aws.node_groups().len()), (true, 1));
        stack.up(&sized(20)).succeeded();
        assert_eq!((stack.aws.node_groups().len(), stack.aws.launch_templates().len()), (1, 1));
    }
}
