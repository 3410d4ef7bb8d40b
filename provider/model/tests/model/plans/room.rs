//! Whether pods will have room, and what a run's previews make of that.

use std::collections::BTreeSet;
use std::sync::Arc;

use eksnodes_model::change::forecast::{
    Census, Disturbance, Edits, Fit, Forecast, Gate, Growth, Objects, Surroundings,
};
use eksnodes_model::change::supplies::Supplies;
use eksnodes_model::cloud::FargateSelector;
use eksnodes_model::cloud::kubernetes::{AntiAffinity, HOSTNAME_LABEL, Needs, Node, Pod, TYPE_LABEL, Volume};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::inputs::Finding;
use eksnodes_model::resolve::{Prior, Resolver};
use serde_json::{Value as Json, json};

use super::cluster::*;
use super::world::deployed;
use crate::fixtures::{facts, parse};

fn group(machine: &str, [nodes, most]: [i32; 2]) -> Json {
    json!({"instanceTypes": [machine], "launchTemplatePolicy": "Always", "scalingConfig": {"minSize": 0, "desiredSize": nodes, "maxSize": most}})
}

fn with(mut inputs: Json, key: &str, value: Json) -> Json {
    inputs[key] = value;
    inputs
}

/// A roll of the group to m5.large, on which pods have about 7Gi.
fn downsizing(size: [i32; 2]) -> Disturbance {
    updating(&group("r5.large", size), &group("m5.large", size))
}

fn asking(app: &str, pods: usize, requests: &[(&str, &str)]) -> Vec<Pod> {
    let needs = Needs { requests: amounts(&[requests, &[("pods", "1")]].concat()), ..Needs::default() };
    (0..pods).map(|number| Pod { needs: needs.clone(), ..pod(app, number) }).collect()
}

fn sized(app: &str, pods: usize, memory: &str) -> Vec<Pod> {
    asking(app, pods, &[("memory", memory)])
}

fn each(mut pods: Vec<Pod>, change: impl Fn(&mut Pod)) -> Vec<Pod> {
    pods.iter_mut().for_each(change);
    pods
}

fn apart(pods: Vec<Pod>, from: &str, topology: &str) -> Vec<Pod> {
    let term = AntiAffinity {
        selector: term("app", "In", &[from]),
        namespaces: vec!["shop".into()],
        topology: topology.into(),
    };
    each(pods, |pod| pod.needs.anti_affinity = vec![term.clone()])
}

fn elsewhere(pods: Vec<Pod>) -> Vec<Pod> {
    each(pods, |pod| pod.node = Some("other".into()))
}

fn daemon(memory: &str) -> Pod {
    Pod { controller: Some(("DaemonSet".into(), "agent".into())), ..sized("agent", 1, memory).remove(0) }
}

/// What it says of room, or nothing if all the pods fit.
fn said(forecast: &Forecast) -> String {
    let risks =
        forecast.risks().into_iter().filter(|risk| matches!(risk.finding, None | Some(Finding::Stranded)));
    Vec::from_iter(risks.map(|risk| risk.to_string())).join("\n")
}

#[track_caller]
fn assert_says(disturbance: Disturbance, objects: Objects, expected: &str) {
    let said = said(&forecast(disturbance, &Census::new(objects)));
    assert!(
        said.contains(expected) && said.is_empty() == expected.is_empty(),
        "{expected:?} is not in {said:?}"
    );
}

