//! Somebody with no way into Kubernetes, and no setting.

use serde_json::json;

use crate::harness::{Scenario, templated, with};

#[test]
fn creating_editing_and_rolling_work_and_ending_nodes_takes_the_variable() {
    let mut scenario = Scenario::new();
    scenario.stack.let_it_drain();
    scenario.declare(&templated(50)).up().succeeded();
    scenario.declare(&with(&templated(50), json!({"labels": {"a": "b"}}))).up().succeeded();
    scenario.declare(&templated(60)).up().succeeded().printed("The pods of cluster demo were not checked");
    assert_eq!(scenario.converged().rolls, 1);

    let way_out = "run again with EKSNODES_DRAIN=Off";
    scenario.without_writes(|| {
        for edit in [json!({"capacityType": "SPOT"}), json!({"scalingConfig": {"desiredSize": 1}})] {
            let preview = scenario.declare(&with(&templated(60), edit)).preview().failed();
            preview
                .printed("The nodes of cluster demo cannot be drained")
                .printed("access entry")
                .printed(way_out);
        }
        scenario.run(&["destroy"]).failed().printed("No node was ended").printed(way_out);
    });

    let mut destroy = scenario.stack.command();
    destroy.env("EKSNODES_DRAIN", "Off").args(["destroy", "--yes", "--skip-preview"]);
    crate::harness::Run::start(&mut destroy).finish().succeeded().printed("EKS ends 2 nodes undrained");
    scenario.assert_nothing_left();
}
