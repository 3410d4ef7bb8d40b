//! Histories that are too important to leave to chance. Each is held to all the invariants.

use eksnodes_sim::{Effect, Operation, Options, Simulator};
use serde_json::{Value as Json, json};

use super::history::{ALL, Edit, History, Program, REST, Settings, Step, Trouble};
use crate::harness::construct::inputs;
use crate::harness::kubernetes::Kubernetes;
use crate::harness::{SetFlags, SetStack, assert_mentions};
use crate::search::mishap::{Mishap, Place};
use crate::search::refusals;

fn staged() -> Program {
    let settings = Settings { disk_size: 30, is_spot: false, nodes: 1, zones: 0 };
    let groups = vec![("canary", settings), ("web", settings), ("data", Settings { zones: 2, ..settings })];
    Program {
        first: &["canary"],
        max_concurrent: Some(1),
        has_fixed_names: false,
        is_blue_green: false,
        groups,
    }
}

/// Gives the transcript.
#[track_caller]
fn holds(program: Program, steps: impl Into<Vec<Step>>) -> String {
    let (verdict, transcript) =
        super::follow(History { drains: true, quota: 30, program, steps: steps.into() });
    assert_eq!(verdict, Ok(()), "{transcript}");
    transcript
}

fn up(trouble: impl Into<Option<Trouble>>) -> Step {
    Step::Up(SetFlags::default(), trouble.into())
}

fn ctrl_c_in(action: &'static str) -> Step {
    up(Trouble::Mishap(Mishap::Cancel(Place::First(action), Effect::StallReply)))
}

#[test]
fn the_limit_holds_when_the_old_provider_deletes_replaced_and_removed_groups() {
    let edits = [Step::NewProvider, Step::Edit(Edit::Replace, ALL), Step::Edit(Edit::Remove, &["data"])];
    holds(Program { first: &[], ..staged() }, Vec::from_iter(edits.into_iter().chain([up(None)])));
}

#[test]
fn the_limit_holds_when_two_providers_delete_at_once() {
    let fails = Trouble::Mishap(Mishap::Fails(Operation::VersionUpdate));
    let half_upgraded = [Step::NewProvider, Step::Edit(Edit::Roll, &["web"]), up(fails)];
    let program = Program { first: &["canary", "web"], ..staged() };
    holds(
        program,
        Vec::from_iter(half_upgraded.into_iter().chain([Step::Edit(Edit::Replace, ALL), up(None)])),
    );
}

#[test]
fn a_canary_whose_drain_has_stalled_is_first_on_the_next_run_too() {
    let edits = [Step::Edit(Edit::Replace, &["canary"]), Step::Edit(Edit::Roll, REST)];
    let runs = [up(Trouble::Blocked("canary")), up(Trouble::Blocked("canary")), up(None)];
    let transcript = holds(staged(), Vec::from_iter(edits.into_iter().chain(runs)));
    assert_eq!(transcript.matches("budget shop/set-canary- allows no eviction").count(), 2, "{transcript}");
}

#[test]
fn a_roll_that_ctrl_c_has_left_going_holds_back_the_next_edits_canary() {
    let steps = [
        Step::Edit(Edit::Roll, &["web"]),
        ctrl_c_in("UpdateNodegroupVersion"),
        Step::Edit(Edit::Roll, ALL),
        up(None),
    ];
    holds(staged(), steps);
}

#[test]
fn under_replace_with_one_worker_the_canarys_pods_move_first() {
    for seed in 0..2 {
        holds(
            staged(),
            [Step::Up(SetFlags { replace: true, parallel: 1, seed, ..SetFlags::default() }, None)],
        );
    }
}

/// Pulumi may keep the old group, by an option that it has stored or that a transform has set.
#[test]
fn a_replaced_canary_is_empty_and_open_until_its_delete() {
    let mut program = staged();
    let mut set = SetStack::on(Simulator::start(Options::default()).unwrap().into(), "");
    let (aws, kubernetes) = (set.engine.aws.clone(), Kubernetes::serve(&set.engine.aws));
    set.up(&program.inputs(), &SetFlags::default()).succeeded();
    kubernetes.cluster().pods.insert("set-canary-".into(), Default::default());
    let old = kubernetes.cluster().pods["set-canary-"].node.clone().unwrap();

    program.apply(Edit::Replace, &["canary"]);
    program.apply(Edit::Roll, REST);
    aws.fail_next(Operation::VersionUpdate, "NodeCreationFailure");
    set.up(&program.inputs(), &SetFlags::default()).failed_with(&["NodeCreationFailure"]);
    let cluster = kubernetes.cluster();
    assert_ne!(cluster.pods["set-canary-"].node.as_ref().unwrap().group, old.group);
    assert!(
        !cluster.is_cordoned(&old)
            && aws.node_group(&old.cluster, &old.group).unwrap().asg.suspended_processes.is_empty()
    );
}

#[test]
fn the_zones_of_a_group_go_one_at_a_time_with_no_rollout() {
    let edits = [Edit::Roll, Edit::Replace, Edit::Remove]
        .into_iter()
        .flat_map(|edit| [Step::Edit(edit, &["data"]), up(None)]);
    holds(Program { first: &[], max_concurrent: None, ..staged() }, Vec::from_iter(edits));
}

fn with_fixed_names() -> Program {
    let mut program = Program { first: &[], has_fixed_names: true, ..staged() };
    program.groups[2].1.zones = 0;
    program
}

