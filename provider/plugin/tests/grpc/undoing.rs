//! What an interrupted run has set is ours to take back, even if the state never heard of it.

use eksnodes_sim::{Effect, Fault, Service};
use serde_json::{Value as Json, json};

use crate::harness::mishaps::{
    cancel_creation, elastic, has_stalled, kill_after, kill_at, meanwhile, spot, stray,
};
use crate::harness::{Flags, Plugin, Stack, by_hand, with};

const REFRESHING: Flags = Flags { refresh: true, replace: false, preview: false };

fn extras() -> Json {
    json!({
        "labels": {"team": "red"}, "taints": [{"key": "dedicated", "value": "red", "effect": "NoSchedule"}],
        "tags": {"team": "red"}, "autoscalerHints": {"enabled": true}, "suspendedProcesses": ["AZRebalance"],
        "updateConfig": {"maxUnavailable": 3}, "nodeRepairConfig": {"enabled": true},
    })
}

/// Whatever of [`extras`] is on the stack's group, its Auto Scaling group or its template.
fn traces(stack: &Stack) -> Vec<&'static str> {
    let group = stack.group();
    let template = stack.aws.launch_template(&group.launch_template.unwrap().id).unwrap();
    let found = [
        ("label", group.labels.contains_key("team")),
        ("taint", group.taints.iter().any(|taint| taint.key == "dedicated")),
        ("tag", group.tags.contains_key("team")),
        ("template's tag", template.tags.contains_key("team")),
        ("Auto Scaling group's tag", group.asg.tags.contains_key("team")),
        ("hints", group.asg.tags.keys().any(|key| key.contains("/node-template/"))),
        ("suspended process", group.asg.suspended_processes.contains("AZRebalance")),
        ("updateConfig", group.update_config.max_unavailable != Some(1)),
        ("nodeRepairConfig", group.node_repair_config.is_some_and(|it| it.enabled == Some(true))),
    ];
    found.into_iter().filter(|(_, is_there)| *is_there).map(|(name, _)| name).collect()
}

#[track_caller]
fn assert_no_trace(stack: &Stack) {
    assert_eq!(traces(stack), [""; 0]);
}

/// Cuts short an update that adds the extras, after each of its writes in turn, and then has them taken back.
fn after_each_write(cut_short: fn(&mut Stack, usize), take_back: fn(&mut Stack)) {
    let mut clean = Stack::deployed(&elastic(json!({})));
    clean.deploy(&elastic(extras()));
    assert_eq!(traces(&clean).len(), 9);
    for (number, action) in (1..).zip(clean.written()) {
        println!("write {number}, {action}");
        let mut stack = Stack::deployed(&elastic(json!({})));
        let nodes = stack.group().nodes.len();
        cut_short(&mut stack, number);
        stack.aws.settle();
        take_back(&mut stack);
        assert_no_trace(&stack);
        assert_eq!((stack.group().nodes.len(), stack.group().rolls), (nodes, 0));
    }
}

fn kill(stack: &mut Stack, write: usize) {
    kill_at(stack, Fault::on_write(write, Effect::StallReply), |stack| stack.up(&elastic(extras())));
}

fn undo(stack: &mut Stack) {
    stack.up(&elastic(json!({}))).succeeded();
}

#[test]
fn after_a_kill_an_undo_with_a_refresh_takes_everything_back() {
    after_each_write(kill, |stack| {
        stack.up_with(&elastic(json!({})), REFRESHING).succeeded();
        stack.assert_settled(&elastic(json!({})));
    });
}

#[test]
fn after_a_kill_another_edit_takes_everything_back() {
    after_each_write(kill, |stack| drop(stack.up(&elastic(json!({"labels": {"a": "b"}}))).succeeded()));
}

#[test]
fn after_two_kills_what_the_first_added_is_still_ours() {
    let mut stack = Stack::deployed(&elastic(json!({})));
    kill_after(&mut stack, "UpdateNodegroupConfig", &elastic(extras()));
    let other = elastic(json!({"labels": {"a": "b"}}));
    kill_at(&mut stack, Fault::on_write(1, Effect::StallReply), |stack| stack.up(&other));
    stack.up_with(&elastic(json!({})), REFRESHING).succeeded();
    assert_no_trace(&stack);
    assert!(stack.group().labels.is_empty());
}

