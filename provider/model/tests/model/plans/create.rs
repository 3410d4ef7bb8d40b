//! The plans of Create.

use eksnodes_model::cloud::Status;
use eksnodes_model::inputs::{Disruption, Draft, Drain, DrainMode};
use eksnodes_model::lifecycle::create::{Creation, Neighbours};
use eksnodes_model::lifecycle::predecessor::{Evidence, Predecessor};
use eksnodes_model::lifecycle::rollout::Rollout;
use eksnodes_model::lifecycle::{Former, Program, Shown, leftovers};
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::LiveGroup;
use insta::assert_snapshot;
use serde_json::{Value as Json, json};

use super::world::{URN, changed, compare, converge, deployed, desired, owner_tags, told, told_tasks};
use super::{imported, pending, program};
use crate::fixtures::{facts, parse};

struct Case {
    inputs: Json,
    creation: Creation,
    neighbours: Neighbours,
    limit: Disruption,
}

impl Case {
    fn first(inputs: Json) -> Self {
        let program = Program::of(&parse(&inputs).0, &Draft::default());
        let creation = Creation {
            rollout: program.place.as_ref().and_then(|place| Rollout::of(URN, place)),
            program,
            former: Former::Unknown,
            predecessor: None,
            owner_tags: owner_tags("second"),
            drain: Drain::default(),
            drain_now: Drain::default(),
        };
        Self { inputs, creation, neighbours: Neighbours::default(), limit: Disruption::Replace }
    }

    /// Diff has asked for the `old` group, which has `old_inputs`, to be replaced.
    fn replacing(old: &LiveGroup, old_inputs: &Json, inputs: Json) -> Self {
        let comparison = compare(old, old_inputs, &inputs);
        let old = LiveGroup { state: comparison.state.clone(), ..old.clone() };
        Self::first(inputs).with(|case| {
            case.creation.former = Former::Shown(Shown::compared(&comparison));
            case.creation.predecessor = Some(Predecessor::of(old, Evidence::Shown));
        })
    }

    fn of_spot(more: Json) -> Self {
        let mut inputs = program(more);
        (inputs["capacityType"], inputs["__generatedName"]) = ("SPOT".into(), "workers-2".into());
        Self::replacing(&deployed(&program(json!({}))), &program(json!({})), inputs)
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// With the `original` of an undone edit among the neighbours, if it fits.
    fn finding(mut self, original: &LiveGroup) -> Self {
        let prior = leftovers::prior_of_an_original(original).unwrap_or(self.prior());
        let resolver = Resolver { draft: &parse(&self.inputs).0, facts: &facts(), prior };
        let wanted =
            leftovers::way_back(original, &resolver, owner_tags("second"), original.state.retained.size);
        self.neighbours.original = wanted.map(|desired| (original.clone(), desired));
        self.neighbours.namesake = original.group().cloned();
        self
    }

    fn prior(&self) -> Prior<'_> {
        self.creation.predecessor.as_ref().map_or(Prior::New, Predecessor::prior)
    }

    fn told(mut self) -> String {
        let neighbours = std::mem::take(&mut self.neighbours);
        let resolver = Resolver { draft: &parse(&self.inputs).0, facts: &facts(), prior: self.prior() };
        let wanted = desired(&self.inputs, self.prior(), owner_tags("second"));
        match self.creation.plan(&resolver, wanted, self.limit, neighbours) {
            Ok(plan) => format!(
                "{}{}\n{}{}",
                told_tasks(&plan.preparation),
                plan.group.id,
                told(&converge(plan.desired, plan.group.clone())),
                told_tasks(&[plan.announcements, plan.obsolete, plan.takeovers].concat())
            ),
            Err(refusal) => format!("refused: {refusal}\n"),
        }
    }
}

fn all<const N: usize>(cases: [(&str, Case); N]) -> String {
    cases.map(|(name, case)| format!("# {name}\n{}", case.told())).join("\n")
}

#[test]
fn leftovers() {
    let three = vec![
        pending("workers-smaller", json!({"diskSize": 30})),
        changed(pending("workers-failed", json!({})), |group| group.status = Status::CreateFailed),
        pending("workers-fitting", json!({"labels": {"undone": "x"}, "tags": {"undone": "x"}})),
    ];
    let other = || vec![pending("workers-2", json!({"diskSize": 30, "scalingConfig": {"desiredSize": 15}}))];
    let after =
        |unfinished, edit| Case::first(program(edit)).with(|case| case.neighbours.unfinished = unfinished);
    assert_snapshot!(all([
        ("one of three fits", after(three, json!({}))),
        ("none fits", after(other(), json!({}))),
        ("none fits, and none may go", after(other(), json!({})).with(|case| case.limit = Disruption::Roll)),
        ("one holds the name", after(other(), json!({"nodeGroupName": "workers-2"}))),
    ]));
}

#[test]
fn replacements() {
    let found_by = |evidence| {
        Case::of_spot(json!({})).with(|case| {
            case.creation.former = Former::Unknown;
            case.creation.predecessor.as_mut().unwrap().evidence = evidence;
        })
    };
    assert_snapshot!(all([
        ("an edit", Case::of_spot(json!({}))),
        ("beyond the limit", Case::of_spot(json!({})).with(|case| case.limit = Disruption::Roll)),
        ("--replace", found_by(Evidence::OwnTags).with(|case| case.limit = Disruption::Roll)),
        ("--replace, where the old group may be another stack's", found_by(Evidence::NamesakeTags)),
    ]));
}

#[test]
fn canaries() {
    let canary = |is_retained| {
        Case::of_spot(json!({"__rollout": {"set": "nodes", "isCanary": true, "mayBeRetained": is_retained}}))
    };
    let retained_so_far = canary(true).creation.program.place;
    let after_a_stall = canary(false).with(|case| {
        case.creation.predecessor.as_mut().unwrap().group.state.taking_over = true;
        case.neighbours.replaced = vec![deployed(&json!({"__generatedName": "workers-0"}))];
    });
    assert_snapshot!(all([
        ("its pods move before its Create ends", canary(false)),
        ("so do those that its predecessor could not take", after_a_stall),
        ("in the mode Off", canary(false).with(|case| case.creation.drain_now.mode = Some(DrainMode::Off))),
        ("under retainOnDelete", canary(true)),
        (
            "in the run that drops retainOnDelete",
            canary(false).with(|it| it.creation.program.former_place = retained_so_far)
        ),
    ]));
}

#[test]
fn undoing() {
    let green_inputs = program(json!({"nodeGroupName": "green", "capacityType": "SPOT"}));
    let back_to = |original: &LiveGroup, edit: Json| {
        let mut green = deployed(&green_inputs);
        green.state.replaces = Some(original.state.arn.clone());
        let mut inputs = program(edit);
        inputs["nodeGroupName"] = "workers-1".into();
        Case::replacing(&green, &green_inputs, inputs).finding(original)
    };
    let (ours, (mut import, _)) = (deployed(&program(json!({}))), imported());
    import.state = compare(&import, &program(json!({})), &program(json!({}))).state;
    assert_snapshot!(all([
        (
            "back to the original, whatever the limit",
            back_to(&ours, json!({})).with(|it| it.limit = Disruption::InPlace)
        ),
        ("back to an import", back_to(&import, json!({}))),
        ("back to its name, with an edit that it cannot take", back_to(&ours, json!({"diskSize": 90}))),
    ]));
}
