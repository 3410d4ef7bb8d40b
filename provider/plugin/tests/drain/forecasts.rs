//! What is said beforehand of the pods, and of what holds up a roll.

use std::time::Duration;

use eksnodes_sim::{Kubelets, Workload, seed};
use serde_json::{Value as Json, json};

use crate::bed::{Bed, kubelets, ledger, sized, web, while_running};
use crate::grpc::{Op, assert_mentions, secret, with};

fn on_x86_only() -> Workload {
    Workload::new("shop/legacy", 2).with("nodeSelector", &json!({"kubernetes.io/arch": "amd64"}))
}

fn with_disk(size: u32) -> Json {
    with(&sized(2), json!({"enableIMDSv2": true, "diskSize": size}))
}

#[test]
fn a_preview_counts_the_pods_and_names_blocking_budgets_and_stranded_workloads() {
    let workloads = [web(), ledger(), on_x86_only(), Workload::daemon_set("kube-system/agent", 2)];
    let (bed, mut stack) = Bed::running(&sized(2), &workloads);

    let preview = stack.preview(&with(&sized(2), json!({"instanceTypes": ["m6g.large"]}))).succeeded();
    assert_mentions(
        &preview.warnings,
        &[
            "Stranded: shop/legacy (2 pods) will have no room, since it selects kubernetes.io/arch=amd64.",
            "Blocked: budget shop/ledger allows no eviction.",
            "Downtime: shop/ledger has no other Ready pod while it moves.",
            "replaces the group (2 nodes)",
            "drains 6 pods of 3 workloads",
        ],
    );
    let mut lists = bed.journal().unwrap();
    lists.retain(|call| call.verb == "list");
    assert_eq!((lists.len(), bed.writes().unwrap()), (5, vec![]), "{lists:#?}");
}

#[test]
fn the_function_forecasts_a_removal() {
    let (bed, mut stack) = Bed::running(&sized(2), &[web(), ledger()]);
    let group = stack.group();

    let query = json!({"clusterName": seed::CLUSTER, "nodeGroupName": group.name});
    let forecast = stack.invoke("getDrainForecast", &query).succeeded().outputs;
    let pod = bed.pods().into_iter().find(|pod| pod.workload == "shop/ledger").unwrap().name;
    let workload = |name, pods| json!({"namespace": "shop", "name": name, "kind": "Deployment", "pods": pods, "verdict": "Stranded"});
    assert_eq!(forecast["nodes"], json!([group.nodes[0].name, group.nodes[1].name]));
    assert_eq!(forecast["workloads"], json!([workload("ledger", 1), workload("web", 3)]));
    assert_eq!(
        forecast["blockingBudgets"],
        json!([{"namespace": "shop", "name": "ledger", "reason": "Never", "pods": [format!("shop/{pod}")]}])
    );
    assert_eq!(forecast["strandedWorkloads"].as_array().unwrap().len(), 2, "no other node is left");
    let kinds = Json::from_iter(forecast["findings"].as_array().unwrap().iter().map(|it| it["kind"].clone()));
    assert_eq!(kinds, json!(["Stranded", "Stranded", "Blocked", "Downtime"]));
    assert_eq!(bed.writes().unwrap(), []);
}

#[test]
fn a_secret_label_that_pods_select_is_masked_in_messages_and_findings() {
    let labelled = |team| with(&sized(1), json!({"labels": {"team": secret(team)}}));
    let picky = web().with("nodeSelector", &json!({"team": "hunter-red"}));
    let (_bed, mut stack) = Bed::running(&labelled("hunter-red"), &[picky]);
    crate::bed::stack_on(&stack.aws, "others").up(&sized(1)).succeeded();

    let warnings = stack.preview(&labelled("hunter-blue")).succeeded().warnings;
    assert!(warnings.contains("it selects team=[secret]") && !warnings.contains("hunter"), "{warnings}");

    let query = json!({"clusterName": seed::CLUSTER, "nodeGroupName": stack.group().name});
    let run = stack.run(|stack, outcome| {
        let inputs = stack.resource.clone().unwrap().inputs;
        stack.check(&inputs, &inputs)?;
        stack.call_function("getDrainForecast", &query).map(|it| outcome.outputs = it)
    });
    let findings = run.succeeded().outputs["findings"].take();
    assert_eq!(findings, secret(findings["value"].clone()));
    assert_mentions(&findings.to_string(), &["it selects team=hunter-red"]);
}

#[test]
fn a_run_that_disturbs_nothing_never_calls_kubernetes() {
    let (bed, aws) = Bed::with_simulator();
    let mut stack = crate::bed::stack_on(&aws, "workers");
    stack.deploy(&with_disk(50));
    let edits = json!({"taints": [{"key": "k", "effect": "PREFER_NO_SCHEDULE"}], "tags": {"cost": "low"}, "scalingConfig": sized(3)["scalingConfig"]});
    let edited = with(&with_disk(50), edits);

    assert_eq!(stack.deploy(&edited).op, Op::Update);
    stack.assert_settled(&edited);
    assert_eq!(bed.journal().unwrap(), []);
}

/// <https://github.com/eksctl-io/eksctl/issues/3397>
#[test]
fn a_blocked_roll_names_the_budget_before_while_and_after_it_runs() {
    let (bed, mut stack) = Bed::running(&with_disk(50), &[web(), ledger()]);
    let pod = bed.pods().into_iter().find(|pod| pod.workload == "shop/ledger").unwrap().name;
    let blocker = format!("budget shop/ledger allows no eviction of shop/{pod}");
    let preview = stack.preview(&with_disk(60)).succeeded();
    assert_mentions(&preview.warnings, &["4 pods of 2 workloads", "budget shop/ledger allows no eviction"]);

    bed.set_kubelets(Kubelets { roll_patience: Duration::MAX, ..kubelets() });
    let roll = while_running(
        &mut stack,
        |stack| stack.up(&with_disk(60)),
        |plugin| {
            plugin.await_message(&blocker);
            bed.set_kubelets(Kubelets { roll_patience: Duration::from_secs(4), ..kubelets() });
        },
    );
    roll.failed_with(&["PodEvictionFailure", &blocker]);

    bed.set_kubelets(kubelets());
    bed.deploy(&Workload::new("shop/ledger", 2).min_available(1)).unwrap();
    stack.up(&with_disk(60)).succeeded();
    assert_eq!(bed.writes().unwrap(), [], "a roll is EKS's work");
    bed.assert_unharmed(&[("shop/web", 2), ("shop/ledger", 1)]);
}
