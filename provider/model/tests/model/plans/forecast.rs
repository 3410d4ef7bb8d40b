//! What a preview says of the pods.

use eksnodes_model::change::forecast::{Blockers, Census, Disturbance, Forecast, Prospect, Prospects};
use eksnodes_model::change::preview::{self, Damage, Outlook, Promise};
use eksnodes_model::cloud::kubernetes::{
    Budget, BudgetStatus, GROUP_LABEL, Node, Pod, Requirement, Selector, Toleration,
};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::functions::DrainForecast;
use eksnodes_model::inputs::{Taint, TaintEffect};
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::value::TextMap;
use serde_json::{Value as Json, json};

use super::world::{changed, compare, deployed};
use crate::fixtures::{facts, parse};

const GROUP: &str = "workers-1";
const ARCH: &str = "kubernetes.io/arch";
const ZONE: &str = "topology.kubernetes.io/zone";

fn map(pairs: &[(&str, &str)]) -> TextMap {
    pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect()
}

fn node(name: &str, group: &str, labels: &[(&str, &str)]) -> Node {
    let labels = map(&[&[(GROUP_LABEL, group), (ARCH, "amd64")], labels].concat());
    Node { name: name.into(), labels, is_ready: true, ..Node::default() }
}

fn tainted(node: Node, key: &str, effect: TaintEffect) -> Node {
    Node { taints: vec![Taint { key: key.into(), value: None, effect }], ..node }
}

/// Of the Deployment `app`, on the node `old`.
fn pod(app: &str, number: usize) -> Pod {
    Pod {
        namespace: "shop".into(),
        name: format!("{app}-{number}"),
        node: Some("old".into()),
        labels: map(&[("app", app), ("pod-template-hash", "5d9")]),
        controller: Some(("ReplicaSet".into(), format!("{app}-5d9"))),
        is_ready: true,
        ..Pod::default()
    }
}

fn selecting(key: &str, value: &str) -> Pod {
    Pod { node_selector: map(&[(key, value)]), ..pod("web", 1) }
}

fn term(key: &str, operator: &str, values: &[&str]) -> Selector {
    let values = values.iter().map(|&value| value.into()).collect();
    Selector(vec![Requirement { key: key.into(), operator: operator.into(), values }])
}

fn requiring(terms: &[Selector]) -> Pod {
    Pod { node_affinity: terms.to_vec(), ..pod("web", 1) }
}

/// With the expected, the desired and the healthy pods.
fn budget(app: &str, [expected_pods, desired_healthy, current_healthy]: [i32; 3]) -> Budget {
    let disruptions_allowed = (current_healthy - desired_healthy).max(0);
    Budget {
        namespace: "shop".into(),
        name: app.into(),
        revision: String::new(),
        selector: Some(term("app", "In", &[app])),
        status: Some(BudgetStatus { expected_pods, desired_healthy, current_healthy, disruptions_allowed }),
        lets_unready_pods_go: false,
    }
}

/// A cluster that has the node `old` besides the `others`.
fn cluster(others: &[Node], pods: &[Pod], budgets: &[Budget]) -> Census {
    let nodes = [&[node("old", GROUP, &[])], others].concat();
    Census::new(nodes, pods.to_vec(), budgets.iter().cloned().collect())
}

fn removal(census: &Census) -> Forecast {
    Forecast::of(&Disturbance::removal(GroupId::new("demo", GROUP)), census, &Prospects::new())
}

fn of_replacement(old: &Json, new: &Json, census: &Census, others: &Prospects) -> Forecast {
    let (state, mut new) = (deployed(old).state, new.clone());
    new["__generatedName"] = "workers-2".into();
    let successor =
        Resolver { draft: &parse(&new).0, facts: &facts(), prior: Prior::Replacing(&state.retained) };
    Forecast::of(&Disturbance::of(&state, Some(Prospect::of(&successor, Some(&state)))), census, others)
}

fn reason(forecast: Forecast) -> Option<String> {
    forecast.stranded.into_values().next().map(|(_, reason)| reason)
}

