//! What a real account has in store: new roles, odd subnets, withdrawn images and the like.

use std::time::Duration;

use eksnodes_sim::{ApiServer, Effect, Fault, Options, Service, Status, seed};
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, assert_mentions, with};

const WINDOWS: &str = "WINDOWS_CORE_2022_x86_64";

#[test]
fn a_role_whose_policies_are_still_on_their_way_is_waited_for() {
    let mut stack = Stack::with_options(Options { role_lag: Duration::from_secs(3), ..Options::default() });
    let request =
        json!({"RoleName": "new", "PolicyArn": "arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"});
    for action in ["CreateRole", "AttachRolePolicy"] {
        stack.aws.call(Service::Iam, action, request.clone()).unwrap();
    }
    let outcome = stack.up(&json!({"nodeRoleArn": "arn:aws:iam::123456789012:role/new"})).succeeded();
    let was_refused = stack.aws.calls("CreateNodegroup").len() > 1;
    assert_eq!(outcome.statuses.concat().contains("to see the node role"), was_refused);
    assert_eq!(stack.group().status, Status::Active);
}

#[test]
fn an_accounts_first_group_may_fail_and_the_next_run_replaces_it() {
    let mut stack = Stack::with_options(Options { lacks_service_linked_role: true, ..Options::default() });
    stack.up(&json!({})).failed_with(&["service-linked role", "account's first node group"]);
    assert_eq!(stack.deploy(&json!({})).op, Op::Replace);
    assert_eq!(stack.group().status, Status::Active);
}

#[test]
fn the_preview_names_default_subnets_and_doubts_those_that_do_not_suit_nodes() {
    let (mut stack, [unrouted, public, private]) = (Stack::new(), seed::SUBNETS);
    stack.aws.set_default_route(unrouted, None);
    stack.aws.set_default_route(public, Some("igw-0a1b2c3d4e5f60001"));

    let preview = stack.preview(&json!({})).succeeded();
    assert_mentions(&preview.notices, &["uses the cluster's subnets", &format!("{private} (us-west-2c)")]);
    let doubts = [format!("{unrouted}, with no route out"), format!("{public}, with a route to an internet")];
    assert_mentions(&preview.warnings, &[&doubts[0], &doubts[1]]);
    assert!(!preview.warnings.contains(private));

    let chosen = stack.preview(&json!({"subnetIds": [unrouted]})).succeeded();
    assert_eq!(chosen.warnings + &chosen.notices, "");
    stack.aws.inject(Fault::on("DescribeRouteTables", Effect::AccessDenied).always());
    assert_eq!(stack.deploy(&json!({})).warnings, "");
}

/// A Windows group whose image AWS has since withdrawn, and the release that has come in its place.
fn on_a_withdrawn_image(inputs: &Json) -> (Stack, &'static str) {
    let (stack, newest) = (Stack::deployed(inputs), "1.33-2026.03.10");
    stack.aws.publish_release(WINDOWS, "1.33", newest).unwrap();
    stack.aws.withdraw_image(&stack.node().image_id);
    (stack, newest)
}

#[test]
fn new_windows_nodes_get_the_newest_release_once_theirs_is_withdrawn() {
    let managed = json!({"amiType": WINDOWS, "launchTemplatePolicy": "Always"});
    let pinned = json!({"amiType": WINDOWS, "maxPods": 20});
    for inputs in [managed, pinned] {
        for edit in [json!({"diskSize": 80}), json!({"capacityType": "SPOT"})] {
            let (mut stack, newest) = on_a_withdrawn_image(&inputs);
            assert_mentions(&stack.refresh().succeeded().warnings, &["AWS has withdrawn the image"]);
            let inputs = with(&inputs, json!({"labels": {"a": "b"}}));
            assert_eq!((&*stack.deploy(&inputs).warnings, stack.group().rolls), ("", 0));

            let inputs = with(&inputs, edit);
            assert_mentions(&stack.deploy(&inputs).warnings, &["so the new nodes get the newest"]);
            assert_eq!((&*stack.node().release, stack.output("releaseVersion")), (newest, &json!(newest)));
            stack.assert_settled(&inputs);
        }
    }
}

#[test]
fn a_windows_release_that_is_still_there_is_kept() {
    let inputs = json!({"amiType": WINDOWS, "launchTemplatePolicy": "Always"});
    let mut stack = Stack::deployed(&inputs);
    let release = stack.node().release;
    stack.aws.publish_release(WINDOWS, "1.33", "1.33-2026.03.10").unwrap();
    assert_eq!(stack.refresh().succeeded().warnings, "");
    stack.deploy(&with(&inputs, json!({"diskSize": 80})));
    assert_eq!(stack.node().release, release);
}

