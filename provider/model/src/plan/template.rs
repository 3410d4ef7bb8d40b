//! What becomes of our launch template, its versions and its placement group.

use super::{Step, removal};
use crate::cloud::{MapChange, NewVersion, Observed, Template};
use crate::eks::{naming, ownership};
use crate::plan::{BuiltTemplate, Desired, TemplateOrigin};
use crate::value::TextMap;

pub(super) fn creation(desired: &Desired, built: &BuiltTemplate) -> impl Iterator<Item = Step> {
    let name = companion_name(desired);
    let placement = built.own_placement_group.then_some(&name);
    let (version, tags) = (new_version(built, placement), template_tags(desired, built, placement));
    let placement = placement.map(|name| create_placement_group(desired, name));
    [Step::CreateTemplate { name, version, tags }].into_iter().chain(placement)
}

/// The template's part in an update.
#[derive(Default)]
pub(super) struct TemplateSteps {
    pub tags: Option<MapChange>,
    pub before_the_roll: Vec<Step>,
    pub default_moves: bool,
    pub after_the_roll: Vec<Step>,
}

impl TemplateSteps {
    /// `moves` says whether the group is about to roll to a new version.
    pub(super) fn of(
        desired: &Desired,
        built: &BuiltTemplate,
        template: &Template,
        observed: &Observed,
        moves: bool,
    ) -> Self {
        let in_use = observed.version_in_use.as_ref();
        if matches!(built.origin, TemplateOrigin::Adopted { is_shared: true, .. }) {
            return Self::default();
        }
        // An adopted template's versions are left as the other tool had them until we add one.
        let tidies = moves
            || built.origin == TemplateOrigin::Made
            || in_use.is_some_and(|version| !built.is_source(version.number));
        let occupied = in_use.and_then(|version| version.data.placement_group.as_ref());
        let (made, fresh) = (template.tags.get(ownership::PLACEMENT_GROUP), companion_name(desired));
        let entered = (moves && built.own_placement_group).then(|| made.unwrap_or(&fresh));
        let new = moves.then(|| new_version(built, entered));
        let occupied_after = new.as_ref().map_or(occupied, |version| version.data.placement_group.as_ref());

        let vacated = made.filter(|name| !built.own_placement_group && occupied_after != Some(name));
        let untag = || Step::TagTemplate(MapChange::removing(ownership::PLACEMENT_GROUP));
        let placement = entered.filter(|name| occupied != Some(name));
        Self {
            tags: tag_change(desired, built, template, observed, entered),
            default_moves: moves
                || (tidies && in_use.is_some_and(|version| version.number != template.default_version)),
            after_the_roll: vacated
                .into_iter()
                .flat_map(|name| [removal::placement_group(name, template), untag()])
                .collect(),
            before_the_roll: (placement.map(|name| create_placement_group(desired, name)).into_iter())
                .chain(tidies.then(|| versions(built, template, observed, new)).into_iter().flatten())
                .collect(),
        }
    }
}

fn companion_name(desired: &Desired) -> String {
    let owner_tags = &desired.owner_tags;
    naming::companion_name(
        &desired.group.id.name,
        owner_tags.claim.as_deref().unwrap_or(owner_tags.owner.urn_hash()),
    )
}

fn new_version(built: &BuiltTemplate, own_placement_group: Option<&String>) -> NewVersion {
    let mut data = Box::new(built.data.clone());
    data.placement_group = own_placement_group.cloned().or(data.placement_group);
    NewVersion {
        description: built.stamp.to_string(),
        data,
        inheritance: built.inheritance.clone().map(Box::new),
    }
}

fn group_mark(desired: &Desired) -> (String, String) {
    (ownership::GROUP.into(), desired.group.id.to_string())
}

fn create_placement_group(desired: &Desired, name: &str) -> Step {
    Step::CreatePlacementGroup { name: name.into(), tags: [group_mark(desired)].into() }
}

fn tag_change(
    desired: &Desired,
    built: &BuiltTemplate,
    template: &Template,
    observed: &Observed,
    placement_group: Option<&String>,
) -> Option<MapChange> {
    // Other tools give a template tags of its own, under keys that the group has too.
    let is_theirs = |key: &String| {
        let on_group = observed.group.as_ref().and_then(|group| group.tags.get(key));
        built.origin != TemplateOrigin::Made
            && template.tags.get(key).is_some_and(|value| Some(value) != on_group)
    };
    let mut wanted = template_tags(desired, built, placement_group);
    wanted.retain(|key, _| !is_theirs(key));
    let removable = desired.previously_owned.tags.iter().filter(|key| !is_theirs(key)).cloned().collect();
    // A stale read may leave out a tag that is on its way off the group, and no later plan would own it.
    let mut live = template.tags.clone();
    if let (TemplateOrigin::Made, Some(group)) = (&built.origin, &observed.group) {
        let leaving = group.tags.iter().filter(|(key, _)| !wanted.contains_key(*key));
        live.extend(leaving.map(|(key, value)| (key.clone(), value.clone())));
    }
    MapChange::between(&live, &wanted, &removable)
}

/// A template with our owner tags is deleted once its group is gone, whoever else may use it.
fn template_tags(desired: &Desired, built: &BuiltTemplate, placement_group: Option<&String>) -> TextMap {
    let placement = placement_group.map(|name| (ownership::PLACEMENT_GROUP.into(), name.clone()));
    let tags = match built.origin {
        TemplateOrigin::Made => desired.marked_tags().into_iter().chain([group_mark(desired)]).collect(),
        TemplateOrigin::Adopted { .. } => desired.group.tags.clone(),
    };
    tags.into_iter().chain(placement).collect()
}

/// Prunes, and then makes `wanted` unless an earlier attempt has. In that order, no run of
/// failures can grow the count.
///
/// The target of a running update needs no guard here: nothing is planned while one runs.
fn versions(
    built: &BuiltTemplate,
    template: &Template,
    observed: &Observed,
    wanted: Option<NewVersion>,
) -> Vec<Step> {
    let latest = template.versions.last();
    let new = wanted.filter(|wanted| latest.is_none_or(|latest| latest.description != wanted.description));

    let protected = [
        Some(template.default_version),
        latest.map(|latest| latest.number),
        observed.group.as_ref().and_then(|group| Some(group.template.as_ref()?.version)),
        built.source_version,
    ];
    let surplus =
        (template.versions.len() + usize::from(new.is_some())).saturating_sub(built.versions_to_keep);
    let oldest = template.versions.iter().take(surplus).map(|version| version.number);
    let is_of_others =
        |number: &i64| template.others.of_template.iter().any(|user| user.version == Some(*number));
    let doomed: Vec<i64> =
        oldest.filter(|number| !protected.contains(&Some(*number)) && !is_of_others(number)).collect();

    let prune = (!doomed.is_empty()).then_some(Step::PruneVersions(doomed));
    prune.into_iter().chain(new.map(Step::CreateVersion)).collect()
}
