//! Today's build takes over the groups that releases left.

use eksnodes_model::state::State;
use eksnodes_sim::Status;
use serde_json::{Value as Json, json};

use super::fixture::{self, Ending, Fixture};
use super::{is_within, left_by};
use crate::harness::{Op, Stack, assert_mentions, required, with};
use crate::sets;

fn finished() -> impl Iterator<Item = Fixture> {
    Fixture::all().filter(|fixture| fixture.ending == Ending::Finished)
}

#[track_caller]
fn assert_never_wrote(stack: &Stack, actions: &[&str]) {
    let written = stack.written();
    assert!(!written.iter().any(|action| actions.contains(&action.as_str())), "{written:?}");
}

/// A label and a tag, which take the update through every plan.
fn assert_edits_in_place(stack: &mut Stack, program: &Json) {
    let identity = |stack: &Stack| {
        let group = stack.group();
        let nodes = Vec::from_iter(group.nodes.into_iter().map(|node| node.name));
        (group.arn, group.launch_template, group.rolls, nodes)
    };
    let before = identity(stack);
    let mut edited = program.clone();
    edited["labels"]["edited"] = "yes".into();
    edited["tags"]["edited"] = "yes".into();

    stack.aws.clear_journal();
    let preview = stack.deploy(&edited);
    assert_eq!(preview.op, Op::Update);
    assert!(!preview.warnings.contains("roll"), "{}", preview.warnings);
    assert_never_wrote(stack, &["CreateLaunchTemplateVersion", "UpdateNodegroupVersion"]);
    assert_eq!(identity(stack), before);
    assert_eq!([&stack.node().labels["edited"], &stack.group().tags["edited"]], ["yes", "yes"]);
    stack.assert_settled(&edited);
}

#[test]
fn every_state_opens_whole() {
    for fixture in Fixture::all() {
        let Some(mut stored) = fixture.state() else { continue };
        // The list of secrets is read apart from the rest, and `canDrain` told of the plugin, not the group.
        // `startedAfresh` said the same as the absence of `replaces`.
        assert!(stored["startedAfresh"].is_null() || stored["replaces"].is_null(), "{}", fixture.name);
        let is_read = |key: &str| !["secrets", "canDrain", "startedAfresh"].contains(&key);
        stored.as_object_mut().unwrap().retain(|key, _| is_read(key));
        assert!(
            is_within(&stored, &State::decode(&stored.to_string()).unwrap().encode()),
            "{}: {stored}",
            fixture.name
        );
    }
}

#[test]
fn a_group_has_no_diff_and_is_edited_in_place_without_a_refresh() {
    for fixture in finished() {
        let mut stack = fixture.restore();
        let outcome = stack.deploy(&fixture.program);
        assert_eq!((outcome.op, stack.written()), (Op::Same, vec![]), "{:?}", outcome.diff);
        assert_edits_in_place(&mut stack, &fixture.program);
    }
}

#[test]
fn a_group_has_no_drift_and_is_edited_in_place_after_a_refresh() {
    for fixture in finished() {
        let mut stack = fixture.restore();
        stack.assert_settled(&fixture.program);
        assert_edits_in_place(&mut stack, &fixture.program);
    }
}

/// Otherwise the tests above would say nothing of digests.
#[test]
fn a_digest_that_the_inputs_no_longer_give_shows_as_a_roll() {
    let (mut stack, program) = left_by("0.1.0", "machine");
    let stored = stack.resource.as_mut().unwrap();
    let mut state = stored.state();
    state["shape"]["template"]["digest"] = "another".into();
    stored.outputs["__state"] = state.to_string().into();
    assert_mentions(&stack.preview(&program).succeeded().warnings, &["rolls 2 nodes"]);
}

