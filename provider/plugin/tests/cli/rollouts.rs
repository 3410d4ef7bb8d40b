//! A set's `rollout`. The engine's order of calls and its parallelism are half of it.

use std::thread;
use std::time::Duration;

use eksnodes_sim::{Operation, Options, seed};
use serde_json::{Value, json};

use crate::harness::{Scenario, with};

const ROLL: &str = "UpdateNodegroupVersion";
const WAITING: &str = "waiting for its turn in the rollout";

/// Four members: `canary`, `web`, and `data` in two zones.
fn fleet(defaults: Value, rollout: Value) -> Value {
    json!({
        "defaults": with(&json!({"enableIMDSv2": true, "diskSize": 50}), defaults),
        "groups": {"canary": {}, "data": {"zones": seed::ZONES[..2]}, "web": {}},
        "rollout": rollout,
    })
}

fn staged() -> Value {
    json!({"first": ["canary"], "maxConcurrent": 1})
}

fn deployed(scenario: Scenario, rollout: Value) -> Scenario {
    scenario.declare_set(&fleet(json!({}), rollout)).up().succeeded();
    scenario.aws.clear_journal();
    scenario
}

/// Asserts that each group's last `poll` came before the next group's `write`.
#[track_caller]
fn assert_one_at_a_time(scenario: &Scenario, write: &str, poll: &str) {
    for pair in scenario.aws.calls(write).windows(2) {
        let is_of_the_earlier =
            |it: &&eksnodes_sim::Call| it.params["nodegroupName"] == pair[0].params["nodegroupName"];
        let last_poll = scenario.aws.calls(poll).iter().rfind(is_of_the_earlier).unwrap().number;
        assert!(last_poll < pair[1].number, "{pair:#?} overlap");
    }
}

#[test]
fn a_failed_canary_stops_the_rest_and_the_next_up_rolls_them_one_at_a_time() {
    for scenario in [Scenario::new(), Scenario::on_oldest_cli()] {
        let scenario = deployed(scenario, json!({}));
        scenario.declare_set(&fleet(json!({}), staged())).stack.assert_empty_preview();

        scenario.declare_set(&fleet(json!({"diskSize": 100}), staged()));
        (scenario.preview().succeeded())
            .printed("diskSize changes from 50 to 100; goes first in the rollout")
            .printed("goes after canary in the rollout, one group at a time");
        scenario.aws.fail_next(Operation::VersionUpdate, "NodeCreationFailure");
        scenario.run(&["up", "--continue-on-error"]).failed().printed("NodeCreationFailure");
        assert_eq!(scenario.members_in(ROLL), ["canary"]);
        assert_eq!(scenario.aws.node_groups().len(), 4);

        scenario.aws.clear_journal();
        scenario.up().succeeded();
        let rolled = scenario.members_in(ROLL);
        assert_eq!((&*rolled[0], rolled.len()), ("canary", 4));
        assert_one_at_a_time(&scenario, ROLL, "DescribeUpdate");
        scenario.assert_converged();
    }
}

#[test]
fn the_limit_delays_no_creation_and_no_edit_in_place_and_a_failure_stops_those_who_wait() {
    let scenario = deployed(Scenario::new(), json!({"maxConcurrent": 2}));
    let mut edited = fleet(json!({"diskSize": 100}), json!({"maxConcurrent": 2}));
    edited["groups"]["web"] = json!({"diskSize": 50, "labels": {"tier": "web"}});
    edited["groups"]["zebra"] = json!({});
    scenario.aws.hold(Operation::VersionUpdate);
    (0..2).for_each(|_| scenario.aws.fail_next(Operation::VersionUpdate, "PodEvictionFailure"));

    let mut run = scenario.declare_set(&edited).start(&["up", "--parallel", "8"]);
    run.wait_for_output(WAITING);
    let started = |action| scenario.members_in(action).len();
    while [started(ROLL), started("UpdateNodegroupConfig"), started("CreateNodegroup")] != [2, 1, 1] {
        assert!(started(ROLL) <= 2 && !run.has_ended());
        thread::sleep(Duration::from_millis(50));
    }
    scenario.aws.release();
    run.finish().failed().printed("this group was not changed, since the rollout stopped when nodes-");
    assert_eq!(started(ROLL), 2);
}

#[test]
fn a_roll_that_an_interrupted_run_left_going_counts() {
    let scenario = deployed(Scenario::new(), staged());
    let mut edited = fleet(json!({}), staged());
    edited["groups"]["web"] = json!({"diskSize": 100});
    scenario.aws.hold(Operation::VersionUpdate);
    let mut run = scenario.declare_set(&edited).up_until("rolling the nodes");
    run.signal("INT");
    run.finish().failed();

    edited["groups"]["canary"] = json!({"diskSize": 100});
    let mut run = scenario.declare_set(&edited).up_until(WAITING);
    run.wait_for_output("an earlier run has left EKS at work on nodes-web");
    assert_eq!(scenario.members_in(ROLL), ["web"]);
    scenario.aws.release();
    run.finish().succeeded();
    assert_eq!(scenario.members_in(ROLL), ["web", "canary"]);
}

