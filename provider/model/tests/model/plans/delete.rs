//! The plans of Delete, in the process that has seen the program and in one that has not.

use eksnodes_model::cloud::{Group, Status};
use eksnodes_model::eks::ownership::{OWNER, PENDING, SUCCESSOR};
use eksnodes_model::inputs::{Drain, DrainMode, Place};
use eksnodes_model::lifecycle::delete::Deletion;
use eksnodes_model::lifecycle::rollout::{self, Rollout};
use eksnodes_model::lifecycle::{Event, Program, Resources, Shown, Succession};
use eksnodes_model::state::LiveGroup;
use insta::assert_snapshot;
use serde_json::{Value as Json, json};

use super::imported;
use super::world::{URN, changed, deployed, owner, told_tasks};
use crate::fixtures::parse;

struct Case {
    resources: Resources,
    stored: Json,
    old: LiveGroup,
    /// The cluster's other groups.
    others: Vec<LiveGroup>,
}

impl Case {
    /// No call has come before.
    fn unseen(stored: Json) -> Self {
        Self { resources: Resources::default(), old: deployed(&stored), stored, others: vec![] }
    }

    fn after(mut self, urn: &str, events: impl IntoIterator<Item = Event>) -> Self {
        events.into_iter().for_each(|event| self.resources.record(urn, event));
        self
    }

    /// This process has made `new` from `inputs`.
    fn created(mut self, inputs: Json, new: LiveGroup) -> Self {
        let events = [Event::CheckForCreation(parse(&inputs).0), Event::Create(new.state.clone())];
        self.others.push(new);
        self.after(URN, events)
    }

    /// A Create under `provider` has made `new`, and has tagged the old group.
    fn tagged(mut self, provider: &str, new: LiveGroup) -> Self {
        let rollout =
            Rollout::of(URN, &Place { set: "nodes".into(), max_concurrent: Some(2), ..Place::default() });
        let drain = Drain { mode: Some(DrainMode::BestEffort), ..Drain::default() };
        let succession = Succession::new(successor(json!({})).id, &owner(provider), rollout, drain);
        self.old =
            changed(self.old, |group| drop(group.tags.insert(SUCCESSOR.into(), succession.to_string())));
        assert_eq!(Succession::of(self.old.group().unwrap()), Some(succession));
        self.others.push(under(provider, new));
        self
    }

    fn told(&self) -> String {
        let mut deletion = Deletion {
            urn: URN.into(),
            owner: owner("provider-1"),
            progress: self.resources.progress(URN),
            stored: parse(&self.stored).0,
            stored_are_a_programs: self.stored.get("__imported").is_none(),
            old: self.old.clone(),
            successor: None,
            is_left_behind: false,
        };
        let observed =
            |wanted: LiveGroup| self.others.iter().find(|it| it.id == wanted.id).cloned().unwrap_or(wanted);
        deletion.successor = deletion.successor_to_observe().map(observed);
        let groups = Vec::from_iter(self.others.iter().filter_map(|other| other.group().cloned()));
        if deletion.may_be_left_behind(&self.resources) {
            deletion.look_for_its_set(&groups);
        }
        let limit = deletion.rollout(&self.resources).and_then(|it| it.lane).map(|lane| lane.limit);
        let mode = deletion.drain(&self.resources, Drain::default()).mode();
        let plan = deletion.plan(&self.resources, mode, &[], &[]);
        format!(
            "{:?}, in the mode {}, with {}\n{}",
            deletion.reason(),
            mode,
            limit.map_or("no limit".into(), |limit| format!("the limit {limit}")),
            plan.map_or_else(|refusal| format!("refused: {refusal}\n"), |tasks| told_tasks(&tasks))
        )
    }
}

fn all<const N: usize>(cases: [(&str, Case); N]) -> String {
    cases.map(|(name, case)| format!("# {name}\n{}", case.told())).join("\n")
}

fn successor(mut inputs: Json) -> LiveGroup {
    inputs["__generatedName"] = "workers-2".into();
    deployed(&inputs)
}

fn failed(new: LiveGroup) -> LiveGroup {
    changed(new, |group| group.status = Status::CreateFailed)
}

fn under(provider: &str, group: LiveGroup) -> LiveGroup {
    let mut owner = owner(provider);
    owner.set = Some(rollout::set_id(URN, &Place { set: "nodes".into(), ..Place::default() }));
    changed(group, |group: &mut Group| drop(group.tags.insert(OWNER.into(), owner.into())))
}

fn check(inputs: &Json) -> Event {
    let draft = parse(inputs).0;
    Event::Check { program: Program::of(&draft, &draft).into(), old_id: None }
}

fn member(set: &str, most: usize, mode: &str) -> Json {
    json!({"__rollout": {"set": set, "maxConcurrent": most}, "drain": {"mode": mode}, "__setDrain": {"mode": mode}})
}