#[test]
fn requests_give_one_of_three_verdicts() {
    let too_large = "Stranded: shop/db (1 pod) will have no room, since each pod asks for 10Gi of memory, and the most that \
                     any node which suits it will have free is 7.34Gi of memory.";
    for (size, pods, expected) in [
        ([2, 2], sized("db", 2, "6Gi"), ""),
        ([2, 9], sized("db", 1, "10Gi"), too_large),
        ([2, 9], sized("db", 5, "6Gi"), "Needs nodes: shop/db fits if an autoscaler adds about 3 nodes."),
        (
            [2, 4],
            sized("db", 5, "6Gi"),
            "there will be room for only 4 of 5 pods: each pod asks for 6Gi of memory",
        ),
        // Between the least and the most that the node may have.
        ([1, 1], sized("db", 1, "7.2Gi"), "adds about 1 node, but even a new node may not do."),
        (
            [1, 1],
            asking("db", 1, &[("cpu", "2")]),
            "asks for 2 CPUs, and the most that any node which suits it will have free is 1.931",
        ),
        ([1, 1], asking("db", 1, &[("nvidia.com/gpu", "1")]), "asks for 1 nvidia.com/gpu"),
        (
            [1, 1],
            asking("db", 1, &[("ephemeral-storage", "30Gi")]),
            "will have free is 17Gi of ephemeral-storage",
        ),
        ([1, 2], asking("db", 30, &[]), "fits if an autoscaler adds about 1 node."),
        (
            [1, 1],
            asking("db", 111, &[]),
            "only 110 of 111 pods: the nodes that suit it will reach their limit of pods",
        ),
    ] {
        assert_says(downsizing(size), objects(&[], &pods), expected);
    }
}

#[test]
fn a_packing_that_fails_is_no_proof_but_a_sum_is() {
    let three = |memory| ["a", "b", "c"].map(|app| sized(app, 1, memory)).concat();
    let unsure = "Needs nodes: shop/a, shop/b and shop/c fit if an autoscaler adds about 1 node, but the groups that suit \
                  cannot grow that far.";
    assert_says(downsizing([2, 2]), objects(&[], &three("4Gi")), unsure);
    let short = "Stranded: some of the pods will have no room, since together they ask for 18Gi of memory, and all the nodes \
                 that suit them will have at most 14.68Gi of memory free.";
    assert_says(downsizing([2, 2]), objects(&[], &three("6Gi")), short);
}

#[test]
fn the_same_machines_have_the_room_that_they_have_now() {
    let old = group("m5.large", [1, 1]);
    // As with prefixes for addresses, on a kernel that keeps less than any we know.
    let roomy = Node {
        allocatable: amounts(&[("memory", "7.9Gi"), ("pods", "110")]),
        ..node("old", GROUP, &[(TYPE_LABEL, "m5.large")])
    };
    let cluster = || Objects {
        nodes: vec![roomy.clone()],
        ..objects(&[], &[sized("db", 1, "7.8Gi"), asking("web", 90, &[])].concat())
    };
    assert_says(updating(&old, &with(old.clone(), "rollTrigger", json!("again"))), cluster(), "");
    assert_says(updating(&old, &with(old.clone(), "maxPods", json!(50))), cluster(), "only 50 of 90 pods");
}

#[test]
fn daemon_sets_take_their_share_of_each_new_node_that_they_are_sure_to_run_on() {
    let on = |key: &str, value: &str| {
        let mut agent = daemon("2Gi");
        agent.needs.node_selector = map(&[(key, value)]);
        agent
    };
    for (agent, expected) in [
        (daemon("2Gi"), "will have free is 5.34Gi"),
        (on(ARCH, "arm64"), ""),
        (on("feature.node.kubernetes.io/cpu", "fast"), ""),
        (daemon("20Gi"), ""),
    ] {
        let cluster = Objects { daemon_sets: Some(vec![agent]), ..objects(&[], &sized("db", 1, "6Gi")) };
        assert_says(downsizing([1, 1]), cluster, expected);
    }
}

#[test]
fn what_a_pod_could_preempt_or_outwait_proves_nothing() {
    let neighbour = |change: fn(&mut Pod)| each(elsewhere(sized("filler", 1, "5Gi")), change);
    for (neighbour, expected) in [
        (neighbour(|_| ()), "Stranded: shop/db"),
        (neighbour(|pod| pod.needs.priority = -1), "Needs nodes: shop/db"),
        (neighbour(|pod| pod.can_finish = true), "Needs nodes: shop/db"),
        (neighbour(|pod| pod.deletion_time = Some(1)), ""),
        (neighbour(|pod| pod.is_finished = true), ""),
    ] {
        assert_says(
            removing(GROUP),
            objects(&[node("other", "system", &[])], &[sized("db", 1, "4Gi"), neighbour].concat()),
            expected,
        );
    }
}

