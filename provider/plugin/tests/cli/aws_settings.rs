//! The stack's `aws:` settings, under the real engine, which does not pass them on.

use eksnodes_sim::{Options, Simulator, seed};
use serde_json::json;

use crate::harness::{Outcome, Run, Scenario, Stack};

fn without_a_region(stack: &Stack, command: &str) -> Outcome {
    Run::start(stack.command().env_remove("AWS_REGION").args([command, "--yes", "--skip-preview"])).finish()
}

#[test]
fn a_default_provider_takes_the_region_and_makes_no_group_until_the_rest_is_decided() {
    for scenario in [Scenario::new(), Scenario::on_oldest_cli()] {
        scenario.declare_all(&json!({"one": {}, "two": {}}));
        scenario.stack.set_config("aws:region", seed::REGION);
        scenario.stack.run(&["config", "set", "--secret", "aws:profile", "hush-prod"]);
        scenario.without_writes(|| {
            without_a_region(&scenario.stack, "up").failed().printed("No group was created")
        });

        scenario.stack.set_config("eksnodes:accessKey", seed::ACCESS_KEY);
        scenario.stack.set_config("eksnodes:secretKey", "dummy");
        let outcome = without_a_region(&scenario.stack, "up").succeeded().never_printed("hush-prod");
        let diagnostics = outcome.stdout.split("Diagnostics:").last().unwrap();
        assert_eq!(diagnostics.matches("The stack sets aws:profile, which").count(), 1, "{outcome}");
        without_a_region(&scenario.stack, "destroy").succeeded();
        scenario.assert_nothing_left();
    }
}

#[test]
fn a_region_that_the_shell_contradicts_takes_no_new_group_and_stops_no_other() {
    let scenario = Scenario::deployed(&json!({}));
    scenario.stack.set_config("aws:region", "eu-west-1");
    scenario.declare(&json!({"capacityType": "SPOT"})).up().succeeded().printed("The stack sets aws:region");

    scenario.declare_all(&json!({"workers": {"capacityType": "SPOT"}, "more": {}}));
    scenario.preview().failed().printed("No group was created").printed("Set eksnodes:region");
    scenario.stack.set_config("eksnodes:region", seed::REGION);
    scenario.up().succeeded();
}

#[test]
fn an_explicit_provider_takes_nothing_from_them() {
    let aws = Simulator::start(Options::default()).unwrap();
    let resources = json!({
        "own": {"type": "pulumi:providers:eksnodes"},
        "workers": {
            "type": "eksnodes:ManagedNodeGroup",
            "properties": {"clusterName": seed::CLUSTER, "nodeRoleArn": seed::NODE_ROLE},
            "options": {"provider": "${own}"},
        },
    });
    let stack = Stack::of_yaml(&format!("resources: {resources}\n"), aws.endpoint());
    stack.set_config("aws:region", "eu-west-1");
    without_a_region(&stack, "up").failed().printed("no AWS region is set");
    stack.up_without_preview().never_printed("The stack sets");
}
