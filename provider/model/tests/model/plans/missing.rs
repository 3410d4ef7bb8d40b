//! What AWS no longer has, and what a preview does not know yet, each get a verdict of their own.

use eksnodes_model::change::damage::Damage;
use eksnodes_model::change::{Comparison, preview};
use eksnodes_model::check;
use eksnodes_model::cloud::Facts;
use eksnodes_model::eks::ownership::OwnerTags;
use eksnodes_model::inputs::{Disruption, Draft, Ignored};
use eksnodes_model::plan::{self, Desired, Step};
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::LiveGroup;
use serde_json::{Value as Json, json};

use super::world::{compare, deployed};
use crate::fixtures::{custom_image, facts, parse};

fn with(base: &Json, edit: Json) -> Json {
    let mut inputs = base.clone();
    inputs.as_object_mut().unwrap().extend(edit.as_object().unwrap().clone());
    inputs
}

fn without_subnet() -> Facts {
    let mut facts = facts();
    facts.subnets.insert("subnet-a".into(), None);
    facts
}

fn without_type() -> Facts {
    let mut facts = facts();
    facts.instance_types.extend(["t3.medium", "m5.large"].map(|name| (name.into(), None)));
    facts
}

/// The warnings and the steps of an update, or else why it is refused.
fn verdict(live: &LiveGroup, old: &Json, new: &Json, facts: Facts) -> Result<(String, Vec<Step>), String> {
    let mut update = compare(live, old, new);
    update.learn(facts);
    let prior = match update.changes.replaces() {
        true => Prior::Replacing(&live.state.retained),
        false => Prior::Updating(&live.state.retained),
    };
    // Check is shown no state, and must leave the verdict to Diff.
    assert_eq!(check::check(&Resolver { prior: Prior::Unseen, ..update.resolver() }).failures, []);
    let warnings = check::check(&Resolver { prior, ..update.resolver() }).into_result()?;
    let desired = Desired::of_update(&update, &update.resolver(), &live.state, <_>::default()).unwrap();
    Ok((warnings.iter().map(ToString::to_string).collect(), plan::converge(&desired, &live.observed)))
}

#[test]
fn a_group_that_lost_a_subnet_or_a_type_is_edited_in_place_but_not_copied() {
    let hinted = json!({"scalingConfig": {"minSize": 0}, "enableIMDSv2": true});
    for (old, facts, input, lost) in [
        (json!({}), without_subnet(), "subnetIds", "subnet-a"),
        (json!({"subnetIds": ["subnet-a", "subnet-b"]}), without_subnet(), "subnetIds", "subnet-a"),
        (
            with(&hinted, json!({"subnetIds": ["subnet-a"], "__zone": "us-west-2a"})),
            without_subnet(),
            "subnetIds",
            "subnet-a",
        ),
        (json!({}), without_type(), "instanceTypes", "t3.medium"),
        (with(&hinted, json!({"instanceTypes": ["m5.large"]})), without_type(), "instanceTypes", "m5.large"),
    ] {
        let live = deployed(&old);
        let labelled = with(&old, json!({"labels": {"a": "b"}}));
        let (warnings, steps) = verdict(&live, &old, &labelled, facts.clone()).unwrap();
        assert!(warnings.starts_with(input) && warnings.contains(lost), "{old}: {warnings}");
        assert!(steps.iter().any(|step| matches!(step, Step::Configure(_))), "{old}");
        assert!(!steps.iter().any(|step| matches!(step, Step::Roll { .. })), "{old}");

        let refusal = verdict(&live, &old, &with(&old, json!({"capacityType": "SPOT"})), facts).unwrap_err();
        assert!(refusal.starts_with(input) && refusal.contains(lost), "{old}: {refusal}");
    }
}

#[test]
fn a_retired_type_stops_a_roll_unless_the_roll_leaves_it() {
    let old = json!({"enableIMDSv2": true, "instanceTypes": ["m5.large"]});
    let (live, mut facts) = (deployed(&old), facts());
    facts.instance_types.insert("m5.large".into(), None);
    let refusal = verdict(&live, &old, &with(&old, json!({"diskSize": 99})), facts.clone()).unwrap_err();
    assert!(refusal.contains("the roll could start no node"), "{refusal}");
    let (_, steps) =
        verdict(&live, &old, &with(&old, json!({"instanceTypes": ["t3.medium"]})), facts).unwrap();
    assert!(steps.iter().any(|step| matches!(step, Step::Roll { .. })));
}

