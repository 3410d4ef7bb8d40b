//! The diff and the plans, called directly. Each snapshot reads as a list of what will happen.

mod missing;
mod world;

use eksnodes_model::adoption::{ImportFacts, ImportReader};
use eksnodes_model::change::{Changes, preview};
use eksnodes_model::cloud::{Observed, Status};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::eks::ownership::{self, Marks};
use eksnodes_model::plan::ending::{self, FailedCreate};
use eksnodes_model::plan::leftovers::{self, Leftovers};
use eksnodes_model::plan::removal::{self, Occasion, TemplateUse};
use eksnodes_model::plan::{self, Desired, Step, predecessor};
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::Sighting;
use insta::assert_snapshot;
use serde_json::{Value as Json, json};

use self::world::{URN, changed, compare, deployed, desired, made, marks, told};
use crate::fixtures::{facts, parse};

/// A group with a template, and then `edit`.
fn program(edit: Json) -> Json {
    let mut inputs = json!({"enableIMDSv2": true, "diskSize": 50, "labels": {"team": "web"}});
    inputs.as_object_mut().unwrap().extend(edit.as_object().unwrap().clone());
    inputs
}

fn diff(changes: &Changes) -> String {
    changes.list.iter().map(|change| format!("diff: {} ({})\n", change.path, change.effect)).collect()
}

fn update(live: &Sighting, old: &Json, new: &Json) -> String {
    let comparison = compare(live, old, new);
    let live = Sighting { state: comparison.state.clone(), ..live.clone() };
    let message = preview::update(&comparison, &live, None).unwrap().unwrap_or("nothing to say".into());
    let desired = Desired::of_update(&comparison, &comparison.resolver(), &live.state, ownership::owner(URN));
    let steps = plan::converge(&desired.unwrap(), &live.observed);
    format!("{}preview: {message}\n{}", diff(&comparison.changes), told(&steps))
}

/// Both halves of a removal, where nobody else has a use for the template unless `found` says so.
fn removal_of(mut old: Sighting, found: TemplateUse) -> String {
    let mut steps = removal::group(&old);
    old.observed.group.take_if(|_| steps.contains(&Step::DeleteGroup));
    if removal::template_left_by(&old).is_some() {
        let found = TemplateUse { template: old.observed.template, ..found };
        steps.extend(removal::template(&found, old.state.claim.as_deref()));
    }
    told(&steps)
}

/// A group that another tool made, and the inputs that its import prints.
fn imported() -> (Sighting, Json) {
    let mut observed = deployed(&program(json!({}))).observed;
    let (group, template) = (observed.group.as_mut().unwrap(), observed.template.as_mut().unwrap());
    (group.tags, template.tags) = Default::default();
    template.versions.iter_mut().chain(&mut observed.version_in_use).for_each(|it| it.description.clear());
    let mut live = Sighting { observed, ..Sighting::at(GroupId::new("demo", "workers-1"), true) };
    live.record();
    let (group, in_use) = (live.group().unwrap(), live.observed.version_in_use.as_ref());
    let reader = ImportReader::begin(&live.state.retained, group, in_use, &ImportFacts::default());
    let inputs = reader.finish(&mut live.state.retained, &facts());
    (live, inputs.into())
}

fn pending(name: &str, edit: Json) -> Sighting {
    let mut inputs = program(edit);
    inputs["__generatedName"] = name.into();
    made(&desired(&inputs, Prior::New, marks("interrupted")))
}

#[test]
fn create() {
    let cases = [
        json!({"diskSize": 50}),
        json!({"enableIMDSv2": true}),
        json!({"enableIMDSv2": true, "diskSize": 50, "tags": {"team": "web"}}),
    ];
    assert_snapshot!(String::from_iter(cases.map(|inputs| {
        let desired = desired(&inputs, Prior::New, marks("first"));
        let steps = [plan::converge(&desired, &Observed::default()), ending::hand_over(&made(&desired))];
        format!("{inputs}\n{}", told(&steps.concat()))
    })));
}

#[test]
fn edit_in_place() {
    let old = program(json!({}));
    let live = changed(deployed(&old), |group| drop(group.labels.insert("theirs".into(), "stays".into())));
    let new = program(json!({
        "labels": {"tier": "edge"}, "tags": {"cost": "42"}, "scalingConfig": {"maxSize": 9},
        "taints": [{"key": "edge", "effect": "NoSchedule"}],
    }));
    assert_snapshot!(update(&live, &old, &new));
}

#[test]
fn roll() {
    let old = program(json!({"scalingConfig": {"desiredSize": 12}}));
    let new = program(json!({"scalingConfig": {"desiredSize": 8}, "diskSize": 100}));
    assert_snapshot!(update(&deployed(&old), &old, &new));
}

#[test]
fn replace() {
    let old = program(json!({"scalingConfig": {"desiredSize": 12}}));
    let new = program(json!({"capacityType": "SPOT", "__generatedName": "workers-2"}));
    let live = deployed(&old);
    let (changes, prior) = (compare(&live, &old, &new).changes, Prior::Replacing(&live.state.retained));
    let successor = Resolver { draft: &parse(&new).0, facts: &facts(), prior };
    assert_snapshot!(format!(
        "{}preview: {}\nCreate\n{}Delete\n{}",
        diff(&changes),
        preview::replacement(&changes, &live.state.retained, &successor),
        told(&plan::converge(&desired(&new, prior, marks("second")), &Observed::default())),
        removal_of(live.clone(), TemplateUse::default()),
    ));
}