#[test]
fn after_a_lost_reply_an_undo_takes_everything_back() {
    let lose = |stack: &mut Stack, write| {
        stack.aws.inject(Fault::on_write(write, Effect::LoseReply));
        stack.up(&elastic(extras()));
    };
    after_each_write(lose, undo);
}

#[test]
fn after_ctrl_c_in_a_write_an_undo_takes_everything_back() {
    let cancel = |stack: &mut Stack, write| {
        stack.aws.inject(Fault::on_write(write, Effect::StallReply));
        meanwhile(stack, has_stalled, Plugin::cancel, |stack| stack.up(&elastic(extras())));
    };
    after_each_write(cancel, undo);
}

#[test]
fn a_cancelled_replacement_is_resumed_without_what_the_program_has_dropped() {
    let mut stack = Stack::deployed(&elastic(json!({})));
    cancel_creation(&mut stack, &spot(extras()));
    let pending = stray(&stack);
    stack.deploy(&spot(json!({})));
    assert_eq!(stack.group().arn, pending.arn);
    assert_no_trace(&stack);
    stack.assert_settled(&spot(json!({})));
}

#[test]
fn a_killed_creation_is_resumed_without_what_the_program_has_dropped() {
    for action in ["CreateLaunchTemplate", "CreateNodegroup", "CreateOrUpdateTags", "SuspendProcesses"] {
        println!("{action}");
        let mut stack = Stack::new();
        kill_after(&mut stack, action, &elastic(extras()));
        stack.deploy(&elastic(json!({})));
        assert_no_trace(&stack);
        assert_eq!(stack.aws.calls("CreateNodegroup").len(), 1);
    }
}

#[test]
fn what_others_set_in_the_meantime_stays() {
    let mut stack = Stack::deployed(&elastic(json!({})));
    kill_after(&mut stack, "UpdateNodegroupConfig", &elastic(extras()));
    let taint = json!({"addOrUpdateTaints": [{"key": "theirs", "effect": "NO_SCHEDULE"}]});
    let theirs = json!({"labels": {"addOrUpdateLabels": {"theirs": "x"}}, "taints": taint});
    by_hand(&stack, "UpdateNodegroupConfig", theirs);
    by_hand(&stack, "TagResource", json!({"tags": {"theirs": "x"}}));
    let suspension =
        json!({"AutoScalingGroupName": stack.group().asg.name, "ScalingProcesses": ["AlarmNotification"]});
    stack.aws.call(Service::AutoScaling, "SuspendProcesses", suspension).unwrap();

    stack.up_with(&elastic(json!({})), REFRESHING).succeeded();
    assert_no_trace(&stack);
    let group = stack.group();
    assert_eq!(
        (&*group.labels["theirs"], &*group.tags["theirs"], &*group.taints[0].key),
        ("x", "x", "theirs")
    );
    assert!(group.asg.suspended_processes.contains("AlarmNotification"));
}

#[test]
fn a_key_that_was_taken_back_is_someone_elses_when_it_returns() {
    let mut stack = Stack::deployed(&elastic(json!({})));
    kill_after(&mut stack, "UpdateNodegroupConfig", &elastic(extras()));
    stack.up_with(&elastic(json!({})), REFRESHING).succeeded();
    by_hand(&stack, "UpdateNodegroupConfig", json!({"labels": {"addOrUpdateLabels": {"team": "blue"}}}));
    stack.up_with(&with(&elastic(json!({})), json!({"labels": {"a": "b"}})), REFRESHING).succeeded();
    assert_eq!(stack.group().labels["team"], "blue");
}

#[test]
fn a_stack_that_only_reads_the_group_does_not_take_its_owners_update_for_a_killed_run() {
    let mut owner = Stack::deployed(&elastic(json!({})));
    let mut reader = Stack::on(owner.aws.clone());
    reader.urn += "-read";
    reader.import(&owner.resource.as_ref().unwrap().id).succeeded();
    owner.deploy(&elastic(json!({"labels": {"a": "b"}})));
    reader.refresh().succeeded();
    let stored = reader.resource.unwrap();
    assert!(!stored.has_init_errors);
    assert_eq!(stored.state()["owned"]["labels"], json!([]));
}
