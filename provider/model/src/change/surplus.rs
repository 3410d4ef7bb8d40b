//! Choosing the nodes that a lower size ends. The forecast and the drain make the same choice.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::cloud::Instance;
use crate::cloud::kubernetes::{Allowance, Budgets, Node, Pod};

/// How gladly a node is given up. The greatest goes first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Expendability {
    pods_can_move: bool,
    pods_are_willing: bool,
    /// An earlier run began to drain it.
    is_draining: bool,
    is_dead: bool,
    pods: Reverse<usize>,
}

/// The ids of the `surplus` instances, given the `nodes` with the pods that would have to leave each.
///
/// They are always from a fullest zone: once the zones differ by two, `AZRebalance` ends a node with no drain.
pub(crate) fn choose<'a>(
    surplus: usize,
    instances: &[Instance],
    nodes: impl Iterator<Item = (&'a Node, Vec<&'a Pod>)>,
    budgets: &Budgets,
) -> BTreeSet<String> {
    let nodes = BTreeMap::from_iter(nodes.map(|(node, pods)| (node.instance_id.as_deref(), (node, pods))));

    // Each zone's size, and the instances that it can spare, the first to go last.
    let mut zones = BTreeMap::<&str, (usize, Vec<_>)>::new();
    for instance in instances {
        let (node, pods) = nodes.get(&Some(instance.id.as_str())).map(|(node, pods)| (*node, pods)).unzip();
        let rank = Expendability::of(node, pods.map_or(&[], Vec::as_slice), budgets);
        let has_volumes = node.is_some_and(|node| node.has_volumes_in_use);
        let (size, spare) = zones.entry(&instance.zone).or_default();
        *size += 1;
        spare.extend((!instance.is_protected).then_some((rank, has_volumes, &instance.id)));
    }
    zones.values_mut().for_each(|(_, spare)| spare.sort_by_key(|&(rank, volumes, id)| (rank, !volumes, id)));
    let next = || {
        let rank = |(size, spare): &&mut (usize, Vec<(Expendability, bool, _)>)| {
            let (mut rank, has_volumes, _) = *spare.last()?;
            // A volume cannot leave its zone.
            rank.pods_can_move &= !(has_volumes && *size == 1);
            Some((*size, rank))
        };
        let (size, spare) = zones.values_mut().max_by_key(rank)?;
        *size -= 1;
        spare.pop().map(|(_, _, id)| id.clone())
    };
    std::iter::from_fn(next).take(surplus).collect()
}

impl Expendability {
    fn of(node: Option<&Node>, pods: &[&Pod], budgets: &Budgets) -> Self {
        let is_blocked = |pod: &&Pod| match budgets.covering(pod)[..] {
            [] => false,
            [budget] => budget.allowance() == Allowance::Never,
            _ => true,
        };
        let would_rather_stay =
            |pod: &&Pod| pod.asks_to_stay || pod.controller.is_none() || pod.needs.tolerates_cordons();
        Self {
            pods_can_move: !pods.iter().any(is_blocked),
            pods_are_willing: !pods.iter().any(would_rather_stay),
            is_draining: node.is_some_and(Node::is_draining),
            is_dead: !node.is_some_and(|node| node.is_ready),
            pods: Reverse(pods.len()),
        }
    }
}
