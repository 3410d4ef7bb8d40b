//! Whatever an interrupted run leaves is finished, removed or named by the next, whichever program that has.

use eksnodes_sim::{Effect, Fault, Operation};
use serde_json::{Value as Json, json};

use crate::harness::mishaps::{assert_accounted_for, cancel_creation, elastic, kill_after, now, spot, stray};
use crate::harness::{Flags, Outcome, Stack, assert_mentions, with};
use crate::released::left_by;

/// What follows a run that was cut short on its way from the first program to the second. Gives the warnings.
type Sequel = (&'static str, fn(&mut Stack, &Json, &Json) -> String);

fn told(outcome: Outcome) -> String {
    outcome.succeeded().warnings
}

const OF_ANY_CREATION: [Sequel; 7] = [
    ("the same", |stack, _, next| told(stack.up(next))),
    ("an edit in place", |stack, _, next| told(stack.up(&with(next, json!({"labels": {"a": "b"}}))))),
    ("another replacement", |stack, _, next| {
        told(stack.up(&with(next, json!({"instanceTypes": ["m5.large", "m6i.large"]}))))
    }),
    ("a stack rename", |stack, _, next| {
        stack.rename_stack("renamed");
        told(stack.up(next))
    }),
    ("another name", |stack, _, next| {
        stack.alias("others");
        told(stack.up(next))
    }),
    ("another provider", |stack, _, next| {
        stack.change_provider("provider-2", stack.config.clone());
        told(stack.up(next))
    }),
    ("destroy and up", |stack, _, next| told(stack.destroy()) + &told(stack.up(next))),
];

const OF_A_REPLACEMENT: [Sequel; 6] = [
    ("the edit undone", |stack, first, _| {
        told(stack.up_with(first, Flags { refresh: true, ..Flags::default() }))
    }),
    ("undone, with a label", |stack, first, _| told(stack.up(&with(first, json!({"labels": {"a": "b"}}))))),
    ("removal", |stack, _, _| told(stack.remove())),
    ("a stack rename and destroy", |stack, _, _| {
        stack.rename_stack("renamed");
        told(stack.destroy())
    }),
    // The state has moved on by then, so Delete must still know what its predecessors left.
    ("undone, another name and destroy", |stack, first, _| {
        stack.alias("others");
        told(stack.up(first)) + &told(stack.destroy())
    }),
    ("undone, another provider and destroy", |stack, first, _| {
        stack.change_provider("provider-2", stack.config.clone());
        told(stack.up(first)) + &told(stack.destroy())
    }),
];

fn follow(sequels: &[Sequel], interrupted: impl Fn(&Json, &Json) -> Stack) {
    let (first, next) = (elastic(json!({})), spot(json!({})));
    for (name, sequel) in sequels {
        println!("then {name}");
        let mut stack = interrupted(&first, &next);
        let said = sequel(&mut stack, &first, &next);
        assert_accounted_for(&stack, &said);
    }
}

fn killed_first_creation(action: &str, next: &Json) -> Stack {
    let mut stack = Stack::new();
    kill_after(&mut stack, action, next);
    stack
}

#[test]
fn after_a_first_creation_was_killed_with_a_group_made() {
    follow(&OF_ANY_CREATION, |_, next| killed_first_creation("CreateNodegroup", next));
}

#[test]
fn after_a_first_creation_was_killed_with_only_a_template_made() {
    follow(&OF_ANY_CREATION, |_, next| killed_first_creation("CreateLaunchTemplate", next));
}

#[test]
fn after_a_replacement_was_cancelled() {
    follow(&[&OF_ANY_CREATION[..], &OF_A_REPLACEMENT].concat(), |first, next| {
        let mut stack = Stack::deployed(first);
        cancel_creation(&mut stack, next);
        stack
    });
}

#[test]
fn after_a_replacement_was_killed_with_only_a_template_made() {
    follow(&[&OF_ANY_CREATION[..], &OF_A_REPLACEMENT].concat(), |first, next| {
        let mut stack = Stack::deployed(first);
        kill_after(&mut stack, "CreateLaunchTemplate", next);
        stack
    });
}

#[test]
fn after_a_rollback_failed() {
    follow(&OF_A_REPLACEMENT, |first, next| {
        let mut stack = Stack::deployed(first);
        stack.aws.fail_next(Operation::Create, "NodeCreationFailure");
        stack.aws.inject(Fault::on("DeleteNodegroup", Effect::AccessDenied));
        stack.up(next).failed_with(&["CREATE_FAILED", &stray(&stack).name]);
        stack
    });
}

#[test]
fn after_the_last_release_was_killed() {
    let of_a_replacement = [&OF_ANY_CREATION[..], &OF_A_REPLACEMENT].concat();
    for (fixture, sequels) in
        [("pending-active", &OF_ANY_CREATION[..]), ("pending-replacement", &of_a_replacement)]
    {
        for (name, sequel) in sequels {
            println!("then {name}");
            let (mut stack, next) = left_by("0.1.0", fixture);
            stack.aws.settle();
            let first = with(&next, json!({"diskSize": 20, "capacityType": null}));
            let said = sequel(&mut stack, &first, &next);
            assert_accounted_for(&stack, &said);
        }
    }
}

/// The mark is off, and the engine never heard of the group.
fn killed_after_the_last_untag(stack: &mut Stack, inputs: &Json) {
    kill_after(stack, "UntagResource", inputs);
}

#[test]
fn a_finished_group_that_never_reached_the_state_is_named_with_or_without_a_preview() {
    let next = spot(json!({}));
    for is_replacement in [false, true] {
        for previews in [false, true] {
            let mut stack = if is_replacement { Stack::deployed(&elastic(json!({}))) } else { Stack::new() };
            killed_after_the_last_untag(&mut stack, &next);
            let lost = stray(&stack);
            if previews {
                assert_mentions(&told(stack.preview(&next)), &[&lost.name]);
            }
            assert_mentions(&told(stack.up(&next)), &[&lost.name]);
            assert_eq!(now(&stack, &lost).map(|it| it.nodes), Some(lost.nodes));
        }
    }
}

#[test]
fn such_a_group_is_named_under_any_other_program_too() {
    follow(&[&OF_ANY_CREATION[..], &OF_A_REPLACEMENT].concat(), |first, next| {
        let mut stack = Stack::deployed(first);
        killed_after_the_last_untag(&mut stack, next);
        stack
    });
}

#[test]
fn such_a_group_with_a_fixed_name_stops_the_next_run_and_is_not_deleted() {
    let (mut stack, fixed) = (Stack::new(), json!({"nodeGroupName": "fixed", "maxDisruption": "Outage"}));
    killed_after_the_last_untag(&mut stack, &fixed);
    let lost = stray(&stack);
    stack.up(&fixed).failed_with(&["fixed", "import"]);
    assert_eq!(now(&stack, &lost).map(|it| it.nodes), Some(lost.nodes));
}

#[test]
fn runs_that_leave_nothing_warn_of_nothing() {
    let mut stack = Stack::new();
    let said = [
        stack.up(&elastic(json!({}))),
        stack.up(&spot(json!({}))),
        stack.up_with(&spot(json!({})), Flags { refresh: true, replace: true, preview: false }),
        stack.up(&spot(json!({"labels": {"a": "b"}}))),
        stack.refresh(),
        stack.destroy(),
    ];
    assert_eq!(said.map(told), [""; 6]);
}
