//! The tags and settings that we keep on a group's Auto Scaling group.

use std::collections::BTreeSet;

use serde_json::json;

use super::node::NodeProfile;
use crate::cloud::TemplateRef;
use crate::inputs::{AutoscalerHints, ScalingProcess, Taint};
use crate::resolve::Resolver;
use crate::value::words::fold;
use crate::value::{Known, TextMap, json};

pub(crate) const MAX_ASG_TAGS: usize = 50;
/// How many of those EKS takes.
pub(crate) const TAGS_OF_EKS: usize = 5;
const MAX_KEY: usize = 128;
const HINT: &str = "k8s.io/cluster-autoscaler/node-template/";

/// Of the built-in labels, this many matter more than any resource.
const VITAL_LABELS: usize = 2;
/// Past these come only old names for the same things, which stay out of the scarce tags.
const RETIRED_LABELS: [&str; 2] = ["beta.kubernetes.io/", "failure-domain.beta.kubernetes.io/"];

/// The autoscaler would take a hint for one of these labels for the name of the cluster or group to ask EKS about.
pub(crate) const MISREAD_LABELS: [&str; 2] = ["cluster-name", "nodegroup-name"];

#[derive(Clone, Copy)]
pub enum OptionKind {
    Fraction,
    Duration,
    Flag,
}

/// The autoscaler's per-group options. It ignores any other name without a word.
pub(crate) const OPTIONS: [(&str, OptionKind); 5] = [
    ("scaleDownUtilizationThreshold", OptionKind::Fraction),
    ("scaleDownGpuUtilizationThreshold", OptionKind::Fraction),
    ("scaleDownUnneededTime", OptionKind::Duration),
    ("scaleDownUnreadyTime", OptionKind::Duration),
    ("ignoreDaemonSetsUtilization", OptionKind::Flag),
];

/// The kind of the option `name`, or else the names that there are.
pub(crate) fn option_kind(name: &str) -> Result<OptionKind, [&'static str; 5]> {
    let known = OPTIONS.iter().find(|(known, _)| fold(known) == fold(name));
    known.map(|(_, kind)| *kind).ok_or(OPTIONS.map(|(known, _)| known))
}

/// The Auto Scaling group as it should be.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AutoScaling {
    cluster: String,
    propagated: TextMap,
    /// `None` when hints are off.
    hints: Option<AutoscalerHints>,
    pub suspended: BTreeSet<ScalingProcess>,
}

#[derive(Debug, Default)]
pub struct WantedTags {
    pub tags: TextMap,
    /// Derived hints for which there was no room, by their names.
    pub left_out: Vec<String>,
    /// The keys of the derived hints that there was room for.
    pub derived: BTreeSet<String>,
}

impl Resolver<'_> {
    /// A hash of the in-place inputs behind the Auto Scaling group's tags, if they ask for any.
    /// A refresh can change those inputs with no update to follow, and this gives that away.
    pub fn hint_basis(&self) -> Known<Option<String>> {
        let wanted = AutoScaling::of(self)?;
        let hinted =
            ["labels", "taints"].map(|input| self.draft.canonical(input).filter(|_| wanted.hints.is_some()));
        let basis = json!([wanted.propagated, wanted.hints.is_some(), hinted]);
        Ok((!wanted.propagated.is_empty() || wanted.hints.is_some())
            .then(|| json::short_hash(basis.to_string())))
    }

    pub(crate) fn hints_are_on(&self) -> Known<bool> {
        match self.draft.get("autoscalerHints.enabled")? {
            Some(chosen) => Ok(chosen),
            None if self.draft.is_set("autoscalerHints") => Ok(true),
            None => Ok(self
                .draft
                .get::<i32>("scalingConfig.minSize")?
                .map_or_else(|| Ok(self.size()?.min), Ok)?
                == 0),
        }
    }
}

