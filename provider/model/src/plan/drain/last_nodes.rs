//! The one case in which nodes end under their pods: no node is left in the cluster, and none can come.
//!
//! Without it, CoreDNS's own budget would stop every destroy of a whole stack.

use std::collections::{BTreeMap, BTreeSet};

use super::marks;
use crate::cloud::kubernetes::{GROUP_LABEL, Node, Pod};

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
    /// Those whose nodes all say so. A group that is shrinking to nothing stays, and can grow again.
    deleted_groups: BTreeSet<String>,
    /// Each is made for one pod and takes no other, but that pod may be Karpenter's.
    fargate_nodes: BTreeSet<String>,
}

impl Exodus {
    /// A node that is merely not Ready stays, so that an outage cannot switch the budgets off.
    pub fn among(others: &[Node]) -> Option<Self> {
        let (fargate, rest): (Vec<_>, Vec<_>) = others.iter().partition(|node| node.is_fargate());
        let mut groups = BTreeMap::new();
        for node in rest {
            let group = node.labels.get(GROUP_LABEL).filter(|_| marks::is_draining(node))?;
            *groups.entry(group.clone()).or_insert(true) &= marks::is_being_deleted(node);
        }
        Some(Self {
            deleted_groups: groups.into_iter().filter_map(|(group, goes)| goes.then_some(group)).collect(),
            fargate_nodes: fargate.into_iter().map(|node| node.name.clone()).collect(),
        })
    }

    pub fn is_final(&self, neighbours: &Neighbours, karpenter: &[Pod]) -> bool {
        let stays = |pod: &Pod| pod.node.as_ref().is_some_and(|node| self.fargate_nodes.contains(node));
        !neighbours.has_auto_mode
            && neighbours.groups.iter().all(|group| self.deleted_groups.contains(group))
            && !karpenter.iter().any(stays)
    }
}