#[test]
fn replaced_and_removed_groups_are_deleted_one_at_a_time_and_a_destroy_takes_all_at_once() {
    let rollout = json!({"first": ["data-us-west-2b", "data"], "maxConcurrent": 1});
    let scenario = deployed(Scenario::new(), rollout.clone());
    let mut edited = fleet(json!({"capacityType": "SPOT"}), rollout);
    edited["groups"].as_object_mut().unwrap().remove("web");

    scenario.declare_set(&edited).run(&["up", "--parallel", "8"]).succeeded();
    let canaries = ["data-us-west-2b", "data-us-west-2a"];
    assert_eq!(scenario.members_in("CreateNodegroup"), [canaries[0], canaries[1], "canary"]);
    assert_eq!(scenario.members_in("DeleteNodegroup").len(), 4);
    assert_one_at_a_time(&scenario, "DeleteNodegroup", "DescribeNodegroup");
    scenario.assert_converged();

    scenario.run(&["destroy"]).succeeded().never_printed(WAITING);
    scenario.assert_nothing_left();
}

#[test]
fn a_group_that_is_deleted_first_is_back_before_the_next_one_goes() {
    let named = |capacity: &str| {
        json!({
            "defaults": {"maxDisruption": "Outage", "capacityType": capacity},
            "groups": {"a": {"nodeGroupName": "nodes-a-0"}, "b": {"nodeGroupName": "nodes-b-0"}},
            "rollout": {"maxConcurrent": 1},
        })
    };
    let scenario = Scenario::new();
    scenario.declare_set(&named("ON_DEMAND")).up().succeeded();
    scenario.aws.clear_journal();

    scenario.declare_set(&named("SPOT")).up().succeeded();
    let writes = Vec::from_iter(scenario.aws.writes().into_iter().map(|call| call.action));
    assert_eq!(writes, [["DeleteNodegroup", "CreateNodegroup", "UntagResource"]; 2].concat());
}

#[test]
fn the_limit_holds_in_the_run_that_moves_the_set_to_another_provider() {
    let scenario = deployed(Scenario::new(), staged());
    let mut edited = fleet(json!({"capacityType": "SPOT"}), staged());
    edited["provider"] = "second".into();
    edited["groups"].as_object_mut().unwrap().remove("web");
    scenario.declare_set(&edited).run(&["up", "--parallel", "8"]).succeeded();
    let deletions = scenario.aws.calls("DeleteNodegroup");
    assert_eq!(Vec::from_iter(deletions.iter().map(|call| call.under_way.len())), [0; 4]);
    scenario.assert_converged();
}

#[test]
fn at_the_quota_the_command_in_the_error_makes_room() {
    let scenario = Scenario::with_options(Options { group_quota: 6, ..Options::default() });
    let scenario = deployed(scenario, json!({}));
    let refused = scenario.declare_set(&fleet(json!({"capacityType": "SPOT"}), json!({}))).up().failed();
    let command =
        refused.stdout.lines().find_map(|line| line.trim().strip_prefix("pulumi up --target")).unwrap();
    let command = format!("up --target{}", command.replace('\'', ""));
    scenario.run(&Vec::from_iter(command.split(' '))).succeeded();
    scenario.up().succeeded();
    assert!(scenario.aws.node_groups().iter().all(|group| group.capacity_type == "SPOT"));
    scenario.assert_converged();
}

#[test]
fn at_the_quota_under_a_new_provider_a_few_groups_at_a_time_get_through() {
    let scenario = Scenario::with_options(Options { group_quota: 3, ..Options::default() });
    scenario.declare_set(&json!({"groups": {"a": {}, "b": {}}})).up().succeeded();
    let edited = |[a, b]: [&str; 2]| json!({"provider": "second", "groups": {"a": {"capacityType": a}, "b": {"capacityType": b}}});
    scenario.declare_set(&edited(["SPOT"; 2])).up().failed().printed("edit a few at a time");

    let begun = scenario.aws.node_groups().into_iter().find(|it| it.capacity_type == "SPOT").unwrap().name;
    let half = ["nodes-a", "nodes-b"].map(|name| if begun.starts_with(name) { "SPOT" } else { "ON_DEMAND" });
    scenario.declare_set(&edited(half)).up().succeeded();
    scenario.declare_set(&edited(["SPOT"; 2])).up().succeeded();
    assert_eq!(
        Vec::from_iter(scenario.aws.node_groups().into_iter().map(|it| it.capacity_type)),
        ["SPOT"; 2]
    );
}