#[test]
fn in_the_programs_process() {
    let grown = || Case::unseen(json!({"scalingConfig": {"desiredSize": 15}, "drain": {"mode": "Off"}}));
    let mut heir = successor(json!({}));
    heir.state.replaces = Some(grown().old.into_state().arn);
    let (import, printed) = imported();
    let probe = Event::Diff {
        current: Shown::of(&grown().old.state),
        refusal: Some("maxDisruption is Replace".into()),
    };
    let newcomer = |status| {
        let group = changed(successor(json!({})), |group| group.status = status);
        [Event::CheckForCreation(parse(&json!({})).0), Event::Create(group.state)]
    };
    let stated = json!({"scalingConfig": {"desiredSize": 2, "maxSize": 2}});
    assert_snapshot!(all([
        ("a healthy successor", grown().created(json!({}), heir.clone())),
        ("a failed one", grown().created(json!({}), failed(heir))),
        ("one that never saw the old group", grown().created(json!({}), successor(json!({})))),
        ("and whose program has said what it wants", grown().created(stated.clone(), successor(stated))),
        (
            "one that never saw an import",
            Case { old: import.clone(), ..grown() }.created(json!({}), successor(json!({})))
        ),
        ("it is deleted first", grown().after(URN, [Event::CheckForCreation(parse(&json!({})).0)])),
        ("for the sake of something that it depends on", grown().after(URN, [probe])),
        (
            "another resource comes as it goes",
            Case { stored: json!({}), ..grown() }.after("urn:other", newcomer(Status::Active))
        ),
        ("and no drain is required", grown().after("urn:other", newcomer(Status::Active))),
        (
            "and has failed",
            Case { stored: json!({}), ..grown() }.after("urn:other", newcomer(Status::CreateFailed))
        ),
        ("it has only just been imported", Case { old: import, stored: printed, ..grown() }),
    ]));
}

#[test]
fn in_a_process_that_has_seen_no_check() {
    let (old, new) = (|| Case::unseen(member("nodes", 1, "Off")), || successor(json!({})));
    let pending = changed(new(), |group| drop(group.tags.insert(PENDING.into(), "true".into())));
    let gone = Case { others: vec![], ..old().tagged("provider-2", new()) };
    assert_snapshot!(all([
        ("a destroy", old()),
        ("another provider has replaced it", old().tagged("provider-2", new())),
        ("and that group has failed since", old().tagged("provider-2", failed(new()))),
        ("or is gone", gone),
        ("or never reached the state", old().tagged("provider-2", pending)),
        ("a destroy after a stalled replacement", old().tagged("provider-1", new())),
        (
            "it leaves a set that goes on under another provider",
            Case { others: vec![under("provider-2", new())], ..old() }
        ),
    ]));
}

#[test]
fn a_group_that_leaves_a_set_goes_by_its_stored_place_and_the_stricter_mode() {
    let leaving = |stored: Json, staying: &[Json]| {
        let mut case = Case::unseen(stored);
        for (number, inputs) in staying.iter().enumerate() {
            case = case.after(&format!("{URN}-{number}"), [check(inputs)]);
        }
        case.told().lines().next().unwrap().to_owned()
    };
    let (own_mode, no_mode) =
        (json!({"drain": {"mode": "Off"}, "__rollout": {"set": "s"}}), json!({"__rollout": {"set": "s"}}));
    let cases = [
        (
            member("s", 1, "Off"),
            vec![member("s-gpu", 9, "Off"), member("s", 2, "BestEffort")],
            "BestEffort, with the limit 2",
        ),
        (member("s", 1, "Required"), vec![member("s", 2, "Off")], "Required, with the limit 2"),
        (member("s", 1, "Off"), vec![member("s-gpu", 9, "Required")], "Off, with the limit 1"),
        (member("s", 1, "Off"), vec![no_mode.clone()], "Required, with no limit"),
        (own_mode, vec![no_mode.clone()], "Off, with no limit"),
        (json!({"__rollout": {"set": "s", "zoneOf": "db"}}), vec![no_mode], "Required, with the limit 1"),
    ];
    for (stored, staying, expected) in cases {
        assert_eq!(leaving(stored, &staying), format!("Removed, in the mode {expected}"));
    }
}

#[test]
fn the_longest_succession_fits_a_tag() {
    let id = eksnodes_model::eks::naming::GroupId::new(&"c".repeat(100), &"g".repeat(63));
    let place = Place { max_concurrent: Some(u32::MAX as usize), ..Place::default() };
    let most = Some(86400);
    let drain = Drain {
        fail_preview_on: None,
        mode: Some(DrainMode::BestEffort),
        stall_timeout_seconds: most,
        soak_seconds: most,
        job_timeout_seconds: most,
    };
    assert!(
        Succession::new(id, &owner("provider-1"), Rollout::of(URN, &place), drain).to_string().len() <= 256
    );
}
