//! One answer that lags, or that is cut short, is never stored as fact.

use eksnodes_sim::{Effect, Fault, Operation};
use serde_json::{Value as Json, json};

use crate::harness::mishaps::{elastic, grown, spot};
use crate::harness::{Op, Outcome, Stack, with};

const GROUP: [&str; 3] = ["DescribeNodegroup", "ListNodegroups", "DescribeAutoScalingGroups"];
const TEMPLATE: [&str; 2] = ["DescribeLaunchTemplates", "DescribeLaunchTemplateVersions"];

fn hinted() -> Json {
    json!({"autoscalerHints": {"enabled": true}, "tags": {"team": "red"}, "suspendedProcesses": ["AZRebalance"]})
}

/// Runs `command` once for each of its calls of `actions`, with `effect` on that call alone.
fn at_each_call(
    actions: &[&str],
    effect: &Effect,
    prepare: impl Fn() -> Stack,
    command: impl Fn(&mut Stack) -> Outcome,
    verify: impl Fn(&mut Stack, Outcome),
) {
    let mut clean = prepare();
    command(&mut clean).succeeded();
    let calls =
        actions.iter().flat_map(|action| (0..clean.aws.calls(action).len()).map(move |n| (action, n)));
    let calls = Vec::from_iter(calls);
    assert!(!calls.is_empty(), "it makes no call of {actions:?}");
    for (action, earlier) in calls {
        println!("{effect:?} at {action} after {earlier}");
        let mut stack = prepare();
        stack.aws.inject(Fault::on(*action, effect.clone()).skip(earlier));
        let outcome = command(&mut stack);
        stack.aws.clear_faults();
        verify(&mut stack, outcome);
    }
}

#[track_caller]
fn assert_hinted(stack: &Stack) {
    let asg = stack.group().asg;
    assert!(asg.tags.keys().any(|key| key.contains("/node-template/")), "no hints in {:?}", asg.tags);
    assert!(asg.tags.contains_key("team") && asg.suspended_processes.contains("AZRebalance"));
}

#[test]
fn a_creation_waits_for_what_it_has_just_made() {
    let program = elastic(hinted());
    let writes = ["CreateNodegroup", "CreateOrUpdateTags", "SuspendProcesses", "UntagResource", "DeleteTags"];
    for (actions, effect) in
        [(&[&GROUP[..], &TEMPLATE].concat()[..], Effect::Missing), (&writes, Effect::Stale)]
    {
        let verify = |stack: &mut Stack, outcome: Outcome| {
            outcome.succeeded();
            assert_hinted(stack);
            assert_eq!((stack.aws.node_groups().len(), stack.aws.launch_templates().len()), (1, 1));
            stack.assert_settled(&program);
        };
        at_each_call(actions, &effect, Stack::new, |stack| stack.up(&program), verify);
    }
}

#[test]
fn hints_that_could_not_be_written_are_written_by_the_next_run() {
    let (mut stack, program) = (Stack::new(), elastic(hinted()));
    stack.aws.inject(Fault::on("DescribeAutoScalingGroups", Effect::Missing).always());
    stack.up(&program);
    stack.aws.clear_faults();
    stack.refresh().succeeded();
    stack.deploy(&program);
    assert_hinted(&stack);
}

fn rolls_once_despite(actions: &[&str], effect: &Effect) {
    let larger = elastic(json!({"diskSize": 60, "labels": {"a": "b"}}));
    let verify = |stack: &mut Stack, outcome: Outcome| {
        assert_eq!(outcome.succeeded().op, Op::Update);
        let group = stack.group();
        assert_eq!((group.rolls, group.nodes.len(), stack.node().disks[0].size), (1, 15, 60));
        assert_eq!(stack.output("launchTemplateVersion"), "2");
        assert_eq!(stack.deploy(&larger).op, Op::Same);
    };
    at_each_call(actions, effect, || grown(&elastic(json!({}))), |stack| stack.up(&larger), verify);
}

#[test]
fn a_roll_outlives_one_not_found() {
    rolls_once_despite(&[&GROUP[..], &TEMPLATE, &["DescribeUpdate"]].concat(), &Effect::Missing);
}

#[test]
fn a_roll_waits_for_eks_to_see_the_new_version() {
    rolls_once_despite(&["UpdateNodegroupVersion", "ModifyLaunchTemplate"], &Effect::Stale);
}