#[test]
fn a_new_group_is_refused_a_default_that_does_not_exist() {
    for (facts, input) in
        [(without_subnet(), "subnetIds: is not set"), (without_type(), "instanceTypes: is not set")]
    {
        let resolver = Resolver { draft: &parse(&json!({})).0, facts: &facts, prior: Prior::New };
        assert!(check::check(&resolver).into_result().unwrap_err().starts_with(input));
    }
}

#[test]
fn a_cluster_that_is_gone_is_named() {
    let facts = Facts { cluster: None, cluster_is_missing: true, ..facts() };
    let refusal =
        verdict(&deployed(&json!({})), &json!({}), &json!({"labels": {"a": "b"}}), facts).unwrap_err();
    assert!(refusal.starts_with("clusterName: there is no cluster named demo"), "{refusal}");
}

#[test]
fn an_image_that_is_gone_stops_only_what_would_launch_from_it() {
    let old = custom_image("AL2023");
    let facts = &Facts { image_is_missing: true, ..facts() };
    let first = Resolver { draft: &parse(&old).0, facts, prior: Prior::New };
    let plan::Launch::Built(built) = Desired::of(&first, OwnerTags::default()).unwrap().launch else {
        panic!()
    };
    let mut retained = deployed(&json!({"enableIMDSv2": true})).into_state().retained;
    retained.image = eksnodes_model::eks::ami::Image::Custom;
    retained.template.as_mut().unwrap().digest = Some(built.stamp.digest);
    let failures = |edit, prior| {
        let problems = check::check(&Resolver { draft: &parse(&with(&old, edit)).0, facts, prior });
        Vec::from_iter(problems.failures.iter().map(|problem| problem.path.to_string()))
    };
    assert_eq!(failures(json!({"labels": {"a": "b"}}), Prior::Updating(&retained)), [""; 0]);
    assert_eq!(failures(json!({"diskSize": 99}), Prior::Updating(&retained)), ["amiId"]);
    assert_eq!(failures(json!({}), Prior::Replacing(&retained)), ["amiId"]);
}

#[test]
fn a_value_of_the_wrong_type_that_check_never_saw_is_named() {
    let (live, old) = (deployed(&json!({})), parse(&json!({})).0);
    for (edit, words) in [(json!({"labels": ["a"]}), "labels: is a list"), (json!({"__zone": 5}), "__zone: ")]
    {
        let new = Draft::unchecked(with(&old.as_object().clone().into(), edit).as_object().unwrap());
        let mut update = Comparison::of(live.state.clone(), old.clone(), new, Ignored::default());
        update.learn(facts());
        let refusal = check::check(&update.resolver()).into_result().unwrap_err();
        assert!(refusal.starts_with(words), "{refusal}");
    }
}

#[test]
fn an_unknown_that_may_take_nodes_away_says_so() {
    let old = json!({"scalingConfig": {"minSize": 1, "maxSize": 20, "desiredSize": 10}});
    let live = deployed(&old);
    let said = |new: Json, limit| {
        Damage::of(&compare(&live, &old, &new), &live, limit).unwrap().message(&Default::default())
    };
    let sizes = |min: Json, max: Json, desired: Json| json!({"scalingConfig": {"minSize": min, "maxSize": max, "desiredSize": desired}});
    let autoscaled = |flag: Json, sizes: Json| with(&sizes, json!({"ignoreScalingChanges": flag}));
    let may = Some("may shrink the group from 10 nodes");
    for (new, start) in [
        (sizes(json!(1), json!(20), Json::Null), may),
        (json!({"scalingConfig": null}), may),
        (json!({"scalingConfig": {"maxSize": null}}), may),
        (autoscaled(Json::Null, sizes(json!(1), json!(20), json!(3))), may),
        (sizes(Json::Null, json!(20), json!(3)), Some("shrinks the group from 10 nodes to 3")),
        (sizes(json!(10), json!(20), Json::Null), None),
        (sizes(Json::Null, Json::Null, json!(10)), None),
        (autoscaled(json!(true), sizes(json!(1), json!(20), Json::Null)), None),
    ] {
        let message = said(new.clone(), None);
        assert_eq!(message.is_some(), start.is_some(), "{new}: {message:?}");
        assert!(message.unwrap_or_default().starts_with(start.unwrap_or_default()), "{new}");
    }
    let limited = said(json!({"scalingConfig": null}), Some(Disruption::InPlace)).unwrap();
    assert!(limited.contains("maxDisruption is InPlace"), "{limited}");

    let moved = compare(&live, &old, &json!({"capacityType": "SPOT", "scalingConfig": null}));
    let successor = Resolver { prior: Prior::Replacing(&live.state.retained), ..moved.resolver() };
    let message = preview::replacement(&moved.changes, &live.state.retained, &successor, &Default::default());
    assert!(message.contains("10 nodes, and the new group may have fewer"), "{message}");
}