#[test]
fn those_who_wait_for_a_create_that_never_comes_are_left_unchanged() {
    let abandoned = up(Trouble::UnrelatedFailure(Place::First("DeleteLaunchTemplate")));
    let transcript = holds(with_fixed_names(), [Step::Edit(Edit::Replace, ALL), abandoned]);
    assert_mentions(&transcript, &["did not go on to create it"]);
    assert_eq!(transcript.matches("this group was not changed").count(), 2, "{transcript}");
}

#[test]
fn deleting_first_waits_for_a_run_after_the_upgrade() {
    let transcript = holds(with_fixed_names(), [Step::NewProvider, Step::Edit(Edit::Replace, ALL), up(None)]);
    assert_mentions(&transcript, &["Deploy the new provider or version first"]);
}

fn on_a_simulator() -> SetStack {
    SetStack::on(Simulator::start(Options::default()).unwrap().into(), "Off")
}

#[test]
fn twenty_groups_are_replaced_under_a_quota_of_thirty() {
    let groups = Json::from_iter((0..20).map(|number| (number.to_string(), json!({}))));
    let mut set = on_a_simulator();
    set.up(&inputs(json!({}), groups.clone()), &SetFlags::default()).succeeded();
    let edited = inputs(json!({"capacityType": "SPOT"}), groups);
    let error = set
        .up(&edited, &SetFlags::default())
        .failed_with(&["first finish the 10 replacements"])
        .error
        .unwrap();
    set.up(&edited, &SetFlags { targets: Some(refusals::targets(&error)), ..SetFlags::default() })
        .succeeded();
    set.up(&edited, &SetFlags::default()).succeeded();
    let capacities =
        Vec::from_iter(set.engine.aws.node_groups().into_iter().map(|group| group.capacity_type));
    assert_eq!(capacities, ["SPOT"; 20]);
}

#[test]
fn a_log_says_who_has_the_turn_and_who_is_waiting() {
    let rolling = |disk_size| {
        let mut set =
            inputs(json!({"enableIMDSv2": true, "diskSize": disk_size}), json!({"a": {}, "b": {}, "c": {}}));
        set["rollout"] = json!({"maxConcurrent": 1});
        set
    };
    let mut set = on_a_simulator();
    set.up(&rolling(30), &SetFlags::default()).succeeded();
    let (aws, plugin) = (set.engine.aws.clone(), set.engine.plugin.clone());
    aws.hold(Operation::VersionUpdate);
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| {
            plugin.await_message("are waiting");
            aws.release();
        });
        set.up(&rolling(40), &SetFlags::default()).succeeded()
    });
    let standing = outcome.statuses.iter().find(|status| status.contains("are waiting")).unwrap();
    assert_mentions(standing, &["has its turn, and", "set-a", "set-b", "set-c"]);
    assert_eq!(outcome.statuses.iter().filter(|status| status.starts_with("in the rollout, ")).count(), 3);
}

#[test]
fn a_canary_on_which_pods_fail_stops_the_rest_under_either_strategy() {
    for (is_blue_green, words) in [(false, "the nodes were rolled"), (true, "were put back")] {
        let bad = up(Trouble::BadNodes { member: "canary", flaps: false });
        let transcript = holds(Program { is_blue_green, ..staged() }, [Step::Edit(Edit::Roll, ALL), bad]);
        assert_mentions(&transcript, &[words]);
    }
}

#[test]
fn a_group_that_leaves_in_the_run_that_changes_the_provider_is_drained_whatever_it_has_stored() {
    let set_with = |mode, groups| inputs(json!({"drain": {"mode": mode, "stallTimeoutSeconds": 1}}), groups);
    let mut set = SetStack::on(Simulator::start(Options::default()).unwrap().into(), "");
    let kubernetes = Kubernetes::serve(&set.engine.aws);
    set.up(&set_with("Off", json!({"a": {}, "b": {}})), &SetFlags::default()).succeeded();
    kubernetes.cluster().pods.insert("set-a-".into(), Default::default());
    kubernetes.cluster().blocked = Some("set-a-".into());

    set.change_provider("second");
    set.up(&set_with("Required", json!({"b": {}})), &SetFlags::default())
        .failed_with(&["allows no eviction"]);
    assert_eq!(kubernetes.cluster().killed, [""; 0]);
}

#[test]
fn a_successor_that_a_kill_has_kept_out_of_the_state_is_named_under_a_third_provider() {
    for is_undone in [true, false] {
        let killed = up(Trouble::Mishap(Mishap::Kill(Place::First("UntagResource"), Effect::StallReply)));
        let steps = [Step::NewProvider, Step::Edit(Edit::Replace, &["web"]), killed, Step::NewProvider];
        let steps =
            Vec::from_iter(steps.into_iter().chain(is_undone.then_some(Step::Undo)).chain([up(None)]));
        assert_mentions(&holds(staged(), steps), &["seems to have left node group demo:set-web-"]);
    }
}

#[test]
fn undoing_a_killed_roll_that_eks_is_still_at_rolls_back() {
    let killed =
        up(Trouble::Mishap(Mishap::Kill(Place::First("UpdateNodegroupVersion"), Effect::StallReply)));
    holds(staged(), [Step::Edit(Edit::Roll, &["canary"]), killed, Step::Undo]);
}

#[test]
fn a_group_that_waits_for_its_delete_hears_of_a_second_replacement_under_replace() {
    let dropped = up(Trouble::UnrelatedFailure(Place::First("CreateNodegroup")));
    let forced = Step::Up(SetFlags { replace: true, ..SetFlags::default() }, None);
    let program = Program { first: &[], ..staged() };
    holds(program, [Step::NewProvider, Step::Edit(Edit::Replace, ALL), dropped, forced]);
}
