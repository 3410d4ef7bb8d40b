//! What can be foreseen of the nodes that a group will start.

use std::collections::{BTreeMap, BTreeSet};

use super::NodeEdit;
use super::offer::Offer;
use crate::change::Comparison;
use crate::cloud::kubernetes::{GROUP_LABEL, HOSTNAME_LABEL, TYPE_LABEL};
use crate::cloud::{Facts, Group, Size, Stamp, TemplateVersion, UserData, Zone};
use crate::eks::ami::{AmiType, OperatingSystem};
use crate::inputs::Taint;
use crate::resolve::Resolver;
use crate::resolve::hints::NodeProfile;
use crate::state::{LiveGroup, State};
use crate::user_data::reading;
use crate::value::TextMap;

/// Inputs that may set the kubelet up in ways that we do not read.
const OPAQUE_INPUTS: [&str; 3] = ["userData", "launchTemplate", "baseLaunchTemplate"];

#[derive(Clone, Debug, PartialEq)]
pub struct Prospect {
    pub(super) size: Size,
    /// Each with the values that it can have.
    pub(super) labels: BTreeMap<String, Vec<String>>,
    pub(super) taints: Vec<Taint>,
    /// The identities of the taints that the group has been asking for.
    pub(super) former_taints: BTreeSet<String>,
    /// Empty if they are not known.
    pub(super) zones: BTreeSet<Zone>,
    pub(super) offer: Offer,
    pub(super) likeness: Likeness,
    /// Whether user data that we do not read may give the nodes other labels.
    pub(super) is_opaque: bool,
}

/// How far the group's present nodes tell what its next ones will be like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Likeness {
    Unknown,
    /// They are launched otherwise, but on the same machines and with the same settings for the kubelet.
    SameRoom,
    Same,
}

impl Prospect {
    /// The nodes of a new group, which may succeed an `old` one.
    pub fn of(resolver: &Resolver, old: Option<&State>) -> Self {
        let profile = NodeProfile::of(resolver).ok();
        let is_opaque = profile.is_none() || OPAQUE_INPUTS.into_iter().any(|it| !resolver.draft.is_unset(it));
        let offer =
            profile.as_ref().and_then(|it| Offer::of(resolver, it, is_opaque).ok()).unwrap_or_default();
        let profile = profile.unwrap_or_default();
        let unlimited = Size { max: i32::MAX, ..old.map(|old| old.retained.size).unwrap_or_default() };
        Self {
            size: resolver.size().unwrap_or(unlimited),
            labels: choices(
                profile.derived_labels().into_iter().chain(profile.own_labels).collect(),
                resolver.instance_types().unwrap_or_default(),
            ),
            taints: Vec::from_iter(profile.taints),
            former_taints: old.map(|old| old.owned.taints.clone()).unwrap_or_default(),
            zones: resolver.zones().unwrap_or_default(),
            offer,
            likeness: Likeness::Unknown,
            is_opaque,
        }
    }

    /// The nodes of the `live` group after an `update`, whose inputs by now are `resolver`'s.
    pub(crate) fn of_update(
        update: &Comparison,
        resolver: &Resolver,
        live: &LiveGroup,
        edit: &NodeEdit,
    ) -> Self {
        let mut prospect = Self::of(resolver, Some(&live.state));
        if !update.sets_the_size() {
            prospect.size = live.state.retained.size;
        }
        prospect.likeness = match update.rolls() {
            false => Likeness::Same,
            true if Self::of(&Resolver { draft: &update.old, ..*resolver }, None)
                .offer
                .is_known_to_be(&prospect.offer) =>
            {
                Likeness::SameRoom
            }
            true => Likeness::Unknown,
        };
        // An update leaves the labels and taints that others gave the group.
        if let Some(group) = live.group().filter(|_| !prospect.is_unforeseen()) {
            let (mut labels, mut taints) = (group.labels.clone(), group.taints.clone());
            edit.apply(&mut labels, &mut taints);
            prospect.labels.extend(labels.into_iter().map(|(key, value)| (key, vec![value])));
            taints.retain(|taint| !prospect.taints.contains(taint));
            prospect.taints.extend(taints);
            prospect.former_taints.extend(group.taints.iter().map(Taint::identity));
        }
        prospect
    }

    /// The next nodes of a group that the run leaves alone. `version` is that of its template, if it could be read.
    pub(super) fn of_group(group: &Group, version: Option<&TemplateVersion>, facts: &Facts) -> Self {
        let types = group.instance_types_with(version);
        let machines =
            types.iter().map(|name| facts.instance_types.get(name)?.as_ref()).collect::<Option<Vec<_>>>();
        let (machines, ami_type) = (machines.unwrap_or_default(), AmiType::from_word(&group.ami_type));
        let architecture = machines.first().and_then(|machine| machine.architecture);
        let built_in = [
            (GROUP_LABEL, Some(&*group.name)),
            ("eks.amazonaws.com/capacityType", Some(group.capacity_type.as_str())),
            ("kubernetes.io/os", ami_type.map(AmiType::os).map(OperatingSystem::in_kubernetes)),
            ("kubernetes.io/arch", architecture.map(|it| it.in_kubernetes())),
        ];
        let built_in = built_in.into_iter().filter_map(|(key, value)| Some((key.into(), value?.into())));
        let zone = |id: &String| Some(facts.subnets.get(id)?.as_ref()?.zone.clone());
        Self {
            size: group.size,
            labels: choices(built_in.chain(group.labels.clone()).collect(), types.clone()),
            taints: group.taints.clone(),
            former_taints: group.taints.iter().map(Taint::identity).collect(),
            zones: group.subnets.iter().map(zone).collect::<Option<_>>().unwrap_or_default(),
            offer: Offer::of_machines(&machines),
            likeness: Likeness::Same,
            is_opaque: group.template.is_some() && version.is_none_or(may_set_labels),
        }
    }

    /// Whether an unknown input keeps us from telling anything of the nodes.
    pub(super) fn is_unforeseen(&self) -> bool {
        !self.labels.contains_key(GROUP_LABEL)
    }
}

/// What we write ourselves sets none unless it says so. Anybody else's user data may fetch them.
fn may_set_labels(version: &TemplateVersion) -> bool {
    let is_ours = Stamp::parse(&version.description).is_some_and(|stamp| stamp.bootstrap.is_none());
    let speaks_of_them = |data: &UserData| {
        reading::decoded(&data.to_base64()).is_none_or(|text| text.to_lowercase().contains("label"))
    };
    version.data.user_data.as_ref().is_some_and(|data| !is_ours || speaks_of_them(data))
}

fn choices(certain: TextMap, types: Vec<String>) -> BTreeMap<String, Vec<String>> {
    let of_types = [TYPE_LABEL, "beta.kubernetes.io/instance-type"].map(|key| (key.into(), types.clone()));
    let mut labels = BTreeMap::from_iter(certain.into_iter().map(|(key, value)| (key, vec![value])));
    labels.extend(of_types.into_iter().filter(|_| !types.is_empty()));
    // Whatever it will be, no pod names it yet.
    labels.insert(HOSTNAME_LABEL.into(), vec![String::new()]);
    labels
}
