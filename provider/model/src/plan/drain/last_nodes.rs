//! The one case in which nodes end under their pods: no node is left in the cluster, and none can come.
//!
//! Without it, CoreDNS's own budget would stop every destroy of a whole stack.
//!
//! Groups that go together may be removed by different processes. A cordon proves nothing, since a run that was
//! killed leaves it on a group that may then stay. So each removal writes a pulse, and believes only those that
//! were written after it began.

use std::collections::BTreeSet;
use std::time::Duration;

use super::marks;
use crate::cloud::kubernetes::{GROUP_LABEL, Node, NodePatch, Pod};

const TIME_BETWEEN_PULSES: Duration = Duration::from_secs(10);

/// What AWS says of the rest of the cluster.
#[derive(Clone, Debug, Default)]
pub struct Neighbours {
    pub has_auto_mode: bool,
    /// The other groups that can start a node, whatever their size.
    pub groups: Vec<String>,
}

/// A cluster in which every node is being drained.
#[derive(Debug)]
pub(super) struct Exodus {
    has_other_groups: bool,
    /// Those that have a pulse. A group that is shrinking to nothing has none, and can grow again.
    removed_groups: BTreeSet<String>,
    /// Each is made for one pod and takes no other, but that pod may be Karpenter's.
    fargate_nodes: BTreeSet<String>,
}

impl Exodus {
    /// A node that is merely not Ready stays, so that an outage cannot switch the budgets off.
    pub fn among(others: &[Node], began: Duration, now: Duration) -> Option<Self> {
        let (fargate, rest): (Vec<_>, Vec<_>) = others.iter().partition(|node| node.is_fargate());
        // One from far in the future comes from a wrong clock.
        let is_live = |pulse| began < pulse && pulse < now + TIME_BETWEEN_PULSES;
        let mut removed_groups = BTreeSet::new();
        for node in &rest {
            let group = node.labels.get(GROUP_LABEL).filter(|_| node.is_draining())?;
            removed_groups.extend(marks::last_pulse(node).is_some_and(is_live).then(|| group.clone()));
        }
        Some(Self {
            has_other_groups: !rest.is_empty(),
            removed_groups,
            fargate_nodes: fargate.into_iter().map(|node| node.name.clone()).collect(),
        })
    }

    /// For one of our `own` nodes, if it is time and there is anybody to tell.
    pub fn pulse(&self, own: &Node, now: Duration) -> Option<NodePatch> {
        let is_recent = marks::last_pulse(own).is_some_and(|it| it <= now && now < it + TIME_BETWEEN_PULSES);
        (self.has_other_groups && own.is_draining() && !is_recent).then(|| marks::pulse(own, now))
    }

    pub fn is_final(&self, neighbours: &Neighbours, karpenter: &[Pod]) -> bool {
        let stays = |pod: &Pod| pod.node.as_ref().is_some_and(|node| self.fargate_nodes.contains(node));
        !neighbours.has_auto_mode
            && neighbours.groups.iter().all(|group| self.removed_groups.contains(group))
            && !karpenter.iter().any(stays)
    }
}
