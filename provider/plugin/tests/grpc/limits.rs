//! `maxDisruption` holds however a change arrives, and a mistake in where a group goes deletes nothing.

use eksnodes_sim::seed;
use serde_json::{Value as Json, json};

use crate::harness::mishaps::{elastic, grow, grown, spot};
use crate::harness::{Flags, Op, Stack, UNKNOWN, assert_mentions, by_hand, required, with};

fn limit(level: &str) -> Json {
    json!({"maxDisruption": level})
}

fn add_a_tag(inputs: &mut Json) {
    inputs["tags"] = json!({"cost-centre": "42"});
}

fn in_region(region: &str) -> Json {
    json!({"maxRetries": "0", "region": region})
}

fn deployed_at_home(inputs: &Json) -> Stack {
    let mut stack = Stack::new();
    stack.config = in_region(seed::REGION);
    stack.deploy(inputs);
    stack.aws.clear_journal();
    stack
}

#[test]
fn a_remediation_gets_no_edit_past_the_limit() {
    let mut stack = grown(&elastic(json!({})));
    let name = stack.group().name;
    stack.remediation = Some(add_a_tag);
    for (level, edit) in [
        ("InPlace", json!({"capacityType": "SPOT"})),
        ("InPlace", json!({"diskSize": 60})),
        ("InPlace", json!({"scalingConfig": {"minSize": 1, "maxSize": 5}})),
        ("Roll", json!({"capacityType": "SPOT"})),
        ("Replace", json!({"capacityType": "SPOT", "nodeGroupName": name})),
    ] {
        stack.assert_refused(&with(&elastic(edit), limit(level)), &[&format!("maxDisruption is {level}")]);
    }
}

#[test]
fn a_remediation_that_is_itself_the_change_or_the_limit_is_held_to_it() {
    let mut stack = Stack::deployed(&elastic(limit("InPlace")));
    stack.remediation = Some(|inputs| inputs["capacityType"] = "SPOT".into());
    stack.assert_refused(&elastic(limit("InPlace")), &["maxDisruption is InPlace", "capacityType"]);
    stack.remediation = Some(|inputs| inputs["maxDisruption"] = "InPlace".into());
    stack.assert_refused(&spot(json!({})), &["maxDisruption is InPlace"]);
}

#[test]
fn a_remediation_does_not_turn_a_roll_into_a_replacement() {
    let mut stack = Stack::deployed(&elastic(json!({"instanceTypes": ["m5.large"]})));
    let arn = stack.group().arn;
    stack.remediation = Some(add_a_tag);
    assert_eq!(stack.deploy(&elastic(json!({"instanceTypes": ["m6i.large"]}))).op, Op::Update);
    let group = stack.group();
    assert_eq!((group.arn, group.rolls, &*group.tags["cost-centre"]), (arn, 1, "42"));
}

#[test]
fn an_unknown_in_a_remediated_preview_only_warns() {
    let mut stack = Stack::deployed(&elastic(limit("InPlace")));
    stack.remediation = Some(add_a_tag);
    let preview = stack.preview(&with(&elastic(limit("InPlace")), json!({"nodeRoleArn": UNKNOWN})));
    assert_mentions(&preview.succeeded().warnings, &["may be refused"]);
}

#[test]
fn a_refresh_in_the_same_run_does_not_switch_the_limit_off() {
    let mut stack = Stack::deployed(&elastic(limit("InPlace")));
    stack.remediation = Some(add_a_tag);
    stack
        .up_with(&spot(limit("InPlace")), Flags { refresh: true, ..Flags::default() })
        .failed_with(&["maxDisruption is InPlace"]);
    assert!(stack.written().is_empty());
}

#[test]
fn a_diff_of_unknown_origin_licenses_neither_create_nor_delete() {
    for (fixed, level) in [(json!({}), "InPlace"), (json!({"nodeGroupName": "fixed"}), "Replace")] {
        let program = with(&elastic(fixed), limit(level));
        let mut stack = Stack::deployed(&program);
        let (old, edit) = (stack.resource.clone().unwrap(), json!({"capacityType": "SPOT"}));
        let outcome = stack.run(|stack, outcome| {
            let diff = stack.diff(&old, &with(&old.inputs, edit.clone()))?;
            let inputs = stack.check(&json!({}), &with(&with(&required(), program), edit))?;
            if diff.delete_before_replace { stack.delete(&old) } else { stack.create(inputs, false, outcome) }
        });
        outcome.failed_with(&[&format!("maxDisruption is {level}")]);
        assert!(stack.written().is_empty());
    }
}

#[test]
fn growth_between_diff_and_update_is_not_undone_past_the_limit() {
    let mut stack = Stack::deployed(&elastic(limit("InPlace")));
    let old = stack.resource.clone().unwrap();
    let lower = json!({"scalingConfig": {"minSize": 1, "maxSize": 10}, "maxDisruption": "InPlace"});
    let outcome = stack.run(|stack, outcome| {
        let inputs = stack.check(&old.inputs, &with(&required(), elastic(lower)))?;
        stack.diff(&old, &inputs)?;
        grow(stack, &stack.group());
        stack.update(old, inputs, false, outcome)
    });
    outcome.failed_with(&["maxDisruption is InPlace"]);
    assert_eq!(stack.group().nodes.len(), 15);
}

