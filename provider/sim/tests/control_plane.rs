//! The control plane itself: what the tests of draining rely on it to do and to notice.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, thread};

use eksnodes_sim::{
    ControlPlane, Kubelets, Options, Pace, Service, Simulator, Update, UpdateStatus, Workload, seed,
};
use serde_json::{Value, json};

fn eks(aws: &Simulator, action: &str, mut params: Value) {
    (params["clusterName"], params["nodegroupName"]) = (seed::CLUSTER.into(), "workers".into());
    aws.call(Service::Eks, action, params).unwrap();
}

fn roll(aws: &Simulator, force: bool) -> Update {
    eks(aws, "UpdateNodegroupVersion", json!({ "force": force }));
    let start = Instant::now();
    loop {
        let update = aws.node_group(seed::CLUSTER, "workers").unwrap().updates.pop().unwrap();
        if update.status != UpdateStatus::InProgress {
            return update;
        }
        assert!(start.elapsed() < Duration::from_secs(120), "the roll never ended");
        thread::sleep(Duration::from_millis(50));
    }
}

/// One test, since a control plane takes long to start.
#[test]
fn instances_are_nodes_whose_rolls_honour_budgets_and_whose_losses_are_recorded() {
    let bin = Path::new(&env::var("CARGO_MANIFEST_DIR").unwrap()).join("../../build/kubernetes/bin");
    let kubernetes = ControlPlane::start(&bin).unwrap();
    let aws = Simulator::start(Options { pace: Pace::Polls(0), ..Options::default() }).unwrap();
    kubernetes.attach(&aws, seed::CLUSTER).unwrap();
    let taint = json!({ "key": "spare", "effect": "PREFER_NO_SCHEDULE" });
    eks(&aws, "CreateNodegroup", json!({ "nodeRole": seed::NODE_ROLE, "subnets": seed::SUBNETS }));
    kubernetes.deploy(&Workload::new("shop/web", 4).min_available(3)).unwrap();
    kubernetes.deploy(&Workload::daemon_set("kube-system/agent", 2)).unwrap();

    let edit = json!({ "labels": { "addOrUpdateLabels": { "a": "b" } }, "taints": { "addOrUpdateTaints": [taint] } });
    eks(&aws, "UpdateNodegroupConfig", edit);
    let (instance, node) = (&aws.nodes(seed::CLUSTER, "workers")[0], &kubernetes.nodes().unwrap()[0]);
    assert_eq!(node["spec"]["providerID"], format!("aws:///us-west-2a/{}", instance.instance_id));
    assert_eq!(node["spec"]["taints"], json!([{ "key": "spare", "effect": "PreferNoSchedule" }]));
    assert_eq!(node["metadata"]["labels"], json!(instance.labels));

    assert_eq!(roll(&aws, false).status, UpdateStatus::Successful);
    assert!(aws.nodes(seed::CLUSTER, "workers").iter().all(|it| it.name != instance.name));
    assert_eq!((kubernetes.lowest_ready("shop/web"), kubernetes.ended_under().unwrap()), (3, vec![]));

    kubernetes.deploy(&Workload::new("shop/ledger", 1).min_available(1)).unwrap();
    kubernetes.set_kubelets(Kubelets { roll_patience: Duration::from_secs(3), ..Kubelets::default() });
    assert_eq!(roll(&aws, false).error.unwrap().code, "PodEvictionFailure");
    assert_eq!((kubernetes.lowest_ready("shop/ledger"), kubernetes.nodes().unwrap().len()), (1, 2));

    assert_eq!(roll(&aws, true).status, UpdateStatus::Successful);
    let lost = kubernetes.ended_under().unwrap();
    assert!(lost.iter().any(|pod| pod.workload == "shop/ledger"), "{lost:?}");
    assert!(lost.iter().all(|pod| pod.workload != "kube-system/agent"), "{lost:?}");

    kubernetes.reset().unwrap();
    assert_eq!((kubernetes.nodes().unwrap(), kubernetes.pods()), (vec![], vec![]));
    assert_eq!(kubernetes.journal().unwrap(), []);
}
