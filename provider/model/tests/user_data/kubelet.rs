//! The autoscaler's hints and Check's verdicts, held against a real kubelet.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use crate::cases::Group;
use crate::fixtures::failures;
use crate::harness::kubelet::{Kubelet, write_drop_in, write_stock_config};
use crate::harness::node::Node;
use crate::harness::root::Root;
use crate::harness::tools::stdout;
use crate::linux::boot;

/// What the system sees of the fixtures' machine, which has 8 GiB.
const VISIBLE_MIB: f64 = 7572.0;

fn node_config(kubelet: Json) -> Json {
    let config =
        json!({"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": {"kubelet": kubelet}});
    json!([{"contentType": "application/node.eks.aws", "content": config.to_string()}])
}

/// Hands the kubelet what nodeadm or `bootstrap.sh` would make of the node's user data.
fn kubelet_of(node: &Node) -> Kubelet {
    write_stock_config(&node.root);
    let mut lines = Vec::new();
    for (number, config) in node.node_configs().into_iter().enumerate() {
        let kubelet = &config["spec"]["kubelet"];
        lines.extend(
            kubelet["flags"].as_array().into_iter().flatten().map(|line| line.as_str().unwrap().to_owned()),
        );
        write_drop_in(&node.root, number, kubelet.get("config").cloned().unwrap_or(json!({})));
    }
    for call in node.calls_to("bootstrap.sh") {
        lines.extend(call.values("--kubelet-extra-args").into_iter().map(|line| line.replace("%%", "%")));
    }
    for editor in node.written.iter().filter(|path| path.ends_with("configure-kubelet")) {
        assert!(node.unit("kubelet.service").all("Command Line").contains(&editor.as_str()));
        stdout(&mut node.root.command(editor));
    }
    Kubelet::start(&node.root, &shlex::split(&lines.join(" ")).unwrap()).unwrap()
}

/// In MiB or in thousandths of a core.
fn amount(quantity: &Json, whole: f64) -> f64 {
    let text = quantity.as_str().unwrap_or("0");
    let units = [("Mi", 1.0), ("Gi", 1024.0), ("m", 1.0), ("%", whole / 100.0), ("", 1000.0)];
    units
        .into_iter()
        .find_map(|(unit, scale)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * scale))
        .unwrap()
}

#[track_caller]
fn assert_hints_are_true(group: Group, inputs: &Json) {
    println!("{inputs} on {group:?}");
    let (Kubelet { flags, config }, hints) = (kubelet_of(&boot(group, inputs)), group.hints(inputs));
    let listed = |flag: &str| {
        BTreeSet::from_iter(flags[flag].split_terminator(',').map(|entry| entry.replace("=:", ":")))
    };
    let labels = hints.bootstrap_labels.iter().map(|(key, value)| format!("{key}={value}"));
    assert_eq!(listed("node-labels"), labels.collect());

    let spelt = |key: &str, value: Option<&str>, effect: &str| {
        format!("{key}={}:{effect}", value.unwrap_or_default()).replace("=:", ":")
    };
    let configured = config["RegisterWithTaints"].as_array().into_iter().flatten();
    let configured = configured
        .map(|it| spelt(it["key"].as_str().unwrap(), it["value"].as_str(), it["effect"].as_str().unwrap()));
    let registered =
        Some(listed("register-with-taints")).filter(|all| !all.is_empty()).unwrap_or(configured.collect());
    assert_eq!(
        registered,
        hints
            .taints
            .iter()
            .map(|it| spelt(&it.key, it.value.as_deref(), it.effect.in_kubernetes()))
            .collect()
    );

    let left = |resource: &str, signal: &str, whole: f64| {
        let kept = [
            &config["KubeReserved"][resource],
            &config["SystemReserved"][resource],
            &config["EvictionHard"][signal],
        ];
        (whole - kept.map(|quantity| amount(quantity, whole)).iter().sum::<f64>()).floor()
    };
    let resources = BTreeMap::from_iter(hints.resources);
    assert_eq!(resources["pods"], config["MaxPods"].to_string());
    assert_eq!(resources["memory"], format!("{}Mi", left("memory", "memory.available", VISIBLE_MIB)));
    assert_eq!(resources["cpu"], format!("{}m", left("cpu", "", 2000.0)));
    assert_eq!(
        resources["ephemeral-storage"],
        format!("{}Mi", left("ephemeral-storage", "nodefs.available", 20_070.0))
    );
}

