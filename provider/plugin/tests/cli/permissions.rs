//! The IAM policy in `docs/permissions.md`, held against the calls that the plugin makes.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use eksnodes_sim::{Call, ControlPlane, Effect, Fault, Service, Workload, seed};
use serde_json::{Value, json};

use crate::harness::{Scenario, templated, toolchain, with};
use crate::peers;

/// The actions of the policy, without those that only EKS uses on the caller's behalf.
fn documented_actions() -> BTreeSet<String> {
    let page = fs::read_to_string(toolchain::source("docs/permissions.md")).unwrap();
    let block = page.split("```json").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let policy: Value = serde_json::from_str(block).unwrap();
    assert!(!block.contains("arn:aws"), "the policy assumes a partition");
    let statements = policy["Statement"].as_array().unwrap().iter();
    statements
        .inspect(|statement| assert_eq!(statement["Effect"], "Allow"))
        .filter(|statement| !statement["Sid"].as_str().unwrap().starts_with("Implicit"))
        .flat_map(|statement| statement["Action"].as_array().unwrap())
        .map(|action| action.as_str().unwrap().to_owned())
        .collect()
}

/// The string literals under `path` that have the form `service:Action`.
fn actions_named_in(path: &Path) -> BTreeSet<String> {
    if path.is_dir() {
        return fs::read_dir(path)
            .unwrap()
            .flat_map(|entry| actions_named_in(&entry.unwrap().path()))
            .collect();
    }
    let is_word = |word: &str, starts: fn(char) -> bool| {
        word.starts_with(starts) && word.chars().all(|letter| letter.is_ascii_alphanumeric())
    };
    let is_action = |text: &&str| {
        text.split_once(':').is_some_and(|(service, action)| {
            is_word(service, char::is_lowercase) && is_word(action, char::is_uppercase)
        })
    };
    fs::read_to_string(path).unwrap().split('"').filter(is_action).map(String::from).collect()
}

#[track_caller]
fn assert_policy_is_exactly(actions: &BTreeSet<String>) {
    let documented = documented_actions();
    let denied: Vec<_> = actions.difference(&documented).collect();
    let unused: Vec<_> = documented.difference(actions).collect();
    assert!(denied.is_empty() && unused.is_empty(), "not in the policy: {denied:?}; never used: {unused:?}");
}

/// A new call fails here, and once it is in the policy, below until the scenario makes it.
#[test]
fn the_policy_has_every_call_in_the_source() {
    let mut actions = actions_named_in(&toolchain::source("provider/aws/src"));
    // It is for the credentials that assume a role, and the policy goes on the role.
    assert!(actions.remove("sts:AssumeRole"));
    assert_policy_is_exactly(&actions);
}

#[test]
fn the_policy_allows_every_call_of_a_groups_life_and_no_other() {
    let mut scenario = Scenario::new();
    scenario.stack.let_it_drain();
    let role = format!("arn:aws:iam::{}:role/deployer", seed::ACCOUNT);
    scenario.stack.run(&["config", "set", "--path", "eksnodes:assumeRole.roleArn", &role]);
    scenario.stack.set_config("eksnodes:maxRetries", "0");
    let kubernetes = ControlPlane::start(&toolchain::built("kubernetes/bin")).unwrap();
    kubernetes.attach(&scenario.aws, seed::CLUSTER).unwrap();
    kubernetes.set_access_entry(&role, &[ControlPlane::ADMINS]);

    let workers = json!({
        "enableIMDSv2": true,
        "instanceTypes": ["m6i.large"],
        "launchTemplateVersionsToKeep": 1,
        "scalingConfig": {"minSize": 0, "maxSize": 2},
        "suspendedProcesses": ["AZRebalance"],
        "tags": {"team": "red"},
    });
    let custom = json!({
        "amiId": seed::CUSTOM_AL2023_IMAGE,
        "operatingSystem": "AL2023",
        "egressProxy": {"url": "http://proxy.example:3128"},
        "securityGroupIds": seed::SECURITY_GROUPS,
        "extraVolumes": [{"deviceName": "/dev/xvdf", "size": 30, "snapshotId": seed::SNAPSHOT}],
    });
    scenario
        .aws
        .call(Service::Ec2, "CreatePlacementGroup", json!({"GroupName": "own", "Strategy": "spread"}))
        .unwrap();
    let efa =
        json!({"enableEfaSupport": true, "instanceTypes": ["c5n.18xlarge"], "subnetIds": [seed::SUBNETS[0]]});
    let reserved = json!({"capacityReservationId": seed::RESERVATION, "instanceTypes": ["m5.large"], "placementGroupName": "own"});
    peers::named(&scenario.aws, "eksctl").create(&scenario.aws);
    let adopted = json!({"options": {"import": "demo:eksctl"}});
    scenario
        .declare_all(&json!({"workers": workers, "custom": custom, "efa": efa, "reserved": reserved, "adopted": adopted}))
        .up()
        .succeeded();

    // After a lost reply, the next run has to search for the running update.
    let edits = json!({"tags": {"cost": "low"}, "suspendedProcesses": [], "labels": {"a": "b"}});
    let edited = with(&workers, edits);
    scenario.aws.inject(Fault::on("UpdateNodegroupVersion", Effect::LoseReply));
    scenario.declare_all(&json!({"workers": with(&edited, templated(60)), "custom": custom})).up().failed();
    // The last of these rolls finds a version to prune, and the first comes with a drained shrink.
    let edited = with(&edited, json!({"scalingConfig": {"minSize": 0, "maxSize": 1}}));
    for disk_size in [70, 80] {
        scenario.declare_all(&json!({"workers": with(&edited, templated(disk_size)), "custom": custom}));
        scenario.up().succeeded();
    }

    // A pod that would have no room makes the forecast look for other nodes.
    kubernetes.deploy(&Workload::new("shop/web", 1).with("nodeSelector", &json!({"a": "b"}))).unwrap();
    scenario.aws.add_fargate_profile(seed::CLUSTER, "batch", json!([{"namespace": "batch"}])).unwrap();
    scenario.declare_all(
        &json!({"workers": with(&edited, json!({"diskSize": 80, "labels": {}})), "custom": custom}),
    );
    scenario.preview().succeeded().printed("Stranded");
    kubernetes.delete("/apis/apps/v1/namespaces/shop/deployments/web").unwrap();

    // Before it believes that a group is gone, the plugin asks whose account this is.
    scenario.by_hand(&scenario.group_named("custom"), "DeleteNodegroup", json!({}));
    scenario.run(&["destroy"]).succeeded();
    scenario.assert_nothing_left();

    let actions = |calls: Vec<Call>| calls.iter().map(Call::iam_action).collect::<BTreeSet<_>>();
    let (as_user, as_role) =
        scenario.aws.journal().into_iter().partition(|call| call.access_key == seed::ACCESS_KEY);
    assert_eq!(actions(as_user), ["sts:AssumeRole".to_owned()].into());
    assert_policy_is_exactly(&actions(as_role));
}

#[test]
fn a_plain_group_needs_none_of_the_optional_actions() {
    let scenario = Scenario::deployed(&json!({"diskSize": 50, "labels": {"team": "red"}}));
    scenario.run(&["destroy"]).succeeded();
    for call in scenario.aws.journal() {
        let is_optional = (call.write && call.service != Service::Eks)
            || ["DescribeImages", "DescribeVpcs"].contains(&call.action.as_str());
        assert!(!is_optional, "{call:#?}");
    }
}
