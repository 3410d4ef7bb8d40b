//! Ending the nodes that a lower size leaves over. Told only the size, the Auto Scaling group would choose
//! for itself, and not the ones that were drained.

use std::collections::{BTreeMap, BTreeSet};

use crate::change::surplus;
use crate::cloud::kubernetes::{Budgets, Node, Pod};
use crate::cloud::{AutoScalingGroup, Instance, Observed, Size};
use crate::inputs::ScalingConfig;
use crate::value::words::counted;

/// Ends instances until no more are left than the `target` has room for. EKS is told the size afterwards.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shrink {
    /// As EKS has it.
    pub size: Size,
    pub target: Size,
    pub batch: usize,
}

impl Shrink {
    /// `None` unless `wish` ends some of the group's instances.
    pub fn of(wish: ScalingConfig, observed: &Observed) -> Option<Self> {
        let (group, live) = (observed.group.as_ref()?, observed.size()?);
        let shrink =
            Self { size: group.size, target: live.fitted_to(wish), batch: super::batch(group, live.desired) };
        let instances = &observed.auto_scaling_group.as_ref()?.instances;
        (shrink.target.desired < live.desired && shrink.surplus(instances) > 0).then_some(shrink)
    }

    pub fn surplus(&self, instances: &[Instance]) -> usize {
        instances.len().saturating_sub(self.target.desired.unsigned_abs() as usize)
    }

    /// Why the size cannot be reached, if it cannot.
    pub fn refusal(&self, instances: &[Instance]) -> Option<String> {
        let protected =
            Vec::from_iter(instances.iter().filter(|it| it.is_protected).map(|it| it.id.as_str()));
        (instances.len() - protected.len() < self.surplus(instances)).then(|| {
            format!(
                "it cannot shrink to {}, since more instances than that are protected from scale-in: {}. Take the \
                 protection off with `aws autoscaling set-instance-protection`, or keep a larger size.",
                counted(self.target.desired.unsigned_abs() as usize, "node"),
                protected.join(", ")
            )
        })
    }

    pub fn choose(
        &self,
        instances: &[Instance],
        nodes: &[Node],
        pods: &[Pod],
        budgets: &Budgets,
    ) -> BTreeSet<String> {
        let mut by_node = BTreeMap::<_, Vec<_>>::new();
        for pod in pods.iter().filter(|pod| pod.must_move()) {
            by_node.entry(pod.node.as_deref()).or_default().push(pod);
        }
        let nodes = nodes.iter().map(|node| (node, by_node.remove(&Some(&*node.name)).unwrap_or_default()));
        surplus::choose(self.surplus(instances), instances, nodes, budgets)
    }

    /// An instance cannot end at the minimum, so EKS may have to be told these sizes first. Any lower maximum
    /// or size would let the Auto Scaling group choose, so the live size goes along.
    pub fn room(&self, live: &AutoScalingGroup) -> Option<Size> {
        let max = self.size.max.max(live.desired);
        (self.target.desired < self.size.min).then_some(Size {
            min: self.target.min,
            max,
            desired: live.desired,
        })
    }

    /// The `drained` instances to end, in an order that keeps the zones level wherever it is cut off. The group
    /// may have changed since they were chosen, and then some are left for the next choice.
    pub fn ending(&self, instances: &[Instance], drained: &BTreeSet<String>) -> Vec<String> {
        let mut left = Vec::from_iter(instances);
        let next = || {
            let mut sizes = BTreeMap::<&str, usize>::new();
            left.iter().for_each(|instance| *sizes.entry(&instance.zone).or_default() += 1);
            let rank =
                |it: &Instance| (!it.is_protected, sizes.get(&*it.zone).copied(), drained.contains(&it.id));
            let (position, (may_end, _, is_drained)) =
                left.iter().map(|it| rank(it)).enumerate().max_by_key(|it| it.1)?;
            (may_end && is_drained).then(|| left.swap_remove(position).id.clone())
        };
        std::iter::from_fn(next).take(self.surplus(instances)).collect()
    }
}
