//! The disruption budgets that would hold a drain or a roll up.

use std::collections::{BTreeMap, BTreeSet};

use super::census::{Census, Home};
use crate::cloud::kubernetes::{Allowance, Budget, Node, Pod};

/// The budgets that refuse to let some pods go, by namespace and name.
#[derive(Debug, Default)]
pub struct Blockers(pub BTreeMap<(String, String), Blocker>);

#[derive(Debug)]
pub struct Blocker {
    pub block: Block,
    /// As `namespace/name`.
    pub pods: BTreeSet<String>,
    /// The pod that the budget is waiting for, in words.
    pub(super) awaited: Option<String>,
}

/// The most lasting first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Block {
    /// Kubernetes evicts no pod that is under two budgets, however generous they are.
    Overlap,
    Never,
    ForNow,
}

impl Blockers {
    /// What holds up a roll of `group`. EKS cordons the nodes that it is about to drain.
    pub fn of_roll(group: &str, census: &Census) -> Self {
        Self::on(group, census, |node| node.is_cordoned)
    }

    /// What made a roll fail. EKS has `named` nodes or instances, which it may have removed since.
    pub fn of_failed_roll(group: &str, named: &[String], census: &Census) -> Self {
        let is_named =
            |node: &Node| named.iter().any(|it| *it == node.name || Some(it) == node.instance_id.as_ref());
        let is_any_left = census.of_group(group).any(|home| is_named(&home.node));
        Self::on(group, census, |node| !is_any_left || is_named(node))
    }

    fn on(group: &str, census: &Census, is_meant: impl Fn(&Node) -> bool) -> Self {
        let mut blockers = Self::default();
        let pods = census.of_group(group).filter(|home| is_meant(&home.node)).flat_map(Home::movable_pods);
        pods.for_each(|pod| blockers.consider(pod, census));
        blockers
    }

    /// Whether each of them is only waiting for a pod, so that forcing the roll would be the wrong way out.
    pub fn await_pods(&self) -> bool {
        self.0.values().all(|blocker| blocker.awaited.is_some())
    }

    pub(super) fn consider(&mut self, pod: &Pod, census: &Census) {
        let covering = census.budgets.covering(pod);
        for budget in &covering {
            let block = if covering.len() > 1 { Some(Block::Overlap) } else { block(budget, pod) };
            let Some(block) = block else { continue };
            let key = (budget.namespace.clone(), budget.name.clone());
            let awaited =
                census.awaited.get(&key).filter(|_| block == Block::ForNow && pod.is_ready).cloned();
            let new = || Blocker { block, pods: BTreeSet::new(), awaited: awaited.clone() };
            let blocker = self.0.entry(key).or_insert_with(new);
            if block < blocker.block {
                *blocker = new();
            }
            if block == blocker.block {
                blocker.pods.insert(pod.to_string());
            }
        }
    }
}

fn block(budget: &Budget, pod: &Pod) -> Option<Block> {
    let is_met =
        budget.status.is_some_and(|it| it.desired_healthy > 0 && it.current_healthy >= it.desired_healthy);
    match budget.allowance() {
        Allowance::Now(_) => None,
        _ if !pod.is_ready && (budget.lets_unready_pods_go || is_met) => None,
        Allowance::Later => Some(Block::ForNow),
        Allowance::Never => Some(Block::Never),
    }
}
