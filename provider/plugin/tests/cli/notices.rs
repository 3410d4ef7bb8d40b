//! What the CLI shows of a deployment, and of live values that move.

use serde_json::json;

use crate::harness::{Scenario, templated};

#[test]
fn a_log_says_what_was_disturbed_and_ends_each_step_without_a_stale_status() {
    let scenario = Scenario::new();
    let created = scenario.declare(&templated(50)).up().succeeded().printed("waiting for the nodes to join");
    let updated = scenario
        .declare(&templated(60))
        .up()
        .succeeded()
        .printed("rolls 2 nodes, 1 at a time, because diskSize");
    let deleted = scenario.run(&["destroy"]).succeeded();
    for (outcome, verb) in
        [(created, "workers created"), (updated, "workers updated"), (deleted, "workers deleted")]
    {
        let last = outcome.stdout.lines().rfind(|line| line.contains(verb)).unwrap();
        assert!(!["waiting", "rolling", "deleting"].iter().any(|status| last.contains(status)), "{outcome}");
    }
}

#[test]
fn a_refresh_expects_no_changes_when_only_live_values_have_moved() {
    for scenario in [Scenario::new(), Scenario::on_oldest_cli()] {
        scenario.declare(&json!({"scalingConfig": {"maxSize": 9}})).up().succeeded();
        let group = scenario.group();
        scenario.aws.autoscale(&group.cluster, &group.name, 5).unwrap();
        scenario.aws.publish_release(&group.ami_type, &group.version, "1.33.11-20261201").unwrap();

        scenario.run(&["refresh", "--expect-no-changes"]).succeeded();
        let outputs = &scenario.stored()["outputs"];
        assert_eq!(outputs["latestReleaseVersion"], "1.33.11-20261201");
        assert_eq!(outputs["scalingConfig"]["desiredSize"], 5);
        scenario.aws.clear_journal();
        scenario.stack.assert_empty_preview();
        assert_eq!(scenario.aws.journal(), []);
    }
}
