//! Which group a replacement takes over from is never guessed.

use eksnodes_sim::{Effect, Fault, NodeGroup, Operation, Status, seed};
use serde_json::{Value as Json, json};

use crate::harness::mishaps::{PENDING, elastic, grow, grown, now, replace_despite_errors, spot};
use crate::harness::{Flags, Op, Outcome, Stack, assert_mentions, by_hand, with};
use crate::released::left_by;

type Move = (&'static str, fn(&mut Stack));
type Way = (&'static str, fn(&mut Stack, &Json) -> Outcome);

const STAYING: Move = ("no move", |_| {});
const STACK_RENAME: Move = ("stack rename", |stack| stack.rename_stack("renamed"));
const ALIAS: Move = ("alias", |stack| stack.alias("others"));
const NEW_PROVIDER: Move =
    ("new provider", |stack| stack.change_provider("provider-2", stack.config.clone()));
const MOVES: [Move; 3] = [STAYING, STACK_RENAME, ALIAS];

/// Only here is the provider shown no state before Create.
const FORCED: Way = ("--replace", Stack::replace);
const WITH_STATE: [Way; 3] = [
    ("an edit", |stack, program| stack.up(&with(program, json!({"capacityType": "SPOT"})))),
    ("replaceOnChanges", |stack, program| {
        stack.replace_on_changes = vec!["labels".into()];
        stack.up(&with(program, json!({"labels": {"a": "b"}})))
    }),
    ("--refresh --replace", |stack, program| {
        stack.up_with(program, Flags { refresh: true, replace: true, preview: false })
    }),
];

fn twin_of(ours: &Stack) -> Stack {
    let mut twin = Stack::on(ours.aws.clone());
    (twin.urn, twin.provider_id) = (ours.urn.clone(), "twin".into());
    twin.sends_provider_id = ours.sends_provider_id;
    twin
}

/// A one-node Bottlerocket group under the same URN, which is newer than ours.
fn deploy_twin(ours: &Stack) -> NodeGroup {
    let mut twin = twin_of(ours);
    twin.deploy(&json!({
        "operatingSystem": "Bottlerocket", "scalingConfig": {"minSize": 1, "maxSize": 1, "desiredSize": 1},
    }));
    twin.group()
}

#[track_caller]
fn assert_untouched(stack: &Stack, before: &NodeGroup) {
    let after = now(stack, before).expect("it is gone");
    assert_eq!((after.status, &after.tags, &after.nodes), (Status::Active, &before.tags, &before.nodes));
}

#[track_caller]
fn assert_succeeds(stack: &Stack, old: &NodeGroup) {
    let new = stack.group();
    assert!(now(stack, old).is_none(), "the old group is still there");
    assert_eq!((new.status, new.nodes.len(), &new.ami_type), (Status::Active, 15, &old.ami_type));
}

fn replaces_beside_a_twin((moved, go): Move, (way, replace): Way) {
    println!("{moved}, then {way}");
    let mut stack = grown(&elastic(json!({})));
    let (old, twin) = (stack.group(), deploy_twin(&stack));
    go(&mut stack);
    replace(&mut stack, &elastic(json!({}))).succeeded();
    assert_succeeds(&stack, &old);
    assert_untouched(&stack, &twin);
}

#[track_caller]
fn assert_kept_until_its_size_is_stated(stack: &mut Stack, old: &NodeGroup) {
    assert_untouched(stack, old);
    stack
        .up(&elastic(json!({"scalingConfig": {"minSize": 1, "maxSize": 20, "desiredSize": 15}})))
        .succeeded();
    assert_succeeds(stack, old);
}

#[test]
fn a_replacement_whose_state_was_shown_keeps_our_size_and_system_after_any_move() {
    for moved in [STAYING, STACK_RENAME] {
        WITH_STATE.into_iter().for_each(|way| replaces_beside_a_twin(moved, way));
    }
    for moved in [ALIAS, NEW_PROVIDER] {
        WITH_STATE[..2].iter().for_each(|way| replaces_beside_a_twin(moved, *way));
    }
}

#[test]
fn replace_keeps_our_size_and_system_after_a_stack_rename() {
    [STAYING, STACK_RENAME].into_iter().for_each(|moved| replaces_beside_a_twin(moved, FORCED));
}

/// The new provider's calls are exactly those of a twin stack's first deployment.
#[test]
fn replace_in_the_run_that_changes_the_provider_warns_that_it_keeps_nothing() {
    let program = elastic(json!({}));
    let mut stack = grown(&program);
    let old = stack.group();
    NEW_PROVIDER.1(&mut stack);
    let preview = stack.up_with(&program, Flags { preview: true, replace: true, refresh: false });
    assert_mentions(&preview.succeeded().warnings, &[&old.name, "change of provider first"]);

    stack.deploy(&program);
    stack.replace(&program).succeeded();
    assert_succeeds(&stack, &old);
}

#[test]
fn values_that_only_the_old_group_holds_are_kept_too() {
    let first = elastic(json!({
        "operatingSystem": "Bottlerocket", "subnetIds": [seed::SUBNETS[1]], "instanceTypes": ["m5.large"],
        "version": "1.32",
    }));
    let [_, on_changes, refreshed] = WITH_STATE;
    for ((moved, go), (way, replace)) in
        [(STACK_RENAME, FORCED), (ALIAS, on_changes), (STACK_RENAME, refreshed)]
    {
        println!("{moved}, then {way}");
        let (mut stack, bare) = (grown(&first), json!({"enableIMDSv2": true}));
        stack.deploy(&bare);
        let old = stack.group();
        go(&mut stack);
        replace(&mut stack, &bare).succeeded();
        assert_succeeds(&stack, &old);
        let new = stack.group();
        assert_eq!((new.subnets, new.version, new.scaling.max_size), (old.subnets, old.version, 20));
        assert_eq!(stack.node().instance_type, "m5.large");
    }
}

#[test]
fn replace_with_an_alias_keeps_the_old_group_if_the_new_one_has_lost_its_system() {
    let (mut stack, bare) = (grown(&elastic(json!({"operatingSystem": "Bottlerocket"}))), elastic(json!({})));
    stack.deploy(&bare);
    let old = stack.group();
    stack.alias("others");
    stack.replace(&bare).failed_with(&[&old.name, "operatingSystem: Bottlerocket"]);
    stack.up(&bare).failed_with(&[&old.name]);
    assert_untouched(&stack, &old);

    let sizes = json!({"minSize": 1, "maxSize": 20, "desiredSize": 15});
    stack.up(&elastic(json!({"operatingSystem": "Bottlerocket", "scalingConfig": sizes}))).succeeded();
    assert_succeeds(&stack, &old);
}

#[test]
fn replace_with_an_alias_keeps_the_old_group_until_the_program_has_said_the_size() {
    let mut stack = grown(&elastic(json!({})));
    let old = stack.group();
    // The engine's calls are those for one resource that comes and another that goes.
    stack.alias("others");
    stack.replace(&elastic(json!({}))).failed_with(&[
        "has fewer nodes",
        "run `pulumi up` again",
        "desiredSize: 15",
    ]);
    stack.up(&elastic(json!({}))).failed_with(&["Set scalingConfig"]);
    assert_kept_until_its_size_is_stated(&mut stack, &old);
}

#[test]
fn replace_with_an_alias_deletes_nothing_first() {
    let mut stack = grown(&elastic(json!({})));
    let old = stack.group();
    stack.alias("others");
    stack.delete_before_replace = Some(true);
    stack.replace(&elastic(json!({}))).failed_with(&["use two runs"]);
    assert_eq!(stack.written(), [""; 0]);

    stack.up(&elastic(json!({}))).succeeded();
    stack.replace(&elastic(json!({}))).succeeded();
    assert_succeeds(&stack, &old);
}

#[test]
fn a_successor_that_fails_never_costs_the_old_group() {
    let despite_errors: Way = ("--replace --continue-on-error", replace_despite_errors);
    for (moved, go) in MOVES {
        for (way, replace) in [despite_errors, WITH_STATE[1]] {
            println!("{moved}, then {way}");
            let program = elastic(json!({"scalingConfig": {"minSize": 1, "maxSize": 20, "desiredSize": 15}}));
            let mut stack = Stack::deployed(&program);
            let old = stack.group();
            go(&mut stack);
            stack.aws.fail_next(Operation::Create, "NodeCreationFailure");
            replace(&mut stack, &program).failed_with(&["CREATE_FAILED"]);
            assert_eq!(now(&stack, &old).map(|it| it.nodes), Some(old.nodes));

            stack.refresh().succeeded();
            stack.up(&program).succeeded();
            let group = stack.group();
            assert_eq!(
                (group.status, group.nodes.len(), stack.aws.node_groups().len()),
                (Status::Active, 15, 1)
            );
        }
    }
}

#[test]
fn a_twins_first_group_copies_nothing_from_ours() {
    let ours = grown(&elastic(json!({"operatingSystem": "Bottlerocket", "subnetIds": [seed::SUBNETS[1]]})));
    let (before, mut twin) = (ours.group(), twin_of(&ours));
    twin.deploy(&elastic(json!({})));
    let group = twin.group();
    assert_eq!((group.nodes.len(), &*group.ami_type, group.subnets.len()), (2, "AL2023_x86_64_STANDARD", 3));
    twin.destroy().succeeded();
    assert_untouched(&ours, &before);
}

#[test]
fn another_resource_of_the_same_stack_is_no_predecessor() {
    let ours = grown(&elastic(json!({})));
    let mut sibling = Stack::on(ours.aws.clone());
    sibling.urn += "-too";
    assert_eq!(sibling.deploy(&elastic(json!({}))).warnings, "");
    assert_eq!(sibling.group().nodes.len(), 2);
}

#[test]
fn where_two_groups_could_be_the_predecessor_create_names_them_and_a_refresh_settles_it() {
    let (mut stack, program) = (Stack::new(), elastic(json!({})));
    stack.sends_provider_id = false;
    stack.deploy(&program);
    grow(&stack, &stack.group());
    let (old, twin) = (stack.group(), deploy_twin(&stack));
    stack.aws.clear_journal();

    stack.replace(&program).failed_with(&[&old.name, &twin.name]);
    assert!(stack.written().is_empty());
    WITH_STATE[2].1(&mut stack, &program).succeeded();
    assert_succeeds(&stack, &old);
    assert_untouched(&stack, &twin);
}

#[test]
fn a_group_that_could_not_be_read_is_not_taken_for_no_predecessor() {
    for action in ["ListNodegroups", "DescribeNodegroup", "DescribeAutoScalingGroups"] {
        // A group that IAM hides from the listing passes for another's, which the next test is about.
        let denied = (action != "DescribeNodegroup").then_some(Effect::AccessDenied);
        for effect in denied.into_iter().chain([Effect::error("ServerException")]) {
            println!("{action}: {effect:?}");
            let mut stack = grown(&elastic(json!({})));
            let old = stack.group();
            stack.aws.inject(Fault::on(action, effect).always());
            stack.replace(&elastic(json!({}))).failed_with(&[action]);
            assert_eq!((stack.written(), stack.group().arn), (vec![], old.arn));
        }
    }
}

#[test]
fn a_group_that_create_could_not_see_is_kept_until_the_program_has_said_its_size() {
    let mut stack = grown(&elastic(json!({})));
    let old = stack.group();
    stack.aws.inject(Fault::on("DescribeNodegroup", Effect::AccessDenied));
    stack.replace(&elastic(json!({}))).failed_with(&[&old.name, "Set scalingConfig", "desiredSize: 15"]);
    assert_kept_until_its_size_is_stated(&mut stack, &old);
}

#[test]
fn a_group_of_the_last_release_is_replaced_at_its_size_and_deleted_whole() {
    let cases =
        [(STAYING, FORCED), (STACK_RENAME, WITH_STATE[2]), (ALIAS, WITH_STATE[1]), (STAYING, WITH_STATE[0])];
    for ((moved, go), (way, replace)) in cases {
        println!("{moved}, then {way}");
        let (mut stack, program) = left_by("0.1.0", "rolled");
        let program = with(&program, json!({"scalingConfig": {"minSize": 1, "maxSize": 20}}));
        // By hand, so that the group has only the marks which that release gave it.
        by_hand(&stack, "UpdateNodegroupConfig", json!({"scalingConfig": {"maxSize": 20}}));
        grow(&stack, &stack.group());
        let (old, twin) = (stack.group(), deploy_twin(&stack));
        go(&mut stack);
        replace(&mut stack, &program).succeeded();
        assert_succeeds(&stack, &old);

        stack.destroy().succeeded();
        assert_untouched(&stack, &twin);
        assert_eq!((stack.aws.node_groups().len(), stack.aws.launch_templates().len()), (1, 0));
    }
}

#[test]
fn a_group_of_the_last_release_is_destroyed_with_its_template_and_placement_group() {
    let (mut stack, _) = left_by("0.1.0", "efa");
    assert_eq!(stack.destroy().succeeded().warnings, "");
    let aws = &stack.aws;
    assert_eq!(
        (aws.node_groups().len(), aws.launch_templates().len(), aws.placement_groups().len()),
        (0, 0, 0)
    );
}

fn is_marked_pending(stack: &Stack) -> [bool; 2] {
    let tags = [stack.group().tags, stack.aws.launch_templates().remove(0).tags];
    tags.map(|tags| tags.contains_key(PENDING))
}

fn untag_failures() -> [Fault; 3] {
    [
        Fault::on("ec2:DeleteTags", Effect::error("InvalidLaunchTemplateId.NotFound")),
        Fault::on("UntagResource", Effect::error("NotFoundException")),
        Fault::on("UntagResource", Effect::error("ServerException")),
    ]
}

/// A stack whose group was handed to the engine with the pending mark still on.
fn still_marked(program: &Json) -> Stack {
    let mut stack = Stack::new();
    for action in ["UntagResource", "TagResource"] {
        stack.aws.inject(Fault::on(action, Effect::AccessDenied).always());
    }
    stack.up(program);
    stack.aws.clear_faults();
    grow(&stack, &stack.group());
    assert!(is_marked_pending(&stack)[0]);
    stack
}

#[test]
fn one_failed_untag_leaves_no_pending_mark() {
    for fault in untag_failures() {
        println!("{fault:?}");
        let mut stack = Stack::new();
        stack.aws.inject(fault);
        stack.up(&elastic(json!({}))).succeeded();
        assert_eq!(is_marked_pending(&stack), [false; 2]);
        let old = stack.group();
        stack.replace(&elastic(json!({}))).succeeded();
        assert!(now(&stack, &old).is_none());
    }
}

#[test]
fn a_mark_that_stays_on_the_template_neither_keeps_the_groups_on_nor_costs_the_template() {
    let mut stack = Stack::new();
    stack.aws.inject(Fault::on("ec2:DeleteTags", Effect::AccessDenied).always());
    stack.up(&elastic(json!({})));
    stack.aws.clear_faults();
    assert_eq!(is_marked_pending(&stack), [false, true]);

    stack.aws.fail_next(Operation::Create, "NodeCreationFailure");
    stack.replace(&elastic(json!({}))).failed_with(&["CREATE_FAILED"]);
    assert_eq!(stack.deploy(&elastic(json!({"diskSize": 60}))).op, Op::Update);
    assert_eq!(stack.node().disks[0].size, 60);
}

#[test]
fn a_group_that_may_never_be_untagged_is_replaced_all_the_same() {
    let mut stack = Stack::new();
    stack.aws.inject(Fault::on("UntagResource", Effect::AccessDenied).always());
    stack.up(&elastic(json!({}))).succeeded();
    let old = stack.group();
    grow(&stack, &old);
    stack.replace(&elastic(json!({}))).succeeded();
    assert_succeeds(&stack, &old);
}

#[test]
fn a_mark_that_stayed_on_comes_off_in_the_next_deployment() {
    for refreshes in [false, true] {
        let mut stack = still_marked(&elastic(json!({})));
        let nodes = stack.group().nodes;
        stack.up_with(&elastic(json!({})), Flags { refresh: refreshes, ..Flags::default() }).succeeded();
        assert_eq!((is_marked_pending(&stack), stack.group().nodes), ([false; 2], nodes));
        stack.assert_settled(&elastic(json!({})));
    }
}

#[test]
fn replace_never_reports_success_for_the_group_that_it_was_to_replace() {
    let program = elastic(json!({}));
    let mut stack = still_marked(&program);
    let old = stack.group();
    stack.replace(&program).failed_with(&["was not replaced", "Run `pulumi up`, and then replace"]);
    assert_eq!(now(&stack, &old).map(|it| it.nodes.len()), Some(15));
    stack.up(&program).succeeded();
    stack.replace(&program).succeeded();
    assert_succeeds(&stack, &old);
    stack.assert_settled(&program);
}

#[test]
fn a_group_that_is_still_marked_outlives_a_successor_that_fails() {
    for replace in [Stack::up, Stack::replace, replace_despite_errors] {
        let mut stack = still_marked(&elastic(json!({})));
        let old = stack.group();
        stack.aws.fail_next(Operation::Create, "NodeCreationFailure");
        replace(&mut stack, &spot(json!({}))).failed_with(&["CREATE_FAILED"]);
        assert_eq!(now(&stack, &old).map(|it| it.nodes), Some(old.nodes.clone()));

        stack.up(&spot(json!({}))).succeeded();
        assert_succeeds(&stack, &old);
    }
}

#[test]
fn a_name_that_a_replaced_group_still_holds_costs_no_group_and_has_a_way_out() {
    let named =
        |name: &str, more| with(&elastic(more), json!({"nodeGroupName": name, "maxDisruption": "Outage"}));
    let (green, blue_again) = (named("green", json!({})), named("blue", json!({"capacityType": "SPOT"})));
    let mut stack = Stack::deployed(&named("blue", json!({})));
    stack.aws.inject(Fault::on("DeleteNodegroup", Effect::AccessDenied));
    stack.up(&green).failed_with(&["DeleteNodegroup"]);

    stack.assert_refused(&blue_again, &["Pulumi has yet to delete it", "with the inputs of green"]);
    stack.aws.clear_journal();
    stack.delete_before_replace = Some(true);
    for command in [Stack::up, Stack::replace] {
        command(&mut stack, &blue_again).failed_with(&["it was kept"]);
        assert_eq!(stack.written(), [""; 0]);
    }
    stack.delete_before_replace = None;
    stack.up(&green).succeeded();
    stack.up(&blue_again).succeeded();
    assert_eq!(Vec::from_iter(stack.aws.node_groups().into_iter().map(|it| it.name)), ["blue"]);
}
