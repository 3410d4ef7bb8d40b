//! What a change of inputs does to an existing group.

use serde_json::Value as Json;

use crate::cloud::{Facts, Status};
use crate::eks::ami::Image;
use crate::inputs::{Disruption, Draft, hidden};
use crate::resolve::effects::{self, HeldIn, Mode, SETTINGS, Setting};
use crate::resolve::{Prior, Resolver};
use crate::state::{Retained, State, TemplateInUse};
use crate::value::{Object, Path, json};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    pub list: Vec<Change>,
    /// A replacement would need the name that the group still holds.
    pub name_is_taken: bool,
    /// It is a replacement only because the group has no launch template.
    pub template_would_roll: bool,
    /// A roll is done by a replacement, which counts as no more than the roll would.
    pub is_blue_green: bool,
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
    /// The input needs a template that names the image, and EKS cannot make a group take to one.
    NeedsNamedImage,
    /// `followLatestRelease` has found a newer release.
    NewerRelease,
    /// The template version in use was not made from these inputs.
    ForeignVersion,
    /// The nodes must roll, but their template was deleted.
    MissingTemplate,
    /// It takes a new version of an adopted template that another group uses too.
    SharedTemplate,
    /// An earlier run stopped during a roll.
    UnfinishedRoll,
    /// Since a refresh, the Auto Scaling group or the template's tags are not what the inputs ask for.
    StaleCompanions,
    BeyondRepair(Status),
}

impl Changes {
    pub fn between(old: &Draft, new: &Draft, state: &State, facts: &Facts) -> Self {
        let retained = &state.retained;
        let [old, new] = [old, new].map(|draft| Resolver { draft, facts, prior: Prior::Updating(retained) });
        let mut changes = Self {
            list: edits(&old, &new, retained),
            template_would_roll: false,
            is_blue_green: false,
            name_is_taken: new.cluster_name().is_ok_and(|cluster| cluster == retained.cluster)
                && match new.draft.get::<String>("nodeGroupName") {
                    Ok(Some(fixed)) => fixed == retained.name,
                    Ok(None) => new.draft.is_set(hidden::NAME_IS_FIXED),
                    Err(_) => false,
                },
        };
        changes.add_what_the_group_calls_for(&new, state);
        let is_sound = !state.status.is_some_and(Status::is_beyond_repair);
        changes.template_would_roll =
            is_sound && changes.disruption() > Disruption::Roll && template_would_roll(&old, &new, retained);
        changes
    }

    /// For a group whose provider has been set to another region.
    pub fn of_region(from: &str, to: &str) -> Self {
        let (before, after) = (Some(from.into()), Some(to.into()));
        let change =
            Change { path: "region".into(), effect: Disruption::Replace, before, after, cause: Cause::Edit };
        Self { list: vec![change], ..Self::default() }
    }

    fn add_what_the_group_calls_for(&mut self, new: &Resolver, state: &State) {
        if let Some(status) = state.status.filter(|status| status.is_beyond_repair()) {
            self.add("status", Disruption::Replace, Cause::BeyondRepair(status));
        }
        let digests =
            state.retained.built_template().zip(effects::digest(new).ok()).filter(|_| !self.replaces());
        match digests.map(|(in_use, wanted)| in_use.digest == Some(wanted)) {
            // The stored inputs lag behind after a failure or a refresh, and the nodes need nothing.
            Some(true) => {
                self.list
                    .iter_mut()
                    .filter(|change| change.is_of_template())
                    .for_each(|change| change.effect = Disruption::InPlace);
            }
            Some(false) if !self.touches_template() => {
                self.add("launchTemplateVersion", Disruption::Roll, Cause::ForeignVersion);
            }
            _ => {}
        }
        // A replacement needs nothing of the old template, and EKS finishes a roll that it has begun.
        self.is_blue_green = new.draft.is_blue_green() && self.disruption() == Disruption::Roll;
        let names_the_release = matches!(state.retained.image, Image::Pinned(_));
        if new.facts.template_is_shared && self.rolls() && (self.touches_template() || names_the_release) {
            self.add("launchTemplateId", Disruption::Replace, Cause::SharedTemplate);
        }
        // An import is to show no change, so an imported group's hints come with its first update.
        let is_stale = state.owner.is_some()
            && !self.reach_aws()
            && new.hint_basis().is_ok_and(|basis| basis != state.hint_basis);
        if state.drifted || is_stale {
            self.add("autoScalingGroupName", Disruption::InPlace, Cause::StaleCompanions);
        }
        if state.rolling && self.disruption() == Disruption::InPlace {
            self.add("status", Disruption::Roll, Cause::UnfinishedRoll);
        }
        if self.rolls() && state.retained.built_template().is_some_and(|in_use| in_use.missing) {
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
            Disruption::Roll if self.name_is_taken && self.is_blue_green => Disruption::Outage,
            worst => worst,
        }
    }

