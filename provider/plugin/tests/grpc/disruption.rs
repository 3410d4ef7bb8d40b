//! The preview's message, and `maxDisruption`.

use eksnodes_sim::seed;
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, UNKNOWN, assert_mentions, by_hand, required, with};

fn base() -> Json {
    json!({"enableIMDSv2": true, "diskSize": 50, "scalingConfig": {"maxSize": 20}, "updateConfig": {"maxUnavailable": 2}})
}

fn autoscaled() -> Stack {
    let stack = Stack::deployed(&base());
    stack.aws.autoscale("demo", &stack.group().name, 12).unwrap();
    stack
}

#[test]
fn one_short_message_with_live_counts_tells_the_damage() {
    let mut stack = autoscaled();
    let mut told = |edit: Json| stack.preview(&with(&base(), edit)).succeeded().warnings;
    assert_eq!(told(json!({"labels": {"a": "b"}})), "");
    assert_eq!(
        told(json!({"diskSize": 100})),
        "rolls 12 nodes, 2 at a time, because diskSize changes from 50 to 100\n"
    );
    assert_eq!(
        told(json!({"diskSize": UNKNOWN})),
        "may roll 12 nodes, 2 at a time, because diskSize is not known yet\n"
    );
    assert_eq!(
        told(json!({"subnetIds": [seed::SUBNETS[0], seed::SUBNETS[1]], "diskSize": 100})),
        "replaces the group (12 nodes) because subnetIds changed; EKS ends 12 nodes undrained, without honouring disruption budgets\n"
    );
    assert_eq!(
        told(
            json!({"diskSize": 100, "scalingConfig": {"maxSize": 8}, "updateConfig": {"maxUnavailablePercentage": 50}})
        ),
        "shrinks the group from 12 nodes to 8; EKS ends 4 nodes undrained, without honouring disruption budgets; \
         then rolls 8 nodes, 4 at a time, because diskSize changes from 50 to 100\n"
    );
}

#[test]
fn each_limit_allows_what_is_up_to_it_and_nothing_more() {
    const LEVELS: [&str; 4] = ["InPlace", "Roll", "Replace", "Outage"];
    let mut stack = autoscaled();
    let name = stack.group().name;
    let edits = [
        (0, json!({"labels": {"a": "b"}, "scalingConfig": {"minSize": 15}})),
        (1, json!({"diskSize": 60})),
        (1, json!({"scalingConfig": {"maxSize": 5}})),
        (2, json!({"capacityType": "SPOT"})),
        (3, json!({"capacityType": "SPOT", "nodeGroupName": name})),
    ];
    for (level, limit) in LEVELS.into_iter().enumerate() {
        // The provider's limit, and then the resource's over a provider's that says the opposite.
        for (of_provider, of_resource) in [(limit, None), (LEVELS[3 - level], Some(limit))] {
            stack.config["maxDisruption"] = of_provider.into();
            for (needed, edit) in &edits {
                let inputs = with(&with(&base(), edit.clone()), json!({"maxDisruption": of_resource}));
                if *needed <= level {
                    stack.preview(&inputs).succeeded();
                } else {
                    stack.assert_refused(
                        &inputs,
                        &[
                            &format!("maxDisruption is {limit}"),
                            &format!("set maxDisruption to {}", LEVELS[*needed]),
                        ],
                    );
                }
            }
        }
    }
}

#[test]
fn an_unknown_only_warns_and_the_limit_holds_once_it_is_known() {
    let limited = with(&base(), json!({"maxDisruption": "InPlace"}));
    let mut stack = Stack::deployed(&limited);
    assert_mentions(
        &stack.preview(&with(&limited, json!({"diskSize": UNKNOWN}))).succeeded().warnings,
        &["may be refused"],
    );
    stack.up(&with(&limited, json!({"diskSize": 60}))).failed_with(&["maxDisruption is InPlace"]);
}

#[test]
fn after_a_check_diff_enforces_the_limit_on_any_inputs_and_update_does_again() {
    let limited = with(&base(), json!({"maxDisruption": "InPlace"}));
    let mut stack = Stack::deployed(&limited);
    let old = stack.resource.clone().unwrap();
    let altered = with(&old.inputs, json!({"diskSize": 60}));
    stack
        .run(|stack, _| {
            stack.check(&old.inputs, &with(&required(), limited))?;
            stack.diff(&old, &altered).map(drop)
        })
        .failed_with(&["maxDisruption is InPlace"]);
    stack
        .run(|stack, outcome| stack.update(old, altered, false, outcome))
        .failed_with(&["maxDisruption is InPlace"]);
    assert!(stack.written().is_empty());
}

#[test]
fn a_refresh_never_fails_on_the_limit() {
    let mut stack = Stack::deployed(&json!({"version": "1.32", "maxDisruption": "InPlace"}));
    by_hand(&stack, "UpdateNodegroupVersion", json!({"version": "1.33"}));
    assert_eq!(stack.refresh().succeeded().op, Op::Update);
}

#[test]
fn when_a_dependency_is_to_be_deleted_first_replacing_counts_as_an_outage() {
    let mut stack = Stack::deployed(&base());
    let old = stack.resource.clone().unwrap();
    let mut probe = |edit: Json| {
        stack.run(|stack, outcome| stack.diff(&old, &with(&old.inputs, edit)).map(|diff| outcome.diff = diff))
    };
    assert!(
        probe(json!({"securityGroupIds": UNKNOWN, "labels": UNKNOWN})).succeeded().diff.replaces.is_empty()
    );
    probe(json!({"nodeRoleArn": UNKNOWN}))
        .failed_with(&["delete the group before its replacement exists", "nodeRoleArn"]);
    assert_eq!(
        probe(json!({"nodeRoleArn": UNKNOWN, "maxDisruption": "Outage"})).succeeded().diff.replaces,
        ["nodeRoleArn"]
    );
}

#[test]
fn a_fixed_name_needs_consent_to_delete_first_and_a_generated_one_does_not() {
    let fixed = json!({"nodeGroupName": "workers", "instanceTypes": ["t3.small"]});
    let larger = with(&fixed, json!({"instanceTypes": ["t3.medium"]}));
    let mut stack = Stack::deployed(&fixed);
    stack.assert_refused(&larger, &["maxDisruption is Replace", "nodeGroupNamePrefix"]);

    let consenting = stack.deploy(&with(&larger, json!({"maxDisruption": "Outage"})));
    assert_mentions(&consenting.warnings, &["the old group goes before the new one is made"]);
    assert_eq!(
        (consenting.op, &stack.written()[..2]),
        (Op::DeleteAndReplace, &["DeleteNodegroup", "CreateNodegroup"].map(String::from)[..])
    );
    assert_eq!(stack.deploy(&json!({"instanceTypes": ["t3.large"]})).op, Op::Replace);
}
