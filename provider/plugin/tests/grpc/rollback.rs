//! What a failed replacement may remove, and what it must say of the size that it could not keep.

use eksnodes_sim::{Effect, Fault, NodeGroup, Operation, Status};
use serde_json::{Value as Json, json};

use crate::harness::mishaps::{
    PENDING, cancel_creation, elastic, grow, grown, kill_after, kill_at, now, spot, stray,
};
use crate::harness::{Stack, assert_mentions, with};

fn tagged() -> Json {
    spot(json!({"tags": {"team": "red"}, "suspendedProcesses": ["AZRebalance"]}))
}

/// A replacement that was cancelled, and whose new group has since grown to 15 nodes.
fn with_a_busy_successor() -> (Stack, NodeGroup) {
    let mut stack = Stack::deployed(&elastic(json!({})));
    cancel_creation(&mut stack, &tagged());
    grow(&stack, &stray(&stack));
    let pending = stray(&stack);
    (stack, pending)
}

/// The same of a first group, whose plugin was killed.
fn with_a_busy_leftover(inputs: &Json) -> (Stack, NodeGroup) {
    let mut stack = Stack::new();
    kill_after(&mut stack, "CreateNodegroup", inputs);
    grow(&stack, &stray(&stack));
    let pending = stray(&stack);
    (stack, pending)
}

#[track_caller]
fn assert_still_pending(stack: &Stack, before: &NodeGroup) {
    let after = now(stack, before).expect("it is gone");
    assert_eq!((&after.nodes, after.tags.contains_key(PENDING)), (&before.nodes, true));
    assert_ne!(after.status, Status::Deleting);
}

#[test]
fn a_retry_that_fails_leaves_a_successor_with_nodes_pending() {
    for action in ["CreateOrUpdateTags", "SuspendProcesses", "TagResource", "ec2:CreateTags"] {
        println!("{action}");
        let (mut stack, pending) = with_a_busy_successor();
        let old = stack.group();
        stack.aws.inject(Fault::on(action, Effect::AccessDenied).always());
        stack.up(&tagged()).failed_with(&["not authorized"]);
        assert_still_pending(&stack, &pending);
        assert_eq!(stack.group().nodes, old.nodes);

        stack.aws.clear_faults();
        stack.deploy(&tagged());
        let group = stack.group();
        assert_eq!((group.arn, group.nodes.len(), stack.aws.node_groups().len()), (pending.arn, 15, 1));
    }
}

#[test]
fn a_new_group_that_came_up_stays_pending_when_a_later_step_fails() {
    let mut stack = grown(&elastic(json!({})));
    stack.aws.inject(Fault::on("CreateOrUpdateTags", Effect::AccessDenied));
    stack.up(&tagged()).failed_with(&["not authorized"]);
    let pending = stray(&stack);
    assert_eq!((pending.nodes.len(), pending.tags.contains_key(PENDING)), (15, true));
    stack.deploy(&tagged());
    assert_eq!(stack.group().arn, pending.arn);
}

#[test]
fn a_degraded_successor_with_nodes_is_not_beyond_repair() {
    let (mut stack, pending) = with_a_busy_successor();
    stack.aws.degrade(&pending.cluster, &pending.name, "AsgInstanceLaunchFailures").unwrap();
    stack.up(&tagged());
    assert_eq!(now(&stack, &pending).map(|it| it.nodes), Some(pending.nodes));
}

#[test]
fn a_leftover_with_nodes_goes_only_once_the_new_group_is_up() {
    let (mut stack, pending) = with_a_busy_successor();
    let other = with(&tagged(), json!({"instanceTypes": ["m5.large", "m6i.large"]}));
    stack.aws.fail_next(Operation::Create, "NodeCreationFailure");
    stack.up(&other).failed_with(&["CREATE_FAILED"]);
    assert_still_pending(&stack, &pending);

    stack.up(&other).succeeded();
    assert_eq!((stack.aws.node_groups().len(), stack.aws.launch_templates().len()), (1, 1));
}

#[test]
fn a_leftover_with_nodes_is_named_and_kept_where_the_limit_forbids_a_replacement() {
    let (mut stack, pending) = with_a_busy_leftover(&elastic(json!({})));
    let outcome = stack.up(&spot(json!({"maxDisruption": "InPlace"})));
    assert_still_pending(&stack, &pending);
    assert_mentions(&(outcome.warnings + &outcome.error.unwrap_or_default()), &[&pending.name]);
}

#[test]
fn a_leftover_with_nodes_gives_up_its_fixed_name_only_under_outage() {
    let fixed = json!({"nodeGroupName": "fixed"});
    let (mut stack, pending) = with_a_busy_leftover(&elastic(fixed.clone()));
    stack.up(&spot(fixed.clone())).failed_with(&["fixed", "Outage"]);
    assert_still_pending(&stack, &pending);

    stack.up(&with(&spot(fixed), json!({"maxDisruption": "Outage"}))).succeeded();
    assert_eq!((&*stack.group().capacity_type, stack.aws.launch_templates().len()), ("SPOT", 1));
}

#[test]
fn nor_does_one_with_a_new_status_give_it_up() {
    let fixed = json!({"nodeGroupName": "fixed"});
    let (mut stack, pending) = with_a_busy_leftover(&elastic(fixed.clone()));
    stack.aws.reword(&pending.cluster, &pending.name, "/status", "SCALING").unwrap();
    stack.timeout = 30.0;
    stack.up(&spot(fixed)).failed_with(&["fixed", "Outage"]);
    assert_still_pending(&stack, &pending);
}

fn outage() -> Json {
    json!({"nodeGroupName": "fixed", "maxDisruption": "Outage"})
}

#[test]
fn a_creation_that_fails_after_the_old_group_has_gone_says_what_to_set() {
    let edit: fn(&mut Stack) -> _ = |stack| stack.up(&spot(outage()));
    let forced: fn(&mut Stack) -> _ = |stack| {
        stack.delete_before_replace = Some(true);
        stack.replace(&elastic(outage()))
    };
    for command in [edit, forced] {
        for action in ["CreateNodegroup", "CreateLaunchTemplate"] {
            let mut stack = grown(&elastic(with(&outage(), json!({"operatingSystem": "Bottlerocket"}))));
            stack.aws.inject(Fault::on(action, Effect::AccessDenied));
            command(&mut stack).failed_with(&["desiredSize: 15", "operatingSystem: Bottlerocket"]);
        }
    }
}

#[test]
fn a_group_that_fails_to_come_up_after_the_old_one_has_gone_passes_the_size_on() {
    let mut stack = grown(&elastic(outage()));
    stack.aws.fail_next(Operation::Create, "NodeCreationFailure");
    stack.up(&spot(outage())).failed_with(&["CREATE_FAILED"]);
    stack.up(&spot(outage())).succeeded();
    assert_eq!(stack.group().nodes.len(), 15);
}

#[test]
fn the_size_is_told_before_the_old_group_goes_first() {
    let mut stack = grown(&elastic(outage()));
    let fault = Fault::on("DeleteNodegroup", Effect::StallReply);
    let killed = kill_at(&mut stack, fault, |stack| stack.up(&spot(outage())));
    assert_mentions(&killed.warnings, &["desiredSize: 15"]);
}
