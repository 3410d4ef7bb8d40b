//! What a node of a group will look like to Kubernetes.

use std::collections::BTreeSet;

use super::resources;
use crate::cloud::kubernetes::GROUP_LABEL;
use crate::eks::ami::AmiType;
use crate::inputs::Taint;
use crate::resolve::Resolver;
use crate::value::{Known, TextMap};

/// Only what is true of every node of the group, whichever type and zone it gets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeProfile {
    /// From the input `labels`.
    pub own_labels: TextMap,
    /// From kubelet flags and Bottlerocket's settings.
    pub bootstrap_labels: TextMap,
    /// Those that EKS and Kubernetes add, the most useful to the autoscaler first. The launch
    /// template's are not among them: its version is known only once it is made.
    pub built_in_labels: Vec<(&'static str, String)>,
    pub taints: BTreeSet<Taint>,
    /// Allocatable quantities, the most useful to the autoscaler first.
    pub resources: Vec<(&'static str, String)>,
}

impl NodeProfile {
    pub fn of(resolver: &Resolver) -> Known<Self> {
        let kubelet = resolver.kubelet_settings()?;
        let given: Vec<Taint> = resolver.draft.get_or_default("taints")?;
        let mut seen = BTreeSet::new();
        let taints = given
            .iter()
            .chain(&kubelet.taints)
            .filter(|taint| seen.insert(taint.identity()))
            .cloned()
            .collect();
        Ok(Self {
            own_labels: resolver.draft.get_or_default("labels")?,
            built_in_labels: built_in_labels(resolver)?,
            taints,
            resources: resources::allocatable(resolver, &kubelet)?,
            bootstrap_labels: kubelet.labels,
        })
    }

    /// The labels that are not the group's own, and that AWS so cannot tell us later.
    pub fn derived_labels(&self) -> TextMap {
        let built_in = self.built_in_labels.iter().map(|(key, value)| ((*key).into(), value.clone()));
        built_in.chain(self.bootstrap_labels.clone()).collect()
    }

    /// For a group that keeps the name which an earlier run gave it.
    pub(crate) fn rename(&mut self, name: &str) {
        self.built_in_labels
            .iter_mut()
            .filter(|(key, _)| *key == GROUP_LABEL)
            .for_each(|(_, value)| *value = name.into());
    }
}

fn built_in_labels(resolver: &Resolver) -> Known<Vec<(&'static str, String)>> {
    let os = resolver.evident_os()?.map(|os| os.in_kubernetes().to_owned());
    let architecture = match resolver.machines()?.first() {
        Some((_, machine)) => machine.architecture,
        None => resolver.stock_type()?.map(AmiType::architecture),
    };
    let architecture = architecture.map(|it| it.in_kubernetes().to_owned());
    let windows_build =
        resolver.stock_type()?.and_then(|ami_type| ami_type.windows_build()).map(String::from);
    let instance_type = the_only(resolver.instance_types()?);
    let zone = the_only(Vec::from_iter(resolver.zones()?));
    let (zone, zone_id) = zone.map(|zone| (zone.name, zone.id)).unzip();
    let region = Some(resolver.facts.region.clone());

    let labels = [
        // The autoscaler takes every node for a Linux one, and older releases misname this label.
        ("kubernetes.io/os", os.clone()),
        ("eks.amazonaws.com/capacityType", Some(resolver.capacity_type()?.to_string())),
        (GROUP_LABEL, Some(resolver.name()?)),
        ("node.kubernetes.io/windows-build", windows_build),
        // It infers the next four by itself.
        ("kubernetes.io/arch", architecture.clone()),
        ("topology.kubernetes.io/zone", zone.clone()),
        ("node.kubernetes.io/instance-type", instance_type.clone()),
        ("topology.kubernetes.io/region", region.clone()),
        ("topology.k8s.aws/zone-id", zone_id.flatten()),
        ("beta.kubernetes.io/os", os),
        ("beta.kubernetes.io/arch", architecture),
        ("beta.kubernetes.io/instance-type", instance_type),
        ("failure-domain.beta.kubernetes.io/zone", zone),
        ("failure-domain.beta.kubernetes.io/region", region),
    ];
    Ok(labels.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
}

fn the_only<T: PartialEq>(mut items: Vec<T>) -> Option<T> {
    let last = items.pop()?;
    items.iter().all(|item| *item == last).then_some(last)
}
