//! The diff and the plans, called directly. Each snapshot reads as a list of what will happen.

mod cluster;
mod create;
mod delete;
mod drain;
mod forecast;
mod missing;
mod progress;
mod room;
mod rounds;
mod world;

use eksnodes_model::adoption::{ImportFacts, ImportReader};
use eksnodes_model::change::damage::Damage;
use eksnodes_model::change::{Changes, preview};
use eksnodes_model::cloud::{Observed, OtherUsers, Status, Template, TemplateUser};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::eks::ownership::{self, OwnerTags};
use eksnodes_model::lifecycle::ending::{self, FailedCreate};
use eksnodes_model::lifecycle::{leftovers, predecessor};
use eksnodes_model::plan::{self, Desired, Step, removal};
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::{LiveGroup, TemplateOwner};
use insta::assert_snapshot;
use serde_json::{Value as Json, json};

use self::world::{changed, compare, converge, deployed, desired, made, owner, owner_tags, told};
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

fn update(live: &LiveGroup, old: &Json, new: &Json) -> String {
    let comparison = compare(live, old, new);
    let live = LiveGroup { state: comparison.state.clone(), ..live.clone() };
    let damage = Damage::of(&comparison, &live, None).unwrap();
    let message = damage.message(&Default::default()).unwrap_or("nothing to say".into());
    let desired = Desired::of_update(&comparison, &comparison.resolver(), &live.state, owner("provider-1"));
    let disturbance = Some(Box::new(damage.disturbance())).filter(|it| it.concerns_pods());
    let steps = converge(Desired { disturbance, ..desired.unwrap() }, live);
    format!("{}preview: {message}\n{}", diff(&comparison.changes), told(&steps))
}

/// Both halves of a removal.
fn removal_of(old: LiveGroup) -> String {
    let retire = |step| match step {
        Step::RetireTemplate(_) => removal::template(old.observed.template.as_ref().unwrap(), false),
        other => vec![other],
    };
    told(&Vec::from_iter(removal::group(&old, None).steps.into_iter().flat_map(retire)))
}

fn with_template(mut live: LiveGroup, change: impl FnOnce(&mut Template)) -> LiveGroup {
    change(live.observed.template.as_mut().unwrap());
    live
}

/// A group that another tool made, and the inputs that its import prints.
fn imported() -> (LiveGroup, Json) {
    let mut observed = deployed(&program(json!({}))).observed.into_inner();
    let (group, template) = (observed.group.as_mut().unwrap(), observed.template.as_mut().unwrap());
    (group.tags, template.tags) = Default::default();
    template.versions.iter_mut().chain(&mut observed.version_in_use).for_each(|it| it.description.clear());
    let mut live = LiveGroup {
        observed: observed.into(),
        ..LiveGroup::at(GroupId::new("demo", "workers-1"), TemplateOwner::Provider)
    };
    live.record();
    let (group, in_use) = (live.group().unwrap(), live.observed.version_in_use.as_ref());
    let reader = ImportReader::begin(&live.state.retained, group, in_use, &ImportFacts::default());
    let inputs = reader.finish(&mut live.state.retained, &facts());
    (live, inputs.into())
}

fn pending(name: &str, edit: Json) -> LiveGroup {
    let mut inputs = program(edit);
    inputs["__generatedName"] = name.into();
    let observed = made(&desired(&inputs, Prior::New, owner_tags("interrupted"))).observed;
    let mut found =
        LiveGroup { observed, ..LiveGroup::at(GroupId::new("demo", name), TemplateOwner::Provider) };
    found.record();
    found
}

