//! Staged replacements of groups that have pods, under the real Pulumi CLI.

use eksnodes_sim::{Workload, seed};
use serde_json::{Value as Json, json};

use crate::bed::{Bed, impatient, ledger, on_spot, sized, web};

fn fleet(defaults: &Json) -> Json {
    json!({
        "defaults": defaults,
        "groups": {"canary": {"labels": {"role": "canary"}}, "data": {"zones": seed::ZONES[..2]}},
        "rollout": {"first": ["canary"], "maxConcurrent": 1},
    })
}

fn on_the_canary(workload: Workload) -> Workload {
    workload.with("nodeSelector", &json!({"role": "canary"}))
}

#[test]
fn a_canary_whose_drain_stalls_stops_the_rest_and_the_next_up_drains_one_group_at_a_time() {
    let (bed, scenario) = Bed::with_cli();
    scenario.declare_set(&fleet(&sized(1))).up().succeeded();
    bed.fill(&[on_the_canary(ledger()), web()]);
    scenario.aws.clear_journal();

    // With one worker, a group that merely waited for the canary's Delete would wait for ever.
    scenario.declare_set(&fleet(&on_spot(&impatient(&sized(1)))));
    scenario.run(&["up", "--parallel", "1"]).failed().printed("budget shop/ledger allows no eviction");
    assert_eq!(scenario.members_in("CreateNodegroup"), ["canary"]);
    assert_eq!(scenario.members_in("DeleteNodegroup"), [""; 0]);
    bed.assert_open(&scenario.aws);

    bed.deploy(&on_the_canary(Workload::new("shop/ledger", 2).min_available(1))).unwrap();
    scenario.declare_set(&fleet(&on_spot(&sized(1)))).up().succeeded();
    assert_eq!(scenario.members_in("DeleteNodegroup").len(), 3);
    let journal = scenario.aws.journal();
    let holds = journal.iter().filter(|call| call.action == "SuspendProcesses");
    assert!(
        holds.take(2).all(|call| call.params.to_string().contains("canary")),
        "both runs drain the canary first"
    );
    scenario.assert_converged();
    bed.assert_unharmed(&[("shop/web", 2), ("shop/ledger", 1)]);
    bed.assert_unmarked(&scenario.aws);
}

#[test]
fn a_replaced_canary_is_empty_before_the_next_group_rolls() {
    let (bed, scenario) = Bed::with_cli();
    let mut set = fleet(&sized(1));
    set["groups"]["data"] = json!({"enableIMDSv2": true, "diskSize": 50});
    scenario.declare_set(&set).up().succeeded();
    bed.fill(&[on_the_canary(web())]);
    let old_node = bed.nodes_of(&scenario.group_named("nodes-canary").name).remove(0);

    (set["groups"]["canary"]["capacityType"], set["groups"]["data"]["diskSize"]) =
        (json!("SPOT"), json!(100));
    scenario.aws.hold(eksnodes_sim::Operation::VersionUpdate);
    let run = scenario.declare_set(&set).up_until("rolling the nodes");
    let on_it = format!(
        "/api/v1/pods?fieldSelector=spec.nodeName={}",
        old_node["metadata"]["name"].as_str().unwrap()
    );
    assert_eq!(bed.get(&on_it).unwrap()["items"], json!([]));
    scenario.aws.release();

    run.finish().succeeded();
    scenario.assert_converged();
    bed.assert_unharmed(&[("shop/web", 2)]);
    bed.assert_unmarked(&scenario.aws);
}
