//! What later runs make of the marks that a run could not take off.

use eksnodes_sim::KubeFault;
use serde_json::json;

use crate::bed::{Bed, impatient, ledger, sized, stack_on, wait_until, web, while_running};
use crate::grpc::{assert_mentions, with};

#[test]
fn the_cordons_of_a_killed_removal_do_not_make_another_groups_nodes_the_last() {
    let (bed, mut first) = Bed::running(&impatient(&sized(1)), &[web()]);
    let (mut second, labels) = (stack_on(&first.aws, "others"), json!({"pool": "others"}));
    second.up(&with(&sized(1), json!({"labels": labels}))).succeeded();
    bed.fill(&[ledger().with("nodeSelector", &labels)]);
    // So that the ledger is blocked, and not stranded.
    first.up(&with(&impatient(&sized(1)), json!({"labels": labels}))).succeeded();
    while_running(
        &mut second,
        |stack| stack.remove(),
        |plugin| {
            bed.wait_for_refusal();
            plugin.kill();
        },
    );

    first.remove().failed_with(&["the drain stalled", "No node was ended"]);
    bed.assert_unharmed(&[("shop/web", 2), ("shop/ledger", 1)]);
}

#[test]
fn a_refresh_leads_back_to_cordons_that_ctrl_c_could_not_lift_in_an_outage() {
    let (bed, mut stack) = Bed::running(&sized(2), &[web()]);
    let cordons = || bed.nodes().unwrap().iter().filter(|it| it["spec"]["unschedulable"] == true).count();
    // Past the cordon.
    bed.inject(KubeFault::outage_from_write(2));
    let outcome = while_running(
        &mut stack,
        |stack| stack.up(&sized(1)),
        |plugin| {
            wait_until("a node is cordoned", || cordons() == 1);
            plugin.cancel();
        },
    );
    assert_mentions(&outcome.failed_with(&["cancelled"]).warnings, &["nodes may still be cordoned"]);
    assert!(cordons() == 1 && stack.group().asg.suspended_processes.is_empty());

    bed.clear_faults();
    stack.restart_plugin();
    stack.refresh();
    stack.up(&sized(2)).succeeded();
    assert_eq!(stack.group().nodes.len(), 2);
    bed.assert_unmarked(&stack.aws);
}