#[test]
fn anti_affinity_and_host_ports_keep_pods_apart() {
    let web = |pods| asking("web", pods, &[]);
    let on_port = |pods| each(pods, |pod| pod.needs.host_ports = vec!["80/TCP".into()]);
    let rival = || elsewhere(asking("rival", 1, &[]));
    for (pods, expected) in [
        (apart(web(2), "web", HOSTNAME_LABEL), ""),
        (
            apart(web(3), "web", HOSTNAME_LABEL),
            "only 2 of 3 pods: its anti-affinity keeps it from being on one node with",
        ),
        (
            apart(web(2), "web", ZONE),
            "only 1 of 2 pods: its anti-affinity keeps it from being in one topology.kubernetes.io/zone",
        ),
        (apart(web(3), "web", "rack"), ""),
        ([apart(web(1), "rival", ZONE), rival()].concat(), "its anti-affinity keeps it"),
        ([web(1), apart(rival(), "web", ZONE)].concat(), "another pod's anti-affinity keeps it"),
        ([apart(web(1), "rival", ZONE), each(rival(), |pod| pod.namespace = "blog".into())].concat(), ""),
        (
            [on_port(web(2)), on_port(rival())].concat(),
            "only 1 of 2 pods: it needs the host port 80/TCP to itself",
        ),
    ] {
        assert_says(
            removing(GROUP),
            objects(&["other", "third"].map(|name| node(name, "system", &[])), &pods),
            expected,
        );
    }
}

#[test]
fn a_volume_keeps_its_pod_to_its_zone() {
    let in_zones = |nodes, subnets: &[&str]| with(group("m5.large", [nodes, 3]), "subnetIds", json!(subnets));
    for key in [ZONE, "topology.ebs.csi.aws.com/zone"] {
        let volume = Volume {
            claim: Some(("shop".into(), "data".into())),
            node_affinity: vec![term(key, "In", &["us-west-2a"])],
        };
        let database = [Pod { claims: vec!["data".into()], ..pod("db", 0) }];
        for (new, expected) in [
            (in_zones(2, &["subnet-a", "subnet-b"]), ""),
            // The one node may come up in either zone.
            (in_zones(1, &["subnet-a", "subnet-b"]), "fits if an autoscaler adds about 1 node."),
            (in_zones(2, &["subnet-b"]), "its volume is in us-west-2a, where no node that suits it will be"),
        ] {
            let cluster = Objects { volumes: Some(vec![volume.clone()]), ..objects(&[], &database) };
            assert_says(replacing(&in_zones(1, &["subnet-a"]), &new), cluster, expected);
        }
    }
}