/// The message, and whether it took a forecast.
fn update(old: &Json, new: &Json, census: &Census) -> (String, bool) {
    let live = changed(deployed(old), |group| drop(group.labels.insert("theirs".into(), "stays".into())));
    let comparison = compare(&live, old, new);
    let damage = Damage::of(&comparison, &live, None).unwrap();
    let forecast = damage.disturbance().map(|it| Forecast::of(&it, census, &Prospects::new()));
    let outlook = Outlook { promise: Promise::Drain, forecast };
    (damage.message(&outlook).unwrap_or_default(), outlook.forecast.is_some())
}

#[test]
fn a_replacement_tells_what_moves_what_blocks_and_what_is_stranded() {
    let ledger = |number| Pod { node_selector: map(&[(ARCH, "amd64")]), ..pod("ledger", number) };
    let census = cluster(&[], &[pod("web", 1), ledger(1), ledger(2)], &[budget("web", [1, 1, 1])]);
    let (old, new) = (json!({}), json!({"instanceTypes": ["m7g.large"]}));
    let live = deployed(&old);
    let comparison = compare(&live, &old, &new);
    let said = |promise, has_forecast: bool| {
        let forecast = has_forecast.then(|| of_replacement(&old, &new, &census, &Prospects::new()));
        let outlook = Outlook { promise, forecast };
        let message =
            preview::replacement(&comparison.changes, &live.state.retained, &comparison.resolver(), &outlook);
        message.split_once("; ").map(|(_, rest)| rest.to_owned()).unwrap_or_default()
    };
    assert_eq!(
        said(Promise::Drain, true),
        "drains 3 pods of 2 workloads; budget shop/web allows no eviction; \
         shop/ledger (2 pods) will fit no node, since it selects kubernetes.io/arch=amd64"
    );
    assert_eq!(said(Promise::Drain, false), "");
    assert_eq!(
        said(Promise::NoDrain, false),
        "EKS ends 2 nodes undrained, without honouring disruption budgets"
    );
}

#[test]
fn only_pods_that_a_drain_evicts_are_counted() {
    let staying = [
        Pod { controller: Some(("DaemonSet".into(), "logs".into())), ..pod("logs", 1) },
        Pod { is_mirror: true, ..pod("proxy", 1) },
        Pod { is_finished: true, ..pod("job", 1) },
        Pod { deletion_time: Some(1), ..pod("web", 1) },
        Pod { node: Some("other".into()), ..pod("web", 2) },
        Pod { node: None, ..pod("web", 3) },
    ];
    let other = [node("other", "system", &[])];
    assert_eq!(
        removal(&cluster(&other, &staying, &[budget("web", [1, 1, 1])])).told("drains"),
        "no pod has to move"
    );

    let moving = [
        Pod { controller: None, node_selector: map(&[("no", "where")]), ..pod("debug", 1) },
        Pod { has_empty_dir: true, ..pod("cache", 1) },
        Pod { has_empty_dir: true, asks_to_stay: true, ..pod("cache", 2) },
    ];
    assert_eq!(
        removal(&cluster(&other, &moving, &[])).told("drains"),
        "drains 3 pods of 2 workloads; shop/debug-1 has no controller, and will not come back; \
         2 pods lose the data in an emptyDir; shop/cache asks not to be evicted, but is"
    );
}

#[test]
fn a_budget_blocks_for_good_for_now_or_not_at_all() {
    let (ready, unready) = (pod("web", 1), Pod { is_ready: false, ..pod("web", 1) });
    let never = "budget shop/web allows no eviction of shop/web-1";
    let for_now = &*format!("{never} for now");
    let overlap =
        "budgets shop/all and shop/web overlap on shop/web-1, and no pod under two budgets can be evicted";
    let web = |counts| budget("web", counts);
    let everything = Budget { selector: Some(Selector::default()), ..budget("all", [9, 1, 9]) };
    for (pod, budgets, expected) in [
        (&ready, vec![web([3, 2, 3])], ""),
        (&ready, vec![web([3, 3, 3])], never),
        (&ready, vec![web([0, 0, 0])], never),
        (&ready, vec![web([3, 2, 2])], for_now),
        (&ready, vec![Budget { status: None, ..web([3, 2, 3]) }], for_now),
        (&ready, vec![Budget { selector: None, ..web([3, 3, 3]) }], ""),
        (&ready, vec![Budget { namespace: "blog".into(), ..web([3, 3, 3]) }], ""),
        (&ready, vec![web([3, 2, 3]), everything], overlap),
        (&unready, vec![web([3, 2, 2])], ""),
        (&unready, vec![web([3, 2, 1])], for_now),
        (&unready, vec![Budget { lets_unready_pods_go: true, ..web([3, 2, 1]) }], ""),
    ] {
        let told = removal(&cluster(&[], std::slice::from_ref(pod), &budgets)).blockers.told();
        assert_eq!(told.unwrap_or_default(), expected, "{budgets:?}");
    }
}

