//! Ctrl-C and `customTimeouts` end every wait. Each call here returns while the simulator still holds it.

use std::collections::BTreeSet;

use eksnodes_sim::{Effect, Fault, Operation, Simulator};
use serde_json::{Value as Json, json};

use crate::harness::mishaps::{cancel_creation, elastic, has_stalled, meanwhile, spot, with_enough_time};
use crate::harness::{Outcome, Plugin, Stack, required, with};

/// It only fills in outputs.
const IMAGE_ID: &str = "ssm:GetParameters";

fn tagged() -> Json {
    elastic(json!({"tags": {"team": "red"}}))
}

fn edited() -> Json {
    elastic(json!({"diskSize": 60, "labels": {"a": "b"}, "tags": {"team": "blue"}}))
}

fn deployed() -> Stack {
    Stack::deployed(&tagged())
}

/// Presses Ctrl-C in each action that `command` calls, with that action hanging from then on. The command fails,
/// unless the action is `spared`: one that comes only when the work is done.
fn cancel_in_each_action(
    effect: &Effect,
    spared: &[&str],
    prepare: fn() -> Stack,
    command: fn(&mut Stack) -> Outcome,
) {
    let mut clean = prepare();
    command(&mut clean).succeeded();
    let actions = BTreeSet::from_iter(clean.aws.journal().iter().map(|call| call.iam_action()));
    assert!(actions.len() > 2, "{actions:?}");
    for action in actions {
        println!("{action}");
        let mut stack = prepare();
        stack.aws.inject(Fault::on(&action, effect.clone()).always());
        let outcome = meanwhile(&mut stack, has_stalled, Plugin::cancel, command);
        match spared.contains(&&*action) {
            true => drop(outcome.succeeded()),
            false => drop(outcome.failed_with(&["cancel"])),
        }
    }
}

#[test]
fn ctrl_c_ends_every_call_of_a_creation() {
    cancel_in_each_action(
        &Effect::Stall,
        &["eks:UntagResource", "ec2:DeleteTags", IMAGE_ID],
        Stack::new,
        |stack| stack.up(&tagged()),
    );
}

#[test]
fn ctrl_c_ends_every_call_of_an_update() {
    cancel_in_each_action(&Effect::Stall, &[IMAGE_ID], deployed, |stack| stack.up(&edited()));
}

#[test]
fn ctrl_c_ends_every_call_of_a_replacement() {
    cancel_in_each_action(&Effect::StallReply, &[], deployed, |stack| stack.up(&spot(json!({}))));
}

#[test]
fn ctrl_c_ends_every_call_of_a_deletion() {
    cancel_in_each_action(&Effect::Stall, &[], deployed, Stack::destroy);
}

#[test]
fn ctrl_c_ends_every_call_of_a_preview_a_refresh_and_an_import() {
    cancel_in_each_action(&Effect::Stall, &[], deployed, |stack| stack.preview(&spot(json!({}))));
    cancel_in_each_action(&Effect::StallBody, &[IMAGE_ID], deployed, Stack::refresh);
    cancel_in_each_action(&Effect::Stall, &[], deployed, |stack| {
        let id = stack.resource.take().unwrap().id;
        stack.import(&id)
    });
}

#[test]
fn ctrl_c_ends_the_retries_of_a_throttled_call() {
    for action in ["DescribeNodegroup", "UpdateNodegroupConfig"] {
        let mut stack = deployed();
        stack.config["maxRetries"] = "100".into();
        stack.aws.inject(Fault::on(action, Effect::Throttle).always());
        let is_retrying = |aws: &Simulator| aws.calls(action).len() > 1;
        meanwhile(&mut stack, is_retrying, Plugin::cancel, |stack| stack.up(&edited()))
            .failed_with(&["cancel"]);
    }
}

#[test]
fn ctrl_c_ends_a_rollback() {
    let mut stack = deployed();
    stack.aws.fail_next(Operation::Create, "NodeCreationFailure");
    stack.aws.hold(Operation::Delete);
    let is_removing = |aws: &Simulator| !aws.calls("DeleteNodegroup").is_empty();
    meanwhile(&mut stack, is_removing, Plugin::cancel, |stack| stack.up(&spot(json!({}))))
        .failed_with(&["CREATE_FAILED"]);
}

/// Check has no timeout, so it is made in a run of its own, before anything hangs.
fn times_out_in(action: &str, prepare: fn() -> Stack, program: Option<&Json>) {
    println!("{action}");
    with_enough_time(|seconds| {
        let mut stack = prepare();
        let old = stack.resource.clone();
        let olds = old.as_ref().map_or(json!({}), |old| old.inputs.clone());
        let mut inputs = None;
        if let Some(program) = program {
            let check = |stack: &mut Stack, _: &mut Outcome| {
                stack.check(&olds, &with(&required(), program.clone())).map(|it| inputs = Some(it))
            };
            stack.run(check).succeeded();
        }
        stack.timeout = seconds;
        stack.aws.inject(Fault::on(action, Effect::Stall).always());
        let operate = |stack: &mut Stack, outcome: &mut Outcome| match (old, inputs) {
            (None, inputs) => stack.create(inputs.unwrap(), false, outcome),
            (Some(old), Some(inputs)) => stack.update(old, inputs, false, outcome),
            (Some(old), None) => stack.delete(&old),
        };
        stack.run(operate).failed_with(&["timed out"]);
        has_stalled(&stack.aws)
    });
}

#[test]
fn a_timeout_ends_a_creation() {
    for action in ["DescribeCluster", "ListNodegroups", "CreateNodegroup", "DescribeAutoScalingGroups"] {
        times_out_in(action, Stack::new, Some(&tagged()));
    }
}

#[test]
fn a_timeout_ends_an_update() {
    for action in
        ["DescribeNodegroup", "DescribeAutoScalingGroups", "CreateLaunchTemplateVersion", "DescribeUpdate"]
    {
        times_out_in(action, deployed, Some(&edited()));
    }
}

#[test]
fn a_timeout_ends_a_deletion() {
    for action in ["DescribeNodegroup", "DeleteNodegroup", "DeleteLaunchTemplate"] {
        times_out_in(action, deployed, None);
    }
}

#[test]
fn the_removal_of_a_leftover_is_on_the_operations_clock() {
    let other = spot(json!({"instanceTypes": ["m5.large", "m6i.large"]}));
    for next in [Some(other), None] {
        with_enough_time(|seconds| {
            let mut stack = deployed();
            cancel_creation(&mut stack, &spot(json!({})));
            stack.timeout = seconds;
            stack.aws.hold(Operation::Delete);
            let outcome = match &next {
                Some(inputs) => stack.up(inputs),
                None => stack.destroy(),
            };
            outcome.failed_with(&["timed out"]);
            !stack.aws.calls("DeleteNodegroup").is_empty()
        });
    }
}
