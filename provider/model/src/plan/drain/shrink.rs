//! Choosing the nodes that a lower size ends. Told only the size, the Auto Scaling group would choose
//! for itself, and not the ones that were drained.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::marks;
use crate::cloud::kubernetes::{Allowance, Budgets, Node, Pod};
use crate::cloud::{ConfigChange, Instance, Observed, ScalingChange, Size};
use crate::inputs::ScalingConfig;
use crate::plan::Step;

/// The size that `wish` leads to, if that ends any of the group's instances.
pub fn target(wish: ScalingConfig, observed: &Observed) -> Option<Size> {
    let (live, nodes) = (observed.size()?, observed.auto_scaling_group.as_ref()?);
    Some(live.fitted_to(wish))
        .filter(|target| target.desired < live.desired && surplus(&nodes.instances, *target) > 0)
}

pub fn surplus(instances: &[Instance], target: Size) -> usize {
    instances.len().saturating_sub(target.desired.unsigned_abs() as usize)
}

/// First those that an earlier run began to drain, then dead ones, and then from the fullest zone.
/// A node with a pod that cannot be evicted goes only if no other will do.
pub fn choose(
    instances: &[Instance],
    target: Size,
    nodes: &[Node],
    pods: &[Pod],
    budgets: &Budgets,
) -> BTreeSet<String> {
    let mut load = BTreeMap::<&str, (bool, usize)>::new();
    for pod in pods.iter().filter(|pod| pod.must_move()) {
        let (is_blocked, count) = load.entry(pod.node.as_deref().unwrap_or_default()).or_default();
        let covering = budgets.covering(pod);
        *is_blocked |=
            covering.len() > 1 || covering.iter().any(|budget| budget.allowance() == Allowance::Never);
        *count += 1;
    }
    let nodes: BTreeMap<&str, &Node> =
        nodes.iter().filter_map(|node| Some((node.instance_id.as_deref()?, node))).collect();

    // Each zone's instances, the first to go last.
    let mut zones = BTreeMap::<&str, Vec<_>>::new();
    for Instance { id, zone } in instances {
        let node = nodes.get(id.as_str());
        let (is_blocked, pods) =
            node.and_then(|node| load.get(node.name.as_str())).copied().unwrap_or_default();
        let urgency = (
            node.is_some_and(|node| marks::is_draining(node)),
            !node.is_some_and(|node| node.is_ready),
            !is_blocked,
        );
        zones.entry(zone).or_default().push((urgency, Reverse(pods), id));
    }
    zones.values_mut().for_each(|zone| zone.sort());
    let next = || {
        let rank = |zone: &&mut Vec<_>| zone.last().map(|&(urgency, pods, _)| (urgency, zone.len(), pods));
        zones.values_mut().max_by_key(rank)?.pop().map(|(_, _, id)| id.clone())
    };
    std::iter::from_fn(next).take(surplus(instances, target)).collect()
}

/// Ends the `drained` instances, as far as the group still has too many.
pub fn end(observed: &Observed, target: Size, drained: &BTreeSet<String>) -> Vec<Step> {
    let Some((group, nodes)) = observed.group.as_ref().zip(observed.auto_scaling_group.as_ref()) else {
        return vec![];
    };
    // An instance cannot end at the minimum. Any lower maximum or size would let the Auto Scaling group
    // choose, so the live size goes along, in place of the one that EKS remembers.
    let live = Size { min: target.min, max: group.size.max.max(nodes.desired), desired: nodes.desired };
    let room = (target.desired < group.size.min).then(|| tell_eks(live));
    let ending = nodes.instances.iter().filter(|instance| drained.contains(&instance.id));
    let ending =
        ending.take(surplus(&nodes.instances, target)).map(|instance| Step::EndInstance(instance.id.clone()));
    room.into_iter().chain(ending).collect()
}

/// Only once there is no [`surplus`] left does this end no node.
pub fn tell_eks(Size { min, max, desired }: Size) -> Step {
    let scaling = Some(ScalingChange { min, max, desired: Some(desired) });
    Step::Configure(Box::new(ConfigChange { scaling, ..ConfigChange::default() }))
}
