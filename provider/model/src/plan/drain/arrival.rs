//! Waiting for the nodes of a successor.

use std::time::Duration;

use super::Members;
use crate::cloud::kubernetes::{GROUP_LABEL, Node};
use crate::value::Elapsed;

/// How far a new group is from taking pods.
#[derive(Debug, PartialEq)]
pub struct Arrival {
    group: String,
    wanted: usize,
    /// How many more nodes must be usable.
    pub missing: usize,
    /// What is wrong with the first of those that have joined.
    cause: Option<String>,
}

impl Arrival {
    pub fn of(members: &Members, wanted: usize, nodes: &[Node]) -> Self {
        let joined = || nodes.iter().filter(|node| members.has(node));
        let cause = |node: &Node| match node.taints.iter().find(|taint| taint.is_of_startup()) {
            _ if !node.is_ready => Some(format!("{} is not Ready", node.name)),
            Some(taint) => Some(format!("{} still has the startup taint {}", node.name, taint.key)),
            None => None,
        };
        let usable = joined().filter(|node| cause(node).is_none()).count();
        let missing = wanted.saturating_sub(usable);
        Self { group: members.group.clone(), wanted, missing, cause: joined().find_map(cause) }
    }

    fn cause(&self) -> &str {
        self.cause.as_deref().unwrap_or("some have not joined the cluster")
    }

    pub fn status(&self) -> String {
        format!("waiting for {} of {} new nodes to be Ready; {}", self.missing, self.wanted, self.cause())
    }

    pub fn report(&self, waited: Duration) -> String {
        let Self { group, wanted, missing, .. } = self;
        format!(
            "{missing} of the {wanted} nodes of {group} cannot take pods after {}: {}. Look at them with \
             `kubectl describe nodes -l {GROUP_LABEL}={group}`.",
            Elapsed(waited),
            self.cause()
        )
    }
}