#[test]
fn the_first_few_are_named_and_the_rest_counted() {
    let apps = ["a", "b", "c", "d", "e"];
    let told = removal(&cluster(&[], &apps.map(|app| pod(app, 1)), &apps.map(|app| budget(app, [1, 1, 1]))))
        .told("drains");
    assert!(told.contains("budgets shop/a, shop/b, shop/c and 2 more allow no eviction;"), "{told}");
    assert!(told.ends_with("since no other node takes pods; 2 more workloads will fit no node"), "{told}");
    assert!(!told.contains("shop/d"), "{told}");
}

#[test]
fn a_pod_is_stranded_only_by_what_is_sure_of_the_new_nodes() {
    let old = json!({"labels": {"team": "web"}, "subnetIds": ["subnet-a", "subnet-b"]});
    let taint = |key, effect| json!({"taints": [{"key": key, "value": "db", "effect": effect}]});
    let tolerant = |key: Option<&str>| Pod {
        tolerations: vec![Toleration { key: key.map(String::from), ..Toleration::default() }],
        ..pod("web", 1)
    };
    let arm = || json!({"instanceTypes": ["m7g.large"]});
    let mixed = || json!({"instanceTypes": ["m5.large", "t3.medium"]});
    let amd64 = || term(ARCH, "In", &["amd64"]);
    for (new, pod, expected) in [
        (arm(), selecting(ARCH, "amd64"), "it selects kubernetes.io/arch=amd64"),
        (arm(), selecting(ARCH, "arm64"), ""),
        (json!({"instanceTypes": null}), selecting(ARCH, "amd64"), ""),
        (json!({}), selecting("team", "web"), "it selects team=web"),
        (json!({"labels": {"team": "db"}}), selecting("team", "web"), "it selects team=web"),
        (json!({"labels": {"team": "web"}}), selecting("team", "web"), ""),
        (json!({"labels": null}), selecting("team", "web"), ""),
        (json!({"kubeletExtraArgs": "--node-labels=team=web"}), selecting("team", "web"), ""),
        (json!({"userData": "#!/bin/sh"}), selecting("team", "web"), ""),
        (json!({}), selecting("nvidia.com/gpu.present", "true"), ""),
        (json!({}), selecting(ZONE, "us-west-2b"), ""),
        (json!({}), selecting("topology.k8s.aws/zone-id", "usw2-az1"), ""),
        (json!({"subnetIds": ["subnet-a"]}), selecting(ZONE, "us-west-2b"), "zone=us-west-2b"),
        (mixed(), selecting("node.kubernetes.io/instance-type", "m5.large"), ""),
        (mixed(), selecting("node.kubernetes.io/instance-type", "g5.xlarge"), "g5.xlarge"),
        (json!({}), selecting(GROUP_LABEL, GROUP), "nodegroup=workers-1"),
        (json!({}), selecting("kubernetes.io/hostname", "old"), "hostname=old"),
        (arm(), requiring(&[amd64()]), "its node affinity requires that kubernetes.io/arch is amd64"),
        (arm(), requiring(&[amd64(), term(ZONE, "Exists", &[])]), ""),
        (arm(), requiring(&[term(ARCH, "NotIn", &["arm64"])]), "that kubernetes.io/arch is not arm64"),
        (json!({}), requiring(&[term("team", "Exists", &[])]), "requires the label team"),
        (json!({}), requiring(&[term("team", "DoesNotExist", &[])]), ""),
        (taint("only", "NO_SCHEDULE"), pod("web", 1), "it does not tolerate only:NoSchedule"),
        (taint("only", "NO_SCHEDULE"), tolerant(Some("other")), "it does not tolerate only:NoSchedule"),
        (taint("only", "NO_SCHEDULE"), tolerant(Some("only")), ""),
        (taint("only", "NO_EXECUTE"), tolerant(None), ""),
        (taint("only", "PREFER_NO_SCHEDULE"), pod("web", 1), ""),
        (taint("node.cilium.io/agent-not-ready", "NO_EXECUTE"), pod("web", 1), ""),
    ] {
        let census = cluster(&[], std::slice::from_ref(&pod), &[]);
        let said = reason(of_replacement(&old, &new, &census, &Prospects::new())).unwrap_or_default();
        assert!(said.ends_with(expected) && said.is_empty() == expected.is_empty(), "{new} {pod:?}: {said}");
    }
}

