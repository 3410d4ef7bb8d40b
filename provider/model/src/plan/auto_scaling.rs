//! What changes on the Auto Scaling group. EKS's tags, and those of other tools, are left alone.

use std::collections::BTreeSet;

use crate::cloud::{AutoScalingGroup, MapChange, TemplateRef};
use crate::resolve::hints::{AutoScaling, MAX_ASG_TAGS, NodeProfile, WantedTags};
use crate::state::AutoScalingRecord;

#[derive(Clone, Debug, PartialEq)]
pub struct AutoScalingGoal {
    pub auto_scaling: AutoScaling,
    pub node: NodeProfile,
}

#[derive(Debug)]
pub struct AutoScalingChange {
    pub tags: Option<MapChange>,
    pub suspend: Vec<String>,
    pub resume: Vec<String>,
    /// What is ours afterwards.
    pub outcome: AutoScalingRecord,
    /// Derived hints for which there is no room.
    pub left_out: Vec<String>,
}

impl AutoScalingChange {
    /// `template` is the version that the nodes run by now, and `ours` what earlier runs set.
    pub fn between(
        goal: &AutoScalingGoal,
        template: Option<&TemplateRef>,
        live: &AutoScalingGroup,
        ours: &AutoScalingRecord,
    ) -> Self {
        let tags_within = |room| goal.auto_scaling.tags(&goal.node, template, room);
        // A run that was killed may have written tags that no state records.
        let could_be_ours = tags_within(usize::MAX).tags;
        // A hint that somebody else wrote outranks one that we merely derived.
        let is_theirs = |key: &String| {
            !ours.tags.contains_key(key)
                && live.tags.get(key).is_some_and(|value| could_be_ours.get(key) != Some(value))
        };
        let removable: BTreeSet<String> =
            ours.tags.keys().chain(could_be_ours.keys()).filter(|key| !is_theirs(key)).cloned().collect();
        let fitted_to = |room| {
            let mut wanted = tags_within(room);
            wanted.tags.retain(|key, _| !(wanted.derived.contains(key) && is_theirs(key)));
            wanted
        };
        let fits = |wanted: &WantedTags| {
            let kept = live.tags.keys().filter(|key| !removable.contains(*key) && !key.starts_with("aws:"));
            kept.chain(wanted.tags.keys()).collect::<BTreeSet<_>>().len() <= MAX_ASG_TAGS
        };
        let wanted = (1..=MAX_ASG_TAGS).rev().map(fitted_to).find(fits).unwrap_or_else(|| fitted_to(0));

        let suspended: BTreeSet<String> =
            goal.auto_scaling.suspended.iter().map(ToString::to_string).collect();
        Self {
            tags: MapChange::between(&live.tags, &wanted.tags, &removable),
            suspend: (&suspended - &live.suspended).into_iter().collect(),
            resume: (&(&ours.suspended - &suspended) & &live.suspended).into_iter().collect(),
            outcome: AutoScalingRecord { tags: wanted.tags, suspended },
            left_out: wanted.left_out,
        }
    }
}