#[test]
fn other_groups_may_grow_and_what_cannot_be_foreseen_only_warns() {
    let karpenter =
        Pod { labels: map(&[("app.kubernetes.io/name", "karpenter")]), node: None, ..pod("karpenter", 0) };
    let other = |inputs: Json| {
        let observed = deployed(&with(inputs, "__generatedName", json!("spare"))).observed.into_inner();
        Surroundings {
            groups: vec![(observed.group.unwrap(), observed.version_in_use)],
            facts: facts(),
            ..<_>::default()
        }
    };
    let tagged =
        |tags: &[(&str, &str)]| Surroundings { auto_scaling_groups: vec![map(tags)], ..<_>::default() };
    let fargate = |namespace: &str, labels: &[(&str, &str)]| Surroundings {
        fargate: vec![FargateSelector { namespace: namespace.into(), labels: map(labels) }],
        ..<_>::default()
    };
    let (enabled, mut auto_mode) = (("k8s.io/cluster-autoscaler/enabled", "true"), facts());
    auto_mode.cluster.as_mut().unwrap().has_auto_mode = true;
    let tainted = with(group("r5.large", [0, 1]), "taints", json!([{"key": "gpu", "effect": "NO_SCHEDULE"}]));
    for (surroundings, neighbours, expected) in [
        (
            other(group("r5.large", [0, 1])),
            vec![],
            "Needs nodes: shop/db fits if an autoscaler adds about 1 node.",
        ),
        (other(group("m5.large", [0, 9])), vec![], "Stranded"),
        (other(tainted), vec![], "Stranded"),
        (
            Surroundings { facts: auto_mode, ..<_>::default() },
            vec![],
            "but only Auto Mode could add one that will do, since each",
        ),
        (Surroundings::default(), vec![karpenter], "only Karpenter"),
        (fargate("shop", &[]), vec![], "only Fargate"),
        (fargate("sh*", &[("a??", "d*")]), vec![], "only Fargate"),
        (fargate("shop", &[("app", "db"), ("tier", "*")]), vec![], "Stranded"),
        (fargate("kube-system", &[]), vec![], "Stranded"),
        (tagged(&[enabled]), vec![], "only a self-managed group"),
        (tagged(&[enabled, ("eks:nodegroup-name", "spare")]), vec![], "Stranded"),
    ] {
        let census = cluster(&[], &[sized("db", 1, "10Gi"), neighbours].concat(), &[]);
        let forecast = forecast_with(&[downsizing([1, 1])], &census, &Growth::of(&surroundings, &census));
        assert!(said(&forecast).contains(expected), "{expected:?} is not in {:?}", said(&forecast));
        assert_eq!(forecast.objection().is_some(), expected == "Stranded");
    }
}

#[test]
fn gpus_that_are_shared_prove_nothing() {
    for (offered, expected) in [("1", "Stranded"), ("4", "Needs nodes")] {
        let allocatable = amounts(&[("nvidia.com/gpu", offered), ("pods", "29")]);
        let old = Node { allocatable, ..node("old", GROUP, &[(TYPE_LABEL, "g5.xlarge")]) };
        let census = Census::new(Objects {
            nodes: vec![old],
            ..objects(&[], &asking("model", 2, &[("nvidia.com/gpu", "1")]))
        });
        let growth = Growth::of(&Surroundings { facts: facts(), ..<_>::default() }, &census);
        let to_arm = replacing(&group("g5.xlarge", [1, 1]), &group("g5g.xlarge", [1, 1]));
        assert!(said(&forecast_with(&[to_arm], &census, &growth)).starts_with(expected));
    }
}

fn of_team(name: &str, team: &str) -> Json {
    with(with(group("m5.large", [1, 5]), "labels", json!({"team": team})), "__generatedName", json!(name))
}

fn leaving_red(name: &str) -> Disturbance {
    updating(&of_team(name, "red"), &of_team(name, "blue"))
}

fn red_cluster(others: &[&str]) -> Objects {
    let nodes = [("old", GROUP)].into_iter().chain(others.iter().map(|name| (*name, *name)));
    let agent = Pod { needs: selecting("team", "red").needs, ..daemon("1Mi") };
    Objects {
        nodes: nodes.map(|(name, group)| node(name, group, &[("team", "red")])).collect(),
        daemon_sets: Some(vec![agent.clone()]),
        ..objects(&[], &[selecting("team", "red"), agent])
    }
}

#[test]
fn a_label_edit_moves_no_pod_but_may_leave_the_next_one_nowhere() {
    let forecast = forecast(leaving_red(GROUP), &Census::new(red_cluster(&[])));
    assert_eq!(
        forecast.summary(),
        "the nodes will no longer suit 1 pod of 1 workload, which will run on but must start elsewhere next time; shop/web (1 pod) \
         will have no room, since it selects team=red; DaemonSet shop/agent loses 1 node, since it selects team=red"
    );
    assert!(forecast.moving.is_empty());
    assert_says(leaving_red(GROUP), red_cluster(&["twin"]), "");
}