impl AutoScaling {
    pub(crate) fn of(resolver: &Resolver) -> Known<Self> {
        let propagates = resolver.draft.get("propagateTags")? != Some(false);
        Ok(Self {
            cluster: resolver.cluster_name().unwrap_or_default(),
            propagated: if propagates { resolver.tags()? } else { TextMap::new() },
            hints: if resolver.hints_are_on()? {
                Some(resolver.draft.get_or_default("autoscalerHints")?)
            } else {
                None
            },
            suspended: resolver.draft.get_or_default("suspendedProcesses")?,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.propagated.is_empty() && self.hints.is_none() && self.suspended.is_empty()
    }

    /// What the user asked for, however much that is, and as many derived hints as fit in `room`.
    pub fn tags(&self, node: &NodeProfile, template: Option<&TemplateRef>, room: usize) -> WantedTags {
        let mut tags = self.hints.as_ref().map(|hints| stated_hints(hints, node)).unwrap_or_default();
        tags.extend(self.propagated.clone());
        // The autoscaler finds the group by EKS's tags, so those are never ours to write or remove.
        let of_eks = [
            "k8s.io/cluster-autoscaler/enabled".into(),
            format!("k8s.io/cluster-autoscaler/{}", self.cluster),
            format!("kubernetes.io/cluster/{}", self.cluster),
        ];
        tags.retain(|key, _| !of_eks.contains(key) && key.chars().count() <= MAX_KEY);

        let mut wanted = WantedTags { tags, ..WantedTags::default() };
        for (kind, name, value) in self.hints.iter().flat_map(|_| derived_hints(node, template)) {
            let key = format!("{HINT}{kind}/{name}");
            if wanted.tags.contains_key(&key) {
                continue;
            }
            if wanted.tags.len() < room {
                wanted.derived.insert(key.clone());
                wanted.tags.insert(key, value);
            } else {
                wanted.left_out.push(name.into());
            }
        }
        wanted
    }

    /// The longest name that fits in the key of a hint of this kind.
    pub(crate) fn longest_name(kind: &str) -> usize {
        MAX_KEY - HINT.len() - kind.len() - 1
    }
}

fn stated_hints(hints: &AutoscalerHints, node: &NodeProfile) -> TextMap {
    let labels = node
        .bootstrap_labels
        .iter()
        .chain(&node.own_labels)
        .filter(|(key, _)| !MISREAD_LABELS.contains(&key.as_str()))
        .map(|(key, value)| ("label", key.clone(), value.clone()));
    // A key has one tag, so where it has several effects the last one here, the strictest, wins.
    let mut taints: Vec<&Taint> = node.taints.iter().collect();
    taints.sort_by_key(|taint| std::cmp::Reverse(taint.effect));
    let taints = taints.into_iter().map(|taint| ("taint", taint.key.clone(), taint.value_and_effect()));
    let resources = hints
        .resources
        .iter()
        .flatten()
        .map(|(name, quantity)| ("resources", name.clone(), quantity.clone()));
    let options = hints
        .options
        .iter()
        .flatten()
        .map(|(name, value)| ("autoscaling-options", fold(name), value.clone()));
    let all = labels.chain(taints).chain(resources).chain(options);
    all.map(|(kind, name, value)| (format!("{HINT}{kind}/{name}"), value)).collect()
}

/// The most useful first.
fn derived_hints(
    node: &NodeProfile,
    template: Option<&TemplateRef>,
) -> Vec<(&'static str, &'static str, String)> {
    let current =
        node.built_in_labels.iter().filter(|(key, _)| !RETIRED_LABELS.iter().any(|old| key.starts_with(old)));
    let labels = current.cloned().chain(template.into_iter().flat_map(TemplateRef::node_labels));
    let mut hints: Vec<_> = labels.map(|(key, value)| ("label", key, value)).collect();
    let resources = node.resources.iter().map(|(name, quantity)| ("resources", *name, quantity.clone()));
    let after_the_vital = VITAL_LABELS.min(hints.len());
    hints.splice(after_the_vital..after_the_vital, resources);
    hints
}
