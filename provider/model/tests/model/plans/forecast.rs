//! What a preview says of the pods.

use eksnodes_model::change::damage::Damage;
use eksnodes_model::change::forecast::{Blockers, Census, Forecast, Growth, Objects};
use eksnodes_model::change::outlook::{Notice, Outlook, Promise};
use eksnodes_model::change::preview;
use eksnodes_model::cloud::kubernetes::{Budget, GROUP_LABEL, Node, Pod, Selector};
use eksnodes_model::functions::DrainForecast;
use eksnodes_model::inputs::TaintEffect;
use serde_json::{Value as Json, json};

use super::cluster::*;
use super::world::{changed, compare, deployed};

fn removal(census: &Census) -> Forecast {
    forecast(removing(GROUP), census)
}

/// The message, and whether it took a forecast.
fn update(old: &Json, new: &Json, census: &Census) -> (Option<Notice>, bool) {
    let live = changed(deployed(old), |group| drop(group.labels.insert("theirs".into(), "stays".into())));
    let comparison = compare(&live, old, new);
    let damage = Damage::of(&comparison, &live, None).unwrap();
    let outlook = match damage.disturbance() {
        disturbance if disturbance.concerns_pods() => Outlook::of_a_deletion(forecast(disturbance, census)),
        _ => Outlook::without_forecast(Promise::Drain),
    };
    (damage.notice(&outlook), outlook.forecast.is_some())
}

fn info(text: &str) -> Option<Notice> {
    Some(Notice::Info(text.into()))
}

fn warning(text: &str) -> Option<Notice> {
    Some(Notice::Warning(text.into()))
}

#[test]
fn a_replacement_tells_its_risks_first_and_the_worst_of_those_first() {
    let ledger = |number| Pod { needs: selecting(ARCH, "amd64").needs, ..pod("ledger", number) };
    let census = cluster(&[], &[pod("web", 1), ledger(1), ledger(2)], &[budget("web", [1, 1, 1])]);
    let (old, new) = (json!({}), json!({"instanceTypes": ["m7g.large"]}));
    let live = deployed(&old);
    let comparison = compare(&live, &old, &new);
    let said = |outlook: Outlook| {
        let message =
            preview::replacement(&comparison.changes, &live.state.retained, &comparison.resolver(), &outlook);
        outlook.notice(message.split_once("; ").map(|(_, rest)| rest.to_owned()), true)
    };
    assert_eq!(
        said(Outlook::of_a_deletion(forecast(replacing(&old, &new), &census))),
        warning(
            "Stranded: shop/ledger (2 pods) will have no room, since it selects kubernetes.io/arch=amd64.\n\
             Blocked: budget shop/web allows no eviction.\n\
             Downtime: shop/web has no other Ready pod while it moves.\n\
             drains 3 pods of 2 workloads"
        )
    );
    assert_eq!(said(Outlook::without_forecast(Promise::Drain)), None);
    assert_eq!(
        said(Outlook::default()),
        info("EKS ends 2 nodes undrained, without honouring disruption budgets")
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
        removal(&cluster(&other, &staying, &[budget("web", [1, 1, 1])])).summary(),
        "no pod has to move"
    );

    let moving = [
        Pod { controller: None, needs: selecting("no", "where").needs, ..pod("debug", 1) },
        Pod { has_empty_dir: true, ..pod("cache", 1) },
        Pod { has_empty_dir: true, asks_to_stay: true, ..pod("cache", 2) },
    ];
    assert_eq!(
        removal(&cluster(&other, &moving, &[])).summary(),
        "drains 3 pods of 2 workloads; 2 pods lose the data in an emptyDir; shop/cache asks not to be evicted, but is; \
         shop/debug-1 has no controller, and will not come back"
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
        .summary();
    assert!(told.contains("budgets shop/a, shop/b, shop/c and 2 more allow no eviction;"), "{told}");
    assert!(told.contains("since no other node takes pods; 2 more workloads will have no room"), "{told}");
    assert!(!told.contains("shop/d"), "{told}");
}

#[test]
fn a_pod_is_stranded_only_by_what_is_sure_of_the_new_nodes() {
    let old = json!({"labels": {"team": "web"}, "subnetIds": ["subnet-a", "subnet-b"]});
    let taint = |key, effect| json!({"taints": [{"key": key, "value": "db", "effect": effect}]});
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
        (taint("node.kubernetes.io/os", "NO_SCHEDULE"), pod("web", 1), "node.kubernetes.io/os:NoSchedule"),
        (taint("node.cilium.io/agent-not-ready", "NO_EXECUTE"), pod("web", 1), ""),
    ] {
        let census = cluster(&[], std::slice::from_ref(&pod), &[]);
        let said = reason(forecast(replacing(&old, &new), &census)).unwrap_or_default();
        assert!(said.ends_with(expected) && said.is_empty() == expected.is_empty(), "{new} {pod:?}: {said}");
    }
}

