//! What can be foreseen of nodes that a change will make or alter.

use std::collections::{BTreeMap, BTreeSet};

use crate::cloud::Group;
use crate::inputs::Taint;
use crate::resolve::Resolver;
use crate::resolve::hints::NodeProfile;
use crate::state::State;

/// By the name that a group has now, or is to get. `None` is a group that is left with no node.
pub type Prospects = BTreeMap<String, Option<Prospect>>;

/// Inputs that may set labels in ways that we do not read.
const OPAQUE_INPUTS: [&str; 3] = ["userData", "launchTemplate", "baseLaunchTemplate"];

/// The default foresees nothing, and so suits every pod.
#[derive(Clone, Debug, Default)]
pub struct Prospect {
    /// Each with the values that it can have.
    pub(super) labels: BTreeMap<String, Vec<String>>,
    /// Whether those are all that the group asks for. Controllers may still add others.
    pub(super) has_all_own_labels: bool,
    pub(super) taints: BTreeSet<Taint>,
    /// The identities of the taints that the group has been asking for.
    pub(super) former_taints: BTreeSet<String>,
}

impl Prospect {
    /// The nodes of a new group, which may succeed an `old` one.
    pub fn of(resolver: &Resolver, old: Option<&State>) -> Self {
        let Ok(profile) = NodeProfile::of(resolver) else { return Self::default() };
        let certain = profile.derived_labels().into_iter().chain(profile.own_labels);
        let mut labels: BTreeMap<_, _> = certain.map(|(key, value)| (key, vec![value])).collect();

        let zone = |subnet: &String| Some(resolver.facts.subnets.get(subnet)?.as_ref()?.name.clone());
        let zones = resolver.subnets().ok().and_then(|subnets| subnets.iter().map(zone).collect());
        let choices = [
            ("topology.kubernetes.io/zone", zones),
            ("node.kubernetes.io/instance-type", resolver.instance_types().ok()),
            // Whatever it will be, no pod names it yet.
            ("kubernetes.io/hostname", Some(vec![String::new()])),
        ];
        for (key, values) in choices {
            labels.extend(values.filter(|it: &Vec<_>| !it.is_empty()).map(|values| (key.into(), values)));
        }
        Self {
            labels,
            has_all_own_labels: OPAQUE_INPUTS.into_iter().all(|input| resolver.draft.is_unset(input)),
            taints: profile.taints,
            former_taints: old.map(|old| old.owned.taints.clone()).unwrap_or_default(),
        }
    }

    /// The nodes of the `live` group after an update, which leaves the labels that others gave it.
    pub(crate) fn of_update(resolver: &Resolver, old: &State, live: Option<&Group>, rolls: bool) -> Self {
        let mut prospect = Self::of(resolver, Some(old));
        let labels = live.into_iter().flat_map(|group| &group.labels);
        for (key, value) in labels.filter(|(key, _)| !old.owned.labels.contains(*key)) {
            prospect.labels.entry(key.clone()).or_insert_with(|| vec![value.clone()]);
        }
        if !rolls {
            prospect.labels.remove("kubernetes.io/hostname");
        }
        prospect
    }
}
