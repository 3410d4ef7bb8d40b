//! Decoding.

use eksnodes_model::cloud::kubernetes::{Allowance, Budget, Node, NodeScope, Pod, PodScope, Volume};
use eksnodes_model::inputs::TaintEffect::{NoExecute, NoSchedule};
use eksnodes_model::inputs::{Taint, TaintEffect};
use serde_json::{Value, json};

use super::{answering, page};
use crate::{Error, objects};

fn named(mut object: Value) -> String {
    for (key, value) in [("namespace", "shop"), ("name", "web"), ("uid", "u-1")] {
        object["metadata"][key] = value.into();
    }
    object.to_string()
}

fn node(object: Value) -> Node {
    serde_json::from_str::<objects::Node>(&named(object)).unwrap().into()
}

fn pod(object: Value) -> Pod {
    serde_json::from_str::<objects::Pod>(&named(object)).unwrap().into()
}

fn budget(object: Value) -> Budget {
    serde_json::from_str::<objects::Budget>(&named(object)).unwrap().into()
}

#[test]
fn a_node_is_read_and_a_new_taint_effect_is_left_out() {
    let node = node(json!({
        "metadata": {"labels": {"eks.amazonaws.com/nodegroup": "workers"}, "annotations": {"a": "b"}},
        "spec": {"providerID": "aws:///us-west-2a/i-0abc", "unschedulable": true, "taints": [
            {"key": "gpu", "effect": "NoExecute", "timeAdded": null}, {"key": "x", "effect": "NoSuchThing"},
        ]},
        "status": {"conditions": [{"type": "Ready", "status": "True"}], "volumesInUse": ["ebs^vol-1"]},
    }));
    assert!(node.is_in("workers") && node.is_ready && node.is_cordoned && node.has_volumes_in_use);
    assert_eq!((node.instance_id.as_deref(), &*node.annotations["a"]), (Some("i-0abc"), "b"));
    assert_eq!(node.taints, [Taint { key: "gpu".into(), value: None, effect: TaintEffect::NoExecute }]);
}

#[test]
fn a_silent_node_is_not_ready_and_fargates_is_no_instance() {
    let node = node(json!({
        "spec": {"providerID": "aws:///us-west-2a/0abc/fargate-ip-10-0-0-1"},
        "status": {"conditions": [{"type": "DiskPressure", "status": "True"}, {"type": "Ready", "status": "Unknown"}]},
    }));
    assert!(!node.is_ready && !node.is_cordoned && !node.has_volumes_in_use && node.instance_id.is_none());
}

#[test]
fn a_pod_is_read() {
    let pod = pod(json!({
        "metadata": {
            "labels": {"pod-template-hash": "5d9"},
            "deletionTimestamp": "2026-01-01T00:00:30Z",
            "ownerReferences": [{"kind": "Bystander", "name": "x"}, {"kind": "ReplicaSet", "name": "api-5d9", "controller": true}],
        },
        "spec": {
            "nodeName": "n1", "priorityClassName": "system-node-critical", "nodeSelector": {"disk": "ssd"},
            "volumes": [{"name": "a", "secret": {}}, {"name": "b", "emptyDir": {}}],
        },
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True", "lastProbeTime": null}]},
    }));
    assert_eq!((pod.to_string(), pod.workload().to_string()), ("shop/web".into(), "shop/api".into()));
    assert_eq!((&*pod.uid, pod.node.as_deref(), pod.deletion_time), ("u-1", Some("n1"), Some(1_767_225_630)));
    assert!(pod.must_move() && pod.is_ready && pod.is_critical && pod.has_empty_dir && !pod.asks_to_stay);
    assert_eq!(pod.needs.node_selector["disk"], "ssd");
}

#[test]
fn annotations_and_phases_say_whether_a_pod_moves() {
    let annotated = |key: &str, value: &str| pod(json!({"metadata": {"annotations": {key: value}}}));
    assert!(annotated("kubernetes.io/config.mirror", "").is_mirror);
    let safe = "cluster-autoscaler.kubernetes.io/safe-to-evict";
    for (key, stay, go) in [("karpenter.sh/do-not-disrupt", "true", "false"), (safe, "false", "true")] {
        assert!(annotated(key, stay).asks_to_stay && !annotated(key, go).asks_to_stay, "{key}");
    }
    for (phase, is_finished) in [("Succeeded", true), ("Failed", true), ("Pending", false), ("Dozing", false)]
    {
        assert_eq!(pod(json!({"status": {"phase": phase}})).is_finished, is_finished, "{phase}");
    }
}

#[test]
fn a_pending_pod_has_its_reason_and_its_demands() {
    let pod = pod(json!({
        "spec": {
            "affinity": {"podAntiAffinity": {}, "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
                "nodeSelectorTerms": [{"matchExpressions": [{"key": "arch", "operator": "In", "values": ["arm64"]}]}],
            }}},
            "tolerations": [
                {"key": "bare"}, {"key": "any", "operator": "Exists", "effect": "NoSchedule"},
                {"key": "tier", "operator": "Gt", "value": "3"},
            ],
        },
        "status": {"conditions": [{"type": "PodScheduled", "status": "False", "message": "0/2 nodes are available"}]},
    }));
    assert_eq!(
        (pod.node.as_deref(), pod.why_unscheduled.as_deref()),
        (None, Some("0/2 nodes are available"))
    );
    let fits = |arch: &str| pod.needs.node_affinity[0].matches(&[("arch".into(), arch.into())].into());
    assert!(fits("arm64") && !fits("amd64"));
    let tolerates = |key: &str, value: Option<&str>, effect| {
        pod.needs.tolerates(&Taint { key: key.into(), value: value.map(String::from), effect })
    };
    assert!(tolerates("bare", None, NoExecute) && !tolerates("bare", Some("x"), NoExecute));
    assert!(tolerates("any", Some("x"), NoSchedule) && !tolerates("any", Some("x"), NoExecute));
    assert!(tolerates("tier", Some("5"), NoSchedule));
}

