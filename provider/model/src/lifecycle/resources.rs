//! The progress of every resource that one process has heard of.

use std::collections::BTreeMap;

use super::{Event, Former, Program, Progress, advance, rollout};
use crate::cloud::{Group, Status};
use crate::eks::ownership::{Owner, OwnerTags};
use crate::inputs::Place;
use crate::state::State;
use crate::value::TextMap;

/// By URN. Boxed, since a progress is large and a tree's nodes are often half empty.
#[derive(Debug, Default)]
pub struct Resources(BTreeMap<String, Box<Progress>>);

impl Resources {
    pub fn record(&mut self, urn: &str, event: Event) {
        let progress = self.0.entry(urn.into()).or_default();
        **progress = advance(std::mem::take(progress), event);
    }

    pub fn progress(&self, urn: &str) -> Progress {
        self.0.get(urn).map(|progress| (**progress).clone()).unwrap_or_default()
    }

    fn programs(&self) -> impl Iterator<Item = (&str, &Program)> {
        self.0.iter().filter_map(|(urn, progress)| Some((urn.as_str(), progress.program()?)))
    }

    /// Whether the process has checked anything. If not, it serves a destroy, or a provider that the program has left.
    pub(super) fn has_a_program(&self) -> bool {
        self.programs().next().is_some()
    }

    /// The URN by which the program knows the resource of an `old` group. After a rename, Delete gets the `stored` one.
    pub fn urn_of(&self, old: &State, stored: &str) -> String {
        let is_checked = self.0.get(stored).is_some_and(|progress| progress.program().is_some());
        let renamed =
            self.0.iter().find(|(_, it)| !is_checked && it.program().is_some() && holds(it, &old.arn));
        renamed.map_or(stored, |(urn, _)| urn).into()
    }

    /// A member that stays in the set which the resource `urn` is leaving, from its `stored` place.
    pub(super) fn remaining_member(&self, urn: &str, stored: &Place) -> Option<(&str, &Program)> {
        let by = |place: fn(&Program) -> &Option<Place>| {
            self.programs().find(|(other, program)| {
                place(program).as_ref().is_some_and(|it| it.set == stored.set)
                    && rollout::are_siblings(urn, other)
            })
        };
        // The set may have been renamed in this very run.
        by(|program| &program.place).or_else(|| by(|program| &program.former_place))
    }

    /// The resources that get a group in this run, and that are not known to have had one. Each comes with its
    /// program, and with whether that group is up.
    pub(super) fn newcomers(&self) -> impl Iterator<Item = (&Program, bool)> {
        self.0.values().filter_map(|progress| match &**progress {
            Progress::Creating { program, former: Former::Unknown, .. } => Some((program, false)),
            Progress::Created { program, group, .. } if group.replaces.is_none() => {
                Some((program, group.status == Some(Status::Active)))
            }
            _ => None,
        })
    }

    /// Whether some resource has the template `id` as the user's own. One that is leaving counts only for an
    /// imported template, which may well have been the user's all along.
    pub fn names_template(&self, id: &str, is_imported: bool) -> bool {
        let had_it =
            |state: &&State| state.retained.template.as_ref().is_some_and(|it| it.id == id && !it.built);
        self.programs().any(|(_, program)| program.templates.iter().any(|named| named == id))
            || (is_imported && self.0.values().any(|progress| progress.states().iter().any(had_it)))
    }

    /// Whether the stack's state has the group with this ARN or the template with this id, or some other resource
    /// than the one with the `own` tags sees to it.
    pub fn account_for(&self, key: &str, tags: &TextMap, own: &OwnerTags) -> bool {
        let anothers = Owner::of(tags).filter(|it| own.owners().all(|own| own.urn_hash() != it.urn_hash()));
        let is_its_owner = |urn| anothers.as_ref().is_some_and(|it| is_of(it, urn));
        self.0.iter().any(|(urn, progress)| holds(progress, key) || is_its_owner(urn))
    }

    /// Whether Diff has shown the group with this `arn` as the one that its resource has.
    pub(super) fn have_in_use(&self, arn: &str) -> bool {
        self.0.values().any(|progress| match &**progress {
            Progress::Compared { current, .. }
            | Progress::Creating { former: Former::Shown(current), .. } => current.state.arn == arn,
            _ => false,
        })
    }

    /// The URNs of the resources that have both an old and a new one among a cluster's `groups`.
    pub fn half_replaced(&self, groups: &[Group]) -> Vec<&str> {
        let owners = Vec::from_iter(groups.iter().filter_map(|group| Owner::of(&group.tags)));
        let has_two = |urn: &&str| owners.iter().filter(|owner| is_of(owner, urn)).count() > 1;
        self.programs().map(|(urn, _)| urn).filter(has_two).collect()
    }
}

fn is_of(owner: &Owner, urn: &str) -> bool {
    owner.urn_hash() == Owner::new(urn, None).urn_hash()
}

/// If the group that a stored one has replaced is still there, Pulumi has yet to delete it.
fn holds(progress: &Progress, key: &str) -> bool {
    progress.states().into_iter().any(|state| {
        let template = state.retained.template.as_ref().map(|template| &template.id);
        [Some(&state.arn), state.replaces.as_ref(), template].into_iter().flatten().any(|held| held == key)
    })
}