#[test]
fn the_hints_follow_the_inputs_on_both_amazon_linuxes() {
    let kubelet = json!({
        "kubeReserved": {"memory": "1Gi"},
        "systemReserved": {"cpu": "250m", "ephemeral-storage": "2Gi"},
        "evictionHard": {"memory.available": "5%"},
    });
    let flags = "--node-labels=a=b, --node_labels c=d --register-with-taints=x=y:NoExecute --max-pods 40";
    let taints = json!([{"key": "team", "effect": "NO_SCHEDULE"}]);
    for group in ["AL2023", "AL2"].map(Group::on) {
        assert_hints_are_true(group, &json!({"kubelet": kubelet}));
        assert_hints_are_true(
            group.pinned(),
            &json!({"kubelet": kubelet, "kubeletExtraArgs": flags, "taints": taints}),
        );
        assert_hints_are_true(
            group.pinned(),
            &json!({"kubeletExtraArgs": "--kube-reserved=cpu=100m --eviction-hard=nodefs.available<5% --register-with-taints="}),
        );
    }
}

#[test]
fn the_hints_follow_node_configs_and_no_taint_is_lost() {
    let cilium = json!({"key": "node.cilium.io/agent-not-ready", "value": "true", "effect": "NoExecute"});
    let config = json!({"maxPods": 20, "kubeReserved": {"cpu": "1"}, "registerWithTaints": [cilium]});
    let flags =
        json!(["--node-labels=\"tier=gold\"", "--register-with-taints a:NoSchedule", "--max-pods=25"]);
    let taints = json!([{"key": "team", "value": "data", "effect": "NO_SCHEDULE"}]);
    for kubelet in
        [json!({"config": config}), json!({"flags": flags}), json!({"config": config, "flags": flags})]
    {
        let parts = node_config(kubelet);
        assert_hints_are_true(Group::on("AL2023"), &json!({"nodeadmExtraOptions": parts}));
        assert_hints_are_true(
            Group::on("AL2023").pinned(),
            &json!({"nodeadmExtraOptions": parts, "taints": taints}),
        );
    }
}

#[test]
fn check_refuses_exactly_the_flags_that_the_kubelet_does() {
    let root = Root::new();
    write_stock_config(&root);
    for line in [
        "--network-plugin=cni",
        "--max-pod=20",
        "--max_pods=0x20",
        "-v2 --fail-swap-on",
        "--fail-swap-on false",
        "--node-labels=a=b,,c=",
        "--node-labels=node-role.kubernetes.io/worker=",
        "--register-with-taints=",
        "--register-with-taints=a:NoSchedule,",
        "--register-with-taints=a:NO_SCHEDULE",
        "--serialize-image-pulls=no",
        "--serialize-image-pulls=F",
        "--image-gc-high-threshold=abc",
        "--registry-qps=10",
        "--feature-gates=DynamicKubeletConfig=true",
        "--feature-gates=CSIMigrationAWS=true",
        "--feature-gates=RotateKubeletServerCertificate=true",
        "--reserved-cpus=0",
        "--reserved-cpus=0 --system-reserved-cgroup= --kube-reserved-cgroup=",
    ] {
        let refusals = failures(&json!({"nodeadmExtraOptions": node_config(json!({"flags": [line]}))}));
        let kubelet = Kubelet::start(&root, &shlex::split(line).unwrap());
        assert_eq!(
            refusals.is_empty(),
            kubelet.is_ok(),
            "{line}: {refusals:?}\n{}",
            kubelet.err().unwrap_or_default()
        );
    }
}

#[test]
fn the_list_of_flags_is_the_kubelets() {
    let root = Root::new();
    write_stock_config(&root);
    let flags = Kubelet::start(&root, &[]).unwrap().flags;
    let line = |(name, value): (&String, &String)| {
        format!("{name}{}\n", if value.parse::<bool>().is_ok() { " switch" } else { "" })
    };
    assert_eq!(
        String::from_iter(flags.iter().map(line)),
        include_str!("../../src/user_data/kubelet_flags.txt")
    );
}
