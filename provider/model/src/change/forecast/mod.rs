//! What will become of the pods when nodes go: which move, which budgets block, and which fit nowhere.

mod census;
mod disturbance;
mod fit;
mod prospect;
mod wording;

use std::collections::{BTreeMap, BTreeSet};

pub use self::census::Census;
pub use self::disturbance::{Disturbance, Extent, NodeLoss};
use self::fit::Hosts;
pub use self::prospect::{Prospect, Prospects};
use crate::cloud::kubernetes::{Allowance, Budget, Node, Pod, Tally, Workload};
use crate::inputs::Taint;

#[derive(Debug, Default)]
pub struct Forecast {
    pub extent: Extent,
    pub nodes: Vec<String>,
    pub moving: Tally,
    pub blockers: Blockers,
    /// With the reason.
    pub stranded: BTreeMap<Workload, (usize, String)>,
    new_taints: Vec<Taint>,
    /// What `new_taints` evict.
    tainted: Tally,
    without_controller: Tally,
    with_empty_dir: usize,
    asking_to_stay: Tally,
    asking_to_finish: Tally,
    tolerating_cordons: Tally,
}

/// The budgets that refuse to let some pods go, by namespace and name.
#[derive(Debug, Default)]
pub struct Blockers(pub BTreeMap<(String, String), Blocker>);

#[derive(Debug)]
pub struct Blocker {
    pub block: Block,
    /// As `namespace/name`.
    pub pods: BTreeSet<String>,
    /// The pod that the budget is waiting for, in words.
    awaited: Option<String>,
}

/// The most lasting first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Block {
    /// Kubernetes evicts no pod that is under two budgets, however generous they are.
    Overlap,
    Never,
    ForNow,
}

impl Forecast {
    /// `others` has what the same run is known to do to the cluster's other groups.
    pub fn of(disturbance: &Disturbance, census: &Census, others: &Prospects) -> Self {
        let (extent, new_taints) = (disturbance.extent, disturbance.new_taints.clone());
        let mut forecast = Self { extent, new_taints, ..Self::default() };
        let mut hosts = Hosts::after(disturbance, census, others);
        for (node, pods) in census.of_group(&disturbance.group.name) {
            forecast.nodes.push(node.name.clone());
            for pod in pods {
                let is_tainted = !disturbance.new_taints.iter().all(|taint| fit::tolerates(pod, taint));
                if is_tainted {
                    add(&mut forecast.tainted, pod);
                } else if extent == Extent::NoNode {
                    continue;
                } else {
                    forecast.blockers.consider(pod, census);
                    if pod.controller.is_some() && pod.tolerates_cordons() {
                        add(&mut forecast.tolerating_cordons, pod);
                    }
                }
                forecast.count(pod);
                // A pod with no controller does not look for another node.
                if let Some(reason) = pod.controller.as_ref().and_then(|_| hosts.why_none_fits(pod)) {
                    forecast.stranded.entry(pod.workload()).or_insert((0, reason)).0 += 1;
                }
            }
        }
        forecast.nodes.sort();
        forecast
    }

    fn count(&mut self, pod: &Pod) {
        add(&mut self.moving, pod);
        self.with_empty_dir += usize::from(pod.has_empty_dir);
        if pod.controller.is_none() && !pod.asks_to_finish() {
            add(&mut self.without_controller, pod);
        }
        if pod.asks_to_finish() {
            add(&mut self.asking_to_finish, pod);
        } else if pod.asks_to_stay {
            add(&mut self.asking_to_stay, pod);
        }
    }
}

fn add(tally: &mut Tally, pod: &Pod) {
    *tally.entry(pod.workload()).or_default() += 1;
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
        let is_any_left = census.of_group(group).any(|(node, _)| is_named(node));
        Self::on(group, census, |node| !is_any_left || is_named(node))
    }

    fn on(group: &str, census: &Census, is_meant: impl Fn(&Node) -> bool) -> Self {
        let mut blockers = Self::default();
        let pods = census.of_group(group).filter(|(node, _)| is_meant(node)).flat_map(|(_, pods)| pods);
        pods.for_each(|pod| blockers.consider(pod, census));
        blockers
    }

    /// Whether each of them is only waiting for a pod, so that forcing the roll would be the wrong way out.
    pub fn await_pods(&self) -> bool {
        self.0.values().all(|blocker| blocker.awaited.is_some())
    }

    fn consider(&mut self, pod: &Pod, census: &Census) {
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
