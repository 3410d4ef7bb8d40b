//! Replacements that fail, and resources that share a name or change it. No healthy group is lost.

use eksnodes_sim::{Failure, Operation, Status, seed};
use serde_json::{Value, json};

use crate::harness::{Scenario, templated, with};

fn urn_of(state: &Value) -> &str {
    state["urn"].as_str().unwrap()
}

#[test]
fn a_replacement_that_ends_create_failed_leaves_the_old_group_as_it_was() {
    let scenario = Scenario::deployed(&templated(50));
    let old = scenario.group();
    let assert_untouched = || {
        let group = scenario.converged();
        assert_eq!((&group.arn, &group.nodes), (&old.arn, &old.nodes));
    };

    scenario.declare(&with(&templated(50), json!({"subnetIds": [seed::SUBNETS[0]]})));
    for command in [&["up"][..], &["up", "--continue-on-error"]] {
        let issue = Failure::new("NodeCreationFailure").message("Did not join").resource("i-0abc");
        scenario.aws.fail_next(Operation::Create, issue);
        scenario
            .run(command)
            .failed()
            .printed("it is CREATE_FAILED")
            .printed("NodeCreationFailure: Did not join (i-0abc)")
            .printed("get-console-output --instance-id i-0abc")
            .printed("The new group has been removed, and the old one is untouched");
        assert_untouched();
    }

    scenario.without_writes(|| {
        scenario.run(&["refresh", "--expect-no-changes"]).succeeded();
        scenario.declare(&templated(50)).run(&["up", "--expect-no-changes"]).succeeded();
    });
    assert_untouched();
}

#[test]
fn a_first_group_that_ends_create_failed_is_replaced_whatever_the_limit() {
    let scenario = Scenario::new();
    scenario.declare(&with(&templated(50), json!({"nodeGroupName": "fixed", "maxDisruption": "InPlace"})));
    scenario.aws.fail_next(Operation::Create, "NodeCreationFailure");
    scenario.up().failed().printed("it is CREATE_FAILED");
    scenario.run(&["refresh"]).succeeded();
    let failed = scenario.stored();
    assert_eq!(failed["outputs"]["status"], "CREATE_FAILED");

    scenario.stack.up().printed("because it is CREATE_FAILED");
    assert_ne!(failed["outputs"]["arn"], scenario.converged().arn);
}

#[test]
fn replace_under_a_fixed_name_takes_delete_before_replace() {
    let fixed = with(&templated(50), json!({"nodeGroupName": "fixed"}));
    let scenario = Scenario::deployed(&fixed);
    let (old, stored) = (scenario.group(), scenario.stored());
    let replace = ["up", "--replace", urn_of(&stored)];

    scenario.without_writes(|| {
        scenario
            .run(&replace)
            .failed()
            .printed("already has a group named fixed")
            .printed("deleteBeforeReplace")
    });
    assert_eq!(scenario.converged().arn, old.arn);

    scenario.declare(&with(&fixed, json!({"options": {"deleteBeforeReplace": true}})));
    scenario.run(&replace).succeeded();
    let new = scenario.converged();
    assert_eq!(new.name, "fixed");
    assert_ne!(new.arn, old.arn);
}

#[test]
fn a_rename_with_an_alias_keeps_the_nodes_and_moves_the_ownership() {
    let inputs = with(&templated(50), json!({"scalingConfig": {"minSize": 1, "maxSize": 9}}));
    let scenario = Scenario::deployed(&inputs);
    let old = scenario.group();

    scenario.declare_all(&json!({"general": with(&inputs, json!({"options": {"aliases": ["workers"]}}))}));
    scenario.up().succeeded();
    let (renamed, stored) = (scenario.converged(), scenario.stored());
    assert_eq!((&renamed.arn, &renamed.nodes), (&old.arn, &old.nodes));
    assert!(urn_of(&stored).ends_with("::general"));
    assert_ne!(renamed.tags["eksnodes:owner"], old.tags["eksnodes:owner"]);
    assert_eq!(scenario.template_of(&renamed).tags["eksnodes:owner"], renamed.tags["eksnodes:owner"]);

    // Only by the new owner tag can this Create find the size to carry over.
    scenario.aws.autoscale(&old.cluster, &old.name, 7).unwrap();
    scenario.declare_all(&json!({"general": inputs})).run(&["up", "--replace", urn_of(&stored)]).succeeded();
    let successor = scenario.converged();
    assert_ne!(successor.arn, old.arn);
    assert_eq!(successor.nodes.len(), 7);
}

#[test]
fn two_stacks_of_one_name_leave_each_others_groups_alone() {
    let ours = Scenario::deployed(&templated(50));
    let (old, theirs) = (ours.group(), ours.namesake());

    // With a replacement cut short, there is a pending group as well as a finished one to mistake.
    ours.aws.hold(Operation::Create);
    ours.declare(&with(&templated(50), json!({"subnetIds": [seed::SUBNETS[0]]})));
    let mut run = ours.up_until("waiting for the nodes to join");
    run.signal("INT");
    run.finish().failed();
    ours.aws.release();
    ours.aws.settle();
    let snapshot = || {
        let groups = ours.aws.node_groups().into_iter().map(|it| (it.arn, it.status, it.tags, it.nodes));
        (groups.collect::<Vec<_>>(), ours.aws.launch_templates())
    };
    let before = snapshot();

    theirs.declare(&with(&templated(50), json!({"subnetIds": [seed::SUBNETS[0]]}))).up().succeeded();
    assert_eq!(theirs.stored()["urn"], ours.stored()["urn"]);
    assert_eq!(ours.aws.node_groups().iter().filter(|it| it.status == Status::Active).count(), 3);
    theirs.run(&["destroy"]).succeeded();
    assert_eq!(snapshot(), before);

    ours.up().succeeded();
    assert_ne!(ours.converged().arn, old.arn);
    assert_eq!(ours.aws.calls("CreateNodegroup").len(), 3);
}
