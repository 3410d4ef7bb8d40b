//! States that released versions stored. Every later version must open them whole, and find
//! nothing to do. Add files here; never edit one.
//!
//! At a release, give each new input a place in `cases.rs`, and run `make pin-release` on the
//! released commit. That writes a folder named after the release, with the schema and, one a line,
//! each group's state and the AWS writes that led to it. The tests find the folder by themselves.

mod cases;
mod fixture;
mod recorder;
mod schema;
mod upgrades;

use eksnodes_model::state::State;
use serde_json::Value as Json;

use self::fixture::Fixture;
use crate::harness::{Op, Stack, Stored, with};

const STATES: [&str; 1] = [include_str!("0.1.0.json")];

/// A stack and its AWS as `version` left them, with the journal cleared, and the program that was
/// last run on it. `cases.rs` has the names.
pub fn left_by(version: &str, name: &str) -> (Stack, Json) {
    let fixture = Fixture::of(version).into_iter().find(|fixture| fixture.name == name);
    let fixture = fixture.unwrap_or_else(|| panic!("{version} left no group named {name}"));
    (fixture.restore_quietly(), fixture.program)
}

fn groups() -> impl Iterator<Item = Json> {
    STATES.into_iter().flat_map(|text| serde_json::from_str::<Vec<Json>>(text).unwrap())
}

fn stack_with(group: &Json) -> Stack {
    let mut stack = Stack::new();
    let (id, inputs, mut outputs) =
        (group["id"].as_str().unwrap().into(), group["inputs"].clone(), group["outputs"].clone());
    // The file has the state spread out for its readers. A stack has it in one string.
    if outputs["__state"].is_object() {
        outputs["__state"] = outputs["__state"].to_string().into();
    }
    stack.resource = Some(Stored { id, inputs, outputs, has_init_errors: false });
    stack
}

/// Whether all that is in `part` is in `whole` too.
fn is_within(part: &Json, whole: &Json) -> bool {
    part.as_object()
        .map_or(part == whole, |entries| entries.iter().all(|(key, value)| is_within(value, &whole[key])))
}

#[test]
fn they_open_whole_and_with_no_diff() {
    assert!(groups().count() >= 5);
    for group in groups() {
        let stored = &group["outputs"]["__state"];
        assert!(is_within(stored, &State::decode(&stored.to_string()).unwrap().encode()), "{stored}");

        let mut stack = stack_with(&group);
        let outcome = stack.deploy(&group["program"]);
        assert_eq!(
            (outcome.op, stack.aws.journal().len()),
            (Op::Same, 0),
            "{}: {:?}",
            group["program"],
            outcome.diff
        );
    }
}

#[test]
fn a_state_whose_text_is_damaged_is_refused() {
    let mut group = groups().next().unwrap();
    let text = group["outputs"]["__state"].to_string();
    group["outputs"]["__state"] = text[1..].into();
    stack_with(&group).preview(&group["program"]).failed_with(&["state is damaged"]);
}

#[test]
fn a_state_from_a_later_format_is_refused_and_not_misread() {
    let mut group = groups().next().unwrap();
    group["outputs"]["__state"] = with(&group["outputs"]["__state"], serde_json::json!({"format": 2}));
    stack_with(&group)
        .preview(&group["program"])
        .failed_with(&["a newer eksnodes wrote this resource's state"]);
}
