//! What a change of inputs does to an existing group.

use serde_json::Value as Json;

use crate::effects::{self, ASPECTS, Aspect, Mode, Place};
use crate::facts::Facts;
use crate::inputs::Disruption;
use crate::observed::Status;
use crate::state::{Shape, State};
use crate::{Draft, Object, Path, Prior, Subject, hidden, json};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    pub list: Vec<Change>,
    /// A replacement would need the name that the group still holds.
    pub name_is_taken: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: Path,
    pub effect: Disruption,
    /// `None` is unset, and `null` is unknown.
    pub before: Option<Json>,
    pub after: Option<Json>,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Edit,
    /// The edit calls for another AMI type, which `before` and `after` then hold.
    NewAmiType,
    /// The input needs a launch template, and EKS cannot add one to a group.
    NeedsTemplate,
    /// The template version in use was not made from these inputs.
    ForeignVersion,
    /// The nodes must roll, but their template was deleted.
    MissingTemplate,
    /// An earlier run stopped during a roll.
    UnfinishedRoll,
    BeyondRepair(Status),
}

impl Changes {
    pub fn between(old: &Draft, new: &Draft, state: &State, facts: &Facts) -> Self {
        let shape = &state.shape;
        let [old, new] = [old, new].map(|draft| Subject { draft, facts, prior: Prior::Existing(shape) });
        let mut changes = Self {
            list: edits(&old, &new, shape),
            name_is_taken: new.cluster_name().is_ok_and(|cluster| cluster == shape.cluster)
                && match new.draft.get::<String>("nodeGroupName") {
                    Ok(Some(fixed)) => fixed == shape.name,
                    Ok(None) => new.draft.is_set(hidden::NAME_IS_FIXED),
                    Err(_) => false,
                },
        };
        changes.add_what_the_group_calls_for(&new, state);
        changes
    }

    fn add_what_the_group_calls_for(&mut self, new: &Subject, state: &State) {
        if let Some(status) = state.status.filter(|status| status.is_beyond_repair()) {
            self.add("status", Disruption::Replace, Cause::BeyondRepair(status));
        }
        if !self.replaces() && !self.touches_template() {
            let template = state.shape.built_template();
            if template
                .is_some_and(|in_use| effects::digest(new).is_ok_and(|digest| in_use.digest != Some(digest)))
            {
                self.add("launchTemplateVersion", Disruption::Roll, Cause::ForeignVersion);
            } else if state.rolling {
                self.add("status", Disruption::Roll, Cause::UnfinishedRoll);
            }
        }
        if self.disruption() == Disruption::Roll
            && state.shape.built_template().is_some_and(|in_use| in_use.missing)
        {
            self.add("launchTemplateId", Disruption::Replace, Cause::MissingTemplate);
        }
    }

    fn add(&mut self, output: &str, effect: Disruption, cause: Cause) {
        self.list.push(Change {
            path: output.into(),
            effect,
            before: Some(Json::Null),
            after: Some(Json::Null),
            cause,
        });
    }

    /// The worst that any of the changes does.
    pub fn disruption(&self) -> Disruption {
        match self.list.iter().map(|change| change.effect).max().unwrap_or(Disruption::InPlace) {
            Disruption::Replace if self.name_is_taken => Disruption::Outage,
            worst => worst,
        }
    }

    /// Only the changes that do not hang on an unknown.
    pub fn certain(&self) -> Self {
        let list = self.list.iter().filter(|change| !change.is_uncertain()).cloned().collect();
        Self { list, ..*self }
    }

    pub fn replaces(&self) -> bool {
        self.disruption() >= Disruption::Replace
    }

    /// The changes that are to blame for [`Changes::disruption`].
    pub fn causes(&self) -> impl Iterator<Item = &Change> {
        let worst = self.disruption().min(Disruption::Replace);
        self.list.iter().filter(move |change| change.effect == worst)
    }

    pub fn touches(&self, input: &str) -> bool {
        self.list.iter().any(|change| change.path.property() == input)
    }