/// Each must be set on a group that has a digest, but for the input that rules one out.
pub fn assert_every_input_is_set(fixtures: &[Fixture], schema: &str) {
    let has_digest =
        |it: &Fixture| it.state().is_some_and(|state| state["shape"]["template"]["digest"].is_string());
    let digested = fixtures.iter().filter(|it| has_digest(it));
    let set = digested.fold(required(), |set, it| with(&set, it.resource.clone().unwrap().inputs));
    let schema: Json = schema.parse().unwrap();
    let inputs =
        schema["resources"]["eksnodes:index:ManagedNodeGroup"]["inputProperties"].as_object().unwrap();
    let unset = Vec::from_iter(inputs.keys().filter(|input| set.get(input).is_none()));
    assert_eq!(unset, ["launchTemplate"], "set the others in cases.rs");
}

#[test]
fn every_input_of_a_release_is_behind_a_digest() {
    for version in fixture::versions() {
        assert_every_input_is_set(&Fixture::of(&version), &fixture::read(&version, fixture::SCHEMA));
    }
}

#[test]
fn a_set_gives_the_same_members_and_no_diff() {
    for version in fixture::versions() {
        let recorded = Vec::from_iter(Fixture::of(&version).into_iter().filter(|it| it.set.is_some()));
        let (defaults, groups) = recorded[0].set.as_ref().unwrap();
        let members = sets::members(defaults, groups);
        assert_eq!(Vec::from_iter(members.keys()), Vec::from_iter(recorded.iter().map(|it| &it.name)));
        for fixture in &recorded {
            let (mut stack, program) = (fixture.restore(), &members[&fixture.name]);
            assert_eq!(stack.deploy(program).op, Op::Same);
            assert_edits_in_place(&mut stack, program);
        }
    }
}

#[test]
fn an_unfinished_update_ends_with_one_roll_to_the_version_that_it_made() {
    for version in fixture::versions() {
        for (name, new_rolls) in [("update-failed", 1), ("update-cancelled", 0)] {
            for refreshes in [false, true] {
                let (mut stack, program) = left_by(&version, name);
                assert_eq!(stack.resource.as_ref().unwrap().state()["unfinished"], true);
                if refreshes {
                    stack.refresh().succeeded();
                }
                assert_eq!(stack.deploy(&program).op, Op::Update);
                assert_never_wrote(&stack, &["CreateLaunchTemplateVersion"]);
                assert_eq!(stack.aws.calls("UpdateNodegroupVersion").len(), new_rolls);
                let (group, node) = (stack.group(), stack.node());
                assert_eq!((group.rolls, group.nodes.len(), node.disks[0].size), (1, 3, 30));
                assert_eq!(json!(group.labels), program["labels"]);
                stack.assert_settled(&program);
                assert_edits_in_place(&mut stack, &program);
            }
        }
    }
}

#[test]
fn a_pending_group_is_resumed_and_not_made_again() {
    const PENDING: &str = "eksnodes:pending";
    for version in fixture::versions() {
        for (name, status, op) in [
            ("pending-creating", Status::Creating, Op::Create),
            ("pending-active", Status::Active, Op::Create),
            ("pending-replacement", Status::Creating, Op::Replace),
        ] {
            let (mut stack, program) = left_by(&version, name);
            let pending =
                stack.aws.node_groups().into_iter().find(|it| it.tags.contains_key(PENDING)).unwrap();
            assert_eq!(pending.status, status);

            assert_eq!(stack.deploy(&program).op, op);
            assert_never_wrote(
                &stack,
                &["CreateNodegroup", "CreateLaunchTemplate", "UpdateNodegroupVersion"],
            );
            assert_eq!(fixture::arns(&stack.aws), [pending.arn]);
            let (group, templates) = (stack.group(), stack.aws.launch_templates());
            assert_eq!(
                (templates.len(), group.tags.get(PENDING), templates[0].tags.get(PENDING)),
                (1, None, None)
            );
            assert_eq!(json!(group.asg.suspended_processes), program["suspendedProcesses"]);
            stack.assert_settled(&program);
            assert_edits_in_place(&mut stack, &program);
        }
    }
}
