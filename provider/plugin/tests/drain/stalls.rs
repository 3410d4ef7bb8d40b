//! Drains that cannot finish, and the ways out of them.

use std::time::Duration;

use eksnodes_sim::{Effect, Fault, KubeFault, Kubelets, Status, Workload};
use serde_json::json;

use crate::bed::{
    Bed, impatient, kubelets, ledger, on_spot, set_mode_variable, sized, wait_until, web, while_running,
};
use crate::grpc::mishaps::{has_stalled, meanwhile};
use crate::grpc::{Plugin, Stack, assert_mentions, with};

/// A replacement under `Required` that `shop/ledger` has stopped.
fn stalled() -> (Bed, Stack) {
    let (bed, mut stack) = Bed::running(&sized(2), &[ledger(), web()]);
    let pod = bed.pods().into_iter().find(|pod| pod.workload == "shop/ledger").unwrap().name;
    stack.up(&on_spot(&impatient(&sized(2), "Required"))).failed_with(&[
        "the drain stalled",
        &format!("budget shop/ledger allows no eviction. Held back: shop/{pod}"),
        "Loosen the budget",
        "undo the edit",
        "EKSNODES_DRAIN=Off",
    ]);
    assert_both_serve(&bed, &stack);
    (bed, stack)
}

#[track_caller]
fn assert_both_serve(bed: &Bed, stack: &Stack) {
    let groups = stack.aws.node_groups();
    assert_eq!(Vec::from_iter(groups.iter().map(|it| (it.status, it.nodes.len()))), [(Status::Active, 2); 2]);
    bed.assert_unharmed(&[("shop/web", 2), ("shop/ledger", 1)]);
    bed.assert_unmarked(&stack.aws);
}

#[test]
fn the_next_up_finishes_a_stalled_drain() {
    let (bed, mut stack) = stalled();
    bed.deploy(&Workload::new("shop/ledger", 2).min_available(1)).unwrap();

    stack.up(&on_spot(&sized(2))).succeeded();
    assert_eq!((stack.aws.node_groups().len(), &*stack.group().capacity_type), (1, "SPOT"));
    bed.assert_unharmed(&[("shop/web", 2), ("shop/ledger", 1)]);
    bed.assert_unmarked(&stack.aws);
}

#[test]
fn undoing_the_edit_goes_back_to_the_original_group_and_makes_no_third() {
    let (bed, mut stack) = stalled();
    let original = stack.condemned[0].stored.id.clone();

    stack.deploy(&sized(2));
    assert_eq!(stack.resource.as_ref().unwrap().id, original);
    assert_eq!((stack.aws.node_groups().len(), stack.aws.calls("CreateNodegroup").len()), (1, 1));
    bed.assert_unharmed(&[("shop/web", 2), ("shop/ledger", 1)]);
    bed.assert_unmarked(&stack.aws);
    stack.assert_settled(&sized(2));
}

#[test]
fn best_effort_names_what_stalled_it_and_lets_eks_remove_the_rest() {
    let (bed, mut stack) = Bed::running(&sized(2), &[ledger()]);
    let by_default = with(&sized(2), json!({"drain": {"mode": "BestEffort", "stallTimeoutSeconds": 2}}));

    let warnings = stack.up(&on_spot(&by_default)).succeeded().warnings;
    assert_mentions(&warnings, &["the drain stalled", "budget shop/ledger", "Held back: shop/ledger-"]);
    assert_eq!(stack.aws.node_groups().len(), 1);
    assert_eq!(bed.harmed(), ["shop/ledger"]);
    bed.assert_unmarked(&stack.aws);
}

#[test]
fn a_stalled_shrink_ends_no_node_until_the_variable_turns_draining_off() {
    let pinned = Workload::new("shop/ledger", 4).max_unavailable(0);
    let (bed, mut stack) = Bed::running(&sized(2), &[pinned]);
    let smaller = impatient(&sized(1), "Required");

    stack.up(&smaller).failed_with(&["the drain stalled", "budget shop/ledger allows no eviction"]);
    assert_eq!(stack.group().nodes.len(), 2);
    bed.assert_unharmed(&[("shop/ledger", 4)]);
    bed.assert_unmarked(&stack.aws);

    bed.clear_journal().unwrap();
    set_mode_variable(&mut stack, "Off");
    stack.deploy(&smaller);
    assert_eq!((bed.harmed(), bed.journal().unwrap()), (vec!["shop/ledger".into()], vec![]));
}

#[test]
fn ctrl_c_takes_the_marks_off_and_ends_no_node_even_under_best_effort() {
    let inputs = with(&sized(2), json!({"drain": null}));
    let (bed, mut stack) = Bed::running(&inputs, &[ledger(), web()]);

    let outcome = while_running(
        &mut stack,
        |stack| stack.up(&on_spot(&inputs)),
        |plugin| {
            bed.wait_for_refusal();
            plugin.cancel();
        },
    );
    outcome.failed_with(&["cancelled while draining"]);
    assert_both_serve(&bed, &stack);
}