#[test]
fn a_taint_that_an_agent_lifts_strands_nothing() {
    let program = json!({"taints": [{"key": "starting", "effect": "NO_SCHEDULE"}]});
    let verdict = |old: Node| {
        let census = Census::new(vec![old], vec![pod("web", 1)], Default::default());
        reason(of_replacement(&program, &program, &census, &Prospects::new()))
    };
    assert_eq!(verdict(node("old", GROUP, &[])), None);
    assert!(verdict(tainted(node("old", GROUP, &[]), "starting", TaintEffect::NoSchedule)).is_some());
}

#[test]
fn other_nodes_take_a_pod_if_they_suit_it() {
    let other = || node("other", "system", &[("team", "web")]);
    let fargate = node("other", "", &[("team", "web"), ("eks.amazonaws.com/compute-type", "fargate")]);
    let (none, wrong) = (Some("no other node takes pods"), || node("wrong", "db", &[("team", "db")]));
    for (others, expected) in [
        (vec![other()], None),
        (vec![Node { labels: map(&[("team", "web")]), ..other() }], None),
        (vec![tainted(other(), "node.kubernetes.io/not-ready", TaintEffect::NoExecute)], None),
        (vec![Node { is_cordoned: true, ..other() }], none),
        (vec![fargate], none),
        (vec![node("sibling", GROUP, &[("team", "web")])], none),
        (vec![wrong()], Some("it selects team=web")),
        (
            vec![wrong(), tainted(other(), "gpu", TaintEffect::NoSchedule)],
            Some("it does not tolerate gpu:NoSchedule"),
        ),
    ] {
        let said = reason(removal(&cluster(&others, &[selecting("team", "web")], &[])));
        assert_eq!(said.as_deref(), expected, "{others:?}");
    }
}

#[test]
fn groups_that_change_in_the_same_run_count_as_they_will_be() {
    let arm = json!({"instanceTypes": ["m7g.large"]});
    let prospect = |inputs| {
        Some(Prospect::of(&Resolver { draft: &parse(inputs).0, facts: &facts(), prior: Prior::New }, None))
    };
    let census = cluster(&[node("other", "twin", &[])], &[selecting(ARCH, "amd64")], &[]);
    let amd = json!({});
    for (others, is_stranded) in [
        (vec![], false),
        (vec![("twin", prospect(&arm))], true),
        (vec![("twin", None)], true),
        (vec![("twin", prospect(&arm)), ("fresh", prospect(&amd))], false),
    ] {
        let others = others.into_iter().map(|(name, prospect)| (name.into(), prospect)).collect();
        assert_eq!(reason(of_replacement(&amd, &arm, &census, &others)).is_some(), is_stranded, "{others:?}");
    }
}

#[test]
fn an_update_is_forecast_only_if_it_disturbs_pods() {
    let sized = |nodes: i32, disk: i32| json!({"enableIMDSv2": true, "diskSize": disk, "scalingConfig": {"minSize": 0, "maxSize": 9, "desiredSize": nodes}});
    let census = cluster(&[], &[selecting("theirs", "stays"), pod("web", 2)], &[]);
    let roll = "rolls 1 node because diskSize changes from 50 to 60; drains 2 pods of 1 workload";
    let to_zero = "shrinks the group from 3 nodes to 0; drains 2 pods of 1 workload; \
                   shop/web (2 pods) will fit no node, since no other node takes pods";
    for (old, new, message, is_forecast) in [
        (sized(1, 50), sized(1, 60), roll, true),
        (sized(3, 50), sized(1, 60), &format!("shrinks the group from 3 nodes to 1; then {roll}"), true),
        (
            sized(3, 50),
            sized(2, 50),
            "shrinks the group from 3 nodes to 2; drains up to 2 pods of 1 workload",
            true,
        ),
        (sized(3, 50), sized(0, 50), to_zero, true),
        (sized(3, 50), sized(4, 50), "", false),
        (sized(0, 50), sized(0, 60), "rolls 0 nodes because diskSize changes from 50 to 60", false),
    ] {
        assert_eq!(update(&old, &new, &census), (message.into(), is_forecast));
    }
}