#[test]
fn create() {
    let cases = [
        json!({"diskSize": 50}),
        json!({"enableIMDSv2": true}),
        json!({"enableIMDSv2": true, "diskSize": 50, "tags": {"team": "web"}}),
    ];
    assert_snapshot!(String::from_iter(cases.map(|inputs| {
        let desired = desired(&inputs, Prior::New, owner_tags("first"));
        let untag = ending::untag_template(&made(&desired))
            .into_iter()
            .chain(ending::untag_group().into_iter().take(1));
        let steps = [plan::converge(&desired, &Observed::default()), untag.collect()];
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
        preview::replacement(&changes, &live.state.retained, &successor, &Default::default()),
        told(&plan::converge(&desired(&new, prior, owner_tags("second")), &Observed::default())),
        removal_of(live.clone()),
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
fn undo_a_killed_update() {
    let old = program(json!({}));
    let added = program(json!({"taints": [{"key": "new", "effect": "NoSchedule"}], "tags": {"new": "x"}}));
    let stored = deployed(&old);
    let comparison = compare(&stored, &old, &added);
    let update =
        Desired::of_update(&comparison, &comparison.resolver(), &stored.state, owner("provider-1")).unwrap();
    let Step::TagGroup(first) = converge(update.clone(), stored.clone()).remove(0) else {
        panic!("tags go first")
    };
    let live = changed(stored, |group| {
        group.tags.extend(first.set.into_iter().chain([("theirs".into(), "stays".into())]));
        group.taints = update.group.taints;
    });
    assert_snapshot!(self::update(&live, &old, &old));
}

#[test]
fn roll_back() {
    let healthy = pending("workers-2", json!({}));
    let [failed, degraded] = [Status::CreateFailed, Status::Degraded]
        .map(|status| changed(healthy.clone(), |group| group.status = status));
    let (mut empty, mut never_made) = (degraded.clone(), failed.clone());
    empty.observed.auto_scaling_group.as_mut().unwrap().in_service = 0;
    never_made.observed.group = None;
    let endings = [
        ("a first group fails", &failed, false, true),
        ("a successor fails", &failed, true, true),
        ("a successor has no node", &empty, true, true),
        ("a successor is degraded, with nodes", &degraded, true, true),
        ("a successor is up, and a later step fails", &healthy, true, true),
        ("a successor failed, and AWS no longer answers", &failed, true, false),
        ("EKS refuses the group", &never_made, false, true),
        ("nobody knows whether EKS made the group", &never_made, false, false),
    ];
    let endings = endings.map(|(case, new, has_live_predecessor, is_look_fresh)| {
        let ending =
            FailedCreate { has_live_predecessor, is_look_fresh }.ending(new, &owner_tags("interrupted"));
        format!("{case}: {ending:?}\n")
    });
    assert_snapshot!(format!("{}rolling back\n{}", endings.concat(), removal_of(failed)));
}

#[test]
fn delete() {
    let (ours, batch) = (deployed(&program(json!({}))), GroupId::new("demo", "batch"));
    let placed = with_template(ours.clone(), |it| {
        drop(it.tags.insert(ownership::PLACEMENT_GROUP.into(), "efa".into()))
    });
    let taken =
        changed(ours.clone(), |group| drop(group.tags.insert(ownership::CLAIM.into(), "later".into())));
    let shared = OtherUsers {
        of_template: vec![TemplateUser { name: batch.to_string(), version: Some(1) }],
        of_placement_group: None,
    };
    let of_eks =
        with_template(ours.clone(), |it| drop(it.tags.insert("eks:nodegroup-name".into(), "x".into())));
    let cases = [
        ("without a template", removal_of(deployed(&json!({})))),
        ("with a placement group", removal_of(placed.clone())),
        (
            "a shared placement group",
            removal_of(with_template(placed, |it| it.others.of_placement_group = Some(batch))),
        ),
        ("taken over", removal_of(taken)),
        ("a shared template", removal_of(with_template(ours.clone(), |it| it.others = shared))),
        ("a named template", told(&removal::template(ours.observed.template.as_ref().unwrap(), true))),
        ("a template with EKS's tags", removal_of(of_eks)),
    ];
    assert_snapshot!(String::from_iter(cases.map(|(case, steps)| format!("{case}\n{steps}"))));
}

#[test]
fn only_our_templates_that_have_lost_their_group_are_swept() {
    let left = pending("workers-2", json!({}));
    let template = left.observed.template.as_ref().unwrap();
    assert_eq!(leftovers::group_of(template, &<_>::default()), Some(left.id.clone()));
    assert_eq!(leftovers::group_of(template, &left.state), None);
    assert!(leftovers::may_sweep(template, &owner_tags("second")));
    assert!(!leftovers::may_sweep(template, &OwnerTags::of(owner("provider-2"), None)));
    assert!(leftovers::is_orphan(template, None) && !leftovers::is_orphan(template, left.group()));
}

#[test]
fn the_predecessor_is_never_a_guess() {
    let named = |name: &str, owner: String, status| {
        let group = changed(deployed(&json!({"__generatedName": name})), |group| {
            group.tags.insert(ownership::OWNER.into(), owner);
            group.status = status;
        });
        group.group().unwrap().clone()
    };
    let [ours, twins] = ["provider-1", "provider-2"].map(|id| String::from(owner(id)));
    let healthy = named("healthy", ours.clone(), Status::Active);
    let double = named("double", ours.clone(), Status::Active);
    let failed = named("failed", ours, Status::CreateFailed);
    let twin = named("twin", twins, Status::Active);
    let released = named("released", owner("any").urn_hash().into(), Status::Active);
    let unfinished = pending("unfinished", json!({})).group().unwrap().clone();
    let found = |groups: &[_]| {
        predecessor::among(groups.iter().copied(), &owner_tags("second"))
            .map(|found| found.map(|group| group.name.clone()))
    };
    assert_eq!(found(&[&failed, &healthy, &unfinished, &twin, &released]), Ok(Some("healthy".into())));
    assert_eq!(found(&[&twin, &released]), Ok(Some("released".into())));
    assert_eq!(found(&[&twin, &unfinished]), Ok(None));
    assert!(found(&[&healthy, &double]).unwrap_err().contains("demo:healthy and demo:double"));
}