    /// Whether the built template, or the version of the user's, is to change.
    pub fn touches_template(&self) -> bool {
        let is_release = |change: &Change| matches!(change.path.property(), "version" | "releaseVersion");
        self.list.iter().any(|change| change.effect == Disruption::Roll && !is_release(change))
    }

    /// Whether any of the changes reaches AWS.
    pub fn reach_aws(&self) -> bool {
        let is_local =
            |input| Aspect::decided_by(input).is_some_and(|aspect| aspect.place == Place::Provider);
        let mut inputs = self.list.iter().map(|change| change.path.property());
        inputs.any(|input| input == "launchTemplateVersionsToKeep" || !is_local(input))
    }
}

impl Change {
    /// Whether the preview can only say that this might happen.
    pub fn is_uncertain(&self) -> bool {
        matches!(self.cause, Cause::Edit | Cause::NewAmiType | Cause::NeedsTemplate)
            && self.after.as_ref().is_some_and(json::has_unknown)
    }
}

fn edits(old: &Subject, new: &Subject, shape: &Shape) -> Vec<Change> {
    let mode = Mode {
        built_template: shape.built_template().is_some(),
        type_in_template: shape.type_in_template && new.instance_types().is_ok_and(|types| types.len() == 1),
    };
    let mut changes = Vec::new();
    // Without a template of ours, what counts is whether such an input needs one.
    for aspect in ASPECTS.iter().filter(|aspect| mode.built_template || aspect.place != Place::Template) {
        let (before, after) = (aspect.previous(old, shape), aspect.value(new));
        if before != after || after.as_ref().is_some_and(json::has_unknown) {
            let path = culprit(aspect, old, new);
            let effect = aspect.place.effect(mode);
            let is_indirect = aspect.name() == "amiType" && path.property() != "amiType";
            let cause = if is_indirect { Cause::NewAmiType } else { Cause::Edit };
            descend(Change { path, effect, before, after, cause }, &mut changes);
        }
    }
    if shape.template.is_none() {
        for input in new.template_needs() {
            changes.retain(|change| change.path.property() != input);
            let [before, after] = [old, new].map(|subject| subject.draft.json(input).cloned());
            let (path, effect) = (input.into(), Disruption::Replace);
            changes.push(Change { path, effect, before, after, cause: Cause::NeedsTemplate });
        }
    }
    changes
}

/// The input to show a change under: the one that was edited, or else the one that is set.
fn culprit(aspect: &Aspect, old: &Subject, new: &Subject) -> Path {
    let edited = |input: &&str| old.draft.json(*input) != new.draft.json(*input);
    let set = |input: &&str| !new.draft.is_unset(*input);
    let own = || aspect.inputs.iter().copied();
    // An AMI type that nobody named follows from the machines.
    let indirect =
        [new.instance_types_input(), "launchTemplate"].into_iter().filter(|_| aspect.name() == "amiType");
    let direct = own().filter(set).find(edited).or_else(|| own().find(edited));
    direct
        .or_else(|| indirect.clone().find(edited))
        .or_else(|| own().find(set))
        .unwrap_or(aspect.name())
        .into()
}

/// Splits a change of an object into the changes of its keys.
fn descend(change: Change, changes: &mut Vec<Change>) {
    let empty = Object::new();
    let entries =
        |side: &'_ Option<Json>| side.as_ref().map_or(Some(empty.clone()), |json| json.as_object().cloned());
    let is_shorthand =
        Aspect::decided_by(change.path.property()).is_some_and(|a| a.name() != change.path.property());
    let (Some(before), Some(after), false) = (entries(&change.before), entries(&change.after), is_shorthand)
    else {
        return changes.push(change);
    };
    for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
        let (before, after) = (before.get(key).cloned(), after.get(key).cloned());
        if before != after || after.as_ref().is_some_and(json::has_unknown) {
            // The engine cannot parse a path with a backslash before a quote.
            let path = if key.contains('\\') { change.path.clone() } else { change.path.key(key) };
            changes.push(Change { path, before, after, ..change.clone() });
        }
    }
}
