//! What a run that stops during a roll records, and a roll that ends while the next run is looking.

use eksnodes_sim::{Effect, Fault, Operation};

use crate::harness::{Scenario, templated};
use crate::interruptions::{assert_rolled_once_to, kill_the_plugin, time_out_rolling_to};

#[test]
fn a_roll_that_ends_between_two_reads_of_the_next_run_is_not_repeated() {
    let scenario = Scenario::deployed(&templated(50));
    scenario.aws.inject(Fault::on("UpdateNodegroupVersion", Effect::StallReply));
    kill_the_plugin(scenario.declare(&templated(80)).up_until_stalled());
    scenario.aws.clear_faults();

    // Its listing of the cluster's groups must not use up the poll that sees the roll under way.
    scenario.aws.hold(Operation::VersionUpdate);
    // The next run has read the group as UPDATING when it asks for the updates.
    scenario.aws.inject(Fault::on("ListUpdates", Effect::Stall));
    let run = scenario.up_until_stalled();
    scenario.aws.release();
    scenario.aws.settle();
    scenario.aws.clear_faults();
    run.finish().succeeded();
    assert_rolled_once_to(&scenario, 80);
}

#[test]
fn the_state_after_a_timeout_says_that_the_group_is_updating() {
    let scenario = Scenario::deployed(&templated(50));
    time_out_rolling_to(&scenario, 80);
    assert_eq!(scenario.stored()["outputs"]["status"], "UPDATING");
}