#[test]
fn a_label_that_a_group_asks_for_is_on_no_other_groups_new_nodes() {
    let census = Census::new(red_cluster(&[]));
    let verdict = |other: Json| {
        let run = [leaving_red(GROUP), creating("fresh", &other)];
        forecast_with(&run, &census, &Growth::default()).fits.workloads.into_values().next().unwrap().1
    };
    assert!(matches!(verdict(json!({})), Fit::Stranded(_)));
    assert!(matches!(verdict(json!({"userData": "#!/bin/sh"})), Fit::NeedsNodes(_)));
    assert_eq!(verdict(of_team("fresh", "red")), Fit::Fits);
}

#[test]
fn a_group_that_is_deleted_first_comes_back_for_the_pods_of_others_but_not_for_its_own() {
    let first = |group: &str| {
        let mut disturbance = replacing(&of_team(group, "red"), &of_team(group, "red"));
        (disturbance.group.name, disturbance.goes_first) = (group.into(), true);
        disturbance
    };
    let is_stranded = |run: &[Disturbance], census: Objects| {
        forecast_with(run, &Census::new(census), &Growth::default()).fits.has_strandings()
    };
    assert!(is_stranded(&[first(GROUP), removing("twin")], red_cluster(&["twin"])));
    assert!(!is_stranded(&[first(GROUP), first("twin")], red_cluster(&["twin"])));
}

/// The workloads that stand as stranded after the previews of a `run`, and whether one of those failed.
fn previewed(run: &[Disturbance], census: &Arc<Census>) -> (usize, bool) {
    let gate =
        Gate { stops_the_deployment: true, fails_the_preview: BTreeSet::from([Finding::Stranded]).into() };
    let (mut edits, mut stranded, mut has_failed) = (Edits::default(), 0, false);
    for disturbance in run {
        let gate = disturbance.concerns_pods().then_some(gate);
        edits.note(disturbance, gate);
        let judgement = edits.judge(census, None);
        let forecast = gate.map(|_| Forecast::of(disturbance, census, &judgement));
        let review = edits.review(&disturbance.group.name, forecast.as_ref(), &judgement);
        stranded = stranded + review.risks.iter().filter(|risk| risk.stops).count() - review.relieved.len();
        has_failed |= review.refusal().is_some();
    }
    (stranded, has_failed)
}

#[test]
fn what_the_previews_find_does_not_depend_on_their_order() {
    let census = Arc::new(Census::new(red_cluster(&["twin"])));
    let (own, twin, fresh) =
        (leaving_red(GROUP), leaving_red("twin"), creating("fresh", &of_team("fresh", "red")));
    for order in [[&own, &twin], [&twin, &own]] {
        assert_eq!(previewed(&order.map(Clone::clone), &census), (1, true));
    }
    for order in [[&own, &twin, &fresh], [&twin, &fresh, &own], [&fresh, &own, &twin]] {
        assert_eq!(previewed(&order.map(Clone::clone), &census).0, 0);
    }
}

#[test]
fn a_run_is_told_once_that_it_passes_the_quota_or_a_subnets_addresses() {
    let ids = ["a", "b", "c", "d"].map(|name| GroupId::new("demo", name));
    for (existing, expected) in
        [(26, [false; 4]), (28, [false, false, true, false]), (40, [true, false, false, false])]
    {
        let mut supplies = Supplies::default();
        assert_eq!(ids.each_ref().map(|id| supplies.add_group(id, existing).is_some()), expected);
    }

    let (mut supplies, draft) = (Supplies::default(), parse(&json!({"subnetIds": ["subnet-a"]})).0);
    let resolver = Resolver { draft: &draft, facts: &facts(), prior: Prior::New };
    let warnings = ids.map(|id| supplies.add_nodes(&id, 4, &resolver).concat());
    assert_eq!(warnings.each_ref().map(String::is_empty), [true, true, false, true]);
    assert!(
        warnings[2].contains("about 120 addresses or more in subnet-a, which has 100 free"),
        "{warnings:?}"
    );
}
