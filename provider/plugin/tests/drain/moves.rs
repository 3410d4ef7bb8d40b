//! Drains that finish: every pod has left before its instance ends.

use std::collections::BTreeSet;

use eksnodes_sim::{KubeCall, Kubelets, Workload};
use serde_json::json;

use crate::bed::{
    Bed, DISCOVERY_TAGS, EXCLUDED, NO_SCALE_DOWN, kubelets, ledger, on_spot, sized, stack_on, wait_until,
    web, while_running,
};
use crate::grpc::{assert_mentions, mishaps, with};

/// <https://github.com/hellofresh/eks-rolling-update/issues/13>
#[test]
fn a_removal_cordons_every_node_first_so_that_no_pod_moves_twice() {
    let workloads =
        [Workload::new("shop/web", 6).min_available(4), Workload::daemon_set("kube-system/agent", 3)];
    let (bed, mut stack) = Bed::running(&sized(3), &workloads);
    stack_on(&stack.aws, "others").up(&sized(2)).succeeded();

    let removal = stack.remove().succeeded();
    assert_mentions(&removal.warnings, &["removes the group (3 nodes); drains 6 pods of 1 workload"]);
    assert_mentions(&removal.statuses.join("\n"), &["draining: 3 nodes and 6 pods left"]);
    bed.assert_unharmed(&[("shop/web", 4)]);
    bed.assert_unmarked(&stack.aws);

    let writes = bed.writes().unwrap();
    let before_any_eviction = writes.iter().take_while(|call| call.resource == "nodes");
    assert_eq!(before_any_eviction.filter(|call| call.body["spec"]["unschedulable"] == true).count(), 3);
    let evicted: BTreeSet<_> = bed.evictions().into_iter().map(|call| call.name).collect();
    assert!(evicted.len() == 6 && evicted.iter().all(|pod| pod.starts_with("shop/web-")), "{evicted:?}");
}

#[test]
fn a_shrink_ends_the_nodes_that_it_has_drained_and_spares_one_that_is_blocked() {
    let (bed, mut stack) =
        Bed::running(&sized(3), &[Workload::new("shop/web", 6).min_available(5), ledger()]);
    let blocked = bed.pods().into_iter().find(|pod| pod.workload == "shop/ledger").unwrap().node.unwrap();

    assert_mentions(&stack.deploy(&sized(1)).warnings, &["drains up to"]);
    assert_eq!(Vec::from_iter(stack.group().nodes.into_iter().map(|node| node.name)), [blocked]);
    assert_eq!(stack.aws.calls("TerminateInstanceInAutoScalingGroup").len(), 2);
    bed.assert_unharmed(&[("shop/web", 5), ("shop/ledger", 1)]);
    bed.assert_unmarked(&stack.aws);
    stack.assert_settled(&sized(1));
}

/// <https://github.com/terraform-aws-modules/terraform-aws-eks/issues/1813>
#[test]
fn a_workload_with_no_budget_moves_one_pod_at_a_time_even_off_two_groups() {
    let at_once = with(&sized(2), json!({"updateConfig": {"maxUnavailable": 2}}));
    let (bed, mut first) = Bed::running(&at_once, &[]);
    let mut second = first.clone();
    (second.resource, second.urn) = (None, first.urn.clone() + "-too");
    second.up(&at_once).succeeded();
    bed.fill(&[Workload::new("shop/cart", 6)]);
    stack_on(&first.aws, "others").up(&sized(1)).succeeded();

    let removal = first.run(|first, _| {
        std::thread::scope(|scope| {
            let deletions =
                [&*first, &second].map(|it| scope.spawn(|| it.delete(it.resource.as_ref().unwrap())));
            deletions.into_iter().try_for_each(|deletion| deletion.join().unwrap())
        })
    });
    removal.succeeded();
    assert_eq!(first.aws.node_groups().len(), 1);
    bed.assert_unharmed(&[("shop/cart", 5)]);
}