    /// Only the changes that do not hang on an unknown.
    pub fn certain(&self) -> Self {
        let list = self.list.iter().filter(|change| !change.is_uncertain()).cloned().collect();
        Self { list, ..*self }
    }

    pub fn replaces(&self) -> bool {
        self.list.iter().any(|change| self.replace_for(change))
    }

    pub fn replace_for(&self, change: &Change) -> bool {
        change.effect >= Disruption::Replace || (change.effect == Disruption::Roll && self.is_blue_green)
    }

    /// Whether EKS is to replace the nodes of this very group.
    pub fn rolls(&self) -> bool {
        self.disruption() == Disruption::Roll && !self.is_blue_green
    }

    /// The changes that are to blame for [`Changes::disruption`].
    pub fn causes(&self) -> impl Iterator<Item = &Change> {
        let worst = self.list.iter().map(|change| change.effect).max();
        self.list.iter().filter(move |change| Some(change.effect) == worst)
    }

    pub fn touches(&self, input: &str) -> bool {
        self.list.iter().any(|change| change.path.property() == input)
    }

    /// Whether the built template, or the version of the user's, is to change.
    pub fn touches_template(&self) -> bool {
        self.list.iter().any(Change::is_of_template)
    }

    /// Whether any of the changes reaches AWS.
    pub fn reach_aws(&self) -> bool {
        let is_local =
            |input| Setting::decided_by(input).is_some_and(|setting| setting.held_in == HeldIn::Provider);
        let mut inputs = self.list.iter().map(|change| change.path.property());
        self.disruption() > Disruption::InPlace
            || inputs.any(|input| input == "launchTemplateVersionsToKeep" || !is_local(input))
    }
}

impl Change {
    fn is_of_template(&self) -> bool {
        self.effect == Disruption::Roll && !matches!(self.path.property(), "version" | "releaseVersion")
    }

    /// Whether the preview can only say that this might happen.
    pub fn is_uncertain(&self) -> bool {
        matches!(
            self.cause,
            Cause::Edit
                | Cause::NewAmiType
                | Cause::NeedsTemplate
                | Cause::NeedsNamedImage
                | Cause::NewerRelease
        ) && self.after.as_ref().is_some_and(json::has_unknown)
    }
}

