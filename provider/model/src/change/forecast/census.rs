//! A cluster's nodes, pods and budgets, indexed once for the forecasts of all its groups.

use std::collections::{BTreeMap, BTreeSet};

use super::fit::is_passing;
use crate::cloud::kubernetes::{Budgets, GROUP_LABEL, Node, Pod};
use crate::inputs::Taint;
use crate::value::TextMap;

#[derive(Debug)]
pub struct Census {
    /// Each group's nodes, with the pods that would have to leave them.
    groups: BTreeMap<String, Vec<(Node, Vec<Pod>)>>,
    /// Of the nodes that take pods, by their group if they have one.
    pub(super) shapes: BTreeMap<Option<String>, BTreeSet<Shape>>,
    pub(super) budgets: Budgets,
    /// For each budget that has pods which are not Ready, by namespace and name: one of those, in words.
    pub(super) awaited: BTreeMap<(String, String), String>,
}

/// What some pod cares about in a node. A cluster has far fewer shapes than nodes.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Shape {
    pub labels: TextMap,
    pub taints: BTreeSet<Taint>,
}

impl Census {
    pub fn new(nodes: Vec<Node>, pods: Vec<Pod>, budgets: Budgets) -> Self {
        let mut unready = BTreeMap::<_, Vec<_>>::new();
        for pod in pods.iter().filter(|pod| pod.must_move() && !pod.is_ready && pod.deletion_time.is_none()) {
            for budget in budgets.covering(pod) {
                unready.entry((budget.namespace.clone(), budget.name.clone())).or_default().push(pod);
            }
        }
        let telling =
            |(budget, pods): (_, Vec<_>)| Some((budget, Pod::most_telling(pods.into_iter())?.as_awaited()));
        let awaited = unready.into_iter().filter_map(telling).collect();

        let (mut by_node, mut selected) = (BTreeMap::<String, Vec<Pod>>::new(), BTreeSet::new());
        for pod in pods.into_iter().filter(|pod| pod.must_move() && pod.deletion_time.is_none()) {
            let required = pod.node_affinity.iter().flat_map(|term| &term.0).map(|it| &it.key);
            selected.extend(pod.node_selector.keys().chain(required).cloned());
            if let Some(node) = pod.node.clone() {
                by_node.entry(node).or_default().push(pod);
            }
        }
        let mut census = Self { groups: BTreeMap::new(), shapes: BTreeMap::new(), budgets, awaited };
        for node in nodes {
            let group = node.labels.get(GROUP_LABEL).cloned();
            if !(node.is_cordoned || node.is_fargate()) {
                let labels = node.labels.iter().filter(|(key, _)| selected.contains(*key));
                census.shapes.entry(group.clone()).or_default().insert(Shape {
                    labels: labels.map(|(key, value)| (key.clone(), value.clone())).collect(),
                    taints: node.taints.iter().filter(|taint| !is_passing(taint)).cloned().collect(),
                });
            }
            if let Some(group) = group {
                let pods = by_node.remove(&node.name).unwrap_or_default();
                census.groups.entry(group).or_default().push((node, pods));
            }
        }
        census
    }

    pub(super) fn of_group(&self, name: &str) -> impl Iterator<Item = &(Node, Vec<Pod>)> + use<'_> {
        self.groups.get(name).into_iter().flatten()
    }
}
