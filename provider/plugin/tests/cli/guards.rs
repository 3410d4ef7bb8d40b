//! One case of each order of the engine's calls that the limit and the search for a predecessor rely on.

use eksnodes_sim::{NodeGroup, seed};
use serde_json::{Value, json};

use crate::harness::{Scenario, templated, with};

fn elastic() -> Value {
    json!({"scalingConfig": {"minSize": 1, "maxSize": 20}})
}

/// Deploys [`elastic`], and lets the autoscaler take it to 15 nodes.
fn grow(scenario: &Scenario) -> NodeGroup {
    scenario.declare(&elastic()).up().succeeded();
    let group = scenario.group();
    scenario.aws.autoscale(&group.cluster, &group.name, 15).unwrap();
    group
}

/// A one-node Bottlerocket group, of a stack with the same name.
fn deploy_twin(ours: &Scenario) -> NodeGroup {
    let inputs = json!({
        "nodeGroupName": "twin", "operatingSystem": "Bottlerocket",
        "scalingConfig": {"minSize": 1, "maxSize": 1, "desiredSize": 1},
    });
    ours.namesake().declare(&inputs).up().succeeded();
    ours.group_named("twin")
}

/// The one group whose name starts with `prefix` is a new one, with the size and the system of `old`.
#[track_caller]
fn assert_replaced(scenario: &Scenario, old: &NodeGroup, prefix: &str) -> NodeGroup {
    let new = scenario.group_named(prefix);
    assert!(scenario.aws.node_group(&old.cluster, &old.name).is_none(), "{} is still there", old.name);
    assert_eq!((new.nodes.len(), &new.ami_type), (15, &old.ami_type));
    new
}

#[test]
fn the_limit_holds_and_a_roll_stays_a_roll_under_a_policy_packs_remediation() {
    let scenario = Scenario::on_oldest_cli();
    let up = |inputs: &Value| {
        scenario.declare(inputs).stack.up_under_policy(include_str!("programs/tagging_policy.py"))
    };
    let inputs = with(&templated(50), json!({"instanceTypes": ["m5.large"], "maxDisruption": "InPlace"}));
    up(&inputs).succeeded();
    let old = scenario.group();
    assert_eq!(old.tags["cost-centre"], "42");

    scenario.without_writes(|| {
        up(&with(&inputs, json!({"capacityType": "SPOT"}))).failed().printed("maxDisruption is InPlace")
    });

    up(&with(&inputs, json!({"instanceTypes": ["m6i.large"], "maxDisruption": "Replace"}))).succeeded();
    let rolled = scenario.converged();
    assert_eq!((rolled.arn, rolled.rolls), (old.arn, 1));
}

#[test]
fn a_typo_in_the_region_deletes_nothing_and_nor_does_putting_it_right() {
    for (scenario, knows_a_preview) in [(Scenario::new(), true), (Scenario::on_oldest_cli(), false)] {
        let inputs = json!({"options": {"deleteBeforeReplace": true}});
        let set_region = |region| scenario.stack.set_config("eksnodes:region", region);
        set_region(seed::REGION);
        scenario.declare(&inputs).up().succeeded();
        let old = scenario.group();

        for (limit, refusal) in [("Outage", "no cluster named demo"), ("InPlace", "maxDisruption is InPlace")]
        {
            scenario.declare(&with(&inputs, json!({"maxDisruption": limit})));
            set_region("us-wset-2");
            scenario.without_writes(|| {
                // Only in a preview is a new provider's id unknown, and there the cluster may be yet to come.
                if knows_a_preview && limit == "Outage" {
                    scenario.preview().succeeded().printed(refusal);
                }
                scenario.up().failed().printed(refusal);
            });
            // That run has stored the provider with the typo, so to the engine this is another move.
            set_region(seed::REGION);
            scenario.up().succeeded();
            assert_eq!(scenario.converged().nodes, old.nodes);
        }
    }
}

#[test]
fn replace_after_a_stack_rename_finds_our_group_and_not_a_twins() {
    let scenario = Scenario::new();
    let (old, twin) = (grow(&scenario), deploy_twin(&scenario));

    scenario.stack.run(&["stack", "rename", "renamed"]);
    scenario.run(&["up", "--replace", "**::workers"]).succeeded();
    assert_replaced(&scenario, &old, "workers");
    let after = scenario.group_named("twin");
    assert_eq!((after.tags, after.nodes), (twin.tags, twin.nodes));
}

#[test]
fn a_group_that_is_renamed_and_replaced_in_one_run_keeps_its_size_or_stays() {
    let scenario = Scenario::new();
    let first = grow(&scenario);

    let options = json!({"aliases": ["workers"], "replaceOnChanges": ["labels"]});
    let labelled = with(&elastic(), json!({"labels": {"team": "red"}, "options": options}));
    scenario.declare_all(&json!({"second": labelled})).up().succeeded();
    let second = assert_replaced(&scenario, &first, "second");

    // It takes a pattern: the engine refuses the new URN, and for the old one replaces nothing.
    scenario.declare_all(&json!({"third": with(&labelled, json!({"options": {"aliases": ["second"]}}))}));
    scenario
        .run(&["up", "--replace", "**::third"])
        .failed()
        .printed("To rename and replace a resource, use two runs");
    scenario.up().failed().printed("was made without the old group's settings").printed("desiredSize: 15");
    assert_eq!(scenario.group_named("second").nodes, second.nodes);

    let size = json!({"scalingConfig": {"minSize": 1, "maxSize": 20, "desiredSize": 15}, "options": {}});
    scenario.declare_all(&json!({"third": with(&labelled, size)})).up().succeeded();
    assert_replaced(&scenario, &second, "third");
    scenario.assert_converged();
}

/// That CLI tells a provider no id, so the groups of two stacks of one name have the same marks.
#[test]
fn on_the_oldest_cli_replace_beside_a_twin_takes_a_refresh() {
    let scenario = Scenario::on_oldest_cli();
    let (old, twin) = (grow(&scenario), deploy_twin(&scenario));

    scenario.without_writes(|| {
        scenario.run(&["up", "--replace", "**::workers"]).failed().printed(&old.name).printed(&twin.name)
    });
    scenario.run(&["up", "--refresh", "--replace", "**::workers"]).succeeded();
    assert_replaced(&scenario, &old, "workers");
    assert_eq!(scenario.group_named("twin").nodes, twin.nodes);
}
