//! Drains that cannot finish, and the ways out of them.

use eksnodes_sim::{Effect, Fault, KubeFault, Kubelets, Status, Workload, seed};
use serde_json::json;

use crate::access::take_the_released_role;
use crate::bed::{
    Bed, DISCOVERY_TAGS, best_effort, impatient, kubelets, ledger, on_spot, set_mode_variable, sized,
    wait_until, web, while_running,
};
use crate::grpc::mishaps::with_enough_time;
use crate::grpc::mishaps::{has_stalled, meanwhile};
use crate::grpc::{Plugin, Stack, assert_mentions, with};

/// A replacement that `shop/ledger` has stopped.
fn stalled() -> (Bed, Stack) {
    let (bed, mut stack) = Bed::running(&sized(2), &[ledger(), web()]);
    let pod = bed.pods().into_iter().find(|pod| pod.workload == "shop/ledger").unwrap().name;
    stack.up(&on_spot(&impatient(&sized(2)))).failed_with(&[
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
    bed.assert_open(&stack.aws);
    assert!(groups.iter().all(|it| DISCOVERY_TAGS.iter().all(|key| it.asg.propagated_tags.contains(*key))));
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
fn undoing_the_edit_goes_back_to_the_original_group_whatever_limit_it_restores() {
    let (bed, mut stack) = stalled();
    let original = stack.condemned[0].stored.id.clone();
    let limited = with(&sized(2), json!({"maxDisruption": "InPlace"}));
    stack.preview(&with(&limited, json!({"diskSize": 60}))).failed_with(&["maxDisruption is InPlace"]);

    stack.deploy(&limited);
    assert_eq!(stack.resource.as_ref().unwrap().id, original);
    assert_eq!((stack.aws.node_groups().len(), stack.aws.calls("CreateNodegroup").len()), (1, 1));
    bed.assert_unharmed(&[("shop/web", 2), ("shop/ledger", 1)]);
    bed.assert_unmarked(&stack.aws);
    stack.assert_settled(&limited);
    stack.preview(&on_spot(&limited)).failed_with(&["maxDisruption is InPlace"]);
}

#[test]
fn best_effort_names_what_stalled_it_and_lets_eks_remove_the_rest() {
    let (bed, mut stack) = Bed::running(&sized(2), &[ledger()]);

    let warnings = stack.up(&on_spot(&best_effort(&impatient(&sized(2))))).succeeded().warnings;
    assert_mentions(&warnings, &["the drain stalled", "budget shop/ledger", "Held back: shop/ledger-"]);
    assert_eq!(stack.aws.node_groups().len(), 1);
    assert_eq!(bed.harmed(), ["shop/ledger"]);
    bed.assert_unmarked(&stack.aws);
}

#[test]
fn a_stalled_shrink_ends_no_node_until_the_variable_turns_draining_off() {
    let pinned = Workload::new("shop/ledger", 4).max_unavailable(0);
    let (bed, mut stack) = Bed::running(&sized(2), &[pinned]);
    let smaller = impatient(&sized(1));

    stack.up(&smaller).failed_with(&["the drain stalled", "budget shop/ledger allows no eviction"]);
    assert_eq!(stack.group().nodes.len(), 2);
    bed.assert_unharmed(&[("shop/ledger", 4)]);
    bed.assert_open(&stack.aws);

    bed.clear_journal().unwrap();
    set_mode_variable(&mut stack, "Off");
    stack.deploy(&smaller);
    assert_eq!((bed.harmed(), bed.journal().unwrap()), (vec!["shop/ledger".into()], vec![]));
}

#[test]
fn ctrl_c_takes_the_marks_off_and_ends_no_node_even_under_best_effort() {
    let inputs = best_effort(&sized(2));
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
fn ctrl_c_in_the_middle_of_a_cordon_waits_for_it_to_land_and_takes_it_off() {
    let (bed, mut stack) = Bed::running(&sized(2), &[ledger(), web()]);
    // Past the shields.
    bed.inject(KubeFault::stall_write(3));
    let aws = stack.aws.clone();

    let outcome = while_running(
        &mut stack,
        |stack| stack.up(&on_spot(&sized(2))),
        |plugin| {
            wait_until("a write stalls", || bed.has_stalled());
            plugin.cancel();
            wait_until("the clean-up has begun", || !aws.calls("ResumeProcesses").is_empty());
            bed.release_stalls();
        },
    );
    assert_eq!(outcome.failed_with(&["cancelled while draining"]).warnings, "");
    assert_both_serve(&bed, &stack);
    bed.assert_unmarked(&stack.aws);
}

#[test]
fn ctrl_c_says_that_it_stopped_a_shrinks_drain_in_the_middle_of_a_call_to_aws() {
    let (bed, mut stack) = Bed::running(&sized(2), &[web()]);
    for action in ["DeleteTags", "TerminateInstanceInAutoScalingGroup"] {
        stack.aws.inject(Fault::on(action, Effect::Stall));
        meanwhile(&mut stack, has_stalled, Plugin::cancel, |stack| stack.up(&sized(1)))
            .failed_with(&["cancelled while draining"]);
        bed.assert_open(&stack.aws);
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
fn the_resources_timeout_holds_for_the_whole_drain_and_ends_no_node_even_under_best_effort() {
    let (bed, mut stack) = stalled();
    with_enough_time(|seconds| {
        stack.timeout = seconds;
        let outcome = stack.up(&on_spot(&best_effort(&sized(2)))).failed_with(&["timed out"]);
        outcome.error.unwrap().contains("draining the nodes")
    });
    assert_both_serve(&bed, &stack);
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
    assert_eq!(
        aws.calls("TerminateInstanceInAutoScalingGroup").iter().filter(|it| it.took_effect()).count(),
        3
    );
    bed.assert_unharmed(&[("shop/web", 5)]);
    bed.assert_unmarked(&stack.aws);
}

/// <https://github.com/hashicorp/terraform-provider-aws/issues/31090>
#[test]
fn an_outage_of_the_api_fails_the_run_with_both_groups_alive_and_a_hiccup_does_not() {
    let (bed, mut stack) = Bed::running(&sized(2), &[web()]);
    // Past the shields and the cordons.
    bed.inject(KubeFault::outage_from_write(5));

    let outcome = stack.up(&on_spot(&impatient(&sized(2)))).failed_with(&["the drain stalled", "500"]);
    assert_mentions(&outcome.warnings, &["nodes may still be cordoned"]);
    assert_eq!((stack.aws.node_groups().len(), bed.nodes().unwrap().len()), (2, 4));
    for group in stack.aws.node_groups() {
        assert!(
            group.asg.suspended_processes.is_empty() && group.asg.tags["eksnodes:held"] == "nodes",
            "{:?}",
            group.asg
        );
    }

    bed.clear_faults();
    bed.inject(KubeFault::fail_write(1).times(4));
    stack.up(&on_spot(&sized(2))).succeeded();
    bed.assert_unharmed(&[("shop/web", 2)]);
    bed.assert_unmarked(&stack.aws);
}

/// A volume is hidden from the released ClusterRole, and so from the forecast.
#[test]
fn a_pod_that_finds_no_node_after_all_keeps_its_node_and_returns_to_it() {
    let in_zone = |zone: usize| with(&impatient(&sized(1)), json!({"subnetIds": [seed::SUBNETS[zone]]}));
    let database = Workload::stateful_set("shop/db", 1).with_volume_in(seed::ZONES[0]);
    let (bed, mut stack) = Bed::running(&in_zone(0), &[database]);
    take_the_released_role(&bed, &mut stack);
    let home = stack.node().name;

    stack.up(&in_zone(1)).failed_with(&[
        "are not Ready elsewhere",
        "shop/db has 0 of 1 pods Ready",
        "fits no node",
        "affinity",
    ]);
    bed.wait_until_ready("shop/db", 1).unwrap();
    assert_eq!((bed.pods()[0].node.clone(), bed.harmed()), (Some(home), vec![]));
    bed.assert_open(&stack.aws);
}

#[test]
fn a_workload_whose_new_pods_are_refused_loses_one_pod_in_any_number_of_runs() {
    let (bed, mut stack) = Bed::running(&sized(1), &[Workload::new("shop/refused", 3)]);
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "main", "image": "never-pulled"}]},
        "metadata": {"namespace": "shop", "name": "refused-probe"},
    });
    let is_refused = || {
        let is_refused = bed.apply(&pod).is_err();
        bed.delete("/api/v1/namespaces/shop/pods/refused-probe").unwrap();
        is_refused
    };
    bed.forbid("pods", ["CREATE", "pods"], "object.metadata.name.startsWith('refused')", is_refused);

    for _ in 0..2 {
        stack
            .up(&on_spot(&impatient(&sized(1))))
            .failed_with(&["a pod that Deployment refused has not made"]);
    }
    assert_eq!((bed.ready("shop/refused"), bed.harmed()), (2, vec![]));

    bed.deploy(&Workload::new("shop/refused", 0)).unwrap();
    stack.up(&on_spot(&sized(1))).succeeded();
    bed.assert_unmarked(&stack.aws);
}

#[test]
fn pods_that_tolerate_every_taint_are_named_in_the_preview_and_stall_the_drain_within_their_budget() {
    let clinging = Workload::new("shop/probe", 2)
        .max_unavailable(1)
        .with("tolerations", &json!([{"operator": "Exists"}]))
        .with("nodeSelector", &json!({"eks.amazonaws.com/capacityType": "ON_DEMAND"}));
    let (bed, mut stack) = Bed::running(&sized(1), &[clinging]);
    // Such nodes could come, as far as the forecast can tell.
    stack.aws.add_self_managed_group(&[("k8s.io/cluster-autoscaler/demo", "owned")], json!({}));
    assert_mentions(
        &stack.preview(&on_spot(&sized(1))).succeeded().warnings,
        &["shop/probe tolerates cordons"],
    );

    stack.up(&on_spot(&impatient(&sized(1)))).failed_with(&["the drain stalled", "shop/probe"]);
    assert!(bed.evictions().iter().filter(|call| call.status == 201).count() <= 6);
    bed.assert_unharmed(&[("shop/probe", 1)]);
}

#[test]
fn while_it_waits_it_reads_no_long_list_again_and_again() {
    let (bed, mut stack) = Bed::running(&sized(1), &[Workload::new("shop/web", 1)]);
    bed.set_kubelets(Kubelets { pod_stop: std::time::Duration::MAX, ..kubelets() });

    let lists = |part: &str| {
        bed.journal().unwrap().iter().filter(|call| call.verb == "list" && call.uri.contains(part)).count()
    };
    let watch = |plugin: &Plugin| {
        plugin.await_message("waiting for pods to terminate");
        let (polls, others) = (lists("spec.nodeName"), lists("nodes?limit") + lists("budgets"));
        wait_until("it has polled the pod six more times", || lists("spec.nodeName") >= polls + 6);
        assert!(lists("nodes?limit") + lists("budgets") <= others + 3);
        bed.set_kubelets(kubelets());
    };
    while_running(&mut stack, |stack| stack.up(&on_spot(&sized(1))), watch).succeeded();
}