#[test]
fn requests_are_summed_as_the_scheduler_sums_them() {
    let asking = |cpu: &str| json!({"resources": {"requests": {"cpu": cpu}}});
    let sidecar = |cpu: &str| json!({"restartPolicy": "Always", "resources": {"requests": {"cpu": cpu}}});
    for (spec, millicores) in [
        (json!({"containers": [asking("100m"), asking("0.2"), {}]}), 300),
        (json!({"containers": [asking("1")], "initContainers": [asking("3"), asking("2")]}), 3000),
        (json!({"containers": [asking("1")], "initContainers": [sidecar("1"), asking("3")]}), 4000),
        (json!({"containers": [asking("1")], "initContainers": [asking("3"), sidecar("1")]}), 3000),
        (json!({"containers": [asking("3")], "initContainers": [asking("3"), sidecar("1")]}), 4000),
        (json!({"containers": [asking("1")], "overhead": {"cpu": "250m"}}), 1250),
        (json!({"containers": [asking("1")], "resources": {"requests": {"cpu": "2"}}}), 2000),
        (json!({"containers": [{"resources": {"limits": {"cpu": "2"}}}]}), 2000),
        (json!({"containers": [{"resources": {"limits": {"cpu": "2"}, "requests": {"cpu": "0"}}}]}), 0),
    ] {
        let requests = pod(json!({"spec": spec})).needs.requests;
        assert_eq!((requests.of("cpu"), requests.of("pods")), (millicores, 1), "{spec}");
    }
}

#[test]
fn host_ports_and_anti_affinity_are_read_with_their_defaults() {
    let ports =
        json!([{"ports": [{"containerPort": 53, "protocol": "UDP"}, {"containerPort": 80, "hostPort": 80}]}]);
    let on_the_host =
        |is_so: bool| pod(json!({"spec": {"hostNetwork": is_so, "containers": ports}})).needs.host_ports;
    assert_eq!([false, true].map(|it| on_the_host(it).join(" ")), ["80/TCP", "53/UDP 80/TCP"]);

    let some = json!({"matchLabels": {"team": "red"}});
    for (term, namespaces) in [
        (json!({"labelSelector": {}}), Some(vec!["shop"])),
        (json!({"labelSelector": {}, "namespaces": ["blog"]}), Some(vec!["blog"])),
        (json!({"labelSelector": {}, "namespaceSelector": {}}), Some(vec![""])),
        (json!({"labelSelector": {}, "namespaceSelector": some}), Some(vec![])),
        (json!({}), None),
    ] {
        let affinity = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
        let terms = pod(json!({"spec": {"affinity": affinity}})).needs.anti_affinity;
        assert_eq!(
            terms.first().map(|it| Vec::from_iter(it.namespaces.iter().map(String::as_str))),
            namespaces
        );
    }
}

#[test]
fn a_volume_that_has_outlived_its_claim_serves_none() {
    for (phase, is_bound) in [("Bound", true), ("Released", false)] {
        let volume =
            json!({"spec": {"claimRef": {"namespace": "shop", "name": "data"}}, "status": {"phase": phase}});
        let volume = Volume::from(serde_json::from_value::<objects::Volume>(volume).unwrap());
        assert_eq!(volume.claim.is_some(), is_bound);
    }
}

#[test]
fn an_empty_selector_differs_from_none() {
    let labels = [("app".into(), "web".into())].into();
    let matches = |spec| budget(json!({"spec": spec})).selector.map(|selector| selector.matches(&labels));
    assert_eq!(matches(json!({})), None);
    assert_eq!(matches(json!({"selector": {}})), Some(true));
    let both =
        json!({"matchLabels": {"app": "web"}, "matchExpressions": [{"key": "tier", "operator": "Exists"}]});
    assert_eq!(matches(json!({"selector": both})), Some(false));
    assert_eq!(matches(json!({"selector": {"matchLabels": {"app": "web"}}})), Some(true));
}

#[test]
fn a_budgets_status_counts_once_it_has_caught_up() {
    let seen_at = |generation: Value| {
        budget(json!({
            "metadata": {"generation": 2},
            "spec": {"minAvailable": "50%", "unhealthyPodEvictionPolicy": "AlwaysAllow"},
            "status": {"observedGeneration": generation, "expectedPods": 4, "desiredHealthy": 2, "disruptionsAllowed": 2},
        }))
    };
    assert!(seen_at(Value::Null).status.is_none() && seen_at(json!(1)).status.is_none());
    let current = seen_at(json!(2));
    assert_eq!((current.allowance(), current.lets_unready_pods_go), (Allowance::Now(2), true));
}

#[tokio::test]
async fn what_is_no_list_is_an_error_that_quotes_nothing() {
    let odd =
        json!([{"metadata": {"namespace": "a", "name": "b", "uid": "c"}, "spec": {"volumes": "hunter2"}}]);
    for reply in [page(odd, ""), (200, json!({"metadata": {}})), (200, json!("hunter2"))] {
        let error = answering([reply]).0.pods(PodScope::Cluster).await.unwrap_err();
        assert!(
            matches!(error, Error::Illegible { .. }) && !format!("{error} {error:?}").contains("hunter2")
        );
    }
    assert!(answering([page(Value::Null, "")]).0.nodes(NodeScope::Cluster).await.unwrap().is_empty());
}
