//! Deleting the last managed group with a role has EKS take that role out of the config map `aws-auth`. Self-managed
//! nodes that join with it are then cut off, with the pods that a drain has just moved to them.

use crate::cloud::kubernetes::Node;
use crate::cloud::{ConfigMapUse, Group, Status};
use crate::inputs::DrainMode;
use crate::plan::drain::Fault;
use crate::plan::drain::policy::{self, Trouble, Verdict};

const ANY: &str = "self-managed nodes join";

pub fn keeps_the_role(other: &Group, of: &Group) -> bool {
    other.role == of.role && other.status != Status::Deleting
}

/// Why the `last` group with its role must stay, or else any warning. Nothing tells a node's role, so any self-managed
/// one is at risk. There are no `nodes` where Kubernetes is not called.
pub fn verdict(
    last: &Group,
    config_map: ConfigMapUse,
    nodes: Option<Result<Vec<Node>, Fault>>,
    mode: DrainMode,
) -> Result<Option<String>, String> {
    let report = |victims: &str| {
        format!(
            "Node group {} is the last with the role {}, so deleting it takes that role out of the aws-auth config \
             map. If {victims} with that role, that cuts them off.",
            last.id(),
            last.role
        )
    };
    let (trouble, report) = match nodes {
        Some(Ok(mut nodes)) => {
            nodes.retain(|node| node.is_ready && node.is_self_managed());
            let Some(example) = nodes.first() else { return Ok(None) };
            let victims = format!(
                "the cluster's self-managed nodes ({} of them, such as {}) join",
                nodes.len(),
                example.name
            );
            (Trouble::CutOff, report(&victims))
        }
        Some(Err(fault)) if policy::on(mode, Trouble::NoAccess) == Verdict::Stop => (
            Trouble::NoAccess,
            format!("{} {}", report(ANY), policy::no_access(&last.cluster, &fault.message)),
        ),
        Some(Err(_)) | None => (Trouble::Unchecked, report(ANY)),
    };
    // Where EKS can make access entries, those are what its groups join by.
    if config_map == ConfigMapUse::Alone && policy::on(mode, trouble) == Verdict::Stop {
        return Err(trouble.error(&report));
    }
    Ok(Some(format!("{report} To keep them, give the role an access entry, or put its line back.")))
}