#[test]
fn a_roll_does_not_store_the_group_as_it_was_before() {
    rolls_once_despite(&["DescribeNodegroup", "DescribeUpdate"], &Effect::Stale);
}

#[test]
fn a_refresh_stores_nothing_from_one_not_found_or_half_a_reply() {
    let program = elastic(hinted());
    for effect in [Effect::Missing, Effect::CutShort, Effect::CutOff] {
        let verify = |stack: &mut Stack, outcome: Outcome| {
            // With no retries allowed, half a reply may fail the refresh.
            if effect == Effect::Missing || outcome.error.is_none() {
                assert_eq!(outcome.succeeded().op, Op::Same);
            }
            assert_eq!(stack.deploy(&program).op, Op::Same);
            assert_eq!(stack.preview(&with(&program, json!({"diskSize": 60}))).succeeded().op, Op::Update);
        };
        at_each_call(&[&GROUP[..], &TEMPLATE].concat(), &effect, || grown(&program), Stack::refresh, verify);
    }
}

#[test]
fn half_a_reply_is_asked_for_again() {
    let program = elastic(hinted());
    let prepare = || {
        let mut stack = Stack::new();
        stack.config["maxRetries"] = "2".into();
        stack
    };
    let verify = |stack: &mut Stack, outcome: Outcome| {
        outcome.succeeded();
        assert_hinted(stack);
        stack.assert_settled(&program);
    };
    let actions =
        ["DescribeAutoScalingGroups", "DescribeInstanceTypes", "DescribeSubnets", "CreateLaunchTemplate"];
    at_each_call(&actions, &Effect::CutShort, prepare, |stack| stack.up(&program), verify);
}

#[test]
fn a_replacement_keeps_the_live_size_through_one_not_found() {
    type Command = fn(&mut Stack) -> Outcome;
    let commands: [(&[&str], Command); 2] = [
        (&GROUP, |stack| stack.up(&spot(json!({})))),
        // If the list itself leaves the group out, its Delete refuses, as a test of identity shows.
        (&["DescribeNodegroup", "DescribeAutoScalingGroups"], |stack| stack.replace(&elastic(json!({})))),
    ];
    for (actions, command) in commands {
        let verify = |stack: &mut Stack, outcome: Outcome| {
            outcome.succeeded();
            let counts = (stack.aws.node_groups().len(), stack.aws.launch_templates().len());
            assert_eq!((stack.group().nodes.len(), counts), (15, (1, 1)));
        };
        at_each_call(actions, &Effect::Missing, || grown(&elastic(json!({}))), command, verify);
    }
}

#[test]
fn one_not_found_gets_no_shrinking_past_the_limit() {
    let bounded =
        |max: u32| json!({"scalingConfig": {"minSize": 1, "maxSize": max}, "maxDisruption": "InPlace"});
    for action in GROUP {
        let mut stack = grown(&bounded(20));
        stack.aws.inject(Fault::on(action, Effect::Missing));
        stack.up(&bounded(10)).failed_with(&["maxDisruption is InPlace"]);
        assert_eq!(stack.group().nodes.len(), 15);
    }
}

#[test]
fn a_deletion_does_not_take_one_not_found_for_gone() {
    let verify = |stack: &mut Stack, outcome: Outcome| {
        outcome.succeeded();
        assert_eq!((stack.aws.node_groups().len(), stack.aws.launch_templates().len()), (0, 0));
    };
    let prepare = || Stack::deployed(&elastic(json!({})));
    at_each_call(&[&GROUP[..], &TEMPLATE].concat(), &Effect::Missing, prepare, Stack::destroy, verify);
}

#[test]
fn a_failed_replacement_does_not_take_the_old_groups_template_for_an_orphan() {
    let command = |stack: &mut Stack| {
        stack.aws.fail_next(Operation::Create, "NodeCreationFailure");
        stack.replace(&elastic(json!({}))).failed_with(&["CREATE_FAILED"]);
        Outcome::default()
    };
    let prepare = || {
        let mut stack = Stack::new();
        stack.deploy(&elastic(json!({"nodeGroupNamePrefix": "workers-old"})));
        stack.aws.clear_journal();
        stack
    };
    let verify = |stack: &mut Stack, _| {
        let groups = stack.aws.node_groups();
        let old = groups.iter().find(|group| group.name.starts_with("workers-old")).unwrap();
        assert!(stack.aws.launch_template(&old.launch_template.as_ref().unwrap().id).is_some());
    };
    at_each_call(&GROUP[..2], &Effect::Missing, prepare, command, verify);
}