fn edits(old: &Resolver, new: &Resolver, retained: &Retained) -> Vec<Change> {
    // How many there are can be known before what they are.
    let names_one_type =
        new.draft.is_unset("instanceTypes") || new.draft.positions("instanceTypes").len() == 1;
    let mode = Mode {
        built_template: retained.built_template().is_some(),
        type_in_template: retained.type_in_template && names_one_type,
        joins_by_our_user_data: new.joins_by_our_user_data() != Ok(false),
    };
    let mut changes = Vec::new();
    // Without a template of ours, what counts is whether such an input needs one.
    let settings = SETTINGS.iter().filter(|it| mode.built_template || it.held_in != HeldIn::Template);
    // Most groups of a run are not edited, and then only the group itself can differ from its inputs.
    let is_edited = old.draft != new.draft || new.draft.has_unknowns();
    for setting in settings.filter(|it| is_edited || it.is_retained()) {
        let (before, after) = (setting.previous(old, retained), setting.value(new));
        if before != after || after.as_ref().is_some_and(json::has_unknown) {
            let culprit = culprit(setting, old, new);
            let effect = setting.held_in.effect(mode);
            let change = Change { path: culprit.into(), effect, before, after, cause: Cause::Edit };
            match setting.name() {
                "amiType" if culprit != "amiType" => {
                    changes.push(Change { cause: Cause::NewAmiType, ..change })
                }
                "releaseVersion" if new.draft.is_unset(culprit) => {
                    changes.push(Change { cause: Cause::NewerRelease, ..change })
                }
                // The values are whole names, which a message must not give as prefixes.
                _ if culprit == "nodeGroupNamePrefix"
                    && old.draft.json(culprit) != new.draft.json(culprit) =>
                {
                    changes.push(edit_of(culprit, old, new, effect, Cause::Edit))
                }
                _ if !setting.inputs.contains(&culprit) => {
                    changes.push(edit_of(culprit, old, new, effect, Cause::Edit))
                }
                _ => descend(change, &mut changes),
            }
        }
    }
    let (needs, cause) = match (&retained.template, retained.image) {
        (None, _) => (new.template_needs(), Cause::NeedsTemplate),
        (Some(_), Image::Managed(_)) => (new.pin_needs().unwrap_or_default(), Cause::NeedsNamedImage),
        _ => return changes,
    };
    for input in needs {
        changes.retain(|change| change.path.property() != input);
        let mut change = edit_of(input, old, new, Disruption::Replace, cause);
        // Unknowns inside it are no doubt, if something else in it already needs the template.
        if new.certain_template_needs().contains(&input) {
            change.after = change.after.map(json::known_part);
        } else {
            change.after = Some(Json::Null);
        }
        changes.push(change);
    }
    changes
}

/// Whether the edits would be a roll, had the group been made with a template.
fn template_would_roll(old: &Resolver, new: &Resolver, retained: &Retained) -> bool {
    let templated = &Retained {
        template: Some(TemplateInUse { built: true, ..TemplateInUse::default() }),
        type_in_template: retained.instance_types.len() == 1,
        ..retained.clone()
    };
    let [old, new] = [old, new].map(|resolver| Resolver { prior: Prior::Updating(templated), ..*resolver });
    let worst = || edits(&old, &new, templated).iter().map(|change| change.effect).max();
    retained.template.is_none() && worst() == Some(Disruption::Roll)
}

fn edit_of(input: &str, old: &Resolver, new: &Resolver, effect: Disruption, cause: Cause) -> Change {
    let [before, after] = [old, new].map(|resolver| resolver.draft.json(input).cloned());
    Change { path: input.into(), effect, before, after, cause }
}

/// The input to show a change under: the one that was edited, or else the one that is set.
fn culprit(setting: &Setting, old: &Resolver, new: &Resolver) -> &'static str {
    let suspects = || setting.suspects.iter().copied();
    let edited = suspects().find(|input| old.draft.json(*input) != new.draft.json(*input));
    edited.or_else(|| suspects().find(|input| !new.draft.is_unset(*input))).unwrap_or(setting.name())
}

/// Splits a change of an object into the changes of its keys.
fn descend(change: Change, changes: &mut Vec<Change>) {
    let empty = Object::new();
    let entries =
        |side: &'_ Option<Json>| side.as_ref().map_or(Some(empty.clone()), |json| json.as_object().cloned());
    let is_shorthand =
        Setting::decided_by(change.path.property()).is_some_and(|a| a.name() != change.path.property());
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
