//! Drains that finish: every pod has left before its instance ends.

use std::collections::BTreeSet;

use eksnodes_sim::{Call, Kubelets, Service, Workload, seed};
use serde_json::json;

use crate::bed::{
    Bed, DISCOVERY_TAGS, EXCLUDED, NO_SCALE_DOWN, kubelets, ledger, on_spot, sized, stack_on, wait_until,
    web, while_running,
};
use crate::grpc::{Plugin, assert_mentions, mishaps, with};

/// <https://github.com/hellofresh/eks-rolling-update/issues/13>
#[test]
fn a_removal_cordons_every_node_first_so_that_no_pod_moves_twice() {
    let workloads =
        [Workload::new("shop/web", 6).min_available(4), Workload::daemon_set("kube-system/agent", 3)];
    let (bed, mut stack) = Bed::running(&sized(3), &workloads);
    stack_on(&stack.aws, "others").up(&sized(2)).succeeded();

    let removal = stack.remove().succeeded();
    assert_mentions(&removal.notices, &["removes the group (3 nodes); drains 6 pods of 1 workload"]);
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

    assert_mentions(&stack.deploy(&sized(1)).notices, &["drains about"]);
    assert_eq!(Vec::from_iter(stack.group().nodes.into_iter().map(|node| node.name)), [blocked]);
    let endings = stack.aws.calls("TerminateInstanceInAutoScalingGroup");
    assert_eq!(
        Vec::from_iter(endings.iter().map(Call::took_effect)),
        [true, false, true],
        "one finds it busy"
    );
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

    let unmount = |plugin: &Plugin| {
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
            wait_until("both new nodes are patched", || bed.writes().unwrap().len() >= 2);
            let looks = || bed.journal().unwrap().iter().filter(|call| call.resource == "nodes").count();
            let so_far = looks();
            wait_until("it has looked again and again", || looks() >= so_far + 2);
            let is_a_shield =
                |call: &eksnodes_sim::KubeCall| call.body["metadata"]["annotations"][NO_SCALE_DOWN] == "true";
            assert_eq!(Vec::from_iter(bed.writes().unwrap().iter().map(is_a_shield)), [true, true]);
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
            assert!(
                bed.nodes_of(&old.name)[0]["metadata"]["labels"][EXCLUDED].is_null(),
                "ledger still serves"
            );

            // An autoscaler that names its groups takes no notice of the tags.
            aws.autoscale(&old.cluster, &old.name, 2).unwrap();
            wait_until("the newcomer is cordoned", || {
                bed.nodes_of(&old.name).iter().all(|node| node["spec"]["unschedulable"] == true)
            });
            bed.delete_budget("ledger");
        },
    );
    outcome.succeeded();
    assert!(bed.writes().unwrap().iter().any(|call| call.body["metadata"]["labels"][EXCLUDED] == "true"));
    assert!(mishaps::now(&stack, &old).is_none());
    bed.assert_unharmed(&[("shop/web", 2)]);
    bed.assert_unmarked(&aws);
}

#[test]
fn one_group_shrinks_to_nothing_while_another_grows_from_nothing() {
    let (bed, mut blue) = Bed::running(&sized(2), &[web()]);
    let mut green = stack_on(&blue.aws, "green");
    green.up(&sized(0)).succeeded();

    let grow = |plugin: &Plugin| {
        plugin.await_message("which fits no node");
        green.up(&sized(2)).succeeded();
    };
    assert_eq!(while_running(&mut blue, |blue| blue.up(&sized(0)), grow).succeeded().warnings, "");
    assert_eq!((blue.group().nodes.len(), bed.ready("shop/web")), (0, 3));
    bed.assert_unharmed(&[("shop/web", 2)]);
}

#[test]
fn the_last_group_with_nodes_is_drained_if_auto_mode_or_an_autoscaler_can_add_one() {
    for has_auto_mode in [true, false] {
        let (bed, mut stack) = Bed::running(&sized(2), &[web()]);
        if has_auto_mode {
            stack.aws.enable_auto_mode(seed::CLUSTER).unwrap();
        } else {
            stack_on(&stack.aws, "empty").up(&sized(0)).succeeded();
            bed.start_autoscaler();
        }

        stack.remove().succeeded();
        assert_eq!(bed.ready("shop/web"), 3);
        bed.assert_unharmed(&[("shop/web", 2)]);
    }
}

#[test]
fn a_policy_that_forbids_labels_on_nodes_holds_no_pod_back() {
    let inputs = with(&sized(1), json!({"labels": {"guarded": "yes"}}));
    let (bed, mut stack) = Bed::running(&inputs, &[web()]);
    let node = format!("/api/v1/nodes/{}?dryRun=All", stack.node().name);
    let is_refused = || bed.patch(&node, &json!({"metadata": {"labels": {"a": "b"}}})).is_err();
    let condition =
        "'guarded' in oldObject.metadata.labels && object.metadata.labels != oldObject.metadata.labels";
    bed.forbid("labels", ["UPDATE", "nodes"], condition, is_refused);

    assert_mentions(&stack.up(&on_spot(&inputs)).succeeded().warnings, &["the nodes stay in load balancers"]);
    assert_eq!((bed.harmed(), bed.lowest_ready("shop/web")), (vec![], 2));
    bed.assert_unmarked(&stack.aws);
}

#[test]
fn a_shrink_spares_a_protected_instance_and_keeps_the_zones_level() {
    let in_two_zones = |nodes| with(&sized(nodes), json!({"subnetIds": seed::SUBNETS[..2]}));
    let (bed, mut stack) = Bed::running(&in_two_zones(4), &[]);
    let group = stack.group();
    let (protected, busy) = (&group.nodes[3], &group.nodes[1]);
    assert_eq!(protected.zone, busy.zone);
    let request = json!({"AutoScalingGroupName": group.asg.name, "InstanceIds": [protected.instance_id], "ProtectedFromScaleIn": true});
    stack.aws.call(Service::AutoScaling, "SetInstanceProtection", request).unwrap();
    let near = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [busy.name]}]});
    let affinity = json!({"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": near}]}});
    bed.fill(&[web().with("affinity", &affinity)]);

    stack.up(&in_two_zones(2)).succeeded();
    let left = stack.group().nodes;
    assert!(left.len() == 2 && left[0].zone != left[1].zone && left[1].name == protected.name, "{left:?}");
    bed.assert_unharmed(&[("shop/web", 2)]);
    bed.assert_unmarked(&stack.aws);
}

/// <https://github.com/kubernetes/kops/issues/5646>
#[test]
fn fewer_and_larger_nodes_are_rolled_before_they_are_shrunk() {
    let of = |nodes, kind: &str| with(&sized(nodes), json!({"enableIMDSv2": true, "instanceType": kind}));
    let containers =
        json!([{"name": "main", "image": "never-pulled", "resources": {"requests": {"cpu": "1500m"}}}]);
    let (bed, mut stack) = Bed::running(
        &of(2, "m5.large"),
        &[Workload::new("shop/web", 2).min_available(1).with("containers", &containers)],
    );

    assert_mentions(
        &stack.deploy(&of(1, "m5.2xlarge")).notices,
        &["rolls 2 nodes", "; then shrinks the group"],
    );
    assert_eq!((stack.group().nodes.len(), bed.ready("shop/web")), (1, 2));
    bed.assert_unharmed(&[("shop/web", 1)]);
    bed.assert_unmarked(&stack.aws);
}