#[test]
fn what_the_engine_orders_is_not_the_limits_business() {
    let program = elastic(json!({"version": "1.32", "maxDisruption": "InPlace"}));
    let mut stack = Stack::deployed(&program);
    // The Diff that follows a Read then finds a roll.
    by_hand(&stack, "UpdateNodegroupVersion", json!({"version": "1.33"}));
    stack.up_with(&program, Flags { refresh: true, replace: true, preview: false }).succeeded();
    stack.replace(&program).succeeded();
    stack.replace_on_changes = vec!["labels".into()];
    assert_eq!(stack.deploy(&with(&program, json!({"labels": {"a": "b"}}))).op, Op::Replace);
    stack.destroy().succeeded();
    assert_eq!((stack.aws.calls("CreateNodegroup").len(), stack.aws.node_groups().len()), (3, 0));
}

#[test]
fn a_new_region_is_a_replacement_that_the_limit_refuses() {
    for deletes_first in [None, Some(true)] {
        for (of_resource, of_provider, level) in [
            (limit("InPlace"), json!({}), "InPlace"),
            (limit("Roll"), limit("Outage"), "Roll"),
            (json!({}), limit("InPlace"), "InPlace"),
        ] {
            let program = elastic(of_resource);
            let mut stack = deployed_at_home(&program);
            stack.delete_before_replace = deletes_first;
            stack.change_provider("provider-2", with(&in_region("us-wset-2"), of_provider));
            stack.assert_refused(&program, &[&format!("maxDisruption is {level}"), "region"]);
        }
    }
}

#[test]
fn a_typo_in_the_region_deletes_nothing_under_any_limit() {
    for sends_provider_id in [true, false] {
        for more in [json!({}), json!({"maxDisruption": "Outage", "nodeGroupName": "fixed"})] {
            let program = elastic(more);
            let mut stack = deployed_at_home(&program);
            (stack.sends_provider_id, stack.delete_before_replace) = (sends_provider_id, Some(true));
            stack.change_provider("provider-2", in_region("us-wset-2"));
            stack.up(&program).failed_with(&["no cluster named demo"]);
            assert!(stack.written().is_empty());
        }
    }
}

#[test]
fn a_typo_in_the_clusters_name_deletes_nothing() {
    let program = elastic(json!({"maxDisruption": "Outage", "nodeGroupName": "fixed"}));
    let mut stack = Stack::deployed(&program);
    stack.delete_before_replace = Some(true);
    stack.up(&with(&program, json!({"clusterName": "dmeo"}))).failed_with(&["no cluster named dmeo"]);
    assert!(stack.written().is_empty());
}

#[test]
fn a_replacement_under_the_wrong_accounts_keys_deletes_nothing() {
    let fixed = json!({"maxDisruption": "Outage", "nodeGroupName": "fixed"});
    let mut stack = Stack::deployed(&elastic(fixed.clone()));
    stack.change_provider(
        "provider-2",
        json!({"accessKey": seed::OTHER_ACCOUNT_ACCESS_KEY, "secretKey": "x"}),
    );
    assert!(stack.up(&spot(fixed)).error.is_some());
    assert!(stack.written().is_empty());
}

#[test]
fn naming_the_region_that_was_implied_is_no_replacement() {
    let program = elastic(limit("InPlace"));
    let mut stack = Stack::deployed(&program);
    let nodes = stack.group().nodes;
    stack.change_provider("provider-1", in_region(seed::REGION));
    stack.deploy(&program);
    assert_eq!(stack.group().nodes, nodes);
}

#[test]
fn a_move_that_was_refused_is_still_a_move_when_the_engine_has_stored_the_new_provider() {
    let program = elastic(limit("InPlace"));
    let mut stack = deployed_at_home(&program);
    (stack.provider_id, stack.config) = ("provider-2".into(), in_region("us-wset-2"));
    stack.assert_refused(&program, &["maxDisruption is InPlace", "from us-west-2 to us-wset-2"]);
}

#[test]
fn first_naming_another_region_is_a_move() {
    let mut stack = Stack::deployed(&elastic(json!({})));
    stack.config = in_region("us-west-1");
    stack.assert_refused(&elastic(limit("Roll")), &["maxDisruption is Roll", "from us-west-2 to us-west-1"]);
    let preview = stack.preview(&elastic(json!({}))).succeeded();
    assert_eq!(preview.op, Op::Replace);
    stack.delete_before_replace = Some(true);
    stack.up(&elastic(json!({}))).failed_with(&["it was kept", "no cluster named demo"]);

    // The provider has been changed in place, so it is the new one that must reach the old group.
    stack.refresh().succeeded();
    stack.destroy().succeeded();
    assert!(stack.aws.node_groups().is_empty() && stack.aws.launch_templates().is_empty());
}
