//! What the user is told before nodes are disturbed, and what keeps them from being disturbed.

use eksnodes_sim::{Failure, Operation, seed};
use serde_json::json;

use crate::harness::{Scenario, disk_sizes, templated, with};

#[test]
fn the_preview_has_one_message_for_each_group_that_it_disturbs() {
    let inputs = with(
        &templated(50),
        json!({"scalingConfig": {"minSize": 1, "maxSize": 20}, "updateConfig": {"maxUnavailable": 2}}),
    );
    // No control plane is attached, which would earn a warning of its own.
    let inputs = with(&inputs, json!({"drain": {"mode": "Off"}}));
    let scenario = Scenario::new();
    scenario.declare_all(&json!({"rolled": inputs, "moved": inputs, "labelled": inputs})).up().succeeded();
    for group in scenario.aws.node_groups() {
        scenario.aws.autoscale(&group.cluster, &group.name, 12).unwrap();
    }
    let old = scenario.group_named("moved");

    scenario.declare_all(&json!({
        "rolled": with(&inputs, json!({"diskSize": 100})),
        "moved": with(&inputs, json!({"subnetIds": seed::SUBNETS[..2]})),
        "labelled": with(&inputs, json!({"labels": {"team": "red"}})),
    }));
    scenario.without_writes(|| {
        let preview = scenario.preview().succeeded();
        let diagnostics = preview.stdout.split("Diagnostics:").nth(1).unwrap_or_default();
        let lines: Vec<&str> = diagnostics.lines().map(str::trim).collect();
        let mut warnings: Vec<[&str; 2]> =
            lines.windows(2).filter(|pair| pair[1].starts_with("warning")).map(|it| [it[0], it[1]]).collect();
        warnings.sort_unstable();
        let expected = [
            [
                "eksnodes:index:ManagedNodeGroup (moved):",
                "warning: replaces the group (12 nodes) because subnetIds changed; \
                 EKS ends 12 nodes undrained, without honouring disruption budgets",
            ],
            [
                "eksnodes:index:ManagedNodeGroup (rolled):",
                "warning: rolls 12 nodes, 2 at a time, because diskSize changes from 50 to 100",
            ],
        ];
        assert_eq!(warnings, expected, "{preview}");
    });

    scenario.up().succeeded();
    scenario.assert_converged();
    let [rolled, moved, labelled] = ["rolled", "moved", "labelled"].map(|name| scenario.group_named(name));
    assert_eq!((rolled.rolls, disk_sizes(&rolled)), (1, vec![100; 12]));
    assert_ne!(moved.arn, old.arn);
    assert_eq!((moved.nodes.len(), labelled.nodes.len(), labelled.rolls), (12, 12, 0));
}

#[test]
fn max_disruption_in_stack_config_holds_unless_the_resource_has_its_own() {
    let fixed = with(&templated(50), json!({"nodeGroupName": "fixed"}));
    let scenario = Scenario::deployed(&fixed);
    let old = scenario.group();
    let moved = with(&fixed, json!({"subnetIds": [seed::SUBNETS[0]]}));

    scenario.without_writes(|| {
        let outage = "maxDisruption is Replace, but this would delete the group before its replacement exists";
        scenario.declare(&moved).up().failed().printed(outage);

        scenario.stack.set_config("eksnodes:maxDisruption", "InPlace");
        scenario.declare(&with(&fixed, json!({"diskSize": 80, "labels": {"team": "red"}})));
        let roll = "maxDisruption is InPlace, but this would roll the nodes, because diskSize changes from 50 \
                    to 80. Undo the edit, or set maxDisruption to Roll.";
        scenario.preview().failed().printed(roll);
        scenario.up().failed().printed(roll);
    });
    assert_eq!(scenario.stored()["inputs"]["diskSize"], 50);

    scenario.declare(&with(&moved, json!({"maxDisruption": "Outage"}))).up().succeeded();
    let new = scenario.converged();
    assert_ne!(new.arn, old.arn);
    assert_eq!(new.subnets, [seed::SUBNETS[0]]);
}

#[test]
fn an_ignored_desired_size_stays_where_the_autoscaler_put_it() {
    let inputs = |max: u32, desired: u32| {
        json!({
            "scalingConfig": {"minSize": 1, "maxSize": max, "desiredSize": desired},
            "options": {"ignoreChanges": ["scalingConfig.desiredSize"]},
        })
    };
    let scenario = Scenario::deployed(&inputs(9, 2));
    let old = scenario.group();
    scenario.aws.autoscale(&old.cluster, &old.name, 7).unwrap();

    scenario.declare(&inputs(10, 3)).up().succeeded();
    let group = scenario.converged();
    assert_eq!((group.scaling.max_size, group.nodes.len()), (10, 7));

    scenario.aws.autoscale(&old.cluster, &old.name, 5).unwrap();
    scenario.without_writes(|| scenario.run(&["up", "--refresh"]).succeeded());

    scenario.aws.autoscale(&old.cluster, &old.name, 8).unwrap();
    scenario.declare(&with(&inputs(10, 3), json!({"capacityType": "SPOT"}))).up().succeeded();
    let successor = scenario.converged();
    assert_ne!(successor.arn, old.arn);
    assert_eq!(successor.nodes.len(), 8);
}

#[test]
fn a_nested_secret_is_in_the_clear_neither_in_the_state_nor_in_any_output() {
    const SECRET: &str = "hunter2";
    let inputs = |edition: &str| {
        let secret = json!({"$secret": format!("{SECRET}-{edition}")});
        json!({
            "labels": {"team": "red", "token": secret},
            "taints": [{"key": "token", "value": secret, "effect": "NoSchedule"}],
            "instanceTags": {"token": secret},
        })
    };
    let scenario = Scenario::new();
    let assert_state_is_clean = || scenario.stack.run(&["stack", "export"]).never_printed(SECRET);

    scenario.declare(&inputs("old")).run(&["up", "--diff"]).succeeded().never_printed(SECRET);
    assert_state_is_clean();

    // The preview would quote the value, AWS echoes it, and the failure stores partial state.
    let echo = Failure::new("NodeCreationFailure").message(format!("Bad tag {SECRET}-new"));
    scenario.aws.fail_next(Operation::VersionUpdate, echo);
    let failed = scenario.declare(&inputs("new")).stack.spawn(&["up", "--yes", "--diff"]).finish().failed();
    failed.printed("rolls 2 nodes").printed("Bad tag").never_printed(SECRET);
    assert_state_is_clean();

    scenario.run(&["up", "--refresh", "--diff"]).succeeded().never_printed(SECRET);
    assert_state_is_clean();
    let node = &scenario.converged().nodes[0];
    assert_eq!([&node.labels["token"], &node.instance_tags["token"]], [&format!("{SECRET}-new"); 2]);
}
