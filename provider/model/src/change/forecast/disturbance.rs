//! A change, as far as pods are concerned.

use std::collections::BTreeSet;

use super::Prospect;
use crate::eks::naming::GroupId;
use crate::inputs::Taint;
use crate::state::State;

/// Kubernetes and EKS set the labels under these, also where we cannot tell to what.
const BUILT_IN_DOMAINS: [&str; 3] = ["kubernetes.io/", "k8s.aws/", "eks.amazonaws.com/"];

#[derive(Clone, Debug)]
pub struct Disturbance {
    pub group: GroupId,
    pub extent: Extent,
    pub node_loss: NodeLoss,
    pub rolls: bool,
    /// `NO_EXECUTE` ones, which evict without asking.
    pub new_taints: Vec<Taint>,
    /// The nodes that the group or its successor has afterwards, if any.
    pub prospect: Option<Prospect>,
    /// The keys of the labels that its nodes have only because the group asks for them.
    pub(super) own_labels: BTreeSet<String>,
}

/// Which of the group's nodes are drained.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Extent {
    NoNode,
    /// They are chosen only when the time comes.
    SomeNodes,
    #[default]
    EveryNode,
}

/// Whether nodes end other than by a roll, so that it is for us to drain them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodeLoss {
    No,
    Perhaps,
    Surely,
}

impl Disturbance {
    /// All the nodes go, and none comes.
    pub fn removal(group: GroupId) -> Self {
        let (new_taints, own_labels) = Default::default();
        Self {
            group,
            extent: Extent::EveryNode,
            node_loss: NodeLoss::Surely,
            rolls: false,
            new_taints,
            prospect: None,
            own_labels,
        }
    }

    /// The nodes of `old` give way to those of `prospect`.
    pub fn of(old: &State, prospect: Option<Prospect>) -> Self {
        let is_built_in = |key: &&String| BUILT_IN_DOMAINS.iter().any(|domain| key.contains(domain));
        let from_bootstrap = old.derived_labels.keys().filter(|key| !is_built_in(key));
        let own_labels = old.labels.keys().chain(from_bootstrap).cloned().collect();
        Self { prospect, own_labels, ..Self::removal(old.retained.id()) }
    }
}