#[test]
fn ctrl_c_says_that_it_stopped_a_drain_even_in_the_middle_of_a_write() {
    let (bed, mut stack) = Bed::running(&sized(2), &[ledger(), web()]);
    bed.inject(KubeFault::stall_write(1));

    let outcome = while_running(
        &mut stack,
        |stack| stack.up(&on_spot(&sized(2))),
        |plugin| {
            wait_until("a write stalls", || bed.has_stalled());
            plugin.cancel();
        },
    );
    outcome.failed_with(&["cancelled while draining"]);
    assert_both_serve(&bed, &stack);
}

#[test]
fn ctrl_c_says_that_it_stopped_a_shrinks_drain_in_the_middle_of_a_call_to_aws() {
    let (bed, mut stack) = Bed::running(&sized(2), &[web()]);
    for action in ["DeleteTags", "TerminateInstanceInAutoScalingGroup"] {
        stack.aws.inject(Fault::on(action, Effect::Stall));
        meanwhile(&mut stack, has_stalled, Plugin::cancel, |stack| stack.up(&sized(1)))
            .failed_with(&["cancelled while draining"]);
        bed.assert_unmarked(&stack.aws);
    }
    assert_eq!(stack.group().nodes.len(), 2);
}

#[test]
fn ctrl_c_says_that_it_stopped_the_wait_for_ready_nodes() {
    let (bed, mut stack) = Bed::running(&sized(2), &[web()]);
    bed.set_kubelets(Kubelets { new_nodes_are_ready: false, ..kubelets() });

    let outcome = while_running(
        &mut stack,
        |stack| stack.up(&on_spot(&sized(2))),
        |plugin| {
            plugin.await_message("new nodes to be Ready");
            plugin.cancel();
        },
    );
    outcome.failed_with(&["cancelled while waiting for the new nodes to be Ready"]);
    assert_eq!(bed.evictions(), []);
}

/// <https://github.com/eksctl-io/eksctl/issues/2628>
#[test]
fn the_resources_timeout_holds_for_the_whole_drain() {
    let (bed, mut stack) = Bed::running(&sized(2), &[ledger(), web()]);
    stack.timeout = 10.0;

    stack.up(&on_spot(&sized(2))).failed_with(&["timed out", "while draining"]);
    assert_both_serve(&bed, &stack);
}

#[test]
fn under_best_effort_a_drain_gives_up_before_it_would_make_the_run_time_out() {
    let inputs = with(&sized(2), json!({"drain": null}));
    let (bed, mut stack) = Bed::running(&inputs, &[ledger()]);
    stack.timeout = 16.0;

    let outcome = stack.up(&on_spot(&inputs)).succeeded();
    assert_mentions(&outcome.warnings, &["half of the time in customTimeouts", "budget shop/ledger"]);
    assert_eq!((stack.aws.node_groups().len(), bed.harmed()), (1, vec!["shop/ledger".into()]));
}

#[test]
fn nodes_that_are_added_during_a_shrink_are_drained_like_the_others() {
    let sizes =
        |nodes| with(&sized(3), json!({"scalingConfig": {"minSize": 1, "maxSize": 6, "desiredSize": nodes}}));
    let (bed, mut stack) = Bed::running(&sizes(3), &[Workload::new("shop/web", 6).min_available(5)]);
    let (aws, name) = (stack.aws.clone(), stack.group().name);

    let outcome = while_running(
        &mut stack,
        |stack| stack.up(&sizes(2)),
        |plugin| {
            plugin.await_message("draining: ");
            aws.autoscale("demo", &name, 5).unwrap();
        },
    );
    assert_eq!((outcome.succeeded().warnings, stack.group().nodes.len()), (String::new(), 2));
    assert_eq!(aws.calls("TerminateInstanceInAutoScalingGroup").len(), 3);
    bed.assert_unharmed(&[("shop/web", 5)]);
    bed.assert_unmarked(&stack.aws);
}

/// <https://github.com/aws/containers-roadmap/issues/1636>
#[test]
fn a_slow_drain_outlasts_the_stall_timeout_for_as_long_as_pods_move() {
    let (bed, mut stack) = Bed::running(&sized(1), &[Workload::new("shop/web", 2).min_available(1)]);
    bed.set_kubelets(Kubelets { pod_stop: Duration::from_secs(4), ..kubelets() });

    assert_eq!(stack.up(&on_spot(&impatient(&sized(1), "Required"))).succeeded().warnings, "");
    bed.assert_unharmed(&[("shop/web", 1)]);
}

/// <https://github.com/hashicorp/terraform-provider-aws/issues/31090>
#[test]
fn an_outage_of_the_api_fails_the_run_with_both_groups_alive_and_a_hiccup_does_not() {
    let (bed, mut stack) = Bed::running(&sized(2), &[web()]);
    // Past the cordons and the shields.
    bed.inject(KubeFault::outage_from_write(6));

    let outcome =
        stack.up(&on_spot(&impatient(&sized(2), "Required"))).failed_with(&["the drain stalled", "500"]);
    assert_mentions(&outcome.warnings, &["nodes may still be cordoned"]);
    assert_eq!((stack.aws.node_groups().len(), bed.nodes().unwrap().len()), (2, 4));

    bed.clear_faults();
    bed.inject(KubeFault::fail_write(1).times(4));
    stack.up(&on_spot(&sized(2))).succeeded();
    bed.assert_unharmed(&[("shop/web", 2)]);
    bed.assert_unmarked(&stack.aws);
}