/// <https://github.com/kubernetes-sigs/aws-ebs-csi-driver/issues/1955>
#[test]
fn an_empty_node_lives_on_until_its_volumes_are_unmounted() {
    let (bed, mut stack) =
        Bed::running(&sized(1), &[Workload::stateful_set("shop/db", 2).max_unavailable(1)]);
    let (aws, node) = (stack.aws.clone(), stack.node().name);
    bed.set_volume_in_use(&node, true).unwrap();

    let unmount = |plugin: &crate::grpc::Plugin| {
        plugin.await_message(&format!("waiting for the volumes of {node} to unmount"));
        assert_eq!(aws.calls("DeleteNodegroup"), []);
        bed.set_volume_in_use(&node, false).unwrap();
    };
    while_running(&mut stack, |stack| stack.up(&on_spot(&sized(1))), unmount).succeeded();
    assert!(bed.ended_with_volumes().unwrap().is_empty());
    bed.assert_unharmed(&[("shop/db", 1)]);
}

/// <https://github.com/terraform-aws-modules/terraform-aws-eks/issues/2905>
#[test]
fn a_replacement_touches_no_old_node_until_the_new_ones_are_ready() {
    let (bed, mut stack) = Bed::running(&sized(2), &[web()]);
    bed.set_kubelets(Kubelets { new_nodes_are_ready: false, ..kubelets() });

    let outcome = while_running(
        &mut stack,
        |stack| stack.up(&on_spot(&sized(2))),
        |plugin| {
            plugin.await_message("waiting for 2 of 2 new nodes to be Ready");
            let looks = || bed.journal().unwrap().iter().filter(|call| call.resource == "nodes").count();
            let so_far = looks();
            wait_until("it has looked again and again", || looks() >= so_far + 5);
            assert_eq!(bed.writes().unwrap(), []);
            bed.set_kubelets(kubelets());
        },
    );
    assert_eq!(outcome.succeeded().warnings, "");
    assert_eq!(stack.aws.node_groups().len(), 1);
    bed.assert_unharmed(&[("shop/web", 2)]);
}

/// <https://github.com/aws/containers-roadmap/issues/916>
#[test]
fn the_autoscaler_is_held_off_both_groups_until_the_drain_ends() {
    let (bed, mut stack) = Bed::running(&sized(1), &[ledger(), web()]);
    let (aws, old) = (stack.aws.clone(), stack.group());

    let outcome = while_running(
        &mut stack,
        |stack| stack.up(&on_spot(&sized(1))),
        |plugin| {
            plugin.await_message("budget shop/ledger allows no eviction");
            let (drained, new): (Vec<_>, Vec<_>) =
                aws.node_groups().into_iter().partition(|it| it.arn == old.arn);
            let asg = &drained[0].asg;
            assert!(DISCOVERY_TAGS.iter().all(|key| !asg.tags.contains_key(*key)), "{asg:?}");
            assert_eq!(Vec::from_iter(&asg.suspended_processes), ["AZRebalance"]);
            assert_eq!(bed.nodes_of(&new[0].name)[0]["metadata"]["annotations"][NO_SCALE_DOWN], "true");
            assert_eq!(bed.nodes_of(&old.name)[0]["metadata"]["labels"][EXCLUDED], "true");

            // An autoscaler that names its groups takes no notice of the tags.
            aws.autoscale(&old.cluster, &old.name, 2).unwrap();
            wait_until("the newcomer is cordoned", || {
                bed.nodes_of(&old.name).iter().all(|node| node["spec"]["unschedulable"] == true)
            });
            bed.delete_budget("ledger");
        },
    );
    outcome.succeeded();
    assert!(mishaps::now(&stack, &old).is_none());
    bed.assert_unharmed(&[("shop/web", 2)]);
    bed.assert_unmarked(&aws);
}

#[test]
fn a_pod_that_tolerates_every_taint_is_evicted_once_and_holds_nothing_up() {
    let clinging = Workload::new("shop/probe", 1)
        .with("tolerations", &json!([{"operator": "Exists"}]))
        .with("nodeSelector", &json!({"eks.amazonaws.com/capacityType": "ON_DEMAND"}));
    let (bed, mut stack) = Bed::running(&sized(1), &[clinging]);

    stack.up(&on_spot(&sized(1))).succeeded();
    assert_eq!(Vec::from_iter(bed.evictions().iter().map(|KubeCall { status, .. }| *status)), [201]);
}