#[test]
fn a_new_no_execute_taint_evicts_whatever_the_budgets_say() {
    let taint = |effect| json!({"taints": [{"key": "db", "effect": effect}]});
    let tolerant = Pod { tolerations: vec![Toleration::default()], ..pod("db", 1) };
    let census = cluster(&[], &[pod("web", 1), tolerant.clone()], &[budget("web", [1, 1, 1])]);
    assert_eq!(
        update(&json!({}), &taint("NO_EXECUTE"), &census).0,
        "the new taint db:NoExecute evicts 1 pod of 1 workload without honouring disruption budgets; \
         shop/web (1 pod) will fit no node, since it does not tolerate db:NoExecute"
    );
    assert_eq!(update(&json!({}), &taint("NO_EXECUTE"), &cluster(&[], &[tolerant], &[])).0, "");
    assert!(!update(&json!({}), &taint("NO_SCHEDULE"), &census).1);
    assert!(!update(&taint("NO_EXECUTE"), &taint("NoExecute"), &census).1);
}

#[test]
fn a_roll_is_held_up_by_the_nodes_that_eks_is_draining() {
    let draining = Node { is_cordoned: true, instance_id: Some("i-1".into()), ..node("next", GROUP, &[]) };
    let pods = [pod("web", 1), Pod { node: Some("next".into()), ..pod("web", 2) }];
    let census = cluster(&[draining], &pods, &[budget("web", [2, 2, 2])]);
    let of = |pods: &str| Some(format!("budget shop/web allows no eviction of {pods}"));
    assert_eq!(Blockers::of_roll(GROUP, &census).told(), of("shop/web-2"));
    assert_eq!(Blockers::of_roll("system", &census).told(), None);
    for (named, pods) in [("old", "shop/web-1"), ("i-1", "shop/web-2"), ("gone", "shop/web-1 and shop/web-2")]
    {
        assert_eq!(Blockers::of_failed_roll(GROUP, &[named.into()], &census).told(), of(pods));
    }
}

#[test]
fn a_budget_that_waits_for_a_pending_pod_names_it() {
    let why_unscheduled = Some("0/3 nodes are available: 3 Insufficient cpu.".into());
    let pending = Pod { node: None, is_ready: false, why_unscheduled, ..pod("web", 2) };
    let census = cluster(&[], &[pod("web", 1), pending], &[budget("web", [2, 1, 1])]);
    let blockers = Blockers::of_failed_roll(GROUP, &[], &census);
    assert!(blockers.await_pods());
    assert_eq!(
        blockers.told().unwrap(),
        "budget shop/web allows no eviction of shop/web-1 while waiting for pod shop/web-2, which fits no node \
         (0/3 nodes are available: 3 Insufficient cpu)"
    );
    let shut = cluster(&[], &[pod("web", 1)], &[budget("web", [1, 1, 1])]);
    assert!(!Blockers::of_failed_roll(GROUP, &[], &shut).await_pods());
}

#[test]
fn pods_that_tolerate_cordons_are_named() {
    let tolerant = Pod { tolerations: vec![Toleration::default()], ..pod("probe", 1) };
    let told =
        removal(&cluster(&[node("other", "system", &[])], &[tolerant, pod("web", 1)], &[])).told("drains");
    assert!(
        told.ends_with(
            "; shop/probe tolerates cordons, and may block this by landing on the old nodes again"
        ),
        "{told}"
    );
}

#[test]
fn the_function_gives_every_name() {
    let forecast = removal(&cluster(&[], &[pod("web", 1)], &[budget("web", [1, 1, 1])]));
    let expected = json!({
        "summary": forecast.told("drains"),
        "nodes": ["old"],
        "workloads": [{"namespace": "shop", "name": "web", "kind": "Deployment", "pods": 1}],
        "blockingBudgets": [{"namespace": "shop", "name": "web", "reason": "Never", "pods": ["shop/web-1"]}],
        "strandedWorkloads": [
            {"namespace": "shop", "name": "web", "kind": "Deployment", "pods": 1, "reason": "no other node takes pods"},
        ],
    });
    assert_eq!(Json::from(DrainForecast::result(forecast)), expected);
}
