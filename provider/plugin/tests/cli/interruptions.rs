//! A run that fails or is cut short, and the next one, which finishes the job.

use eksnodes_sim::{Effect, Fault, Operation, Status, seed};
use serde_json::json;

use crate::harness::{Descendant, Run, Scenario, disk_sizes, templated, with};

const JOINING: &str = "waiting for the nodes to join";
const ROLLING: &str = "rolling the nodes";

fn without_retries() -> Scenario {
    let scenario = Scenario::new();
    scenario.stack.set_config("eksnodes:maxRetries", "0");
    scenario
}

#[track_caller]
pub fn assert_rolled_once_to(scenario: &Scenario, disk_size: u32) {
    let group = scenario.converged();
    assert_eq!((group.rolls, disk_sizes(&group)), (1, vec![disk_size; 2]));
    assert_eq!(scenario.template_of(&group).versions_created, 2);
}

pub fn kill_the_plugin(mut run: Run) {
    run.descendants().iter().filter(|process| process.is_the_plugin()).for_each(Descendant::kill);
    run.finish().failed();
}

/// Leaves the roll held.
pub fn time_out_rolling_to(scenario: &Scenario, disk_size: u32) {
    scenario.aws.hold(Operation::VersionUpdate);
    // On a slow machine, the time can be up before the roll has begun.
    let timed_out_rolling = [1, 4, 16, 64].into_iter().any(|seconds| {
        let options = json!({"options": {"customTimeouts": {"update": format!("{seconds}s")}}});
        let outcome = scenario.declare(&with(&templated(disk_size), options)).up().failed();
        outcome.printed("set customTimeouts").stdout.contains(&format!("s while {ROLLING}"))
    });
    assert!(timed_out_rolling);
}

#[test]
fn a_refused_call_or_a_lost_reply_is_made_good_by_the_next_run() {
    let scenario = without_retries();
    let aws = &scenario.aws;

    aws.inject(Fault::on("CreateNodegroup", Effect::error("ServerException")));
    let refused = scenario.declare(&templated(50)).up().failed();
    refused
        .printed("node group demo:workers-")
        .printed("could not create the group: eks:CreateNodegroup failed with ServerException")
        .printed("Repeat the command");
    scenario.assert_nothing_left();
    scenario.up().succeeded();

    aws.inject(Fault::on("UpdateNodegroupVersion", Effect::LoseReply));
    scenario.declare(&templated(80)).up().failed().printed("eks:UpdateNodegroupVersion got no answer");
    scenario.up().succeeded();
    assert_rolled_once_to(&scenario, 80);

    aws.inject(Fault::on("DeleteLaunchTemplate", Effect::LoseReply));
    scenario.run(&["destroy"]).failed();
    scenario.run(&["destroy"]).succeeded();
    scenario.assert_nothing_left();
}

#[test]
fn throttling_of_either_kind_is_retried_and_else_left_to_the_next_run() {
    let scenario = without_retries();
    let aws = &scenario.aws;
    scenario.declare(&templated(50)).up().succeeded();

    scenario.declare(&templated(80));
    aws.inject(Fault::on("CreateLaunchTemplateVersion", Effect::Throttle));
    scenario.up().failed().printed("RequestLimitExceeded").printed("raise maxRetries");
    aws.inject(Fault::on("UpdateNodegroupVersion", Effect::ThrottleAsBadRequest));
    scenario.up().failed().printed("InvalidRequestException").printed("raise maxRetries");
    assert_eq!(scenario.stored()["inputs"]["diskSize"], 50);

    scenario.stack.set_config("eksnodes:maxRetries", "1");
    aws.inject(Fault::on("UpdateNodegroupVersion", Effect::ThrottleAsBadRequest));
    aws.inject(Fault::on("ModifyLaunchTemplate", Effect::Throttle));
    scenario.up().succeeded();
    assert_eq!(aws.calls("UpdateNodegroupVersion").len(), 3);
    assert_rolled_once_to(&scenario, 80);
}

#[test]
fn ctrl_c_leaves_a_new_group_or_a_replacement_for_the_next_run_to_finish() {
    let scenario = Scenario::new();
    let interrupt_creation = || {
        scenario.aws.hold(Operation::Create);
        let mut run = scenario.up_until(JOINING);
        run.signal("INT");
        let outcome = run.finish().failed().printed(&format!("cancelled while {JOINING}"));
        scenario.aws.release();
        outcome
    };

    scenario.declare(&templated(50));
    interrupt_creation();
    let (first, stored) = (scenario.group(), scenario.stored());
    assert_eq!(stored["outputs"]["arn"], first.arn);
    assert!(stored["initErrors"].is_array(), "{stored:#}");
    scenario.up().succeeded();
    assert_eq!(scenario.converged().arn, first.arn);

    scenario.declare(&with(&templated(50), json!({"subnetIds": [seed::SUBNETS[0]]})));
    interrupt_creation().printed("The old group is untouched");
    assert_eq!(scenario.stored()["outputs"]["arn"], first.arn);
    assert_eq!(scenario.group_named(&first.name).status, Status::Active);
    scenario.up().succeeded();
    assert_eq!(scenario.converged().subnets, [seed::SUBNETS[0]]);
    assert_eq!(scenario.aws.calls("CreateNodegroup").len(), 2);
}

#[test]
fn what_a_killed_plugin_began_is_resumed_and_not_repeated() {
    let scenario = Scenario::new();
    let aws = &scenario.aws;

    aws.inject(Fault::on("CreateNodegroup", Effect::StallReply));
    kill_the_plugin(scenario.declare(&templated(50)).up_until_stalled());
    aws.clear_faults();
    let begun = scenario.group();
    assert!(scenario.stack.node_groups().is_empty());
    scenario.up().succeeded();
    assert_eq!(scenario.converged().arn, begun.arn);

    aws.hold(Operation::VersionUpdate);
    kill_the_plugin(scenario.declare(&templated(80)).up_until(ROLLING));
    let run = scenario.up_until(ROLLING);
    aws.release();
    run.finish().succeeded();
    assert_rolled_once_to(&scenario, 80);
}

#[test]
fn the_plugin_exits_when_the_engine_is_killed_and_the_next_run_resumes() {
    let scenario = Scenario::new();
    scenario.aws.hold(Operation::Create);
    let mut run = scenario.declare(&templated(50)).up_until(JOINING);
    let (plugins, others): (Vec<_>, Vec<_>) =
        run.descendants().into_iter().partition(Descendant::is_the_plugin);
    run.signal("KILL");
    run.finish().failed();
    others.iter().for_each(Descendant::kill);

    let have_exited = plugins.iter().all(Descendant::ends);
    plugins.iter().for_each(Descendant::kill);
    assert!(have_exited && !plugins.is_empty(), "{plugins:?}");

    let begun = scenario.group();
    scenario.aws.release();
    // The killed engine still holds the stack's lock.
    scenario.stack.run(&["cancel", "--yes"]);
    scenario.up().succeeded();
    assert_eq!(scenario.converged().arn, begun.arn);
}

#[test]
fn after_a_timeout_the_next_run_waits_for_the_same_roll() {
    let scenario = Scenario::deployed(&templated(50));
    let aws = &scenario.aws;
    time_out_rolling_to(&scenario, 80);
    assert_eq!(scenario.group().status, Status::Updating);

    let run = scenario.declare(&templated(80)).up_until(ROLLING);
    aws.release();
    run.finish().succeeded();
    assert_eq!(aws.calls("UpdateNodegroupVersion").len(), 1);
    assert_rolled_once_to(&scenario, 80);
}