#[test]
fn a_taint_that_an_agent_lifts_strands_nothing() {
    let program = json!({"taints": [{"key": "starting", "effect": "NO_SCHEDULE"}]});
    let verdict = |old: Node| {
        let census = Census::new(Objects { nodes: vec![old], ..objects(&[], &[pod("web", 1)]) });
        reason(forecast(replacing(&program, &program), &census))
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
    let census = cluster(&[node("other", "twin", &[])], &[selecting(ARCH, "amd64")], &[]);
    let amd = json!({});
    let twin_on_arm = || replacing(&json!({"__generatedName": "twin"}), &arm);
    for (others, is_stranded) in [
        (vec![], false),
        (vec![twin_on_arm()], true),
        (vec![removing("twin")], true),
        (vec![twin_on_arm(), creating("fresh", &amd)], false),
    ] {
        let run = [vec![replacing(&amd, &arm)], others].concat();
        assert_eq!(
            reason(forecast_with(&run, &census, &Growth::default())).is_some(),
            is_stranded,
            "{run:?}"
        );
    }
}

#[test]
fn an_update_is_forecast_only_if_it_disturbs_pods_and_warns_only_of_a_risk() {
    let sized = |nodes: i32, disk: i32| json!({"enableIMDSv2": true, "diskSize": disk, "scalingConfig": {"minSize": 0, "maxSize": 9, "desiredSize": nodes}});
    let on = |node: &str, pod: Pod| Pod { node: Some(node.into()), ..pod };
    let pods = [on("i-0", selecting("theirs", "stays")), on("i-1", pod("web", 2)), on("i-2", pod("web", 3))];
    let nodes = ["i-0", "i-1", "i-2"].map(|name| node(name, GROUP, &[("theirs", "stays")]));
    let census = Census::new(Objects { nodes: nodes.into(), ..objects(&[], &pods) });
    let roll = "rolls 1 node because diskSize changes from 50 to 60; drains 3 pods of 1 workload";
    let to_zero = "Stranded: shop/web (3 pods) will have no room, since no other node takes pods.\n\
                   shrinks the group from 3 nodes to 0; drains 3 pods of 1 workload";
    for (old, new, message, is_forecast) in [
        (sized(1, 50), sized(1, 60), info(roll), true),
        (
            sized(3, 50),
            sized(1, 60),
            info(&format!("shrinks the group from 3 nodes to 1; then {roll}")),
            true,
        ),
        (
            sized(3, 50),
            sized(2, 50),
            info("shrinks the group from 3 nodes to 2; drains about 1 pod of 1 workload"),
            true,
        ),
        (sized(3, 50), sized(0, 50), warning(to_zero), true),
        (sized(3, 50), sized(4, 50), None, false),
        (sized(0, 50), sized(0, 60), info("rolls 0 nodes because diskSize changes from 50 to 60"), false),
        (
            json!({}),
            json!({"labels": null}),
            info("may change where pods can run, because labels is not known yet"),
            false,
        ),
    ] {
        assert_eq!(update(&old, &new, &census), (message, is_forecast));
    }
}

#[test]
fn a_new_no_execute_taint_evicts_whatever_the_budgets_say() {
    let taint = |effect| json!({"taints": [{"key": "db", "effect": effect}]});
    let database = Pod { needs: tolerant(None).needs, ..pod("db", 1) };
    let census = cluster(&[], &[pod("web", 1), database.clone()], &[budget("web", [1, 1, 1])]);
    assert_eq!(
        update(&json!({}), &taint("NO_EXECUTE"), &census).0,
        warning(
            "Stranded: shop/web (1 pod) will have no room, since it does not tolerate db:NoExecute.\n\
             Blocked: the new taint db:NoExecute evicts pods of shop/web without honouring their disruption budgets. Use \
             NO_SCHEDULE, or move those pods first.\n\
             Downtime: shop/web has no other Ready pod while it moves.\n\
             the new taint db:NoExecute evicts 1 pod of 1 workload at once"
        )
    );
    assert_eq!(
        update(&json!({}), &taint("NO_EXECUTE"), &cluster(&[], std::slice::from_ref(&database), &[])).0,
        None
    );
    assert!(!update(&json!({}), &taint("PREFER_NO_SCHEDULE"), &census).1);
    assert!(!update(&taint("NO_EXECUTE"), &taint("NoExecute"), &census).1);

    let mut for_a_while = database;
    for_a_while.needs.tolerations[0].expires = true;
    assert_eq!(
        forecast(updating(&json!({}), &taint("NO_EXECUTE")), &cluster(&[], &[for_a_while], &[])).moving.len(),
        1
    );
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
    let tolerant = Pod { needs: tolerant(None).needs, ..pod("probe", 1) };
    let told = removal(&cluster(&[node("other", "system", &[])], &[tolerant, pod("web", 1)], &[])).summary();
    assert!(
        told.contains("; shop/probe tolerates cordons, and may block this by landing on the old nodes again"),
        "{told}"
    );
}

#[test]
fn the_function_gives_every_name() {
    let forecast = removal(&cluster(&[], &[pod("web", 1)], &[budget("web", [1, 1, 1])]));
    let expected = json!({
        "summary": forecast.summary(),
        "findings": [
            {"kind": "Stranded", "message": "shop/web (1 pod) will have no room, since no other node takes pods"},
            {"kind": "Blocked", "message": "budget shop/web allows no eviction"},
            {"kind": "Downtime", "message": "shop/web has no other Ready pod while it moves"},
        ],
        "addedNodes": 0,
        "nodes": ["old"],
        "workloads": [{"namespace": "shop", "name": "web", "kind": "Deployment", "pods": 1, "verdict": "Stranded"}],
        "blockingBudgets": [{"namespace": "shop", "name": "web", "reason": "Never", "pods": ["shop/web-1"]}],
        "strandedWorkloads": [
            {"namespace": "shop", "name": "web", "kind": "Deployment", "pods": 1, "reason": "no other node takes pods"},
        ],
    });
    assert_eq!(Json::from(DrainForecast::result(forecast)), expected);
}