#[test]
fn a_pin_on_a_withdrawn_release_fails_only_what_starts_nodes() {
    let pin =
        json!({"amiType": WINDOWS, "releaseVersion": "1.33-2025.09.13", "launchTemplatePolicy": "Always"});
    for inputs in [with(&pin, json!({"maxPods": 20})), pin] {
        let (mut stack, newest) = on_a_withdrawn_image(&inputs);
        stack.deploy(&with(&inputs, json!({"labels": {"a": "b"}})));
        for edit in [json!({"diskSize": 80}), json!({"capacityType": "SPOT"})] {
            stack.assert_refused(&with(&inputs, edit), &["releaseVersion: ", "AWS has withdrawn"]);
        }
        stack.deploy(&with(&inputs, json!({"releaseVersion": newest})));
        assert_eq!(stack.node().release, newest);
    }
}

#[test]
fn a_rotated_authority_is_noticed_by_a_refresh_and_written_by_a_roll() {
    for inputs in [
        json!({"amiId": seed::CUSTOM_AL2023_IMAGE, "operatingSystem": "AL2023"}),
        json!({"amiId": seed::CUSTOM_BOTTLEROCKET_IMAGE, "operatingSystem": "Bottlerocket"}),
        json!({"amiId": seed::CUSTOM_WINDOWS_IMAGE}),
        json!({"operatingSystem": "AL2", "version": "1.32", "maxPods": 20}),
    ] {
        let mut stack = Stack::deployed(&inputs);
        assert_eq!(stack.refresh().succeeded().warnings, "");
        let rotated = ApiServer::new(&ApiServer::default().endpoint, "-----BEGIN CERTIFICATE-----\nnew\n");
        stack.aws.set_api_server(seed::CLUSTER, rotated).unwrap();

        assert_mentions(&stack.refresh().succeeded().warnings, &["certificate authority", "rollTrigger"]);
        stack.assert_settled(&inputs);
        stack.deploy(&with(&inputs, json!({"rollTrigger": "rotated"})));
        assert_eq!((&*stack.refresh().succeeded().warnings, stack.group().rolls), ("", 1), "{inputs}");
    }
}

#[test]
fn a_deletion_that_a_suspended_terminate_fails_resumes_that_alone() {
    let mut stack = Stack::deployed(&json!({}));
    let suspend = json!({"AutoScalingGroupName": stack.group().asg.name});
    stack.aws.call(Service::AutoScaling, "SuspendProcesses", suspend).unwrap();
    stack.destroy().succeeded();
    assert_eq!(stack.written(), ["DeleteNodegroup", "ResumeProcesses", "DeleteNodegroup"]);
    assert_eq!(stack.request("ResumeProcesses")["ScalingProcesses"], json!(["Terminate"]));
}

#[test]
fn deleting_a_roles_last_group_warns_on_a_cluster_with_a_config_map() {
    for (mode, warns) in [("CONFIG_MAP", true), ("API_AND_CONFIG_MAP", true), ("API", false)] {
        let mut first = Stack::deployed(&json!({}));
        first.aws.set_authentication_mode(seed::CLUSTER, mode).unwrap();
        let mut second = Stack::on(first.aws.clone());
        second.urn += "-too";
        second.deploy(&json!({}));

        let mentions = |outcome: crate::harness::Outcome| outcome.succeeded().warnings.contains("aws-auth");
        assert!(!mentions(first.destroy()), "another group has the role");
        assert!(!mentions(second.up(&json!({"capacityType": "SPOT"}))), "its successor has the role");
        assert_eq!(mentions(second.destroy()), warns, "{mode}");
    }
}

#[test]
fn a_pinned_release_needs_only_its_image_id_in_ssm() {
    for (system, release) in [("AL2023", "1.33.3-20260120"), ("Bottlerocket", "1.34.0-18d04e52")] {
        let mut stack = Stack::with_options(Options { names_dated_releases: false, ..Options::default() });
        stack.deploy(&json!({"operatingSystem": system, "releaseVersion": release}));
        assert_eq!(
            (&*stack.node().release, stack.output("imageId")),
            (release, &json!(stack.node().image_id))
        );
        stack.assert_refused(
            &json!({"operatingSystem": "AL2023", "releaseVersion": "1.33.3-20260121"}),
            &["publishes no"],
        );
    }
}

#[test]
fn a_group_lives_its_life_in_another_partition() {
    let mut stack = Stack::with_options(Options { partition: "aws-us-gov", ..Options::default() });
    let role = |name| format!("arn:aws-us-gov:iam::{}:role/{name}", seed::ACCOUNT);
    stack.config["assumeRole"] = json!({"roleArn": role("deployer")});
    let inputs = json!({"nodeRoleArn": role("nodes"), "launchTemplatePolicy": "Always"});
    stack.deploy(&inputs);
    let edited = with(&inputs, json!({"diskSize": 40, "tags": {"a": "b"}}));
    stack.deploy(&edited);
    stack.assert_settled(&edited);
    assert!(stack.group().arn.starts_with("arn:aws-us-gov:eks:"));
    stack.destroy().succeeded();
    assert!(stack.aws.node_groups().is_empty());
}
