//! The stack's `aws:` settings, under the real engine, which does not pass them on.

use eksnodes_sim::{Options, Simulator, seed};
use serde_json::json;

use crate::harness::{Outcome, Run, Scenario, Stack};

fn without_a_region(stack: &Stack, command: &str) -> Outcome {
    Run::start(stack.command().env_remove("AWS_REGION").args([command, "--yes", "--skip-preview"])).finish()
}

#[test]
fn a_default_provider_takes_the_region_and_warns_once_of_the_rest() {
    for scenario in [Scenario::new(), Scenario::on_oldest_cli()] {
        scenario.declare_all(&json!({"one": {}, "two": {}}));
        scenario.stack.set_config("aws:region", seed::REGION);
        scenario.stack.run(&["config", "set", "--secret", "aws:profile", "hush-prod"]);

        let outcome = without_a_region(&scenario.stack, "up").succeeded().never_printed("hush-prod");
        let diagnostics = outcome.stdout.split("Diagnostics:").last().unwrap();
        assert_eq!(diagnostics.matches("The stack sets aws:profile, which").count(), 1, "{outcome}");
        without_a_region(&scenario.stack, "destroy").succeeded();
        scenario.assert_nothing_left();
    }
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