#[test]
fn adopt() {
    let (live, printed) = imported();
    let (same, larger) = (program(json!({})), program(json!({"diskSize": 100})));
    assert_eq!(diff(&compare(&live, &printed, &same).changes), "");
    assert_snapshot!(format!("imported: {printed}\n{}", update(&live, &same, &larger)));
}

#[test]
fn resume() {
    let unfinished = vec![
        pending("workers-smaller", json!({"diskSize": 30})),
        changed(pending("workers-failed", json!({})), |group| group.status = Status::CreateFailed),
        pending("workers-fitting", json!({"labels": {"team": "old"}})),
    ];
    let inputs = program(json!({}));
    let mut desired = desired(&inputs, Prior::New, marks("second"));
    let Leftovers { resumed, removed_first, removed_last } =
        Leftovers::sort(unfinished, &parse(&inputs).0, &mut desired);
    let removed = |all: Vec<Sighting>| {
        String::from_iter(
            all.into_iter().map(|left| format!("{}\n{}", left.id, removal_of(left.clone(), <_>::default()))),
        )
    };
    let resumed = resumed.unwrap();
    let steps = told(&plan::converge(&desired, &resumed.observed));
    assert_snapshot!(format!("{}{}\n{steps}{}", removed(removed_first), resumed.id, removed(removed_last)));
}

#[test]
fn roll_back() {
    let ours = marks("interrupted");
    let failed = changed(pending("workers-2", json!({})), |group| group.status = Status::CreateFailed);
    let mut never_made = failed.clone();
    never_made.observed.group = None;
    let endings = [
        ("a first group fails", &failed, false, false),
        ("a successor fails", &failed, true, false),
        ("a successor is interrupted", &pending("workers-2", json!({})), true, true),
        ("EKS refuses the group", &never_made, false, false),
    ];
    let endings = endings.map(|(case, new, has_live_predecessor, was_interrupted)| {
        format!("{case}: {:?}\n", FailedCreate { has_live_predecessor, was_interrupted }.ending(new))
    });
    let templates = [failed.clone(), deployed(&program(json!({})))].map(|it| it.observed.template.unwrap());
    assert_snapshot!(format!(
        "{}rolling back a group\n{}rolling back a template alone\n{}",
        endings.concat(),
        removal_of(ending::to_roll_back(failed, &ours), TemplateUse::default()),
        told(&ending::roll_back_templates(&templates, &ours)),
    ));
}

#[test]
fn delete() {
    let ours = deployed(&program(json!({})));
    let mut placed = ours.clone();
    placed.observed.template.as_mut().unwrap().tags.insert(ownership::PLACEMENT_GROUP.into(), "efa".into());
    let taken =
        changed(ours.clone(), |group| drop(group.tags.insert(ownership::CLAIM.into(), "later".into())));
    let shared = TemplateUse { other_user: Some(GroupId::new("demo", "batch")), ..TemplateUse::default() };
    let (mut unprogrammed, _) = imported();
    let spared =
        removal::spare_imported_template(&mut unprogrammed.state, Occasion::Removal { has_program: false });
    let cases = [
        ("without a template", removal_of(deployed(&json!({})), <_>::default())),
        ("with a placement group", removal_of(placed, <_>::default())),
        ("taken over", removal_of(taken, <_>::default())),
        ("a shared template", removal_of(imported().0, shared)),
        ("a named template", removal_of(imported().0, TemplateUse { is_named: true, ..<_>::default() })),
        ("just imported", told(spared.as_slice()) + &removal_of(unprogrammed, <_>::default())),
    ];
    assert_snapshot!(String::from_iter(cases.map(|(case, steps)| format!("{case}\n{steps}"))));
}

#[test]
fn only_our_templates_that_have_lost_their_group_are_swept() {
    let left = pending("workers-2", json!({}));
    let template = left.observed.template.as_ref().unwrap();
    let twin = Marks::for_create(URN, Some("provider-2"), "twin".into());
    assert_eq!(leftovers::group_of(template, &marks("second"), &<_>::default()), Some(left.id.clone()));
    assert_eq!(leftovers::group_of(template, &marks("second"), &left.state), None);
    assert_eq!(leftovers::group_of(template, &twin, &<_>::default()), None);
    assert_eq!(leftovers::sweep(template, left.group()), []);
    assert_eq!(leftovers::sweep(template, None), [Step::DeleteTemplate(template.id.clone())]);
}

#[test]
fn the_predecessor_is_a_finished_group_and_by_preference_a_healthy_one() {
    let healthy = deployed(&json!({}));
    let failed = changed(healthy.clone(), |group| (group.status, group.created) = (Status::CreateFailed, 1));
    let unfinished = changed(pending("workers-2", json!({})), |group| group.created = 2);
    let groups = [&failed, &healthy, &unfinished].map(|sighting| sighting.group().unwrap());
    let found = predecessor::among(groups, &marks("second")).unwrap();
    assert_eq!((&*found.name, found.status), ("workers-1", Status::Active));
}
