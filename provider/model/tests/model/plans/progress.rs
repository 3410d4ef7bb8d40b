//! The engine's sequences of calls, and what a run knows after each call.

use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::inputs::Draft;
use eksnodes_model::lifecycle::{Event, Former, Progress, Shown, advance};
use eksnodes_model::state::{Shared, State};
use insta::assert_snapshot;

fn state(name: &str) -> Shared<State> {
    Shared::from(State {
        arn: name.into(),
        replaces: (name == "new").then(|| "old".into()),
        ..State::default()
    })
}

fn event(call: &str) -> Event {
    match call.split_once(' ').unwrap_or((call, "")) {
        ("import", _) => Event::Import,
        ("refresh", group) => Event::Refresh(state(group)),
        ("check", "anew") => Event::CheckForCreation(Draft::default()),
        ("check", _) => Event::Check { program: Box::default(), old_id: Some(GroupId::new("demo", "old")) },
        ("diff", group) => Event::Diff { current: Shown::of(&state(group)), refusal: None },
        ("create", group) => Event::Create(state(group)),
        (_, group) => Event::Delete(state(group)),
    }
}

fn told(progress: &Progress) -> String {
    let name = String::from_iter(format!("{progress:?}").chars().take_while(char::is_ascii_alphabetic));
    let former = match progress.former() {
        Former::Unknown => "unknown".into(),
        Former::Named(id) => format!("{} by name", id.name),
        Former::Shown(shown) => shown.state.arn.clone(),
        Former::Deleted(shown) => format!("{}, deleted", shown.state.arn),
    };
    format!("{name}; the former group is {former}; a Diff would be for {:?}", progress.caller_of_diff(false))
}

#[test]
fn sequences() {
    let sequences = [
        ("a first deployment", "check anew, create new"),
        ("a replacement", "check, diff old, check anew, create new, delete old"),
        ("one that deletes first", "check, diff old, check anew, delete old, create new"),
        ("--replace, deleting first", "check anew, delete old, create new"),
        ("replacementTrigger", "check, check anew, create new"),
        ("a dependency is deleted first", "diff old, delete old, check anew, create new"),
        ("the run after a stall", "refresh old, refresh new, check, diff new, delete old"),
        ("a Create fails, and the run goes on to an older group", "check, diff new, check anew, delete old"),
        ("an import", "import, check, diff old"),
        ("a destroy", "delete new, delete old"),
    ];
    assert_snapshot!(String::from_iter(sequences.map(|(name, calls)| {
        let lines = calls.split(", ").scan(Progress::default(), |progress, call| {
            *progress = advance(progress.clone(), event(call));
            Some(format!("  {call}: {}\n", told(progress)))
        });
        format!("{name}\n{}", String::from_iter(lines))
    })));
}
